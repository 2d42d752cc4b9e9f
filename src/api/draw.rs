//! The data flow as a diagram.

use std::io::{self, Write};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::outline::Outlined;
use crate::base::error::{Error, Result};
use crate::base::text::{join, some_of, suggestion};
use crate::inspect::caption::Captions;
use crate::inspect::drawing::{
    DrawRequest, Drawing, FIRST_ROWS, Medium, Nesting, Routes, dot, svg,
};
use crate::inspect::outline::{Depth, Folds, Outline, Place};
use crate::inspect::structure::{ScopeId, Scopes};
use crate::ir::Model;
use crate::loader::LoadedModel;

const COLUMNS: usize = 80;

/// What to draw. By default it is the model's main parts, with repeats folded.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DrawOptions {
    /// Only this scope, as in `encoder/layer.0`, or a subgraph or function by its path.
    pub scope: Option<String>,
    /// Makes each scope this many levels down one box.
    pub depth: Option<usize>,
    /// Also draws constants and shape arithmetic.
    pub all: bool,
    /// Keeps the shapes even if the drawing is then wider than 80 columns, as a picture may be.
    pub wide: bool,
}

/// A drawing that is laid out on a grid of character cells.
pub struct Diagram<'m> {
    model: &'m Model,
    drawing: Drawing,
    legend: Vec<String>,
}

/// A box of a [`Diagram`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DiagramBox<'m> {
    /// Its index, by which edges name it.
    pub id: usize,
    /// What it says.
    pub title: String,
    /// The labels of the nodes that it stands for.
    pub nodes: Vec<&'m str>,
    /// Its first column.
    pub x: i32,
    /// Its first row.
    pub y: i32,
    /// In columns.
    pub width: i32,
    /// In rows.
    pub height: i32,
}

/// An edge of a [`Diagram`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DiagramEdge<'m> {
    /// The box that it leaves.
    pub from: usize,
    /// The box that it enters.
    pub to: usize,
    /// The names of the values that it carries.
    pub values: Vec<&'m str>,
    /// The column and the row of its ends and corners.
    pub points: Vec<[i32; 2]>,
}

impl LoadedModel {
    /// Lays the data flow out. It fails if the scope does not exist, or there is too much to draw.
    ///
    /// ```
    /// let model = onnxtui::Loader::new().load_path("assets/encoder.onnx")?;
    /// let mut svg = Vec::new();
    /// model.draw(&onnxtui::DrawOptions::default())?.write_svg(&mut svg)?;
    /// assert!(svg.ends_with(b"</svg>\n"));
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn draw(&self, options: &DrawOptions) -> Result<Diagram<'_>> {
        let outlined = Outlined::new(self);
        let drawing = options.draw(outlined.captions())?;
        let mut legend = outlined.legend((drawing.width as usize).clamp(40, COLUMNS));
        if drawing.lacks_shapes {
            legend = vec![
                String::new(),
                "The shapes are left out to fit 80 columns. An SVG or a smaller scope has them."
                    .into(),
            ];
        }
        Ok(Diagram {
            model: self,
            legend,
            drawing,
        })
    }
}

impl Diagram<'_> {
    /// Writes it with box-drawing characters.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        self.drawing.write_text(out)?;
        self.legend
            .iter()
            .try_for_each(|line| writeln!(out, "{line}"))
    }

    /// Writes it as an SVG file.
    pub fn write_svg(&self, out: &mut dyn Write) -> io::Result<()> {
        svg::write(out, &self.drawing, &self.legend)
    }

    /// Writes it in Graphviz's language.
    pub fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
        dot::write(out, &self.drawing)
    }

    /// The boxes, by their ids.
    pub fn boxes(&self) -> impl ExactSizeIterator<Item = DiagramBox<'_>> {
        let Self { model, drawing, .. } = self;
        drawing
            .boxes
            .iter()
            .enumerate()
            .map(|(id, drawn)| DiagramBox {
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
            })
    }

    /// The edges between the boxes.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = DiagramEdge<'_>> {
        let Self { model, drawing, .. } = self;
        let mut routes = Routes::of(drawing);
        drawing.edges.iter().map(move |edge| DiagramEdge {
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
        })
    }
}

impl Serialize for Diagram<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("boxes", &Vec::from_iter(self.boxes()))?;
        map.serialize_entry("edges", &Vec::from_iter(self.edges()))?;
        map.end()
    }
}

/// The item to draw the inside of.
struct Root {
    item: usize,
    /// That of the scope that was asked for, which may share its row with deeper ones.
    depth: usize,
}

impl DrawOptions {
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
                    levels: levels.max(1),
                    from: root.depth,
                    repeats: true,
                    subgraphs: false,
                };
                folds.open_to_depth(outline, root.item, depth);
            }
            None => folds.unfold(outline, root.item, FIRST_ROWS),
        }
        folds.show_plumbing(self.all || outline.items[root.item].plumbing);
        let request = DrawRequest {
            captions,
            folds: &folds,
            root: root.item,
            columns: COLUMNS,
            medium: if self.wide {
                Medium::Picture
            } else {
                Medium::Page
            },
            remark: &|_| None,
        };
        let drawing = if self.depth.is_some() {
            Drawing::clearest(request)
        } else {
            Drawing::new(request, Nesting::Framed)
        };
        drawing.map_err(|refusal| {
            let folded = if self.depth.is_some() {
                "leave out --depth for the folded view, or "
            } else {
                ""
            };
            Error::limit(format!(
                "{refusal}; {folded}choose a part with --scope or `onnxtui extract`"
            ))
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
        let shown = nodes
            .iter()
            .find(|&&node| !outline.structure.plumbing.hides(node));
        let depth = scopes[scope].depth;
        let (Some(&node), 1..) = (shown.or(nodes.first()), depth) else {
            return Ok(Root {
                item: outline.main(),
                depth: 0,
            });
        };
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
        let place = match graph.function() {
            Some(function) if graph.is_function_body() => Place::Function(function.id()),
            _ => Place::Graph(graph.id()),
        };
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
    Err(Error::input(format!(
        "no scope is called \"{path}\"{advice}"
    )))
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
