//! What the last run found, for each row and box. One that is folded shows its worst value.

use std::sync::Arc;

use crate::app::tui::session::FinishedRun;
use crate::app::tui::session::digest::Reading;
use crate::inspect::caption::{Phrase, Tone};
use crate::inspect::outline::Outline;
use crate::ir::Model;
use crate::run::wording::Concern;

pub struct Readings {
    outline: Arc<Outline>,
    run: Arc<FinishedRun>,
    /// By item, the position of the worst reading within it.
    worst: Vec<Option<u32>>,
}

impl Readings {
    pub fn new(outline: &Arc<Outline>, run: &Arc<FinishedRun>, model: &Model) -> Self {
        let mut readings = Self {
            outline: outline.clone(),
            run: run.clone(),
            worst: vec![None; outline.items.len()],
        };
        // An item comes before all that it holds.
        for item in (0..outline.items.len()).rev() {
            let worst = readings.worst_of([readings.own(item, model), readings.worst[item]]);
            readings.worst[item] = worst;
            if let Some(parent) = outline.parent(item) {
                readings.worst[parent] = readings.worst_of([worst, readings.worst[parent]]);
            }
        }
        readings
    }

    pub fn is_of(&self, outline: &Arc<Outline>, run: &Arc<FinishedRun>) -> bool {
        Arc::ptr_eq(&self.outline, outline) && Arc::ptr_eq(&self.run, run)
    }

    pub fn heading(&self) -> &'static str {
        if self.run.digest.is_comparison {
            "SQNR"
        } else {
            "range"
        }
    }

    pub fn phrase(&self, item: usize, is_open: bool, model: &Model) -> Option<Phrase> {
        let position = if is_open {
            self.own(item, model)
        } else {
            self.worst[item]
        };
        let Reading { text, concern, .. } = self.reading(position?);
        let tone = match concern {
            Concern::Good => Tone::Faint,
            Concern::Warning => Tone::Warning,
            Concern::Bad => Tone::Error,
        };
        Some(Phrase::new(text, tone))
    }

    fn own(&self, item: usize, model: &Model) -> Option<u32> {
        let place = self.outline.place(item);
        let values = place.subject()?.values(model);
        self.worst_of(values.map(|value| Some(self.run.digest.position(value.id())? as u32)))
    }

    /// The position of the worst reading, and the earliest in a tie.
    fn worst_of(&self, positions: impl IntoIterator<Item = Option<u32>>) -> Option<u32> {
        let badness = |position: u32| self.reading(position).measure.badness();
        let positions = positions.into_iter().flatten();
        positions.max_by(|&a, &b| badness(a).total_cmp(&badness(b)).then(b.cmp(&a)))
    }

    fn reading(&self, position: u32) -> &Reading {
        &self.run.digest.readings[position as usize]
    }
}
