//! Runs whole models over all samples, as they are deployed, and finds where a session strays.

use super::engine::{Optimisation, Session};
use super::figures::{Figures, Tally};
use super::job::{Feeds, Job};
use super::masks::{self, Role};
use super::pairing::counterparts;
use super::report::{Divergence, Failure, NoSession, OutputFigures, Side};
use super::stepper::Stepped;
use super::{advice, outputs};
use crate::base::error::ErrorKind;
use crate::ir::{Graph, Value};
use crate::rewrite::simplify::draws_random_numbers;
use crate::weights::Array;

/// Up to this size of weights, all four sessions are open at once and each sample is read once.
const MAX_SMALL_BYTES: u64 = 256 << 20;

/// What gives a model's outputs.
pub enum Way<'a> {
    Stepping(Side),
    Session(Side, Box<dyn Session + 'a>),
}

impl<'a> Way<'a> {
    /// `shown` is a value that the session gives after the model's outputs.
    pub fn session(
        job: Job<'a>,
        side: Side,
        optimisation: Optimisation,
        shown: Option<Value<'_>>,
    ) -> Result<Self, NoSession> {
        let model = job.models[side as usize];
        if model
            .graphs()
            .flat_map(Graph::nodes)
            .any(draws_random_numbers)
        {
            return Err(NoSession::Skipped(
                "each session draws other random numbers".into(),
            ));
        }
        job.context.pass(side, 0).map_err(NoSession::Failed)?;
        match job
            .context
            .engine
            .session(model, optimisation, shown.map(Value::name))
        {
            None => Err(NoSession::NotOffered),
            Some(Ok(session)) => Ok(Self::Session(side, session)),
            Some(Err(error)) if error.kind() == ErrorKind::Limit => {
                Err(NoSession::Skipped(error.to_string()))
            }
            Some(Err(error)) => Err(NoSession::Failed(Failure::new(side, None, error))),
        }
    }

    /// A session without optimisations gives what stepping does, and sooner, but for float16.
    fn plain(job: Job<'a>, side: Side) -> Self {
        let is_watched = side == Side::First && job.recorder.borrow().is_thorough();
        if job.request.sample_count == 1
            || is_watched
            || advice::has_half(job.models[side as usize])
        {
            return Self::Stepping(side);
        }
        Self::session(job, side, Optimisation::Off, None).unwrap_or(Self::Stepping(side))
    }

