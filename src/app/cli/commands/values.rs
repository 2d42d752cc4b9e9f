//! `onnxtui values`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;
use crate::app::cli::output::json;
use crate::app::cli::output::table;
use crate::ir::{Type, Value};
use crate::loader::LoadedModel;
use crate::shape::{CallShapes, ShapeView};

/// List every value with its kind, type and inferred shape
#[derive(Args)]
pub struct Values {
    #[command(flatten)]
    model: ModelArgs,
    /// Also list the values of local functions, once for each call
    #[arg(long)]
    functions: bool,
}

impl Run for Values {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.load()?;
        if self.model.json {
            json(out, model, self.functions)
        } else {
            text(out, model, self.functions)
        }?;
        out.flush()?;
        output::say_shape_problems(model);
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Serialize)]
struct ValueJson<'m> {
    name: &'m str,
    graph: String,
    kind: &'static str,
    #[serde(flatten)]
    typed: Type,
    declared: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: json::Metadata<'m>,
}

/// The values of the main graph and its subgraphs, then those of each call if `functions` is set.
fn listed(
    model: &LoadedModel,
    functions: bool,
) -> impl Iterator<Item = (Value<'_>, ShapeView<'_>, Option<String>)> {
    let shapes = model.shapes();
    let outside = model
        .values()
        .filter(|value| value.graph().function().is_none())
        .map(|value| (value, shapes.view(None), None));
    let inside = shapes
        .calls()
        .take(if functions { usize::MAX } else { 0 })
        .flat_map(move |call| {
            let mut callers: Vec<_> = std::iter::successors(Some(call), |call| call.caller())
                .map(CallShapes::node)
                .collect();
            callers.reverse();
            let path = crate::base::text::join(
                callers.into_iter().map(|node| model.node(node).label()),
                ">",
            );
            model
                .function(call.function())
                .values()
                .map(move |value| (value, shapes.view(Some(call.id)), Some(path.clone())))
        });
    outside.chain(inside)
}

pub fn json(out: &mut dyn Write, model: &LoadedModel, functions: bool) -> io::Result<()> {
    let items = listed(model, functions).map(|(value, shapes, call)| ValueJson {
        name: value.name(),
        graph: value.graph().path(),
        kind: value.kind().name(),
        typed: shapes.type_of(value),
        declared: shapes.fact(value).declared,
        metadata: json::metadata(value.notes()),
        call,
    });
    json::list(out, items)
}

pub fn text(out: &mut dyn Write, model: &LoadedModel, functions: bool) -> io::Result<()> {
    table(out, "", || {
        listed(model, functions).map(|(value, shapes, call)| {
            let found = format!(
                "{}{}",
                shapes.type_of(value),
                if shapes.fact(value).declared {
                    " (declared)"
                } else {
                    ""
                }
            );
            let place = value.graph().path()
                + &call
                    .map(|call| format!(" called by {call}"))
                    .unwrap_or_default();
            [
                value.name().to_owned(),
                value.kind().name().to_owned(),
                found,
                place,
            ]
        })
    })
}
