//! A profile arranged for looking at: each node's time, the flame graph, and the kernels.

use hashbrown::HashMap;

use crate::inspect::structure::ScopeId;
use crate::ir::NodeId;
use crate::run::SessionOptions;
use crate::run::profile::totals::Totals;
use crate::run::profile::wording;

#[derive(Clone, Copy)]
pub enum NodeTime {
    /// The share of a run that its kernels take.
    Share(f64),
    /// Its time is shown at the first node of its kernel.
    Fused,
    Removed,
}

/// The model, a scope or a kernel.
pub struct FlameFrame {
    pub name: String,
    pub share: f64,
    pub parent: Option<usize>,
    /// The slowest first.
    pub children: Vec<usize>,
    /// That of the slowest kernel in it.
    pub node: Option<NodeId>,
}

pub struct Times {
    /// The most important first.
    pub sentences: Vec<String>,
    pub median_ms: f64,
    pub nodes: HashMap<NodeId, NodeTime>,
    /// The first is the root.
    pub frames: Vec<FlameFrame>,
    /// Positions among the frames, the slowest first.
    pub kernels: Vec<usize>,
}

impl Times {
    /// Of the first model. Another is only set against it.
    pub fn of(all: &[Totals<'_>], session: &SessionOptions) -> Self {
        let totals = &all[0];
        let mut sentences = match all {
            [first, other] => wording::contrast([first, other]),
            _ => Vec::new(),
        };
        sentences.push(wording::latency(&totals.profile.timing));
        sentences.extend(wording::explanation(totals, session));
        let removed = totals.profile.removed.iter();
        let mut times = Self {
            sentences,
            median_ms: totals.profile.timing.median(),
            nodes: removed.map(|&node| (node, NodeTime::Removed)).collect(),
            frames: Vec::new(),
            kernels: Vec::new(),
        };
        times.add_frame("all".into(), None);
        let mut kernels: Vec<_> = totals.profile.kernels.iter().collect();
        kernels.sort_by(|a, b| b.ms.total_cmp(&a.ms));
        let scopes = &totals.structure.scopes;
        let mut frames_of = HashMap::<ScopeId, usize>::new();
        for kernel in kernels {
            let (share, first) = (totals.share(kernel.ms), kernel.nodes.first().copied());
            let mut frame = 0;
            for scope in totals.scopes_around(kernel).into_iter().rev() {
                if scopes[scope].parent.is_some() {
                    let add = || times.add_frame(scopes[scope].name.to_string(), Some(frame));
                    frame = *frames_of.entry(scope).or_insert_with(add);
                }
            }
            let leaf = times.add_frame(
                format!("{} {}", kernel.op, totals.nodes_in_brief(kernel)),
                Some(frame),
            );
            times.kernels.push(leaf);
            let mut next = Some(leaf);
            while let Some(frame) = next.map(|frame| &mut times.frames[frame]) {
                (frame.share, frame.node, next) =
                    (frame.share + share, frame.node.or(first), frame.parent);
            }
            for &node in &kernel.nodes {
                let time = times.nodes.entry(node).or_insert(NodeTime::Fused);
                match *time {
                    _ if Some(node) != first => {}
                    NodeTime::Share(earlier) => *time = NodeTime::Share(earlier + share),
                    _ => *time = NodeTime::Share(share),
                }
            }
        }
        let shares: Vec<_> = times.frames.iter().map(|frame| frame.share).collect();
        for frame in &mut times.frames {
            frame
                .children
                .sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        }
        times
    }

    fn add_frame(&mut self, name: String, parent: Option<usize>) -> usize {
        let position = self.frames.len();
        self.frames.push(FlameFrame {
            name,
            share: 0.0,
            parent,
            children: Vec::new(),
            node: None,
        });
        if let Some(parent) = parent {
            self.frames[parent].children.push(position);
        }
        position
    }

    /// `12.5%` and `1.3 ms`.
    pub fn figures(&self, share: f64) -> [String; 2] {
        [
            crate::run::wording::share(share),
            wording::duration(share * self.median_ms),
        ]
    }
}
