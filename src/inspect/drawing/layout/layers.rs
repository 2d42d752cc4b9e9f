//! Puts the parts into layers, and gives each net one slot in every layer that it passes.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::{Budget, NetId, Part, TooComplex};

/// A part that could stand this much lower is moved there. Short branches look better level.
const MAX_SLACK: usize = 12;

/// The nets that cross a frame's top and bottom, from left to right.
#[derive(Clone, Copy)]
pub struct Border<'a> {
    pub entering: &'a [NetId],
    pub leaving: &'a [NetId],
}

#[derive(Clone, Copy, PartialEq)]
pub enum SlotKind {
    Part(usize),
    /// A line, which may be on the frame's border.
    Line,
}

pub struct Slot {
    pub kind: SlotKind,
    pub layer: usize,
    /// The segments that end in it, and those that start from it.
    pub ups: SmallVec<[usize; 2]>,
    pub downs: SmallVec<[usize; 2]>,
}

/// A piece of a net, from one layer to the next.
#[derive(Clone, Copy)]
pub struct Segment {
    pub net: NetId,
    pub upper: usize,
    pub lower: usize,
}

pub struct Layers {
    pub slots: Vec<Slot>,
    pub segments: Vec<Segment>,
    /// Each layer's slots, from left to right.
    pub rows: Vec<Vec<usize>>,
    /// By slot, its place in its row.
    pub positions: Vec<usize>,
    /// The first and the last layer are a frame's border, and keep their order.
    pub is_framed: bool,
}

struct Net {
    id: NetId,
    sources: SmallVec<[usize; 1]>,
    targets: SmallVec<[usize; 2]>,
}

#[derive(Default)]
struct Nets {
    list: Vec<Net>,
    by_id: HashMap<NetId, usize>,
}

impl Nets {
    fn entry(&mut self, id: NetId) -> &mut Net {
        let index = *self.by_id.entry(id).or_insert(self.list.len());
        if index == self.list.len() {
            self.list.push(Net {
                id,
                sources: SmallVec::new(),
                targets: SmallVec::new(),
            });
        }
        &mut self.list[index]
    }

    fn get(&self, id: NetId) -> &Net {
        &self.list[self.by_id[&id]]
    }
}

impl Layers {
    /// Each part gets the slot with its own index.
    pub fn new(
        parts: &[Part],
        border: Option<Border<'_>>,
        budget: &mut Budget,
    ) -> Result<Self, TooComplex> {
        let mut layers = Self {
            slots: Vec::new(),
            segments: Vec::new(),
            rows: Vec::new(),
            positions: Vec::new(),
            is_framed: border.is_some(),
        };
        let mut nets = Nets::default();
        for (index, part) in parts.iter().enumerate() {
            layers.add(SlotKind::Part(index), 0);
            part.reads
                .iter()
                .for_each(|&net| nets.entry(net).targets.push(index));
            part.writes
                .iter()
                .for_each(|&net| nets.entry(net).sources.push(index));
        }
        for &net in border.map_or(&[][..], |border| border.entering) {
            nets.entry(net).sources.push(layers.add(SlotKind::Line, 0));
        }
        layers.assign_layers(parts, &nets);
        layers.sink(parts, &nets);

        let below_parts = layers
            .slots
            .iter()
            .map(|slot| slot.layer + 1)
            .max()
            .unwrap_or(1);
        for &net in border.map_or(&[][..], |border| border.leaving) {
            nets.entry(net)
                .targets
                .push(layers.add(SlotKind::Line, below_parts));
        }
        for net in &nets.list {
            layers.add_dummy_slots(net, budget)?;
        }
        layers.rows = vec![Vec::new(); below_parts + usize::from(layers.is_framed)];
        for (index, slot) in layers.slots.iter().enumerate() {
            layers.positions.push(layers.rows[slot.layer].len());
            layers.rows[slot.layer].push(index);
        }
        Ok(layers)
    }

    fn add(&mut self, kind: SlotKind, layer: usize) -> usize {
        self.slots.push(Slot {
            kind,
            layer,
            ups: SmallVec::new(),
            downs: SmallVec::new(),
        });
        self.slots.len() - 1
    }

    /// Each part goes right below the lowest of its sources.
    fn assign_layers(&mut self, parts: &[Part], nets: &Nets) {
        for (index, part) in parts.iter().enumerate() {
            let sources = part.reads.iter().flat_map(|&net| &nets.get(net).sources);
            let below = sources.map(|&source| self.slots[source].layer + 1).max();
            self.slots[index].layer = below.unwrap_or(self.is_framed.into());
        }
    }

    /// Moves each source, with the chain after it, down to just above its first reader.
    fn sink(&mut self, parts: &[Part], nets: &Nets) {
        let mut floats = vec![false; self.slots.len()];
        for (index, part) in parts.iter().enumerate() {
            floats[index] = part.reads.iter().map(|&net| nets.get(net)).all(|net| {
                matches!((&net.sources[..], &net.targets[..]), (&[source], [_]) if floats[source])
            });
        }
        for (index, part) in parts.iter().enumerate().rev() {
            let own = part.writes.iter().map(|&net| nets.get(net));
            let readers = own.clone().flat_map(|net| &net.targets);
            let Some(first_reader) = readers.map(|&reader| self.slots[reader].layer).min() else {
                continue;
            };
            let slack = first_reader - 1 - self.slots[index].layer;
            let has_own_reader = own
                .into_iter()
                .any(|net| net.sources.len() == 1 && !net.targets.is_empty());
            if has_own_reader && (floats[index] || part.reads.len() == 1 && slack > MAX_SLACK) {
                self.slots[index].layer += slack;
            }
        }
    }

    /// All the branches of a net share one trunk.
    fn add_dummy_slots(&mut self, net: &Net, budget: &mut Budget) -> Result<(), TooComplex> {
        let layer = |&slot: &usize| self.slots[slot].layer;
        let Some((top, bottom)) = net
            .sources
            .iter()
            .map(layer)
            .min()
            .zip(net.targets.iter().map(layer).max())
        else {
            return Ok(());
        };
        budget.spend((bottom - top - 1) * Budget::PASSING)?;
        let mut trunk: Vec<_> = (top + 1..bottom)
            .map(|layer| self.add(SlotKind::Line, layer))
            .collect();
        match net.sources[..] {
            [source] => trunk.insert(0, source),
            _ => trunk.push(net.targets[0]),
        }
        for pair in trunk.windows(2) {
            self.link(net.id, pair[0], pair[1]);
        }
        if let [_] = net.sources[..] {
            for &target in &net.targets {
                self.link(net.id, trunk[self.slots[target].layer - top - 1], target);
            }
        } else {
            for &source in &net.sources {
                self.link(net.id, source, trunk[self.slots[source].layer - top]);
            }
        }
        Ok(())
    }

    fn link(&mut self, net: NetId, upper: usize, lower: usize) {
        self.slots[upper].downs.push(self.segments.len());
        self.slots[lower].ups.push(self.segments.len());
        self.segments.push(Segment { net, upper, lower });
    }

    /// The segments between this layer and the next.
    pub fn below(&self, layer: usize) -> impl Iterator<Item = Segment> {
        self.rows[layer]
            .iter()
            .flat_map(|&slot| &self.slots[slot].downs)
            .map(|&segment| self.segments[segment])
    }

    pub fn is_line(&self, slot: usize) -> bool {
        self.slots[slot].kind == SlotKind::Line
    }
}
