//! `extract` and `save`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::json::{self, Port};
use crate::base::text::{byte_size, counted, printable};
use crate::inspect::summary::Totals;
use crate::ir::{Model, Value};

pub struct Written<'a> {
    pub path: &'a Path,
    pub data_path: Option<&'a Path>,
    pub model: &'a Model,
    pub notes: &'a [String],
}

#[derive(Serialize)]
struct WrittenJson<'a> {
    path: Cow<'a, str>,
    data_path: Option<Cow<'a, str>>,
    total_nodes: usize,
    inputs: Vec<Port<'a>>,
    outputs: Vec<Port<'a>>,
    notes: &'a [String],
}

impl<'a> Written<'a> {
    pub fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        let graph = self.model.main_graph();
        let port = |value: Value<'a>| {
            Port::new(value, &value.declared_type().cloned().unwrap_or_default())
        };
        let report = WrittenJson {
            path: self.path.to_string_lossy(),
            data_path: self.data_path.map(Path::to_string_lossy),
            total_nodes: Totals::of(self.model).nodes,
            inputs: graph.inputs().map(port).collect(),
            outputs: graph.outputs().map(port).collect(),
            notes: self.notes,
        };
        json::line(out, &report)
    }

    pub fn text(&self, out: &mut dyn Write, lists_ports: bool) -> io::Result<()> {
        let totals = Totals::of(self.model);
        let graph = self.model.main_graph();
        let data = self
            .data_path
            .map(|path| format!(" and {}", path.display()))
            .unwrap_or_default();
        let files = format!("{}{data}", self.path.display());
        writeln!(
            out,
            "wrote {}: {}, {} of weights",
            printable(&files),
            counted(totals.nodes, "node"),
            byte_size(totals.bytes)
        )?;
        let ports = || {
            graph
                .inputs()
                .map(|value| ("input", value))
                .chain(graph.outputs().map(|value| ("output", value)))
        };
        let row = |(side, value): (&str, Value<'_>)| {
            [
                side.to_owned(),
                value.name().to_owned(),
                value
                    .declared_type()
                    .cloned()
                    .unwrap_or_default()
                    .to_string(),
            ]
        };
        super::table(out, "  ", || ports().filter(|_| lists_ports).map(row))
    }
}
