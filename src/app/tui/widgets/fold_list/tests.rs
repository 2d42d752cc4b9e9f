use std::cell::Cell;

use fastrand::Rng;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::widgets::StatefulWidget;
use ratatui::{Terminal, text::Line};
use tui_tree_widget::{Tree, TreeItem, TreeState};

use super::render::styled;
use super::{Fold, FoldList, StoredList, render};
use crate::app::tui::widgets::cursor::Motion;
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::SELECTED;

/// Draws the list within a frame of dots, and checks that the frame is left alone.
fn drawn(list: &StoredList<usize>, width: u16, height: u16, calls: &Cell<usize>) -> Buffer {
    let area = Rect::new(1, 1, width, height);
    let mut terminal = Terminal::new(TestBackend::new(width + 9, height + 2)).unwrap();
    let frame = terminal.draw(|frame| {
        for at in frame.area().positions().filter(|&at| !area.contains(at)) {
            frame.buffer_mut()[at].set_char('.');
        }
        render(frame, Panel::focused(area), list, |visible| {
            calls.set(calls.get() + 1);
            Line::from(list[visible.row].to_string())
        });
    });
    let buffer = frame.unwrap().buffer.clone();
    let mut outside = buffer.area.positions().filter(|&at| !area.contains(at));
    assert!(outside.all(|at| buffer[at].symbol() == "."), "{buffer:?}");
    buffer
}

/// One random tree, both as our entries and as the widget's items.
#[derive(Default)]
struct Sample {
    entries: Vec<(usize, usize, Fold)>,
    state: TreeState<usize>,
}

impl Sample {
    fn grow(&mut self, parent: &[usize], rng: &mut Rng) -> Vec<TreeItem<'static, usize>> {
        let mut items = Vec::new();
        for _ in 0..rng.usize(1..5) {
            let id = self.entries.len();
            let path = [parent, &[id]].concat();
            let folds = [Fold::Leaf, Fold::Closed, Fold::Open, Fold::Open];
            let fold = folds[rng.usize(..if path.len() < 5 { 4 } else { 1 })];
            self.entries.push((id, parent.len(), fold));
            let children = match fold {
                Fold::Leaf => Vec::new(),
                _ => self.grow(&path, rng),
            };
            if fold == Fold::Open {
                self.state.open(path);
            }
            items.push(TreeItem::new(id, id.to_string(), children).unwrap());
        }
        items
    }
}

#[test]
fn a_window_looks_like_that_part_of_the_whole_tree() {
    let mut rng = Rng::with_seed(7);
    for _ in 0..60 {
        let mut sample = Sample::default();
        let items = sample.grow(&[], &mut rng);
        let (mut list, mut state) = (StoredList::new(sample.entries), sample.state);
        for _ in 0..12 {
            let height = rng.u16(1..12);
            list.go(Motion::To(rng.usize(..list.row_count())), height.into());
            state.select(state.flatten(&items).remove(list.cursor.index).identifier);
            if rng.bool() {
                list.toggle(height.into());
                state.toggle_selected();
            }
            assert_eq!(list.row_count(), state.flatten(&items).len());

            let mut whole = Buffer::empty(Rect::new(1, 0, 30, list.row_count() as u16));
            let tree = styled(Tree::new(&items).unwrap()).highlight_style(SELECTED);
            tree.render(whole.area, &mut whole, &mut state);
            let window = drawn(&list, 30, height, &Cell::default());
            for (row, y) in list.cursor.window(list.row_count(), height.into()).zip(1..) {
                let is_same = (1..=30).all(|x| window[(x, y)] == whole[(x, row as u16)]);
                assert!(is_same, "row {row}: {window:?} {whole:?}");
            }
        }
    }
}

#[test]
fn a_deep_tree_stays_in_its_pane_and_only_the_rows_in_sight_are_made() {
    let chain = (0..100_000).map(|depth| (depth, depth, Fold::Open));
    let mut list = StoredList::new(chain.chain([(0, 0, Fold::Leaf)]));
    for (row, width) in (0..=100_000)
        .step_by(12_500)
        .flat_map(|row| (0..24).map(move |width| (row, width)))
    {
        let calls = Cell::default();
        list.cursor.jump(row, list.row_count(), 9);
        drawn(&list, width, 9, &calls);
        assert_eq!(calls.get(), if width < 2 { 0 } else { 9 });
    }
}
