//! A one-line text field.

use std::path::{Path, PathBuf};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::backend::crossterm::to_input_request;
use tui_input::{Input, InputRequest};

const MAX_CHARACTERS: usize = 4096;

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
        let path =
            Some(Path::new(self.text().trim())).filter(|path| !path.as_os_str().is_empty())?;
        Some(
            path.strip_prefix("~")
                .ok()
                .zip(std::env::home_dir())
                .map_or(path.into(), |(rest, home)| home.join(rest)),
        )
    }

    /// The text before the caret.
    pub fn head(&self) -> &str {
        let text = self.text();
        &text[..text
            .char_indices()
            .nth(self.input.cursor())
            .map_or(text.len(), |(at, _)| at)]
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

    /// Returns whether the text changed.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        let before = self.text().to_owned();
        if let Some(request) = readline(key).or_else(|| to_input_request(&Event::Key(key))) {
            self.request(request);
        }
        self.text() != before
    }

    pub fn paste(&mut self, text: &str) {
        let characters = text
            .trim()
            .chars()
            .take(MAX_CHARACTERS)
            .map(|c| if c.is_control() { ' ' } else { c });
        for c in characters {
            self.request(InputRequest::InsertChar(c));
        }
    }
}
