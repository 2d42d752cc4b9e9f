//! What kinds of findings there are.

/// How much a [`Problem`](crate::Problem) matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// The model will not load or run.
    Error,
    /// The model runs, but probably not as meant.
    Warning,
    /// Worth knowing.
    Note,
}

impl Severity {
    /// `error`, `warning` or `note`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        /// A kind of problem. Its name is public, and never changes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code {
            $($variant,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

codes! {
    AmbiguousAxis = "ambiguous-axis",
    BadAttribute = "bad-attribute",
    BadSubgraph = "bad-subgraph",
    BakedAxis = "baked-axis",
    CheckerRefuses = "checker-refuses",
    CustomOperator = "custom-operator",
    Cycle = "cycle",
    DanglingInput = "dangling-input",
    DeadNode = "dead-node",
    DeclaredShape = "declared-shape",
    DeclaredType = "declared-type",
    DeprecatedOperator = "deprecated-operator",
    DuplicateName = "duplicate-name",
    DuplicateOutput = "duplicate-output",
    DynamicSize = "dynamic-size",
    ForbiddenExternalData = "forbidden-external-data",
    ForbiddenType = "forbidden-type",
    Fp16Range = "fp16-range",
    FusionFails = "fusion-fails",
    InferenceLimit = "inference-limit",
    InputType = "input-type",
    MalformedEnsemble = "malformed-ensemble",
    MaxOpset = "max-opset",
    MissingExternalData = "missing-external-data",
    MissingIrVersion = "missing-ir-version",
    MissingOpset = "missing-opset",
    NewerVersion = "newer-version",
    NoKernel = "no-kernel",
    NonFiniteWeight = "non-finite-weight",
    NonstandardOperator = "nonstandard-operator",
    PortCount = "port-count",
    RecursiveFunction = "recursive-function",
    RedefinedValue = "redefined-value",
    RunDiffers = "run-differs",
    RunFailed = "run-failed",
    RunValue = "run-value",
    RuntimeQuirk = "runtime-quirk",
    ShapeConflict = "shape-conflict",
    UncheckedExternalData = "unchecked-external-data",
    UncheckedWeights = "unchecked-weights",
    UnknownOperator = "unknown-operator",
    UnlistedOperator = "unlisted-operator",
    UnreadableWeight = "unreadable-weight",
    Unsorted = "unsorted",
    UnusedInitializer = "unused-initializer",
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_explains_every_code() {
        let manual = std::fs::read_to_string("docs/checking.md").unwrap();
        for code in super::Code::ALL {
            assert!(manual.contains(&format!("`{}`", code.name())), "{code:?}");
        }
    }
}
