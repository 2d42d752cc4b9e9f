//! Chooses what is open at first: as much of the main structure as one screen holds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Folds, Outline, Place, Section};

/// A part with less than this share of the nodes stays closed, even where there is room.
const MIN_SHARE: f64 = 0.05;
/// A part with more than this share is opened, even where there is none.
const DOMINANT_SHARE: f64 = 0.6;

/// The inside of a repeated layer is worth pushing this many rows off the screen.
const RUN_ALLOWANCE: usize = 3;

/// An item that may be opened. The greatest is opened first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// The nodes that opening the item shows an example of.
    nodes: u64,
    item: Reverse<usize>,
    multiplicity: Multiplicity,
}

/// How many parts of the model an item is an example of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Multiplicity {
    /// The number of repeats or branches that the item stands for.
    times: u64,
    is_in_run: bool,
}

impl Folds {
    pub fn first_view(outline: &Outline, height: usize) -> Self {
        let mut folds = Self::closed(outline);
        let mut rows = 0;
        let ports = [Section::Inputs, Section::Outputs].map(|section| outline.section(section));
        for section in ports.into_iter().flatten() {
            let members = outline.children(section).count();
            folds.set_open(section, members <= height / 3);
            rows += 1 + if folds.is_open(section) { members } else { 0 };
        }
        folds.unfold(outline, outline.main(), height.saturating_sub(rows + 1));

        // The depth of a model says more than the list of its inputs.
        let first_run = folds
            .rows(outline)
            .position(|item| matches!(outline.place(item), Place::Repeats(_)));
        if first_run >= Some(height)
            && let Some(inputs) = outline.section(Section::Inputs)
        {
            folds.close(inputs);
        }
        folds
    }

    /// Opens `root`, and within it the largest parts for which there are rows.
    pub fn unfold(&mut self, outline: &Outline, root: usize, height: usize) {
        let all = f64::from(outline.items[root].shown_nodes);
        let mut candidates = BinaryHeap::new();
        let once = Multiplicity {
            times: 1,
            is_in_run: false,
        };
        let mut rows = self.open_for(outline, root, once, &mut candidates);
        while let Some(Candidate {
            nodes,
            item: Reverse(item),
            multiplicity,
        }) = candidates.pop()
        {
            let share = nodes as f64 / all;
            let example = example_of(outline, item);
            let child_count = |item| outline.shown_children(item).count();
            let more = child_count(item) + example.map_or(0, child_count);
            let is_run = matches!(outline.place(item), Place::Repeats(_));
            let room = height + if is_run { RUN_ALLOWANCE } else { 0 };
            let is_dominant = share > DOMINANT_SHARE && !multiplicity.is_in_run && !is_run;
            let is_idiom = outline.idiom_at(example.unwrap_or(item)).is_some();
            if !is_dominant
                && (is_idiom
                    || share < MIN_SHARE
                    || rows + more > room
                    || !has_parts(outline, item))
            {
                continue;
            }
            rows += more;
            self.open_for(outline, item, multiplicity, &mut candidates);
        }
    }

    /// Opens the item and queues its parts. Returns the number of its children's rows.
    fn open_for(
        &mut self,
        outline: &Outline,
        item: usize,
        mut multiplicity: Multiplicity,
        candidates: &mut BinaryHeap<Candidate>,
    ) -> usize {
        self.open(item);
        let size = |&part: &usize| outline.items[part].shown_nodes;
        let mut parts: Vec<_> = outline
            .shown_children(item)
            .filter(|&child| outline.has_children(child))
            .collect();
        match (outline.place(item), example_of(outline, item)) {
            (Place::Repeats(repeats), Some(example)) => {
                multiplicity.times = multiplicity.times.saturating_mul(repeats.count.into());
                multiplicity.is_in_run = true;
                self.open_for(outline, example, multiplicity, candidates);
                parts.clear();
            }
            // Branches are mostly two versions of one thing, so the larger speaks for both.
            (Place::Node(_), _)
                if let Some(&largest) = parts.iter().rev().max_by_key(|part| size(part)) =>
            {
                let share = f64::from(size(&item)) / f64::from(size(&largest).max(1));
                multiplicity.times = multiplicity.times.saturating_mul(share.round() as u64);
                parts = vec![largest];
            }
            _ => {}
        }
        candidates.extend(parts.into_iter().map(|part| Candidate {
            nodes: multiplicity.times.saturating_mul(size(&part).into()),
            item: Reverse(part),
            multiplicity,
        }));
        outline.shown_children(item).count()
    }
}

/// The first scope of a run of repeats.
fn example_of(outline: &Outline, item: usize) -> Option<usize> {
    let Place::Repeats(_) = outline.place(item) else {
        return None;
    };
    let mut children = outline.shown_children(item);
    children.find(|&child| matches!(outline.place(child), Place::Scope { .. }))
}

/// Whether the item holds more than bare operators.
fn has_parts(outline: &Outline, item: usize) -> bool {
    outline.shown_children(item).any(|child| {
        let is_chain = matches!(outline.place(child), Place::Chain(_));
        outline.has_children(child) && !is_chain || !outline.own_scopes(child).is_empty()
    })
}
