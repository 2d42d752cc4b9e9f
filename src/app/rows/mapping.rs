//! Which cell of a record feeds which column, and how its numbers are written.

use std::sync::{Arc, OnceLock};

use super::records::{Record, Records, Unsplit};
use super::{Hints, header};
use crate::base::error::{Error, Result};
use crate::base::text::{counted, some_of};
use crate::kernels::Cell;
use crate::trees::predict::number::{self, Decimal};
use crate::trees::predict::{Column, Predictor};

/// How far down a header may be.
const MAX_PREAMBLE: usize = 30;
/// The cell of a map's key that the header lacks. No record has it, so it reads as empty.
const ABSENT: usize = usize::MAX;

#[derive(Clone, Debug)]
pub struct Mapping {
    /// For each column, its cell.
    cells: Vec<usize>,
    /// How many cells a record must have, and how many it may fill.
    pub(super) least: usize,
    capacity: usize,
    decimal: Decimal,
    /// The cells are just the columns, in their order.
    is_in_order: bool,
    /// For each column, a note on one value that its encoder does not know. Clones share them.
    pub(super) unseen: Arc<[OnceLock<String>]>,
    /// Whether the decimal mark comes from the first rows, and a note on a later row that has the
    /// other.
    guesses_decimal: bool,
    pub(super) other_mark: Arc<OnceLock<String>>,
    /// The header's name for each column.
    pub names: Option<Vec<String>>,
}

/// Where the columns are in a file.
struct Layout {
    /// The number of records above the rows. If `has_header`, the header is the last of them.
    skipped: usize,
    has_header: bool,
    cells: Vec<usize>,
    capacity: usize,
}

impl Layout {
    /// `None` if no header names the inputs.
    fn by_name(
        sample: &[Record],
        columns: &[Column],
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        for (index, record) in sample.iter().enumerate().take(MAX_PREAMBLE) {
            let named = header::named_cells(record, columns)?;
            let cell = |(cell, column): (&Option<usize>, &Column)| {
                cell.or(column.is_key().then_some(ABSENT))
            };
            let cells: Option<Vec<_>> = named.iter().zip(columns).map(cell).collect();
            if let Some(cells) = cells
                && named.iter().any(Option::is_some)
            {
                let absent = cells.iter().zip(columns).filter(|&(&at, _)| at == ABSENT);
                let absent = some_of(absent.map(|(_, column)| column.name()));
                if !absent.is_empty() {
                    notes.push(format!(
                        "line {}: the header has no column for {absent}, which then counts as 0",
                        record.line
                    ));
                }
                return Ok(Some(Self {
                    skipped: index + 1,
                    has_header: true,
                    cells,
                    capacity: record.len(),
                }));
            }
            // Rows have begun.
            let is_number = |at| number::parse(&record.label(at), Decimal::Point).is_ok();
            if record.len() >= columns.len()
                && (0..record.len()).all(is_number)
                && !record.is_blank()
            {
                break;
            }
        }
        Ok(None)
    }

    fn by_position(
        sample: &[Record],
        predictor: &Predictor,
        hints: Hints,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let columns = predictor.columns();
        let takes = columns.len();
        let (skipped, has_header) = header::preamble(sample, columns, hints.header, notes)?;
        if hints.header != Some(true) {
            header::note_ambiguous_lines(&sample[..skipped], has_header, columns, notes);
        }
        let header = has_header.then(|| &sample[skipped - 1]);
        let index_cells = header.map_or(0, header::index_cells);
        let wanted = index_cells + takes;
        let takes_wider = predictor.takes_wider_rows();
        let capacity = if takes_wider { usize::MAX } else { wanted };
        if let Some(header) = header {
            header::check_positions(header, columns, index_cells)?;
            if !(wanted..=capacity).contains(&header.filled_len()) {
                let has = counted(header.filled_len() - index_cells, "column");
                return Err(Error::input(format!(
                    "line {}: the header has {has}, but the model takes {takes} and does not name \
                     them this way",
                    header.line
                )));
            }
            if takes > 1 && !columns[0].name().ends_with(']') {
                notes.push(format!(
                    "line {}: the header does not name all the inputs, so the columns are taken \
                     in order",
                    header.line
                ));
            }
        }
        let mut rows = sample[skipped..].iter();
        if takes_wider && let Some(record) = rows.find(|record| record.filled_len() > wanted) {
            let names =
                header.map(|header| some_of((index_cells..wanted).map(|at| header.label(at))));
            notes.push(format!(
                "line {}: the model does not say how many columns it takes, and its trees read \
                 the first {takes}{}",
                record.line,
                names.map(|names| format!(" ({names})")).unwrap_or_default()
            ));
        }
        Ok(Self {
            skipped,
            has_header,
            cells: (index_cells..wanted).collect(),
            capacity,
        })
    }
}

