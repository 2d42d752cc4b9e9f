//! Jumps through the graph, with a history.

use super::layout::{Pane, Tab};
use super::state::Explorer;
use crate::inspect::outline::{Kind, Subject};
use crate::ir::{FunctionId, Node, NodeId, Value, ValueId, ValueKind};

const MAX_HISTORY: usize = 1000;

pub fn node_row(node: Node<'_>) -> Kind {
    Kind::Node {
        id: node.id(),
        from: 0,
    }
}

/// The row at which a value comes into being.
pub fn definition(value: Value<'_>) -> Option<Kind> {
    match value.kind() {
        ValueKind::Input => Some(Kind::Input(value.id())),
        ValueKind::Initializer => Some(Kind::Initializer(value.id())),
        _ => value.producer().map(|(node, _)| node_row(node)),
    }
}

impl Explorer {
    fn reveal(&mut self, kind: Kind) {
        self.tab = Tab::Graph;
        self.focus = Pane::Tree;
        if let Some(item) = self.tree.outline.find(kind) {
            self.tree.reveal(item, self.height(Pane::Tree));
        }
    }

    pub fn go_to(&mut self, kind: Kind) {
        let [back, forward] = &mut self.history;
        back.drain(..back.len().saturating_sub(MAX_HISTORY));
        back.push(self.tree.kind());
        forward.clear();
        self.reveal(kind);
    }

    pub fn go_to_node(&mut self, id: NodeId) {
        self.go_to(Kind::Node { id, from: 0 });
    }

    pub fn go_to_definition(&mut self, value: Value<'_>) {
        match definition(value).or_else(|| value.consumers().next().map(|(node, _)| node_row(node)))
        {
            Some(kind) => self.go_to(kind),
            None => self.go_to(Kind::Output(value.id())),
        }
    }

    pub fn step_history(&mut self, by: isize) {
        let from = usize::from(by > 0);
        match self.history[from].pop() {
            Some(kind) => {
                self.history[1 - from].push(self.tree.kind());
                self.reveal(kind);
            }
            None => self.notice = Some(format!("nothing to go {} to", ["back", "forward"][from])),
        }
    }

