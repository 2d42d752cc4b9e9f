//! A flame graph that hangs down: each scope is as wide as its time, above what it holds.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::app::tui::session::times::Times;
use crate::app::tui::widgets::panel::{Labels, Panel};
use crate::app::tui::widgets::theme::{ACCENT, PLAIN, SELECTED, STRONG, WARNING};
use crate::base::text::{clip, printable, width};

/// A kernel with this share stands out.
const HOT_SHARE: f64 = 0.1;

#[derive(Default)]
pub struct Flame {
    pub selected: usize,
    /// The frame that fills the width.
    root: usize,
}

fn ancestry(times: &Times, frame: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(frame), |&frame| times.frames[frame].parent)
}

impl Flame {
    /// Zooms out as far as it takes to show the frame.
    pub fn select(&mut self, frame: usize, times: &Times) {
        self.selected = frame;
        while ancestry(times, frame).all(|it| it != self.root) {
            self.zoom_out(times);
        }
    }

    /// Into the slowest child, or out to the parent.
    pub fn go_down(&mut self, by: isize, times: &Times) {
        let frame = &times.frames[self.selected];
        let next = if by > 0 {
            frame.children.first().copied()
        } else {
            frame.parent
        };
        self.select(next.unwrap_or(self.selected), times);
    }

    pub fn go_sideways(&mut self, by: isize, times: &Times) {
        let siblings = times.frames[self.selected]
            .parent
            .map(|it| &times.frames[it].children);
        let next = siblings.and_then(|all| {
            all.get(
                all.iter()
                    .position(|&it| it == self.selected)?
                    .checked_add_signed(by)?,
            )
        });
        self.select(next.copied().unwrap_or(self.selected), times);
    }

    pub fn zoom_in(&mut self) {
        self.root = self.selected;
    }

    pub fn zoom_out(&mut self, times: &Times) {
        self.root = times.frames[self.root].parent.unwrap_or(0);
    }

    pub fn draw(&self, frame: &mut Frame<'_>, panel: Panel, times: &Times) {
        let selected = &times.frames[self.selected];
        let [share, time] = times.figures(selected.share);
        let name = clip(&printable(&selected.name), panel.width().saturating_sub(22));
        let room = panel.frame(
            frame,
            Labels::new("Time by scope", &format!("{name}: {time}, {share}")),
        );
        let depth = ancestry(times, self.selected)
            .take_while(|&it| it != self.root)
            .count();
        let hidden_rows = (depth + 1).saturating_sub(room.height.into());
        let scale = f64::from(room.width) / times.frames[self.root].share.max(f64::MIN_POSITIVE);
        let mut pending = vec![(self.root, 0.0, 0_usize)];
        while let Some((position, start, depth)) = pending.pop() {
            let own = &times.frames[position];
            let column = |share: f64| ((share * scale).round() as u16).min(room.width);
            let (left, right) = (column(start), column(start + own.share));
            if left == right || depth == hidden_rows + usize::from(room.height) {
                continue;
            }
            let mut next = start;
            for &child in &own.children {
                pending.push((child, next, depth + 1));
                next += times.frames[child].share;
            }
            let Some(row) = depth.checked_sub(hidden_rows) else {
                continue;
            };
            let style = match own.children[..] {
                _ if position == self.selected && panel.focused => SELECTED,
                _ if position == self.selected => STRONG,
                [] if own.share >= HOT_SHARE => WARNING,
                [] => ACCENT,
                _ => PLAIN,
            };
            let columns = usize::from(right - left - 1);
            // Frames that are too narrow for a name run together.
            let text = match clip(&printable(&own.name), columns) {
                _ if columns < 2 => "·".repeat(columns + 1),
                name => format!(
                    "├{name}{}",
                    "─".repeat(columns.saturating_sub(width(&name)))
                ),
            };
            let area = Rect::new(room.x + left, room.y + row as u16, right - left, 1);
            frame.render_widget(Line::styled(text, style), area);
        }
    }
}
