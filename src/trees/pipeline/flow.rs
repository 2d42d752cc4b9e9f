//! What can be told from the way that values flow from step to step.

use hashbrown::{HashMap, HashSet};

use super::Program;
use super::operators::Trace;
use crate::ir::{Model, NodeId, ValueId};
use crate::ops::ML;
use crate::trees::ensemble::Ensemble;

impl Program {
    /// Whether every step treats each row alone and takes any number of them, whatever batch size
    /// is declared.
    pub fn is_row_wise(&self, model: &Model) -> bool {
        let scalar_or_computed = |id: &ValueId| {
            self.constants
                .get(id)
                .is_none_or(|constant| constant.len() == 1)
        };
        self.steps.iter().all(|step| {
            let node = model.node(step.node);
            match step.kernel.trace {
                Trace::Picks => false,
                Trace::Casts | Trace::Keeps => true,
                Trace::Elementwise => node.input_ids().iter().all(scalar_or_computed),
                _ => node.domain() == ML,
            }
        })
    }

    /// Texts in one batch are padded to one length, and a stop word takes its row away.
    pub fn reads_words(&self) -> bool {
        self.steps
            .iter()
            .any(|step| step.kernel.trace == Trace::Words)
    }

    /// Whether the inputs reach the outputs only by way of trees.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn answers_through_trees(&self, model: &Model) -> bool {
        let graph = model.main_graph();
        let mut direct: HashSet<_> = graph.inputs().map(|input| input.id()).collect();
        for step in &self.steps {
            let node = model.node(step.node);
            let passes_on = !Ensemble::is_one(node) && step.kernel.trace != Trace::Measures;
            if passes_on && node.input_ids().iter().any(|id| direct.contains(id)) {
                direct.extend(node.output_ids());
            }
        }
        !graph.outputs().any(|output| direct.contains(&output.id()))
    }

    /// The ensembles whose results are only looked up in tables. Their leaves hold numbers that
    /// name them, as in an isolation forest, and no scores.
    pub fn leaf_id_ensembles(&self, model: &Model) -> HashSet<NodeId> {
        let steps = self.steps.iter();
        let traces: HashMap<_, _> = steps.map(|step| (step.node, step.kernel.trace)).collect();
        // From the last step to the first, so that a node's readers are settled before it.
        let mut only_looked_up = HashSet::new();
        for step in self.steps.iter().rev() {
            let is_lookup = |reader: NodeId, slot| match (traces.get(&reader), slot) {
                (Some(Trace::Encodes | Trace::OneHot), 0) | (Some(Trace::Picks), 1) => true,
                (Some(Trace::Casts | Trace::Keeps | Trace::Moves | Trace::Picks), 0)
                | (Some(Trace::Concatenates), _) => only_looked_up.contains(&reader),
                _ => false,
            };
            let node = model.node(step.node);
            let mut readers = node.writes().flat_map(|value| value.consumers()).peekable();
            if !node.writes().any(|value| value.is_output())
                && readers.peek().is_some()
                && readers.all(|(reader, slot)| is_lookup(reader.id(), slot))
            {
                only_looked_up.insert(step.node);
            }
        }
        let names_leaves = |(node, ensemble): &&(NodeId, std::sync::Arc<Ensemble>)| {
            let forest = &ensemble.forest;
            let mut votes = (0..forest.leaves.len() as u32).flat_map(|leaf| forest.votes_of(leaf));
            only_looked_up.contains(node)
                && ensemble.head.labels.is_empty()
                && votes.all(|vote| vote.weight.fract() == 0.0)
        };
        let found = self.ensembles.iter().filter(names_leaves);
        found.map(|&(node, _)| node).collect()
    }
}