    pub fn listed_value(&self) -> Option<Value<'_>> {
        (self.values.index + 1 < self.model().value_id_count())
            .then(|| self.model().value(ValueId(self.values.index as u32 + 1)))
    }

    /// The node that holds the subgraph of the selected row, or the call of the function that it is in.
    fn enclosing_node(&self) -> Option<Kind> {
        let outline = &self.tree.outline;
        outline
            .ancestry(self.tree.selected())
            .skip(1)
            .find_map(|item| match outline.items[item].kind {
                kind @ Kind::Node { .. } => Some(kind),
                Kind::Function(function) => Some(Kind::Node {
                    id: self
                        .inferred
                        .as_ref()?
                        .shapes
                        .call(*self.calls.get(&function)?)?
                        .node(),
                    from: 0,
                }),
                _ => None,
            })
    }

    pub fn go_to_producer(&mut self) {
        let model = self.model();
        let mut places: Vec<_> = match self.tree.kind() {
            _ if self.tab == Tab::Values => self
                .listed_value()
                .and_then(definition)
                .into_iter()
                .collect(),
            Kind::Node { id, .. } => model.node(id).reads().filter_map(definition).collect(),
            Kind::Output(value) => definition(model.value(value)).into_iter().collect(),
            Kind::Input(_) => self.enclosing_node().into_iter().collect(),
            _ => Vec::new(),
        };
        // The data matters more than the weights and the shape arithmetic.
        places.sort_by_key(|&kind| self.tree.outline.is_plumbing(kind));
        self.go_to_first(&places, "producer");
    }

    pub fn go_to_consumer(&mut self) {
        let model = self.model();
        let values: Vec<_> = match self.tree.kind().subject() {
            _ if self.tab == Tab::Values => self.listed_value().into_iter().collect(),
            _ if matches!(self.tree.kind(), Kind::Output(_)) => {
                return self.go_to_first(self.enclosing_node().as_slice(), "consumer");
            }
            Some(Subject::Node(node)) => model.node(node).writes().collect(),
            Some(Subject::Value(value)) => vec![model.value(value)],
            None => Vec::new(),
        };
        let mut readers: Vec<_> = values
            .iter()
            .flat_map(|value| value.consumers())
            .map(|(node, _)| node)
            .collect();
        readers.dedup();
        readers.sort_by_key(|&node| self.tree.outline.is_plumbing(node_row(node)));
        let returned = values
            .iter()
            .filter(|value| value.is_output())
            .map(|value| Kind::Output(value.id()));
        self.go_to_first(
            &readers
                .into_iter()
                .map(node_row)
                .chain(returned)
                .collect::<Vec<_>>(),
            "consumer",
        );
    }

    fn go_to_first(&mut self, places: &[Kind], noun: &str) {
        self.notice = match places.len() {
            0 => Some(format!("no {noun}")),
            1 => None,
            count => Some(format!(
                "first of {count} {noun}s; [ goes back, where Tab lists them"
            )),
        };
        if let Some(&first) = places.first() {
            self.go_to(first);
        }
    }

    pub fn centre_neighbours(&mut self) {
        let height = self.height(Pane::Neighbours);
        let (rows, centre) = self.neighbours(height);
        let mut cursor = super::cursor::Cursor::default();
        cursor.jump(centre, rows.len(), height);
        self.neighbours_cursor = cursor;
    }

    pub fn follow_neighbour(&mut self) {
        if let Some(kind) = self
            .neighbours(self.height(Pane::Neighbours))
            .0
            .get(self.neighbours_cursor.index)
            .map(|row| row.kind)
        {
            self.go_to(kind);
            self.focus = Pane::Neighbours;
        }
    }

    pub fn go_to_problem(&mut self) {
        let mut nodes: Vec<_> = self
            .problems()
            .iter()
            .filter_map(|problem| problem.node())
            .collect();
        let mut seen = hashbrown::HashSet::new();
        nodes.retain(|&node| seen.insert(node));
        let here = nodes.iter().position(|&node| {
            self.focus != Pane::Axes && self.tree.kind().subject() == Some(Subject::Node(node))
        });
        match nodes.get(here.map_or(0, |here| (here + 1) % nodes.len())) {
            Some(&node) => self.go_to_node(node),
            None => self.notice = Some("no shape conflict or baked axis".into()),
        }
    }

    pub fn selected_function(&self) -> Option<FunctionId> {
        let outline = &self.tree.outline;
        outline.ancestry(self.tree.selected()).find_map(|item| {
            if let Kind::Function(id) = outline.items[item].kind {
                Some(id)
            } else {
                None
            }
        })
    }

    /// The call whose shapes the selected row shows.
    pub fn selected_call(&self) -> Option<crate::shape::CallId> {
        self.calls.get(&self.selected_function()?).copied()
    }

    /// Goes into the body of the function that `node` calls, with the shapes of that call.
    pub fn enter_call(&mut self, node: NodeId, function: FunctionId) {
        let caller = self.selected_call();
        if let Some(call) = self
            .inferred
            .as_ref()
            .and_then(|inferred| inferred.shapes.call_at(caller, node))
        {
            self.calls.insert(function, call);
        }
        self.go_to(Kind::Function(function));
        if !self.tree.is_open(self.tree.selected()) {
            self.tree.toggle(self.height(Pane::Tree));
        }
    }

    /// The calls of a function, and which of them is showing.
    pub fn calls_of(&self, function: FunctionId) -> (Vec<crate::shape::CallShapes<'_>>, usize) {
        let calls: Vec<_> = self
            .inferred
            .iter()
            .flat_map(|inferred| inferred.shapes.calls())
            .filter(|call| call.function() == function)
            .collect();
        let showing = calls
            .iter()
            .position(|call| Some(&call.id) == self.calls.get(&function));
        (calls, showing.unwrap_or(0))
    }

    pub fn next_call(&mut self) {
        let next = self.selected_function().and_then(|function| {
            let (calls, showing) = self.calls_of(function);
            Some((function, calls.get(showing + 1).or(calls.first())?.id))
        });
        match next {
            Some((function, call)) => drop(self.calls.insert(function, call)),
            None => self.notice = Some("the selection is in no function that is called".into()),
        }
    }
}
