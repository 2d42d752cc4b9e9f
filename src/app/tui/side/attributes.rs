//! The selection's attributes: one summary each, then the long ones in full, formatted only where they show.

use ratatui::text::{Line, Span};

use super::wrapped;
use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{ACCENT, DIM, ERROR, PLAIN, STRONG};
use crate::base::text::{clip, decode, grouped, pad, rounded, width};
use crate::inspect::outline::Kind;
use crate::inspect::summary::attribute_text;
use crate::ir::{Attribute, AttributeValue, Node};
use crate::trees::ensemble::Summary;
use crate::weights::Element;

const SUMMARY_ITEMS: usize = 8;
const MAX_ATTRIBUTES: usize = 500;
const ITEM_WIDTH: usize = 14;
const INDEX_WIDTH: usize = 7;

enum Items<'e> {
    Attribute(AttributeValue<'e>),
    Elements(&'e [Element]),
}

impl Items<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Attribute(AttributeValue::Ints(items)) => items.len(),
            Self::Attribute(AttributeValue::Floats(items)) => items.len(),
            Self::Attribute(AttributeValue::Strings(items)) => items.iter().len(),
            Self::Elements(items) => items.len(),
            Self::Attribute(_) => 0,
        }
    }

    fn text(&self, at: usize) -> String {
        match self {
            Self::Attribute(AttributeValue::Ints(items)) => items[at].to_string(),
            Self::Attribute(AttributeValue::Floats(items)) => Element::Float(items[at]).to_string(),
            Self::Attribute(AttributeValue::Strings(items)) => decode(items.get(at)).into_owned(),
            Self::Elements(items) => items[at].to_string(),
            Self::Attribute(_) => String::new(),
        }
    }

    fn per_line(&self, width: usize) -> usize {
        let is_text = matches!(
            self,
            Self::Attribute(AttributeValue::Strings(_)) | Self::Elements([Element::Text(_), ..])
        );
        if is_text {
            1
        } else {
            (width.saturating_sub(INDEX_WIDTH) / ITEM_WIDTH).max(1)
        }
    }
}

pub struct AttributeRows<'e> {
    width: usize,
    lines: Vec<Line<'static>>,
    /// Each under a title of its own.
    lists: Vec<(String, Items<'e>)>,
}

fn range_text(numbers: impl Iterator<Item = f64>) -> String {
    let (low, high) = numbers.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), number| {
        (low.min(number), high.max(number))
    });
    format!(", from {} to {}", rounded(low, 7), rounded(high, 7))
}

impl<'e> AttributeRows<'e> {
    pub fn len(&self) -> usize {
        self.lines.len()
            + self
                .lists
                .iter()
                .map(|(_, items)| 1 + items.len().div_ceil(items.per_line(self.width)))
                .sum::<usize>()
    }

    pub fn line(&self, row: usize) -> Line<'static> {
        self.lines
            .get(row)
            .cloned()
            .or_else(|| self.list_line(row - self.lines.len()))
            .unwrap_or_default()
    }

    fn list_line(&self, mut row: usize) -> Option<Line<'static>> {
        for (title, items) in &self.lists {
            let per_line = items.per_line(self.width);
            let Some(first) = row.checked_sub(1).map(|row| row * per_line) else {
                return Some(Line::styled(clip(title, self.width), ACCENT));
            };
            if first < items.len() {
                let each = self.width.saturating_sub(INDEX_WIDTH) / per_line;
                let cells: String = (first..items.len().min(first + per_line))
                    .map(|at| pad(&clip(&items.text(at), each.saturating_sub(1)), each))
                    .collect();
                return Some(Line::from(vec![
                    Span::styled(format!("{first:>0$} ", INDEX_WIDTH - 1), DIM),
                    Span::raw(cells),
                ]));
            }
            row -= 1 + items.len().div_ceil(per_line);
        }
        None
    }

    fn entry(&mut self, name: &str, value: &str, given: bool) {
        let name = clip(name, self.width);
        let (name_style, style) = if given { (ACCENT, PLAIN) } else { (DIM, DIM) };
        if width(&name) + 1 + value.len() <= self.width {
            self.lines.push(Line::from(vec![
                Span::styled(name, name_style),
                Span::styled(format!(" {}", crate::base::text::printable(value)), style),
            ]));
        } else {
            self.lines.push(Line::styled(name, name_style));
            self.lines.extend(wrapped(value, 2, self.width, style));
        }
    }

    fn attribute(&mut self, explorer: &Explorer, attribute: Attribute<'e>) {
        let value = attribute.value();
        let items = Items::Attribute(attribute.value());
        let numbers_onnx_types = !matches!(explorer.tree.kind(), Kind::Node { id, .. } if explorer.model().node(id).operator().dialect.is_some());
        let is_long = items.len() > SUMMARY_ITEMS;
        let mut text = attribute_text(
            explorer.model(),
            value,
            if items.len() > 0 { SUMMARY_ITEMS } else { 64 },
        );
        match value {
            AttributeValue::Ints(items) if is_long => {
                text += &range_text(items.iter().map(|&item| item as f64));
            }
            AttributeValue::Floats(items) if is_long => {
                text += &range_text(items.iter().map(|&item| item.into()));
            }
            AttributeValue::Int(code)
                if numbers_onnx_types
                    && matches!(
                        attribute.name(),
                        "to" | "dtype" | "output_dtype" | "output_datatype"
                    ) =>
            {
                text.extend(crate::ir::DType::from_onnx(code).map(|dtype| format!(" ({dtype})")));
            }
            _ => {}
        }
        self.entry(attribute.name(), &text, true);
        if is_long {
            self.lists.push((attribute.name().to_owned(), items));
        }
    }

    fn ensemble(&mut self, explorer: &Explorer, node: Node<'_>, summary: &Summary) {
        self.lines
            .extend(wrapped(&summary.to_string(), 0, self.width, STRONG));
        for attribute in node.attributes().filter(|attribute| {
            ![
                "nodes_",
                "class_",
                "target_",
                "leaf_",
                "tree_",
                "membership",
            ]
            .iter()
            .any(|array| attribute.name().starts_with(array))
        }) {
            self.entry(
                attribute.name(),
                &attribute_text(explorer.model(), attribute.value(), SUMMARY_ITEMS),
                true,
            );
        }
        self.lines
            .push(Line::styled("splits on each feature", ACCENT));
        let named = explorer.predicting().and_then(|prediction| {
            Some((
                prediction,
                prediction
                    .predictor
                    .ensembles()
                    .position(|(other, _)| other.id() == node.id())?,
            ))
        });
        let most = summary.uses.first().map_or(1, |&(_, count)| count);
        let name_width = self.width / 2;
        for &(feature, count) in summary.uses.iter().take(2 * MAX_ATTRIBUTES) {
            let name = named.map_or_else(
                || format!("feature {feature}"),
                |(prediction, index)| {
                    prediction
                        .predictor
                        .feature_name(index, feature, &prediction.names)
                },
            );
            let bar =
                "▪".repeat((count * self.width.saturating_sub(name_width + 9)).div_ceil(most));
            self.lines.push(Line::from(vec![
                Span::raw(format!(
                    "{} {:>7} ",
                    pad(&clip(&name, name_width), name_width),
                    grouped(count)
                )),
                Span::styled(bar, DIM),
            ]));
        }
    }
}

