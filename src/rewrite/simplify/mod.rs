//! Folds what is constant and removes what does nothing.
//!
//! Each pass fills in one plan, and the result is read as a new model before the next. The passes
//! take turns until none finds anything. Every value that stays keeps its meaning, so the changes
//! of one pass cannot get in each other's way.

mod branches;
mod budget;
mod chains;
mod compute;
mod cse;
mod declarations;
mod facts;
mod fills;
mod fold;
mod fuse_batch_norm;
mod no_ops;
mod pass;
mod prepare;
mod scalars;
pub mod sensitivity;
mod shared_axes;
mod splits;
#[cfg(test)]
mod tests;
mod views;

use hashbrown::HashSet;

use super::plan::{IdMap, Plan, Rewritten, require_onnx};
use super::{prune, write};
use crate::base::error::Result;
use crate::base::source::Spill;
use crate::base::text::{counted, grouped, some_of};
use crate::ir::ValueId;
use crate::loader::LoadedModel;
use crate::shape::Overrides;
use budget::Budget;
use facts::Facts;
#[cfg(feature = "run")]
pub use facts::draws_random_numbers;
use pass::PassContext;
pub use pass::{Simplification, Tally};
#[cfg(feature = "run")]
pub use prepare::FIRST_WITH_CONSTANTS;

/// Real models settle in two to four. What is left after the last is still right.
const MAX_SWEEPS: usize = 16;

type Pass = for<'m> fn(&mut PassContext<'m, '_>) -> Result<()>;

const PASSES: [Pass; 7] = [
    branches::inline,
    cse::merge,
    fold::constants,
    chains::join,
    splits::gather,
    fuse_batch_norm::fuse,
    scalars::from_lists,
];

pub struct Simplified {
    pub model: LoadedModel,
    pub ids: IdMap,
    pub tally: Tally,
}

impl Simplified {
    /// What was done, in one line.
    pub fn summary(&self, before: &LoadedModel, overrides: &Overrides) -> String {
        let axes = overrides.of_inputs(before.axes()).axes;
        let set = some_of(axes.iter().map(|(name, size)| format!("{name}={size}")));
        let sizes = if set.is_empty() {
            set
        } else {
            format!(" for {set}")
        };
        let [old, new] = [before, &self.model].map(|model| model.node_id_count());
        format!(
            "simplified{sizes}: {} of {} left",
            grouped(new),
            counted(old, "node")
        )
    }

    fn advance(&mut self, plan: &Plan) -> Result<()> {
        if !plan.is_empty() {
            self.adopt(plan.apply(&self.model)?);
        }
        Ok(())
    }

    fn adopt(&mut self, Rewritten { model, ids }: Rewritten) {
        self.model = LoadedModel::new(model.into());
        self.ids = self.ids.then(&ids);
    }

    /// The weights of the first model that annotations name, as they are now.
    fn current(&self, annotated: &HashSet<ValueId>) -> HashSet<ValueId> {
        annotated
            .iter()
            .filter_map(|&weight| self.ids.value(weight))
            .collect()
    }

    fn prune(&mut self, annotated: &HashSet<ValueId>) -> Result<usize> {
        let pruning = prune::plan(&self.model, &self.current(annotated));
        self.advance(&pruning.plan).map(|()| pruning.nodes)
    }
}

/// With `overrides`, the result holds for those sizes only, and declares them.
pub fn simplify(model: &LoadedModel, overrides: &Overrides) -> Result<Simplified> {
    settle(model, overrides, &PASSES)
}

/// Only folds constants, and the scalings behind layers into their weights.
#[cfg(feature = "run")]
pub fn fold_scalings(model: &LoadedModel) -> Result<Simplified> {
    settle(
        model,
        &Overrides::new(),
        &[fold::constants, fuse_batch_norm::fuse],
    )
}

fn settle(model: &LoadedModel, overrides: &Overrides, all: &[Pass]) -> Result<Simplified> {
    require_onnx(model)?;
    prune::require_inference(model)?;
    prepare::require_sound(model, overrides)?;
    let annotated = prune::annotation_weights(model)?;
    let mut budget = Budget::of(model)?;
    let Rewritten { model, ids } = write::declared(model, overrides)?;
    let mut result = Simplified {
        model: LoadedModel::new(model.into()),
        ids,
        tally: Tally::default(),
    };

    let unused = result.prune(&annotated)?;
    result.tally.add(Simplification::Unused, unused);
    let plan = prepare::plan(&result.model, &mut result.tally);
    result.advance(&plan)?;

    let mut spill = Spill::default();
    let mut passes = all.iter().cycle().take(MAX_SWEEPS * all.len());
    loop {
        let facts = Facts::of(&result.model, result.current(&annotated));
        let mut found = None;
        for run_pass in passes.by_ref().take(all.len()) {
            let mut pass = PassContext::new(&facts, &mut result.tally, &mut budget, &mut spill);
            run_pass(&mut pass)?;
            found = pass.finish();
            if found.is_some() {
                break;
            }
        }
        let Some(mut plan) = found else {
            // A runtime now infers more, and refuses a wrong declaration that it did not see before.
            if !result.tally.0.is_empty()
                && let Some(corrected) = declarations::corrected(&facts)?
            {
                drop(facts);
                result.adopt(corrected);
            }
            return Ok(result);
        };
        drop(facts);
        plan.drop_orphans(&result.model, &result.current(&annotated));
        result.advance(&plan)?;
        result.prune(&annotated)?;
    }
}
