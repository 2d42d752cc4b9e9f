//! The list of trees with their decision paths, and one tree browsed whole.

use hashbrown::HashSet;

use crate::app::tui::cursor::{Cursor, Motion};
use crate::trees::ensemble::{Forest, Link};

/// A tree, or one split on its decision path.
#[derive(Clone, Copy)]
pub struct PathRow {
    pub tree: usize,
    pub split: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct BranchRow {
    pub link: Link,
    pub depth: usize,
    /// The parent split, and which of its answers leads here.
    pub from: Option<(u32, bool)>,
    /// A shared child that is listed in full further up.
    pub is_repeat: bool,
}

pub struct WholeTree {
    pub tree: usize,
    pub folded: HashSet<u32>,
    pub rows: Vec<BranchRow>,
    pub cursor: Cursor,
}

#[derive(Default)]
pub struct Trees {
    pub unfolded: HashSet<usize>,
    pub cursor: Cursor,
    pub whole: Option<WholeTree>,
}

impl WholeTree {
    fn list(&mut self, forest: &Forest) {
        let mut stack = vec![(forest.trees[self.tree].root, 0, None)];
        let mut seen = HashSet::new();
        self.rows.clear();
        while let Some((link, depth, from)) = stack.pop() {
            let is_repeat = matches!(link, Link::Split(split) if !seen.insert(split));
            self.rows.push(BranchRow {
                link,
                depth,
                from,
                is_repeat,
            });
            if let Link::Split(split) = link
                && !is_repeat
                && !self.folded.contains(&split)
            {
                stack.extend([false, true].map(|answer| {
                    (
                        forest.splits[split as usize].children[usize::from(answer)],
                        depth + 1,
                        Some((split, answer)),
                    )
                }));
            }
        }
    }

    fn set_folded(&mut self, forest: &Forest, fold: bool, height: usize) {
        let row = self.rows[self.cursor.index];
        let changed = match row.link {
            Link::Split(split) if !row.is_repeat => {
                if fold {
                    self.folded.insert(split)
                } else {
                    self.folded.remove(&split)
                }
            }
            _ => false,
        };
        if changed {
            self.list(forest);
        } else if let Some(parent) = self.rows[..self.cursor.index]
            .iter()
            .rposition(|above| above.depth < row.depth)
            .filter(|_| fold)
        {
            self.cursor.go(Motion::To(parent), self.rows.len(), height);
        }
    }
}

impl Trees {
    pub fn path_rows(&self, forest: &Forest, features: &[f64]) -> Vec<PathRow> {
        let mut rows = Vec::new();
        for (index, tree) in forest.trees.iter().enumerate() {
            rows.push(PathRow {
                tree: index,
                split: None,
            });
            if self.unfolded.contains(&index) {
                rows.extend(
                    forest
                        .path(tree.root, features)
                        .filter_map(Link::split)
                        .map(|split| PathRow {
                            tree: index,
                            split: Some(split),
                        }),
                );
            }
        }
        rows
    }

    pub fn go(&mut self, motion: Motion, forest: &Forest, features: &[f64], height: usize) {
        match &mut self.whole {
            Some(whole) => whole.cursor.go(motion, whole.rows.len(), height),
            None => self
                .cursor
                .go(motion, self.path_rows(forest, features).len(), height),
        }
    }

    fn selected_tree(&self, forest: &Forest, features: &[f64]) -> Option<usize> {
        let rows = self.path_rows(forest, features);
        rows.get(self.cursor.index)
            .or(rows.last())
            .map(|row| row.tree)
    }

    pub fn set_folded(&mut self, fold: bool, forest: &Forest, features: &[f64], height: usize) {
        if let Some(whole) = &mut self.whole {
            return whole.set_folded(forest, fold, height);
        }
        let Some(tree) = self.selected_tree(forest, features) else {
            return;
        };
        if !fold {
            self.unfolded.insert(tree);
        } else if self.unfolded.remove(&tree) {
            let row = self
                .path_rows(forest, features)
                .iter()
                .position(|row| row.tree == tree);
            self.go(Motion::To(row.unwrap_or(0)), forest, features, height);
        }
    }

    /// Opens the selected tree, at the leaf that the row reaches.
    pub fn browse(&mut self, forest: &Forest, features: &[f64], height: usize) {
        let Some(tree) = self
            .selected_tree(forest, features)
            .filter(|_| self.whole.is_none())
        else {
            return;
        };
        let whole = self.whole.insert(WholeTree {
            tree,
            folded: HashSet::new(),
            rows: Vec::new(),
            cursor: Cursor::default(),
        });
        whole.list(forest);
        let leaf = Link::Leaf(forest.leaf(forest.trees[tree].root, features));
        whole.cursor.jump(
            whole
                .rows
                .iter()
                .position(|row| row.link == leaf)
                .unwrap_or(0),
            whole.rows.len(),
            height,
        );
    }
}
