//! Finds how a file separates its cells, from its first lines.

use std::collections::BTreeMap;

use super::records::{SAMPLE_LINES, Stream, reader};

/// From the least likely to occur inside a value to the most.
const DELIMITERS: [u8; 5] = [b'\t', b';', b'|', b',', b' '];

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    /// The columns are lined up with runs of spaces.
    pub is_aligned: bool,
}

struct Sample<'s> {
    bytes: &'s [u8],
    terminator: u8,
    columns: usize,
}

/// How well a dialect fits. Greater is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DialectScore {
    has_enough_cells: bool,
    agreeing_lines: usize,
    cells_if_too_few: usize,
}

impl Sample<'_> {
    fn first_line(&self) -> &[u8] {
        let line = self
            .bytes
            .split(|&byte| byte == self.terminator)
            .next()
            .unwrap_or_default();
        line.strip_suffix(b"\r").unwrap_or(line)
    }

    /// The number of cells in each line that is not blank.
    fn widths(&self, dialect: Dialect) -> Vec<usize> {
        let Dialect {
            delimiter,
            is_aligned,
        } = dialect;
        let records = reader(
            Stream::new(self.bytes, delimiter),
            delimiter,
            self.terminator,
        )
        .into_byte_records();
        let filled = records
            .take(SAMPLE_LINES)
            .flatten()
            .filter(|record| !record.as_slice().trim_ascii().is_empty());
        let counts = |cell: &&[u8]| !is_aligned || !cell.trim_ascii().is_empty();
        filled
            .map(|record| record.iter().filter(counts).count())
            .collect()
    }

    fn score(&self, dialect: Dialect) -> Option<DialectScore> {
        let widths = self.widths(dialect);
        let mut lines = BTreeMap::new();
        for &width in &widths {
            *lines.entry(width).or_insert(0) += 1;
        }
        let (cells, agreeing_lines) = lines
            .into_iter()
            .max_by_key(|&(cells, lines)| (lines, cells))?;
        let first_line = self.first_line();
        let splits = match dialect.delimiter {
            b' ' => {
                // R quotes the header, and gives the rows' names none.
                let is_from_r =
                    first_line.starts_with(b"\"") && widths[0] + 1 == cells && cells > self.columns;
                (cells == self.columns || is_from_r) && cells > 1 && !self.bytes.contains(&b',')
            }
            // One column under a header without a comma may hold decimal commas.
            b';' if self.columns == 1 => {
                cells > 1
                    || first_line.first().is_some_and(u8::is_ascii_alphabetic)
                        && !first_line.contains(&b',')
            }
            _ => cells > 1,
        };
        splits.then_some(DialectScore {
            has_enough_cells: cells >= self.columns,
            agreeing_lines,
            cells_if_too_few: if cells < self.columns { cells } else { 0 },
        })
    }
}

impl Dialect {
    fn plain(delimiter: u8) -> Self {
        Self {
            delimiter,
            is_aligned: false,
        }
    }

    /// The dialect that splits the most lines into the same number of cells, and into enough of
    /// them.
    pub fn likeliest(bytes: &[u8], terminator: u8, columns: usize) -> Self {
        let sample = Sample {
            bytes,
            terminator,
            columns,
        };
        if let Some(&[delimiter]) = sample.first_line().strip_prefix(b"sep=") {
            return Self::plain(delimiter);
        }
        let aligned = Self {
            delimiter: b' ',
            is_aligned: true,
        };
        // Of equals, the last wins.
        let all = [aligned]
            .into_iter()
            .chain(DELIMITERS.into_iter().rev().map(Self::plain));
        let rated = all.filter_map(|dialect| Some((sample.score(dialect)?, dialect)));
        let best = rated.max_by(|a, b| a.0.cmp(&b.0));
        best.map_or(Self::plain(b','), |(_, dialect)| dialect)
    }
}
