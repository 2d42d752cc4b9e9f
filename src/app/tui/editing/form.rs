//! One field for each thing that can be changed about a node or a value.

use crate::app::tui::cursor::{Cursor, Motion};
use crate::app::tui::field::Field;
use crate::base::error::Result;
use crate::inspect::outline::Subject;
use crate::ir::{GraphId, Model, Node, NodeId, Value};
use crate::rewrite::edit::Edit;
use crate::rewrite::edit::literal::{spell_attribute, spell_tensor};

/// The rest are edited on the command line.
const MAX_PORTS: usize = 200;

enum Target {
    Op(NodeId),
    Input(NodeId, usize),
    Attribute(NodeId, String),
    NewAttribute(NodeId),
    Constant(GraphId, String),
    Name(GraphId, String),
}

pub struct Row {
    pub label: String,
    pub field: Field,
    /// What an empty field means.
    pub placeholder: String,
    original: String,
    target: Target,
}

pub struct Form {
    pub title: String,
    pub rows: Vec<Row>,
    pub cursor: Cursor,
}

impl Row {
    pub fn is_changed(&self) -> bool {
        self.field.text() != self.original
    }
}

impl Form {
    /// It reads small constants, so it is made on a worker.
    pub fn of(model: &Model, subject: Subject) -> Result<Self> {
        crate::rewrite::write::require_onnx(model)?;
        let mut form = Self {
            title: String::new(),
            rows: Vec::new(),
            cursor: Cursor::default(),
        };
        match subject {
            Subject::Node(node) => form.node(model.node(node)),
            Subject::Value(value) => {
                form.title = model.value(value).name().into();
                form.constant("values", model.value(value));
                form.name("name".into(), model.value(value));
            }
        }
        Ok(form)
    }

    fn add(&mut self, label: String, text: &str, placeholder: &str, target: Target) {
        self.rows.push(Row {
            label,
            field: Field::new(text),
            placeholder: placeholder.into(),
            original: text.into(),
            target,
        });
    }

    fn constant(&mut self, label: &str, value: Value<'_>) {
        if let Some(text) = value.tensor().and_then(spell_tensor) {
            self.add(
                label.into(),
                &text,
                "",
                Target::Constant(value.graph().id(), value.name().into()),
            );
        }
    }

    fn name(&mut self, label: String, value: Value<'_>) {
        self.add(
            label,
            value.name(),
            "",
            Target::Name(value.graph().id(), value.name().into()),
        );
    }

    fn node(&mut self, node: Node<'_>) {
        let id = node.id();
        let signature = node.operator().signature.as_ref();
        self.title = node.label().into();
        self.add("op".into(), &node.qualified_op(), "", Target::Op(id));
        let port = |slot: usize| {
            signature
                .and_then(|signature| signature.inputs.name(slot))
                .map_or(slot.to_string(), str::to_owned)
        };
        let offered = signature.map_or(0, |signature| signature.inputs.names.len());
        for slot in 0..node.inputs().len().max(offered).min(MAX_PORTS) {
            self.add(
                format!("in {}", port(slot)),
                node.given(slot).map_or("", Value::name),
                "skipped",
                Target::Input(id, slot),
            );
            if let Some(value) = node.given(slot) {
                self.constant("  its values", value);
            }
        }
        for port in node
            .outputs()
            .filter(|port| !port.value().is_skipped())
            .take(MAX_PORTS)
        {
            self.name(
                format!("out {}", port.name().unwrap_or_default()),
                port.value(),
            );
        }
        for attribute in node.attributes().take(MAX_PORTS) {
            if let Some(text) = spell_attribute(node.model, attribute.value()) {
                self.add(
                    attribute.name().into(),
                    &text,
                    "removed",
                    Target::Attribute(id, attribute.name().into()),
                );
            }
        }
        let known = signature.map_or(&[][..], |signature| &signature.attributes);
        for &(name, kind) in known
            .iter()
            .filter(|(name, _)| !node.has_attribute(name) && node.op_type() != "Constant")
        {
            let default = node
                .omitted_defaults()
                .find(|(other, _)| other == name)
                .map(|(_, text)| format!("{text} (default)"));
            self.add(
                name.into(),
                "",
                &default.unwrap_or(format!("not set ({kind})")),
                Target::Attribute(id, name.into()),
            );
        }
        if signature.is_none() || node.function().is_some() {
            self.add(
                "new attribute".into(),
                "",
                "name=value",
                Target::NewAttribute(id),
            );
        }
    }

    pub fn go(&mut self, motion: Motion, height: usize) {
        self.cursor.go(motion, self.rows.len(), height);
        for row in &mut self.rows {
            row.field.editing = false;
        }
    }

    /// Each with its row. Renaming comes last, since the other rows use the old names.
    pub fn edits(&self) -> Vec<(usize, Edit)> {
        let mut changed: Vec<_> = self
            .rows
            .iter()
            .enumerate()
            .filter(|(_, row)| row.is_changed())
            .collect();
        changed.sort_by_key(|(_, row)| matches!(row.target, Target::Name(..)));
        let edit = |row: &Row| match (&row.target, row.field.text().trim()) {
            (&Target::Op(node), text) => Edit::op_type(node, text),
            (&Target::Input(node, slot), text) => Edit::input(node, slot, text),
            (Target::Attribute(node, name), "") => Edit::remove_attribute(*node, name),
            (Target::Attribute(node, name), text) => Edit::attribute(*node, name, text),
            (&Target::NewAttribute(node), text) => {
                let (name, value) = text.split_once('=').unwrap_or((text, ""));
                Edit::attribute(node, name.trim(), value)
            }
            (Target::Constant(graph, name), text) => Edit::constant(*graph, name, text),
            (Target::Name(graph, name), text) => Edit::rename(*graph, name, text),
        };
        changed
            .into_iter()
            .map(|(index, row)| (index, edit(row)))
            .collect()
    }

    pub fn refuse(&mut self, row: Option<usize>, cause: &str) {
        self.cursor.index = row.unwrap_or(self.cursor.index);
        for (index, row) in self.rows.iter_mut().enumerate() {
            row.field.error = (index == self.cursor.index).then(|| cause.into());
        }
    }
}
