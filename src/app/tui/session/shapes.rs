//! The axes as they are set, and the shapes that follow from them.

use std::sync::Arc;

use super::OpenModel;
use super::outbox::Outbox;
use super::preview::{PreviewShapes, ShapePreview, ShownShapes};
use crate::app::tui::runtime::{Job, JobResult, Worker};
use crate::base::text::join;
use crate::inspect::caption::{Calls, FoundSizes, Typing};
use crate::ir::{FunctionId, Problem, Type, Value};
use crate::shape::{CallId, CallShapes, Overrides, ShapeView, Shapes};

/// Stands in for an axis, to see where it ends up.
const PROBE: &str = "_probe_";

pub struct LiveShapes {
    overrides: Overrides,
    inferred: Option<Inferred>,
    /// Shown in place of `inferred` until inference has caught up with the overrides.
    previewed: Option<ShapePreview>,
    calls: Arc<Calls>,
    /// The sizes that the last run found, if it had these overrides.
    pub(super) found: Option<Arc<FoundSizes>>,
    followed_axis: Option<usize>,
    followers: Option<Followers>,
    /// The overrides with which followers were last sought. Editing the axis itself does not change
    /// the answer.
    probed: Option<Overrides>,
}

impl LiveShapes {
    /// Shapes that differ from those `before` will be marked.
    pub(super) fn start(
        opened: &Arc<OpenModel>,
        overrides: Overrides,
        before: Option<Arc<Shapes>>,
        outbox: &mut Outbox,
    ) -> Self {
        outbox.run(Infer {
            opened: opened.clone(),
            overrides: overrides.clone(),
            before: before.map(ShownShapes::from),
        });
        Self {
            overrides,
            inferred: None,
            previewed: None,
            calls: Arc::default(),
            found: None,
            followed_axis: None,
            followers: None,
            probed: None,
        }
    }

    pub fn overrides(&self) -> &Overrides {
        &self.overrides
    }

    /// `None` until inference has run.
    pub fn inferred(&self) -> Option<&Arc<Shapes>> {
        Some(&self.inferred.as_ref()?.shown.shapes)
    }

    /// The overrides that the shapes on the screen anticipate, while inference lags behind them.
    pub fn previewed(&self) -> Option<&Overrides> {
        Some(&self.previewed.as_ref()?.overrides)
    }

    /// Whether the inferred shapes are those with no overrides.
    pub fn are_free(&self) -> bool {
        self.inferred
            .as_ref()
            .is_some_and(|inferred| inferred.overrides.is_empty())
    }

    fn shown(&self) -> Option<&ShownShapes> {
        let previewed = self.previewed.as_ref().map(|previewed| &previewed.shown);
        previewed.or(self.inferred.as_ref().map(|inferred| &inferred.shown))
    }

    /// The problems that shape inference found, worst first.
    pub fn problems(&self) -> &Arc<[Problem]> {
        static NONE: std::sync::LazyLock<Arc<[Problem]>> = std::sync::LazyLock::new(Arc::default);
        self.inferred
            .as_ref()
            .map_or(&NONE, |inferred| &inferred.problems)
    }

    pub fn calls(&self) -> &Arc<Calls> {
        &self.calls
    }

    pub fn found(&self) -> Option<&Arc<FoundSizes>> {
        self.found.as_ref()
    }

    pub fn shown_call(&self, function: FunctionId) -> Option<CallId> {
        self.calls.shown(function)
    }

    /// The calls of a function, and which of them is showing.
    pub fn calls_of(&self, function: FunctionId) -> (Vec<CallShapes<'_>>, usize) {
        let all = self.inferred().into_iter().flat_map(|all| all.calls());
        let calls: Vec<_> = all.filter(|call| call.function() == function).collect();
        let shown = self.shown_call(function);
        let showing = calls.iter().position(|call| Some(call.id) == shown);
        (calls, showing.unwrap_or(0))
    }