impl Explorer {
    pub fn attribute_rows(&self, width: usize) -> AttributeRows<'_> {
        let model = self.model();
        let mut rows = AttributeRows {
            width,
            lines: Vec::new(),
            lists: Vec::new(),
        };
        let inspection = self
            .inspection
            .as_ref()
            .filter(|inspection| Some(inspection.subject) == self.tree.kind().subject());
        match (
            self.tree.kind(),
            inspection.and_then(|inspection| inspection.ensemble.as_ref()),
        ) {
            (Kind::Node { id, .. }, Some(Ok(summary))) => {
                rows.ensemble(self, model.node(id), summary);
            }
            (Kind::Node { id, .. }, None)
                if crate::trees::ensemble::Ensemble::is_one(model.node(id)) =>
            {
                rows.lines.push(Line::styled("reading the trees…", DIM));
            }
            (Kind::Node { id, .. }, broken) => {
                let node = model.node(id);
                rows.lines.extend(
                    broken
                        .and_then(|broken| broken.as_ref().err())
                        .into_iter()
                        .flat_map(|error| wrapped(error.cause(), 0, width, ERROR)),
                );
                for attribute in node.attributes().take(MAX_ATTRIBUTES) {
                    rows.attribute(self, attribute);
                }
                for (name, value) in node.omitted_defaults() {
                    rows.entry(name, &format!("{value} (default)"), false);
                }
                for default in node
                    .function()
                    .iter()
                    .flat_map(|function| function.defaults())
                    .take(MAX_ATTRIBUTES)
                    .filter(|default| node.attribute(default.name()).is_none())
                {
                    rows.entry(
                        default.name(),
                        &format!(
                            "{} (default)",
                            attribute_text(model, default.value(), SUMMARY_ITEMS)
                        ),
                        false,
                    );
                }
                for (key, value) in node.notes().iter().take(MAX_ATTRIBUTES) {
                    rows.entry(key, value, false);
                }
            }
            (Kind::Function(id), _) => {
                for default in model.function(id).defaults().take(MAX_ATTRIBUTES) {
                    rows.attribute(self, default);
                }
            }
            _ => {}
        }
        for (id, preview) in inspection.iter().flat_map(|inspection| &inspection.tensors) {
            let count = model.tensor(*id).element_count().unwrap_or(0);
            match preview {
                Ok(elements) if (elements.len() as u64) < count => {
                    rows.lists.push((
                        format!(
                            "first {} of {} elements",
                            grouped(elements.len()),
                            grouped(count)
                        ),
                        Items::Elements(elements),
                    ));
                }
                Ok(elements) => rows.lists.push((
                    crate::base::text::counted(elements.len(), "element"),
                    Items::Elements(elements),
                )),
                Err(error) => {
                    rows.lines
                        .extend(wrapped(&format!("unreadable: {error}"), 0, width, ERROR));
                }
            }
        }
        if rows.len() == 0 {
            rows.lines.push(Line::styled("none", DIM));
        }
        rows
    }
}
