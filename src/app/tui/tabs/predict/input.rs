//! The Predict tab's answers to keys and pastes.

use crossterm::event::KeyEvent;

use super::jobs::{Purpose, RowQuery};
use super::keys::{PREDICTION_KEYS, PredictAction};
use super::prediction::{Prediction, ScoreId};
use super::view::inputs::list_height;
use super::{CONTRIBUTIONS, INPUTS, RESULT, TREES, WHAT_IF};
use crate::app::rows;
use crate::app::tui::component::{Context, Handled, Pane};
use crate::app::tui::keys::{Action, Command};
use crate::app::tui::widgets::cursor::{Motion, cycled};
use crate::app::tui::widgets::field::Field;
use crate::trees::predict::number::Decimal;

impl Prediction {
    pub fn act(
        &mut self,
        command: Command,
        focus: Pane,
        height: usize,
        cx: &mut Context<'_>,
    ) -> Handled {
        if self.prompt.is_some() {
            self.act_in_prompt(command, cx);
            return Handled::Yes;
        }
        if let Some(action) = command.get() {
            self.perform(action, cx);
            return Handled::Yes;
        }
        match (command.get(), focus) {
            (Some(Action::Accept), INPUTS) => self.move_in(INPUTS, Motion::By(1), height, cx),
            (Some(Action::Sideways(by)), WHAT_IF) => self.step(by, cx),
            // A whole tree needs the whole screen.
            (Some(Action::Accept), TREES) if self.trees.whole.is_none() => {
                let selected = self.evaluation().zip(self.trees.paths.selected());
                self.trees.whole =
                    selected.map(|(evaluation, row)| evaluation.whole_tree(row.tree, height));
                if self.trees.whole.is_some() {
                    cx.zoom();
                }
            }
            (Some(Action::Back), TREES) if self.trees.whole.take().is_some() => cx.unzoom(),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn perform(&mut self, action: PredictAction, cx: &mut Context<'_>) {
        match action {
            PredictAction::StepValue(by) => self.step(by, cx),
            PredictAction::OpenRows => self.prompt = Some(Field::default()),
            PredictAction::NextRow(by) => self.next_row(by, cx),
            PredictAction::NextScore => self.next_score(cx),
            PredictAction::Pin if self.pinned.take().is_some() => {
                self.contributions = None;
                self.recompute(cx);
            }
            PredictAction::Pin => {
                self.fields[self.cursor.index].editing = false;
                cx.run(self.row_job(RowQuery::Pin));
            }
        }
    }

    fn act_in_prompt(&mut self, command: Command, cx: &mut Context<'_>) {
        match (command.get(), self.prompt.as_ref().and_then(Field::path)) {
            (Some(Action::Accept), Some(path)) => {
                self.is_resuming = false;
                self.load(path, Purpose::Table, cx);
            }
            (Some(Action::Back), _) => self.prompt = None,
            _ => {}
        }
    }

    pub fn move_in(&mut self, pane: Pane, motion: Motion, height: usize, cx: &mut Context<'_>) {
        match pane {
            RESULT => self.result_cursor.go(motion, self.result_lines(), height),
            CONTRIBUTIONS => self
                .contributions_cursor
                .go(motion, self.shares().len() + 1, height),
            TREES => self.trees.list().go(motion, height),
            WHAT_IF if matches!(motion, Motion::Click(_)) => {}
            _ => {
                let before = self.cursor.index;
                self.cursor
                    .go(motion, self.fields.len(), list_height(height));
                self.fields[self.cursor.index].editing = false;
                if self.cursor.index != before {
                    self.recompute_curve(cx);
                }
            }
        }
    }

    pub fn type_key(&mut self, key: KeyEvent, cx: &mut Context<'_>) {
        if let Some(prompt) = &mut self.prompt {
            prompt.key(key);
        } else if cx.view().is_on(INPUTS) && self.fields[self.cursor.index].key(key) {
            self.edited(cx);
        }
    }

    /// Pasted text is a whole row if it can be, and else the selected field's value.
    pub fn paste(&mut self, text: &str, cx: &mut Context<'_>) {
        if let Some(prompt) = &mut self.prompt {
            return prompt.paste(text);
        }
        let is_one_value = !text.trim().contains(['\t', '\n', '\r'])
            && self.column().parse(text, Decimal::Unknown).is_ok();
        let looks_like_row = !is_one_value && text.trim().contains([',', ';', '\t', ' ']);
        match rows::parse_row(text, &self.predictor, self.hints.decimal) {
            Ok(row) => {
                self.fill(row.cells);
                self.recompute(cx);
                if !row.notes.is_empty() {
                    cx.notify(row.notes.join("; "));
                }
            }
            Err(error) if looks_like_row => cx.notify(format!("not a row: {error}")),
            Err(_) => {
                self.fields[self.cursor.index].paste(text);
                self.edited(cx);
            }
        }
    }

    fn edited(&mut self, cx: &mut Context<'_>) {
        if self.parse_field(self.cursor.index) {
            self.recompute(cx);
        }
    }

    fn step(&mut self, by: isize, cx: &mut Context<'_>) {
        match self.next_category(by).or_else(|| self.past_threshold(by)) {
            Some(text) => {
                self.fields[self.cursor.index] = Field::new(text);
                self.edited(cx);
            }
            None => cx.notify("no threshold that way"),
        }
    }

    fn next_category(&self, by: isize) -> Option<String> {
        let categories = self.column().categories();
        let now = self.column().spell(&self.row[self.cursor.index]);
        let here = categories.iter().position(|it| it.to_string() == now);
        let next = here.map_or(0, |here| cycled(here, by, categories.len()));
        categories.get(next).map(ToString::to_string)
    }

    /// The nearest value on the other side of the next threshold.
    fn past_threshold(&self, by: isize) -> Option<String> {
        let index = self.cursor.index;
        let now = self.row[index].number();
        let cuts = self.predictor.cuts(index).iter();
        let next = if by > 0 {
            cuts.map(|cut| cut.above)
                .find(|&above| now.is_nan() || above > now)
        } else {
            cuts.map(|cut| cut.below)
                .rfind(|&below| now.is_nan() || below < now)
        };
        let cell = self.predictor.numeric_cell(index, next?);
        Some(self.column().spell(&cell))
    }

    fn next_row(&mut self, by: isize, cx: &mut Context<'_>) {
        let Some(table) = &self.table else {
            let key = PREDICTION_KEYS.name(PredictAction::OpenRows);
            return cx.notify(format!("no rows are loaded; {key} opens a CSV file"));
        };
        self.fill_from_table(cycled(self.table_row, by, table.row_count));
        self.recompute(cx);
    }

    fn next_score(&mut self, cx: &mut Context<'_>) {
        let ScoreId { ensemble, index } = self.score();
        let index = index + 1;
        if index < self.predictor.ensemble(ensemble).head.score_names().len() {
            self.chosen = Some(ScoreId { ensemble, index });
            return;
        }
        let ensemble = cycled(ensemble, 1, self.summaries.len());
        self.chosen = Some(ScoreId { ensemble, index: 0 });
        if self.summaries.len() > 1 && std::mem::take(&mut self.trees).whole.is_some() {
            cx.unzoom();
        }
        self.list_paths();
    }
}
