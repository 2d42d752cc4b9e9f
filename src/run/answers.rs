//! What one run gave: each output's best classes, and its distance from what was expected.

use super::control::Arguments;
use super::engine::Optimisation;
use super::job::Job;
use super::masks::{self, Role};
use super::outputs::{self, Top};
use super::report::{Answer, Expected, Form, NoSession, Report, Side};
use super::sessions::Way;
use super::stepper::Stepped;
use crate::weights::{Array, Distance, Mismatch};

/// Stepping is on the CPU. So on another provider the answer is that of a default session, and
/// what is expected is asked of both.
pub fn give(job: Job<'_>, stepped: &Arguments, report: &mut Report) -> Stepped<()> {
    let request = job.request;
    let is_on_cpu = request.session.is_on_cpu();
    let mut deployed = Vec::new();
    if !is_on_cpu || !request.expected.is_empty() {
        let session = Way::session(job, Side::First, Optimisation::Default, None);
        match session.and_then(|mut way| way.outputs(job).map_err(NoSession::Failed)) {
            Ok(outputs) => deployed = outputs,
            Err(NoSession::Skipped(_) | NoSession::NotOffered) if is_on_cpu => {}
            Err(reason) => return Err(reason.into_failure()),
        }
    }
    for (position, output) in outputs::main_first(job.models[0]) {
        let Some(datum) = &stepped[position] else {
            continue;
        };
        let in_session = deployed.get(position).and_then(Option::as_ref);
        let array = if is_on_cpu { datum.array() } else { in_session };
        if !is_on_cpu && let Some(array) = array {
            job.recorder
                .borrow_mut()
                .keep_instead(output.id(), array.clone());
        }
        let expected = request
            .expected
            .iter()
            .find(|(value, _)| *value == output.id());
        let expected = expected.map(|(_, expected)| Expected {
            dims: expected.dims.clone(),
            stepped: distance(expected, datum.array()),
            session: in_session.map(|array| distance(expected, Some(array))),
        });
        report.answers.push(Answer {
            value: output.id(),
            form: Form::of(&datum.content),
            top: array.and_then(|array| Top::of(output, array, request.token_count)),
            expected,
        });
    }
    Ok(())
}

/// A NaN fails, even where one was expected.
fn distance(expected: &Array, array: Option<&Array>) -> Distance {
    let Some(array) = array.filter(|array| array.dims == expected.dims) else {
        return Mismatch::Sizes.into();
    };
    let mut has_nan = false;
    array.for_each_chunk(|numbers| has_nan |= numbers.iter().any(|number| number.is_nan()));
    if has_nan {
        return Mismatch::NotFinite.into();
    }
    masks::distance(expected, array, None, Role::Output)
}
