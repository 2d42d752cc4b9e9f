//! The keys and the mouse in the drawing.

use ratatui::layout::Rect;

use super::element::Element;
use super::{DrawingPane, minimap, xy};
use crate::app::tui::component::Gesture;
use crate::app::tui::keys::common::ENTER;
use crate::app::tui::keys::{Keys, bind};
use crate::app::tui::tabs::graph::tree::Tree;
use crate::app::tui::widgets::cursor::Motion;
use crate::app::tui::widgets::fold_list::FoldList;
use crate::inspect::drawing::Cell;

/// The columns of one step sideways.
const STRIDE: i32 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Move {
    Down,
    Up,
    Left,
    Right,
    Close,
    Pan(i32, i32),
}

pub const KEYS: Keys = Keys {
    title: "Drawing",
    bindings: &[
        bind(
            &[
                ("Down", &Move::Down),
                ("Up", &Move::Up),
                ("j", &Move::Down),
                ("k", &Move::Up),
            ],
            "Follow an edge",
        ),
        bind(
            &[("Left", &Move::Left), ("h", &Move::Left)],
            "Go to the box on the left, or else to the frame around",
        ),
        bind(
            &[("Right", &Move::Right), ("l", &Move::Right)],
            "Go to the box on the right, or else open the scope",
        ),
        bind(ENTER, "Open or close the scope").hint("open"),
        bind(
            &[("-", &Move::Close)],
            "Close the frame around the selection",
        )
        .hint("close"),
        bind(
            &[
                ("H", &Move::Pan(-STRIDE, 0)),
                ("J", &Move::Pan(0, 3)),
                ("K", &Move::Pan(0, -3)),
                ("L", &Move::Pan(STRIDE, 0)),
            ],
            "Pan, as dragging and the wheel do",
        ),
    ],
};

impl DrawingPane {
    pub fn step(&mut self, step: Move, tree: &mut Tree, room: Rect) {
        let Some((drawing, here)) = self.selected() else {
            return;
        };
        let next = match step {
            Move::Pan(x, y) => return self.pan(Cell { x, y }, room),
            Move::Down => here.below(drawing),
            Move::Up => here.above(drawing),
            Move::Left => here.beside(drawing, -1).or(here.enclosing(drawing)),
            Move::Right => here.beside(drawing, 1),
            Move::Close if matches!(here, Element::Frame(_)) => Some(here),
            Move::Close => here.enclosing(drawing),
        };
        if let Some(next) = next {
            self.select(next, tree, room);
            self.show_selection(room);
        }
        let opens = step == Move::Right && next.is_none() && !tree.is_open(tree.selected());
        if opens || step == Move::Close && next.is_some() {
            tree.toggle(room.height.into());
        }
    }

    fn pan(&mut self, by: Cell, room: Rect) {
        if let Some(window) = self.window(room) {
            self.origin = window.panned(by);
        }
    }

    /// The wheel only pans. A page takes the selection along.
    pub fn go(&mut self, motion: Motion, tree: &mut Tree, room: Rect) {
        let Some((drawing, here)) = self.selected() else {
            return;
        };
        let mut by = Cell::default();
        let next = match motion {
            Motion::By(rows) => {
                return self.pan(xy(0, rows as i32), room);
            }
            Motion::HalfPages(halves) => {
                by.y = halves as i32 * i32::from(room.height / 2).max(1);
                Element::nearest(drawing, here.handle(drawing).centre() + by)
            }
            Motion::To(0) => Element::first(drawing),
            Motion::To(_) => Element::last(drawing),
            Motion::Click(_) => None,
        };
        if let Some(next) = next {
            self.pan(by, room);
            self.select(next, tree, room);
            self.show_selection(room);
        }
    }

    /// Returns whether it was a click on what was selected already.
    pub fn handle_gesture(&mut self, gesture: Gesture, tree: &mut Tree, room: Rect) -> bool {
        let Some((drawing, window)) = self.drawing().zip(self.window(room)) else {
            return false;
        };
        match gesture {
            Gesture::Sideways(steps) => self.pan(xy(steps * STRIDE, 0), room),
            Gesture::Drag(at) if let Some(drag_start) = self.drag_start => {
                self.drag_start = Some(at);
                self.pan(window.cell_at(drag_start) - window.cell_at(at), room);
            }
            Gesture::Press(at) | Gesture::Drag(at)
                if let Some(cell) = minimap::cell_at(drawing, window, at) =>
            {
                self.drag_start = None;
                self.origin = window.centred_on(cell);
            }
            Gesture::Press(at) => {
                let element = Element::at(drawing, window.cell_at(at));
                self.drag_start = Some(at);
                if window.area.contains(at)
                    && let Some(element) = element
                {
                    let was_selected = self.element() == Some(element);
                    self.select(element, tree, room);
                    return was_selected;
                }
            }
            Gesture::Drag(_) => {}
        }
        false
    }
}
