//! The edits that add or remove nodes, inputs or outputs. Each is a plan of its own.

use super::literal;
use super::workpiece::Notes;
use crate::base::error::{Error, Result};
use crate::base::text::{counted, some_of, suggestion};
use crate::base::wire::encoded;
use crate::formats::onnx::{proto, types};
use crate::ir::{DType, Model, Node, Size, Type, Value, shape_text};
use crate::loader::LoadedModel;
use crate::ops::Standard;
use crate::rewrite::plan::{
    NewNode, NewWeight, Operator, Plan, Port, Position, WeightData, Wire, int_attribute,
};
use crate::rewrite::prune;
use crate::rewrite::rewiring::Rewiring;
use crate::shape::Overrides;

pub struct Restructuring {
    pub plan: Plan,
    pub notes: Notes,
}

impl From<Plan> for Restructuring {
    fn from(plan: Plan) -> Self {
        Self {
            plan,
            notes: Notes::new(),
        }
    }
}

pub fn remove(node: Node<'_>) -> Result<Restructuring> {
    let input = node
        .given(0)
        .ok_or_else(|| Error::input("it has no input that its readers could read instead"))?;
    let is_read = |value: &Value<'_>| value.is_output() || value.consumers().len() > 0;
    let mut results = node.outputs().map(|port| port.value());
    let first = results.next().filter(|first| !first.is_skipped());
    if let Some(other) = results.find(is_read) {
        return Err(Error::input(format!(
            "its result \"{}\" is read too, and only the first can be replaced",
            other.name()
        )));
    }
    let mut rewiring = Rewiring::new(node.model);
    let mut notes = Notes::new();
    if let Some(result) = first {
        if !rewiring.replace(result, input) {
            return Err(Error::input(format!(
                "\"{}\" needs this node to keep its name",
                result.name()
            )));
        }
        rewiring.plan.mark_stale(result.id());
        if rewiring.plan.name(input) != input.name() {
            rewiring.plan.mark_stale(input.id());
            notes.push(format!("{} is now called {}", input.name(), result.name()));
        }
    }
    rewiring.plan.remove_node(node);
    Ok(Restructuring {
        plan: rewiring.finish(),
        notes,
    })
}

fn port<'m>(noun: &str, name: &str, ports: Vec<Value<'m>>) -> Result<Value<'m>> {
    let names = || ports.iter().map(|port| port.name());
    ports
        .iter()
        .copied()
        .find(|port| port.name() == name)
        .ok_or_else(|| {
            Error::input(format!(
                "the model has no {noun} \"{name}\"; it has {}{}",
                some_of(names()),
                suggestion(name, names())
            ))
        })
}

fn input<'m>(model: &'m Model, name: &str) -> Result<Value<'m>> {
    let graph = model.main_graph();
    match model.lists_weights_as_inputs() {
        true => port("input", name, graph.inputs().collect()),
        false => port("input", name, graph.formal_inputs().collect()),
    }
}

fn output<'m>(model: &'m Model, name: &str) -> Result<Value<'m>> {
    port("output", name, model.main_graph().outputs().collect())
}

pub fn add_output(model: &LoadedModel, name: &str) -> Result<Restructuring> {
    let graph = model.main_graph();
    let Some(value) = graph.defined().find(|value| value.name() == name) else {
        return Err(Error::input(match model.values_named(name).is_empty() {
            true => format!(
                "the model has no value \"{name}\"{}",
                suggestion(name, graph.defined().map(Value::name))
            ),
            false => {
                format!("\"{name}\" is not a value of the main graph, so it cannot be an output")
            }
        }));
    };
    if graph.outputs().any(|output| output == value) {
        return Err(Error::input(format!("\"{name}\" is an output already")));
    }
    let free = Overrides::new();
    let mut declared = model
        .inference()
        .run_cautiously(model, &free, false)
        .view(None)
        .settled_type_of(value);
    if declared.shape().is_none() {
        declared = model
            .inference()
            .run_settling_ranks(model, &free)
            .view(None)
            .settled_type_of(value);
    }
    if !types::can_declare(&declared) {
        return Err(Error::input(format!(
            "the type of \"{name}\" cannot be inferred"
        )));
    }
    let lacks_rank = matches!(declared, Type::Tensor(_)) && declared.shape().is_none();
    let notes = lacks_rank.then(|| {
        format!("the rank of {name} is unknown, which onnx's checker does not allow in an output")
    });
    let mut plan = Plan::default();
    plan.contents(graph).ports.added_outputs.push(Port {
        value: value.id(),
        declared,
    });
    Ok(Restructuring {
        plan,
        notes: notes.into_iter().collect(),
    })
}

pub fn remove_output(model: &Model, name: &str) -> Result<Restructuring> {
    let graph = model.main_graph();
    let value = output(model, name)?;
    let mut plan = Plan::default();
    plan.contents(graph)
        .ports
        .dropped_outputs
        .insert(value.id());
    let notes = graph
        .outputs()
        .all(|other| other == value)
        .then(|| "the model now has no output".into());
    Ok(Restructuring {
        plan,
        notes: notes.into_iter().collect(),
    })
}

/// The element type of a port that is to get another.
fn dtype_before(port: Value<'_>, wanted: DType) -> Result<DType> {
    let name = port.name();
    let Some(Type::Tensor(declared)) = port.declared_type() else {
        return Err(Error::input(format!(
            "\"{name}\" is not declared as a tensor"
        )));
    };
    match declared.dtype() {
        None => Err(Error::input(format!(
            "\"{name}\" has no declared element type"
        ))),
        Some(dtype) if dtype == wanted => {
            Err(Error::input(format!("\"{name}\" is {dtype} already")))
        }
        Some(dtype) if dtype.is_complex() || wanted.is_complex() => Err(Error::input(format!(
            "\"{name}\" cannot be cast to or from complex numbers"
        ))),
        Some(dtype) => Ok(dtype),
    }
}

