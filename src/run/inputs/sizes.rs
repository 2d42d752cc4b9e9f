//! Chooses a size for each axis that neither the user nor a given array has set.

use super::Subject;
use super::decoder;
use crate::base::error::Result;
use crate::base::problem::Severity;
use crate::ir::{Size, Type, Value, ValueId, ValueKind};
use crate::loader::LoadedModel;
use crate::shape::{Axis, Overrides, Shapes};

/// Tried in turn until the shapes fit together.
const LENGTHS: [u64; 12] = [16, 32, 64, 128, 224, 256, 384, 512, 8, 4, 2, 1];
const CACHED_TOKENS: u64 = 5;
/// Networks for images halve their sides five times or so.
const LEAST_SIDE: u64 = 64;
/// An input with more elements is made up only where no smaller one fits.
const MAX_USUAL_ELEMENTS: u64 = 1 << 22;
/// The nodes that the search for single sizes may infer in all.
const MAX_SEARCHED_NODES: usize = 1 << 20;
const MAX_SEARCH_STEPS: usize = 400;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Sizing {
    /// The one length to try, in the place of the usual ones.
    pub length: Option<u64>,
    pub variant: Variant,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Variant {
    #[default]
    Usual,
    /// A batch of two, and something in a cache.
    Batched,
    /// Two or three times the usual sizes, so that they are unlike each other.
    Larger,
    /// Every free axis has this size.
    All(u64),
    /// As `Batched`, but the axis with this number is 0.
    Empty(usize),
    /// As `Batched`, but this input has a size of its own along the axis with this number.
    Apart {
        axis: usize,
        input: ValueId,
        size: Unlike,
    },
}

impl Sizing {
    /// Models of sound take whole windows, and may check that only as they run.
    pub const WINDOWS: [Self; 2] = [Self::of_length(512), Self::of_length(256)];

    const fn of_length(length: u64) -> Self {
        Self {
            length: Some(length),
            variant: Variant::Usual,
        }
    }

    pub fn with(self, variant: Variant) -> Self {
        Self { variant, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unlike {
    One,
    Longer,
}

pub struct Given<'m> {
    pub input: Value<'m>,
    pub dims: Vec<i64>,
}

/// The search for sizes at which a model's shapes fit together.
struct Search<'a> {
    model: &'a LoadedModel,
    /// What the user and the given arrays have set.
    set: Overrides,
    free: Vec<&'a Axis>,
    sizing: Sizing,
}

pub fn choose(subject: Subject<'_>, given: &[Given<'_>], sizing: Sizing) -> Result<Shapes> {
    let model = subject.model;
    let mut set = subject.overrides.clone();
    for Given { input, dims } in given
        .iter()
        .filter(|given| given.input.kind() == ValueKind::Input)
    {
        set = set.shape(input.name(), dims.iter().map(|&size| size as u64));
    }
    let mut free = Vec::new();
    for axis in model.axes().iter().filter(|axis| !axis.is_derived()) {
        let size_in = |&(input, position): &(_, usize)| {
            let given = given.iter().find(|given| given.input.id() == input)?;
            given.dims.get(position).copied()
        };
        match (
            subject.overrides.axes.get(axis.name()),
            axis.uses().iter().find_map(size_in),
        ) {
            (Some(Size::Fixed(_)), _) => {}
            (_, Some(size)) => set = set.axis(axis.name(), size as u64),
            _ => free.push(axis),
        }
    }
    let search = Search {
        model,
        set,
        free,
        sizing,
    };
    let mut chosen = search.overrides(&search.sizes()?);
    match sizing.variant {
        Variant::Empty(axis) if search.free.contains(&&model.axes()[axis]) => {
            chosen = chosen.axis(model.axes()[axis].name(), 0);
        }
        Variant::Apart { axis, input, size } => {
            let input = model.value(input);
            if !search.set.shapes.contains_key(input.name()) {
                chosen = set_apart(model, chosen, &model.axes()[axis], input, size)?;
            }
        }
        _ => {}
    }
    model.try_sizes(&chosen)
}

fn set_apart(
    model: &LoadedModel,
    overrides: Overrides,
    axis: &Axis,
    input: Value<'_>,
    size: Unlike,
) -> Result<Overrides> {
    let known = model.try_sizes(&overrides)?.type_of(input);
    let last_use = axis.uses().iter().rfind(|(user, _)| *user == input.id());
    let (Some(sizes), Some(&(_, position))) = (known.shape(), last_use) else {
        return Ok(overrides);
    };
    let mut sizes = sizes.to_vec();
    if let Some(Size::Fixed(length)) = sizes.get_mut(position) {
        *length = match size {
            Unlike::One => 1,
            Unlike::Longer => *length + 3,
        };
    }
    Ok(overrides.shape(input.name(), sizes))
}

/// The number of the first node that cannot run. `None` if the shapes fit together.
fn first_conflict(shapes: &Shapes) -> Option<usize> {
    let errors = shapes.problems().iter();
    errors
        .filter(|problem| problem.severity() == Severity::Error)
        .map(|problem| problem.node().map_or(0, |node| node.index()))
        .min()
}

impl Search<'_> {
    fn overrides(&self, sizes: &[u64]) -> Overrides {
        let sized = |set: Overrides, (axis, &size): (&&Axis, &u64)| set.axis(axis.name(), size);
        let all = self.free.iter().zip(sizes).fold(self.set.clone(), sized);
        decoder::with_fitting_mask(self.model, &self.set, all)
    }

    /// Higher is better, and `usize::MAX` is a fit.
    fn reach(&self, sizes: &[u64]) -> Result<usize> {
        let shapes = self.model.try_sizes(&self.overrides(sizes))?;
        Ok(first_conflict(&shapes).unwrap_or(usize::MAX))
    }

    /// One for each free axis. If none fit, the engine shows at which node.
    fn sizes(&self) -> Result<Vec<u64>> {
        let variant = self.sizing.variant;
        if self.free.is_empty() {
            return Ok(Vec::new());
        }
        if let Variant::All(size) = variant {
            return Ok(vec![size; self.free.len()]);
        }
        let at = |length, factor: fn(usize) -> u64| -> Vec<u64> {
            let size = |(number, axis): (usize, &&Axis)| match usual(self.model, axis, length) {
                Usual::Channels => 3,
                Usual::Cache if variant == Variant::Usual => 0,
                Usual::Cache => CACHED_TOKENS,
                Usual::Batch if variant == Variant::Usual => 1,
                Usual::Batch => 2,
                Usual::Length(size) => factor(number) * size,
            };
            self.free.iter().enumerate().map(size).collect()
        };
        let factors: &[fn(usize) -> u64] = match variant {
            Variant::Larger => &[|number| 2 + number as u64 % 2, |_| 2],
            _ => &[|_| 1],
        };
        let lengths = self
            .sizing
            .length
            .as_ref()
            .map_or(&LENGTHS[..], std::slice::from_ref);
        let mut candidates = Vec::new();
        for &length in lengths {
            candidates.extend(factors.iter().map(|&factor| at(length, factor)));
        }
        candidates.sort_by_key(|sizes| self.is_bulky(sizes));
        candidates.dedup();
        let first = (self.reach(&candidates[0])?, candidates.remove(0));
        if first.0 == usize::MAX {
            return Ok(first.1);
        }
        let fits = |sizes: &Vec<u64>| self.reach(sizes) == Ok(usize::MAX);
        let found = candidates.into_iter().find(fits);
        Ok(found
            .or_else(|| self.one_by_one(first.clone()))
            .unwrap_or(first.1))
    }

    fn is_bulky(&self, sizes: &[u64]) -> bool {
        let mut counts = hashbrown::HashMap::<ValueId, u64>::new();
        for (axis, &size) in self.free.iter().zip(sizes) {
            for &(input, _) in axis.uses() {
                let count = counts.entry(input).or_insert(1);
                *count = count.saturating_mul(size);
            }
        }
        counts.values().any(|&count| count > MAX_USUAL_ELEMENTS)
    }

    /// Changes one axis at a time, to a small size or one that the model has, for as long as that
    /// moves the first conflict further on.
    fn one_by_one(&self, (mut reach, mut sizes): (usize, Vec<u64>)) -> Option<Vec<u64>> {
        let graph = self.model.main_graph();
        let ports = graph.inputs().chain(graph.outputs());
        let declared = ports.filter_map(|port| port.declared_type().and_then(Type::shape));
        let declared = declared.flatten().filter_map(Size::fixed);
        let stored = self.model.weights().flat_map(|(_, tensor)| tensor.dims());
        let mut known = hashbrown::HashSet::new();
        let candidates: Vec<_> = [2, 3, 4, 1]
            .into_iter()
            .chain(declared)
            .chain(stored.filter_map(|&size| u64::try_from(size).ok()))
            .chain(LENGTHS)
            .filter(|&size| size > 0 && known.insert(size))
            .collect();
        let changes = || {
            let axes = 0..self.free.len();
            candidates
                .iter()
                .flat_map(move |&size| axes.clone().map(move |axis| (axis, size)))
        };
        let budget = MAX_SEARCHED_NODES / self.model.node_id_count().max(1);
        let mut waiting = changes();
        for _ in 0..budget.min(MAX_SEARCH_STEPS) {
            let (axis, size) = waiting.next()?;
            let mut changed = sizes.clone();
            changed[axis] = size;
            match self.reach(&changed) {
                Ok(usize::MAX) => return Some(changed),
                Ok(further) if further > reach => {
                    (reach, sizes, waiting) = (further, changed, changes());
                }
                _ => {}
            }
        }
        None
    }
}

