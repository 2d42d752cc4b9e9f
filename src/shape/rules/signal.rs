//! Fourier transforms and their windows.

use crate::ir::Attributes;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;
use crate::shape::fact::Shape;

fn one_sided(c: &Call<'_>, length: Dim) -> Dim {
    c.d.add(c.d.floor_div(length, 2), 1)
}

pub fn window(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[c.scalar(0).dim()])
}

pub fn mel_matrix(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[one_sided(c, c.scalar(1).dim()), c.scalar(0).dim()])
}

pub fn dft(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    c.set_rank(0, shape.len())?;
    let axis = if c.has(2) {
        c.scalar(2).dim().constant()?
    } else {
        c.int_or("axis", if c.opset() < 20 { 1 } else { -2 })
    };
    let axis = c.axis(axis, shape.len())?;
    if axis + 1 == shape.len() {
        return c.fail(
            "the last axis holds the real and imaginary parts, and cannot be transformed".into(),
            &[Operand::whole(0)],
        );
    }
    let to_real = c.flag("onesided") && c.flag("inverse");
    let parts = if to_real { 2 } else { 1 };
    if c.flag("onesided") && shape.len() > 2 && c.d.equal(c.dim(0, -1), parts.into()) == Some(false)
    {
        let message = format!("the last axis must be {parts} for this one-sided transform");
        return c.fail(message, &[c.at(0, -1)]);
    }
    let natural = if to_real {
        c.d.mul(c.d.sub(shape[axis], 1), 2)
    } else {
        shape[axis]
    };
    let length = if c.has(1) { c.scalar(1).dim() } else { natural };
    shape[axis] = if c.flag("onesided") && !to_real {
        one_sided(c, length)
    } else {
        length
    };
    *shape.last_mut()? = if to_real { 1 } else { 2 }.into();
    c.set(0, &shape)
}

pub fn stft(c: &mut Call<'_>) -> Option<()> {
    let d = c.d;
    let length = c.scalar(3).dim().or(c.dim(2, 0));
    let frames = d.add(
        d.floor_div(d.sub(c.dim(0, 1), length), c.scalar(1).dim()),
        1,
    );
    let bins = if c.int_or("onesided", 1) != 0 {
        one_sided(c, length)
    } else {
        length
    };
    c.assume_at_least(frames, 1);
    c.set(0, &[c.dim(0, 0), frames, bins, 2.into()])
}
