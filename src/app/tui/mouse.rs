//! Clicks and the wheel.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::cursor::Motion;
use super::keys::Action;
use super::layout::{self, Pane};
use super::state::Explorer;

const WHEEL_ROWS: isize = 3;

impl Explorer {
    pub fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let row_in = |area: Rect| {
            layout::inside(area)
                .contains(at)
                .then(|| usize::from(at.y - area.y - 1))
        };
        let under = self.panes().into_iter().find(|(_, area)| area.contains(at));
        let wheel = match mouse.kind {
            MouseEventKind::ScrollDown => Some(Motion::By(WHEEL_ROWS)),
            MouseEventKind::ScrollUp => Some(Motion::By(-WHEEL_ROWS)),
            MouseEventKind::Down(MouseButton::Left) => None,
            _ => return,
        };
        match (wheel, under) {
            (Some(motion), _) if self.act_on_overlay(Action::Move(motion)) => {}
            (Some(motion), Some((pane, _))) => self.move_in(pane, motion),
            (Some(_), None) => {}
            _ if self.help.take().is_some() || self.dialog.is_some() => {}
            _ if self.finder.is_open => {
                if let Some(row) = row_in(self.body()).and_then(|row| row.checked_sub(1)) {
                    self.act(Action::Move(Motion::Click(row)));
                    self.accept_match();
                }
            }
            (None, None) => {
                if let Some((tab, ..)) = self
                    .tab_titles()
                    .into_iter()
                    .find(|(.., area)| area.contains(at))
                {
                    self.focus_on(tab.panes()[0]);
                }
            }
            (None, Some((pane, area))) => {
                let before = (self.focus, self.tree.selected());
                let zoomed = self.zoomed;
                if let Some(row) = row_in(area) {
                    self.move_in(pane, Motion::Click(row));
                }
                if pane == Pane::Neighbours && row_in(area).is_some() {
                    self.follow_neighbour();
                }
                self.focus_on(pane);
                self.zoomed = zoomed;
                // A click follows a link at once, and opens a row that is selected already.
                if pane == Pane::Ports
                    || pane == Pane::Tree
                        && before == (pane, self.tree.selected())
                        && row_in(area).is_some()
                {
                    self.accept();
                }
            }
        }
    }
}
