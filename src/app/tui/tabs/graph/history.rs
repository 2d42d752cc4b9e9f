//! The places to go back to, and forward to.

use crate::app::tui::session::PreviousModel;
use crate::inspect::outline::Place;

const MAX_PLACES: usize = 1000;

#[derive(Default)]
pub struct History {
    behind: Vec<Place>,
    ahead: Vec<Place>,
}

impl History {
    pub fn leave(&mut self, here: Place) {
        self.behind
            .drain(..self.behind.len().saturating_sub(MAX_PLACES));
        self.behind.push(here);
        self.ahead.clear();
    }

    pub fn back(&mut self, here: Place) -> Option<Place> {
        self.behind.pop().inspect(|_| self.ahead.push(here))
    }

    pub fn forward(&mut self, here: Place) -> Option<Place> {
        self.ahead.pop().inspect(|_| self.behind.push(here))
    }

    /// The places that are still there in the new model.
    pub fn remapped(&self, previous: &PreviousModel) -> Self {
        let remap = |places: &[Place]| places.iter().filter_map(|&at| previous.place(at)).collect();
        Self {
            behind: remap(&self.behind),
            ahead: remap(&self.ahead),
        }
    }
}
