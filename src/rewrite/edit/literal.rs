//! Numbers, strings and nested lists as people type them, to and from attributes and tensors.

use std::str::Chars;

use crate::base::error::{Error, Result};
use crate::base::index::product;
use crate::base::text::{counted, decode, join, suggestion};
use crate::formats::onnx::encode::NewAttribute;
use crate::ir::{AttributeValue, DType, Model, Tensor};
use crate::weights::{Array, Element};

const MAX_DEPTH: usize = 64;
/// Longer values are not offered for editing as text.
const MAX_SPELLED_ITEMS: usize = 128;

/// The items in order, and the length of the lists at each depth. A bare item has no lists.
struct Literal {
    dims: Vec<i64>,
    items: Vec<String>,
}

/// The number that the next `digits` characters spell in hexadecimal.
fn hexadecimal(characters: &mut Chars<'_>, digits: usize) -> Option<u32> {
    (0..digits).try_fold(0, |code, _| {
        Some(code << 4 | characters.next()?.to_digit(16)?)
    })
}

/// JSON spells a character above U+FFFF as two escapes.
fn code_point(characters: &mut Chars<'_>, digits: usize) -> Option<char> {
    let code = hexadecimal(characters, digits)?;
    if !(0xd800..0xdc00).contains(&code) {
        return char::from_u32(code);
    }
    *characters = characters.as_str().strip_prefix("\\u")?.chars();
    let units = [code, hexadecimal(characters, 4)?].map(|unit| unit as u16);
    char::decode_utf16(units).next()?.ok()
}

/// What follows a backslash, as in JSON and Python. Before any other letter the backslash stays, as
/// in the pattern `\d+`.
fn escaped(characters: &mut Chars<'_>) -> Result<char> {
    let before = characters.clone();
    let digits = match characters.next() {
        Some(plain @ ('\\' | '/' | '"' | '\'')) => return Ok(plain),
        Some('b') => return Ok('\x08'),
        Some('f') => return Ok('\x0c'),
        Some('n') => return Ok('\n'),
        Some('r') => return Ok('\r'),
        Some('t') => return Ok('\t'),
        Some('x') => 2,
        Some('u') => 4,
        Some('U') => 8,
        _ => {
            *characters = before;
            return Ok('\\');
        }
    };
    code_point(characters, digits).ok_or_else(|| {
        let typed: String = before.take(1 + digits).collect();
        Error::input(format!("\\{typed} is no character; a backslash is \\\\"))
    })
}

/// Takes one item from the front of `rest`.
fn item(rest: &mut &str) -> Result<String> {
    let Some(quote) = rest.chars().next().filter(|c| matches!(c, '"' | '\'')) else {
        let end = rest.find(|c: char| c.is_whitespace() || ",[]()".contains(c));
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        *rest = after;
        return Ok(word.into());
    };
    let mut text = String::new();
    let mut characters = rest[1..].chars();
    while let Some(c) = characters.next() {
        match c {
            '\\' => text.push(escaped(&mut characters)?),
            _ if c == quote => {
                *rest = characters.as_str();
                return Ok(text);
            }
            _ => text.push(c),
        }
    }
    Err(Error::input("a quote is never closed"))
}

fn parse(text: &str) -> Result<Literal> {
    let uneven = || Error::input("the lists differ in length or depth");
    // The lengths of the lists that are open, under one for the text as a whole.
    let mut open = vec![0];
    let mut lengths = [None; MAX_DEPTH];
    let mut items = Vec::new();
    let mut item_depth = None;
    let mut rest = text.trim_start();
    let mut wants_item = true;
    while let Some(c) = rest.chars().next() {
        let depth = open.len() - 1;
        match c {
            ',' if wants_item => return Err(Error::input("an item is missing before a comma")),
            ',' => {}
            '[' | '(' if depth == MAX_DEPTH => {
                return Err(Error::limit(format!("lists may nest {MAX_DEPTH} deep")));
            }
            '[' | '(' => {
                open[depth] += 1;
                open.push(0);
            }
            ']' | ')' if depth == 0 => return Err(Error::input("a bracket is never opened")),
            ']' | ')' if *lengths[depth - 1].get_or_insert(open[depth]) != open[depth] => {
                return Err(uneven());
            }
            ']' | ')' => open.truncate(depth),
            _ if *item_depth.get_or_insert(depth) != depth => return Err(uneven()),
            _ => {
                open[depth] += 1;
                items.push(item(&mut rest)?);
            }
        }
        wants_item = matches!(c, ',' | '[' | '(');
        rest = rest[usize::from(",[]()".contains(c))..].trim_start();
    }
    let [outermost] = open[..] else {
        return Err(Error::input("a bracket is never closed"));
    };
    if outermost == 0 {
        return Err(Error::input("there is no value; an empty list is []"));
    }
    let mut dims: Vec<_> = lengths.into_iter().flatten().collect();
    if outermost > 1 {
        dims.insert(0, outermost);
    }
    if product(&dims) != Some(items.len() as u64) {
        return Err(uneven());
    }
    Ok(Literal { dims, items })
}

