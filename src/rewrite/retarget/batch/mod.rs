//! Frees the batch of a model that was exported for a fixed one.
//!
//! The old graph says what happens to one sample. The batch is followed through it, and each node is
//! changed so that it does the same to every sample. Sizes that the graph computes stay those of the
//! old batch.

mod control;
mod indexing;
mod inputs;
mod layout;
mod products;
mod reshapes;
mod rules;
mod table;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use hashbrown::HashMap;

use super::conversion::{Converted, Obstacle, refusal};
use super::inline::inline;
use crate::base::error::{Error, Result};
use crate::base::problem::Code;
use crate::base::text::{counted, some_of};
use crate::ir::{Graph, GraphId, Node, Problem, Value, ValueId};
use crate::loader::LoadedModel;
use crate::ops::Property;
use crate::ops::versions::OLDEST_WRITTEN_OPSET;
use crate::rewrite::builder::{Attempt, Builder, Known};
use crate::rewrite::plan::{Plan, Wire};
use crate::rewrite::write::declared;
use crate::shape::{Overrides, Shapes};
use inputs::BatchAxes;
use layout::{Layout, Step};

/// Each loop that starts with a shared state and goes on with a batch takes one more walk.
const MAX_WALKS: usize = 16;

const GOAL: &str = "free the batch";

/// One walk through the model.
struct Walk<'m> {
    builder: Builder<'m>,
    axes: &'m BatchAxes,
    /// `None` behind an obstacle. A value that is not listed is shared.
    layouts: RefCell<HashMap<ValueId, Option<Layout>>>,
    /// What earlier walks have found that the states of loops come to.
    states: RefCell<HashMap<ValueId, Layout>>,
    /// For each graph, the size of the batch as a list of one item.
    sizes: RefCell<HashMap<GraphId, Wire>>,
    /// Some node would mix the samples, or pick among them.
    parts_samples: Cell<bool>,
    obstacles: RefCell<Vec<Obstacle>>,
}

/// `shapes` are declared first, as the sizes of one sample.
pub fn free(model: &LoadedModel, name: &str, shapes: &Overrides) -> Result<Converted> {
    let mut converted = Converted::start(model)?;
    if !shapes.is_empty() {
        converted = converted.then(declared(&converted.model, shapes)?);
    }
    inline(&mut converted, |_| true)?;
    let base = &converted.model;
    let axes = BatchAxes::of(base, name)?;
    let traced = base.shapes_under(&axes.traced(base))?;
    if let Some(problem) = traced
        .problems()
        .iter()
        .find(|problem| is_conflict(problem))
    {
        let obstacle = obstacle_from(base, problem);
        return Err(Error::input(format!(
            "the model does not run on a batch of {}: {}: {}",
            axes.size, obstacle.place, obstacle.cause
        )));
    }
    let (plan, mut notes) = plan(base, &axes, &traced)?;
    let freed = axes.freed(base, name);
    if let Some(plan) = plan {
        let changed = counted(plan.changed_nodes(), "node");
        notes.push(format!(
            "freed the batch as {name}, with changes at {changed}"
        ));
        converted.advance(&plan)?;
        converted.drop_orphans(model)?;
    } else {
        notes.push(format!(
            "the batch was free already, and is now called {name}"
        ));
    }
    converted = converted.then(declared(&converted.model, &freed)?);
    let problems = converted.model.free_shapes().problems().iter();
    let conflicts = problems.filter(|problem| is_conflict(problem));
    let obstacles: Vec<_> = conflicts
        .map(|problem| obstacle_from(&converted.model, problem))
        .collect();
    if !obstacles.is_empty() {
        return Err(refusal(GOAL, obstacles));
    }
    converted.notes.extend(notes);
    Ok(converted)
}

/// The changes, unless the model needs none, and what the user should know.
fn plan(
    model: &LoadedModel,
    axes: &BatchAxes,
    traced: &Arc<Shapes>,
) -> Result<(Option<Plan>, Vec<String>)> {
    let opset = model.standard_opset().unwrap_or(OLDEST_WRITTEN_OPSET);
    let walked = |states| {
        let walk = Walk::new(
            Builder::new(Known::new(model, traced.clone()), opset),
            axes,
            states,
        );
        walk.graph(model.main_graph());
        walk
    };
    let mut walk = walked(HashMap::new());
    let mut assumed = 0;
    for _ in 1..MAX_WALKS {
        let states = walk.states.take();
        if std::mem::replace(&mut assumed, states.len()) == states.len() {
            break;
        }
        walk = walked(states);
    }
    let obstacles = walk.obstacles.take();
    if !obstacles.is_empty() {
        return Err(refusal(GOAL, obstacles));
    }
    let notes = walk.remarks();
    Ok((
        (!walk.is_free_already()).then(|| walk.builder.finish().0),
        notes,
    ))
}

