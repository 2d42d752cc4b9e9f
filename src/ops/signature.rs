//! Each operator's ports and attributes, by version, from the table that
//! `scripts/make_signatures.py` writes.

use std::sync::LazyLock;

#[derive(Default)]
pub struct Signature {
    pub since_version: i64,
    pub inputs: Ports,
    pub outputs: Ports,
    /// Attribute names with their defaults, ready to show.
    pub defaults: Vec<(String, String)>,
    /// All attribute names, each with its kind as [`type_name`](crate::AttributeValue::type_name)
    /// spells it.
    pub attributes: Vec<(&'static str, &'static str)>,
    pub required: Vec<&'static str>,
}

/// The formal names of an operator's inputs or outputs.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Ports {
    pub names: Vec<String>,
    /// The last name takes all the remaining arguments.
    pub variadic: bool,
    /// Ports that the file lists with no argument.
    pub empty: Vec<String>,
    /// For each name, if the operator is in the table of signatures.
    pub rules: Vec<PortRule>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PortRule {
    pub is_optional: bool,
    /// A bit for the number of each element type that it accepts; none if it takes no tensor.
    pub dtypes: u32,
}

impl Ports {
    /// Each port once.
    pub fn distinct(&self) -> impl Iterator<Item = &str> {
        self.names
            .chunk_by(|a, b| a == b)
            .map(|run| &run[0])
            .chain(&self.empty)
            .map(String::as_str)
    }

    pub fn name(&self, index: usize) -> Option<&str> {
        self.names
            .get(index)
            .or(self.names.last().filter(|_| self.variadic))
            .map(String::as_str)
    }
}

/// `(domain, operator)`, first version, and the rest of the line; sorted.
type Row = ((&'static str, &'static str), i64, &'static str);

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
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

/// The signature in force at `opset`; the newest if the domain is not imported.
pub fn find(domain: &str, op_type: &str, opset: Option<i64>) -> Option<Signature> {
    let first = ROWS.partition_point(|row| row.0 < (domain, op_type));
    let versions = ROWS[first..]
        .iter()
        .take_while(|row| row.0 == (domain, op_type));
    let in_force = versions
        .clone()
        .filter(|row| opset.is_none_or(|opset| row.1 <= opset))
        .last();
    let &(_, since_version, rest) = in_force.or(versions.clone().next())?;
    let mut columns = rest.split('\t');
    let mut ports = || {
        let list = columns.next().unwrap_or_default();
        let mut ports = Ports {
            variadic: list.ends_with('*'),
            ..Ports::default()
        };
        for (dtypes, name) in list.split(',').filter_map(|port| port.split_once(':')) {
            ports.names.push(name.trim_end_matches(['?', '*']).into());
            ports.rules.push(PortRule {
                is_optional: name.ends_with(['?', '*']),
                dtypes: u32::from_str_radix(dtypes, 16).unwrap_or(0),
            });
        }
        ports
    };
    let inputs = ports();
    let outputs = ports();
    let mut signature = Signature {
        since_version,
        inputs,
        outputs,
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
    Some(signature)
}

/// Every domain and operator, once for each of its versions.
pub fn operators() -> impl Iterator<Item = (&'static str, &'static str)> {
    ROWS.iter().map(|row| row.0)
}
