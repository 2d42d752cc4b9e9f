//! The neighbours pane.

use ratatui::Frame;
use ratatui::text::Span;

use super::widgets::{Panel, name_cell, type_cell};
use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{self, DIM, PLAIN, STRONG};
use crate::base::text::{clip, width};
use crate::inspect::outline::Kind;

pub fn draw(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    let (rows, _) = explorer.neighbours(panel.height());
    let types: Vec<_> = rows
        .iter()
        .map(|row| {
            row.edge
                .map(|edge| explorer.type_text(edge))
                .unwrap_or_default()
        })
        .collect();
    let type_width = types
        .iter()
        .map(|text| width(text))
        .max()
        .unwrap_or(0)
        .min(panel.width() * 2 / 5);
    panel.list(
        frame,
        "Neighbours",
        explorer.neighbours_cursor,
        rows.len(),
        |index| {
            let row = &rows[index];
            let name = explorer.full_name(rows[index].kind);
            let (tag, style) = match row.kind {
                Kind::Node { id, .. } => (
                    explorer.model().node(id).op_type(),
                    theme::operator(explorer.model().node(id).op_type()),
                ),
                Kind::Input(_) => ("input", DIM),
                Kind::Output(_) => ("output", DIM),
                _ => ("weight", DIM),
            };
            let tag = format!(
                "{}{} ",
                clip(tag, panel.width() / 4),
                if row.again { " (again)" } else { "" }
            );
            let name_width = panel
                .width()
                .saturating_sub(width(&row.branch) + width(&tag) + type_width + 1);
            let mut spans = vec![
                Span::styled(row.branch.clone(), DIM),
                Span::styled(tag, style),
            ];
            spans.extend(name_cell(
                &name,
                name_width,
                if row.edge.is_none() { STRONG } else { PLAIN },
                None,
            ));
            spans.extend([Span::raw(" "), type_cell(&types[index], type_width, DIM)]);
            spans.into()
        },
    );
}
