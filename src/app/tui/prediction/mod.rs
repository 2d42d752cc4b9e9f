//! The state of the prediction tab.

mod input;
pub mod jobs;
pub mod trees;

use std::path::PathBuf;
use std::sync::Arc;

use super::Options;
use super::cursor::Cursor;
use super::field::Field;
use super::jobs::Job;
use crate::app::rows::Hints;
use crate::base::error::Result;
use crate::trees::ensemble::{Contributions, Forest, Summary};
use crate::trees::pipeline::Cell;
use crate::trees::predict::number::Decimal;
use crate::trees::predict::{Column, Output, Predictor, WhatIf};
use jobs::{Answer, Baseline, Done, Question, RowsRequest, Table};
use trees::Trees;

/// Under the fields: what is known about the selected one.
pub const INPUTS_FOOTER: usize = 3;

pub struct Prediction {
    pub predictor: Arc<Predictor>,
    pub names: Vec<String>,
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
    pub what_if: Option<(usize, Result<WhatIf>)>,
    pub trees: Trees,
    pub summaries: Vec<Summary>,
    /// The loaded rows, and the one that was last put into the fields.
    pub table: Option<(Table, usize)>,
    background: Option<Arc<Baseline>>,
    pinned: Option<(Arc<Baseline>, Arc<[Cell]>)>,
    /// The ensemble and the raw score that the user chose to explain.
    chosen: Option<(usize, usize)>,
    /// Asks for the path of a CSV file.
    pub prompt: Option<Field>,
    hints: Hints,
    /// The file of rows is being read again for a new version of the model, and must leave the fields and this row as they are.
    resumed_row: Option<usize>,
    pub jobs: Vec<Job>,
    pub notice: Option<String>,
}

fn initial(column: &Column) -> Cell {
    match column.categories().first() {
        Some(category) => column.parse(&category.to_string(), Decimal::Point).ok(),
        None => column.parse("", Decimal::Point).ok(),
    }
    .unwrap_or(Cell::Int(0))
}

impl Prediction {
    pub fn new(predictor: Arc<Predictor>, options: &Options, former: Option<Self>) -> Self {
        let mut prediction = Self {
            names: predictor.column_names(),
            fields: Vec::new(),
            row: Vec::new(),
            cursor: Cursor::default(),
            answer: None,
            failure: None,
            result_cursor: Cursor::default(),
            contributions: None,
            contributions_cursor: Cursor::default(),
            what_if: None,
            trees: Trees {
                unfolded: [0].into(),
                ..Trees::default()
            },
            summaries: predictor
                .ensembles()
                .map(|(_, ensemble)| ensemble.forest.summary())
                .collect(),
            table: None,
            background: None,
            pinned: None,
            chosen: None,
            prompt: None,
            hints: options.hints,
            resumed_row: None,
            jobs: Vec::new(),
            notice: None,
            predictor,
        };
        prediction.fill(prediction.predictor.columns().iter().map(initial).collect());
        let rows = former.map_or(options.rows.clone(), |former| prediction.resume(former));
        prediction
            .jobs
            .extend(rows.map(|path| Job::LoadRows(prediction.request(path))));
        prediction.jobs.extend(
            options
                .background
                .clone()
                .map(|path| Job::LoadBackground(prediction.request(path))),
        );
        prediction
    }

    /// Takes over what was typed for an earlier version of the model, column by column. Returns its file of rows.
    fn resume(&mut self, former: Self) -> Option<PathBuf> {
        if let Some(row) = former
            .pinned
            .and_then(|(_, row)| self.carried(&former.predictor, &row))
        {
            self.jobs.push(Job::Pin(Question {
                row,
                ..self.question()
            }));
        }
        let mut typed: hashbrown::HashMap<_, _> = former
            .predictor
            .column_names()
            .into_iter()
            .zip(former.fields)
            .collect();
        for (index, name) in self.predictor.column_names().iter().enumerate() {
            if let Some(field) = typed.remove(name) {
                self.fields[index] = field;
                self.parse_field(index);
            }
        }
        self.cursor = former.cursor;
        self.cursor.index = self.cursor.index.min(self.fields.len() - 1);
        self.ask();
        let (table, row) = former.table?;
        self.resumed_row = Some(row);
        Some(table.path)
    }

    /// A row of an earlier version of the model, if it has a valid value for each column of this one.
    fn carried(&self, former: &Predictor, row: &[Cell]) -> Option<Arc<[Cell]>> {
        let texts = former
            .columns()
            .iter()
            .zip(row)
            .map(|(column, cell)| column.spell(cell));
        let texts: hashbrown::HashMap<_, _> =
            former.column_names().into_iter().zip(texts).collect();
        let columns = self
            .predictor
            .column_names()
            .into_iter()
            .zip(self.predictor.columns());
        columns
            .map(|(name, column)| column.parse(texts.get(&name)?, Decimal::Point).ok())
            .collect()
    }

    fn request(&self, path: PathBuf) -> RowsRequest {
        RowsRequest {
            predictor: self.predictor.clone(),
            path,
            hints: self.hints,
        }
    }

    pub fn baseline(&self) -> Option<&Arc<Baseline>> {
        self.pinned
            .as_ref()
            .map(|(baseline, _)| baseline)
            .or(self.background.as_ref())
            .or(self.table.as_ref().map(|(table, _)| &table.baseline))
    }

