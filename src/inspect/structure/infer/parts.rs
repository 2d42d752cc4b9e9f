//! The tree that inference builds: nodes, and the groups that they are gathered into.

use std::hash::{BuildHasher, Hasher};

use hashbrown::DefaultHashBuilder;

use crate::inspect::structure::{Resampling, hash_operation, weight_behind};
use crate::ir::Node;
use crate::ops::{Family, Idiom, Property};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartId(u32);

#[derive(Clone, Copy)]
pub enum Kind<'m> {
    /// An input of the graph, which is in no group.
    Input,
    Node(Node<'m>),
    /// Several nodes that spell an idiom, with the one that stands for them all.
    Idiom(Idiom, Node<'m>),
    /// A convolution, a product or a norm, with the bias, norm and activation that follow it.
    Layer(Node<'m>),
    /// A block, a repeat or a stage, by the stem of its name.
    Group(&'static str),
}

pub struct Part<'m> {
    pub kind: Kind<'m>,
    /// In the order of their rows.
    pub members: Vec<PartId>,
    /// What it is for within an attention, such as `query`.
    pub role: Option<&'static str>,
    /// The number of nodes with weights.
    pub layers: usize,
    /// Parts that repeat each other have equal keys.
    pub key: u64,
    pub attends: bool,
    pub downsamples: bool,
    pub upsamples: bool,
    /// The levels of groups in it.
    pub height: usize,
}

impl<'m> Part<'m> {
    fn new(kind: Kind<'m>) -> Self {
        Self {
            kind,
            members: Vec::new(),
            role: None,
            layers: 0,
            key: 0,
            attends: false,
            downsamples: false,
            upsamples: false,
            height: 0,
        }
    }

    pub fn node(&self) -> Option<Node<'m>> {
        match self.kind {
            Kind::Node(node) => Some(node),
            _ => None,
        }
    }

    /// The node that it is, or that its layer begins with.
    pub fn head(&self) -> Option<Node<'m>> {
        match self.kind {
            Kind::Node(node) | Kind::Layer(node) => Some(node),
            _ => None,
        }
    }

    /// Whether it is a bare node with this property.
    pub fn is(&self, wanted: Property) -> bool {
        self.node().is_some_and(|node| node.is(wanted))
    }

    pub fn idiom(&self) -> Option<Idiom> {
        match self.kind {
            Kind::Idiom(idiom, _) => Some(idiom),
            _ => self.head()?.op().idiom(),
        }
    }

    pub fn is_norm(&self) -> bool {
        self.idiom().is_some_and(Idiom::is_norm)
    }

    pub fn gives_shares(&self) -> bool {
        self.is(Property::GivesShares) || self.idiom() == Some(Idiom::Softmax)
    }

    pub fn is_activation(&self) -> bool {
        let family = match self.kind {
            Kind::Node(node) => node.op().family,
            Kind::Idiom(idiom, _) => idiom.family(),
            _ => Family::Other,
        };
        family == Family::Activation && !self.gives_shares()
    }

    pub fn only_moves(&self) -> bool {
        let moves = |node: Node<'_>| node.op().family == Family::Movement;
        self.layers == 0 && self.node().is_some_and(moves)
    }
}

#[derive(Default)]
pub struct Parts<'m> {
    list: Vec<Part<'m>>,
    hasher: DefaultHashBuilder,
}

impl<'m> std::ops::Index<PartId> for Parts<'m> {
    type Output = Part<'m>;

    fn index(&self, id: PartId) -> &Part<'m> {
        &self.list[id.0 as usize]
    }
}

impl std::ops::IndexMut<PartId> for Parts<'_> {
    fn index_mut(&mut self, id: PartId) -> &mut Self::Output {
        &mut self.list[id.0 as usize]
    }
}

impl<'m> Parts<'m> {
    fn add(&mut self, part: Part<'m>) -> PartId {
        self.list.push(part);
        PartId(self.list.len() as u32 - 1)
    }

    pub fn input(&mut self) -> PartId {
        self.add(Part::new(Kind::Input))
    }

    pub fn node(&mut self, node: Node<'m>, has_weights: bool) -> PartId {
        let mut hasher = self.hasher.build_hasher();
        if has_weights {
            hash_operation(node, &mut hasher);
            let weights = node.reads().filter_map(|it| weight_behind(it)?.tensor());
            let sizes = weights.flat_map(|weight| weight.dims());
            sizes.for_each(|&size| hasher.write_i64(size));
        } else {
            hasher.write(node.op_type().as_bytes());
        }
        let resampling = Resampling::of(node);
        self.add(Part {
            layers: has_weights.into(),
            key: hasher.finish(),
            attends: node.is(Property::Attends),
            downsamples: resampling == Some(Resampling::Down),
            upsamples: resampling == Some(Resampling::Up),
            ..Part::new(Kind::Node(node))
        })
    }

    pub fn group(&mut self, kind: Kind<'m>, members: Vec<PartId>) -> PartId {
        let all = || members.iter().map(|&member| &self[member]);
        let layers = all().map(|member| member.layers).sum();
        // The first layer of a stack often has a mask or a norm that the others lack.
        let telling = all().filter(|member| member.layers > 0 || layers == 0);
        let key = telling.fold(0, |key, member| self.hasher.hash_one((key, member.key)));
        self.add(Part {
            layers,
            key,
            attends: matches!(kind, Kind::Idiom(Idiom::Attention, _))
                || all().any(|member| member.attends),
            downsamples: all().any(|member| member.downsamples),
            upsamples: all().any(|member| member.upsamples),
            height: all().map(|member| member.height).max().unwrap_or(0)
                + usize::from(matches!(kind, Kind::Group(_))),
            members,
            ..Part::new(kind)
        })
    }

    /// The part and all that it holds, each before its members.
    pub fn walk(&self, top: PartId) -> impl Iterator<Item = &Part<'m>> {
        let mut pending = vec![top];
        std::iter::from_fn(move || {
            let part = &self[pending.pop()?];
            pending.extend(part.members.iter().rev());
            Some(part)
        })
    }
}
