//! The Problems tab.

mod rows;

use ratatui::Frame;
use ratatui::text::Span;

use crate::app::tui::component::{Component, Context, Handled, Layout, Pane, Tab, TabKind, View};
use crate::app::tui::keys::common::{EDITING, FOLDING};
use crate::app::tui::keys::{self, Action, Command, Keys, Layer, bind};
use crate::app::tui::panes::detail::{self, DETAIL, Detail, DetailPane, LIST};
use crate::app::tui::session::{Change, FormEdit, Session};
use crate::app::tui::widgets::cells::{cell, name_cell, widest};
use crate::app::tui::widgets::cursor::{Motion, cycled};
use crate::app::tui::widgets::fold_list::FoldList;
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::{self, ACCENT, DIM, PLAIN};
use crate::base::text::{counted, grouped};
use crate::inspect::check::Target;
use crate::inspect::outline::{Place, Subject};
use crate::ir::{Fix, Model, Problem};
use crate::ops::Releases;
use crate::rewrite::Edit;
use rows::ProblemRows;

pub const TAB: TabKind = TabKind {
    keys: &[&KEYS],
    ..TabKind::new("Problems", |_, _| Box::new(Problems::default()))
};

#[derive(Clone, Copy, PartialEq)]
enum ProblemsAction {
    Fix,
    Target,
    /// To a newer one if positive.
    Release(isize),
}

const KEYS: Keys = Keys {
    title: "Problems",
    bindings: &[
        bind(
            &[("t", &ProblemsAction::Target)],
            "Add what a runtime refuses, or stop that",
        )
        .hint("target"),
        bind(
            &[
                ("<", &ProblemsAction::Release(-1)),
                (">", &ProblemsAction::Release(1)),
            ],
            "Take an older, a newer release of it",
        )
        .hint("release"),
        bind(
            &[("f", &ProblemsAction::Fix)],
            "Make the edit that fixes it, where one does",
        )
        .hint("fix"),
    ],
};

const SEVERITY_WIDTH: usize = 8;
const MAX_CODE_WIDTH: usize = 24;

#[derive(Default)]
struct Problems {
    rows: ProblemRows,
    detail: DetailPane,
}

fn place_name<'m>(problem: &Problem, model: &'m Model) -> &'m str {
    match (problem.node(), problem.value) {
        (Some(node), _) => model.node(node).label(),
        (None, Some(value)) => model.value(value).name(),
        (None, None) => "the model",
    }
}

fn place(problem: &Problem, model: &Model) -> Option<Place> {
    let of_value = || Some(Place::of_value(model.value(problem.value?)));
    problem.node().map(Place::Node).or_else(of_value)
}

fn edit_for(problem: &Problem, session: &Session) -> Option<Edit> {
    let node = problem.node();
    Some(match problem.fix.as_deref()? {
        Fix::SetOperator(name) => Edit::op_type(node?, name),
        Fix::SetAttribute { name, text } => Edit::attribute(node?, name, text),
        Fix::RemoveAttribute(name) => Edit::remove_attribute(node?, name),
        Fix::RenameResult { old, new } => {
            Edit::rename(session.model().node(node?).graph().id(), old, new)
        }
        &Fix::Opset(version) => Edit::opset(version),
        &Fix::Target(target) => Edit::for_target(target),
        Fix::FreeBatch(name) => Edit::free_batch(name, session.shapes().overrides()),
    })
}

impl Problems {
    fn selected(&self) -> Option<&Problem> {
        self.rows.selected().next()
    }

    fn fix(&self, cx: &mut Context<'_>) {
        let problems = self.rows.selected();
        let mut edits: Vec<_> = problems
            .filter_map(|problem| edit_for(problem, cx.session()))
            .collect();
        // One edit of the whole model mends them all.
        edits.dedup();
        let edits: Vec<_> = edits
            .into_iter()
            .map(|edit| FormEdit { row: 0, edit })
            .collect();
        if edits.is_empty() {
            let key = keys::name(Action::Edit);
            return cx.notify(format!(
                "no single edit fixes this; {key} opens the node's form"
            ));
        }
        cx.change(Change::Edit(edits));
    }

    fn detail(&self, session: &Session) -> Detail {
        let Some(problem) = self.selected() else {
            let text = format!(
                "Each node against its operator's schema, the wiring, the shapes for the axes as \
                 they are set, and every weight's data. Press {} to try the sizes that you will \
                 feed, or {} to ask whether onnxruntime has all the kernels.",
                keys::name(Action::SetAxes),
                KEYS.name(ProblemsAction::Target)
            );
            return Detail {
                title: "What is checked".into(),
                text,
                has_place: false,
            };
        };
        let mut title = place_name(problem, session.model()).to_owned();
        let mut text = problem.message().to_owned();
        let count = self.rows.selected().len();
        if count > 1 {
            title += &format!(" and {}", counted(count - 1, "other"));
        }
        if let Some(fix) = &problem.fix {
            let key = KEYS.name(ProblemsAction::Fix);
            let each = if count > 1 && fix.options().is_empty() {
                ", in each"
            } else {
                ""
            };
            text += &format!(" The key {key} {fix}{each}.");
        }
        Detail {
            title,
            text,
            has_place: place(problem, session.model()).is_some(),
        }
    }

