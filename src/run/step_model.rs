//! Writes one node as an ONNX model of its own.

use std::rc::Rc;

use prost::Message;

use super::datum::{Content, Datum};
use super::engine::{Engine, NodeModel};
use super::seeds::SEED;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::source::copy;
use crate::base::wire::Fields;
use crate::formats::onnx::encode::{self, NewAttribute};
use crate::formats::onnx::numbers::{graph, model, node, opset, value_info};
use crate::formats::onnx::types;
use crate::ir::{AttributeValue, Graph, Model, Node, Size, TensorType, Type, Value};
use crate::loader::LoadedModel;
use crate::ops::{ML, Property, STANDARD, Standard};
use crate::rewrite::simplify::draws_random_numbers;
use crate::shape::Shapes;
use crate::weights::Array;

/// From this version on, a weight need not be listed as an input.
const LEAST_IR_VERSION: i64 = 4;
/// For a file that does not say.
const USUAL_IR_VERSION: i64 = 10;
const FIRST_WITH_SEQUENCES: i64 = 11;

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

/// Those inside `node`, which are its own if it calls a function.
pub fn bindings_within<'m>(node: Node<'m>, outer: &Rc<Bindings<'m>>) -> Rc<Bindings<'m>> {
    let Some(function) = node.function() else {
        return outer.clone();
    };
    let all = node.attributes().chain(function.defaults());
    all.filter_map(|given| Some((given.name(), resolved(given.value(), outer)?)))
        .collect()
}

/// A value that the node reads. Each is given once.
pub struct Argument<'m> {
    pub value: Value<'m>,
    pub datum: Datum,
}

/// How much a step says of its ports.
#[derive(Clone, Copy)]
enum Detail<'a> {
    /// Only its inputs' types, so that one compiled step serves all sizes.
    Types,
    /// Its weights, and what a runtime knows of all else as the whole model loads.
    Static(&'a Shapes),
    /// Its weights, and the sizes that its other inputs have now.
    Sizes,
}

impl Detail<'_> {
    fn of_input(self, Argument { value, datum }: &Argument<'_>) -> Type {
        let (Self::Static(shapes), Some(array)) = (self, datum.array()) else {
            return match self {
                Self::Sizes => datum.content.known(),
                _ => datum.content.loose_type(),
            };
        };
        let known = shapes.type_of(*value);
        let mut tensor = array.tensor_type();
        for (axis, size) in tensor.shape.iter_mut().flatten().enumerate() {
            if known.shape().and_then(|sizes| sizes.get(axis)) != Some(size) {
                *size = Size::Unknown;
            }
        }
        Type::Tensor(tensor)
    }

    fn of_output(self, value: Value<'_>) -> Option<Type> {
        let Self::Static(shapes) = self else {
            return None;
        };
        let declared = || value.declared_type()?.dtype();
        Some(Type::Tensor(TensorType {
            dtype: Some(shapes.type_of(value).dtype().or_else(declared)?),
            shape: None,
        }))
    }
}

/// The step that makes a sequence of one item.
pub fn sequence_of(item: &Content) -> NodeModel<'_> {
    let mut call = Fields::of(node::OP_TYPE, Standard::SequenceConstruct.name());
    call.put(node::INPUT, "item");
    call.put(node::OUTPUT, "sequence");
    let mut body = Fields::of(graph::NAME, "step");
    body.put(graph::NODE, call);
    body.put(graph::INPUT, declaration(b"item", Some(&item.loose_type())));
    body.put(graph::OUTPUT, declaration(b"sequence", None));
    let mut file = header(LEAST_IR_VERSION, [(STANDARD, FIRST_WITH_SEQUENCES)]);
    file.put(model::GRAPH, body);
    NodeModel {
        model: file.into_bytes(),
        inputs: vec![item],
        has_state: false,
    }
}

/// onnxruntime's own operators choose their kernel by whether a weight is constant.
fn embeds_weights(node: Node<'_>) -> bool {
    !matches!(node.domain(), STANDARD | ML) && !node.is(Property::LooksUp)
}

pub fn header<'d>(ir_version: i64, opsets: impl IntoIterator<Item = (&'d str, i64)>) -> Fields {
    let mut file = Fields::default();
    file.int(model::IR_VERSION, ir_version.max(LEAST_IR_VERSION));
    for (domain, version) in opsets {
        let mut import = Fields::of(opset::DOMAIN, domain);
        import.int(opset::VERSION, version);
        file.put(model::OPSET, import);
    }
    file
}

pub fn ir_version(of: &Model) -> i64 {
    let version = of.metadata().find(|(key, _)| *key == "ir_version");
    version
        .and_then(|(_, version)| version.parse().ok())
        .unwrap_or(USUAL_IR_VERSION)
}

/// All of a step's model but its graph.
fn surroundings(of: Node<'_>) -> Result<Fields> {
    // A function imports versions of its own.
    let own = of.opset().map(|version| (of.domain(), version));
    let others = of
        .model
        .opsets()
        .filter(|(domain, _)| own.is_none() || *domain != of.domain());
    let mut file = header(ir_version(of.model), own.into_iter().chain(others));
    if inner_nodes(of).any(|inner| inner.function().is_some()) {
        for function in of.model.functions() {
            let mut bytes = Vec::new();
            for &span in function.body().origin() {
                copy(
                    span,
                    |at, buffer| of.model.source.read_at(at, buffer),
                    &mut bytes,
                )?;
            }
            file.put(model::FUNCTION, bytes);
        }
    }
    Ok(file)
}

