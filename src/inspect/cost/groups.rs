//! Costs added up by operator and by scope.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::{Cost, Figures};
use crate::base::text::join;
use crate::inspect::parameters::{self, ParameterCount};
use crate::inspect::structure::{ScopeId, Structure};
use crate::ir::{Node, scopes};
use crate::ops::Family;
use crate::shape::dim::Dim;

/// The nodes of one operator, or of one scope.
#[derive(Clone)]
pub struct Group {
    pub name: String,
    /// The family of the first node.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub family: Family,
    pub nodes: usize,
    pub figures: Figures,
}

impl Group {
    pub fn sort_costliest_first(groups: &mut [Self]) {
        groups.sort_by_key(|Self { nodes, figures, .. }| {
            std::cmp::Reverse((
                figures.macs.counted.constant().unwrap_or(i64::MAX),
                figures.parameters,
                *nodes,
            ))
        });
    }
}

struct ScopeGroup<'m> {
    /// The numbers of the scopes around it, and its own.
    ancestors: Vec<usize>,
    path: &'m str,
    nodes: Vec<Node<'m>>,
}

impl<'m> Cost<'m> {
    /// Each operator with its node count and figures, costliest first. Calls and control flow count
    /// as what they hold.
    pub fn by_operator(&self) -> Vec<Group> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        let nodes = self
            .model
            .roots()
            .flat_map(|root| root.walk().nodes())
            .filter(|node| node.function().is_none() && node.subgraphs().next().is_none());
        for node in nodes {
            groups.entry(node.op_type()).or_default().push(node);
        }
        let mut rows: Vec<_> = groups
            .into_iter()
            .map(|(op, nodes)| self.group(op, &nodes))
            .collect();
        for row in &mut rows {
            row.figures.macs.is_partial = self.uncounted.contains(&*row.name);
            row.figures.macs.counted = self
                .main
                .by_operator
                .get(&*row.name)
                .copied()
                .unwrap_or(Dim::ZERO);
        }
        Group::sort_costliest_first(&mut rows);
        rows
    }

    fn group(&self, name: &str, nodes: &[Node<'m>]) -> Group {
        let ParameterCount { parameters, bytes } = parameters::held_by(nodes.iter().copied(), Some);
        let macs = self.macs_of(nodes.iter().map(|node| node.id()), None);
        Group {
            name: name.into(),
            family: nodes[0].op().family,
            nodes: nodes.len(),
            figures: Figures {
                parameters,
                bytes,
                macs,
            },
        }
    }

    /// The name scopes of the main graph, down to `depth` levels, each after its parent.
    pub fn by_scope(&self, depth: usize) -> Vec<Group> {
        // Scopes are numbered as they first appear, so the numbers on the way to one sort it into
        // its place.
        let mut numbers = HashMap::new();
        let mut groups: Vec<ScopeGroup<'m>> = Vec::new();
        let mut ancestors = Vec::new();
        for node in self.model.main_graph().nodes() {
            ancestors.clear();
            for scope in scopes(node.label(), 0).take(depth) {
                let number = *numbers.entry(scope.path).or_insert(groups.len());
                ancestors.push(number);
                if number == groups.len() {
                    groups.push(ScopeGroup {
                        ancestors: ancestors.clone(),
                        path: scope.path,
                        nodes: Vec::new(),
                    });
                }
                groups[number].nodes.push(node);
            }
        }
        if groups.is_empty() && depth > 0 {
            return self.by_module(depth);
        }
        groups.sort_by(|a, b| a.ancestors.cmp(&b.ancestors));
        groups
            .iter()
            .map(|scoped| self.group(scoped.path, &scoped.nodes))
            .collect()
    }

    /// [`Self::by_scope`] for a model whose names have no scopes, by its metadata or its weights'
    /// names.
    fn by_module(&self, depth: usize) -> Vec<Group> {
        let scopes = Structure::of(self.model).scopes;
        let root = ScopeId::root(self.model.main_graph().id());
        let mut pending: Vec<_> = scopes[root].children.iter().rev().collect();
        let mut groups = Vec::new();
        while let Some(&scope) = pending.pop() {
            let nodes: Vec<_> = scopes
                .nodes_within(scope)
                .into_iter()
                .map(|id| self.model.node(id))
                .collect();
            groups.push(self.group(&format!("/{}", join(scopes.path(scope), "/")), &nodes));
            if scopes[scope].depth < depth {
                pending.extend(scopes[scope].children.iter().rev());
            }
        }
        groups
    }
}
