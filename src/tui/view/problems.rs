//! The Problems tab.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::widgets::{Panel, cell, name_cell};
use crate::problem::Problem;
use crate::tui::findings::Scan;

use crate::tui::state::Explorer;
use crate::tui::theme::{self, ACCENT, DIM, PLAIN};

const CHECKED: &str = "The wiring of each graph, the shapes for the axes as they are set, and every weight's data. \
    Press a to try the sizes that you will feed.";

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
    let list = match selected {
        Some(problem) => panel.over_detail(frame, [place(explorer, problem), "Enter goes there"], problem.message()),
        None => panel.over_detail(frame, ["What is checked", ""], CHECKED),
    };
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
