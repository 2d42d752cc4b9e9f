//! The drawing in the Graph tab. It shows the tree's folds and selection, and is laid out on a worker.

mod element;
mod job;
mod minimap;
mod moves;
mod view;
mod window;

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

pub use moves::{KEYS, Move};
pub use view::draw;

use super::readings::Readings;
use super::tree::Tree;
use crate::app::tui::component::Context;
use crate::app::tui::runtime::JobResult;
use crate::inspect::drawing::{Cell, Drawing, TooLarge};
use crate::inspect::outline::{Outline, Place};
use crate::ir::Model;
use element::Element;
use job::{Draw, Drawn};
use window::Window;

#[derive(Default)]
pub struct DrawingPane {
    asked: Option<Draw>,
    drawn: Option<Drawn>,
    /// The cell of the drawing that is in the pane's corner.
    origin: Cell,
    /// The pane as it was when the selection was last brought into sight.
    room: Rect,
    selection: Option<Selection>,
    /// Where in the pane the selection's title goes in the next drawing.
    anchor: Option<Cell>,
    /// Where the mouse was at the last step of a drag.
    drag_start: Option<Position>,
}

#[derive(Clone, Copy)]
struct Selection {
    /// The tree's selected item, which may have no element of its own.
    item: usize,
    element: Option<Element>,
}

fn xy(x: i32, y: i32) -> Cell {
    Cell { x, y }
}

impl DrawingPane {
    fn outcome(&self) -> Option<Result<&Drawing, TooLarge>> {
        let drawn = self.drawn.as_ref()?;
        Some(drawn.drawing.as_ref().map_err(|&too_large| too_large))
    }

    fn drawing(&self) -> Option<&Drawing> {
        self.outcome()?.ok()
    }

    fn element(&self) -> Option<Element> {
        self.selection?.element
    }

    fn selected(&self) -> Option<(&Drawing, Element)> {
        self.drawing().zip(self.element())
    }

    fn window(&self, room: Rect) -> Option<Window> {
        Some(Window::new(self.drawing()?, self.origin, room))
    }

    /// Whether the selection is a box outside all frames.
    pub fn is_at_top(&self) -> bool {
        self.selected().is_none_or(|(drawing, element)| {
            matches!(element, Element::Box(_)) && element.enclosing(drawing).is_none()
        })
    }

    /// Whether a layout with other boxes is pending. Keys do not wait for new shapes alone.
    pub fn is_waiting(&self) -> bool {
        let drawn = self.drawn.as_ref();
        let is_drawn = |asked| drawn.is_some_and(|drawn| drawn.request.has_boxes_of(asked));
        self.asked.as_ref().is_some_and(|asked| !is_drawn(asked))
    }

    /// A pane for the next model, in which the selection keeps its place on the screen.
    pub fn remapped(&self) -> Self {
        Self {
            anchor: self.place_of_selection(),
            ..Self::default()
        }
    }

    fn place_of_selection(&self) -> Option<Cell> {
        Some(self.element()?.title(self.drawing()?).at - self.origin)
    }

    pub fn refresh(
        &mut self,
        tree: &mut Tree,
        readings: Option<&Arc<Readings>>,
        room: Rect,
        cx: &mut Context<'_>,
    ) {
        let wanted = Draw::of(tree, readings, cx.session(), Window::columns_in(room));
        if self.asked.as_ref() != Some(&wanted) {
            self.asked = Some(wanted.clone());
            cx.run(wanted);
        }
        if std::mem::replace(&mut self.room, room) != room {
            self.show_selection(room);
        }
        if self.is_waiting() || self.follows(tree) {
            return;
        }
        self.follow(tree, 0, cx.model());
        self.show_selection(room);
        if let Some((drawing, element)) = self.selected()
            && let Some(item) = element.item(drawing)
            && matches!(tree.place(), Place::Section(..) | Place::Metadata(_))
        {
            tree.reveal(item, room.height.into());
        }
    }

    pub fn receive(&mut self, result: &mut JobResult, tree: &Tree, room: Rect, model: &Model) {
        let Some((drawn, asked)) = result.take::<Drawn>().zip(self.asked.as_ref()) else {
            return;
        };
        if !drawn.request.has_boxes_of(asked) {
            return;
        }
        let (mut ordinal, mut anchor) = (0, self.anchor.take());
        if self.follows(tree)
            && let Some((drawing, element)) = self.selected()
        {
            ordinal = element.ordinal(drawing);
            anchor = self.place_of_selection();
        }

        self.drawn = Some(drawn);
        self.selection = None;
        let Some(anchor) = anchor else {
            self.origin = self.window(room).map_or(Cell::default(), Window::at_top);
            return;
        };
        self.follow(tree, ordinal, model);
        if let Some(now) = self.place_of_selection() {
            self.origin = self.origin + now - anchor;
        }
    }

    fn follows(&self, tree: &Tree) -> bool {
        self.selection.map(|selection| selection.item) == Some(tree.selected())
    }

    /// Takes over the tree's selection. `ordinal` picks among the elements of one item.
    fn follow(&mut self, tree: &Tree, ordinal: usize, model: &Model) {
        let item = tree.selected();
        let element = self.drawing().and_then(|drawing| {
            let outline = tree.outline();
            let mut ancestry = outline.ancestry(proxy_item(outline, item, model));
            let found = ancestry.find_map(|item| Element::of_item(drawing, item, ordinal));
            found.or_else(|| Element::first(drawing))
        });
        self.selection = Some(Selection { item, element });
    }

    fn show_selection(&mut self, room: Rect) {
        self.origin = self.window(room).map_or(self.origin, Window::uncut);
        if let Some((window, (drawing, element))) = self.window(room).zip(self.selected()) {
            self.origin = window.showing(element.handle(drawing));
        }
    }

    fn select(&mut self, element: Element, tree: &mut Tree, room: Rect) {
        if let Some(item) = self.drawing().and_then(|drawing| element.item(drawing)) {
            tree.reveal(item, room.height.into());
        }
        self.selection = Some(Selection {
            item: tree.selected(),
            element: Some(element),
        });
    }
}

/// A weight has no box, so its first reader stands for it.
fn proxy_item(outline: &Outline, item: usize, model: &Model) -> usize {
    let Place::Initializer(weight) = outline.place(item) else {
        return item;
    };
    let readers = std::iter::successors(model.value(weight).consumers().next(), |(reader, _)| {
        reader.writes().next()?.consumers().next()
    });
    let shown = readers
        .take(8)
        .map(|(reader, _)| reader.id())
        .find(|&reader| !outline.structure.plumbing.hides(reader));
    shown.map_or(item, |reader| outline.item_of_node(reader))
}
