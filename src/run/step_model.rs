//! Writes one node as an ONNX model of its own.

use prost::Message;

use super::array::Array;
use super::datum::Datum;
use super::engine::Step;
use crate::base::error::{Error, Result};
use crate::base::wire::Fields;
use crate::formats::onnx::numbers::{attribute, graph, model, node, opset, value_info};
use crate::formats::onnx::types;
use crate::ir::{AttributeValue, Graph, Model, Node, Type, Value};
use crate::ops::{ML, STANDARD};

/// From this version on, a weight need not be listed as an input.
const LEAST_IR_VERSION: i64 = 4;
/// For a file that does not say.
const USUAL_IR_VERSION: i64 = 10;
const SEED: &str = "seed";

/// The attributes of the function call that is running, by name.
pub type Bindings<'m> = [(&'m str, AttributeValue<'m>)];

/// What an attribute stands for. `None` if it refers to one that the call leaves out.
pub fn resolved<'m>(
    value: AttributeValue<'m>,
    bindings: &Bindings<'m>,
) -> Option<AttributeValue<'m>> {
    match value {
        AttributeValue::Reference(name) => {
            let bound = bindings.iter().find(|(bound, _)| *bound == name);
            bound.map(|&(_, value)| value)
        }
        _ => Some(value),
    }
}

/// A value that the node reads. Each is given once.
pub struct Argument<'m> {
    pub value: Value<'m>,
    pub datum: Datum,
}

/// `seed` is for a node that draws random numbers.
pub fn step<'a, 'm>(
    of: Node<'m>,
    arguments: &'a [Argument<'m>],
    bindings: &Bindings<'m>,
    seed: Option<u32>,
) -> Result<Step<'a>> {
    let writer = Writer { bindings };
    // A subgraph finds values by name. Other nodes get plain names, so that alike ones are equal.
    let keeps_names = of.subgraphs().next().is_some();
    let positions: hashbrown::HashMap<_, _> = arguments
        .iter()
        .zip(0..)
        .map(|(argument, at)| (argument.value.id(), at))
        .collect();
    let name_of = |value: Value<'_>, side: char, position: Option<usize>| match position {
        None => Vec::new(),
        Some(_) if keeps_names => value.name_bytes().to_vec(),
        Some(position) => format!("{side}{position}").into_bytes(),
    };

    let mut body = Fields::of(graph::NAME, "step");
    let mut call = writer.operation(of)?;
    if let Some(seed) = seed.filter(|_| !of.has_attribute(SEED)) {
        call.put(
            node::ATTRIBUTE,
            writer.attribute(of.model, SEED, AttributeValue::Float(seed as f32))?,
        );
    }
    for port in of.inputs() {
        let position = positions.get(&port.value().id()).copied();
        call.put(node::INPUT, name_of(port.value(), 'i', position));
    }
    for (position, port) in of.outputs().enumerate() {
        let is_wanted = !port.value().is_skipped();
        let name = name_of(port.value(), 'o', is_wanted.then_some(position));
        call.put(node::OUTPUT, &name);
        if is_wanted {
            body.put(graph::OUTPUT, declaration(&name, None));
        }
    }
    body.put(graph::NODE, call);

    let mut inputs = Vec::new();
    for (position, Argument { value, datum }) in arguments.iter().enumerate() {
        let name = name_of(*value, 'i', Some(position));
        match datum
            .array()
            .filter(|_| datum.weight.is_some() && embeds_weights(of))
        {
            Some(weight) => body.put(graph::INITIALIZER, weight.encode(&name)),
            None => {
                body.put(
                    graph::INPUT,
                    declaration(&name, Some(&datum.content.loose_type())),
                );
                inputs.push(&*datum.content);
            }
        }
    }
    let mut file = header(of);
    file.put(model::GRAPH, body);
    Ok(Step {
        model: file.into_bytes(),
        has_state: seed.is_some(),
        inputs,
    })
}

/// onnxruntime's own operators choose their kernel by whether a weight is constant.
fn embeds_weights(node: Node<'_>) -> bool {
    !matches!(node.domain(), STANDARD | ML) && !node.is(crate::ops::Trait::LooksUp)
}

