//! A position in a list, and the window that keeps it in sight.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    By(isize),
    HalfPages(isize),
    To(usize),
    /// To a row of the window.
    Click(usize),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub index: usize,
    offset: usize,
}

impl Cursor {
    /// The rows to draw. The stored offset is only a preference, so a resize needs no update.
    pub fn window(self, len: usize, height: usize) -> Range<usize> {
        let start = self
            .offset
            .min(self.index)
            .max((self.index + 1).saturating_sub(height))
            .min(len.saturating_sub(height));
        start..len.min(start + height)
    }

    pub fn go(&mut self, motion: Motion, len: usize, height: usize) {
        let start = self.window(len, height).start;
        let index = match motion {
            Motion::By(rows) => self.index.saturating_add_signed(rows),
            Motion::HalfPages(halves) => self
                .index
                .saturating_add_signed(halves * (height as isize / 2).max(1)),
            Motion::To(index) => index,
            Motion::Click(row) => start + row,
        };
        *self = Self {
            index: index.min(len.saturating_sub(1)),
            offset: start,
        };
        self.offset = self.window(len, height).start;
    }

    /// At `index`, on the same line of the screen.
    pub fn moved_with_window(self, index: usize) -> Self {
        Self {
            index,
            offset: index.saturating_sub(self.index.saturating_sub(self.offset)),
        }
    }

    /// Moves to `index`, and puts it mid-window if it was out of sight.
    pub fn jump(&mut self, index: usize, len: usize, height: usize) {
        let window = self.window(len, height);
        *self = Self {
            index,
            offset: if window.contains(&index) {
                window.start
            } else {
                index.saturating_sub(height / 2)
            },
        };
    }
}
