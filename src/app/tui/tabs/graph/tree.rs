//! Which rows of the outline are showing, and which one is selected.

use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap};

use crate::app::tui::runtime::{Job, Worker};
use crate::app::tui::session::{Former, Opened};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::inspect::outline::{Grouping, Outline, Place, Section};
use crate::ir::FunctionId;

pub struct Tree {
    outline: Arc<Outline>,
    /// By item.
    open: Vec<bool>,
    hides_plumbing: bool,
    /// The items that are showing, in order. It is never empty.
    rows: Vec<u32>,
    cursor: Cursor,
}

fn starts_open(outline: &Outline, item: usize) -> bool {
    match outline.items[item].place {
        Place::Section(section, _) => {
            matches!(section, Section::Inputs | Section::Nodes | Section::Outputs)
        }
        Place::Graph(_) => true,
        // There is no point in folding what has no sibling.
        Place::Scope { .. } => outline.is_only_child(item),
        _ => false,
    }
}

impl Tree {
    /// The cursor starts on the model's first input.
    pub fn new(outline: Arc<Outline>) -> Self {
        let open = (0..outline.items.len())
            .map(|item| starts_open(&outline, item))
            .collect();
        let first_input = outline
            .items
            .iter()
            .position(|item| matches!(item.place, Place::Input(_)));
        let start = first_input.filter(|&item| outline.items[item].depth == 1);
        let mut tree = Self {
            outline,
            open,
            hides_plumbing: false,
            rows: Vec::new(),
            cursor: Cursor::default(),
        };
        tree.list(start.unwrap_or(0), usize::MAX / 2);
        tree
    }

    pub fn outline(&self) -> &Arc<Outline> {
        &self.outline
    }

    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    pub fn hides_plumbing(&self) -> bool {
        self.hides_plumbing
    }

    pub fn is_open(&self, item: usize) -> bool {
        self.open[item]
    }

    /// The selected item.
    pub fn selected(&self) -> usize {
        self.rows[self.cursor.index] as usize
    }

    pub fn place(&self) -> Place {
        self.outline.items[self.selected()].place
    }

    /// The selected place, then its parent, and so on.
    pub fn ancestry(&self) -> impl Iterator<Item = Place> {
        self.outline
            .ancestry(self.selected())
            .map(|item| self.outline.items[item].place)
    }

    /// The function that the selection is, or is in.
    pub fn function(&self) -> Option<FunctionId> {
        self.ancestry().find_map(|place| match place {
            Place::Function(function) => Some(function),
            _ => None,
        })
    }

    /// Lists the rows again, and selects `item` or the row before it.
    fn list(&mut self, item: usize, height: usize) {
        self.rows.clear();
        let mut index = 0;
        while let Some(next) = self.outline.items.get(index) {
            let shows = !(self.hides_plumbing && next.plumbing);
            if shows {
                self.rows.push(index as u32);
            }
            index = if shows && self.open[index] {
                index + 1
            } else {
                next.end as usize
            };
        }
        let row = self
            .rows
            .partition_point(|&row| row as usize <= item)
            .saturating_sub(1);
        self.cursor.jump(row, self.rows.len(), height);
    }

    pub fn go(&mut self, motion: Motion, height: usize) {
        self.cursor.go(motion, self.rows.len(), height);
    }

    pub fn reveal(&mut self, item: usize, height: usize) {
        self.hides_plumbing &= !self.outline.items[item].plumbing;
        for ancestor in self.outline.ancestry(item).skip(1) {
            self.open[ancestor] = true;
        }
        self.list(item, height);
    }

    pub fn toggle(&mut self, height: usize) {
        let item = self.selected();
        self.open[item] = !self.open[item] && self.outline.has_children(item);
        self.list(item, height);
    }

    /// Folds the selection, or else goes to its parent.
    pub fn fold(&mut self, height: usize) {
        if self.open[self.selected()] {
            self.toggle(height);
        } else if let Some(parent) = self.outline.items[self.selected()].parent {
            self.go(
                Motion::To(self.rows.partition_point(|&row| row < parent)),
                height,
            );
        }
    }

    /// Unfolds the selection, or else goes to its first child.
    pub fn unfold(&mut self, height: usize) {
        if self.open[self.selected()] {
            self.go(Motion::By(1), height);
        } else if self.outline.has_children(self.selected()) {
            self.toggle(height);
        }
    }

    pub fn toggle_plumbing(&mut self, height: usize) {
        self.hides_plumbing = !self.hides_plumbing;
        self.list(self.selected(), height);
    }

    fn with_outline(&self, outline: Arc<Outline>) -> Self {
        Self {
            hides_plumbing: self.hides_plumbing,
            ..Self::new(outline)
        }
    }

    /// Switches to another outline of the same model, keeping the selection.
    pub fn regroup(&mut self, outline: Arc<Outline>, height: usize) {
        let item = outline.find(self.place()).unwrap_or(0);
        *self = self.with_outline(outline);
        self.reveal(item, height);
    }

    /// The same folds and selection in another version of the model. If the selected row is gone,
    /// the one in its place.
    pub fn carried(&self, former: &Former, now: &Opened) -> Self {
        let mut tree = self.with_outline(now.outline(self.outline.grouping).clone());
        let hasher = DefaultHashBuilder::default();
        let old_paths = self.outline.paths(former.model(), &hasher);
        let new_paths = tree.outline.paths(now.model(), &hasher);

        let parents = (0..old_paths.len()).filter(|&item| self.outline.has_children(item));
        let folds: HashMap<_, _> = parents
            .map(|item| (old_paths[item], self.open[item]))
            .collect();
        for (open, path) in tree.open.iter_mut().zip(&new_paths) {
            *open = folds.get(path).copied().unwrap_or(*open);
        }

        let namesake = |item: usize| {
            let new = new_paths.iter().position(|&path| path == old_paths[item])?;
            let last_within = tree.outline.items[new].end as usize - 1;
            Some((new + self.selected() - item).min(last_within))
        };
        // An edit may change the labels of nodes that have no name, so its own account comes first.
        let traced = self
            .place()
            .subject()
            .and_then(|_| tree.outline.find(former.place(self.place())?));
        let selected = traced.or_else(|| self.outline.ancestry(self.selected()).find_map(namesake));
        tree.list(selected.unwrap_or(0), 1);
        tree.cursor = self.cursor.moved_with_window(tree.cursor.index);
        tree
    }
}

pub struct Regroup {
    pub opened: Arc<Opened>,
    pub grouping: Grouping,
}

pub struct Regrouped(pub Arc<Outline>);

impl Job for Regroup {
    type News = Regrouped;

    fn perform(self, _: &Worker<'_, Regrouped>) -> Option<Regrouped> {
        Some(Regrouped(self.opened.outline(self.grouping).clone()))
    }
}
