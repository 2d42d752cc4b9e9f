//! Before a model is open: the choice among a folder's models, and the progress of loading.

use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::{MouseButton, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::bars::{self, ScreenAreas};
use super::keymap;
use crate::app::folder::{self, Listed};
use crate::app::model_file::ModelFile;
use crate::app::tui::keys::common::{ENTER, J_K, QUIT};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::options::Options;
use crate::app::tui::runtime::{self, Effect, Input, Job, JobResult, Task, Watch, Worker};
use crate::app::tui::session::{CheckpointFile, Files, OpenModel, OtherModel, Session};
use crate::app::tui::widgets::area::inside;
use crate::app::tui::widgets::cells::{name_cell, progress};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::panel::{Panel, lines};
use crate::app::tui::widgets::theme::{DIM, PLAIN};
use crate::base::error::Result;
use crate::base::text::{byte_size, counted};
use crate::inspect::checkpoint::Checkpoint;

const SIZE_WIDTH: usize = 10;

const PICKER_KEYS: Keys = Keys {
    title: "Choosing a model",
    bindings: &[
        bind(J_K, "Move").hint("move"),
        bind(ENTER, "Open the model").hint("open"),
        QUIT,
    ],
};

pub struct Startup {
    /// What the command line names: a model, or a folder of them.
    given: PathBuf,
    /// The models to pick from, if `given` is a folder.
    offered: Vec<Listed>,
    cursor: Cursor,
    /// Why the last choice did not open.
    failure: Option<String>,
    /// The share of the file that has been read, once that has begun.
    progress: Option<f64>,
}

pub enum StartupStep {
    Wait,
    PickAgain,
    Fail(String),
    Open(Box<Session>, Watch),
}

impl Startup {
    pub fn new(options: &Options) -> Self {
        let given = options.model.path.clone();
        let offered = if given.is_dir() {
            folder::models(&given)
        } else {
            Vec::new()
        };
        Self {
            given,
            offered,
            cursor: Cursor::default(),
            failure: None,
            progress: None,
        }
    }

    pub fn is_picking(&self) -> bool {
        !self.offered.is_empty() && self.progress.is_none()
    }

    fn path(&self) -> &PathBuf {
        self.offered
            .get(self.cursor.index)
            .map_or(&self.given, |model| &model.path)
    }

    pub fn load(&mut self, options: &Options) -> Vec<Effect> {
        self.progress = Some(0.0);
        let model = ModelFile {
            path: self.path().clone(),
            ..options.model.clone()
        };
        let protected = options.rows.iter().chain(&options.background);
        let job = Load {
            model,
            other: options.other.clone(),
            protected: protected.cloned().collect(),
        };
        vec![Effect::Run(Task::new(job))]
    }

    pub fn pick(&mut self, input: &Input, screen: Rect, options: &Options) -> Vec<Effect> {
        let list = inside(ScreenAreas::of(screen).body);
        let Some(action) = picker_action(input, list) else {
            return Vec::new();
        };
        self.failure = None;
        if let Action::Move(motion) = action {
            self.cursor
                .go(motion, self.offered.len(), list.height.into());
        }
        match action {
            Action::Accept | Action::Sideways(1) | Action::Move(Motion::Click(_)) => {
                self.load(options)
            }
            _ => Vec::new(),
        }
    }

    pub fn receive(&mut self, mut result: JobResult) -> StartupStep {
        match result.take() {
            None => StartupStep::Wait,
            Some(Loading::Progress(share)) => {
                self.progress = Some(share);
                StartupStep::Wait
            }
            Some(Loading::Done(Ok(session), watch)) => StartupStep::Open(session, watch),
            Some(Loading::Done(Err(error), _)) if self.offered.is_empty() => {
                StartupStep::Fail(error.to_string())
            }
            Some(Loading::Done(Err(error), _)) => {
                self.failure = Some(error.cause().into());
                self.progress = None;
                StartupStep::PickAgain
            }
        }
    }

    pub fn draw(&self, frame: &mut Frame<'_>) {
        let areas = ScreenAreas::of(frame.area());
        if self.is_picking() {
            return self.draw_picker(frame, areas);
        }
        frame.render_widget(bars::title(self.path(), areas.header), areas.header);
        let loading = format!("  loading {}", progress(self.progress.unwrap_or(0.0), 30));
        lines(frame, areas.body, [Line::default(), loading.into()]);
        bars::draw_hints(frame, areas.footer, [&QUIT]);
    }

    fn draw_picker(&self, frame: &mut Frame<'_>, areas: ScreenAreas) {
        frame.render_widget(bars::title(&self.given, areas.header), areas.header);
        let panel = Panel::focused(areas.body);
        let count = self.offered.len();
        let name_width = panel.width().saturating_sub(SIZE_WIDTH + 2);
        panel.list(frame, &counted(count, "model"), self.cursor, count, |row| {
            let Listed { path, bytes } = &self.offered[row];
            let name = path.strip_prefix(&self.given).unwrap_or(path);
            let mut line = Line::from(" ");
            line.extend(name_cell(&name.to_string_lossy(), name_width, PLAIN, None));
            line + Span::styled(format!("{:>SIZE_WIDTH$}", byte_size(*bytes)), DIM)
        });
        match &self.failure {
            Some(failure) => bars::draw_notice(frame, areas.footer, failure),
            None => bars::draw_hints(frame, areas.footer, PICKER_KEYS.bindings),
        }
    }
}

fn picker_action(input: &Input, list: Rect) -> Option<Action> {
    match input {
        Input::Key(key) => {
            keymap::command(&[Layer::Of(&PICKER_KEYS), Layer::Lists], *key).and_then(Command::get)
        }
        Input::Paste(_) => None,
        Input::Mouse(mouse) => Some(Action::Move(match mouse.kind {
            MouseEventKind::ScrollDown => Motion::By(1),
            MouseEventKind::ScrollUp => Motion::By(-1),
            MouseEventKind::Down(MouseButton::Left) => {
                Motion::Click(mouse.row.checked_sub(list.y)?.into())
            }
            _ => return None,
        })),
    }
}

struct Load {
    model: ModelFile,
    other: Option<PathBuf>,
    protected: Vec<PathBuf>,
}

enum Loading {
    Progress(f64),
    Done(Result<Box<Session>>, Watch),
}

impl Load {
    fn session(self, progress: &dyn Fn(f64)) -> Result<Box<Session>> {
        let (mut other, mut checkpoint) = (None, None);
        let model = match self.other {
            None => self.model.load(progress)?,
            Some(path) if Checkpoint::is_at(&path) => {
                let opened = Checkpoint::open(&path)?.into();
                checkpoint = Some(CheckpointFile { path, opened });
                self.model.load(progress)?
            }
            Some(path) => {
                let [first, second] = self.model.load_pair(&path, progress)?;
                let opened = OpenModel::new(second);
                other = Some(OtherModel { path, opened });
                first
            }
        };
        let files = Files {
            model: self.model,
            other,
            checkpoint,
            outdated: Default::default(),
            protected: self.protected.into_iter().collect(),
        };
        // The shapes are inferred while the outline is built. Without a thread, they only come later.
        let model = Arc::new(model);
        let inferring = model.clone();
        let _ = runtime::spawn(move || _ = inferring.shapes());
        Ok(Session::new(OpenModel::new(model), files).into())
    }
}

impl Job for Load {
    type Output = Loading;

    fn perform(self, worker: &Worker<'_, Loading>) -> Option<Loading> {
        let mut watched = vec![self.model.path.clone()];
        match &self.other {
            Some(path) if Checkpoint::is_at(path) => watched.extend(Checkpoint::files_at(path)),
            other => watched.extend(other.clone()),
        }
        let watch = Watch::new(watched.into_iter());
        let session = self.session(&|share| _ = worker.report(Loading::Progress(share)));
        Some(Loading::Done(session, watch))
    }
}
