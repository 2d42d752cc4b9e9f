//! What the kernels of an optimised session do, going by their operators' names.

/// What a kernel's time goes into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    /// A convolution, a matrix product or attention.
    Product,
    /// To integers or another float, or back.
    Conversion,
    /// Another layout or shape, which onnxruntime may add by itself.
    Layout,
    /// From one device to another.
    Copy,
    Other,
}

impl Work {
    pub fn of(op: &str) -> Self {
        const PRODUCTS: [&str; 4] = ["Conv", "MatMul", "Gemm", "Attention"];
        match op {
            _ if PRODUCTS.iter().any(|part| op.contains(part)) => Self::Product,
            "Cast" | "QuantizeLinear" | "DequantizeLinear" | "DynamicQuantizeLinear" => {
                Self::Conversion
            }
            "ReorderInput" | "ReorderOutput" | "Transpose" | "Reshape" | "Squeeze"
            | "Unsqueeze" | "Identity" => Self::Layout,
            "MemcpyFromHost" | "MemcpyToHost" => Self::Copy,
            _ => Self::Other,
        }
    }

    /// Whether onnxruntime adds such kernels, so that one may stand for no node.
    pub fn is_glue(self) -> bool {
        !matches!(self, Self::Product | Self::Other)
    }
}

/// It may stand for many products.
pub fn is_attention(op: &str) -> bool {
    op.contains("Attention")
}

/// Its fourth input is added to its result.
pub fn takes_summand(op: &str) -> bool {
    matches!(op, "Conv" | "FusedConv" | "NhwcFusedConv")
}

/// It takes in the QuantizeLinear behind its node.
pub fn gives_integers(op: &str) -> bool {
    op.starts_with("QLinear") || op == "QGemm"
}

/// What it means that a session spends time in this operator.
pub fn warning(op: &str) -> Option<&'static str> {
    match op {
        "ConvInteger" => Some(
            "Dynamic quantisation is slow for convolutions. Quantise statically, or keep Conv in float.",
        ),
        "MatMulInteger" => Some(
            "These were not fused into DynamicQuantizeMatMul or MatMulIntegerToFloat, so their Cast \
             and Mul run apart. Equal weight scales can cause that.",
        ),
        _ => None,
    }
}
