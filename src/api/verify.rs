//! Runs a model before and after it is rewritten.

use serde::Serialize;

use super::runtime::Runtime;
use super::text::problem_line;
use crate::base::error::{Error, Result};
use crate::base::problem::Code;
use crate::base::text::{counted, rounded, some_of};
use crate::inspect::check::{self, Requirements, Target};
use crate::loader::LoadedModel;
use crate::rewrite::Edit;
use crate::run::Mode;
use crate::run::agreement::Renamed;
use crate::run::inputs::{Fed, Inputs};
use crate::run::report::Side;
use crate::run::verify::{Evidence, Sizes, Verdict, verify};
use crate::run::wording;

const MAX_NAMED: usize = 3;

/// What [`Runtime::verify`] found.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub enum Verification {
    /// The outputs agree on all inputs that were tried.
    Agrees {
        /// How closely, and which changes no input has reached.
        remarks: Vec<String>,
    },
    /// The result does not load, does not run, or returns something else.
    Differs {
        /// Which of these it is, and on what inputs.
        cause: String,
        /// The error, or how each output differs.
        details: Vec<String>,
    },
}

impl Runtime<'_> {
    /// Checks that `result`, which `edits` have made of `original`, returns the same. The inputs that
    /// are not given are made up, in several sizes. It fails if they cannot tell.
    ///
    /// ```no_run
    /// use onnxtui::{Edit, Inputs, Loader, Overrides, Runtime, Verification};
    ///
    /// let model = Loader::new().load_path("assets/encoder.onnx")?;
    /// let mut editor = model.edit()?;
    /// editor.apply(Edit::simplify(Overrides::new()))?;
    /// let runtime = Runtime::in_process();
    /// let found = runtime.verify(&model, &editor.model()?, editor.edits(), &Inputs::new())?;
    /// assert!(matches!(found, Verification::Agrees { .. }));
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn verify(
        &self,
        original: &LoadedModel,
        result: &LoadedModel,
        edits: &[Edit],
        inputs: &Inputs,
    ) -> Result<Verification> {
        let differs = |cause, details| Ok(Verification::Differs { cause, details });
        let models = [original, result];
        let mut request = inputs.clone();
        let bound = edits.iter().filter_map(Edit::binding);
        request
            .assignments
            .extend(bound.map(|(name, text)| (name.into(), text.into())));
        // A run takes one node at a time, and never sees a branch that is not taken.
        let requirements = Requirements::new().target(Target::ONNXRUNTIME_CPU);
        if let Some(error) = check::new_errors_under(original, result, &requirements).first() {
            return differs(
                "onnxruntime would refuse the result".into(),
                vec![problem_line(result, error)],
            );
        }
        // An edit may mend a baked axis, with which the original is wrong at other sizes.
        let [baked_before, baked_after] = models.map(|model| {
            let problems = model.free_shapes().problems().iter();
            problems
                .filter(|problem| problem.code == Code::BakedAxis)
                .count()
        });
        let batch = edits.iter().rev().find_map(Edit::freed_batch);
        let mends = batch.is_some() || edits.iter().any(Edit::changes_a_node);
        let sizes = if mends && baked_after < baked_before {
            Sizes::Usual
        } else {
            Sizes::Any
        };
        let verdict = verify(
            models,
            &request,
            Mode::Verify {
                renames: renames(original, edits),
                batch: batch.map(String::from),
            },
            sizes,
            &self.jobs_on(&models),
        );
        match verdict.map_err(|error| error.at("cannot verify"))? {
            Verdict::Stops(failure, fed) => {
                let cause = wording::failure(models[failure.side as usize], &failure);
                if failure.side == Side::First {
                    return Err(unverifiable(&format!("the original does not run: {cause}")));
                }
                differs(
                    format!("the result does not run on {}: {cause}", listed(&fed)),
                    Vec::new(),
                )
            }
            Verdict::Differs(differences, fed) => {
                let details = differences
                    .iter()
                    .map(|(output, how)| format!("{output} {how}"));
                differs(
                    format!("the outputs differ on {}", listed(&fed)),
                    details.collect(),
                )
            }
            Verdict::Agrees(evidence) => {
                remarks(evidence, edits).map(|remarks| Verification::Agrees { remarks })
            }
        }
    }
}

fn unverifiable(cause: &str) -> Error {
    Error::input(format!("cannot verify, since {cause}"))
}

fn listed(inputs: &[Fed]) -> String {
    some_of(
        inputs
            .iter()
            .map(|fed| format!("{} {} ({})", fed.name, fed.known, fed.source)),
    )
}

fn renames(model: &LoadedModel, edits: &[Edit]) -> Vec<Renamed> {
    let main = model.main_graph().id();
    let renamed = |[old, new]: [&str; 2]| Renamed {
        old: old.into(),
        new: new.into(),
    };
    edits
        .iter()
        .filter_map(|edit| edit.renaming(main))
        .map(renamed)
        .collect()
}

fn remarks(evidence: Evidence, edits: &[Edit]) -> Result<Vec<String>> {
    const ADVICE: &str = "give real inputs with --input or --inputs";
    let blank = evidence.blank.iter();
    let blank = some_of(blank.map(|(output, why)| format!("{output} is {}", why.words())));
    let Some(largest) = evidence.largest_difference else {
        if blank.is_empty() {
            return Err(unverifiable("the two have no output in common"));
        }
        return Err(unverifiable(&format!(
            "the inputs that were tried show nothing: {blank}; {ADVICE}"
        )));
    };
    let within = if largest == 0.0 {
        "exactly".into()
    } else {
        format!("within {}", rounded(largest, 2))
    };
    let mut agreement = format!(
        "the outputs agree {within}, at {}",
        counted(evidence.sizes, "size")
    );
    if edits.iter().any(|edit| edit.freed_batch().is_some()) {
        agreement += ", and a batch agrees with single runs";
    }
    let coverage = evidence.coverage.unwrap_or_default();
    let mut remarks = Vec::new();
    if coverage.untested.is_empty() {
        remarks.push(format!("verified: {agreement}"));
    } else {
        let (named, others) = coverage
            .untested
            .split_at(coverage.untested.len().min(MAX_NAMED));
        let mut untested = some_of(named);
        if !others.is_empty() {
            untested += &format!(" and {} more", others.len());
        }
        let cause = if blank.is_empty() {
            format!("no input that was tried reaches the change to {untested}")
        } else {
            format!("no input that was tried shows the change to {untested}, as {blank}")
        };
        // `simplify` also changes branches that no input can take.
        let is_by_hand = edits.iter().any(Edit::changes_a_node);
        if coverage.tested == 0 || is_by_hand {
            return Err(unverifiable(&format!("{cause}; {ADVICE}")));
        }
        return Ok(vec![format!(
            "checked only in part: {agreement}, but {cause}"
        )]);
    }
    if !blank.is_empty() {
        remarks.push(format!("on the inputs that were tried, {blank}"));
    }
    Ok(remarks)
}
