//! The Run tab: the inputs, the answer and the verdict, a plot along the network, and each value's elements.

mod elements;
mod inputs;
mod keys;
mod layout;
mod plot;
mod values;
mod verdict;

use std::sync::Arc;

use crossterm::event::KeyEvent;
use ratatui::Frame;

use crate::app::tui::component::{
    Component, Context, Gesture, Handled, Layout, Pane, Tab, TabKind, View,
};
use crate::app::tui::keys::{Action, Command, Layer};
use crate::app::tui::panes::tensor::grid::Look;
use crate::app::tui::runtime::JobResult;
use crate::app::tui::session::{
    Change, FinishedRun, MatchFilter, PreviousModel, RunState, Session,
};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::panel::Panel;
use crate::inspect::outline::{Place, Subject};
use crate::inspect::search::Hit;
use crate::ir::ValueId;
use elements::Elements;
use inputs::InputsPane;
use keys::{INPUT_KEYS, KEYS, RunAction};
use values::ValueList;

pub const TAB: TabKind = TabKind {
    keys: &[&KEYS, &INPUT_KEYS],
    ..TabKind::new("Run", |view, _| Box::new(RunTab::new(view.session)))
};

const VALUES: Pane = Pane::Own(0);
const STATISTICS: Pane = Pane::Own(1);
const GRID: Pane = Pane::Own(2);
const VERDICT: Pane = Pane::Own(3);
const INPUTS: Pane = Pane::Own(4);
/// The plot follows the list, and never has the focus.
const PLOT: Pane = Pane::Own(5);

struct RunTab {
    inputs: InputsPane,
    verdict: Cursor,
    /// `None` until the model has run.
    list: Option<ValueList>,
    /// The selected value's elements, while the tab is in front.
    elements: Option<Elements>,
    look: Look,
    /// The selection of the tab that the user last came from.
    followed: Option<Subject>,
    has_shown_failure: bool,
}

impl RunTab {
    fn new(session: &Session) -> Self {
        Self {
            inputs: InputsPane::new(session.model(), &session.runs().request),
            verdict: Cursor::default(),
            list: None,
            elements: None,
            look: Look::default(),
            followed: None,
            has_shown_failure: false,
        }
    }

    fn selected(&self) -> Option<ValueId> {
        Some(self.list.as_ref()?.selected()?.value)
    }

    fn select(&mut self, values: impl IntoIterator<Item = ValueId>, view: View<'_>) -> Handled {
        let height = self.height(VALUES, view);
        let mut values = values.into_iter();
        if let Some(list) = &mut self.list
            && values.any(|value| list.select_value(value, height))
        {
            return Handled::Yes;
        }
        Handled::No
    }

    fn follow_run(&mut self, last: Option<&Arc<FinishedRun>>) {
        if self.list.as_ref().map(|list| Arc::as_ptr(list.run())) != last.map(Arc::as_ptr) {
            self.list = last.map(|run| ValueList::new(run.clone()));
            self.verdict = Cursor::default();
            self.elements = None;
        }
    }
}

