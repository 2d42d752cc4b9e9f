//! The explorer: one channel of events, an update that does no I/O, and a view that changes nothing.

mod axes;
mod costs;
mod cursor;
mod event;
mod field;
mod finder;
mod findings;
mod jobs;
mod keys;
mod layout;
mod mouse;
mod navigate;
mod outline;
mod prediction;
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
mod weights;
mod workers;

use std::path::PathBuf;
use std::sync::mpsc;

use anyhow::{Context, Result, bail};

use crate::loader::LoadedModel;
use crate::rows::Hints;
use event::{Effect, Event};
use state::State;

/// What the command line gives besides the model.
#[derive(Default)]
pub struct Options {
    pub title: String,
    pub rows: Option<PathBuf>,
    pub background: Option<PathBuf>,
    pub hints: Hints,
}

/// Draws at once, runs `load` on a worker, and returns when the user quits.
pub fn run(
    options: Options,
    load: impl FnOnce(&dyn Fn(f64)) -> crate::Result<LoadedModel> + Send + 'static,
) -> Result<()> {
    let (sender, events) = mpsc::channel();
    let mut screen = terminal::Screen::open(&sender).context("cannot use the terminal")?;
    let mut workers = workers::Workers::new(sender);
    workers.load(load)?;
    let mut state = State::new(options, screen.size()?);
    loop {
        screen.draw(|frame| view::draw(frame, &state))?;
        for event in std::iter::once(events.recv()?).chain(events.try_iter()) {
            for effect in update::update(&mut state, event) {
                match effect {
                    Effect::Run(job) => workers.run(job)?,
                    Effect::Copy(text) => screen.copy(&text)?,
                    Effect::Suspend => drop(update::update(&mut state, Event::Resize(screen.suspend()?))),
                    Effect::Quit => return Ok(()),
                    Effect::Fail(message) => bail!(message),
                }
            }
        }
    }
}
