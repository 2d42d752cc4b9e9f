//! `tensor`, `cost` and `check`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use super::args::{CostArgs, ModelArgs, TensorArgs};
use super::progress::Meter;
use crate::app::report;
use crate::app::report::tensor::{Reading, Weight};
use crate::base::problem::Severity;
use crate::base::text::{some_of, suggestion};
use crate::inspect::check;
use crate::inspect::cost::Cost;
use crate::inspect::dequantise::Dequantiser;
use crate::inspect::statistics::statistics;
use crate::ir::Problem;
use crate::ir::{Model, Storage, Tensor, Value};

/// Subgraphs may reuse a name. The main graph's weight comes first.
fn find_weight<'m>(model: &'m Model, args: &TensorArgs) -> Result<(Value<'m>, Tensor<'m>)> {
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
        super::say(format_args!(
            "{} is in several graphs; this is the first of {} (see --graph)",
            args.name,
            some_of(named().map(|(value, _)| value.graph().path()))
        ));
    }
    Ok(found)
}

fn reading(tensor: Tensor<'_>, real: Option<&Dequantiser>, limit: u64) -> Result<Reading> {
    let meter = Meter::of_shares();
    let statistics = statistics(tensor, real, &|share| meter.reach(share))?.context("cancelled")?;
    let mut elements = tensor.elements(0..limit)?;
    if let Some(real) = real {
        real.apply_to(0, &mut elements);
    }
    Ok(Reading {
        elements,
        statistics,
    })
}

fn write_npy(tensor: Tensor<'_>, path: &Path, model_path: &Path) -> Result<()> {
    let external = if let Storage::External { location, .. } = tensor.storage() {
        Some(model_path.with_file_name(tensor.model.text(*location)))
    } else {
        None
    };
    if path.canonicalize().is_ok_and(|target| {
        [model_path]
            .into_iter()
            .chain(external.as_deref())
            .any(|source| source.canonicalize().is_ok_and(|source| source == target))
    }) {
        bail!("this would overwrite the model");
    }
    let mut file = BufWriter::new(File::create(path)?);
    tensor.write_npy(&mut file)?;
    Ok(file.flush()?)
}

pub fn tensor(out: &mut dyn Write, args: &TensorArgs) -> Result<ExitCode> {
    let model = args.model.load()?;
    let (value, tensor) = find_weight(model, args)?;
    let read = |real| {
        reading(tensor, real, args.limit)
            .with_context(|| format!("{}: tensor {}", args.model.path().display(), args.name))
    };
    let dequantiser = Dequantiser::of(value);
    let weight = Weight {
        value,
        tensor,
        stored: read(None)?,
        real: dequantiser
            .as_ref()
            .map(|real| read(Some(real)))
            .transpose()?,
    };
    if let Some(path) = &args.npy {
        write_npy(tensor, path, args.model.path()).with_context(|| path.display().to_string())?;
    }
    if args.model.json {
        weight.json(out)
    } else {
        weight.text(out)
    }?;
    Ok(ExitCode::SUCCESS)
}

pub fn cost(out: &mut dyn Write, args: &CostArgs) -> Result<ExitCode> {
    let model = args.model.load()?;
    let cost = Cost::new(model, model.shapes());
    if args.model.json {
        report::cost::json(out, model, &cost, args.depth)
    } else {
        report::cost::text(out, model, &cost, args.depth)
    }?;
    out.flush()?;
    super::listing::say_shape_problems(model);
    Ok(ExitCode::SUCCESS)
}

pub fn check(out: &mut dyn Write, args: &ModelArgs) -> Result<ExitCode> {
    let model = args.load()?;
    let mut problems = [
        model.shape_problems(model.shapes()),
        check::structure(model),
    ]
    .concat();
    let meter = Meter::of_shares();
    problems.extend(
        check::weights(model, &|share| meter.reach(share))
            .into_iter()
            .flatten(),
    );
    drop(meter);
    problems.sort_by_key(Problem::severity);
    super::unless_closed(if args.json {
        report::problems::json(out, model, &problems)
    } else {
        report::problems::text(out, model, &problems)
    })?;
    Ok(ExitCode::from(u8::from(
        problems
            .iter()
            .any(|problem| problem.severity() == Severity::Error),
    )))
}
