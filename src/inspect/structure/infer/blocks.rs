//! Finds the blocks: where the data forks, up to where it joins again.

use std::collections::BTreeSet;

use hashbrown::HashSet;

use super::flow::{Flow, Slot, Slots};
use super::functions::elementwise;
use super::lists::{self, Level};
use super::parts::Kind;
use crate::ir::{Node, NodeId};
use crate::ops::{Binary, Property, Standard};

/// A value that so many joins read serves the whole model, as a diffusion model's time step does.
const JOINS_OF_SHARED: usize = 4;
const MAX_MEMBERS: usize = 256;
/// A fork and a join that others read from too make no block. They are followed this far, to see
/// whether they are a residual sum.
const MAX_OPEN_MEMBERS: usize = 32;
/// Blocks within blocks, which a long chain of joins could make without end.
const MAX_HEIGHT: usize = 3;

/// Merges the blocks, and returns the residual sums.
pub fn find(flow: &mut Flow<'_, '_>) -> Vec<NodeId> {
    let sides = SideInputs::of(flow);
    let mut sums = Vec::new();
    for join in flow.slots_in_order() {
        if !flow.is_unit(join) || flow.sources(join).len() < 2 {
            continue;
        }
        let Some(mut block) = Block::ending_at(join, flow, &sides) else {
            continue;
        };
        if let Some(node) = flow[join].head()
            && is_sum(node)
            && block.has_shortcut(flow, &sides)
        {
            sums.push(node.id());
        }
        if block.is_closed {
            block.take_neighbours(flow);
            block.merge(flow);
        }
    }
    sums
}

/// onnxruntime lets a convolution add the shortcut too.
fn is_sum(join: Node<'_>) -> bool {
    join.is(Property::Combines(Binary::Add))
        || join.is(Property::AddsOperands)
        || join.is(Property::Convolves)
}

/// The values that come into many blocks from the side. Seen as forks, they would make the whole
/// model one block.
struct SideInputs {
    /// By slot, whether the unit is a mask or a shared value, or a chain that hangs from one.
    is_side: Vec<bool>,
}

impl SideInputs {
    fn of(flow: &Flow<'_, '_>) -> Self {
        let units = || flow.slots_in_order().filter(|&slot| flow.is_unit(slot));
        let count = flow.slots_in_order().len();
        // A mask has no weights above it, and feeds no first layer.
        let mut is_side = vec![false; count];
        for slot in units().rev().filter(|&slot| flow.depth(slot) == 0) {
            let is_first =
                |reader: Slot| flow.sources(reader).iter().all(|&it| flow.depth(it) == 0);
            let is_main = |reader: Slot| !is_side[reader] && is_first(reader);
            is_side[slot] = !flow.readers(slot).take(MAX_MEMBERS).any(is_main);
        }

        let is_link =
            |slot: Slot| flow.sources(slot).len() == 1 && flow.only_reader(slot).is_some();
        let mut origins = Vec::from_iter(0..count);
        for slot in units().filter(|&slot| is_link(slot)) {
            origins[slot] = origins[flow.sources(slot)[0]];
        }
        let mut joins = vec![0; count];
        for join in units().filter(|&slot| flow.sources(slot).len() > 1) {
            let mut read = Slots::from_iter(flow.sources(join).iter().map(|&it| origins[it]));
            read.sort_unstable();
            read.dedup();
            // Two attentions that read one value read an encoder's result.
            let weight = if flow[join].attends {
                JOINS_OF_SHARED / 2
            } else {
                1
            };
            read.into_iter().for_each(|origin| joins[origin] += weight);
        }
        for slot in units() {
            is_side[slot] |= joins[origins[slot]] >= JOINS_OF_SHARED;
        }
        Self { is_side }
    }

    /// The unit's sources without the side inputs, unless it has no others.
    fn main_sources(&self, flow: &Flow<'_, '_>, slot: Slot) -> Slots {
        let all = || flow.sources(slot).iter().copied();
        let main = Slots::from_iter(all().filter(|&source| !self.is_side[source]));
        if main.is_empty() {
            all().collect()
        } else {
            main
        }
    }
}

struct Block {
    fork: Slot,
    join: Slot,
    exit: Slot,
    stem: &'static str,
    members: HashSet<Slot>,
    /// Nothing but the join is read from outside.
    is_closed: bool,
}

