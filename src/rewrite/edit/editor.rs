//! A model with a list of edits.

use std::ops::Range;
use std::sync::Arc;

use super::batch::{Batch, Rebuilt};
use super::pending::{Notes, PendingEdits};
use super::transfer::Record;
use super::{Edit, Kind, ModelEdit};
use crate::base::error::{Error, Result};
use crate::base::text::counted;
use crate::ir::{Model, Node, NodeId, Value};
use crate::loader::LoadedModel;
use crate::rewrite::plan::{IdMap, Rewritten, require_onnx};
use crate::rewrite::prune;
use crate::rewrite::retarget::{Converted, batch, ir_version, opset, release};
use crate::rewrite::simplify::simplify;
use crate::shape::Overrides;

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
    pending: PendingEdits,
    edits: Vec<Edit>,
    /// One for each edit.
    pub(super) records: Vec<Record>,
}

#[derive(Clone, Debug)]
struct Stage {
    model: Arc<Model>,
    overrides: Overrides,
    /// Maps the untouched model's ids to this one's. `None` for the untouched model itself.
    ids: Option<Arc<IdMap>>,
    /// The inverse of `ids`.
    back: Option<Arc<IdMap>>,
    edits_made: usize,
}

/// Gives the edit at an index, with the ids of the editor's [subject](Editor::subject).
type EditAt<'a, E> = &'a dyn Fn(usize, &Editor) -> Result<Edit, E>;

/// Why the edit at an index was not made.
pub(crate) struct Failure<E> {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub index: usize,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub cause: E,
}

impl LoadedModel {
    /// Starts a list of edits. Only an ONNX model can be edited.
    pub fn edit(&self) -> Result<Editor> {
        require_onnx(self)?;
        Ok(Editor::at(Stage {
            model: self.shared_model(),
            overrides: self.overrides().clone(),
            ids: None,
            back: None,
            edits_made: 0,
        }))
    }
}

impl Editor {
    fn at(origin: Stage) -> Self {
        Self {
            stage: origin.clone(),
            origin,
            pending: PendingEdits::default(),
            edits: Vec::new(),
            records: Vec::new(),
        }
    }

    /// Adds an edit, and returns remarks on what else it affects. One that does not fit changes
    /// nothing.
    pub fn apply(&mut self, edit: Edit) -> Result<Vec<String>> {
        let record = self.record(&edit);
        let notes = match edit.patch(&self.stage.model, &mut self.pending) {
            Some(notes) => notes?,
            None => self.restructure(&edit)?,
        };
        self.edits.push(edit);
        self.records.push(record);
        Ok(notes)
    }

    /// Makes `count` edits as [`apply`](Self::apply) would, but builds the model anew only where one
    /// depends on that.
    pub(crate) fn apply_all<E: From<Error>>(
        &mut self,
        count: usize,
        edit_at: EditAt<'_, E>,
    ) -> Result<Notes, Failure<E>> {
        let mut notes = Notes::new();
        let mut index = 0;
        let mut most = count;
        while index < count {
            let mut trial = self.clone();
            let made = match trial.apply_batch(index..count.min(index + most), edit_at) {
                Ok(more) => {
                    let made = trial.edits.len() - self.edits.len();
                    if made > 0 {
                        *self = trial;
                        notes.extend(more);
                    }
                    most = count.min(2 * most);
                    made
                }
                // Ever smaller batches find the edit that is at fault.
                Err(_) if most > 1 => {
                    most /= 2;
                    continue;
                }
                Err(_) => 0,
            };
            if made == 0 {
                let alone = edit_at(index, self).and_then(|edit| Ok(self.apply(edit)?));
                notes.extend(alone.map_err(|cause| Failure { index, cause })?);
            }
            index += made.max(1);
        }
        Ok(notes)
    }

