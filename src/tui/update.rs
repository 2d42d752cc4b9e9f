//! Turns an event into a new state and a list of effects. It does no I/O.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;

use super::Options;
use super::cursor::{Cursor, Motion};
use super::event::{Effect, Event};
use super::jobs::Job;
use super::keys::{self, Action, Context};
use super::layout::{self, Pane, Tab};
use super::outline::{Grouping, Kind, Subject};
use super::prediction::Prediction;
use super::state::{Explorer, State};

const MAX_WAITING_INPUT: usize = 4096;

pub fn update(state: &mut State, event: Event) -> Vec<Effect> {
    // `q` is text once a field has been opened, even by keys that are still waiting.
    let contexts: &[_] = if state.early_input.is_empty() && state.explorer.is_none() {
        &[Context::Lists, Context::Everywhere]
    } else {
        &[Context::Everywhere]
    };
    match (event, &mut state.explorer) {
        (Event::Terminate, _) => return vec![Effect::Quit],
        (Event::Key(key), _) if keys::action(contexts, key) == Some(Action::Quit) => return vec![Effect::Quit],
        (Event::Key(key), _) if keys::action(contexts, key) == Some(Action::Suspend) => return vec![Effect::Suspend],
        (Event::Progress(share), _) => state.progress = share,
        (Event::Opened(Err(error)), _) => return vec![Effect::Fail(error.to_string())],
        (Event::Opened(Ok(opened)), slot) => {
            let explorer =
                slot.insert(Explorer::new(opened.into(), Rect::new(0, 0, state.size.width, state.size.height)));
            explorer.infer();
            explorer.search();
            explorer.run(Job::Prepare(explorer.opened.clone()));
            explorer.run(Job::Check(explorer.opened.clone()));
            explorer.centre_neighbours();
        }
        (Event::Resize(size), explorer) => {
            state.size = size;
            explorer.iter_mut().for_each(|explorer| explorer.screen = Rect::new(0, 0, size.width, size.height));
        }
        (event @ Event::Done(_), Some(explorer)) => explorer.handle(event, &state.options),
        (event, _) if state.early_input.len() < MAX_WAITING_INPUT => state.early_input.push(event),
        _ => {}
    }
    let Some(explorer) = &mut state.explorer else { return Vec::new() };
    let mut waiting = std::mem::take(&mut state.early_input).into_iter();
    while !explorer.is_catching_up()
        && let Some(event) = waiting.next()
    {
        explorer.handle(event, &state.options);
    }
    state.early_input.extend(waiting);
    explorer.refresh_weights();
    explorer.refresh_scan();
    std::mem::take(&mut explorer.effects)
}

impl Explorer {
    /// What the next key means depends on a result that is on its way, so keys wait for it.
    fn is_catching_up(&self) -> bool {
        self.finder.accepts_next || self.tab == Tab::Predict && self.prediction.is_none()
    }

    fn handle(&mut self, event: Event, options: &Options) {
        let (selected, call) = (self.tree.kind(), self.selected_call());
        match event {
            Event::Key(key) => self.key(key),
            Event::Mouse(mouse) => self.mouse(mouse),
            Event::Paste(text) => self.paste(&text),
            Event::Done(done) => self.done(done, options),
            _ => {}
        }
        if self.selected_call().is_some_and(|now| Some(now) != call) {
            self.request_costs();
        }
        if self.tree.kind() != selected {
            self.centre_neighbours();
            (self.ports, self.attributes) = Default::default();
            if let Some(subject) = self.tree.kind().subject().filter(|&subject| self.needs_inspection(subject)) {
                self.run(Job::Inspect(self.opened.clone(), subject));
            }
        }
        if let Some(Ok(prediction)) = &mut self.prediction {
            self.effects.extend(prediction.jobs.drain(..).map(Effect::Run));
            self.notice = prediction.notice.take().or(self.notice.take());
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
        let moves_caret = key.modifiers.is_empty() && self.predicting().is_some_and(Prediction::is_typing);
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
            Context::Search if self.finder.field.key(key) => self.search(),
            Context::Axes if self.axes.field().is_some_and(|field| field.key(key)) => self.axis_edited(),
            Context::Inputs | Context::Everywhere => self.with_prediction(|prediction| prediction.type_key(key)),
            _ => {}
        }
    }

