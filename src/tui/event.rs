//! What comes into the update, and what it asks for.

use crossterm::event::{KeyEvent, MouseEvent};
use ratatui::layout::Size;

use super::jobs::{Done, Job, Opened};
use crate::error::Result;

pub enum Event {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    Resize(Size),
    Terminate,
    /// The share of the file that has been read.
    Progress(f64),
    Opened(Result<Box<Opened>>),
    Done(Done),
}

pub enum Effect {
    Run(Job),
    Copy(String),
    Suspend,
    Quit,
    Fail(String),
}
