//! Element types.

macro_rules! dtypes {
    ($($variant:ident = $code:literal, $name:literal, $short:literal, $bits:literal;)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl DType {
            /// The type that has this number in ONNX's `TensorProto.DataType`.
            pub fn from_onnx(code: i64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub(crate) fn onnx_code(self) -> i32 {
                match self { $(Self::$variant => $code,)* }
            }

            /// The name that numpy or ml_dtypes uses, or `string`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub(crate) fn short_name(self) -> &'static str {
                match self { $(Self::$variant => $short,)* }
            }

            /// The stored width of one element; 0 for strings.
            pub fn bits(self) -> u32 {
                match self { $(Self::$variant => $bits,)* }
            }
        }
    };
}

dtypes! {
    Float32 = 1, "float32", "f32", 32;
    UInt8 = 2, "uint8", "u8", 8;
    Int8 = 3, "int8", "i8", 8;
    UInt16 = 4, "uint16", "u16", 16;
    Int16 = 5, "int16", "i16", 16;
    Int32 = 6, "int32", "i32", 32;
    Int64 = 7, "int64", "i64", 64;
    String = 8, "string", "str", 0;
    Bool = 9, "bool", "bool", 8;
    Float16 = 10, "float16", "f16", 16;
    Float64 = 11, "float64", "f64", 64;
    UInt32 = 12, "uint32", "u32", 32;
    UInt64 = 13, "uint64", "u64", 64;
    Complex64 = 14, "complex64", "c64", 64;
    Complex128 = 15, "complex128", "c128", 128;
    BFloat16 = 16, "bfloat16", "bf16", 16;
    Float8E4M3Fn = 17, "float8_e4m3fn", "f8e4m3fn", 8;
    Float8E4M3Fnuz = 18, "float8_e4m3fnuz", "f8e4m3fnuz", 8;
    Float8E5M2 = 19, "float8_e5m2", "f8e5m2", 8;
    Float8E5M2Fnuz = 20, "float8_e5m2fnuz", "f8e5m2fnuz", 8;
    UInt4 = 21, "uint4", "u4", 4;
    Int4 = 22, "int4", "i4", 4;
    Float4E2M1 = 23, "float4_e2m1fn", "f4e2m1", 4;
    Float8E8M0 = 24, "float8_e8m0fnu", "f8e8m0", 8;
    UInt2 = 25, "uint2", "u2", 2;
    Int2 = 26, "int2", "i2", 2;
    Float6E2M3 = 27, "float6_e2m3fn", "f6e2m3", 6;
    Float6E3M2 = 28, "float6_e3m2fn", "f6e3m2", 6;
}

impl DType {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (1..).map_while(Self::from_onnx)
    }

    /// The type that ONNX's `TensorProto.DataType` calls so, such as `FLOAT`, in either case.
    pub(crate) fn from_onnx_name(name: &str) -> Option<Self> {
        let spelling = |dtype: Self| match dtype {
            Self::Float32 => "float".into(),
            Self::Float64 => "double".into(),
            Self::Float4E2M1 | Self::Float8E8M0 | Self::Float6E2M3 | Self::Float6E3M2 => {
                dtype.short_name().replacen('f', "float", 1)
            }
            _ => dtype.name().replace('_', ""),
        };
        Self::all().find(|&dtype| spelling(dtype).eq_ignore_ascii_case(name))
    }

    /// The type that has this code in Paddle's files and attributes.
    pub(crate) fn from_paddle(code: i64) -> Option<Self> {
        let first = [
            Self::Bool,
            Self::Int16,
            Self::Int32,
            Self::Int64,
            Self::Float16,
            Self::Float32,
            Self::Float64,
        ];
        match code {
            20 => Some(Self::UInt8),
            21 => Some(Self::Int8),
            _ => first.get(usize::try_from(code).ok()?).copied(),
        }
    }

    /// The version of the format that introduced it.
    pub(crate) fn first_ir_version(self) -> i64 {
        match self.onnx_code() {
            ..=16 => 1,
            17..=20 => 9,
            21..=22 => 10,
            23 => 11,
            24 => 12,
            25..=26 => 13,
            _ => 14,
        }
    }

    pub(crate) fn is_signed_integer(self) -> bool {
        matches!(
            self,
            Self::Int2 | Self::Int4 | Self::Int8 | Self::Int16 | Self::Int32 | Self::Int64
        )
    }

    /// Integers and `bool`.
    pub(crate) fn is_integral(self) -> bool {
        use DType::{Bool, UInt2, UInt4, UInt8, UInt16, UInt32, UInt64};
        self.is_signed_integer()
            || matches!(
                self,
                Bool | UInt2 | UInt4 | UInt8 | UInt16 | UInt32 | UInt64
            )
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Self::Complex64 | Self::Complex128)
    }

    pub(crate) fn is_float(self) -> bool {
        !self.is_integral() && !self.is_complex() && self != Self::String
    }

    /// What is left of `value` once it is stored in this integral type.
    pub(crate) fn wrap(self, value: i64) -> i64 {
        let spare = 64 - self.bits().clamp(1, 64);
        match self {
            Self::Bool => i64::from(value != 0),
            _ if self.is_signed_integer() => value << spare >> spare,
            _ => ((value as u64) << spare >> spare) as i64,
        }
    }

    /// A float as a Cast to this integral type takes it, before it wraps.
    pub(crate) fn truncate(self, value: f64) -> i64 {
        if self == Self::Bool {
            i64::from(value != 0.0)
        } else {
            value as i64
        }
    }

    /// What is left of `value` once it is stored in this type, for floats of 16 bits or more.
    #[inline]
    pub(crate) fn round(self, value: f64) -> f64 {
        match self {
            Self::Float32 => f64::from(value as f32),
            Self::Float16 => half::f16::from_f64(value).to_f64(),
            Self::BFloat16 => half::bf16::from_f64(value).to_f64(),
            _ => value,
        }
    }
}

impl std::fmt::Display for DType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
