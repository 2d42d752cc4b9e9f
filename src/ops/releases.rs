//! The releases of onnxruntime, from the tables that `scripts/make_kernels.py` writes.

use std::fmt;
use std::ops::{BitAnd, BitOr};
use std::sync::LazyLock;

/// A release, by its minor version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(u8);

struct Versions {
    ir_version: i64,
    /// The newest version of each domain that it brings along.
    opsets: Vec<(&'static str, i64)>,
}

/// Oldest first.
static VERSIONS: LazyLock<Vec<Versions>> = LazyLock::new(|| {
    let versions = |line: &'static str| {
        let mut columns = line.split('\t').skip(1);
        let ir_version = columns.next()?.parse().ok()?;
        let opsets = columns.filter_map(|column| {
            let (domain, opset) = column.split_once('=')?;
            Some((domain, opset.parse().ok()?))
        });
        let opsets = opsets.collect();
        Some(Versions { ir_version, opsets })
    };
    let lines = include_str!("../../assets/releases.tsv").lines();
    lines.filter_map(versions).collect()
});

impl Release {
    pub const OLDEST: Self = Self(17);
    pub const NEWEST: Self = Self(32);

    pub fn with_minor(minor: &str) -> Option<Self> {
        Releases::ALL.iter().find(|own| own.0.to_string() == minor)
    }

    pub fn index(self) -> usize {
        usize::from(self.0 - Self::OLDEST.0)
    }

    pub fn ir_version(self) -> i64 {
        VERSIONS[self.index()].ir_version
    }

    pub fn opsets(self) -> &'static [(&'static str, i64)] {
        &VERSIONS[self.index()].opsets
    }

    pub fn newest_opset(self, domain: &str) -> Option<i64> {
        let found = self.opsets().iter().find(|(own, _)| *own == domain);
        found.map(|&(_, version)| version)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

/// A set of releases. Support does not only grow, so it may have gaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Releases(u64);

impl Releases {
    pub const ALL: Self = Self::between(Release::OLDEST, Release::NEWEST);

    pub const fn between(first: Release, last: Release) -> Self {
        Self((2 << last.0) - (1 << first.0))
    }

    pub const fn since(minor: u8) -> Self {
        Self::between(Release(minor), Release::NEWEST)
    }

    pub fn matching(test: impl Fn(Release) -> bool) -> Self {
        let members = Self::ALL.iter().filter(|&release| test(release));
        Self(members.map(|release| 1 << release.0).sum())
    }

    pub fn contains(self, release: Release) -> bool {
        self.0 >> release.0 & 1 == 1
    }

    /// Oldest first.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Release> {
        let all = (Release::OLDEST.0..=Release::NEWEST.0).map(Release);
        all.filter(move |&release| self.contains(release))
    }
}

impl BitAnd for Releases {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Releases {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// `1.17 to 1.19, and 1.24 or newer`.
impl fmt::Display for Releases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members: Vec<_> = self.iter().collect();
        let runs = members.chunk_by(|a, b| a.0 + 1 == b.0);
        let runs = runs.map(|run| match *run {
            [first, .., Release::NEWEST] => format!("{first} or newer"),
            [first, .., last] => format!("{first} to {last}"),
            _ => run[0].to_string(),
        });
        f.write_str(&crate::base::text::join(runs, ", and "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_a_line_for_each_release() {
        let lines = include_str!("../../assets/releases.tsv").lines().skip(1);
        let listed = lines.map(|line| Release::with_minor(line.split('\t').next().unwrap()));
        assert!(listed.eq(Releases::ALL.iter().map(Some)));
        let runtime = format!("onnxruntime {}", Release::NEWEST);
        assert_eq!(crate::ops::versions::RUNTIME, runtime);
    }

    #[test]
    fn gaps_are_spelt_out() {
        let set = Releases::matching(|release| matches!(release.0, 17..=19 | 21 | 24..));
        assert_eq!(set.to_string(), "1.17 to 1.19, and 1.21, and 1.24 or newer");
    }
}
