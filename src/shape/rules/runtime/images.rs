//! Crops, and TensorRT's plugins for detection.

use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;

pub fn crop(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let [batch, channels, height, width] = c.ranked(0)?;
    let [height, width] = match (c.ints("scale"), c.ints("border")) {
        (Some(&[height, width]), _) => [height.into(), width.into()],
        (None | Some([]), Some(&[left, top, right, bottom])) => [
            d.sub(height, d.add(top, bottom)),
            d.sub(width, d.add(left, right)),
        ],
        _ => [Dim::UNKNOWN; 2],
    };
    c.set(0, &[batch, channels, height, width])
}

pub fn crop_and_resize(c: &mut Call<'_>) -> Option<()> {
    let [height, width] = match c.sizes(3).as_deref() {
        Some(&[height, width]) => [height, width],
        _ => [Dim::UNKNOWN; 2],
    };
    c.set(0, &[c.dim(1, 0), c.dim(0, 1), height, width])
}

pub fn pyramid_roi_align(c: &mut Call<'_>) -> Option<()> {
    let side = c.int("pooled_size").into();
    c.set(0, &[c.dim(0, 0), c.dim(0, 1), c.dim(1, 1), side, side])
}

pub fn detections(c: &mut Call<'_>) -> Option<()> {
    let batch = c.dim(0, 0);
    let boxes = c.int("max_output_boxes").into();
    c.set(0, &[batch, Dim::ONE])?;
    c.set(1, &[batch, boxes, 4.into()])?;
    c.set(2, &[batch, boxes])?;
    c.set(3, &[batch, boxes])
}
