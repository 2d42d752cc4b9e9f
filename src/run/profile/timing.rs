//! The latency of default sessions, without the profiler.

use std::time::{Duration, Instant};

use super::report::Timing;
use crate::base::memory::resident_bytes;
use crate::run::engine::{Optimisation, Session};
use crate::run::job::{Job, failure};
use crate::run::report::Side;
use crate::run::stepper::Stepped;

/// Two models take turns, so that a busy spell hits both.
const ROUNDS: usize = 5;
const WARM_UP: Duration = Duration::from_millis(150);
const ROUND: Duration = Duration::from_millis(160);
const MAX_RUNS_IN_ROUND: usize = 2000;

struct Timed {
    side: Side,
    session: Box<dyn Session>,
    timing: Timing,
}

impl Timed {
    fn open(job: Job<'_>, side: Side) -> Stepped<Self> {
        job.context.pass(side, 0)?;
        let (before, start) = (resident_bytes(), Instant::now());
        let session =
            job.context
                .engine
                .session(job.models[side as usize], Optimisation::Timed, None);
        let session = session.ok_or_else(|| failure(side, "the engine has no sessions"))?;
        let mut timed = Self {
            side,
            session: session.map_err(|error| failure(side, error))?,
            timing: Timing {
                load_ms: 1000.0 * start.elapsed().as_secs_f64(),
                memory_bytes: None,
                runs_ms: Vec::new(),
            },
        };
        // The second run is the first with a memory pattern.
        timed.run(job, &|count, time| {
            count < 2 || time < WARM_UP && count < MAX_RUNS_IN_ROUND
        })?;
        let sizes = resident_bytes().zip(before);
        timed.timing.memory_bytes = sizes.map(|(after, before)| after.saturating_sub(before));
        Ok(timed)
    }

    /// `goes_on` is told the number of runs so far, and their time.
    fn run(
        &mut self,
        job: Job<'_>,
        goes_on: &dyn Fn(usize, Duration) -> bool,
    ) -> Stepped<Vec<f64>> {
        let side = self.side;
        let inputs = job.named_inputs(side)?;

        let (first, mut times) = (Instant::now(), Vec::new());
        while goes_on(times.len(), first.elapsed()) {
            let start = Instant::now();
            self.session
                .run(&inputs)
                .map_err(|error| failure(side, error))?;
            times.push(1000.0 * start.elapsed().as_secs_f64());
        }
        Ok(times)
    }
}

/// Without `runs`, each model runs for about a second, and five times at least.
pub fn measure(job: Job<'_>, sides: &[Side], runs: Option<usize>) -> Stepped<Vec<Timing>> {
    let all = sides.iter().map(|&side| Timed::open(job, side));
    let mut all = all.collect::<Stepped<Vec<_>>>()?;
    for round in 0..ROUNDS {
        let goes_on = |count, time| match runs {
            Some(runs) => count < (runs + round) / ROUNDS,
            None => count == 0 || time < ROUND && count < MAX_RUNS_IN_ROUND,
        };
        for timed in &mut all {
            let steps = job.models[timed.side as usize].node_id_count() / (ROUNDS + 2);
            job.context.pass(timed.side, steps)?;
            // The other session has emptied the caches, and its threads still spin.
            if sides.len() > 1 {
                timed.run(job, &|count, _| count == 0)?;
            }
            let times = timed.run(job, &goes_on)?;
            timed.timing.runs_ms.extend(times);
        }
    }
    all.iter_mut()
        .for_each(|timed| timed.timing.runs_ms.sort_by(f64::total_cmp));
    Ok(all.into_iter().map(|timed| timed.timing).collect())
}
