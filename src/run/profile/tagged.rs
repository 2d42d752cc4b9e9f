//! A copy of the model whose names survive the optimiser: `@12@` for a node and `#12.0#` for its
//! result. Functions are inlined, as onnxruntime would do, and the kernels stay the same.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use hashbrown::HashMap;
use prost::Message;

use crate::base::error::{Error, Result};
use crate::base::wire::Fields;
use crate::formats::onnx::encode::NewAttribute;
use crate::formats::onnx::numbers::{entry, graph, model, node, tensor};
use crate::ir::{AttributeValue, Graph, Model, Node, Value, ValueId};
use crate::run::step_model::{
    Bindings, Writer, bindings_within, declaration, header, initializer, ir_version, resolved,
};

const WEIGHTS_FILE: &str = "tagged.bin";
/// Shape inference reads smaller weights, and cannot from another file.
const LEAST_EXTERNAL_BYTES: usize = 4096;
const ALIGNMENT: usize = 64;
const MAX_NESTING: usize = 128;
const MAX_STEPS: usize = 1 << 22;
/// Before this version every weight is listed as an input, and is a constant all the same.
const FIRST_WITH_OVERRIDABLE_WEIGHTS: i64 = 4;

/// One node of the copy.
pub struct Step<'m> {
    pub node: Node<'m>,
    /// The node itself, or the outermost call of the function that it is in.
    pub shown: Node<'m>,
    /// The steps whose results it reads, and those that read its own.
    pub producers: Vec<usize>,
    pub readers: Vec<usize>,
    /// It is computed from weights alone.
    pub is_constant: bool,
}

pub struct Tagged<'m> {
    /// Each comes after its producers.
    pub steps: Vec<Step<'m>>,
}

/// The step of the first tag in a name.
pub fn step_in(name: &str) -> Option<usize> {
    name.match_indices(['@', '#']).find_map(|(at, _)| {
        let (number, _) = name[at + 1..].split_once(['@', '.'])?;
        number.parse().ok()
    })
}

/// The step whose result has kept this name.
pub fn step_giving(name: &str) -> Option<usize> {
    let (step, output) = name.strip_prefix('#')?.strip_suffix('#')?.split_once('.')?;
    output.parse::<usize>().ok().and(step.parse().ok())
}

#[derive(Clone)]
struct Name {
    text: Vec<u8>,
    step: Option<usize>,
    is_constant: bool,
}

/// The main graph with its subgraphs, or one call of a function.
struct Frame<'m> {
    names: HashMap<ValueId, Name>,
    bindings: std::rc::Rc<Bindings<'m>>,
    call: Option<Node<'m>>,
}

impl Frame<'_> {
    fn text(&self, value: Value<'_>) -> &[u8] {
        self.names.get(&value.id()).map_or(&[], |name| &name.text)
    }
}

struct Copier<'m> {
    steps: Vec<Step<'m>>,
    opsets: HashMap<&'m str, i64>,
    weights: BufWriter<File>,
    weight_bytes: usize,
    source_count: usize,
    depth: usize,
}

impl<'m> Tagged<'m> {
    /// The large weights go to a file beside `path`.
    pub fn write(of: &'m Model, path: &Path) -> Result<Self> {
        let mut copier = Copier {
            steps: Vec::new(),
            opsets: of.opsets().collect(),
            weights: BufWriter::new(File::create(path.with_file_name(WEIGHTS_FILE))?),
            weight_bytes: 0,
            source_count: 0,
            depth: 0,
        };
        let mut frame = Frame {
            names: HashMap::new(),
            bindings: Default::default(),
            call: None,
        };
        let main = copier.graph(of.main_graph(), &mut frame)?;
        copier.weights.flush()?;
        let mut file = header(ir_version(of), copier.opsets);
        file.put(model::GRAPH, main);
        std::fs::write(path, file.into_bytes())?;
        Ok(Self {
            steps: copier.steps,
        })
    }
}

impl<'m> Copier<'m> {
    fn graph(&mut self, of: Graph<'m>, frame: &mut Frame<'m>) -> Result<Fields> {
        let mut fields = Fields::of(graph::NAME, "tagged");
        for value in of.formal_inputs().chain(of.initializers()) {
            self.source_count += 1;
            let text = if of.is_main() {
                value.name_bytes().into()
            } else {
                format!("${}$", self.source_count).into_bytes()
            };
            let name = Name {
                text,
                step: None,
                is_constant: value.tensor().is_some(),
            };
            frame.names.insert(value.id(), name);
        }
        let lists_weights = ir_version(of.model) >= FIRST_WITH_OVERRIDABLE_WEIGHTS;
        for input in of
            .formal_inputs()
            .filter(|it| lists_weights || it.tensor().is_none())
        {
            fields.put(
                graph::INPUT,
                declaration(frame.text(input), input.declared_type()),
            );
        }
        for weight in of.initializers() {
            fields.put(graph::INITIALIZER, self.weight(weight, frame.text(weight))?);
        }
        self.nodes(of, frame, &mut fields)?;
        for output in of.outputs() {
            fields.put(
                graph::OUTPUT,
                declaration(frame.text(output), output.declared_type()),
            );
        }
        // Fusions go by the shapes that the file declares.
        for value in of
            .nodes()
            .flat_map(Node::writes)
            .filter(|it| !it.is_output())
        {
            if let Some(known) = value.declared_type()
                && frame.call.is_none()
            {
                fields.put(
                    graph::VALUE_INFO,
                    declaration(frame.text(value), Some(known)),
                );
            }
        }
        Ok(fields)
    }

