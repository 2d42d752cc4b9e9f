//! The Predict tab: typed inputs, what a tree ensemble makes of them, and why.

mod input;
mod jobs;
mod keys;
mod prediction;
mod trees;
mod view;

use crossterm::event::KeyEvent;
use ratatui::Frame;

use crate::app::tui::component::{
    Component, Context, Handled, Layout, Pane, Shortcut, Tab, TabKind, View, compact_layout,
};
use crate::app::tui::keys::common::FOLDING;
use crate::app::tui::keys::{Command, Layer};
use crate::app::tui::options::Options;
use crate::app::tui::runtime::JobResult;
use crate::app::tui::session::{PreviousModel, Session};
use crate::app::tui::widgets::area::{cut_left, cut_top, fitted, share};
use crate::app::tui::widgets::cursor::Motion;
use crate::app::tui::widgets::fold_list::FoldList;
use crate::app::tui::widgets::panel::Panel;
use keys::{INPUT_KEYS, PREDICTION_KEYS, PredictAction, TREE_KEYS};
use prediction::Prediction;

pub const TAB: TabKind = TabKind {
    title: "Predict",
    keys: &[&INPUT_KEYS, &PREDICTION_KEYS, &TREE_KEYS],
    shortcut: Some(Shortcut {
        key: "p",
        hint: "predict",
        help: "Type inputs into a tree ensemble",
    }),
    opens_in_field: true,
    new: |_, options| {
        Box::new(Predict {
            options: options.clone(),
            state: State::Reading(None),
        })
    },
};

const INPUTS: Pane = Pane::Own(0);
const RESULT: Pane = Pane::Own(1);
const CONTRIBUTIONS: Pane = Pane::Own(2);
const WHAT_IF: Pane = Pane::Own(3);
const TREES: Pane = Pane::Own(4);

/// The width in which the contributions and the what-if curve fit side by side.
const ROOM_FOR_TWO: u16 = 72;

struct Predict {
    options: Options,
    state: State,
}

enum State {
    /// With what was typed for the model before this one.
    Reading(Option<Box<Prediction>>),
    Unable,
    Ready(Box<Prediction>),
}

impl Predict {
    fn prediction(&self) -> Option<&Prediction> {
        match &self.state {
            State::Ready(prediction) => Some(prediction),
            _ => None,
        }
    }

    fn prediction_mut(&mut self) -> Option<&mut Prediction> {
        match &mut self.state {
            State::Ready(prediction) => Some(prediction),
            _ => None,
        }
    }
}

impl Component for Predict {
    fn keys(&self, view: View<'_>) -> &'static [Layer] {
        match (self.prediction(), view.focus) {
            (None, _) => &[Layer::Lists],
            (Some(prediction), _) if prediction.prompt.is_some() => &[],
            (_, Some(INPUTS)) => &[Layer::Of(&INPUT_KEYS), Layer::Of(&PREDICTION_KEYS)],
            (_, Some(TREES)) => &[
                Layer::Of(&FOLDING),
                Layer::Of(&TREE_KEYS),
                Layer::Lists,
                Layer::Of(&PREDICTION_KEYS),
            ],
            _ => &[Layer::Lists, Layer::Of(&PREDICTION_KEYS)],
        }
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        let Some(focus) = cx.view().focus else {
            return Handled::No;
        };
        let height = self.height(focus, cx.view());
        self.prediction_mut().map_or(Handled::No, |prediction| {
            prediction.act(command, focus, height, cx)
        })
    }

    /// While a number is being typed, the bare arrows move the caret.
    fn takes_as_text(&self, command: Command, key: KeyEvent) -> bool {
        let steps = matches!(command.get(), Some(PredictAction::StepValue(_)));
        steps && key.modifiers.is_empty() && self.prediction().is_some_and(Prediction::is_typing)
    }

    fn type_key(&mut self, key: KeyEvent, cx: &mut Context<'_>) {
        if let Some(prediction) = self.prediction_mut() {
            prediction.type_key(key, cx);
        }
    }

    fn paste(&mut self, text: &str, cx: &mut Context<'_>) -> Handled {
        if let Some(prediction) = self.prediction_mut() {
            prediction.paste(text, cx);
        }
        Handled::Yes
    }

    fn receive(&mut self, result: &mut JobResult, cx: &mut Context<'_>) {
        if let Some((prediction, found)) = self.prediction_mut().zip(result.take()) {
            prediction.take(found, cx);
        }
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        let (State::Reading(previous), Some(predictor)) =
            (&mut self.state, cx.session().predictor())
        else {
            return;
        };
        self.state = match predictor {
            Ok(predictor) => State::Ready(
                Prediction::new(predictor.clone(), &self.options, previous.take(), cx).into(),
            ),
            Err(_) => State::Unable,
        };
        if self.options.rows.is_some() && cx.session().epoch() == 0 {
            self.open(INPUTS, cx);
        }
    }

    fn model_replaced(&mut self, _: &PreviousModel, _: &mut Context<'_>) {
        self.state = match std::mem::replace(&mut self.state, State::Unable) {
            State::Ready(previous) | State::Reading(Some(previous)) => {
                State::Reading(Some(previous))
            }
            State::Unable | State::Reading(None) => State::Reading(None),
        };
    }

    fn is_waiting(&self) -> bool {
        matches!(self.state, State::Reading(_))
    }
}

impl Tab for Predict {
    fn panes(&self) -> &'static [Pane] {
        &[INPUTS, RESULT, CONTRIBUTIONS, WHAT_IF, TREES]
    }

