//! All that the explorer knows.

use std::sync::Arc;

use hashbrown::HashMap;
use ratatui::layout::{Rect, Size};

use super::Options;
use super::axes::AxesPane;
use super::costs::Costs;
use super::cursor::Cursor;
use super::event::Effect;
use super::finder::Finder;
use super::findings::Findings;
use super::jobs::{Inferred, Inspection, Job, Opened};
use super::keys::Context;
use super::layout::{self, Pane, Tab};
use super::outline::{Grouping, Kind};
use super::prediction::Prediction;
use super::tree::Tree;
use super::weights::Weights;
use crate::error::Result;
use crate::ir::{FunctionId, Type, Value};
use crate::loader::LoadedModel;
use crate::problem::Problem;
use crate::shape::{CallId, ShapeView};

pub struct State {
    pub options: Options,
    pub size: Size,
    pub progress: f64,
    /// Keys typed while the model loads. They are played once it is there.
    pub early_input: Vec<super::event::Event>,
    pub explorer: Option<Explorer>,
}

impl State {
    pub fn new(options: Options, size: Size) -> Self {
        Self { options, size, progress: 0.0, early_input: Vec::new(), explorer: None }
    }
}

/// The state once a model is open.
pub struct Explorer {
    pub opened: Arc<Opened>,
    pub screen: Rect,
    pub tab: Tab,
    pub focus: Pane,
    pub zoomed: bool,
    pub help: Option<Cursor>,
    /// Shown on the bottom line until the next key.
    pub notice: Option<String>,
    pub tree: Tree,
    /// Places to go back to, and to go forward to.
    pub history: [Vec<Kind>; 2],
    pub ports: Cursor,
    pub attributes: Cursor,
    pub values: Cursor,
    pub neighbours_cursor: Cursor,
    pub weights: Weights,
    pub findings: Findings,
    pub costs: Option<Costs>,
    pub shows_cost: bool,
    pub inspection: Option<Inspection>,
    pub axes: AxesPane,
    pub inferred: Option<Inferred>,
    /// The call whose shapes a function's body shows; its first by default.
    pub calls: HashMap<FunctionId, CallId>,
    pub finder: Finder,
    pub prediction: Option<Result<Prediction>>,
    pub effects: Vec<Effect>,
}

impl Explorer {
    pub fn new(opened: Arc<Opened>, screen: Rect) -> Self {
        Self {
            screen,
            tab: Tab::Graph,
            focus: Pane::Tree,
            zoomed: false,
            help: None,
            notice: None,
            tree: Tree::new(opened.outline(Grouping::ByScope)),
            history: Default::default(),
            ports: Cursor::default(),
            attributes: Cursor::default(),
            values: Cursor::default(),
            neighbours_cursor: Cursor::default(),
            weights: Weights::default(),
            findings: Findings::default(),
            costs: None,
            // In a narrow tree, the shapes need the room more.
            shows_cost: screen.width >= 120 && opened.totals.parameters > 0,
            inspection: None,
            axes: AxesPane::new(&opened.model),
            inferred: None,
            calls: HashMap::new(),
            finder: Finder::default(),
            prediction: None,
            effects: Vec::new(),
            opened,
        }
    }

    pub fn model(&self) -> &LoadedModel {
        &self.opened.model
    }

    pub fn run(&mut self, job: Job) {
        self.effects.push(Effect::Run(job));
    }

    pub fn predicting(&self) -> Option<&Prediction> {
        self.prediction.as_ref()?.as_ref().ok()
    }

    /// Those of inference alone.
    pub fn problems(&self) -> &[Problem] {
        self.inferred.as_ref().map_or(&[], |inferred| &inferred.problems)
    }

    pub fn shapes_for(&self, value: Value<'_>) -> Option<ShapeView<'_>> {
        let call = value.graph().function().and_then(|function| self.calls.get(&function.id()).copied());
        Some(self.inferred.as_ref()?.shapes.view(call))
    }

    /// Until inference has run, what the file declares.
    pub fn type_of(&self, value: Value<'_>) -> Type {
        self.shapes_for(value)
            .map_or_else(|| value.declared_type().cloned().unwrap_or_default(), |shapes| shapes.type_of(value))
    }

    pub fn body(&self) -> Rect {
        layout::bands(self.screen)[1]
    }

    pub fn panes(&self) -> Vec<(Pane, Rect)> {
        let wanted = match self.predicting() {
            Some(prediction) if self.tab == Tab::Predict => prediction.result_lines(),
            _ => self.axes.fields.len().max(1) + self.axes_footer_lines(),
        };
        layout::panes(self.body(), self.tab, self.focus, self.zoomed, wanted)
    }

    /// The room inside a pane's border.
    pub fn room(&self, pane: Pane) -> Rect {
        layout::inside(self.panes().into_iter().find(|&(shown, _)| shown == pane).map_or(self.body(), |(_, area)| area))
    }

    pub fn height(&self, pane: Pane) -> usize {
        self.room(pane).height.into()
    }

    /// The key contexts in force, most specific first.
    pub fn contexts(&self) -> &'static [Context] {
        use Context::{Axes, Everywhere, Graph, Inputs, Lists, Prediction, Search, Trees};
        match (self.focus, self.predicting()) {
            _ if self.help.is_some() => &[Lists, Everywhere],
            _ if self.finder.is_open => &[Search, Everywhere],
            (Pane::Axes, _) if !self.axes.fields.is_empty() => &[Axes, Everywhere],
            _ if self.tab == Tab::Weights => &[Context::Weights, Lists, Everywhere],
            _ if self.tab == Tab::Problems => &[Lists, Everywhere],
            _ if self.tab != Tab::Predict => &[Lists, Graph, Everywhere],
            (_, None) => &[Lists, Everywhere],
            (_, Some(prediction)) if prediction.prompt.is_some() => &[Everywhere],
            (Pane::Inputs, _) => &[Inputs, Prediction, Everywhere],
            (Pane::Trees, _) => &[Trees, Lists, Prediction, Everywhere],
            _ => &[Lists, Prediction, Everywhere],
        }
    }
}
