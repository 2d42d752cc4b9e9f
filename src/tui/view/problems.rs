//! The Problems tab.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::widgets::{Panel, cell, name_cell};
use crate::problem::Problem;
use crate::tui::findings::Scan;

use crate::tui::state::Explorer;
use crate::tui::theme::{self, ACCENT, DIM, PLAIN};

fn place<'e>(explorer: &'e Explorer, problem: &Problem) -> &'e str {
    let model = explorer.model();
    problem
        .node()
        .map(|node| model.node(node).label())
        .or(problem.value.map(|value| model.value(value).name()))
        .unwrap_or_default()
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    const LEAD_WIDTH: usize = 34;
    let findings = &explorer.findings;
    let selected = findings.all.get(findings.cursor.index);
    let list = panel.over_detail(
        frame,
        selected.map_or(["", ""], |problem| [place(explorer, problem), "Enter goes there"]),
        selected.map_or("", Problem::message),
    );
    let scanning = if let Scan::Running(share) = findings.scan {
        format!(" so far; scanning weights, {:.0}%", share * 100.0)
    } else {
        String::new()
    };
    let place_width = panel.width().saturating_sub(LEAD_WIDTH) * 9 / 20;
    list.list(frame, &(Problem::tally(&findings.all) + &scanning), findings.cursor, findings.all.len(), |row| {
        let problem = &findings.all[row];
        let mut spans = vec![
            Span::raw(" "),
            cell(problem.severity().name(), 8, theme::severity(problem.severity())),
            cell(problem.code(), 24, ACCENT),
        ];
        spans.extend(name_cell(place(explorer, problem), place_width, PLAIN, None));
        spans.extend([
            Span::raw(" "),
            cell(problem.message(), panel.width().saturating_sub(LEAD_WIDTH + place_width), DIM),
        ]);
        Line::from(spans)
    });
}
