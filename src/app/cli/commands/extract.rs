//! `onnxtui extract`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;

use super::Run;
use crate::app::cli::args::{ModelArgs, OutputArgs};
use crate::app::cli::lookup;
use crate::app::cli::output::written::Origin;
use crate::app::cli::writing::{WriteRequest, load, write};
use crate::app::model_file::source_name;
use crate::ir::{Graph, Value};
use crate::loader::LoadedModel;
use crate::rewrite::Cut;

/// Write the part between some values as a model of its own
#[derive(Args)]
pub struct Extract {
    #[command(flatten)]
    model: ModelArgs,
    /// A value that becomes an input; may be repeated
    #[arg(long, value_name = "VALUE")]
    from: Vec<String>,
    /// A value that becomes an output; may be repeated
    #[arg(long, value_name = "VALUE", required_unless_present = "graph")]
    to: Vec<String>,
    /// The subgraph that the values are in, as `values` prints it; without --to, all of it
    #[arg(long, value_name = "PATH")]
    graph: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
}

impl Run for Extract {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = load(&self.model, &self.output)?;
        let cut = cut(model, self).with_context(|| source_name(self.model.path()))?;
        let request = WriteRequest {
            args: &self.model,
            output: &self.output,
            origin: Origin::Part(&cut),
            also_read: Vec::new(),
        };
        write(out, request, model, Vec::new())
    }
}

fn cut<'m>(model: &'m LoadedModel, args: &Extract) -> Result<Cut<'m>> {
    let given = args
        .graph
        .as_deref()
        .map(|path| lookup::graph(model, path))
        .transpose()?;
    let find = |names: &[String], near: Graph<'m>| -> Result<Vec<_>> {
        names
            .iter()
            .map(|name| lookup::value(near, name, None))
            .collect()
    };
    let mut to = find(&args.to, given.unwrap_or(model.main_graph()))?;
    if let Some(graph) = given
        && to.is_empty()
    {
        if args.from.is_empty() {
            return Ok(Cut::of_graph(graph)?);
        }
        to.extend(graph.outputs());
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
