//! Finds where a list of rows repeats itself.

use std::hash::Hash;
use std::ops::Range;

use hashbrown::HashMap;

/// The most rows from one repeat to the next. A fused model keeps a few beside each layer's scope.
const MAX_PERIOD: usize = 16;

/// `layer.` and `11`.
pub struct Numbered<'a> {
    pub stem: &'a str,
    pub number: &'a str,
}

pub fn numbered(name: &str) -> Option<Numbered<'_>> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = &name[stem.len()..];
    (!number.is_empty()).then_some(Numbered { stem, number })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub start: usize,
    /// The rows in each repeat.
    pub period: usize,
    pub count: usize,
    /// The row that gives the first repeat its name.
    pub anchor: usize,
}

impl Run {
    pub fn rows(self) -> Range<usize> {
        self.start..self.start + self.period * self.count
    }

    pub fn last_anchor(self) -> usize {
        self.anchor + self.period * (self.count - 1)
    }

    /// Without the first repeat, if that leaves a run.
    pub fn rest(self) -> Option<Self> {
        (self.count > 2).then_some(Self {
            start: self.start + self.period,
            count: self.count - 1,
            anchor: self.anchor + self.period,
            ..self
        })
    }
}

/// The runs in order. Each repeats a row for which `can_anchor` holds, with the rows after it, or
/// from a row before it that `leads_in`.
pub fn find<K: Eq + Hash>(
    keys: &[K],
    can_anchor: impl Fn(usize) -> bool,
    leads_in: impl Fn(usize) -> bool,
) -> Vec<Run> {
    let mut next_alike = vec![None; keys.len()];
    let mut seen = HashMap::new();
    for row in (0..keys.len()).rev().filter(|&row| can_anchor(row)) {
        next_alike[row] = seen.insert(&keys[row], row);
    }
    let mut runs: Vec<Run> = Vec::new();
    let mut free = 0;
    for (anchor, next) in next_alike.into_iter().enumerate() {
        let period = next
            .map(|next| next - anchor)
            .filter(|&period| anchor >= free && period <= MAX_PERIOD);
        let Some(period) = period else { continue };
        let recurs = |&row: &usize| keys.get(row + period) == Some(&keys[row]);
        let end = anchor + period + (anchor..keys.len()).take_while(recurs).count();
        let before = (free..anchor).rev().take(period - 1);
        let earliest = anchor - before.take_while(recurs).count();
        let count = (end - earliest) / period;
        if count >= 2 {
            let latest = anchor.min(end - count * period);
            let run = Run {
                start: (earliest..latest)
                    .find(|&row| leads_in(row))
                    .unwrap_or(latest),
                period,
                count,
                anchor,
            };
            free = run.rows().end;
            runs.push(run);
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    /// Capitals can anchor, and `^` leads in. Each run is put in brackets.
    fn marked(rows: &str) -> String {
        let mut text = rows.to_owned();
        for run in super::find(
            rows.as_bytes(),
            |row| rows.as_bytes()[row].is_ascii_uppercase(),
            |row| rows.as_bytes()[row] == b'^',
        )
        .iter()
        .rev()
        {
            text.insert_str(run.rows().end, &format!("]{}", run.count));
            text.insert(run.start, '[');
        }
        text
    }

    #[test]
    fn a_run_takes_in_the_rows_that_repeat_with_it() {
        assert_eq!(
            [
                "eBLLLn",
                "eaLsaLsaLsn",
                "LLMMM",
                "LaLb",
                "aaaa",
                "^cL^cL^cM"
            ]
            .map(marked),
            [
                "eB[LLL]3n",
                "e[aLsaLsaLs]3n",
                "[LL]2[MMM]3",
                "LaLb",
                "aaaa",
                "[^cL^cL]2^cM"
            ]
        );
    }
}