    fn draw_list(&self, frame: &mut Frame<'_>, panel: Panel, session: &Session) {
        let problems = session.findings().all();
        let mut title = Problem::tally(problems);
        if let Some(share) = session.findings().scan_progress() {
            title += &format!(" so far; scanning weights, {:.0}%", share * 100.0);
        }
        if let Some(target) = session.findings().target() {
            title += &format!(" for {}", target.name());
        }
        let list = &self.rows.list;
        let in_sight = list.cursor.window(list.row_count(), panel.height());
        let problems = in_sight.filter_map(|row| self.rows.problems(row).next());
        let code_width = (widest(problems.map(Problem::code)) + 1).min(MAX_CODE_WIDTH);
        panel.fold_list(frame, &title, list, |row, columns| {
            let mut members = self.rows.problems(row);
            let count = members.len();
            let Some(problem) = members.next() else {
                return Default::default();
            };
            let name = place_name(problem, session.model());
            if list.depth(row) > 0 {
                return name_cell(name, columns, PLAIN, None).into();
            }
            let rest = columns.saturating_sub(SEVERITY_WIDTH + code_width + 1);
            let place_width = rest * 7 / 20;
            let severity = problem.severity();
            let mut spans = vec![
                cell(severity.name(), SEVERITY_WIDTH, theme::severity(severity)),
                cell(problem.code(), code_width, ACCENT),
            ];
            if count > 1 {
                spans.push(cell(
                    &format!("{} like this", grouped(count)),
                    place_width,
                    PLAIN,
                ));
            } else {
                spans.extend(name_cell(name, place_width, PLAIN, None));
            }
            spans.push(Span::raw(" "));
            spans.push(cell(problem.message(), rest - place_width, DIM));
            spans.into()
        });
    }
}

impl Component for Problems {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[
            Layer::Of(&KEYS),
            Layer::Of(&FOLDING),
            Layer::Lists,
            Layer::Of(&EDITING),
        ]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        let selected = self.selected().and_then(|it| place(it, cx.model()));
        match (command.get(), selected) {
            (Some(ProblemsAction::Fix), _) => self.fix(cx),
            (Some(ProblemsAction::Target), _) => {
                let current = cx.session().findings().target();
                cx.change(Change::SetTarget(
                    current.is_none().then_some(Target::ONNXRUNTIME_CPU),
                ));
            }
            (Some(ProblemsAction::Release(by)), _) => {
                let current = cx
                    .session()
                    .findings()
                    .target()
                    .unwrap_or(Target::ONNXRUNTIME_CPU);
                let all: Vec<_> = Releases::ALL.iter().collect();
                let next = all[cycled(current.release.index(), by, all.len())];
                cx.change(Change::SetTarget(Some(Target::at(next))));
            }
            (None, Some(place)) if command.is(Action::Accept) => cx.reveal(place),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        let findings = cx.session().findings();
        if !cx.view().is_in_front() {
            if !self.rows.are_of(findings.all()) {
                // The old problems' ids may be those of a model that is gone.
                self.rows.replace(cx.model(), Default::default());
            }
            return self.detail.follow(self.rows.list.cursor, cx.view());
        }
        if !findings.has_started_scan() {
            cx.change(Change::ScanWeights);
        }
        if !self.rows.are_of(findings.all()) {
            self.rows.replace(cx.model(), findings.all().clone());
        }
        // After a reload, the cursor waits for the list to fill again.
        if findings.has_checked_structure() && cx.session().shapes().inferred().is_some() {
            let count = self.rows.list.row_count();
            self.rows.list.cursor.keep_within(count);
        }
        self.detail.follow(self.rows.list.cursor, cx.view());
    }
}

impl Tab for Problems {
    fn panes(&self) -> &'static [Pane] {
        &[LIST, DETAIL]
    }

    fn arrange(&self, view: View<'_>) -> Layout {
        detail::arrange(view)
    }

    fn draw(&self, frame: &mut Frame<'_>, pane: Pane, panel: Panel, view: View<'_>) {
        match pane {
            LIST => self.draw_list(frame, panel, view.session),
            _ => self.detail.draw(frame, panel, &self.detail(view.session)),
        }
    }

    fn move_in(&mut self, pane: Pane, motion: Motion, cx: &mut Context<'_>) {
        let panel = Panel::focused(self.area_of(pane, cx.view()));
        match pane {
            LIST => self.rows.list.go(motion, panel.height()),
            _ => self.detail.go(motion, &self.detail(cx.session()), panel),
        }
    }

    fn fold_list(&mut self) -> Option<(Pane, &mut dyn FoldList)> {
        Some((LIST, &mut self.rows.list))
    }

    fn subject(&self, _: &Session) -> Option<Subject> {
        self.selected()?.node().map(Subject::Node)
    }

    fn text_to_copy(&self, _: View<'_>) -> Option<String> {
        self.selected().map(|problem| problem.message().to_owned())
    }
}
