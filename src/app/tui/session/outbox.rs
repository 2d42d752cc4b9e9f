//! What the session leaves for the shell to do.

use super::NextModel;
use crate::app::tui::runtime::{Job, Task};
use crate::base::error::Error;

pub enum Outcome {
    Run(Task),
    Notice(String),
    Failed(RequestError),
    Written {
        then_quits: bool,
    },
    /// The user will want to see what has changed.
    Simplified,
    /// The user will want to see the error of each layer.
    Converted,
    /// Everything that holds ids must move on to this model.
    Replace(NextModel),
}

/// Why an edit or a write failed, for the dialog that asked for it.
pub struct RequestError {
    pub error: Error,
    /// The row of the form that is at fault.
    pub row: Option<usize>,
}

#[derive(Default)]
pub struct Outbox(Vec<Outcome>);

impl Outbox {
    pub fn push(&mut self, outcome: Outcome) {
        self.0.push(outcome);
    }

    pub fn run(&mut self, job: impl Job) {
        self.push(Outcome::Run(Task::new(job)));
    }

    pub fn notify(&mut self, text: impl Into<String>) {
        self.push(Outcome::Notice(text.into()));
    }

    pub fn take(&mut self) -> Vec<Outcome> {
        std::mem::take(&mut self.0)
    }
}
