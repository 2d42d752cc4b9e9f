//! Runs a network, and reports its answer and the range of every value.

use std::io::{self, Write};

use hashbrown::HashSet;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::runtime::{Caches, FedInput, Outcome, RunFailure, Runtime};
use super::serialise::{number, optional_number};
use super::text::table;
use crate::base::error::{Error, Result};
use crate::base::text::{counted, grouped, join, printable, rounded};
use crate::inspect::statistics::Statistics;
use crate::ir::{DType, Model, Value, ValueId};
use crate::loader::LoadedModel;
use crate::run::advice::Conversion;
use crate::run::inputs::Inputs;
use crate::run::outputs::Guess;
use crate::run::report::{Answer, ValueStats};
use crate::run::wording::{self, Gate, answers};
use crate::run::{Mode, advice};
use crate::weights::Array;

/// What [`Runtime::run`] found.
pub struct RunReport<'m> {
    outcome: Outcome<'m>,
    /// Empty if all values are listed.
    listed: HashSet<ValueId>,
    min_sqnr: Option<f64>,
}

/// What one output holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RunOutput<'m> {
    /// Its name.
    pub name: &'m str,
    /// Its element type, if it is a tensor.
    pub dtype: Option<DType>,
    /// Its shape, if it is a tensor.
    pub shape: Option<&'m [i64]>,
    /// The five best classes of a classifier's first row, or of a language model's last position.
    pub top: Option<Vec<TopClass>>,
    /// Its signal-to-noise ratio against what [`Inputs::expecting`] gave, step by step or in a
    /// default session, whichever is worse.
    #[serde(serialize_with = "optional_number")]
    pub expected_sqnr_db: Option<f64>,
}

/// One of an output's best classes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TopClass {
    /// Its place along the last axis.
    pub index: usize,
    /// Its name, or the token's text.
    pub label: Option<String>,
    /// The output's own element, with no Softmax added.
    #[serde(serialize_with = "number")]
    pub value: f64,
}

/// The range of one value in a run. In a loop, it covers all passes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RunValue<'m> {
    /// Its name.
    pub name: &'m str,
    /// The path of its graph.
    pub graph: String,
    /// The label of the node that makes it.
    pub node: Option<&'m str>,
    /// Its element type, if it is a tensor.
    pub dtype: Option<DType>,
    /// Its last shape, if it is a tensor.
    pub shape: Option<&'m [i64]>,
    /// The least finite element.
    #[serde(serialize_with = "optional_number")]
    pub min: Option<f64>,
    /// The greatest finite element.
    #[serde(serialize_with = "optional_number")]
    pub max: Option<f64>,
    /// The mean of the finite elements.
    #[serde(serialize_with = "optional_number")]
    pub mean: Option<f64>,
    /// Their standard deviation.
    #[serde(serialize_with = "optional_number")]
    pub std: Option<f64>,
    /// How many elements are 0.
    pub zeros: u64,
    /// How many are NaN.
    pub nans: u64,
    /// How many are infinite.
    pub infinities: u64,
}

impl Runtime<'_> {
    /// Runs a model one node at a time, takes the statistics of every value, and keeps the outputs.
    /// An input that is not given is made up.
    ///
    /// ```no_run
    /// use onnxtui::{Array, Inputs, Loader, Runtime};
    ///
    /// let model = Loader::new().load_path("assets/tagger.onnx")?;
    /// let inputs = Inputs::new().array("tokens", Array::new([1, 5], &[3_i64, 1, 4, 1, 5])?);
    /// let report = Runtime::in_process().run(&model, &inputs)?;
    /// println!("{:?}", report.outputs()?[0].to_vec::<f32>()?);
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn run<'m>(&self, model: &'m LoadedModel, inputs: &Inputs) -> Result<RunReport<'m>> {
        self.run_keeping(model, inputs, &Vec::from_iter(model.main_graph().outputs()))
    }

    /// As [`run`](Self::run), but it keeps the elements of these values in the place of the outputs.
    pub fn run_keeping<'m>(
        &self,
        model: &'m LoadedModel,
        inputs: &Inputs,
        values: &[Value<'m>],
    ) -> Result<RunReport<'m>> {
        if values
            .iter()
            .any(|value| !std::ptr::eq(value.model, &**model))
        {
            return Err(Error::input("a value to keep is of another model"));
        }
        let keep = values.iter().map(|value| value.id()).collect();
        let min_sqnr = inputs.expected.as_ref().map(|&(_, min_sqnr)| min_sqnr);
        let gate = Gate {
            min_sqnr,
            min_agreement: None,
        };
        Ok(RunReport {
            min_sqnr,
            outcome: self.attempt(vec![model], inputs, Mode::Statistics { keep }, gate)?,
            listed: HashSet::new(),
        })
    }
}

