//! The selection's attributes: one summary each, then the long ones in full, formatted only where
//! they show.

use ratatui::Frame;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::GraphTab;
use super::inspection::Preview;
use super::long_list::{Items, List};
use crate::app::tui::session::Session;
use crate::app::tui::widgets::panel::{Panel, wrapped};
use crate::app::tui::widgets::theme::{ACCENT, DIM, ERROR, PLAIN, STRONG};
use crate::base::text::{clip, counted, grouped, pad, printable, width};
use crate::inspect::outline::Place;
use crate::inspect::summary::attribute_text;
use crate::ir::{Attribute, AttributeValue, DType, Model, Node, Note};
use crate::trees::ensemble::{Ensemble, Summary};

const SUMMARY_ITEMS: usize = 8;
const MAX_ATTRIBUTES: usize = 500;
const MAX_FEATURES: usize = 1000;
/// The attributes whose number is that of an element type, in ONNX.
const TYPE_ATTRIBUTES: [&str; 4] = ["to", "dtype", "output_dtype", "output_datatype"];
/// How the names of the attributes that hold an ensemble's trees start.
const TREE_ARRAYS: [&str; 6] = [
    "nodes_",
    "class_",
    "target_",
    "leaf_",
    "tree_",
    "membership",
];

/// Whether the pane deserves room where that is short. It does not wait for what has to be read.
pub fn has_any(place: Place, model: &Model) -> bool {
    match place {
        Place::Node(id) => {
            let node = model.node(id);
            node.attributes().len() > 0
                || node.omitted_defaults().next().is_some()
                || !node.notes().is_empty()
                || node.writes().any(|value| !value.notes().is_empty())
                || node.function().is_some()
        }
        Place::Initializer(_) | Place::Function(_) => true,
        Place::Output(value) if model.value(value).tensor().is_some() => true,
        _ => !notes_at(place, model).is_empty(),
    }
}

/// The metadata of a value, a graph or a function.
fn notes_at(place: Place, model: &Model) -> Vec<&Note> {
    match place {
        Place::Input(value) | Place::Output(value) | Place::Initializer(value) => {
            model.value(value).notes()
        }
        Place::Graph(graph) => model.graph(graph).notes().iter().collect(),
        Place::Function(function) => model.function(function).body().notes().iter().collect(),
        _ => Vec::new(),
    }
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, tab: &GraphTab, session: &Session) {
    let rows = rows(tab, session, panel.width());
    let title = match tab.tree.place() {
        Place::Initializer(_) => "Data",
        _ => "Attributes",
    };
    panel.list(frame, title, tab.attributes, rows.len(), |row| {
        rows.line(row)
    });
}

pub fn rows<'s>(tab: &'s GraphTab, session: &'s Session, width: usize) -> AttributeRows<'s> {
    let model = session.model();
    let place = tab.tree.place();
    let inspection = tab.inspection.as_ref();
    let inspection = inspection.filter(|found| Some(found.subject) == place.subject());
    let mut rows = AttributeRows {
        model,
        width,
        lines: Vec::new(),
        lists: Vec::new(),
    };
    match (place, inspection.and_then(|found| found.ensemble.as_ref())) {
        (Place::Node(id), Some(Ok(summary))) => rows.ensemble(model.node(id), summary, session),
        (Place::Node(id), Some(Err(error))) => {
            rows.text(error.cause(), 0, ERROR);
            rows.node(model.node(id));
        }
        (Place::Node(id), None) if Ensemble::is_one(model.node(id)) => {
            rows.lines.push(Line::styled("reading the trees…", DIM));
        }
        (Place::Node(id), None) => rows.node(model.node(id)),
        (Place::Function(id), _) => {
            for default in model.function(id).defaults().take(MAX_ATTRIBUTES) {
                rows.attribute(default, &TYPE_ATTRIBUTES);
            }
        }
        _ => {}
    }
    for (key, value) in notes_at(place, model).into_iter().take(MAX_ATTRIBUTES) {
        rows.entry(key, DIM, value, DIM);
    }
    for preview in inspection.iter().flat_map(|found| &found.previews) {
        rows.preview(preview);
    }
    if rows.len() == 0 {
        rows.lines.push(Line::styled("none", DIM));
    }
    rows
}

pub struct AttributeRows<'s> {
    model: &'s Model,
    width: usize,
    lines: Vec<Line<'static>>,
    /// The long lists, which come after `lines`.
    lists: Vec<List<'s>>,
}

impl<'s> AttributeRows<'s> {
    pub fn len(&self) -> usize {
        let of_lists = self.lists.iter().map(|list| list.line_count(self.width));
        self.lines.len() + of_lists.sum::<usize>()
    }

