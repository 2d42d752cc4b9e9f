//! The operators that resample a picture.

use super::forms::{drop_attribute, places_of, refuse_words};
use crate::formats::onnx::encode::NewAttribute;
use crate::ir::{Attributes, DType};
use crate::ops::Standard::*;
use crate::rewrite::builder::{Attempt, Site};
use crate::rewrite::plan::Wire;

const COORDINATES: &str = "coordinate_transformation_mode";
const ROI: usize = 1;
const SCALES: usize = 2;
const SIZES: usize = 3;

fn empty(site: &Site<'_, '_>) -> Wire {
    site.numbers(DType::Float32, vec![0], &[])
}

fn with_asymmetric_coordinates(site: &mut Site<'_, '_>, scales: Wire, rounding: &str) -> Attempt {
    site.inputs = vec![site.input(0)?, empty(site), scales];
    site.set_text(COORDINATES, "asymmetric");
    site.set_text("nearest_mode", rounding);
    Ok(())
}

pub fn from_upsample(site: &mut Site<'_, '_>) -> Attempt {
    let scales = match site
        .node
        .attribute_value("scales")
        .and_then(|it| it.floats())
    {
        Some(scales) => {
            let numbers: Vec<_> = scales.iter().map(|&scale| f64::from(scale)).collect();
            site.numbers(DType::Float32, vec![numbers.len() as i64], &numbers)
        }
        None => site.input(1)?,
    };
    site.operator = Some(Resize);
    site.remove("scales");
    if site.node.text("mode") == Some("bilinear") {
        site.set_text("mode", "linear");
    }
    with_asymmetric_coordinates(site, scales, "floor")
}

/// The first form rounds down along an axis that grows, and up along one that shrinks.
pub fn from_first_form(site: &mut Site<'_, '_>) -> Attempt {
    let scales = site.input(1)?;
    if site.node.text("mode").is_some_and(|mode| mode != "nearest") {
        return with_asymmetric_coordinates(site, scales, "floor");
    }
    match site.builder.known.numbers(site.value(1)?) {
        Some(known) if known.iter().all(|&scale| scale >= 1.0) => {
            with_asymmetric_coordinates(site, scales, "floor")
        }
        Some(known) if known.iter().all(|&scale| scale <= 1.0) => {
            with_asymmetric_coordinates(site, scales, "ceil")
        }
        _ => {
            let one = site.number(DType::Float32, 1.0);
            let settings = [(COORDINATES, "asymmetric"), ("nearest_mode", "ceil")];
            let settings = settings.map(|(name, text)| (name, NewAttribute::String(text.into())));
            let smaller = site.op_with(
                Resize,
                &[site.input(0)?, empty(site), site.op(Min, &[scales, one])],
                settings,
            );
            site.set_input(0, smaller);
            with_asymmetric_coordinates(site, site.op(Max, &[scales, one]), "floor")
        }
    }
}

pub fn skipped_inputs_down(site: &mut Site<'_, '_>) -> Attempt {
    for slot in [ROI, SCALES] {
        site.set_input(slot, site.optional(slot).unwrap_or_else(|| empty(site)));
    }
    Ok(())
}

pub fn skipped_inputs_up(site: &mut Site<'_, '_>) -> Attempt {
    if site.node.text(COORDINATES) != Some("tf_crop_and_resize") {
        site.set_input(ROI, Wire::SKIPPED);
    }
    let is_empty = |slot| {
        site.shape(slot)
            .is_ok_and(|shape| shape.iter().any(|&size| size == 0))
    };
    if site.optional(SIZES).is_some() {
        let unused = if is_empty(SIZES) { SIZES } else { SCALES };
        site.set_input(unused, Wire::SKIPPED);
    }
    refuse_words(site, COORDINATES, &["tf_half_pixel_for_nn"])
}

