//! A list whose rows nest and fold. Every such list has these actions, and is drawn by
//! tui-tree-widget.

mod render;
mod stored;
#[cfg(test)]
mod tests;

use super::cursor::{Cursor, Motion};
pub use render::{VisibleRow, render, visible_rows};
pub use stored::StoredList;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Leaf,
    Closed,
    Open,
}

impl Fold {
    pub fn open_if(is_open: bool) -> Self {
        if is_open { Self::Open } else { Self::Closed }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldAction {
    /// On an open row, goes to its first child.
    Open,
    /// On a row that is not open, goes to its parent.
    Close,
    Toggle,
    Parent,
    All(Preset),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preset {
    Open,
    Closed,
    Initial,
}

/// The rows of a tree that no closed row hides, in pre-order. `height` is that of the pane.
pub trait FoldList {
    fn row_count(&self) -> usize;

    fn depth(&self, row: usize) -> usize;

    fn fold(&self, row: usize) -> Fold;

    fn parent(&self, row: usize) -> Option<usize>;

    fn cursor(&self) -> Cursor;

    fn go(&mut self, motion: Motion, height: usize);

    /// Opens or closes the selected row, unless it is a leaf.
    fn toggle(&mut self, height: usize);

    /// A selection that this hides moves to the row that holds it.
    fn set_all(&mut self, preset: Preset, height: usize);

    /// An empty list counts as a leaf.
    fn selected_fold(&self) -> Fold {
        match self.cursor().index {
            row if row < self.row_count() => self.fold(row),
            _ => Fold::Leaf,
        }
    }

    fn apply(&mut self, action: FoldAction, height: usize) {
        let row = self.cursor().index;
        if row >= self.row_count() {
            return;
        }
        match (action, self.fold(row)) {
            (FoldAction::All(preset), _) => self.set_all(preset, height),
            (FoldAction::Toggle, _)
            | (FoldAction::Open, Fold::Closed)
            | (FoldAction::Close, Fold::Open) => self.toggle(height),
            (FoldAction::Open, Fold::Open) => self.go(Motion::By(1), height),
            (FoldAction::Open, Fold::Leaf) => {}
            (FoldAction::Close | FoldAction::Parent, _) => {
                self.go(Motion::To(self.parent(row).unwrap_or(row)), height)
            }
        }
    }

    /// Selects the row on this line of the pane, or toggles it if it is selected already.
    fn click(&mut self, line: usize, height: usize) {
        let cursor = self.cursor();
        if cursor.window(self.row_count(), height).nth(line) == Some(cursor.index) {
            self.toggle(height);
        } else {
            self.go(Motion::Click(line), height);
        }
    }
}
