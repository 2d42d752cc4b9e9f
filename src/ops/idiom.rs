//! The building blocks that the field has names for, whether one operator or several spell them.

use super::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Idiom {
    BatchNorm,
    GroupNorm,
    InstanceNorm,
    LayerNorm,
    RmsNorm,
    /// To a mean of 0 and a variance of 1, over axes that may be a layer's or a channel's.
    Norm,
    Gelu,
    QuickGelu,
    HardSwish,
    Mish,
    Silu,
    Softmax,
    Linear,
    Embedding,
    Attention,
    SqueezeExcite,
}

impl Idiom {
    pub fn name(self) -> &'static str {
        match self {
            Self::BatchNorm => "BN",
            Self::GroupNorm => "GroupNorm",
            Self::InstanceNorm => "InstanceNorm",
            Self::LayerNorm => "LayerNorm",
            Self::RmsNorm => "RMSNorm",
            Self::Norm => "Norm",
            Self::Gelu => "GELU",
            Self::QuickGelu => "QuickGELU",
            Self::HardSwish => "HardSwish",
            Self::Mish => "Mish",
            Self::Silu => "SiLU",
            Self::Softmax => "Softmax",
            Self::Linear => "Linear",
            Self::Embedding => "Embedding",
            Self::Attention => "Attention",
            Self::SqueezeExcite => "SqueezeExcite",
        }
    }

    pub fn family(self) -> Family {
        use Idiom::*;
        match self {
            BatchNorm | GroupNorm | InstanceNorm | LayerNorm | RmsNorm | Norm => Family::Reduction,
            Gelu | QuickGelu | HardSwish | Mish | Silu | Softmax => Family::Activation,
            Linear | Embedding | Attention | SqueezeExcite => Family::Layer,
        }
    }

    pub fn is_norm(self) -> bool {
        self.family() == Family::Reduction
    }
}