impl Component for RunTab {
    fn keys(&self, view: View<'_>) -> &'static [Layer] {
        match view.focus {
            Some(INPUTS) => &[Layer::Of(&INPUT_KEYS)],
            _ => &[Layer::Of(&KEYS), Layer::Lists],
        }
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        let view = cx.view();
        if command.is(RunAction::EditInputs) {
            self.enter(INPUTS, cx);
            return Handled::Yes;
        }
        if command.is(Action::Accept) && (view.is_on(INPUTS) || self.list.is_none()) {
            if let Some(error) = self.inputs.error() {
                cx.notify(error.to_owned());
                return Handled::Yes;
            }
            cx.change(Change::Run);
            self.open(VALUES, cx);
            return Handled::Yes;
        }
        let height = self.height(VALUES, view);
        let list = match &mut self.list {
            Some(list) if view.is_in_front() => list,
            _ => return Handled::No,
        };
        match (command.get(), command.get(), list.selected()) {
            (Some(RunAction::Sort), ..) => list.cycle_order(height),
            (Some(RunAction::NextFinding), ..) => list.select_next_finding(height),
            (_, Some(Action::Sideways(by)), _) if !view.is_on(GRID) => list.step(by, height),
            (_, Some(Action::Accept), Some(reading)) => {
                cx.reveal(Place::of_value(view.model().value(reading.value)))
            }
            _ if self.look.act(command) == Handled::Yes => {}
            _ if let Some(elements) = &mut self.elements => return elements.act(command),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn type_key(&mut self, key: KeyEvent, cx: &mut Context<'_>) {
        if cx.view().is_on(INPUTS) {
            self.inputs.edit(|field| _ = field.key(key), cx);
        }
    }

    fn paste(&mut self, text: &str, cx: &mut Context<'_>) -> Handled {
        if !cx.view().is_on(INPUTS) {
            return Handled::No;
        }
        self.inputs.edit(|field| field.paste(text), cx);
        Handled::Yes
    }

    fn receive(&mut self, result: &mut JobResult, _: &mut Context<'_>) {
        if let Some(elements) = &mut self.elements {
            elements.receive(result);
        }
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        let runs = cx.session().runs();
        self.follow_run(runs.last.as_ref());
        // The cause is too long for the bottom line, and the remedy is usually among the inputs.
        let has_failed = matches!(runs.state, RunState::Failed(_));
        if !std::mem::replace(&mut self.has_shown_failure, has_failed) && has_failed {
            self.open(VALUES, cx);
        }
        let (value, run) = match self.selected().zip(runs.last.as_ref()) {
            Some(wanted) if cx.view().is_in_front() && !runs.is_running() => wanted,
            _ => return Elements::stop(&mut self.elements, cx),
        };
        let area = self.area_of(GRID, cx.view());
        match &mut self.elements {
            Some(elements) if elements.value() == value => {
                elements.read_visible(self.look, area, cx)
            }
            _ => self.elements = Some(Elements::fetch(value, run, cx)),
        }
    }

    fn model_replaced(&mut self, _: &PreviousModel, cx: &mut Context<'_>) {
        *self = Self::new(cx.session());
        // An input that has gone has no field in which it could be taken back.
        self.inputs.edit(|_| {}, cx);
    }

    fn can_use(&self, command: Command, view: View<'_>) -> bool {
        match command.get() {
            Some(RunAction::EditInputs) => true,
            Some(_) => self.list.is_some(),
            None if Look::default().act(command) == Handled::Yes => self.list.is_some(),
            None => self.list.is_some() && (view.is_on(GRID) || self.look.is_heat_map),
        }
    }
}

impl Tab for RunTab {
    fn panes(&self) -> &'static [Pane] {
        match self.list {
            Some(_) => &[VALUES, STATISTICS, GRID, VERDICT, INPUTS],
            None => &[VALUES, INPUTS],
        }
    }

    fn arrange(&self, view: View<'_>) -> Layout {
        let contents = layout::Contents {
            has_run: self.list.is_some(),
            has_heat_map: self.look.is_heat_map,
            input_rows: self.inputs.len(),
            verdict_lines: &|columns| verdict::rows(view.session, columns).len(),
        };
        layout::arrange(view, contents)
    }

    fn draw(&self, frame: &mut Frame<'_>, pane: Pane, panel: Panel, view: View<'_>) {
        match (pane, &self.list, &self.elements) {
            (INPUTS, ..) => self.inputs.draw(frame, panel, view.session),
            (VERDICT, ..) | (_, None, _) => verdict::draw(frame, panel, self.verdict, view.session),
            (VALUES, Some(list), _) => list.draw(frame, panel, view.session),
            (PLOT, Some(list), _) => plot::draw(frame, panel, list),
            (STATISTICS, Some(list), Some(elements)) => {
                elements.draw_stats(frame, panel, list.run(), view.model())
            }
            (GRID, _, Some(elements)) => elements.draw_grid(frame, panel),
            _ => drop(panel.frame(frame, "")),
        }
    }

    fn move_in(&mut self, pane: Pane, motion: Motion, cx: &mut Context<'_>) {
        let view = cx.view();
        let height = self.height(pane, view);
        let list_height = self.height(VALUES, view);
        let grid_area = self.area_of(GRID, view);
        let lines = verdict::rows(view.session, self.width(pane, view)).len();
        match (pane, &mut self.list, &mut self.elements) {
            (INPUTS, ..) => self.inputs.go(motion, height),
            (VERDICT, ..) | (_, None, _) => self.verdict.go(motion, lines, height),
            (GRID, _, Some(elements)) => elements.go(motion, grid_area),
            (STATISTICS | PLOT, ..) if matches!(motion, Motion::Click(_)) => {}
            (_, Some(list), _) => list.go(motion, list_height),
        }
    }

    fn handle_gesture(&mut self, pane: Pane, gesture: Gesture, cx: &mut Context<'_>) -> Handled {
        let (PLOT, Gesture::Press(at) | Gesture::Drag(at)) = (pane, gesture) else {
            return Handled::No;
        };
        let area = self.area_of(PLOT, cx.view());
        let list = self.list.as_ref();
        let value = list.and_then(|list| plot::value_at(list, area, at));
        self.select(value, cx.view());
        Handled::Yes
    }

    fn follow_selection(&mut self, subject: Subject, cx: &mut Context<'_>) {
        if self.followed.replace(subject) != Some(subject) {
            let values = subject.values(cx.model()).map(|value| value.id());
            self.select(values, cx.view());
        }
    }

    fn subject(&self, _: &Session) -> Option<Subject> {
        self.selected().map(Subject::Value)
    }

    fn text_to_copy(&self, view: View<'_>) -> Option<String> {
        match view.focus {
            Some(VERDICT) => verdict::text_to_copy(view.session),
            _ => Some(view.model().value(self.selected()?).name().into()),
        }
    }

    fn match_filter(&self) -> MatchFilter {
        |model, hit| hit.value(model).is_some_and(|it| it.tensor().is_none())
    }

    fn show_match(&mut self, hit: Hit, cx: &mut Context<'_>) -> Handled {
        self.select(hit.value(cx.model()).map(|value| value.id()), cx.view())
    }
}
