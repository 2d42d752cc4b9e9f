//! Runs a network, and reports the range of every value.

use std::io::{self, Write};

use hashbrown::HashSet;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::runtime::{FedInput, Outcome, RunFailure, Runtime};
use super::serialise::optional_number;
use super::text::table;
use crate::base::error::{Error, Result};
use crate::base::text::{counted, grouped, rounded};
use crate::inspect::statistics::Statistics;
use crate::ir::{DType, Model, Value, ValueId};
use crate::loader::LoadedModel;
use crate::run::inputs::Inputs;
use crate::run::report::ValueStats;
use crate::run::{Mode, wording};
use crate::weights::Array;

/// What [`Runtime::run`] found.
pub struct RunReport<'m> {
    outcome: Outcome<'m>,
    /// Empty if all values are listed.
    listed: HashSet<ValueId>,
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
        Ok(RunReport {
            outcome: self.attempt(vec![model], inputs, Mode::Statistics { keep })?,
            listed: HashSet::new(),
        })
    }
}

impl<'m> RunReport<'m> {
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

    /// Writes what `onnxtui run` prints.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let outcome = &self.outcome;
        let model = outcome.models[0];
        outcome.write_inputs(out)?;
        writeln!(out)?;
        let header = [
            "value", "op", "type", "min", "max", "mean", "std", "zeros", "",
        ]
        .map(String::from);
        table(out, "", || {
            std::iter::once(header.clone()).chain(self.listed().map(|stats| row(model, stats)))
        })?;
        // The verdict comes last, where it stays on the screen.
        writeln!(out)?;
        outcome.write_findings(out)
    }
}

fn row(model: &Model, stats: &ValueStats) -> [String; 9] {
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
        map.serialize_entry(
            "first_non_finite",
            &self.first_non_finite().map(Value::name),
        )?;
        map.serialize_entry("too_large_for_float16", &too_large)?;
        map.serialize_entry("error", &self.failure())?;
        map.serialize_entry("values", &Vec::from_iter(self.values()))?;
        map.end()
    }
}
