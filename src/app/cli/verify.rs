//! `--verify`: runs a model before and after it is rewritten.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::output;
use super::running::InputArgs;
use crate::base::problem::Code;
use crate::base::text::{counted, rounded, some_of};
use crate::inspect::check::{self, Demands, Target};
use crate::loader::LoadedModel;
use crate::rewrite::Edit;
use crate::run::inputs::Sizing;
use crate::run::verify::{Checked, Outcome, Renamed};
use crate::run::{Goal, wording};

#[derive(Args)]
#[command(next_help_heading = "Verifying")]
pub struct VerifyArgs {
    /// Run the model before and after in onnxruntime. If an output differs, write nothing and exit with 1
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    inputs: InputArgs,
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
        let goal = Goal::Verify {
            renames: renames(models[0], edits),
        };
        let mut checked = Vec::new();
        let mut runs: Vec<Vec<_>> = Vec::new();
        // A rewrite that holds at one size may fail at another.
        for sizing in [Sizing::Usual, Sizing::Larger] {
            request.sizing = sizing;
            let outcome =
                super::running::perform(&models, &request, goal.clone()).context("cannot verify");
            let is_original_at_fault =
                |failure: &crate::run::report::Failure| failure.side as usize == 0;
            if sizing == Sizing::Larger
                && outcome.as_ref().map_or(true, |outcome| {
                    outcome
                        .report
                        .failure
                        .as_ref()
                        .is_some_and(is_original_at_fault)
                })
            {
                break;
            }
            let outcome = outcome?;
            if let Some(failure) = &outcome.report.failure {
                let cause = wording::failure(models[failure.side as usize], failure);
                ensure!(
                    !is_original_at_fault(failure),
                    "cannot verify, since the original does not run: {cause}"
                );
                output::say(format!(
                    "nothing is written, since the result does not run: {cause}"
                ));
                return Ok(None);
            }
            let inputs: Vec<_> = outcome
                .fed
                .iter()
                .map(|fed| format!("{} {}", fed.name, fed.known))
                .collect();
            if !report_differences(&outcome.report.checked, &inputs) {
                return Ok(None);
            }
            checked = [checked, outcome.report.checked].concat();
            if !runs.contains(&inputs) {
                runs.push(inputs);
            }
            if !works_at_other_sizes(models[0]) {
                break;
            }
        }
        remarks(&checked, runs.len()).map(Some)
    }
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
    let demands = Demands {
        target: Some(Target::OnnxRuntimeCpu),
        ..Demands::default()
    };
    let errors = check::new_errors_under(before, after, &demands);
    if let Some(error) = errors.first() {
        output::say(output::problem_line(after, error));
        output::say("nothing is written, since onnxruntime would refuse the result");
    }
    errors.is_empty()
}

/// With a baked axis the original is wrong at other sizes, even if it runs.
fn works_at_other_sizes(model: &LoadedModel) -> bool {
    let problems = model.free_shapes().problems();
    !model.axes().is_empty()
        && problems
            .iter()
            .all(|problem| problem.code != Code::BakedAxis)
}

/// It returns whether there are none.
fn report_differences(checked: &[Checked], inputs: &[String]) -> bool {
    let differences = checked
        .iter()
        .filter_map(|Checked { output, outcome }| match outcome {
            Outcome::Differs(how) => Some(format!("{output} {how}")),
            _ => None,
        });
    let count = differences.inspect(|line| output::say(line)).count();
    if count > 0 {
        output::say(format!(
            "nothing is written, since the outputs differ on {}",
            some_of(inputs)
        ));
    }
    count == 0
}

fn remarks(checked: &[Checked], sizes: usize) -> Result<Vec<String>> {
    let difference = |one: &Checked| {
        if let Outcome::Agrees(largest) = one.outcome {
            Some(largest)
        } else {
            None
        }
    };
    let largest = checked.iter().filter_map(difference).reduce(f64::max);
    let largest = largest
        .context("cannot verify, since the two have no output in common that can be compared")?;
    let within = if largest == 0.0 {
        "exactly".into()
    } else {
        format!("within {}", rounded(largest, 2))
    };
    let mut remarks = vec![format!(
        "verified: the outputs agree {within}, at {}",
        counted(sizes, "size")
    )];
    let skipped: std::collections::BTreeSet<_> = checked
        .iter()
        .filter(|one| difference(one).is_none())
        .map(|one| &one.output)
        .collect();
    if !skipped.is_empty() {
        remarks.push(format!(
            "not compared, being random or no tensor: {}",
            some_of(skipped)
        ));
    }
    Ok(remarks)
}
