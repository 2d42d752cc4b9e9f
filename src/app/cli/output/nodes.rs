//! `nodes` and `find`.

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::json::{self, Object, Scalar, Typed};
use crate::base::text::{decode, join, printable};
use crate::inspect::summary::attribute_text;
use crate::ir::{AttributeValue, Model, Node, Port, TensorId, Type, WalkEvent};
use crate::weights::Element;

const MAX_LIST_ITEMS: usize = 4096;
/// The elements of a tensor attribute are listed only if there are this few.
const MAX_TENSOR_ITEMS: u64 = 64;

#[derive(Serialize)]
struct Slot<'m> {
    port: Option<&'m str>,
    value: &'m str,
}

#[derive(Serialize)]
struct NodeJson<'m> {
    name: &'m str,
    label: &'m str,
    op: &'m str,
    domain: &'m str,
    graph: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'m str>,
    inputs: Vec<Slot<'m>>,
    outputs: Vec<Slot<'m>>,
    attributes: Object<&'m str, AttributeJson<'m>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: json::Metadata<'m>,
}

#[derive(Serialize)]
struct TensorJson {
    #[serde(flatten)]
    typed: Typed,
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<Vec<Scalar>>,
}

struct AttributeJson<'m>(&'m Model, AttributeValue<'m>);

impl Serialize for AttributeJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        fn cut<S: Serializer>(
            serializer: S,
            items: impl Iterator<Item = impl Serialize>,
        ) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(items.take(MAX_LIST_ITEMS))
        }
        let tensor = |&id: &TensorId| {
            let tensor = self.0.tensor(id);
            let small = tensor
                .element_count()
                .filter(|&count| count <= MAX_TENSOR_ITEMS);
            let values = small
                .and_then(|count| tensor.elements(0..count).ok())
                .map(|elements| elements.into_iter().map(Scalar).collect());
            TensorJson {
                typed: (&Type::Tensor(tensor.tensor_type())).into(),
                values,
            }
        };
        let graph = |&id| Object(vec![("graph", self.0.graph(id).path())]);
        match self.1 {
            AttributeValue::Int(value) => value.serialize(serializer),
            AttributeValue::Float(value) => Scalar(Element::Float(value)).serialize(serializer),
            AttributeValue::String(bytes) => decode(bytes).serialize(serializer),
            AttributeValue::Tensor(id) => tensor(&id).serialize(serializer),
            AttributeValue::Graph(id) => graph(&id).serialize(serializer),
            AttributeValue::Type(value) => Typed::from(value).serialize(serializer),
            AttributeValue::Ints(items) => cut(serializer, items.iter()),
            AttributeValue::Floats(items) => cut(
                serializer,
                items.iter().map(|&item| Scalar(Element::Float(item))),
            ),
            AttributeValue::Strings(items) => cut(serializer, items.iter().map(decode)),
            AttributeValue::Tensors(items) => cut(serializer, items.iter().map(tensor)),
            AttributeValue::Graphs(items) => cut(serializer, items.iter().map(graph)),
            AttributeValue::Types(items) => cut(serializer, items.iter().map(Typed::from)),
            AttributeValue::Bool(value) => value.serialize(serializer),
            AttributeValue::Bools(items) => cut(serializer, items.iter()),
            AttributeValue::Double(value) => json::double(value).serialize(serializer),
            AttributeValue::Doubles(items) => {
                cut(serializer, items.iter().copied().map(json::double))
            }
            AttributeValue::Reference(name) => {
                Object(vec![("reference", name)]).serialize(serializer)
            }
            AttributeValue::Unknown => serializer.serialize_none(),
        }
    }
}

pub fn json<'m>(out: &mut dyn Write, nodes: impl Iterator<Item = Node<'m>>) -> io::Result<()> {
    let slot = |port: Port<'m>| Slot {
        port: port.name(),
        value: port.value().name(),
    };
    let item = |node: Node<'m>| NodeJson {
        name: node.name(),
        label: node.label(),
        op: node.op_type(),
        domain: node.domain(),
        graph: node.graph().path(),
        kernel: node.kernel(),
        metadata: json::metadata(node.notes()),
        inputs: node.inputs().map(slot).collect(),
        outputs: node.outputs().map(slot).collect(),
        attributes: Object(
            node.attributes()
                .map(|attribute| {
                    (
                        attribute.name(),
                        AttributeJson(node.model, attribute.value()),
                    )
                })
                .collect(),
        ),
    };
    json::list(out, nodes.map(item))
}

fn line(node: Node<'_>) -> String {
    let name = |port: Port<'_>| {
        if port.value().is_skipped() {
            "_".to_owned()
        } else {
            port.value().name().to_owned()
        }
    };
    let attributes = node.attributes().map(|attribute| {
        format!(
            "{}={}",
            attribute.name(),
            attribute_text(node.model, attribute.value(), 8)
        )
    });
    let arguments = join(node.inputs().map(name).chain(attributes), ", ");
    printable(&format!(
        "{}  {}({arguments}) -> {}",
        node.label(),
        node.qualified_op(),
        join(node.outputs().map(name), ", ")
    ))
    .into_owned()
}

/// Subgraphs are indented under their node.
pub fn walk_text<'m>(
    out: &mut dyn Write,
    events: impl Iterator<Item = WalkEvent<'m>>,
) -> io::Result<()> {
    let mut indent = 0;
    for event in events {
        match event {
            WalkEvent::Node(node) => writeln!(out, "{:indent$}{}", "", line(node))?,
            WalkEvent::Enter(graph) | WalkEvent::Exit(graph) if graph.is_main() => {}
            WalkEvent::Enter(graph) => {
                match graph.owner() {
                    Some(_) => writeln!(out, "{:indent$}  {}:", "", printable(graph.role()))?,
                    None => writeln!(out, "function {}:", printable(&graph.path()))?,
                }
                indent += 4;
            }
            WalkEvent::Exit(_) => indent -= 4,
        }
    }
    Ok(())
}

pub fn list_text(out: &mut dyn Write, nodes: &[Node<'_>]) -> io::Result<()> {
    super::table(out, "", || {
        nodes.iter().map(|node| {
            [
                node.label().to_owned(),
                node.qualified_op().into_owned(),
                node.graph().path(),
            ]
        })
    })
}
