//! The Profile tab: why the model takes its time, a flame graph, and the kernels by time.

mod flame;

use std::sync::Arc;

use ratatui::Frame;
use ratatui::text::Line;

use crate::app::tui::component::{
    Component, Context, Handled, Layout, Pane, Tab, TabKind, View, compact_layout,
};
use crate::app::tui::keys::common::ENTER;
use crate::app::tui::keys::{self, Action, Command, Keys, Layer, bind};
use crate::app::tui::session::Session;
use crate::app::tui::session::times::Times;
use crate::app::tui::widgets::area::{cut_top, fitted, share};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::panel::{Panel, wrapped};
use crate::app::tui::widgets::theme::{PLAIN, WARNING};
use crate::base::text::{clip, printable};
use crate::inspect::outline::{Place, Subject};
use flame::Flame;

pub const TAB: TabKind = TabKind {
    keys: &[&KEYS],
    ..TabKind::new("Profile", |_, _| Box::<ProfileTab>::default())
};

const FLAME: Pane = Pane::Own(0);
const KERNELS: Pane = Pane::Own(1);
const SUMMARY: Pane = Pane::Own(2);

#[derive(Clone, Copy)]
enum Zoom {
    In,
    Out,
}

const KEYS: Keys = Keys {
    title: "Profile",
    bindings: &[
        bind(
            &[("h", &Action::Sideways(-1)), ("l", &Action::Sideways(1))],
            "Go to the next slower or faster scope; down goes into one, and up out of it",
        )
        .hint("sideways"),
        bind(
            &[("+", &Zoom::In), ("-", &Zoom::Out)],
            "Let the selected scope fill the width, or zoom out",
        )
        .hint("zoom"),
        bind(ENTER, "Show its slowest node in the graph").hint("node"),
    ],
};

#[derive(Default)]
struct ProfileTab {
    times: Option<Arc<Times>>,
    flame: Flame,
    kernels: Cursor,
    summary: Cursor,
}

impl ProfileTab {
    fn summary_rows(&self, session: &Session, columns: usize) -> Vec<Line<'static>> {
        let mut rows = Vec::new();
        if session.are_times_stale() {
            let key = keys::name(Action::Profile);
            let text = format!(
                "These figures are stale: the axes or the inputs have changed. {key} times it again."
            );
            rows.extend(wrapped(&text, 1, columns, WARNING));
        }
        for sentence in self.times.iter().flat_map(|times| &times.sentences) {
            rows.extend(wrapped(sentence, 1, columns, PLAIN));
        }
        rows
    }
}

impl Component for ProfileTab {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Of(&KEYS), Layer::Lists]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        let times = match &self.times {
            Some(times) if cx.view().is_in_front() => times,
            _ => return Handled::No,
        };
        match (
            command.get(),
            command.get(),
            times.frames[self.flame.selected].node,
        ) {
            (Some(Zoom::In), ..) => self.flame.zoom_in(),
            (Some(Zoom::Out), ..) => self.flame.zoom_out(times),
            (_, Some(Action::Sideways(by)), _) => self.flame.go_sideways(by, times),
            (_, Some(Action::Accept), Some(node)) => cx.reveal(Place::Node(node)),
            (_, Some(Action::Accept), None) => {
                cx.notify("onnxruntime added this kernel, so it has no node")
            }
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        let times = cx.session().last_times();
        if times.map(Arc::as_ptr) != self.times.as_ref().map(Arc::as_ptr) {
            *self = Self {
                times: times.cloned(),
                ..Self::default()
            };
        }
    }
}

impl Tab for ProfileTab {
    fn panes(&self) -> &'static [Pane] {
        &[FLAME, KERNELS, SUMMARY]
    }

    fn arrange(&self, view: View<'_>) -> Layout {
        if let Some(layout) = compact_layout(view, FLAME, Some(SUMMARY)) {
            return layout;
        }
        let lines = self
            .summary_rows(view.session, view.area.width.saturating_sub(2).into())
            .len();
        let percent = if view.is_on(SUMMARY) { 60 } else { 33 };
        let (summary, rest) = cut_top(view.area, fitted(lines, share(view.area.height, percent)));
        let (flame, kernels) = cut_top(rest, share(rest.height, 55).min(12));
        vec![(SUMMARY, summary), (FLAME, flame), (KERNELS, kernels)]
    }

    fn draw(&self, frame: &mut Frame<'_>, pane: Pane, panel: Panel, view: View<'_>) {
        let Some(times) = &self.times else {
            return;
        };
        let kernel_row = |row: usize| {
            let kernel = &times.frames[times.kernels[row]];
            let [share, time] = times.figures(kernel.share);
            Line::raw(clip(
                &format!("{share:>7} {time:>9}  {}", printable(&kernel.name)),
                panel.width(),
            ))
        };
        match pane {
            FLAME => self.flame.draw(frame, panel, times),
            KERNELS => panel.list(
                frame,
                "Kernels, the slowest first",
                self.kernels,
                times.kernels.len(),
                kernel_row,
            ),
            _ => panel.text(
                frame,
                "Profile",
                self.summary,
                &self.summary_rows(view.session, panel.width()),
            ),
        }
    }

    fn move_in(&mut self, pane: Pane, motion: Motion, cx: &mut Context<'_>) {
        let height = self.height(pane, cx.view());
        let lines = self
            .summary_rows(cx.session(), self.width(pane, cx.view()))
            .len();
        match (pane, motion, &self.times) {
            (FLAME, Motion::By(by) | Motion::HalfPages(by), Some(times)) => {
                self.flame.go_down(by, times)
            }
            (FLAME, Motion::To(0), Some(times)) => self.flame.select(0, times),
            (KERNELS, _, Some(times)) => {
                self.kernels.go(motion, times.kernels.len(), height);
                self.flame.select(
                    times.kernels.get(self.kernels.index).copied().unwrap_or(0),
                    times,
                );
            }
            (SUMMARY, ..) => self.summary.go(motion, lines, height),
            _ => {}
        }
    }

    fn entered(&mut self, pane: Pane, cx: &mut Context<'_>) {
        if pane == KERNELS {
            self.move_in(KERNELS, Motion::By(0), cx);
        }
    }

    fn unavailable_reason(&self, session: &Session) -> Option<&'static str> {
        session
            .last_times()
            .is_none()
            .then_some("nothing is timed yet: press t")
    }

    fn subject(&self, _: &Session) -> Option<Subject> {
        self.times.as_ref()?.frames[self.flame.selected]
            .node
            .map(Subject::Node)
    }
}