fn is_conflict(problem: &Problem) -> bool {
    problem.is_error() && problem.code == Code::ShapeConflict
}

fn obstacle_from(model: &LoadedModel, problem: &Problem) -> Obstacle {
    let place = problem.node().map_or("", |node| model.node(node).label());
    Obstacle {
        place: place.into(),
        cause: problem.message().into(),
    }
}

impl<'m> Walk<'m> {
    fn new(builder: Builder<'m>, axes: &'m BatchAxes, states: HashMap<ValueId, Layout>) -> Self {
        let layouts = axes
            .places
            .iter()
            .map(|&(input, axis)| (input, Some(Layout::at(axis))));
        Self {
            builder,
            axes,
            layouts: RefCell::new(layouts.collect()),
            states: states.into(),
            sizes: RefCell::default(),
            parts_samples: false.into(),
            obstacles: RefCell::default(),
        }
    }

    fn layout(&self, value: Value<'_>) -> Option<Layout> {
        *self
            .layouts
            .borrow()
            .get(&value.id())
            .unwrap_or(&Some(Layout::Shared))
    }

    fn set_layout(&self, value: Value<'_>, layout: Option<Layout>) {
        if !value.is_skipped() {
            self.layouts.borrow_mut().insert(value.id(), layout);
        }
    }

    fn graph(&self, graph: Graph<'m>) {
        for &id in graph.execution_order().iter() {
            let node = graph.model.node(id);
            if node
                .reads()
                .all(|value| self.layout(value) == Some(Layout::Shared))
            {
                continue;
            }
            let is_behind_obstacle = node.reads().any(|value| self.layout(value).is_none());
            let outcome = if is_behind_obstacle {
                Err(String::new())
            } else {
                self.node(node)
            };
            if let Err(cause) = outcome {
                node.writes()
                    .for_each(|result| self.set_layout(result, None));
                if !cause.is_empty() {
                    self.obstacles.borrow_mut().push(Obstacle::at(node, cause));
                }
            }
        }
    }

    fn node(&self, node: Node<'m>) -> Attempt {
        let mut step = Step::new(self, node);
        let layouts = table::rule(node)?(&mut step)?;
        step.require_others_shared()?;
        let results = node.outputs().map(|port| port.value()).enumerate();
        for (slot, result) in results.filter(|(_, result)| !result.is_skipped()) {
            let layout = *layouts
                .get(slot)
                .or(layouts.last())
                .unwrap_or(&Layout::Shared);
            self.set_layout(result, Some(step.settle(slot, result, layout)?));
        }
        step.site.finish()
    }

    /// Whether the model as it is carries its free batch wherever this walk has found it.
    fn is_free_already(&self) -> bool {
        let model = self.builder.known.model;
        let free = model.free_shapes();
        let follows = |(&value, layout): (&ValueId, &Option<Layout>)| match *layout {
            Some(Layout::Within { axis, .. }) => {
                let size = free.view(None).fact(model.value(value)).sizes().get(axis);
                size.is_none_or(|size| size.constant().is_none())
            }
            _ => true,
        };
        !self.parts_samples.get()
            && free
                .problems()
                .iter()
                .all(|problem| problem.code != Code::BakedAxis)
            && self.layouts.borrow().iter().all(follows)
    }

    fn remarks(&self) -> Vec<String> {
        let model = self.builder.known.model;
        let graph = model.main_graph();
        let having = |values: &mut dyn Iterator<Item = Value<'m>>, layout| {
            some_of(
                values
                    .filter(|&value| self.layout(value) == Some(layout))
                    .map(Value::name),
            )
        };
        let quantisers = model.graphs().flat_map(Graph::nodes).filter(|node| {
            let is_batched = node
                .reads()
                .any(|value| self.layout(value) != Some(Layout::Shared));
            node.is(Property::Quantises) && node.output_ids().len() > 1 && is_batched
        });
        let remarks = [
            (
                having(&mut graph.inputs(), Layout::Shared),
                "all samples share {}",
            ),
            (
                having(&mut graph.outputs(), Layout::Stacked),
                "the batch is a new first axis of {}",
            ),
            (
                some_of(quantisers.map(Node::op_type).take(1)),
                "{} takes one scale for the whole batch, so results come close to single runs, but differ",
            ),
        ];
        let remarks = remarks.into_iter().filter(|(names, _)| !names.is_empty());
        remarks
            .map(|(names, text)| text.replace("{}", &names))
            .collect()
    }
}
