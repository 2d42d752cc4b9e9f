//! The Diff tab.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::widgets::{Panel, cell, name_cell};
use crate::app::tui::comparing::Row;
use crate::app::tui::file_name;
use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{ADDED, DIM, PLAIN, REMOVED, STRONG, WARNING};
use crate::base::text::{clip, width};
use crate::inspect::diff::Fate;

pub fn draw(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    let comparing = &explorer.comparing;
    let sides = match &explorer.files.other {
        Some((other, _)) => format!(
            "{} → {}",
            file_name(&explorer.files.request.path),
            file_name(other)
        ),
        None => "Your edits".into(),
    };
    let state = match (comparing.progress, &comparing.answer) {
        (None, Some(answer)) => answer.diff.tally(),
        (share, _) => format!("comparing, {:.0}%", share.unwrap_or(0.0).max(0.0) * 100.0),
    };
    let title = format!("{sides}: {state}");
    let Some(answer) = &comparing.answer else {
        return panel.list(frame, &title, comparing.cursor, 0, |_| Line::default());
    };
    let widest = |column: usize| {
        answer
            .summary
            .iter()
            .take(1000)
            .filter(|row| column == 0 || !row[2].is_empty())
            .map(|row| width(&row[column]) + 2)
            .max()
            .unwrap_or(0)
    };
    let names = widest(0).min(panel.width() / 3);
    let firsts = widest(1).min(panel.width() / 3);
    panel.list(
        frame,
        &title,
        comparing.cursor,
        comparing.rows.len(),
        |row| match comparing.rows[row] {
            Row::Gap => Line::default(),
            Row::Summary(index) => {
                let [name, first, second] = &answer.summary[index];
                let texts = if second.is_empty() {
                    (first.clone(), DIM)
                } else {
                    (
                        crate::base::text::pad(&format!("{first} "), firsts) + second,
                        PLAIN,
                    )
                };
                Line::from(vec![
                    Span::raw(" "),
                    cell(name, names, texts.1),
                    cell(&texts.0, panel.width(), texts.1),
                ])
            }
            Row::Group(index) => {
                let group = &answer.groups[index];
                let style = match group.fate {
                    Fate::Changed => WARNING,
                    Fate::Removed => REMOVED,
                    Fate::Added => ADDED,
                };
                let fold = Span::raw(if comparing.open[index] {
                    " ▾ "
                } else {
                    " ▸ "
                });
                Line::from(vec![
                    fold,
                    Span::styled(group.fate.sign(), style.patch(STRONG)),
                    Span::styled(format!(" {}", clip(&group.title, panel.width())), style),
                ])
            }
            Row::Member(_, entry) => {
                let gist = answer.diff.entries[entry].gist();
                let entry = &answer.diff.entries[entry];
                let name_width = if gist.is_empty() {
                    panel.width().saturating_sub(6)
                } else {
                    panel.width() * 9 / 20
                };
                let mut spans = vec![Span::raw("     ")];
                spans.extend(name_cell(&entry.place(), name_width, PLAIN, None));
                spans.extend([
                    Span::raw(" "),
                    cell(&gist, panel.width().saturating_sub(name_width + 6), DIM),
                ]);
                spans.into()
            }
        },
    );
}
