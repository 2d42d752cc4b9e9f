//! `extract` and `save`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};

use super::args::{ExtractArgs, ModelArgs, OutputArgs, SaveArgs};
use super::progress::Meter;
use super::{edit_args, lookup};
use crate::app::model_file::{is_stdin, source_name};
use crate::app::report;
use crate::base::error::ErrorKind;
use crate::ir::{Graph, Value};
use crate::loader::LoadedModel;
use crate::rewrite::write::{Cut, Draft, SaveOptions, require_onnx};

fn load(args: &ModelArgs, output: &OutputArgs) -> Result<&'static LoadedModel> {
    if is_stdin(&output.output) {
        bail!("a model is written to a file, not to standard output; give -o a name");
    }
    let model = args.load()?;
    require_onnx(model).with_context(|| source_name(args.path()))?;
    Ok(model)
}

#[cfg(unix)]
fn clean_up_on_signals() -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    // nohup takes the terminal away, and a handler would undo its work.
    let hang_up = std::io::IsTerminal::is_terminal(&std::io::stderr()).then_some(SIGHUP);
    let mut signals =
        signal_hook::iterator::Signals::new([SIGTERM, SIGINT].into_iter().chain(hang_up))?;
    let end = |signal| {
        crate::rewrite::write::abandon();
        signal_hook::low_level::emulate_default_handler(signal)
    };
    std::thread::Builder::new()
        .spawn(move || signals.forever().next().map(end))
        .map(drop)
}

#[cfg(not(unix))]
fn clean_up_on_signals() -> std::io::Result<()> {
    Ok(())
}

fn write(
    out: &mut dyn Write,
    args: &ModelArgs,
    output: &OutputArgs,
    model: &LoadedModel,
    cut: Option<&Cut<'_>>,
    mut notes: Vec<String>,
) -> Result<ExitCode> {
    let options = SaveOptions::new()
        .overwrite(output.force)
        .all_shapes(output.all_shapes)
        .external_data(output.external_data);
    let draft = Draft::new(model, model.overrides(), cut, &options)
        .with_context(|| source_name(args.path()))?;
    clean_up_on_signals()?;
    let meter = Meter::of_shares();
    let saved = draft
        .save(&output.output, &options, &|share| _ = meter.reach(share))
        .map_err(|error| match error.kind() {
            ErrorKind::Exists => anyhow!("{error}; --force overwrites it"),
            _ => error.into(),
        })?;
    drop(meter);
    notes.extend_from_slice(saved.notes());
    notes.iter().for_each(super::say);
    for problem in crate::inspect::check::signature::problems(model) {
        super::say(report::problem_line(model, &problem));
    }
    if cut.is_none() {
        super::listing::say_shape_problems(model);
    }
    let written = report::written::Written {
        path: &output.output,
        data_path: saved.data_path(),
        model: &draft.model,
        notes: &notes,
    };
    if args.json {
        written.json(out)
    } else {
        written.text(out, cut.is_some())
    }?;
    Ok(ExitCode::SUCCESS)
}

fn cut<'m>(model: &'m LoadedModel, args: &ExtractArgs) -> Result<Cut<'m>> {
    let given = args
        .graph
        .as_deref()
        .map(|path| lookup::graph(model, path))
        .transpose()?;
    let find = |names: &[String], near: Graph<'m>| -> Result<Vec<_>> {
        names
            .iter()
            .map(|name| lookup::value(near, name, Value::name))
            .collect()
    };
    let mut to = find(&args.to, given.unwrap_or(model.main_graph()))?;
    match given.filter(|_| to.is_empty()) {
        Some(graph) if args.from.is_empty() => return Ok(Cut::of_graph(graph)?),
        Some(graph) => to.extend(graph.outputs()),
        None => {}
    }
    let innermost = to
        .iter()
        .map(|value| value.graph())
        .max_by_key(|graph| graph.scopes().count());
    let from = find(
        &args.from,
        given.or(innermost).unwrap_or(model.main_graph()),
    )?;
    let [from, to] = [from, to].map(|values| values.into_iter().map(Value::id).collect::<Vec<_>>());
    Ok(Cut::between(model, &from, &to)?)
}

pub fn extract(out: &mut dyn Write, args: &ExtractArgs) -> Result<ExitCode> {
    let model = load(&args.model, &args.output)?;
    let cut = cut(model, args).with_context(|| source_name(args.model.path()))?;
    write(
        out,
        &args.model,
        &args.output,
        model,
        Some(&cut),
        Vec::new(),
    )
}

pub fn save(out: &mut dyn Write, args: &SaveArgs) -> Result<ExitCode> {
    let model = load(&args.model, &args.output)?;
    let mut editor = model.edit()?;
    let mut notes = Vec::new();
    for (option, values) in &args.edits.0 {
        let applied = edit_args::resolve(model, &editor, option, values)
            .and_then(|edit| Ok(editor.apply(edit)?));
        notes.extend(
            applied.with_context(|| format!("{}: --{option}", source_name(args.model.path())))?,
        );
    }
    let edited = (!editor.edits().is_empty())
        .then(|| editor.model())
        .transpose()?;
    write(
        out,
        &args.model,
        &args.output,
        edited.as_ref().unwrap_or(model),
        None,
        notes,
    )
}
