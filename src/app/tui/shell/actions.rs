//! The actions that mean the same in every tab.

use super::keymap;
use super::workspace::{HOME, Workspace};
use crate::app::tui::component::{Handled, Pane};
use crate::app::tui::keys::{self, Action, Command};
use crate::app::tui::overlays::convert::ConvertPrompt;
use crate::app::tui::overlays::form::Form;
use crate::app::tui::overlays::help::Help;
use crate::app::tui::overlays::quit::QuitPrompt;
use crate::app::tui::overlays::reload::ReloadPrompt;
use crate::app::tui::overlays::search::{self, Search};
use crate::app::tui::overlays::write::WritePrompt;
use crate::app::tui::runtime::Effect;
use crate::app::tui::session::{Change, FormEdit, Part};
use crate::app::tui::tabs;
use crate::app::tui::widgets::cursor::{Motion, cycled};
use crate::app::tui::widgets::fold_list::{Fold, FoldAction};
use crate::base::text::grouped;
use crate::inspect::outline::{Place, Subject};
use crate::inspect::search::Target;
use crate::rewrite::{Edit, require_format};

impl Workspace {
    pub(super) fn act(&mut self, action: Action) {
        match action {
            Action::Move(motion) => self.move_in(self.focus.pane, motion),
            Action::Sideways(_) | Action::Accept => {}
            Action::Back if self.session.converting().progress.is_some() => {
                self.change(Change::CancelConversion);
                self.notify("the conversion is cancelled");
            }
            Action::Back if self.session.runs().is_running() => {
                self.change(Change::CancelRun);
                self.notify("the run is cancelled");
            }
            Action::Back => self.back(),
            Action::Profile => self.change(Change::Profile),
            Action::Run => self.change(Change::Run),
            Action::NextPane(by) => self.next_pane(by),
            Action::OpenTab(tab) => self.open_tab_by_key(tab),
            Action::SetAxes => self.open_axes(),
            Action::Zoom => self.focus.zoomed = !self.focus.zoomed,
            Action::Help => {
                let owner = self.key_target();
                let tables = keymap::tables_from(self.component(owner).keys(self.view(owner)));
                self.overlays.push(Box::new(Help::new(tables)))
            }
            Action::Copy => {
                let text = self.front().text_to_copy(self.front_view());
                self.copy_or(text, "nothing to copy")
            }
            Action::CopyShape => self.copy_shape(),
            Action::CopyCommand => {
                self.copy_or(self.session.command_line(), "a name cannot be quoted")
            }
            Action::Search => self.open_search(),
            Action::NextMatch(by) => self.next_match(by),
            Action::Reload if self.session.editing().has_unsaved() => {
                self.overlays.push(Box::new(ReloadPrompt))
            }
            Action::Reload => self.change(Change::Reload),
            Action::Edit => self.open_form(),
            Action::Retarget => self.overlays.push(Box::new(Form::new(None))),
            Action::Convert => self
                .overlays
                .push(Box::new(ConvertPrompt::new(&self.session))),
            Action::KeepInFloat => {
                let node = match self.front().subject(&self.session) {
                    Some(Subject::Node(node)) => Some(node),
                    Some(Subject::Value(value)) => self
                        .session
                        .model()
                        .value(value)
                        .producer()
                        .map(|(node, _)| node.id()),
                    None => None,
                };
                self.change(Change::ToggleFloat(Vec::from_iter(node)))
            }
            Action::Remove => self.remove(),
            Action::Simplify => {
                let overrides = self.session.shapes().overrides();
                self.edit(Edit::simplify(
                    overrides.of_inputs(self.session.model().axes()),
                ))
            }
            Action::Prune => self.edit(Edit::prune()),
            Action::Undo => self.change(Change::Undo),
            Action::Redo => self.change(Change::Redo),
            Action::Save => self.open_write_prompt(WritePrompt::save(&self.session)),
            Action::Extract => self.extract(),
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Quit => self.quit(),
        }
    }

    /// Whether one of these actions is worth a hint just now.
    pub(super) fn can_use(&self, action: Action) -> bool {
        match action {
            Action::OpenTab(tab) => {
                let tab = &self.tabs[tab];
                tab.unavailable_reason(&self.session).is_none()
                    && tab.placeholder(&self.session).is_none()
            }
            Action::Save => self.session.has_unsaved(),
            Action::KeepInFloat => self.session.converting().result.is_some(),
            Action::Edit | Action::Extract => require_format(self.session.model()).is_ok(),
            _ => true,
        }
    }

    pub fn quit(&mut self) {
        let editing = self.session.editing();
        let would_lose_work =
            self.session.has_unsaved() || editing.is_busy() || self.session.writing().is_some();
        let has_asked = self.overlays.iter().any(|overlay| overlay.confirms_quit());
        if would_lose_work && !has_asked {
            self.overlays = vec![Box::new(QuitPrompt)];
            self.notice = None;
        } else {
            self.effects.push(Effect::Exit(0));
        }
    }

    pub(super) fn move_in(&mut self, pane: Pane, motion: Motion) {
        match pane {
            Pane::Axes => self.with_axes(|axes, cx| axes.go(motion, cx.view())),
            Pane::Own(_) => self.with_tab(self.focus.tab, |tab, cx| tab.move_in(pane, motion, cx)),
        }
    }

