//! A model on its way through several plans, and what may stand in that way.

use std::collections::BTreeMap;

use hashbrown::HashSet;

use crate::base::error::{Error, Result};
use crate::base::text::{counted, join};
use crate::ir::{Graph, Model, Node, Value, ValueId};
use crate::loader::LoadedModel;
use crate::rewrite::plan::{IdMap, Plan, Rewritten, require_onnx};
use crate::rewrite::prune;

pub struct Converted {
    pub model: LoadedModel,
    /// From the model that the conversion started with.
    pub ids: IdMap,
    pub notes: Vec<String>,
}

/// A node, or an input or a weight, by its name.
pub struct Obstacle {
    pub place: String,
    pub cause: String,
}

impl Obstacle {
    pub fn at(node: Node<'_>, cause: String) -> Self {
        let place = node.graph().qualify(node.label());
        Self { place, cause }
    }
}

/// `goal` is what cannot be done, as in `convert it to opset 13`.
pub fn refusal(goal: &str, obstacles: Vec<Obstacle>) -> Error {
    let mut summary = format!("cannot {goal}");
    if let [first, others @ ..] = &obstacles[..] {
        summary += &format!(": {}: {}", first.place, first.cause);
        if !others.is_empty() {
            summary += &format!(" (and {})", counted(others.len(), "other node"));
        }
    }
    let mut places = BTreeMap::<_, Vec<_>>::new();
    let mut seen = HashSet::new();
    for Obstacle { place, cause } in obstacles {
        if seen.insert(place.clone()) {
            places.entry(cause).or_default().push(place);
        }
    }
    let lines = places
        .iter()
        .map(|(cause, places)| format!("{}: {cause}", join(places, ", ")));
    Error::obstructed(summary, lines.collect())
}

/// Each graph's nodes in execution order, and before those of its subgraphs.
pub fn nodes(model: &Model) -> impl Iterator<Item = Node<'_>> {
    let in_order = |graph: Graph<'_>| graph.execution_order().into_owned();
    model.graphs().flat_map(in_order).map(|id| model.node(id))
}

impl Converted {
    pub fn start(model: &LoadedModel) -> Result<Self> {
        require_onnx(model)?;
        prune::require_inference(model)?;
        Ok(Self {
            model: model.without_overrides(),
            ids: IdMap::identity(model),
            notes: Vec::new(),
        })
    }

    pub fn then(&self, Rewritten { model, ids }: Rewritten) -> Self {
        Self {
            model: LoadedModel::new(model.into()),
            ids: self.ids.then(&ids),
            notes: self.notes.clone(),
        }
    }

    /// `next` has started with this one's model.
    #[cfg(feature = "run")]
    pub fn continue_with(&mut self, next: Self) {
        self.model = next.model;
        self.ids = self.ids.then(&next.ids);
        self.notes.extend(next.notes);
    }

    pub fn advance(&mut self, plan: &Plan) -> Result<()> {
        if !plan.is_empty() {
            *self = self.then(plan.apply(&self.model)?);
        }
        Ok(())
    }

    /// Drops what has lost its last reader since `original`. What had none there stays.
    pub fn drop_orphans(&mut self, original: &Model) -> Result<()> {
        let is_unread = |value: &Value<'_>| value.consumers().len() == 0 && !value.is_output();
        let mut kept: HashSet<ValueId> = prune::annotation_weights(original)?;
        kept.extend(original.values().filter(is_unread).map(Value::id));
        let kept = kept.into_iter().filter_map(|value| self.ids.value(value));
        self.advance(&prune::orphans(&self.model, &kept.collect()))
    }
}
