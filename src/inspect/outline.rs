//! The whole tree as one list in reading order. It never changes; folding only picks from it.

use std::hash::BuildHasher;

use hashbrown::HashMap;

use crate::ir::{FunctionId, Graph, GraphId, Model, Node, NodeId, Value, ValueId};

/// Scopes nest no deeper than this within one graph.
const MAX_SCOPE_DEPTH: usize = 16;
/// A scope with fewer nodes is not worth a row: its nodes keep its name in front instead.
const MIN_SCOPE_NODES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    ByScope,
    FileOrder,
}

/// What a search or a jump can land on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Node(NodeId),
    Value(ValueId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Metadata,
    Inputs,
    Nodes,
    Outputs,
    Functions,
    Initializers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Section(Section, u32),
    Metadata(u32),
    Input(ValueId),
    Output(ValueId),
    Initializer(ValueId),
    /// The label is shown from byte `from` on.
    Node {
        id: NodeId,
        from: u32,
    },
    /// Its name is `from..to` of the label of `last`, the last of its nodes.
    Scope {
        last: NodeId,
        from: u32,
        to: u32,
        nodes: u32,
    },
    Graph(GraphId),
    Function(FunctionId),
}

impl Kind {
    /// A row's name within its parent.
    pub fn short_name(self, model: &Model) -> &str {
        match self {
            Self::Section(section, _) => match section {
                Section::Metadata => "metadata",
                Section::Inputs => "inputs",
                Section::Nodes => "nodes",
                Section::Outputs => "outputs",
                Section::Functions => "functions",
                Section::Initializers => "initializers",
            },
            Self::Metadata(index) => index
                .checked_sub(1)
                .and_then(|index| model.metadata().nth(index as usize))
                .map_or("opsets", |(key, _)| key),
            Self::Input(value) | Self::Output(value) | Self::Initializer(value) => {
                model.value(value).name()
            }
            Self::Node { id, from } => &model.node(id).label()[from as usize..],
            Self::Scope { last, from, to, .. } => {
                model.node(last).label()[from as usize..to as usize].trim_matches('/')
            }
            Self::Graph(graph) => model.graph(graph).role(),
            Self::Function(function) => model.function(function).label(),
        }
    }

    pub fn subject(self) -> Option<Subject> {
        match self {
            Self::Node { id, .. } => Some(Subject::Node(id)),
            Self::Input(id) | Self::Output(id) | Self::Initializer(id) => Some(Subject::Value(id)),
            _ => None,
        }
    }
}

pub struct Item {
    pub kind: Kind,
    pub parent: Option<u32>,
    /// One past its last descendant.
    pub end: u32,
    pub depth: u16,
    /// It holds only constants and shape arithmetic.
    pub plumbing: bool,
}

pub struct Outline {
    pub grouping: Grouping,
    pub items: Vec<Item>,
    node_items: Vec<u32>,
}

struct Builder<'m> {
    outline: Outline,
    model: &'m Model,
    parent: Option<u32>,
    plumbing: Vec<bool>,
}

/// By node: whether it computes only from constants and shapes.
fn plumbing(model: &Model) -> Vec<bool> {
    let mut plumbing = vec![false; model.node_id_count()];
    for node in model.roots().flat_map(|root| root.walk().nodes()) {
        let is_plumbing = |value: Value<'_>| match value.producer() {
            Some((producer, _)) => plumbing[producer.id().index()],
            None => value
                .tensor()
                .is_some_and(|tensor| tensor.element_count().is_some_and(|count| count <= 8)),
        };
        let follows = node.reads().next().is_some()
            && node.reads().all(is_plumbing)
            && node.subgraphs().next().is_none();
        plumbing[node.id().index()] = follows
            || node.domain().is_empty() && matches!(node.op_type(), "Constant" | "Shape" | "Size");
    }
    plumbing
}

