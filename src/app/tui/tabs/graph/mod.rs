//! The Graph tab: the model as an outline or as a drawing, with side panes about the selection.

mod attributes;
mod border;
mod costs;
mod drawing_pane;
mod headline;
mod history;
mod inspection;
mod layout;
mod long_list;
mod marks;
mod navigation;
mod neighbours;
mod origin;
mod ports;
mod problem_marks;
mod readings;
mod time_readings;
mod tree;
mod tree_view;

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::Rect;

use crate::app::tui::component::{
    Component, Context, Gesture, Handled, Layout, Pane, Request, Tab, TabKind, View,
};
use crate::app::tui::keys::common::{EDITING, FOLDING, GRAPH};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::runtime::JobResult;
use crate::app::tui::session::{Change, Part, PreviousModel, Session};
use crate::app::tui::widgets::area::inside;
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::fold_list::{FoldAction, FoldList, Preset};
use crate::app::tui::widgets::panel::Panel;
use crate::inspect::drawing;
use crate::inspect::outline::{Grouping, Place, Subject};
use costs::{CostColumns, Costs};
use drawing_pane::DrawingPane;
use headline::Headline;
use history::History;
use inspection::{Inspect, Inspection};
use marks::DiffMarks;
use problem_marks::ProblemMarks;
use readings::Readings;
use tree::{Regrouped, Tree};

pub const TAB: TabKind = TabKind {
    keys: &[&KEYS, &drawing_pane::KEYS],
    ..TabKind::new("Graph", |view, _| Box::new(GraphTab::new(view)))
};

#[derive(Clone, Copy, PartialEq)]
struct SwitchView;

const KEYS: Keys = Keys {
    title: "Outline and drawing",
    bindings: &[bind(
        &[("v", &SwitchView)],
        "Switch between the outline and the drawing",
    )
    .hint("view")],
};

/// The outline or the drawing.
const TREE: Pane = Pane::Own(0);
const PORTS: Pane = Pane::Own(1);
const ATTRIBUTES: Pane = Pane::Own(2);
const NEIGHBOURS: Pane = Pane::Own(3);

struct GraphTab {
    tree: Tree,
    shows_drawing: bool,
    drawing: DrawingPane,
    history: History,
    headline: Headline,
    costs: Costs,
    cost_columns: CostColumns,
    problem_marks: ProblemMarks,
    diff_marks: DiffMarks,
    readings: Option<Arc<Readings>>,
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
        let room = layout::first_room(view.area);
        let outline = opened.outline(Grouping::ByScope).clone();
        let mut tab = Self::with_tree(Tree::new(outline, room.height.into()));
        if opened.totals().parameters > 0 && !opened.totals().has_trees {
            tab.cost_columns = CostColumns::fitting(room.width);
        }
        tab
    }

    fn with_tree(tree: Tree) -> Self {
        Self {
            tree,
            shows_drawing: false,
            drawing: DrawingPane::default(),
            history: History::default(),
            headline: Headline::default(),
            costs: Costs::default(),
            cost_columns: CostColumns::None,
            problem_marks: ProblemMarks::default(),
            diff_marks: DiffMarks::default(),
            readings: None,
            detailed: None,
            inspection: None,
            ports: Cursor::default(),
            attributes: Cursor::default(),
            neighbours: Cursor::default(),
        }
    }

    fn room(&self, view: View<'_>) -> Rect {
        inside(self.area_of(TREE, view))
    }

    /// How much the first view of the outline, or of the drawing, has open.
    fn first_rows(&self, view: View<'_>) -> usize {
        if self.shows_drawing {
            drawing::FIRST_ROWS
        } else {
            layout::first_room(view.area).height.into()
        }
    }

    fn switch_view(&mut self, cx: &mut Context<'_>) {
        cx.take_focus(TREE);
        self.shows_drawing = !self.shows_drawing;
        self.drawing = DrawingPane::default();
        let height = self.height(TREE, cx.view());
        self.tree.refit(self.first_rows(cx.view()), height);
        cx.change(Change::WantDifferences(self.shows_drawing));
    }

    /// Prepares for a key that the shell then applies to the tree, or takes it for a side pane.
    fn before_folding(&mut self, action: FoldAction, cx: &mut Context<'_>) -> Handled {
        match action {
            FoldAction::All(preset) => {
                cx.take_focus(TREE);
                if preset == Preset::Initial {
                    self.tree.initial_rows = self.first_rows(cx.view());
                    self.drawing = DrawingPane::default();
                }
                return Handled::No;
            }
            _ if cx.view().is_on(TREE) => return Handled::No,
            FoldAction::Toggle => self.accept(cx),
            _ => {}
        }
        Handled::Yes
    }

    fn refresh_readings(&mut self, view: View<'_>) {
        let had_none = self.readings.is_none();
        self.readings = Readings::current(self.readings.take(), self.tree.outline(), view.session);
        // A narrow outline has room for one kind of figures.
        if had_none && self.readings.is_some() && self.cost_columns == CostColumns::Narrow {
            self.cost_columns = CostColumns::None;
        }
    }

    fn full_name(&self, view: View<'_>) -> String {
        self.tree
            .outline()
            .full_name(self.tree.selected(), view.model())
    }

    fn selection_changed(&mut self, cx: &mut Context<'_>) {
        self.centre_neighbours(cx.view());
        self.ports = Cursor::default();
        self.attributes = Cursor::default();
        if let Some(subject) = self.tree.place().subject()
            && let Some(job) = Inspect::of(subject, cx.session())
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

    fn selected_port(&self, view: View<'_>) -> Option<ports::PortRow> {
        let rows = ports::rows(self, view.session, self.width(PORTS, view));
        rows.into_iter().nth(self.ports.index)
    }

    fn accept(&mut self, cx: &mut Context<'_>) {
        let view = cx.view();
        match (view.focus, self.tree.place()) {
            (Some(TREE), Place::Node(id))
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
            place if place.is_block() => {
                let graph = session.model().node(place.last_node()?).graph();
                let nodes = self.tree.outline().nodes_within(self.tree.selected());
                Some(Part::Nodes(graph.id(), nodes.collect()))
            }
            _ => None,
        }
    }
}

