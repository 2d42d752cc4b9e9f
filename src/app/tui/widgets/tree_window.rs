//! Draws some rows of a tree. tui-tree-widget takes time in proportion to its items, so it gets
//! only these.

use std::iter::Peekable;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Text};
use ratatui::widgets::StatefulWidget;
use tui_tree_widget::{Tree, TreeItem, TreeState};

#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    Leaf,
    Closed,
    Open,
}

pub struct TreeRow {
    pub depth: u16,
    pub fold: Fold,
    pub line: Line<'static>,
}

/// The first `ancestors` rows only give the others their depth, and are not shown.
pub fn draw(frame: &mut Frame<'_>, area: Rect, rows: Vec<TreeRow>, ancestors: u16) {
    let mut state = TreeState::default();
    let items = nest(
        &mut rows.into_iter().peekable(),
        &mut Vec::new(),
        &mut state,
    );
    // The spare line is for the empty child of an open last row.
    let height = area.height.saturating_add(ancestors + 1);
    let mut canvas = Buffer::empty(Rect::new(0, 0, area.width, height));
    if let Ok(tree) = Tree::new(&items) {
        let tree = tree.node_closed_symbol("▸ ").node_open_symbol("▾ ");
        tree.render(canvas.area, &mut canvas, &mut state);
    }
    for at in area.positions() {
        let line = (at.y - area.y).saturating_add(ancestors);
        frame.buffer_mut()[at] = canvas
            .cell((at.x - area.x, line))
            .cloned()
            .unwrap_or_default();
    }
}

/// Takes the rows that lie under `path`, and opens in `state` those that are unfolded.
fn nest(
    rows: &mut Peekable<impl Iterator<Item = TreeRow>>,
    path: &mut Vec<usize>,
    state: &mut TreeState<usize>,
) -> Vec<TreeItem<'static, usize>> {
    let mut siblings = Vec::new();
    while let Some(row) = rows.next_if(|row| usize::from(row.depth) >= path.len()) {
        path.push(siblings.len());
        let mut children = nest(rows, path, state);
        if row.fold == Fold::Open {
            state.open(path.clone());
        }
        if children.is_empty() && row.fold != Fold::Leaf {
            // The widget draws a fold mark only for an item with a child.
            children.push(TreeItem::new_leaf(0, Text::default()));
        }
        path.pop();
        siblings.extend(TreeItem::new(siblings.len(), row.line, children));
    }
    siblings
}