    /// Makes as many of these edits as one batch takes, which may be none.
    fn apply_batch<E>(&mut self, indices: Range<usize>, edit_at: EditAt<'_, E>) -> Result<Notes> {
        if !self.is_at_stage() {
            let (model, ids) = self.model_with_ids()?;
            self.enter(model, ids, self.edits.len());
        }
        let model = self.stage_model()?;
        let mut batch = Batch::new(&model);
        let mut notes = Notes::new();
        for index in indices {
            let Ok(edit) = edit_at(index, self) else {
                break;
            };
            if !batch.admits(&edit, &mut self.pending) {
                break;
            }
            let Ok(more) = batch.make(&edit, &mut self.pending) else {
                break;
            };
            notes.extend(more);
            self.records.push(self.record(&edit));
            self.edits.push(edit);
        }
        if batch.has_restructured() {
            let rebuilt = batch.finish(std::mem::take(&mut self.pending))?;
            let overrides = carried_overrides(&model, &rebuilt.model, &rebuilt.ids);
            let ids = self.since_origin(rebuilt.ids);
            let model = rebuilt.model.with_overrides(overrides)?;
            self.enter(model, ids, self.edits.len());
            notes.extend(rebuilt.notes);
        }
        Ok(notes)
    }

    /// Takes back the last edit.
    pub fn undo(&mut self) -> Option<Edit> {
        let last = self.edits.pop()?;
        self.records.pop();
        if self.stage.edits_made > self.edits.len() {
            self.stage = self.origin.clone();
        }
        self.pending = PendingEdits::default();
        let records = self.records.split_off(self.stage.edits_made);
        let mut edits = self.edits.split_off(self.stage.edits_made).into_iter();
        // Edits that were made on one stage have its ids.
        for group in records.chunk_by(|a, b| a.stage == b.stage) {
            let group: Vec<_> = edits.by_ref().take(group.len()).collect();
            let _ = self.apply_all::<Error>(group.len(), &|index, _| Ok(group[index].clone()));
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

    /// The edited model, with the map to it from the untouched model's ids.
    pub(crate) fn model_with_ids(&self) -> Result<(LoadedModel, IdMap)> {
        if self.is_at_stage()
            && let Some(ids) = &self.stage.ids
        {
            return Ok((self.stage_model()?, IdMap::clone(ids)));
        }
        let Rewritten { model, ids } = self.pending.plan.apply(&self.stage.model)?;
        let model = LoadedModel::new(model.into());
        let overrides = carried_overrides(&self.stage_model()?, &model, &ids);
        Ok((model.with_overrides(overrides)?, self.since_origin(ids)))
    }

    fn is_at_stage(&self) -> bool {
        self.stage.edits_made == self.edits.len()
    }

    fn stage_model(&self) -> Result<LoadedModel> {
        LoadedModel::new(self.stage.model.clone()).with_overrides(self.stage.overrides.clone())
    }

    /// `ids` start at the stage.
    fn since_origin(&self, ids: IdMap) -> IdMap {
        match &self.stage.ids {
            Some(earlier) => earlier.then(&ids),
            None => ids,
        }
    }

    /// Goes on from `model`. `ids` lead to it from the untouched one.
    fn enter(&mut self, model: LoadedModel, ids: IdMap, edits_made: usize) {
        self.pending = PendingEdits::default();
        self.stage = Stage {
            overrides: model.overrides().clone(),
            model: model.shared_model(),
            back: Some(ids.reversed().into()),
            ids: Some(ids.into()),
            edits_made,
        };
    }

    fn restructure(&mut self, edit: &Edit) -> Result<Notes> {
        let (model, earlier) = if self.edits.is_empty() {
            (self.stage_model()?, None)
        } else {
            self.model_with_ids()
                .map(|(model, ids)| (model, Some(ids)))?
        };
        let rebuilt = restructured(&model, edit)?;
        let mut overrides = rebuilt.model.applicable(model.overrides());
        // These are declared now, and would pin the batch again.
        if edit.freed_batch().is_some() {
            overrides.shapes.clear();
        }
        let ids = match earlier {
            Some(earlier) => earlier.then(&rebuilt.ids),
            None => rebuilt.ids,
        };
        let model = rebuilt.model.with_overrides(overrides)?;
        self.enter(model, ids, self.edits.len() + 1);
        Ok(rebuilt.notes)
    }

    /// The model whose ids the next edit takes.
    pub(crate) fn subject(&self) -> &Model {
        &self.stage.model
    }

    /// The untouched model, and the way from its ids to those of the [subject](Self::subject).
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn origin(&self) -> (&Model, Option<&IdMap>) {
        (&self.origin.model, self.stage.ids.as_deref())
    }

    /// The overrides that the model was opened with, as far as they still apply.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn overrides(&self) -> &Overrides {
        &self.stage.overrides
    }

    /// A node of the subject as the untouched model has it, if that does.
    pub(super) fn original(&self, node: NodeId) -> Option<Node<'_>> {
        let id = match &self.stage.back {
            Some(back) => back.node(node)?,
            None => node,
        };
        Some(self.origin.model.node(id))
    }

