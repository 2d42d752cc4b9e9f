//! Reads onnxruntime's `.ort` file: an ONNX model after the optimiser, as one flatbuffer.

#[cfg(test)]
mod tests;
pub mod weights;

use hashbrown::HashMap;
use planus::ReadAsRoot;

use super::MAX_SUBGRAPH_DEPTH;
use super::flat::{Image, ort as schema};
use crate::base::error::{Error, Result};
use crate::base::text::decode;
use crate::ir::builder::{Builder, Interface, NewNode};
use crate::ir::{
    AttributeData, DType, GraphId, Name, Operator, OperatorId, Size, Storage, StoredValue,
    TensorData, TensorId, TensorType, Type,
};
use crate::ops::signature;

pub fn recognises(head: &[u8]) -> bool {
    head.get(4..8) == Some(b"ORTM")
}

struct Decoder<'f> {
    image: &'f Image,
    builder: Builder,
    opsets: HashMap<&'f [u8], i64>,
    operators: HashMap<[&'f [u8]; 2], OperatorId>,
}

fn required<T>(part: planus::Result<Option<T>>, name: &str) -> Result<T> {
    part?.ok_or_else(|| Error::malformed(format!("the file is damaged: it lacks a {name}")))
}

fn check_depth(depth: usize) -> Result<usize> {
    if depth > MAX_SUBGRAPH_DEPTH {
        Err(Error::limit(format!(
            "subgraphs or types are nested more than {MAX_SUBGRAPH_DEPTH} deep"
        )))
    } else {
        Ok(depth + 1)
    }
}

pub fn read(image: &Image) -> Result<Builder> {
    let root = schema::RootRef::read_as_root(&image.bytes)?;
    let model = required(root.model(), "model")?;
    let opsets = image
        .tables(model.opsets())?
        .into_iter()
        .map(|opset| Ok((image.text(opset.domain())?, opset.version()?)))
        .collect::<Result<_>>()?;
    let mut decoder = Decoder {
        image,
        builder: Builder::default(),
        opsets,
        operators: HashMap::new(),
    };
    decoder.graph(required(model.graph(), "graph")?, 0)?;

    let text = |text| Ok::<_, Error>(decode(image.text::<str>(text)?).into_owned());
    let producer = [text(model.producer())?, text(model.producer_version())?].join(" ");
    let model_version = |version| match version {
        0 | i64::MAX => String::new(),
        version => version.to_string(),
    };
    let standard = [
        ("producer", producer.trim().to_owned()),
        ("ort_format_version", text(root.format_version())?),
        ("ir_version", model.ir_version()?.to_string()),
        ("domain", text(model.domain())?),
        ("model_version", model_version(model.model_version()?)),
        ("doc", text(model.doc())?),
    ];
    let Decoder {
        mut builder,
        opsets,
        operators,
        ..
    } = decoder;
    builder.metadata.extend(
        standard
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(key, value)| (key.to_owned(), value)),
    );
    let mut pairs = Vec::new();
    for pair in image.tables(model.metadata())? {
        pairs.push((text(pair.key())?, text(pair.value())?));
    }
    builder.add_own_metadata(pairs);
    // The file lists every domain that the runtime knows.
    let used: std::collections::BTreeSet<_> = operators.keys().map(|&[domain, _]| domain).collect();
    builder.opsets = used
        .into_iter()
        .filter_map(|domain| Some((decode(domain).into_owned(), *opsets.get(domain)?)))
        .collect();
    Ok(builder)
}

impl<'f> Decoder<'f> {
    fn name(&mut self, text: planus::Result<Option<&str>>) -> Result<Name> {
        Ok(self.builder.name(self.image.text(text)?))
    }

    fn graph(&mut self, graph: schema::GraphRef<'f>, depth: usize) -> Result<GraphId> {
        let image = self.image;
        let depth = check_depth(depth)?;
        let id = self.builder.start_graph();
        image.charge(64)?;
        let mut names = |list| Ok::<_, Error>(self.builder.names(&image.texts(list)?).into_vec());
        let mut interface = Interface {
            inputs: names(graph.inputs())?,
            outputs: names(graph.outputs())?,
            ..Interface::default()
        };
        for tensor in image.tables(graph.initializers())? {
            interface.initializers.push(self.tensor(tensor)?);
        }
        for sparse in image.tables(graph.sparse_initializers())? {
            let values = self.tensor(required(sparse.values(), "tensor")?)?;
            let indices = self.tensor(required(sparse.indices(), "tensor")?)?;
            interface.initializers.push(self.builder.add_sparse_tensor(
                values,
                indices,
                image.list(sparse.dims())?,
            ));
        }
        for value in image.tables(graph.values())? {
            if let Some(info) = value.info()? {
                interface
                    .declared
                    .push((self.name(value.name())?, self.declared(Some(info), 0)?));
            }
        }
        image
            .tables(graph.nodes())?
            .into_iter()
            .try_for_each(|node| self.node(id, node, depth))?;
        self.builder.finish_graph(id, b"", interface);
        Ok(id)
    }

