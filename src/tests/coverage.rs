//! Checks that a table of operators has no row that the fixtures leave out.

use std::collections::BTreeSet;

use crate::Loader;

/// In place of names: every operator of the domain.
pub const ALL: &str = "*";

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Operator {
    domain: String,
    name: String,
}

impl Operator {
    /// The names are separated by spaces, as in the tables.
    pub fn each(domain: &str, names: &str) -> impl Iterator<Item = Self> {
        names.split(' ').map(move |name| Self {
            domain: domain.into(),
            name: name.into(),
        })
    }

    fn covers(&self, other: &Self) -> bool {
        self.domain == other.domain && (self.name == ALL || self.name == other.name)
    }
}

/// Operators that can have no fixture, because nothing independent runs them.
pub struct NoOracle {
    pub domain: &'static str,
    pub names: &'static str,
    pub reason: &'static str,
}

/// Only main graphs count, since the oracle does not see the values inside a subgraph or a
/// function.
fn operators_in(folder: &str) -> Vec<Operator> {
    let files = std::fs::read_dir(format!("tests/fixtures/{folder}"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut found = Vec::new();
    for path in files.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "onnx")
    }) {
        let model = Loader::new().load_path(path).unwrap();
        let nodes = model.main_graph().nodes();
        found.extend(nodes.map(|node| Operator {
            domain: node.domain().into(),
            name: node.op_type().into(),
        }));
    }
    found
}

/// Panics unless each operator is either in a model of these folders or excused, and never both.
pub fn check(operators: &[Operator], folders: &[&str], no_oracle: &[NoOracle]) {
    let tested: BTreeSet<_> = folders
        .iter()
        .flat_map(|folder| operators_in(folder))
        .collect();
    let mut missing: Vec<_> = operators
        .iter()
        .filter(|operator| !tested.contains(operator))
        .collect();
    for NoOracle {
        domain,
        names,
        reason,
    } in no_oracle
    {
        for excused in Operator::each(domain, names) {
            let is_known = operators.iter().any(|operator| excused.covers(operator));
            assert!(is_known, "{excused:?} is excused, but is in no table");
            let has_fixture = tested.iter().any(|operator| excused.covers(operator));
            assert!(
                !has_fixture,
                "{excused:?} has a fixture, but is excused: {reason}"
            );
            missing.retain(|operator| !excused.covers(operator));
        }
    }
    assert!(
        missing.is_empty(),
        "these need a model in scripts/fixtures/: {missing:?}"
    );
}
