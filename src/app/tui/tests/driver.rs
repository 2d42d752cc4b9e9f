//! Drives the explorer by key sequence. Jobs run at once, on the test's own thread.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;

use crate::Error;
use crate::app::model_file::ModelFile;
use crate::app::tui::Options;
use crate::app::tui::runtime::{Effect, Event, Input, JobResult, Program};
use crate::app::tui::session::{Session, Write, Writing};
use crate::app::tui::shell::Explorer;
use crate::engine::Runner;
use crate::inspect::outline::Subject;
use crate::run::{self, tests::stand_in::StandIn};

pub struct Driver {
    explorer: Explorer,
    size: Size,
    /// Holds the folder of a copied model.
    folder: Option<tempfile::TempDir>,
    pub copied: Option<String>,
    pub quit: bool,
    pub writes_nothing: bool,
    /// Jobs wait until they are released.
    pub holds_jobs: bool,
    held: Vec<Effect>,
}

pub fn key(name: &str) -> KeyEvent {
    use KeyCode::*;
    let (modifiers, name) = match name.split_once('-').filter(|(_, name)| !name.is_empty()) {
        Some(("Ctrl", name)) => (KeyModifiers::CONTROL, name),
        Some(("Alt", name)) => (KeyModifiers::ALT, name),
        Some(("Shift", name)) => (KeyModifiers::SHIFT, name),
        _ => (KeyModifiers::NONE, name),
    };
    let named = [Enter, Esc, Tab, Up, Down, Left, Right, Home, End, Backspace];
    let code = match name {
        "Tab" if modifiers == KeyModifiers::SHIFT => BackTab,
        "Space" => Char(' '),
        "PgDn" => PageDown,
        "PgUp" => PageUp,
        "F1" => F(1),
        "F2" => F(2),
        _ => named
            .into_iter()
            .find(|code| format!("{code:?}") == name)
            .unwrap_or(Char(name.chars().next().unwrap())),
    };
    KeyEvent::new(code, modifiers)
}

pub fn options(path: impl AsRef<Path>) -> Options {
    Options {
        model: ModelFile {
            path: path.as_ref().into(),
            ..ModelFile::default()
        },
        runner: Runner(|models, request, watch, feeder| {
            let watch = |at| watch(Some(at));
            Ok(run::perform(
                models,
                &request,
                &StandIn::default(),
                &watch,
                feeder,
            ))
        }),
        ..Options::default()
    }
}

impl Driver {
    /// Nothing is read until it is started.
    pub fn new(options: Options, width: u16, height: u16) -> Self {
        let size = Size::new(width, height);
        Self {
            explorer: Explorer::new(options, size),
            size,
            folder: None,
            copied: None,
            quit: false,
            writes_nothing: false,
            holds_jobs: false,
            held: Vec::new(),
        }
    }

    pub fn start(&mut self) -> &mut Self {
        let effects = self.explorer.start();
        self.carry_out(effects)
    }

    pub fn started(options: Options, width: u16, height: u16) -> Self {
        let mut driver = Self::new(options, width, height);
        driver.start();
        driver
    }

    pub fn open_with(path: &Path, other: Option<&Path>, width: u16, height: u16) -> Self {
        Self::started(
            Options {
                other: other.map(Into::into),
                ..options(path)
            },
            width,
            height,
        )
    }

    /// Opens a copy of the model, called `model.onnx`, which may be changed.
    pub fn open(model: &str, width: u16, height: u16) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.onnx");
        std::fs::copy(model, &path).unwrap();
        Self {
            folder: Some(folder),
            ..Self::started(options(path), width, height)
        }
    }

    /// A file beside the copied model.
    pub fn file(&self, name: &str) -> std::path::PathBuf {
        self.folder.as_ref().unwrap().path().join(name)
    }

    pub fn send(&mut self, event: Event) -> &mut Self {
        if let Event::Resize(size) = event {
            self.size = size;
        }
        let effects = self.explorer.update(event);
        self.carry_out(effects)
    }

    fn carry_out(&mut self, effects: Vec<Effect>) -> &mut Self {
        let mut pending = VecDeque::from(effects);
        while let Some(effect) = pending.pop_front() {
            let sent = RefCell::new(Vec::new());
            let send = |result| sent.borrow_mut().push(result);
            match effect {
                Effect::Run(_) if self.holds_jobs => self.held.push(effect),
                Effect::Run(task) if self.writes_nothing && task.is::<Write>() => {
                    send(JobResult::new(Writing::Failed(Error::io("disk full"))));
                }
                Effect::Run(task) => task.perform(&|| false, &send),
                Effect::Copy(text) => self.copied = Some(text),
                Effect::Exit(_) => self.quit = true,
                Effect::Fail(message) => panic!("{message}"),
                Effect::Watch(_) | Effect::Suspend => {}
            }
            for result in sent.take() {
                pending.extend(self.explorer.update(Event::JobResult(result)));
            }
        }
        self
    }

    pub fn release_jobs(&mut self) -> &mut Self {
        self.holds_jobs = false;
        let held = std::mem::take(&mut self.held);
        self.carry_out(held)
    }

    /// Characters are typed as they are, and `{Enter}` is a named key.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for (index, part) in keys.split(['{', '}']).enumerate() {
            let is_named = index % 2 == 1;
            let names = if is_named {
                vec![part.to_owned()]
            } else {
                part.chars().map(String::from).collect()
            };
            for name in names {
                self.send(Event::Input(Input::Key(key(&name))));
            }
        }
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.send(Event::Input(Input::Paste(text.into())))
    }

    pub fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) -> &mut Self {
        self.send(Event::Input(Input::Mouse(MouseEvent {
            kind,
            column,
            row,
            modifiers: KeyModifiers::NONE,
        })))
    }

    pub fn file_changed(&mut self) -> &mut Self {
        self.send(Event::FileChanged(
            self.session().files().model.path.clone(),
        ))
    }

    pub fn session(&self) -> &Session {
        self.explorer.workspace().unwrap().session()
    }

    /// The name of the node or the value that is selected in the graph.
    pub fn selected(&self) -> String {
        let model = self.session().model();
        match self
            .explorer
            .workspace()
            .unwrap()
            .home()
            .subject(self.session())
            .unwrap()
        {
            Subject::Node(node) => model.node(node).label().into(),
            Subject::Value(value) => model.value(value).name().into(),
        }
    }

    pub fn buffer(&self) -> Buffer {
        let mut terminal =
            Terminal::new(TestBackend::new(self.size.width, self.size.height)).unwrap();
        terminal.draw(|frame| self.explorer.draw(frame)).unwrap();
        terminal.backend().buffer().clone()
    }

    pub fn screen(&self) -> String {
        let buffer = self.buffer();
        let rows = buffer.content.chunks(usize::from(self.size.width).max(1));
        let lines = rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>());
        crate::base::text::join(lines.map(|line| line.trim_end().to_owned()), "\n")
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