fn header(of: Node<'_>) -> Fields {
    let version = of.model.metadata().find(|(key, _)| *key == "ir_version");
    let version = version.and_then(|(_, version)| version.parse().ok());
    let mut file = Fields::default();
    file.int(
        model::IR_VERSION,
        version.unwrap_or(USUAL_IR_VERSION).max(LEAST_IR_VERSION),
    );
    // A function imports versions of its own.
    let own = of.opset().map(|version| (of.domain(), version));
    let others = of
        .model
        .opsets()
        .filter(|(domain, _)| own.is_none() || *domain != of.domain());
    for (domain, version) in own.into_iter().chain(others) {
        let mut import = Fields::of(opset::DOMAIN, domain);
        import.int(opset::VERSION, version);
        file.put(model::OPSET, import);
    }
    file
}

fn declaration(name: &[u8], known: Option<&Type>) -> Fields {
    let mut fields = Fields::of(value_info::NAME, name);
    if let Some(known) = known {
        fields.put(value_info::TYPE, types::encode(known).encode_to_vec());
    }
    fields
}

struct Writer<'b, 'm> {
    bindings: &'b Bindings<'m>,
}

impl<'m> Writer<'_, 'm> {
    /// All of a node but its name and its ports.
    fn operation(&self, of: Node<'m>) -> Result<Fields> {
        let mut fields = Fields::of(node::OP_TYPE, of.op_type());
        fields.put(node::DOMAIN, of.domain());
        for given in of.attributes() {
            if let Some(value) = resolved(given.value(), self.bindings) {
                let written = self.attribute(of.model, given.name(), value);
                let place = format_args!("attribute {}", given.name());
                fields.put(node::ATTRIBUTE, written.map_err(|error| error.at(place))?);
            }
        }
        Ok(fields)
    }

    fn attribute(&self, model: &'m Model, name: &str, value: AttributeValue<'m>) -> Result<Fields> {
        use AttributeValue as Of;
        let mut fields = Fields::of(attribute::NAME, name);
        let number = match value {
            Of::Int(_) => attribute::INT,
            Of::Ints(_) => attribute::INTS,
            Of::Float(_) => attribute::FLOAT,
            Of::Floats(_) => attribute::FLOATS,
            Of::String(_) => attribute::STRING,
            Of::Strings(_) => attribute::STRINGS,
            Of::Tensor(_) => attribute::TENSOR,
            Of::Graph(_) => attribute::GRAPH,
            Of::Type(_) => attribute::TYPE,
            _ => {
                let kind = value.type_name();
                return Err(Error::unsupported(format!(
                    "no operator takes the kind {kind}"
                )));
            }
        };
        match value {
            Of::Int(int) => fields.int(number, int),
            Of::Ints(ints) => ints.iter().for_each(|&int| fields.int(number, int)),
            Of::Float(float) => fields.float(number, float),
            Of::Floats(floats) => floats.iter().for_each(|&float| fields.float(number, float)),
            Of::String(bytes) => fields.put(number, bytes),
            Of::Strings(strings) => strings.iter().for_each(|bytes| fields.put(number, bytes)),
            Of::Tensor(id) => fields.put(number, Array::read(model.tensor(id))?.encode(b"")),
            Of::Graph(id) => fields.put(number, self.graph(model.graph(id))?),
            Of::Type(known) => fields.put(number, types::encode(known).encode_to_vec()),
            _ => {}
        }
        let kind = attribute::OF_KIND
            .iter()
            .take_while(|&&other| other != number)
            .count()
            + 1;
        fields.int(attribute::KIND, kind as i64);
        Ok(fields)
    }

    fn graph(&self, of: Graph<'m>) -> Result<Fields> {
        let mut fields = Fields::of(graph::NAME, "body");
        let declared = |value: Value<'_>| declaration(value.name_bytes(), value.declared_type());
        for input in of.formal_inputs() {
            fields.put(graph::INPUT, declared(input));
        }
        for output in of.outputs() {
            fields.put(graph::OUTPUT, declared(output));
        }
        for weight in of.initializers() {
            if let Some(tensor) = weight.tensor() {
                fields.put(
                    graph::INITIALIZER,
                    Array::read(tensor)?.encode(weight.name_bytes()),
                );
            }
        }
        for inner in of.nodes() {
            let mut call = self.operation(inner)?;
            for port in inner.inputs() {
                call.put(node::INPUT, port.value().name_bytes());
            }
            for port in inner.outputs() {
                call.put(node::OUTPUT, port.value().name_bytes());
            }
            fields.put(graph::NODE, call);
        }
        Ok(fields)
    }
}
