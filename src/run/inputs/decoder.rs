//! A decoder's mask covers its cache and its new tokens, whatever the three axes are called.

use crate::ir::{Size, Type, Value};
use crate::loader::LoadedModel;
use crate::shape::{Axis, Overrides};

const TOKENS: [&str; 3] = ["decoder_input_ids", "input_ids", "inputs_embeds"];

/// Whether a cache grows along the axis.
pub fn is_cache(axis: &Axis) -> bool {
    let name = axis.name().to_lowercase();
    let is_named = |words: &[&str]| words.iter().any(|word| name.contains(word));
    is_named(&["past"]) && !is_named(&["+", "total", "encoder"])
}

/// An input's second axis.
struct Length<'m> {
    input: Value<'m>,
    sizes: &'m [Size],
    /// `None` if it is fixed.
    axis: Option<&'m Axis>,
}

impl<'m> Length<'m> {
    fn of(model: &'m LoadedModel, input: Value<'m>) -> Option<Self> {
        let sizes = input.declared_type().and_then(Type::shape)?;
        let is_its = |axis: &&Axis| axis.uses().contains(&(input.id(), 1));
        (sizes.len() >= 2).then(|| Self {
            input,
            sizes,
            axis: model.axes().iter().find(is_its),
        })
    }

    fn under(&self, overrides: &Overrides) -> Option<u64> {
        match (overrides.shapes.get(self.input.name()), self.axis) {
            (Some(sizes), _) => sizes.get(1)?.fixed(),
            (None, Some(axis)) => overrides.axes.get(axis.name())?.fixed(),
            (None, None) => self.sizes[1].fixed(),
        }
    }
}

/// `all` has every size, and `set` those that must stay.
pub fn with_fitting_mask(model: &LoadedModel, set: &Overrides, all: Overrides) -> Overrides {
    fit(model, set, &all).unwrap_or(all)
}

fn fit(model: &LoadedModel, set: &Overrides, all: &Overrides) -> Option<Overrides> {
    let cache = model.axes().iter().find(|axis| is_cache(axis))?;
    let inputs = || model.main_graph().inputs();
    let named = |name: &str| inputs().find(|input| input.name() == name);
    let tokens = Length::of(model, TOKENS.into_iter().find_map(named)?)?;
    let mask = named("decoder_attention_mask").or_else(|| named("attention_mask"))?;
    let mask = Length::of(model, mask)?;
    let past = all.axes.get(cache.name())?.fixed()?;
    let new = tokens.under(all)?;
    // An encoder's mask has nothing to do with the decoder's cache.
    if mask.sizes.len() != 2
        || tokens.input.name() == TOKENS[0] && mask.input.name() == "attention_mask"
    {
        return None;
    }
    let is_given = set.shapes.contains_key(mask.input.name());
    let all = all.clone();
    let total = match mask.axis {
        // A mask that is named like the tokens gets a shape of its own.
        Some(axis) if !is_given && tokens.axis == Some(axis) => {
            let batch = mask.sizes[0].clone();
            return Some(all.shape(
                mask.input.name(),
                [batch, Size::Fixed(past.checked_add(new)?)],
            ));
        }
        Some(axis) if !is_given && !set.axes.contains_key(axis.name()) => {
            return Some(all.axis(axis.name(), past.checked_add(new)?));
        }
        _ => mask.under(set)?,
    };
    match tokens.axis {
        Some(axis) if tokens.under(set).is_none() => {
            Some(all.axis(axis.name(), total.checked_sub(past)?))
        }
        _ if !set.axes.contains_key(cache.name()) => {
            Some(all.axis(cache.name(), total.checked_sub(new)?))
        }
        _ => None,
    }
}
