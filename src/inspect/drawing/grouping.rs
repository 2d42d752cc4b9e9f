//! Clusters the steps into boxes and frames, so that every edge can go down.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;
use petgraph::graph::DiGraph;

use super::DrawRequest;
use super::flow::{Flow, StepRole};
use crate::inspect::outline::Place;

#[derive(Clone, Copy, PartialEq)]
pub enum Nesting {
    /// Each open item is a frame.
    Framed,
    /// Only scopes and subgraphs are frames, and not runs of repeats or chains.
    ScopesOnly,
    /// Open items leave no trace.
    Flat,
}

impl Nesting {
    fn frames(self, place: Place) -> bool {
        self == Self::Framed || self == Self::ScopesOnly && !place.is_synthetic()
    }
}

/// A box, or with `inner` a frame. One item makes several if it had to be cut.
pub struct Cluster {
    pub item: usize,
    pub steps: Vec<usize>,
    pub inner: Option<Vec<Cluster>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Item(usize),
    /// A step of an open node itself.
    Step(usize),
}

struct Group {
    owner: Owner,
    steps: Vec<usize>,
}

struct Grouper<'a> {
    request: DrawRequest<'a>,
    nesting: Nesting,
    flow: &'a Flow,
    /// By step, its group in the frame that is being sorted.
    groups: Vec<Option<u32>>,
}

/// The boxes and frames of a flow, in topological order.
pub fn clusters(request: DrawRequest<'_>, nesting: Nesting, flow: &Flow) -> Vec<Cluster> {
    let mut grouper = Grouper {
        request,
        nesting,
        flow,
        groups: vec![None; flow.steps.len()],
    };
    grouper.within(request.root, &Vec::from_iter(0..flow.steps.len()))
}

impl Grouper<'_> {
    fn within(&mut self, parent: usize, steps: &[usize]) -> Vec<Cluster> {
        let mut groups = self.by_owner(parent, steps);
        let mut pairs = self.dependencies(&groups);
        let cycles = cycles(&pairs);
        if !cycles.is_empty() {
            groups = cut(groups, &cycles);
            pairs = self.dependencies(&groups);
        }
        let cluster = |Group { owner, steps }| match owner {
            Owner::Item(item) if self.is_open(item) => Cluster {
                item,
                inner: Some(self.within(item, &steps)),
                steps,
            },
            Owner::Item(item) => Cluster {
                item,
                steps,
                inner: None,
            },
            Owner::Step(step) => Cluster {
                item: self.flow.steps[step].item,
                steps,
                inner: None,
            },
        };
        in_order(groups, &pairs).into_iter().map(cluster).collect()
    }

    fn is_open(&self, item: usize) -> bool {
        self.request.folds.is_open(item) && self.request.captions.outline.has_children(item)
    }

    fn by_owner(&self, parent: usize, steps: &[usize]) -> Vec<Group> {
        let outline = self.request.captions.outline;
        let mut groups: Vec<Group> = Vec::new();
        let mut positions = HashMap::new();
        for &step in steps {
            let below = outline
                .ancestry(self.flow.steps[step].item)
                .take_while(|&item| item != parent);
            let item = below
                .filter(|&item| self.nesting.frames(outline.place(item)) || !self.is_open(item))
                .last();
            let owner = item.map_or(Owner::Step(step), Owner::Item);
            let position = match groups.last() {
                Some(last) if last.owner == owner => groups.len() - 1,
                _ => *positions.entry(owner).or_insert(groups.len()),
            };
            if position == groups.len() {
                groups.push(Group {
                    owner,
                    steps: Vec::new(),
                });
            }
            groups[position].steps.push(step);
        }
        groups
    }

    /// The pairs of a group and a group that reads from it, sorted.
    fn dependencies(&mut self, groups: &[Group]) -> Vec<(u32, u32)> {
        for (group, index) in groups.iter().zip(0..) {
            group
                .steps
                .iter()
                .for_each(|&step| self.groups[step] = Some(index));
        }
        let mut pairs = Vec::new();
        for (group, reader) in groups.iter().zip(0..) {
            let sources = group
                .steps
                .iter()
                .flat_map(|&step| self.flow.links_into(step))
                .filter_map(|link| self.groups[link.from?]);
            pairs.extend(
                sources
                    .filter(|&source| source != reader)
                    .map(|source| (source, reader)),
            );
        }
        groups
            .iter()
            .flat_map(|group| &group.steps)
            .for_each(|&step| self.groups[step] = None);
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }
}

/// The strongly connected components of more than one group.
fn cycles(pairs: &[(u32, u32)]) -> Vec<Vec<usize>> {
    if pairs.iter().all(|(source, reader)| source < reader) {
        return Vec::new();
    }
    let sets = petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(pairs)).into_iter();
    sets.filter(|set| set.len() > 1)
        .map(|set| set.iter().map(|group| group.index()).collect())
        .collect()
}

/// A module that is called twice comes both before and after what lies between. Each group on a
/// cycle is cut into its unbroken runs of steps.
fn cut(mut groups: Vec<Group>, cycles: &[Vec<usize>]) -> Vec<Group> {
    for cycle in cycles {
        let mut steps = Vec::new();
        for &group in cycle {
            steps.extend(groups[group].steps.drain(..).map(|step| (step, group)));
        }
        steps.sort_unstable();
        for run in steps.chunk_by(|a, b| a.1 == b.1) {
            groups.push(Group {
                owner: groups[run[0].1].owner,
                steps: run.iter().map(|&(step, _)| step).collect(),
            });
        }
    }
    groups.retain(|group| !group.steps.is_empty());
    groups.sort_by_key(|group| group.steps[0]);
    groups
}

/// A topological sort that otherwise keeps the groups' order.
fn in_order(groups: Vec<Group>, pairs: &[(u32, u32)]) -> Vec<Group> {
    let mut waiting = vec![0; groups.len()];
    pairs
        .iter()
        .for_each(|&(_, reader)| waiting[reader as usize] += 1);
    let mut ready: BinaryHeap<_> = (0..groups.len() as u32)
        .filter(|&group| waiting[group as usize] == 0)
        .map(Reverse)
        .collect();
    let mut groups: Vec<_> = groups.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(groups.len());
    while let Some(Reverse(group)) = ready.pop() {
        ordered.extend(groups[group as usize].take());
        let own = &pairs[pairs.partition_point(|&(source, _)| source < group)..];
        for &(_, reader) in own.iter().take_while(|&&(source, _)| source == group) {
            waiting[reader as usize] -= 1;
            if waiting[reader as usize] == 0 {
                ready.push(Reverse(reader));
            }
        }
    }
    ordered
}

impl Cluster {
    pub fn box_count(&self) -> usize {
        self.inner
            .as_ref()
            .map_or(1, |inner| inner.iter().map(Self::box_count).sum())
    }

    /// The role of its only step, unless it stands for more than that.
    pub fn role(&self, flow: &Flow) -> Option<StepRole> {
        let last = flow.steps[*self.steps.last()?];
        (self.steps.len() == 1 && last.item == self.item).then_some(last.role)
    }
}
