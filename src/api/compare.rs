//! Judges a converted model or an optimised session, and finds the nodes that are to blame.

use std::io::{self, Write};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::runtime::{Caches, FedInput, Outcome, RunFailure, Runtime};
use super::serialise::{number, optional_number};
use super::text::table;
use crate::base::error::{Error, Result};
use crate::base::text::{counted, printable, rounded};
use crate::ir::{Model, Value};
use crate::loader::LoadedModel;
use crate::run::advice::{self, Conversion};
use crate::run::figures::Figures;
use crate::run::inputs::Inputs;
use crate::run::report::{Comparison, NoSession, OutputFigures, Pair};
use crate::run::wording::{self, Gate};
use crate::run::{GOOD_DECIBELS, Mode};

/// More pairs than this would push the verdict off the screen.
const MAX_PAIRS_UNASKED: usize = 30;

/// How two models are compared, and what the report lists.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The signal-to-noise ratio, in dB, that every output must reach. It is 80 by default.
    pub min_sqnr: Option<f64>,
    /// The share of rows, from 0 to 1, whose top class must be the same. Given alone, it is the
    /// only demand.
    pub min_agreement: Option<f64>,
    /// Also gives the error that each node adds by itself.
    pub local: bool,
    /// The text lists every pair, however many there are.
    pub all: bool,
}

/// What [`Runtime::compare`] found.
pub struct CompareReport<'m> {
    outcome: Outcome<'m>,
    found: Comparison,
    options: CompareOptions,
}

/// How close one output is, over all samples.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ComparedOutput<'m> {
    /// Its name.
    pub name: &'m str,
    /// The signal-to-noise ratio step by step. `None` if there is only one model.
    #[serde(serialize_with = "optional_number")]
    pub sqnr_db: Option<f64>,
    /// The ratio in default sessions, unless none could be run.
    #[serde(serialize_with = "optional_number")]
    pub session_sqnr_db: Option<f64>,
    /// The share of rows whose top class is the same, if the output holds classes.
    pub agreement: Option<f64>,
    /// A part of it that varies in the first model has no signal left in the other.
    pub lost: bool,
}

impl<'m> ComparedOutput<'m> {
    pub(super) fn of(model: &'m Model, output: &OutputFigures) -> Self {
        let figure = |figures: &Option<Figures>| Some(figures.as_ref()?.distance.decibels());
        Self {
            name: model.value(output.value).name(),
            sqnr_db: figure(&output.stepped),
            session_sqnr_db: figure(&output.session),
            agreement: output.agreement(),
            lost: output.lost().is_some(),
        }
    }
}

/// A value of the first model, with how far its partner in the other is from it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ComparedValue<'m> {
    /// Its name.
    pub name: &'m str,
    /// The path of its graph.
    pub graph: String,
    /// Its partner's name.
    pub other: &'m str,
    /// The label of the node that makes it.
    pub node: Option<&'m str>,
    /// How far apart two elements are at most.
    #[serde(serialize_with = "number")]
    pub largest_difference: f64,
    /// The signal-to-noise ratio, with all the error that came before.
    #[serde(serialize_with = "number")]
    pub sqnr_db: f64,
    /// The cosine similarity, unless a side is all 0 or not finite.
    #[serde(serialize_with = "optional_number")]
    pub cosine: Option<f64>,
    /// The ratio given exact inputs, if [`CompareOptions::local`] is set.
    #[serde(serialize_with = "optional_number")]
    pub local_sqnr_db: Option<f64>,
}

/// A value whose node does the outputs harm.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SuspectValue<'m> {
    /// Its name.
    pub name: &'m str,
    /// Its signal-to-noise ratio, given exact inputs.
    #[serde(serialize_with = "number")]
    pub local_sqnr_db: f64,
    /// That of the worst output, if only this node were the other model's.
    #[serde(serialize_with = "number")]
    pub output_sqnr_db: f64,
    /// The values of other layers that have the same fault.
    pub repeats: Vec<&'m str>,
}

impl Runtime<'_> {
    /// Runs two models on each sample, in default sessions and step by step. On the worst sample it
    /// measures each value against its partner, and finds the nodes that are to blame.
    ///
    /// ```no_run
    /// use onnxtui::{CompareOptions, Inputs, Loader, Runtime};
    ///
    /// let model = Loader::new().load_path("model.onnx")?;
    /// let int8 = Loader::new().load_path("int8.onnx")?;
    /// let mut options = CompareOptions::default();
    /// options.min_sqnr = Some(30.0);
    /// let report = Runtime::in_process().compare(&model, &int8, &Inputs::new(), &options)?;
    /// if !report.passes()? {
    ///     println!("{:?}", report.suspects().next());
    /// }
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn compare<'m>(
        &self,
        model: &'m LoadedModel,
        other: &'m LoadedModel,
        inputs: &Inputs,
        options: &CompareOptions,
    ) -> Result<CompareReport<'m>> {
        self.judge(vec![model, other], inputs, options)
    }

    /// Compares a model's default session, on the [provider](Self::session) that is set, with its
    /// plain run on the CPU.
    pub fn compare_session<'m>(
        &self,
        model: &'m LoadedModel,
        inputs: &Inputs,
        options: &CompareOptions,
    ) -> Result<CompareReport<'m>> {
        self.judge(vec![model], inputs, options)
    }

    fn judge<'m>(
        &self,
        models: Vec<&'m LoadedModel>,
        inputs: &Inputs,
        options: &CompareOptions,
    ) -> Result<CompareReport<'m>> {
        let CompareOptions {
            min_sqnr,
            min_agreement,
            ..
        } = *options;
        // Answers may change at any figure.
        let good_decibels = match min_agreement {
            Some(_) => GOOD_DECIBELS,
            None => min_sqnr.unwrap_or(GOOD_DECIBELS),
        };
        let gate = Gate {
            min_sqnr,
            min_agreement,
        };
        let outcome = self.attempt(models, inputs, Mode::Compare { good_decibels }, gate)?;
        Ok(CompareReport {
            found: outcome.report.comparison.clone().unwrap_or_default(),
            outcome,
            options: options.clone(),
        })
    }
}

