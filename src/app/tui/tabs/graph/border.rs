//! What the border of the outline and of the drawing says: where the selection is, and how to read it.

use ratatui::Frame;
use ratatui::layout::Rect;

use super::GraphTab;
use super::tree::Tree;
use crate::app::tui::keys::{self, Navigate};
use crate::app::tui::session::Session;
use crate::app::tui::widgets::panel::{Labels, Panel};
use crate::base::text::{clip, clip_start, join, width};
use crate::inspect::outline::Grouping;
use crate::ir::Model;

const SEPARATOR: &str = " · ";

/// `reserved` columns of the top stay free, and `state` ends the bottom. Returns the room inside.
pub fn draw(
    frame: &mut Frame<'_>,
    panel: Panel,
    tab: &GraphTab,
    session: &Session,
    reserved: usize,
    state: String,
) -> Rect {
    let title_width = panel.width().saturating_sub(reserved + 3);
    let title = clip_start(&breadcrumb(&tab.tree, session.model()), title_width);
    let mut notes = notes(&tab.tree, session);
    notes.push(state);
    notes.retain(|note| !note.is_empty());
    let taken = width(&join(&notes, SEPARATOR)) + 2 * SEPARATOR.len();
    let room = panel.width().saturating_sub(taken);
    let is_free = |name: &str| !session.shapes().overrides().axes.contains_key(name);
    let legend = clip(&session.opened().aliases().legend(is_free), room);
    if !legend.is_empty() {
        notes.insert(0, legend);
    }
    panel.frame(frame, Labels::new(&title, &join(notes, SEPARATOR)))
}

fn breadcrumb(tree: &Tree, model: &Model) -> String {
    let outline = tree.outline();
    let is_named = |&item: &usize| item != outline.main() && !outline.place(item).is_synthetic();
    // The drawing of a function has no box for the function itself.
    let is_root = tree.selected() == tree.root();
    let ancestry = outline.ancestry(tree.selected());
    let above = ancestry.skip(usize::from(!is_root)).filter(is_named);
    let mut names: Vec<_> = above.map(|item| outline.name(item, model)).collect();
    if tree.function().is_none() {
        names.push("main".into());
    }
    join(names.iter().rev(), " › ")
}

fn notes(tree: &Tree, session: &Session) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(function) = tree.function() {
        let (calls, showing) = session.shapes().calls_of(function);
        notes.push(calls.get(showing).map_or("never called".into(), |call| {
            let caller = clip_start(session.model().node(call.node()).label(), 20);
            let (number, count) = (showing + 1, calls.len());
            let key = keys::name(Navigate::NextCall);
            format!("call {number} of {count} ({key}: next) by {caller}")
        }));
    }
    if tree.outline().grouping == Grouping::FileOrder {
        notes.push("file order".into());
    } else if tree.outline().structure.scopes.are_inferred() {
        notes.push("inferred scopes".into());
    }
    if tree.folds().shows_plumbing() {
        notes.push("with plumbing".into());
    }
    notes
}
