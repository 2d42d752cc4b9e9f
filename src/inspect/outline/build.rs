//! Lists a model's rows: its nodes by scope, with repeats and similar inputs gathered.

use std::hash::{BuildHasher, Hasher};
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap, HashSet};

use super::chains::{self, ChainPolicy};
use super::runs::{self, Run, numbered};
use super::{Chain, Grouping, Item, Outline, Place, Repeats, Section, Side, calls};
use crate::inspect::structure::{Resampling, ScopeId, Structure, hash_operation};
use crate::ir::{Graph, Model, Node, NodeId, Value};
use crate::ops::Property;

/// A smaller graph fits on a screen as it is.
const MIN_NODES_FOR_CHAINS: usize = 40;

pub fn outline(model: &Model, structure: Arc<Structure>, grouping: Grouping) -> Outline {
    let outline = Outline {
        grouping,
        structure: structure.clone(),
        items: Vec::new(),
        node_items: vec![0; model.node_id_count()],
        input_items: HashMap::new(),
        gutters: HashMap::new(),
    };
    let mut builder = Builder {
        outline,
        model,
        structure: &structure,
        contents: contents(model, &structure),
        parent: None,
        hasher: DefaultHashBuilder::default(),
    };
    let main = model.main_graph();

    builder.ports(Section::Inputs, Side::Inputs, main.inputs().collect());
    let nodes = Place::Section(Section::Nodes, main.walk().nodes().count() as u32);
    builder.add(nodes, |builder| builder.nodes(main));
    builder.ports(Section::Outputs, Side::Outputs, main.outputs().collect());
    if let count @ 1.. = model.functions().len() {
        let functions = Place::Section(Section::Functions, count as u32);
        builder.add(functions, Builder::functions);
    }
    builder.initializers(main);
    let entries = (0..model.metadata().count() as u32).map(Some);
    let entries = [None].into_iter().chain(entries).map(Place::Metadata);
    builder.section(Section::Metadata, entries);
    builder.outline
}

/// What a scope holds, with all below it.
#[derive(Clone, Copy, Default)]
struct Content {
    nodes: usize,
    shown: usize,
    last: Option<Rank>,
}

/// Orders nodes, so that the greatest represents their scope: a shown one, and then the later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_shown: bool,
    /// The node does more than quantise a result for the next layer.
    is_own: bool,
    order: (u32, u32),
    node: NodeId,
}

impl Rank {
    fn of(node: Node<'_>, structure: &Structure) -> Self {
        let id = node.id();
        Self {
            is_shown: !structure.plumbing.hides(id),
            is_own: !node.is(Property::Quantises),
            order: structure.reading_order(id),
            node: id,
        }
    }
}

/// By scope.
fn contents(model: &Model, structure: &Structure) -> Vec<Content> {
    let scopes = &structure.scopes;
    let mut contents = vec![Content::default(); scopes.ids().len()];
    for id in scopes.ids().rev() {
        let of_node = |&node: &NodeId| {
            let rank = Rank::of(model.node(node), structure);
            Content {
                nodes: 1,
                shown: rank.is_shown.into(),
                last: Some(rank),
            }
        };
        let children = scopes[id].children.iter();
        let below = children.map(|child| contents[child.index()]);
        let sum = |a: Content, b: Content| Content {
            nodes: a.nodes + b.nodes,
            shown: a.shown + b.shown,
            last: a.last.max(b.last),
        };
        let own = scopes[id].nodes.iter().map(of_node);
        contents[id.index()] = own.chain(below).fold(Content::default(), sum);
    }
    contents
}

/// One row of a scope: a node, or a scope that ends with that node.
#[derive(Clone, Copy)]
struct Member {
    scope: Option<ScopeId>,
    last: Rank,
}

/// Rows with equal keys repeat each other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'s> {
    Node(u64),
    Scope {
        like: ScopeId,
        stem: Option<&'s str>,
    },
}

struct Builder<'m> {
    outline: Outline,
    model: &'m Model,
    structure: &'m Structure,
    contents: Vec<Content>,
    parent: Option<u32>,
    hasher: DefaultHashBuilder,
}

