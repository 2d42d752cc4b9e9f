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
    ($($variant:ident = $name:literal, $severity:literal, $meaning:literal;)*) => {
        #[cfg(test)]
        const MANUAL: &[[&str; 3]] = &[$([concat!("`", $name, "`"), $severity, $meaning],)*];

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

// In the order of the manual's table, with its two columns. Each code needs a case in the fixtures.
codes! {
    UnknownOperator = "unknown-operator", "error",
        "The imported opset does not have the operator yet, or no opset has it";
    DeprecatedOperator = "deprecated-operator", "error",
        "The imported opset no longer has it, as with Upsample from opset 10";
    CustomOperator = "custom-operator", "warning; error for the target", "It needs a library of its own";
    NonstandardOperator = "nonstandard-operator", "note", "Only onnxruntime has it at this opset";
    PortCount = "port-count", "error", "A node has too many inputs or outputs, or lacks one that it needs";
    InputType = "input-type", "error",
        "A type is not allowed there, or two that must be equal differ. It is a warning for a result that onnxruntime \
         makes anyway";
    BadAttribute = "bad-attribute", "error, or warning if onnxruntime runs it",
        "An attribute is unknown, missing, given twice, or of the wrong kind, length or value";
    BadSubgraph = "bad-subgraph", "error",
        "A subgraph's inputs or outputs do not fit its node in number, type or shape, or it returns an outer value \
         directly";
    DeclaredType = "declared-type", "error, or warning for a constant that is no input",
        "The file declares another element type than the value has, or none for an input or output";
    DeclaredShape = "declared-shape", "warning; error for an input's default",
        "The file declares another shape than the value has. A node's result is checked only if no axis is set";
    ShapeConflict = "shape-conflict", "error, or warning if the node may not run",
        "[Sizes](shapes.md) do not fit together, or an axis does not exist. In a subgraph that may not run, it is an \
         error for the target if it follows plainly from the declared shapes, since onnxruntime then sees it as it \
         loads";
    BakedAxis = "baked-axis", "warning",
        "A constant [pins an axis](shapes.md) that the inputs leave free, or a Reshape mixes the items of a free \
         batch";
    AmbiguousAxis = "ambiguous-axis", "warning",
        "Two nodes need different sizes of an axis that several inputs share. onnxruntime may then fail as it reuses \
         a buffer";
    CheckerRefuses = "checker-refuses", "note",
        "onnxruntime runs it, but `onnx.checker` does not accept it: a graph with no name, an input or output with no \
         type or shape, a node whose domain is spelt `ai.onnx`, two initializers or metadata keys of one name, or \
         what the IR version does not allow";
    MissingOpset = "missing-opset", "error, or warning if onnxruntime supplies one",
        "A domain is used but not imported";
    MissingIrVersion = "missing-ir-version", "error", "The file does not say which version of the format it has";
    NewerVersion = "newer-version", "warning; error for the target",
        "The format or an opset is newer than the tables. That domain's nodes are then not checked";
    Cycle = "cycle", "error", "A node depends on its own result";
    RecursiveFunction = "recursive-function", "error", "A function calls itself";
    DanglingInput = "dangling-input", "error", "Nothing defines a value that is read";
    DuplicateOutput = "duplicate-output", "error", "A name is written twice in one graph";
    RedefinedValue = "redefined-value", "error", "An input is listed twice, or a subgraph writes an outer name";
    DuplicateName = "duplicate-name", "warning; error for the target",
        "Two nodes of one graph have one name, or two functions have. onnxruntime accepts that of a Constant";
    Unsorted = "unsorted", "warning", "A node comes before one whose result it reads";
    DeadNode = "dead-node", "warning", "No output needs the node";
    UnusedInitializer = "unused-initializer", "warning", "Nothing reads the weight";
    NoKernel = "no-kernel", "error for the target; warning for shapes in a subgraph that may not run",
        "onnxruntime has no CPU kernel for these types, this opset, this attribute's value or these shapes";
    FusionFails = "fusion-fails", "warning for the target",
        "The default optimisations fuse a node with quantisers that have a scale for each channel of an activation, \
         and the result fails";
    MaxOpset = "max-opset", "error", "The model imports an opset above `--max-opset`";
    UnlistedOperator = "unlisted-operator", "error", "The file of `--ops` does not list the operator";
    DynamicSize = "dynamic-size", "error", "Under `--static`, an axis is free or a size depends on data";
    ForbiddenType = "forbidden-type", "error", "A value has a type that `--no-dtype` names";
    MissingExternalData = "missing-external-data", "error", "A data file is absent or too short";
    ForbiddenExternalData = "forbidden-external-data", "error", "A data file's location leaves the model's folder";
    UnreadableWeight = "unreadable-weight", "error", "A tensor's data is too short or too long for its shape or type";
    MalformedEnsemble = "malformed-ensemble", "error", "The trees of an ensemble are broken";
    NonFiniteWeight = "non-finite-weight", "error for NaN, warning for a lone NaN, note for infinities",
        "A weight holds such a number. The model loads all the same";
    Fp16Range = "fp16-range", "warning for overflow, note for underflow",
        "A weight does not fit float16. Underflow counts in a tensor of up to 16 elements, or if all its elements do";
    RuntimeQuirk = "runtime-quirk", "warning",
        "onnxruntime [predicts](predictions.md) otherwise than the specification says";
    UncheckedWeights = "unchecked-weights", "warning", "The file was rewritten before its weights were read";
    UncheckedExternalData = "unchecked-external-data", "note", "The data file could not be opened";
    InferenceLimit = "inference-limit", "note", "Calls or loops go past a [limit](limits.md)";
    RunFailed = "run-failed", "only in the explorer", "In a [run](running.md), the engine stopped at the node";
    RunValue = "run-value", "only in the explorer",
        "In a run, the node's result is not finite, or too large for float16";
    RunDiffers = "run-differs", "only in the explorer", "In a run, two models diverge at the node";
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_the_table_of_codes() {
        let rows = super::MANUAL.iter().map(|row| row.map(String::from));
        crate::tests::manual::assert_table(
            "docs/checking.md",
            ["Code", "Severity", "Meaning"],
            rows,
        );
    }
}
