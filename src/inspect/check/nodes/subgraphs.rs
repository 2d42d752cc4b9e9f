//! Whether a subgraph takes and returns what its node passes and expects.

use super::declared::contradicts;
use super::site::{NodeContext, Poison};
use crate::base::index::wrapped;
use crate::base::problem::Code;
use crate::base::text::counted;
use crate::inspect::check::at_load;
use crate::ir::{Attributes, DType, Graph, Problem, Type, Value};
use crate::ops::{Property, Refusal};
use crate::shape::ValueForm;
use crate::shape::dim::Dim;

/// How a node's ports line up with its subgraph's.
struct Wiring {
    /// The node's first inputs that the subgraph does not get.
    withheld: usize,
    /// The subgraph's first inputs that are not carried from pass to pass.
    counters: usize,
    carried: usize,
    /// The subgraph's first outputs that the node does not return.
    conditions: usize,
}

impl Wiring {
    fn of(site: &NodeContext<'_>) -> Option<Self> {
        let node = site.node;
        let inputs = node.input_ids().len();
        let plain = Self {
            withheld: 0,
            counters: 0,
            carried: 0,
            conditions: 0,
        };
        if node.is(Property::Branches) {
            Some(Self {
                withheld: 1,
                ..plain
            })
        } else if node.is(Property::Loops) {
            Some(Self {
                counters: 1,
                carried: inputs.checked_sub(1)?,
                conditions: 1,
                ..plain
            })
        } else if node.is(Property::Scans) {
            let withheld = usize::from(site.operator.opset == 8);
            let scanned = usize::try_from(site.int("num_scan_inputs")?).ok()?;
            Some(Self {
                withheld,
                carried: inputs.saturating_sub(withheld).saturating_sub(scanned),
                ..plain
            })
        } else {
            node.is(Property::MapsItems).then_some(plain)
        }
    }
}

/// `fault` continues a sentence whose subject is the subgraph.
fn bad_subgraph(site: &NodeContext<'_>, graph: Graph<'_>, fault: String) -> Problem {
    let message = format!("{}'s {} {fault}.", site.node.op_type(), graph.role());
    site.error(Code::BadSubgraph, message)
}

pub fn of_counts(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    let node = site.node;
    for graph in node.subgraphs() {
        let mut fail = |fault| found.push(bad_subgraph(site, graph, fault));
        if let Some(outer) = graph.outputs().find(|output| output.graph() != graph) {
            fail(format!(
                "returns the outer value {} with no node between. Pass it through an Identity",
                outer.name()
            ));
        }
        let Some(wiring) = Wiring::of(site) else {
            continue;
        };
        let passed = node.input_ids().len().saturating_sub(wiring.withheld);
        let taken = graph.formal_inputs().len();
        if passed != taken && passed != graph.inputs().count() {
            let which = if wiring.counters > 0 {
                ": the counter, the condition and each carried value"
            } else {
                ""
            };
            let has = counted(taken, "input");
            fail(format!("has {has}, and must have {passed}{which}"));
        }
        let expected = wiring.conditions + node.output_ids().len();
        let returned = graph.outputs().len();
        if returned != expected {
            let which = if wiring.conditions > 0 {
                "the condition, then "
            } else {
                ""
            };
            fail(format!(
                "has {}, and must have {expected}: {which}one for each of the node's",
                counted(returned, "output")
            ));
        } else if returned < wiring.carried {
            fail(format!(
                "has {}, and must return each of the {} that it carries",
                counted(returned, "output"),
                wiring.carried
            ));
        }
    }
    if node.is(Property::Scans)
        && let Some(scanned) = site.int("num_scan_inputs")
        && scanned > node.input_ids().len() as i64
    {
        let message = format!(
            "{}'s attribute num_scan_inputs is {scanned}, more than it has inputs.",
            node.op_type()
        );
        found.push(site.error(Code::BadAttribute, message));
    }
}

pub fn of_types(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    let mut graphs = site.node.subgraphs();
    let Some(first) = graphs.next() else {
        return;
    };
    let fault = match graphs.next() {
        Some(second) if site.node.is(Property::Branches) => of_branches(site, first, second),
        _ => Wiring::of(site).and_then(|wiring| of_body(site, first, &wiring)),
    };
    found.extend(fault.map(|fault| bad_subgraph(site, first, fault)));
}

fn of_branches(site: &NodeContext<'_>, first: Graph<'_>, second: Graph<'_>) -> Option<String> {
    first.outputs().zip(second.outputs()).find_map(|(a, b)| {
        let (form, other) = site.form(a).zip(site.form(b))?;
        (!form.passes_for(other)).then(|| {
            format!(
                "returns {form} in {}, and its {} {other}. Cast one of them",
                a.name(),
                second.role()
            )
        })
    })
}

