//! The Graph tab: the model as a tree, with side panes about the selected row.

mod attributes;
mod costs;
mod history;
mod inspection;
mod layout;
mod neighbours;
mod ports;
mod problem_marks;
mod tree;
mod tree_view;
mod walk;

use ratatui::Frame;

use crate::app::tui::component::{
    Component, Context, Handled, Layout, Pane, Request, Tab, TabKind, View,
};
use crate::app::tui::keys::common::{EDITING, GRAPH};
use crate::app::tui::keys::{Action, Command, Layer};
use crate::app::tui::runtime::News;
use crate::app::tui::session::{Former, Part, Session};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::panel::Panel;
use crate::inspect::outline::{Grouping, Place, Subject};
use costs::Costs;
use history::History;
use inspection::{Inspect, Inspection};
use problem_marks::ProblemMarks;
use tree::{Regrouped, Tree};

pub const TAB: TabKind = TabKind::new("Graph", |view, _| Box::new(GraphTab::new(view)));

const TREE: Pane = Pane::Own(0);
const PORTS: Pane = Pane::Own(1);
const ATTRIBUTES: Pane = Pane::Own(2);
const NEIGHBOURS: Pane = Pane::Own(3);

/// In a narrower tree, the shapes need the room more than the costs.
const WIDE: u16 = 120;

struct GraphTab {
    tree: Tree,
    history: History,
    costs: Costs,
    shows_cost: bool,
    problem_marks: ProblemMarks,
    /// What the side panes' cursors and the inspection are about.
    detailed: Option<Place>,
    inspection: Option<Inspection>,
    ports: Cursor,
    attributes: Cursor,
    neighbours: Cursor,
}

impl GraphTab {
    fn new(view: View<'_>) -> Self {
        let opened = view.session.opened();
        let shows_cost = view.area.width >= WIDE && opened.totals().parameters > 0;
        Self::with_tree(
            Tree::new(opened.outline(Grouping::ByScope).clone()),
            shows_cost,
        )
    }

    fn with_tree(tree: Tree, shows_cost: bool) -> Self {
        Self {
            tree,
            shows_cost,
            history: History::default(),
            costs: Costs::default(),
            problem_marks: ProblemMarks::default(),
            detailed: None,
            inspection: None,
            ports: Cursor::default(),
            attributes: Cursor::default(),
            neighbours: Cursor::default(),
        }
    }

    fn selection_changed(&mut self, cx: &mut Context<'_>) {
        self.centre_neighbours(cx.view());
        self.ports = Cursor::default();
        self.attributes = Cursor::default();
        if let Some(job) = self
            .tree
            .place()
            .subject()
            .and_then(|subject| Inspect::of(subject, cx.session()))
        {
            cx.run(job);
        }
    }

    fn centre_neighbours(&mut self, view: View<'_>) {
        let height = self.height(NEIGHBOURS, view);
        let around = self.neighbourhood(view.model(), height);
        self.neighbours = Cursor::default();
        self.neighbours
            .jump(around.centre, around.rows.len(), height);
    }

    fn selected_port(&self, view: View<'_>) -> Option<ports::Row> {
        let rows = ports::rows(self, view.session, self.width(PORTS, view));
        rows.into_iter().nth(self.ports.index)
    }

    fn accept(&mut self, cx: &mut Context<'_>) {
        let view = cx.view();
        match (view.focus, self.tree.place()) {
            (Some(TREE), Place::Node { id, .. })
                if let Some(function) = cx.model().node(id).function() =>
            {
                self.enter_call(id, function.id(), cx);
            }
            (Some(TREE), _) => self.tree.toggle(self.height(TREE, view)),
            (Some(PORTS), _) => {
                if let Some(target) = self.selected_port(view).and_then(|row| row.target) {
                    self.go_to(target, cx);
                }
            }
            (Some(NEIGHBOURS), _) => self.follow_neighbour(cx),
            _ => {}
        }
    }

    /// A scope or a subgraph. The shell knows how to extract a node or a value.
    fn selected_group(&self, session: &Session) -> Option<Part> {
        match self.tree.place() {
            Place::Graph(graph) => Some(Part::Graph(graph)),
            Place::Scope { last, .. } => {
                let nodes = self.tree.outline().nodes_within(self.tree.selected());
                Some(Part::Nodes(
                    session.model().node(last).graph().id(),
                    nodes.collect(),
                ))
            }
            _ => None,
        }
    }
}

