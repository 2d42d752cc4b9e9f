//! Adds up the profiler's events by kernel, and puts each kernel on the file's nodes.

use hashbrown::{HashMap, HashSet};

use super::claims::Claims;
use super::events::Event;
use super::report::{Call, Kernel, Profile, Timing};
use super::tagged::{Tagged, step_in};
use crate::ir::{Graph, GraphId, Model, Node, NodeId};
use crate::ops::Property;
use crate::ops::fused::Work;

/// What tells the calls of one kernel from all others: the kernel that it is inside, with its name
/// and its index, both of which repeat between graphs.
type Key<'e> = (Option<usize>, &'e str, &'e str);

struct Seen<'e, 'o> {
    first: &'e Event,
    node: Option<Node<'o>>,
    /// By run.
    own_us: Vec<u64>,
    calls: u64,
}

/// Finds the optimised graph's node for an event.
#[derive(Default)]
struct Finder<'o> {
    named: HashMap<(GraphId, &'o str), Node<'o>>,
    /// By operator, the last one first. The profiler makes up their names.
    unnamed: HashMap<(GraphId, &'o str), Vec<Node<'o>>>,
}

impl<'o> Finder<'o> {
    fn of(optimised: Option<&'o Model>) -> Self {
        let mut finder = Self::default();
        for graph in optimised.into_iter().flat_map(Model::graphs) {
            for node in graph.nodes().rev() {
                match node.name() {
                    "" => finder
                        .unnamed
                        .entry((graph.id(), node.op_type()))
                        .or_default()
                        .push(node),
                    name => drop(finder.named.insert((graph.id(), name), node)),
                }
            }
        }
        finder
    }

    fn find(&mut self, event: &'o Event, graphs: &[Graph<'o>]) -> Option<Node<'o>> {
        let named = graphs
            .iter()
            .find_map(|graph| self.named.get(&(graph.id(), &*event.name)));
        named.copied().or_else(|| {
            let op = &*event.args.op_name;
            graphs
                .iter()
                .find_map(|graph| self.unnamed.get_mut(&(graph.id(), op))?.pop())
        })
    }
}

/// The kernels in the order of their first calls, and the calls of the last run.
fn add_up<'e>(
    optimised: Option<&'e Model>,
    runs: &'e [Vec<Event>],
) -> (Vec<Seen<'e, 'e>>, Vec<Call>) {
    let mut finder = Finder::of(optimised);
    let mut positions = HashMap::<Key<'_>, usize>::new();
    let (mut kernels, mut calls) = (Vec::<Seen<'_, '_>>::new(), Vec::new());
    for (run, events) in runs.iter().enumerate() {
        // An If or a Loop starts no later than its subgraphs' kernels, and ends after them.
        let mut by_start: Vec<_> = events.iter().enumerate().collect();
        by_start.sort_by_key(|(end, event)| (event.start_us, std::cmp::Reverse(*end)));
        let mut open = Vec::<(usize, usize)>::new();
        calls.clear();
        for (end, event) in by_start {
            while open.pop_if(|(_, its_end)| *its_end < end).is_some() {}
            let parent = open.last().map(|&(kernel, _)| kernel);
            let key = (parent, &*event.name, &*event.args.node_index);
            let kernel = *positions.entry(key).or_insert(kernels.len());
            if kernel == kernels.len() {
                let graphs: Vec<_> = match parent {
                    Some(parent) => kernels[parent]
                        .node
                        .iter()
                        .flat_map(|it| it.subgraphs())
                        .collect(),
                    None => optimised.map(Model::main_graph).into_iter().collect(),
                };
                let node = finder.find(event, &graphs);
                kernels.push(Seen {
                    first: event,
                    node,
                    own_us: vec![0; runs.len()],
                    calls: 0,
                });
            }
            kernels[kernel].own_us[run] += event.duration_us;
            kernels[kernel].calls += u64::from(run == 0);
            if let Some(parent) = parent {
                let own = &mut kernels[parent].own_us[run];
                *own = own.saturating_sub(event.duration_us);
            }
            if kernels[kernel]
                .node
                .is_some_and(|node| node.subgraphs().next().is_some())
            {
                open.push((kernel, end));
            }
            let start_us = event.start_us;
            calls.push(Call {
                kernel,
                start_us,
                duration_us: event.duration_us,
            });
        }
    }
    (kernels, calls)
}

pub fn profile(
    tagged: &Tagged<'_>,
    optimised: Option<&Model>,
    runs: &[Vec<Event>],
    timing: Timing,
) -> Profile {
    let claims = optimised.map(|optimised| Claims::new(tagged, optimised));
    let (seen, calls) = add_up(optimised, runs);
    let kernel = |mut seen: Seen<'_, '_>| {
        let mut steps = match claims.as_ref().zip(seen.node) {
            Some((claims, node)) => claims.steps_of[node.id().index()].clone(),
            None => Vec::from_iter(step_in(&seen.first.name).filter(|&it| it < tagged.steps.len())),
        };
        let work = |step: usize| Work::of(tagged.steps[step].node.op_type());
        steps.sort_by_key(|&step| (work(step) != Work::Product, work(step).is_glue(), step));
        let mut listed = HashSet::new();
        let nodes = steps.iter().map(|&step| tagged.steps[step].shown.id());
        let args = &seen.first.args;
        let input = seen.node.and_then(|node| node.input_at(0)?.producer());
        seen.own_us.sort_unstable();
        Kernel {
            op: args.op_name.clone(),
            provider: args.provider.clone(),
            nodes: nodes.filter(|&node| listed.insert(node)).collect(),
            shapes: args
                .output_type_shape
                .iter()
                .flat_map(|it| it.values().cloned())
                .collect(),
            ms: seen.own_us[seen.own_us.len() / 2] as f64 / 1000.0,
            calls: seen.calls,
            is_unfused_qdq: Work::of(&args.op_name) == Work::Product
                && input.is_some_and(|(node, _)| node.is(Property::Dequantises)),
        }
    };
    Profile {
        timing,
        kernels: seen.into_iter().map(kernel).collect(),
        removed: claims
            .as_ref()
            .map(|claims| removed(tagged, claims))
            .unwrap_or_default(),
        calls,
    }
}

/// A call is removed only if all of its function is.
fn removed(tagged: &Tagged<'_>, claims: &Claims<'_, '_>) -> Vec<NodeId> {
    let shown = |step: usize| tagged.steps[step].shown.id();
    let mut listed: HashSet<_> = claims
        .steps_of
        .iter()
        .flatten()
        .map(|&step| shown(step))
        .collect();
    (0..tagged.steps.len())
        .map(shown)
        .filter(|&node| listed.insert(node))
        .collect()
}
