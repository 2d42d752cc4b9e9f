//! `predict`.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::json;
use crate::api::serialise::by_name;
use crate::base::text::{pad, printable, width};
use crate::trees::predict::{Output, Outputs};
use crate::weights::Element;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Json,
    Csv,
    Table,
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
        Style::Json => rows.try_for_each(|row| json::line(out, &by_name(&row))),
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