fn integer(text: &str) -> Result<i128> {
    match text.to_lowercase().as_str() {
        "true" => Ok(1),
        "false" => Ok(0),
        digits => digits
            .trim_end_matches(".0")
            .parse()
            .map_err(|_| Error::input(format!("\"{text}\" is not a whole number"))),
    }
}

fn integer_of(dtype: DType, text: &str) -> Result<i64> {
    let value = integer(text)?;
    let fits = if dtype == DType::UInt64 {
        u64::try_from(value).is_ok()
    } else {
        i128::from(dtype.wrap(value as i64)) == value
    };
    if fits {
        Ok(value as i64)
    } else {
        Err(Error::input(format!("{text} does not fit {dtype}")))
    }
}

fn float_of(dtype: DType, text: &str) -> Result<f64> {
    let value: f64 = text
        .parse()
        .map_err(|_| Error::input(format!("\"{text}\" is not a number")))?;
    let stored = dtype.round(value);
    if value.is_finite() && !stored.is_finite() {
        Err(Error::input(format!("{text} does not fit {dtype}")))
    } else {
        Ok(stored)
    }
}

/// The array keeps the dims `old` if a flat list fills them.
pub fn array(dtype: DType, old: &[i64], text: &str) -> Result<Array> {
    let Literal { dims, items } = parse(text)?;
    let fills_old = product(old) == Some(items.len() as u64);
    let dims = if fills_old && dims.len() <= old.len().min(1) {
        old.to_vec()
    } else {
        dims
    };
    if dtype == DType::String {
        return Ok(Array::of_strings(dims, items.iter().collect()));
    }
    let unsupported = || Error::unsupported(format!("elements of {dtype} cannot be typed in"));
    if dtype.is_integral() && dtype.bits() >= 8 {
        let integers = items.iter().map(|item| integer_of(dtype, item));
        let integers: Vec<_> = integers.collect::<Result<_>>()?;
        return Ok(Array::of_integers(dtype, dims, &integers));
    }
    if !items.is_empty() && (!dtype.is_float() || dtype.bits() < 16) {
        return Err(unsupported());
    }
    let floats = items.iter().map(|item| float_of(dtype, item));
    Array::of_numbers(dtype, dims, floats.collect::<Result<Vec<_>>>()?.into_iter())
        .ok_or_else(unsupported)
}

/// An element type by any of its names, such as `float32`, `f32` or `FLOAT`.
pub fn dtype(text: &str) -> Result<DType> {
    let text = text.trim();
    let is_named = |dtype: &DType| {
        [dtype.name(), dtype.short_name()]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(text))
    };
    let own = DType::all().find(is_named);
    own.or_else(|| DType::from_onnx_name(text)).ok_or_else(|| {
        let close = suggestion(text, DType::all().map(DType::name));
        Error::input(format!(
            "\"{text}\" is no element type, such as float16 or int32{close}"
        ))
    })
}

fn guessed_kind(text: &str) -> &'static str {
    let Ok(Literal { dims, items }) = parse(text) else {
        return "string";
    };
    let all = |parses: fn(&str) -> bool| {
        !text.contains(['"', '\'']) && items.iter().all(|item| parses(item))
    };
    let is_list = usize::from(!dims.is_empty());
    if all(|item| item.parse::<i64>().is_ok()) {
        ["int", "ints"][is_list]
    } else if all(|item| item.parse::<f64>().is_ok()) {
        ["float", "floats"][is_list]
    } else {
        ["string", "strings"][usize::from(text.trim_start().starts_with('['))]
    }
}

