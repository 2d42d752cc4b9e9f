//! The time of each row and box, with all that it holds.

use std::sync::Arc;

use crate::app::tui::session::times::{NodeTime, Times};
use crate::inspect::caption::{Phrase, Tone};
use crate::inspect::outline::{Outline, Subject};

/// From the least share that has it, each level of heat.
const HEAT: [(f64, char, Tone); 4] = [
    (0.25, '█', Tone::Error),
    (0.1, '▆', Tone::Warning),
    (0.02, '▃', Tone::Plain),
    (0.0, '▁', Tone::Faint),
];

pub struct TimeReadings {
    outline: Arc<Outline>,
    times: Arc<Times>,
    /// By item.
    all: Vec<Option<NodeTime>>,
}

/// Any time outweighs being fused, and that being removed.
fn together(a: Option<NodeTime>, b: Option<NodeTime>) -> Option<NodeTime> {
    match (a, b) {
        (Some(NodeTime::Share(a)), Some(NodeTime::Share(b))) => Some(NodeTime::Share(a + b)),
        (_, Some(NodeTime::Share(_))) | (None | Some(NodeTime::Removed), Some(_)) => b,
        _ => a,
    }
}

impl TimeReadings {
    pub fn new(outline: &Arc<Outline>, times: &Arc<Times>) -> Self {
        let mut all = vec![None; outline.items.len()];
        // An item comes before all that it holds.
        for item in (0..all.len()).rev() {
            if let Some(Subject::Node(node)) = outline.place(item).subject() {
                all[item] = together(all[item], times.nodes.get(&node).copied());
            }
            if let Some(parent) = outline.parent(item) {
                all[parent] = together(all[parent], all[item]);
            }
        }
        Self {
            outline: outline.clone(),
            times: times.clone(),
            all,
        }
    }

    pub fn is_of(&self, outline: &Arc<Outline>, times: &Arc<Times>) -> bool {
        Arc::ptr_eq(&self.outline, outline) && Arc::ptr_eq(&self.times, times)
    }

    pub fn phrase(&self, item: usize) -> Option<Phrase> {
        let share = match self.all[item]? {
            NodeTime::Share(share) => share,
            NodeTime::Fused => return Some(Phrase::new("fused", Tone::Faint)),
            NodeTime::Removed => return Some(Phrase::new("removed", Tone::Faint)),
        };
        let &(_, bar, tone) = HEAT.iter().find(|(least, ..)| share >= *least)?;
        let [_, time] = self.times.figures(share);
        Some(Phrase::new(format!("{time} {bar}"), tone))
    }
}
