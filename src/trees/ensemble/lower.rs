//! From an operator's parallel arrays to a checked forest.

use hashbrown::HashMap;

use super::forest::{Forest, Leaf, Link, Split, Test, Vote};
use crate::base::error::{Error, Result};
use crate::ir::{AttributeValue, Attributes, Node};
use crate::kernels::Lists;
use crate::ops::EnsembleKind;

/// In the order of opset 5's mode numbers.
const MODES: [(&str, Test); 6] = [
    ("BRANCH_LEQ", Test::LessOrEqual),
    ("BRANCH_LT", Test::Less),
    ("BRANCH_GTE", Test::GreaterOrEqual),
    ("BRANCH_GT", Test::Greater),
    ("BRANCH_EQ", Test::Equal),
    ("BRANCH_NEQ", Test::NotEqual),
];
const MEMBER: i64 = 6;

pub fn forest(node: Node<'_>, targets: usize) -> Result<Forest> {
    match node.op().ensemble() {
        Some(EnsembleKind::Unified) => by_position(node, targets),
        Some(EnsembleKind::Classifier) => by_id(node, "class", targets),
        _ => by_id(node, "target", targets),
    }
}

/// Arrays that must all be as long as the first.
struct ParallelArrays<'m> {
    node: Node<'m>,
    first: String,
    len: usize,
}

impl<'m> ParallelArrays<'m> {
    fn new(node: Node<'m>, first: &str) -> Result<Self> {
        Ok(Self {
            node,
            first: first.into(),
            len: node.integers(first)?.len(),
        })
    }

    fn check(&self, name: &str, len: usize) -> Result<()> {
        if len == self.len {
            return Ok(());
        }
        Err(Error::malformed(format!(
            "its arrays have unequal lengths: {name} has {len} items and {} has {}",
            self.first, self.len
        )))
    }

    fn ints(&self, name: &str) -> Result<std::borrow::Cow<'m, [i64]>> {
        self.node
            .integers(name)
            .and_then(|list| self.check(name, list.len()).map(|()| list))
    }

    fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        self.node
            .numbers(name)
            .and_then(|list| self.check(name, list.len()).map(|()| list))
    }

    fn missing_is_true(&self) -> Result<impl Fn(usize) -> bool + 'm> {
        const NAME: &str = "nodes_missing_value_tracks_true";
        let flags = if self.node.integers(NAME)?.is_empty() {
            Vec::new().into()
        } else {
            self.ints(NAME)?
        };
        Ok(move |row: usize| flags.get(row) == Some(&1))
    }
}

fn feature(id: i64) -> Result<u32> {
    u32::try_from(id)
        .map_err(|_| Error::malformed(format!("a split tests feature {id}, which cannot exist")))
}

fn vote(target: i64, weight: f64, targets: usize) -> Result<Vote> {
    let index = u32::try_from(target)
        .ok()
        .filter(|&index| (index as usize) < targets);
    let target = index.ok_or_else(|| {
        Error::malformed(format!(
            "a leaf votes for output {target}, but there are only {targets}"
        ))
    })?;
    Ok(Vote { target, weight })
}

/// Finds a node by its tree's id and its own. Converters number a tree's nodes from 0, which needs
/// no hashing.
#[derive(Default)]
struct Links {
    by_row: Vec<Link>,
    /// For each tree, the leading rows whose ids count from 0.
    trees: HashMap<i64, std::ops::Range<usize>>,
    others: HashMap<(i64, i64), Link>,
}

impl Links {
    /// Adds the next row, and returns whether its ids are new.
    fn insert(&mut self, tree: i64, id: i64, link: Link) -> bool {
        let row = self.by_row.len();
        let counted = self.trees.entry(tree).or_default();
        self.by_row.push(link);
        if counted.end == row && id == counted.len() as i64 {
            counted.end += 1;
            return true;
        }
        !(0..counted.len() as i64).contains(&id) && self.others.insert((tree, id), link).is_none()
    }

    #[inline]
    fn find(&self, tree: i64, id: i64, role: &str) -> Result<Link> {
        self.get(tree, id).ok_or_else(|| {
            Error::malformed(format!("tree {tree} is missing node {id}, which is {role}"))
        })
    }

