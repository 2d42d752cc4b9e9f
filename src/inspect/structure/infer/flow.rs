//! The flow of data through one graph, in which sets of nodes are merged into units.
//!
//! Only a set with one exit is merged, and it takes the slot of that exit. So the slots stay in
//! topological order, and no unit can be left and entered again.

use std::cmp::Reverse;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::parts::{Kind, Part, PartId, Parts};
use crate::inspect::structure::{AuxiliaryNodes, has_weights, is_quantiser};
use crate::ir::{Graph, Node, Value, ValueId, ValueKind};
use crate::ops::{Family, Property, Standard};

/// More conversions in a row than any tool makes.
const MAX_CONVERSIONS: usize = 8;

pub type Slot = usize;
pub type Slots = SmallVec<[Slot; 2]>;

struct Unit {
    part: PartId,
    /// The units that it reads, each once, in the order of the operands.
    sources: Slots,
    /// The nodes that read its exit, by the slots that they had at first.
    readers: Slots,
    /// The unit that it was merged into, or else itself.
    owner: Slot,
    /// Its exit's first result is an output of the graph.
    is_output: bool,
    /// The most nodes with weights on any path to its exit.
    depth: usize,
    /// The most nodes of any kind on such a path.
    length: usize,
}

pub struct Flow<'a, 'm> {
    pub parts: Parts<'m>,
    pub graph: Graph<'m>,
    plumbing: &'a AuxiliaryNodes,
    positions: &'a [u32],
    units: Vec<Unit>,
    /// By turn, the node's slot. Plumbing and conversions have none.
    slots: Vec<Option<Slot>>,
    inputs: HashMap<ValueId, Slot>,
}

impl<'m> std::ops::Index<Slot> for Flow<'_, 'm> {
    type Output = Part<'m>;

    fn index(&self, slot: Slot) -> &Part<'m> {
        &self.parts[self.units[slot].part]
    }
}

impl<'a, 'm> Flow<'a, 'm> {
    pub fn of(graph: Graph<'m>, plumbing: &'a AuxiliaryNodes, positions: &'a [u32]) -> Self {
        let order = graph.execution_order();
        let mut flow = Self {
            parts: Parts::default(),
            graph,
            plumbing,
            positions,
            units: Vec::with_capacity(order.len()),
            slots: vec![None; order.len()],
            inputs: HashMap::new(),
        };
        for (turn, &id) in order.iter().enumerate() {
            let node = graph.model.node(id);
            if !plumbing.hides(id) && !only_converts(node) {
                flow.slots[turn] = flow.add_node(node);
            }
        }
        for output in graph.outputs() {
            if let Some((slot, 0)) = flow.origin(output) {
                flow.units[slot].is_output = true;
            }
        }
        flow.detach_tails();
        flow
    }

    /// `None` for a node that only works on a quantiser's scale.
    fn add_node(&mut self, node: Node<'m>) -> Option<Slot> {
        let plumbing = self.plumbing;
        let mut sources = Slots::new();
        let mut reads_data = false;
        // Noise stays near the value that it takes its shape from.
        let like = node
            .reads()
            .filter(|&it| node.is(Property::Random) && plumbing.is_data(it));
        for value in plumbing.data_reads(node).chain(like) {
            reads_data = true;
            let Some(value) = self.before_conversions(value) else {
                continue;
            };
            if self.is_input(value) && !self.inputs.contains_key(&value.id()) {
                let part = self.parts.input();
                let slot = self.add_unit(part, Slots::new());
                self.inputs.insert(value.id(), slot);
            }
            if !is_passed_weight(value, node) {
                sources.extend(self.source(value));
            }
        }
        if reads_data && sources.is_empty() && node.is(Property::Rescales) {
            return None;
        }
        let part = self.parts.node(node, has_weights(node));
        Some(self.add_unit(part, sources))
    }

    fn add_unit(&mut self, part: PartId, mut sources: Slots) -> Slot {
        let slot = self.units.len();
        sources.retain(|source| {
            let readers = &mut self.units[*source].readers;
            let is_new = readers.last() != Some(&slot);
            readers.extend(is_new.then_some(slot));
            is_new
        });
        let above = sources.iter().map(|&source| self.units[source].depth).max();
        let longest = sources
            .iter()
            .map(|&source| self.units[source].length)
            .max();
        self.units.push(Unit {
            length: longest.unwrap_or(0) + 1,
            depth: above.unwrap_or(0) + self.parts[part].layers,
            part,
            sources,
            readers: Slots::new(),
            owner: slot,
            is_output: false,
        });
        slot
    }

    /// Takes out the nodes that only reshape a side result, such as a cache. They would be a second
    /// exit from their layer.
    fn detach_tails(&mut self) {
        let mut is_tail = vec![false; self.units.len()];
        for (slot, unit) in self.units.iter().enumerate().rev() {
            is_tail[slot] = self[slot].only_moves()
                && unit.sources.len() == 1
                && unit.readers.iter().all(|&reader| is_tail[reader]);
        }
        for slot in self.slots_in_order() {
            let unit = &self.units[slot];
            let goes_on = unit.readers.iter().any(|&reader| !is_tail[reader]);
            if !goes_on && unit.owner == slot || matches!(self[slot].kind, Kind::Input) {
                continue;
            }
            for reader in std::mem::take(&mut self.units[slot].readers) {
                if is_tail[reader] {
                    self.units[reader].owner = slot;
                } else {
                    self.units[slot].readers.push(reader);
                }
            }
        }
    }

    fn is_input(&self, value: Value<'_>) -> bool {
        value.graph() != self.graph || value.producer().is_none()
    }

