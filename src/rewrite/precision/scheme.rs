//! The ways to lower a model's precision.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::base::error::Error;
use crate::base::text::alternatives;

/// How a model's precision is lowered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scheme {
    /// Products, convolutions and what lies between them run in float16.
    Float16,
    /// Products run in 8 bits, and their inputs are quantised as the model runs.
    Int8,
    /// Products and convolutions run in 8 bits, in QDQ form with scales that come from samples.
    Int8Static,
    /// Only the weights have 8 bits.
    Int8Weights,
    /// The weights of products have 4 bits, and tables and filters have 8.
    Int4Weights,
}

impl Scheme {
    /// All of them.
    pub const ALL: &[Self] = &[
        Self::Float16,
        Self::Int8,
        Self::Int8Static,
        Self::Int8Weights,
        Self::Int4Weights,
    ];

    /// As `onnxtui convert --to` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Float16 => "float16",
            Self::Int8 => "int8",
            Self::Int8Static => "int8-static",
            Self::Int8Weights => "int8-weights",
            Self::Int4Weights => "int4-weights",
        }
    }

    /// What it is for, in a few words.
    pub fn purpose(self) -> &'static str {
        match self {
            Self::Float16 => "half the size, for GPUs",
            Self::Int8 => "a quarter of the size, for transformers on a CPU",
            Self::Int8Static => "a quarter of the size, for convolutions; needs samples",
            Self::Int8Weights => "a quarter of the size, and computes in float",
            Self::Int4Weights => "the smallest, for language models",
        }
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Scheme {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().find(|scheme| scheme.name() == text);
        found
            .copied()
            .ok_or_else(|| Error::input(format!("expected {}", alternatives(Self::ALL))))
    }
}

impl Serialize for Scheme {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
