//! The standard operators whose exact meaning a rewrite relies on.

macro_rules! standard {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    Add And BatchNormalization Cast CastLike Concat Conv ConvTranspose Cos Div Dropout Equal Expand
    Flatten Gemm Identity IsInf LogSoftmax MatMul Max Mean Min Mod Mul Neg NonZero Not Or Pad Pow Range
    Reciprocal Reshape SequenceAt SequenceConstruct Slice Split SplitToSequence Squeeze
    Sub Sum Tile Transpose Trilu Unsqueeze Where
    ArgMax ArgMin BitCast ConstantOfShape GridSample Hardmax NonMaxSuppression OneHot Resize TopK Unique
    Upsample Optional OptionalGetElement OptionalHasElement BlackmanWindow DFT HammingWindow HannWindow
    MelWeightMatrix STFT
}