impl<'m> RunReport<'m> {
    /// Whether the outputs are finite, have not been wiped by an overflow, and are as
    /// [expected](Inputs::expecting). It fails if the run stopped early.
    pub fn passes(&self) -> Result<bool> {
        self.outcome.ensure_complete()?;
        let Outcome { models, report, .. } = &self.outcome;
        let mut expected = report.answers.iter().filter_map(|it| it.expected.as_ref());
        let is_as_expected = expected.all(|expected| {
            !expected.worse().is_broken() && Some(expected.worse().decibels()) >= self.min_sqnr
        });
        let is_wiped = wording::wiped_output(models[0], report).is_some();
        Ok(is_as_expected && !is_wiped && report.first_non_finite.is_none())
    }

    /// What each output holds. A decoder's caches come last.
    pub fn answers(&self) -> impl Iterator<Item = RunOutput<'_>> {
        let Outcome {
            models,
            report,
            samples,
            ..
        } = &self.outcome;
        report.answers.iter().map(|answer| RunOutput {
            name: models[0].value(answer.value).name(),
            dtype: answer.form.dtype(),
            shape: answer.form.dims(),
            top: answer.top.as_ref().map(|top| {
                let class = |&Guess { index, value, .. }: &Guess| TopClass {
                    index,
                    label: answers::label(samples, top, index),
                    value,
                };
                top.guesses.iter().map(class).collect()
            }),
            expected_sqnr_db: answer.expected.as_ref().map(|it| it.worse().decibels()),
        })
    }

    /// The labels of the nodes that a conversion to float16 must leave alone.
    pub fn keep_in_float32(&self) -> Vec<&'m str> {
        let nodes = advice::keep_in_float32(self.outcome.models[0], &self.outcome.report);
        nodes.into_iter().map(|node| node.label()).collect()
    }

    /// The model's outputs, in order. It fails as [`array`](Self::array) does.
    pub fn outputs(&self) -> Result<Vec<&Array>> {
        let outputs = self.outcome.models[0].main_graph().outputs();
        outputs.map(|output| self.array(output)).collect()
    }

    /// The elements of a value that was kept. It fails if the run stopped early or did not reach
    /// the value, or if that is no tensor.
    pub fn array(&self, value: Value<'_>) -> Result<&Array> {
        self.ensure_reached(&[value])?;
        let found = self
            .outcome
            .report
            .kept
            .iter()
            .find(|kept| kept.value == value.id());
        let missing = || Error::input(format!("{} is no tensor, or was not kept", value.name()));
        found.map(|kept| &kept.array).ok_or_else(missing)
    }

    pub(crate) fn ensure_reached(&self, values: &[Value<'_>]) -> Result<()> {
        self.outcome.ensure_complete()?;
        let was_reached = |value: &&Value<'_>| {
            self.outcome
                .report
                .values
                .iter()
                .any(|stats| stats.value == value.id())
        };
        values
            .iter()
            .find(|value| !was_reached(value))
            .map_or(Ok(()), |missed| {
                Err(Error::input(format!(
                    "with these inputs, the run does not reach {}",
                    wording::name(*missed)
                )))
            })
    }

    /// What each input was given.
    pub fn inputs(&self) -> Vec<FedInput<'_>> {
        self.outcome.inputs()
    }

    /// Why the run stopped early, if it did. The report then holds what was found until there.
    pub fn failure(&self) -> Option<RunFailure<'_>> {
        self.outcome.failure()
    }

    /// Where the NaNs or infinities start, if an output has any.
    pub fn first_non_finite(&self) -> Option<Value<'m>> {
        Some(self.outcome.models[0].value(self.outcome.report.first_non_finite?))
    }

    /// Leaves all other values out of [`values`](Self::values), the text and the serialised form.
    pub fn list_only(&mut self, values: &[Value<'_>]) {
        self.listed = values.iter().map(|value| value.id()).collect();
    }

    fn listed(&self) -> impl Iterator<Item = &ValueStats> {
        let all = self.outcome.report.values.iter();
        all.filter(|stats| self.listed.is_empty() || self.listed.contains(&stats.value))
    }

    /// The values in the order in which they were computed.
    pub fn values(&self) -> impl Iterator<Item = RunValue<'_>> {
        self.listed().map(|stats| {
            let value = self.outcome.models[0].value(stats.value);
            let of = stats.statistics.unwrap_or(Statistics::EMPTY);
            let finite = |number| (of.finite > 0).then_some(number);
            RunValue {
                name: value.name(),
                graph: value.graph().path(),
                node: value.producer().map(|(node, _)| node.label()),
                dtype: stats.form.dtype(),
                shape: stats.form.dims(),
                min: finite(of.min),
                max: finite(of.max),
                mean: finite(of.mean),
                std: finite(of.std_dev()),
                zeros: of.zeros,
                nans: of.nans,
                infinities: of.infinities,
            }
        })
    }

    /// Writes the answer, the verdict and the inputs.
    pub fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        let Outcome { models, report, .. } = &self.outcome;
        let caches = Caches::among(report.answers.iter().map(|it| models[0].value(it.value)));
        let ranges: hashbrown::HashMap<_, _> =
            report.values.iter().map(|it| (it.value, it)).collect();
        for answer in &report.answers {
            if let Some(name) = caches.row_name(answer.value, models[0].value(answer.value).name())
            {
                let stats = ranges.get(&answer.value).filter(|it| !caches.has(it.value));
                self.write_answer(out, &name, answer, stats.and_then(|it| it.statistics))?;
            }
        }
        if !report.answers.is_empty() {
            writeln!(out)?;
        }
        self.outcome.write_findings(out)?;
        let nodes = advice::keep_in_float32(models[0], report);
        let names = nodes
            .iter()
            .map(|node| node.name())
            .filter(|name| !name.is_empty());
        let names: Vec<_> = names.map(String::from).collect();
        if !names.is_empty() {
            let argument = Conversion::Halved.argument(&names);
            writeln!(
                out,
                "\nonnxtui convert --to float16 keeps the large values in float32 by itself.\nFor convert_float_to_float16:\n  {argument}"
            )?;
        }
        writeln!(out)?;
        self.outcome.write_inputs(out)
    }

    fn write_answer(
        &self,
        out: &mut dyn Write,
        name: &str,
        answer: &Answer,
        statistics: Option<Statistics>,
    ) -> io::Result<()> {
        let samples = &self.outcome.samples;
        let mut cells = vec![name.into(), answer.form.to_string()];
        match &answer.top {
            Some(top) => cells.push(answers::heading(samples, answer, top) + ":"),
            None => cells.extend(statistics.as_ref().map(wording::range)),
        }
        writeln!(out, "{}", printable(join(cells, "  ").trim_end()))?;
        let Some(top) = &answer.top else {
            return Ok(());
        };
        let row = |guess: &Guess| {
            let label = answers::shown_label(samples, top, guess.index);
            let softmax = if top.is_normalised {
                ""
            } else {
                " after softmax"
            };
            let is_best = guess.index == top.guesses[0].index;
            [
                label,
                rounded(guess.value, 4),
                format!(
                    "{:>5}{}",
                    wording::share(guess.probability),
                    if is_best { softmax } else { "" }
                ),
            ]
        };
        table(out, "  ", || top.guesses.iter().map(row))
    }

    /// Writes the [summary](Self::write_summary), and then a row for each value.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let model = self.outcome.models[0];
        self.write_summary(out)?;
        writeln!(out)?;
        let places = wording::Places::of(model);
        let header = [
            "value", "op", "type", "min", "max", "mean", "std", "zeros", "module", "",
        ]
        .map(String::from);
        table(out, "", || {
            std::iter::once(header.clone())
                .chain(self.listed().map(|stats| row(model, &places, stats)))
        })
    }
}

