//! The explorer: one channel of events, an update that does no I/O, and a view that changes nothing.

mod actions;
mod axes;
mod comparing;
mod copy;
mod costs;
mod cursor;
mod editing;
mod event;
mod field;
mod finder;
mod findings;
mod jobs;
mod keys;
mod layout;
mod mouse;
mod navigate;
mod picker;
mod prediction;
mod reload;
mod results;
mod side;
mod state;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod tree;
mod update;
mod view;
mod watch;
mod weights;
mod workers;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::{Context, Result, bail};

use crate::app::model_file::ModelFile;
use crate::app::rows::Hints;
use event::{Effect, Event};
use picker::Picker;
use state::State;

/// What the command line gives.
#[derive(Default)]
pub struct Options {
    pub request: ModelFile,
    pub other: Option<PathBuf>,
    pub rows: Option<PathBuf>,
    pub background: Option<PathBuf>,
    pub hints: Hints,
    pub ascii: bool,
    pub no_colour: bool,
    pub no_mouse: bool,
}

fn file_name(path: &Path) -> String {
    let name = path
        .file_name()
        .filter(|_| !crate::app::model_file::is_stdin(path));
    name.map_or_else(
        || crate::app::model_file::source_name(path),
        |name| name.to_string_lossy().into(),
    )
}

/// Draws at once, loads the model on a worker, and returns when the user quits.
pub fn run(options: Options) -> Result<ExitCode> {
    let folder = options.request.path.clone();
    let models = if folder.is_dir() {
        crate::app::folder::models(&folder)
    } else {
        Vec::new()
    };
    let (sender, events) = mpsc::channel();
    let mut screen =
        terminal::Screen::open(&sender, !options.no_mouse).context("cannot use the terminal")?;
    let mut workers = workers::Workers::new(sender);
    let mut state = State::new(options, screen.size()?);
    if models.is_empty() {
        workers.load(&state.options)?;
    } else {
        state.picker = Some(Picker {
            folder,
            models,
            cursor: Default::default(),
            failure: None,
            has_chosen: false,
        });
    }
    loop {
        screen.draw(|frame| view::draw(frame, &state))?;
        for event in std::iter::once(events.recv()?).chain(events.try_iter()) {
            for effect in update::update(&mut state, event) {
                match effect {
                    Effect::Load => workers.load(&state.options)?,
                    Effect::Run(job) => workers.run(job, state.epoch())?,
                    Effect::Copy(text) => screen.copy(&text)?,
                    Effect::Suspend => {
                        drop(update::update(&mut state, Event::Resize(screen.suspend()?)));
                    }
                    Effect::Quit(status) => {
                        // Freeing a large model piece by piece would only delay the prompt.
                        std::mem::forget(state);

                        return Ok(status.into());
                    }
                    Effect::Fail(message) => bail!(message),
                }
            }
        }
    }
}
