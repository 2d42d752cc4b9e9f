//! Reads ONNX's protobuf file.
//!
//! Nodes and attributes, of which there are millions, are read field by field with no copy of a
//! name. prost decodes the other messages, less the fields that can be large, and tensor payloads
//! are only located.

mod attribute;
pub mod encode;
mod graph;
pub mod numbers;
mod tensor;
pub mod types;

#[allow(clippy::all)]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/onnx.rs"));
}

use hashbrown::{HashMap, HashSet};

use crate::base::error::{Error, Result};
use crate::base::external::ExternalStore;
use crate::base::source::{Piece, Rope, Source, Span};
use crate::base::text::decode;
use crate::base::wire::{Field, Reader, delimited, integer};
use crate::ir::builder::Builder;
use crate::ir::{Format, Model, Name, Note, Operator, OperatorId, Owner, TensorId};
use crate::ops::signature;
use crate::weights::Array;
use numbers::model::{FUNCTION, GRAPH};
pub use tensor::typed_field;

#[derive(PartialEq, Eq, Hash)]
struct OperatorKey {
    names: [Name; 3],
    opset: Option<i64>,
    borrows_opset: bool,
}

struct Decoder<'s> {
    reader: Reader<'s>,
    builder: Builder,
    /// The imports of the model or function being read.
    opsets: HashMap<Name, i64>,
    /// The domains that the function being read imports itself.
    function_imports: Option<HashSet<Name>>,
    operators: HashMap<OperatorKey, OperatorId>,
    depth: usize,
    /// Told the offset that has been reached.
    progress: &'s dyn Fn(u64),
}

pub fn read(source: &Source, progress: &dyn Fn(f64)) -> Result<Builder> {
    let mut decoder = Decoder {
        reader: Reader::new(source, source.len()),
        builder: Builder::default(),
        opsets: HashMap::new(),
        function_imports: None,
        operators: HashMap::new(),
        depth: 0,
        progress: &|offset| progress(offset as f64 / source.len() as f64),
    };
    let mut model = proto::Model::default();
    let mut graph_parts = Vec::new();
    let mut functions = Vec::new();
    let mut rest = Span::new(0, source.len());
    while let Some(field) = decoder.reader.field(&mut rest)? {
        match field.number {
            GRAPH => graph_parts.push(field.delimited()?),
            FUNCTION => functions.push(field.delimited()?),
            1..=8 | 14 => {
                let whole_field = Span::new(field.start, field.payload.end);
                decoder.reader.merge(whole_field, &mut model)?;
            }
            _ => {}
        }
    }
    if graph_parts.is_empty() {
        return Err(Error::malformed(
            "the file holds no graph; it may be truncated",
        ));
    }
    let mut imports = model.opset_import.clone();
    if imports.is_empty() && (1..3).contains(&model.ir_version()) {
        imports.push(proto::Opset {
            domain: None,
            version: Some(1),
        });
    }
    decoder.builder.metadata = metadata(&model);
    let own_metadata = entries(&model.metadata_props);
    decoder.builder.add_own_metadata(own_metadata);
    for opset in &imports {
        let domain = decode(standardised(opset.domain())).into_owned();
        decoder.builder.opsets.push((domain, opset.version()));
    }
    decoder.import(&imports);
    let main = decoder.graph(&graph_parts)?;
    let of_main = decoder.builder.notes.of(Owner::Graph(main)).iter();
    let prefixed = of_main.map(|(key, value)| (format!("graph.{key}"), value.clone()));
    decoder.builder.metadata.extend(prefixed);
    functions
        .into_iter()
        .try_for_each(|span| decoder.function(span))?;
    Ok(decoder.builder)
}

/// Reads initializers, whose fields are spliced from `source`, as a model that has nothing else.
pub fn read_weights(source: Source, tensors: impl IntoIterator<Item = Rope>) -> Result<Model> {
    let mut weights = Rope::default();
    for fields in tensors {
        weights.append(delimited(numbers::graph::INITIALIZER, fields));
    }
    let mut whole = integer(numbers::model::IR_VERSION, 4);
    whole.append(delimited(GRAPH, weights));
    let source = Source::Spliced(source.into(), whole);
    Ok(read(&source, &|_| {})?.finish(Format::Onnx, source, ExternalStore::default()))
}

/// The name and the elements of a `.pb` file that holds one tensor, as ONNX's test data does.
pub fn read_tensor(source: Source) -> Result<(String, Array)> {
    let (start, end) = (0, source.len());
    let model = read_weights(source, [Rope::of(Piece::Kept(Span { start, end }), end)]);
    let model = model.map_err(|_| Error::malformed("this is no ONNX tensor"))?;
    let tensor = model.tensor(TensorId(0));
    Ok((tensor.name().into(), tensor.to_array()?))
}

pub fn standardised(domain: &[u8]) -> &[u8] {
    if domain == b"ai.onnx" { b"" } else { domain }
}

fn entries(entries: &[proto::Entry]) -> impl Iterator<Item = (String, String)> {
    let pair = |entry: &proto::Entry| (decode(entry.key()).into(), decode(entry.value()).into());
    entries.iter().map(pair)
}

fn notes(doc: &[u8], pairs: &[proto::Entry]) -> impl Iterator<Item = Note> {
    let doc = (!doc.is_empty()).then(|| ("doc".into(), decode(doc).into()));
    doc.into_iter().chain(entries(pairs))
}

fn metadata(model: &proto::Model) -> Vec<(String, String)> {
    let number = |number: i64| match number {
        0 => String::new(),
        _ => number.to_string(),
    };
    let [name, version] = [model.producer_name(), model.producer_version()].map(decode);
    let producer = format!("{name} {version}");
    let standard = [
        ("producer", producer.trim().to_owned()),
        ("ir_version", number(model.ir_version())),
        ("domain", decode(model.domain()).into_owned()),
        ("model_version", number(model.model_version())),
        ("doc", decode(model.doc_string()).into_owned()),
    ];
    let given = standard.into_iter().filter(|(_, value)| !value.is_empty());
    given.map(|(key, value)| (key.to_owned(), value)).collect()
}

impl Decoder<'_> {
    fn import(&mut self, imports: &[proto::Opset]) {
        for opset in imports {
            let domain = self.builder.name(standardised(opset.domain()));
            self.opsets.insert(domain, opset.version());
        }
    }

    /// The three names that identify an operator or a function.
    fn operator_key(&mut self, domain: &[u8], name: &[u8], overload: &[u8]) -> [Name; 3] {
        [standardised(domain), name, overload].map(|bytes| self.builder.name(bytes))
    }

    #[inline]
    fn name(&mut self, field: Field) -> Result<Name> {
        Ok(self.builder.name(self.reader.string(field)?))
    }

    fn operator(&mut self, names @ [domain, op_type, overload]: [Name; 3]) -> OperatorId {
        let opset = self.opsets.get(&domain).copied();
        let own_imports = self.function_imports.as_ref();
        let borrows_opset = own_imports.is_some_and(|own| !own.contains(&domain));
        let key = OperatorKey {
            names,
            opset,
            borrows_opset,
        };
        *self.operators.entry(key).or_insert_with(|| {
            let signature =
                signature::find(self.builder.text(domain), self.builder.text(op_type), opset);
            self.builder.add_operator(Operator {
                domain,
                op_type,
                overload,
                opset,
                borrows_opset,
                signature,
                ..Operator::default()
            })
        })
    }
}