impl Serialize for CompareReport<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [model, _] = self.models();
        let unpaired = self
            .found
            .unpaired_outputs
            .iter()
            .map(|output| model.value(output.value).name());
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("engine", &self.outcome.report.engine)?;
        map.serialize_entry("inputs", &self.inputs())?;
        map.serialize_entry("samples", &self.sample_count())?;
        map.serialize_entry("worst_sample", &self.worst_sample())?;
        map.serialize_entry("outputs", &Vec::from_iter(self.outputs()))?;
        map.serialize_entry("session_error", &self.session_error())?;
        map.serialize_entry("culprit", &self.culprit().map(Value::name))?;
        map.serialize_entry("suspects", &Vec::from_iter(self.suspects()))?;
        map.serialize_entry("nodes_to_exclude", &self.nodes_to_exclude())?;
        map.serialize_entry("unpaired_outputs", &Vec::from_iter(unpaired))?;
        map.serialize_entry("error", &self.failure())?;
        map.serialize_entry("pairs", &Vec::from_iter(self.pairs()))?;
        map.end()
    }
}

impl<'m> CompareReport<'m> {
    /// Whether every output meets the [options](CompareOptions), in default sessions and step by
    /// step. It fails if a run stopped early, or there is nothing to hold them to.
    pub fn passes(&self) -> Result<bool> {
        self.outcome.ensure_complete()?;
        let Comparison {
            outputs,
            unpaired_outputs,
            no_session,
            ..
        } = &self.found;
        match no_session {
            Some(NoSession::Failed(_)) => return Ok(false),
            Some(reason) if self.outcome.models.len() == 1 => {
                return Err(Error::input(reason.clone().into_failure().cause));
            }
            _ => {}
        }
        let CompareOptions {
            mut min_sqnr,
            min_agreement,
            ..
        } = self.options;
        if min_agreement.is_none() {
            min_sqnr.get_or_insert(GOOD_DECIBELS);
        }
        let gate = Gate {
            min_sqnr,
            min_agreement,
        };
        gate.require_measurable(outputs)?;
        let is_incomplete = unpaired_outputs.iter().any(|output| output.is_fault);
        Ok(!is_incomplete && outputs.iter().all(|output| gate.miss(output).is_none()))
    }

    /// How many samples the outputs' figures are over.
    pub fn sample_count(&self) -> usize {
        self.outcome.samples.count()
    }

    /// The file or the line on which the models differ most, if there is a list of samples. The
    /// [pairs](Self::pairs) and the [suspects](Self::suspects) are of that one.
    pub fn worst_sample(&self) -> Option<String> {
        self.outcome.samples.name(self.outcome.report.sample)
    }

    /// Why there are no figures of default sessions, if there are none.
    pub fn session_error(&self) -> Option<String> {
        Some(self.found.no_session.clone()?.into_failure().cause)
    }

