//! The edits of the model's inputs and outputs.

use hashbrown::{HashMap, HashSet};

use super::batch::{Batch, Rebuilt};
use super::pending::{Notes, PendingEdits};
use super::{PortEdit, literal};
use crate::base::error::{Error, Result};
use crate::base::text::{some_of, suggestion};
use crate::formats::onnx::{encode::NewAttribute, types};
use crate::ir::{DType, Graph, Model, Size, Type, Value, ValueId, ValueKind, shape_text};
use crate::loader::LoadedModel;
use crate::ops::Standard;
use crate::rewrite::plan::{NewNode, Operator, Plan, Port, Position, Rest, WeightData, Wire};
use crate::shape::{Branches, Overrides};
use crate::weights::Array;

/// The main graph's inputs and outputs, as the edits of a batch leave them.
#[derive(Default)]
pub struct Ports {
    inputs: HashSet<ValueId>,
    outputs: HashSet<ValueId>,
    returned_inside: HashSet<ValueId>,
    /// The new outputs, in order. Their types are inferred once all else is done.
    added: Vec<ValueId>,
    /// For each added output, the element type that it is to get after that.
    added_types: HashMap<ValueId, Option<DType>>,
    /// The ports that are bound, or have another element type.
    recast: HashSet<ValueId>,
    pub casts: Vec<(Position, NewNode)>,
    pub has_bound: bool,
}

impl Ports {
    pub fn of(model: &Model) -> Self {
        let graph = model.main_graph();
        let inner = model.graphs().skip(1).flat_map(Graph::outputs);
        Self {
            inputs: if model.lists_weights_as_inputs() {
                graph.inputs().map(Value::id).collect()
            } else {
                graph.formal_inputs().map(Value::id).collect()
            },
            outputs: graph.outputs().map(Value::id).collect(),
            returned_inside: inner.map(Value::id).collect(),
            ..Self::default()
        }
    }

    pub fn is_returned(&self, value: Value<'_>) -> bool {
        self.outputs.contains(&value.id()) || self.returned_inside.contains(&value.id())
    }

    pub fn is_recast(&self, value: Value<'_>) -> bool {
        self.recast.contains(&value.id())
    }

    /// Whether the value has neither become an output nor ceased to be one.
    pub fn is_as_it_was(&self, value: Value<'_>) -> bool {
        !self.is_added(value) && self.is_returned(value) == value.is_output()
    }

    fn is_added(&self, value: Value<'_>) -> bool {
        self.added_types.contains_key(&value.id())
    }
}

impl<'m> Batch<'m> {
    pub(super) fn admits_port_edit(
        &self,
        name: &str,
        edit: &PortEdit,
        pending: &PendingEdits,
    ) -> bool {
        let Ok(value) = self.subject(name, edit, pending) else {
            return false;
        };
        let admits = match edit {
            PortEdit::RemoveOutput => !self.ports.is_added(value),
            // The Cast must come before an Identity that an earlier edit has added.
            PortEdit::InputType(..) => !self.newly_read.contains(&value.id()),
            _ => true,
        };
        admits && self.is_plain(value)
    }

