//! Each operator's ports and attributes, by version, from the table that
//! `scripts/make_signatures.py` writes.

use super::{TypeSet, versions};
use std::sync::LazyLock;

#[derive(Default)]
pub struct Signature {
    pub since_version: i64,
    pub status: SchemaStatus,
    pub inputs: Ports,
    pub outputs: Ports,
    /// Attribute names with their defaults, ready to show.
    pub defaults: Vec<(String, String)>,
    /// All attribute names, each with its kind as [`type_name`](crate::AttributeValue::type_name)
    /// spells it.
    pub attributes: Vec<(&'static str, &'static str)>,
    pub required: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SchemaStatus {
    #[default]
    Standard,
    /// In a standard domain, but at this version only onnxruntime has the operator.
    RuntimeOnly,
    Deprecated,
}

impl Signature {
    pub fn kind_of(&self, attribute: &str) -> Option<&'static str> {
        let found = self.attributes.iter().find(|(name, _)| *name == attribute);
        found.map(|&(_, kind)| kind)
    }
}

/// The formal names of an operator's inputs or outputs.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Ports {
    pub names: Vec<String>,
    /// The last name takes all the remaining arguments.
    pub variadic: bool,
    /// Ports that the file lists with no argument.
    pub empty: Vec<String>,
    /// One for each name, if the operator is in the table of signatures.
    pub rules: Vec<PortRule>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PortRule {
    pub is_optional: bool,
    pub types: TypeSet,
    /// The type parameter's name in the schema and the kernels; empty for a port of one fixed type.
    pub parameter: &'static str,
    /// The arguments of this port may differ in type, although they have one parameter.
    pub is_mixed: bool,
}

impl Ports {
    fn parse(list: &'static str) -> Self {
        let mut ports = Self {
            variadic: list.ends_with(['*', '+']),
            ..Self::default()
        };
        for (types, rest) in list.split(',').filter_map(|port| port.split_once(':')) {
            let (parameter, name) = rest.split_once(':').unwrap_or_default();
            ports
                .names
                .push(name.trim_end_matches(['?', '*', '+']).into());
            ports.rules.push(PortRule {
                is_optional: name.ends_with(['?', '*']),
                types: TypeSet::parse(types),
                parameter: parameter.trim_end_matches('~'),
                is_mixed: parameter.ends_with('~'),
            });
        }
        ports
    }

    /// The position among the formal ports of the argument at `index`.
    fn formal(&self, index: usize) -> usize {
        if self.variadic {
            return index.min(self.names.len().saturating_sub(1));
        }
        index
    }

    pub fn rule(&self, index: usize) -> Option<&PortRule> {
        self.rules.get(self.formal(index))
    }

    /// Each port once.
    pub fn distinct(&self) -> impl Iterator<Item = &str> {
        self.names
            .chunk_by(|a, b| a == b)
            .map(|run| &run[0])
            .chain(&self.empty)
            .map(String::as_str)
    }

    pub fn name(&self, index: usize) -> Option<&str> {
        self.names.get(self.formal(index)).map(String::as_str)
    }
}

/// `(domain, operator)`, first version, and the rest of the line; sorted.
type SignatureRow = ((&'static str, &'static str), i64, &'static str);

static ROWS: LazyLock<Vec<SignatureRow>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut columns = line.splitn(4, '\t');
        Some((
            (columns.next()?, columns.next()?),
            columns.next()?.parse().ok()?,
            columns.next()?,
        ))
    };
    include_str!("../../assets/operators.tsv")
        .lines()
        .filter_map(row)
        .collect()
});

fn rows_of(domain: &str, op_type: &str) -> &'static [SignatureRow] {
    let start = ROWS.partition_point(|row| row.0 < (domain, op_type));
    let end = ROWS.partition_point(|row| row.0 <= (domain, op_type));
    &ROWS[start..end]
}

/// The signature in force at `opset`, or the first if that is too early. A domain that is not
/// imported has the version that onnxruntime supplies.
pub fn find(domain: &str, op_type: &str, opset: Option<i64>) -> Option<Signature> {
    let supplied = || Some(versions::newest(domain)?.in_runtime);
    let opset = opset.or_else(supplied).unwrap_or(i64::MAX);
    let rows = rows_of(domain, op_type);
    rows.iter()
        .rfind(|row| row.1 <= opset)
        .or(rows.first())
        .map(parse)
}

/// Every version, oldest first.
pub fn history(domain: &str, op_type: &str) -> impl Iterator<Item = Signature> + use<> {
    rows_of(domain, op_type).iter().map(parse)
}

fn parse(&(_, since_version, rest): &SignatureRow) -> Signature {
    let mut columns = rest.split('\t');
    let mut signature = Signature {
        since_version,
        status: match columns.next() {
            Some("r") => SchemaStatus::RuntimeOnly,
            Some("d") => SchemaStatus::Deprecated,
            _ => SchemaStatus::Standard,
        },
        inputs: Ports::parse(columns.next().unwrap_or_default()),
        outputs: Ports::parse(columns.next().unwrap_or_default()),
        ..Signature::default()
    };
    for (name, rest) in columns.filter_map(|column| column.split_once(':')) {
        let (kind, default) = rest
            .split_once('=')
            .map_or((rest, None), |(kind, default)| (kind, Some(default)));
        signature
            .attributes
            .push((name, kind.trim_end_matches('!')));
        signature
            .required
            .extend(kind.ends_with('!').then_some(name));
        signature
            .defaults
            .extend(default.map(|default| (name.into(), default.into())));
    }
    signature
}

/// Every domain and operator, once for each of its versions.
pub fn operators() -> impl Iterator<Item = (&'static str, &'static str)> {
    ROWS.iter().map(|row| row.0)
}
