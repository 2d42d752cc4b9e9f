//! Edits: a list of changes over a file that stays untouched.

mod attribute;
mod constant;
mod disorder;
pub mod literal;
mod operator;
mod rename;
mod rewire;
mod transfer;
mod workpiece;

use std::sync::Arc;

use super::plan::{IdMap, Rewritten, require_onnx};
use crate::base::error::{Error, Result};
use crate::ir::{GraphId, Model, NodeId, Value};
use crate::loader::LoadedModel;
use crate::shape::Overrides;
use workpiece::{Notes, Workpiece};

/// One change to a model.
///
/// Edits add and remove no nodes or graphs, so their ids are the same before and after. A value
/// goes by the name that it has once the earlier edits are made. Numbers and lists are given as
/// text, such as `0.5` or `[0, 0, 12, 32]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    OpType(NodeId, String),
    Input(NodeId, String, String),
    Rename(GraphId, String, String),
    Attribute(NodeId, String, Option<String>),
    Constant(GraphId, String, String),
}

impl Edit {
    /// Makes the node another operator, such as `Gelu` or `com.microsoft.Gelu`. Attributes that the
    /// new one does not have are removed, and its domain is imported if need be.
    pub fn op_type(node: NodeId, op_type: impl Into<String>) -> Self {
        Self(Kind::OpType(node, op_type.into()))
    }

    /// Makes the node read `value` at `port`, which is a position or a parameter's name. `""` skips
    /// the input.
    pub fn input(node: NodeId, port: impl ToString, value: impl Into<String>) -> Self {
        Self(Kind::Input(node, port.to_string(), value.into()))
    }

    /// Renames a value that `graph` defines or sees, wherever it is written, read or declared.
    pub fn rename(graph: GraphId, value: impl Into<String>, name: impl Into<String>) -> Self {
        Self(Kind::Rename(graph, value.into(), name.into()))
    }

    /// Sets or adds an attribute. Its kind is the one that the operator wants, else the one it has,
    /// else that of `text`.
    pub fn attribute(node: NodeId, name: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Kind::Attribute(node, name.into(), Some(text.into())))
    }

    /// Removes an attribute.
    pub fn remove_attribute(node: NodeId, name: impl Into<String>) -> Self {
        Self(Kind::Attribute(node, name.into(), None))
    }

    /// Replaces the elements of an initializer or a Constant that `graph` defines or sees. The
    /// element type stays.
    pub fn constant(graph: GraphId, value: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Kind::Constant(graph, value.into(), text.into()))
    }
}

impl Edit {
    /// Checks it, and adds it to the plan.
    fn make(&self, model: &Model, piece: &mut Workpiece) -> Result<Notes> {
        let at = |node: NodeId| move |error: Error| error.at(model.node(node).label());
        match self.0 {
            Kind::OpType(node, ref text) => {
                operator::set(piece, model.node(node), text).map_err(at(node))
            }
            Kind::Input(node, ref port, ref value) => {
                rewire::rewire(piece, model.node(node), port, value).map_err(at(node))
            }
            Kind::Attribute(node, ref name, Some(ref text)) => {
                attribute::set(piece, model.node(node), name, text).map_err(at(node))
            }
            Kind::Attribute(node, ref name, None) => {
                attribute::remove(piece, model.node(node), name).map_err(at(node))
            }
            Kind::Rename(graph, ref old, ref new) => {
                let value = piece.visible(model.graph(graph), old)?;
                rename::rename(piece, value, new)
            }
            Kind::Constant(graph, ref name, ref text) => {
                let value = piece.visible(model.graph(graph), name)?;
                constant::set(piece, value, text).map_err(|error| error.at(name))
            }
        }
    }
}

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
    base: Arc<Model>,
    overrides: Overrides,
    edits: Vec<Edit>,
    piece: Workpiece,
}

impl LoadedModel {
    /// Starts a list of edits. Only an ONNX model can be edited.
    pub fn edit(&self) -> Result<Editor> {
        require_onnx(self)?;
        let base = self.shared_model();
        let overrides = self.overrides().clone();
        Ok(Editor {
            base,
            overrides,
            edits: Vec::new(),
            piece: Workpiece::default(),
        })
    }
}

impl Editor {
    /// Adds an edit, and returns remarks on what else it affects. One that does not fit changes
    /// nothing.
    pub fn apply(&mut self, edit: Edit) -> Result<Vec<String>> {
        let notes = edit.make(&self.base, &mut self.piece)?;
        self.edits.push(edit);
        Ok(notes)
    }

    /// Takes back the last edit.
    pub fn undo(&mut self) -> Option<Edit> {
        let last = self.edits.pop()?;
        self.piece = Workpiece::default();
        for edit in &self.edits {
            let _ = edit.make(&self.base, &mut self.piece);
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
        let Rewritten { model, ids } = self.piece.plan.apply(&self.base)?;
        let model = LoadedModel::new(model.into());
        let overrides = self.renamed_overrides(&model);
        Ok((model.with_overrides(overrides)?, ids))
    }

    /// A value of the untouched model, by the name that it has now.
    pub(crate) fn name_of<'a>(&'a self, value: Value<'a>) -> &'a str {
        self.piece.plan.name(value)
    }

    /// The values that have this name now, in any graph.
    pub(crate) fn values_named(&self, name: &str) -> Vec<Value<'_>> {
        self.piece.named(&self.base, name)
    }

    /// The overrides follow an input that is renamed, and so do the axes that are called after it.
    fn renamed_overrides(&self, edited: &LoadedModel) -> Overrides {
        let old = &self.overrides;
        let mut renamed = Overrides::new();
        for (before, after) in crate::shape::Inference::new(&self.base)
            .axes()
            .iter()
            .zip(edited.axes())
        {
            renamed.axes.extend(
                old.axes
                    .get(before.name())
                    .map(|size| (after.name().to_owned(), size.clone())),
            );
        }
        for input in self.base.main_graph().inputs() {
            renamed.shapes.extend(
                old.shapes
                    .get(input.name())
                    .map(|shape| (self.name_of(input).to_owned(), shape.clone())),
            );
        }
        renamed
    }
}
