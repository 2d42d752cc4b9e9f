//! Something that lies over the tabs, and takes all input while it is open.

use ratatui::Frame;
use ratatui::layout::Position;

use super::{Component, Context, Handled, View};
use crate::app::tui::keys::Keys;
use crate::app::tui::session::RequestError;

pub trait Overlay: Component {
    fn draw(&self, frame: &mut Frame<'_>, view: View<'_>);

    /// Whether the overlay hides all that is under it.
    fn fills_screen(&self) -> bool {
        false
    }

    /// The only keys to hint at, if not all that are in force.
    fn hinted(&self) -> Option<&'static Keys> {
        None
    }

    fn click(&mut self, _at: Position, _cx: &mut Context<'_>) {}

    /// An edit or a write has failed. The overlay that asked for it shows why.
    fn request_failed(&mut self, _refusal: &RequestError) -> Handled {
        Handled::No
    }

    /// A file has been written.
    fn written(&mut self, _cx: &mut Context<'_>) {}

    /// Whether this is the prompt before quitting, where quitting again means yes.
    fn confirms_quit(&self) -> bool {
        false
    }
}
