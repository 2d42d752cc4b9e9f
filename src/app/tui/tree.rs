//! Which rows of the outline are showing, and which one is selected.

use std::sync::Arc;

use super::cursor::{Cursor, Motion};
use crate::inspect::outline::{Kind, Outline, Section};
use crate::ir::Model;

pub struct Tree {
    pub outline: Arc<Outline>,
    open: Vec<bool>,
    pub hides_plumbing: bool,
    /// The items that are showing, in order. It is never empty.
    pub rows: Vec<u32>,
    pub cursor: Cursor,
}

impl Tree {
    pub fn new(outline: Arc<Outline>) -> Self {
        let starts_open = |(index, item): (usize, &crate::inspect::outline::Item)| match item.kind {
            Kind::Section(section, _) => {
                matches!(section, Section::Inputs | Section::Nodes | Section::Outputs)
            }
            Kind::Graph(_) => true,
            // There is no point in folding what has no sibling.
            Kind::Scope { .. } => item.parent.is_some_and(|parent| {
                parent as usize + 1 == index && outline.items[parent as usize].end == item.end
            }),
            _ => false,
        };
        let open = outline.items.iter().enumerate().map(starts_open).collect();
        let mut tree = Self {
            outline,
            open,
            hides_plumbing: false,
            rows: Vec::new(),
            cursor: Cursor::default(),
        };
        tree.refresh(
            tree.outline
                .items
                .iter()
                .position(|item| matches!(item.kind, Kind::Input(_)))
                .filter(|&item| tree.outline.items[item].depth == 1)
                .unwrap_or(0),
            usize::MAX / 2,
        );
        tree
    }

    pub fn selected(&self) -> usize {
        self.rows[self.cursor.index] as usize
    }

    pub fn kind(&self) -> Kind {
        self.outline.items[self.selected()].kind
    }

    pub fn is_open(&self, item: usize) -> bool {
        self.open[item]
    }

    /// Lists the rows again, and selects `item` or the row before it.
    fn refresh(&mut self, item: usize, height: usize) {
        self.rows.clear();
        let mut index = 0;
        while let Some(next) = self.outline.items.get(index) {
            let shows = !(self.hides_plumbing && next.plumbing);
            self.rows.extend(shows.then_some(index as u32));
            index = if shows && self.open[index] {
                index + 1
            } else {
                next.end as usize
            };
        }
        self.cursor.jump(
            self.rows
                .partition_point(|&row| row as usize <= item)
                .saturating_sub(1),
            self.rows.len(),
            height,
        );
    }

    pub fn reveal(&mut self, item: usize, height: usize) {
        self.hides_plumbing &= !self.outline.items[item].plumbing;
        for ancestor in self.outline.ancestry(item).skip(1) {
            self.open[ancestor] = true;
        }
        self.refresh(item, height);
    }

    pub fn toggle(&mut self, height: usize) {
        let item = self.selected();
        self.open[item] = !self.open[item] && self.outline.has_children(item);
        self.refresh(item, height);
    }

    pub fn fold(&mut self, height: usize) {
        match self.outline.items[self.selected()].parent {
            _ if self.open[self.selected()] => self.toggle(height),
            Some(parent) => self.cursor.go(
                Motion::To(self.rows.partition_point(|&row| row < parent)),
                self.rows.len(),
                height,
            ),
            None => {}
        }
    }

    pub fn unfold(&mut self, height: usize) {
        if self.open[self.selected()] {
            self.cursor.go(Motion::By(1), self.rows.len(), height);
        } else if self.outline.has_children(self.selected()) {
            self.toggle(height);
        }
    }

    pub fn toggle_plumbing(&mut self, height: usize) {
        self.hides_plumbing = !self.hides_plumbing;
        self.refresh(self.selected(), height);
    }

    /// The same folds and selection in another version of the model. If the selected row is gone, the one in its place.
    pub fn carried(&self, before: &Model, outline: Arc<Outline>, model: &Model) -> Self {
        let hasher = hashbrown::DefaultHashBuilder::default();
        let old = self.outline.paths(before, &hasher);
        let new = outline.paths(model, &hasher);
        let parents = (0..old.len()).filter(|&item| self.outline.has_children(item));
        let folds: hashbrown::HashMap<_, _> =
            parents.map(|item| (old[item], self.open[item])).collect();
        let mut tree = Self {
            hides_plumbing: self.hides_plumbing,
            ..Self::new(outline)
        };
        for (open, path) in tree.open.iter_mut().zip(&new) {
            *open = folds.get(path).copied().unwrap_or(*open);
        }
        let kept = |item: usize| Some((item, new.iter().position(|&path| path == old[item])?));
        let (from, to) = self
            .outline
            .ancestry(self.selected())
            .find_map(kept)
            .unwrap_or_default();
        tree.refresh(
            (to + self.selected() - from).min(tree.outline.items[to].end as usize - 1),
            1,
        );
        tree.cursor = self.cursor.moved_with_window(tree.cursor.index);
        tree
    }

    /// Switches to another outline of the same model, keeping the selection.
    pub fn regroup(&mut self, outline: Arc<Outline>, height: usize) {
        let item = outline.find(self.kind()).unwrap_or(0);
        *self = Self {
            hides_plumbing: self.hides_plumbing,
            ..Self::new(outline)
        };
        self.reveal(item, height);
    }
}
