//! The tree of scopes. Each graph has one of its own, whose root has no name.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::ir::{GraphId, Model, NodeId};
use crate::ops::Idiom;

/// A node that lies deeper stays at this depth.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(u32);

impl ScopeId {
    pub fn root(graph: GraphId) -> Self {
        Self(graph.0)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What says that a scope exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The names or the metadata that the exporter left.
    Names,
    /// The wiring alone, as for a block or a stage.
    Wiring,
    Idiom(Idiom),
    /// This node, with its bias, its norm and its activation.
    Layer(NodeId),
}

impl Basis {
    pub fn is_inferred(self) -> bool {
        self != Self::Names
    }

    /// Whether the scope is one operation to a person.
    pub fn is_idiom(self) -> bool {
        matches!(self, Self::Idiom(_) | Self::Layer(_))
    }
}

pub struct Scope {
    pub basis: Basis,
    pub name: Box<str>,
    /// The class of the module, where the exporter has recorded it, or the name of the idiom.
    pub class: Option<Box<str>>,
    pub graph: GraphId,
    pub parent: Option<ScopeId>,
    pub depth: usize,
    pub children: Vec<ScopeId>,
    /// The nodes that are in no child scope, in execution order.
    pub nodes: Vec<NodeId>,
    /// The first sibling of the same structure, unless that is this one.
    pub same_as: Option<ScopeId>,
}

impl Scope {
    /// `Conv+BN+SiLU`, if the scope is an idiom.
    pub fn idiom(&self) -> Option<&str> {
        if self.basis.is_idiom() {
            self.class.as_deref()
        } else {
            None
        }
    }

    fn new(name: &str, graph: GraphId, parent: Option<ScopeId>, depth: usize) -> Self {
        Self {
            basis: Basis::Names,
            name: name.into(),
            class: None,
            graph,
            parent,
            depth,
            children: Vec::new(),
            nodes: Vec::new(),
            same_as: None,
        }
    }
}

pub struct Scopes {
    list: Vec<Scope>,
    /// By node, its innermost scope.
    homes: Vec<ScopeId>,
    by_name: HashTable<ScopeId>,
    hasher: DefaultHashBuilder,
}

impl std::ops::Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.list[id.index()]
    }
}

impl std::ops::IndexMut<ScopeId> for Scopes {
    fn index_mut(&mut self, id: ScopeId) -> &mut Scope {
        &mut self.list[id.index()]
    }
}

impl Scopes {
    /// Only the roots, with no node in them yet.
    pub(super) fn new(model: &Model) -> Self {
        Self {
            list: model
                .graphs()
                .map(|graph| Scope::new("", graph.id(), None, 0))
                .collect(),
            homes: vec![ScopeId(0); model.node_id_count()],
            by_name: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
        }
    }

    /// The child with this name, which is added if it is new.
    pub(super) fn enter(&mut self, parent: ScopeId, name: &str) -> ScopeId {
        if self[parent].depth == MAX_DEPTH {
            return parent;
        }
        if let Some(child) = self.child(parent, name) {
            return child;
        }
        let id = ScopeId(self.list.len() as u32);
        let scope = Scope::new(
            name,
            self[parent].graph,
            Some(parent),
            self[parent].depth + 1,
        );
        self.list.push(scope);
        self[parent].children.push(id);
        let hash = |id: &ScopeId| {
            let scope = &self.list[id.index()];
            self.hasher.hash_one((scope.parent, &*scope.name))
        };
        self.by_name.insert_unique(hash(&id), id, hash);
        id
    }

    pub(super) fn put(&mut self, node: NodeId, scope: ScopeId) {
        self.homes[node.index()] = scope;
        self[scope].nodes.push(node);
    }

    pub fn child(&self, parent: ScopeId, name: &str) -> Option<ScopeId> {
        let is_it = |&id: &ScopeId| self[id].parent == Some(parent) && *self[id].name == *name;
        self.by_name
            .find(self.hasher.hash_one((Some(parent), name)), is_it)
            .copied()
    }

    /// The innermost scope that holds the node.
    pub fn home(&self, node: NodeId) -> ScopeId {
        self.homes[node.index()]
    }

    /// Every scope, the roots included, each after its parent.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ScopeId> + ExactSizeIterator + use<> {
        (0..self.list.len() as u32).map(ScopeId)
    }

    /// Whether there is no scope but the roots.
    pub fn is_flat(&self) -> bool {
        self.by_name.is_empty()
    }

    /// Whether the scopes were found from the graph. A model's are either all inferred or none.
    pub fn are_inferred(&self) -> bool {
        self.list
            .last()
            .is_some_and(|scope| scope.basis.is_inferred())
    }

    /// The scope itself, then its parent, and so on up to the root.
    pub fn ancestry(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self[scope].parent)
    }

    /// The names on the way to `scope`, without the first `depth`.
    pub fn path_below(&self, depth: usize, scope: ScopeId) -> Vec<&str> {
        let below = self
            .ancestry(scope)
            .take(self[scope].depth.saturating_sub(depth));
        let mut names: Vec<_> = below.map(|scope| &*self[scope].name).collect();
        names.reverse();
        names
    }

    pub fn path(&self, scope: ScopeId) -> Vec<&str> {
        self.path_below(0, scope)
    }

    /// The innermost scope that holds both, which must be of one graph.
    pub fn common(&self, mut a: ScopeId, mut b: ScopeId) -> ScopeId {
        while a != b {
            let deeper = if self[a].depth >= self[b].depth {
                &mut a
            } else {
                &mut b
            };
            match self[*deeper].parent {
                Some(parent) => *deeper = parent,
                None => break,
            }
        }
        a
    }

    /// The nodes of the scope and of all below it.
    pub fn nodes_within(&self, scope: ScopeId) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        let mut pending = vec![scope];
        while let Some(scope) = pending.pop() {
            nodes.extend(&self[scope].nodes);
            pending.extend(self[scope].children.iter().rev());
        }
        nodes
    }
}
