//! Spells out the kernel that the converter chose for an op.

const TARGETS: &[&str] = &[
    "unknown",
    "host",
    "x86",
    "CUDA",
    "ARM",
    "OpenCL",
    "any",
    "FPGA",
    "NPU",
    "XPU",
    "BM",
    "MLU",
    "RKNPU",
    "APU",
    "Huawei Ascend",
    "Imagination NNA",
    "Intel FPGA",
    "Metal",
    "NNAdapter",
];
const PRECISIONS: &[&str] = &[
    "unknown", "float32", "int8", "int32", "any", "float16", "bool", "int64", "int16", "uint8",
    "float64",
];
const LAYOUTS: &[&str] = &[
    "unknown",
    "NCHW",
    "any",
    "NHWC",
    "image default",
    "image folder",
    "image NW",
    "Metal texture array",
    "Metal texture",
];

/// `conv2d/def/4/1/1` is `target ARM, precision float32, layout NCHW`.
pub fn spell(code: &str) -> Option<String> {
    let [_, variant, target, precision, layout] =
        code.split('/').collect::<Vec<_>>().try_into().ok()?;
    let variant = if variant == "def" {
        String::new()
    } else {
        format!(", variant {variant}")
    };
    Some(format!(
        "target {}, precision {}, layout {}{variant}",
        name(TARGETS, target),
        name(PRECISIONS, precision),
        name(LAYOUTS, layout)
    ))
}

/// A number that has no name stands for itself.
fn name<'a>(names: &[&'a str], number: &'a str) -> &'a str {
    let index: Option<usize> = number.parse().ok();
    index.and_then(|index| names.get(index)).unwrap_or(&number)
}
