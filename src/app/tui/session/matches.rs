//! The last search. Its matches stay marked, and can be stepped through, once the search box has
//! closed.

use std::sync::Arc;

use super::OpenModel;
use super::outbox::Outbox;
use crate::app::tui::runtime::{Job, JobResult, Worker};
use crate::app::tui::widgets::cursor::Cursor;
use crate::inspect::search::{Hit, Query};
use crate::ir::Model;

/// Whether a tab can show a match.
pub type MatchFilter = fn(&Model, Hit) -> bool;

#[derive(Default)]
pub struct Matches {
    asked: String,
    found: SearchResult,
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
        opened: &Arc<OpenModel>,
        text: String,
        match_filter: MatchFilter,
        outbox: &mut Outbox,
    ) {
        self.asked.clone_from(&text);
        outbox.run(Search {
            opened: opened.clone(),
            text,
            match_filter,
        });
    }

    pub(super) fn choose(&mut self, cursor: Cursor) {
        self.cursor = cursor;
    }

    /// The hits' ids are invalid in the next model.
    pub(super) fn forget_hits(&mut self) {
        self.found = SearchResult::default();
        self.cursor = Cursor::default();
    }

    pub(super) fn receive(&mut self, result: &mut JobResult) {
        if let Some(found) = result.take() {
            self.found = found;
            self.cursor = Cursor::default();
        }
    }
}

struct Search {
    opened: Arc<OpenModel>,
    text: String,
    match_filter: MatchFilter,
}

#[derive(Default)]
struct SearchResult {
    text: String,
    hits: Vec<Hit>,
}

impl Job for Search {
    type Output = SearchResult;

    fn perform(self, _: &Worker<'_, SearchResult>) -> Option<SearchResult> {
        let model = self.opened.model();
        let mut hits = self.opened.index().search(model, &self.text);
        hits.retain(|&hit| (self.match_filter)(model, hit));
        Some(SearchResult {
            text: self.text,
            hits,
        })
    }
}
