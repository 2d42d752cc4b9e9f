//! A framed pane, and the lines in it.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear};

use super::area::{cut_bottom, cut_top, inside};
use super::cursor::Cursor;
use super::fold_list::{self, FoldList};
use super::theme::{ACCENT, DIM, SELECTED, STRONG};
use crate::base::text::{clip, wrap};

#[derive(Clone, Copy)]
pub struct Panel {
    pub area: Rect,
    pub focused: bool,
}

/// What the border says: a title at the top, and a note at the bottom.
#[derive(Clone, Copy)]
pub struct Labels<'a> {
    pub title: &'a str,
    pub note: &'a str,
}

impl<'a> Labels<'a> {
    pub fn new(title: &'a str, note: &'a str) -> Self {
        Self { title, note }
    }
}

impl<'a> From<&'a str> for Labels<'a> {
    fn from(title: &'a str) -> Self {
        Self { title, note: "" }
    }
}

impl<'a> From<&'a String> for Labels<'a> {
    fn from(title: &'a String) -> Self {
        title.as_str().into()
    }
}

impl Panel {
    pub fn focused(area: Rect) -> Self {
        Self {
            area,
            focused: true,
        }
    }

    pub fn room(self) -> Rect {
        inside(self.area)
    }

    pub fn width(self) -> usize {
        self.room().width.into()
    }

    pub fn height(self) -> usize {
        self.room().height.into()
    }

    /// Draws the border, and returns the room inside.
    pub fn frame<'a>(self, frame: &mut Frame<'_>, labels: impl Into<Labels<'a>>) -> Rect {
        let Labels { title, note } = labels.into();
        let label = |text: &str, style: Style| {
            let clipped = clip(text, self.width().saturating_sub(2));
            let padding = if text.is_empty() { "" } else { " " };
            Line::styled(format!("{padding}{clipped}{padding}"), style)
        };
        let (border_type, border_style) = if self.focused {
            (BorderType::Thick, ACCENT)
        } else {
            (BorderType::Rounded, DIM)
        };
        let border = Block::bordered()
            .border_type(border_type)
            .border_style(border_style)
            .title(label(title, STRONG.remove_modifier(Modifier::DIM)))
            .title_bottom(label(note, DIM).right_aligned());
        frame.render_widget(border, self.area);
        self.room()
    }

    /// Draws a framed list of `len` rows, making only those that show. In a long list, the position
    /// takes the note's place.
    pub fn list<'a>(
        self,
        frame: &mut Frame<'_>,
        labels: impl Into<Labels<'a>>,
        cursor: Cursor,
        len: usize,
        row: impl Fn(usize) -> Line<'static>,
    ) {
        let Labels { title, note } = labels.into();
        let position = cursor.position(len, self.height());
        let note = if position.is_empty() { note } else { &position };
        let room = self.frame(frame, Labels { title, note });

        let window = cursor.window(len, self.height());
        lines(frame, room, window.clone().map(row));
        if self.focused && window.contains(&cursor.index) {
            select(frame, room, cursor.index - window.start);
        }
    }

    /// Draws lines that are made already, as a list.
    pub fn text<'a>(
        self,
        frame: &mut Frame<'_>,
        labels: impl Into<Labels<'a>>,
        cursor: Cursor,
        lines: &[Line<'static>],
    ) {
        self.list(frame, labels, cursor, lines.len(), |row| lines[row].clone());
    }

    /// Draws a framed list that folds. `text` gets a row, and the columns that are left for it.
    pub fn fold_list(
        self,
        frame: &mut Frame<'_>,
        title: &str,
        list: &dyn FoldList,
        text: impl Fn(usize, usize) -> Line<'static>,
    ) {
        let note = &list.cursor().position(list.row_count(), self.height());
        let area = self.frame(frame, Labels { title, note });
        fold_list::render(frame, Self { area, ..self }, list, |visible| {
            text(visible.row, self.width().saturating_sub(visible.margin()))
        });
    }

    /// Draws a pane that holds only a message.
    pub fn message(self, frame: &mut Frame<'_>, title: &str, text: &str, style: Style) {
        let room = self.frame(frame, title);
        lines(frame, room, wrapped(text, 1, self.width(), style));
    }
}

/// Draws a box at the foot of `body`, with room for `height` lines above `footer`, and returns that
/// room.
pub fn draw_dialog<'a>(
    frame: &mut Frame<'_>,
    body: Rect,
    labels: impl Into<Labels<'a>>,
    height: usize,
    footer: Vec<Line<'static>>,
) -> Rect {
    let (_, area) = cut_bottom(body, (height + footer.len() + 2) as u16);
    frame.render_widget(Clear, area);
    let (room, rest) = cut_top(Panel::focused(area).frame(frame, labels), height as u16);
    lines(frame, rest, footer);
    room
}

pub fn lines(frame: &mut Frame<'_>, area: Rect, lines: impl IntoIterator<Item = Line<'static>>) {
    for (row, line) in area.rows().zip(lines) {
        frame.render_widget(line, row);
    }
}

pub fn draw_line(frame: &mut Frame<'_>, area: Rect, text: impl Into<String>, style: Style) {
    lines(frame, area, [Line::styled(text.into(), style)]);
}

pub fn select(frame: &mut Frame<'_>, area: Rect, line: usize) {
    if let Some(row) = area.rows().nth(line) {
        frame.buffer_mut().set_style(row, SELECTED);
    }
}

pub fn wrapped(
    text: &str,
    indent: usize,
    width: usize,
    style: Style,
) -> impl Iterator<Item = Line<'static>> + use<> {
    let lines = wrap(text, width.saturating_sub(indent)).into_iter();
    lines.map(move |line| Span::raw(" ".repeat(indent)) + Span::styled(line, style))
}
