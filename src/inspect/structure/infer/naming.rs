//! Makes scopes of the parts, and gives the nodes that are in no part a place among them.

use hashbrown::HashMap;

use super::flow::{follows_its_source, only_converts};
use super::parts::{Kind, Part, PartId, Parts};
use crate::base::text::join;
use crate::inspect::structure::scopes::{Basis, ScopeId, Scopes};
use crate::inspect::structure::{AuxiliaryNodes, is_linear};
use crate::ir::{Graph, Node};
use crate::ops::Idiom;

/// Where a node stands in the outline.
#[derive(Clone, Copy)]
struct Seat {
    scope: ScopeId,
    row: u32,
}

pub struct Namer<'a> {
    pub scopes: &'a mut Scopes,
    pub plumbing: &'a AuxiliaryNodes,
    pub positions: &'a [u32],
    /// By node, its place in the reading order of its graph.
    pub rows: &'a mut [u32],
}

/// `Conv`, `Linear`, `BN` or `Relu`.
fn term<'m>(part: &Part<'m>) -> Option<&'m str> {
    match (part.idiom(), part.node()) {
        (Some(idiom), _) => Some(idiom.name()),
        (None, Some(node)) if is_linear(node) => Some(Idiom::Linear.name()),
        (None, Some(node)) if part.layers > 0 || part.is_activation() => Some(node.op_type()),
        _ => None,
    }
}

/// `Conv+BN+SiLU`.
fn class(part: &Part<'_>, parts: &Parts<'_>) -> Option<String> {
    match part.kind {
        Kind::Idiom(idiom, _) => Some(idiom.name().into()),
        Kind::Layer(_) => Some(join(
            part.members.iter().filter_map(|&it| term(&parts[it])),
            "+",
        )),
        _ => None,
    }
}

/// The scope's name without its number. `None` for a part that is no scope.
fn stem(part: &Part<'_>, class: Option<&str>) -> Option<String> {
    match (part.role, part.kind) {
        (Some(stem), _) | (_, Kind::Group(stem)) => Some(stem.into()),
        _ => Some(class?.split('+').next()?.to_lowercase()),
    }
}

impl Namer<'_> {
    pub fn place(&mut self, graph: Graph<'_>, parts: &Parts<'_>, top: &[PartId]) {
        let root = ScopeId::root(graph.id());
        let mut seated = Vec::new();
        self.enter(root, top, parts, &mut seated);

        let order = graph.execution_order();
        let nodes = || order.iter().map(|&id| graph.model.node(id));
        let mut seats = vec![None; order.len()];
        // A graph without layers has no depth to be ordered by, and keeps the order of the file.
        let has_layers = top.iter().any(|&part| parts[part].layers > 0);
        for ((node, scope), row) in seated.into_iter().zip(0..) {
            seats[self.turn(node)] = Some(Seat { scope, row });
        }
        // Conversions, and the reshaping of a side result, follow their source.
        for (turn, node) in nodes().enumerate() {
            let follows = follows_its_source(node) || !only_converts(node);
            if seats[turn].is_none() && follows && !self.plumbing.hides(node.id()) {
                seats[turn] = self.source_seat(node, &seats);
            }
        }
        for (turn, node) in nodes().enumerate().rev() {
            if seats[turn].is_none() {
                seats[turn] = self.with_readers(node, &seats);
            }
        }
        for (node, seat) in nodes().zip(seats) {
            self.scopes
                .put(node.id(), seat.map_or(root, |seat| seat.scope));
            if has_layers {
                self.rows[node.id().index()] = seat.map_or(u32::MAX, |seat| seat.row);
            }
        }
    }

    fn turn(&self, node: Node<'_>) -> usize {
        self.positions[node.id().index()] as usize
    }

    fn source_seat(&self, node: Node<'_>, seats: &[Option<Seat>]) -> Option<Seat> {
        let (source, _) = self.plumbing.data_reads(node).next()?.producer()?;
        if source.graph() != node.graph() {
            return None;
        }
        seats[self.turn(source)]
    }

    /// The scope that holds all the readers, just before the first.
    fn with_readers(&self, node: Node<'_>, seats: &[Option<Seat>]) -> Option<Seat> {
        let readers = || {
            let own = node.successors().filter(|it| it.graph() == node.graph());
            own.filter_map(|reader| seats[self.turn(reader)])
        };
        let first = readers().min_by_key(|seat| seat.row)?;
        let of_all = readers().fold(first.scope, |a, b| self.scopes.common(a, b.scope));
        // Between its source and its first reader, data must not leave a scope that holds both.
        let of_ends = self.source_seat(node, seats).map_or(of_all, |source| {
            self.scopes.common(source.scope, first.scope)
        });
        let is_deeper = self.scopes[of_ends].depth > self.scopes[of_all].depth;
        let scope = if is_deeper { of_ends } else { of_all };
        Some(Seat { scope, ..first })
    }

    /// Siblings with one stem are numbered in the order of their rows.
    fn enter<'m>(
        &mut self,
        parent: ScopeId,
        members: &[PartId],
        parts: &Parts<'m>,
        seated: &mut Vec<(Node<'m>, ScopeId)>,
    ) {
        let named = |&member: &PartId| {
            let class = class(&parts[member], parts);
            (
                &parts[member],
                stem(&parts[member], class.as_deref()),
                class,
            )
        };
        let members: Vec<_> = members.iter().map(named).collect();
        let mut counts = HashMap::<&str, usize>::new();
        for stem in members.iter().filter_map(|(_, stem, _)| stem.as_deref()) {
            *counts.entry(stem).or_default() += 1;
        }
        counts.retain(|_, count| std::mem::take(count) > 1);
        for (part, stem, class) in &members {
            let mut scope = parent;
            if let Some(stem) = stem {
                scope = match counts.get_mut(stem.as_str()) {
                    Some(number) => {
                        *number += 1;
                        self.scopes
                            .enter(parent, &format!("{stem}.{}", *number - 1))
                    }
                    None => self.scopes.enter(parent, stem),
                };
                self.scopes[scope].class = class.as_deref().map(Into::into);
                self.scopes[scope].basis = match (part.role, part.kind) {
                    (None, Kind::Idiom(idiom, _)) => Basis::Idiom(idiom),
                    (None, Kind::Layer(head)) => Basis::Layer(head.id()),
                    _ => Basis::Wiring,
                };
            }
            match part.node() {
                Some(node) => seated.push((node, scope)),
                None => self.enter(scope, &part.members, parts, seated),
            }
        }
    }
}