    pub(super) fn fold(&mut self, action: FoldAction) {
        let tab = self.focus.tab;
        let Some((pane, list)) = self.tabs[tab].fold_list() else {
            return;
        };
        if action == FoldAction::Toggle && list.selected_fold() == Fold::Leaf {
            return self.command(Command::new(&Action::Accept));
        }
        let height = self.front().height(pane, self.front_view());
        if let Some((_, list)) = self.tabs[tab].fold_list() {
            list.apply(action, height);
        }
    }

    pub(super) fn open_tab(&mut self, tab: usize) {
        self.with_tab(tab, |tab, cx| tab.open(tab.panes()[0], cx));
    }

    fn open_tab_by_key(&mut self, tab: usize) {
        if let Some(reason) = self.tabs[tab].unavailable_reason(&self.session) {
            return self.notify(reason);
        }
        let subject = self.front().subject(&self.session);
        self.open_tab(tab);
        if let Some(subject) = subject {
            self.with_tab(tab, |tab, cx| tab.follow_selection(subject, cx));
        }
        if tabs::ALL[tab].opens_in_field {
            self.move_in(self.focus.pane, Motion::To(0));
        }
    }

    fn open_axes(&mut self) {
        self.offer_to_tabs(|tab, cx| {
            if !tab.panes().contains(&Pane::Axes) {
                return Handled::No;
            }
            tab.open(Pane::Axes, cx);
            Handled::Yes
        });
        self.move_in(Pane::Axes, Motion::To(0));
    }

    fn back(&mut self) {
        match self.front().back_from(self.focus.pane) {
            _ if self.focus.zoomed => self.focus.zoomed = false,
            Some(pane) => self.with_tab(self.focus.tab, |tab, cx| tab.open(pane, cx)),
            None => self.open_tab(HOME),
        }
    }

    fn next_pane(&mut self, by: isize) {
        let panes = self.front().panes();
        let here = panes.iter().position(|&pane| pane == self.focus.pane);
        let next = panes[cycled(here.unwrap_or(0), by, panes.len())];
        self.with_tab(self.focus.tab, |tab, cx| tab.enter(next, cx));
    }

    fn copy_or(&mut self, text: Option<String>, lacking: &str) {
        match text {
            Some(text) => self.copy(&text),
            None => self.notify(lacking),
        }
    }

    fn copy_shape(&mut self) {
        self.with_tab(self.focus.tab, |tab, cx| {
            let subject = tab.subject(cx.session());
            cx.copy_shape(subject.and_then(|subject| subject.values(cx.model()).next()));
        });
    }

    pub(super) fn open_search(&mut self) {
        self.overlays.push(Box::new(Search::new(
            &self.session,
            self.front().match_filter(),
        )));
        // The matches depend on the tab.
        self.search_again();
    }

    pub(super) fn next_match(&mut self, by: isize) {
        let matches = self.session.matches();
        let count = matches.hits().len();
        let mut cursor = matches.cursor();
        let index = cycled(cursor.index, by, count);
        let Some(&hit) = matches.hits().get(index) else {
            return self.notify("no match");
        };
        cursor.jump(index, count, search::list_height(self.areas().body));
        self.change(Change::ChooseMatch(cursor));

        let [next, previous] = [1, -1].map(|by| keys::name(Action::NextMatch(by)));
        let position = format!("{} of {}", index + 1, grouped(count));
        self.notify(format!(
            "match {position}; {next} for the next, {previous} for the previous"
        ));
        if self.with_tab(self.focus.tab, |tab, cx| tab.show_match(hit, cx)) == Handled::No {
            self.reveal(match hit.target {
                Target::Node(node) => Place::Node(node),
                Target::Value(value) => Place::of_value(self.session.model().value(value)),
            });
        }
    }

    fn open_form(&mut self) {
        match self.front().subject(&self.session) {
            Some(subject) => self.overlays.push(Box::new(Form::new(Some(subject)))),
            None => self.notify("select a node or a value to edit"),
        }
    }

    fn edit(&mut self, edit: Edit) {
        self.change(Change::Edit(vec![FormEdit { row: 0, edit }]));
    }

    fn remove(&mut self) {
        let model = self.session.model();
        match self.front().subject(&self.session) {
            Some(Subject::Node(node)) => self.edit(Edit::remove(node)),
            Some(Subject::Value(value)) if model.value(value).is_output() => {
                self.edit(Edit::remove_output(model.value(value).name()))
            }
            _ => self.notify("select a node or an output to remove"),
        }
    }

    fn extract(&mut self) {
        let model = self.session.model();
        let prompt = match self.front().subject(&self.session) {
            Some(Subject::Node(id)) => {
                let node = model.node(id);
                let part = Part::Nodes(node.graph().id(), vec![id]);
                WritePrompt::extract(part, node.label(), &self.session)
            }
            Some(Subject::Value(id)) => {
                let name = format!("all that computes {}", model.value(id).name());
                WritePrompt::extract(Part::UpTo(id), &name, &self.session)
            }
            None => return self.notify("select a node, a scope, a subgraph or a value to extract"),
        };
        self.open_write_prompt(prompt);
    }

    pub(super) fn open_write_prompt(&mut self, prompt: WritePrompt) {
        match require_format(self.session.model()) {
            Ok(()) => self.overlays.push(Box::new(prompt)),
            Err(error) => self.notify(error.to_string()),
        }
    }
}
