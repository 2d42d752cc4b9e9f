//! One immutable, format-neutral model: arenas, typed ids, and cheap handles over them.

mod attribute;
mod attributes;
pub(crate) mod builder;
mod dtype;
mod graph;
mod labels;
mod lookup;
mod model;
mod names;
mod node;
mod notes;
mod operator;
mod order;
mod origins;
pub(crate) mod pattern;
mod problem;
mod resolve;
mod scope;
mod tensor;
mod types;
mod upstream;
mod value;
mod walk;

pub use attribute::{Attribute, AttributeValue, Strings};
pub(crate) use attribute::{AttributeData, StoredValue};
pub(crate) use attributes::Attributes;
pub use dtype::DType;
pub use graph::{Function, Graph};
pub(crate) use model::Edited;
pub use model::{Format, Model};
pub(crate) use names::Name;
pub use node::{Node, Port};
pub(crate) use notes::{Note, Owner};
pub(crate) use operator::{Operator, OperatorId, domain_text};
pub(crate) use problem::Fix;
pub use problem::Problem;
pub(crate) use scope::{Scope, first_name, scopes};
pub use tensor::Tensor;
pub(crate) use tensor::{Scales, Storage, TensorData};
pub(crate) use types::shape_text;
pub use types::{Size, TensorType, Type};
pub(crate) use upstream::{ValueSet, upstream};
pub use value::{Value, ValueKind};
pub use walk::{Walk, WalkEvent};

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident),*) => {$(
        $(#[$doc])*
        #[derive(serde::Serialize, serde::Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub(crate) u32);

        impl $id {
            /// A small number, unique in the model, for indexing side tables.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// Identifies a node within one [`Model`].
    NodeId,
    /// Identifies a value within one [`Model`].
    ValueId,
    /// Identifies the main graph, a subgraph or a function's body within one [`Model`].
    GraphId,
    /// Identifies a local function within one [`Model`].
    FunctionId,
    /// Identifies a stored tensor within one [`Model`].
    TensorId
}

macro_rules! handle {
    ($(#[$doc:meta])* $handle:ident, $id:ty, $arena:ident, $data:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $handle<'m> {
            pub(crate) model: &'m $crate::ir::Model,
            pub(crate) id: $id,
        }

        impl<'m> $handle<'m> {
            /// An id that does not borrow the model.
            pub fn id(self) -> $id {
                self.id
            }

            pub(crate) fn data(self) -> &'m $data {
                &self.model.$arena[self.id.index()]
            }
        }

        impl PartialEq for $handle<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.id == other.id && std::ptr::eq(self.model, other.model)
            }
        }

        impl Eq for $handle<'_> {}

        impl std::fmt::Debug for $handle<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({}, {:?})", stringify!($handle), self.id.0, self.name())
            }
        }
    };
}
use handle;
