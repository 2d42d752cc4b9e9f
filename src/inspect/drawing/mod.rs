//! The data flow within one item of the outline, as boxes and lines in the cells of a terminal.

mod arrange;
mod canvas;
pub mod dot;
mod flow;
mod grouping;
mod layout;
mod palette;
mod routes;
mod scene;
pub mod svg;

mod titles;

use std::fmt;

#[cfg(feature = "cli")]
pub use canvas::{Canvas, Ink};
pub use grouping::Nesting;
pub use layout::{Cell, Rect};
pub use routes::Routes;

use super::caption::{Captions, Phrase};
use super::outline::Folds;
use crate::base::text::grouped;
use crate::ir::{NodeId, ValueId};
use layout::{NetId, Stroke};
use scene::Scene;
use titles::Detail;

pub const MAX_BOXES: usize = 20_000;
/// At first a drawing has as much open as takes this many rows in the outline.
pub const FIRST_ROWS: usize = 16;
/// A drawing with more boxes is not laid out again with shorter titles. It is scrolled anyway.
const MAX_FITTED_BOXES: usize = 150;
/// A small drawing with crossings is tried again, until this many strokes have been routed.
const TRIED_STROKES: usize = 4000;
const MAX_SEEDS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoxStyle {
    /// A closed scope, or a node that holds subgraphs.
    Scope,
    /// A node that does the work of a layer.
    Layer,
    /// Any other node. It takes one row, and has no border.
    Operator,
    /// What enters or leaves.
    Port,
}

impl BoxStyle {
    pub fn has_border(self) -> bool {
        matches!(self, Self::Scope | Self::Layer)
    }
}

/// A text with its first cell.
pub struct PlacedText {
    pub at: Cell,
    pub phrases: Vec<Phrase>,
}

impl PlacedText {
    pub fn text(&self) -> String {
        Phrase::text_of(&self.phrases)
    }

    pub fn rect(&self) -> Rect {
        Rect::at(self.at, Phrase::width_of(&self.phrases) as i32, 1)
    }
}

pub struct DrawnBox {
    /// The outline's item. A port has the input's or the output's, or that of the scope at its
    /// other end.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub item: Option<usize>,
    pub look: BoxStyle,
    pub nodes: Vec<NodeId>,
    /// The innermost frame around it.
    pub frame: Option<usize>,
    pub rect: Rect,
    pub title: PlacedText,
    /// The shape of the box's result, where that differs from its input's.
    pub label: Option<PlacedText>,
    /// A sign that its first operand comes in on the right.
    pub swap: Option<PlacedText>,
}

/// An open scope or subgraph. It comes after the frames around it.
pub struct DrawnFrame {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub item: usize,
    pub parent: Option<usize>,
    pub rect: Rect,
    pub title: PlacedText,
}

#[derive(Clone)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub values: Vec<ValueId>,
    net: NetId,
    /// The edge's net fans in to one target, and not out from one source.
    fans_in: bool,
}

#[derive(Default)]
pub struct Drawing {
    pub width: i32,
    pub height: i32,
    pub boxes: Vec<DrawnBox>,
    pub frames: Vec<DrawnFrame>,
    /// In the order of their sources.
    pub edges: Vec<Edge>,
    /// They were left out to make it fit.
    pub lacks_shapes: bool,
    strokes: Vec<Stroke>,
    crossings: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TooLarge {
    Boxes(usize),
    Lines,
}

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boxes(count) => write!(
                f,
                "this view has {} boxes, and a drawing takes at most {}",
                grouped(count),
                grouped(MAX_BOXES)
            ),
            Self::Lines => {
                f.write_str("this view has too many long lines side by side to be drawn")
            }
        }
    }
}

impl std::error::Error for TooLarge {}

/// What is to be drawn.
#[derive(Clone, Copy)]
pub struct DrawRequest<'a> {
    pub captions: Captions<'a>,
    pub folds: &'a Folds,
    /// The item whose inside is drawn.
    pub root: usize,
    /// Titles are shortened if that makes the drawing fit this width.
    pub columns: usize,
    pub medium: Medium,
    /// What to write after the title of an item's box.
    pub remark: &'a dyn Fn(usize) -> Option<Phrase>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    /// A page cannot be panned, so fitting it is worth any loss of detail.
    Page,
    /// A picture has a page's titles, but grows wider rather than lose its shapes.
    Picture,
    /// A window can be panned, so shapes and counts always stay.
    Window,
}

impl Drawing {
    pub fn new(request: DrawRequest<'_>, nesting: Nesting) -> Result<Self, TooLarge> {
        let scene = Scene::new(request, nesting)?;
        let fits = |drawing: &Self| drawing.width as usize <= request.columns;
        let mut whole = scene.arrange(Detail::Full, 0)?;
        if whole.boxes.len() > MAX_FITTED_BOXES {
            return Ok(whole);
        }
        // A frame is ordered before its inside is known, so some ties turn out better than others.
        let mut best_seed = 0;
        for seed in 1..(TRIED_STROKES / whole.strokes.len().max(1)).min(MAX_SEEDS) as u64 {
            if whole.crossings == 0 {
                break;
            }
            let other = scene.arrange(Detail::Full, seed)?;
            if (other.crossings, other.strokes.len()) < (whole.crossings, whole.strokes.len()) {
                whole = other;
                best_seed = seed;
            }
        }
        if fits(&whole) {
            return Ok(whole);
        }
        if request.medium == Medium::Window {
            return scene.arrange(Detail::Short, best_seed);
        }
        let shorter = [Detail::Short, Detail::Least, Detail::Bare]
            .into_iter()
            .filter_map(|detail| scene.arrange(detail, best_seed).ok());
        let fitted = shorter.into_iter().find(fits).unwrap_or(whole);
        if fitted.lacks_shapes && request.medium == Medium::Picture {
            return scene.arrange(Detail::Least, best_seed);
        }
        Ok(fitted)
    }

    /// With frames, unless the drawing is clearly better without. Lines must go round a frame, and a
    /// frame that lies on a cycle must be cut.
    pub fn clearest(request: DrawRequest<'_>) -> Result<Self, TooLarge> {
        const MAX_ROWS_PER_BOX: usize = 5;
        let flat = Self::new(request, Nesting::Flat)?;
        let is_as_clear = |framed: &Self| {
            framed.crossings <= flat.crossings
                && framed.boxes.len() <= flat.boxes.len()
                && framed.width <= flat.width.max(request.columns as i32)
                && framed.height as usize <= MAX_ROWS_PER_BOX * framed.boxes.len()
        };
        Ok(Self::new(request, Nesting::ScopesOnly)
            .ok()
            .filter(is_as_clear)
            .unwrap_or(flat))
    }

    pub fn bounds(&self) -> Rect {
        Rect::at(Cell::default(), self.width, self.height)
    }

    pub fn edges_from(&self, source: usize) -> &[Edge] {
        let first = self.edges.partition_point(|edge| edge.from < source);
        &self.edges[first..self.edges.partition_point(|edge| edge.from <= source)]
    }

    pub fn edges_into(&self, target: usize) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(move |edge| edge.to == target)
    }
}