impl Mapping {
    /// Leaves `records` at the first row.
    pub(super) fn detect(
        records: &mut Records<'_>,
        predictor: &Predictor,
        hints: Hints,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let columns = predictor.columns();
        let sample = &*records.ahead.make_contiguous();
        if sample.is_empty() {
            return Err(Error::input("there are no rows"));
        }
        let by_name = match hints.header {
            Some(false) => None,
            _ => Layout::by_name(sample, columns, notes)?,
        };
        let Layout {
            skipped,
            has_header,
            cells,
            capacity,
        } = match by_name {
            Some(layout) => layout,
            None => Layout::by_position(sample, predictor, hints, notes)?,
        };
        let names = has_header.then(|| {
            let name = |(&at, column): (&usize, &Column)| match at {
                ABSENT => column.name().into(),
                _ => sample[skipped - 1].label(at),
            };
            cells.iter().zip(columns).map(name).collect()
        });
        let numeric = || {
            cells
                .iter()
                .zip(columns)
                .filter(|(_, column)| !column.is_text())
        };
        let marks = || {
            sample[skipped..].iter().flat_map(|record| {
                numeric().filter_map(|(&at, _)| number::evidence(record.cell(at)))
            })
        };
        let decimal = match (
            marks().any(|mark| mark == Decimal::Point),
            marks().any(|mark| mark == Decimal::Comma),
        ) {
            (true, true) => Decimal::Mixed,
            (false, true) => Decimal::Comma,
            (true, false) if records.dialect.delimiter == b',' => Decimal::Point,
            (false, false) if records.dialect.delimiter == b';' => Decimal::Mixed,
            _ => Decimal::Unknown,
        };
        let least = cells
            .iter()
            .filter(|&&at| at != ABSENT)
            .map(|at| at + 1)
            .chain(has_header.then(|| sample[skipped - 1].filled_len()))
            .max()
            .unwrap_or(0);
        if skipped == sample.len() {
            notes.push("there are no rows under the header".into());
        }
        records.ahead.drain(..skipped);
        Ok(Self {
            is_in_order: cells.iter().copied().eq(0..least),
            cells,
            least,
            capacity,
            unseen: columns.iter().map(|_| OnceLock::new()).collect(),
            decimal: hints.decimal.unwrap_or(decimal),
            guesses_decimal: hints.decimal.is_none(),
            other_mark: Arc::default(),
            names,
        })
    }

    fn check_mark(&self, record: &Record, at: usize) {
        let (other, name, meaning) = match self.decimal {
            Decimal::Point | Decimal::Unknown => (Decimal::Comma, "comma", "1.25"),
            Decimal::Comma => (Decimal::Point, "point", "1250"),
            Decimal::Mixed => return,
        };
        let text = record.cell(at).trim();
        if self.guesses_decimal
            && self.other_mark.get().is_none()
            && number::evidence(text) == Some(other)
        {
            self.other_mark.get_or_init(|| {
                format!(
                    "line {}: {text} has a decimal {name}, unlike the first rows, where 1.250 was \
                     read as {meaning}; see --decimal",
                    record.line
                )
            });
        }
    }

    /// Splits and parses in one pass. `None` at the first cell that is no plain number.
    fn parse_plain(&self, columns: &[Column], line: &Unsplit, row: &mut Vec<Cell>) -> Option<()> {
        let mut rest = line.text.strip_suffix(b"\r").unwrap_or(&line.text);
        let (last, others) = columns.split_last()?;
        for column in others {
            let (cell, after) = column.parse_start(rest, self.decimal)?;
            rest = after.strip_prefix(&[line.delimiter])?;
            row.push(cell);
        }
        row.push(last.parse_plain(rest, self.decimal)?);
        Some(())
    }

    /// Appends one cell for each column, or nothing if the record is no valid row.
    pub fn parse(&self, predictor: &Predictor, record: &Record, row: &mut Vec<Cell>) -> Result<()> {
        let start = row.len();
        if self.is_in_order
            && let Some(line) = record.unsplit()
        {
            if self.parse_plain(predictor.columns(), line, row).is_some() {
                return Ok(());
            }
            row.truncate(start);
        }
        if record.len() < self.least
            || record.len() > self.capacity && record.filled_len() > self.capacity
        {
            return Err(Error::input(format!(
                "line {}: found {}, but expected {}",
                record.line,
                counted(record.len(), "value"),
                self.least
            )));
        }
        for ((&at, column), unseen) in self
            .cells
            .iter()
            .zip(predictor.columns())
            .zip(&*self.unseen)
        {
            if let Some(cell) = column.parse_plain(record.bytes(at), self.decimal) {
                row.push(cell);
                continue;
            }
            match parse_cell(record.cell(at), column, self.decimal) {
                Ok(cell) => {
                    if !column.is_text() {
                        self.check_mark(record, at);
                    }
                    if let Cell::Text(text) = &cell
                        && !column.categories().is_empty()
                        && !column.knows(text)
                    {
                        unseen.get_or_init(|| {
                            format!(
                                "line {}, column {} ({}): \"{}\" is not a category that the model \
                                 knows",
                                record.line,
                                at + 1,
                                column.name(),
                                crate::base::text::clip(text, 60)
                            )
                        });
                    }
                    row.push(cell);
                }
                Err(error) => {
                    row.truncate(start);
                    return Err(error.at(format_args!(
                        "line {}, column {} ({})",
                        record.line,
                        at + 1,
                        column.name()
                    )));
                }
            }
        }
        Ok(())
    }
}

fn parse_cell(text: &str, column: &Column, decimal: Decimal) -> Result<Cell> {
    // The decoder puts this in the place of bytes that it cannot read.
    if text.contains(char::REPLACEMENT_CHARACTER) && !column.knows(text) {
        return Err(Error::input(
            "the text is not UTF-8; save the file as UTF-8",
        ));
    }
    column.parse(text, decimal)
}
