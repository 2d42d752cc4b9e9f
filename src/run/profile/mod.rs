//! Times default sessions, and puts the time of each kernel on the file's own nodes.

mod claims;
pub mod events;
pub mod mapping;
pub mod report;
pub mod tagged;
#[cfg(test)]
mod tests;
pub(super) mod timing;
pub mod totals;
pub mod wording;

use std::path::Path;

use super::job::{Job, failure};
use super::report::{Report, Side};
use super::stepper::Stepped;
use crate::base::error::{Error, Result};
use crate::base::external::ExternalData;
use crate::loader::Loader;
use report::{Profile, Timing};
use tagged::Tagged;

/// The first is dropped. A long Loop would make more events than the profiler keeps.
const PROFILED_RUNS: usize = 6;
const FEWEST_PROFILED_RUNS: usize = 2;
const MAX_PROFILED_SECONDS: f64 = 1.0;
const MAX_PROFILED_CALLS: usize = 200_000;

/// `folder` is private, and is removed by the caller.
pub fn profile(
    job: Job<'_>,
    runs: Option<usize>,
    folder: &Path,
    report: &mut Report,
) -> Stepped<()> {
    let sides = &[Side::First, Side::Other][..job.models.len()];
    let timings = timing::measure(job, sides, runs)
        .map_err(|failure| job.failure_in_steps(failure.side).unwrap_or(failure))?;
    for (&side, timing) in sides.iter().zip(timings) {
        job.context.pass(side, 0)?;
        let profile = of_kernels(job, side, timing, folder);
        report
            .profiles
            .push(profile.map_err(|error| failure(side, error))?);
    }
    Ok(())
}

fn of_kernels(job: Job<'_>, side: Side, timing: Timing, folder: &Path) -> Result<Profile> {
    let model = job.models[side as usize];
    let folder = folder.join(format!("{side:?}"));
    std::fs::create_dir_all(&folder)?;
    let [copy, optimised] = ["tagged.onnx", "optimised.onnx"].map(|name| folder.join(name));
    let tagged = Tagged::write(model, &copy)?;
    let mut session = job.context.engine.profiled_session(&copy, &optimised)?;
    let inputs = job
        .named_inputs(side)
        .map_err(|failure| Error::input(failure.cause))?;

    let affordable = (1000.0 * MAX_PROFILED_SECONDS / timing.median()) as usize;
    let affordable = affordable.min(MAX_PROFILED_CALLS / tagged.steps.len().max(1));
    for _ in 0..affordable.clamp(FEWEST_PROFILED_RUNS, PROFILED_RUNS) {
        session.run(&inputs)?;
    }
    let runs = events::read(&session.end_profiling()?)?;
    drop(session);
    // A provider that compiles its nodes leaves no graph to save.
    let optimised = Loader::new()
        .external_data(ExternalData::Refuse)
        .load_path(optimised)
        .ok();
    Ok(mapping::profile(
        &tagged,
        optimised.as_deref(),
        &runs,
        timing,
    ))
}
