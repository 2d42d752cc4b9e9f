//! The list of trees with their decision paths, and one tree browsed whole.

use hashbrown::HashSet;

use super::jobs::Answer;
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::trees::ensemble::{Forest, Link};
use crate::trees::predict::Predictor;

/// A forest, with the features that it received.
#[derive(Clone, Copy)]
pub struct Visit<'p> {
    pub forest: &'p Forest,
    pub features: &'p [f64],
}

impl<'p> Visit<'p> {
    pub fn of(
        predictor: &'p Predictor,
        answer: Option<&'p Answer>,
        ensemble: usize,
    ) -> Option<Self> {
        Some(Self {
            forest: &predictor.ensemble(ensemble).forest,
            features: &answer?.features[ensemble],
        })
    }

    pub fn path(self, tree: usize) -> impl Iterator<Item = Link> {
        self.forest
            .path(self.forest.trees[tree].root, self.features)
    }

    pub fn leaf(self, tree: usize) -> u32 {
        self.forest
            .leaf(self.forest.trees[tree].root, self.features)
    }

    pub fn holds(self, split: u32) -> bool {
        self.forest.splits[split as usize].holds(self.features)
    }
}

/// A tree, or one split on its decision path.
#[derive(Clone, Copy)]
pub struct PathRow {
    pub tree: usize,
    pub split: Option<u32>,
}

#[derive(Default)]
pub struct Trees {
    unfolded: HashSet<usize>,
    cursor: Cursor,
    whole: Option<WholeTree>,
}

impl Trees {
    pub fn with_first_unfolded() -> Self {
        Self {
            unfolded: [0].into(),
            ..Self::default()
        }
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    pub fn is_unfolded(&self, tree: usize) -> bool {
        self.unfolded.contains(&tree)
    }

    pub fn whole(&self) -> Option<&WholeTree> {
        self.whole.as_ref()
    }

    pub fn path_rows(&self, visit: Visit<'_>) -> Vec<PathRow> {
        let mut rows = Vec::new();
        for tree in 0..visit.forest.trees.len() {
            rows.push(PathRow { tree, split: None });
            if self.is_unfolded(tree) {
                let splits = visit.path(tree).filter_map(Link::split);
                rows.extend(splits.map(|split| PathRow {
                    tree,
                    split: Some(split),
                }));
            }
        }
        rows
    }

    fn selected_tree(&self, visit: Visit<'_>) -> Option<usize> {
        let rows = self.path_rows(visit);
        rows.get(self.cursor.index)
            .or(rows.last())
            .map(|row| row.tree)
    }

    pub fn go(&mut self, motion: Motion, visit: Visit<'_>, height: usize) {
        match &mut self.whole {
            Some(whole) => whole.cursor.go(motion, whole.rows.len(), height),
            None => self.cursor.go(motion, self.path_rows(visit).len(), height),
        }
    }

    pub fn fold(&mut self, visit: Visit<'_>, height: usize) {
        if let Some(whole) = &mut self.whole {
            whole.fold(visit.forest, height);
        } else if let Some(tree) = self
            .selected_tree(visit)
            .filter(|tree| self.unfolded.remove(tree))
        {
            let row = self
                .path_rows(visit)
                .iter()
                .position(|row| row.tree == tree);
            self.go(Motion::To(row.unwrap_or(0)), visit, height);
        }
    }

    pub fn unfold(&mut self, visit: Visit<'_>) {
        match &mut self.whole {
            Some(whole) => whole.unfold(visit.forest),
            None => self.unfolded.extend(self.selected_tree(visit)),
        }
    }

    /// Opens the selected tree, at the leaf that the row reaches.
    pub fn browse(&mut self, visit: Visit<'_>, height: usize) {
        let Some(tree) = self.selected_tree(visit) else {
            return;
        };
        let mut whole = WholeTree {
            tree,
            folded: HashSet::new(),
            rows: Vec::new(),
            cursor: Cursor::default(),
        };
        whole.list(visit.forest);
        let leaf = Link::Leaf(visit.leaf(tree));
        let row = whole.rows.iter().position(|row| row.link == leaf);
        whole
            .cursor
            .jump(row.unwrap_or(0), whole.rows.len(), height);
        self.whole = Some(whole);
    }

    pub fn leave_whole(&mut self) {
        self.whole = None;
    }
}

/// A split, and one of its two answers.
#[derive(Clone, Copy)]
pub struct Turn {
    pub split: u32,
    pub answer: bool,
}

#[derive(Clone, Copy)]
pub struct BranchRow {
    pub link: Link,
    pub depth: usize,
    /// `None` for the root.
    pub from: Option<Turn>,
    /// A shared child that is listed in full further up.
    pub is_repeat: bool,
}

pub struct WholeTree {
    pub tree: usize,
    pub folded: HashSet<u32>,
    pub rows: Vec<BranchRow>,
    pub cursor: Cursor,
}

impl BranchRow {
    fn foldable(self) -> Option<u32> {
        self.link.split().filter(|_| !self.is_repeat)
    }
}

impl WholeTree {
    fn list(&mut self, forest: &Forest) {
        let root = BranchRow {
            link: forest.trees[self.tree].root,
            depth: 0,
            from: None,
            is_repeat: false,
        };
        let mut pending = vec![root];
        let mut seen = HashSet::new();
        self.rows.clear();
        while let Some(mut row) = pending.pop() {
            row.is_repeat = row.link.split().is_some_and(|split| !seen.insert(split));
            self.rows.push(row);
            if let Some(split) = row.foldable().filter(|split| !self.folded.contains(split)) {
                pending.extend([false, true].map(|answer| BranchRow {
                    link: forest.splits[split as usize].children[usize::from(answer)],
                    depth: row.depth + 1,
                    from: Some(Turn { split, answer }),
                    is_repeat: false,
                }));
            }
        }
    }

    /// Folds the selected split, or else goes to its parent.
    fn fold(&mut self, forest: &Forest, height: usize) {
        let row = self.rows[self.cursor.index];
        if row
            .foldable()
            .is_some_and(|split| self.folded.insert(split))
        {
            self.list(forest);
        } else if let Some(parent) = self.rows[..self.cursor.index]
            .iter()
            .rposition(|above| above.depth < row.depth)
        {
            self.cursor.go(Motion::To(parent), self.rows.len(), height);
        }
    }

    fn unfold(&mut self, forest: &Forest) {
        if self.rows[self.cursor.index]
            .foldable()
            .is_some_and(|split| self.folded.remove(&split))
        {
            self.list(forest);
        }
    }
}
