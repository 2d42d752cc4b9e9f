//! The kernels that look values up in a table.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::base::error::{Error, Result};
use crate::ir::{Attributes, DType, Node};
use crate::kernels::movement;
use crate::kernels::{Cell, Grouping, Lists, Operands, Outputs, WideArray, checked_count};
use crate::weights::Element;

/// A cell that can be looked up. NaN equals NaN here.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    NaN,
    Bits(u64),
    Int(i64),
    Text(Arc<str>),
}

impl Key {
    pub fn of(cell: &Cell) -> Self {
        match cell {
            Cell::Float(value) if value.is_nan() => Self::NaN,
            // Adding 0 makes the two zeros one.
            Cell::Float(value) => Self::Bits((value + 0.0).to_bits()),
            Cell::Int(value) => Self::Int(*value),
            Cell::Text(text) => Self::Text(text.clone()),
        }
    }
}

fn numbered(keys: &[Element]) -> impl DoubleEndedIterator<Item = (Key, usize)> {
    let entry = |(position, key)| (Key::of(&Cell::of(key)), position);
    keys.iter().enumerate().map(entry)
}

/// The values that an encoder knows for an input of this type.
pub fn categories(node: Node<'_>, input: DType) -> Result<Vec<Element>> {
    let keys = node.first_of(&["keys_strings", "keys_int64s", "keys_floats", "keys_tensor"])?;
    match (node.list_len("classes_strings"), input) {
        _ if !keys.is_empty() => Ok(keys),
        (0, DType::String) => node.elements("cats_strings"),
        (0, _) => node.elements("cats_int64s"),
        // The first LabelEncoder numbers its classes by position.
        (_, DType::String) => node.elements("classes_strings"),
        (count, _) => Ok((0..count).map(Element::Int).collect()),
    }
}

struct Categories {
    count: usize,
    /// The position of each category; the last, if it is repeated.
    positions: HashMap<Key, usize>,
}

pub fn one_hot(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let known = o.prepare(|| {
        let list = categories(o.node, input.dtype)?;
        Ok(Categories {
            count: list.len(),
            positions: numbered(&list).collect(),
        })
    })?;
    let shape = [&*input.shape, &[known.count]].concat();
    let mut values = vec![0.0; checked_count(&shape)?];
    for (at, cell) in input.cells().enumerate() {
        let key = match cell {
            Cell::Float(value) => Key::Int(crate::kernels::math::truncated(value, DType::Int64)),
            _ => Key::of(&cell),
        };
        match known.positions.get(&key) {
            Some(position) => values[at * known.count + position] = 1.0,
            None if o.node.int_or("zeros", 1) != 0 => {}
            None => {
                let value = cell.element(input.dtype);
                return Err(Error::input(format!(
                    "\"{value}\" is not one of its categories"
                )));
            }
        }
    }
    Ok(vec![WideArray::floats(DType::Float32, shape, values)])
}

struct Dictionary {
    positions: HashMap<Key, usize>,
    /// The default comes last.
    values: WideArray,
}

impl Dictionary {
    fn of(node: Node<'_>, input: DType) -> Result<Self> {
        let other_type = if input == DType::String {
            DType::Int64
        } else {
            DType::String
        };
        let keys = categories(node, input)?;
        let mut values = node.first_of(&[
            "values_strings",
            "values_int64s",
            "values_floats",
            "values_tensor",
        ])?;
        // The older operators turn strings into numbers and numbers into strings.
        let is_two_way = values.is_empty();
        if is_two_way {
            values = categories(node, other_type)?;
        }
        if keys.len() != values.len() {
            return Err(Error::malformed(format!(
                "it has {} keys and {} values",
                keys.len(),
                values.len()
            )));
        }
        // Of a repeated key, onnxruntime keeps the last there, and else the first.
        let mut positions: HashMap<_, _> = if is_two_way {
            numbered(&keys).collect()
        } else {
            numbered(&keys).rev().collect()
        };
        if node.opset().is_some_and(|opset| opset < 4) {
            positions.remove(&Key::NaN);
        }

        let fallback = match values.first() {
            Some(Element::Text(_)) => {
                Element::Text(node.text("default_string").unwrap_or("_Unused").into())
            }
            Some(Element::Int(_)) => Element::Int(node.int_or("default_int64", -1)),
            _ => Element::Double(node.float("default_float").unwrap_or(-0.0)),
        };
        values.push(node.elements("default_tensor")?.pop().unwrap_or(fallback));
        Ok(Self {
            positions,
            values: WideArray::from_elements(None, vec![values.len()], &values)?,
        })
    }
}

pub fn encode_labels(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let Dictionary { positions, values } = o.prepare(|| Dictionary::of(o.node, input.dtype))?;
    let default = values.len() - 1;
    let position = |cell| positions.get(&Key::of(&cell)).copied().unwrap_or(default);
    let picked: Vec<_> = input.cells().map(position).collect();
    Ok(vec![values.taken(input.shape.clone(), &picked)])
}

/// The keys that a node takes from a map.
pub fn vocabulary(node: Node<'_>) -> Result<Vec<String>> {
    let keys = node.first_of(&["string_vocabulary", "int64_vocabulary"])?;
    Ok(keys.iter().map(Element::to_string).collect())
}

/// A map comes as a row with a column for each key that any node takes from it.
pub fn vectorise_map(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let picked: &Vec<usize> = o.prepare(|| {
        let Grouping::Keys(keys) = &input.grouping else {
            return Err(Error::malformed("its input is no map"));
        };
        let positions: HashMap<_, _> = keys.iter().zip(0..).collect();
        let position = |key: &String| {
            let found = positions.get(key).copied();
            found.ok_or_else(|| Error::input(format!("its map has no key \"{key}\"")))
        };
        vocabulary(o.node)?.iter().map(position).collect()
    })?;
    Ok(vec![movement::along(input, 1, picked, &[picked.len()])?])
}
