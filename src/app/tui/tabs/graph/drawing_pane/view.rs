//! Paints the window of the drawing, with its marks and its selection.

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::style::Style;

use super::element::Element;
use super::window::Window;
use super::{minimap, xy};
use crate::app::tui::keys;
use crate::app::tui::session::Session;
use crate::app::tui::tabs::graph::marks::first_mark;
use crate::app::tui::tabs::graph::{self, GraphTab, SwitchView, border};
use crate::app::tui::widgets::fold_list::{FoldAction, Preset};
use crate::app::tui::widgets::panel::{Panel, lines, wrapped};
use crate::app::tui::widgets::theme::{self, ACCENT, DIM, MATCH, PLAIN, SELECTED, WARNING};
use crate::base::text::width;
use crate::inspect::drawing::{BoxStyle, Canvas, Drawing, Ink, PlacedText, Rect, TooLarge};
use crate::inspect::search::Query;

pub fn draw(frame: &mut Frame<'_>, panel: Panel, tab: &GraphTab, session: &Session) {
    let pane = &tab.drawing;
    let state = pane.is_waiting().then(|| "laying out…".into());
    let room = border::draw(frame, panel, tab, session, 0, state.unwrap_or_default());
    let (drawing, window) = match pane.outcome() {
        Some(Ok(drawing)) => (drawing, Window::new(drawing, pane.origin, room)),
        Some(Err(too_large)) => {
            let advice = wrapped(&advice(too_large), 1, panel.width(), WARNING);
            return lines(frame, room, advice);
        }
        None => return,
    };
    let mut painter = Painter {
        buffer: frame.buffer_mut(),
        drawing,
        window,
    };
    painter.cells(pane.element());
    painter.marks(tab, session);
    if let Some(element) = pane.element() {
        painter.restyle(element.title(drawing).rect(), SELECTED);
    }
    minimap::draw(frame.buffer_mut(), drawing, window);
}

fn advice(failure: TooLarge) -> String {
    let folded = keys::name(FoldAction::All(Preset::Initial));
    let outline = graph::KEYS.name(SwitchView);
    format!(
        "\nNot drawn: {failure}.\n\nPress {folded} for the folded view, or {outline} for the \
         outline, which has no limit."
    )
}

struct Painter<'a> {
    buffer: &'a mut Buffer,
    drawing: &'a Drawing,
    window: Window,
}

impl Painter<'_> {
    /// The selection's border and lines stand out.
    fn cells(&mut self, element: Option<Element>) {
        let is_own_line = match element {
            Some(Element::Box(id)) => Some(self.drawing.lines_of(id)),
            _ => None,
        };
        let style = |ink| match ink {
            Ink::Border(id) if element == Some(Element::Box(id)) => ACCENT,
            Ink::Frame(id) if element == Some(Element::Frame(id)) => ACCENT,
            Ink::Line(_) if is_own_line.as_ref().is_some_and(|is_own| is_own(ink)) => ACCENT,
            Ink::Border(id) if self.drawing.boxes[id].look == BoxStyle::Layer => {
                theme::tone(self.drawing.boxes[id].tone())
            }
            Ink::Text(tone) => theme::tone(tone),
            Ink::Frame(_) => DIM,
            Ink::Blank | Ink::Line(_) | Ink::Border(_) => PLAIN,
        };
        let canvas = Canvas::paint(self.drawing, self.window.view);
        for (at, glyph) in self.window.area.positions().zip(canvas.rows().flatten()) {
            if !glyph.symbol.is_empty() {
                self.buffer[at]
                    .set_symbol(glyph.symbol)
                    .set_style(style(glyph.ink));
            }
        }
    }

    /// Problems and shapes are marked on the left of a box, and differences on its right.
    fn marks(&mut self, tab: &GraphTab, session: &Session) {
        let query = session.matches().query();
        let view = self.window.view;
        let boxes = self.drawing.boxes.iter();
        for drawn in boxes.filter(|drawn| drawn.rect.meets(view)) {
            let Some(item) = drawn.item else { continue };
            let marks = tab.marks_of(item, session);
            let left = first_mark(marks.problem, marks.shape);
            let right = marks.difference;
            for (mark, x) in [(left, drawn.rect.x - 1), (right, drawn.rect.right())] {
                if let Some(at) = self.window.position_of(xy(x, drawn.title.at.y)) {
                    self.buffer[at]
                        .set_symbol(&mark.content)
                        .set_style(mark.style);
                }
            }
            if let Some(query) = &query {
                self.matches(&drawn.title, query);
            }
        }
    }

    fn matches(&mut self, title: &PlacedText, query: &Query) {
        let text = title.text();
        let marked = query.highlights(&text);
        for (index, (start, _)) in text.char_indices().enumerate() {
            if marked.contains(&index) {
                let at = title.at + xy(width(&text[..start]) as i32, 0);
                self.restyle(Rect::at(at, 1, 1), MATCH);
            }
        }
    }

    fn restyle(&mut self, row: Rect, style: Style) {
        for at in (row.x..row.right()).filter_map(|x| self.window.position_of(xy(x, row.y))) {
            self.buffer[at].set_style(style);
        }
    }
}