impl Component for GraphTab {
    fn keys(&self, view: View<'_>) -> &'static [Layer] {
        const LAYERS: &[Layer] = &[
            Layer::Of(&drawing_pane::KEYS),
            Layer::Of(&KEYS),
            Layer::Of(&FOLDING),
            Layer::Lists,
            Layer::Of(&GRAPH),
            Layer::Of(&EDITING),
        ];
        if self.shows_drawing && view.is_on(TREE) {
            LAYERS
        } else {
            &LAYERS[1..]
        }
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        if let Some(action) = command.get() {
            return self.before_folding(action, cx);
        }
        let view = cx.view();
        let place = self.tree.place();
        let is_at_top_of_function = || self.drawing.is_at_top() && self.tree.function().is_some();
        match command.get() {
            _ if let Some(navigate) = command.get() => self.navigate(navigate, cx),
            _ if command.is(SwitchView) => self.switch_view(cx),
            _ if command.is(drawing_pane::Move::Close) && is_at_top_of_function() => {
                self.leave_call(cx)
            }
            _ if let Some(step) = command.get() => {
                let room = self.room(view);
                self.drawing.step(step, &mut self.tree, room);
            }
            Some(Action::Accept) => self.accept(cx),
            Some(Action::CopyShape) => cx.copy_shape(place.values(view.model()).next()),
            Some(Action::KeepInFloat)
                if let Some(Part::Nodes(_, nodes)) = self.selected_group(view.session) =>
            {
                cx.change(Change::ToggleFloat(nodes));
            }
            Some(Action::Extract) if let Some(part) = self.selected_group(view.session) => {
                cx.request(Request::Extract(part, self.full_name(view)));
            }
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn receive(&mut self, result: &mut JobResult, cx: &mut Context<'_>) {
        self.costs.receive(result);
        self.headline.receive(result);
        let room = self.room(cx.view());
        self.drawing.receive(result, &self.tree, room, cx.model());
        if let Some(inspection) = result.take() {
            self.inspection = Some(inspection);
        }
        if let Some(Regrouped(outline)) = result.take() {
            self.tree.regroup(outline, self.height(TREE, cx.view()));
        }
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        self.refresh_readings(cx.view());
        if self.shows_drawing && cx.view().is_in_front() {
            let room = self.room(cx.view());
            self.drawing
                .refresh(&mut self.tree, self.readings.as_ref(), room, cx);
        }
        self.headline.refresh(cx);
        let (outline, session) = (self.tree.outline(), cx.session());
        self.costs.refresh(outline, cx);
        let differences = session.differences().found.as_ref();
        self.diff_marks.refresh(outline, differences);
        let problems = session.findings().all();
        self.problem_marks.refresh(outline, problems);
        let place = self.tree.place();
        if self.detailed.replace(place) != Some(place) {
            self.selection_changed(cx);
        }
    }

    fn model_replaced(&mut self, previous: &PreviousModel, cx: &mut Context<'_>) {
        // The panes' sizes depend on the selection, which must first be one of the new model.
        let height = cx.view().area.height.into();
        let tree = self.tree.remapped(previous, cx.session().opened(), height);
        *self = Self {
            shows_drawing: self.shows_drawing,
            drawing: self.drawing.remapped(),
            history: self.history.remapped(previous),
            cost_columns: self.cost_columns,
            ..Self::with_tree(tree)
        };
        self.tree.go(Motion::By(0), self.height(TREE, cx.view()));
    }

    fn is_waiting(&self) -> bool {
        self.drawing.is_waiting()
    }

    /// The bottom line is full without the keys for folding.
    fn can_use(&self, command: Command, _: View<'_>) -> bool {
        command.get::<FoldAction>().is_none()
    }
}

impl Tab for GraphTab {
    fn panes(&self) -> &'static [Pane] {
        &[TREE, PORTS, ATTRIBUTES, NEIGHBOURS, Pane::Axes]
    }

    fn arrange(&self, view: View<'_>) -> Layout {
        let place = self.tree.place();
        let contents = layout::Contents {
            has_attributes: attributes::has_any(place, view.model()),
            has_neighbours: place.subject().is_some(),
            is_brief: self.shows_drawing || matches!(place, Place::Section(..)),
        };
        layout::arrange(view, contents)
    }

    fn draw(&self, frame: &mut Frame<'_>, pane: Pane, panel: Panel, view: View<'_>) {
        match pane {
            TREE if self.shows_drawing => drawing_pane::draw(frame, panel, self, view.session),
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
        let (count, cursor) = match pane {
            TREE if self.shows_drawing => {
                let room = self.room(cx.view());
                return self.drawing.go(motion, &mut self.tree, room);
            }
            TREE => return self.tree.go(motion, height),
            PORTS => (ports::rows(self, session, width).len(), &mut self.ports),
            ATTRIBUTES => (
                attributes::rows(self, session, width).len(),
                &mut self.attributes,
            ),
            _ => (
                self.neighbourhood(session.model(), height).rows.len(),
                &mut self.neighbours,
            ),
        };
        cursor.go(motion, count, height);
    }

    fn fold_list(&mut self) -> Option<(Pane, &mut dyn FoldList)> {
        Some((TREE, &mut self.tree))
    }

    fn entered(&mut self, pane: Pane, cx: &mut Context<'_>) {
        if pane == NEIGHBOURS {
            self.centre_neighbours(cx.view());
        }
    }

    fn handle_gesture(&mut self, pane: Pane, gesture: Gesture, cx: &mut Context<'_>) -> Handled {
        if pane != TREE || !self.shows_drawing {
            return Handled::No;
        }
        let room = self.room(cx.view());
        let is_second_click =
            self.drawing.handle_gesture(gesture, &mut self.tree, room) && cx.view().is_on(TREE);
        self.enter(TREE, cx);
        if is_second_click {
            self.accept(cx);
        }
        Handled::Yes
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
        if view.is_on(PORTS)
            && let Some(text) = self.selected_port(view).and_then(|row| row.copied)
        {
            return Some(text);
        }
        Some(self.full_name(view))
    }

    fn reveal(&mut self, place: Place, cx: &mut Context<'_>) -> Handled {
        self.go_to(place, cx);
        Handled::Yes
    }
}
