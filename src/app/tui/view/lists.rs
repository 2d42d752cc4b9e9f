//! The ports, attributes, values and detail panes.

use ratatui::Frame;
use ratatui::text::Span;

use super::tree::{shape_mark, type_style};
use super::widgets::{Panel, cell, name_cell, type_cell};
use crate::ir::ValueId;

use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{DIM, PLAIN};
use crate::base::text::{clip_start, grouped};
use crate::inspect::outline::Kind;

pub fn ports(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    let title = match explorer.tree.kind() {
        Kind::Node { id, .. } => {
            let node = explorer.model().node(id);
            let version = node
                .operator()
                .signature
                .as_ref()
                .map(|signature| signature.since_version)
                .or(node.opset())
                .filter(|&version| version > 0);
            let domain = if node.domain().is_empty() {
                node.operator().dialect.unwrap_or("ai.onnx")
            } else {
                node.domain()
            };
            match node.function() {
                Some(_) => format!("{}, a function (Enter opens it)", node.op_type()),
                None => format!(
                    "{}, {domain}{}",
                    node.op_type(),
                    version
                        .map(|version| format!(" v{version}"))
                        .unwrap_or_default()
                ),
            }
        }
        Kind::Input(_) => "Input".into(),
        Kind::Output(_) => "Output".into(),
        Kind::Initializer(_) => "Initializer".into(),
        Kind::Scope { .. } => "Scope".into(),
        Kind::Graph(_) => "Subgraph".into(),
        Kind::Function(_) => "Function".into(),
        Kind::Section(..) | Kind::Metadata(_) => "Model".into(),
    };
    let rows = explorer.port_rows(panel.width());
    panel.list(frame, &title, explorer.ports, rows.len(), |row| {
        rows[row].line.clone()
    });
}

pub fn attributes(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    let rows = explorer.attribute_rows(panel.width());
    let title = if matches!(explorer.tree.kind(), Kind::Initializer(_)) {
        "Data"
    } else {
        "Attributes"
    };
    panel.list(frame, title, explorer.attributes, rows.len(), |row| {
        rows.line(row)
    });
}

pub fn values(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    let kind_width = if panel.width() < 56 { 1 } else { 13 };

    let model = explorer.model();
    let count = explorer.model().value_id_count() - 1;
    let graph_width = if model.graphs().len() > 1 && kind_width > 1 {
        panel.width() / 6
    } else {
        0
    };
    let name_width = panel.width().saturating_sub(kind_width + graph_width + 3) * 9 / 20;
    let type_width = panel
        .width()
        .saturating_sub(kind_width + graph_width + 3 + name_width);
    let query = explorer.finder.query();
    panel.list(
        frame,
        &format!("Values ({})", grouped(count)),
        explorer.values,
        count,
        |row| {
            let value = model.value(ValueId(row as u32 + 1));
            let mut spans = vec![
                shape_mark(explorer, || std::iter::once(value)),
                Span::raw(" "),
            ];
            spans.extend(name_cell(value.name(), name_width, PLAIN, query.as_ref()));
            spans.extend([
                Span::raw(" "),
                cell(&value.kind().name().replace('_', " "), kind_width - 1, DIM),
                type_cell(
                    &explorer.type_text(value),
                    type_width,
                    type_style(explorer, value),
                ),
                Span::styled(
                    format!(" {}", clip_start(&value.graph().path(), graph_width)),
                    DIM,
                ),
            ]);
            spans.into()
        },
    );
}

pub fn detail(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    let detail = explorer.detail(panel.width());
    let labels = [
        detail.title.as_str(),
        if detail.has_place {
            "Enter goes there"
        } else {
            ""
        },
    ];
    panel.noted_list(
        frame,
        labels,
        explorer.detail_cursor,
        detail.rows.len(),
        |row| detail.rows[row].clone(),
    );
}
