//! Edits: a list of changes over a file that stays untouched.

mod attribute;
mod batch;
mod constant;
mod editor;
pub mod literal;
mod operator;
pub mod options;
mod pending;
mod ports;
mod removal;
mod rename;
mod rewire;
#[cfg(test)]
mod tests;
mod transfer;
mod unsorted;

use crate::base::error::Result;
use crate::ir::{DType, GraphId, Model, NodeId};
use crate::ops::Target;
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

/// The edits, grouped by what they change.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Node(NodeId, NodeEdit),
    /// A value by its name in a graph.
    Value(GraphId, String, ValueEdit),
    /// An input or an output of the main graph, or a value that is to be one.
    Port(String, PortEdit),
    Model(ModelEdit),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum NodeEdit {
    OpType(String),
    Input { port: String, value: String },
    Attribute { name: String, text: String },
    RemoveAttribute(String),
    Remove,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum ValueEdit {
    Rename(String),
    Constant(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum PortEdit {
    AddOutput,
    RemoveOutput,
    InputType(DType),
    OutputType(DType),
    Bind(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum ModelEdit {
    Prune,
    Simplify(Overrides),
    Opset(i64),
    IrVersion(i64),
    Target(Target),
    /// With the name of the axis, and the shapes that the inputs are given first.
    FreeBatch(String, Overrides),
}

impl Edit {
    /// Makes the node another operator, such as `Gelu` or `com.microsoft.Gelu`. Attributes that the
    /// new one does not have are removed, and its domain is imported if need be.
    pub fn op_type(node: NodeId, op_type: impl Into<String>) -> Self {
        Self(Kind::Node(node, NodeEdit::OpType(op_type.into())))
    }

    /// Makes the node read `value` at `port`, which is a position or a parameter's name. `""` skips
    /// the input.
    pub fn input(node: NodeId, port: impl ToString, value: impl Into<String>) -> Self {
        let (port, value) = (port.to_string(), value.into());
        Self(Kind::Node(node, NodeEdit::Input { port, value }))
    }

    /// Renames a value that `graph` defines or sees, wherever it is written, read or declared.
    pub fn rename(graph: GraphId, value: impl Into<String>, name: impl Into<String>) -> Self {
        let edit = ValueEdit::Rename(name.into());
        Self(Kind::Value(graph, value.into(), edit))
    }

    /// Sets or adds an attribute. Its kind is the one that the operator wants, else the one it has,
    /// else that of `text`.
    pub fn attribute(node: NodeId, name: impl Into<String>, text: impl Into<String>) -> Self {
        let (name, text) = (name.into(), text.into());
        Self(Kind::Node(node, NodeEdit::Attribute { name, text }))
    }

    /// Removes an attribute.
    pub fn remove_attribute(node: NodeId, name: impl Into<String>) -> Self {
        Self(Kind::Node(node, NodeEdit::RemoveAttribute(name.into())))
    }

    /// Replaces the elements of an initializer or a Constant that `graph` defines or sees. The
    /// element type stays.
    pub fn constant(graph: GraphId, value: impl Into<String>, text: impl Into<String>) -> Self {
        let edit = ValueEdit::Constant(text.into());
        Self(Kind::Value(graph, value.into(), edit))
    }

    /// Removes a node. Its readers read its first input instead, and an output keeps its name.
    pub fn remove(node: NodeId) -> Self {
        Self(Kind::Node(node, NodeEdit::Remove))
    }

    /// Makes a value of the main graph the last output, with its inferred type.
    pub fn add_output(value: impl Into<String>) -> Self {
        Self(Kind::Port(value.into(), PortEdit::AddOutput))
    }

    /// Stops returning an output. The nodes behind it stay until they are [pruned](Self::prune).
    pub fn remove_output(name: impl Into<String>) -> Self {
        Self(Kind::Port(name.into(), PortEdit::RemoveOutput))
    }

    /// Gives an input another element type. A Cast gives its readers the old one.
    pub fn input_type(name: impl Into<String>, dtype: DType) -> Self {
        Self(Kind::Port(name.into(), PortEdit::InputType(dtype)))
    }

    /// Gives an output another element type, by a Cast.
    pub fn output_type(name: impl Into<String>, dtype: DType) -> Self {
        Self(Kind::Port(name.into(), PortEdit::OutputType(dtype)))
    }

    /// Turns an input into a constant of its own element type.
    pub fn bind(input: impl Into<String>, text: impl Into<String>) -> Self {
        Self(Kind::Port(input.into(), PortEdit::Bind(text.into())))
    }

    /// Drops the nodes, weights and functions that no output needs.
    pub fn prune() -> Self {
        Self(Kind::Model(ModelEdit::Prune))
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
        Self(Kind::Model(ModelEdit::Simplify(overrides)))
    }

    /// Converts the model to another opset, from 11 on. Going down also lowers the IR version. If nodes
    /// stand in the way, the [error](crate::Error::obstacles) names them all.
    ///
    /// ```
    /// use onnxtui::{Edit, Loader};
    ///
    /// let mut editor = Loader::new().load_path("assets/encoder.onnx")?.edit()?;
    /// editor.apply(Edit::opset(11))?;
    /// assert!(editor.model()?.opsets().any(|import| import == ("", 11)));
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn opset(version: i64) -> Self {
        Self(Kind::Model(ModelEdit::Opset(version)))
    }

    /// Gives the file another IR version, from 4 on. Functions that the version lacks are inlined.
    pub fn ir_version(version: i64) -> Self {
        Self(Kind::Model(ModelEdit::IrVersion(version)))
    }

    /// Converts the model to an opset and an IR version with which `target` loads it.
    pub fn for_target(target: Target) -> Self {
        Self(Kind::Model(ModelEdit::Target(target)))
    }

    /// Makes a model that was exported for one batch take any, under this name. The input shapes
    /// among `overrides` are declared first.
    pub fn free_batch(name: impl Into<String>, overrides: &Overrides) -> Self {
        let shapes = Overrides {
            shapes: overrides.shapes.clone(),
            ..Overrides::new()
        };
        Self(Kind::Model(ModelEdit::FreeBatch(name.into(), shapes)))
    }
}

impl Edit {
    /// Whether it changes what a node that the user has picked computes.
    #[cfg_attr(not(feature = "run"), expect(dead_code))]
    pub(crate) fn changes_a_node(&self) -> bool {
        matches!(
            self.0,
            Kind::Node(..) | Kind::Value(_, _, ValueEdit::Constant(_))
        )
    }

    /// Checks an edit that leaves the ids as they are, and adds it to the plan. `None` for any
    /// other, which a [`Batch`](batch::Batch) or the editor makes.
    fn patch(&self, model: &Model, pending: &mut PendingEdits) -> Option<Result<Notes>> {
        match &self.0 {
            Kind::Node(id, edit) => {
                let node = model.node(*id);
                let notes = match edit {
                    NodeEdit::OpType(text) => operator::set(pending, node, text),
                    NodeEdit::Input { port, value } => rewire::rewire(pending, node, port, value),
                    NodeEdit::Attribute { name, text } => attribute::set(pending, node, name, text),
                    NodeEdit::RemoveAttribute(name) => attribute::remove(pending, node, name),
                    NodeEdit::Remove => return None,
                };
                Some(notes.map_err(|error| error.at(node.label())))
            }
            Kind::Value(graph, name, edit) => {
                let value = pending.visible(model.graph(*graph), name);
                Some(value.and_then(|value| match edit {
                    ValueEdit::Rename(new) => rename::rename(pending, value, new),
                    ValueEdit::Constant(text) => {
                        constant::set(pending, value, text).map_err(|error| error.at(name))
                    }
                }))
            }
            Kind::Port(..) | Kind::Model(_) => None,
        }
    }
}
