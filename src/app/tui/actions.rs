//! Carries out an action in the pane that has the focus.

use super::cursor::{Cursor, Motion};
use super::jobs::Job;
use super::keys::{self, Action};
use super::layout::{self, Pane, Tab};
use super::state::Explorer;
use crate::inspect::outline::{Grouping, Kind};

impl Explorer {
    pub fn focus_on(&mut self, pane: Pane) {
        self.tab = std::iter::once(self.tab)
            .chain(Tab::ALL)
            .find(|tab| tab.panes().contains(&pane))
            .unwrap_or(Tab::Graph);
        self.focus = pane;
        self.zoomed = false;
        match pane {
            Pane::Axes | Pane::Inputs => self.move_in(pane, Motion::By(0)),
            Pane::Neighbours => self.centre_neighbours(),
            _ => {}
        }
        self.refresh_weights();
    }

    pub fn move_in(&mut self, pane: Pane, motion: Motion) {
        let height = self.height(pane);
        let width = self.room(pane).width.into();
        match pane {
            Pane::Tree => self.tree.cursor.go(motion, self.tree.rows.len(), height),
            Pane::Ports => self.ports.go(motion, self.port_rows(width).len(), height),
            Pane::Attributes => {
                self.attributes
                    .go(motion, self.attribute_rows(width).len(), height);
            }
            Pane::Values => self
                .values
                .go(motion, self.model().value_id_count() - 1, height),
            Pane::Axes => self.move_in_axes(motion),
            Pane::Neighbours => {
                self.neighbours_cursor
                    .go(motion, self.neighbours(height).0.len(), height);
            }
            Pane::Statistics if matches!(motion, Motion::Click(_)) => {}
            Pane::Weights | Pane::Statistics => {
                self.weights
                    .cursor
                    .go(motion, self.weights.list.len(), self.height(Pane::Weights));
            }
            Pane::Grid => self.move_in_grid(motion),
            Pane::Diff => self
                .comparing
                .cursor
                .go(motion, self.comparing.rows.len(), height),
            Pane::Problems => self
                .findings
                .cursor
                .go(motion, self.findings.all.len(), height),
            Pane::Detail => self
                .detail_cursor
                .go(motion, self.detail(width).rows.len(), height),
            _ => self.with_prediction(|prediction| prediction.move_in(pane, motion, height)),
        }
    }

    /// Returns whether the help screen, the search box or a dialog took the action.
    pub fn act_on_overlay(&mut self, action: Action) -> bool {
        let help_height = layout::inside(self.body()).height.into();
        let finder_height = self.finder_height();
        match (action, &mut self.help, self.finder.is_open) {
            (_, None, false) => return self.act_on_dialog(action),
            (Action::Quit, ..) => return false,
            (Action::Move(motion), Some(cursor), _) => cursor.go(
                motion,
                keys::help_rows(self.screen.width).len(),
                help_height,
            ),
            (_, Some(_), _) => self.help = None,
            (Action::Move(motion), ..) => {
                self.finder
                    .cursor
                    .go(motion, self.finder.hits.len(), finder_height);
            }
            (Action::Accept, ..) => self.accept_match(),
            (Action::Back, ..) => self.finder.is_open = false,
            (Action::Help, ..) => return false,
            _ => {}
        }
        true
    }

