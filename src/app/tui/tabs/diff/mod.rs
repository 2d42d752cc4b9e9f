//! The Diff tab: the model against a second one, or else against its own file.

mod comparison;
mod view;

use std::sync::Arc;

use hashbrown::HashMap;
use ratatui::Frame;

use crate::app::tui::component::{Component, Context, Handled, Layout, Pane, Tab, TabKind, View};
use crate::app::tui::keys::common::{EDITING, ENTER, FOLDING};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::panes::detail::{self, DETAIL, DetailPane, LIST};
use crate::app::tui::runtime::JobResult;
use crate::app::tui::session::{Change, Difference, PreviousModel, Session};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::fold_list::{FoldAction, FoldList};
use crate::app::tui::widgets::panel::Panel;
use crate::inspect::diff::{ChangeKind, Entry};
use crate::inspect::outline::Place;
use crate::ir::{NodeId, Problem, ValueId};
use comparison::{Compare, Comparing, Comparison, DiffRow};

pub const TAB: TabKind = TabKind {
    keys: &[&KEYS],
    ..TabKind::new("Diff", |_, _| Box::new(DiffTab::default()))
};

#[derive(Clone, Copy, PartialEq)]
struct Swap;

#[derive(Clone, Copy, PartialEq)]
struct GoToCulprit;

const KEYS: Keys = Keys {
    title: "Diff",
    bindings: &[
        bind(ENTER, "Go to the node or the weight").hint("go to"),
        bind(&[("s", &Swap)], "Swap the two models, to explore the other").hint("swap"),
        bind(
            &[("!", &GoToCulprit)],
            "After a run, go to the node where the models start to differ",
        ),
    ],
};

#[derive(Default)]
struct DiffTab {
    has_started: bool,
    asked: Option<Compare>,
    /// The share of the weights that has been read, while that goes on.
    progress: Option<f64>,
    comparison: Option<Box<Comparison>>,
    failure: Option<String>,
    /// The list's cursor, which the next comparison takes over.
    cursor: Cursor,
    detail: DetailPane,
}

fn go_to_culprit(cx: &mut Context<'_>) {
    let run = cx.session().current_run();
    match run.and_then(|run| run.problems.iter().find_map(Problem::node)) {
        Some(node) => cx.reveal(Place::Node(node)),
        None => cx.notify("no run has found a bad value"),
    }
}

impl DiffTab {
    fn selected(&self) -> Option<&Entry> {
        let comparison = self.comparison.as_ref()?;
        match *comparison.list.selected()? {
            DiffRow::Member(entry) => Some(&comparison.diff.entries[entry]),
            _ => None,
        }
    }

    /// Goes to the selected change, or toggles the selected group.
    fn accept(&mut self, cx: &mut Context<'_>) {
        let Some(entry) = self.selected() else {
            let height = self.height(LIST, cx.view());
            if let Some((_, list)) = self.fold_list() {
                list.apply(FoldAction::Toggle, height);
            }
            return;
        };
        let session = cx.session();
        if entry.change_kind == ChangeKind::Added && session.files().checkpoint.is_some() {
            return cx.notify("only the checkpoint has this");
        }
        if entry.change_kind == ChangeKind::Added && session.files().other.is_some() {
            let key = KEYS.name(Swap);
            return cx.notify(format!(
                "only the other model has this; {key} swaps the two"
            ));
        }
        let value = current_value(entry, session);
        let of_value = value.map(|value| Place::of_value(session.model().value(value)));
        match current_node(entry, session).map(Place::Node).or(of_value) {
            Some(place) => cx.reveal(place),
            None if entry.node.is_some() || entry.value.is_some() => {
                cx.notify("the edits have removed this")
            }
            None => {}
        }
    }
}

/// Without a second file, an entry is of the model before the edits, unless they have added it.
fn is_from_before(entry: &Entry, session: &Session) -> bool {
    entry.change_kind != ChangeKind::Added && session.files().compared_path().is_none()
}

fn current_value(entry: &Entry, session: &Session) -> Option<ValueId> {
    let value = entry.value?;
    if is_from_before(entry, session) {
        session.editing().current(value)
    } else {
        Some(value)
    }
}

fn current_node(entry: &Entry, session: &Session) -> Option<NodeId> {
    let node = entry.node?;
    if is_from_before(entry, session) {
        session.editing().current_node(node)
    } else {
        Some(node)
    }
}

