//! The Problems tab.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::widgets::{Panel, cell, name_cell};
use crate::app::tui::findings::Scan;
use crate::ir::Problem;

use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{self, ACCENT, DIM, PLAIN};

pub fn draw(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    const LEAD_WIDTH: usize = 34;
    let findings = &explorer.findings;
    let scanning = if let Scan::Running(share) = findings.scan {
        format!(" so far; scanning weights, {:.0}%", share * 100.0)
    } else {
        String::new()
    };
    let place_width = panel.width().saturating_sub(LEAD_WIDTH) * 9 / 20;
    panel.list(
        frame,
        &(Problem::tally(&findings.all) + &scanning),
        findings.cursor,
        findings.all.len(),
        |row| {
            let problem = &findings.all[row];
            let mut spans = vec![
                Span::raw(" "),
                cell(
                    problem.severity().name(),
                    8,
                    theme::severity(problem.severity()),
                ),
                cell(problem.code(), 24, ACCENT),
            ];
            spans.extend(name_cell(
                explorer.place_of(problem),
                place_width,
                PLAIN,
                None,
            ));
            spans.extend([
                Span::raw(" "),
                cell(
                    problem.message(),
                    panel.width().saturating_sub(LEAD_WIDTH + place_width),
                    DIM,
                ),
            ]);
            Line::from(spans)
        },
    );
}
