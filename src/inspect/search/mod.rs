//! Finds nodes and values by name.

mod blame;
mod error_message;
mod origins;
mod query;

use std::cmp::Reverse;
use std::ops::Range;

use crate::inspect::structure::Structure;
use crate::ir::{Model, NodeId, Value, ValueId, ValueKind, WalkEvent};
use crate::loader::LoadedModel;
use origins::Origins;
pub use query::Query;
use query::{CharMask, MatchRank};

/// Skim takes microseconds a name, so it only orders the best of a cheaper ranking.
const REFINED: usize = 1000;
/// Fewer names do not repay a thread.
const NAMES_PER_THREAD: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Node(NodeId),
    /// An input or an initializer. Other values are found as their producer.
    Value(ValueId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hit {
    pub target: Target,
    /// The node's output whose name matched, if its label did not.
    pub output: Option<ValueId>,
}

impl Hit {
    /// The value that matched, or else the node's first result.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn value(self, model: &Model) -> Option<Value<'_>> {
        match (self.output, self.target) {
            (Some(value), _) | (None, Target::Value(value)) => Some(model.value(value)),
            (None, Target::Node(node)) => model.node(node).writes().next(),
        }
    }

    pub fn text(self, model: &Model) -> &str {
        match (self.output, self.target) {
            (Some(value), _) | (None, Target::Value(value)) => model.value(value).name(),
            (None, Target::Node(node)) => model.node(node).label(),
        }
    }
}

struct Entry {
    hit: Hit,
    /// Where its name lies in the index's text.
    name: Range<usize>,
    letters: CharMask,
}

/// An entry that matches, by its position.
#[derive(Clone, Copy)]
struct Ranked {
    match_rank: MatchRank,
    entry: u32,
}

/// Every searchable name, in walk order. A node's outputs follow its label.
pub struct Index {
    entries: Vec<Entry>,
    lowercase: Vec<u8>,
    origins: Origins,
}

impl Index {
    pub fn new(model: &Model, structure: &Structure) -> Self {
        let mut index = Self {
            entries: Vec::new(),
            lowercase: Vec::new(),
            origins: Origins::of(model, structure),
        };
        let mut add = |target, output| {
            let hit = Hit { target, output };
            let start = index.lowercase.len();
            index
                .lowercase
                .extend_from_slice(hit.text(model).as_bytes());
            let name = &mut index.lowercase[start..];
            name.make_ascii_lowercase();
            index.entries.push(Entry {
                hit,
                letters: CharMask::of(name),
                name: start..index.lowercase.len(),
            });
        };
        for event in model.roots().flat_map(|root| root.walk()) {
            match event {
                WalkEvent::Enter(graph) => {
                    for input in graph.inputs() {
                        add(Target::Value(input.id()), None);
                    }
                }
                WalkEvent::Exit(graph) => {
                    for weight in graph.initializers() {
                        add(Target::Value(weight.id()), None);
                    }
                }
                WalkEvent::Node(node) => {
                    add(Target::Node(node.id()), None);
                    for output in node.writes() {
                        add(Target::Node(node.id()), Some(output.id()));
                    }
                    let undefined = node
                        .inputs()
                        .map(|port| port.value())
                        .filter(|value| value.kind() == ValueKind::Unknown);
                    for input in undefined {
                        add(Target::Node(node.id()), Some(input.id()));
                    }
                }
            }
        }

        index
    }

    /// The matches, best first.
    pub fn search(&self, model: &LoadedModel, text: &str) -> Vec<Hit> {
        let blamed = self.blamed(model, text);
        if !blamed.is_empty() {
            return blamed;
        }
        let query = Query::parse(text);
        let mut ranked = self.rank(model, &query);

        let refined = ranked.len().min(REFINED);
        let literal = ranked
            .first()
            .is_some_and(|best| best.match_rank.is_literal());
        ranked[..refined].sort_by_cached_key(|&Ranked { match_rank, entry }| {
            let hit = self.entries[entry as usize].hit;
            (
                match_rank.tier(),
                hit.output.is_some(),
                // Nodes that match by their origin stay in their order.
                Reverse(if match_rank.is_by_origin() {
                    0
                } else {
                    query.score(hit.text(model))
                }),
                match_rank,
                entry,
            )
        });
        let mut hits: Vec<_> = ranked
            .into_iter()
            .map(|ranked| self.entries[ranked.entry as usize].hit)
            .collect();

        // onnxruntime appends to the name of a node that it has fused.
        let text = text.trim();
        let fused = |hit: &Hit| {
            let name = hit.text(model);
            text[name.len()..].starts_with('/') && name.len() > 1
                || hits.is_empty() && name.len() * 2 >= text.len()
        };
        if !literal && let Some(hit) = self.longest_prefix(model, text).filter(fused) {
            hits.retain(|other| other.target != hit.target);
            hits.insert(0, hit);
        }
        hits
    }