    /// The outputs that both have. A decoder's caches come last.
    pub fn outputs(&self) -> impl Iterator<Item = ComparedOutput<'_>> {
        self.found
            .outputs
            .iter()
            .map(|output| ComparedOutput::of(self.models()[0], output))
    }

    /// What each input was given.
    pub fn inputs(&self) -> Vec<FedInput<'_>> {
        self.outcome.inputs()
    }

    /// Why the run stopped early, if it did. The report then holds what was found until there.
    pub fn failure(&self) -> Option<RunFailure<'_>> {
        self.outcome.failure()
    }

    fn models(&self) -> [&'m Model; 2] {
        let models = &self.outcome.models;
        [models[0], models[models.len() - 1]]
    }

    /// The value of the first model whose node does the outputs most harm.
    pub fn culprit(&self) -> Option<Value<'m>> {
        Some(self.models()[0].value(self.found.culprit()?))
    }

    /// The most harmful first. There are none if the outputs are close enough.
    pub fn suspects(&self) -> impl Iterator<Item = SuspectValue<'_>> {
        let named = self.found.named_suspects().into_iter();
        named
            .map(|position| &self.found.suspects[position])
            .map(|suspect| SuspectValue {
                repeats: suspect
                    .repeats
                    .iter()
                    .map(|&it| self.models()[0].value(it).name())
                    .collect(),
                name: self.models()[0].value(suspect.value).name(),
                local_sqnr_db: suspect.local_decibels,
                output_sqnr_db: suspect.harm_decibels,
            })
    }

    /// The names of the nodes to leave out when the model is converted again.
    pub fn nodes_to_exclude(&self) -> Vec<String> {
        advice::nodes_to_exclude(self.models(), &self.outcome.report)
    }

    /// The values that have a partner, in the first model's order.
    pub fn pairs(&self) -> impl Iterator<Item = ComparedValue<'_>> {
        let [model, other] = self.models();
        self.found.pairs.iter().map(|pair| {
            let value = model.value(pair.value);
            ComparedValue {
                name: value.name(),
                graph: value.graph().path(),
                other: other.value(pair.partner).name(),
                node: value.producer().map(|(node, _)| node.label()),
                largest_difference: pair.total.largest_difference(),
                sqnr_db: pair.total.decibels(),
                cosine: pair.total.cosine(),
                local_sqnr_db: self.options.local.then(|| pair.local.decibels()),
            }
        })
    }

    /// Writes what `onnxtui compare` prints.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let outcome = &self.outcome;
        outcome.write_findings(out)?;
        write_outputs(out, self.models()[0], &self.found.outputs)?;
        let nodes = self.nodes_to_exclude();
        if let Some(conversion) = Conversion::of(self.models()[1])
            && !nodes.is_empty()
        {
            writeln!(
                out,
                "\nonnxtui convert finds such nodes by itself, and keeps them in float.\n{}\n  {}",
                conversion.advice(),
                printable(&conversion.argument(&nodes))
            )?;
        }
        writeln!(out)?;
        outcome.write_inputs(out)?;
        if self.found.pairs.is_empty() {
            return Ok(());
        }
        writeln!(out)?;
        self.write_pairs(out)
    }

    fn write_pairs(&self, out: &mut dyn Write) -> io::Result<()> {
        let (models, pairs) = (self.models(), &self.found.pairs);
        if !self.options.all && !self.options.local && pairs.len() > MAX_PAIRS_UNASKED {
            let count = counted(pairs.len(), "pair");
            return writeln!(
                out,
                "--all lists all {count} of values, and --local adds each node's own error."
            );
        }
        let places = wording::Places::of(models[0]);
        let if_local = |text: String| {
            if self.options.local {
                text
            } else {
                String::new()
            }
        };
        let row = |pair: &Pair| {
            let value = models[0].value(pair.value);
            let partner = models[1].value(pair.partner).name();
            [
                wording::name(value),
                value
                    .producer()
                    .map_or("input", |(node, _)| node.op_type())
                    .into(),
                wording::sqnr_cell(pair.total.decibels()),
                if_local(wording::sqnr_cell(pair.local.decibels())),
                pair.total
                    .cosine()
                    .map(|cosine| format!("{cosine:.6}"))
                    .unwrap_or_default(),
                rounded(pair.total.largest_difference(), 3),
                if partner == value.name() { "" } else { partner }.into(),
                places.module(value, value.name()).unwrap_or_default(),
            ]
        };
        let mut header = [
            "value",
            "op",
            "SQNR",
            "own SQNR",
            "cosine",
            "largest difference",
            "partner",
            "module",
        ]
        .map(String::from);
        header[3] = if_local(header[3].clone());
        table(out, "", || {
            std::iter::once(header.clone()).chain(pairs.iter().map(row))
        })
    }
}

pub(super) fn write_outputs(
    out: &mut dyn Write,
    model: &Model,
    outputs: &[OutputFigures],
) -> io::Result<()> {
    if outputs.iter().all(|output| output.worse().is_none()) {
        return Ok(());
    }
    let caches = Caches::among(outputs.iter().map(|output| model.value(output.value)));
    let folded = outputs.iter().filter(|output| caches.has(output.value));
    let worst_cache = folded.min_by(|a, b| a.decibels().total_cmp(&b.decibels()));
    let row = |output: &OutputFigures| {
        let mut name = caches.row_name(output.value, model.value(output.value).name())?;
        let mut output = output;
        if let Some(worst) = worst_cache
            && caches.has(output.value)
        {
            (name, output) = (name + ", the worst", worst);
        }
        let figure = |figures: &Option<Figures>| {
            figures.as_ref().map_or("-".into(), |it| {
                wording::graded_sqnr(it.distance.decibels())
            })
        };
        let agreement = output.agreement().map_or("-".into(), wording::share);
        let lost = output.lost().map_or("", |_| "signal lost").into();
        Some([
            name,
            figure(&output.session),
            figure(&output.stepped),
            agreement,
            lost,
        ])
    };
    let header = [
        "output",
        "SQNR, default session",
        "node by node",
        "answers agree",
        "",
    ]
    .map(String::from);
    writeln!(out)?;
    table(out, "  ", || {
        std::iter::once(header.clone()).chain(outputs.iter().filter_map(row))
    })
}
