//! Which idiom each node helps to spell, whatever scopes the model has.

use hashbrown::HashSet;

use super::parts::{Kind, PartId, Parts};
use crate::ir::{Model, NodeId};
use crate::ops::Idiom;

/// One place where several nodes spell an idiom.
#[derive(Clone, Copy)]
pub struct Spelling {
    pub idiom: Idiom,
    /// The node that stands for them all.
    pub anchor: NodeId,
    outer: Option<u32>,
}

pub struct Idioms {
    spellings: Vec<Spelling>,
    /// By node, the innermost spelling that it is part of.
    innermost: Vec<Option<u32>>,
    pub(super) residual_sums: HashSet<NodeId>,
}

impl Idioms {
    pub(super) fn new(model: &Model) -> Self {
        Self {
            spellings: Vec::new(),
            innermost: vec![None; model.node_id_count()],
            residual_sums: HashSet::new(),
        }
    }

    pub(super) fn note(&mut self, part: PartId, parts: &Parts<'_>, mut outer: Option<u32>) {
        match parts[part].kind {
            Kind::Node(node) => self.innermost[node.id().index()] = outer,
            Kind::Idiom(idiom, anchor) => {
                let anchor = anchor.id();
                self.spellings.push(Spelling {
                    idiom,
                    anchor,
                    outer,
                });
                outer = Some(self.spellings.len() as u32 - 1);
            }
            _ => {}
        }
        for &member in &parts[part].members {
            self.note(member, parts, outer);
        }
    }

    /// The spellings that the node is part of, the innermost first.
    pub fn around(&self, node: NodeId) -> impl Iterator<Item = Spelling> {
        let at = |index: Option<u32>| Some(self.spellings[index? as usize]);
        std::iter::successors(at(self.innermost[node.index()]), move |it| at(it.outer))
    }

    pub fn is_residual_sum(&self, node: NodeId) -> bool {
        self.residual_sums.contains(&node)
    }
}
