//! A screen of panes. The shell keeps which tab is in front and which pane has the focus.

use ratatui::Frame;
use ratatui::layout::{Position, Rect};

use super::{Component, Context, Handled, View};
use crate::app::tui::keys::Keys;
use crate::app::tui::options::Options;
use crate::app::tui::session::{MatchFilter, Session};
use crate::app::tui::widgets::area::{cut_top, inside, share};
use crate::app::tui::widgets::cursor::Motion;
use crate::app::tui::widgets::fold_list::FoldList;
use crate::app::tui::widgets::panel::Panel;
use crate::inspect::outline::{Place, Subject};
use crate::inspect::search::Hit;

/// Below this width, side panes go under the main one, and only when they have the focus.
const NARROW: u16 = 70;
/// Below this height, only the pane with the focus shows.
const SHORT: u16 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    /// A pane of the tab itself, by a number that the tab chooses.
    Own(u8),
    /// The shell keeps and draws the axes pane, for every tab that makes room for it.
    Axes,
}

/// What the mouse does, for a pane that is more than a list.
#[derive(Clone, Copy)]
pub enum Gesture {
    Press(Position),
    Drag(Position),
    /// Steps of the wheel to the right.
    Sideways(i32),
}

/// The panes that show, each with its area.
pub type Layout = Vec<(Pane, Rect)>;

/// All that the shell knows of a tab before it makes one.
pub struct TabKind {
    pub title: &'static str,
    /// The tab's own keys, for the help screen and the manual.
    pub keys: &'static [&'static Keys],
    /// A key that opens the tab, besides its digit.
    pub shortcut: Option<Shortcut>,
    /// The first pane is a list of text fields, and the tab opens in the first field.
    pub opens_in_field: bool,
    pub new: fn(View<'_>, &Options) -> Box<dyn Tab>,
}

pub struct Shortcut {
    pub key: &'static str,
    pub hint: &'static str,
    pub help: &'static str,
}

impl TabKind {
    pub const fn new(title: &'static str, new: fn(View<'_>, &Options) -> Box<dyn Tab>) -> Self {
        Self {
            title,
            keys: &[],
            shortcut: None,
            opens_in_field: false,
            new,
        }
    }
}

pub trait Tab: Component {
    /// In the order in which the focus goes round. The first is the main one.
    fn panes(&self) -> &'static [Pane];

    /// Where the panes go, unless one is zoomed.
    fn arrange(&self, view: View<'_>) -> Layout;

    fn draw(&self, frame: &mut Frame<'_>, pane: Pane, panel: Panel, view: View<'_>);

    fn move_in(&mut self, pane: Pane, motion: Motion, cx: &mut Context<'_>);

    /// Why the tab is not offered just now, if it is not.
    fn unavailable_reason(&self, _session: &Session) -> Option<&'static str> {
        None
    }

    /// What to say in place of the panes, if it has nothing to show.
    fn placeholder(&self, _session: &Session) -> Option<String> {
        None
    }

    /// Draws what lies across the panes.
    fn draw_over(&self, _frame: &mut Frame<'_>, _view: View<'_>) {}

    /// The pane has just got the focus, or been clicked.
    fn entered(&mut self, _pane: Pane, _cx: &mut Context<'_>) {}

    /// A key has opened this tab, from one in which `subject` was selected.
    fn follow_selection(&mut self, _subject: Subject, _cx: &mut Context<'_>) {}

    /// A press that is not handled here becomes a [click](Self::click).
    fn handle_gesture(&mut self, _pane: Pane, _gesture: Gesture, _cx: &mut Context<'_>) -> Handled {
        Handled::No
    }

    /// The list that the keys for folding act on, with its pane.
    fn fold_list(&mut self) -> Option<(Pane, &mut dyn FoldList)> {
        None
    }

    /// `line` is `None` on the border.
    fn click(&mut self, pane: Pane, line: Option<usize>, cx: &mut Context<'_>) {
        if let Some(line) = line {
            let height = self.height(pane, cx.view());
            match self.fold_list() {
                Some((own, list)) if own == pane && cx.view().is_on(pane) => {
                    list.click(line, height)
                }
                _ => self.move_in(pane, Motion::Click(line), cx),
            }
        }
        self.enter(pane, cx);
    }

    /// Where backing out of `pane` leads. `None` is the first tab.
    fn back_from(&self, pane: Pane) -> Option<Pane> {
        let main = self.panes()[0];
        (pane != main).then_some(main)
    }

    /// The node or the value that the cursor is on, for editing and extracting.
    fn subject(&self, _session: &Session) -> Option<Subject> {
        None
    }

    /// The selection, for the clipboard.
    fn text_to_copy(&self, _view: View<'_>) -> Option<String> {
        None
    }

    /// Which matches a search from this tab lists.
    fn match_filter(&self) -> MatchFilter {
        |_, _| true
    }

    /// Selects a match, unless it is to be revealed in the graph.
    fn show_match(&mut self, _hit: Hit, _cx: &mut Context<'_>) -> Handled {
        Handled::No
    }

    /// Comes to the front at `place`, if this is the tab for that.
    fn reveal(&mut self, _place: Place, _cx: &mut Context<'_>) -> Handled {
        Handled::No
    }

    /// Gives `pane` the focus, keeping the zoom.
    fn enter(&mut self, pane: Pane, cx: &mut Context<'_>) {
        cx.take_focus(pane);
        self.entered(pane, cx);
    }

    /// Gives `pane` the focus among the other panes.
    fn open(&mut self, pane: Pane, cx: &mut Context<'_>) {
        cx.unzoom();
        self.enter(pane, cx);
    }

    /// The panes that show. The view draws there, and the update looks there for the mouse and for
    /// page sizes.
    fn layout(&self, view: View<'_>) -> Layout {
        let mut layout = match view.focus {
            None => Layout::new(),
            Some(focus) if view.zoomed => vec![(focus, view.area)],
            Some(_) => self.arrange(view),
        };
        layout.retain(|(_, area)| !area.is_empty());
        layout
    }

    /// A pane that does not show counts as zoomed.
    fn area_of(&self, pane: Pane, view: View<'_>) -> Rect {
        let mut layout = self.layout(view).into_iter();
        let placed = layout.find(|&(shown, _)| shown == pane);
        placed.map_or(view.area, |(_, area)| area)
    }

    fn height(&self, pane: Pane, view: View<'_>) -> usize {
        inside(self.area_of(pane, view)).height.into()
    }

    fn width(&self, pane: Pane, view: View<'_>) -> usize {
        inside(self.area_of(pane, view)).width.into()
    }
}

/// The layout for a screen too small for side panes. While `main` has the focus, `companion` shows
/// under it.
pub fn compact_layout(view: View<'_>, main: Pane, companion: Option<Pane>) -> Option<Layout> {
    let focus = view.focus?;
    if view.area.height < SHORT {
        return Some(vec![(focus, view.area)]);
    }
    if view.area.width >= NARROW {
        return None;
    }
    let (top, bottom) = cut_top(view.area, share(view.area.height, 55));
    Some(match companion {
        _ if focus != main => vec![(main, top), (focus, bottom)],
        Some(companion) => vec![(main, top), (companion, bottom)],
        None => vec![(main, view.area)],
    })
}