    fn line(&self, row: usize) -> Line<'static> {
        let Some(mut row) = row.checked_sub(self.lines.len()) else {
            return self.lines[row].clone();
        };
        for list in &self.lists {
            match row.checked_sub(list.line_count(self.width)) {
                Some(later) => row = later,
                None => return list.line(row, self.width),
            }
        }
        Line::default()
    }

    fn text(&mut self, text: &str, indent: usize, style: Style) {
        self.lines.extend(wrapped(text, indent, self.width, style));
    }

    fn entry(&mut self, name: &str, name_style: Style, value: &str, style: Style) {
        let name = Span::styled(clip(name, self.width), name_style);
        if width(&name.content) + 1 + value.len() <= self.width {
            let value = Span::styled(format!(" {}", printable(value)), style);
            self.lines.push(name + value);
        } else {
            self.lines.push(Line::styled(name.content, name_style));
            self.text(value, 2, style);
        }
    }

    fn summary(&self, attribute: Attribute<'_>) -> String {
        attribute_text(self.model, attribute.value(), SUMMARY_ITEMS)
    }

    fn given(&mut self, name: &str, value: &str) {
        self.entry(name, ACCENT, value, PLAIN);
    }

    fn default(&mut self, name: &str, value: &str) {
        self.entry(name, DIM, &format!("{value} (default)"), DIM);
    }

    fn node(&mut self, node: Node<'s>) {
        let is_onnx = node.operator().dialect.is_none();
        for attribute in node.attributes().take(MAX_ATTRIBUTES) {
            self.attribute(attribute, if is_onnx { &TYPE_ATTRIBUTES } else { &[] });
        }
        for (name, value) in node.omitted_defaults() {
            self.default(name, value);
        }
        let function = node.function();
        let defaults = function.into_iter().flat_map(|it| it.defaults());
        for default in defaults.take(MAX_ATTRIBUTES) {
            if !node.has_attribute(default.name()) {
                self.default(default.name(), &self.summary(default));
            }
        }
        for (key, value) in node.notes().iter().take(MAX_ATTRIBUTES) {
            self.entry(key, DIM, value, DIM);
        }
        for output in node.writes().take(MAX_ATTRIBUTES) {
            for (key, value) in output.notes().into_iter().take(MAX_ATTRIBUTES) {
                self.entry(&format!("{}: {key}", output.name()), DIM, value, DIM);
            }
        }
    }

    fn attribute(&mut self, attribute: Attribute<'s>, type_attributes: &[&str]) {
        let value = attribute.value();
        let items = Items::of(value);
        let is_list = items.is_some_and(|items| items.len() > 0);
        let shown = if is_list { SUMMARY_ITEMS } else { 64 };
        let mut text = attribute_text(self.model, value, shown);
        if let Some(items) = items.filter(|items| items.len() > SUMMARY_ITEMS) {
            text.extend(items.range_text());
            let title = attribute.name().into();
            self.lists.push(List { title, items });
        }
        if let AttributeValue::Int(code) = value
            && type_attributes.contains(&attribute.name())
        {
            text.extend(DType::from_onnx(code).map(|dtype| format!(" ({dtype})")));
        }
        self.given(attribute.name(), &text);
    }

    fn preview(&mut self, preview: &'s Preview) {
        let elements = match &preview.elements {
            Ok(elements) => elements,
            Err(error) => return self.text(&format!("unreadable: {error}"), 0, ERROR),
        };
        let tensor = self.model.tensor(preview.tensor);
        let (read, count) = (elements.len(), tensor.element_count().unwrap_or(0));
        let title = if (read as u64) < count {
            format!("first {} of {} elements", grouped(read), grouped(count))
        } else {
            counted(read, "element")
        };
        let items = Items::Elements(elements);
        self.lists.push(List { title, items });
    }

    fn ensemble(&mut self, node: Node<'_>, summary: &Summary, session: &Session) {
        self.text(&summary.to_string(), 0, STRONG);
        for attribute in node.attributes() {
            let name = attribute.name();
            if !TREE_ARRAYS.iter().any(|start| name.starts_with(start)) {
                self.given(name, &self.summary(attribute));
            }
        }
        let heading = Line::styled("splits on each feature", ACCENT);
        self.lines.push(heading);
        let predictor = session.predictor().and_then(|built| built.as_ref().ok());
        let position = predictor.and_then(|predictor| {
            let mut ensembles = predictor.ensembles();
            ensembles.position(|(other, _)| other.id() == node.id())
        });
        let name_width = self.width / 2;
        let bar_width = self.width.saturating_sub(name_width + 9);
        let most = summary.uses.first().map_or(1, |&(_, count)| count);
        for &(feature, count) in summary.uses.iter().take(MAX_FEATURES) {
            let name = match predictor.zip(position) {
                Some((predictor, ensemble)) => {
                    predictor.feature_name(ensemble, feature, session.column_names())
                }
                None => format!("feature {feature}"),
            };
            let name = pad(&clip(&name, name_width), name_width);
            let label = Span::raw(format!("{name} {:>7} ", grouped(count)));
            let bar = "▪".repeat((count * bar_width).div_ceil(most));
            self.lines.push(label + Span::styled(bar, DIM));
        }
    }
}
