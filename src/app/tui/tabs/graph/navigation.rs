//! Jumps through the graph: along edges, to problems, and into functions.

use hashbrown::HashSet;

use super::tree::Regroup;
use super::{GraphTab, NEIGHBOURS, TREE};
use crate::app::tui::component::{Context, Tab};
use crate::app::tui::keys::Navigate;
use crate::app::tui::panes::edges;
use crate::app::tui::session::{Change, Session};
use crate::app::tui::widgets::fold_list::FoldList;
use crate::inspect::outline::{Grouping, Place, Subject};
use crate::ir::{FunctionId, NodeId, Problem};

impl GraphTab {
    pub(super) fn navigate(&mut self, navigate: Navigate, cx: &mut Context<'_>) {
        let here = self.tree.place();
        match navigate {
            Navigate::Producer => edges::go_to_producer(self.producers(cx.session()), cx),
            Navigate::Consumer => edges::go_to_consumer(self.consumers(cx.session()), cx),
            Navigate::Back => match self.history.back(here) {
                Some(place) => self.show(place, cx),
                None => cx.notify("nothing to go back to"),
            },
            Navigate::Forward => match self.history.forward(here) {
                Some(place) => self.show(place, cx),
                None => cx.notify("nothing to go forward to"),
            },
            Navigate::FirstProblem => self.go_to_problem_after(None, cx),
            Navigate::NextProblem => self.go_to_problem_after(here.subject(), cx),
            Navigate::NextCall => self.next_call(cx),
            Navigate::Neighbours => self.open(NEIGHBOURS, cx),
            Navigate::ShowCost => self.cost_columns = self.cost_columns.toggled(),
            Navigate::ShowPlumbing => self.tree.toggle_plumbing(self.height(TREE, cx.view())),
            Navigate::Regroup => {
                let grouping = match self.tree.outline().grouping {
                    Grouping::ByScope => Grouping::FileOrder,
                    Grouping::FileOrder => Grouping::ByScope,
                };
                let opened = cx.session().opened().clone();
                cx.run(Regroup { opened, grouping });
            }
        }
    }

    pub(super) fn go_to(&mut self, place: Place, cx: &mut Context<'_>) {
        self.history.leave(self.tree.place());
        self.show(place, cx);
    }

    fn show(&mut self, place: Place, cx: &mut Context<'_>) {
        cx.take_focus(TREE);
        if let Some(item) = self.tree.outline().find(place) {
            self.tree.reveal(item, self.height(TREE, cx.view()));
        }
    }

    fn producers(&self, session: &Session) -> Vec<Place> {
        let model = session.model();
        match self.tree.place() {
            Place::Node(id) => Vec::from_iter(model.node(id).reads().filter_map(Place::definition)),
            Place::Output(value) => Vec::from_iter(Place::definition(model.value(value))),
            Place::Input(_) => Vec::from_iter(self.enclosing_node(session)),
            place if place.is_block() => {
                let outline = self.tree.outline();
                let within = outline.extent(self.tree.selected());
                let plumbing = &outline.structure.plumbing;
                let nodes = outline.nodes_within(within.start);
                let shown = nodes.filter(|&node| !plumbing.hides(node));
                let read = shown.flat_map(|node| plumbing.data_reads(model.node(node)));
                let mut sources = read.filter_map(|value| outline.item_of_source(value));
                let outside = sources.find(|source| !within.contains(source));
                Vec::from_iter(outside.map(|source| outline.place(source)))
            }
            _ => Vec::new(),
        }
    }

    fn consumers(&self, session: &Session) -> Vec<Place> {
        match self.tree.place() {
            Place::Output(_) => Vec::from_iter(self.enclosing_node(session)),

            place => edges::readers(place.values(session.model())),
        }
    }

    /// The node that holds the subgraph of the selected row, or the call of the function that it is
    /// in.
    fn enclosing_node(&self, session: &Session) -> Option<Place> {
        let shapes = session.shapes();
        self.tree.ancestry().skip(1).find_map(|place| match place {
            Place::Node(_) => Some(place),
            Place::Function(function) => {
                let call = shapes.inferred()?.call(shapes.shown_call(function)?)?;
                Some(Place::Node(call.node()))
            }
            _ => None,
        })
    }

    pub(super) fn follow_neighbour(&mut self, cx: &mut Context<'_>) {
        let around = self.neighbourhood(cx.model(), self.height(NEIGHBOURS, cx.view()));
        if let Some(place) = around.rows.get(self.neighbours.index).map(|row| row.place) {
            self.go_to(place, cx);
            cx.take_focus(NEIGHBOURS);
        }
    }

    fn go_to_problem_after(&mut self, here: Option<Subject>, cx: &mut Context<'_>) {
        let mut seen = HashSet::new();
        let session = cx.session();
        let run = session.current_run();
        let of_run = run.map_or(&[][..], |run| &run.problems);
        let problems = of_run.iter().chain(session.shapes().problems().iter());
        let nodes = problems.filter_map(Problem::node);
        let nodes: Vec<_> = nodes.filter(|&node| seen.insert(node)).collect();
        let here = nodes.iter().position(|&id| here == Some(Subject::Node(id)));
        match nodes.get(here.map_or(0, |here| (here + 1) % nodes.len())) {
            Some(&node) => self.go_to(Place::Node(node), cx),
            None => cx.notify("no shape conflict, baked axis or bad value"),
        }
    }

    /// Goes into the body of the function that `node` calls, with the shapes of that call.
    pub(super) fn enter_call(&mut self, node: NodeId, function: FunctionId, cx: &mut Context<'_>) {
        let shapes = cx.session().shapes();
        let outer = self.tree.function();
        let caller = outer.and_then(|outer| shapes.shown_call(outer));
        if let Some(call) = shapes.inferred().and_then(|all| all.call_at(caller, node)) {
            cx.change(Change::ShowCall(function, call));
        }
        self.go_to(Place::Function(function), cx);
        if !self.tree.is_open(self.tree.selected()) {
            self.tree.toggle(self.height(TREE, cx.view()));
        }
    }

    /// Goes from a function's body to the call whose shapes it shows.
    pub(super) fn leave_call(&mut self, cx: &mut Context<'_>) {
        let shapes = cx.session().shapes();
        let call = self
            .tree
            .function()
            .and_then(|function| shapes.inferred()?.call(shapes.shown_call(function)?));
        let main = self.tree.outline().place(self.tree.outline().main());
        self.go_to(call.map_or(main, |call| Place::Node(call.node())), cx);
    }

    fn next_call(&self, cx: &mut Context<'_>) {
        let next = self.tree.function().and_then(|function| {
            let (calls, showing) = cx.session().shapes().calls_of(function);
            let call = calls.get(showing + 1).or(calls.first())?;
            Some(Change::ShowCall(function, call.id))
        });
        match next {
            Some(change) => cx.change(change),
            None => cx.notify("the selection is in no function that is called"),
        }
    }
}
