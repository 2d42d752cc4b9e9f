//! `--verify`: runs a model before and after it is rewritten.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::output;
use super::running::{InputArgs, Jobs};
use crate::base::problem::Code;
use crate::base::text::{counted, rounded, some_of};
use crate::inspect::check::{self, Requirements, Target};
use crate::loader::LoadedModel;
use crate::rewrite::Edit;
use crate::run::agreement::Renamed;
use crate::run::inputs::Fed;
use crate::run::report::Side;
use crate::run::verify::{Evidence, Sizes, Verdict, verify};
use crate::run::{RunRequest, wording};

const MAX_NAMED: usize = 3;

#[derive(Args)]
#[command(next_help_heading = "Verifying")]
pub struct VerifyArgs {
    /// Run the model before and after in onnxruntime. If an output differs, write nothing and exit with 1
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    pub inputs: InputArgs,
}

impl VerifyArgs {
    /// The remarks on a model that may be written. `None` if it may not, which has been said.
    pub fn judge(&self, models: [&LoadedModel; 2], edits: &[Edit]) -> Result<Option<Vec<String>>> {
        let mut request = self.inputs.request();
        if !self.verify {
            ensure!(
                request == Default::default(),
                "inputs are only for --verify"
            );
            return Ok(Some(Vec::new()));
        }
        let bound = edits.iter().filter_map(Edit::binding);
        request
            .assignments
            .extend(bound.map(|(name, text)| (name.into(), text.into())));
        if !still_loads(models) {
            return Ok(None);
        }
        // An edit may mend a baked axis, with which the original is wrong at other sizes.
        let [baked_before, baked_after] = models.map(|model| {
            let problems = model.free_shapes().problems().iter();
            problems
                .filter(|problem| problem.code == Code::BakedAxis)
                .count()
        });
        let sizes = if edits.iter().any(Edit::changes_a_node) && baked_after < baked_before {
            Sizes::Usual
        } else {
            Sizes::Any
        };
        let jobs = Jobs::on(&models);
        let perform = |order: &RunRequest| jobs.perform(order);
        let verdict = verify(models, &request, renames(models[0], edits), sizes, &perform);
        match verdict.context("cannot verify")? {
            Verdict::Stops(failure, fed) => {
                let cause = wording::failure(models[failure.side as usize], &failure);
                ensure!(
                    failure.side == Side::Other,
                    "cannot verify, since the original does not run: {cause}"
                );
                output::say(format!(
                    "nothing is written, since the result does not run on {}: {cause}",
                    listed(&fed)
                ));
                Ok(None)
            }
            Verdict::Differs(differences, fed) => {
                for (output, how) in differences {
                    output::say(format!("{output} {how}"));
                }
                output::say(format!(
                    "nothing is written, since the outputs differ on {}",
                    listed(&fed)
                ));
                Ok(None)
            }
            Verdict::Agrees(evidence) => remarks(evidence, edits).map(Some),
        }
    }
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

/// A run takes one node at a time, and never sees a branch that is not taken.
fn still_loads([before, after]: [&LoadedModel; 2]) -> bool {
    let requirements = Requirements {
        target: Some(Target::ONNXRUNTIME_CPU),
        ..Requirements::default()
    };
    let errors = check::new_errors_under(before, after, &requirements);
    if let Some(error) = errors.first() {
        output::say(output::problem_line(after, error));
        output::say("nothing is written, since onnxruntime would refuse the result");
    }
    errors.is_empty()
}

fn remarks(evidence: Evidence, edits: &[Edit]) -> Result<Vec<String>> {
    const ADVICE: &str = "give real inputs with --input or --inputs";
    let blank = evidence.blank.iter();
    let blank = some_of(blank.map(|(output, why)| format!("{output} is {}", why.words())));
    let Some(largest) = evidence.largest_difference else {
        ensure!(
            !blank.is_empty(),
            "cannot verify, since the two have no output in common"
        );
        bail!("cannot verify, since the inputs that were tried show nothing: {blank}; {ADVICE}");
    };
    let within = if largest == 0.0 {
        "exactly".into()
    } else {
        format!("within {}", rounded(largest, 2))
    };
    let agreement = format!(
        "the outputs agree {within}, at {}",
        counted(evidence.sizes, "size")
    );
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
        ensure!(
            coverage.tested > 0 && !is_by_hand,
            "cannot verify, since {cause}; {ADVICE}"
        );
        return Ok(vec![format!(
            "checked only in part: {agreement}, but {cause}"
        )]);
    }
    if !blank.is_empty() {
        remarks.push(format!("on the inputs that were tried, {blank}"));
    }
    Ok(remarks)
}
