//! The typed row, and all that has been worked out for it.

use std::cmp::Ordering;
use std::path::PathBuf;
use std::sync::Arc;

use hashbrown::HashMap;

use super::jobs::{
    Answer, Baseline, Curve, LoadRows, Pinned, PredictResult, Purpose, RowJob, RowQuery, Table,
};
use super::trees::{Evaluation, Trees};
use crate::app::rows::Hints;
use crate::app::tui::component::Context;
use crate::app::tui::options::Options;
use crate::app::tui::session::Change;
use crate::app::tui::widgets::cursor::Cursor;
use crate::app::tui::widgets::field::Field;
use crate::base::error::Result;
use crate::kernels::Cell;
use crate::trees::ensemble::{Contributions, Summary};
use crate::trees::predict::number::Decimal;
use crate::trees::predict::{Column, Output, Predictor};

/// One raw score of one ensemble.
#[derive(Clone, Copy)]
pub struct ScoreId {
    pub ensemble: usize,
    pub index: usize,
}

/// The contribution of one player, which is a column or a feature, to a score.
#[derive(Clone, Copy)]
pub struct Contribution {
    pub player: usize,
    pub amount: f64,
}

pub struct Prediction {
    pub predictor: Arc<Predictor>,
    pub summaries: Vec<Summary>,
    pub hints: Hints,

    pub fields: Vec<Field>,
    /// What each field held when it was last valid.
    pub row: Vec<Cell>,
    pub cursor: Cursor,

    pub answer: Option<Answer>,
    /// Why the graph could not run on the row. The last answer stays.
    pub failure: Option<String>,
    pub result_cursor: Cursor,
    pub contributions: Option<Result<Vec<Contributions>>>,
    pub contributions_cursor: Cursor,
    pub curve: Option<Curve>,
    pub trees: Trees,
    /// The score that the user chose to explain.
    pub chosen: Option<ScoreId>,

    pub table: Option<Table>,
    /// The row of the table that was last put into the fields.
    pub table_row: usize,
    /// The table is being read again for a new version of the model, and must leave the fields as
    /// they are.
    pub is_resuming: bool,
    background: Option<Arc<Baseline>>,
    pub pinned: Option<Pinned>,
    /// Asks for the path of a CSV file.
    pub prompt: Option<Field>,
}

fn initial(column: &Column) -> Cell {
    let first = column.categories().first();
    let text = first.map(ToString::to_string).unwrap_or_default();
    column.parse(&text, Decimal::Point).unwrap_or(Cell::Int(0))
}

impl Prediction {
    pub fn new(
        predictor: Arc<Predictor>,
        options: &Options,
        previous: Option<Box<Self>>,
        cx: &mut Context<'_>,
    ) -> Self {
        let forests = predictor.ensembles().map(|(_, ensemble)| &ensemble.forest);
        let mut prediction = Self {
            summaries: forests.map(|forest| forest.summary()).collect(),
            predictor,
            hints: options.hints,
            fields: Vec::new(),
            row: Vec::new(),
            cursor: Cursor::default(),
            answer: None,
            failure: None,
            result_cursor: Cursor::default(),
            contributions: None,
            contributions_cursor: Cursor::default(),
            curve: None,
            trees: Trees::default(),
            chosen: None,
            table: None,
            table_row: 0,
            is_resuming: false,
            background: None,
            pinned: None,
            prompt: None,
        };
        prediction.fill(prediction.predictor.columns().iter().map(initial).collect());
        let rows = match previous {
            Some(previous) => prediction.resume(*previous, cx),
            None => options.rows.clone(),
        };
        prediction.recompute(cx);
        if let Some(path) = rows {
            prediction.load(path, Purpose::Table, cx);
        }
        if let Some(path) = options.background.clone() {
            prediction.load(path, Purpose::Background, cx);
        }
        prediction
    }

