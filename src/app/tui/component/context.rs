//! What a component may see, and what it may ask for.

use ratatui::layout::Rect;

use super::Pane;
use crate::app::tui::runtime::{Job, Task};
use crate::app::tui::session::{Change, Part, Session};
use crate::inspect::outline::Place;
use crate::loader::LoadedModel;

#[derive(Clone, Copy)]
pub struct View<'s> {
    pub session: &'s Session,
    /// The component's share of the screen.
    pub area: Rect,
    /// `None` for a tab that is not in front.
    pub focus: Option<Pane>,
    /// The pane with the focus fills the area.
    pub zoomed: bool,
}

impl<'s> View<'s> {
    pub fn model(self) -> &'s LoadedModel {
        self.session.model()
    }

    pub fn is_in_front(self) -> bool {
        self.focus.is_some()
    }

    pub fn is_on(self, pane: Pane) -> bool {
        self.focus == Some(pane)
    }
}

pub enum Request {
    Run(Task),
    Change(Change),
    /// A line for the foot of the screen, until the next key.
    Notice(String),
    Copy(String),
    /// Shows a place in whichever tab has the graph.
    Reveal(Place),
    /// Goes to the match that the search has chosen.
    ShowMatch,
    /// Asks where to write a part of the model, which has this name.
    Extract(Part, String),
    SaveAndQuit,
    /// Closes the overlay that asks.
    Close,
}

pub struct Context<'s> {
    view: View<'s>,
    requests: Vec<Request>,
}

impl<'s> Context<'s> {
    pub fn new(view: View<'s>) -> Self {
        Self {
            view,
            requests: Vec::new(),
        }
    }

    pub fn view(&self) -> View<'s> {
        self.view
    }

    pub fn session(&self) -> &'s Session {
        self.view.session
    }

    pub fn model(&self) -> &'s LoadedModel {
        self.view.model()
    }

    pub fn request(&mut self, request: Request) {
        self.requests.push(request);
    }

    pub fn run(&mut self, job: impl Job) {
        self.request(Request::Run(Task::new(job)));
    }

    pub fn change(&mut self, change: Change) {
        self.request(Request::Change(change));
    }

    pub fn notify(&mut self, text: impl Into<String>) {
        self.request(Request::Notice(text.into()));
    }

    pub fn reveal(&mut self, place: Place) {
        self.request(Request::Reveal(place));
    }

    /// Copies a value's shape, or says that there is none.
    pub fn copy_shape(&mut self, value: Option<crate::ir::Value<'_>>) {
        match value.and_then(|value| self.session().shapes().literal(value)) {
            Some(shape) => self.request(Request::Copy(shape)),
            None => self.notify("the selection has no known shape"),
        }
    }

    /// Brings the tab that asks to the front. The view follows at once, so that sizes taken from it
    /// are right.
    pub fn take_focus(&mut self, pane: Pane) {
        self.view.focus = Some(pane);
    }

    pub fn zoom(&mut self) {
        self.view.zoomed = true;
    }

    pub fn unzoom(&mut self) {
        self.view.zoomed = false;
    }

    pub fn into_requests(self) -> Vec<Request> {
        self.requests
    }
}
