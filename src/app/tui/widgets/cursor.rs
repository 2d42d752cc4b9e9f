//! A position in a list, and the window that keeps it in sight.

use std::ops::Range;

use crate::base::text::grouped;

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

/// The index `by` steps on, going round at the ends.
pub fn cycled(index: usize, by: isize, len: usize) -> usize {
    (index + len).saturating_add_signed(by) % len.max(1)
}

impl Cursor {
    /// The rows to draw. The stored offset is only a preference, so a resize needs no update.
    pub fn window(self, len: usize, height: usize) -> Range<usize> {
        let earliest = (self.index + 1).saturating_sub(height);
        let latest = len.saturating_sub(height);
        let start = self.offset.min(self.index).max(earliest).min(latest);
        start..len.min(start + height)
    }

    pub fn go(&mut self, motion: Motion, len: usize, height: usize) {
        self.offset = self.window(len, height).start;
        let half_page = (height as isize / 2).max(1);
        self.index = match motion {
            Motion::By(rows) => self.index.saturating_add_signed(rows),
            Motion::HalfPages(halves) => self.index.saturating_add_signed(halves * half_page),
            Motion::To(index) => index,
            Motion::Click(row) => self.offset + row,
        };
        self.keep_within(len);
        self.offset = self.window(len, height).start;
    }

    /// For a list that may have shrunk.
    pub fn keep_within(&mut self, len: usize) {
        self.index = self.index.min(len.saturating_sub(1));
    }

    /// At `index`, on the same line of the screen.
    pub fn moved_with_window(self, index: usize) -> Self {
        let offset = index.saturating_sub(self.index.saturating_sub(self.offset));
        Self { index, offset }
    }

    /// Moves to `index`, and puts it mid-window if it was out of sight.
    pub fn jump(&mut self, index: usize, len: usize, height: usize) {
        let window = self.window(len, height);
        self.index = index;
        self.offset = if window.contains(&index) {
            window.start
        } else {
            index.saturating_sub(height / 2)
        };
    }

    /// `3/120`, if the list is longer than its window.
    pub fn position(self, len: usize, height: usize) -> String {
        if len <= height {
            return String::new();
        }
        format!("{}/{}", grouped((self.index + 1).min(len)), grouped(len))
    }
}