    pub fn typing(&self) -> Typing<'_> {
        Typing {
            shapes: self.shown().map(|shown| &*shown.shapes),
            substitution: self.shown().and_then(|shown| shown.substitution.as_deref()),
            calls: &self.calls,
            found: self.found.as_deref(),
        }
    }

    pub fn around(&self, value: Value<'_>) -> Option<ShapeView<'_>> {
        self.typing().around(value)
    }

    pub fn type_of(&self, value: Value<'_>) -> Type {
        self.typing().type_of(value)
    }

    pub fn type_text(&self, value: Value<'_>) -> String {
        self.typing().text(value)
    }

    /// A value's shape as `--shape` and Python take it.
    pub fn literal(&self, value: Value<'_>) -> Option<String> {
        Some(format!("[{}]", join(self.type_of(value).shape()?, ", ")))
    }

    /// By value, whether the last edit changed its shape. It is empty before the first.
    pub fn changed(&self) -> &[bool] {
        match (&self.previewed, &self.inferred) {
            (Some(previewed), _) => &previewed.changed,
            (None, Some(inferred)) => &inferred.changed,
            (None, None) => &[],
        }
    }

    pub fn followed_axis(&self) -> Option<usize> {
        self.followed_axis
    }

    /// By value, whether its shape depends on the followed axis.
    pub fn followers(&self) -> Option<&[bool]> {
        let followers = self.followers.as_ref()?;
        (self.followed_axis == Some(followers.axis)).then_some(&followers.values)
    }

    pub(super) fn set_overrides(
        &mut self,
        opened: &Arc<OpenModel>,
        overrides: Overrides,
        outbox: &mut Outbox,
    ) {
        self.overrides = overrides.clone();
        self.found = None;
        let before = self.shown().cloned();
        if let Some(before) = before.clone()
            && let Some(job) = PreviewShapes::if_worthwhile(opened, &overrides, before)
        {
            outbox.run(job);
        }
        outbox.run(Infer {
            opened: opened.clone(),
            overrides,
            before,
        });
    }

    pub(super) fn follow(
        &mut self,
        opened: &Arc<OpenModel>,
        axis: Option<usize>,
        outbox: &mut Outbox,
    ) {
        self.followed_axis = axis;
        let Some(axis) = axis else { return };
        let name = opened.model().axes()[axis].name();
        let overrides = self.overrides.clone().axis(name, PROBE);
        if self.probed.as_ref() != Some(&overrides) {
            self.probed = Some(overrides.clone());
            outbox.run(FindFollowers {
                opened: opened.clone(),
                overrides,
                axis,
            });
        }
    }

    pub(super) fn show_call(&mut self, function: FunctionId, call: CallId) {
        if self.shown_call(function) != Some(call) {
            let mut calls = Calls::clone(&self.calls);
            calls.show(function, call);
            self.calls = calls.into();
        }
    }

    pub(super) fn receive(&mut self, result: &mut JobResult) {
        if let Some(inferred) = result.take::<Inferred>() {
            Arc::make_mut(&mut self.calls).complete(&inferred.shown.shapes);
            if inferred.overrides == self.overrides {
                self.previewed = None;
            }
            self.inferred = Some(inferred);
        }
        if let Some(previewed) = result.take::<ShapePreview>() {
            let is_current = |inferred: &Inferred| inferred.overrides == self.overrides;
            let has_caught_up =
                self.previewed.is_none() && self.inferred.as_ref().is_some_and(is_current);
            if previewed.overrides == self.overrides && !has_caught_up {
                self.previewed = Some(previewed);
            }
        }
        if let Some(followers) = result.take() {
            self.followers = Some(followers);
        }
    }
}

struct Infer {
    opened: Arc<OpenModel>,
    overrides: Overrides,
    before: Option<ShownShapes>,
}

struct Inferred {
    overrides: Overrides,
    shown: ShownShapes,
    changed: Vec<bool>,
    problems: Arc<[Problem]>,
}

impl Job for Infer {
    type Output = Inferred;

    fn perform(self, _: &Worker<'_, Inferred>) -> Option<Inferred> {
        let model = self.opened.model();
        let shapes = model.shapes_under(&self.overrides).ok()?;
        self.opened.read_scalars();
        let changed = self
            .before
            .map(|before| shapes.view(None).changed_since(before.view()));
        Some(Inferred {
            problems: model.shape_problems(&shapes).into(),
            changed: changed.unwrap_or_default(),
            shown: shapes.into(),
            overrides: self.overrides,
        })
    }
}

struct FindFollowers {
    opened: Arc<OpenModel>,
    overrides: Overrides,
    axis: usize,
}

struct Followers {
    axis: usize,
    values: Vec<bool>,
}

impl Job for FindFollowers {
    type Output = Followers;

    fn perform(self, _: &Worker<'_, Followers>) -> Option<Followers> {
        let shapes = self.opened.model().try_sizes(&self.overrides).ok()?;
        Some(Followers {
            axis: self.axis,
            values: shapes.mentioning(PROBE),
        })
    }
}