    /// In the file's order. `None` stands for one that is no tensor.
    pub fn outputs(&mut self, job: Job<'_>) -> Stepped<Vec<Option<Array>>> {
        match self {
            Self::Stepping(side) => {
                let is_recorded = *side == Side::First && job.models.len() > 1;
                let recorder = is_recorded.then_some(job.recorder);
                let outputs = job.start(*side, recorder, std::iter::empty())?.finish()?;
                Ok(outputs
                    .iter()
                    .map(|it| it.as_ref()?.array().cloned())
                    .collect())
            }
            Self::Session(side, session) => {
                let model = job.models[*side as usize];
                job.context.pass(*side, model.node_id_count())?;
                let outputs = session.run(&job.named_inputs(*side)?);
                let outputs = outputs.map_err(|error| Failure::new(*side, None, error))?;
                Ok(outputs.iter().map(|it| it.array().cloned()).collect())
            }
        }
    }
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// With one sample and sessions, the plain figures are left to the lockstep.
    Comparing,
    /// With whether a sample is held out, and so is tallied apart too.
    Judging(&'a dyn Fn(usize) -> bool),
}

/// The figures of an output over all samples, and over those that are held out.
type Tallied = [Option<Figures>; 2];

/// Two ways, and the tallies of how their outputs differ.
struct Pass<'a> {
    ways: [Way<'a>; 2],
    /// With the output's position in each model.
    tallies: Vec<([usize; 2], [Tally<'a>; 2])>,
    failure: Option<Failure>,
}

impl<'a> Pass<'a> {
    fn new(job: Job<'a>, ways: [Way<'a>; 2]) -> Self {
        let tally = |(positions, output)| (positions, [output; 2].map(Tally::new));
        Self {
            ways,
            tallies: paired_outputs(job).into_iter().map(tally).collect(),
            failure: None,
        }
    }

    fn take(&mut self, job: Job<'_>, sample: usize, purpose: Purpose<'_>) -> Stepped<()> {
        let ours = self.ways[0].outputs(job)?;
        let theirs = self.ways[1].outputs(job)?;
        for ([own, other], [all, held_out]) in &mut self.tallies {
            if let (Some(Some(ours)), Some(Some(theirs))) = (ours.get(*own), theirs.get(*other)) {
                all.add(sample, ours, theirs);
                if matches!(purpose, Purpose::Judging(is_held_out) if is_held_out(sample)) {
                    held_out.add(sample, ours, theirs);
                }
            }
        }
        Ok(())
    }

    fn close(self) -> Stepped<Vec<Tallied>> {
        let figures = self
            .tallies
            .into_iter()
            .map(|(_, tallies)| tallies.map(Tally::close));
        self.failure.map_or_else(|| Ok(figures.collect()), Err)
    }
}

fn paired_outputs(job: Job<'_>) -> Vec<([usize; 2], Value<'_>)> {
    let [ours, theirs] = [Side::First, job.last_side()]
        .map(|side| Vec::from_iter(job.models[side as usize].main_graph().outputs()));
    let partners = counterparts(&ours, &theirs);
    let positions: hashbrown::HashMap<_, _> = theirs.iter().map(|it| it.id()).zip(0..).collect();
    let paired = |(own, output): (usize, _)| Some(([own, positions[&partners[own]?.id()]], output));
    outputs::main_first(job.models[0])
        .into_iter()
        .filter_map(paired)
        .collect()
}

/// A pass that fails takes no further sample.
fn take_all(job: Job<'_>, passes: &mut [&mut Pass<'_>], purpose: Purpose<'_>) -> Stepped<()> {
    for sample in 0..job.request.sample_count {
        if passes.iter().all(|pass| pass.failure.is_some()) {
            break;
        }
        let feeds: Feeds = job.sample(sample)?;
        for pass in passes.iter_mut().filter(|pass| pass.failure.is_none()) {
            let outcome = pass.take(job.on(&feeds), sample, purpose);
            pass.failure = outcome.err().map(|failure| Failure { sample, ..failure });
        }
    }
    Ok(())
}

#[derive(Default)]
pub struct Measured {
    /// The main output first.
    pub outputs: Vec<OutputFigures>,
    pub held_out: Vec<OutputFigures>,
    pub no_session: Option<NoSession>,
    /// What ended the plain runs.
    pub failure: Option<Failure>,
}

/// Two models in default sessions and plainly, or one model's session against its plain run.
pub fn measure(job: Job<'_>, purpose: Purpose<'_>) -> Stepped<Measured> {
    let is_pair = job.models.len() > 1;
    let default = |side| Way::session(job, side, Optimisation::Default, None);
    let ways = default(job.last_side()).and_then(|other| {
        let first = if is_pair {
            default(Side::First)?
        } else {
            Way::plain(job, Side::First)
        };
        Ok([first, other])
    });
    let mut deployed = ways.map(|ways| Pass::new(job, ways));
    let needs_plain = is_pair
        && (job.request.sample_count > 1
            || deployed.is_err()
            || matches!(purpose, Purpose::Judging(_)));
    let open_plain = || {
        Pass::new(
            job,
            [Side::First, Side::Other].map(|side| Way::plain(job, side)),
        )
    };
    let is_small = job
        .models
        .iter()
        .map(|it| advice::weight_bytes(it))
        .sum::<u64>()
        <= MAX_SMALL_BYTES;
    let mut plain = (needs_plain && is_small).then(open_plain);
    take_all(
        job,
        &mut Vec::from_iter(deployed.iter_mut().chain(&mut plain)),
        purpose,
    )?;
    let deployed = deployed.and_then(|pass| pass.close().map_err(NoSession::Failed));
    if needs_plain && !is_small {
        take_all(job, &mut [plain.insert(open_plain())], purpose)?;
    }
    let plain = plain.map_or(Ok(Vec::new()), Pass::close);
    let [outputs, mut held_out] = [0, 1].map(|part| {
        let figures = |all: Option<&Vec<Tallied>>, at: usize| all?.get(at)?[part].clone();
        let outputs = paired_outputs(job).into_iter().enumerate();
        Vec::from_iter(outputs.map(|(at, (_, output))| OutputFigures {
            value: output.id(),
            stepped: figures(plain.as_ref().ok(), at),
            session: figures(deployed.as_ref().ok(), at),
        }))
    });
    held_out.retain(|output| output.worse().is_some());
    Ok(Measured {
        outputs,
        held_out,
        no_session: deployed.err(),
        failure: plain.err(),
    })
}

/// A value that is below `decibels` in a default session, against stepping, while the one before it
/// is not. It is found by bisection, since a session that gave every value would fuse nothing.
pub fn divergence(job: Job<'_>, side: Side, decibels: f64) -> Option<Divergence> {
    let model = job.models[side as usize];
    let constants = super::pairing::constants(model);
    let is_float = |value: &Value<'_>| {
        let dtype = model.shapes().type_of(*value).dtype();
        dtype.is_some_and(|dtype| dtype.is_float()) && !constants.contains(&value.id())
    };
    // To show what a quantiser reads would part the kernel that it is fused into.
    let is_whole = |value: &Value<'_>| {
        !value
            .consumers()
            .any(|(reader, _)| reader.is(crate::ops::Property::Quantises))
    };
    let graph = model.main_graph();
    let order = graph.execution_order();
    let values = order.iter().flat_map(|&node| model.node(node).writes());
    let values: Vec<_> = values.filter(is_float).filter(is_whole).collect();
    let measure = |value: Value<'_>| {
        let position = graph.outputs().position(|output| output == value);
        let shown = position.is_none().then_some(value);
        let mut way = Way::session(job, side, Optimisation::Default, shown).ok()?;
        let outputs = way.outputs(job).ok()?;
        let theirs = outputs
            .get(position.unwrap_or(graph.outputs().len()))?
            .as_ref()?;
        let ours = job.elements(side, value).ok()?;
        let ours = ours.array().filter(|ours| ours.dims == theirs.dims)?;
        Some(masks::distance(ours, theirs, None, Role::Inner).decibels())
    };
    let mut found = None;
    let mut range = 0..values.len();
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        let figure = measure(values[middle])?;
        if figure < decibels {
            found = Some(Divergence {
                side,
                value: values[middle].id(),
                decibels: figure,
            });
            range.end = middle;
        } else {
            range.start = middle + 1;
        }
    }
    found
}
