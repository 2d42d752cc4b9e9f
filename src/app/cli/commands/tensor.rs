//! `onnxtui tensor`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;
use serde::Serialize;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;
use crate::app::cli::output::json;
use crate::app::cli::output::table;
use crate::app::cli::progress::Meter;
use crate::app::cli::writing;
use crate::base::text::{clip, some_of, suggestion};
use crate::formats::numpy::{NPY_START, write_npy};
use crate::inspect::dequantise::{Dequantiser, Numbers, Packing};
use crate::inspect::statistics::{Statistics, statistics};
use crate::inspect::summary::{list_text, statistics_rows, storage_text};
use crate::ir::{Model, Tensor, Type, Value};
use crate::rewrite::write::{Export, Mark, export};
use crate::weights::{Element, TensorRef};

/// Show a weight's statistics and first elements
#[derive(Args)]
pub struct TensorCommand {
    #[command(flatten)]
    model: ModelArgs,
    /// An initializer's name, or that of a Constant's output
    name: String,
    /// The graph to look in, as `values` prints it, if several have this name
    #[arg(long, value_name = "PATH")]
    graph: Option<String>,
    /// How many elements to print; --npy gives them all
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u64).range(..=1 << 24))]
    limit: u64,
    /// Also write the tensor to this file, for numpy.load
    #[arg(long, value_name = "FILE")]
    npy: Option<PathBuf>,
    /// Let --npy replace a file that is no .npy file
    #[arg(long, requires = "npy")]
    force: bool,
}

impl Run for TensorCommand {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.load()?;
        let (value, tensor) = find_weight(model, self)?;
        let read = |real| {
            reading(tensor, real, self.limit)
                .with_context(|| format!("{}: tensor {}", self.model.path().display(), self.name))
        };
        let dequantiser = Dequantiser::of(value);
        let weight = Weight {
            value,
            tensor,
            packing: dequantiser.as_ref().and_then(Dequantiser::packing),
            stored: read(None)?,
            real: dequantiser
                .as_ref()
                .map(|real| read(Some(real)))
                .transpose()?,
        };
        if let Some(path) = &self.npy {
            writing::clean_up_on_signals()?;
            let target = Export {
                path,
                mark: Mark::Start(NPY_START),
                overwrite: self.force,
                also_read: &[],
            };
            export(model, target, |out| {
                write_npy(TensorRef::Stored(tensor), out)
            })
            .map_err(writing::with_advice)
            .with_context(|| path.display().to_string())?;
        }
        if self.model.json {
            weight.json(out)
        } else {
            weight.text(out)
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Subgraphs may reuse a name. The main graph's weight comes first.
fn find_weight<'m>(model: &'m Model, args: &TensorCommand) -> Result<(Value<'m>, Tensor<'m>)> {
    let named = || {
        model
            .weights()
            .filter(|(value, _)| value.name() == args.name)
    };
    let Some(found) = named().find(|(value, _)| {
        args.graph
            .as_ref()
            .is_none_or(|graph| *graph == value.graph().path())
    }) else {
        bail!(
            "the model has no weight \"{}\"{}",
            args.name,
            suggestion(&args.name, model.weights().map(|(value, _)| value.name()))
        );
    };
    if args.graph.is_none() && !found.0.graph().is_main() && named().count() > 1 {
        output::say(format_args!(
            "{} is in several graphs; this is the first of {} (see --graph)",
            args.name,
            some_of(named().map(|(value, _)| value.graph().path()))
        ));
    }
    Ok(found)
}

fn reading(tensor: Tensor<'_>, real: Option<&Dequantiser>, limit: u64) -> Result<Reading> {
    let numbers = Numbers::of(tensor, real);
    let statistics =
        Meter::during(|progress| statistics(numbers, progress))?.context("cancelled")?;
    Ok(Reading {
        elements: numbers.elements(0..limit)?,
        count: numbers.count(),
        statistics,
    })
}

/// The first elements and the statistics of all, as stored or as real values.
pub struct Reading {
    pub elements: Vec<Element>,
    pub count: u64,
    pub statistics: Statistics,
}

pub struct Weight<'m> {
    pub value: Value<'m>,
    pub tensor: Tensor<'m>,
    pub stored: Reading,
    pub real: Option<Reading>,
    pub packing: Option<&'m Packing>,
}

#[derive(Serialize)]
struct ReadingJson {
    values: Vec<Element>,
    min: Option<Element>,
    max: Option<Element>,
    mean: Option<Element>,
    std: Option<Element>,
    zeros: u64,
    nans: u64,
    infinities: u64,
}

#[derive(Serialize)]
struct WeightJson<'m> {
    name: &'m str,
    graph: String,
    #[serde(flatten)]
    typed: Type,
    #[serde(flatten)]
    stored: ReadingJson,
    real: Option<ReadingJson>,
    /// The shape of the real values, where several share a stored byte.
    #[serde(skip_serializing_if = "Option::is_none")]
    real_shape: Option<&'m [i64]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: json::Metadata<'m>,
}

impl Reading {
    fn json(&self) -> ReadingJson {
        let of = &self.statistics;
        let finite = |number| (self.statistics.finite > 0).then_some(Element::Double(number));
        // A reader of JSON gets doubles, so a float32 is written in full.
        let exact = |element: &Element| {
            if let Element::Float(value) = *element {
                Element::Double(value.into())
            } else {
                element.clone()
            }
        };
        let [min, max, mean, std] = [of.min, of.max, of.mean, of.std_dev()].map(finite);
        ReadingJson {
            values: self.elements.iter().map(exact).collect(),
            min,
            max,
            mean,
            std,
            zeros: of.zeros,
            nans: of.nans,
            infinities: of.infinities,
        }
    }

    fn rows(&self) -> impl Iterator<Item = [String; 2]> {
        let values = list_text(
            self.elements.iter(),
            self.count as usize,
            self.elements.len(),
        );
        statistics_rows(&self.statistics)
            .into_iter()
            .chain([("values", values)])
            .map(|(name, value)| [name.to_owned(), value])
    }
}

impl Weight<'_> {
    pub fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        let name = self.value.name();
        let graph = self.value.graph().path();
        let typed = Type::Tensor(self.tensor.tensor_type());
        json::line(
            out,
            &WeightJson {
                name,
                graph,
                typed,
                stored: self.stored.json(),
                real: self.real.as_ref().map(Reading::json),
                real_shape: self.packing.map(Packing::dims),
                metadata: json::metadata(self.value.notes()),
            },
        )
    }

    pub fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let readers = some_of(self.value.consumers().map(|(node, _)| node.label()));
        // The figures of packed bytes mean nothing.
        let (unpacked, stored) = match self.packing {
            Some(packing) => (vec![["holds".into(), packing.to_string()]], Vec::new()),
            None => (Vec::new(), self.stored.rows().collect()),
        };
        let facts = [
            ("name", self.value.name().to_owned()),
            ("type", self.tensor.tensor_type().to_string()),
            ("stored", storage_text(self.tensor)),
            ("read by", readers),
        ];
        table(out, "", || {
            facts
                .iter()
                .map(|(name, value)| [name.to_string(), value.clone()])
                .chain(
                    self.value
                        .notes()
                        .into_iter()
                        .map(|(key, text)| [clip(key, 24), clip(text, 200)]),
                )
                .chain(unpacked.iter().chain(&stored).cloned())
        })?;
        self.real.iter().try_for_each(|real| {
            writeln!(out, "\ndequantised").and_then(|()| table(out, "  ", || real.rows()))
        })
    }
}
