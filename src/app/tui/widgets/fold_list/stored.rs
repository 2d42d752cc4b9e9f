//! A fold list that owns its whole tree.

use super::{Fold, FoldList, Preset};
use crate::app::tui::widgets::cursor::{Cursor, Motion};

struct Entry<T> {
    value: T,
    depth: usize,
    fold: Fold,
    initial: Fold,
}

pub struct StoredList<T> {
    /// In pre-order.
    entries: Vec<Entry<T>>,
    /// The entries that no closed one hides.
    rows: Vec<usize>,
    /// May lie past the end, so that it keeps its place while a list fills again.
    pub cursor: Cursor,
}

impl<T> Default for StoredList<T> {
    fn default() -> Self {
        Self::new([])
    }
}

impl<T> StoredList<T> {
    /// Takes each value with its depth and its initial fold, in pre-order.
    pub fn new(tree: impl IntoIterator<Item = (T, usize, Fold)>) -> Self {
        let entry = |(value, depth, fold)| Entry {
            value,
            depth,
            fold,
            initial: fold,
        };
        let mut list = Self {
            entries: tree.into_iter().map(entry).collect(),
            rows: Vec::new(),
            cursor: Cursor::default(),
        };
        list.list_rows();
        list
    }

    pub fn get(&self, row: usize) -> Option<&T> {
        Some(&self.entries[*self.rows.get(row)?].value)
    }

    pub fn selected(&self) -> Option<&T> {
        self.get(self.cursor.index)
    }

    /// Takes over the cursor, and the folds of the top level, from a list with the same roots.
    pub fn resume(&mut self, old: &Self) {
        let roots = self.entries.iter_mut().filter(|entry| entry.depth == 0);
        for (root, old) in roots.zip(old.entries.iter().filter(|entry| entry.depth == 0)) {
            root.fold = old.fold;
        }
        self.list_rows();
        self.cursor = old.cursor;
        self.cursor.keep_within(self.rows.len());
    }

    fn list_rows(&mut self) {
        self.rows.clear();
        let mut closed_at = usize::MAX;
        for (index, entry) in self.entries.iter().enumerate() {
            if entry.depth <= closed_at {
                self.rows.push(index);
                let is_closed = entry.fold == Fold::Closed;
                closed_at = if is_closed { entry.depth } else { usize::MAX };
            }
        }
    }
}

impl<T> std::ops::Index<usize> for StoredList<T> {
    type Output = T;

    fn index(&self, row: usize) -> &T {
        &self.entries[self.rows[row]].value
    }
}

impl<T> FoldList for StoredList<T> {
    fn row_count(&self) -> usize {
        self.rows.len()
    }

    fn depth(&self, row: usize) -> usize {
        self.entries[self.rows[row]].depth
    }

    fn fold(&self, row: usize) -> Fold {
        self.entries[self.rows[row]].fold
    }

    fn parent(&self, row: usize) -> Option<usize> {
        let depth = self.depth(row).checked_sub(1)?;
        (0..row).rfind(|&above| self.depth(above) == depth)
    }

    fn cursor(&self) -> Cursor {
        self.cursor
    }

    fn go(&mut self, motion: Motion, height: usize) {
        self.cursor.go(motion, self.rows.len(), height);
    }

    fn toggle(&mut self, height: usize) {
        let fold = self.selected_fold();
        if fold != Fold::Leaf {
            self.entries[self.rows[self.cursor.index]].fold = Fold::open_if(fold == Fold::Closed);
            self.list_rows();
            self.go(Motion::By(0), height);
        }
    }

    fn set_all(&mut self, preset: Preset, height: usize) {
        let selected = self.rows.get(self.cursor.index).copied().unwrap_or(0);
        for entry in &mut self.entries {
            entry.fold = match (preset, entry.initial) {
                (Preset::Initial, initial) | (_, initial @ Fold::Leaf) => initial,
                (Preset::Open, _) => Fold::Open,
                (Preset::Closed, _) => Fold::Closed,
            };
        }
        self.list_rows();
        let after = self.rows.partition_point(|&entry| entry <= selected);
        self.cursor
            .jump(after.saturating_sub(1), self.rows.len(), height);
    }
}
