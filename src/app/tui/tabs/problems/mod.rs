//! The Problems tab.

use ratatui::Frame;
use ratatui::text::Span;

use crate::app::tui::component::{Component, Context, Handled, Layout, Pane, Tab, TabKind, View};
use crate::app::tui::keys::common::EDITING;
use crate::app::tui::keys::{self, Action, Command, Layer};
use crate::app::tui::panes::detail::{self, DETAIL, Detail, DetailPane, LIST};
use crate::app::tui::session::{Change, Session};
use crate::app::tui::widgets::cells::{cell, name_cell};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::{self, ACCENT, DIM, PLAIN};
use crate::inspect::outline::{Place, Subject};
use crate::ir::{Model, Problem};

pub const TAB: TabKind = TabKind::new("Problems", |_, _| Box::new(Problems::default()));

const SEVERITY_WIDTH: usize = 8;
const CODE_WIDTH: usize = 24;

#[derive(Default)]
struct Problems {
    cursor: Cursor,
    detail: DetailPane,
}

fn place_name<'m>(problem: &Problem, model: &'m Model) -> &'m str {
    match (problem.node(), problem.value) {
        (Some(node), _) => model.node(node).label(),
        (None, Some(value)) => model.value(value).name(),
        (None, None) => "",
    }
}

fn place(problem: &Problem, model: &Model) -> Option<Place> {
    let of_value = || Some(Place::of_value(model.value(problem.value?)));
    problem.node().map(Place::Node).or_else(of_value)
}

impl Problems {
    fn selected<'s>(&self, session: &'s Session) -> Option<&'s Problem> {
        session.findings().all().get(self.cursor.index)
    }

    fn detail(&self, session: &Session) -> Detail {
        let Some(problem) = self.selected(session) else {
            let text = format!(
                "The wiring of each graph, the shapes for the axes as they are set, and every \
                 weight's data. Press {} to try the sizes that you will feed.",
                keys::name(Action::SetAxes)
            );
            return Detail {
                title: "What is checked".into(),
                text,
                has_place: false,
            };
        };
        let name = place_name(problem, session.model());
        Detail {
            title: name.into(),
            text: problem.message().into(),
            has_place: !name.is_empty(),
        }
    }

    fn draw_list(&self, frame: &mut Frame<'_>, panel: Panel, session: &Session) {
        let problems = session.findings().all();
        let mut title = Problem::tally(problems);
        if let Some(share) = session.findings().scan_progress() {
            title += &format!(" so far; scanning weights, {:.0}%", share * 100.0);
        }
        let rest = panel
            .width()
            .saturating_sub(SEVERITY_WIDTH + CODE_WIDTH + 2);
        let place_width = rest * 9 / 20;
        panel.list(frame, &title, self.cursor, problems.len(), |row| {
            let problem = &problems[row];
            let mut spans = vec![
                Span::raw(" "),
                cell(
                    problem.severity().name(),
                    SEVERITY_WIDTH,
                    theme::severity(problem.severity()),
                ),
                cell(problem.code(), CODE_WIDTH, ACCENT),
            ];
            spans.extend(name_cell(
                place_name(problem, session.model()),
                place_width,
                PLAIN,
                None,
            ));
            spans.extend([
                Span::raw(" "),
                cell(problem.message(), rest - place_width, DIM),
            ]);
            spans.into()
        });
    }
}

impl Component for Problems {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Lists, Layer::Of(&EDITING)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        match self
            .selected(cx.session())
            .and_then(|problem| place(problem, cx.model()))
        {
            Some(place) if command.is(Action::Accept) => cx.reveal(place),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        let findings = cx.session().findings();
        if cx.view().is_in_front() && !findings.has_started_scan() {
            cx.change(Change::ScanWeights);
        }
        // After a reload, the cursor waits for the list to fill again.
        if findings.has_checked_structure() && cx.session().shapes().inferred().is_some() {
            self.cursor.keep_within(findings.all().len());
        }
        self.detail.follow(self.cursor, cx.view());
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
        let view = cx.view();
        match pane {
            LIST => self.cursor.go(
                motion,
                view.session.findings().all().len(),
                self.height(LIST, view),
            ),
            _ => self.detail.go(
                motion,
                &self.detail(view.session),
                self.area_of(DETAIL, view),
            ),
        }
    }

    fn subject(&self, session: &Session) -> Option<Subject> {
        self.selected(session)?.node().map(Subject::Node)
    }

    fn text_to_copy(&self, view: View<'_>) -> Option<String> {
        self.selected(view.session)
            .map(|problem| problem.message().to_owned())
    }
}
