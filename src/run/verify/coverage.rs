//! Which of the changes between two models the runs have put to the test.

use hashbrown::HashSet;

use crate::inspect::diff::{Aspect, ChangeKind, Diff, Entry};
use crate::ir::{Graph, GraphId, Node, Size, Value, ValueId, ValueSet, upstream};
use crate::loader::LoadedModel;

/// What the runs have reached in one model.
#[derive(Default)]
pub struct Reached<'m> {
    /// The subgraphs and functions that have run.
    pub graphs: HashSet<GraphId>,
    /// The computed values that have held more than NaNs.
    pub values: HashSet<ValueId>,
    /// The outputs that both models have, and those of them that have shown something.
    pub outputs: Vec<Value<'m>>,
    pub shown_outputs: Vec<Value<'m>>,
}

/// The changed nodes and weights on which an output depends.
#[derive(Default)]
pub struct Coverage {
    pub tested: usize,
    /// Their labels.
    pub untested: Vec<String>,
}

struct Influence {
    possible: ValueSet,
    seen: ValueSet,
}

fn changes_results(entry: &Entry) -> bool {
    let matters = |aspect| {
        use Aspect::*;
        matches!(aspect, Op | Attribute | Wiring | Values | Type)
    };
    entry.change_kind != ChangeKind::Changed
        || entry.changes.iter().any(|change| matters(change.aspect))
}

/// `None` if the runs have reached all that there is, so that nothing need be compared.
pub fn of<'m>(models: [&'m LoadedModel; 2], reached: &[Reached<'m>; 2]) -> Option<Coverage> {
    let influence = [0, 1].map(|side| {
        let (model, reached) = (models[side], &reached[side]);
        let has_run = |graph: Graph<'_>| reached.graphs.contains(&graph.id());
        // A change does not show through a value that was empty, or all NaN, in every run.
        let shows = |node: Node<'_>, slot: usize| {
            let Some(input) = node.input_at(slot) else {
                return false;
            };
            let is_always_empty = || {
                let known = model.shared_shapes().type_of(input);
                known
                    .shape()
                    .is_some_and(|sizes| sizes.contains(&Size::Fixed(0)))
            };
            reached.values.contains(&input.id())
                || input.producer().is_none()
                || !node.op().reads_elements(slot)
                || is_always_empty()
        };
        Influence {
            possible: upstream(model, reached.outputs.clone(), |_, _| true, |_| true),
            seen: upstream(model, reached.shown_outputs.clone(), shows, has_run),
        }
    });
    let is_all_seen = |side: usize| {
        let Influence { possible, seen } = &influence[side];
        models[side]
            .values()
            .all(|value| seen.has(value) || !possible.has(value))
    };
    if is_all_seen(0) && is_all_seen(1) {
        return None;
    }
    let diff = Diff::new(
        models,
        models.map(|model| &**model.shared_shapes()),
        &|_| true,
    )?;
    let is_gone = |entry: &&Entry| {
        entry.change_kind == ChangeKind::Removed
            || entry
                .changes
                .iter()
                .any(|change| change.aspect == Aspect::Op)
    };
    let removed = diff.entries.iter().filter(is_gone);
    let removed: HashSet<_> = removed.filter_map(|entry| entry.node).collect();
    let mut coverage = Coverage::default();
    for entry in diff.entries.iter().filter(|entry| changes_results(entry)) {
        let side = usize::from(entry.change_kind == ChangeKind::Added);
        let values: Vec<_> = match (entry.node, entry.value) {
            (Some(node), _) => models[side].node(node).writes().collect(),
            (None, Some(value)) => vec![models[side].value(value)],
            (None, None) => continue,
        };
        // The branch that an If never takes goes with that If.
        let is_dropped = |owner: Node<'_>| side == 0 && removed.contains(&owner.id());
        let is_in_dropped = |value: &Value<'_>| {
            value
                .graph()
                .scopes()
                .filter_map(Graph::owner)
                .any(is_dropped)
        };
        let Influence { possible, seen } = &influence[side];
        if values.iter().any(|&value| seen.has(value)) {
            coverage.tested += 1;
        } else if values
            .iter()
            .any(|value| possible.has(*value) && !is_in_dropped(value))
        {
            coverage.untested.push(entry.label.clone());
        }
    }
    Some(coverage)
}
