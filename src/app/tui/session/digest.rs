//! A report arranged for looking at: a reading for each value, and the values that are worst.

use hashbrown::HashMap;

use crate::base::problem::{Code, Severity};
use crate::ir::{Model, Problem, ValueId};
use crate::run::report::{Comparison, Form, MASK_FILL, Pair, Report, Side, ValueStats};
use crate::run::wording::{self, Concern, FAIR_DECIBELS, Finding, POOR_DECIBELS, Setting, answers};

/// What the run found out about one value.
pub struct Reading {
    pub value: ValueId,
    pub form: Option<Form>,
    /// Its range, or its error.
    pub text: String,
    /// In a comparison, the error that its step adds by itself.
    pub own_text: String,
    pub concern: Concern,
    pub measure: Measure,
}

/// The figure by which values are plotted and ranked.
#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    /// Integers, text and the fill of a mask have no magnitude that matters.
    None,
    /// The largest magnitude.
    Reach(f64),
    Decibels(f64),
    NotFinite,
}

impl Measure {
    /// It rises with the cause for concern. A run has reaches or decibels, never both.
    pub fn badness(self) -> f64 {
        match self {
            Self::None => f64::NEG_INFINITY,
            Self::Reach(reach) => reach,
            Self::Decibels(decibels) => (-decibels).max(f64::MIN),
            Self::NotFinite => f64::INFINITY,
        }
    }
}

/// The best classes of one output.
pub struct ShownAnswer {
    pub heading: String,
    /// Each label with its probability.
    pub guesses: Vec<(String, f64)>,
}

impl ShownAnswer {
    pub fn summary(&self) -> String {
        let guesses = self
            .guesses
            .iter()
            .map(|(label, it)| format!("{label} {}", wording::share(*it)));
        crate::base::text::join(guesses, " · ")
    }
}

pub struct Digest {
    pub answers: Vec<ShownAnswer>,
    pub sample_count: usize,
    pub is_comparison: bool,
    /// In the order of the run.
    pub readings: Vec<Reading>,
    /// Positions among the readings: those of the findings, and then the others by their figures.
    pub worst_first: Vec<usize>,
    pub findings: Vec<Finding>,
    /// The findings that have a place in the first model, the most important first.
    pub problems: Vec<Problem>,
    positions: HashMap<ValueId, usize>,
}

impl Digest {
    pub fn of(setting: Setting<'_>, report: &Report) -> Self {
        let Setting {
            models, samples, ..
        } = setting;
        let model = models[0];
        let readings: Vec<_> = match &report.comparison {
            Some(comparison) => of_pairs(comparison, &report.values),
            None => report
                .values
                .iter()
                .map(|stats| of_value(model, stats))
                .collect(),
        };
        let values = readings.iter().map(|reading| reading.value);
        let shown = report.answers.iter().filter_map(|answer| {
            let top = answer.top.as_ref()?;
            let name = model.value(answer.value).name();
            let guesses = top.guesses.iter();
            Some(ShownAnswer {
                heading: format!("{name}: {}", answers::heading(samples, answer, top)),
                guesses: guesses
                    .map(|it| (answers::shown_label(samples, top, it.index), it.probability))
                    .collect(),
            })
        });
        let mut digest = Self {
            answers: shown.collect(),
            sample_count: samples.count(),
            is_comparison: models.len() > 1,
            positions: values.zip(0..).collect(),
            readings,
            worst_first: Vec::new(),
            findings: wording::findings(setting, report),
            problems: Vec::new(),
        };
        digest.problems = problems(model, report, &digest.findings);
        digest.worst_first = digest.ranked(report);
        if let Some(failure) = &report.failure {
            let cause = wording::failure(models[failure.side as usize], failure);
            let which = if failure.side == Side::Other {
                "The other model"
            } else {
                "The run"
            };
            digest.findings.insert(
                0,
                Finding::new(Concern::Bad, None, format!("{which} fails at {cause}")),
            );
        }
        digest
    }

    pub fn position(&self, value: ValueId) -> Option<usize> {
        self.positions.get(&value).copied()
    }

    pub fn reading(&self, value: ValueId) -> Option<&Reading> {
        Some(&self.readings[self.position(value)?])
    }

    /// A comparison ranks by each step's own error, since the total only says what came before.
    fn ranked(&self, report: &Report) -> Vec<usize> {
        let badness = |position: usize| match &report.comparison {
            Some(comparison) => -comparison.pairs[position].local.decibels(),
            None => self.readings[position].measure.badness(),
        };
        let named = self
            .problems
            .iter()
            .filter_map(|problem| self.position(problem.value?));
        let named: Vec<_> = named.collect();
        let rank = |position: &usize| {
            named
                .iter()
                .position(|other| other == position)
                .unwrap_or(named.len())
        };
        let mut order: Vec<_> = (0..self.readings.len()).collect();
        order.sort_by(|a, b| {
            rank(a)
                .cmp(&rank(b))
                .then(badness(*b).total_cmp(&badness(*a)))
        });
        order
    }
}

