//! `extract`, `save` and `simplify`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::json::{self, Object, Port};
use crate::base::text::{byte_size, counted, printable};
use crate::inspect::summary::{Totals, declared_text};
use crate::ir::{Model, Value};
use crate::rewrite::Cut;
use crate::rewrite::simplify::Tally;

/// What the written model is.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Whole,
    Part(&'a Cut<'a>),
    Simplified { before: &'a Model, tally: &'a Tally },
}

pub struct Written<'a> {
    pub origin: Origin<'a>,
    pub path: &'a Path,
    pub data_path: Option<&'a Path>,
    pub model: &'a Model,
    pub notes: &'a [String],
}

#[derive(Serialize)]
struct WrittenJson<'a> {
    path: Cow<'a, str>,
    data_path: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes_before: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Object<&'a str, usize>>,
    total_nodes: usize,
    inputs: Vec<Port<'a>>,
    outputs: Vec<Port<'a>>,
    notes: &'a [String],
}

impl<'a> Written<'a> {
    pub fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        let graph = self.model.main_graph();
        let port =
            |value: Value<'a>| Port::new(value, value.declared_type().cloned().unwrap_or_default());
        let (nodes_before, steps) = match self.origin {
            Origin::Simplified { before, tally } => {
                let steps = tally.0.iter().map(|(step, &count)| (step.name(), count));
                let before = Totals::of(before).nodes;
                (Some(before), Some(Object(steps.collect())))
            }
            _ => (None, None),
        };
        let report = WrittenJson {
            nodes_before,
            steps,
            path: self.path.to_string_lossy(),
            data_path: self.data_path.map(Path::to_string_lossy),
            total_nodes: Totals::of(self.model).nodes,
            inputs: graph.inputs().map(port).collect(),
            outputs: graph.outputs().map(port).collect(),
            notes: self.notes,
        };
        json::line(out, &report)
    }

    pub fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let totals = Totals::of(self.model);
        let graph = self.model.main_graph();
        let files = match self.data_path {
            Some(data) => format!("{} and {}", self.path.display(), data.display()),
            None => self.path.display().to_string(),
        };
        let size = |totals: Totals| {
            let nodes = counted(totals.nodes, "node");
            format!("{nodes}, {} of weights", byte_size(totals.bytes))
        };
        writeln!(out, "wrote {}: {}", printable(&files), size(totals))?;
        if let Origin::Simplified { before, tally } = self.origin {
            if tally.0.is_empty() {
                writeln!(out, "there was nothing to simplify")?
            } else {
                writeln!(out, "it had {}", size(Totals::of(before)))?
            }
            for (step, &count) in &tally.0 {
                writeln!(out, "  {}", step.words(count))?;
            }
        }
        if !matches!(self.origin, Origin::Part(_)) {
            return Ok(());
        }
        let ports = || {
            let inputs = graph.inputs().map(|value| ("input", value));
            inputs.chain(graph.outputs().map(|value| ("output", value)))
        };
        let row = |(side, value): (&str, Value<'_>)| {
            [
                side.to_owned(),
                value.name().to_owned(),
                declared_text(value),
            ]
        };
        super::table(out, "  ", || ports().map(row))
    }
}
