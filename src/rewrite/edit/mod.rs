//! Edits: a list of changes over a file that stays untouched.

mod attribute;
mod batch;
mod constant;
mod editor;
pub mod literal;
mod operator;
mod pending;
mod ports;
mod removal;
mod rename;
mod rewire;
#[cfg(test)]
mod tests;
mod transfer;
mod unsorted;

use crate::base::error::{Error, Result};
use crate::ir::{DType, GraphId, Model, NodeId};
use crate::shape::Overrides;
pub use editor::Editor;
use pending::{Notes, PendingEdits};

/// One change to a model.
///
/// Its ids are those of the [model as edited so far](Editor::model). They stay as they are until
/// an edit of the structure, which is any from [`remove`](Self::remove) on. A value goes by the name
/// that it has once the earlier edits are made. Numbers and lists are given as text, such as `0.5` or
/// `[0, 0, 12, 32]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    OpType(NodeId, String),
    Input(NodeId, String, String),
    Rename(GraphId, String, String),
    Attribute(NodeId, String, Option<String>),
    Constant(GraphId, String, String),
    Structural(Structural),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Structural {
    Remove(NodeId),
    AddOutput(String),
    RemoveOutput(String),
    InputType(String, DType),
    OutputType(String, DType),
    Bind(String, String),
    Prune,
    Simplify(Overrides),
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

    /// Removes a node. Its readers read its first input instead, and an output keeps its name.
    pub fn remove(node: NodeId) -> Self {
        Self(Kind::Structural(Structural::Remove(node)))
    }

    /// Makes a value of the main graph the last output, with its inferred type.
    pub fn add_output(value: impl Into<String>) -> Self {
        Self(Kind::Structural(Structural::AddOutput(value.into())))
    }

    /// Stops returning an output. The nodes behind it stay until they are [pruned](Self::prune).
    pub fn remove_output(name: impl Into<String>) -> Self {
        Self(Kind::Structural(Structural::RemoveOutput(name.into())))
    }

    /// Gives an input another element type. A Cast gives its readers the old one.
    pub fn input_type(name: impl Into<String>, dtype: DType) -> Self {
        Self(Kind::Structural(Structural::InputType(name.into(), dtype)))
    }

    /// Gives an output another element type, by a Cast.
    pub fn output_type(name: impl Into<String>, dtype: DType) -> Self {
        Self(Kind::Structural(Structural::OutputType(name.into(), dtype)))
    }

    /// Turns an input into a constant of its own element type.
    pub fn bind(input: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Kind::Structural(Structural::Bind(
            input.into(),
            text.into(),
        )))
    }

    /// Drops the nodes, weights and functions that no output needs.
    pub fn prune() -> Self {
        Self(Kind::Structural(Structural::Prune))
    }

    /// Folds what is constant and removes what does nothing. The result holds for all sizes that
    /// `overrides` leave free.
    ///
    /// ```
    /// use onnxtui::{Edit, Loader, Overrides};
    ///
    /// let model = Loader::new().load_path("assets/encoder.onnx")?;
    /// let mut editor = model.edit()?;
    /// editor.apply(Edit::simplify(Overrides::new()))?;
    /// assert!(editor.model()?.main_graph().nodes().len() < model.main_graph().nodes().len());
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn simplify(overrides: Overrides) -> Self {
        Self(Kind::Structural(Structural::Simplify(overrides)))
    }
}

impl Edit {
    /// Whether it changes what a node that the user has picked computes.
    pub(crate) fn changes_a_node(&self) -> bool {
        match &self.0 {
            Kind::Rename(..) => false,
            Kind::Structural(edit) => matches!(edit, Structural::Remove(_)),
            _ => true,
        }
    }

    /// Checks it, and adds it to the plan.
    fn make(&self, model: &Model, piece: &mut PendingEdits) -> Result<Notes> {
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
            // A batch or the editor makes these.
            Kind::Structural(_) => Ok(Notes::new()),
        }
    }
}