    /// Outside a field, pasted text is a row of inputs or something to search for.
    fn paste(&mut self, text: &str) {
        self.help = None;
        match self.contexts()[0] {
            Context::Axes => {
                self.axes.field().into_iter().for_each(|field| field.paste(text));
                self.axis_edited();
            }
            _ if self.tab == Tab::Predict && !self.finder.is_open => {
                self.with_prediction(|prediction| prediction.paste(text))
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

    pub fn focus_on(&mut self, pane: Pane) {
        self.tab =
            std::iter::once(self.tab).chain(Tab::ALL).find(|tab| tab.panes().contains(&pane)).unwrap_or(Tab::Graph);
        (self.focus, self.zoomed) = (pane, false);
        match pane {
            Pane::Axes | Pane::Inputs => self.move_in(pane, Motion::By(0)),
            Pane::Neighbours => self.centre_neighbours(),
            _ => {}
        }
        self.refresh_weights();
    }

    pub fn move_in(&mut self, pane: Pane, motion: Motion) {
        let (height, width) = (self.height(pane), self.room(pane).width.into());
        match pane {
            Pane::Tree => self.tree.cursor.go(motion, self.tree.rows.len(), height),
            Pane::Ports => self.ports.go(motion, self.port_rows(width).len(), height),
            Pane::Attributes => self.attributes.go(motion, self.attribute_rows(width).len(), height),
            Pane::Values => self.values.go(motion, self.model().value_id_count() - 1, height),
            Pane::Axes => self.move_in_axes(motion),
            Pane::Neighbours => self.neighbours_cursor.go(motion, self.neighbours(height).0.len(), height),
            Pane::Statistics if matches!(motion, Motion::Click(_)) => {}
            Pane::Weights | Pane::Statistics => {
                self.weights.cursor.go(motion, self.weights.list.len(), self.height(Pane::Weights))
            }
            Pane::Grid => self.move_in_grid(motion),
            Pane::Problems => self.findings.cursor.go(
                motion,
                self.findings.all.len(),
                height.saturating_sub(layout::PROBLEM_DETAIL_HEIGHT.into()),
            ),
            _ => self.with_prediction(|prediction| prediction.move_in(pane, motion, height)),
        }
    }

    /// Returns whether the help screen or the search box took the action.
    pub fn act_on_overlay(&mut self, action: Action) -> bool {
        let (help_height, finder_height) = (layout::inside(self.body()).height.into(), self.finder_height());
        match (action, &mut self.help, self.finder.is_open) {
            (Action::Quit, ..) | (_, None, false) => return false,
            (Action::Move(motion), Some(cursor), _) => cursor.go(motion, keys::help_rows().len(), help_height),
            (_, Some(_), _) => self.help = None,
            (Action::Move(motion), ..) => self.finder.cursor.go(motion, self.finder.hits.len(), finder_height),
            (Action::Accept, ..) => self.accept_match(),
            (Action::Back, ..) => self.finder.is_open = false,
            (Action::Help, ..) => return false,
            _ => {}
        }
        true
    }

    pub fn act(&mut self, action: Action) {
        let (focus, height) = (self.focus, self.height(self.focus));
        if self.act_on_overlay(action)
            || self.tab == Tab::Weights && self.act_on_weights(action)
            || self.tab == Tab::Predict && self.act_on_prediction(action)
        {
            return;
        }
        match action {
            Action::Quit => self.effects.push(Effect::Quit),
            Action::Help => self.help = Some(Cursor::default()),
            Action::Move(motion) => self.move_in(focus, motion),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::Back if self.zoomed => self.zoomed = false,
            Action::Back => self.focus_on(match (focus, self.tab) {
                (Pane::Inputs, _) if self.predicting().is_some() => Pane::Result,
                (Pane::Axes, Tab::Values) => Pane::Values,
                (Pane::Statistics | Pane::Grid, _) => Pane::Weights,
                _ => Pane::Tree,
            }),
            Action::NextPane(by) => {
                let (panes, zoomed) = (self.tab.panes(), self.zoomed);
                let here = panes.iter().position(|&pane| pane == focus).unwrap_or(0);
                self.focus_on(panes[(here + panes.len()).saturating_add_signed(by) % panes.len()]);
                self.zoomed = zoomed;
            }
            Action::Focus(pane) => {
                self.focus_on(pane);
                if matches!(pane, Pane::Axes | Pane::Inputs) {
                    self.move_in(pane, Motion::To(0));
                }
            }
            Action::Fold if focus == Pane::Tree => self.tree.fold(height),
            Action::Unfold if focus == Pane::Tree => self.tree.unfold(height),
            Action::Accept => self.accept(),
            Action::Copy => self.copy(),
            Action::Search => self.open_finder(),
            Action::NextMatch(by) => self.next_match(by),
            Action::Producer => self.go_to_producer(),
            Action::Consumer => self.go_to_consumer(),
            Action::History(by) => self.step_history(by),
            Action::NextProblem => self.go_to_problem(),
            Action::NextCall => self.next_call(),
            Action::Step(by) if focus == Pane::Axes => self.step_axis(by),
            Action::ShowCost => self.shows_cost = !self.shows_cost,
            Action::HidePlumbing => self.tree.toggle_plumbing(self.height(Pane::Tree)),
            Action::Regroup => {
                let other = if self.tree.outline.grouping == Grouping::ByScope {
                    Grouping::FileOrder
                } else {
                    Grouping::ByScope
                };
                self.run(Job::Regroup(self.opened.clone(), other));
            }
            _ => {}
        }
    }

    fn act_on_prediction(&mut self, action: Action) -> bool {
        let (focus, height) = (self.focus, self.height(self.focus));
        let Some(Ok(prediction)) = &mut self.prediction else { return false };
        let was_browsing = prediction.trees.whole.is_some();
        let taken = prediction.act(action, focus, height);
        // A whole tree needs the whole screen.
        if prediction.trees.whole.is_some() != was_browsing {
            self.zoomed = !was_browsing;
        }
        taken
    }

    pub fn accept(&mut self) {
        let opened = self.opened.clone();
        match (self.focus, self.tree.kind()) {
            (Pane::Tree, Kind::Node { id, .. }) if let Some(function) = opened.model.node(id).function() => {
                self.enter_call(id, function.id())
            }
            (Pane::Tree, _) => self.tree.toggle(self.height(Pane::Tree)),
            (Pane::Ports, _) => {
                if let Some(target) =
                    self.port_rows(self.room(Pane::Ports).width.into()).get(self.ports.index).and_then(|row| row.target)
                {
                    self.go_to(target);
                }
            }
            (Pane::Problems, _) => self.go_to_finding(),
            (Pane::Neighbours, _) => self.follow_neighbour(),
            (Pane::Values, _) => {
                if let Some(value) = self.listed_value().map(|value| value.id()) {
                    self.go_to_definition(opened.model.value(value));
                }
            }
            (Pane::Axes | Pane::Inputs, _) => self.move_in(self.focus, Motion::By(1)),
            _ => {}
        }
    }

    fn copy(&mut self) {
        let text = match self.tab {
            Tab::Graph => Some(self.full_name(self.tree.kind())),
            Tab::Values => self.listed_value().map(|value| value.name().to_owned()),
            Tab::Weights => self.selected_weight().map(|(value, _)| value.name().to_owned()),
            Tab::Problems => {
                self.findings.all.get(self.findings.cursor.index).map(|problem| problem.message().to_owned())
            }
            Tab::Predict => self.predicting().and_then(Prediction::result_text),
        };
        // A line break in a name would run as a command when it is pasted into a shell.
        if let Some(text) = text.map(|text| crate::text::printable(&text).into_owned()) {
            self.notice = Some(format!("copied {text}"));
            self.effects.push(Effect::Copy(text));
        }
    }
}
