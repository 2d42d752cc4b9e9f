//! `onnxtui draw`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use serde::Serialize;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::outlined::Outlined;
use crate::app::cli::output::{self, json};
use crate::app::cli::writing::{clean_up_on_signals, with_advice};
use crate::app::model_file::source_name;
use crate::base::text::{counted, join, printable, some_of, suggestion};
use crate::inspect::caption::Captions;
use crate::inspect::drawing::{Drawing, FIRST_ROWS, Medium, Nesting, Routes, Subject, dot, svg};
use crate::inspect::outline::{Depth, Folds, Outline, Place};
use crate::inspect::structure::{ScopeId, Scopes};
use crate::ir::Model;
use crate::rewrite::write::{Export, Mark, export};

const COLUMNS: usize = 80;

/// Draw the data flow as text, SVG or DOT
#[derive(Args)]
pub struct Draw {
    #[command(flatten)]
    model: ModelArgs,
    /// Draw only this scope, as in encoder/layer.0, or a subgraph or function by its path
    #[arg(long, value_name = "PATH")]
    scope: Option<String>,
    /// Make each scope this many levels down one box [default: the main parts, with repeats folded]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    depth: Option<u32>,
    /// Also draw the plumbing: constants and shape arithmetic
    #[arg(long)]
    all: bool,
    /// The file to write: .svg, .dot or .txt
    #[arg(short, long, value_name = "FILE", conflicts_with = "json")]
    output: Option<PathBuf>,
    /// Overwrite it even if it is not an earlier drawing
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy)]
enum Form {
    Text,
    Svg,
    Dot,
}

impl Form {
    fn of(path: &Path) -> Result<Self> {
        Ok(
            match path
                .extension()
                .map(|extension| extension.to_string_lossy().to_lowercase())
                .as_deref()
            {
                Some("txt") => Self::Text,
                Some("svg") => Self::Svg,
                Some("dot" | "gv") => Self::Dot,
                _ => bail!(
                    "{}: the name must end in .svg, .dot or .txt",
                    path.display()
                ),
            },
        )
    }

    fn mark(self) -> Mark<'static> {
        match self {
            Self::Text => Mark::None,
            Self::Svg => Mark::Start(svg::SIGNATURE.as_bytes()),
            Self::Dot => Mark::Start(dot::SIGNATURE.as_bytes()),
        }
    }

    fn write(self, out: &mut dyn Write, drawing: &Drawing, legend: &[String]) -> io::Result<()> {
        match self {
            Self::Svg => svg::write(out, drawing, legend),
            Self::Dot => dot::write(out, drawing),
            Self::Text => {
                drawing.write_text(out)?;
                legend.iter().try_for_each(|line| writeln!(out, "{line}"))
            }
        }
    }
}

impl Run for Draw {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let form = self.output.as_deref().map_or(Ok(Form::Text), Form::of)?;
        let model = self.model.load()?;
        let outlined = Outlined::new(model);
        let drawing = self
            .draw(outlined.captions())
            .with_context(|| source_name(self.model.path()))?;
        let legend = outlined.legend((drawing.width as usize).clamp(40, COLUMNS));
        match &self.output {
            Some(path) => {
                clean_up_on_signals()?;
                let file = Export {
                    path,
                    mark: form.mark(),
                    overwrite: self.force,
                    also_read: &[],
                };
                export(model, file, |out| Ok(form.write(out, &drawing, &legend)?))
                    .map_err(with_advice)
                    .with_context(|| path.display().to_string())?;
                let name = printable(&path.display().to_string()).into_owned();
                writeln!(
                    out,
                    "wrote {name}: {}",
                    counted(drawing.edges.len(), "edge")
                )?;
            }
            None if self.model.json => json(out, model, &drawing)?,
            None => form.write(out, &drawing, &legend)?,
        }
        out.flush()?;
        output::say_shape_problems(model);
        Ok(ExitCode::SUCCESS)
    }
}

/// The item to draw the inside of.
struct Root {
    item: usize,
    /// That of the scope that was asked for, which may share its row with deeper ones.
    depth: usize,
}

impl Draw {
    fn draw(&self, captions: Captions<'_>) -> Result<Drawing> {
        let outline = captions.outline;
        let root = match &self.scope {
            Some(path) => find_root(outline, captions.model, path)?,
            None => Root {
                item: outline.main(),
                depth: 0,
            },
        };
        let mut folds = Folds::closed(outline);
        match self.depth {
            Some(levels) => {
                let depth = Depth {
                    levels: levels as usize,
                    from: root.depth,
                    repeats: true,
                    subgraphs: false,
                };
                folds.open_to_depth(outline, root.item, depth);
            }
            None => folds.unfold(outline, root.item, FIRST_ROWS),
        }
        folds.show_plumbing(self.all || outline.items[root.item].plumbing);
        let subject = Subject {
            captions,
            folds: &folds,
            root: root.item,
            columns: COLUMNS,
            medium: Medium::Page,
            remark: &|_| None,
        };
        let drawing = if self.depth.is_some() {
            Drawing::clearest(subject)
        } else {
            Drawing::new(subject, Nesting::Framed)
        };
        drawing.map_err(|refusal| {
            let folded = if self.depth.is_some() {
                "leave out --depth for the folded view, or "
            } else {
                ""
            };
            anyhow!("{refusal}; {folded}choose a part with --scope or `onnxtui extract`")
        })
    }
}

