//! Puts the bodies of functions in the place of their calls.

use hashbrown::{HashMap, HashSet};

use super::conversion::Converted;
use crate::base::error::{Error, Result};
use crate::base::source::{Rope, Span};
use crate::base::text::{counted, decode};
use crate::base::wire::{Field, Patches, delimited, string};
use crate::formats::onnx::numbers::{attribute, function, graph, node, tensor, value_info};
use crate::ir::{Function, FunctionId, Graph, Model, Node};
use crate::rewrite::plan::listing::Listing;
use crate::rewrite::plan::{Dependencies, NewNode, Operator, Plan, Position, Rest, Wire};
use crate::rewrite::rewiring::Rewiring;

/// A few functions that call each other can stand for any number of nodes.
const MAX_ADDED_NODES: usize = 1_000_000;
const MAX_DEPTH: usize = 64;

/// Removes the functions that `is_chosen` accepts, and those that call one of them.
pub fn inline(converted: &mut Converted, is_chosen: impl Fn(Function<'_>) -> bool) -> Result<()> {
    let mut chosen = with_callers(&converted.model, is_chosen);
    if chosen.is_empty() {
        return Ok(());
    }
    let note = format!("inlined {}", counted(chosen.len(), "function"));
    let mut budget = MAX_ADDED_NODES;
    for _ in 0..MAX_DEPTH {
        let model = &converted.model;
        let graphs = model.graphs().filter(|graph| graph.function().is_none());
        let calls = graphs
            .flat_map(Graph::nodes)
            .filter_map(|call| Some((call, call.function()?)));
        let calls: Vec<_> = calls
            .filter(|(_, called)| chosen.contains(&called.id()))
            .collect();
        if calls.is_empty() {
            let mut plan = Plan::default();
            let all = model.functions().map(Function::id);
            plan.keep_only(Dependencies {
                functions: all.filter(|id| !chosen.contains(id)).collect(),
                domains: model.opsets().map(|(domain, _)| domain.into()).collect(),
            });
            converted.notes.push(note);
            return converted.advance(&plan);
        }
        for (_, called) in &calls {
            let left = budget.checked_sub(called.walk().nodes().count() + 1);
            budget = left.ok_or_else(too_large)?;
        }
        let next = plan(model, &calls)?.apply(model)?;
        chosen = chosen
            .iter()
            .filter_map(|&id| next.ids.function(id))
            .collect();
        *converted = converted.then(next);
    }
    Err(too_large())
}

fn too_large() -> Error {
    Error::limit(
        "the functions would have to be inlined, but they nest too deeply or expand too far",
    )
}

fn with_callers(model: &Model, is_chosen: impl Fn(Function<'_>) -> bool) -> HashSet<FunctionId> {
    let mut callers = HashMap::<_, Vec<_>>::new();
    for caller in model.functions() {
        for called in caller.walk().nodes().filter_map(Node::function) {
            callers.entry(called.id()).or_default().push(caller.id());
        }
    }
    let chosen = model.functions().filter(|&function| is_chosen(function));
    let mut waiting: Vec<_> = chosen.map(Function::id).collect();
    let mut all = HashSet::new();
    while let Some(function) = waiting.pop() {
        if all.insert(function) {
            waiting.extend(callers.remove(&function).unwrap_or_default());
        }
    }
    all
}

fn plan<'m>(model: &'m Model, calls: &[(Node<'m>, Function<'m>)]) -> Result<Plan> {
    let mut wiring = Rewiring::new(model);
    let mut patches = Patches::new(&model.source);
    let mut listings = HashMap::new();
    for &(call, called) in calls {
        for graph in [call.graph(), called.body()] {
            if !listings.contains_key(&graph.id()) {
                listings.insert(graph.id(), Listing::of(&mut patches, graph)?);
            }
        }
        let message = listings[&call.graph().id()].node(call.id()).payload;
        let defaults = patches.fields_numbered(called.body().origin(), &[function::DEFAULT])?;
        let given = patches.fields_numbered(&[message], &[node::ATTRIBUTE])?;
        let mut bindings = HashMap::new();
        for field in defaults.into_iter().chain(given) {
            bindings.insert(patches.string_in(field, attribute::NAME)?, field);
        }
        let mut copy = BodyCopy {
            call,
            wiring: &mut wiring,
            patches: &mut patches,
            bindings,
            wires: HashMap::new(),
        };
        copy.body(called.body(), &listings[&called.body().id()])?;
    }
    let mut plan = wiring.finish();
    plan.keep_declarations();
    Ok(plan)
}

/// One call's copy of a body.
struct BodyCopy<'c, 'm> {
    call: Node<'m>,
    wiring: &'c mut Rewiring<'m>,
    patches: &'c mut Patches<'m>,
    /// The call's attributes, and the function's defaults for the rest.
    bindings: HashMap<Vec<u8>, Field>,
    /// What each name of the body has become.
    wires: HashMap<Vec<u8>, Wire>,
}

/// The kinds of message in which a body's names stand.
#[derive(Clone, Copy)]
enum Message {
    Node,
    Attribute,
    Graph,
    /// With the number of the field that holds its name.
    Named(u32),
}

impl<'m> BodyCopy<'_, 'm> {
    fn scoped(&self, name: &str) -> String {
        format!("{}/{}", self.call.label(), name.trim_start_matches('/'))
    }

    fn wire(&mut self, name: &[u8]) -> Wire {
        if name.is_empty() {
            return Wire::SKIPPED;
        }
        let stem = self.scoped(&decode(name));
        let entry = self.wires.entry(name.into());
        *entry.or_insert_with(|| self.wiring.add_value(&stem))
    }

    fn body(&mut self, body: Graph<'m>, listing: &Listing<'_>) -> Result<()> {
        let call = self.call;
        for (slot, parameter) in body.formal_inputs().enumerate() {
            let argument = call
                .input_ids()
                .get(slot)
                .map_or(Wire::SKIPPED, |&id| Wire::Old(id));
            self.wires.insert(parameter.name_bytes().into(), argument);
        }
        let results = body.outputs().zip(call.outputs().map(|port| port.value()));
        let mut passed_on = Vec::new();
        for (inner, outer) in results.filter(|(_, outer)| !outer.is_skipped()) {
            let named = Wire::Old(outer.id());
            let own = *self.wires.entry(inner.name_bytes().into()).or_insert(named);
            if own != named {
                passed_on.extend(own.old().map(|from| (call.model.value(from), outer)));
            }
        }
        let position = Position::Before(call.id());
        for inner in body.nodes() {
            let mut rest = Rope::default();
            let numbers = [node::ATTRIBUTE, node::DOC, node::OVERLOAD, node::METADATA];
            let message = listing.node(inner.id()).payload;
            for field in self.patches.fields_numbered(&[message], &numbers)? {
                rest.append(self.field(Message::Node, field)?);
            }
            let name = self.scoped(inner.label());
            let new = NewNode {
                name: self.wiring.free_name(&name),
                operator: operator_of(inner),
                inputs: inner
                    .inputs()
                    .map(|port| self.wire(port.value().name_bytes()))
                    .collect(),
                outputs: inner
                    .outputs()
                    .map(|port| self.wire(port.value().name_bytes()))
                    .collect(),
                attributes: Vec::new(),
                rest: Rest::Encoded(rest),
            };
            self.wiring.plan.add_node(call.model, position, new);
        }
        for inner in body.walk().nodes() {
            self.wiring.plan.require_import(operator_of(inner));
        }
        for (from, to) in passed_on {
            self.wiring.pass_on(from, to, position, "");
        }
        self.wiring.plan.remove_node(call);
        Ok(())
    }

    fn fields(&mut self, kind: Message, message: Span) -> Result<Rope> {
        let mut fields = Rope::default();
        for field in self.patches.fields(&[message])? {
            fields.append(self.field(kind, field)?);
        }
        Ok(fields)
    }

    /// A field of a message of this kind, with the call's names and attributes in it.
    fn field(&mut self, kind: Message, field: Field) -> Result<Rope> {
        let inner = match (kind, field.number) {
            (Message::Node, node::INPUT | node::OUTPUT) => return self.renamed(field),
            (Message::Named(name), number) if number == name => return self.renamed(field),
            (Message::Node, node::ATTRIBUTE) => {
                let reference = self.patches.string_in(field, attribute::REFERENCE)?;
                if !reference.is_empty() {
                    return self.bound(field, &reference);
                }
                Message::Attribute
            }
            (Message::Attribute, attribute::GRAPH | attribute::GRAPHS) => Message::Graph,
            (Message::Graph, graph::NODE) => Message::Node,
            (Message::Graph, graph::INPUT | graph::OUTPUT | graph::VALUE_INFO) => {
                Message::Named(value_info::NAME)
            }
            (Message::Graph, graph::INITIALIZER) => Message::Named(tensor::NAME),
            _ => return self.patches.patched(field),
        };
        Ok(delimited(
            field.number,
            self.fields(inner, field.delimited()?)?,
        ))
    }

    fn renamed(&mut self, field: Field) -> Result<Rope> {
        let name = self.patches.bytes(field)?.to_vec();
        let wire = self.wire(&name);
        Ok(string(
            field.number,
            self.wiring.plan.spell(wire, self.call.model),
        ))
    }

    /// The attribute that `reference` stands for, under the name of `field`. It is left out if the
    /// call does not give it.
    fn bound(&mut self, field: Field, reference: &[u8]) -> Result<Rope> {
        let Some(&given) = self.bindings.get(reference) else {
            return Ok(Rope::default());
        };
        let mut fields = string(
            attribute::NAME,
            &self.patches.string_in(field, attribute::NAME)?,
        );
        for own in self.patches.fields(&[given.delimited()?])? {
            if own.number != attribute::NAME {
                fields.append(self.patches.patched(own)?);
            }
        }
        Ok(delimited(node::ATTRIBUTE, fields))
    }
}

fn operator_of(node: Node<'_>) -> Operator {
    Operator {
        domain: node.domain().into(),
        name: node.op_type().into(),
        opset: node.opset().unwrap_or(1),
    }
}
