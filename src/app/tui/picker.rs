//! Offers the models in a folder.

use std::path::PathBuf;

use crossterm::event::{MouseButton, MouseEventKind};
use ratatui::layout::Rect;

use super::cursor::{Cursor, Motion};
use super::event::Event;
use super::keys::{self, Action, Context};
use super::layout;

pub const CONTEXTS: &[Context] = &[Context::Lists, Context::Everywhere];

pub struct Picker {
    pub folder: PathBuf,
    /// Each with its size.
    pub models: Vec<(PathBuf, u64)>,
    pub cursor: Cursor,
    /// Why the last choice did not open.
    pub failure: Option<String>,
    pub has_chosen: bool,
}

impl Picker {
    /// Returns the model to open, once one is chosen.
    pub fn handle(&mut self, event: &Event, screen: Rect) -> Option<PathBuf> {
        let list = layout::inside(layout::bands(screen)[1]);
        let (motion, chooses) = match event {
            Event::Key(key) => match keys::action(CONTEXTS, *key)? {
                Action::Move(motion) => (motion, false),
                action => (
                    Motion::By(0),
                    matches!(action, Action::Accept | Action::Unfold),
                ),
            },
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollDown => (Motion::By(1), false),
                MouseEventKind::ScrollUp => (Motion::By(-1), false),
                MouseEventKind::Down(MouseButton::Left) => {
                    (Motion::Click(mouse.row.checked_sub(list.y)?.into()), true)
                }
                _ => return None,
            },
            _ => return None,
        };
        self.cursor
            .go(motion, self.models.len(), list.height.into());
        self.failure = None;
        self.has_chosen = chooses;
        self.models
            .get(self.cursor.index)
            .filter(|_| chooses)
            .map(|(path, _)| path.clone())
    }
}
