//! One field for each thing that can be changed about a node or a value.

use std::sync::Arc;

use crate::app::tui::runtime::{Job, Worker};
use crate::app::tui::session::{FormEdit, OpenModel, RequestError};
use crate::app::tui::widgets::field::Field;
use crate::base::error::{Error, Result};
use crate::inspect::outline::Subject;
use crate::ir::{GraphId, Model, Node, NodeId, Value};
use crate::ops::{Property, Release, Target as Runtime};
use crate::rewrite::edit::literal::{dtype, spell_attribute, spell_tensor};
use crate::rewrite::edit::options::version;
use crate::rewrite::{Edit, require_onnx};
use crate::shape::Overrides;

/// The rest are edited on the command line.
const MAX_PORTS: usize = 200;

enum Target {
    Operator(NodeId),
    Input(NodeId, usize),
    Attribute(NodeId, String),
    NewAttribute(NodeId),
    Constant(GraphId, String),
    Name(GraphId, String),
    InputType(String),
    OutputType(String),
    Binding(String),
    IsOutput(String),
    Opset,
    IrVersion,
    Runtime,
    /// With the shapes that the user has set.
    Batch(Overrides),
}

pub struct FormRow {
    pub label: String,
    pub field: Field,
    /// What an empty field means.
    pub placeholder: String,
    original: String,
    target: Target,
}

impl FormRow {
    pub fn is_changed(&self) -> bool {
        self.field.text() != self.original
    }

    fn edit(&self) -> Result<Edit> {
        Ok(match (&self.target, self.field.text().trim()) {
            (&Target::Operator(node), text) => Edit::op_type(node, text),
            (&Target::Input(node, slot), text) => Edit::input(node, slot, text),
            (Target::Attribute(node, name), "") => Edit::remove_attribute(*node, name),
            (Target::Attribute(node, name), text) => Edit::attribute(*node, name, text),
            (&Target::NewAttribute(node), text) => {
                let (name, value) = text.split_once('=').unwrap_or((text, ""));
                Edit::attribute(node, name.trim(), value)
            }
            (Target::Constant(graph, name), text) => Edit::constant(*graph, name, text),
            (Target::Name(graph, name), text) => Edit::rename(*graph, name, text),
            (Target::InputType(name), text) => Edit::input_type(name, dtype(text)?),
            (Target::OutputType(name), text) => Edit::output_type(name, dtype(text)?),
            (Target::Binding(name), text) => Edit::bind(name, text),
            (Target::IsOutput(name), text) => match text.to_lowercase().as_str() {
                "y" | "yes" => Edit::add_output(name),
                "" | "n" | "no" => Edit::remove_output(name),
                _ => return Err(Error::input("type yes or no")),
            },
            (Target::Opset, text) => Edit::opset(version(text)?),
            (Target::IrVersion, text) => Edit::ir_version(version(text)?),
            (Target::Runtime, text) if text.starts_with(|c: char| c.is_ascii_digit()) => {
                Edit::for_target(format!("{}@{text}", Runtime::ONNXRUNTIME_CPU.name()).parse()?)
            }
            (Target::Runtime, text) => Edit::for_target(text.parse()?),
            (Target::Batch(overrides), text) => Edit::free_batch(text, overrides),
        })
    }
}

#[derive(Default)]
pub struct Fields {
    pub title: String,
    pub rows: Vec<FormRow>,
}

pub struct ListFields {
    pub opened: Arc<OpenModel>,
    /// `None` for the whole model.
    pub subject: Option<Subject>,
    pub overrides: Overrides,
}

impl Job for ListFields {
    type Output = Result<Fields>;

    fn perform(self, _: &Worker<'_, Self::Output>) -> Option<Self::Output> {
        let model = self.opened.model();
        Some(require_onnx(model).map(|()| match self.subject {
            Some(Subject::Node(node)) => Fields::of_node(model.node(node)),
            Some(Subject::Value(value)) => Fields::of_value(model.value(value)),
            None => Fields::of_model(model, self.overrides),
        }))
    }
}

impl Fields {
    /// Edits of the structure change the ids that other rows hold, and renaming changes the names.
    pub fn edits(&self) -> Result<Vec<FormEdit>, RequestError> {
        let mut changed: Vec<_> = (0..self.rows.len())
            .filter(|&row| self.rows[row].is_changed())
            .collect();
        changed.sort_by_key(|&row| match self.rows[row].target {
            Target::InputType(_)
            | Target::OutputType(_)
            | Target::Binding(_)
            | Target::IsOutput(_) => 1,
            Target::Name(..) => 2,
            _ => 0,
        });
        let edit = |row: usize| {
            let edit = self.rows[row].edit().map_err(|error| RequestError {
                error,
                row: Some(row),
            })?;
            Ok(FormEdit { row, edit })
        };
        changed.into_iter().map(edit).collect()
    }

