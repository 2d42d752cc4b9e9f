//! Runs two models, and finds the node at which they diverge.

use std::io::{self, Write};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::runtime::{FedInput, Outcome, RunFailure, Runtime};
use super::serialise::{number, optional_number};
use super::text::table;
use crate::base::error::{Error, Result};
use crate::base::text::{counted, printable, rounded};
use crate::ir::{Model, Value};
use crate::loader::LoadedModel;
use crate::run::inputs::Inputs;
use crate::run::report::{Comparison, Pair, Suspect};
use crate::run::wording::{self, Conversion, decibels};
use crate::run::{GOOD_DECIBELS, Mode};

/// More pairs than this would push the verdict off the screen.
const MAX_PAIRS_UNASKED: usize = 30;

/// How two models are compared, and what the report lists.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The signal-to-noise ratio, in dB, that every output must reach. It is 80 by default.
    pub min_sqnr: Option<f64>,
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
}

impl Runtime<'_> {
    /// Runs two models on the same inputs, and measures each value against its partner. If an
    /// output falls short, it finds the nodes that are to blame.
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
        let good_decibels = options.min_sqnr.unwrap_or(GOOD_DECIBELS);
        let outcome = self.attempt(vec![model, other], inputs, Mode::Compare { good_decibels })?;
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
    /// Whether the other model has every output, at [`CompareOptions::min_sqnr`] or better. It
    /// fails if a run stopped early, or no output could be compared.
    pub fn passes(&self) -> Result<bool> {
        self.outcome.ensure_complete()?;
        let worst = self.found.worst_output();
        let worst =
            worst.ok_or_else(|| Error::input("the two models have no output of the same shape"))?;
        let is_unseen = self
            .found
            .unpaired_outputs
            .iter()
            .any(|output| output.is_fault);
        Ok(!is_unseen && worst.total.decibels() >= self.options.min_sqnr.unwrap_or(GOOD_DECIBELS))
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
        [self.outcome.models[0], self.outcome.models[1]]
    }

    /// The value of the first model whose node does the outputs most harm.
    pub fn culprit(&self) -> Option<Value<'m>> {
        Some(self.models()[0].value(self.found.culprit()?))
    }

    /// The most harmful first. There are none if the outputs are close enough.
    pub fn suspects(&self) -> impl Iterator<Item = SuspectValue<'_>> {
        wording::named_suspects(&self.found)
            .iter()
            .map(|suspect| SuspectValue {
                name: self.models()[0].value(suspect.value).name(),
                local_sqnr_db: suspect.local_decibels,
                output_sqnr_db: suspect.harm_decibels,
            })
    }

    /// The names of the nodes to leave out when the model is converted again.
    pub fn nodes_to_exclude(&self) -> Vec<String> {
        wording::nodes_to_exclude(self.models(), &self.found)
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
        let Self { outcome, found, .. } = self;
        let model = outcome.models[0];
        outcome.write_findings(out)?;
        let suspects = wording::named_suspects(found);
        if suspects.len() > 1 {
            writeln!(out)?;
            let header = ["worst steps", "by itself", "outputs, with this alone"].map(String::from);
            let row = |suspect: &Suspect| {
                [
                    wording::place(model.value(suspect.value)),
                    decibels(suspect.local_decibels),
                    decibels(suspect.harm_decibels),
                ]
            };
            table(out, "  ", || {
                std::iter::once(header.clone()).chain(suspects.iter().map(row))
            })?;
        }
        let nodes = self.nodes_to_exclude();
        if let Some(conversion) = Conversion::of(outcome.models[1])
            && !nodes.is_empty()
        {
            writeln!(
                out,
                "\n{}\n  {}",
                conversion.advice(),
                printable(&conversion.argument(&nodes))
            )?;
        }
        writeln!(out)?;
        outcome.write_inputs(out)?;
        writeln!(out)?;
        self.write_pairs(out)
    }

    fn write_pairs(&self, out: &mut dyn Write) -> io::Result<()> {
        let (models, pairs) = (self.models(), &self.found.pairs);
        let lists_all = self.options.all || self.options.local || pairs.len() <= MAX_PAIRS_UNASKED;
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
                decibels(pair.total.decibels()),
                if_local(decibels(pair.local.decibels())),
                pair.total
                    .cosine()
                    .map(|cosine| format!("{cosine:.6}"))
                    .unwrap_or_default(),
                rounded(pair.total.largest_difference(), 3),
                if partner == value.name() { "" } else { partner }.into(),
            ]
        };
        let mut header = [
            "value",
            "op",
            "SQNR",
            "by itself",
            "cosine",
            "largest difference",
            "partner",
        ]
        .map(String::from);
        header[3] = if_local(header[3].clone());
        let listed = || pairs.iter().filter(|pair| lists_all || pair.is_output);
        table(out, "", || {
            std::iter::once(header.clone()).chain(listed().map(row))
        })?;
        if !lists_all {
            writeln!(
                out,
                "\n--all lists all {}, and --local adds each step's own error.",
                counted(pairs.len(), "pair")
            )?;
        }
        Ok(())
    }
}
