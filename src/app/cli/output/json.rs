//! What all JSON output shares.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

pub use crate::api::serialise::{Metadata, Object, metadata};
use crate::ir::{Type, Value};

/// Also escapes the controls that JSON allows as they are but a terminal obeys.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        if !fragment.contains(crate::base::text::is_obeyed) {
            return out.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|c| {
            if crate::base::text::is_obeyed(c) {
                write!(out, "\\u{:04x}", u32::from(c))
            } else {
                write!(out, "{c}")
            }
        })
    }
}

fn value<W: Write + ?Sized>(out: &mut W, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(
        out,
        TerminalSafe,
    ))?)
}

pub fn line<W: Write + ?Sized>(out: &mut W, item: &impl Serialize) -> io::Result<()> {
    value(out, item)?;
    writeln!(out)
}

/// Streams a list, one item a line.
pub fn list(out: &mut dyn Write, items: impl Iterator<Item = impl Serialize>) -> io::Result<()> {
    let mut buffer = b"[".to_vec();
    for (index, item) in items.enumerate() {
        buffer.extend_from_slice(if index == 0 { b"\n" } else { b",\n" });
        value(&mut buffer, &item)?;
        out.write_all(&buffer)?;
        buffer.clear();
    }
    out.write_all(&buffer)?;
    writeln!(out, "\n]")
}

#[derive(Serialize)]
pub struct Port<'m> {
    name: &'m str,
    #[serde(flatten)]
    typed: Type,
}

impl<'m> Port<'m> {
    pub fn new(value: Value<'m>, typed: Type) -> Self {
        let name = value.name();
        Self { name, typed }
    }
}