    /// How many edits the subject has in it.
    pub(super) fn stage_number(&self) -> usize {
        self.stage.edits_made
    }

    /// A value of the subject, by the name that it has now.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn name_of<'a>(&'a self, value: Value<'a>) -> &'a str {
        self.pending.plan.name(value)
    }

    /// The values that have this name now, in any graph.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn values_named(&self, name: &str) -> Vec<Value<'_>> {
        self.pending.named(&self.stage.model, name)
    }
}

fn restructured(model: &LoadedModel, edit: &Edit) -> Result<Rebuilt> {
    match &edit.0 {
        Kind::Model(ModelEdit::Prune) => pruned(model),
        Kind::Model(ModelEdit::Simplify(overrides)) => {
            let simplified = simplify(model, overrides)?;
            Ok(Rebuilt {
                notes: vec![simplified.summary(model, overrides)],
                model: simplified.model,
                ids: simplified.ids,
            })
        }
        &Kind::Model(ModelEdit::Opset(version)) => opset::convert(model, version).map(rebuilt),
        &Kind::Model(ModelEdit::IrVersion(version)) => {
            ir_version::convert(model, version).map(rebuilt)
        }
        &Kind::Model(ModelEdit::Target(target)) => release::convert(model, target).map(rebuilt),
        Kind::Model(ModelEdit::FreeBatch(name, shapes)) => {
            batch::free(model, name, shapes).map(rebuilt)
        }
        _ => {
            let mut batch = Batch::new(model);
            let mut pending = PendingEdits::default();
            let notes = batch.make(edit, &mut pending)?;
            let mut rebuilt = batch.finish(pending)?;
            rebuilt.notes.splice(..0, notes);
            Ok(rebuilt)
        }
    }
}

fn rebuilt(Converted { model, ids, notes }: Converted) -> Rebuilt {
    Rebuilt { model, ids, notes }
}

fn pruned(model: &Model) -> Result<Rebuilt> {
    prune::require_inference(model)?;
    let pruning = prune::plan(model, &prune::annotation_weights(model)?);
    let note = format!(
        "pruned {} and {}",
        counted(pruning.nodes, "node"),
        counted(pruning.weights, "weight")
    );
    Ok(Rebuilt::new(pruning.plan.apply(model)?, vec![note]))
}

/// The overrides follow an input that is renamed, and so do the axes that are called after it.
fn carried_overrides(before: &LoadedModel, after: &LoadedModel, ids: &IdMap) -> Overrides {
    let old = before.overrides();
    let inputs = || before.main_graph().inputs();
    if inputs().count() != after.main_graph().inputs().count() {
        return after.applicable(old);
    }
    let mut renamed = Overrides::new();
    for (before, after) in before.axes().iter().zip(after.axes()) {
        if let Some(size) = old.axes.get(before.name()) {
            renamed.axes.insert(after.name().into(), size.clone());
        }
    }
    for input in inputs() {
        if let (Some(shape), Some(id)) = (old.shapes.get(input.name()), ids.value(input.id())) {
            let name = after.value(id).name();
            renamed.shapes.insert(name.into(), shape.clone());
        }
    }
    renamed
}