impl<'m> Builder<'m> {
    fn add(&mut self, place: Place, add_children: impl FnOnce(&mut Self)) {
        let index = self.outline.items.len();
        let parent = self.parent.replace(index as u32);
        let is_shown_node = matches!(place, Place::Node(id) if !self.structure.plumbing.hides(id));
        self.outline.items.push(Item {
            place,
            parent,
            end: 0,
            shown_nodes: is_shown_node.into(),
            plumbing: false,
            differs: false,
        });
        match place {
            Place::Node(id) => self.outline.node_items[id.index()] = index as u32,
            Place::Input(id) => _ = self.outline.input_items.insert(id, index as u32),
            _ => {}
        }
        add_children(self);
        self.parent = parent;

        let items = &mut self.outline.items;
        let shown_nodes = items[index].shown_nodes;
        items[index].end = items.len() as u32;
        items[index].plumbing = shown_nodes == 0 && place.last_node().is_some();
        if let Some(parent) = parent {
            items[parent as usize].shown_nodes += shown_nodes;
        }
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

    /// A group stands where its first member would.
    fn ports(&mut self, section: Section, side: Side, values: Vec<Value<'_>>) {
        let groups = side.groups(self.structure);
        let numbered_members = groups
            .iter()
            .zip(0..)
            .flat_map(|(group, index)| group.members.iter().map(move |&id| (id, index)));
        let group_of: HashMap<_, u32> = numbered_members.collect();
        let mut listed = HashSet::new();
        self.add(Place::Section(section, values.len() as u32), |builder| {
            for value in values {
                match group_of.get(&value.id()) {
                    Some(&index) if listed.insert(index) => {
                        let members = groups[index as usize].members.iter();
                        let places = members.map(|&id| side.place(id));
                        builder.add(Place::Group(side, index), |builder| builder.leaves(places))
                    }
                    Some(_) => {}
                    None => builder.leaves([side.place(value.id())]),
                }
            }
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
            let places = graph.initializers().map(|it| Place::Initializer(it.id()));
            self.section(Section::Initializers, places);
        }
    }

    fn graph(&mut self, graph: Graph<'m>) {
        self.leaves(graph.inputs().map(|input| Place::Input(input.id())));
        self.nodes(graph);
        self.leaves(graph.outputs().map(|output| Place::Output(output.id())));
        self.initializers(graph);
    }

    fn nodes(&mut self, graph: Graph<'m>) {
        match self.outline.grouping {
            Grouping::FileOrder => graph.nodes().for_each(|node| self.node(node.id())),
            Grouping::ByScope => {
                let mut members = Vec::new();
                self.gather(ScopeId::root(graph.id()), &mut members);
                self.members(members);
            }
        }
    }

    fn node(&mut self, id: NodeId) {
        self.add(Place::Node(id), |builder| {
            for graph in builder.model.node(id).subgraphs() {
                builder.add(Place::Graph(graph.id()), |builder| builder.graph(graph));
            }
        });
    }

    /// A scope around one node is not worth a row, and one that is called twice cannot stand in one
    /// place. Their nodes take their names instead.
    fn gather(&self, scope: ScopeId, members: &mut Vec<Member>) {
        let scope = &self.structure.scopes[scope];
        members.extend(scope.nodes.iter().map(|&node| Member {
            scope: None,
            last: Rank::of(self.model.node(node), self.structure),
        }));
        for &child in &scope.children {
            match self.contents[child.index()] {
                Content { shown: 1, .. } | Content { nodes: 1, .. } => self.gather(child, members),
                _ if calls::is_called_again(child, self.model, self.structure) => {
                    self.gather(child, members)
                }
                Content { last, .. } => members.extend(last.map(|last| Member {
                    scope: Some(child),
                    last,
                })),
            }
        }
    }

    /// A scope that shows nothing but one other scope shares its row.
    fn scope(&mut self, mut id: ScopeId, last: NodeId) {
        let mut members = Vec::new();
        loop {
            let from = members.len();
            self.gather(id, &mut members);
            let mut shown = (from..members.len()).filter(|&at| members[at].last.is_shown);
            let (Some(only), None) = (shown.next(), shown.next()) else {
                break;
            };
            let Some(inner) = members[only].scope else {
                break;
            };
            members.swap_remove(only);
            id = inner;
        }
        self.add(Place::Scope { id, last }, |builder| {
            builder.members(members)
        });
    }

    /// A scope stands where its last node would. Its first may be one that an exporter has hoisted.
    fn members(&mut self, mut members: Vec<Member>) {
        members.sort_by_key(|member| member.last.order);
        let policy = self.policy(&members);
        let mut scopes = members.iter().filter_map(|member| member.scope);
        if !scopes.any(|scope| self.structure.scopes[scope].same_as.is_some()) {
            return self.each(&members, policy);
        }
        let shown: Vec<_> = (0..members.len())
            .filter(|&at| members[at].last.is_shown)
            .collect();
        let keys: Vec<_> = shown.iter().map(|&at| self.key(members[at])).collect();
        let is_numbered = |row: usize| matches!(keys[row], Key::Scope { stem: Some(_), .. });
        // A Resize and the skip that joins it belong to the layer after them.
        let resamples =
            |row: usize| Resampling::of(self.model.node(members[shown[row]].last.node)).is_some();
        let runs = runs::find(&keys, is_numbered, resamples);
        let rows = ScopeRows {
            members: &members,
            shown: &shown,
        };

        let first_item = self.outline.items.len();
        let mut done = 0;
        for &run in &runs {
            let within = rows.members_of(run);
            self.each(&members[done..within.start], policy);
            self.repeats(rows, run, run.rest());
            done = within.end;
        }
        self.each(&members[done..], policy);
        let repeated = runs.iter().map(|run| keys[run.anchor]).collect();
        // Inferred scopes are numbered alike for want of names, and not because they should be alike.
        if !self.structure.scopes.are_inferred() {
            self.mark_outliers(first_item, repeated);
        }
    }

    fn each(&mut self, mut members: &[Member], policy: ChainPolicy) {
        while let Some(&member) = members.first() {
            let (own, rest) = members.split_at(self.chain_length(members, policy).unwrap_or(1));
            members = rest;
            match (member.scope, own) {
                (Some(scope), _) => self.scope(scope, member.last.node),
                (None, [first, .., last]) => {
                    let chain = Chain {
                        first: first.last.node,
                        last: last.last.node,
                    };
                    self.add(Place::Chain(chain), |builder| {
                        own.iter().for_each(|member| builder.node(member.last.node))
                    });
                }
                (None, _) => self.node(member.last.node),
            }
        }
    }

    /// How many of the first members make a chain, with the plumbing among them.
    fn chain_length(&self, members: &[Member], policy: ChainPolicy) -> Option<usize> {
        if !members.first()?.last.is_shown {
            return None;
        }
        let numbered = members.iter().enumerate();
        let nodes = numbered.take_while(|(_, member)| member.scope.is_none());
        let mut shown = nodes.filter(|(_, member)| member.last.is_shown);
        let nodes = shown.clone().map(|(_, it)| self.model.node(it.last.node));
        let (last, _) = shown.nth(chains::length(nodes, policy, &self.structure.plumbing)? - 1)?;
        Some(last + 1)
    }

    /// Only where much of the graph lies in the members' scopes are the nodes between them minor.
    fn policy(&self, members: &[Member]) -> ChainPolicy {
        let shown = |scope: ScopeId| self.contents[scope.index()].shown;
        let mut scopes = members.iter().filter_map(|member| member.scope).peekable();
        let Some(&first) = scopes.peek() else {
            return ChainPolicy::Nothing;
        };
        let whole = shown(ScopeId::root(self.structure.scopes[first].graph));
        if 3 * scopes.map(shown).sum::<usize>() > whole && whole >= MIN_NODES_FOR_CHAINS {
            return ChainPolicy::MinorNodes;
        }
        ChainPolicy::Nothing
    }

    fn key(&self, member: Member) -> Key<'m> {
        match member.scope {
            Some(scope) => self.key_of_scope(scope),
            None => {
                let mut hasher = self.hasher.build_hasher();
                hash_operation(self.model.node(member.last.node), &mut hasher);
                Key::Node(hasher.finish())
            }
        }
    }

    fn key_of_scope(&self, id: ScopeId) -> Key<'m> {
        let scope = &self.structure.scopes[id];
        Key::Scope {
            like: scope.same_as.unwrap_or(id),
            stem: numbered(&scope.name).map(|name| name.stem),
        }
    }

