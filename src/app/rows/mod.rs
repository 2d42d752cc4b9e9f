//! Rows of input from CSV, as people save it.

mod conventions;
mod dialect;
mod header;
mod mapping;
mod records;

use std::io::Read;
use std::path::Path;

pub use mapping::Mapping;
pub use records::Record;
use records::Records;

use crate::base::error::{Error, Result};
use crate::kernels::Cell;
use crate::trees::predict::number::Decimal;
use crate::trees::predict::{Background, Predictor};

/// What the user says about a file, for when it cannot be told.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    pub header: Option<bool>,
    pub decimal: Option<Decimal>,
}

/// Streams the records that hold rows. [`Mapping::parse`] turns one into cells, on any thread.
pub struct Rows<'r> {
    records: Records<'r>,
    pub mapping: Mapping,

    notes: Vec<String>,
    /// The first line and the count of a run of records with only empty cells, and the record that
    /// ended the run.
    empty: (u64, u64),
    after_empty: Option<Record>,
    noted_empty: bool,
}

impl<'r> Rows<'r> {
    pub fn new(input: impl Read + Send + 'r, predictor: &Predictor, hints: Hints) -> Result<Self> {
        let mut records = Records::new(input, predictor.columns())?;
        let mut notes = Vec::new();
        if hints.header != Some(false) {
            conventions::adopt_comment(&mut records, predictor.columns());
            conventions::allow_for_row_names(&mut records, &mut notes);
        }
        conventions::note_comments(&records, &mut notes);
        let mapping = Mapping::detect(&mut records, predictor, hints, &mut notes)?;
        Ok(Self {
            records,
            mapping,
            notes,
            empty: (0, 0),
            after_empty: None,
            noted_empty: false,
        })
    }

    /// A record of empty cells is a row of missing values if more rows follow, and a spreadsheet's
    /// padding if not.
    pub fn next_record(&mut self) -> Result<Option<Record>> {
        while self.after_empty.is_none() {
            match self.records.next()? {
                Some(record) if record.is_blank() && self.mapping.least > 1 => {
                    self.empty = (
                        if self.empty.1 == 0 {
                            record.line
                        } else {
                            self.empty.0
                        },
                        self.empty.1 + 1,
                    );
                }
                Some(record) => {
                    // A spreadsheet writes a lone empty cell as a blank line.
                    if record.follows_blank
                        && record.len() == 1
                        && !std::mem::replace(&mut self.noted_empty, true)
                    {
                        self.notes.push(format!(
                            "line {}: blank lines are skipped; write NA for a missing value",
                            record.line - 1
                        ));
                    }
                    self.after_empty = Some(record);
                }
                None => {
                    if std::mem::take(&mut self.empty.1) > 0 {
                        self.notes.push(format!(
                            "line {}: the empty cells at the end were skipped; write NA for a row \
                             of missing values",
                            self.empty.0
                        ));
                    }
                    return Ok(None);
                }
            }
        }
        if self.empty.1 == 0 {
            return Ok(self.after_empty.take());
        }
        if !std::mem::replace(&mut self.noted_empty, true) {
            self.notes.push(format!(
                "line {}: a line of empty cells is read as a row of missing values",
                self.empty.0
            ));
        }
        self.empty = (self.empty.0 + 1, self.empty.1 - 1);
        Ok(Some(Record::blank(self.empty.0 - 1, self.mapping.least)))
    }

    /// What was assumed or looked odd in the rows so far, for the user to check.
    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.notes
            .iter()
            .chain(self.mapping.unseen.iter().filter_map(|note| note.get()))
            .chain(self.mapping.other_mark.get())
    }

    /// All the remaining rows, to measure contributions against.
    pub fn background(&mut self, predictor: &Predictor) -> Result<Background> {
        let cells = self.read(predictor, predictor.max_background_rows())?;
        if self.next_record()?.is_some() {
            return Err(Predictor::background_too_large());
        }
        predictor.background_of_cells(&cells)
    }

    /// The cells of up to `limit` more rows.
    pub fn read(&mut self, predictor: &Predictor, limit: usize) -> Result<Vec<Cell>> {
        let mut cells = Vec::new();
        for _ in 0..limit {
            let Some(record) = self.next_record()? else {
                break;
            };
            self.mapping.parse(predictor, &record, &mut cells)?;
        }
        Ok(cells)
    }
}

/// Opens a file of rows, or standard input for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if path == Path::new("-") {
        Ok(Box::new(std::io::stdin()))
    } else {
        Ok(Box::new(std::fs::File::open(path)?))
    }
}

pub struct TypedRow {
    pub cells: Vec<Cell>,
    /// What looked odd, such as a category that the model does not know.
    pub notes: Vec<String>,
}

/// One typed or pasted row, which may come with its header.
pub fn parse_row(text: &str, predictor: &Predictor, decimal: Option<Decimal>) -> Result<TypedRow> {
    let text = text.trim_matches(['\n', '\r', ' ']);
    let unwrapped = text
        .trim_start_matches(['[', '('])
        .trim_end_matches([']', ')']);
    let text = if text.starts_with(['[', '(']) && text.ends_with([']', ')']) {
        unwrapped
    } else {
        text
    };
    let hints = Hints {
        header: (!text.contains(['\n', '\r'])).then_some(false),
        decimal,
    };
    // A last row of empty cells would be taken for padding.
    if text.chars().all(|c| matches!(c, ',' | ' '))
        && text.matches(',').count() + 1 == predictor.columns().len()
    {
        let cells = predictor
            .columns()
            .iter()
            .map(|column| {
                column
                    .parse("", Decimal::Unknown)
                    .map_err(|error| error.at(column.name()))
            })
            .collect::<Result<_>>()?;
        return Ok(TypedRow {
            cells,
            notes: Vec::new(),
        });
    }
    let mut rows = Rows::new(text.as_bytes(), predictor, hints)?;
    let cells = rows.read(predictor, 2)?;
    if cells.len() != predictor.columns().len() {
        return Err(Error::input("expected exactly one row"));
    }
    let without_line = |note: &String| note.strip_prefix("line 1, ").unwrap_or(note).to_owned();
    Ok(TypedRow {
        cells,
        notes: rows.notes().map(without_line).collect(),
    })
}
