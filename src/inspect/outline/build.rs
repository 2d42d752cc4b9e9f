//! Lists a model's rows, and groups its nodes by the scopes in their labels.

use hashbrown::HashMap;

use super::{Grouping, Item, Outline, Place, Section, plumbing};
use crate::ir::{Graph, Model, NodeId, scopes};

/// Scopes nest no deeper than this within one graph.
const MAX_SCOPE_DEPTH: usize = 16;
/// A scope with fewer nodes is not worth a row: its nodes keep its name in front instead.
const MIN_SCOPE_NODES: usize = 3;

pub fn outline(model: &Model, grouping: Grouping) -> Outline {
    let outline = Outline {
        grouping,
        items: Vec::new(),
        node_items: vec![0; model.node_id_count()],
    };
    let mut builder = Builder {
        outline,
        model,
        parent: None,
        plumbing: plumbing::find(model),
    };
    let main = model.main_graph();

    let entries = (0..model.metadata().count() as u32).map(Some);
    builder.section(
        Section::Metadata,
        [None].into_iter().chain(entries).map(Place::Metadata),
    );
    builder.section(Section::Inputs, inputs(main));
    builder.add(
        Place::Section(Section::Nodes, main.nodes().len() as u32),
        |builder| builder.nodes(main),
    );
    builder.section(Section::Outputs, outputs(main));
    if let count @ 1.. = model.functions().len() {
        builder.add(
            Place::Section(Section::Functions, count as u32),
            Builder::functions,
        );
    }
    builder.initializers(main);
    builder.outline
}

fn inputs(graph: Graph<'_>) -> impl Iterator<Item = Place> {
    graph.inputs().map(|input| Place::Input(input.id()))
}

fn outputs(graph: Graph<'_>) -> impl Iterator<Item = Place> {
    graph.outputs().map(|output| Place::Output(output.id()))
}

/// A node on its way into its groups.
#[derive(Clone, Copy)]
struct Member {
    id: NodeId,
    /// The length of the part of its label that the enclosing scopes have used.
    from: u32,
}

struct Builder<'m> {
    outline: Outline,
    model: &'m Model,
    parent: Option<u32>,
    plumbing: Vec<bool>,
}

impl<'m> Builder<'m> {
    fn add(&mut self, place: Place, add_children: impl FnOnce(&mut Self)) {
        let index = self.outline.items.len();
        let parent = self.parent.replace(index as u32);
        let depth = parent.map_or(0, |parent| self.outline.items[parent as usize].depth + 1);
        self.outline.items.push(Item {
            place,
            parent,
            end: 0,
            depth,
            plumbing: false,
        });
        add_children(self);
        self.parent = parent;

        let items = &mut self.outline.items;
        items[index].end = items.len() as u32;
        items[index].plumbing = match place {
            Place::Node { id, .. } => self.plumbing[id.index()],
            Place::Scope { .. } => items[index + 1..].iter().all(|item| item.plumbing),
            _ => false,
        };
    }

    fn leaves(&mut self, places: impl IntoIterator<Item = Place>) {
        for place in places {
            self.add(place, |_| {});
        }
    }

    fn section(&mut self, section: Section, places: impl Iterator<Item = Place>) {
        let places: Vec<_> = places.collect();
        self.add(Place::Section(section, places.len() as u32), |builder| {
            builder.leaves(places)
        });
    }

    fn functions(&mut self) {
        for function in self.model.functions() {
            self.add(Place::Function(function.id()), |builder| {
                builder.graph(function.body())
            });
        }
    }

    fn initializers(&mut self, graph: Graph<'m>) {
        if graph.initializers().len() > 0 {
            self.section(
                Section::Initializers,
                graph
                    .initializers()
                    .map(|value| Place::Initializer(value.id())),
            );
        }
    }

    fn graph(&mut self, graph: Graph<'m>) {
        self.leaves(inputs(graph));
        self.nodes(graph);
        self.leaves(outputs(graph));
        self.initializers(graph);
    }

    fn nodes(&mut self, graph: Graph<'m>) {
        let members: Vec<_> = graph
            .nodes()
            .map(|node| Member {
                id: node.id(),
                from: 0,
            })
            .collect();
        let levels = match self.outline.grouping {
            Grouping::ByScope => MAX_SCOPE_DEPTH,
            Grouping::FileOrder => 0,
        };
        self.members(&members, levels);
    }

    fn node(&mut self, Member { id, from }: Member) {
        self.outline.node_items[id.index()] = self.outline.items.len() as u32;
        self.add(Place::Node { id, from }, |builder| {
            for graph in builder.model.node(id).subgraphs() {
                builder.add(Place::Graph(graph.id()), |builder| builder.graph(graph));
            }
        });
    }

    /// The name of the member's next scope, and the member once it is inside that.
    fn next_scope(&self, member: Member) -> Option<(&'m str, Member)> {
        let label = self.model.node(member.id).label();
        // A row needs a name of its own.
        let scope = scopes(label, member.from as usize).find(|scope| !scope.is_bare)?;
        Some((
            scope.name,
            Member {
                from: scope.end() as u32,
                ..member
            },
        ))
    }

    /// A scope stands where its first node would.
    fn members(&mut self, members: &[Member], levels: usize) {
        let mut groups = HashMap::<_, Vec<_>>::new();
        for &member in members.iter().filter(|_| levels > 0) {
            if let Some((name, _)) = self.next_scope(member) {
                groups.entry(name).or_default().push(member);
            }
        }
        groups.retain(|_, inside| inside.len() >= MIN_SCOPE_NODES);
        for &member in members {
            match self
                .next_scope(member)
                .and_then(|(name, _)| groups.get_mut(name))
            {
                Some(inside) => self.scope(std::mem::take(inside), levels - 1),
                None => self.node(member),
            }
        }
    }

    fn scope(&mut self, mut members: Vec<Member>, levels: usize) {
        let Some(&Member { id: last, from }) = members.last() else {
            return;
        };
        // A scope that holds nothing but one other scope shares its row.
        while let Some(inside) = self.in_common_scope(&members) {
            members = inside;
        }
        let to = members.last().map_or(from, |member| member.from);
        let place = Place::Scope {
            last,
            from,
            to,
            nodes: members.len() as u32,
        };
        self.add(place, |builder| builder.members(&members, levels));
    }

    /// The members one level further in, if they all go into the same scope.
    fn in_common_scope(&self, members: &[Member]) -> Option<Vec<Member>> {
        let (common, _) = self.next_scope(*members.first()?)?;
        let inside = |&member| {
            self.next_scope(member)
                .filter(|&(name, _)| name == common)
                .map(|(_, inside)| inside)
        };
        members.iter().map(inside).collect()
    }
}
