//! Draws the Diff tab.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::{Comparison, DiffRow, DiffTab};
use crate::app::model_file::file_name;
use crate::app::tui::panes::detail::Detail;
use crate::app::tui::session::Files;
use crate::app::tui::widgets::cells::{cell, name_cell};
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::{ADDED, DIM, PLAIN, REMOVED, STRONG, WARNING};
use crate::base::text::{clip, join, pad, width};
use crate::inspect::diff::wording::Group;
use crate::inspect::diff::{ChangeKind, Entry};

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
        let groups = self.comparison.iter().flat_map(|found| &found.groups);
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
        panel.fold_list(
            frame,
            &title,
            &comparison.list,
            |row, columns| match comparison.list[row] {
                DiffRow::Gap => Line::default(),
                DiffRow::Totals => cell(&comparison.diff.brief_summary(), columns, PLAIN).into(),
                DiffRow::Summary(index) => painter.summary(index, columns),
                DiffRow::Group(index) => group_line(&comparison.groups[index], columns),
                DiffRow::Member(entry) => member_line(&comparison.diff.entries[entry], columns),
            },
        );
    }
}

struct Painter<'c> {
    comparison: &'c Comparison,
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
            name_width: name_width.min(columns / 3),
            first_width: first_width.min(columns / 3),
        }
    }

    fn summary(&self, index: usize, columns: usize) -> Line<'static> {
        let [name, first, second] = &self.comparison.summary[index];
        let (figures, style) = match second.as_str() {
            "" => (first.clone(), DIM),
            _ => (pad(&format!("{first} "), self.first_width) + second, PLAIN),
        };
        Line::from(vec![
            cell(name, self.name_width, style),
            cell(&figures, columns.saturating_sub(self.name_width), style),
        ])
    }
}

fn group_line(group: &Group, columns: usize) -> Line<'static> {
    let style = match group.change_kind {
        _ if !group.is_difference => PLAIN,
        ChangeKind::Changed => WARNING,
        ChangeKind::Removed => REMOVED,
        ChangeKind::Added => ADDED,
    };
    let title = clip(&format!(" {}", group.title), columns.saturating_sub(1));
    Span::styled(group.sign(), style.patch(STRONG)) + Span::styled(title, style)
}

fn member_line(entry: &Entry, columns: usize) -> Line<'static> {
    let gist = entry.gist();
    if gist.is_empty() {
        return name_cell(&entry.place(), columns, PLAIN, None).into();
    }
    let name_width = columns * 19 / 40;
    let mut spans = name_cell(&entry.place(), name_width, PLAIN, None);
    spans.push(cell(&format!(" {gist}"), columns - name_width, DIM));
    spans.into()
}
