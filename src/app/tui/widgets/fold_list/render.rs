//! Draws a fold list with tui-tree-widget.
//!
//! The widget walks all that it is given in each frame, and writes to its state while it renders.
//! So each frame makes a tree of just the rows in sight, and a state that is then dropped.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Text};
use tui_tree_widget::{Tree, TreeItem, TreeState};

use super::{Fold, FoldList};
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::{PLAIN, SELECTED};

/// The columns of one level of indentation, and of a fold symbol.
const INDENT: usize = 2;
/// The identifier of an item that stands in for rows out of sight.
const STUB: usize = usize::MAX;

#[derive(Clone, Copy)]
pub struct VisibleRow {
    pub row: usize,
    /// The depth as it is drawn.
    level: usize,
}

impl VisibleRow {
    /// The columns that the widget fills before the row's text.
    pub fn margin(self) -> usize {
        INDENT * (self.level + 1)
    }
}

/// A tree can be thousands deep, and the widget does not clip its indentation. So only the levels
/// around the selection are indented.
pub fn visible_rows(list: &dyn FoldList, area: Rect) -> Vec<VisibleRow> {
    let cursor = list.cursor();
    let window = cursor.window(list.row_count(), area.height.into());
    let max_level = usize::from(area.width) / 5;
    let mut skipped = 0;
    if window.contains(&cursor.index) {
        skipped = (list.depth(cursor.index) + 1).saturating_sub(max_level);
    }
    let level = |row| list.depth(row).saturating_sub(skipped).min(max_level);
    window
        .map(|row| VisibleRow {
            row,
            level: level(row),
        })
        .collect()
}

/// Draws the rows in sight. `panel.area` has no border, and `text` gives what follows a row's margin.
pub fn render(
    frame: &mut Frame<'_>,
    panel: Panel,
    list: &dyn FoldList,
    mut text: impl FnMut(VisibleRow) -> Line<'static>,
) {
    let rows = visible_rows(list, panel.area);
    let (Some(first), Some(last)) = (rows.first(), rows.last()) else {
        return;
    };
    if usize::from(panel.area.width) < INDENT {
        return;
    }
    let mut builder = Builder::default();
    // A text of no lines takes no room, so the first row's ancestors only nest it.
    for level in 0..first.level {
        builder.push(STUB, level, Text::default(), Fold::Open);
    }
    for (index, &visible) in rows.iter().enumerate() {
        let VisibleRow { row, level } = visible;
        builder.push(row, level, text(visible).into(), list.fold(row));
        if row == list.cursor().index {
            builder.state.select(builder.path());
        }
        // The widget draws a symbol only for an item with children. Under the last row, the stub
        // has a line, or the widget would draw its margin on the border.
        let has_child = rows.get(index + 1).is_some_and(|next| next.level > level);
        if list.fold(row) != Fold::Leaf && !has_child {
            let lines = vec![Line::default(); usize::from(row == last.row)];
            builder.push(STUB, level + 1, lines.into(), Fold::Leaf);
        }
    }
    builder.finish_to(0);
    if let Ok(tree) = Tree::new(&builder.roots) {
        let tree = styled(tree).highlight_style(if panel.focused { SELECTED } else { PLAIN });
        frame.render_stateful_widget(tree, panel.area, &mut builder.state);
    }
}

pub(super) fn styled(tree: Tree<'_, usize>) -> Tree<'_, usize> {
    tree.node_closed_symbol("▸ ").node_open_symbol("▾ ")
}

type Items = Vec<TreeItem<'static, usize>>;

/// Nests items that come in pre-order.
#[derive(Default)]
struct Builder {
    roots: Items,
    /// The last item and its ancestors, outermost first, each with its children so far.
    unfinished: Vec<(usize, Text<'static>, Items)>,
    state: TreeState<usize>,
}

impl Builder {
    fn path(&self) -> Vec<usize> {
        self.unfinished.iter().map(|&(id, ..)| id).collect()
    }

    fn push(&mut self, id: usize, level: usize, text: Text<'static>, fold: Fold) {
        self.finish_to(level);
        self.unfinished.push((id, text, Vec::new()));
        if fold == Fold::Open {
            self.state.open(self.path());
        }
    }

    fn finish_to(&mut self, level: usize) {
        while self.unfinished.len() > level
            && let Some((id, text, children)) = self.unfinished.pop()
        {
            let siblings = match self.unfinished.last_mut() {
                Some((.., siblings)) => siblings,
                None => &mut self.roots,
            };
            // `TreeItem::new` fails only if two children have one identifier.
            siblings.extend(TreeItem::new(id, text, children));
        }
    }
}