impl Block {
    /// Goes up from the join, always by the latest unit, until all paths have met.
    fn ending_at(join: Slot, flow: &Flow<'_, '_>, sides: &SideInputs) -> Option<Self> {
        let mut paths = BTreeSet::from_iter(sides.main_sources(flow, join));
        if paths.len() < 2 {
            return None;
        }
        let mut members = HashSet::from([join]);
        let mut is_closed = true;
        while paths.len() > 1 {
            let slot = paths.pop_last()?;
            is_closed &= flow.readers(slot).all(|reader| members.contains(&reader));
            let limit = if is_closed {
                MAX_MEMBERS
            } else {
                MAX_OPEN_MEMBERS
            };
            let sources = flow.sources(slot).len();
            if sources == 0 || flow[slot].upsamples || members.len() + sources > limit {
                return None;
            }
            members.insert(slot);
            paths.extend(sides.main_sources(flow, slot));
        }
        Some(Self {
            fork: paths.pop_last()?,
            join,
            exit: join,
            stem: "block",
            members,
            is_closed,
        })
    }

    fn layers(&self, flow: &Flow<'_, '_>) -> usize {
        self.members.iter().map(|&member| flow[member].layers).sum()
    }

    /// Whether one of the join's two operands goes round the weights, through a projection at most.
    fn has_shortcut(&self, flow: &Flow<'_, '_>, sides: &SideInputs) -> bool {
        let is_shortcut = |&operand: &Slot| {
            let (mut slot, mut layers) = (operand, 0);
            while slot != self.fork {
                layers += flow[slot].layers;
                let [source] = *flow.sources(slot) else {
                    return false;
                };
                slot = source;
            }
            layers <= 1
        };
        let operands = sides.main_sources(flow, self.join);
        self.layers(flow) > 0 && operands.len() == 2 && operands.iter().any(is_shortcut)
    }

    fn take_next(&mut self, flow: &Flow<'_, '_>, is_wanted: impl Fn(Slot) -> bool) {
        if let Some(next) = flow.next(self.exit).filter(|&next| is_wanted(next)) {
            self.members.insert(next);
            self.exit = next;
        }
    }

    /// Takes in what a person counts as part of the block, and what serves only the block.
    fn take_neighbours(&mut self, flow: &Flow<'_, '_>) {
        let is_own =
            |members: &HashSet<Slot>, slot| flow.readers(slot).all(|it| members.contains(&it));
        let is_layer = |slot: Slot| flow[slot].layers == 1 && flow[slot].head().is_some();
        let is_preparing = |slot: Slot| flow[slot].is_norm() || flow[slot].is_activation();
        let mut firsts = flow.readers(self.fork).take(MAX_MEMBERS);
        let opening =
            firsts.find(|&it| it != self.join && self.members.contains(&it) && is_preparing(it));
        let join = flow[self.join].node();
        match opening {
            // Where each sum normalises for the next block, only the first block has its own norm.
            Some(norm) if flow[self.join].is_norm() => _ = self.members.remove(&norm),
            // What follows the last of the blocks that begin with a norm is no part of it.
            None if join.is_some_and(is_sum) => self.take_next(flow, is_preparing),
            _ => {}
        }
        if join.and_then(elementwise) == Some(Binary::Mul) && flow[self.fork].is_norm() {
            self.take_next(flow, is_layer);
            self.stem = "mlp";
        }
        if join.and_then(Node::standard) == Some(Standard::Concat) {
            self.take_next(flow, is_layer);
            let splits = flow[self.fork].node().and_then(Node::standard) == Some(Standard::Split);
            if splits && is_own(&self.members, self.fork) {
                self.members.insert(self.fork);
                if let [before] = *flow.sources(self.fork)
                    && is_layer(before)
                    && is_own(&self.members, before)
                {
                    self.members.insert(before);
                    return;
                }
            }
        }
        // A chain from a shared value, such as the time step's projection, is the block's own.
        let read = self.members.iter().flat_map(|&member| flow.sources(member));
        for &side in Vec::from_iter(read.filter(|&&source| source != self.fork)) {
            let is_link = |&slot: &Slot| {
                flow.depth(slot) > 0
                    && flow.only_reader(slot).is_some()
                    && flow.sources(slot).len() == 1
            };
            let chain =
                std::iter::successors(Some(side), |&slot| flow.sources(slot).first().copied());
            if !self.members.contains(&side)
                && Some(side) != opening
                && !self.members.contains(&self.fork)
            {
                self.members
                    .extend(chain.take_while(is_link).take(MAX_OPEN_MEMBERS));
            }
        }
    }

    fn merge(self, flow: &mut Flow<'_, '_>) {
        let is_deep = self.members.iter().any(|&it| flow[it].height >= MAX_HEIGHT);
        if self.layers(flow) == 0 || is_deep {
            return;
        }
        let members = flow.in_reading_order(&[self.exit], |slot| self.members.contains(&slot));
        let parts = lists::arrange(flow, &members, Level::Inner);
        flow.merge_as(&members, Kind::Group(self.stem), parts);
    }
}