    /// The value that the edit is about.
    fn subject(&self, name: &str, edit: &PortEdit, pending: &PendingEdits) -> Result<Value<'m>> {
        let (noun, ports) = match edit {
            PortEdit::AddOutput => return self.value_to_return(name, pending),
            PortEdit::RemoveOutput | PortEdit::OutputType(_) => ("output", &self.ports.outputs),
            PortEdit::InputType(_) | PortEdit::Bind(_) => ("input", &self.ports.inputs),
        };
        let is_port = |value: &Value<'_>| ports.contains(&value.id());
        let mut named = pending.named(self.model, name).into_iter();
        named.find(is_port).ok_or_else(|| {
            let names = || self.model.values().filter(is_port).map(Value::name);
            Error::input(format!(
                "the model has no {noun} \"{name}\"; it has {}{}",
                some_of(names()),
                suggestion(name, names())
            ))
        })
    }

    fn value_to_return(&self, name: &str, pending: &PendingEdits) -> Result<Value<'m>> {
        let named = pending.named(self.model, name);
        if named.is_empty() {
            return Err(Error::input(format!(
                "the model has no value \"{name}\"{}",
                suggestion(name, self.main_graph().defined().map(Value::name))
            )));
        }
        let is_main =
            |value: &Value<'_>| value.graph().is_main() && value.kind() != ValueKind::Unknown;
        named.into_iter().find(is_main).ok_or_else(|| {
            Error::input(format!(
                "\"{name}\" is not a value of the main graph, so it cannot be an output"
            ))
        })
    }

    pub(super) fn edit_port(
        &mut self,
        name: &str,
        edit: &PortEdit,
        pending: &mut PendingEdits,
    ) -> Result<Notes> {
        let port = self.subject(name, edit, pending)?;
        let mut notes = Notes::new();
        self.with_plan(pending, |batch| match edit {
            PortEdit::AddOutput => batch.add_output(port, name),
            PortEdit::RemoveOutput => {
                notes.extend(batch.remove_output(port));
                Ok(())
            }
            &PortEdit::InputType(dtype) => batch.retype_input(port, dtype),
            &PortEdit::OutputType(dtype) => batch.retype_output(port, dtype),
            PortEdit::Bind(text) => batch.bind(port, text).map_err(|error| error.at(name)),
        })?;
        Ok(notes)
    }

    fn add_output(&mut self, value: Value<'_>, name: &str) -> Result<()> {
        if !self.ports.outputs.insert(value.id()) {
            return Err(Error::input(format!("\"{name}\" is an output already")));
        }
        self.ports.added.push(value.id());
        self.ports.added_types.insert(value.id(), None);
        Ok(())
    }

    /// Returns a note if that was the last output.
    fn remove_output(&mut self, port: Value<'_>) -> Option<String> {
        let contents = self.rewiring.plan.contents(self.model.main_graph());
        contents.ports.dropped_outputs.insert(port.id());
        self.ports.outputs.remove(&port.id());
        let was_last = self.ports.outputs.is_empty();
        was_last.then(|| "the model now has no output".into())
    }

    /// Gives the port another element type. It returns the value that has the `old` one.
    fn retype(&mut self, port: Value<'_>, old: DType, new: DType) -> Wire {
        let stem = format!("{}_{old}", self.rewiring.plan.name(port));
        let inner = self.rewiring.add_value(&stem);
        self.rewiring.redirect(port, inner);
        self.rewiring.plan.retype(port.id(), new);
        self.ports.recast.insert(port.id());
        inner
    }

    fn cast(&mut self, port: Value<'_>, [from, to]: [Wire; 2], dtype: DType) -> NewNode {
        let stem = format!("{}_cast", self.rewiring.plan.name(port));
        NewNode {
            name: self.rewiring.free_name(&stem),
            operator: Operator::standard(Standard::Cast, self.model),
            inputs: vec![from],
            outputs: vec![to],
            attributes: vec![NewAttribute::Int(dtype.onnx_code().into()).named("to")],
            rest: Rest::None,
        }
    }

    fn retype_input(&mut self, port: Value<'_>, dtype: DType) -> Result<()> {
        let old = dtype_before(port, dtype)?;
        let is_returned = self.ports.is_returned(port);
        if is_returned || port.tensor().is_some() {
            let name = port.name();
            return Err(Error::input(if is_returned {
                format!("\"{name}\" is returned as it is, so it must stay {old}")
            } else {
                format!("\"{name}\" has a default, so it must stay {old}")
            }));
        }
        let inner = self.retype(port, old, dtype);
        let cast = self.cast(port, [Wire::Old(port.id()), inner], old);
        let graph = self.main_graph();
        let first = graph.nodes().next().map(|node| Position::Before(node.id()));
        let position = first.unwrap_or(Position::EndOf(graph.id()));
        self.ports.casts.push((position, cast));
        Ok(())
    }

    fn retype_output(&mut self, port: Value<'_>, dtype: DType) -> Result<()> {
        if let Some(later) = self.ports.added_types.get_mut(&port.id()) {
            *later = Some(dtype);
            self.ports.recast.insert(port.id());
            return Ok(());
        }
        let old = dtype_before(port, dtype)?;
        let is_returned_inside = self.ports.returned_inside.contains(&port.id());
        let (Some((producer, slot)), false) = (port.producer(), is_returned_inside) else {
            return Err(Error::input(format!(
                "\"{}\" is also an input, a weight or a subgraph's output, so it must stay {old}",
                port.name()
            )));
        };
        let inner = self.retype(port, old, dtype);
        self.rewiring.plan.set_output(producer, slot, inner);
        let cast = self.cast(port, [inner, Wire::Old(port.id())], dtype);
        let position = Position::EndOf(self.main_graph().id());
        self.ports.casts.push((position, cast));
        Ok(())
    }

    fn bind(&mut self, port: Value<'_>, text: &str) -> Result<()> {
        let data = WeightData::of(&bound_tensor(port, text)?);
        let graph = self.main_graph();
        let plan = &mut self.rewiring.plan;
        plan.contents(graph).weights.remove(&port.id());
        if !self.model.lists_weights_as_inputs() {
            plan.contents(graph).ports.dropped_inputs.insert(port.id());
        }
        plan.store(port, data);
        plan.mark_stale(port.id());
        self.ports.recast.insert(port.id());
        self.ports.has_bound = true;
        Ok(())
    }
}

