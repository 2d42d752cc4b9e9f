//! Parameters, bytes, multiply-accumulates and live activations.

mod groups;
mod macs;
mod paddle;
mod peak;

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::{HashMap, HashSet};

use crate::ir::{Graph, Node, NodeId, Value};
use crate::loader::LoadedModel;
use crate::ops::Property;
use crate::shape::dim::{Dim, Dims, Substitution};
use crate::shape::{CallId, Shapes};
pub use groups::Group;
#[cfg(feature = "cli")]
pub use peak::Peak;

#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub parameters: u64,
    pub bytes: u64,
    pub macs: Macs,
}

impl Figures {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn substituted(mut self, substitution: &Substitution) -> Self {
        self.macs.counted = substitution.of(self.macs.counted);
        self
    }
}

/// A count of multiply-accumulates.
#[derive(Clone, Copy, Debug)]
pub struct Macs {
    pub counted: Dim,
    /// Some node could not be counted, so this is a lower bound.
    pub is_partial: bool,
}

impl Macs {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn is_nothing(self) -> bool {
        self.counted == 0 && !self.is_partial
    }

    /// The count for a column. `spell` words the part that is counted.
    pub fn brief(self, spell: impl FnOnce(Dim) -> String) -> String {
        self.text("?", "≥", spell)
    }

    /// The count for a sentence.
    pub fn words(self, spell: impl FnOnce(Dim) -> String) -> String {
        self.text("unknown", "at least ", spell)
    }

    fn text(self, unknown: &str, at_least: &str, spell: impl FnOnce(Dim) -> String) -> String {
        if self.is_partial && self.counted == 0 {
            return unknown.into();
        }
        let bound = if self.is_partial { at_least } else { "" };
        format!("{bound}{}", spell(self.counted))
    }
}

/// A sum of many sizes, few of them distinct. Adding one by one would intern every partial sum.
#[derive(Default)]
struct SizeSum(HashMap<Dim, i64>);

impl SizeSum {
    fn add(&mut self, size: Dim) {
        if size != 0 {
            *self.0.entry(size).or_default() += 1;
        }
    }

    fn sum(self, dims: &Dims) -> Dim {
        let terms = self.0.into_iter();
        dims.sum(terms.map(|(size, times)| dims.mul(size, times)))
    }
}

/// The cost of running a graph once.
#[derive(Default)]
struct GraphCost<'m> {
    by_operator: BTreeMap<&'m str, Dim>,
    /// The live bytes at each point that may be the peak, with its node.
    peaks: Vec<(Dim, NodeId)>,
    is_partial: bool,
}

pub struct Cost<'m> {
    model: &'m LoadedModel,
    shapes: &'m Shapes,
    pub dims: Dims,
    /// The MACs by node, including those of its subgraphs or its function.
    macs: Vec<Dim>,
    /// The MACs of the nodes inside functions that have any, by call.
    macs_in_calls: HashMap<(CallId, NodeId), Dim>,
    /// By value, its last reader among the nodes of its own graph.
    last_readers: Vec<Option<NodeId>>,
    /// By value, whether it is computed from weights alone, so that a runtime folds it while
    /// loading.
    is_folded: Vec<bool>,
    pub uncounted: BTreeSet<&'m str>,
    /// The nodes that are not counted, or hold one that is not.
    partial: HashSet<(Option<CallId>, NodeId)>,
    /// The size of some activation is unknown, so the peak is a lower bound.
    pub peak_is_partial: bool,
    total_macs: Dim,
    main: GraphCost<'m>,
}

fn last_readers(model: &LoadedModel) -> Vec<Option<NodeId>> {
    let mut readers = vec![None; model.value_id_count()];
    for graph in model.graphs() {
        for &id in graph.execution_order().iter() {
            let own = model
                .node(id)
                .reads()
                .filter(|value| value.graph() == graph);
            for value in own {
                readers[value.id().index()] = Some(id);
            }
        }
    }
    readers
}

impl<'m> Cost<'m> {
    pub fn new(model: &'m LoadedModel, shapes: &'m Shapes) -> Self {
        let dims = Dims::resume(shapes.table());
        let macs = vec![Dim::ZERO; model.node_id_count()];
        let last_readers = last_readers(model);
        let mut cost = Self {
            model,
            shapes,
            dims,
            macs,
            macs_in_calls: Default::default(),
            last_readers,
            is_folded: vec![false; model.value_id_count()],
            uncounted: Default::default(),
            partial: Default::default(),
            peak_is_partial: Default::default(),
            total_macs: Dim::ZERO,
            main: Default::default(),
        };
        (cost.total_macs, cost.main) = cost.run(model.main_graph(), None);
        cost
    }

    /// The MACs of some nodes together, none of which is inside another.
    pub fn macs_of(&self, nodes: impl Iterator<Item = NodeId>, call: Option<CallId>) -> Macs {
        let mut macs = SizeSum::default();
        let mut is_partial = false;
        for node in nodes {
            is_partial |= self.partial.contains(&(call, node));
            macs.add(match call {
                None => self.macs[node.index()],
                Some(call) => self
                    .macs_in_calls
                    .get(&(call, node))
                    .copied()
                    .unwrap_or(Dim::ZERO),
            });
        }
        Macs {
            counted: macs.sum(&self.dims),
            is_partial,
        }
    }

