//! Turns an event into a new state and a list of effects. It does no I/O.

use crossterm::event::{KeyCode, KeyEvent};

use super::Options;
use super::event::{Effect, Event};
use super::jobs::{Job, Opened};
use super::keys::{self, Action, Context};
use super::layout::{Pane, Tab};
use super::prediction::Prediction;
use super::reload::Files;
use super::state::{Explorer, State};
use crate::inspect::outline::Subject;

const MAX_WAITING_INPUT: usize = 4096;

pub fn update(state: &mut State, event: Event) -> Vec<Effect> {
    // `q` is text once a field has been opened, even by keys that are still waiting.
    let is_typing = state.explorer.is_some() || state.early_input.iter().any(opens_field);
    let contexts: &[_] = if is_typing {
        &[Context::Everywhere]
    } else {
        &[Context::Lists, Context::Everywhere]
    };
    let screen = state.screen();
    let action = if let Event::Key(key) = event {
        keys::action(contexts, key)
    } else {
        None
    };
    match (event, &mut state.explorer, &mut state.picker) {
        // The status by which shells report a signal.
        (Event::Terminate(signal), ..) => return vec![Effect::Quit(128 + signal)],
        (_, None, _) if action == Some(Action::Quit) => return vec![Effect::Quit(0)],
        (_, Some(explorer), _) if action == Some(Action::Quit) => explorer.quit(),
        _ if action == Some(Action::Suspend) => return vec![Effect::Suspend],
        (Event::Progress(share), ..) => state.progress = share,
        (Event::Opened(Err(error)), _, None) => return vec![Effect::Fail(error.to_string())],
        (Event::Opened(Err(error)), _, Some(picker)) => {
            picker.failure = Some(error.cause().into());
            picker.has_chosen = false;
            state.progress = 0.0;
            state.early_input.clear();
        }
        (Event::Opened(Ok((opened, other))), ..) => {
            state.explorer = Some(first_explorer(state, *opened, other));
        }
        (Event::Resize(size), ..) => {
            state.size = size;
            let screen = state.screen();
            if let Some(explorer) = &mut state.explorer {
                explorer.screen = screen;
            }
        }
        (Event::FileChanged(path), Some(explorer), _) => explorer.file_changed(&path),
        (event @ Event::Done(..), Some(explorer), _) => explorer.handle(event, &state.options),
        (event, None, Some(picker)) if !picker.has_chosen => {
            let Some(path) = picker.handle(&event, screen) else {
                return Vec::new();
            };
            state.options.request.path = path;
            return vec![Effect::Load];
        }
        (event, ..) if state.early_input.len() < MAX_WAITING_INPUT => state.early_input.push(event),
        _ => {}
    }
    let Some(explorer) = &mut state.explorer else {
        return Vec::new();
    };
    let mut waiting = std::mem::take(&mut state.early_input).into_iter();
    while !explorer.is_catching_up()
        && let Some(event) = waiting.next()
    {
        explorer.handle(event, &state.options);
    }
    state.early_input.extend(waiting);
    explorer.refresh_weights();
    explorer.refresh_scan();
    explorer.refresh_comparison();
    std::mem::take(&mut explorer.effects)
}

fn opens_field(event: &Event) -> bool {
    let Event::Key(key) = event else {
        return matches!(event, Event::Paste(_));
    };
    let action = keys::action(&[Context::Lists, Context::Editing], *key);
    matches!(
        action,
        Some(
            Action::Search
                | Action::Focus(Pane::Axes | Pane::Inputs)
                | Action::Edit
                | Action::Save
                | Action::Extract
        )
    )
}

fn first_explorer(state: &State, opened: Opened, other: Option<Box<Opened>>) -> Explorer {
    let other = state.options.other.clone().zip(other.map(Into::into));
    let files = Files {
        request: state.options.request.clone(),
        other,
        outdated: None,
    };
    let mut explorer = Explorer::new(opened.into(), state.screen(), files);
    explorer.start(None);
    if explorer.files.other.is_some() {
        explorer.focus_on(Pane::Diff);
    }
    explorer
}