/// The part of `label` from `from` up to the next `/`, and where the rest begins. `None` for the last part.
fn component(label: &str, from: usize) -> Option<(&str, usize)> {
    let rest = label[from..].trim_start_matches('/');
    let (name, after) = rest
        .split_once('/')
        .filter(|(_, after)| !after.trim_start_matches('/').is_empty())?;
    Some((name, label.len() - after.len()))
}

impl Outline {
    pub fn new(model: &Model, grouping: Grouping) -> Self {
        let outline = Self {
            grouping,
            items: Vec::new(),
            node_items: vec![0; model.node_id_count()],
        };
        let mut builder = Builder {
            outline,
            model,
            parent: None,
            plumbing: plumbing(model),
        };
        let main = model.main_graph();
        builder.section(
            Section::Metadata,
            (0..=model.metadata().count() as u32).map(Kind::Metadata),
        );
        builder.section(
            Section::Inputs,
            main.inputs().map(|input| Kind::Input(input.id())),
        );
        builder.add(
            Kind::Section(Section::Nodes, main.nodes().len() as u32),
            |builder| builder.nodes(main),
        );
        builder.section(
            Section::Outputs,
            main.outputs().map(|output| Kind::Output(output.id())),
        );
        if model.functions().len() > 0 {
            builder.add(
                Kind::Section(Section::Functions, model.functions().len() as u32),
                |builder| {
                    for function in model.functions() {
                        builder.add(Kind::Function(function.id()), |builder| {
                            builder.graph(function.body());
                        });
                    }
                },
            );
        }
        builder.initializers(main);
        builder.outline
    }

    /// The item itself, then its parent, and so on.
    pub fn ancestry(&self, item: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(item), |&item| {
            self.items[item].parent.map(|parent| parent as usize)
        })
    }

    /// The item's nodes, without those in their subgraphs.
    pub fn nodes_within(&self, item: usize) -> impl Iterator<Item = NodeId> {
        let node = |item: usize| {
            if let Kind::Node { id, .. } = self.items[item].kind {
                Some(id)
            } else {
                None
            }
        };
        let next = move |&at: &usize| {
            Some(if node(at).is_some() {
                self.items[at].end as usize
            } else {
                at + 1
            })
            .filter(|&next| next < self.items[item].end as usize)
        };
        std::iter::successors(Some(item), next).filter_map(node)
    }

    /// For each item, a hash of the names on the way to it, which other versions of the model share.
    pub fn paths(&self, model: &Model, hasher: &impl BuildHasher) -> Vec<u64> {
        let mut paths: Vec<u64> = Vec::with_capacity(self.items.len());
        for item in &self.items {
            let parent = item.parent.map(|parent| paths[parent as usize]);
            paths.push(hasher.hash_one((
                parent,
                std::mem::discriminant(&item.kind),
                item.kind.short_name(model),
            )));
        }
        paths
    }

    pub fn has_children(&self, item: usize) -> bool {
        self.items[item].end as usize > item + 1
    }

    pub fn item_of_node(&self, node: NodeId) -> usize {
        self.node_items[node.index()] as usize
    }

    /// Whether the row is a weight or a node that only computes constants and shapes.
    pub fn is_plumbing(&self, kind: Kind) -> bool {
        match kind {
            Kind::Node { id, .. } => self.items[self.item_of_node(id)].plumbing,
            kind => matches!(kind, Kind::Initializer(_)),
        }
    }

    pub fn find(&self, kind: Kind) -> Option<usize> {
        match kind {
            Kind::Node { id, .. } | Kind::Scope { last: id, .. } => Some(self.item_of_node(id)),
            _ => self.items.iter().position(|item| item.kind == kind),
        }
    }
}

