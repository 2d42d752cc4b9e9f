//! The prediction tab's answers to keys and pastes.

use crossterm::event::KeyEvent;

use super::trees::Trees;
use super::{INPUTS_FOOTER, Prediction};
use crate::app::rows;
use crate::app::tui::cursor::Motion;
use crate::app::tui::field::Field;
use crate::app::tui::jobs::Job;
use crate::app::tui::keys::Action;
use crate::app::tui::layout::Pane;
use crate::trees::ensemble::Forest;
use crate::trees::predict::number::Decimal;
use crate::weights::Element;

impl Prediction {
    fn edited(&mut self) {
        if self.parse_field(self.cursor.index) {
            self.ask();
        }
    }

    pub fn type_key(&mut self, key: KeyEvent) {
        match &mut self.prompt {
            Some(prompt) => drop(prompt.key(key)),
            None if self.fields[self.cursor.index].key(key) => self.edited(),
            None => {}
        }
    }

    /// Pasted text is a whole row if it can be, and else the selected field's value.
    pub fn paste(&mut self, text: &str) {
        if let Some(prompt) = &mut self.prompt {
            return prompt.paste(text);
        }
        let is_one_value = !text.trim().contains(['\t', '\n', '\r'])
            && self.column().parse(text, Decimal::Unknown).is_ok();
        match rows::parse_row(text, &self.predictor, self.hints.decimal) {
            Ok(row) => self.fill(row),
            Err(error) if !is_one_value && text.trim().contains([',', ';', '\t', ' ']) => {
                self.notice = Some(format!("not a row: {error}"));
            }
            Err(_) => {
                self.fields[self.cursor.index].paste(text);
                self.edited();
            }
        }
    }

    /// To the next category, or just over the next threshold.
    fn step(&mut self, by: isize) {
        let column = self.column();
        let now = &self.row[self.cursor.index];
        let categories = column.categories();
        let value = now.number();
        let next = if categories.is_empty() {
            let cuts = self.predictor.cuts(self.cursor.index);
            let above = || {
                cuts.iter()
                    .map(|cut| cut.above)
                    .find(|&above| value.is_nan() || above > value)
            };
            let below = || {
                cuts.iter()
                    .map(|cut| cut.below)
                    .rfind(|&below| value.is_nan() || below < value)
            };
            if by > 0 { above() } else { below() }
                .map(|value| column.spell(&self.predictor.numeric_cell(self.cursor.index, value)))
        } else {
            let here = categories
                .iter()
                .position(|category| category.to_string() == column.spell(now));
            categories
                .get(here.map_or(0, |here| {
                    (here + categories.len()).saturating_add_signed(by) % categories.len()
                }))
                .map(Element::to_string)
        };
        match next {
            Some(text) => {
                self.fields[self.cursor.index] = Field::new(text);
                self.edited();
            }
            None => self.notice = Some("no threshold that way".into()),
        }
    }

    fn next_score(&mut self) {
        let (ensemble, score) = self.score();
        if score + 1 < self.predictor.ensemble(ensemble).head.score_names().len() {
            self.chosen = Some((ensemble, score + 1));
        } else {
            self.chosen = Some(((ensemble + 1) % self.summaries.len(), 0));
            if self.summaries.len() > 1 {
                self.trees = Trees::default();
            }
        }
    }

    pub fn move_in(&mut self, pane: Pane, motion: Motion, height: usize) {
        match pane {
            Pane::Result => self.result_cursor.go(motion, self.result_lines(), height),
            Pane::Contributions => {
                self.contributions_cursor
                    .go(motion, self.ranked().len() + 1, height);
            }
            Pane::Trees => self
                .with_trees(|trees, forest, features| trees.go(motion, forest, features, height)),
            Pane::WhatIf if matches!(motion, Motion::Click(_)) => {}
            _ => {
                let before = self.cursor.index;
                self.cursor.go(
                    motion,
                    self.fields.len(),
                    height.saturating_sub(INPUTS_FOOTER).max(1),
                );
                self.fields[self.cursor.index].editing = false;
                if self.cursor.index != before {
                    self.jobs.push(Job::WhatIf(self.question()));
                }
            }
        }
    }

    fn with_trees(&mut self, change: impl FnOnce(&mut Trees, &Forest, &[f64])) {
        let ensemble = self.score().0;
        if let Some(answer) = &self.answer {
            change(
                &mut self.trees,
                &self.predictor.ensemble(ensemble).forest,
                &answer.features[ensemble],
            );
        }
    }

    /// Returns whether the action was this tab's own.
    pub fn act(&mut self, action: Action, focus: Pane, height: usize) -> bool {
        match (action, &self.prompt, focus) {
            (Action::Accept, Some(prompt), _) => {
                self.resumed_row = None;
                self.jobs
                    .extend(prompt.path().map(|path| Job::LoadRows(self.request(path))));
            }
            (Action::Back, Some(_), _) => self.prompt = None,
            (_, Some(_), _) => {}
            (Action::OpenRows, ..) => self.prompt = Some(Field::default()),
            (Action::NextRow(by), ..) => self.next_row(by),
            (Action::NextScore, ..) => self.next_score(),
            (Action::Step(by), ..) => self.step(by),
            (Action::Fold | Action::Unfold, _, Pane::WhatIf) => {
                self.step(if action == Action::Fold { -1 } else { 1 });
            }
            (Action::Pin, ..) if self.pinned.take().is_some() => {
                self.contributions = None;
                self.ask();
            }
            (Action::Pin, ..) => {
                self.fields[self.cursor.index].editing = false;
                self.jobs.push(Job::Pin(self.question()));
            }
            (Action::Fold | Action::Unfold, _, Pane::Trees) => {
                self.with_trees(|trees, forest, features| {
                    trees.set_folded(action == Action::Fold, forest, features, height);
                });
            }
            (Action::Accept, _, Pane::Trees) => {
                self.with_trees(|trees, forest, features| trees.browse(forest, features, height));
            }
            (Action::Back, _, Pane::Trees) if self.trees.whole.is_some() => self.trees.whole = None,
            _ => return false,
        }
        true
    }
}
