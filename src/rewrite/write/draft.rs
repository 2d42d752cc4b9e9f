//! A model that is ready to be written. Its weights are still where they were.

use std::path::{Path, PathBuf};

use super::cut::Cut;
use super::listing::Listing;
use super::store::{self, Store};
use super::{SaveOptions, Saved, declare, extract, require_onnx, reread};
use crate::base::error::Result;
use crate::base::problem::Code;
use crate::base::wire::Patches;
use crate::ir::Model;
use crate::loader::LoadedModel;
use crate::ops::Trait;
use crate::shape::{Inference, Overrides};

pub struct Draft {
    pub model: Model,
    pub(super) notes: Vec<String>,
    /// It must not depend on the files of the model that it came from.
    pub(super) stands_alone: bool,
    /// The files of external data of the model that it came from.
    pub(super) origin: Vec<PathBuf>,
}

fn fails_in_a_branch(model: &Model) -> bool {
    let is_conflict = |problem: &crate::ir::Problem| problem.code == Code::ShapeConflict;
    model
        .graphs()
        .any(|graph| graph.owner().is_some_and(|owner| owner.is(Trait::Branches)))
        && Inference::new(model)
            .run_undecided(model, &Overrides::new())
            .problems()
            .iter()
            .any(is_conflict)
}

impl Draft {
    /// The model with `overrides` declared in it: all of it, or only `cut`.
    pub fn new(
        model: &LoadedModel,
        overrides: &Overrides,
        cut: Option<&Cut<'_>>,
        options: &SaveOptions,
    ) -> Result<Self> {
        require_onnx(model)?;
        let mut shapes = model.shapes_under(overrides)?;
        // The checker and onnxruntime infer the branches that never run too, and refuse the model if one cannot.
        let has_failed_branch = declare::failed_branch_results(model, &shapes)
            .next()
            .is_some();
        let inner = has_failed_branch.then(|| model.inference().run_undecided(model, overrides));
        let mut patches = Patches::new(&model.source);
        declare::patch(
            &mut patches,
            model,
            [&shapes, inner.as_ref().unwrap_or(&shapes)],
            options.all_shapes,
        )?;
        if model.edited.rewired {
            sort_nodes(&mut patches, model)?;
        }
        let origin = store::data_files(model);
        let Some(cut) = cut else {
            return Ok(Self {
                model: reread(model, patches.finish()?)?,
                notes: Vec::new(),
                stands_alone: false,
                origin,
            });
        };
        if cut
            .inputs
            .iter()
            .chain(&cut.outputs)
            .any(|&port| shapes.view(None).fact(port).shape.is_none())
        {
            shapes = model
                .inference()
                .run_settling_ranks(model, overrides)
                .into();
        }
        let mut part = |keeps_sizes| {
            let (rope, notes) = extract::rope(&mut patches, cut, &shapes, keeps_sizes)?;
            Ok(Self {
                model: reread(model, rope)?,
                notes,
                stands_alone: true,
                origin: origin.clone(),
            })
        };
        part(true).and_then(|draft| {
            if fails_in_a_branch(&draft.model) {
                part(false)
            } else {
                Ok(draft)
            }
        })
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

/// Inner graphs come first, since moving a node takes its subgraphs as they are by then.
fn sort_nodes(patches: &mut Patches<'_>, model: &Model) -> Result<()> {
    let unsorted: Vec<_> = model.graphs().filter(|graph| graph.is_unsorted()).collect();
    for graph in unsorted.into_iter().rev() {
        let listing = Listing::of(patches, graph)?;
        let order = graph.execution_order();
        let moved: Result<Vec<_>> = order
            .iter()
            .map(|&node| patches.patched(listing.node(node)))
            .collect();
        for (&place, node) in listing.nodes.iter().zip(moved?) {
            patches.replace(place, node);
        }
    }
    Ok(())
}
