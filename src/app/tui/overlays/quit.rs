//! Asks before unsaved edits are lost.

use ratatui::Frame;

use crate::app::tui::component::{Component, Context, Handled, Overlay, Request, View};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::widgets::panel::draw_dialog;

pub const KEYS: Keys = Keys {
    title: "Quitting with unsaved edits",
    bindings: &[
        bind(&[("y", &Action::Quit)], "Quit and lose them").hint("quit anyway"),
        bind(&[("w", &Action::Save)], "Save, then quit").hint("save first"),
        bind(&[("n", &Action::Back), ("Esc", &Action::Back)], "Stay").hint("stay"),
    ],
};

pub struct QuitPrompt;

impl Component for QuitPrompt {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Of(&KEYS)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        match command.get() {
            Some(Action::Back) => cx.request(Request::Close),
            Some(Action::Save) => {
                cx.request(Request::Close);
                cx.request(Request::SaveAndQuit);
            }
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn paste(&mut self, _: &str, _: &mut Context<'_>) -> Handled {
        Handled::Yes
    }
}

impl Overlay for QuitPrompt {
    fn draw(&self, frame: &mut Frame<'_>, view: View<'_>) {
        let editing = view.session.editing();
        let loss = if editing.has_unsaved() || editing.is_busy() {
            "The edits are not saved."
        } else if view.session.converting().unsaved().is_some() {
            "The converted model is not saved."
        } else {
            "A file is being written."
        };
        let question = vec![format!(" {loss} Quit anyway?").into()];
        draw_dialog(frame, view.area, "Quit?", 0, question);
    }

    fn confirms_quit(&self) -> bool {
        true
    }
}
