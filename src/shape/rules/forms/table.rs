//! The shapes that operators take, in the notation of `pattern`. An operator with several rows must
//! fit one of them. `scripts/check_validity.py` tries them on onnxruntime.

use crate::ir::Attributes;
use crate::ops::{ML, STANDARD};
use crate::shape::call::Call;

pub struct Row {
    pub domain: &'static str,
    /// Separated by spaces.
    pub operators: &'static str,
    pub inputs: &'static [&'static str],
    pub applies: fn(&Call<'_>) -> bool,
}

const fn row(operators: &'static str, inputs: &'static [&'static str]) -> Row {
    Row {
        domain: STANDARD,
        operators,
        inputs,
        applies: |_| true,
    }
}

impl Row {
    const fn when(self, applies: fn(&Call<'_>) -> bool) -> Self {
        Self { applies, ..self }
    }

    const fn of(self, domain: &'static str) -> Self {
        Self { domain, ..self }
    }
}

const ANY: &str = "..";
const SCALAR: &str = "";
const STEPS: &str = "_ batch input";
const STATE: &str = "direction batch hidden";
const MASK: &str = "_ | query? _ | _ query? _ | batch? _ query? _";
const PAST: &str = "batch _ past _";
const ROTATED: &str = "batch sequence _ | batch _ sequence _";
const PACKED: &str = "batch sequence _";

fn is_time_first(c: &Call<'_>) -> bool {
    !c.flag("layout")
}

/// onnxruntime holds those to the schema as it loads them, and is more lenient as it runs.
fn has_only_stored_inputs(c: &Call<'_>) -> bool {
    c.node.reads().all(|value| value.tensor().is_some())
}

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row("Conv ConvInteger ConvTranspose", &["~image", "~image"]),
    row("DeformConv", &["batch _ ~image", "_ _ ~image", "batch _ ..result", "_", "batch _ ..result"]),
    row("GlobalAveragePool GlobalLpPool GlobalMaxPool", &["_ _ _ .."]),
    row("MaxUnpool", &["..pooled", "..pooled"]),
    row("Col2Im", &["_ _ _", "list", "list"]),
    row("AffineGrid", &["_ 2 3", "4"]),
    row("AffineGrid", &["_ 3 4", "5"]),
    row("GridSample", &["batch _ _ _", "batch _ _ 2"]),
    row("GridSample", &["batch _ _ _ _", "batch _ _ _ 3"]),
    row("GridSample", &["batch _ _", "batch _ 1"]),
    row("GridSample", &["batch _ _ _ _ _ ~image", "batch _ _ _ _ _ ~image"]),
    row("NonMaxSuppression", &["batch box 4", "batch _ box"]),

    row("BatchNormalization", &[ANY, "_", "_", "_", "_"]).when(|c| c.int_or("spatial", 1) != 0),
    row("InstanceNormalization", &[ANY, "_", "_"]),
    row("Dropout", &[ANY, SCALAR, SCALAR]),
    row("Gemm", &[ANY, ANY, " | _ | _ _"]),
    row("MatMul MatMulInteger", &["_ ..", "_ .."]),
    row("CumSum CumProd", &["_ .."]),
    row("NegativeLogLikelihoodLoss", &["batch class ..sample", "batch ..sample", "class"]),
    row("SoftmaxCrossEntropyLoss", &["batch _ ..sample", "batch ..sample", "_"]),

    row("RNN", &[STEPS, "direction hidden input", "direction hidden hidden", "direction 2*hidden", "batch", STATE]).when(is_time_first),
    row("GRU", &[STEPS, "direction gate input", "direction gate hidden", "direction 6*hidden", "batch", STATE]).when(is_time_first),
    row("LSTM", &[STEPS, "direction gate input", "direction gate hidden", "direction 8*hidden", "batch", STATE, STATE, "direction 3*hidden"]).when(is_time_first),

    row("Attention", &["batch _ query _", "batch head key _", "batch head key _", MASK, PAST, PAST]),
    row("Attention", &["batch query _", "batch key _", "batch key _", MASK, PAST, PAST]),
    row("LinearAttention", &[PACKED, PACKED, PACKED, "batch _ _ _", PACKED, PACKED]),
    row("CausalConvWithState", &["batch channel _", "channel 1 _", "channel", "batch channel _"]),
    row("RotaryEmbedding", &[ROTATED, "position angle", "position angle", "batch sequence"]).when(|c| c.has(3)),
    row("RotaryEmbedding", &[ROTATED, "batch sequence angle", "batch sequence angle"]).when(|c| !c.has(3)),
    row("TensorScatter", &["batch ~cache", "batch ~cache", "batch"]),

    row("GatherElements", &["~index", "~index"]),
    row("Scatter ScatterElements", &["~index", "..index", "..index"]),
    row("TopK", &[ANY, "1"]),
    row("Range", &[SCALAR, SCALAR, SCALAR]).when(has_only_stored_inputs),
    row("OneHot", &[ANY, ANY, "2"]),
    row("EyeLike", &["_ _"]),
    row("ConstantOfShape", &["_"]),
    row("STFT", &[ANY, ANY, "_"]),
    row("TfIdfVectorizer", &["_ | _ _"]),
    row("TreeEnsemble", &["_ _"]).of(ML),
];
