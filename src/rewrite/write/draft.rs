//! A model that is ready to be written. Its weights are still where they were.

use std::path::Path;

use super::store::{self, Store};
use super::{SaveOptions, Saved, declare};
use crate::base::error::Result;
use crate::base::problem::Code;
use crate::base::wire::Patches;
use crate::ir::Model;
use crate::loader::LoadedModel;
use crate::rewrite::extract::{self, Cut, Sizes};
use crate::rewrite::plan::{Plan, Rewritten, require_onnx};
use crate::shape::{Branches, Inference, Overrides, Shapes};
use std::sync::Arc;

pub struct Draft {
    pub model: Model,
    pub(super) notes: Vec<String>,
    /// The draft must not depend on the files of the model that it came from.
    pub(super) stands_alone: bool,
}

fn fails_in_a_branch(model: &Model) -> bool {
    let is_conflict = |problem: &crate::ir::Problem| problem.code == Code::ShapeConflict;
    if !model.graphs().any(declare::is_branch) {
        return false;
    }
    let shapes = Inference::new(model).run_undecided(model, &Overrides::new());
    shapes.problems().iter().any(is_conflict)
}

/// The changes that declare the overrides, and correct what they and edits have made stale.
struct Declared<'m> {
    plan: Plan,
    patches: Patches<'m>,
    shapes: Arc<Shapes>,
}

impl<'m> Declared<'m> {
    fn new(model: &'m LoadedModel, overrides: &Overrides, options: &SaveOptions) -> Result<Self> {
        require_onnx(model)?;
        let cautiously = |branches| model.inference().run_cautiously(model, overrides, branches);
        let mut shapes = model.shapes_under(overrides)?;
        if shapes.is_disputed {
            shapes = cautiously(Branches::Taken).into();
        }
        // The checker and onnxruntime infer the branches that never run too, and refuse the model
        // if one cannot.
        let failed = declare::failed_branch_results(model, &shapes).next();
        let of_all_branches = failed.map(|_| cautiously(Branches::All));
        let inner = of_all_branches.as_ref().unwrap_or(&shapes);
        let mut patches = Patches::new(&model.source);
        declare::patch(&mut patches, model, [&shapes, inner], options.all_shapes)?;
        let mut plan = Plan::default();
        if model.edited.rewired {
            for graph in model.graphs().filter(|graph| graph.is_unsorted()) {
                plan.contents(graph).nodes = graph.execution_order().into_owned();
            }
        }
        Ok(Self {
            plan,
            patches,
            shapes,
        })
    }
}

/// The model as it would be saved with these overrides.
pub fn declared(model: &LoadedModel, overrides: &Overrides) -> Result<Rewritten> {
    let overrides = overrides.of_inputs(model.axes());
    let Declared { plan, patches, .. } = Declared::new(model, &overrides, &SaveOptions::new())?;
    plan.apply_traced(model, patches)
}

impl Draft {
    /// The model with `overrides` declared in it: all of it, or only `cut`.
    pub fn new(
        model: &LoadedModel,
        overrides: &Overrides,
        cut: Option<&Cut<'_>>,
        options: &SaveOptions,
    ) -> Result<Self> {
        let overrides = &overrides.of_inputs(model.axes());
        let Declared {
            plan,
            patches,
            mut shapes,
        } = Declared::new(model, overrides, options)?;
        let Some(cut) = cut else {
            return Ok(Self {
                model: plan.apply_over(model, patches)?,
                notes: Vec::new(),
                stands_alone: false,
            });
        };
        let mut ports = cut.inputs.iter().chain(&cut.outputs);
        if ports.any(|&port| shapes.view(None).fact(port).shape.is_none()) {
            let with_ranks = model.inference().run_resolving_if_ranks(model, overrides);
            shapes = with_ranks.into();
        }
        let part = |sizes| -> Result<Self> {
            let mut plan = plan.clone();
            let notes = extract::plan(&mut plan, cut, &shapes, sizes)?;
            Ok(Self {
                model: plan.apply_over(model, patches.clone())?,
                notes,
                stands_alone: true,
            })
        };
        let draft = part(Sizes::Kept)?;
        if fails_in_a_branch(&draft.model) {
            part(Sizes::Free)
        } else {
            Ok(draft)
        }
    }

    #[cfg(feature = "run")]
    pub fn standing_alone(self) -> Self {
        Self {
            stands_alone: true,
            ..self
        }
    }

    /// `progress` is told the share of the bytes that is written.
    pub fn save(
        &self,
        path: &Path,
        options: &SaveOptions,
        progress: &dyn Fn(f64),
    ) -> Result<Saved> {
        let store = Store {
            draft: self,
            options,
            max_model_bytes: store::MAX_MODEL_BYTES,
            progress,
        };
        store.save(path).map_err(|error| error.at(path.display()))
    }
}
