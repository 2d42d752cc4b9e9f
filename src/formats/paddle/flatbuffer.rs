//! `meta_version` 1 and 2.

use planus::ReadAsRoot;

use super::sequential::Bytes;
use super::{Block, Op, Port, Weight};
use crate::base::error::{Error, Result};
use crate::formats::flat::{Image, paddle as schema};
use crate::ir::{DType, Size, StoredValue, Strings, TensorType};

const TENSOR_KIND: i32 = 7;

pub fn blocks(image: &Image, bytes: &[u8]) -> Result<Vec<Block>> {
    let block = |block: schema::BlockRef<'_>| {
        let ops = image
            .tables(block.ops())?
            .into_iter()
            .map(|entry| op(image, entry))
            .collect::<Result<_>>()?;
        let types = image
            .tables(block.vars())?
            .into_iter()
            .filter_map(|entry| variable(image, entry).transpose())
            .collect::<Result<_>>()?;
        Ok(Block { ops, types })
    };
    image
        .tables(schema::ProgramRef::read_as_root(bytes)?.blocks())?
        .into_iter()
        .map(block)
        .collect()
}

fn variable(image: &Image, variable: schema::VarRef<'_>) -> Result<Option<(Vec<u8>, TensorType)>> {
    let Some(info) = variable
        .info()?
        .filter(|info| info.kind().is_ok_and(|kind| kind == TENSOR_KIND))
    else {
        return Ok(None);
    };
    let Some(tensor) = info
        .dense()?
        .map(|dense| dense.tensor())
        .transpose()?
        .flatten()
    else {
        return Ok(None);
    };
    // No sizes may mean a scalar, or that nothing is known.
    let dims = image.list(tensor.dims())?;
    let shape = (!dims.is_empty()).then(|| Vec::from_iter(dims.into_iter().map(Size::declared)));
    let dtype = DType::from_paddle(tensor.element()?.into())
        .filter(|&dtype| shape.is_some() || dtype != DType::Bool);
    Ok(Some((
        image.text(variable.name())?.to_vec(),
        TensorType { dtype, shape },
    )))
}

fn op(image: &Image, op: schema::OpRef<'_>) -> Result<Op> {
    let ports = |list| {
        let port = |port: schema::PortRef<'_>| {
            Ok((
                image.text(port.parameter())?.to_vec(),
                image.texts(port.arguments())?,
            ))
        };
        image
            .tables(list)?
            .into_iter()
            .map(port)
            .collect::<Result<Vec<Port>>>()
    };
    let attributes = image
        .tables(op.attrs())?
        .into_iter()
        .map(|entry| Ok((image.text(entry.name())?.to_vec(), attribute(image, entry)?)));
    Ok(Op {
        kind: image.text(op.kind())?.to_vec(),
        inputs: ports(op.inputs())?,
        outputs: ports(op.outputs())?,
        attributes: attributes.collect::<Result<_>>()?,
    })
}

fn attribute(image: &Image, attribute: schema::AttrRef<'_>) -> Result<StoredValue> {
    let widened = |list| {
        let numbers = image.list::<i32>(list)?.into_iter();
        Ok::<_, Error>(StoredValue::Ints(numbers.map(i64::from).collect()))
    };
    Ok(match attribute.kind()? {
        0 => StoredValue::Int(attribute.int32_value()?.into()),
        1 => StoredValue::Float(attribute.float_value()?),
        2 => StoredValue::String(image.text(attribute.text())?.into()),
        3 => widened(attribute.int32s())?,
        4 => StoredValue::Floats(image.list(attribute.floats())?.into()),
        5 => StoredValue::Strings(Strings::of(&image.texts(attribute.texts())?).into()),
        6 => StoredValue::Bool(attribute.flag()?),
        7 => StoredValue::Bools(
            image
                .text(attribute.flags())?
                .iter()
                .map(|&flag| flag != 0)
                .collect(),
        ),
        8 => StoredValue::Int(attribute.block()?.into()),
        9 => StoredValue::Int(attribute.int64_value()?),
        10 => widened(attribute.blocks())?,
        11 => StoredValue::Ints(image.list(attribute.int64s())?.into()),
        12 => StoredValue::Doubles(image.list(attribute.doubles())?.into()),
        15 => StoredValue::Double(attribute.double_value()?),
        _ => StoredValue::Unknown,
    })
}

fn weight(image: &Image, weight: schema::ParamRef<'_>) -> Result<Weight> {
    let name = image.text(weight.name())?.to_vec();
    let tensor = weight.payload()?.ok_or_else(|| {
        Error::malformed(format!(
            "the weight {} has no tensor",
            crate::base::text::decode(&name)
        ))
    })?;
    let dtype = DType::from_paddle(tensor.element()?.into());
    let data = image.span_of(tensor.data()?.unwrap_or_default());
    Ok(Weight {
        name,
        dtype,
        dims: image.list(tensor.dims())?,
        data,
    })
}

/// Version 1: one flatbuffer for all weights.
pub fn weight_list(image: &Image, bytes: &[u8]) -> Result<Vec<Weight>> {
    image
        .tables(schema::ParamListRef::read_as_root(bytes)?.params())?
        .into_iter()
        .map(|entry| weight(image, entry))
        .collect()
}

/// Version 2: a header, then one flatbuffer for each weight.
pub fn weight_records(image: &Image, mut rest: Bytes<'_>) -> Result<Vec<Weight>> {
    let short = |bytes: &mut Bytes<'_>| bytes.array().map(u16::from_le_bytes).map(u64::from);
    let long = |bytes: &mut Bytes<'_>| bytes.array().map(u32::from_le_bytes).map(u64::from);
    let _section_version = short(&mut rest)?;
    let reserved = short(&mut rest)?;
    rest.take(reserved)?;
    let header = short(&mut rest)?;
    let count = short(&mut Bytes(rest.take(header)?))?;
    let mut weights = Vec::new();
    while !rest.0.is_empty() || (weights.len() as u64) < count {
        let total = long(&mut rest)?;
        let record = rest.take(total)?;
        let skip = long(&mut Bytes(record))?;
        let mut record = Bytes(record);
        record.take(skip)?;
        weights.push(weight(image, schema::ParamRef::read_as_root(record.0)?)?);
    }
    Ok(weights)
}