    fn question(&self) -> Question {
        Question {
            predictor: self.predictor.clone(),
            row: self.row.as_slice().into(),
            column: self.cursor.index,
            baseline: self.baseline().cloned(),
        }
    }

    fn ask(&mut self) {
        let question = self.question();
        self.jobs.extend([
            Job::Predict(question.clone()),
            Job::Contribute(question.clone()),
            Job::WhatIf(question),
        ]);
    }

    fn fill(&mut self, row: Vec<Cell>) {
        self.fields = self
            .predictor
            .columns()
            .iter()
            .zip(&row)
            .map(|(column, cell)| Field::new(column.spell(cell)))
            .collect();
        self.row = row;
        self.ask();
    }

    pub fn column(&self) -> &Column {
        &self.predictor.columns()[self.cursor.index]
    }

    pub fn is_typing(&self) -> bool {
        self.fields[self.cursor.index].editing
    }

    /// The ensemble and the raw score being explained: the user's choice, else that of the predicted class.
    pub fn score(&self) -> (usize, usize) {
        let head = &self.predictor.ensemble(0).head;
        let likeliest = self
            .likeliest()
            .filter(|&class| head.labels.len() > 2 && class < head.targets);
        self.chosen.unwrap_or((0, likeliest.unwrap_or(0)))
    }

    fn likeliest(&self) -> Option<usize> {
        let scores = Output::scores(&self.answer.as_ref()?.outputs)?.elements();
        (0..scores.len()).rev().max_by(|&a, &b| {
            scores[a]
                .to_f64()
                .partial_cmp(&scores[b].to_f64())
                .unwrap_or(std::cmp::Ordering::Equal)
        })
    }

    /// The element of the model's scores that goes with the raw score being explained.
    pub fn plotted(&self) -> usize {
        let (ensemble, score) = self.score();
        if self.predictor.ensemble(ensemble).head.is_binary() {
            1
        } else {
            score
        }
    }

    /// The forest being explained, with what it received.
    pub fn forest(&self) -> Option<(&Forest, &[f64])> {
        let ensemble = self.score().0;
        Some((
            &self.predictor.ensemble(ensemble).forest,
            &self.answer.as_ref()?.features[ensemble],
        ))
    }

    pub fn result_lines(&self) -> usize {
        let elements: usize = self
            .answer
            .iter()
            .flat_map(|answer| &answer.outputs)
            .map(|output| output.elements().len())
            .sum();
        elements.max(1) + 2 * (self.predictor.quirks().len() + usize::from(self.failure.is_some()))
    }

    pub fn result_text(&self) -> Option<String> {
        self.answer
            .as_ref()
            .map(|answer| Output::summary(&answer.outputs))
    }

    pub fn done(&mut self, done: Done) {
        match done {
            Done::Answer(Ok(answer)) => {
                self.answer = Some(answer);
                self.failure = None;
            }
            Done::Answer(Err(error)) => self.failure = Some(error.to_string()),
            Done::Contributions(found) => self.contributions = Some(found),
            Done::WhatIf(column, found) => self.what_if = Some((column, found)),
            Done::Rows(Ok(table)) => {
                self.names = table
                    .names
                    .clone()
                    .unwrap_or_else(|| self.predictor.column_names());
                self.notice = table.notes.first().cloned();
                self.prompt = None;
                let resumed = self.resumed_row.take();
                let last = table.cells.len() / self.row.len() - 1;
                self.table = Some((table, resumed.unwrap_or(0).min(last)));
                if resumed.is_some() {
                    self.ask();
                } else {
                    self.pinned = None;
                    self.next_row(0);
                }
            }
            Done::Rows(Err(error)) => {
                self.prompt.get_or_insert_default().error = Some(error.to_string());
            }
            Done::Background(Err(error)) | Done::Pinned(Err(error), _) => {
                self.contributions = Some(Err(error));
            }
            Done::Background(Ok(baseline)) => {
                self.background = Some(baseline.into());
                self.ask();
            }
            Done::Pinned(Ok(baseline), row) => {
                self.pinned = Some((baseline.into(), row));
                self.ask();
            }
        }
    }

    /// Returns whether the field is valid.
    fn parse_field(&mut self, index: usize) -> bool {
        let parsed = self.predictor.columns()[index].parse(
            self.fields[index].text(),
            self.hints.decimal.unwrap_or(Decimal::Unknown),
        );
        self.fields[index].error = parsed.as_ref().err().map(ToString::to_string);
        parsed.map(|cell| self.row[index] = cell).is_ok()
    }

    fn next_row(&mut self, by: isize) {
        let width = self.row.len();
        let Some((table, index)) = &mut self.table else {
            return self.notice = Some("no rows are loaded; Ctrl-o opens a CSV file".into());
        };
        let count = table.cells.len() / width;
        *index = (*index + count).saturating_add_signed(by) % count;
        let row = table.cells[*index * width..][..width].to_vec();
        self.fill(row);
    }

    /// The players of the score being explained, largest contribution first.
    pub fn ranked(&self) -> Vec<(usize, f64)> {
        let (Some(Ok(found)), (ensemble, score)) = (&self.contributions, self.score()) else {
            return Vec::new();
        };
        let mut ranked: Vec<_> = found[ensemble].players[score]
            .iter()
            .copied()
            .enumerate()
            .collect();
        ranked.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        ranked
    }
}
