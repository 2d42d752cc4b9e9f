//! Under a list: the selected row in full.

use ratatui::Frame;
use ratatui::text::Line;

use crate::app::tui::component::{Layout, Pane, View};
use crate::app::tui::keys::{self, Action};
use crate::app::tui::widgets::area::cut_top;
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::panel::{Labels, Panel, wrapped};
use crate::app::tui::widgets::theme::PLAIN;

pub const LIST: Pane = Pane::Own(0);
pub const DETAIL: Pane = Pane::Own(1);

pub struct Detail {
    pub title: String,
    pub text: String,
    /// The detail is about a node or a value that Enter can go to.
    pub has_place: bool,
}

#[derive(Default)]
pub struct DetailPane {
    cursor: Cursor,
    row: Option<usize>,
}

/// The layout of a tab that is a list with its detail.
pub fn arrange(view: View<'_>) -> Layout {
    let height = view.area.height;
    if height < 7 {
        return vec![(view.focus.unwrap_or(LIST), view.area)];
    }
    let (list, detail) = cut_top(view.area, (height - (height / 4).clamp(6, 9)).max(4));
    vec![(LIST, list), (DETAIL, detail)]
}

impl Detail {
    fn lines(&self, panel: Panel) -> Vec<Line<'static>> {
        wrapped(&self.text, 1, panel.width(), PLAIN).collect()
    }
}

impl DetailPane {
    /// Scrolls back to the top when another row is selected, or the tab is left.
    pub fn follow(&mut self, list: Cursor, view: View<'_>) {
        let row = view.is_in_front().then_some(list.index);
        if self.row != row {
            self.cursor = Cursor::default();
            self.row = row;
        }
    }

    pub fn go(&mut self, motion: Motion, detail: &Detail, panel: Panel) {
        self.cursor
            .go(motion, detail.lines(panel).len(), panel.height());
    }

    pub fn draw(&self, frame: &mut Frame<'_>, panel: Panel, detail: &Detail) {
        let lines = detail.lines(panel);
        let note = format!("{} goes there", keys::name(Action::Accept));
        let labels = Labels::new(&detail.title, if detail.has_place { &note } else { "" });
        panel.text(frame, labels, self.cursor, &lines);
    }
}