fn real_name(entry: &Entry) -> Option<(ValueId, String)> {
    let (value, other) = (entry.value?, entry.kinship.as_ref()?.other.clone()?);
    (!entry.label.contains(&other)).then_some((value, other))
}

/// A weight with several partners, such as one that joins them, goes by the first.
fn real_names(entries: &[Entry]) -> HashMap<ValueId, String> {
    entries.iter().rev().filter_map(real_name).collect()
}

/// The nodes of the open model that differ, or that read a weight which does.
fn differences(entries: &[Entry], session: &Session) -> Arc<[Difference]> {
    let mut found = Vec::new();
    for entry in entries.iter().filter(|entry| entry.is_difference()) {
        let change_kind = entry.change_kind;
        if change_kind == ChangeKind::Added && session.files().other.is_some() {
            continue;
        }
        if entry.node.is_some() {
            found.extend(current_node(entry, session).map(|node| Difference { node, change_kind }));
        } else if let Some(value) = current_value(entry, session) {
            let readers = session.model().value(value).consumers();
            found.extend(readers.map(|(reader, _)| Difference {
                node: reader.id(),
                change_kind: ChangeKind::Changed,
            }));
        }
    }
    found.into()
}

impl Component for DiffTab {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[
            Layer::Of(&FOLDING),
            Layer::Of(&KEYS),
            Layer::Lists,
            Layer::Of(&EDITING),
        ]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        match command.get() {
            _ if command.is(Swap) => cx.change(Change::SwapModels),
            _ if command.is(GoToCulprit) => go_to_culprit(cx),
            Some(Action::Accept) => self.accept(cx),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn receive(&mut self, result: &mut JobResult, cx: &mut Context<'_>) {
        match result.take() {
            Some(Comparing::Progress(share)) => self.progress = self.progress.and(Some(share)),
            Some(Comparing::Done(mut comparison)) => {
                self.cursor.keep_within(comparison.list.row_count());
                comparison.list.cursor = self.cursor;
                let entries = &comparison.diff.entries;
                cx.change(Change::MarkDifferences(differences(entries, cx.session())));
                cx.change(Change::NameWeights(real_names(entries)));
                self.comparison = Some(comparison);
                self.progress = None;
            }
            Some(Comparing::Failed(error)) => {
                self.failure = Some(error.to_string());
                self.comparison = None;
                self.progress = None;
            }
            None => {}
        }
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        // Two models open on their difference.
        if !std::mem::replace(&mut self.has_started, true)
            && cx.session().files().compared_path().is_some()
        {
            self.open(LIST, cx);
        }
        if let Some(comparison) = &self.comparison {
            self.cursor = comparison.list.cursor;
        }
        self.detail.follow(self.cursor, cx.view());
        let is_wanted =
            cx.session().differences().are_wanted || cx.session().files().checkpoint.is_some();
        let wanted = Compare::of(cx.session());
        let asked = self.asked.as_ref();
        let is_outdated = asked.is_none_or(|asked| !asked.has_files_of(&wanted));
        let are_marks_due =
            is_wanted && is_outdated && self.unavailable_reason(cx.session()).is_none();
        if !cx.view().is_in_front() && !are_marks_due {
            return;
        }
        if self.asked.as_ref() != Some(&wanted) {
            self.failure = None;
            self.asked = Some(wanted.clone());
            self.progress = Some(0.0);
            cx.run(wanted);
        }
    }

    fn model_replaced(&mut self, _: &PreviousModel, _: &mut Context<'_>) {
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
        let panel = Panel::focused(self.area_of(pane, cx.view()));
        if pane == DETAIL {
            self.detail.go(motion, &self.detail(), panel);
        } else if let Some((_, list)) = self.fold_list() {
            list.go(motion, panel.height());
        }
    }

    fn fold_list(&mut self) -> Option<(Pane, &mut dyn FoldList)> {
        Some((LIST, &mut self.comparison.as_mut()?.list))
    }

    fn unavailable_reason(&self, session: &Session) -> Option<&'static str> {
        let is_alone =
            session.files().compared_path().is_none() && session.editing().edits().is_empty();
        is_alone.then_some("nothing to compare: make an edit, or give a second model")
    }

    fn text_to_copy(&self, _: View<'_>) -> Option<String> {
        self.selected().map(Entry::place)
    }
}
