//! A model with a list of edits.

use std::sync::Arc;

use super::structure::{self, Restructuring};
use super::workpiece::{Notes, Workpiece};
use super::{Edit, Kind, Structural};
use crate::base::error::Result;
use crate::ir::{Model, Value};
use crate::loader::LoadedModel;
use crate::rewrite::plan::{IdMap, Rewritten, require_onnx};
use crate::rewrite::simplify::simplify;
use crate::shape::{Inference, Overrides};

/// A model with a list of [`Edit`]s.
///
/// ```
/// use onnxtui::{Edit, Loader};
///
/// let model = Loader::new().load_path("assets/tagger.onnx")?;
/// let relu = model.main_graph().nodes().find(|node| node.op_type() == "Relu").unwrap().id();
/// let mut editor = model.edit()?;
/// editor.apply(Edit::op_type(relu, "LeakyRelu"))?;
/// editor.apply(Edit::attribute(relu, "alpha", "0.2"))?;
/// assert!(editor.model()?.node(relu).has_attribute("alpha"));
///
/// editor.undo();
/// assert!(!editor.model()?.node(relu).has_attribute("alpha"));
/// # Ok::<(), onnxtui::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Editor {
    origin: Stage,
    /// The model after the last edit of its structure.
    stage: Stage,
    /// The edits since then.
    piece: Workpiece,
    edits: Vec<Edit>,
    /// The options of `onnxtui save` that make each edit.
    pub(super) words: Vec<Vec<String>>,
}

#[derive(Clone, Debug)]
struct Stage {
    model: Arc<Model>,
    overrides: Overrides,
    /// From the untouched model. `None` if this is that.
    ids: Option<Arc<IdMap>>,
    edits_made: usize,
}

impl LoadedModel {
    /// Starts a list of edits. Only an ONNX model can be edited.
    pub fn edit(&self) -> Result<Editor> {
        require_onnx(self)?;
        Ok(Editor::at(Stage {
            model: self.shared_model(),
            overrides: self.overrides().clone(),
            ids: None,
            edits_made: 0,
        }))
    }
}

impl Editor {
    fn at(origin: Stage) -> Self {
        Self {
            stage: origin.clone(),
            origin,
            piece: Workpiece::default(),
            edits: Vec::new(),
            words: Vec::new(),
        }
    }

    /// Adds an edit, and returns remarks on what else it affects. One that does not fit changes
    /// nothing.
    pub fn apply(&mut self, edit: Edit) -> Result<Vec<String>> {
        let words = self.words_for(&edit);
        let notes = match &edit.0 {
            Kind::Structural(change) => self.restructure(change)?,
            _ => edit.make(&self.stage.model, &mut self.piece)?,
        };
        self.edits.push(edit);
        self.words.push(words);
        Ok(notes)
    }

    /// Takes back the last edit.
    pub fn undo(&mut self) -> Option<Edit> {
        let last = self.edits.pop()?;
        if self.stage.edits_made > self.edits.len() {
            self.stage = self.origin.clone();
        }
        self.piece = Workpiece::default();
        self.words.truncate(self.stage.edits_made);
        for edit in self.edits.split_off(self.stage.edits_made) {
            let _ = self.apply(edit);
        }
        Some(last)
    }

    /// The edits so far, oldest first.
    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// The model as edited, with the overrides that it was opened with. It can be inspected and
    /// [saved](LoadedModel::save) like any other, and its weights are still read from the untouched
    /// file.
    pub fn model(&self) -> Result<LoadedModel> {
        self.model_with_ids().map(|(model, _)| model)
    }

    /// The same, with the way to it from the untouched model's ids.
    pub(crate) fn model_with_ids(&self) -> Result<(LoadedModel, IdMap)> {
        if let Some(ids) = self.stage.ids.as_ref().filter(|_| self.is_at_stage()) {
            let model = LoadedModel::new(self.stage.model.clone());
            return Ok((
                model.with_overrides(self.stage.overrides.clone())?,
                IdMap::clone(ids),
            ));
        }
        let Rewritten { model, ids } = self.piece.plan.apply(&self.stage.model)?;
        let model = LoadedModel::new(model.into());
        let overrides = self.renamed_overrides(&model);
        let ids = self
            .stage
            .ids
            .as_ref()
            .map(|earlier| earlier.then(&ids))
            .unwrap_or(ids);
        Ok((model.with_overrides(overrides)?, ids))
    }

