//! Draws the Diff tab.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::{Comparison, DiffTab, Row};
use crate::app::model_file::file_name;
use crate::app::tui::panes::detail::Detail;
use crate::app::tui::session::Files;
use crate::app::tui::widgets::cells::{cell, name_cell};
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::{ADDED, DIM, PLAIN, REMOVED, STRONG, WARNING};
use crate::base::text::{clip, join, pad, width};
use crate::inspect::diff::{Entry, Fate};

const GROUPS_IN_SHORT: usize = 20;
/// The lines of the summary that decide the widths of its columns.
const MEASURED_LINES: usize = 1000;

impl DiffTab {
    pub(super) fn detail(&self) -> Detail {
        if let Some(entry) = self.selected() {
            let has_place = entry.node.is_some() || entry.value.is_some();
            return Detail {
                title: entry.place(),
                text: entry.details().join("\n"),
                has_place,
            };
        }
        let groups = self
            .comparison
            .iter()
            .flat_map(|comparison| &comparison.groups);
        let titles = groups.take(GROUPS_IN_SHORT).map(|group| &group.title);
        Detail {
            title: "In short".into(),
            text: self.failure.clone().unwrap_or_else(|| join(titles, "; ")),
            has_place: false,
        }
    }

    pub(super) fn draw_list(&self, frame: &mut Frame<'_>, panel: Panel, files: &Files) {
        let sides = match files.compared_path() {
            Some(other) => format!("{} → {}", file_name(&files.model.path), file_name(other)),
            None => "Your edits".into(),
        };
        let state = match (self.progress, &self.comparison) {
            (None, Some(comparison)) => comparison.diff.tally(),
            (None, None) if self.failure.is_some() => "cannot be compared".into(),
            (share, _) => format!("comparing, {:.0}%", share.unwrap_or(0.0).max(0.0) * 100.0),
        };
        let title = format!("{sides}: {state}");
        let Some(comparison) = &self.comparison else {
            panel.frame(frame, &title);
            return;
        };
        let painter = Painter::new(comparison, panel.width());
        panel.list(
            frame,
            &title,
            self.cursor,
            self.rows().len(),
            |row| match self.rows()[row] {
                Row::Gap => Line::default(),
                Row::Totals => painter.totals(),
                Row::Summary(index) => painter.summary(index),
                Row::Group(index) => painter.group(index),
                Row::Member { entry, .. } => painter.member(&comparison.diff.entries[entry]),
            },
        );
    }
}

struct Painter<'c> {
    comparison: &'c Comparison,
    width: usize,
    name_width: usize,
    first_width: usize,
}

impl<'c> Painter<'c> {
    fn new(comparison: &'c Comparison, columns: usize) -> Self {
        let mut name_width = 0;
        let mut first_width = 0;
        for [name, first, second] in comparison.summary.iter().take(MEASURED_LINES) {
            name_width = name_width.max(width(name) + 2);
            if !second.is_empty() {
                first_width = first_width.max(width(first) + 2);
            }
        }
        Self {
            comparison,
            width: columns,
            name_width: name_width.min(columns / 3),
            first_width: first_width.min(columns / 3),
        }
    }

    fn totals(&self) -> Line<'static> {
        let mark = if self.comparison.shows_summary {
            " ▾ "
        } else {
            " ▸ "
        };
        Line::from(vec![
            Span::raw(mark),
            cell(&self.comparison.diff.brief_summary(), self.width, PLAIN),
        ])
    }

    fn summary(&self, index: usize) -> Line<'static> {
        let [name, first, second] = &self.comparison.summary[index];
        let (figures, style) = match second.as_str() {
            "" => (first.clone(), DIM),
            _ => (pad(&format!("{first} "), self.first_width) + second, PLAIN),
        };
        Line::from(vec![
            Span::raw(" "),
            cell(name, self.name_width, style),
            cell(&figures, self.width, style),
        ])
    }

    fn group(&self, index: usize) -> Line<'static> {
        let group = &self.comparison.groups[index];
        let style = match group.fate {
            _ if !group.is_difference => PLAIN,
            Fate::Changed => WARNING,
            Fate::Removed => REMOVED,
            Fate::Added => ADDED,
        };
        Line::from(vec![
            Span::raw(if self.comparison.is_open(index) {
                " ▾ "
            } else {
                " ▸ "
            }),
            Span::styled(group.sign(), style.patch(STRONG)),
            Span::styled(format!(" {}", clip(&group.title, self.width)), style),
        ])
    }

    fn member(&self, entry: &Entry) -> Line<'static> {
        let gist = entry.gist();
        let room = self.width.saturating_sub(6);
        let name_width = if gist.is_empty() {
            room
        } else {
            self.width * 9 / 20
        };
        let mut spans = vec![Span::raw("     ")];
        spans.extend(name_cell(&entry.place(), name_width, PLAIN, None));
        spans.extend([
            Span::raw(" "),
            cell(&gist, room.saturating_sub(name_width), DIM),
        ]);
        spans.into()
    }
}