    /// The value before it was converted. `None` for a scale that a quantiser has worked out.
    fn before_conversions(&self, mut value: Value<'m>) -> Option<Value<'m>> {
        for _ in 0..MAX_CONVERSIONS {
            match value.producer() {
                Some((node, 0)) if only_converts(node) && !self.is_input(value) => {
                    value = node.input_at(0)?
                }
                Some((node, _)) if only_converts(node) && !self.is_input(value) => return None,
                _ => break,
            }
        }
        Some(value)
    }

    /// The slot that the node which computes the value had at first. `None` if it is no data.
    pub fn source(&self, value: Value<'m>) -> Option<Slot> {
        Some(self.origin(value)?.0)
    }

    /// [`Self::source`], with which of that node's results it is.
    pub fn origin(&self, value: Value<'m>) -> Option<(Slot, usize)> {
        let value = self.before_conversions(value)?;
        if self.is_input(value) {
            return Some((*self.inputs.get(&value.id())?, 0));
        }
        let (node, result) = value.producer()?;
        Some((
            self.slots[self.positions[node.id().index()] as usize]?,
            result,
        ))
    }

    pub fn slots_in_order(&self) -> std::ops::Range<Slot> {
        0..self.units.len()
    }

    /// Whether a unit has this slot, which is not so once it has been merged into another.
    pub fn is_unit(&self, slot: Slot) -> bool {
        self.units[slot].owner == slot
    }

    /// The unit that now holds what had this slot.
    pub fn owner(&self, mut slot: Slot) -> Slot {
        while !self.is_unit(slot) {
            slot = self.units[slot].owner;
        }
        slot
    }

    pub fn part(&self, slot: Slot) -> PartId {
        self.units[slot].part
    }

    pub fn depth(&self, slot: Slot) -> usize {
        self.units[slot].depth
    }

    pub fn sources(&self, slot: Slot) -> &[Slot] {
        &self.units[slot].sources
    }

    /// A unit that reads this one in several of its nodes comes several times.
    pub fn readers(&self, slot: Slot) -> impl ExactSizeIterator<Item = Slot> {
        let readers = self.units[slot].readers.iter();
        readers.map(|&reader| self.owner(reader))
    }

    pub fn only_reader(&self, slot: Slot) -> Option<Slot> {
        let mut readers = self.readers(slot);
        let first = readers.next()?;
        (!self.units[slot].is_output && readers.all(|reader| reader == first)).then_some(first)
    }

    /// The only reader, if that reads nothing else.
    pub fn next(&self, slot: Slot) -> Option<Slot> {
        self.only_reader(slot)
            .filter(|&reader| self.sources(reader).len() == 1)
    }

    /// The units that lead to `exits`, depth first and the deepest operand first. The file's own
    /// order may interleave branches.
    pub fn in_reading_order(&self, exits: &[Slot], is_member: impl Fn(Slot) -> bool) -> Vec<Slot> {
        enum Step {
            Enter(Slot),
            Leave(Slot),
        }
        let deepest_last = |slots: &[Slot]| {
            let mut slots = Slots::from_iter(slots.iter().copied().filter(|&it| is_member(it)));
            slots.sort_by_key(|&slot| Reverse((self.depth(slot), self.units[slot].length)));
            slots.into_iter().rev().map(Step::Enter)
        };
        let mut pending = Vec::from_iter(deepest_last(exits));
        let mut entered = HashSet::new();
        let mut order = Vec::new();
        while let Some(step) = pending.pop() {
            match step {
                Step::Enter(slot) if entered.insert(slot) => {
                    pending.push(Step::Leave(slot));
                    pending.extend(deepest_last(self.sources(slot)));
                }
                Step::Enter(_) => {}
                Step::Leave(slot) => order.push(slot),
            }
        }
        order
    }

    /// Makes one unit of `members`, of which only the last may be read by others.
    pub fn merge(&mut self, members: &[Slot], kind: Kind<'m>) {
        let parts = members.iter().map(|&member| self.part(member)).collect();
        self.merge_as(members, kind, parts);
    }

    /// [`Self::merge`], where the members' parts have been gathered into `parts`.
    pub fn merge_as(&mut self, members: &[Slot], kind: Kind<'m>, parts: Vec<PartId>) {
        let Some(&exit) = members.last() else { return };
        for &member in members {
            self.units[member].owner = exit;
        }
        let mut seen = HashSet::new();
        let read = members.iter().flat_map(|&member| self.sources(member));
        let outside = read.filter(|&&source| self.units[source].owner != exit);
        let sources = outside.copied().filter(|&it| seen.insert(it)).collect();
        self.units[exit].sources = sources;
        self.units[exit].part = self.parts.group(kind, parts);
    }
}

/// Whether the node at most changes the type of its input. Exporters and quantisers put such nodes
/// anywhere, so the flow runs through them.
pub fn only_converts(node: Node<'_>) -> bool {
    use Standard::{Cast, CastLike, Dropout, Identity};
    is_quantiser(node) || matches!(node.standard(), Some(Cast | CastLike | Dropout | Identity))
}

/// Whether the node is a conversion that belongs to the layer before it. One that works out a
/// scale belongs to those that use the scale.
pub fn follows_its_source(node: Node<'_>) -> bool {
    only_converts(node) && !(node.is(Property::Quantises) && node.output_ids().len() > 1)
}

/// A function gets its weights as arguments, where they look like data.
fn is_passed_weight(value: Value<'_>, reader: Node<'_>) -> bool {
    value.graph().is_function_body()
        && value.kind() == ValueKind::Input
        && matches!(reader.op().family, Family::Layer | Family::Reduction)
        && reader.input_at(0) != Some(value)
}
