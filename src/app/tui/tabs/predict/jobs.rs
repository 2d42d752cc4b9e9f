//! The Predict tab's work. Each kind has a thread, so a slow explanation does not hold the result
//! back.

use std::path::PathBuf;
use std::sync::Arc;

use crate::app::rows::{Hints, Rows};
use crate::app::tui::runtime::{Job, Worker};
use crate::base::error::{Error, Result};
use crate::base::text::{counted, grouped};
use crate::kernels::Cell;
use crate::trees::ensemble::Contributions;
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
    pub row_count: usize,
    pub names: Option<Vec<String>>,
    pub notes: Vec<String>,
    pub baseline: Arc<Baseline>,
}

pub struct Answer {
    pub row: Arc<[Cell]>,
    pub outputs: Vec<Output>,
    /// For each ensemble.
    pub features: Vec<Vec<f64>>,
}

pub struct Curve {
    /// The column that was varied.
    pub column: usize,
    pub what_if: Result<WhatIf>,
}

pub struct Pinned {
    pub row: Arc<[Cell]>,
    pub baseline: Arc<Baseline>,
}

pub enum PredictResult {
    Answer(Result<Answer>),
    Contributions(Result<Vec<Contributions>>),
    Curve(Curve),
    Pinned(Result<Pinned>),
    Table(Result<Table>),
    Background(Result<Baseline>),
}

pub enum RowQuery {
    Answer,
    Contributions(Option<Arc<Baseline>>),
    Curve { column: usize },
    Pin,
}

/// A query about one row.
pub struct RowJob {
    pub predictor: Arc<Predictor>,
    pub row: Arc<[Cell]>,
    pub query: RowQuery,
}

impl RowJob {
    fn answer(&self) -> Result<Answer> {
        let explanation = self.predictor.ensemble_inputs(&self.row, None)?;
        Ok(Answer {
            row: self.row.clone(),
            outputs: explanation.outputs.row(0),
            features: explanation.features,
        })
    }

    fn contributions(&self, baseline: &Baseline) -> Option<Result<Vec<Contributions>>> {
        let background = Some(&baseline.background);
        match self.predictor.ensemble_inputs(&self.row, background) {
            Ok(explanation) => explanation.contributions,
            Err(error) => Some(Err(error)),
        }
    }

    fn pin(&self) -> Result<Pinned> {
        let background = self.predictor.background_of_cells(&self.row)?;
        let baseline = Baseline {
            background,
            description: "pinned row".into(),
        };
        Ok(Pinned {
            row: self.row.clone(),
            baseline: baseline.into(),
        })
    }
}

impl Job for RowJob {
    type Output = PredictResult;

    fn perform(self, worker: &Worker<'_, PredictResult>) -> Option<PredictResult> {
        Some(match &self.query {
            RowQuery::Answer => PredictResult::Answer(self.answer()),
            RowQuery::Contributions(baseline) => {
                PredictResult::Contributions(self.contributions(baseline.as_ref()?)?)
            }
            &RowQuery::Curve { column } => {
                let is_cancelled = || worker.is_superseded();
                let what_if = self.predictor.what_if(&self.row, column, &is_cancelled);
                let what_if = what_if.transpose()?;
                PredictResult::Curve(Curve { column, what_if })
            }
            RowQuery::Pin => PredictResult::Pinned(self.pin()),
        })
    }

    fn queue_id(&self) -> usize {
        match self.query {
            RowQuery::Answer => 0,
            RowQuery::Contributions(_) => 1,
            RowQuery::Curve { .. } => 2,
            RowQuery::Pin => 3,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Purpose {
    Table,
    Background,
}

pub struct LoadRows {
    pub predictor: Arc<Predictor>,
    pub path: PathBuf,
    pub hints: Hints,
    pub purpose: Purpose,
}

impl LoadRows {
    /// Standard input and pipes would take the keyboard or never end.
    fn open(&self) -> Result<Rows<'static>> {
        if !self.path.metadata()?.is_file() {
            return Err(Error::input("this is not a file"));
        }
        let file = std::fs::File::open(&self.path)?;
        Rows::new(file, &self.predictor, self.hints)
    }

    fn table(&self) -> Result<Table> {
        let width = self.predictor.columns().len();
        let mut rows = self.open()?;
        let cells = rows.read(&self.predictor, MAX_LOADED_CELLS / width)?;
        let row_count = cells.len() / width;
        let mut notes = Vec::new();
        if rows.next_record()?.is_some() {
            let loaded = counted(row_count, "row");
            notes.push(format!("only the first {loaded} are loaded"));
        }
        notes.extend(rows.notes().cloned());
        if row_count == 0 {
            return Err(Error::input("there are no rows"));
        }

        let stride = row_count.div_ceil(MAX_COMPARED_ROWS);
        let sample = Vec::from_iter(cells.chunks(width).step_by(stride).flatten().cloned());
        let background = self.predictor.background_of_cells(&sample)?;
        let mut description = counted(row_count, "row");
        if background.rows < row_count {
            description = format!("{} of {description}", grouped(background.rows));
        }
        let baseline = Baseline {
            background,
            description,
        }
        .into();
        Ok(Table {
            path: self.path.clone(),
            cells,
            row_count,
            names: rows.mapping.names,
            notes,
            baseline,
        })
    }

    fn background(&self) -> Result<Baseline> {
        let background = self.open()?.background(&self.predictor)?;
        Ok(Baseline {
            description: counted(background.rows, "background row"),
            background,
        })
    }
}

impl Job for LoadRows {
    type Output = PredictResult;

    fn perform(self, _: &Worker<'_, PredictResult>) -> Option<PredictResult> {
        let in_file = |error: Error| error.at(self.path.display());
        Some(match self.purpose {
            Purpose::Table => PredictResult::Table(self.table().map_err(in_file)),
            Purpose::Background => PredictResult::Background(self.background().map_err(in_file)),
        })
    }

    fn queue_id(&self) -> usize {
        self.purpose as usize
    }
}
