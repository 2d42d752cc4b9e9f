//! Short names for long axis names: `b` for `batch_size`.

use aho_corasick::{AhoCorasick, MatchKind};
use hashbrown::{HashMap, HashSet};

use crate::base::text::{join, magnitude, rounded, width};
use crate::ir::Size;
use crate::shape::Axis;
use crate::shape::dim::{Dim, Dims, Table, continues_name};

/// Where no name is longer than this, all stay as they are.
const MAX_PLAIN: usize = 6;
/// A name this short is its own alias.
const MAX_ALIAS: usize = 2;

const MAX_EXACT: usize = 28;
const MAX_IN_LEGEND: usize = 40;

struct Alias {
    short: String,
    name: String,
}

#[derive(Default)]
pub struct Aliases {
    list: Vec<Alias>,
    finder: Option<AhoCorasick>,
}

/// The first letter of each word: `ps` for `past_sequence` and for `PastSequence`.
fn initials(name: &str) -> String {
    let before = std::iter::once(' ').chain(name.chars());
    let starts = name.chars().zip(before).filter(|&(c, before)| {
        c.is_alphabetic()
            && (!before.is_alphanumeric() || c.is_uppercase() && before.is_lowercase())
    });
    starts.flat_map(|(c, _)| c.to_lowercase()).take(3).collect()
}