fn of_body(site: &NodeContext<'_>, body: Graph<'_>, wiring: &Wiring) -> Option<String> {
    let declared = |value: Value<'_>| ValueForm::declared(value.declared_type()?);
    let arguments = site.node.inputs().skip(wiring.withheld);
    let mut passed: Vec<_> = arguments.map(|port| site.form(port.value())).collect();
    // A loop supplies these even if the node leaves them out.
    let supplied = [DType::Int64, DType::Bool]
        .into_iter()
        .take(wiring.counters + wiring.conditions);
    for (form, dtype) in passed.iter_mut().zip(supplied) {
        *form = ValueForm::tensor(Some(dtype));
    }
    let checked = if site.node.is(Property::MapsItems) {
        &[]
    } else {
        &passed[..]
    };
    let mut taken = body.formal_inputs().zip(checked);
    let misdeclared = taken.find_map(|(input, &form)| {
        let (declared, form) = declared(input).zip(form)?;
        let name = input.name();
        let fault =
            || format!("declares {name} as {declared}, but gets {form}. Change one of them");
        (!form.passes_for(declared)).then(fault)
    });
    misdeclared.or_else(|| {
        let carried = passed.iter().skip(wiring.counters).take(wiring.carried);
        body.outputs().zip(carried).find_map(|(output, &start)| {
            let (form, start) = site.form(output).zip(start)?;
            let name = output.name();
            let fault = || format!("returns {form} in {name}, where it carries {start}. Cast it");
            (!form.passes_for(start)).then(fault)
        })
    })
}

/// onnxruntime holds the inputs of a Scan's body, and a Loop's condition, to their declarations.
pub fn of_shapes(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    let node = site.node;
    let Some(body) = node.subgraphs().next() else {
        return;
    };
    let fault = if node.is(Property::Loops) {
        let counter = body.formal_inputs().next();
        let declared = counter.and_then(Value::declared_type);
        if site.requirements.refuse(Refusal::UnshapedLoopCounters)
            && declared.and_then(Type::shape).is_none()
        {
            let message =
                "onnxruntime needs the shape of a Loop's counter. Declare it as a scalar.";
            found.push(site.error(Code::NoKernel, message.into()));
        }
        let condition = body.formal_inputs().nth(1);
        condition.and_then(|input| misdeclared(site, input, 1, None))
    } else if node.is(Property::Scans) && site.operator.opset > 8 {
        Wiring::of(site).and_then(|wiring| of_scan_shapes(site, body, wiring.carried))
    } else {
        None
    };
    found.extend(fault.map(|fault| bad_subgraph(site, body, fault)));
}

fn of_scan_shapes(site: &NodeContext<'_>, body: Graph<'_>, carried: usize) -> Option<String> {
    let axes = site.ints("scan_input_axes").unwrap_or_default();
    for (slot, input) in body.formal_inputs().enumerate() {
        let scanned = slot.checked_sub(carried);
        let axis = scanned.map(|index| axes.get(index).copied().unwrap_or(0));
        if let Some(fault) = misdeclared(site, input, slot, axis) {
            return Some(fault);
        }
    }
    let mut states = body.outputs().take(carried).enumerate();
    states.find_map(|(slot, output)| {
        let start = site.shape(slot)?;
        let next = site.shapes.fact(output).shape.as_ref()?;
        let differ = |(a, b): (&Dim, &Dim)| a != b && a.constant().and(b.constant()).is_some();
        let changes = start.len() != next.len() || start.iter().zip(next).any(differ);
        (changes && site.poison(output) == Poison::None).then(|| {
            let (name, found) = (output.name(), site.shapes.type_of(output));
            format!("returns {found} in {name}, but a state must keep its shape")
        })
    })
}

/// `input` gets the node's input in `slot`, less the axis that is scanned.
fn misdeclared(
    site: &NodeContext<'_>,
    input: Value<'_>,
    slot: usize,
    axis: Option<i64>,
) -> Option<String> {
    let declared = input.declared_type()?;
    let given = site.node.input_at(slot)?;
    let mut sizes = site.shape(slot)?.to_vec();
    if let Some(axis) = axis {
        sizes.remove(wrapped(axis, sizes.len())?);
    }
    let is_wrong = contradicts(declared, sizes.iter().map(|size| size.constant()));
    (is_wrong && !site.shapes.is_stale(given) && at_load::sees_shape_of(given)).then(|| {
        format!(
            "declares {} as {declared}, which does not fit {}, {}. Change one of them",
            input.name(),
            given.name(),
            site.shapes.type_of(given)
        )
    })
}