    fn is_at_stage(&self) -> bool {
        self.stage.edits_made == self.edits.len()
    }

    fn restructure(&mut self, change: &Structural) -> Result<Notes> {
        let (model, earlier) = match self.edits.is_empty() {
            true => (
                LoadedModel::new(self.origin.model.clone())
                    .with_overrides(self.origin.overrides.clone())?,
                None,
            ),
            false => self
                .model_with_ids()
                .map(|(model, ids)| (model, Some(ids)))?,
        };
        let applied = |Restructuring { plan, notes }| {
            let Rewritten { model, ids } = plan.apply(&model)?;
            Ok((LoadedModel::new(model.into()), ids, notes))
        };
        let (new, ids, notes) = match change {
            &Structural::Remove(node) => {
                let node = model.node(node);
                structure::remove(node)
                    .map_err(|error| error.at(node.label()))
                    .and_then(applied)
            }
            Structural::AddOutput(name) => structure::add_output(&model, name).and_then(applied),
            Structural::RemoveOutput(name) => {
                structure::remove_output(&model, name).and_then(applied)
            }
            Structural::InputType(name, dtype) => {
                structure::retype_input(&model, name, *dtype).and_then(applied)
            }
            Structural::OutputType(name, dtype) => {
                structure::retype_output(&model, name, *dtype).and_then(applied)
            }
            Structural::Bind(name, text) => structure::bind(&model, name, text).and_then(applied),
            Structural::Prune => structure::prune(&model).and_then(applied),
            Structural::Simplify(overrides) => simplify(&model, overrides).map(|simplified| {
                let note = simplified.gist(&model, overrides);
                (simplified.model, simplified.ids, vec![note])
            }),
        }?;
        self.piece = Workpiece::default();
        self.stage = Stage {
            overrides: new.applicable(model.overrides()),
            model: new.shared_model(),
            ids: Some(
                earlier
                    .map(|earlier| earlier.then(&ids))
                    .unwrap_or(ids)
                    .into(),
            ),
            edits_made: self.edits.len() + 1,
        };
        Ok(notes)
    }

    /// The model whose ids the next edit takes.
    pub(crate) fn subject(&self) -> &Model {
        &self.stage.model
    }

    /// The untouched model, and the way from its ids to those of the [subject](Self::subject).
    pub(crate) fn origin(&self) -> (&Model, Option<&IdMap>) {
        (&self.origin.model, self.stage.ids.as_deref())
    }

    /// Those that the model was opened with, as far as they still apply.
    pub(crate) fn overrides(&self) -> &Overrides {
        &self.stage.overrides
    }

    /// The editor as it was before its first edit.
    pub(super) fn restarted(&self) -> Self {
        Self::at(self.origin.clone())
    }

    /// A value of the subject, by the name that it has now.
    pub(crate) fn name_of<'a>(&'a self, value: Value<'a>) -> &'a str {
        self.piece.plan.name(value)
    }

    /// The values that have this name now, in any graph.
    pub(crate) fn values_named(&self, name: &str) -> Vec<Value<'_>> {
        self.piece.named(&self.stage.model, name)
    }

    /// The overrides follow an input that is renamed, and so do the axes that are called after it.
    fn renamed_overrides(&self, edited: &LoadedModel) -> Overrides {
        let Stage {
            model,
            overrides: old,
            ..
        } = &self.stage;
        let mut renamed = Overrides::new();
        for (before, after) in Inference::new(model).axes().iter().zip(edited.axes()) {
            let size = old.axes.get(before.name());
            renamed
                .axes
                .extend(size.map(|size| (after.name().to_owned(), size.clone())));
        }
        for input in model.main_graph().inputs() {
            let shape = old.shapes.get(input.name());
            renamed
                .shapes
                .extend(shape.map(|shape| (self.name_of(input).to_owned(), shape.clone())));
        }
        renamed
    }
}
