//! All that the explorer knows.

use std::sync::Arc;

use hashbrown::HashMap;
use ratatui::layout::{Rect, Size};

use super::Options;
use super::axes::AxesPane;
use super::comparing::Comparing;
use super::costs::Costs;
use super::cursor::Cursor;
use super::editing::{Dialog, Editing};
use super::event::Effect;
use super::finder::Finder;
use super::findings::Findings;
use super::jobs::{Inferred, Inspection, Job, Opened};
use super::keys::{Action, Context};
use super::layout::{self, Pane, Tab};
use super::picker::Picker;
use super::prediction::Prediction;
use super::reload::Files;
use super::tree::Tree;
use super::weights::Weights;
use crate::base::error::Result;
use crate::inspect::outline::{Grouping, Kind};
use crate::ir::Problem;
use crate::ir::{FunctionId, Type, Value};
use crate::loader::LoadedModel;
use crate::shape::{CallId, ShapeView, Shapes};

pub struct State {
    pub options: Options,
    pub size: Size,
    pub progress: f64,
    /// Keys typed while the model loads. They are played once it is there.
    pub early_input: Vec<super::event::Event>,
    pub picker: Option<Picker>,
    pub explorer: Option<Explorer>,
}

impl State {
    pub fn new(options: Options, size: Size) -> Self {
        Self {
            options,
            size,
            progress: 0.0,
            early_input: Vec::new(),
            picker: None,
            explorer: None,
        }
    }

    pub fn epoch(&self) -> u64 {
        self.explorer.as_ref().map_or(0, |explorer| explorer.epoch)
    }

    pub fn screen(&self) -> Rect {
        Rect::new(0, 0, self.size.width, self.size.height)
    }
}

/// The state once a model is open.
pub struct Explorer {
    pub opened: Arc<Opened>,
    /// How often the model has been replaced. Ids mean nothing in another epoch.
    pub epoch: u64,
    pub files: Files,
    pub editing: Editing,
    pub dialog: Option<Dialog>,
    pub comparing: Comparing,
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
    pub detail_cursor: Cursor,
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
    /// That for the model before this one, until this one's is ready to take over.
    pub former_prediction: Option<Prediction>,
    pub effects: Vec<Effect>,
}

impl Explorer {
    pub fn new(opened: Arc<Opened>, screen: Rect, files: Files) -> Self {
        Self {
            epoch: 0,
            files,
            editing: Editing::new(opened.clone()),
            dialog: None,
            comparing: Comparing::default(),
            former_prediction: None,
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
            detail_cursor: Cursor::default(),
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

    /// Starts the work that every model needs. Shapes that differ from `before` are marked.
    pub fn start(&mut self, before: Option<Arc<Shapes>>) {
        self.run(Job::Infer(
            self.opened.clone(),
            self.axes.overrides.clone(),
            before,
        ));
        self.search();
        self.run(Job::Prepare(self.opened.clone()));
        self.run(Job::Check(self.opened.clone()));
        self.selection_changed();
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
        self.inferred
            .as_ref()
            .map_or(&[], |inferred| &inferred.problems)
    }

    pub fn shapes_for(&self, value: Value<'_>) -> Option<ShapeView<'_>> {
        let call = value
            .graph()
            .function()
            .and_then(|function| self.calls.get(&function.id()).copied());
        Some(self.inferred.as_ref()?.shapes.view(call))
    }

    /// Until inference has run, what the file declares.
    pub fn type_of(&self, value: Value<'_>) -> Type {
        self.shapes_for(value).map_or_else(
            || value.declared_type().cloned().unwrap_or_default(),
            |shapes| shapes.type_of(value),
        )
    }

    /// The line that says that the file has moved on, and the panes' area.
    pub fn banner_and_body(&self) -> (Rect, Rect) {
        layout::cut_top(
            layout::bands(self.screen)[1],
            self.files.outdated.is_some().into(),
        )
    }

    pub fn body(&self) -> Rect {
        self.banner_and_body().1
    }

    /// The Diff tab is there only when there is something to compare.
    pub fn tabs(&self) -> &'static [Tab] {
        if self.files.other.is_some() || !self.editing.edits().is_empty() {
            &Tab::ALL
        } else {
            &Tab::ALL[..Tab::Diff as usize]
        }
    }

    pub fn tab_titles(&self) -> Vec<(Tab, String, Rect)> {
        layout::tabs(layout::bands(self.screen)[0], self.tabs(), self.tab)
    }

    /// Whether an action is worth a hint.
    pub fn can_use(&self, action: Action) -> bool {
        match action {
            Action::Focus(Pane::Inputs) => self.predicting().is_some(),
            Action::Save => self.editing.has_unsaved(),
            Action::Swap => self.files.other.is_some(),
            Action::Edit | Action::Extract => {
                crate::rewrite::write::require_format(self.model()).is_ok()
            }
            _ => true,
        }
    }

    fn has_attributes(&self) -> bool {
        match self.tree.kind() {
            Kind::Node { id, .. } => {
                let node = self.model().node(id);
                node.attributes().len() > 0
                    || node.omitted_defaults().next().is_some()
                    || !node.notes().is_empty()
                    || node.function().is_some()
            }
            Kind::Initializer(_) | Kind::Function(_) => true,
            Kind::Output(value) => self.model().value(value).tensor().is_some(),
            _ => false,
        }
    }

    pub fn panes(&self) -> Vec<(Pane, Rect)> {
        let wanted = match self.predicting() {
            Some(prediction) if self.tab == Tab::Predict => prediction.result_lines(),
            _ => self.axes.fields.len().max(1) + self.axes_footer_lines(),
        };
        layout::panes(
            self.body(),
            self.tab,
            self.focus,
            self.zoomed,
            wanted,
            self.has_attributes(),
        )
    }

    /// The room inside a pane's border.
    pub fn room(&self, pane: Pane) -> Rect {
        layout::inside(
            self.panes()
                .into_iter()
                .find(|&(shown, _)| shown == pane)
                .map_or(self.body(), |(_, area)| area),
        )
    }

    pub fn height(&self, pane: Pane) -> usize {
        self.room(pane).height.into()
    }

    /// The key contexts in force, most specific first.
    pub fn contexts(&self) -> &'static [Context] {
        use Context::{Axes, Everywhere, Graph, Inputs, Lists, Prediction, Search, Trees};
        match (self.focus, self.predicting()) {
            _ if self.help.is_some() => &[Lists, Everywhere],
            _ if let Some(dialog) = &self.dialog => dialog.contexts(),
            _ if self.finder.is_open => &[Search, Everywhere],
            _ if self.tab == Tab::Diff => &[Context::Diff, Lists, Context::Editing, Everywhere],
            (Pane::Axes, _) if !self.axes.fields.is_empty() => &[Axes, Everywhere],
            _ if self.tab == Tab::Weights => {
                &[Context::Weights, Lists, Context::Editing, Everywhere]
            }
            _ if self.tab == Tab::Problems => &[Lists, Context::Editing, Everywhere],
            _ if self.tab != Tab::Predict => &[Lists, Graph, Context::Editing, Everywhere],
            (_, None) => &[Lists, Everywhere],
            (_, Some(prediction)) if prediction.prompt.is_some() => &[Everywhere],
            (Pane::Inputs, _) => &[Inputs, Prediction, Everywhere],
            (Pane::Trees, _) => &[Trees, Lists, Prediction, Everywhere],
            _ => &[Lists, Prediction, Everywhere],
        }
    }
}