/// `kind` is spelled as by [`AttributeValue::type_name`].
pub fn attribute(kind: Option<&str>, text: &str) -> Result<NewAttribute> {
    let kind = kind.unwrap_or_else(|| guessed_kind(text));
    let text = text.trim();
    let items = || parse(text).map(|literal| literal.items);
    let one = || {
        let [item] = items()?.try_into().map_err(|items: Vec<_>| {
            let given = counted(items.len(), "item");
            Error::input(format!("it takes one {kind}, not {given}"))
        })?;
        Ok::<_, Error>(item)
    };
    let int = |item: &String| {
        // Element types go by their numbers, which nobody remembers.
        let named = (1..64).find(|&code| {
            DType::from_onnx(code)
                .is_some_and(|dtype| [dtype.name(), dtype.short_name()].contains(&item.as_str()))
        });
        let named = named.or_else(|| Some(DType::from_onnx_name(item)?.onnx_code().into()));
        named.map_or_else(|| integer_of(DType::Int64, item), Ok)
    };
    let float = |item: &String| float_of(DType::Float32, item).map(|value| value as f32);
    Ok(match kind {
        "float" => NewAttribute::Float(float(&one()?)?),
        "int" => NewAttribute::Int(int(&one()?)?),
        "string" if text.starts_with(['"', '\'']) => NewAttribute::String(one()?.into()),
        "string" => NewAttribute::String(text.into()),
        "tensor" if guessed_kind(text).starts_with("int") => {
            NewAttribute::Tensor(array(DType::Int64, &[], text)?)
        }
        "tensor" => NewAttribute::Tensor(array(DType::Float32, &[], text)?),
        "floats" => NewAttribute::Floats(items()?.iter().map(float).collect::<Result<_>>()?),
        "ints" => NewAttribute::Ints(items()?.iter().map(int).collect::<Result<_>>()?),
        "strings" => NewAttribute::Strings(items()?.iter().collect()),
        other => {
            return Err(Error::unsupported(format!(
                "an attribute of the kind {other} cannot be typed in"
            )));
        }
    })
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn list(items: impl ExactSizeIterator<Item = String>) -> Option<String> {
    (items.len() <= MAX_SPELLED_ITEMS).then(|| format!("[{}]", join(items, ", ")))
}

/// The text that gives this tensor again, if it is small and readable.
pub fn spell_tensor(tensor: Tensor<'_>) -> Option<String> {
    let count = tensor.element_count()?;
    if count > MAX_SPELLED_ITEMS as u64 {
        return None;
    }
    let elements = tensor.elements(0..count).ok()?;
    let mut items = elements.iter().map(|element| match element {
        Element::Text(text) => quoted(text),
        _ => element.to_string(),
    });
    if tensor.dims().is_empty() {
        items.next()
    } else {
        list(items)
    }
}

/// The text that gives this attribute again, if there is a short one.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub fn spell_attribute(model: &Model, value: AttributeValue<'_>) -> Option<String> {
    match value {
        AttributeValue::Int(value) => Some(value.to_string()),
        AttributeValue::Float(value) => Some(Element::Float(value).to_string()),
        AttributeValue::String(bytes) => str::from_utf8(bytes)
            .ok()
            .filter(|text| text.len() < 1024)
            .map(quoted),
        AttributeValue::Ints(items) => list(items.iter().map(i64::to_string)),
        AttributeValue::Floats(items) => {
            list(items.iter().map(|&item| Element::Float(item).to_string()))
        }
        AttributeValue::Strings(items) => list(items.iter().map(|item| quoted(&decode(item)))),
        AttributeValue::Tensor(id) => spell_tensor(model.tensor(id)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn lists_are_read_as_people_type_them() {
        for (text, dims, items) in [
            ("[0,0,12,32]", &[4][..], "0|0|12|32"),
            (" 0, -1 ", &[2], "0|-1"),
            ("[ 1  2 ]", &[2], "1|2"),
            ("(3,)", &[1], "3"),
            ("[[1, 2], [3, 4]]", &[2, 2], "1|2|3|4"),
            ("[]", &[0], ""),
            ("7", &[], "7"),
            (r#"['a, b', "c\"é"]"#, &[2], "a, b|c\"é"),
            (r#""caf\u00e9\n\ud83d\ude00""#, &[], "café\n😀"),
            (r"'\x41\t\U0001F600\\n'", &[], "A\t😀\\n"),
            (r"'\d+'", &[], r"\d+"),
        ] {
            let literal = parse(text).unwrap();
            assert_eq!(
                (&literal.dims[..], literal.items.join("|").as_str()),
                (dims, items),
                "{text}"
            );
        }
        for text in [
            "",
            "[1",
            "1]",
            "[1,,2]",
            "[[1],[2,3]]",
            "[[1],2]",
            "[[],1]",
            "'a",
            r"'\u12'",
            r"'\ud83d'",
            &"[".repeat(99),
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