    fn weight(&mut self, weight: Value<'_>, name: &[u8]) -> Result<Vec<u8>> {
        let stored = weight
            .tensor()
            .ok_or_else(|| Error::malformed("it has no elements"));
        let array = stored.and_then(|stored| stored.to_array());
        let array = array.map_err(|error| error.at(format_args!("weight {}", weight.name())))?;
        let length = array.bytes().len();
        if length < LEAST_EXTERNAL_BYTES {
            return Ok(initializer(name, &array));
        }
        let mut fields = Fields::of(tensor::NAME, name);
        array
            .dims()
            .iter()
            .for_each(|&size| fields.int(tensor::DIMS, size));
        fields.int(tensor::DATA_TYPE, array.dtype().onnx_code().into());
        fields.int(tensor::DATA_LOCATION, tensor::IS_EXTERNAL.into());
        let place = [
            WEIGHTS_FILE.into(),
            self.weight_bytes.to_string(),
            length.to_string(),
        ];
        for (key, value) in ["location", "offset", "length"].into_iter().zip(place) {
            let mut pair = Fields::of(entry::KEY, key);
            pair.put(entry::VALUE, value);
            fields.put(tensor::EXTERNAL_DATA, pair);
        }
        let padded = length.next_multiple_of(ALIGNMENT);
        self.weights.write_all(array.bytes())?;
        self.weights.write_all(&[0; ALIGNMENT][..padded - length])?;
        self.weight_bytes += padded;
        Ok(fields.into_bytes())
    }

    fn nodes(&mut self, of: Graph<'m>, frame: &mut Frame<'m>, fields: &mut Fields) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING || self.steps.len() > MAX_STEPS {
            return Err(Error::limit(
                "its functions are too many, or nested too deep, to be inlined",
            ));
        }
        for &id in of.execution_order().iter() {
            let node = of.model.node(id);
            let Some(function) = node.function() else {
                fields.put(graph::NODE, self.node(node, frame)?);
                continue;
            };
            let body = function.body();
            let arguments = body.formal_inputs().zip(node.inputs());
            let names = arguments.filter_map(|(formal, port)| {
                Some((formal.id(), frame.names.get(&port.value().id())?.clone()))
            });
            let mut inner = Frame {
                names: names.collect(),
                bindings: bindings_within(node, &frame.bindings),
                call: frame.call.or(Some(node)),
            };
            self.nodes(body, &mut inner, fields)?;
            for (port, result) in node.outputs().zip(body.outputs()) {
                if let Some(name) = inner.names.get(&result.id())
                    && !port.value().is_skipped()
                {
                    frame.names.insert(port.value().id(), name.clone());
                }
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn node(&mut self, of: Node<'m>, frame: &mut Frame<'m>) -> Result<Fields> {
        let mut fields = Fields::of(node::OP_TYPE, of.op_type());
        fields.put(node::DOMAIN, of.domain());
        if let Some(version) = of.opset() {
            self.opsets.entry(of.domain()).or_insert(version);
        }
        let bindings = frame.bindings.clone();
        let writer = Writer {
            bindings: &bindings,
            seed_for: &|_| None,
        };
        for given in of.attributes() {
            let value = match resolved(given.value(), &bindings) {
                Some(AttributeValue::Graph(id)) => {
                    NewAttribute::Graph(self.graph(of.model.graph(id), frame)?.into_bytes())
                }
                Some(value) => writer.attribute(of.model, value)?,
                None => continue,
            };
            fields.put(node::ATTRIBUTE, value.named(given.name()).encode_to_vec());
        }
        let step = self.steps.len();
        fields.put(node::NAME, format!("@{step}@"));
        let (mut producers, mut is_constant) = (Vec::new(), of.subgraphs().next().is_none());
        for port in of.inputs() {
            fields.put(node::INPUT, frame.text(port.value()));
            if let Some(name) = frame.names.get(&port.value().id()) {
                producers.extend(name.step);
                is_constant &= name.is_constant;
            }
        }
        for (position, port) in of.outputs().enumerate() {
            if !port.value().is_skipped() {
                let text = format!("#{step}.{position}#").into_bytes();
                frame.names.insert(
                    port.value().id(),
                    Name {
                        text,
                        step: Some(step),
                        is_constant,
                    },
                );
            }
            fields.put(node::OUTPUT, frame.text(port.value()));
        }
        producers
            .iter()
            .for_each(|&producer| self.steps[producer].readers.push(step));
        let shown = frame.call.unwrap_or(of);
        self.steps.push(Step {
            node: of,
            shown,
            producers,
            readers: Vec::new(),
            is_constant,
        });
        Ok(fields)
    }
}
