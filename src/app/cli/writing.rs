//! What the commands that write files share.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};

use super::args::{ModelArgs, OutputArgs};
use super::output;
use super::output::written::Origin;
use super::progress::Meter;
use crate::app::model_file::{is_stdin, source_name};
use crate::app::{keeping, signals};
use crate::base::error::{Error, ErrorKind};
use crate::loader::LoadedModel;
use crate::rewrite::{Draft, require_onnx};

pub fn load(args: &ModelArgs, output: &OutputArgs) -> Result<&'static LoadedModel> {
    if is_stdin(&output.output) {
        bail!("a model is written to a file, not to standard output; give -o a name");
    }
    let model = args.load()?;
    require_onnx(model).with_context(|| source_name(args.path()))?;
    Ok(model)
}

pub fn clean_up_on_signals() -> Result<()> {
    let end = |signal| {
        crate::rewrite::write::abandon();
        signals::end_by(signal)
    };
    signals::on_end(end).context("cannot listen for signals")
}

pub fn with_advice(error: Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::Exists => anyhow!("{error}; --force overwrites it"),
        _ => error.into(),
    }
}

/// A model to write, and where it comes from.
pub struct WriteRequest<'a> {
    pub args: &'a ModelArgs,
    pub output: &'a OutputArgs,
    pub origin: Origin<'a>,
    /// The files that the command reads besides the model.
    pub also_read: Vec<PathBuf>,
}

/// Whether `result` is invalid, and would replace the last good copy. It says so.
pub fn would_spoil(original: &LoadedModel, result: &LoadedModel, output: &OutputArgs) -> bool {
    if !output.force {
        return false;
    }
    let Some(refusal) = keeping::objection(original, result, &output.output) else {
        return false;
    };
    output::say(format_args!("{}: {refusal}", output.output.display()));
    true
}

pub fn write(
    out: &mut dyn Write,
    request: WriteRequest<'_>,
    model: &LoadedModel,
    mut notes: Vec<String>,
) -> Result<ExitCode> {
    let WriteRequest {
        args,
        output,
        origin,
        also_read,
    } = request;
    let options = output.options(also_read);
    let cut = if let Origin::Part(cut) = origin {
        Some(cut)
    } else {
        None
    };
    let draft = Draft::new(model, model.overrides(), cut, &options)
        .with_context(|| source_name(args.path()))?;
    clean_up_on_signals()?;
    let meter = Meter::of_shares();
    let saved = draft
        .save(&output.output, &options, &|share| _ = meter.reach(share))
        .map_err(with_advice)?;
    drop(meter);
    notes.extend_from_slice(saved.notes());
    notes.iter().for_each(output::say);

    let written = output::written::Written {
        origin,
        path: &output.output,
        data_path: saved.data_path(),
        model: &draft.model,
        notes: &notes,
    };
    if args.json {
        written.json(out)
    } else {
        written.text(out)
    }?;
    Ok(ExitCode::SUCCESS)
}
