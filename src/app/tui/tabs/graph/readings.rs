//! What the last run found, for each row and box. One that is folded shows its worst value.

use std::sync::Arc;

use super::time_readings::TimeReadings;
use crate::app::tui::session::digest::Reading;
use crate::app::tui::session::{FinishedRun, Session};
use crate::inspect::caption::{Phrase, Tone};
use crate::inspect::outline::Outline;
use crate::ir::Model;
use crate::run::wording::Concern;

/// The figures of whichever was last, a run or a profile.
pub enum Readings {
    Values(ValueReadings),
    Times(TimeReadings),
}

impl Readings {
    /// `former` is kept if it is of the same outline and results.
    pub fn current(
        former: Option<Arc<Self>>,
        outline: &Arc<Outline>,
        session: &Session,
    ) -> Option<Arc<Self>> {
        let is_current = match (
            former.as_deref(),
            session.shown_times(),
            session.current_run(),
        ) {
            (Some(Self::Times(own)), Some(times), _) => own.is_of(outline, times),
            (Some(Self::Values(own)), None, Some(run)) => {
                Arc::ptr_eq(&own.outline, outline) && Arc::ptr_eq(&own.run, run)
            }
            _ => false,
        };
        if is_current {
            return former;
        }
        Some(Arc::new(match session.shown_times() {
            Some(times) => Self::Times(TimeReadings::new(outline, times)),
            None => Self::Values(ValueReadings::new(
                outline,
                session.current_run()?,
                session.model(),
            )),
        }))
    }

    pub fn heading(&self) -> &'static str {
        match self {
            Self::Values(readings) => readings.heading(),
            Self::Times(_) => "time",
        }
    }

    pub fn phrase(&self, item: usize, is_open: bool, model: &Model) -> Option<Phrase> {
        match self {
            Self::Values(readings) => readings.phrase(item, is_open, model),
            Self::Times(readings) => readings.phrase(item),
        }
    }
}

pub struct ValueReadings {
    outline: Arc<Outline>,
    run: Arc<FinishedRun>,
    /// By item, the position of the worst reading within it.
    worst: Vec<Option<u32>>,
}

impl ValueReadings {
    fn new(outline: &Arc<Outline>, run: &Arc<FinishedRun>, model: &Model) -> Self {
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

    fn heading(&self) -> &'static str {
        if self.run.digest.is_comparison {
            "SQNR"
        } else {
            "range"
        }
    }

    fn phrase(&self, item: usize, is_open: bool, model: &Model) -> Option<Phrase> {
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
