//! What comes into the update, and what it asks for.

use crossterm::event::{KeyEvent, MouseEvent};
use ratatui::layout::Size;

use super::jobs::{Done, Job, Opened};
use crate::base::error::Result;

pub enum Event {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    Resize(Size),
    /// With the number of the signal.
    Terminate(u8),
    /// The share of the file that has been read.
    Progress(f64),
    /// The model, and the one to compare it with.
    Opened(Result<(Box<Opened>, Option<Box<Opened>>)>),
    FileChanged(std::path::PathBuf),
    /// With the epoch in which the job was started.
    Done(u64, Done),
}

pub enum Effect {
    /// Opens the models that the options name.
    Load,
    Run(Job),
    Copy(String),
    Suspend,
    /// With the exit status.
    Quit(u8),
    Fail(String),
}
