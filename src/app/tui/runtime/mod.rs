//! The terminal, the event loop and the worker threads. Nothing here knows what the program shows.

mod job;
mod terminal;
mod watch;
mod workers;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::{Context, Result, bail};
use crossterm::event::{KeyEvent, MouseEvent};
use ratatui::Frame;
use ratatui::layout::Size;

use crate::app::signals::Reach;
pub use job::{Job, JobResult, Task, Worker};
pub use terminal::Mouse;
pub use watch::Watch;
pub use workers::spawn;

pub enum Event {
    Input(Input),
    Resize(Size),
    /// With the number of the signal.
    Terminate(u8),
    /// A signal to suspend. The loop handles it, and the program sees only a resize.
    Stop,
    FileChanged(PathBuf),
    JobResult(JobResult),
}

/// What the user does.
pub enum Input {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
}

/// What an update asks for, since it does no I/O itself.
pub enum Effect {
    Run(Task),
    Watch(Watch),
    Copy(String),
    Suspend,
    /// With the exit status.
    Exit(u8),
    Fail(String),
}

pub trait Program {
    fn start(&mut self) -> Vec<Effect>;
    fn update(&mut self, event: Event) -> Vec<Effect>;
    fn draw(&self, frame: &mut Frame<'_>);
}

/// Takes all the events that are waiting, draws once, and so on until the program exits.
pub fn run<P: Program>(mouse: Mouse, make: impl FnOnce(Size) -> P) -> Result<ExitCode> {
    let (sender, events) = mpsc::channel();
    let mut screen = terminal::Screen::open(&sender, mouse).context("cannot use the terminal")?;
    let mut workers = workers::Workers::new(sender.clone());
    let mut program = make(screen.size()?);
    let mut effects = program.start();
    // The caret can move with no cell changing, so a frame may be skipped only after a job's
    // result.
    let mut must_draw = true;
    loop {
        for effect in effects {
            match effect {
                Effect::Run(task) => workers.run(task)?,
                Effect::Watch(watch) => workers.watch(watch)?,
                Effect::Copy(text) => screen.copy(&text)?,
                Effect::Suspend => drop(sender.send(Event::Resize(screen.suspend(Reach::Job)?))),
                Effect::Exit(status) => {
                    // Freeing a large model piece by piece would only delay the prompt.
                    std::mem::forget(program);
                    return Ok(status.into());
                }
                Effect::Fail(message) => bail!(message),
            }
        }
        let event = match events.try_recv() {
            Ok(event) => event,
            Err(_) => {
                if std::mem::take(&mut must_draw)
                    || screen.would_change(|frame| program.draw(frame))
                {
                    screen.draw(|frame| program.draw(frame))?;
                }
                events.recv()?
            }
        };
        must_draw |= !matches!(event, Event::JobResult(_));
        effects = program.update(match event {
            Event::Stop => Event::Resize(screen.suspend(Reach::Process)?),
            other => other,
        });
    }
}