/// Makes a batch's new outputs in the model that has all its other edits.
pub fn add_outputs(before: Rebuilt, ports: &Ports) -> Result<Rebuilt> {
    if ports.added.is_empty() {
        return Ok(before);
    }
    let counterpart = |rebuilt: &Rebuilt, id| {
        let found = rebuilt.ids.value(id);
        found.ok_or_else(|| Error::input("another edit has removed the new output"))
    };
    let ids = ports.added.iter().map(|&id| counterpart(&before, id));
    let declared = returning(&before.model, &ids.collect::<Result<Vec<_>>>()?)?;
    let declared = before.then(declared);
    if ports.added_types.values().all(Option::is_none) {
        return Ok(declared);
    }
    let mut batch = Batch::new(&declared.model);
    let mut pending = PendingEdits::default();
    for id in &ports.added {
        if let Some(dtype) = ports.added_types[id] {
            let port = declared.model.value(counterpart(&declared, *id)?);
            batch.with_plan(&mut pending, |batch| batch.retype_output(port, dtype))?;
        }
    }
    let retyped = batch.finish(pending)?;
    Ok(declared.then(retyped))
}

/// The model with these values as its last outputs.
fn returning(model: &LoadedModel, values: &[ValueId]) -> Result<Rebuilt> {
    let free = Overrides::new();
    let cautious = model
        .inference()
        .run_cautiously(model, &free, Branches::Taken);
    let mut with_ranks = None;
    let mut plan = Plan::default();
    let mut notes = Notes::new();
    for &id in values {
        let value = model.value(id);
        let name = value.name();
        let mut declared = cautious.view(None).static_type_of(value);
        if declared.shape().is_none() {
            let shapes = with_ranks
                .get_or_insert_with(|| model.inference().run_resolving_if_ranks(model, &free));
            declared = shapes.view(None).static_type_of(value);
        }
        if !types::can_declare(&declared) {
            return Err(Error::input(format!(
                "the type of \"{name}\" cannot be inferred"
            )));
        }
        if matches!(declared, Type::Tensor(_)) && declared.shape().is_none() {
            notes.push(format!(
                "the rank of {name} is unknown, which onnx's checker does not allow in an output"
            ));
        }
        let ports = &mut plan.contents(model.main_graph()).ports;
        ports.added_outputs.push(Port {
            value: id,
            declared,
        });
    }
    Ok(Rebuilt::new(plan.apply(model)?, notes))
}

/// The element type of a port that is to get another.
fn dtype_before(port: Value<'_>, wanted: DType) -> Result<DType> {
    let name = port.name();
    let refuse = |fault: &str| Err(Error::input(format!("\"{name}\" {fault}")));
    let Some(Type::Tensor(declared)) = port.declared_type() else {
        return refuse("is not declared as a tensor");
    };
    if Operator::standard(Standard::Cast, port.model).opset < 6 {
        return Err(Error::unsupported(format!(
            "the type of \"{name}\" can be changed only from opset 6 on"
        )));
    }
    match declared.dtype() {
        None => refuse("has no declared element type"),
        Some(dtype) if dtype == wanted => refuse(&format!("is {dtype} already")),
        Some(dtype) if dtype.is_complex() || wanted.is_complex() => {
            refuse("cannot be cast to or from complex numbers")
        }
        Some(dtype) => Ok(dtype),
    }
}

fn bound_tensor(port: Value<'_>, text: &str) -> Result<Array> {
    let declared = port
        .declared_type()
        .filter(|declared| matches!(declared, Type::Tensor(_)));
    let dtype = declared
        .and_then(Type::dtype)
        .ok_or_else(|| Error::input("only a tensor of a declared type can be bound"))?;
    let shape = declared.and_then(Type::shape);
    let least = |size: &Size| size.fixed().map_or(1, |size| size as i64);
    let dims: Vec<_> = shape.unwrap_or_default().iter().map(least).collect();
    let tensor = literal::array(dtype, &dims, text)?;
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
        _ => Ok(tensor),
    }
}
