//! The recursive walk.

use super::{Graph, Node};

/// One step of a [`Walk`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WalkEvent<'m> {
    /// The graph's nodes follow.
    Enter(Graph<'m>),
    /// A node. Its subgraphs follow, if they are entered.
    Node(Node<'m>),
    /// The graph has no more nodes.
    Exit(Graph<'m>),
}

enum Pending<'m> {
    Enter(Graph<'m>),
    /// The graph, and how many of its nodes have been visited.
    Inside(Graph<'m>, usize),
}

/// A depth-first walk: each node, then its subgraphs. Every graph, the first too, is entered and
/// left exactly once.
///
/// ```
/// use onnxtui::WalkEvent;
/// # let model = onnxtui::Loader::new().load_path("assets/tagger.onnx")?;
/// let graph = model.main_graph();
/// let entered = graph.walk().filter(|event| matches!(event, WalkEvent::Enter(_))).count();
/// assert_eq!(entered, 4); // the main graph, two branches and a loop's body
///
/// let outside_loops = graph.walk().reversed().enter_if(|node| node.op_type() != "Loop");
/// assert!(outside_loops.nodes().count() < graph.walk().nodes().count());
/// # Ok::<(), onnxtui::Error>(())
/// ```
pub struct Walk<'m> {
    stack: Vec<Pending<'m>>,
    reversed: bool,
    enters: Box<dyn FnMut(Node<'m>) -> bool + 'm>,
}

impl<'m> Walk<'m> {
    pub(super) fn new(graph: Graph<'m>) -> Self {
        Self {
            stack: vec![Pending::Enter(graph)],
            reversed: false,
            enters: Box::new(|_| true),
        }
    }

    /// Visits each graph's nodes, and each node's subgraphs, from last to first. A node still
    /// precedes its subgraphs.
    #[must_use]
    pub fn reversed(mut self) -> Self {
        self.reversed = true;
        self
    }

    /// Enters only the subgraphs of the nodes that `predicate` accepts. It is asked only about
    /// nodes that have some.
    #[must_use]
    pub fn enter_if(mut self, predicate: impl FnMut(Node<'m>) -> bool + 'm) -> Self {
        self.enters = Box::new(predicate);
        self
    }

    /// The nodes alone.
    pub fn nodes(self) -> impl Iterator<Item = Node<'m>> {
        self.filter_map(|event| match event {
            WalkEvent::Node(node) => Some(node),
            _ => None,
        })
    }
}

impl<'m> Iterator for Walk<'m> {
    type Item = WalkEvent<'m>;

    fn next(&mut self) -> Option<Self::Item> {
        let (graph, visited) = match self.stack.pop()? {
            Pending::Enter(graph) => {
                self.stack.push(Pending::Inside(graph, 0));
                return Some(WalkEvent::Enter(graph));
            }
            Pending::Inside(graph, visited) => (graph, visited),
        };
        let nodes = &graph.data().nodes;
        if visited == nodes.len() {
            return Some(WalkEvent::Exit(graph));
        }
        let position = if self.reversed {
            nodes.len() - 1 - visited
        } else {
            visited
        };
        let node = graph.model.node(nodes[position]);
        self.stack.push(Pending::Inside(graph, visited + 1));
        if node.subgraphs().next().is_some() && (self.enters)(node) {
            let first = self.stack.len();
            self.stack.extend(node.subgraphs().map(Pending::Enter));
            if !self.reversed {
                self.stack[first..].reverse();
            }
        }
        Some(WalkEvent::Node(node))
    }
}
