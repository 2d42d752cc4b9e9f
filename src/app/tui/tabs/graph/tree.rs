//! Which rows of the outline are showing, and which one is selected. The drawing shares both.

use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap};

use crate::app::tui::runtime::{Job, Worker};
use crate::app::tui::session::{OpenModel, PreviousModel};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::fold_list::{Fold, FoldList, Preset};
use crate::inspect::outline::{Depth, Folds, Grouping, Outline, Place};
use crate::ir::FunctionId;

pub struct Tree {
    outline: Arc<Outline>,
    /// Replaced on each change, so that its address tells whether a drawing is out of date.
    folds: Arc<Folds>,
    /// Whether the user has folded or unfolded anything.
    is_customised: bool,
    /// The items that are showing, in order. It is never empty.
    rows: Vec<u32>,
    cursor: Cursor,
    /// How many rows the initial folds are to fill.
    pub initial_rows: usize,
}

impl Tree {
    /// The cursor starts on the row that sums up the model.
    pub fn new(outline: Arc<Outline>, height: usize) -> Self {
        let folds = Folds::first_view(&outline, height).into();
        let mut tree = Self {
            outline,
            folds,
            is_customised: false,
            rows: Vec::new(),
            cursor: Cursor::default(),
            initial_rows: height,
        };
        tree.list(tree.outline.main(), usize::MAX / 2);
        tree
    }

    pub fn outline(&self) -> &Arc<Outline> {
        &self.outline
    }

    pub fn folds(&self) -> &Arc<Folds> {
        &self.folds
    }

    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    pub fn is_open(&self, item: usize) -> bool {
        self.folds.is_open(item)
    }

    /// The selected item.
    pub fn selected(&self) -> usize {
        self.rows[self.cursor.index] as usize
    }

    pub fn place(&self) -> Place {
        self.outline.place(self.selected())
    }

    /// The selected place, then its parent, and so on.
    pub fn ancestry(&self) -> impl Iterator<Item = Place> {
        self.outline
            .ancestry(self.selected())
            .map(|item| self.outline.place(item))
    }