    #[inline]
    fn get(&self, tree: i64, id: i64) -> Option<Link> {
        let row = usize::try_from(id)
            .ok()
            .and_then(|id| self.trees.get(&tree)?.clone().nth(id));
        row.map(|row| self.by_row[row])
            .or_else(|| self.others.get(&(tree, id)).copied())
    }
}

/// The two older operators, whose nodes are identified by tree id and node id.
fn by_id(node: Node<'_>, prefix: &str, targets: usize) -> Result<Forest> {
    let nodes = ParallelArrays::new(node, "nodes_treeids")?;
    let trees = nodes.ints("nodes_treeids")?;
    let ids = nodes.ints("nodes_nodeids")?;
    let features = nodes.ints("nodes_featureids")?;
    let children = [
        nodes.ints("nodes_falsenodeids")?,
        nodes.ints("nodes_truenodeids")?,
    ];
    let thresholds = nodes.numbers("nodes_values")?;
    let missing_is_true = nodes.missing_is_true()?;
    let modes: Vec<_> = node
        .attribute_value("nodes_modes")
        .and_then(AttributeValue::strings)
        .iter()
        .flat_map(|modes| modes.iter())
        .collect();
    nodes.check("nodes_modes", modes.len())?;

    let mut forest = Forest::default();
    let mut links = Links::default();
    let mut roots = Vec::new();
    for row in 0..nodes.len {
        let leaves = forest.leaves.len();
        let link = if modes[row] == b"LEAF" {
            Link::Leaf(leaves as u32)
        } else {
            Link::Split((row - leaves) as u32)
        };
        forest
            .leaves
            .extend((modes[row] == b"LEAF").then_some(Leaf {
                id: ids[row],
                votes: 0..0,
            }));

        if row == 0 || trees[row] != trees[row - 1] {
            if links.trees.insert(trees[row], row..row).is_some() {
                return Err(Error::malformed(format!(
                    "the nodes of tree {} are not listed together",
                    trees[row]
                )));
            }
            roots.push((trees[row], link));
        }
        if !links.insert(trees[row], ids[row], link) {
            return Err(Error::malformed(format!(
                "tree {} has two nodes with the id {}",
                trees[row], ids[row]
            )));
        }
    }
    for row in (0..nodes.len).filter(|&row| modes[row] != b"LEAF") {
        let test = MODES
            .iter()
            .find(|(name, _)| name.as_bytes() == modes[row])
            .map(|(_, test)| test.clone());
        forest.splits.push(Split {
            id: ids[row],
            feature: feature(features[row])?,
            test: test.ok_or_else(|| {
                Error::malformed(format!(
                    "\"{}\" is no branch mode",
                    crate::base::text::decode(modes[row])
                ))
            })?,
            threshold: thresholds[row],
            missing_is_true: missing_is_true(row),
            children: [
                links.find(trees[row], children[0][row], "named as a child")?,
                links.find(trees[row], children[1][row], "named as a child")?,
            ],
        });
    }

    let mut votes = leaf_votes(node, prefix, targets, &links)?;
    if targets == 1 && prefix == "target" {
        // onnxruntime keeps a lone vote where the threshold was, so a leaf without one returns its
        // threshold.
        let mut voted = vec![false; forest.leaves.len()];
        for &(leaf, _) in &votes {
            voted[leaf as usize] = true;
        }
        for (row, leaf) in (0..nodes.len).filter(|&row| modes[row] == b"LEAF").zip(0..) {
            let weight = thresholds[row];
            if weight != 0.0 && !voted[leaf as usize] {
                votes.push((leaf, Vote { target: 0, weight }));
                forest.borrows_thresholds = true;
            }
        }
    }
    attach_votes(&mut forest, votes, targets);
    forest.with_roots(roots)
}

/// The votes of an older operator, each with the index of its leaf.
fn leaf_votes(
    node: Node<'_>,
    prefix: &str,
    targets: usize,
    links: &Links,
) -> Result<Vec<(u32, Vote)>> {
    let table = ParallelArrays::new(node, &format!("{prefix}_treeids"))?;
    let column = |name| table.ints(&format!("{prefix}_{name}"));
    let trees = column("treeids")?;
    let ids = column("nodeids")?;
    let outputs = column("ids")?;
    let weights = table.numbers(&format!("{prefix}_weights"))?;
    let mut votes = Vec::with_capacity(table.len);
    for row in 0..table.len {
        // onnxruntime passes over a vote on a split.
        if let Link::Leaf(leaf) = links.find(trees[row], ids[row], "given a vote")? {
            votes.push((leaf, vote(outputs[row], weights[row], targets)?));
        }
    }
    Ok(votes)
}

