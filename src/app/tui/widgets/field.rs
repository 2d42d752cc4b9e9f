//! A one-line text field.

use std::path::{Path, PathBuf};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};

use super::area::below;
use super::panel::{lines, wrapped};
use super::theme::{ACCENT, DIM, ERROR, PLAIN, SELECTED};
use crate::base::text::{clip, clip_start, width};

const MAX_CHARACTERS: usize = 4096;
const MAX_ERROR_LINES: usize = 6;

#[derive(Default)]
pub struct Field {
    input: Input,
    /// The text has been touched since the field was entered, so typing no longer replaces it.
    pub editing: bool,
    pub error: Option<String>,
}

/// The usual keys that tui-input leaves out.
fn readline(key: KeyEvent) -> Option<InputRequest> {
    Some(match (key.modifiers, key.code) {
        (KeyModifiers::CONTROL, KeyCode::Char('d')) => InputRequest::DeleteNextChar,
        (KeyModifiers::ALT, KeyCode::Char('b') | KeyCode::Left) => InputRequest::GoToPrevWord,
        (KeyModifiers::ALT, KeyCode::Char('f') | KeyCode::Right) => InputRequest::GoToNextWord,
        (KeyModifiers::ALT, KeyCode::Char('d')) => InputRequest::DeleteNextWord,
        _ => return None,
    })
}

impl Field {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            input: Input::new(text.into()),
            ..Self::default()
        }
    }

    pub fn text(&self) -> &str {
        self.input.value()
    }

    /// The text as the name of a file, where `~` is the home folder.
    pub fn path(&self) -> Option<PathBuf> {
        let typed = self.text().trim();
        if typed.is_empty() {
            return None;
        }
        match (Path::new(typed).strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => Some(home.join(rest)),
            _ => Some(typed.into()),
        }
    }

    /// Returns whether the text changed.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        let before = self.text().to_owned();
        if let Some(request) = readline(key).or_else(|| to_input_request(&Event::Key(key))) {
            self.request(request);
        }
        self.text() != before
    }

    pub fn paste(&mut self, text: &str) {
        for c in text.trim().chars().take(MAX_CHARACTERS) {
            let c = if c.is_control() { ' ' } else { c };
            self.request(InputRequest::InsertChar(c));
        }
    }

    fn request(&mut self, request: InputRequest) {
        if let InputRequest::InsertChar(_) = request {
            if !self.editing {
                self.input.reset();
            }
            if self.text().len() >= MAX_CHARACTERS {
                return;
            }
        }
        self.editing = true;
        self.input.handle(request);
    }

    /// The error, for under a field in a box that is `columns` wide.
    pub fn error_lines(&self, columns: u16) -> Vec<Line<'static>> {
        let room = columns.saturating_sub(2).into();
        let errors = self.error.iter();
        let lines = errors.flat_map(|error| wrapped(error, 1, room, ERROR));
        lines.take(MAX_ERROR_LINES).collect()
    }

    /// Draws a field that has the focus and a line to itself.
    pub fn draw_alone(&self, frame: &mut Frame<'_>, area: Rect, placeholder: &str) {
        let row = FieldRow {
            label: Vec::new(),
            field: self,
            placeholder,
            columns: area.width.into(),
            is_active: true,
            remark: Span::default(),
        };
        row.draw(frame, area, 0);
    }
}

/// A field with what stands before and after it.
pub struct FieldRow<'a> {
    pub label: Vec<Span<'static>>,
    pub field: &'a Field,
    /// What an empty field means.
    pub placeholder: &'a str,
    /// The width of the field, with its brackets and its mark for an error.
    pub columns: usize,
    pub is_active: bool,
    pub remark: Span<'static>,
}

impl FieldRow<'_> {
    pub fn draw(self, frame: &mut Frame<'_>, area: Rect, line: usize) {
        let field = self.field;
        let room = self.columns.saturating_sub(3);
        let caret = field.text().char_indices().nth(field.input.cursor());
        let caret = caret.map_or(field.text().len(), |(at, _)| at);
        let (head, tail) = field.text().split_at(caret);
        let head = clip_start(head, room.saturating_sub(1));
        let text = if self.is_active {
            clip(&format!("{head}{tail}"), room)
        } else {
            clip(field.text(), room)
        };

        let content = if text.is_empty() {
            Span::styled(clip(self.placeholder, room), DIM)
        } else if field.error.is_some() {
            Span::styled(text, ERROR)
        } else if self.is_active && !field.editing {
            // What typing will replace looks selected.
            Span::styled(text, SELECTED)
        } else {
            Span::styled(text, PLAIN)
        };
        let gap = Span::raw(" ".repeat(room.saturating_sub(width(&content.content))));
        let brackets = ["[", "]"].map(|bracket| if self.is_active { bracket } else { " " });
        let [open, close] = brackets.map(|bracket| Span::styled(bracket, ACCENT));
        let mark = Span::styled(if field.error.is_some() { "!" } else { " " }, ERROR);

        let mut spans = self.label;
        let label_width: usize = spans.iter().map(|span| width(&span.content)).sum();
        spans.extend([open, content, gap, close, mark, self.remark]);
        lines(frame, below(area, line), [spans.into()]);

        let caret = label_width + 1 + width(&head);
        if self.is_active && caret < area.width.into() && line < area.height.into() {
            frame.set_cursor_position((area.x + caret as u16, area.y + line as u16));
        }
    }
}
