//! Goes through both models with their matching, and lists the differences.

use hashbrown::{HashMap, HashSet};

use super::matching::Matching;
use super::nodes::TypeChanges;
use super::quantisation::{self, CAUSES};

use super::{Aspect, Change, ChangeKind, Diff, Entry};
use crate::inspect::Progress;
use crate::inspect::summary::declared_text;
use crate::ir::{Graph, Node, Value, ValueId, ValueKind};
use crate::loader::LoadedModel;
use crate::shape::{AxisNames, Shapes};

pub const ONE_SIDED: [ChangeKind; 2] = [ChangeKind::Removed, ChangeKind::Added];

pub struct Comparison<'m> {
    pub models: [&'m LoadedModel; 2],
    pub shapes: [&'m Shapes; 2],
    pub matching: Matching<'m>,
    /// The weights that a caller may override.
    pub defaults: [HashSet<ValueId>; 2],
    pub types: TypeChanges,
    /// The axes whose names are made up, and so cannot be compared with the other model's.
    pub unnamed_axes: [AxisNames; 2],

    pub progress: Progress<'m>,
    /// The bytes of weights compared so far, and in all.
    pub bytes: [f64; 2],
    pub uncompared: usize,
    pub cancelled: bool,
}

fn changed(entry: impl FnOnce() -> Entry, changes: Vec<Change>) -> Option<Entry> {
    (!changes.is_empty()).then(|| Entry { changes, ..entry() })
}

impl<'m> Comparison<'m> {
    pub fn new(
        models: [&'m LoadedModel; 2],
        shapes: [&'m Shapes; 2],
        progress: Progress<'m>,
    ) -> Self {
        let mut matching = Matching::new(models.map(|model| &**model));
        let nodes = models[0].graphs().flat_map(Graph::nodes);
        for a in nodes.filter(|node| node.inputs().len() > 0) {
            let Some(b) = matching.node(0, a) else {
                continue;
            };
            for (a, b) in a.inputs().zip(b.inputs()) {
                let behind = [0, 1]
                    .map(|side| quantisation::unconverted(&matching, side, [a, b][side].value()));
                let is_weight = |value: &Value<'_>| value.kind() == ValueKind::Initializer;
                if behind.iter().all(is_weight) {
                    matching.pair_values(behind);
                }
            }
        }
        let tensors = models[0].weights().map(|(_, tensor)| tensor);
        let bytes = [0.0, tensors.map(|tensor| tensor.byte_count() as f64).sum()];
        let defaults = models.map(|model| {
            if model.lists_weights_as_inputs() {
                return Default::default();
            }
            let inputs = model.main_graph().formal_inputs();
            let defaults = inputs.filter(|input| input.kind() == ValueKind::Initializer);
            defaults.map(Value::id).collect()
        });
        Self {
            models,
            shapes,
            matching,
            defaults,
            types: Default::default(),
            unnamed_axes: models
                .map(|model| AxisNames::of(model.axes().iter().filter(|axis| axis.is_unnamed()))),

            progress,
            bytes,
            uncompared: Default::default(),
            cancelled: Default::default(),
        }
    }

    pub fn run(mut self, diff: &mut Diff) -> Option<()> {
        for graphs in self.matching.graphs.clone() {
            diff.entries.extend(self.inputs(graphs));
            diff.entries.extend(self.outputs(graphs));
            if let Some(functions) = graphs[0].function().zip(graphs[1].function())
                && graphs[0].is_function_body()
            {
                let mut entry = Entry::new(ChangeKind::Changed, "function", functions.0.label());
                let defaults = [functions.0, functions.1].map(|of| of.defaults().collect());
                self.attributes(defaults, &mut entry);
                diff.entries
                    .extend(Some(entry).filter(|entry| !entry.changes.is_empty()));
            }
        }
        for side in [0, 1] {
            let model = self.models[side];
            let pairs = self.matching.graphs.iter();
            let paired: HashSet<_> = pairs.map(|graphs| graphs[side].id()).collect();
            for function in model.functions() {
                if !paired.contains(&function.body().id()) {
                    let entry = Entry::new(ONE_SIDED[side], "function", function.label());
                    diff.entries.push(entry);
                }
            }
            let helpers = quantisation::helpers(&self.matching, side, model);
            for node in model.roots().flat_map(|root| root.walk().nodes()) {
                match self.matching.node(side, node) {
                    Some(partner) if side == 0 => diff.entries.extend(self.node([node, partner])),
                    Some(_) => {}
                    None => {
                        let weights = self.lone_weights(side, node);
                        let cause = helpers.contains(&node.id()).then_some(CAUSES[side]);
                        diff.entries.push(Entry {
                            weights,
                            cause,
                            ..Entry::of_node(ONE_SIDED[side], node)
                        });
                    }
                }
            }
            for weight in model.graphs().flat_map(Graph::initializers) {
                match self.matching.value(side, weight) {
                    Some(partner) if side == 0 => {
                        diff.entries.extend(self.weight([weight, partner]));
                    }
                    // One that is read is listed with its readers.
                    None if weight.consumers().len() == 0 => {
                        diff.entries
                            .push(Entry::of_value(ONE_SIDED[side], "weight", weight));
                    }
                    _ => {}
                }
            }
        }
        diff.uncompared = self.uncompared;
        if self.cancelled { None } else { Some(()) }
    }

    pub fn lone_weights(&self, side: usize, node: Node<'m>) -> Vec<String> {
        let is_alone = |value: &Value<'m>| {
            value.kind() == ValueKind::Initializer && self.matching.value(side, *value).is_none()
        };
        node.inputs()
            .map(|port| port.value())
            .filter(is_alone)
            .map(|value| value.name().to_owned())
            .collect()
    }

    /// `partners` gives, for each port of the first graph, the position of its partner in the
    /// second.
    fn ports(
        &self,
        kind: &'static str,
        ports: [Vec<Value<'m>>; 2],
        partners: Vec<Option<usize>>,
        graphs: [Graph<'m>; 2],
    ) -> Vec<Entry> {
        let entry = |change_kind, side: usize, value| {
            Entry::of_value(change_kind, kind, value).within(graphs[side])
        };
        let lone = |side: usize, value| {
            let mut texts = [None, None];
            texts[side] = Some(declared_text(value));
            Entry {
                changes: vec![Change::between(Aspect::Type, texts)],
                ..entry(ONE_SIDED[side], side, value)
            }
        };
        let mut entries = Vec::new();
        for (position, (&a, &partner)) in ports[0].iter().zip(&partners).enumerate() {
            let Some((other, b)) = partner.map(|other| (other, ports[1][other])) else {
                entries.push(lone(0, a));
                continue;
            };
            let changes = [
                Change::of(Aspect::Name, a.name(), b.name()),
                Change::of(Aspect::Type, &declared_text(a), &declared_text(b)),
                (other != position && ports[0].len() == ports[1].len())
                    .then(|| Change::new(Aspect::Position, position, other)),
                (!self.is_same_wire([a, b]))
                    .then(|| Change::new(Aspect::Wiring, source_text(a), source_text(b))),
            ];
            let changes = changes.into_iter().flatten().collect();
            entries.extend(changed(|| entry(ChangeKind::Changed, 0, a), changes));
        }
        let taken: HashSet<_> = partners.into_iter().flatten().collect();
        let added = (0..ports[1].len()).filter(|position| !taken.contains(position));
        entries.extend(added.map(|position| lone(1, ports[1][position])));
        entries
    }

    fn inputs(&self, graphs: [Graph<'m>; 2]) -> Vec<Entry> {
        let inputs = graphs.map(|graph| graph.inputs().collect::<Vec<_>>());
        let positions: HashMap<_, _> = inputs[1].iter().map(|value| value.id()).zip(0..).collect();
        let partners = inputs[0]
            .iter()
            .map(|&value| positions.get(&self.matching.value(0, value)?.id()).copied())
            .collect();
        self.ports("input", inputs, partners, graphs)
    }

    /// The model's outputs go by name, then by what computes them. Those of a subgraph go by
    /// position.
    fn outputs(&self, graphs: [Graph<'m>; 2]) -> Vec<Entry> {
        let outputs = graphs.map(|graph| graph.outputs().collect::<Vec<_>>());
        let names = outputs[1].iter().map(|value| value.name());
        let by_name: HashMap<_, _> = names.zip(0..).collect();
        let mut partners = vec![None; outputs[0].len()];
        let mut taken = vec![false; outputs[1].len()];
        let is_main = graphs[0].is_main();
        let is_even = outputs[0].len() == outputs[1].len();
        let rules: [&dyn Fn(usize, Value<'m>) -> Option<usize>; 4] = [
            &|position, a| {
                let b = outputs[1].get(position)?;
                (b.name() == a.name() || is_even && !is_main).then_some(position)
            },
            &|_, a| by_name.get(a.name()).copied(),
            &|_, a| by_name.get(self.matching.value(0, a)?.name()).copied(),
            &|position, _| is_even.then_some(position),
        ];
        for rule in rules {
            for (position, partner) in partners.iter_mut().enumerate() {
                if partner.is_none() {
                    *partner = rule(position, outputs[0][position])
                        .filter(|&other| !std::mem::replace(&mut taken[other], true));
                }
            }
        }
        self.ports("output", outputs, partners, graphs)
    }

    /// A node that only one model has may take over a value's name, which leaves the value's
    /// readers as they were.
    pub fn is_same_wire(&self, values @ [a, b]: [Value<'m>; 2]) -> bool {
        let is_new = |side: usize| match values[side].producer() {
            Some((producer, _)) => self.matching.node(side, producer).is_none(),
            None => false,
        };
        self.matching.value(0, a) == Some(b)
            || a.name() == b.name()
                && (is_new(0)
                    || is_new(1)
                    || a.kind() == b.kind()
                        && matches!(a.kind(), ValueKind::Skipped | ValueKind::Unknown))
    }
}

/// A value's name, with its origin for the case that the name alone would not show the difference.
pub fn source_text(value: Value<'_>) -> String {
    let name = value.name();
    if let Some((producer, slot)) = value.producer() {
        return format!("{name} (output {slot} of {})", producer.label());
    }
    let mut inputs = value.graph().formal_inputs();
    match inputs.position(|input| input == value) {
        Some(position) => format!("{name} (input {position})"),
        None => format!("{name} ({})", value.kind().name()),
    }
}