fn cast(
    rewiring: &mut Rewiring<'_>,
    port: Value<'_>,
    [from, to]: [Wire; 2],
    dtype: DType,
) -> Result<NewNode> {
    let operator = Operator::standard(Standard::Cast, rewiring.model);
    if operator.opset < 6 {
        return Err(Error::unsupported(format!(
            "the type of \"{}\" can be changed only from opset 6 on",
            port.name()
        )));
    }
    Ok(NewNode {
        name: rewiring.free_name(&format!("{}_cast", port.name())),
        operator,
        inputs: vec![from],
        outputs: vec![to],
        attributes: vec![int_attribute("to", dtype.onnx_code().into())],
    })
}

pub fn retype_input(model: &Model, name: &str, dtype: DType) -> Result<Restructuring> {
    let port = input(model, name)?;
    let old = dtype_before(port, dtype)?;
    if port.is_output() || port.tensor().is_some() {
        let role = if port.is_output() {
            "is returned as it is"
        } else {
            "has a default"
        };
        return Err(Error::input(format!(
            "\"{name}\" {role}, so it must stay {old}"
        )));
    }
    let mut rewiring = Rewiring::new(model);
    let inner = rewiring.add_value(&format!("{name}_{old}"));
    rewiring.redirect(port, inner);
    let cast = cast(&mut rewiring, port, [Wire::Old(port.id()), inner], old)?;
    let mut plan = rewiring.finish();
    let graph = model.main_graph();
    let first = graph.nodes().next().map(|node| Position::Before(node.id()));
    plan.add_node(model, first.unwrap_or(Position::EndOf(graph.id())), cast);
    plan.retype(port.id(), dtype);
    plan.keep_declarations();
    Ok(plan.into())
}

pub fn retype_output(model: &Model, name: &str, dtype: DType) -> Result<Restructuring> {
    let port = output(model, name)?;
    let old = dtype_before(port, dtype)?;
    let is_returned_inside = model
        .graphs()
        .skip(1)
        .flat_map(|graph| graph.outputs())
        .any(|other| other == port);
    let Some((producer, slot)) = port.producer().filter(|_| !is_returned_inside) else {
        return Err(Error::input(format!(
            "\"{name}\" is also an input, a weight or a subgraph's output, so it must stay {old}"
        )));
    };
    let mut rewiring = Rewiring::new(model);
    let inner = rewiring.add_value(&format!("{name}_{old}"));
    rewiring.plan.set_output(producer, slot, inner);
    rewiring.redirect(port, inner);
    let cast = cast(&mut rewiring, port, [inner, Wire::Old(port.id())], dtype)?;
    let mut plan = rewiring.finish();
    plan.add_node(model, Position::EndOf(model.main_graph().id()), cast);
    plan.retype(port.id(), dtype);
    plan.keep_declarations();
    Ok(plan.into())
}

pub fn bind(model: &Model, name: &str, text: &str) -> Result<Restructuring> {
    let port = input(model, name)?;
    let tensor = bound_tensor(port, text).map_err(|error| error.at(name))?;
    let graph = model.main_graph();
    let mut plan = Plan::default();
    plan.contents(graph).weights.remove(&port.id());
    if !model.lists_weights_as_inputs() {
        plan.contents(graph).ports.dropped_inputs.insert(port.id());
    }
    let data = WeightData::Encoded(encoded(&tensor));
    plan.add_weight(
        graph,
        NewWeight {
            value: Wire::Old(port.id()),
            data,
        },
    );
    plan.mark_stale(port.id());
    Ok(plan.into())
}

fn bound_tensor(port: Value<'_>, text: &str) -> Result<proto::Tensor> {
    let declared = port
        .declared_type()
        .filter(|declared| matches!(declared, Type::Tensor(_)));
    let dtype = declared
        .and_then(Type::dtype)
        .ok_or_else(|| Error::input("only a tensor of a declared type can be bound"))?;
    let shape = declared.and_then(Type::shape);
    let least = |size: &Size| size.fixed().map_or(1, |size| size as i64);
    let dims: Vec<_> = shape.unwrap_or_default().iter().map(least).collect();
    let tensor = literal::tensor(dtype, &dims, text)?;
    let given: Vec<_> = tensor.dims.iter().copied().map(Size::declared).collect();
    let fits = |(wanted, size): (&Size, &Size)| wanted.fixed().is_none() || wanted == size;
    match shape {
        Some(shape) if shape.len() != given.len() || !shape.iter().zip(&given).all(fits) => {
            Err(Error::input(format!(
                "it takes the shape {}, and the literal has {}",
                shape_text(shape),
                shape_text(&given)
            )))
        }
        _ => Ok(proto::Tensor {
            data_type: Some(dtype.onnx_code()),
            ..tensor
        }),
    }
}

pub fn prune(model: &Model) -> Result<Restructuring> {
    prune::require_inference(model)?;
    let prune::Pruning {
        plan,
        nodes,
        weights,
    } = prune::plan(model, &prune::annotation_weights(model)?);
    let note = format!(
        "pruned {} and {}",
        counted(nodes, "node"),
        counted(weights, "weight")
    );
    Ok(Restructuring {
        plan,
        notes: vec![note],
    })
}