enum Usual {
    Channels,
    Cache,
    Batch,
    Length(u64),
}

fn usual(model: &LoadedModel, axis: &Axis, length: u64) -> Usual {
    let name = axis.name().to_lowercase();
    let Some(&(input, position)) = axis.uses().first() else {
        return Usual::Length(length);
    };
    let shape = model.value(input).declared_type().and_then(Type::shape);
    let rank = shape.map_or(0, <[_]>::len);
    let is_named = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if is_named(&["batch"]) {
        Usual::Batch
    } else if decoder::is_cache(axis) {
        Usual::Cache
    } else if is_named(&["channel"]) || (rank == 4 && position == 1 && axis.is_unnamed()) {
        Usual::Channels
    } else if position == 0 && rank > 1 && !is_named(&["seq", "len", "time"]) {
        Usual::Batch
    } else if rank == 3 && position == 1 && is_state(model.value(input)) {
        // A recurrent state has its layers first.
        Usual::Batch
    } else if rank >= 4 && length == LENGTHS[0] && !is_named(&["seq", "len"]) {
        Usual::Length(LEAST_SIDE)
    } else {
        Usual::Length(length)
    }
}

fn is_state(input: Value<'_>) -> bool {
    let name = input.name().to_lowercase();
    ["state", "h", "c", "h0", "c0", "hidden"].contains(&&*name)
}
