//! The pieces that panes are drawn from.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};

use crate::app::tui::cursor::Cursor;
use crate::app::tui::field::Field;
use crate::app::tui::layout;
use crate::base::text::{clip, clip_start, grouped, pad, printable, width};
use crate::inspect::search::Query;

use crate::app::tui::theme::{ACCENT, DIM, ERROR, MATCH, PLAIN, SELECTED, STRONG};

#[derive(Clone, Copy)]
pub struct Panel {
    pub area: Rect,
    pub focused: bool,
}

impl Panel {
    pub fn room(self) -> Rect {
        layout::inside(self.area)
    }

    pub fn width(self) -> usize {
        self.room().width.into()
    }

    pub fn height(self) -> usize {
        self.room().height.into()
    }

    /// Draws the border, with a title at the top and a note at the bottom, and returns the room inside.
    pub fn frame(self, frame: &mut Frame<'_>, title: &str, note: &str) -> Rect {
        let label = |text: &str, style: Style| {
            Line::styled(
                if text.is_empty() {
                    String::new()
                } else {
                    format!(" {} ", clip(text, self.width().saturating_sub(2)))
                },
                style,
            )
        };
        let (border, style) = if self.focused {
            (BorderType::Thick, ACCENT)
        } else {
            (BorderType::Rounded, DIM)
        };
        let title = label(title, STRONG.remove_modifier(Modifier::DIM));
        frame.render_widget(
            Block::bordered()
                .border_type(border)
                .border_style(style)
                .title(title)
                .title_bottom(label(note, DIM).right_aligned()),
            self.area,
        );
        self.room()
    }

    /// Draws a framed list of `len` rows, making only those that show.
    pub fn list(
        self,
        frame: &mut Frame<'_>,
        title: &str,
        cursor: Cursor,
        len: usize,
        row: impl Fn(usize) -> Line<'static>,
    ) {
        self.noted_list(frame, [title, ""], cursor, len, row);
    }

    /// The note shows unless the list is long enough to need its position there.
    pub fn noted_list(
        self,
        frame: &mut Frame<'_>,
        [title, note]: [&str; 2],
        cursor: Cursor,
        len: usize,
        row: impl Fn(usize) -> Line<'static>,
    ) {
        let window = cursor.window(len, self.height());
        let position = position(cursor, len, self.height());
        let room = self.frame(
            frame,
            title,
            if position.is_empty() { note } else { &position },
        );

        lines(frame, room, window.clone().map(row));
        if self.focused && window.contains(&cursor.index) {
            select(frame, room, cursor.index - window.start);
        }
    }
}

/// `3/120`, if the list is longer than its window.
pub fn position(cursor: Cursor, len: usize, height: usize) -> String {
    if len > height {
        format!("{}/{}", grouped((cursor.index + 1).min(len)), grouped(len))
    } else {
        String::new()
    }
}

pub fn lines(frame: &mut Frame<'_>, area: Rect, lines: impl IntoIterator<Item = Line<'static>>) {
    for (row, line) in area.rows().zip(lines) {
        frame.render_widget(line, row);
    }
}

pub fn select(frame: &mut Frame<'_>, area: Rect, row: usize) {
    if let Some(row) = area.rows().nth(row) {
        frame.buffer_mut().set_style(row, SELECTED);
    }
}

/// Exactly `columns` wide.
pub fn cell(text: &str, columns: usize, style: Style) -> Span<'static> {
    Span::styled(pad(&clip(text, columns), columns), style)
}

/// A type, exactly `columns` wide.
pub fn type_cell(text: &str, columns: usize, style: Style) -> Span<'static> {
    cell(&super::shorten::shortened(text, columns), columns, style)
}

/// A name, exactly `columns` wide, with the characters that match `query` marked.
pub fn name_cell(
    name: &str,
    columns: usize,
    style: Style,
    query: Option<&Query>,
) -> Vec<Span<'static>> {
    let whole = printable(name);
    let shown = clip_start(name, columns);
    let lost = whole.chars().count().saturating_sub(shown.chars().count());
    let marked = query
        .map(|query| query.highlights(&whole))
        .unwrap_or_default();
    let characters: Vec<_> = shown
        .chars()
        .enumerate()
        .map(|(at, c)| (marked.contains(&(at + lost)), c))
        .collect();
    let runs = characters.chunk_by(|a, b| a.0 == b.0);
    let spans = runs.map(|run| {
        Span::styled(
            run.iter().map(|&(_, c)| c).collect::<String>(),
            if run[0].0 { MATCH } else { style },
        )
    });
    spans
        .chain([Span::raw(" ".repeat(columns.saturating_sub(width(&shown))))])
        .collect()
}

/// A bar that fills `share` of `columns`, in eighths.
pub fn bar(share: f64, columns: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * columns as f64 * 8.0).round() as usize;
    pad(
        &("█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]),
        columns,
    )
}

/// A field, exactly `columns` wide, and the column of its caret.
pub fn field(
    field: &Field,
    placeholder: &str,
    columns: usize,
    active: bool,
) -> (Vec<Span<'static>>, u16) {
    let inner = columns.saturating_sub(3);
    let head = clip_start(field.head(), inner.saturating_sub(1));
    let text = if active {
        clip(
            &format!("{head}{}", &field.text()[field.head().len()..]),
            inner,
        )
    } else {
        clip(field.text(), inner)
    };
    let (text, style) = match (text.is_empty(), &field.error) {
        (true, _) => (clip(placeholder, inner), DIM),
        (_, Some(_)) => (text, ERROR),
        // What typing will replace looks selected.
        _ => (
            text,
            if active && !field.editing {
                SELECTED
            } else {
                PLAIN
            },
        ),
    };
    let [open, close] =
        if active { ["[", "]"] } else { [" ", " "] }.map(|bracket| Span::styled(bracket, ACCENT));
    let gap = " ".repeat(inner.saturating_sub(width(&text)));
    let mark = if field.error.is_some() { "!" } else { " " };
    (
        vec![
            open,
            Span::styled(text, style),
            Span::raw(gap),
            close,
            Span::styled(mark, ERROR),
        ],
        1 + width(&head) as u16,
    )
}

pub fn place_caret(frame: &mut Frame<'_>, area: Rect, column: usize, row: usize) {
    if column < area.width.into() && row < area.height.into() {
        frame.set_cursor_position((area.x + column as u16, area.y + row as u16));
    }
}

/// A field that has the focus and a line to itself.
pub fn entry(frame: &mut Frame<'_>, area: Rect, content: &Field, placeholder: &str) {
    let (spans, caret) = field(content, placeholder, area.width.into(), true);
    lines(frame, area, [spans.into()]);
    place_caret(frame, area, caret.into(), 0);
}