impl Explorer {
    /// What the next key means depends on a result that is on its way, so keys wait for it.
    fn is_catching_up(&self) -> bool {
        self.finder.accepts_next
            || self.editing.is_busy
            || self.tab == Tab::Predict && self.prediction.is_none()
    }

    fn handle(&mut self, event: Event, options: &Options) {
        let selected = self.tree.kind();
        let call = self.selected_call();
        let detailed = self.detailed_row();
        match event {
            Event::Key(key) => self.key(key),
            Event::Mouse(mouse) => self.mouse(mouse),
            Event::Paste(text) => self.paste(&text),
            Event::Done(epoch, done) if epoch == self.epoch || done.outlives_model() => {
                self.done(done, options);
            }
            _ => {}
        }
        if self.selected_call().is_some_and(|now| Some(now) != call) {
            self.request_costs();
        }
        if self.tree.kind() != selected {
            self.selection_changed();
        }
        if self.detailed_row() != detailed {
            self.detail_cursor = Default::default();
        }
        if let Some(Ok(prediction)) = &mut self.prediction {
            self.effects
                .extend(prediction.jobs.drain(..).map(Effect::Run));
            self.notice = prediction.notice.take().or(self.notice.take());
        }
    }

    pub fn selection_changed(&mut self) {
        self.centre_neighbours();
        self.ports = Default::default();
        self.attributes = Default::default();
        if let Some(subject) = self
            .tree
            .kind()
            .subject()
            .filter(|&subject| self.needs_inspection(subject))
        {
            self.run(Job::Inspect(self.opened.clone(), subject));
        }
    }

    fn needs_inspection(&self, subject: Subject) -> bool {
        match subject {
            Subject::Node(node) => self.model().node(node).attributes().len() > 0,
            Subject::Value(value) => self.model().value(value).tensor().is_some(),
        }
    }

    pub fn with_prediction(&mut self, change: impl FnOnce(&mut Prediction)) {
        if let Some(Ok(prediction)) = &mut self.prediction {
            change(prediction);
        }
    }

    fn key(&mut self, key: KeyEvent) {
        self.notice = None;
        if self.contexts()[0] == Context::Axes {
            self.axes.resume_expression(key);
        }
        let moves_caret =
            key.modifiers.is_empty() && self.predicting().is_some_and(Prediction::is_typing);
        match (keys::action(self.contexts(), key), self.contexts()[0]) {
            (Some(Action::Step(_)), Context::Axes) if !self.axes.steps() => self.type_key(key),
            (Some(Action::Step(_)), Context::Inputs) if moves_caret => self.type_key(key),
            (Some(action), _) => self.act(action),
            (None, Context::Lists) if key.code == KeyCode::Char(' ') => self.act(Action::Accept),
            (None, _) => self.type_key(key),
        }
    }

    fn type_key(&mut self, key: KeyEvent) {
        match self.contexts()[0] {
            Context::Form | Context::Write => {
                if let Some(dialog) = &mut self.dialog {
                    dialog.key(key);
                }
            }
            Context::Search if self.finder.field.key(key) => self.search(),
            Context::Axes if self.axes.field().is_some_and(|field| field.key(key)) => {
                self.axis_edited();
            }
            Context::Inputs | Context::Everywhere => {
                self.with_prediction(|prediction| prediction.type_key(key));
            }
            _ => {}
        }
    }

    /// Outside a field, pasted text is a row of inputs or something to search for.
    fn paste(&mut self, text: &str) {
        self.help = None;
        match self.contexts()[0] {
            _ if let Some(dialog) = &mut self.dialog => dialog.paste(text),
            Context::Axes => {
                if let Some(field) = self.axes.field() {
                    field.paste(text);
                }
                self.axis_edited();
            }
            _ if self.tab == Tab::Predict && !self.finder.is_open => {
                self.with_prediction(|prediction| prediction.paste(text));
            }
            context => {
                if context != Context::Search {
                    self.open_finder();
                }
                self.finder.field.paste(text);
                self.search();
            }
        }
    }
}