    /// The first repeat has rows of its own and the rest share one, so that opening a run shows an
    /// example and not a wall.
    fn repeats(&mut self, rows: ScopeRows<'_>, run: Run, rest: Option<Run>) {
        let within = rows.members_of(run);
        let scope_at = |row: usize| rows.members[rows.shown[row]].scope;
        let Some((first, end)) = scope_at(run.anchor).zip(scope_at(run.last_anchor())) else {
            return self.each(&rows.members[within], ChainPolicy::Nothing);
        };
        let last = rows.members[within.end - 1].last.node;
        let repeats = Repeats {
            first,
            end,
            count: run.count as u32,
            last,
        };
        let own_end = rest.map_or(within.end, |rest| rows.members_of(rest).start);
        self.add(Place::Repeats(repeats), |builder| {
            builder.each(&rows.members[within.start..own_end], ChainPolicy::Nothing);
            if let Some(rest) = rest {
                builder.repeats(rows, rest, None);
            }
        });
    }

    /// Marks the siblings from `first_item` on that are named like a run, and are like none.
    fn mark_outliers(&mut self, first_item: usize, repeated: HashSet<Key<'m>>) {
        let stem = |key: &Key<'m>| match *key {
            Key::Scope { stem, .. } => stem,
            Key::Node(_) => None,
        };
        let stems: HashSet<_> = repeated.iter().filter_map(stem).collect();
        let parent = self.parent.map(|parent| parent as usize);
        let depth = parent.map_or(0, |parent| self.outline.scope_depth(parent)) + 1;
        let scopes = &self.structure.scopes;
        let siblings = Vec::from_iter(self.outline.siblings(first_item..self.outline.items.len()));
        for item in siblings {
            if let Place::Scope { id, .. } = self.outline.place(item)
                && let Some(outer) = scopes
                    .ancestry(id)
                    .find(|&outer| scopes[outer].depth == depth)
            {
                let key = self.key_of_scope(outer);
                self.outline.items[item].differs =
                    !repeated.contains(&key) && stem(&key).is_some_and(|stem| stems.contains(stem));
            }
        }
    }
}

/// The rows of one scope. Runs are counted in the shown ones.
#[derive(Clone, Copy)]
struct ScopeRows<'a> {
    members: &'a [Member],
    shown: &'a [usize],
}

impl ScopeRows<'_> {
    fn members_of(self, run: Run) -> std::ops::Range<usize> {
        self.shown[run.start]..self.shown[run.rows().end - 1] + 1
    }
}