    fn arrange(&self, view: View<'_>) -> Layout {
        if let Some(layout) = compact_layout(view, INPUTS, Some(RESULT)) {
            return layout;
        }
        let (inputs, right) = cut_left(view.area, share(view.area.width, 40).min(52));
        let result_lines = self.prediction().map_or(1, Prediction::result_lines);
        let (result, rest) = cut_top(right, fitted(result_lines, share(right.height, 34)));
        let is_wide = rest.width >= ROOM_FOR_TWO;
        let percent = match view.focus {
            _ if is_wide => 50,
            Some(TREES) => 40,
            _ => 74,
        };
        let (middle, trees) = cut_top(rest, share(rest.height, percent));
        let (contributions, what_if) = if is_wide {
            cut_left(middle, middle.width / 2)
        } else {
            cut_top(middle, middle.height / 2)
        };
        vec![
            (INPUTS, inputs),
            (RESULT, result),
            (CONTRIBUTIONS, contributions),
            (WHAT_IF, what_if),
            (TREES, trees),
        ]
    }

    fn draw(&self, frame: &mut Frame<'_>, pane: Pane, panel: Panel, view: View<'_>) {
        let Some(prediction) = self.prediction() else {
            return;
        };
        let names = view.session.column_names();
        match pane {
            INPUTS => view::inputs::draw(frame, panel, prediction, names),
            RESULT => view::result::draw(frame, panel, prediction),
            CONTRIBUTIONS => view::contributions::draw(frame, panel, prediction, names),
            WHAT_IF => view::what_if::draw(frame, panel, prediction, names),
            _ => view::trees::draw(frame, panel, prediction, names),
        }
    }

    fn draw_over(&self, frame: &mut Frame<'_>, view: View<'_>) {
        if let Some(prompt) = self.prediction().and_then(|it| it.prompt.as_ref()) {
            view::inputs::draw_prompt(frame, view.area, prompt);
        }
    }

    fn unavailable_reason(&self, session: &Session) -> Option<&'static str> {
        let has_trees = session.opened().totals().has_trees;
        (!has_trees).then_some("the model has no tree ensemble; the Run tab feeds a network")
    }

    fn placeholder(&self, session: &Session) -> Option<String> {
        match session.predictor() {
            None => Some("reading the trees…".into()),
            Some(outcome) => outcome.as_ref().err().map(ToString::to_string),
        }
    }

    fn move_in(&mut self, pane: Pane, motion: Motion, cx: &mut Context<'_>) {
        let height = self.height(pane, cx.view());
        if let Some(prediction) = self.prediction_mut() {
            prediction.move_in(pane, motion, height, cx);
        }
    }

    fn fold_list(&mut self) -> Option<(Pane, &mut dyn FoldList)> {
        Some((TREES, self.prediction_mut()?.trees.list()))
    }

    fn entered(&mut self, pane: Pane, cx: &mut Context<'_>) {
        if pane == INPUTS {
            self.move_in(pane, Motion::By(0), cx);
        }
    }

    /// The first step leaves the fields, so that letters are keys again.
    fn back_from(&self, pane: Pane) -> Option<Pane> {
        (pane == INPUTS && self.prediction().is_some()).then_some(RESULT)
    }

    fn text_to_copy(&self, _: View<'_>) -> Option<String> {
        self.prediction()?.result_text()
    }
}
