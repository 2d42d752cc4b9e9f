//! What the shell expects of a tab or an overlay. Each reads the session, and answers with
//! requests.

mod context;
mod overlay;
mod tab;

use crossterm::event::KeyEvent;

pub use context::{Context, Request, View};
pub use overlay::Overlay;
pub use tab::{Gesture, Layout, Pane, Shortcut, Tab, TabKind, compact_layout};

use super::keys::{Command, Layer};
use super::runtime::JobResult;
use super::session::PreviousModel;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handled {
    Yes,
    /// The input is offered to the next component.
    No,
}

/// Anything that takes keys and keeps state of its own.
pub trait Component {
    /// The keys in force while it has the focus, most specific first.
    fn keys(&self, view: View<'_>) -> &'static [Layer];

    fn act(&mut self, _command: Command, _cx: &mut Context<'_>) -> Handled {
        Handled::No
    }

    /// Whether a key with this meaning is text, for now, in the field that has the focus.
    fn takes_as_text(&self, _command: Command, _key: KeyEvent) -> bool {
        false
    }

    /// A key that has no binding.
    fn type_key(&mut self, _key: KeyEvent, _cx: &mut Context<'_>) {}

    fn paste(&mut self, _text: &str, _cx: &mut Context<'_>) -> Handled {
        Handled::No
    }

    /// Every component is offered every job's result, and takes those of its own jobs.
    fn receive(&mut self, _news: &mut JobResult, _cx: &mut Context<'_>) {}

    /// Follows every event, also behind other tabs: the place to start a job for what should show
    /// and does not yet.
    fn refresh(&mut self, _cx: &mut Context<'_>) {}

    /// The session has another model now. Ids from the previous one must be mapped or dropped.
    fn model_replaced(&mut self, _former: &PreviousModel, _cx: &mut Context<'_>) {}

    /// Whether the meaning of the next key depends on a result that is on its way. Keys then wait
    /// for it.
    fn is_waiting(&self) -> bool {
        false
    }

    /// Whether one of the component's own commands is worth a hint just now.
    fn can_use(&self, _command: Command, _view: View<'_>) -> bool {
        true
    }
}
