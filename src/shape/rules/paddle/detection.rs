//! Ops that make, decode and filter boxes. How many boxes pass a filter depends on the data.

use super::ports::{outputs, put, put_as, shape_of, size_of, slot};
use crate::ir::{Attributes, DType};
use crate::shape::call::Call;
use crate::shape::dim::Dim;

const CORNERS: i64 = 4;
/// What a detection holds before its corners.
const LABEL_AND_SCORE: i64 = 2;
/// Each ratio is compared with all before it.
const MAX_RATIOS: usize = 256;

/// The boxes and their variances, for each cell of the feature map.
fn set_priors(c: &mut Call<'_>, per_cell: Dim) -> Option<()> {
    let [_, _, height, width] = c.ranked(0)?;
    let shape: &[Dim] = if c.flag("flatten_to_2d") {
        &[c.d.product(&[height, width, per_cell]), CORNERS.into()]
    } else {
        &[height, width, per_cell, CORNERS.into()]
    };
    (0..c.outputs.len()).try_for_each(|output| c.set(output, shape))
}

/// The number of distinct aspect ratios, among which 1 always is.
fn distinct_ratios(c: &Call<'_>) -> Option<i64> {
    let listed = c.attribute_value("aspect_ratios")?.floats()?;
    if listed.len() > MAX_RATIOS {
        return None;
    }
    let mut ratios = vec![1.0_f32];
    for &ratio in listed {
        if ratios.iter().any(|other| (ratio - other).abs() < 1e-6) {
            continue;
        }
        ratios.push(ratio);
        if c.flag("flip") {
            ratios.push(ratio.recip());
        }
    }
    Some(ratios.len() as i64)
}

pub fn priors(c: &mut Call<'_>) -> Option<()> {
    let of_min_sizes = c.d.mul(distinct_ratios(c), c.list_len("min_sizes"));
    set_priors(c, c.d.add(of_min_sizes, c.list_len("max_sizes")))
}

/// Each fixed size has a square grid of boxes for each fixed ratio.
pub fn dense_priors(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let ratios = c.list_len("fixed_ratios");
    let densities = c.ints("densities").or(c.ints("density_sizes"))?;
    let is_plain = ratios > 0 && densities.len() as i64 == c.list_len("fixed_sizes");
    let per_ratio = d.sum(densities.iter().map(|&density| d.mul(density, density)));
    set_priors(c, d.mul(per_ratio, is_plain.then_some(ratios)))
}

pub fn anchors(c: &mut Call<'_>) -> Option<()> {
    set_priors(
        c,
        c.d.mul(c.list_len("anchor_sizes"), c.list_len("aspect_ratios")),
    )
}

pub fn yolo_boxes(c: &mut Call<'_>) -> Option<()> {
    let [batch, _, height, width] = c.ranked(0)?;
    let anchors = c.ints("anchors")?.len() as i64 / 2;
    let boxes = c.d.product(&[height, width, anchors.into()]);
    put(c, "Boxes", &[batch, boxes, CORNERS.into()])?;
    put(c, "Scores", &[batch, boxes, c.int("class_num").into()])
}

pub fn box_coder(c: &mut Call<'_>) -> Option<()> {
    let targets = size_of(c, "TargetBox", 0);
    match c.text("code_type")? {
        "encode_center_size" => c.set(0, &[targets, size_of(c, "PriorBox", 0), CORNERS.into()]),
        "decode_center_size" => c.set(0, shape_of(c, "TargetBox")?),
        _ => None,
    }
}

fn set_detections(c: &mut Call<'_>, corners: Dim) -> Option<()> {
    let kept = c.d.fresh();
    let images = match shape_of(c, "Scores") {
        Some(&[batch, _, _]) => batch,
        _ => size_of(c, "RoisNum", 0),
    };
    put(c, "Out", &[kept, c.d.add(corners, LABEL_AND_SCORE)])?;
    put_as(c, "Index", DType::Int32, &[kept, Dim::ONE])?;
    put_as(c, "NmsRoisNum", DType::Int32, &[images])?;
    put_as(c, "RoisNum", DType::Int32, &[images])
}

pub fn nms(c: &mut Call<'_>) -> Option<()> {
    set_detections(c, size_of(c, "BBoxes", -1))
}

/// Without the port for indices, the result is a single -1 when no box is left.
pub fn multiclass_nms(c: &mut Call<'_>) -> Option<()> {
    if outputs(c, "Index").is_empty() {
        return set_detections(c, Dim::UNKNOWN);
    }
    nms(c)
}

fn set_proposals(c: &mut Call<'_>, count_type: DType) -> Option<()> {
    let kept = c.d.fresh();
    let images = size_of(c, "Scores", 0);
    put(c, "RpnRois", &[kept, CORNERS.into()])?;
    put(c, "RpnRoiProbs", &[kept, Dim::ONE])?;
    put_as(c, "RpnRoisLod", DType::Int64, &[images])?;
    put_as(c, "RpnRoisNum", count_type, &[images])
}

pub fn generate_proposals(c: &mut Call<'_>) -> Option<()> {
    set_proposals(c, DType::Int64)
}

pub fn generate_proposals_v2(c: &mut Call<'_>) -> Option<()> {
    set_proposals(c, DType::Int32)
}

pub fn distribute(c: &mut Call<'_>) -> Option<()> {
    let images = size_of(c, "RoisNum", 0);
    put(c, "MultiFpnRois", &[Dim::UNKNOWN, CORNERS.into()])?;
    put_as(c, "MultiLevelRoIsNum", DType::Int32, &[images])?;
    put_as(c, "RestoreIndex", DType::Int32, &[c.dim(0, 0), Dim::ONE])
}

pub fn collect(c: &mut Call<'_>) -> Option<()> {
    let dtype = c.input(slot(c, "MultiLevelRois")?).dtype;
    put_as(c, "FpnRois", dtype, &[Dim::UNKNOWN, CORNERS.into()])?;
    put_as(c, "RoisNum", DType::Int32, &[Dim::UNKNOWN])
}

pub fn roi_align(c: &mut Call<'_>) -> Option<()> {
    let [height, width] = ["pooled_height", "pooled_width"].map(|name| c.int(name).into());
    c.set(0, &[size_of(c, "ROIs", 0), c.dim(0, 1), height, width])
}

pub fn roi_perspective_transform(c: &mut Call<'_>) -> Option<()> {
    let regions = size_of(c, "ROIs", 0);
    let [height, width] =
        ["transformed_height", "transformed_width"].map(|name| c.int(name).into());
    put(c, "Out", &[regions, c.dim(0, 1), height, width])?;
    put_as(c, "Mask", DType::Int32, &[regions, Dim::ONE, height, width])?;
    put_as(c, "TransformMatrix", c.input(0).dtype, &[regions, 9.into()])
}
