//! What covers the panes: help and search.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::widgets::{Panel, cell, entry, lines, name_cell, select, type_cell};
use crate::app::tui::cursor::Cursor;
use crate::base::text::{clip_start, grouped};
use crate::inspect::search::{Query, Target};

use crate::app::tui::keys;
use crate::app::tui::layout::cut_top;

use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{self, ACCENT, DIM, PLAIN, STRONG};

pub fn help(frame: &mut Frame<'_>, area: Rect, cursor: Cursor) {
    let rows = keys::help_rows(area.width);
    Panel {
        area,
        focused: true,
    }
    .list(
        frame,
        "Help   (marks: ! problem, * shape changed, ~ follows the axis)",
        cursor,
        rows.len(),
        |row| match &rows[row] {
            (keys, title) if keys.is_empty() => Line::styled(format!(" {title}"), STRONG),
            (keys, help) => Line::from(vec![
                cell(
                    &format!("   {keys}"),
                    keys::help_key_width(area.width),
                    ACCENT,
                ),
                Span::raw(help.clone()),
            ]),
        },
    );
}

pub fn finder(frame: &mut Frame<'_>, area: Rect, explorer: &Explorer) {
    const OP_WIDTH: usize = 16;
    let panel = Panel {
        area,
        focused: true,
    };
    let finder = &explorer.finder;
    let model = explorer.model();
    let count = match finder.hits.len() {
        0 if finder.answered.trim().is_empty() => String::new(),
        0 => "no match".into(),
        count => format!("{}/{}", grouped(finder.cursor.index + 1), grouped(count)),
    };
    let (top, list) = cut_top(panel.frame(frame, "Find", &count), 1);
    entry(
        frame,
        top,
        &finder.field,
        "words, 'exact, op:Conv, or an onnxruntime error",
    );
    let query = Query::parse(&finder.answered);
    let window = finder.cursor.window(finder.hits.len(), list.height.into());
    let name_width = panel.width().saturating_sub(OP_WIDTH + 3) * 13 / 20;
    let rest_width = panel.width().saturating_sub(OP_WIDTH + 3 + name_width);
    let rows = finder.hits[window.clone()].iter().map(|hit| {
        let (tag, style, value, graph) = match hit.target {
            Target::Value(id) => (
                model.value(id).kind().name(),
                DIM,
                Some(model.value(id)),
                model.value(id).graph(),
            ),
            Target::Node(id) => {
                let node = model.node(id);
                (
                    node.op_type(),
                    theme::operator(node.op_type()),
                    hit.output
                        .map(|id| model.value(id))
                        .or(node.writes().next()),
                    node.graph(),
                )
            }
        };
        let remark = if graph.is_main() {
            value
                .map(|value| explorer.type_text(value))
                .unwrap_or_default()
        } else {
            format!(
                "in {}",
                clip_start(&graph.path(), rest_width.saturating_sub(3))
            )
        };
        let mut spans = vec![Span::raw(" "), cell(tag, OP_WIDTH, style), Span::raw(" ")];
        spans.extend(name_cell(hit.text(model), name_width, PLAIN, Some(&query)));
        spans.extend([Span::raw(" "), type_cell(&remark, rest_width, DIM)]);
        spans.into()
    });
    lines(frame, list, rows.collect::<Vec<_>>());
    if window.contains(&finder.cursor.index) {
        select(frame, list, finder.cursor.index - window.start);
    }
}
