//! Asks what becomes of unsaved edits when the file is read again.

use ratatui::Frame;

use crate::app::tui::component::{Component, Context, Handled, Overlay, Request, View};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::session::Change;
use crate::app::tui::widgets::panel::draw_dialog;

#[derive(Clone, Copy, PartialEq)]
struct DropEdits;

pub const KEYS: Keys = Keys {
    title: "Reading the file again with unsaved edits",
    bindings: &[
        bind(
            &[("Enter", &Action::Accept)],
            "Make them again on what is read",
        )
        .hint("keep them"),
        bind(&[("d", &DropEdits)], "Drop them").hint("drop them"),
        bind(
            &[("n", &Action::Back), ("Esc", &Action::Back)],
            "Read nothing",
        )
        .hint("cancel"),
    ],
};

pub struct ReloadPrompt;

impl Component for ReloadPrompt {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Of(&KEYS)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        match command.get() {
            _ if command.is(DropEdits) => cx.change(Change::ReloadWithoutEdits),
            Some(Action::Accept) => cx.change(Change::Reload),
            Some(Action::Back) => {}
            _ => return Handled::No,
        }
        cx.request(Request::Close);
        Handled::Yes
    }

    fn paste(&mut self, _: &str, _: &mut Context<'_>) -> Handled {
        Handled::Yes
    }
}

impl Overlay for ReloadPrompt {
    fn draw(&self, frame: &mut Frame<'_>, view: View<'_>) {
        let question = vec![" The edits are not saved. Keep them, or drop them?".into()];
        draw_dialog(frame, view.area, "Read the file again?", 0, question);
    }
}