fn of_value(model: &Model, stats: &ValueStats) -> Reading {
    let statistics = stats.statistics.as_ref();
    let is_broken = !stats.is_finite() && !stats.is_mask(model);
    let is_float = stats.form.dtype().is_some_and(|dtype| dtype.is_float());
    let bounds = statistics
        .filter(|of| is_float && of.finite > 0)
        .map(|of| [of.min, of.max]);
    let reach = bounds
        .into_iter()
        .flatten()
        .filter(|&bound| bound > MASK_FILL)
        .map(f64::abs)
        .reduce(f64::max);
    let (text, concern, measure) = match statistics {
        Some(of) if is_broken => (wording::non_finite(of), Concern::Bad, Measure::NotFinite),
        Some(_) if !stats.is_finite() => ("masked".into(), Concern::Good, Measure::None),
        _ => (
            statistics.map(wording::range).unwrap_or_default(),
            if stats.would_overflow_half() {
                Concern::Warning
            } else {
                Concern::Good
            },
            reach.map_or(Measure::None, Measure::Reach),
        ),
    };
    Reading {
        value: stats.value,
        form: Some(stats.form.clone()),
        text,
        own_text: String::new(),
        concern,
        measure,
    }
}

fn of_pairs(comparison: &Comparison, values: &[ValueStats]) -> Vec<Reading> {
    let forms: HashMap<_, _> = values
        .iter()
        .map(|stats| (stats.value, &stats.form))
        .collect();
    let reading = |pair: &Pair| {
        let decibels = pair.total.decibels();
        Reading {
            value: pair.value,
            form: forms.get(&pair.value).copied().cloned(),
            text: wording::sqnr_cell(decibels),
            own_text: wording::sqnr_cell(pair.local.decibels()),
            concern: match decibels {
                ..POOR_DECIBELS => Concern::Bad,
                ..FAIR_DECIBELS => Concern::Warning,
                _ => Concern::Good,
            },
            measure: if pair.total.is_broken() {
                Measure::NotFinite
            } else {
                Measure::Decibels(decibels)
            },
        }
    };
    comparison.pairs.iter().map(reading).collect()
}

fn problems(model: &Model, report: &Report, findings: &[Finding]) -> Vec<Problem> {
    let failure = report
        .failure
        .as_ref()
        .filter(|failure| failure.side == Side::First);
    let of_failure = failure.and_then(|failure| {
        let node = model.node(failure.node?).id();
        Some(Problem::at_node(
            Code::RunFailed,
            Severity::Error,
            node,
            failure.cause.clone(),
        ))
    });
    let code = if report.comparison.is_some() {
        Code::RunDiffers
    } else {
        Code::RunValue
    };
    let of_findings = findings.iter().filter_map(|finding| {
        let severity = if finding.concern == Concern::Bad {
            Severity::Error
        } else {
            Severity::Warning
        };
        Some(Problem::at_value(
            code,
            severity,
            model.value(finding.value?),
            finding.text.clone(),
        ))
    });
    of_failure.into_iter().chain(of_findings).collect()
}

#[cfg(test)]
mod tests {
    use crate::loader::LoadedModel;
    use crate::run::Mode;
    use crate::run::inputs::{Inputs, Samples};
    use crate::run::tests::{model, report, stand_in::StandIn};

    #[test]
    fn a_failure_an_overflow_and_a_difference_each_have_their_code() {
        let of = |body| {
            model(&format!(
                "g (float16[2] x, float16[3] w) => (float16[2] y) {{ y = {body} }}"
            ))
        };
        let [fails, overflows, adds] = ["Add(x, w)", "Mul(x, x)", "Add(x, x)"].map(of);
        let code = |models: &[&LoadedModel], mode| {
            let found = report(models, &[("x", "[300,3]")], mode, &StandIn::default());
            let models: Vec<_> = models.iter().map(|model| &***model).collect();
            let setting = super::Setting {
                models: &models,
                samples: &Samples::open(&Inputs::new(), models[0]).unwrap(),
                session: &Default::default(),
                gate: Default::default(),
            };
            super::Digest::of(setting, &found).problems[0].code()
        };
        let survey = || Mode::Statistics { keep: Vec::new() };
        assert_eq!(code(&[&fails], survey()), "run-failed");
        assert_eq!(code(&[&overflows], survey()), "run-value");
        assert_eq!(
            code(
                &[&adds, &overflows],
                Mode::Compare {
                    good_decibels: 80.0
                }
            ),
            "run-differs"
        );
    }
}