    fn node(&mut self, graph: GraphId, node: schema::NodeRef<'f>, depth: usize) -> Result<()> {
        let image = self.image;
        let attributes = image
            .tables(node.attrs())?
            .into_iter()
            .map(|attribute| self.attribute(attribute, depth))
            .collect::<Result<_>>()?;
        let key = [image.text(node.domain())?, image.text(node.op())?];
        let opset = self
            .opsets
            .get(key[0])
            .copied()
            .or(Some(node.since_version()?.into()));
        let operator = *self.operators.entry(key).or_insert_with(|| {
            let [domain, op_type] = key.map(|bytes| self.builder.name(bytes));
            let signature = signature::find(&decode(key[0]), &decode(key[1]), opset);
            self.builder.add_operator(Operator {
                domain,
                op_type,
                opset,
                signature,
                ..Operator::default()
            })
        });
        let doc = Some(image.text(node.doc())?)
            .filter(|doc| !doc.is_empty())
            .map(|doc| ("doc".to_owned(), decode(doc).into_owned()));
        let inputs = &image.texts(node.inputs())?;
        let outputs = &image.texts(node.outputs())?;
        let kernel = decode(image.text(node.provider())?);
        let inputs = self.builder.names(inputs);
        let outputs = self.builder.names(outputs);
        let name = self.builder.node_name(image.text(node.name())?, &outputs);

        self.builder.add_node(
            graph,
            NewNode {
                name,
                operator,
                inputs,
                outputs,
                attributes,
                notes: doc.into_iter().collect(),
                constant: None,
                kernel: &kernel,
            },
        );
        Ok(())
    }

    fn attribute(&mut self, attribute: schema::AttrRef<'f>, depth: usize) -> Result<AttributeData> {
        let image = self.image;
        let value = match attribute.kind()? {
            1 => StoredValue::Float(attribute.float_value()?),
            2 => StoredValue::Int(attribute.int_value()?),
            3 => StoredValue::String(image.text(attribute.text())?.into()),
            4 => StoredValue::Tensor(self.tensor(required(attribute.tensor(), "tensor")?)?),
            5 => StoredValue::Graph(self.graph(required(attribute.graph(), "subgraph")?, depth)?),
            6 => StoredValue::Floats(image.list(attribute.floats())?.into()),
            7 => StoredValue::Ints(image.list(attribute.ints())?.into()),
            8 => StoredValue::Strings(
                crate::ir::Strings::of(&image.texts(attribute.texts())?).into(),
            ),
            9 => StoredValue::Tensors(
                image
                    .tables(attribute.tensors())?
                    .into_iter()
                    .map(|tensor| self.tensor(tensor))
                    .collect::<Result<_>>()?,
            ),
            10 => StoredValue::Graphs(
                image
                    .tables(attribute.graphs())?
                    .into_iter()
                    .map(|graph| self.graph(graph, depth))
                    .collect::<Result<_>>()?,
            ),
            _ => StoredValue::Unknown,
        };
        Ok(AttributeData {
            name: self.name(attribute.name())?,
            value,
            is_untyped: false,
        })
    }

    fn tensor(&mut self, tensor: schema::TensorRef<'f>) -> Result<TensorId> {
        let image = self.image;
        let element = tensor.element()?;
        let dtype = DType::from_onnx(element.into());
        let storage = match dtype {
            None => Storage::Broken(format!("its data type, number {element}, is unknown").into()),
            Some(DType::String) => {
                Storage::Strings(crate::ir::Strings::of(&image.texts(tensor.texts())?).into())
            }
            Some(_) if tensor.external_offset()? >= 0 => Storage::Broken(
                "its data is in a separate file, which the model does not name".into(),
            ),
            Some(_) => Storage::Raw(image.span_of(tensor.data()?.unwrap_or_default())),
        };
        let name = self.name(tensor.name())?;
        Ok(self.builder.add_tensor(TensorData {
            name,
            dtype,
            dims: image.list(tensor.dims())?.into(),
            storage,
        }))
    }

    fn declared(&self, info: Option<schema::TypeInfoRef<'f>>, depth: usize) -> Result<Type> {
        let image = self.image;
        let depth = check_depth(depth)?;
        image.charge(16)?;
        let size = |axis: schema::AxisRef<'f>| match axis.size()? {
            Some(size) if size.kind()? == 1 => Ok(Size::declared(size.number()?)),
            Some(size) if size.kind()? == 2 => Ok(Size::named(image.text(size.name())?)),
            _ => Ok::<_, Error>(Size::Unknown),
        };
        Ok(
            match info.map(|info| info.detail()).transpose()?.flatten() {
                None => Type::Unknown,
                Some(schema::TypeDetailRef::SequenceType(sequence)) => {
                    Type::Sequence(self.declared(sequence.item()?, depth)?.into())
                }
                Some(schema::TypeDetailRef::MapType(map)) => Type::Map(
                    DType::from_onnx(map.key()?.into()),
                    self.declared(map.value()?, depth)?.into(),
                ),
                Some(schema::TypeDetailRef::TensorType(tensor)) => {
                    let shape = tensor
                        .shape()?
                        .map(|shape| image.tables(shape.axes())?.into_iter().map(size).collect())
                        .transpose()?;
                    Type::Tensor(TensorType {
                        dtype: DType::from_onnx(tensor.element()?.into()),
                        shape,
                    })
                }
            },
        )
    }
}
