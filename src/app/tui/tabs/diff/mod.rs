//! The Diff tab: the model against a second one, or else against its own file.

mod comparison;
mod view;

use std::sync::Arc;

use ratatui::Frame;

use crate::app::tui::component::{Component, Context, Handled, Layout, Pane, Tab, TabKind, View};
use crate::app::tui::keys::common::{EDITING, ENTER};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::panes::detail::{self, DETAIL, DetailPane, LIST};
use crate::app::tui::runtime::News;
use crate::app::tui::session::{Change, Difference, Former, Session};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::panel::Panel;
use crate::inspect::diff::{Entry, Fate};
use crate::inspect::outline::Place;
use crate::ir::ValueId;
use comparison::{Compare, Comparing, Comparison, Row};

pub const TAB: TabKind = TabKind {
    keys: &[&KEYS],
    ..TabKind::new("Diff", |_, _| Box::new(DiffTab::default()))
};

#[derive(Clone, Copy, PartialEq)]
struct Swap;

const KEYS: Keys = Keys {
    title: "Diff",
    bindings: &[
        bind(
            &[("l", &Action::Unfold), ("h", &Action::Fold)],
            "Show or hide a group of like changes",
        )
        .hint("fold"),
        bind(ENTER, "Go to the node or the weight").hint("go to"),
        bind(&[("s", &Swap)], "Swap the two models, to explore the other").hint("swap"),
    ],
};

#[derive(Default)]
struct DiffTab {
    has_started: bool,
    asked: Option<Compare>,
    /// The share of the weights that has been read, while that goes on.
    progress: Option<f64>,
    comparison: Option<Comparison>,
    cursor: Cursor,
    detail: DetailPane,
}

impl DiffTab {
    fn rows(&self) -> &[Row] {
        self.comparison.as_ref().map_or(&[], Comparison::rows)
    }

    fn selected(&self) -> Option<&Entry> {
        match self.rows().get(self.cursor.index)? {
            Row::Member { entry, .. } => Some(&self.comparison.as_ref()?.diff.entries[*entry]),
            _ => None,
        }
    }

    /// `None` switches it.
    fn set_open(&mut self, group: usize, open: Option<bool>, cx: &mut Context<'_>) {
        if let Some(comparison) = &mut self.comparison {
            let row = comparison.set_open(group, open.unwrap_or(!comparison.is_open(group)));
            self.cursor.keep_within(self.rows().len());
            self.move_in(LIST, Motion::To(row), cx);
        }
    }

    fn go_to_selected(&self, cx: &mut Context<'_>) {
        let Some(entry) = self.selected() else { return };
        let session = cx.session();
        if entry.fate == Fate::Added && session.files().other.is_some() {
            return cx.notify(format!(
                "only the other model has this; {} swaps the two",
                KEYS.name(Swap)
            ));
        }
        let value = current_value(entry, session);
        let of_value = value.map(|value| Place::of_value(session.model().value(value)));
        if let Some(place) = entry.node.map(Place::Node).or(of_value) {
            cx.reveal(place);
        }
    }
}

/// Without a second model, an entry is of the model before the edits, which keep the ids of nodes.
fn current_value(entry: &Entry, session: &Session) -> Option<ValueId> {
    match (entry.fate, &session.files().other) {
        (Fate::Changed | Fate::Removed, None) => session.editing().current(entry.value?),
        _ => entry.value,
    }
}

/// The nodes of the open model that differ, or that read a weight which does.
fn differences(entries: &[Entry], session: &Session) -> Arc<[Difference]> {
    let mut found = Vec::new();
    for entry in entries
        .iter()
        .filter(|entry| entry.fate != Fate::Added || session.files().other.is_none())
    {
        found.extend(entry.node.map(|node| Difference {
            node,
            fate: entry.fate,
        }));
        let value = current_value(entry, session).filter(|_| entry.node.is_none());
        let readers = value
            .into_iter()
            .flat_map(|value| session.model().value(value).consumers());
        found.extend(readers.map(|(reader, _)| Difference {
            node: reader.id(),
            fate: Fate::Changed,
        }));
    }
    found.into()
}

impl Component for DiffTab {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Of(&KEYS), Layer::Lists, Layer::Of(&EDITING)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        match (command.get(), self.rows().get(self.cursor.index).copied()) {
            _ if command.is(Swap) => cx.change(Change::SwapModels),
            (Some(Action::Fold), Some(Row::Group(group) | Row::Member { group, .. })) => {
                self.set_open(group, Some(false), cx)
            }
            (Some(Action::Unfold), Some(Row::Group(group))) => self.set_open(group, Some(true), cx),
            (Some(Action::Accept), Some(Row::Group(group))) => self.set_open(group, None, cx),
            (Some(Action::Accept), Some(Row::Member { .. })) => self.go_to_selected(cx),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn receive(&mut self, news: &mut News, cx: &mut Context<'_>) {
        match news.take() {
            Some(Comparing::Progress(share)) => self.progress = self.progress.and(Some(share)),
            Some(Comparing::Done(comparison)) => {
                self.cursor.keep_within(comparison.rows().len());
                cx.change(Change::MarkDifferences(differences(
                    &comparison.diff.entries,
                    cx.session(),
                )));
                self.comparison = Some(comparison);
                self.progress = None;
            }
            None => {}
        }
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        // Two models open on their difference.
        if !std::mem::replace(&mut self.has_started, true) && cx.session().files().other.is_some() {
            self.open(LIST, cx);
        }
        self.detail.follow(self.cursor, cx.view());
        let are_marks_due = cx.session().differences().are_wanted
            && self.asked.is_none()
            && self.absence(cx.session()).is_none();
        if !cx.view().is_in_front() && !are_marks_due {
            return;
        }
        let wanted = Compare::of(cx.session());
        if self.asked.as_ref() != Some(&wanted) {
            self.asked = Some(wanted.clone());
            self.progress = Some(0.0);
            cx.run(wanted);
        }
    }

    fn carry(&mut self, _: &Former, _: &mut Context<'_>) {
        *self = Self {
            has_started: true,
            cursor: self.cursor,
            ..Self::default()
        };
    }

    fn can_use(&self, command: Command, view: View<'_>) -> bool {
        !command.is(Swap) || view.session.files().other.is_some()
    }
}

impl Tab for DiffTab {
    fn panes(&self) -> &'static [Pane] {
        &[LIST, DETAIL]
    }

    fn arrange(&self, view: View<'_>) -> Layout {
        detail::arrange(view)
    }

    fn draw(&self, frame: &mut Frame<'_>, pane: Pane, panel: Panel, view: View<'_>) {
        match pane {
            LIST => self.draw_list(frame, panel, view.session.files()),
            _ => self.detail.draw(frame, panel, &self.detail()),
        }
    }

    fn move_in(&mut self, pane: Pane, motion: Motion, cx: &mut Context<'_>) {
        match pane {
            LIST => self
                .cursor
                .go(motion, self.rows().len(), self.height(LIST, cx.view())),
            _ => self
                .detail
                .go(motion, &self.detail(), self.area_of(DETAIL, cx.view())),
        }
    }

    fn absence(&self, session: &Session) -> Option<&'static str> {
        let is_alone = session.files().other.is_none() && session.editing().edits().is_empty();
        is_alone.then_some("nothing to compare: make an edit, or give a second model")
    }

    fn text_to_copy(&self, _: View<'_>) -> Option<String> {
        self.selected().map(Entry::place)
    }
}