impl Component for GraphTab {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Lists, Layer::Of(&GRAPH), Layer::Of(&EDITING)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        if let Some(walk) = command.get() {
            self.walk(walk, cx);
            return Handled::Yes;
        }
        let view = cx.view();
        let place = self.tree.place();
        match command.get() {
            Some(Action::Fold) if view.is_on(TREE) => self.tree.fold(self.height(TREE, view)),
            Some(Action::Unfold) if view.is_on(TREE) => self.tree.unfold(self.height(TREE, view)),
            Some(Action::Accept) => self.accept(cx),
            Some(Action::CopyShape) => cx.copy_shape(place.values(view.model()).next()),
            Some(Action::Extract) if let Some(part) = self.selected_group(view.session) => {
                cx.request(Request::Extract(part, place.full_name(view.model())));
            }
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn receive(&mut self, news: &mut News, cx: &mut Context<'_>) {
        self.costs.receive(news);
        if let Some(inspection) = news.take() {
            self.inspection = Some(inspection);
        }
        if let Some(Regrouped(outline)) = news.take() {
            self.tree.regroup(outline, self.height(TREE, cx.view()));
        }
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        self.costs.refresh(self.tree.outline(), cx);
        self.problem_marks
            .refresh(self.tree.outline(), cx.session().findings().all());
        let place = self.tree.place();
        if self.detailed.replace(place) != Some(place) {
            self.selection_changed(cx);
        }
    }

    fn carry(&mut self, former: &Former, cx: &mut Context<'_>) {
        let history = self.history.carried(former);
        let tree = self.tree.carried(former, cx.session().opened());
        *self = Self {
            history,
            ..Self::with_tree(tree, self.shows_cost)
        };
    }
}

impl Tab for GraphTab {
    fn panes(&self) -> &'static [Pane] {
        &[TREE, PORTS, ATTRIBUTES, NEIGHBOURS, Pane::Axes]
    }

    fn arrange(&self, view: View<'_>) -> Layout {
        layout::arrange(view, attributes::has_any(self.tree.place(), view.model()))
    }

    fn draw(&self, frame: &mut Frame<'_>, pane: Pane, panel: Panel, view: View<'_>) {
        match pane {
            TREE => tree_view::draw(frame, panel, self, view.session),
            PORTS => ports::draw(frame, panel, self, view.session),
            ATTRIBUTES => attributes::draw(frame, panel, self, view.session),
            _ => neighbours::draw(frame, panel, self, view.session),
        }
    }

    fn move_in(&mut self, pane: Pane, motion: Motion, cx: &mut Context<'_>) {
        let session = cx.session();
        let height = self.height(pane, cx.view());
        let width = self.width(pane, cx.view());
        match pane {
            TREE => self.tree.go(motion, height),
            PORTS => self
                .ports
                .go(motion, ports::rows(self, session, width).len(), height),
            ATTRIBUTES => {
                self.attributes
                    .go(motion, attributes::rows(self, session, width).len(), height)
            }
            _ => self.neighbours.go(
                motion,
                self.neighbourhood(session.model(), height).rows.len(),
                height,
            ),
        }
    }

    fn entered(&mut self, pane: Pane, cx: &mut Context<'_>) {
        if pane == NEIGHBOURS {
            self.centre_neighbours(cx.view());
        }
    }

    /// A click follows a link at once, and opens a row that is selected already.
    fn click(&mut self, pane: Pane, line: Option<usize>, cx: &mut Context<'_>) {
        let selected_before = cx.view().is_on(TREE).then(|| self.tree.selected());
        if let Some(line) = line {
            self.move_in(pane, Motion::Click(line), cx);
            if pane == NEIGHBOURS {
                self.follow_neighbour(cx);
            }
        }
        self.enter(pane, cx);
        let is_second_click =
            pane == TREE && line.is_some() && selected_before == Some(self.tree.selected());
        if pane == PORTS || is_second_click {
            self.accept(cx);
        }
    }

    fn subject(&self, _: &Session) -> Option<Subject> {
        self.tree.place().subject()
    }

    fn text_to_copy(&self, view: View<'_>) -> Option<String> {
        let of_port = view
            .is_on(PORTS)
            .then(|| self.selected_port(view)?.copied)
            .flatten();
        Some(of_port.unwrap_or_else(|| self.tree.place().full_name(view.model())))
    }

    fn reveal(&mut self, place: Place, cx: &mut Context<'_>) -> Handled {
        self.go_to(place, cx);
        Handled::Yes
    }
}