    /// The function that the selection is, or is in.
    pub fn function(&self) -> Option<FunctionId> {
        match self.outline.place(self.root()) {
            Place::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The item of that function, or else of the main graph.
    pub fn root(&self) -> usize {
        let mut ancestry = self.outline.ancestry(self.selected());
        ancestry
            .find(|&item| matches!(self.outline.place(item), Place::Function(_)))
            .unwrap_or(self.outline.main())
    }

    /// Lists the rows again, and selects `item` or the row before it.
    fn list(&mut self, item: usize, height: usize) {
        self.rows.clear();
        self.rows
            .extend(self.folds.rows(&self.outline).map(|item| item as u32));
        self.jump(item, height);
    }

    fn jump(&mut self, item: usize, height: usize) {
        let after = self.rows.partition_point(|&row| row as usize <= item);
        let row = after.saturating_sub(1);
        self.cursor.jump(row, self.rows.len(), height);
    }

    /// Changes the folds, and then selects `item`.
    fn refold(&mut self, item: usize, height: usize, change: impl FnOnce(&mut Folds, &Outline)) {
        let mut folds = Folds::clone(&self.folds);
        change(&mut folds, &self.outline);
        self.folds = folds.into();
        self.is_customised = true;
        self.list(item, height);
    }

    pub fn reveal(&mut self, item: usize, height: usize) {
        match self.rows.binary_search(&(item as u32)) {
            Ok(_) => self.jump(item, height),
            Err(_) => self.refold(item, height, |folds, outline| folds.reveal(outline, item)),
        }
    }

    /// Opens all within the selection, or within its graph if it holds no nodes.
    fn unfold_all(&mut self, height: usize) {
        let item = self.selected();
        let holds_nodes =
            self.outline.has_children(item) && self.outline.nodes_within(item).next().is_some();
        let root = if holds_nodes { item } else { self.root() };
        self.refold(item, height, |folds, outline| {
            folds.reveal(outline, root);
            folds.open_to_depth(outline, root, Depth::ALL);
        });
    }

    /// Replaces the folds, and selects the row that then holds the selection.
    fn replace_folds(&mut self, folds: Folds, height: usize) {
        let ancestry = self.outline.ancestry(self.selected());
        let outermost = ancestry.filter(|&item| !folds.is_open(item)).last();
        let item = outermost.unwrap_or(self.selected());
        self.refold(item, height, |old, _| *old = folds);
    }

    /// Unless the user has changed the folds, fits them to a view of `rows`, keeping the selection.
    pub fn refit(&mut self, rows: usize, height: usize) {
        self.initial_rows = rows;
        if !self.is_customised {
            let item = self.selected();
            self.set_all(Preset::Initial, height);
            self.reveal(item, height);
        }
    }

    pub fn toggle_plumbing(&mut self, height: usize) {
        self.refold(self.selected(), height, |folds, _| {
            folds.show_plumbing(!folds.shows_plumbing())
        });
    }

    /// Switches to another outline of the same model, keeping the selection.
    pub fn regroup(&mut self, outline: Arc<Outline>, height: usize) {
        let item = outline.find(self.place()).unwrap_or(0);
        let shows_plumbing = self.folds.shows_plumbing();
        *self = Self::new(outline, height);
        self.refold(item, height, |folds, outline| {
            folds.show_plumbing(shows_plumbing);
            folds.reveal(outline, item);
        });
    }

    /// The same folds and selection in another version of the model. If the selected row is gone,
    /// the one in its place.
    pub fn remapped(&self, previous: &PreviousModel, now: &OpenModel, height: usize) -> Self {
        let outline = now.outline(self.outline.grouping).clone();
        let hasher = DefaultHashBuilder::default();
        let old_paths = self.outline.paths(previous.model(), &hasher);
        let new_paths = outline.paths(now.model(), &hasher);

        let namesake = |item: usize| {
            let new = new_paths.iter().position(|&path| path == old_paths[item])?;
            Some((new + self.selected() - item).min(outline.extent(new).end - 1))
        };
        // An edit may change the labels of nodes that have no name, so its own account comes first.
        let traced = match self.place() {
            place if place.subject().is_some() => previous.place(place),
            _ => None,
        };
        let selected = traced
            .and_then(|place| outline.find(place))
            .or_else(|| self.outline.ancestry(self.selected()).find_map(namesake))
            .unwrap_or(0);

        let parents = (0..old_paths.len()).filter(|&item| self.outline.has_children(item));
        let were_open: HashMap<_, _> = parents
            .map(|item| (old_paths[item], self.is_open(item)))
            .collect();
        let mut tree = Self::new(outline, height);
        tree.refold(selected, 1, |folds, outline| {
            for (item, path) in new_paths.iter().enumerate() {
                if let Some(&was_open) = were_open.get(path) {
                    folds.set_open(item, was_open);
                }
            }
            folds.show_plumbing(self.folds.shows_plumbing());
            folds.reveal(outline, selected);
        });
        tree.cursor = self.cursor.moved_with_window(tree.cursor.index);
        tree
    }
}

impl FoldList for Tree {
    fn row_count(&self) -> usize {
        self.rows.len()
    }

    fn depth(&self, row: usize) -> usize {
        self.outline.ancestry(self.rows[row] as usize).count() - 1
    }

    fn fold(&self, row: usize) -> Fold {
        match self.rows[row] as usize {
            item if self.outline.has_children(item) => Fold::open_if(self.is_open(item)),
            _ => Fold::Leaf,
        }
    }

    fn parent(&self, row: usize) -> Option<usize> {
        let parent = self.outline.items[self.rows[row] as usize].parent?;
        self.rows.binary_search(&parent).ok()
    }

    fn cursor(&self) -> Cursor {
        self.cursor
    }

    fn go(&mut self, motion: Motion, height: usize) {
        self.cursor.go(motion, self.rows.len(), height);
    }

    /// An only child is opened with its parent.
    fn toggle(&mut self, height: usize) {
        let item = self.selected();
        match self.selected_fold() {
            Fold::Leaf => {}
            Fold::Open => self.refold(item, height, |folds, _| folds.close(item)),
            Fold::Closed => self.refold(item, height, |folds, outline| {
                folds.open_through(outline, item)
            }),
        }
    }

    fn set_all(&mut self, preset: Preset, height: usize) {
        match preset {
            Preset::Open => self.unfold_all(height),
            Preset::Closed => {
                let mut folds = Folds::closed(&self.outline);
                folds.show_plumbing(self.folds.shows_plumbing());
                self.replace_folds(folds, height);
            }
            Preset::Initial => {
                self.replace_folds(Folds::first_view(&self.outline, self.initial_rows), height);
                self.is_customised = false;
            }
        }
    }
}

pub struct Regroup {
    pub opened: Arc<OpenModel>,
    pub grouping: Grouping,
}

pub struct Regrouped(pub Arc<Outline>);

impl Job for Regroup {
    type Output = Regrouped;

    fn perform(self, _: &Worker<'_, Regrouped>) -> Option<Regrouped> {
        Some(Regrouped(self.opened.outline(self.grouping).clone()))
    }
}
