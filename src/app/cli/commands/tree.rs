//! `onnxtui tree`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::Run;
use crate::api::outline::OutlineOptions;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output::{self, json};
use crate::inspect::parameters::held_by;
use crate::inspect::structure::{Group, ScopeId, Structure, source_line, weight_behind};
use crate::ir::{Model, Node};

/// Show the outline: scopes, repeats and the edges between them
#[derive(Args)]
pub struct Tree {
    #[command(flatten)]
    model: ModelArgs,
    /// How many levels of scopes to list [default: what fits on a page]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// Also list the plumbing (constants and shape arithmetic), and every repeat
    #[arg(long)]
    all: bool,
}

impl Run for Tree {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.load()?;
        if self.model.json {
            self.json(out, model)?;
        } else {
            let (depth, all) = (self.depth, self.all);
            model.write_outline(out, &OutlineOptions { depth, all })?;
            out.flush()?;
            output::say_shape_problems(model);
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Serialize)]
struct ScopeJson<'m> {
    path: Vec<&'m str>,
    graph: String,
    class: Option<&'m str>,
    inferred: bool,
    nodes: usize,
    parameters: u64,
    same_as: Option<Vec<&'m str>>,
}

#[derive(Serialize)]
struct NodeJson<'m> {
    label: &'m str,
    graph: String,
    scope: Vec<&'m str>,
    plumbing: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

impl Tree {
    fn json(&self, out: &mut dyn Write, model: &Model) -> io::Result<()> {
        let structure = Structure::of(model);
        let scopes = &structure.scopes;
        let is_listed = |node: &Node<'_>| self.all || !structure.plumbing.hides(node.id());
        let scope = |id: ScopeId| {
            let nodes = scopes.nodes_within(id);
            let nodes = || nodes.iter().map(|&node| model.node(node));
            let listed = nodes().filter(is_listed).count();
            (listed > 0).then(|| ScopeJson {
                path: scopes.path(id),
                graph: model.graph(scopes[id].graph).path(),
                class: scopes[id].class.as_deref(),
                inferred: scopes[id].basis.is_inferred(),
                nodes: listed,
                parameters: held_by(nodes(), weight_behind).parameters,
                same_as: scopes[id].same_as.map(|first| scopes.path(first)),
            })
        };
        let node = |node: Node<'_>| {
            let node = model.node(node.id());
            NodeJson {
                label: node.label(),
                graph: node.graph().path(),
                scope: scopes.path(scopes.home(node.id())),
                plumbing: structure.plumbing.hides(node.id()),
                source: source_line(node).map(|line| format!("{}:{}", line.file, line.number)),
            }
        };
        let groups = |groups: &[Group], side: &str| -> Vec<_> {
            let names = |group: &Group| {
                Vec::from_iter(group.members.iter().map(|&id| model.value(id).name()))
            };
            groups
                .iter()
                .map(|group| serde_json::json!({"pattern": group.pattern, side: names(group)}))
                .collect()
        };

        let depths = 1..=self.depth.unwrap_or(usize::MAX);
        write!(out, "{{\"scopes\":")?;
        json::list(
            out,
            scopes
                .ids()
                .filter(|&id| depths.contains(&scopes[id].depth))
                .filter_map(scope),
        )?;
        write!(out, ",\"nodes\":")?;
        json::list(
            out,
            model
                .roots()
                .flat_map(|root| root.walk().nodes())
                .filter(is_listed)
                .map(node),
        )?;
        write!(out, ",\"input_groups\":")?;
        json::line(out, &groups(&structure.input_groups, "inputs"))?;
        write!(out, ",\"output_groups\":")?;
        json::line(out, &groups(&structure.output_groups, "outputs"))?;
        writeln!(out, "}}")
    }
}
