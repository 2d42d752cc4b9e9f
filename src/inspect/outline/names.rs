//! What the items of an outline are called.

use std::borrow::Cow;
use std::hash::BuildHasher;

use super::chains::is_round_trip;
use super::runs::numbered;
use super::{Chain, Grouping, Outline, Place, Repeats};
use crate::base::text::join;
use crate::inspect::structure::ScopeId;
use crate::ir::Model;

impl Outline {
    /// The item's name within its parent.
    pub fn name<'a>(&'a self, item: usize, model: &'a Model) -> Cow<'a, str> {
        match self.place(item) {
            Place::Section(section, _) => section.name().into(),
            Place::Metadata(None) => "opsets".into(),
            Place::Metadata(Some(index)) => model.metadata[index as usize].0.as_str().into(),
            Place::Input(value) | Place::Output(value) | Place::Initializer(value) => {
                model.value(value).name().into()
            }
            Place::Group(side, index) => self.group(side, index).pattern.as_str().into(),
            Place::Node(id) if self.grouping == Grouping::FileOrder => {
                model.node(id).label().into()
            }
            Place::Node(id) => match self.own_scopes(item).as_str() {
                "" => self.structure.own_name(model.node(id)).into(),
                scopes => format!("{scopes}/{}", self.structure.own_name(model.node(id))).into(),
            },
            Place::Scope { .. } => self.own_scopes(item).into(),
            Place::Repeats(repeats) => self.span(repeats).into(),
            Place::Chain(chain) => match [chain.first, chain.last].map(|node| model.node(node)) {
                [first, last] if is_round_trip(first, last) => "Q/DQ".into(),
                [first, last] => format!("{} … {}", first.op_type(), last.op_type()).into(),
            },
            Place::Graph(graph) => model.graph(graph).role().into(),
            Place::Function(function) => model.function(function).label().into(),
        }
    }

    /// The name by which a subcommand knows the item.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn full_name(&self, item: usize, model: &Model) -> String {
        let scopes = &self.structure.scopes;
        match self.place(item) {
            Place::Node(id) => model.node(id).label().into(),
            Place::Scope { id, .. } => join(scopes.path(id), "/"),
            Place::Repeats(repeats) => {
                let mut path = scopes.path(repeats.first);
                let span = self.span(repeats);
                path.pop();
                path.push(&span);
                join(path, "/")
            }
            Place::Graph(graph) => model.graph(graph).path(),
            _ => self.name(item, model).into(),
        }
    }

    /// The scopes that have no row of their own between the item's parent and the item, as in
    /// `attention/self`.
    pub fn own_scopes(&self, item: usize) -> String {
        let scopes = &self.structure.scopes;
        let (Grouping::ByScope, Some(scope)) = (self.grouping, self.innermost_scope(item)) else {
            return String::new();
        };
        let around = self.parent(item).and_then(|parent| self.scope_at(parent));
        let depth = around.map_or(0, |around| scopes[scopes.common(around, scope)].depth);
        join(scopes.path_below(depth, scope), "/")
    }

    /// The scope that the item is, or that its node lies in.
    pub fn innermost_scope(&self, item: usize) -> Option<ScopeId> {
        match self.place(item) {
            Place::Node(id) => Some(self.structure.scopes.home(id)),
            Place::Scope { id, .. } | Place::Repeats(Repeats { first: id, .. }) => Some(id),
            _ => None,
        }
    }

    /// `layer.0 … 11`.
    fn span(&self, repeats: Repeats) -> String {
        let scopes = &self.structure.scopes;
        let number = numbered(&scopes[repeats.end].name).map_or("", |name| name.number);
        format!("{} … {number}", scopes[repeats.first].name)
    }

    /// What stands for `far` as seen from `near`: the largest scope that holds only the former.
    pub fn enclosing_scope(&self, far: usize, near: usize) -> usize {
        let apart = self
            .ancestry(far)
            .take_while(|&item| !self.extent(item).contains(&near));
        let named = apart
            .filter(|&item| !matches!(self.place(item), Place::Repeats(_) | Place::Section(..)));
        named.last().unwrap_or(far)
    }

    /// A word for the item where it is mentioned elsewhere.
    pub fn mention<'a>(&'a self, item: usize, model: &'a Model) -> Cow<'a, str> {
        match (self.place(item), self.own_scopes(item)) {
            (Place::Node(id), scopes) if scopes.is_empty() => model.node(id).op_type().into(),
            (Place::Scope { id, .. }, _) if let Some(class) = self.structure.scopes[id].idiom() => {
                class.split('+').next().unwrap_or(class).into()
            }
            (Place::Node(_) | Place::Scope { .. }, scopes) => {
                self.with_list_name(item, scopes).into()
            }
            (Place::Chain(chain), _) => {
                let first = model.node(chain.first);
                let mut reads = self.structure.plumbing.data_reads(first);
                let input = reads.find(|value| value.producer().is_none());
                let last = model.node(chain.last).op_type();
                input.map_or(last.into(), |input| {
                    format!("{last}({})", input.name()).into()
                })
            }
            _ => self.name(item, model),
        }
    }

    /// A bare `0` says nothing away from its list, so it becomes `layer1.0`.
    fn with_list_name(&self, item: usize, name: String) -> String {
        let list = self.parent(item).and_then(|parent| self.scope_at(parent));
        let is_number = name.starts_with(|c: char| c.is_ascii_digit());
        match list {
            Some(list) if is_number => format!("{}.{name}", self.structure.scopes[list].name),
            _ => name,
        }
    }

    /// For each item, a hash of the names on the way to it, which other versions of the model
    /// share.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn paths(&self, model: &Model, hasher: &impl BuildHasher) -> Vec<u64> {
        let mut paths: Vec<u64> = Vec::with_capacity(self.items.len());
        for item in 0..self.items.len() {
            let place = self.place(item);
            let kind = std::mem::discriminant(&place);
            let parent = self.parent(item).map(|parent| paths[parent]);
            // An edit may move a node or a scope into a run of repeats, or out of one.
            let graph = |graph| Some(paths[self.item_of_node(model.graph(graph).owner()?.id())]);
            paths.push(match place {
                Place::Node(id) | Place::Chain(Chain { first: id, .. }) => {
                    let node = model.node(id);
                    hasher.hash_one((kind, graph(node.graph().id()), node.label()))
                }
                Place::Scope { id, .. } => {
                    let scopes = &self.structure.scopes;
                    hasher.hash_one((kind, graph(scopes[id].graph), scopes.path(id)))
                }
                _ => hasher.hash_one((kind, parent, self.name(item, model))),
            });
        }
        paths
    }
}
