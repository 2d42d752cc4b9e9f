//! Whether a batch of different samples gives what each gives alone.

use super::agreement::{self, Checked};
use super::datum::Datum;
use super::job::{Job, failure};
use super::report::Side;
use super::stepper::Stepped;
use crate::ir::{Size, Type, Value};
use crate::shape::dim::continues_name;
use crate::weights::{Array, count_of};

const SAMPLES: usize = 3;

/// The axis whose declared size has the batch in it.
fn batch_axis(port: Value<'_>, batch: &str) -> Option<usize> {
    let has_it = |size: &Size| matches!(size, Size::Symbol(text) if text.split(|c| !continues_name(c)).any(|name| name == batch));
    port.declared_type()
        .and_then(Type::shape)?
        .iter()
        .position(has_it)
}

/// Another sample, made of one half of the elements twice: those are valid too, and unlike a
/// reordering they have another mean and maximum. A full mask loses its end.
fn variant(array: &Array, number: usize) -> Option<Array> {
    let count = array.count();
    if number == 0 || count == 0 {
        return Some(array.clone());
    }
    let mut is_full_mask = array.dtype.is_integral() && array.dims.len() > 1 && count > SAMPLES;
    array.for_each_chunk(|numbers| is_full_mask &= numbers.iter().all(|&number| number == 1.0));
    if is_full_mask {
        let items = (0..count).map(|at| f64::from(at + number < count));
        return Array::of_numbers(array.dtype, array.dims.clone(), items);
    }
    let (short, long) = (count / 2, count.div_ceil(2));
    let start = if number == 1 { 0 } else { short };
    let halves = [start..start + long, start..start + short];
    let halves = halves.into_iter().map(|half| (array, half));
    Array::joined(array.dtype, array.dims.clone(), halves)
}

fn concatenated(parts: &[Array], axis: usize) -> Option<Array> {
    let first = parts
        .first()
        .filter(|first| parts.iter().all(|part| part.dims == first.dims))?;
    let run = count_of(first.dims.get(axis..)?);
    let mut dims = first.dims.clone();
    *dims.get_mut(axis)? *= parts.len() as i64;
    let rows = 0..count_of(&dims[..axis]);
    let runs = rows.flat_map(|row| {
        parts
            .iter()
            .map(move |part| (part, row * run..(row + 1) * run))
    });
    Array::joined(first.dtype, dims, runs)
}

/// Runs the other model on variants of the job's sample, one by one and together. Both outputs of
/// each result are that model's.
pub fn check(job: Job<'_>, batch: &str) -> Stepped<Vec<Checked>> {
    let model = job.models[Side::Other as usize];
    let sizes = job.feeds[Side::Other as usize]
        .iter()
        .filter_map(|(input, array)| array.dims.get(batch_axis(model.value(*input), batch)?));
    // An input of one sample beside one of several may broadcast, but the two make no batch.
    if sizes.clone().min() != sizes.max() {
        return Ok(Vec::new());
    }
    let run = |make: &dyn Fn(&Array, usize) -> Option<Array>| {
        let mut feeds = job.feeds.clone();
        for (input, array) in &mut feeds[Side::Other as usize] {
            if let Some(axis) = batch_axis(model.value(*input), batch) {
                *array = make(array, axis)
                    .ok_or_else(|| failure(Side::First, "its inputs cannot be batched"))?;
            }
        }
        job.on(&feeds)
            .start(Side::Other, None, std::iter::empty())?
            .finish()
    };
    let alone = |numbers: [usize; SAMPLES]| -> Stepped<_> {
        let singles = numbers.map(|number| run(&|array, _| variant(array, number)));
        let singles: Vec<_> = singles.into_iter().collect::<Stepped<_>>()?;
        Ok((numbers, singles))
    };
    // Where a variant is no valid input, copies still show that a batch runs.
    let (numbers, singles) = alone([0, 1, 2]).or_else(|_| alone([0; SAMPLES]))?;
    let together = run(&|array, axis| {
        let variants = numbers.iter().map(|&number| variant(array, number));
        concatenated(&variants.collect::<Option<Vec<_>>>()?, axis)
    })?;
    let expected = model
        .main_graph()
        .outputs()
        .enumerate()
        .map(|(slot, output)| {
            let parts = singles
                .iter()
                .map(|single| single.get(slot)?.as_ref()?.array().cloned());
            let parts: Vec<_> = parts.collect::<Option<_>>()?;
            let grown = |whole: &Array| {
                whole
                    .dims
                    .iter()
                    .zip(&parts[0].dims)
                    .position(|(a, b)| a != b)
            };
            match batch_axis(output, batch)
                .or_else(|| grown(together.get(slot)?.as_ref()?.array()?))
            {
                Some(axis) => concatenated(&parts, axis).map(Datum::from),
                // It claims to be the same for all, so any sample that differs will do.
                None => parts
                    .iter()
                    .find(|&part| *part != parts[0])
                    .or(parts.first())
                    .cloned()
                    .map(Datum::from),
            }
        });
    let results = [expected.collect(), together];
    Ok(agreement::check(
        [model, model],
        &results,
        &[],
        job.context.engine,
    ))
}

/// Gives the outputs that have gained the batch as a new axis their old shape back.
pub fn unstack(before: &[Option<Datum>], after: &mut [Option<Datum>]) {
    for (before, after) in before.iter().zip(after) {
        if let Some(before) = before.as_ref().and_then(Datum::array)
            && let Some(stacked) = after.as_ref().and_then(Datum::array)
            && stacked.dims.split_first() == Some((&1, &before.dims))
        {
            let mut single = stacked.clone();
            single.dims.remove(0);
            *after = Some(single.into());
        }
    }
}
