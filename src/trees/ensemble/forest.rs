//! Trees as flat arrays, and the plain walk that defines what they mean.

use std::ops::Range;

use crate::base::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    Split(u32),
    Leaf(u32),
}

impl Link {
    pub fn split(self) -> Option<u32> {
        if let Self::Split(split) = self {
            Some(split)
        } else {
            None
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    LessOrEqual,
    Less,
    GreaterOrEqual,
    Greater,
    Equal,
    NotEqual,
    /// The values, and whether onnxruntime drops the input's fraction first.
    Member(Box<(Vec<f64>, bool)>),
}

#[derive(Clone, Debug)]
pub struct Split {
    pub id: i64,
    pub feature: u32,
    pub test: Test,
    pub threshold: f64,
    pub missing_is_true: bool,
    /// The false child, then the true one. Several splits may share a child.
    pub children: [Link; 2],
}

impl Split {
    pub fn holds(&self, row: &[f64]) -> bool {
        self.holds_for(row[self.feature as usize])
    }

    #[inline]
    pub fn holds_for(&self, value: f64) -> bool {
        let threshold = self.threshold;
        let passes = match &self.test {
            Test::LessOrEqual => value <= threshold,
            Test::Less => value < threshold,
            Test::GreaterOrEqual => value >= threshold,
            Test::Greater => value > threshold,
            Test::Equal => value == threshold,
            Test::NotEqual => value != threshold,
            Test::Member(set) => set.0.contains(&if set.1 { value.trunc() } else { value }),
        };
        passes || self.missing_is_true && value.is_nan()
    }

    pub fn next(&self, row: &[f64]) -> Link {
        self.children[usize::from(self.holds(row))]
    }

    pub fn sign(&self) -> &'static str {
        match self.test {
            Test::LessOrEqual => "<=",
            Test::Less => "<",
            Test::GreaterOrEqual => ">=",
            Test::Greater => ">",
            Test::Equal => "==",
            Test::NotEqual => "!=",
            Test::Member(_) => "in",
        }
    }

    /// The threshold, or the members of the set.
    pub fn operands(&self) -> &[f64] {
        if let Test::Member(set) = &self.test {
            &set.0
        } else {
            std::slice::from_ref(&self.threshold)
        }
    }
}

#[derive(Clone, Debug)]
pub struct Leaf {
    pub id: i64,
    pub votes: Range<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Vote {
    pub target: u32,
    pub weight: f64,
}

#[derive(Clone, Debug)]
pub struct Tree {
    pub id: i64,
    pub root: Link,
    pub depth: u32,
    /// The target of a tree whose every leaf has one vote, always for that target.
    pub sole_target: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Forest {
    pub trees: Vec<Tree>,
    pub splits: Vec<Split>,
    pub leaves: Vec<Leaf>,
    pub votes: Vec<Vote>,
    /// Some leaf has no vote, so onnxruntime returns its threshold instead.
    pub borrows_thresholds: bool,
    /// One more than the highest feature that is tested.
    pub width: usize,
}

/// A forest at a glance.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub trees: usize,
    pub leaves: usize,

    pub max_depth: u32,
    pub mean_depth: f64,
    /// Each feature with the number of splits on it, most used first.
    pub uses: Vec<(usize, usize)>,
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let trees = crate::base::text::counted(self.trees, "tree");
        let leaves = crate::base::text::grouped(self.leaves);
        write!(
            f,
            "{trees}, {leaves} leaves, depth {} (mean {:.1})",
            self.max_depth, self.mean_depth
        )
    }
}

impl Forest {
    /// Completes a forest from its roots. This is where a cycle is caught.
    pub fn with_roots(mut self, roots: impl IntoIterator<Item = (i64, Link)>) -> Result<Self> {
        #[derive(Clone, Copy)]
        enum Mark {
            New,
            Open,
            Done(u32, Option<u32>),
        }
        let mut marks = vec![Mark::New; self.splits.len()];
        for (id, root) in roots {
            let mark = |marks: &[Mark], link| match link {
                Link::Split(split) => marks[split as usize],
                Link::Leaf(leaf) => match self.votes_of(leaf) {
                    [vote] => Mark::Done(0, Some(vote.target)),
                    _ => Mark::Done(0, None),
                },
            };
            let mut stack = vec![root];
            while let Some(&Link::Split(split)) = stack.last() {
                marks[split as usize] = Mark::Open;
                let Split {
                    children, id: node, ..
                } = self.splits[split as usize];
                match children.map(|child| mark(&marks, child)) {
                    [Mark::Open, _] | [_, Mark::Open] => {
                        return Err(Error::malformed(format!(
                            "tree {id} has a cycle through node {node}"
                        )));
                    }
                    [Mark::New, _] => stack.push(children[0]),
                    [_, Mark::New] => stack.push(children[1]),
                    [Mark::Done(a, target), Mark::Done(b, other)] => {
                        let shared = if target == other { target } else { None };
                        marks[split as usize] = Mark::Done(a.max(b) + 1, shared);
                        stack.pop();
                    }
                }
            }
            if let Mark::Done(depth, sole_target) = mark(&marks, root) {
                self.trees.push(Tree {
                    id,
                    root,
                    depth,
                    sole_target,
                });
            }
        }
        self.width = self
            .splits
            .iter()
            .map(|split| split.feature as usize + 1)
            .max()
            .unwrap_or(0);
        Ok(self)
    }

    pub fn votes_of(&self, leaf: u32) -> &[Vote] {
        let votes = &self.leaves[leaf as usize].votes;
        &self.votes[votes.start as usize..votes.end as usize]
    }

    /// Every node that `row` visits, from `root` to a leaf.
    pub fn path<'f>(&'f self, root: Link, row: &'f [f64]) -> impl Iterator<Item = Link> + 'f {
        std::iter::successors(Some(root), |&link| match link {
            Link::Split(split) => Some(self.splits[split as usize].next(row)),
            Link::Leaf(_) => None,
        })
    }

    pub fn leaf(&self, mut link: Link, row: &[f64]) -> u32 {
        loop {
            match link {
                Link::Split(split) => link = self.splits[split as usize].next(row),
                Link::Leaf(leaf) => return leaf,
            }
        }
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn summary(&self) -> Summary {
        let mut uses = std::collections::BTreeMap::new();
        for split in &self.splits {
            *uses.entry(split.feature as usize).or_insert(0) += 1;
        }
        let mut uses: Vec<_> = uses.into_iter().collect();
        uses.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let depths = self.trees.iter().map(|tree| tree.depth);
        Summary {
            trees: self.trees.len(),
            leaves: self.leaves.len(),

            max_depth: depths.clone().max().unwrap_or(0),
            mean_depth: depths.map(f64::from).sum::<f64>() / self.trees.len().max(1) as f64,
            uses,
        }
    }
}
