//! What onnxruntime's CPU provider loads, from the table that `scripts/make_kernels.py` writes.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::TypeSet;

pub struct Kernel {
    operator: (&'static str, &'static str),
    pub opsets: RangeInclusive<i64>,
    /// By type parameter. One that is not listed may be anything.
    pub types: Vec<(&'static str, TypeSet)>,
}

/// Sorted by operator, then by opset.
static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
    let kernel = |line: &'static str| {
        let mut columns = line.split('\t');
        let operator = (columns.next()?, columns.next()?);
        let opsets = columns.next()?.parse().ok()?..=columns.next()?.parse().ok()?;
        let limits = columns.filter_map(|column| column.split_once('='));
        let types = limits.map(|(parameter, types)| (parameter, TypeSet::parse(types)));
        Some(Kernel {
            operator,
            opsets,
            types: types.collect(),
        })
    };
    include_str!("../../assets/kernels.tsv")
        .lines()
        .filter_map(kernel)
        .collect()
});

/// Those of every opset.
pub fn of(domain: &str, op_type: &str) -> &'static [Kernel] {
    let start = KERNELS.partition_point(|kernel| kernel.operator < (domain, op_type));
    let end = KERNELS.partition_point(|kernel| kernel.operator <= (domain, op_type));
    &KERNELS[start..end]
}

/// Whether the optimiser makes an integer operator of it even if an activation has several scales.
pub fn fuses_between_quantisers(op_type: &str) -> bool {
    matches!(
        op_type,
        "AveragePool" | "Conv" | "GlobalAveragePool" | "LeakyRelu" | "Sigmoid"
    )
}
