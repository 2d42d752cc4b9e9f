//! From blocks of ops to graphs.

use hashbrown::{HashMap, HashSet};

use super::{Block, Op, Port, Weight};
use crate::base::error::{Error, Result};
use crate::base::text::decode;
use crate::formats::MAX_SUBGRAPH_DEPTH;
use crate::ir::builder::{Builder, Interface, NewNode};
use crate::ir::{
    AttributeData, DType, GraphId, Operator, OperatorId, Scales, Storage, StoredValue, TensorData,
    TensorId, TensorType, Type,
};
use crate::ops::{PADDLE, Ports, Signature};

/// The file sorts ports by name. These come first instead, so that the data leads and the weights
/// follow.
const LEADING_PORTS: [&[u8]; 9] = [
    b"Input", b"X", b"Ids", b"Filter", b"W", b"Output", b"Out", b"Y", b"Bias",
];

struct Lowerer {
    builder: Builder,
    /// A block is taken when it is lowered, which also ends a cycle.
    blocks: Vec<Option<Block>>,
    weights: HashMap<Vec<u8>, TensorId>,
    /// The outermost declaration of each variable.
    types: HashMap<Vec<u8>, TensorType>,
    writes: HashMap<Vec<u8>, usize>,
    /// The operators so far, by the op's name and the port of each slot.
    operators: HashMap<(Vec<u8>, [Ports; 2]), OperatorId>,
}

impl Op {
    fn attribute(&self, name: &[u8]) -> Option<&StoredValue> {
        self.attributes
            .iter()
            .find(|(other, _)| other == name)
            .map(|(_, value)| value)
    }

    fn int(&self, name: &[u8]) -> Option<i64> {
        if let StoredValue::Int(value) = self.attribute(name)? {
            Some(*value)
        } else {
            None
        }
    }
}

fn arguments(ports: &[Port]) -> impl Iterator<Item = &Vec<u8>> {
    ports.iter().flat_map(|(_, arguments)| arguments)
}

fn port_names(ports: &[Port]) -> Ports {
    let name = |(name, _): &Port| decode(name).into_owned();
    let names = ports
        .iter()
        .flat_map(|port| std::iter::repeat_n(name(port), port.1.len()))
        .collect();
    Ports {
        rules: Vec::new(),
        names,
        variadic: false,
        empty: ports
            .iter()
            .filter(|(_, arguments)| arguments.is_empty())
            .map(name)
            .collect(),
    }
}

pub fn lower(mut blocks: Vec<Block>, weights: Vec<Weight>) -> Result<Builder> {
    let mut builder = Builder::default();
    let mut types = HashMap::new();
    let mut writes = HashMap::new();
    builder.reassigns = true;
    for block in blocks.iter_mut().rev() {
        types.extend(block.types.drain(..));
        for name in block.ops.iter().flat_map(|op| arguments(&op.outputs)) {
            *writes.entry_ref(name.as_slice()).or_insert(0) += 1;
        }
    }
    let mut interface = Interface::default();
    let stored = |weight: Weight| {
        let storage = match weight.dtype {
            Some(_) => Storage::Raw(weight.data),
            None => Storage::Broken("its data type is unknown".into()),
        };
        let name = builder.name(&weight.name);
        let id = builder.add_tensor(TensorData {
            name,
            dtype: weight.dtype,
            dims: weight.dims.into(),
            storage,
        });
        interface.initializers.push(id);
        (weight.name, id)
    };
    let weights = weights.into_iter().map(stored).collect();
    let mut lowerer = Lowerer {
        builder,
        blocks: blocks.into_iter().map(Some).collect(),
        weights,
        types,
        writes,
        operators: HashMap::new(),
    };
    lowerer.block(0, interface, &HashSet::new(), 0)?;
    Ok(lowerer.builder)
}

