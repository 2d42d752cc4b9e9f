//! `predict`.

use std::fmt::Write as _;
use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::json::{self, Object, Scalar};
use crate::base::text::{pad, printable, width};
use crate::trees::predict::{Output, Outputs};
use crate::weights::Element;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Json,
    Csv,
    Table,
}

pub struct OutputJson<'o> {
    shape: &'o [usize],
    keys: Option<&'o [String]>,
    item_shapes: Option<&'o [Vec<usize>]>,
    elements: &'o [Element],
}

impl<'o> OutputJson<'o> {
    fn plain(shape: &'o [usize], elements: &'o [Element]) -> Self {
        Self {
            shape,
            keys: None,
            item_shapes: None,
            elements,
        }
    }
}

impl Serialize for OutputJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(shapes) = self.item_shapes {
            let mut rest = self.elements;
            return serializer.collect_seq(shapes.iter().map(|shape| {
                let elements = rest.split_off(..crate::base::index::count(shape));
                OutputJson::plain(shape, elements.unwrap_or_default())
            }));
        }
        match (self.keys, self.shape.split_first()) {
            (Some(keys), _) => {
                serializer.collect_map(keys.iter().zip(self.elements.iter().map(Scalar)))
            }
            (None, None) => self.elements.first().map(Scalar).serialize(serializer),
            (None, Some((&len, shape))) => {
                let each = self.elements.len() / len.max(1);
                serializer.collect_seq(
                    (0..len)
                        .map(|at| OutputJson::plain(shape, &self.elements[at * each..][..each])),
                )
            }
        }
    }
}

pub fn row_json(outputs: &[Output]) -> Object<&str, OutputJson<'_>> {
    Object(
        outputs
            .iter()
            .map(|output| {
                (
                    output.name(),
                    OutputJson {
                        shape: output.shape(),
                        keys: output.keys(),
                        item_shapes: output.item_shapes(),
                        elements: output.elements(),
                    },
                )
            })
            .collect(),
    )
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn inert(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse::<f64>().is_ok_and(f64::is_finite);
    format!("{}{}", if is_formula { "'" } else { "" }, printable(text))
}

/// `first` asks for the headings too.
pub fn write(out: &mut Vec<u8>, outputs: &Outputs, style: Style, first: bool) -> io::Result<()> {
    let mut rows = (0..outputs.rows()).map(|row| outputs.row(row)).peekable();
    let titles: Vec<_> = rows
        .peek()
        .map(|row| Output::headings(row).collect())
        .unwrap_or_default();
    match style {
        Style::Json => rows.try_for_each(|row| json::line(out, &row_json(&row))),
        Style::Csv => {
            let mut csv = csv::Writer::from_writer(out);
            if first && !titles.is_empty() {
                csv.write_record(titles.iter().map(|title| inert(title)))?;
            }
            let mut cell = String::new();
            for row in 0..outputs.rows() {
                for element in outputs.elements(row) {
                    cell.clear();
                    let _ = if let Element::Text(text) = &element {
                        cell.write_str(&inert(text))
                    } else {
                        write!(cell, "{element}")
                    };
                    csv.write_field(&cell)?;
                }
                csv.write_record(None::<&str>)?;
            }
            csv.flush()
        }
        Style::Table => {
            let mut line = |cells: Vec<String>| {
                let padded = cells
                    .iter()
                    .zip(&titles)
                    .map(|(cell, title)| pad(&printable(cell), width(title).max(14)));
                writeln!(out, "{}", crate::base::text::join(padded, "  ").trim_end())
            };
            if first && !titles.is_empty() {
                line(titles.clone())?;
            }
            rows.try_for_each(|row| {
                line(
                    row.iter()
                        .flat_map(Output::elements)
                        .map(Element::to_string)
                        .collect(),
                )
            })
        }
    }
}