    /// Takes over what was typed for an earlier version of the model, column by column. Returns its
    /// file of rows.
    fn resume(&mut self, previous: Self, cx: &mut Context<'_>) -> Option<PathBuf> {
        if let Some(row) = previous
            .pinned
            .and_then(|pinned| self.remapped(&previous.predictor, &pinned.row))
        {
            cx.run(RowJob {
                row,
                ..self.row_job(RowQuery::Pin)
            });
        }
        let names = previous.predictor.column_names();
        let mut typed: HashMap<_, _> = names.into_iter().zip(previous.fields).collect();
        for (index, name) in self.predictor.column_names().iter().enumerate() {
            if let Some(field) = typed.remove(name) {
                self.fields[index] = field;
                self.parse_field(index);
            }
        }
        self.cursor = previous.cursor;
        self.cursor.keep_within(self.fields.len());
        self.table_row = previous.table_row;
        self.is_resuming = previous.table.is_some();
        previous.table.map(|table| table.path)
    }

    /// A row of an earlier version of the model, if it has a valid value for each column of this
    /// one.
    fn remapped(&self, previous: &Predictor, row: &[Cell]) -> Option<Arc<[Cell]>> {
        let cells = previous.columns().iter().zip(row);
        let texts = cells.map(|(column, cell)| column.spell(cell));
        let texts: HashMap<_, _> = previous.column_names().into_iter().zip(texts).collect();
        let names = self.predictor.column_names();
        let columns = names.into_iter().zip(self.predictor.columns());
        columns
            .map(|(name, column)| column.parse(texts.get(&name)?, Decimal::Point).ok())
            .collect()
    }

    pub fn load(&self, path: PathBuf, purpose: Purpose, cx: &mut Context<'_>) {
        cx.change(Change::Protect(path.clone()));
        cx.run(LoadRows {
            predictor: self.predictor.clone(),
            path,
            hints: self.hints,
            purpose,
        });
    }

    pub fn row_job(&self, query: RowQuery) -> RowJob {
        RowJob {
            predictor: self.predictor.clone(),
            row: self.row.as_slice().into(),
            query,
        }
    }

    /// Starts all that depends on the row.
    pub fn recompute(&self, cx: &mut Context<'_>) {
        cx.run(self.row_job(RowQuery::Answer));
        cx.run(self.row_job(RowQuery::Contributions(self.baseline().cloned())));
        self.recompute_curve(cx);
    }

    pub fn recompute_curve(&self, cx: &mut Context<'_>) {
        let column = self.cursor.index;
        cx.run(self.row_job(RowQuery::Curve { column }));
    }

    pub fn take(&mut self, found: PredictResult, cx: &mut Context<'_>) {
        match found {
            PredictResult::Answer(Ok(answer)) => {
                self.answer = Some(answer);
                self.failure = None;
                self.list_paths();
            }
            PredictResult::Answer(Err(error)) => self.failure = Some(error.to_string()),
            PredictResult::Contributions(contributions) => self.contributions = Some(contributions),
            PredictResult::Curve(curve) => self.curve = Some(curve),
            PredictResult::Table(Ok(table)) => self.take_table(table, cx),
            PredictResult::Table(Err(error)) => {
                self.prompt.get_or_insert_default().error = Some(error.to_string())
            }
            PredictResult::Background(Err(error)) | PredictResult::Pinned(Err(error)) => {
                self.contributions = Some(Err(error))
            }
            PredictResult::Background(Ok(baseline)) => {
                self.background = Some(baseline.into());
                self.recompute(cx);
            }
            PredictResult::Pinned(Ok(pinned)) => {
                self.pinned = Some(pinned);
                self.recompute(cx);
            }
        }
    }

    fn take_table(&mut self, table: Table, cx: &mut Context<'_>) {
        let names = table.names.clone();
        let names = names.unwrap_or_else(|| self.predictor.column_names());
        cx.change(Change::NameColumns(names));
        if let Some(note) = table.notes.first() {
            cx.notify(note);
        }
        self.prompt = None;
        self.table_row = self.table_row.min(table.row_count - 1);
        self.table = Some(table);
        if !std::mem::take(&mut self.is_resuming) {
            self.pinned = None;
            self.fill_from_table(0);
        }
        self.recompute(cx);
    }

