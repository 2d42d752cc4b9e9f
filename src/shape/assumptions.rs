//! Inference under other assumptions: which branch of an If runs, and how strict the sizes are.

use hashbrown::{HashMap, HashSet};

use super::inference::Inference;
use super::overrides::Overrides;
use super::shapes::Shapes;
use crate::base::problem::Code;
use crate::ir::{Graph, Model, Node, NodeId, Value};
use crate::ops::Property;

/// Each trial of an If takes two passes over the model.
const MAX_TRIALS: usize = 16;

#[derive(Clone, Default, PartialEq)]
pub struct Assumptions {
    /// Conditions to take for granted where they cannot be worked out.
    pub assumed: HashMap<NodeId, bool>,
    /// Either branch may run, whatever the condition and even if it fails. That is how onnx's
    /// checker sees a model.
    pub undecided: bool,
    /// Sizes on which onnx's inference and onnxruntime disagree are left open.
    pub cautious: bool,
    /// Nothing is taken for granted that a caller can change: each axis of each input has a size
    /// of its own, which may be 0, and an input's default may be replaced.
    pub strict: bool,
}

fn conflicts(shapes: &Shapes) -> usize {
    shapes
        .problems()
        .iter()
        .filter(|problem| problem.code == Code::ShapeConflict)
        .count()
}

/// Which branches of an If count towards its results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Branches {
    /// Only the one that is taken, where that is known.
    Taken,
    All,
}

impl Inference {
    /// Shapes that both the checker and onnxruntime accept as declarations.
    pub fn run_cautiously(
        &self,
        model: &Model,
        overrides: &Overrides,
        branches: Branches,
    ) -> Shapes {
        let assumptions = Assumptions {
            undecided: branches == Branches::All,
            cautious: true,
            ..Assumptions::default()
        };
        self.run_with(model, overrides, &assumptions)
    }

    /// Facts that a rewrite may rely on.
    pub fn run_strictly(&self, model: &Model) -> Shapes {
        let assumptions = Assumptions {
            strict: true,
            cautious: true,
            ..Assumptions::default()
        };
        self.run_with(model, &Overrides::new(), &assumptions)
    }

    pub fn run_undecided(&self, model: &Model, overrides: &Overrides) -> Shapes {
        let assumptions = Assumptions {
            undecided: true,
            ..Assumptions::default()
        };
        self.run_with(model, overrides, &assumptions)
    }

    /// Where the branches of an If return different ranks and one leads to a conflict further on,
    /// takes the other. Exporters write a squeeze of a free axis in this way.
    pub fn run_resolving_if_ranks(&self, model: &Model, overrides: &Overrides) -> Shapes {
        let mut assumptions = Assumptions::default();
        let mut tried = HashSet::new();
        let mut shapes = self.run(model, overrides);
        for _ in 0..MAX_TRIALS {
            let has_rank = |value: Value<'_>| shapes.view(None).fact(value).shape.is_some();
            let loses_rank = |node: Node<'_>| {
                !node.writes().all(has_rank)
                    && node.subgraphs().flat_map(Graph::outputs).all(has_rank)
            };
            let mut open = model
                .main_graph()
                .walk()
                .nodes()
                .filter(|&node| node.is(Property::Branches) && loses_rank(node));
            let Some(node) = open.find(|node| tried.insert(node.id())) else {
                break;
            };
            let trials = [true, false].map(|condition| {
                let mut trial = assumptions.clone();
                trial.assumed.insert(node.id(), condition);
                (self.run_with(model, overrides, &trial), trial)
            });
            let sound: Vec<_> = trials
                .into_iter()
                .filter(|(found, _)| conflicts(found) <= conflicts(&shapes))
                .collect();
            if let Ok([only]) = <[_; 1]>::try_from(sound) {
                (shapes, assumptions) = only;
            }
        }
        shapes
    }
}
