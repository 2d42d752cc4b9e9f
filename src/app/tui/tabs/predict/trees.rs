//! The list of trees with their decision paths, and one tree browsed whole.

use hashbrown::HashSet;

use super::jobs::Answer;
use crate::app::tui::widgets::fold_list::{Fold, FoldList, StoredList};
use crate::kernels::Cell;
use crate::trees::ensemble::{Forest, Link};
use crate::trees::predict::Predictor;

/// Trees may share their nodes, so the file's size does not bound the sum of their paths.
const MAX_PATH_ROWS: usize = 1 << 21;

/// A forest with the features of one row, from which its decision paths follow.
#[derive(Clone, Copy)]
pub struct Evaluation<'p> {
    pub forest: &'p Forest,
    pub row: &'p [Cell],
    pub features: &'p [f64],
}

impl<'p> Evaluation<'p> {
    pub fn of(
        predictor: &'p Predictor,
        answer: Option<&'p Answer>,
        ensemble: usize,
    ) -> Option<Self> {
        Some(Self {
            forest: &predictor.ensemble(ensemble).forest,
            row: &answer?.row,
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

    /// Each tree, with its decision path under it. The first is open.
    pub fn paths(self) -> StoredList<PathRow> {
        let mut rows = Vec::new();
        for (tree, own) in self.forest.trees.iter().enumerate() {
            let fold = own
                .root
                .split()
                .map_or(Fold::Leaf, |_| Fold::open_if(tree == 0));
            rows.push((PathRow { tree, split: None }, 0, fold));
            let splits = self.path(tree).map(Link::split).take_while(Option::is_some);
            let splits = splits.take(MAX_PATH_ROWS.div_ceil(self.forest.trees.len()));
            rows.extend(splits.map(|split| (PathRow { tree, split }, 1, Fold::Leaf)));
        }
        StoredList::new(rows)
    }

    /// All of one tree, with the cursor on the leaf that the features reach.
    pub fn whole_tree(self, tree: usize, height: usize) -> WholeTree {
        let mut pending = vec![(self.forest.trees[tree].root, None, 0)];
        let mut seen = HashSet::new();
        let mut rows = Vec::new();
        while let Some((link, from, depth)) = pending.pop() {
            let mut fold = Fold::Leaf;
            if let Link::Split(split) = link
                && seen.insert(split)
            {
                fold = Fold::Open;
                let children = self.forest.splits[split as usize].children;
                pending.extend([false, true].map(|answer| {
                    (
                        children[usize::from(answer)],
                        Some(Branch { split, answer }),
                        depth + 1,
                    )
                }));
            }
            rows.push((BranchRow { link, from }, depth, fold));
        }
        let leaf = Link::Leaf(self.leaf(tree));
        let reached = rows.iter().position(|(row, ..)| row.link == leaf);
        let mut list = StoredList::new(rows);
        list.cursor
            .jump(reached.unwrap_or(0), list.row_count(), height);
        WholeTree { tree, list }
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
    pub paths: StoredList<PathRow>,
    pub whole: Option<WholeTree>,
}

impl Trees {
    /// The list that is showing.
    pub fn list(&mut self) -> &mut dyn FoldList {
        match &mut self.whole {
            Some(whole) => &mut whole.list,
            None => &mut self.paths,
        }
    }
}

/// A split, and one of its two answers.
#[derive(Clone, Copy)]
pub struct Branch {
    pub split: u32,
    pub answer: bool,
}

#[derive(Clone, Copy)]
pub struct BranchRow {
    pub link: Link,
    /// `None` for the root.
    pub from: Option<Branch>,
}

pub struct WholeTree {
    pub tree: usize,
    /// A split that several others share has its children only where it first occurs.
    pub list: StoredList<BranchRow>,
}
