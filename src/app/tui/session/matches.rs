//! The last search. Its matches stay marked, and can be stepped through, once the search box has
//! closed.

use std::sync::Arc;

use super::Opened;
use super::outbox::Outbox;
use crate::app::tui::runtime::{Job, News, Worker};
use crate::app::tui::widgets::cursor::Cursor;
use crate::inspect::search::{Hit, Query};
use crate::ir::Model;

/// Whether a tab can show a match.
pub type Admits = fn(&Model, Hit) -> bool;

#[derive(Default)]
pub struct Matches {
    asked: String,
    found: Found,
    cursor: Cursor,
}

impl Matches {
    pub fn asked(&self) -> &str {
        &self.asked
    }

    /// The text that the hits answer, which may lag behind what was asked.
    pub fn answered(&self) -> &str {
        &self.found.text
    }

    pub fn hits(&self) -> &[Hit] {
        &self.found.hits
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// What to mark in names.
    pub fn query(&self) -> Option<Query> {
        (!self.hits().is_empty()).then(|| Query::parse(self.answered()))
    }

    pub(super) fn search(
        &mut self,
        opened: &Arc<Opened>,
        text: String,
        admits: Admits,
        outbox: &mut Outbox,
    ) {
        self.asked.clone_from(&text);
        outbox.run(Search {
            opened: opened.clone(),
            text,
            admits,
        });
    }

    pub(super) fn choose(&mut self, cursor: Cursor) {
        self.cursor = cursor;
    }

    /// Their ids die with the model.
    pub(super) fn forget_hits(&mut self) {
        self.found = Found::default();
        self.cursor = Cursor::default();
    }

    pub(super) fn receive(&mut self, news: &mut News) {
        if let Some(found) = news.take() {
            self.found = found;
            self.cursor = Cursor::default();
        }
    }
}

struct Search {
    opened: Arc<Opened>,
    text: String,
    admits: Admits,
}

#[derive(Default)]
struct Found {
    text: String,
    hits: Vec<Hit>,
}

impl Job for Search {
    type News = Found;

    fn perform(self, _: &Worker<'_, Found>) -> Option<Found> {
        let model = self.opened.model();
        let mut hits = self.opened.index().search(model, &self.text);
        hits.retain(|&hit| (self.admits)(model, hit));
        Some(Found {
            text: self.text,
            hits,
        })
    }
}
