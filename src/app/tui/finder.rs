//! The search box and its matches.

use super::cursor::Cursor;
use super::field::Field;
use super::jobs::Job;
use super::layout::{Pane, Tab};
use super::state::Explorer;
use crate::inspect::search::{Hit, Query, Target};

#[derive(Default)]
pub struct Finder {
    pub is_open: bool,
    pub field: Field,
    /// The query that `hits` answers.
    pub answered: String,
    pub hits: Vec<Hit>,
    pub cursor: Cursor,
    /// Enter came before the answer.
    pub accepts_next: bool,
}

impl Finder {
    /// The search whose matches are highlighted.
    pub fn query(&self) -> Option<Query> {
        (!self.hits.is_empty()).then(|| Query::parse(&self.answered))
    }
}

impl Explorer {
    pub fn finder_height(&self) -> usize {
        self.body().height.saturating_sub(3).into()
    }

    pub fn open_finder(&mut self) {
        self.finder.is_open = true;
        self.finder.field.editing = false;
        // The matches depend on the tab.
        self.search();
    }

    pub fn search(&mut self) {
        self.run(Job::Search(
            self.opened.clone(),
            self.finder.field.text().to_owned(),
        ));
    }

    /// The weight that a hit stands for.
    fn weight_of(&self, hit: Hit) -> Option<crate::ir::ValueId> {
        let value = match hit.target {
            Target::Value(value) => self.model().value(value),
            Target::Node(node) => self.model().node(node).writes().next()?,
        };
        value.tensor().map(|_| value.id())
    }

    pub fn found(&mut self, query: String, mut hits: Vec<Hit>) {
        hits.retain(|&hit| self.tab != Tab::Weights || self.weight_of(hit).is_some());
        self.finder.answered = query;
        self.finder.hits = hits;
        self.finder.cursor = Cursor::default();
        if self.finder.accepts_next {
            self.accept_match();
        }
    }

    pub fn accept_match(&mut self) {
        self.finder.accepts_next = self.finder.answered != self.finder.field.text();
        if !self.finder.accepts_next {
            self.finder.is_open = false;
            self.next_match(0);
        }
    }

    pub fn next_match(&mut self, by: isize) {
        let count = self.finder.hits.len();
        if count == 0 {
            self.notice = Some("no match".into());
            return;
        }
        let index = (self.finder.cursor.index + count).saturating_add_signed(by) % count;
        self.finder.cursor.jump(index, count, self.finder_height());
        self.notice = Some(format!(
            "match {} of {}; n and N step",
            index + 1,
            crate::base::text::grouped(count)
        ));
        let hit = self.finder.hits[index];
        let opened = self.opened.clone();
        match (hit.target, self.tab) {
            (_, Tab::Weights) if let Some(weight) = self.weight_of(hit) => {
                self.weights.select(weight, self.height(Pane::Weights));
            }
            (Target::Value(value), Tab::Values) => self.select_value(value),
            (Target::Node(node), Tab::Values) => {
                if let Some(value) = hit.output.or(opened
                    .model
                    .node(node)
                    .writes()
                    .next()
                    .map(|value| value.id()))
                {
                    self.select_value(value);
                }
            }
            (Target::Value(value), _) => self.go_to_definition(opened.model.value(value)),
            (Target::Node(node), _) => self.go_to_node(node),
        }
    }

    /// The Values tab lists every value but the one that stands for skipped slots.
    fn select_value(&mut self, value: crate::ir::ValueId) {
        self.values.jump(
            value.index() - 1,
            self.model().value_id_count() - 1,
            self.height(Pane::Values),
        );
        self.focus = Pane::Values;
    }
}
