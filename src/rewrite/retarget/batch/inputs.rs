//! Which axes of the inputs are the batch.

use hashbrown::{HashMap, HashSet};

use crate::base::error::{Error, Result};
use crate::ir::{Graph, Model, Node, Size, Type, Value, ValueId, upstream};
use crate::loader::LoadedModel;
use crate::ops::{Family, Property};
use crate::shape::Overrides;
use crate::shape::dim::is_name;

pub struct BatchAxes {
    /// Each input that gets the batch, with the axis.
    pub places: Vec<(ValueId, usize)>,
    /// The batch that the model was exported for.
    pub size: i64,
}

fn sizes(input: Value<'_>) -> &[Size] {
    input
        .declared_type()
        .and_then(Type::shape)
        .unwrap_or_default()
}

/// Each input that gets the batch, with the axis.
fn places(model: &Model) -> Vec<(ValueId, usize)> {
    let recurrences = model
        .graphs()
        .flat_map(Graph::nodes)
        .filter(|node| node.is(Property::Recurs));
    let first_states = recurrences
        .flat_map(|node| [5, 6].map(|slot| node.input_at(slot)))
        .flatten();
    let passes_on = |node: Node<'_>, slot| {
        let moves = node.op().family == Family::Movement || node.is(Property::Forwards);
        slot == 0 && moves && node.op().reads_elements(slot)
    };
    let states = upstream(model, first_states, passes_on, |_| true);
    let mut candidates = HashMap::new();
    for input in model.main_graph().inputs() {
        // A recurrent state is [layers, batch, size].
        let axis = usize::from(sizes(input).len() == 3 && states.has(input));
        if sizes(input)
            .get(axis)
            .is_some_and(|size| size.fixed().is_none_or(|size| size == 1))
        {
            candidates.insert(input.id(), axis);
        }
    }
    // A name that follows another input's batch is a length, as in a [T, T] mask.
    let behind = candidates
        .iter()
        .flat_map(|(&input, &axis)| &sizes(model.value(input))[axis + 1..]);
    let lengths: HashSet<_> = behind
        .filter(|size| matches!(size, Size::Symbol(_)))
        .collect();
    candidates.retain(|&input, &mut axis| !lengths.contains(&sizes(model.value(input))[axis]));
    let names = candidates
        .iter()
        .map(|(&input, &axis)| &sizes(model.value(input))[axis]);
    let names: HashSet<_> = names
        .filter(|size| matches!(size, Size::Symbol(_)))
        .collect();
    let place = |input: Value<'_>| {
        let namesake = || sizes(input).iter().position(|size| names.contains(size));
        Some((
            input.id(),
            candidates.get(&input.id()).copied().or_else(namesake)?,
        ))
    };
    model.main_graph().inputs().filter_map(place).collect()
}

impl BatchAxes {
    pub fn of(model: &LoadedModel, name: &str) -> Result<Self> {
        if !is_name(name) {
            return Err(Error::input(format!(
                "\"{name}\" is no name for an axis; try batch"
            )));
        }
        let places = places(model);
        if places.is_empty() {
            return Err(Error::input(
                "no input starts with an axis that is 1 or free; --shape gives an input one",
            ));
        }
        let is_ours =
            |axis: &&crate::shape::Axis| axis.uses().iter().all(|used| places.contains(used));
        if model
            .axes()
            .iter()
            .any(|axis| axis.name() == name && !is_ours(&axis))
        {
            return Err(Error::input(format!("{name} is the name of another axis")));
        }
        let ours = model.axes().iter().filter(is_ours);
        let pins = ours.flat_map(|axis| model.free_shapes().pinned_sizes(axis.name()));
        // Folded heads pin it to a multiple.
        let size = pins.filter(|&size| size > 0).min().unwrap_or(1);
        Ok(Self { places, size })
    }

    fn sized(&self, model: &LoadedModel, batch: &Size) -> Overrides {
        self.places
            .iter()
            .fold(Overrides::new(), |overrides, &(input, axis)| {
                let input = model.value(input);
                let inferred = model.free_shapes().type_of(input);
                let mut shape = inferred.shape().unwrap_or_default().to_vec();
                if let Some(size) = shape.get_mut(axis) {
                    *size = batch.clone();
                }
                overrides.shape(input.name(), shape)
            })
    }

    pub fn traced(&self, model: &LoadedModel) -> Overrides {
        self.sized(model, &Size::Fixed(self.size as u64))
    }

    pub fn freed(&self, model: &LoadedModel, name: &str) -> Overrides {
        self.sized(model, &Size::Symbol(name.into()))
    }
}