fn find_root(outline: &Outline, model: &Model, path: &str) -> Result<Root> {
    let scopes = &outline.structure.scopes;
    let mut graphs = model.graphs();
    // As PyTorch names it.
    let dotted = || scopes.ids().find(|&id| join(scopes.path(id), ".") == path);
    if let Some(scope) = graphs
        .find_map(|graph| find_scope(scopes, ScopeId::root(graph.id()), path))
        .or_else(dotted)
    {
        let nodes = scopes.nodes_within(scope);
        let shown = || {
            nodes
                .iter()
                .filter(|&&node| !outline.structure.plumbing.hides(node))
        };
        let Some(&node) = shown()
            .next()
            .or(nodes.first())
            .filter(|_| scopes[scope].depth > 0)
        else {
            return Ok(Root {
                item: outline.main(),
                depth: 0,
            });
        };
        let depth = scopes[scope].depth;
        let is_within = |&item: &usize| matches!(outline.place(item), Place::Scope { id, .. } if scopes.ancestry(id).any(|outer| outer == scope));
        let own = outline.item_of_node(node);
        return Ok(Root {
            item: outline
                .ancestry(own)
                .filter(is_within)
                .last()
                .unwrap_or(own),
            depth,
        });
    }
    if let Some(graph) = model.graphs().find(|graph| graph.path() == path) {
        let place = graph
            .function()
            .filter(|_| graph.is_function_body())
            .map_or(Place::Graph(graph.id()), |function| {
                Place::Function(function.id())
            });
        return Ok(Root {
            item: outline.find(place).unwrap_or(outline.main()),
            depth: 0,
        });
    }
    let paths: Vec<_> = scopes
        .ids()
        .filter(|&id| scopes[id].depth > 0)
        .map(|id| join(scopes.path(id), "/"))
        .collect();
    let advice = match suggestion(path, paths.iter().map(String::as_str)) {
        _ if paths.is_empty() => "; the model has none".into(),
        none if none.is_empty() => format!(
            "; there are {}",
            some_of(paths.iter().filter(|path| !path.contains('/')))
        ),
        suggested => suggested,
    };
    bail!("no scope is called \"{path}\"{advice}")
}

/// Also by the longer names that nodes use, as in `/layer1/layer1.0`.
fn find_scope(scopes: &Scopes, root: ScopeId, path: &str) -> Option<ScopeId> {
    let mut scope = root;
    let mut outer = "";
    for name in path.split('/').filter(|name| !name.is_empty()) {
        let within = || name.strip_prefix(outer)?.strip_prefix('.');
        scope = scopes
            .child(scope, name)
            .or_else(|| scopes.child(scope, within()?))?;
        outer = name;
    }
    Some(scope)
}

#[derive(Serialize)]
struct BoxJson<'m> {
    id: usize,
    title: String,
    nodes: Vec<&'m str>,
    x: i32,
    y: i32,
    width: i32,
    height: i32,
}

#[derive(Serialize)]
struct EdgeJson<'m> {
    from: usize,
    to: usize,
    values: Vec<&'m str>,
    points: Vec<[i32; 2]>,
}

fn json(out: &mut dyn Write, model: &Model, drawing: &Drawing) -> io::Result<()> {
    let boxes = drawing.boxes.iter().enumerate().map(|(id, drawn)| BoxJson {
        id,
        title: drawn.title.text(),
        nodes: drawn
            .nodes
            .iter()
            .map(|&node| model.node(node).label())
            .collect(),
        x: drawn.rect.x,
        y: drawn.rect.y,
        width: drawn.rect.width,
        height: drawn.rect.height,
    });
    let mut routes = Routes::of(drawing);
    let edges = drawing.edges.iter().map(|edge| EdgeJson {
        from: edge.from,
        to: edge.to,
        values: edge
            .values
            .iter()
            .map(|&value| model.value(value).name())
            .collect(),
        points: routes
            .points(edge)
            .into_iter()
            .map(|cell| [cell.x, cell.y])
            .collect(),
    });
    write!(out, "{{\"boxes\":")?;
    json::list(out, boxes)?;
    write!(out, ",\"edges\":")?;
    json::list(out, edges)?;
    writeln!(out, "}}")
}
