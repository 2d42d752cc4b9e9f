//! What onnxruntime's CPU provider loads, from the table that `scripts/make_kernels.py` writes.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::{MICROSOFT, Release, Releases, TypeSet};

/// onnxruntime's product with a weight of a few bits, in blocks.
pub const BLOCK_PRODUCT: &str = "MatMulNBits";

pub struct Kernel {
    operator: (&'static str, &'static str),
    pub opsets: RangeInclusive<i64>,
    pub releases: Releases,
    /// By type parameter. One that is not listed may be anything.
    pub types: Vec<(&'static str, TypeSet)>,
}

/// Sorted by operator, then by opset.
static KERNELS: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
    let kernel = |line: &'static str| {
        let mut columns = line.split('\t');
        let operator = (columns.next()?, columns.next()?);
        let opsets = columns.next()?.parse().ok()?..=columns.next()?.parse().ok()?;
        let first = Release::with_minor(columns.next()?)?;
        let releases = Releases::between(first, Release::with_minor(columns.next()?)?);
        let limits = columns.filter_map(|column| column.split_once('='));
        let types = limits.map(|(parameter, types)| (parameter, TypeSet::parse(types)));
        Some(Kernel {
            operator,
            opsets,
            releases,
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

/// What one of onnxruntime's own operators has gained in some release.
#[derive(Clone, Copy)]
pub enum Part {
    Input(usize),
    Output(usize),
    Attribute(&'static str),
    /// A value of an attribute.
    Setting(&'static str, i64),
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(slot) => write!(f, "{} inputs", slot + 1),
            Self::Output(slot) => write!(f, "{} outputs", slot + 1),
            Self::Attribute(name) => write!(f, "the attribute {name}"),
            Self::Setting(name, value) => write!(f, "{name} = {value}"),
        }
    }
}

type Addition = (&'static str, Part, Releases);

/// The schemas do not show these.
const SETTINGS: [Addition; 2] = [
    (BLOCK_PRODUCT, Part::Setting("bits", 8), Releases::since(22)),
    (BLOCK_PRODUCT, Part::Setting("bits", 2), Releases::since(23)),
];

static ADDITIONS: LazyLock<Vec<Addition>> = LazyLock::new(|| {
    let addition = |line: &'static str| {
        let mut columns = line.split('\t');
        let operator = columns.next()?;
        let part = match columns.next()?.split_once(' ')? {
            ("input", slot) => Part::Input(slot.parse().ok()?),
            ("output", slot) => Part::Output(slot.parse().ok()?),
            (_, name) => Part::Attribute(name),
        };
        Some((
            operator,
            part,
            Releases::since(columns.next()?.parse().ok()?),
        ))
    };
    let lines = include_str!("../../assets/additions.tsv").lines();
    lines.filter_map(addition).chain(SETTINGS).collect()
});

pub fn additions(domain: &str, op_type: &str) -> impl Iterator<Item = (Part, Releases)> {
    let all = if domain == MICROSOFT {
        &ADDITIONS[..]
    } else {
        &[]
    };
    let own = all.iter().filter(move |addition| addition.0 == op_type);
    own.map(|&(_, part, releases)| (part, releases))
}

/// Whether the optimiser makes an integer operator of it even if an activation has several scales.
pub fn fuses_between_quantisers(op_type: &str) -> bool {
    matches!(
        op_type,
        "AveragePool" | "Conv" | "GlobalAveragePool" | "LeakyRelu" | "Sigmoid"
    )
}
