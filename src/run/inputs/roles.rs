//! What the nodes that read an input need of its elements.

use hashbrown::HashSet;

use crate::base::index;
use crate::ir::{AttributeValue, Attributes, DType, Node, Value};
use crate::ops::{Binary, Family, ML, Property, Standard};
use crate::shape::Shapes;

/// How many values away from an input its readers are looked for.
const MAX_VALUES_SEARCHED: usize = 256;
/// For a size that nothing else tells.
const USUAL_SIZE: i64 = 16;

/// From the most particular need to the least.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// These numbers, over and over.
    Exactly(Vec<i64>),
    /// One of these texts.
    Category(Vec<Vec<u8>>),
    /// An index into this many rows.
    Index(u64),
    /// 0, 1, 2 and so on, as for a list of axes.
    Ascending,
    Divisor,
}

/// The most particular need of any node that `input` reaches by being moved, cast or passed on.
pub fn of(input: Value<'_>, shapes: &Shapes) -> Option<Role> {
    let mut values = vec![input];
    let mut visited = HashSet::new();
    let mut roles = Vec::new();
    while let Some(value) = values.pop()
        && visited.len() < MAX_VALUES_SEARCHED
    {
        for (reader, slot) in value.consumers() {
            if !reader.op().reads_elements(slot) {
                continue;
            }
            let port = Port {
                reader,
                slot,
                shapes,
                is_whole: dims(shapes, value) == dims(shapes, input),
            };
            if let Some(role) = port.role() {
                roles.push(role);
                continue;
            }
            let rounds = reader.op().unary().is_some_and(|unary| unary.rounds());
            let passes_on = reader.op().family == Family::Movement || reader.is(Property::Forwards);
            let onward: Vec<_> = match reader.function() {
                Some(function) => function.body().formal_inputs().skip(slot).take(1).collect(),
                None if passes_on || rounds => reader.writes().collect(),
                None => continue,
            };
            values.extend(onward.into_iter().filter(|next| visited.insert(next.id())));
        }
    }
    roles.into_iter().min()
}

fn dims(shapes: &Shapes, value: Value<'_>) -> Option<Vec<i64>> {
    let known = shapes.type_of(value);
    let sizes = known.shape()?.iter();
    sizes.map(|size| Some(size.fixed()? as i64)).collect()
}

struct Port<'a> {
    reader: Node<'a>,
    slot: usize,
    shapes: &'a Shapes,
    /// The input is all that the port takes, and no part of a longer list.
    is_whole: bool,
}

impl Port<'_> {
    fn dims(&self, slot: usize) -> Option<Vec<i64>> {
        dims(self.shapes, self.reader.input_at(slot)?)
    }

    /// The size of the input at `slot` along the node's axis.
    fn along_axis(&self, slot: usize, usual_axis: i64) -> Option<i64> {
        let known = self.shapes.type_of(self.reader.input_at(slot)?);
        let shape = known.shape()?;
        let axis = index::wrapped(self.reader.int_or("axis", usual_axis), shape.len())?;
        Some(shape[axis].fixed()? as i64)
    }

    /// The sizes that the file gives the node's result.
    fn declared_result(&self) -> Option<Vec<i64>> {
        let sizes = self
            .reader
            .writes()
            .next()?
            .declared_type()?
            .shape()?
            .iter();
        sizes.map(|size| Some(size.fixed()? as i64)).collect()
    }

    fn role(&self) -> Option<Role> {
        let Self { reader, slot, .. } = *self;
        let index = |rows: Option<i64>| Some(Role::Index(rows.unwrap_or(1).max(1) as u64));
        if reader.is(Property::LooksUp) && slot == 1 {
            return index(self.along_axis(0, 0));
        }
        if reader.is(Property::IndexesTable(slot)) {
            return index(self.dims(slot + 2).and_then(|table| table.first().copied()));
        }
        if slot == 1 && matches!(reader.op().binary(), Some(Binary::Div | Binary::Mod)) {
            return Some(Role::Divisor);
        }
        if let Some(categories) = self.categories() {
            return Some(categories);
        }
        let all = |number| Some(Role::Exactly(vec![number]));
        if reader.standard() == Some(Standard::ConstantOfShape) {
            return all(2);
        }
        let own_length = || self.dims(slot)?.first().map(|&length| length as usize);
        // The operators' schemas name their inputs alike where they mean alike.
        match reader.inputs().nth(slot)?.name()? {
            // Every axis that is not empty has the index 0.
            name if name.ends_with("indices") => index(None),
            "labels" | "target" => index(self.dims(0).and_then(|scores| scores.get(1).copied())),
            "axes" => Some(Role::Ascending),
            "axis" | "starts" | "start" | "pads" | "position" | "past_sequence_length" => all(0),
            "steps" | "delta" | "repeats" | "scales" | "K" | "sequence_lens" | "max_length" => {
                all(1)
            }
            "ends" | "limit" | "depth" | "size" | "dft_length" => all(USUAL_SIZE),
            "sizes" | "shape" | "output_shape" if self.is_whole => {
                let fits = |sizes: &Vec<i64>| Some(sizes.len()) == own_length();
                let sizes = self.declared_result().filter(fits);
                let sizes = sizes.or_else(|| self.dims(0).filter(fits));
                let one_row = || {
                    let mut sizes = vec![1; own_length()?];
                    *sizes.last_mut()? = *self.dims(0)?.last()?;
                    Some(sizes)
                };
                Some(Role::Exactly(match reader.standard() {
                    Some(Standard::Reshape) => sizes.or_else(|| self.flattening())?,
                    _ => sizes.or_else(one_row)?,
                }))
            }
            "sizes" => all(USUAL_SIZE),
            "shape" => all(1),
            "split" => self.equal_parts(own_length()),
            "seqlens_k" => all(self.attended_length()? - 1),
            "total_sequence_length" => all(self.attended_length()?),
            _ => None,
        }
    }

    /// A target of ones, with all elements along its last axis.
    fn flattening(&self) -> Option<Vec<i64>> {
        let mut sizes = vec![1; *self.dims(self.slot)?.first()? as usize];
        *sizes.last_mut()? = -1;
        Some(sizes)
    }

    fn equal_parts(&self, count: Option<usize>) -> Option<Role> {
        let Some(count @ 1..) = count else {
            return Some(Role::Exactly(vec![1]));
        };
        let whole = self.along_axis(0, 0)?;
        let mut parts = vec![whole / count as i64; count];
        parts[0] += whole % count as i64;
        Some(Role::Exactly(parts))
    }

    /// The tokens of a first call. A cache that is not empty is then only room for them.
    fn attended_length(&self) -> Option<i64> {
        self.dims(0)?.get(1).copied()
    }

    /// The categories that an encoder knows.
    fn categories(&self) -> Option<Role> {
        if self.reader.domain() != ML {
            return None;
        }
        let is_text = self.shapes.type_of(self.reader.input_at(0)?).dtype() == Some(DType::String);
        let names = if is_text {
            ["cats_strings", "keys_strings"]
        } else {
            ["cats_int64s", "keys_int64s"]
        };
        let listed = names
            .into_iter()
            .find_map(|name| self.reader.attribute_value(name));
        match listed? {
            AttributeValue::Strings(texts) if texts.iter().len() > 0 => {
                Some(Role::Category(texts.iter().map(<[u8]>::to_vec).collect()))
            }
            AttributeValue::Ints(numbers @ [_, ..]) => Some(Role::Exactly(numbers.to_vec())),
            _ => None,
        }
    }
}
