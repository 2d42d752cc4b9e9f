//! The prediction pane's work.

use std::path::PathBuf;
use std::sync::Arc;

use crate::app::rows::{Hints, Rows};
use crate::base::error::{Error, Result};
use crate::base::text::{counted, grouped};
use crate::trees::ensemble::Contributions;
use crate::trees::pipeline::Cell;
use crate::trees::predict::{Background, Output, Predictor, WhatIf};

/// The cells of a file that are held for stepping through.
const MAX_LOADED_CELLS: usize = 1 << 22;
/// Contributions are recomputed on each key, so more loaded rows than this are thinned out evenly.
const MAX_COMPARED_ROWS: usize = 1000;

/// The rows that contributions are measured against.
pub struct Baseline {
    background: Background,
    pub description: String,
}

pub struct Table {
    pub path: PathBuf,
    pub cells: Vec<Cell>,
    pub names: Option<Vec<String>>,
    pub notes: Vec<String>,
    pub baseline: Arc<Baseline>,
}

pub struct Answer {
    pub outputs: Vec<Output>,
    /// For each ensemble.
    pub features: Vec<Vec<f64>>,
}

pub enum Done {
    Answer(Result<Answer>),
    Contributions(Result<Vec<Contributions>>),
    /// With the column that was varied.
    WhatIf(usize, Result<WhatIf>),
    Rows(Result<Table>),
    Background(Result<Baseline>),
    Pinned(Result<Baseline>, Arc<[Cell]>),
}

#[derive(Clone)]
pub struct Question {
    pub predictor: Arc<Predictor>,
    pub row: Arc<[Cell]>,
    pub column: usize,
    pub baseline: Option<Arc<Baseline>>,
}

impl Question {
    pub fn answer(&self) -> Done {
        let outputs = self.predictor.run(&self.row).map(|outputs| outputs.row(0));
        Done::Answer(outputs.and_then(|outputs| {
            Ok(Answer {
                outputs,
                features: self.predictor.explain(&self.row, None)?.features,
            })
        }))
    }

    pub fn contributions(&self) -> Option<Done> {
        let explanation = self
            .predictor
            .explain(&self.row, Some(&self.baseline.as_ref()?.background));
        explanation
            .map_or_else(
                |error| Some(Err(error)),
                |explanation| explanation.contributions,
            )
            .map(Done::Contributions)
    }

    pub fn what_if(&self, superseded: &dyn Fn() -> bool) -> Option<Done> {
        Some(Done::WhatIf(
            self.column,
            self.predictor
                .what_if(&self.row, self.column, superseded)
                .transpose()?,
        ))
    }

    pub fn pin(&self) -> Done {
        Done::Pinned(
            self.predictor
                .background(&self.row)
                .map(|background| Baseline {
                    background,
                    description: "pinned row".into(),
                }),
            self.row.clone(),
        )
    }
}

pub struct RowsRequest {
    pub predictor: Arc<Predictor>,
    pub path: PathBuf,
    pub hints: Hints,
}

impl RowsRequest {
    /// Standard input and pipes would take the keyboard or never end.
    fn open(&self) -> Result<Rows<'static>> {
        if !self.path.metadata()?.is_file() {
            return Err(Error::input("this is not a file"));
        }
        Rows::new(
            std::fs::File::open(&self.path)?,
            &self.predictor,
            self.hints,
        )
    }

    fn table(&self) -> Result<Table> {
        let mut rows = self.open()?;
        let width = self.predictor.columns().len();
        let cells = rows.read(&self.predictor, MAX_LOADED_CELLS / width)?;
        let count = cells.len() / width;
        let cut = rows
            .next_record()?
            .map(|_| format!("only the first {} are loaded", counted(count, "row")));
        let notes = cut.into_iter().chain(rows.notes().cloned()).collect();
        let sample: Vec<_> = cells
            .chunks(width)
            .step_by(count.div_ceil(MAX_COMPARED_ROWS).max(1))
            .flatten()
            .cloned()
            .collect();
        if sample.is_empty() {
            return Err(Error::input("there are no rows"));
        }
        let background = self.predictor.background(&sample)?;
        let description = if background.rows < count {
            format!("{} of {}", grouped(background.rows), counted(count, "row"))
        } else {
            counted(count, "row")
        };
        Ok(Table {
            path: self.path.clone(),
            cells,
            names: rows.mapping.names,
            notes,
            baseline: Baseline {
                background,
                description,
            }
            .into(),
        })
    }

    pub fn rows(&self) -> Done {
        Done::Rows(self.table().map_err(|error| error.at(self.path.display())))
    }

    pub fn background(&self) -> Done {
        let background = self
            .open()
            .and_then(|mut rows| rows.background(&self.predictor))
            .map_err(|error| error.at(self.path.display()));
        Done::Background(background.map(|background| Baseline {
            description: counted(background.rows, "background row"),
            background,
        }))
    }
}