    pub fn total_macs(&self) -> Macs {
        Macs {
            counted: self.total_macs,
            is_partial: !self.uncounted.is_empty(),
        }
    }

    /// A value is live from its producer to its last reader, or to the end if it is returned.
    fn run(&mut self, graph: Graph<'m>, call: Option<CallId>) -> (Dim, GraphCost<'m>) {
        let order = graph.execution_order();
        let model = self.model;
        let is_own = |value: &Value<'m>| {
            value.graph() == graph
                && value.tensor().is_none()
                && (graph.is_main() || value.producer().is_some())
        };

        let mut total = SizeSum::default();
        let mut run = GraphCost::default();
        let mut live = Dim::ZERO;
        let mut sizes = HashMap::new();
        let mut offered = HashSet::new();
        let mut by_operator = BTreeMap::<_, SizeSum>::new();
        let mut new_inputs: Vec<_> = graph.inputs().filter(is_own).collect();
        for node in order.iter().map(|&id| model.node(id)) {
            self.fold(node);
            for value in new_inputs.drain(..).chain(node.writes().filter(is_own)) {
                if self.is_constant(value) {
                    continue;
                }
                let bytes = self.activation_bytes(value, call);
                sizes.insert(value.id(), bytes);
                live = self.dims.add(live, bytes);
            }
            let (macs, inner) = self.node(node, call);
            if inner.is_partial {
                self.partial.insert((call, node.id()));
                run.is_partial = true;
            }
            if macs != 0 {
                match call {
                    None => self.macs[node.id().index()] = macs,
                    Some(call) => _ = self.macs_in_calls.insert((call, node.id()), macs),
                }
                total.add(macs);
            }
            for (op, macs) in inner.by_operator {
                by_operator.entry(op).or_default().add(macs);
            }
            // The node's results are its subgraph's, so they are not counted twice.
            let results = self.dims.sum(
                node.writes()
                    .filter_map(|value| sizes.get(&value.id()).copied()),
            );
            let around = self.dims.sub(live, results);
            let inside: Vec<_> = inner
                .peaks
                .iter()
                .map(|&(bytes, _)| self.dims.add(around, bytes))
                .collect();
            for bytes in inside.into_iter().chain([live]) {
                if offered.insert(bytes) {
                    self.offer_peak(&mut run.peaks, bytes, node.id());
                }
            }
            let ends_here = |value: &Value<'m>| {
                !value.is_output()
                    && self.last_readers[value.id().index()].is_none_or(|last| last == node.id())
            };
            let freed = node
                .reads()
                .chain(node.writes())
                .filter(ends_here)
                .filter_map(|value| sizes.remove(&value.id()));
            live = self.dims.sub(live, self.dims.sum(freed));
        }
        run.by_operator = by_operator
            .into_iter()
            .map(|(op, macs)| (op, macs.sum(&self.dims)))
            .collect();
        (total.sum(&self.dims), run)
    }

    fn node(&mut self, node: Node<'m>, call: Option<CallId>) -> (Dim, GraphCost<'m>) {
        let op = node.op_type();
        let counted = match node.function() {
            Some(function) => self
                .shapes
                .call_at(call, node.id())
                .filter(|&inner| self.shapes.was_inferred(inner))
                .map(|inner| self.run(function.body(), Some(inner))),
            None if node.subgraphs().next().is_some() && !node.is(Property::HasScoreModifiers) => {
                self.control_flow(node, call)
            }
            None if self.model.inference().has_rule(node) => {
                let shapes = self.shapes.view(call);
                macs::of_node(node, self.model.inference(), shapes, &self.dims).map(|macs| {
                    let mut run = GraphCost::default();
                    if macs != 0 {
                        run.by_operator.insert(op, macs);
                    }
                    (macs, run)
                })
            }
            None => None,
        };
        counted.unwrap_or_else(|| {
            self.uncounted.insert(op);
            let run = GraphCost {
                is_partial: true,
                ..GraphCost::default()
            };
            (Dim::ZERO, run)
        })
    }

    /// A body counts as often as it runs. Of two branches that may run, the costlier counts.
    fn control_flow(
        &mut self,
        node: Node<'m>,
        call: Option<CallId>,
    ) -> Option<(Dim, GraphCost<'m>)> {
        let mut most = Dim::ZERO;
        let mut all = GraphCost::default();
        for graph in node.subgraphs() {
            let times = self.shapes.runs(call, graph.id())?;
            if times == 0 {
                continue;
            }
            let (macs, run) = self.run(graph, call);
            most = self.dims.max(most, self.dims.mul(macs, times)).known()?;
            for (op, macs) in run.by_operator {
                let most = all.by_operator.entry(op).or_insert(Dim::ZERO);
                *most = self.dims.max(*most, self.dims.mul(macs, times));
            }
            all.peaks.extend(run.peaks);
            all.is_partial |= run.is_partial;
        }
        Some((most, all))
    }
}