fn attach_votes(forest: &mut Forest, mut votes: Vec<(u32, Vote)>, targets: usize) {
    votes.sort_by_key(|&(leaf, _)| leaf);
    for group in votes.chunk_by(|a, b| a.0 == b.0) {
        // With one target, onnxruntime reads only a leaf's first vote.
        let start = forest.votes.len() as u32;
        let counted = if targets == 1 { &group[..1] } else { group };
        forest.votes.extend(counted.iter().map(|&(_, vote)| vote));
        forest.leaves[group[0].0 as usize].votes = start..forest.votes.len() as u32;
    }
}

fn member_test(members: &[f64]) -> Test {
    let matched_exactly =
        members.len() <= 30 && members.iter().all(|member| (0.0..=30.0).contains(member));
    let truncates = !matched_exactly && members.iter().all(|member| member.fract() == 0.0);
    Test::Member(Box::new((members.to_vec(), truncates)))
}

/// Opset 5's operator, whose splits and leaves are identified by position.
fn by_position(node: Node<'_>, targets: usize) -> Result<Forest> {
    let nodes = ParallelArrays::new(node, "nodes_featureids")?;
    let leaves = ParallelArrays::new(node, "leaf_targetids")?;
    let mut forest = Forest::default();
    for ((&target, weight), index) in leaves
        .ints("leaf_targetids")?
        .iter()
        .zip(leaves.numbers("leaf_weights")?)
        .zip(0..)
    {
        forest.votes.push(vote(target, weight, targets)?);
        forest.leaves.push(Leaf {
            id: index.into(),
            votes: index..index + 1,
        });
    }
    let checked = |position: i64, len: usize, kind: &str| match u32::try_from(position) {
        Ok(index) if (index as usize) < len => Ok(index),
        _ => Err(Error::malformed(format!(
            "{kind} {position} is named as a child or root, but is missing"
        ))),
    };
    let split = |position| checked(position, nodes.len, "node").map(Link::Split);
    let child = |position, leaf_flag| match leaf_flag {
        0 => split(position),
        _ => checked(position, leaves.len, "leaf").map(Link::Leaf),
    };
    let features = nodes.ints("nodes_featureids")?;
    let modes = nodes.ints("nodes_modes")?;
    let thresholds = nodes.numbers("nodes_splits")?;
    let no = nodes.ints("nodes_falsenodeids")?;
    let no_is_leaf = nodes.ints("nodes_falseleafs")?;
    let yes = nodes.ints("nodes_truenodeids")?;
    let yes_is_leaf = nodes.ints("nodes_trueleafs")?;
    let members = node.numbers("membership_values")?;
    let missing_is_true = nodes.missing_is_true()?;
    let mut sets = members.split_inclusive(|member| member.is_nan());
    for row in 0..nodes.len {
        let test = match modes[row] {
            MEMBER => sets
                .next()
                .and_then(|set| set.split(|member| member.is_nan()).next())
                .map(member_test),
            mode => usize::try_from(mode)
                .ok()
                .and_then(|mode| Some(MODES.get(mode)?.1.clone())),
        };
        forest.splits.push(Split {
            id: row as i64,
            feature: feature(features[row])?,
            test: test.ok_or_else(|| {
                Error::malformed(format!(
                    "node {row} has mode {}, which is unknown or lacks its set",
                    modes[row]
                ))
            })?,
            threshold: thresholds[row],
            missing_is_true: missing_is_true(row),
            children: [
                child(no[row], no_is_leaf[row])?,
                child(yes[row], yes_is_leaf[row])?,
            ],
        });
    }
    let roots: Vec<_> = node
        .integers("tree_roots")?
        .iter()
        .zip(0..)
        .map(|(&root, id)| Ok((id, split(root)?)))
        .collect::<Result<_>>()?;
    forest.with_roots(roots)
}