    /// How the model takes or returns a value of its main graph.
    fn add_interface(&mut self, indent: &str, value: Value<'_>) {
        let graph = value.graph();
        if !graph.is_main() {
            return;
        }
        let name = || value.name().to_owned();
        let dtype = value.declared_type().and_then(|known| known.dtype());
        let is_input = graph.inputs().any(|input| input == value);
        let is_output = graph.outputs().any(|output| output == value);
        let label = format!("{indent}type");
        match dtype.map(|dtype| dtype.name()) {
            Some(dtype) if is_input => self.add(&label, dtype, "", Target::InputType(name())),
            Some(dtype) if is_output => self.add(&label, dtype, "", Target::OutputType(name())),
            _ => {}
        }
        if is_input {
            let placeholder = "a constant, as in true or [1, 2]";
            self.add("bind to", "", placeholder, Target::Binding(name()));
        }
        let answer = if is_output { "yes" } else { "no" };
        self.add("model output", answer, "no", Target::IsOutput(name()));
    }

    /// The rows are in the order in which their edits are made.
    fn of_model(model: &Model, overrides: Overrides) -> Self {
        let mut fields = Self {
            title: "the whole model".into(),
            rows: Vec::new(),
        };
        let spelt = |version: Option<i64>| version.map(|it| it.to_string()).unwrap_or_default();
        fields.add(
            "free the batch as",
            "",
            "a name, such as batch",
            Target::Batch(overrides),
        );
        fields.add("opset", &spelt(model.standard_opset()), "", Target::Opset);
        let releases = format!("a release, from {} to {}", Release::OLDEST, Release::NEWEST);
        fields.add("for onnxruntime", "", &releases, Target::Runtime);
        fields.add(
            "IR version",
            &spelt(model.ir_version()),
            "",
            Target::IrVersion,
        );
        fields
    }

    fn of_value(value: Value<'_>) -> Self {
        let mut fields = Self {
            title: value.name().into(),
            rows: Vec::new(),
        };
        fields.add_constant("values", value);
        fields.add_name("name", value);
        fields.add_interface("", value);
        fields
    }

    fn of_node(node: Node<'_>) -> Self {
        let mut fields = Self {
            title: node.label().into(),
            rows: Vec::new(),
        };
        fields.add("op", &node.qualified_op(), "", Target::Operator(node.id()));
        fields.add_inputs(node);
        let outputs = node.outputs().filter(|port| !port.value().is_skipped());
        for port in outputs.take(MAX_PORTS) {
            let label = format!("out {}", port.name().unwrap_or_default());
            fields.add_name(&label, port.value());
        }
        fields.add_attributes(node);
        if let Some(result) = node.writes().next() {
            fields.add_interface("out ", result);
        }
        fields
    }

    fn add(&mut self, label: &str, text: &str, placeholder: &str, target: Target) {
        self.rows.push(FormRow {
            label: label.into(),
            field: Field::new(text),
            placeholder: placeholder.into(),
            original: text.into(),
            target,
        });
    }

    fn add_constant(&mut self, label: &str, value: Value<'_>) {
        if let Some(text) = value.tensor().and_then(spell_tensor) {
            let target = Target::Constant(value.graph().id(), value.name().into());
            self.add(label, &text, "", target);
        }
    }

    fn add_name(&mut self, label: &str, value: Value<'_>) {
        let target = Target::Name(value.graph().id(), value.name().into());
        self.add(label, value.name(), "", target);
    }

    fn add_inputs(&mut self, node: Node<'_>) {
        let ports = node.operator().signature.as_ref().map(|it| &it.inputs);
        let offered = ports.map_or(0, |ports| ports.names.len());
        for slot in 0..node.inputs().len().max(offered).min(MAX_PORTS) {
            let label = match ports.and_then(|ports| ports.name(slot)) {
                Some(name) => format!("in {name}"),
                None => format!("in {slot}"),
            };
            let given = node.input_at(slot);
            let target = Target::Input(node.id(), slot);
            self.add(&label, given.map_or("", Value::name), "skipped", target);
            if let Some(value) = given {
                self.add_constant("  its values", value);
            }
        }
    }

    fn add_attributes(&mut self, node: Node<'_>) {
        let target = |name: &str| Target::Attribute(node.id(), name.into());
        for attribute in node.attributes().take(MAX_PORTS) {
            if let Some(text) = spell_attribute(node.model, attribute.value()) {
                self.add(attribute.name(), &text, "removed", target(attribute.name()));
            }
        }
        let signature = node.operator().signature.as_ref();
        // A Constant's attributes are alternatives, of which it has one already.
        let known = match signature {
            Some(signature) if !node.is(Property::Constant) => &signature.attributes[..],
            _ => &[],
        };
        for &(name, kind) in known.iter().filter(|(name, _)| !node.has_attribute(name)) {
            let placeholder = match node.omitted_defaults().find(|(other, _)| other == name) {
                Some((_, default)) => format!("{default} (default)"),
                None => format!("not set ({kind})"),
            };
            self.add(name, "", &placeholder, target(name));
        }
        if signature.is_none() || node.function().is_some() {
            let target = Target::NewAttribute(node.id());
            self.add("new attribute", "", "name=value", target);
        }
    }
}
