//! The standard operators whose exact meaning a rewrite relies on.

macro_rules! standard {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[expect(clippy::upper_case_acronyms, reason = "these are the names that ONNX gives")]
        pub enum Standard {
            $($name,)*
        }

        impl Standard {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $(stringify!($name) => Some(Self::$name),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }
        }
    };
}

standard! {
    Abs Add And ArgMax ArgMin AveragePool BatchNormalization BitCast BlackmanWindow Cast CastLike
    Clip Concat Constant ConstantOfShape Conv ConvTranspose Cos DFT DequantizeLinear Div Dropout
    DynamicQuantizeLinear Equal Erf Exp Expand Flatten Gather GatherND Gemm Greater GreaterOrEqual
    GridSample HammingWindow HannWindow HardSigmoid HardSwish Hardmax Identity InstanceNormalization
    IsInf Less Log LogSoftmax MatMul MatMulInteger Max MaxPool Mean MelWeightMatrix Min Mod Mul Neg
    NonMaxSuppression NonZero Not OneHot Optional OptionalGetElement OptionalHasElement Or Pad Pow
    QuantizeLinear RandomUniformLike Range Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp
    ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize Round
    STFT ScatterElements ScatterND SequenceAt SequenceConstruct Shape Sigmoid Sign Size Slice
    Softmax Softplus Split SplitToSequence Sqrt Squeeze Sub Sum Tanh Tile TopK Transpose Trilu
    Unique Unsqueeze Upsample Where
}
