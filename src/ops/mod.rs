//! What is known about an operator. Other code asks for a [`Property`] or a [`Family`], and never
//! compares names.

mod arithmetic;
#[cfg(feature = "run")]
pub mod fused;
mod idiom;
pub mod kernels;
pub mod limits;
mod releases;
pub mod signature;
mod standard;
pub mod successors;
mod table;
mod targets;
mod type_set;
pub mod versions;

use std::sync::LazyLock;

use hashbrown::HashMap;

pub use arithmetic::{Binary, Unary};
pub use idiom::Idiom;
pub use releases::{Release, Releases};
pub use signature::{Ports, Signature};
pub use standard::Standard;
pub use targets::{Refusal, Target};
pub use type_set::{Container, TypeSet};

pub const STANDARD: &str = "";
pub const ML: &str = "ai.onnx.ml";
pub const MICROSOFT: &str = "com.microsoft";
/// onnxruntime's copies of standard operators, with the channels last.
pub const CHANNELS_LAST: &str = "com.ms.internal.nhwc";
/// onnxruntime's operators for channels that lie in blocks, which the shape does not show.
pub const BLOCKED: &str = "com.microsoft.nchwc";
/// Paddle Lite's operators have no domain, so this stands in for one.
pub const PADDLE: &str = "paddle";

/// What an operator is for, broadly. Each family has a hue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Family {
    /// Products with weights, attention, and whole learned models: where the work is.
    Layer,
    /// Normalisation, pooling and reduction.
    Reduction,
    Activation,
    /// Branches, loops and sequences.
    Control,
    /// Moves or converts elements, without computing on them.
    Movement,
    Constant,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// Its result is one of its attributes.
    Constant,
    /// It may give another result for the same inputs.
    Random,
    /// It reads its input's shape, and none of its elements.
    ReadsOnlyShape,
    /// Only the type and the shape of the input at this position matter.
    IgnoresElements(usize),
    /// It picks rows of its first input.
    LooksUp,
    /// Its result has its first input's elements, at most converted or reordered.
    Forwards,
    Convolves,
    /// Its strides spread its result, and do not skip its input.
    StridesItsResult,
    /// It changes the resolution without weights, nearly always upwards.
    Resizes,
    /// It takes the mean over whole axes.
    Averages,
    /// It adds two values, and may do more.
    AddsOperands,
    /// It is a product with a matrix and the sum with a bias, in one node.
    FullyConnects,
    /// It is this idiom in one node.
    Spells(Idiom),
    /// It is a whole attention layer in one node.
    Attends,
    /// It carries a state along a sequence.
    Recurs,
    /// It turns scores into shares that add up to one.
    GivesShares,
    /// Its second input is the shape of its result.
    TakesTargetShape,
    /// It runs one of its two subgraphs.
    Branches,
    /// It runs its subgraph until a count or a condition ends that.
    Loops,
    /// It runs its subgraph once for each slice of some inputs.
    Scans,
    /// It runs its subgraph once for each item of a sequence.
    MapsItems,
    /// It cuts its input off at bounds, which a quantiser's range can do for it.
    Clamps,
    /// The input at this position holds indices into the table two positions later.
    IndexesTable(usize),
    /// It takes channels out of the blocks of [`BLOCKED`].
    UnblocksChannels,
    /// Its subgraphs only adjust single scores, and its cost does not depend on them.
    HasScoreModifiers,
    Quantises,
    Dequantises,
    ComputesOnIntegers,
    /// Quantisers put it behind an integer operator, to bring the result back to real units.
    Rescales,
    /// The input at this position is a bias in units of the input's scale times the weight's.
    IntegerBias(usize),
    /// Its weight's last axis is that of the output channels.
    MatrixProduct,
    ChannelsLast,
    /// Each byte of the input at this position holds several weights.
    PacksWeights(usize),
    /// Its result's element type does not follow from its first input's.
    Converts,
    /// Its string attributes are the names of values.
    NamesValues,
    /// onnxruntime passes over attributes that it does not have.
    IgnoresUnknownAttributes,
    /// It is a plugin of TensorRT, of which onnxruntime has only the schema.
    Plugin,
    Ensemble(EnsembleKind),
    /// It applies this to each element.
    Maps(Unary),
    /// It combines elements with this: those of its inputs, or those along an axis.
    Combines(Binary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EnsembleKind {
    Classifier,
    Regressor,
    /// The one operator that replaces both from opset 5 on.
    Unified,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Op {
    pub family: Family,
    properties: &'static [Property],
}

impl Op {
    /// An operator that is not in the table has no properties.
    pub fn find(domain: &str, name: &str) -> Self {
        type Key = (Option<&'static str>, &'static str);
        static OPS: LazyLock<HashMap<Key, Op>> = LazyLock::new(|| table::entries().collect());
        let in_any_domain = || OPS.get(&(None, name));
        OPS.get(&(Some(domain), name))
            .or_else(in_any_domain)
            .copied()
            .unwrap_or_default()
    }

    #[inline(always)]
    #[expect(
        clippy::manual_contains,
        reason = "this one is inlined, for a known property"
    )]
    pub fn has(self, wanted: Property) -> bool {
        self.properties.iter().any(|&known| known == wanted)
    }

    pub fn reads_elements(self, slot: usize) -> bool {
        !self.has(Property::ReadsOnlyShape) && !self.has(Property::IgnoresElements(slot))
    }

    pub fn ensemble(self) -> Option<EnsembleKind> {
        self.properties.iter().find_map(|known| match *known {
            Property::Ensemble(kind) => Some(kind),
            _ => None,
        })
    }

    pub fn idiom(self) -> Option<Idiom> {
        self.properties.iter().find_map(|known| match *known {
            Property::Spells(idiom) => Some(idiom),
            _ => None,
        })
    }

    pub fn unary(self) -> Option<Unary> {
        self.properties.iter().find_map(|known| match *known {
            Property::Maps(unary) => Some(unary),
            _ => None,
        })
    }

    pub fn binary(self) -> Option<Binary> {
        self.properties.iter().find_map(|known| match *known {
            Property::Combines(binary) => Some(binary),
            _ => None,
        })
    }
}
