//! What a model is made of: which nodes matter, which modules they came from, and what repeats.

mod auxiliary;
mod exporters;
mod groups;
mod infer;
mod layers;
mod placement;
mod quantised;
mod repeats;
mod scopes;
mod weights;

pub use auxiliary::AuxiliaryNodes;
pub use exporters::source_line;
pub use groups::Group;
pub use infer::Idioms;
pub use layers::{Resampling, has_weights, is_linear, is_quantiser};
pub use repeats::hash_operation;
pub use scopes::{Basis, Scope, ScopeId, Scopes};
pub use weights::weight_behind;

use std::sync::OnceLock;

use crate::ir::{Model, Node, NodeId};

pub struct Structure {
    pub plumbing: AuxiliaryNodes,
    pub scopes: Scopes,
    pub input_groups: Vec<Group>,
    pub output_groups: Vec<Group>,
    /// By node, its position in its graph's execution order.
    positions: Vec<u32>,
    /// By node, its place in the reading order. Only inferred scopes have one of their own.
    rows: Option<Vec<u32>>,
    idioms: OnceLock<Idioms>,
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
        let (mut scopes, rows, idioms) = match placement::scopes(model, &plumbing, &positions) {
            Some(scopes) => (scopes, None, OnceLock::new()),
            None => {
                let found = infer::structure(model, &plumbing, &positions);
                (found.scopes, Some(found.rows), found.idioms.into())
            }
        };
        repeats::find(model, &plumbing, &positions, &mut scopes);
        Self {
            plumbing,
            scopes,
            input_groups: Group::among(model.main_graph().inputs()),
            output_groups: Group::among(model.main_graph().outputs()),
            positions,
            rows,
            idioms,
        }
    }

    /// The node's place in the order in which its graph runs.
    pub fn turn(&self, node: NodeId) -> u32 {
        self.positions[node.index()]
    }

    /// Sorts the nodes of a graph as the outline lists them.
    pub fn reading_order(&self, node: NodeId) -> (u32, u32) {
        let row = self.rows.as_ref().map_or(0, |rows| rows[node.index()]);
        (row, self.turn(node))
    }

    /// The node's label without the scopes in it.
    pub fn own_name<'m>(&self, node: Node<'m>) -> &'m str {
        exporters::own_name(node, &self.scopes)
    }

    /// `layer.2.ffn.lin1`, for a name such as `val_338` that does not say where its node is.
    #[cfg_attr(not(feature = "run"), expect(dead_code))]
    pub fn module_beside(&self, node: NodeId, name: &str) -> Option<String> {
        let mut around = self.scopes.ancestry(self.scopes.home(node));
        let path = self
            .scopes
            .path(around.find(|&it| !self.scopes[it].basis.is_idiom())?);
        (!path.iter().all(|part| name.contains(part))).then(|| path.join("."))
    }

    /// The first call may walk the model and read its constants.
    pub fn idioms(&self, model: &Model) -> &Idioms {
        self.idioms
            .get_or_init(|| infer::idioms(model, &self.plumbing, &self.positions))
    }

    /// The idioms, if they have been found by now.
    pub fn known_idioms(&self) -> Option<&Idioms> {
        self.idioms.get()
    }
}