    pub fn fill(&mut self, row: Vec<Cell>) {
        let columns = self.predictor.columns().iter();
        self.fields = columns
            .zip(&row)
            .map(|(column, cell)| Field::new(column.spell(cell)))
            .collect();
        self.row = row;
    }

    pub fn fill_from_table(&mut self, index: usize) {
        if let Some(table) = &self.table
            && let Some(row) = table.cells.chunks(self.row.len()).nth(index)
        {
            self.table_row = index;
            self.fill(row.to_vec());
        }
    }

    /// Returns whether the field is valid.
    pub fn parse_field(&mut self, index: usize) -> bool {
        let field = &mut self.fields[index];
        let parsed = self.predictor.columns()[index]
            .parse(field.text(), self.hints.decimal.unwrap_or(Decimal::Unknown));
        field.error = parsed.as_ref().err().map(ToString::to_string);
        parsed.map(|cell| self.row[index] = cell).is_ok()
    }

    pub fn baseline(&self) -> Option<&Arc<Baseline>> {
        let pinned = self.pinned.as_ref().map(|pinned| &pinned.baseline);
        let loaded = self.table.as_ref().map(|table| &table.baseline);
        pinned.or(self.background.as_ref()).or(loaded)
    }

    /// The column of the selected field.
    pub fn column(&self) -> &Column {
        &self.predictor.columns()[self.cursor.index]
    }

    pub fn is_typing(&self) -> bool {
        self.fields[self.cursor.index].editing
    }

    /// The score being explained: the user's choice, else that of the predicted class.
    pub fn score(&self) -> ScoreId {
        let head = &self.predictor.ensemble(0).head;
        let likeliest = self
            .likeliest()
            .filter(|&class| head.labels.len() > 2 && class < head.targets);
        self.chosen.unwrap_or(ScoreId {
            ensemble: 0,
            index: likeliest.unwrap_or(0),
        })
    }

    /// The class with the highest score, and the first in a tie.
    fn likeliest(&self) -> Option<usize> {
        let scores = Output::scores(&self.answer.as_ref()?.outputs)?.elements();
        let number = |at: usize| scores[at].to_f64();
        let order = |&a: &_, &b: &_| number(a).partial_cmp(&number(b)).unwrap_or(Ordering::Equal);
        (0..scores.len()).rev().max_by(order)
    }

    /// The element of the model's scores that goes with the raw score being explained.
    pub fn plotted(&self) -> usize {
        let ScoreId { ensemble, index } = self.score();
        let is_binary = self.predictor.ensemble(ensemble).head.is_binary();
        if is_binary { 1 } else { index }
    }

    pub fn evaluation(&self) -> Option<Evaluation<'_>> {
        Evaluation::of(&self.predictor, self.answer.as_ref(), self.score().ensemble)
    }

    /// Lists the decision paths again, for a new answer or another ensemble.
    pub fn list_paths(&mut self) {
        if let Some(mut paths) = self.evaluation().map(Evaluation::paths) {
            paths.resume(&self.trees.paths);
            self.trees.paths = paths;
        }
    }

    pub fn result_lines(&self) -> usize {
        let outputs = self.answer.iter().flat_map(|answer| &answer.outputs);
        let elements: usize = outputs.map(|output| output.elements().len()).sum();
        let warnings = self.predictor.quirks().len() + usize::from(self.failure.is_some());
        elements.max(1) + 2 * warnings
    }

    pub fn result_text(&self) -> Option<String> {
        Some(Output::summary(&self.answer.as_ref()?.outputs))
    }

    /// The contributions to the score being explained, largest first.
    pub fn shares(&self) -> Vec<Contribution> {
        let Some(Ok(contributions)) = &self.contributions else {
            return Vec::new();
        };
        let ScoreId { ensemble, index } = self.score();
        let amounts = contributions[ensemble].players.get(index);
        let amounts = amounts.into_iter().flatten().enumerate();
        let mut shares: Vec<_> = amounts
            .map(|(player, &amount)| Contribution { player, amount })
            .collect();
        shares.sort_by(|a, b| b.amount.abs().total_cmp(&a.amount.abs()));
        shares
    }
}