/// The older form has an item for every axis.
pub fn axes_down(site: &mut Site<'_, '_>) -> Attempt {
    let Some(axes) = site.node.ints("axes") else {
        return Ok(());
    };
    let places = places_of(site, axes)?;
    let rank = places.len();
    // Each list is put behind the items that stand for the axes that stay.
    let spelt = |first: usize, offset: usize| {
        let all = places.iter().enumerate();
        Vec::from_iter(all.map(|(axis, place)| place.map_or(offset + axis, |place| first + place)))
    };
    let is_given = |site: &Site<'_, '_>, slot| {
        site.optional(slot).is_some()
            && !site
                .shape(slot)
                .is_ok_and(|shape| shape.iter().any(|&size| size == 0))
    };
    if is_given(site, SIZES) {
        let shape = site.op(Shape, &[site.input(0)?]);
        site.map_input(SIZES, |site, sizes| {
            site.pick(site.join(&[shape, sizes]), &spelt(rank, 0))
        })?;
    }
    let of_roi = [spelt(2 * rank, 0), spelt(2 * rank + axes.len(), rank)].concat();
    let whole = [vec![0.0; rank], vec![1.0; rank]].concat();
    for (slot, neutral, places) in [
        (ROI, whole, of_roi),
        (SCALES, vec![1.0; rank], spelt(rank, 0)),
    ] {
        if !is_given(site, slot) {
            continue;
        }
        let dtype = site.dtype(slot)?;
        let list = |numbers: &[f64]| site.numbers(dtype, vec![numbers.len() as i64], numbers);
        let picked = |given: Vec<f64>| {
            let all = [neutral.clone(), given].concat();
            places
                .iter()
                .map(|&at| all.get(at).copied())
                .collect::<Option<Vec<_>>>()
        };
        let wire = match site
            .builder
            .known
            .numbers(site.value(slot)?)
            .and_then(picked)
        {
            Some(numbers) => list(&numbers),
            None => site.pick(
                site.op_along(Concat, &[list(&neutral), site.input(slot)?], 0),
                &places,
            ),
        };
        site.set_input(slot, wire);
    }
    drop_attribute(site, "axes")
}

pub fn roi_align_up(site: &mut Site<'_, '_>) -> Attempt {
    site.set_text(COORDINATES, "output_half_pixel");
    Ok(())
}

pub fn roi_align_down(site: &mut Site<'_, '_>) -> Attempt {
    if site.node.text(COORDINATES) != Some("output_half_pixel") {
        return Err("before opset 16, RoiAlign has no coordinates of half pixels".into());
    }
    drop_attribute(site, COORDINATES)
}

pub fn grid_sample_up(site: &mut Site<'_, '_>) -> Attempt {
    if let Some(mode) = site
        .node
        .text("mode")
        .and_then(|mode| mode.strip_prefix("bi"))
    {
        site.set_text("mode", mode);
    }
    Ok(())
}

pub fn grid_sample_down(site: &mut Site<'_, '_>) -> Attempt {
    if site.rank(0).or_else(|_| site.rank(1))? != 4 {
        return Err("before opset 20, GridSample takes only pictures of two axes".into());
    }
    if let Some(mode @ ("linear" | "cubic")) = site.node.text("mode") {
        site.set_text("mode", &format!("bi{mode}"));
    }
    Ok(())
}

/// Each point is the sum of the matrix's columns, weighed by its coordinates and by 1.
pub fn affine_grid(site: &Site<'_, '_>) -> Attempt<Vec<Wire>> {
    let (theta, dtype) = (site.input(0)?, site.dtype(0)?);
    let count = site
        .fixed_size(1, 0)
        .map(|items| items - 2)
        .or_else(|_| site.fixed_size(0, 1))?;
    if !(2..=3).contains(&count) {
        return Err(format!("it has {count} axes"));
    }
    let spatial: Vec<_> = (1..=count).collect();
    let column = |at| site.unsqueeze(site.op_along(Gather, &[theta, site.int(at)], 2), &spatial);
    let [one, two] = [1.0, 2.0].map(|number| site.number(dtype, number));
    let mut grid = column(count);
    for axis in 1..=count {
        let size = site.op(Gather, &[site.input(1)?, site.int(axis + 1)]);
        let doubled = site.op(Mul, &[site.cast(site.count_to(size), dtype), two]);
        let size = site.cast(size, dtype);
        let shares = if site.node.flag("align_corners") {
            site.op(
                Div,
                &[doubled, site.op(Max, &[site.op(Sub, &[size, one]), one])],
            )
        } else {
            site.op(Div, &[site.op(Add, &[doubled, one]), size])
        };
        let others: Vec<_> = (0..count + 2).filter(|&other| other != axis).collect();
        let coordinates = site.unsqueeze(site.op(Sub, &[shares, one]), &others);
        grid = site.op(
            Add,
            &[grid, site.op(Mul, &[coordinates, column(count - axis)])],
        );
    }
    Ok(vec![grid])
}

/// The older form puts the channels innermost.
pub fn space_to_depth_down(site: &mut Site<'_, '_>) -> Attempt {
    site.remove("mode");
    if site.node.text("mode") != Some("CRD") {
        return Ok(());
    }
    let block = site.node.int_or("blocksize", 1).saturating_pow(2);
    site.map_result(0, |site, y| {
        let shape = site.op(Shape, &[y]);
        let target = site.join(&[site.ints(&[0, block, -1]), site.pick(shape, &[2, 3])]);
        let swapped = site.transpose(site.op(Reshape, &[y, target]), &[0, 2, 1, 3, 4]);
        Ok(site.op(Reshape, &[swapped, shape]))
    })
}