impl<'m> Builder<'m> {
    fn add(&mut self, kind: Kind, children: impl FnOnce(&mut Self)) {
        let index = self.outline.items.len();
        let parent = self.parent;
        let depth = parent.map_or(0, |parent| self.outline.items[parent as usize].depth + 1);
        self.outline.items.push(Item {
            kind,
            parent,
            end: 0,
            depth,
            plumbing: false,
        });
        self.parent = Some(index as u32);
        children(self);
        self.parent = parent;
        let items = &mut self.outline.items;
        items[index].end = items.len() as u32;
        items[index].plumbing = match kind {
            Kind::Node { id, .. } => self.plumbing[id.index()],
            Kind::Scope { .. } => items[index + 1..].iter().all(|item| item.plumbing),
            _ => false,
        };
    }

    fn leaves(&mut self, kinds: impl Iterator<Item = Kind>) {
        for kind in kinds {
            self.add(kind, |_| {});
        }
    }

    fn section(&mut self, section: Section, kinds: impl Iterator<Item = Kind>) {
        let kinds: Vec<_> = kinds.collect();
        self.add(Kind::Section(section, kinds.len() as u32), |builder| {
            builder.leaves(kinds.into_iter());
        });
    }

    fn initializers(&mut self, graph: Graph<'m>) {
        if graph.initializers().len() > 0 {
            self.section(
                Section::Initializers,
                graph
                    .initializers()
                    .map(|value| Kind::Initializer(value.id())),
            );
        }
    }

    fn graph(&mut self, graph: Graph<'m>) {
        self.leaves(graph.inputs().map(|input| Kind::Input(input.id())));
        self.nodes(graph);
        self.leaves(graph.outputs().map(|output| Kind::Output(output.id())));
        self.initializers(graph);
    }

    fn nodes(&mut self, graph: Graph<'m>) {
        let nodes: Vec<_> = graph
            .walk()
            .enter_if(|_| false)
            .nodes()
            .map(|node| (node.id(), 0))
            .collect();
        self.scopes(
            &nodes,
            if self.outline.grouping == Grouping::ByScope {
                MAX_SCOPE_DEPTH
            } else {
                0
            },
        );
    }

    fn node(&mut self, node: Node<'m>, from: u32) {
        self.outline.node_items[node.id().index()] = self.outline.items.len() as u32;
        self.add(
            Kind::Node {
                id: node.id(),
                from,
            },
            |builder| {
                for graph in node.subgraphs() {
                    builder.add(Kind::Graph(graph.id()), |builder| builder.graph(graph));
                }
            },
        );
    }

    /// Each node comes with the length of the part of its label that the enclosing scopes have used.
    fn scopes(&mut self, nodes: &[(NodeId, u32)], levels: usize) {
        let model = self.model;
        let next = |&(id, from): &(NodeId, u32)| {
            component(model.node(id).label(), from as usize).filter(|_| levels > 0)
        };
        let mut groups = HashMap::<_, Vec<_>>::new();
        for (name, node) in nodes.iter().filter_map(|node| Some((next(node)?.0, *node))) {
            groups.entry(name).or_default().push(node);
        }
        for node @ &(id, from) in nodes {
            let Some(members) = next(node)
                .and_then(|(name, _)| groups.get_mut(name))
                .filter(|members| !(1..MIN_SCOPE_NODES).contains(&members.len()))
            else {
                self.node(model.node(id), from);
                continue;
            };
            let mut members = std::mem::take(members);
            let Some(&(last, from)) = members.last() else {
                continue;
            };
            // A scope that holds nothing but one other scope shares its row.
            let mut to = from;
            while next(&members[0]).is_some_and(|(name, _)| {
                members
                    .iter()
                    .all(|member| next(member).is_some_and(|(other, _)| other == name))
            }) {
                for member in &mut members {
                    member.1 = next(member).map_or(member.1, |(_, rest)| rest as u32);
                    to = member.1;
                }
            }
            self.add(
                Kind::Scope {
                    last,
                    from,
                    to,
                    nodes: members.len() as u32,
                },
                |builder| builder.scopes(&members, levels - 1),
            );
        }
    }
}