/// The aliases to try for a name, best first.
fn candidates(name: &str) -> Vec<String> {
    let initials = initials(name);
    let number = &name[name.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
    // `x_dim2` and `DynamicDimension.2` are told apart by their numbers.
    if let (1..=2, Some(last)) = (number.len(), initials.chars().last()) {
        return vec![format!("{last}{number}"), format!("{initials}{number}")];
    }
    (1..=initials.chars().count())
        .map(|letters| initials.chars().take(letters).collect())
        .collect()
}

/// `~h*w/16` for a size that is a product of axes but for its rounding.
pub fn rough(size: &str) -> Option<String> {
    if !size.contains(['/', '%']) {
        return None;
    }
    let dims = Dims::default();
    let mut names = HashSet::new();
    let mut symbol = |name: &str| {
        names.insert(name.to_owned());
        dims.symbol(name)
    };
    let size = dims.parse(size, &mut symbol).ok()?;
    let estimate = dims.table().estimate(size)?;
    if names.is_empty() || !names.iter().all(|name| estimate.factors.contains(name)) {
        return None;
    }
    let product = join(&estimate.factors, "*");
    Some(match estimate.coefficient {
        1.0 => format!("~{product}"),
        share @ 0.0..1.0 => format!("~{product}/{}", rounded(share.recip(), 4)),
        times => format!("~{}*{product}", rounded(times, 4)),
    })
}

impl Aliases {
    pub fn of(axes: &[Axis]) -> Self {
        let own: Vec<_> = axes.iter().filter(|axis| !axis.is_derived()).collect();
        let is_long = |axis: &&Axis| axis.is_unnamed() || axis.name().chars().count() > MAX_PLAIN;
        if own.iter().any(is_long) {
            Self::of_names(&Vec::from_iter(own.into_iter().map(Axis::name)))
        } else {
            Self::default()
        }
    }

    fn of_names(names: &[&str]) -> Self {
        let mut taken: HashSet<_> = names.iter().map(|&name| name.to_owned()).collect();
        let mut counters = HashMap::<char, usize>::new();
        let mut list = Vec::new();
        for &name in names.iter().filter(|name| name.chars().count() > MAX_ALIAS) {
            let letter = initials(name).chars().next().unwrap_or('n');
            let counter = counters.entry(letter).or_insert(1);
            let numbered = std::iter::repeat_with(|| {
                *counter += 1;
                format!("{letter}{counter}")
            });
            let short = candidates(name)
                .into_iter()
                .chain(numbered)
                .find(|short| taken.insert(short.clone()));
            list.extend(short.map(|short| Alias {
                short,
                name: name.into(),
            }));
        }
        let mut finder = AhoCorasick::builder();
        let finder = finder
            .match_kind(MatchKind::LeftmostLongest)
            .build(list.iter().map(|alias| &alias.name));
        Self {
            finder: finder.ok(),
            list,
        }
    }

    /// The name of the axis that `short` stands for.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn name(&self, short: &str) -> Option<&str> {
        let alias = self.list.iter().find(|alias| alias.short == short)?;
        Some(&alias.name)
    }

    /// `b = batch_size, s = sequence_length`, for the names that `is_in_use` accepts.
    pub fn legend(&self, is_in_use: impl Fn(&str) -> bool) -> String {
        let in_use = self
            .list
            .iter()
            .filter(|alias| is_in_use(&alias.name))
            .take(MAX_IN_LEGEND);
        join(
            in_use.map(|alias| format!("{} = {}", alias.short, alias.name)),
            ", ",
        )
    }

    /// The text of a size or a type, with each whole name replaced.
    pub fn shorten(&self, text: &str) -> String {
        let Some(finder) = &self.finder else {
            return text.into();
        };
        let mut short = String::new();
        finder.replace_all_with(text, &mut short, |found, name, short| {
            let is_part = text[..found.start()].ends_with(continues_name)
                || text[found.end()..].starts_with(continues_name);
            short.push_str(if is_part {
                name
            } else {
                &self.list[found.pattern().as_usize()].short
            });
            true
        });
        short
    }

    /// A size with aliases, and roughly if it would still be too long to take in.
    pub fn size(&self, text: &str) -> String {
        let short = self.shorten(text);
        Some(&short)
            .filter(|short| short.len() > MAX_EXACT)
            .and_then(|short| rough(short))
            .unwrap_or(short)
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn of_name(&self, name: &str) -> Option<String> {
        Some(self.shorten(name)).filter(|short| short != name)
    }

    /// The text as it is if it fits in `columns`, and else with aliases.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn within(&self, text: String, columns: usize) -> String {
        if width(&text) <= columns {
            text
        } else {
            self.shorten(&text)
        }
    }

    /// A size as a factor of a product.
    pub fn factor(&self, size: &Size) -> String {
        let text = self.shorten(&size.to_string());
        if let Some(rough) = rough(&text) {
            return if rough.contains('*') {
                format!("({rough})")
            } else {
                rough
            };
        }
        let mut depth = 0;
        let is_operator = |c: char| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0 && !continues_name(c) && !matches!(c, '?' | ')')
        };
        let text = text.replace(' ', "");
        if text.contains(is_operator) {
            format!("({text})")
        } else {
            text
        }
    }

    /// A count in a few columns: `8.86G`, or `10.6M·b·s` with a `~` in front if that is only the
    /// largest term.
    pub fn brief(&self, table: &Table, count: Dim) -> String {
        let estimate = match table.estimate(count) {
            Some(estimate) if count.is_symbolic() => estimate,
            _ => return self.shorten(&table.magnitude_text(count)),
        };
        let mut text = String::from(if estimate.is_exact { "" } else { "~" });
        text += &match estimate.coefficient {
            number if number >= 100.0 => magnitude(number.round() as u64),
            number => rounded(number, 2),
        };
        for power in estimate.factors.chunk_by(|a, b| a == b) {
            text += &format!("·{}", self.shorten(&power[0]));
            text += &match power.len() {
                1 => String::new(),
                2 => "²".into(),
                more => format!("^{more}"),
            };
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::Aliases;

    #[test]
    fn aliases_are_distinct_and_replace_only_whole_names() {
        let aliases = Aliases::of_names(&[
            "batch_size",
            "sequence_length",
            "past_sequence_length",
            "s",
            "beams",
            "x_dim2",
        ]);
        assert_eq!(
            aliases.shorten(
                "f32 [batch_size, past_sequence_length + sequence_length, s, 2*beams, x_dim2, \
                 x_dim21]"
            ),
            "f32 [b, p + sl, s, 2*b2, d2, x_dim21]"
        );
    }

    #[test]
    fn rounding_is_left_out_of_a_rough_size() {
        let sizes = [
            "((h + 1) // 2 + 1) // 2",
            "8*((w + 31) // 32)",
            "3*(n // 2)",
            "p + s",
            "(a + b) // 2",
            "(h // 14)*(w // 14) + 1",
            "4 - w % 4",
        ];
        let rough = sizes.map(|size| super::rough(size).unwrap_or_default());
        assert_eq!(rough, ["~h/4", "~w/4", "~1.5*n", "", "", "~h*w/196", ""]);
    }
}
