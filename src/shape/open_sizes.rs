//! Sizes that depend on data, such as `?3`: their numbers, and what the user sets them to.
//!
//! They are numbered by a run with no overrides, so that `?3` stays the same size whatever is set.

use hashbrown::HashMap;

use super::driver::InferencePass;
use super::fact::Fact;
use crate::ir::{Model, Node, NodeId, Value, ValueId};
use crate::shape::dim::Dim;

/// Where a size first appears.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OpenSizeOrigin {
    Axis { value: ValueId, position: usize },
    Iterations(NodeId),
}

impl OpenSizeOrigin {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn node(self, model: &Model) -> Option<Node<'_>> {
        match self {
            Self::Axis { value, .. } => model.value(value).producer().map(|(node, _)| node),
            Self::Iterations(node) => Some(model.node(node)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Site {
    origin: OpenSizeOrigin,
    /// A function's body is visited once for each call.
    visit: u32,
}

/// A size that the user can set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OpenSize {
    pub number: u32,
    pub origin: OpenSizeOrigin,
}

impl OpenSize {
    pub fn name(self) -> String {
        format!("?{}", self.number)
    }

    pub fn number_in(name: &str) -> Option<u32> {
        let number: u32 = name.strip_prefix('?')?.parse().ok()?;
        (name[1..] == number.to_string()).then_some(number)
    }
}

/// The numbers that one run has given out.
#[derive(Default)]
pub struct Numbering {
    by_site: HashMap<Site, u32>,
    /// The number of the pass's fresh symbols, those inside loops included.
    count: u32,
    pub sizes: Vec<OpenSize>,
}

/// A size as it is set, with its bit of [`Provenance::overridden`](super::fact::Lineage).
#[derive(Clone, Copy)]
pub struct AssignedSize {
    pub size: Dim,
    pub bit: u32,
}

#[derive(Default)]
pub struct OpenSizeTracker {
    numbering: Numbering,
    visits: HashMap<OpenSizeOrigin, u32>,
    /// What each fresh symbol has become.
    placed: HashMap<Dim, AssignedSize>,
    /// How many bodies that may run more than once lie around the node being inferred.
    pub loops_around: usize,
}

impl OpenSizeTracker {
    pub fn finish(self, fresh_count: u32) -> Numbering {
        Numbering {
            count: fresh_count,
            ..self.numbering
        }
    }
}

impl<'a> InferencePass<'a> {
    /// Numbers the sizes that first appear in `fact`, and puts in those that are set.
    pub(super) fn place_open_sizes(&mut self, value: Value<'_>, fact: &mut Fact) {
        for (position, size) in fact.shape.iter_mut().flatten().enumerate() {
            if self.dims.is_fresh(*size) {
                let value = value.id();
                let placed = self.place(*size, OpenSizeOrigin::Axis { value, position });
                *size = placed.size;
                fact.provenance.overridden |= placed.bit;
            }
        }
    }

    /// How often a loop runs, where that depends on data.
    pub(super) fn open_count(&mut self, node: Node<'_>) -> AssignedSize {
        self.place(self.dims.fresh(), OpenSizeOrigin::Iterations(node.id()))
    }

    fn place(&mut self, symbol: Dim, origin: OpenSizeOrigin) -> AssignedSize {
        if let Some(&placed) = self.open.placed.get(&symbol) {
            return placed;
        }
        let unset = AssignedSize {
            size: symbol,
            bit: 0,
        };
        let free = self
            .has_overrides
            .then(|| self.inference.numbering(self.model))
            .flatten();
        self.dims.number_from(free.map_or(0, |free| free.count));
        // What differs from one iteration to the next cannot be set.
        let placed = match self.open.loops_around {
            0 => {
                let number = self.number(symbol, origin, free);
                self.sizes.open.get(&number).copied()
            }
            _ => None,
        };
        *self
            .open
            .placed
            .entry(symbol)
            .or_insert(placed.unwrap_or(unset))
    }

    fn number(&mut self, symbol: Dim, origin: OpenSizeOrigin, free: Option<&Numbering>) -> u32 {
        let visit = self.open.visits.entry(origin).or_default();
        let site = Site {
            origin,
            visit: std::mem::replace(visit, *visit + 1),
        };
        if let Some(&number) = free.and_then(|free| free.by_site.get(&site)) {
            self.dims.renumber(symbol, number);
        }
        let number = self.dims.table().number(self.dims.newest_fresh(symbol));
        self.open.numbering.by_site.insert(site, number);
        self.open.numbering.sizes.push(OpenSize { number, origin });
        number
    }
}
