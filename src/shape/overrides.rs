//! The sizes that a user gives, and what each axis and input then is.

use std::collections::BTreeMap;

use super::axes::Axes;
use super::fact::{MAX_RANK, Provenance, Shape};
use super::open_sizes::{AssignedSize, OpenSize};
use crate::base::error::{Error, Result};
use crate::base::text::{join, some_of, suggestion};
use crate::ir::{Model, Size};
use crate::shape::dim::{Dim, Dims};

/// Sizes for a model's inputs. An input's whole shape wins over named axes.
///
/// ```
/// use onnxtui::{Overrides, Size};
/// let overrides = Overrides::new().axis("batch", 4).axis("length", "2*n + 1").shape("x", [Size::Fixed(2), "n".into()]);
/// assert!(!overrides.is_empty());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    pub(crate) axes: BTreeMap<String, Size>,
    pub(crate) shapes: BTreeMap<String, Vec<Size>>,
}

impl Overrides {
    /// No overrides.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a named axis in every input, to a number, a new name or an expression. A name such as
    /// `?3` sets that size, which depends on data.
    #[must_use]
    pub fn axis(mut self, name: impl Into<String>, size: impl Into<Size>) -> Self {
        self.axes.insert(name.into(), size.into());
        self
    }

    /// Replaces one input's whole shape, its fixed sizes and its rank included.
    #[must_use]
    pub fn shape(
        mut self,
        input: impl Into<String>,
        sizes: impl IntoIterator<Item = impl Into<Size>>,
    ) -> Self {
        self.shapes
            .insert(input.into(), sizes.into_iter().map(Into::into).collect());
        self
    }

    /// The overrides without those of sizes that depend on data, which are assumptions and no part
    /// of a model.
    pub(crate) fn of_inputs(&self, axes: &[super::Axis]) -> Self {
        let is_axis = |name: &str| {
            OpenSize::number_in(name).is_none() || axes.iter().any(|axis| axis.name() == name)
        };
        let mut kept = self.clone();
        kept.axes.retain(|name, _| is_axis(name));
        kept
    }

    /// The command-line arguments that set these overrides. No value can be taken for an option.
    pub(crate) fn words(&self) -> Vec<String> {
        let axes = self
            .axes
            .iter()
            .map(|(name, size)| ("--axis", format!("{name}={size}")));
        let shapes = self
            .shapes
            .iter()
            .map(|(name, sizes)| ("--shape", format!("{name}=[{}]", join(sizes, ","))));
        let words = |(option, value): (&str, String)| {
            if value.starts_with('-') {
                vec![format!("{option}={value}")]
            } else {
                vec![option.into(), value]
            }
        };
        axes.chain(shapes).flat_map(words).collect()
    }

    /// Whether nothing is overridden.
    pub fn is_empty(&self) -> bool {
        self.axes.is_empty() && self.shapes.is_empty()
    }
}

/// Reads `[2,n,384]`, `2,n,384` or `2x7x384`. The sizes are checked when they are resolved.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub fn parse_shape(text: &str) -> Vec<Size> {
    let text = text.trim();
    let bracketed = text
        .strip_prefix('[')
        .map(|rest| rest.strip_suffix(']').unwrap_or(rest));
    let tuple = || {
        text.strip_prefix('(')?
            .strip_suffix(')')
            .filter(|inner| !inner.starts_with(')') && (inner.contains(',') || inner.is_empty()))
    };
    let list = bracketed
        .or_else(tuple)
        .unwrap_or(text)
        .trim()
        .trim_end_matches(',');
    let is_cross = |c: char| matches!(c, 'x' | 'X' | '×');
    // An `x` separates only beside a digit, so that names such as `max_len` survive.
    let crossed = !list.contains(',')
        && list
            .split(is_cross)
            .any(|part| part.trim().parse::<u64>().is_ok());
    let mut depth = 0_i32;
    let mut sizes = Vec::new();
    let mut start = 0;
    for (at, c) in list.char_indices() {
        depth += i32::from(c == '(') - i32::from(c == ')');
        let before = list[start..at].trim();
        let after = list[at + c.len_utf8()..].trim_start();
        let by_number =
            || before.parse::<u64>().is_ok() || after.starts_with(|c: char| c.is_ascii_digit());
        if depth == 0 && (c == ',' || crossed && is_cross(c) && by_number()) {
            sizes.push(before);
            start = at + c.len_utf8();
        }
    }
    sizes.extend(Some(list[start..].trim()).filter(|last| !last.is_empty()));
    sizes
        .into_iter()
        .map(|size| {
            if matches!(size, "?" | "-1" | "None") {
                Size::Unknown
            } else {
                size.into()
            }
        })
        .collect()
}

/// Overrides, checked and turned into expressions.
pub struct Resolved {
    /// For each axis: its size, and the overridden axes that went into that.
    pub axes: Vec<(Dim, u32)>,
    pub shapes: BTreeMap<String, Shape>,
    /// By number, the sizes that depend on data.
    pub open: BTreeMap<u32, AssignedSize>,
}

impl Resolved {
    pub fn free(axes: &Axes, dims: &Dims) -> Self {
        Self {
            axes: axes
                .list
                .iter()
                .map(|axis| (dims.symbol(axis.name()), 0))
                .collect(),
            shapes: BTreeMap::new(),
            open: BTreeMap::new(),
        }
    }