    /// The closest first, and equals in walk order.
    fn rank(&self, model: &Model, query: &Query) -> Vec<Ranked> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let parts = (self.entries.len() / NAMES_PER_THREAD).clamp(1, cores);
        // A node's outputs stay with its label.
        let start = |part: usize| {
            let even = self.entries.len() * part / parts;
            even + self.entries[even..]
                .iter()
                .take_while(|entry| entry.hit.output.is_some())
                .count()
        };
        let rank = |part: usize| self.rank_part(model, query, start(part)..start(part + 1));
        let mut ranked = std::thread::scope(|scope| {
            let others: Vec<_> = (1..parts)
                .map(|part| scope.spawn(move || rank(part)))
                .collect();
            let mut all = rank(0);
            for other in others {
                all.append(&mut other.join().unwrap_or_default());
            }
            all
        });
        ranked.sort_by_key(|ranked| ranked.match_rank);
        ranked
    }

    fn rank_part(&self, model: &Model, query: &Query, part: Range<usize>) -> Vec<Ranked> {
        let operators = query.operators(model);
        let origins: Vec<_> = self
            .origins
            .texts()
            .map(|text| query.in_origin(text))
            .collect();
        let mut ranked: Vec<Ranked> = Vec::new();
        for (Entry { hit, name, letters }, entry) in
            self.entries[part.clone()].iter().zip(part.start as u32..)
        {
            let name = &self.lowercase[name.clone()];
            let earlier = ranked.last_mut().filter(|last| {
                hit.output.is_some() && self.entries[last.entry as usize].hit.target == hit.target
            });
            if let Some(best) = earlier {
                if query.is_whole(name) && !best.match_rank.is_whole() {
                    *best = Ranked {
                        match_rank: query.whole(hit.text(model)),
                        entry,
                    };
                }
                continue;
            }
            let operator = match hit.target {
                Target::Node(node) => operators[model.node(node).operator_index()].as_deref(),
                Target::Value(_) => query.takes_values().then_some(&[][..]),
            };
            let Some(operator) = operator else { continue };
            let origin = match hit.target {
                Target::Node(node) => self
                    .origins
                    .of_node(node)
                    .map_or(&[][..], |origin| &origins[origin]),
                Target::Value(_) => &[],
            };
            if let Some(match_rank) =
                query.match_rank(name, *letters, || hit.text(model), [operator, origin])
            {
                ranked.push(Ranked { match_rank, entry });
            }
        }
        // Few matches differ in rank, which a stable sort makes use of.
        ranked.sort_by_key(|ranked| ranked.match_rank);
        ranked
    }

    /// The longest name that `text` starts with, up to the end of a word.
    fn longest_prefix(&self, model: &Model, text: &str) -> Option<Hit> {
        let lowercase = text.to_ascii_lowercase();
        let candidates = self.entries.iter().filter(|Entry { name, .. }| {
            !name.is_empty()
                && lowercase
                    .as_bytes()
                    .starts_with(&self.lowercase[name.clone()])
        });
        let ends_word = |hit: &Hit| {
            text.strip_prefix(hit.text(model))
                .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        };
        let is_label = |hit: &Hit| hit.output.is_none() && matches!(hit.target, Target::Node(_));
        candidates
            .map(|entry| entry.hit)
            .filter(ends_word)
            .min_by_key(|hit| (Reverse(hit.text(model).len()), !is_label(hit)))
    }
}
