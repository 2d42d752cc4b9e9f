//! Finds a network's structure from its wiring and the sizes of its weights: idioms, then blocks,
//! repeats and stages.

mod attention;
mod blocks;
mod flow;
mod functions;
mod idioms;
mod layers;
mod lists;
mod naming;
mod parts;
mod runs;

pub use idioms::Idioms;

use super::{AuxiliaryNodes, Scopes};
use crate::ir::{Graph, Model};
use flow::{Flow, Slot};
use naming::Namer;
use parts::Kind;

pub struct Inferred {
    pub scopes: Scopes,
    pub idioms: Idioms,
    /// By node, its place in the reading order of its graph.
    pub rows: Vec<u32>,
}

/// The graph with its idioms and blocks merged, and the units that are left, in reading order.
fn merged<'a, 'm>(
    graph: Graph<'m>,
    plumbing: &'a AuxiliaryNodes,
    positions: &'a [u32],
    idioms: &mut Idioms,
) -> (Flow<'a, 'm>, Vec<Slot>) {
    let mut flow = Flow::of(graph, plumbing, positions);
    functions::find(&mut flow);
    layers::find(&mut flow);
    attention::find(&mut flow);
    idioms.residual_sums.extend(blocks::find(&mut flow));

    let is_left = |slot| flow.is_unit(slot) && !matches!(flow[slot].kind, Kind::Input);
    let is_last = |&slot: &Slot| is_left(slot) && flow.readers(slot).len() == 0;
    let exits = Vec::from_iter(flow.slots_in_order().filter(is_last));
    let mut left = flow.in_reading_order(&exits, is_left);
    // A mask that is made just before its first reader would part that layer from its repeats.
    left.sort_by_key(|&slot| flow.depth(slot) > 0);
    for &slot in &left {
        idioms.note(flow.part(slot), &flow.parts, None);
    }
    (flow, left)
}

/// For a model that has scopes of its own.
pub fn idioms(model: &Model, plumbing: &AuxiliaryNodes, positions: &[u32]) -> Idioms {
    let mut idioms = Idioms::new(model);
    for graph in model.graphs() {
        merged(graph, plumbing, positions, &mut idioms);
    }
    idioms
}

pub fn structure(model: &Model, plumbing: &AuxiliaryNodes, positions: &[u32]) -> Inferred {
    let mut found = Inferred {
        scopes: Scopes::new(model),
        idioms: Idioms::new(model),
        rows: vec![0; model.node_id_count()],
    };
    let mut namer = Namer {
        scopes: &mut found.scopes,
        rows: &mut found.rows,
        plumbing,
        positions,
    };
    for graph in model.graphs() {
        let (mut flow, left) = merged(graph, plumbing, positions, &mut found.idioms);
        let top = lists::arrange(&mut flow, &left, lists::Level::Top);
        namer.place(graph, &flow.parts, &top);
    }
    found
}
