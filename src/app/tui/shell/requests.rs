//! Does what the components and the session ask for.

use super::workspace::{ComponentId, HOME, Workspace};
use crate::app::tui::component::{Handled, Request};
use crate::app::tui::overlays::write::WritePrompt;
use crate::app::tui::runtime::{Effect, Task};
use crate::app::tui::session::{Change, NextModel, Outcome, RequestError};
use crate::app::tui::tabs;
use crate::base::text::printable;
use crate::inspect::outline::Place;

impl Workspace {
    pub(super) fn handle_request(&mut self, request: Request, sender: ComponentId) {
        match request {
            Request::Run(task) => self.run(task),
            Request::Change(change) => self.change(change),
            Request::Notice(text) => self.notify(text),
            Request::Copy(text) => self.copy(&text),
            Request::Reveal(place) => self.reveal(place),
            Request::ShowMatch => self.next_match(0),
            Request::Extract(part, name) => {
                self.open_write_prompt(WritePrompt::extract(part, &name, &self.session))
            }
            Request::SaveAndQuit => {
                self.open_write_prompt(WritePrompt::save_and_quit(&self.session))
            }
            Request::Close => {
                if let ComponentId::Overlay(overlay) = sender {
                    self.overlays.remove(overlay);
                }
            }
        }
    }

    pub(super) fn notify(&mut self, text: impl Into<String>) {
        self.notice = Some(text.into());
    }

    pub(super) fn copy(&mut self, text: &str) {
        // A line break in a name would run as a command when it is pasted into a shell.
        let text = printable(text).into_owned();
        self.notify(format!("copied {text}"));
        self.effects.push(Effect::Copy(text));
    }

    pub(super) fn reveal(&mut self, place: Place) {
        self.offer_to_tabs(|tab, cx| tab.reveal(place, cx));
    }

    fn run(&mut self, task: Task) {
        self.effects
            .push(Effect::Run(task.in_epoch(self.session.epoch())));
    }

    pub(super) fn change(&mut self, change: Change) {
        self.session.apply(change);
        self.take_outcomes();
    }

    pub(super) fn take_outcomes(&mut self) {
        for outcome in self.session.take_outcomes() {
            match outcome {
                Outcome::Run(task) => self.run(task),
                Outcome::Notice(text) => self.notify(text),
                Outcome::Failed(failure) => self.request_failed(&failure),
                Outcome::Replace(next_model) => self.replace(next_model),
                Outcome::Simplified => self.open_tab(tabs::position("Diff")),
                Outcome::Converted => self.open_tab(HOME),
                Outcome::Written { then_quits: true } => self.effects.push(Effect::Exit(0)),
                Outcome::Written { then_quits: false } => {
                    for overlay in (0..self.overlays.len()).rev() {
                        self.with_overlay(overlay, |overlay, cx| overlay.written(cx));
                    }
                }
            }
        }
    }

    fn request_failed(&mut self, failure: &RequestError) {
        let mut overlays = self.overlays.iter_mut();
        if overlays.all(|overlay| overlay.request_failed(failure) == Handled::No) {
            self.notify(failure.error.to_string());
        }
    }

    fn replace(&mut self, next_model: NextModel) {
        let overrides = self.axes.remap(self.session.model(), &next_model);
        let previous = self.session.replace(next_model, overrides);
        self.take_outcomes();
        self.for_each(|component, cx| component.model_replaced(&previous, cx));
        if self.front().unavailable_reason(&self.session).is_some() {
            self.open_tab(HOME);
        }
        self.search_again();
    }

    pub(super) fn search_again(&mut self) {
        let text = self.session.matches().asked().into();
        self.change(Change::Search(text, self.front().match_filter()));
    }
}