    pub fn new(model: &Model, axes: &Axes, overrides: &Overrides, dims: &Dims) -> Result<Self> {
        let is_strange =
            |name: &&String| axes.find(name).is_none() && OpenSize::number_in(name).is_none();
        if let Some(name) = overrides.axes.keys().find(is_strange) {
            let mut inputs = model.main_graph().inputs();
            let close = if inputs.any(|input| input.name() == name) {
                "; that is an input, which takes a shape".into()
            } else {
                suggestion(name, axes.list.iter().map(|axis| axis.name()))
            };
            let known = some_of(axes.list.iter().map(|axis| axis.name()));
            let known = if known.is_empty() {
                "all its sizes are fixed. --shape INPUT=DIMS gives an input other ones, and save --free-batch NAME frees the batch".into()
            } else {
                format!("its axes are {known}")
            };
            return Err(Error::input(format!(
                "the model has no axis \"{name}\"; {known}{close}"
            )));
        }
        let inputs = || model.main_graph().inputs().map(|input| input.name());
        let names: hashbrown::HashSet<_> = inputs().collect();
        if let Some(name) = overrides
            .shapes
            .keys()
            .find(|name| !names.contains(name.as_str()))
        {
            return Err(Error::input(format!(
                "the model has no input \"{name}\"; its inputs are {}{}",
                some_of(inputs()),
                axes.find(name).map_or_else(
                    || suggestion(name, inputs()),
                    |_| "; that is an axis, which takes a size".into()
                )
            )));
        }

        let mut resolved = Self::free(axes, dims);
        for (order, (name, size)) in overrides.axes.iter().enumerate() {
            let size = evaluate(size, axes, overrides, dims)
                .map_err(|error| error.at(format_args!("axis {name}")))?;
            let bit = Provenance::axis_bit(order);
            if let Some(axis) = axes.find(name) {
                resolved.axes[axis] = (size.known().unwrap_or_else(|| dims.fresh()), bit);
            } else if let Some(number) = OpenSize::number_in(name)
                && size.is_known()
            {
                resolved.open.insert(number, AssignedSize { size, bit });
            }
        }
        for (index, axis) in axes.list.iter().enumerate() {
            if axis.is_derived() && !overrides.axes.contains_key(axis.name()) {
                resolved.axes[index] = resolved
                    .expression(axes, axis.name(), dims)
                    .unwrap_or(resolved.axes[index]);
            }
        }
        for (name, sizes) in &overrides.shapes {
            let shape: Result<Shape> = match sizes.len() {
                ..=MAX_RANK => sizes
                    .iter()
                    .map(|size| evaluate(size, axes, overrides, dims))
                    .collect(),
                _ => Err(Error::limit(format!(
                    "a shape may have at most {MAX_RANK} axes"
                ))),
            };
            resolved.shapes.insert(
                name.clone(),
                shape.map_err(|error| error.at(format_args!("shape of {name}")))?,
            );
        }
        Ok(resolved)
    }

    /// The size that a name in the file stands for, if it is an expression of the axes.
    pub fn expression(&self, axes: &Axes, text: &str, dims: &Dims) -> Option<(Dim, u32)> {
        let overridden = axes
            .operands(text)?
            .iter()
            .fold(0, |bits, &axis| bits | self.axes[axis].1);
        let size = dims.parse(text, &mut |name| {
            axes.find(name)
                .map_or(Dim::UNKNOWN, |axis| self.axes[axis].0)
        });
        Some((
            size.ok()
                .filter(|&size| !dims.less(size, 0))
                .unwrap_or(Dim::UNKNOWN),
            overridden,
        ))
    }
}

pub fn no_open_size(number: u32, known: &[OpenSize]) -> Error {
    let known = match known {
        [] => "no size outside a loop depends on data".into(),
        _ => format!(
            "those that can be set are {}",
            some_of(known.iter().map(|size| size.name()))
        ),
    };
    Error::input(format!("the model has no size ?{number} to set; {known}"))
}

/// A name in a size stands for itself, unless it is an axis that is set to a number.
fn evaluate(size: &Size, axes: &Axes, overrides: &Overrides, dims: &Dims) -> Result<Dim> {
    let number = |size: u64| Dim::from(i64::try_from(size).ok());
    let mut resolve_name = |name: &str| {
        overrides
            .axes
            .get(name)
            .and_then(Size::fixed)
            .map_or_else(|| dims.symbol(name), number)
    };
    let dim = match size {
        Size::Unknown => return Ok(Dim::UNKNOWN),
        Size::Fixed(size) => number(*size),
        Size::Symbol(name)
            if axes
                .find(name)
                .is_some_and(|axis| !axes.list[axis].is_derived()) =>
        {
            resolve_name(name)
        }
        Size::Symbol(text) => dims.parse(text, &mut resolve_name)?,
    };
    if dims.less(dim, 0) {
        return Err(Error::input("a size cannot be negative"));
    }
    dim.known()
        .ok_or_else(|| Error::input("the size is too large"))
}

#[cfg(test)]
mod tests {
    use super::parse_shape;
    use crate::base::text::join;

    #[test]
    fn shapes_are_read_as_people_type_them() {
        for (text, expected) in [
            ("[2,n,384]", "2|n|384"),
            (" 2, n ,384", "2|n|384"),
            ("2x7x384", "2|7|384"),
            ("(1, 3)", "1|3"),
            ("batchx3x224", "batch|3|224"),
            ("2 x max_len x 8", "2|max_len|8"),
            ("max_len", "max_len"),
            ("[min(n, 4), -1]", "min(n, 4)|?"),
            ("[]", ""),
        ] {
            assert_eq!(join(parse_shape(text), "|"), expected, "{text}");
        }
    }
}