fn inner_nodes(of: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    of.subgraphs().flat_map(|graph| graph.walk().nodes())
}

pub fn initializer(name: &[u8], array: &Array) -> Vec<u8> {
    let mut tensor = encode::tensor(array);
    tensor.name = Some(name.into());
    tensor.encode_to_vec()
}

pub fn declaration(name: &[u8], known: Option<&Type>) -> Fields {
    let mut fields = Fields::of(value_info::NAME, name);
    if let Some(known) = known {
        fields.put(value_info::TYPE, types::encode(known).encode_to_vec());
    }
    fields
}

pub struct Writer<'b, 'm> {
    pub bindings: &'b Bindings<'m>,
    /// The seed to give a node in the place of its own.
    pub seed_for: &'b dyn Fn(Node<'m>) -> Option<AttributeValue<'static>>,
}

impl<'m> Writer<'_, 'm> {
    /// Some operators load only with their shapes or their results' types, so a step that is
    /// refused is written again with more of those.
    pub fn run(
        &self,
        of: Node<'m>,
        arguments: &[Argument<'m>],
        engine: &dyn Engine,
        model: &LoadedModel,
    ) -> Result<Vec<Content>> {
        let run = |detail| engine.run(self.step(of, arguments, detail)?);
        // A Loop of no passes takes its results' sizes from what is known as the model loads.
        if !of.is(Property::Loops) {
            match run(Detail::Types) {
                Err(error) if error.kind() == ErrorKind::Unsupported => {}
                results => return results,
            }
        }
        match run(Detail::Static(model.free_shapes())) {
            Err(error) if error.kind() == ErrorKind::Unsupported => run(Detail::Sizes),
            results => results,
        }
    }

    fn step<'a>(
        &self,
        of: Node<'m>,
        arguments: &'a [Argument<'m>],
        detail: Detail<'_>,
    ) -> Result<NodeModel<'a>> {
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
        let mut call = self.operation(of)?;
        for port in of.inputs() {
            let position = positions.get(&port.value().id()).copied();
            call.put(node::INPUT, name_of(port.value(), 'i', position));
        }
        for (position, port) in of.outputs().enumerate() {
            let is_wanted = !port.value().is_skipped();
            let name = name_of(port.value(), 'o', is_wanted.then_some(position));
            call.put(node::OUTPUT, &name);
            if is_wanted {
                let known = detail.of_output(port.value());
                body.put(graph::OUTPUT, declaration(&name, known.as_ref()));
            }
        }
        body.put(graph::NODE, call);

        let embeds = embeds_weights(of) || !matches!(detail, Detail::Types);
        let mut inputs = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            let name = name_of(argument.value, 'i', Some(position));
            match argument.datum.array() {
                Some(weight) if embeds && argument.datum.weight.is_some() => {
                    body.put(graph::INITIALIZER, initializer(&name, weight));
                }
                _ => {
                    let known = detail.of_input(argument);
                    body.put(graph::INPUT, declaration(&name, Some(&known)));
                    inputs.push(&*argument.datum.content);
                }
            }
        }
        let mut file = surroundings(of)?;
        file.put(model::GRAPH, body);
        Ok(NodeModel {
            model: file.into_bytes(),
            has_state: inner_nodes(of).chain([of]).any(draws_random_numbers),
            inputs,
        })
    }

    /// All of a node but its name and its ports.
    fn operation(&self, of: Node<'m>) -> Result<Fields> {
        let mut fields = Fields::of(node::OP_TYPE, of.op_type());
        fields.put(node::DOMAIN, of.domain());
        if let Some(function) = of.function() {
            fields.put(node::OVERLOAD, function.overload());
        }
        let seed = (self.seed_for)(of);
        let given = of.attributes();
        let given = given.filter(|given| seed.is_none() || given.name() != SEED);
        let given =
            given.filter_map(|given| Some((given.name(), resolved(given.value(), self.bindings)?)));
        for (name, value) in given.chain(seed.map(|seed| (SEED, seed))) {
            let at_attribute = |error: Error| error.at(format_args!("attribute {name}"));
            let value = self.attribute(of.model, value).map_err(at_attribute)?;
            fields.put(node::ATTRIBUTE, value.named(name).encode_to_vec());
        }
        Ok(fields)
    }

    pub fn attribute(&self, model: &'m Model, value: AttributeValue<'m>) -> Result<NewAttribute> {
        use AttributeValue as Of;
        Ok(match value {
            Of::Int(int) => NewAttribute::Int(int),
            Of::Ints(ints) => NewAttribute::Ints(ints.into()),
            Of::Float(float) => NewAttribute::Float(float),
            Of::Floats(floats) => NewAttribute::Floats(floats.into()),
            Of::String(bytes) => NewAttribute::String(bytes.into()),
            Of::Strings(strings) => NewAttribute::Strings(strings.clone()),
            Of::Tensor(id) => NewAttribute::Tensor(model.tensor(id).to_array()?),
            Of::Graph(id) => NewAttribute::Graph(self.graph(model.graph(id))?.into_bytes()),
            Of::Type(known) => NewAttribute::Type(known.clone()),
            _ => {
                let kind = value.type_name();
                return Err(Error::unsupported(format!(
                    "no operator takes the kind {kind}"
                )));
            }
        })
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
                    initializer(weight.name_bytes(), &tensor.to_array()?),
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
