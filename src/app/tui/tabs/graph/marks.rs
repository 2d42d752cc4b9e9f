//! The signs beside a row or a box. One that is folded speaks for all that it holds.

use std::ops::Range;
use std::sync::Arc;

use ratatui::text::Span;

use super::GraphTab;
use crate::app::tui::panes::marks::shape_mark;
use crate::app::tui::session::{Difference, Session};
use crate::app::tui::widgets::theme::{self, ADDED, REMOVED, WARNING};
use crate::inspect::diff::ChangeKind;
use crate::inspect::outline::Outline;

/// Each mark is one column wide, and blank if there is nothing to say.
pub struct Marks {
    pub problem: Span<'static>,
    pub shape: Span<'static>,
    pub difference: Span<'static>,
}

/// Chooses between two marks that share a column.
pub fn first_mark(first: Span<'static>, second: Span<'static>) -> Span<'static> {
    if first.content == " " { second } else { first }
}

impl GraphTab {
    pub(super) fn marks_of(&self, item: usize, session: &Session) -> Marks {
        let outline = self.tree.outline();
        let within = outline.extent(item);
        let is_open = self.tree.is_open(item);
        let end = if is_open { item + 1 } else { within.end };
        let values = || (item..end).flat_map(|item| outline.place(item).values(session.model()));
        Marks {
            problem: match self.problem_marks.worst_within(within.clone()) {
                Some(severity) => Span::styled("!", theme::severity(severity)),
                None => Span::raw(" "),
            },
            shape: shape_mark(session.shapes(), values),
            difference: match self.diff_marks.within(within, item) {
                Some(ChangeKind::Changed) => Span::styled("±", WARNING),
                Some(ChangeKind::Removed) => Span::styled("-", REMOVED),
                Some(ChangeKind::Added) => Span::styled("+", ADDED),
                None => Span::raw(" "),
            },
        }
    }
}

/// Where in the outline the model differs from the one that it is compared with.
#[derive(Default)]
pub struct DiffMarks {
    outline: Option<Arc<Outline>>,
    differences: Option<Arc<[Difference]>>,
    /// Sorted by item.
    marks: Vec<(usize, ChangeKind)>,
}

impl DiffMarks {
    pub fn refresh(&mut self, outline: &Arc<Outline>, differences: Option<&Arc<[Difference]>>) {
        let is_same_outline = self.outline.as_ref().map(Arc::as_ptr) == Some(Arc::as_ptr(outline));
        if is_same_outline
            && self.differences.as_ref().map(Arc::as_ptr) == differences.map(Arc::as_ptr)
        {
            return;
        }
        let all = differences.into_iter().flat_map(|all| all.iter());
        let mark = |found: &Difference| (outline.item_of_node(found.node), found.change_kind);
        self.marks = all.map(mark).collect();
        self.marks
            .sort_unstable_by_key(|&(item, change_kind)| (item, std::cmp::Reverse(change_kind)));
        self.outline = Some(outline.clone());
        self.differences = differences.cloned();
    }

    /// A scope in which anything has come or gone is changed.
    fn within(&self, items: Range<usize>, own: usize) -> Option<ChangeKind> {
        let first = self.marks.partition_point(|&(item, _)| item < items.start);
        let &(item, change_kind) = self.marks.get(first)?;
        let change_kind = if item == own {
            change_kind
        } else {
            ChangeKind::Changed
        };
        items.contains(&item).then_some(change_kind)
    }
}
