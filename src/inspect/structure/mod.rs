//! What a model is made of: which nodes matter, which modules they came from, and what repeats.

mod auxiliary;
mod exporters;
mod groups;
mod placement;
mod quantised;
mod repeats;
mod scopes;
mod weights;

pub use auxiliary::AuxiliaryNodes;
pub use exporters::{own_name, source_line};
pub use groups::Group;
pub use repeats::hash_operation;
pub use scopes::{ScopeId, Scopes};
pub use weights::weight_behind;

use crate::ir::{Model, NodeId};

pub struct Structure {
    pub plumbing: AuxiliaryNodes,
    pub scopes: Scopes,
    pub input_groups: Vec<Group>,
    pub output_groups: Vec<Group>,
    /// By node, its position in its graph's execution order.
    positions: Vec<u32>,
}

impl Structure {
    pub fn of(model: &Model) -> Self {
        let mut positions = vec![0; model.node_id_count()];
        for graph in model.graphs() {
            for (node, turn) in graph.execution_order().iter().zip(0..) {
                positions[node.index()] = turn;
            }
        }
        let plumbing = AuxiliaryNodes::of(model);
        let mut scopes = placement::scopes(model, &plumbing, &positions);
        repeats::find(model, &plumbing, &positions, &mut scopes);
        Self {
            plumbing,
            scopes,
            input_groups: groups::among(model.main_graph().inputs()),
            output_groups: groups::among(model.main_graph().outputs()),
            positions,
        }
    }

    /// The node's place in the order in which its graph runs.
    pub fn turn(&self, node: NodeId) -> u32 {
        self.positions[node.index()]
    }
}