fn row(model: &Model, places: &wording::Places<'_>, stats: &ValueStats) -> [String; 10] {
    let value = model.value(stats.value);
    let figure = |pick: fn(&Statistics) -> f64| {
        let of = stats.statistics.filter(|of| of.finite > 0);
        of.map(|of| rounded(pick(&of), 4)).unwrap_or_default()
    };
    let mut notes = Vec::from_iter(stats.statistics.as_ref().map(wording::non_finite));
    if stats.would_overflow_half() {
        notes.push("too large for float16".into());
    }
    if stats.times > 1 {
        notes.push(format!("over {}", counted(stats.times as usize, "run")));
    }
    notes.retain(|note| !note.is_empty());
    [
        wording::name(value),
        value
            .producer()
            .map_or(value.kind().name(), |(node, _)| node.op_type())
            .into(),
        stats.form.to_string(),
        figure(|of| of.min),
        figure(|of| of.max),
        figure(|of| of.mean),
        figure(Statistics::std_dev),
        stats
            .statistics
            .map(|of| grouped(of.zeros))
            .unwrap_or_default(),
        places.module(value, value.name()).unwrap_or_default(),
        notes.join(", "),
    ]
}

impl Serialize for RunReport<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Outcome { models, report, .. } = &self.outcome;
        let too_large = report
            .values
            .iter()
            .filter(|stats| stats.would_overflow_half());
        let too_large: Vec<_> = too_large
            .map(|stats| models[0].value(stats.value).name())
            .collect();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("engine", &report.engine)?;
        map.serialize_entry("inputs", &self.inputs())?;
        map.serialize_entry("outputs", &Vec::from_iter(self.answers()))?;
        map.serialize_entry(
            "first_non_finite",
            &self.first_non_finite().map(Value::name),
        )?;
        map.serialize_entry("too_large_for_float16", &too_large)?;
        map.serialize_entry("keep_in_float32", &self.keep_in_float32())?;
        map.serialize_entry("error", &self.failure())?;
        map.serialize_entry("values", &Vec::from_iter(self.values()))?;
        map.end()
    }
}
