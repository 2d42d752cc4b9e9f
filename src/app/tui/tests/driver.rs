//! Drives the explorer by key sequence. Jobs run at once, on the test's own thread.

use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::layout::Size;

use crate::app::model_file::ModelFile;
use crate::app::tui::editing::jobs::Done::Written;
use crate::app::tui::event::{Effect, Event};
use crate::app::tui::jobs::{Done, Job, Opened};
use crate::app::tui::state::{Explorer, State};
use crate::app::tui::{Options, update, view};
use crate::{Error, Loader};

pub struct Driver {
    pub state: State,
    pub copied: Option<String>,
    pub quit: bool,
    pub writes_nothing: bool,
}

pub fn key(name: &str) -> KeyEvent {
    let (modifiers, name) = match name.split_once('-').filter(|(_, name)| !name.is_empty()) {
        Some(("Ctrl", name)) => (KeyModifiers::CONTROL, name),
        Some(("Alt", name)) => (KeyModifiers::ALT, name),
        Some(("Shift", name)) => (KeyModifiers::SHIFT, name),
        _ => (KeyModifiers::NONE, name),
    };
    use KeyCode::*;
    let code = match name {
        "Tab" if modifiers == KeyModifiers::SHIFT => BackTab,
        "PgDn" => PageDown,
        "PgUp" => PageUp,
        "F1" => F(1),
        "F2" => F(2),
        _ => [Enter, Esc, Tab, Up, Down, Left, Right, Home, End, Backspace]
            .into_iter()
            .find(|code| format!("{code:?}") == name)
            .unwrap_or(Char(name.chars().next().unwrap())),
    };
    KeyEvent::new(code, modifiers)
}

impl Driver {
    pub fn loading(width: u16, height: u16) -> Self {
        Self {
            state: State::new(
                Options {
                    request: ModelFile {
                        path: "model.onnx".into(),
                        ..ModelFile::default()
                    },
                    ..Options::default()
                },
                Size::new(width, height),
            ),
            copied: None,
            quit: false,
            writes_nothing: false,
        }
    }

    pub fn load(&mut self, path: &str) -> &mut Self {
        self.send(Event::Opened(Ok((
            Opened::new(Loader::new().load_path(path).unwrap()).into(),
            None,
        ))))
    }

    pub fn open(path: &str, width: u16, height: u16) -> Self {
        let mut driver = Self::loading(width, height);
        driver.load(path);
        driver
    }

    /// As the command line does it, so that the files can be read again.
    pub fn open_with(path: &Path, other: Option<&Path>, width: u16, height: u16) -> Self {
        let mut driver = Self::loading(width, height);
        driver.state.options.request.path = path.into();
        driver.state.options.other = other.map(Into::into);
        driver.carry_out([Effect::Load]);
        driver
    }

    pub fn send(&mut self, event: Event) -> &mut Self {
        let effects = update::update(&mut self.state, event);
        self.carry_out(effects)
    }

    pub fn carry_out(&mut self, effects: impl IntoIterator<Item = Effect>) -> &mut Self {
        let mut pending: std::collections::VecDeque<_> = effects
            .into_iter()
            .map(|effect| (self.state.epoch(), effect))
            .collect();
        while let Some((epoch, effect)) = pending.pop_front() {
            let options = &self.state.options;
            let event = match effect {
                Effect::Load => Some(Event::Opened(Opened::load(
                    &options.request,
                    options.other.as_deref(),
                    &|_| {},
                ))),
                Effect::Run(Job::Write(_)) if self.writes_nothing => Some(Event::Done(
                    epoch,
                    Done::Editing(Written(Err(Error::io("disk full")))),
                )),
                Effect::Run(job) => job
                    .perform(&|| false, &|_| {})
                    .map(|done| Event::Done(epoch, done)),
                Effect::Copy(text) => {
                    self.copied = Some(text);
                    None
                }
                Effect::Quit(_) => {
                    self.quit = true;
                    None
                }
                Effect::Suspend | Effect::Fail(_) => None,
            };
            let effects = event
                .map(|event| update::update(&mut self.state, event))
                .unwrap_or_default();
            pending.extend(
                effects
                    .into_iter()
                    .map(|effect| (self.state.epoch(), effect)),
            );
        }
        self
    }

    /// Characters are typed as they are, and `{Enter}` is a named key.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for (index, part) in keys.split(['{', '}']).enumerate() {
            let names = if index % 2 == 1 {
                vec![part.to_owned()]
            } else {
                part.chars().map(String::from).collect()
            };
            for name in names {
                self.send(Event::Key(key(&name)));
            }
        }
        self
    }

    pub fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) -> &mut Self {
        self.send(Event::Mouse(MouseEvent {
            kind,
            column,
            row,
            modifiers: KeyModifiers::NONE,
        }))
    }

    pub fn explorer(&self) -> &Explorer {
        self.state.explorer.as_ref().unwrap()
    }

    pub fn selected(&self) -> String {
        self.explorer().full_name(self.explorer().tree.kind())
    }

    pub fn buffer(&self) -> ratatui::buffer::Buffer {
        let mut terminal = Terminal::new(TestBackend::new(
            self.state.size.width,
            self.state.size.height,
        ))
        .unwrap();
        terminal
            .draw(|frame| view::draw(frame, &self.state))
            .unwrap();
        terminal.backend().buffer().clone()
    }

    pub fn screen(&self) -> String {
        let buffer = self.buffer();
        let rows = buffer
            .content
            .chunks(usize::from(self.state.size.width).max(1));
        crate::base::text::join(
            rows.map(|row| {
                row.iter()
                    .map(|cell| cell.symbol())
                    .collect::<String>()
                    .trim_end()
                    .to_owned()
            }),
            "\n",
        )
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        assert!(
            self.screen().contains(text),
            "no {text:?} in\n{}",
            self.screen()
        );
        self
    }
}