impl Lowerer {
    /// A sub-block has no outputs of its own. It returns those of the names in `wanted` that it
    /// writes.
    fn block(
        &mut self,
        index: i64,
        mut interface: Interface,
        wanted: &HashSet<Vec<u8>>,
        depth: usize,
    ) -> Result<GraphId> {
        if depth > MAX_SUBGRAPH_DEPTH {
            return Err(Error::limit(format!(
                "blocks are nested more than {MAX_SUBGRAPH_DEPTH} deep"
            )));
        }
        let block = self.blocks.get_mut(index as usize).and_then(Option::take);
        let mut ops = block
            .ok_or_else(|| {
                Error::malformed(format!(
                    "the file is damaged: block {index} is missing or used twice"
                ))
            })?
            .ops;
        let graph = self.builder.start_graph();
        let mut ends: Vec<_> = ops
            .extract_if(.., |op| op.kind == b"feed" || op.kind == b"fetch")
            .collect();
        ends.sort_by_key(|op| op.int(b"col"));
        for op in &ends {
            let (names, ports) = if op.kind == b"feed" {
                (&mut interface.inputs, &op.outputs)
            } else {
                (&mut interface.outputs, &op.inputs)
            };
            names.extend(arguments(ports).map(|name| self.builder.name(name)));
        }
        // A reused name has one declaration, which fits only one of its values. An input is taken
        // to be that one.
        let fed = ends
            .iter()
            .filter(|op| op.kind == b"feed")
            .flat_map(|op| arguments(&op.outputs));
        let once = ops
            .iter()
            .flat_map(|op| arguments(&op.outputs))
            .filter(|name| self.writes.get(*name) == Some(&1));
        interface.declared = fed
            .chain(once)
            .filter_map(|name| {
                Some((
                    self.builder.name(name),
                    Type::Tensor(self.types.get(name)?.clone()),
                ))
            })
            .collect();
        let mut returned = HashSet::new();
        for name in ops
            .iter()
            .flat_map(|op| arguments(&op.outputs))
            .filter(|&name| wanted.contains(name) && returned.insert(name.clone()))
        {
            interface.outputs.push(self.builder.name(name));
        }
        ops.into_iter()
            .try_for_each(|op| self.op(graph, op, depth))?;
        self.builder.finish_graph(graph, b"", interface);
        Ok(graph)
    }

    fn op(&mut self, graph: GraphId, mut op: Op, depth: usize) -> Result<()> {
        for ports in [&mut op.inputs, &mut op.outputs] {
            ports.sort_by_key(|(name, _)| {
                LEADING_PORTS
                    .iter()
                    .position(|leading| leading == name)
                    .unwrap_or(LEADING_PORTS.len())
            });
        }
        self.note_scales(&op);
        let inputs: Vec<_> = arguments(&op.inputs).cloned().collect();
        let outputs: Vec<_> = arguments(&op.outputs).cloned().collect();
        let kernel = match op.attribute(b"__@kernel_type_attr@__") {
            Some(StoredValue::String(code)) => {
                super::kernel::spell(&decode(code)).unwrap_or_default()
            }
            _ => String::new(),
        };
        let operator = *self
            .operators
            .entry((
                op.kind.clone(),
                [port_names(&op.inputs), port_names(&op.outputs)],
            ))
            .or_insert_with_key(|(kind, ports)| {
                let [inputs, outputs] = ports.clone();
                let op_type = self.builder.name(kind);
                let signature = Some(Signature {
                    inputs,
                    outputs,
                    ..Signature::default()
                });
                self.builder.add_operator(Operator {
                    dialect: Some(PADDLE),
                    op_type,
                    signature,
                    ..Operator::default()
                })
            });
        let mut attributes = Vec::new();
        for (name, value) in op.attributes {
            let value = match value {
                StoredValue::Int(index) if name == b"sub_block" => StoredValue::Graph(self.block(
                    index,
                    Interface::default(),
                    &outputs.iter().cloned().collect(),
                    depth + 1,
                )?),
                value => value,
            };
            attributes.push(AttributeData {
                name: self.builder.name(&name),
                value,
                is_untyped: false,
            });
        }
        let inputs = self.builder.names(&inputs);
        let outputs = self.builder.names(&outputs);
        let kernel = &kernel;
        self.builder.add_node(
            graph,
            NewNode {
                operator,
                inputs,
                outputs,
                attributes,
                kernel,
                ..NewNode::default()
            },
        );
        Ok(())
    }

    /// A quantised weight's scales are an attribute of its reader, named after the weight or after
    /// the port.
    fn note_scales(&mut self, op: &Op) {
        for (port, name) in op
            .inputs
            .iter()
            .filter_map(|(port, arguments)| Some((port, arguments.first()?)))
        {
            let Some(&id) = self.weights.get(name).filter(|&&id| {
                matches!(
                    self.builder.tensor(id).dtype,
                    Some(DType::Int8 | DType::Int16)
                )
            }) else {
                continue;
            };
            let spellings = [
                [name, &b"_quant_scale"[..]].concat(),
                [port, &b"0_scale"[..]].concat(),
                b"weight_scale".into(),
            ];
            if let Some(StoredValue::Floats(scales)) =
                spellings.iter().find_map(|spelling| op.attribute(spelling))
            {
                let dims = &self.builder.tensor(id).dims;
                let is_transposed = op.kind.ends_with(b"_transpose");
                let axis = usize::from(
                    dims.len() == 2 || is_transposed && dims.get(1) == Some(&(scales.len() as i64)),
                );
                self.builder.scales.entry(id).or_insert(Scales {
                    values: scales.clone(),
                    axis,
                });
            }
        }
    }
}
