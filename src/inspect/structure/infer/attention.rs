//! Finds each attention, with its projections.

use std::collections::{BTreeSet, VecDeque};

use super::flow::{Flow, Slot};
use super::parts::Kind;
use crate::ops::{Family, Idiom, Property};

/// Between the shares and either product lie at most a few casts, scales and masks.
const MAX_STEPS: usize = 24;
/// An attention with rotary positions and a cache has about 50 units.
const MAX_MEMBERS: usize = 128;

/// The queries, the keys and the values, where they enter the products.
type Operands = [Option<Slot>; 3];

pub fn find(flow: &mut Flow<'_, '_>) {
    for slot in flow.slots_in_order() {
        if flow.is_unit(slot) {
            gather(flow, slot);
        }
    }
}

/// The nearest product of two values that `neighbours` lead to, over no weights.
fn nearest_product<I: Iterator<Item = Slot>>(
    flow: &Flow<'_, '_>,
    from: Slot,
    neighbours: impl Fn(Slot) -> I,
) -> Option<Slot> {
    let mut pending = VecDeque::from_iter(neighbours(from).take(MAX_STEPS));
    for _ in 0..MAX_STEPS {
        let slot = pending.pop_front()?;
        match flow[slot].node() {
            Some(_) if flow[slot].layers > 0 => {}
            Some(node) if node.op().family == Family::Layer && flow.sources(slot).len() > 1 => {
                return Some(slot);
            }
            Some(_) => pending.extend(neighbours(slot).take(MAX_STEPS)),
            None => {}
        }
    }
    None
}

/// Where all paths from the shares have met again, at `mixture` or after it. Relative positions
/// give the shares a second reader.
fn meeting(flow: &Flow<'_, '_>, shares: Slot, mixture: Slot) -> Slot {
    let mut paths = BTreeSet::from([shares]);
    for _ in 0..MAX_STEPS {
        match paths.pop_first() {
            Some(slot) if slot >= mixture && paths.is_empty() => return slot,
            Some(slot) => paths.extend(flow.readers(slot).take(MAX_STEPS)),
            None => break,
        }
    }
    mixture
}

/// The unit and what it reads, by the deepest operand each time.
fn upstream<'f>(flow: &'f Flow<'_, '_>, from: Slot) -> impl Iterator<Item = Slot> + 'f {
    let deepest = |&slot: &Slot| {
        let sources = flow.sources(slot).iter().copied();
        sources.rev().max_by_key(|&source| flow.depth(source))
    };
    std::iter::successors(Some(from), deepest).take(MAX_STEPS)
}

fn gather(flow: &mut Flow<'_, '_>, core: Slot) -> Option<()> {
    let operand = |slot: Slot, at| flow.source(flow[slot].node()?.input_at(at)?);
    let (first, last, operands) = if flow[core].is(Property::Attends) {
        (core, core, [0, 1, 2].map(|at| operand(core, at)))
    } else if flow[core].gives_shares() {
        let scores = nearest_product(flow, core, |slot| flow.sources(slot).iter().copied())?;
        let mixture = nearest_product(flow, core, |slot| flow.readers(slot))?;
        let mut operands = flow.sources(mixture).iter().copied();
        let values = operands.find(|&operand| upstream(flow, operand).all(|slot| slot != core));
        let [queries, keys] = [0, 1].map(|at| flow.sources(scores).get(at).copied());
        (
            scores,
            meeting(flow, core, mixture),
            [queries, keys, values],
        )
    } else {
        return None;
    };
    let anchor = flow
        .parts
        .walk(flow.part(core))
        .find_map(|part| part.node())?;

    let mut exit = last;
    while let Some(next) = flow.next(exit)
        && flow[next].only_moves()
    {
        exit = next;
    }
    let is_projection = |&slot: &Slot| flow[slot].layers == 1 && flow[slot].head().is_some();
    let projection = flow.next(exit).filter(is_projection);
    let exit = projection.unwrap_or(exit);
    let members = grown_from(flow, exit, projection);
    if members.len() < 2 || !members.contains(&first) {
        return None;
    }
    name_projections(flow, operands, &members);
    if let Some(projection) = projection {
        let part = flow.part(projection);
        flow.parts[part].role = Some("output");
    }
    flow.merge(
        &Vec::from_iter(members),
        Kind::Idiom(Idiom::Attention, anchor),
    );
    Some(())
}

/// `exit`, and all that only it needs, up to the first weights on each path.
fn grown_from(flow: &Flow<'_, '_>, exit: Slot, projection: Option<Slot>) -> BTreeSet<Slot> {
    let mut members = BTreeSet::new();
    let mut pending = BTreeSet::from([exit]);
    while members.len() < MAX_MEMBERS
        && let Some(slot) = pending.pop_last()
    {
        let is_own = flow.readers(slot).all(|reader| members.contains(&reader))
            && !matches!(
                flow[slot].kind,
                Kind::Input | Kind::Idiom(Idiom::Attention, _)
            );
        if slot == exit || is_own {
            members.insert(slot);
            if flow[slot].layers == 0 || Some(slot) == projection {
                pending.extend(flow.sources(slot).iter().take(MAX_MEMBERS));
            }
        }
    }
    members
}

fn name_projections(flow: &mut Flow<'_, '_>, operands: Operands, members: &BTreeSet<Slot>) {
    let projection = |operand: Option<Slot>| {
        let mut inside = upstream(flow, operand?).take_while(|slot| members.contains(slot));
        inside.find(|&slot| flow[slot].layers > 0)
    };
    let roles = match operands.map(projection) {
        [Some(q), Some(k), Some(v)] if q == k && k == v => vec![(q, "qkv")],
        [Some(q), Some(k), Some(v)] if q != k && k != v && q != v => {
            vec![(q, "query"), (k, "key"), (v, "value")]
        }
        _ => Vec::new(),
    };
    for (slot, role) in roles {
        let part = flow.part(slot);
        flow.parts[part].role = Some(role);
    }
}