    pub fn act(&mut self, action: Action) {
        let focus = self.focus;
        let height = self.height(self.focus);
        if self.act_on_overlay(action)
            || self.tab == Tab::Weights && self.act_on_weights(action)
            || self.tab == Tab::Diff && self.act_on_comparison(action)
            || self.tab == Tab::Predict && self.act_on_prediction(action)
        {
            return;
        }
        match action {
            Action::Quit => self.quit(),
            Action::Help => self.help = Some(Cursor::default()),
            Action::Move(motion) => self.move_in(focus, motion),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::Back if self.zoomed => self.zoomed = false,
            Action::Back => self.focus_on(match (focus, self.tab) {
                (Pane::Inputs, _) if self.predicting().is_some() => Pane::Result,
                (Pane::Axes, Tab::Values) => Pane::Values,
                (Pane::Statistics | Pane::Grid, _) => Pane::Weights,
                (Pane::Detail, tab) => tab.panes()[0],
                _ => Pane::Tree,
            }),
            Action::NextPane(by) => {
                let panes = self.tab.panes();
                let zoomed = self.zoomed;
                let here = panes.iter().position(|&pane| pane == focus).unwrap_or(0);
                self.focus_on(panes[(here + panes.len()).saturating_add_signed(by) % panes.len()]);
                self.zoomed = zoomed;
            }
            Action::Focus(Pane::Diff) if !self.tabs().contains(&Tab::Diff) => {
                self.notice =
                    Some("nothing to compare: make an edit, or give a second model".into());
            }
            Action::Focus(pane) => {
                self.focus_on(pane);
                if matches!(pane, Pane::Axes | Pane::Inputs) {
                    self.move_in(pane, Motion::To(0));
                }
            }
            Action::Fold if focus == Pane::Tree => self.tree.fold(height),
            Action::Unfold if focus == Pane::Tree => self.tree.unfold(height),
            Action::Accept => self.accept(),
            Action::Copy => self.copy_selection(),
            Action::CopyShape => self.copy_shape(),
            Action::CopyCommand => self.copy_command(),
            Action::Reload => self.reload_now(),
            Action::Edit => self.open_form(),
            Action::Undo => self.undo(),
            Action::Redo => self.redo(),
            Action::Save => self.ask_where_to_save(false),
            Action::Extract => self.ask_where_to_extract(),
            Action::Search => self.open_finder(),
            Action::NextMatch(by) => self.next_match(by),
            Action::Producer => self.go_to_producer(),
            Action::Consumer => self.go_to_consumer(),
            Action::History(by) => self.step_history(by),
            Action::NextProblem => self.go_to_problem(),
            Action::NextCall => self.next_call(),
            Action::Step(by) if focus == Pane::Axes => self.step_axis(by),
            Action::ShowCost => self.shows_cost = !self.shows_cost,
            Action::HidePlumbing => self.tree.toggle_plumbing(self.height(Pane::Tree)),
            Action::Regroup => {
                let other = if self.tree.outline.grouping == Grouping::ByScope {
                    Grouping::FileOrder
                } else {
                    Grouping::ByScope
                };
                self.run(Job::Regroup(self.opened.clone(), other));
            }
            _ => {}
        }
    }

    fn act_on_prediction(&mut self, action: Action) -> bool {
        let focus = self.focus;
        let height = self.height(self.focus);
        let Some(Ok(prediction)) = &mut self.prediction else {
            return false;
        };
        let was_browsing = prediction.trees.whole.is_some();
        let taken = prediction.act(action, focus, height);
        // A whole tree needs the whole screen.
        if prediction.trees.whole.is_some() != was_browsing {
            self.zoomed = !was_browsing;
        }
        taken
    }

    pub fn accept(&mut self) {
        let opened = self.opened.clone();
        match (self.focus, self.tree.kind()) {
            (Pane::Tree, Kind::Node { id, .. })
                if let Some(function) = opened.model.node(id).function() =>
            {
                self.enter_call(id, function.id());
            }
            (Pane::Tree, _) => self.tree.toggle(self.height(Pane::Tree)),
            (Pane::Ports, _) => {
                if let Some(target) = self
                    .port_rows(self.room(Pane::Ports).width.into())
                    .get(self.ports.index)
                    .and_then(|row| row.target)
                {
                    self.go_to(target);
                }
            }
            (Pane::Problems | Pane::Detail, _) if self.tab == Tab::Problems => self.go_to_finding(),
            (Pane::Neighbours, _) => self.follow_neighbour(),
            (Pane::Values, _) => {
                if let Some(value) = self.listed_value().map(|value| value.id()) {
                    self.go_to_definition(opened.model.value(value));
                }
            }
            (Pane::Axes | Pane::Inputs, _) => self.move_in(self.focus, Motion::By(1)),
            _ => {}
        }
    }
}
