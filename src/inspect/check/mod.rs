//! Finds a model's problems, other than those that shape inference reports.

mod at_load;
mod checker;
mod device;
mod names;
mod nodes;
mod requirements;
mod similar;
mod structure;
mod versions;
mod weights;

use std::cell::Cell;

use hashbrown::HashSet;

pub use crate::ops::Target;
pub use requirements::Requirements;
pub use similar::{SimilarProblems, group_similar};
pub use weights::problems as weights;

use crate::base::problem::Code;
use crate::ir::{Format, NodeId, Problem};
use crate::loader::LoadedModel;
use crate::ops::{Refusal, Releases};
use crate::trees::ensemble::Ensembles;

/// The problems that can be found without reading a weight.
pub struct Verdict {
    problems: Vec<Problem>,
    /// The nodes that are invalid, or come after one that is. Their sizes mean nothing.
    unsound: HashSet<NodeId>,
    /// The nodes whose conflict stops the target, although they may never run.
    refused_at_load: HashSet<NodeId>,
    /// With a target: the releases that have the versions and the kernels.
    releases: Releases,
}

impl Verdict {
    pub fn of(model: &LoadedModel, requirements: &Requirements, ensembles: &Ensembles) -> Self {
        let mut problems = structure::problems(model, ensembles);
        versions::check(model, requirements, &mut problems);
        let mut refused_at_load = HashSet::new();
        if requirements.refuse(Refusal::ConflictsInSubgraphs) {
            refused_at_load = at_load::refused_nodes(model);
        }
        if requirements.refuse(Refusal::DuplicateNodeNames) {
            names::refuse_duplicates(model, &mut problems);
        }
        let releases = Cell::new(versions::releases(model));
        let unsound = nodes::check(model, requirements, &releases, &mut problems);
        if requirements.refuse(Refusal::KernelLimits) {
            add_kernel_limits(model, &unsound, &mut problems);
        }
        device::check(model, requirements, &mut problems);
        Self {
            problems,
            unsound,
            refused_at_load,
            releases: releases.get(),
        }
    }

    /// All problems, with those of inference unless they merely follow from an invalid node.
    pub fn with_shape_problems(&self, of_shapes: &[Problem]) -> Vec<Problem> {
        let follows = |problem: &&Problem| {
            matches!(problem.code, Code::ShapeConflict | Code::InputType)
                && problem.is_among(&self.unsound)
        };
        let own = of_shapes.iter().filter(|problem| !follows(problem));
        let mut all: Vec<_> = own.chain(&self.problems).cloned().collect();
        for problem in &mut all {
            let is_refused = problem.is_among(&self.refused_at_load);
            if is_refused && problem.code == Code::ShapeConflict && !problem.is_error() {
                at_load::promote_to_error(problem);
            }
        }
        all
    }
}

/// Adds the shapes that a kernel refuses, once for each node that has no error yet.
fn add_kernel_limits(model: &LoadedModel, unsound: &HashSet<NodeId>, found: &mut Vec<Problem>) {
    let errors = found.iter().filter(|problem| problem.is_error());
    let mut named: HashSet<_> = errors.filter_map(Problem::node).collect();
    for limit in &model.shapes().kernel_limits {
        if (limit.node).is_some_and(|node| !unsound.contains(&node) && named.insert(node)) {
            found.push(limit.clone());
        }
    }
}

/// All problems that need no weight to be read, under the model's own overrides.
pub fn graph(model: &LoadedModel, requirements: &Requirements) -> Vec<Problem> {
    Verdict::of(model, requirements, &Ensembles::default())
        .with_shape_problems(&model.shape_problems(model.shapes()))
}

/// As [`graph`], with the releases of onnxruntime that load the model on the CPU.
pub fn graph_and_releases(
    model: &LoadedModel,
    requirements: &Requirements,
) -> (Vec<Problem>, Releases) {
    let ensembles = Ensembles::default();
    let of_shapes = model.shape_problems(model.shapes());
    let judge = |requirements: &Requirements| {
        let verdict = Verdict::of(model, requirements, &ensembles);
        (verdict.with_shape_problems(&of_shapes), verdict.releases)
    };
    let (problems, mut releases) = judge(requirements);
    let has_error = |problems: &[Problem]| problems.iter().any(Problem::is_error);
    if model.format() != Format::Onnx {
        return (problems, Releases::default());
    }
    if requirements.target.is_some() && !has_error(&problems) {
        return (problems, releases);
    }
    // A release that lacks no version and no kernel shows the faults that all releases share.
    for _ in 0..2 {
        let Some(newest) = releases.iter().next_back() else {
            break;
        };
        let (found, having) = judge(&Requirements::new().target(Target::at(newest)));
        if having.contains(newest) {
            return (
                problems,
                if has_error(&found) {
                    Releases::default()
                } else {
                    having
                },
            );
        }
        releases = having;
    }
    (problems, Releases::default())
}

/// The errors of `after` that `before` does not have. They are told by their code and place, since
/// their words may hold sizes and names that an edit has changed.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub fn new_errors(before: &LoadedModel, after: &LoadedModel) -> Vec<Problem> {
    new_errors_under(before, after, &Requirements::default())
}

pub fn new_errors_under(
    before: &LoadedModel,
    after: &LoadedModel,
    requirements: &Requirements,
) -> Vec<Problem> {
    let errors = |model| {
        let all = graph(model, requirements);
        all.into_iter().filter(Problem::is_error)
    };
    let mut found: Vec<_> = errors(after).collect();
    if !found.is_empty() {
        let identity = |model: &LoadedModel, problem: &Problem| {
            let node = problem.node.map(|node| model.node(node));
            let place = node.map(|node| node.graph().qualify(node.label()));
            (problem.code, place)
        };
        let old: HashSet<_> = errors(before)
            .map(|problem| identity(before, &problem))
            .collect();
        found.retain(|problem| !old.contains(&identity(after, problem)));
    }
    found
}
