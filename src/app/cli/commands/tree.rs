//! `onnxtui tree`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::Run;
use crate::api::outlined::Outlined;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output::{self, json};
use crate::base::text::{pad, width};
use crate::inspect::caption::{Captions, Columns, OutlineRow, Phrase};
use crate::inspect::outline::{Depth, Folds, Gutters, Outline, Place, Section};
use crate::inspect::overview;
use crate::inspect::parameters::{self, held_by};
use crate::inspect::structure::{Group, ScopeId, Structure, source_line, weight_behind};
use crate::ir::{Model, Node};

/// Without a depth, as much is opened as fits in this many lines.
const LINES: usize = 48;
const MAX_COLUMNS: usize = 140;
/// The columns are fitted to this many rows at a time, so that no more need be held.
const PAGE: usize = 5000;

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
            let outlined = Outlined::new(model);
            text(out, &outlined, &self.folds(outlined.captions().outline))?;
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

    fn folds(&self, outline: &Outline) -> Folds {
        let mut folds = Folds::first_view(outline, LINES);
        for section in [Section::Inputs, Section::Outputs]
            .into_iter()
            .filter_map(|section| outline.section(section))
        {
            folds.set_open(section, true);
        }
        if self.depth.is_some() || self.all {
            let depth = Depth {
                levels: self.depth.unwrap_or(usize::MAX),
                repeats: self.all,
                ..Depth::ALL
            };
            for root in [Section::Nodes, Section::Functions]
                .into_iter()
                .filter_map(|section| outline.section(section))
            {
                folds.open_to_depth(outline, root, depth);
            }
        }
        folds.show_plumbing(self.all);
        folds
    }
}

pub fn text(out: &mut dyn Write, outlined: &Outlined<'_>, folds: &Folds) -> io::Result<()> {
    let captions = outlined.captions();
    let Captions { model, outline, .. } = captions;

    let headline = overview::describe(model, &outline.structure, model.shapes());
    let is_listed =
        |&item: &usize| !matches!(outline.place(item), Place::Section(Section::Metadata, _));
    let items: Vec<_> = folds.rows(outline).filter(is_listed).collect();
    for page in items.chunks(PAGE) {
        let mut gutters = Gutters::new(outline, model);
        let mut rows: Vec<_> = page
            .iter()
            .map(|&item| OutlineRow::of(item, captions, folds, &mut gutters, 0))
            .collect();
        if let Ok(main) = page.binary_search(&outline.main()) {
            rows[main].announce(&headline, MAX_COLUMNS);
        }
        let columns = Columns::fitting(&rows, MAX_COLUMNS);
        let results = rows
            .iter()
            .map(|row| width(&row.result))
            .max()
            .unwrap_or(0)
            .min(MAX_COLUMNS / 3);
        let headline_end = page.binary_search(&outline.main()).map_or(0, |main| {
            width(&rows[main].margin) + Phrase::width_of(&rows[main].middle(columns))
        });
        for (row, &item) in rows.iter().zip(page) {
            let mut line = format!(
                "{}{}{}",
                row.margin,
                Phrase::text_of(&row.middle(columns)),
                row.result
            );

            if let Some(parameters) =
                parameters::brief(outline.weights_within(item, model).parameters)
            {
                line = format!(
                    "{}{:>7}",
                    pad(&line, headline_end.max(columns.result + results)),
                    parameters
                );
            }
            writeln!(out, "{}", line.trim_end())?;
        }
    }
    outlined
        .legend(MAX_COLUMNS)
        .iter()
        .try_for_each(|line| writeln!(out, "{line}"))
}
