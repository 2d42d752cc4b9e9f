//! What was typed, and how well one name fits it.

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use memchr::memmem::Finder;

use crate::ir::Model;
use crate::ops::signature;

/// Skim's table grows with the product of the two lengths.
const MAX_SKIM_BYTES: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Identical,
    SameButForCase,
    Operator,
    Substring,
    /// In the scope, a class or the line of source that the node came from.
    Origin,
    Scattered,
}

/// How well a name matches. Smaller is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MatchRank {
    tier: Tier,
    span: u32,
    len: u32,
}

impl MatchRank {
    pub fn tier(self) -> Tier {
        self.tier
    }

    pub fn is_whole(self) -> bool {
        self.tier <= Tier::SameButForCase
    }

    pub fn is_literal(self) -> bool {
        self.tier <= Tier::Origin
    }

    pub fn is_by_origin(self) -> bool {
        self.tier == Tier::Origin
    }
}

/// Which bytes occur in a text, roughly. Most names lack some letter of a word.
#[derive(Clone, Copy)]
pub struct CharMask(u64);

impl CharMask {
    pub fn of(lowercase: &[u8]) -> Self {
        // This keeps letters and digits apart.
        let bit = |byte: &u8| {
            1 << (byte.wrapping_sub(if byte.is_ascii_lowercase() { b'a' } else { 0 }) % 64)
        };
        Self(lowercase.iter().map(bit).fold(0, |all, bit| all | bit))
    }

    fn include(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

/// How a word matches a name, and over how many bytes.
type WordMatch = Option<(Tier, usize)>;

struct Word {
    typed: String,
    lowercase: Finder<'static>,
    letters: CharMask,
    /// Typed after a `'`.
    exact: bool,
}

impl Word {
    fn fit(&self, name: &[u8]) -> WordMatch {
        let word = self.lowercase.needle();
        if self.lowercase.find(name).is_some() {
            return Some((Tier::Substring, word.len()));
        }
        let end = word.iter().try_fold(0, |from, byte| {
            Some(from + name[from..].iter().position(|other| other == byte)? + 1)
        })?;

        let start = word.iter().rev().try_fold(end, |to, byte| {
            name[..to].iter().rposition(|other| other == byte)
        })?;
        (!self.exact).then_some((Tier::Scattered, end - start))
    }
}

/// Words that must all match, and `op:` filters of which one must.
pub struct Query {
    whole: String,
    words: Vec<Word>,
    operators: Vec<String>,
    skim: SkimMatcherV2,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let mut words = Vec::new();
        let mut operators = Vec::new();
        for word in text.split_whitespace() {
            if let Some(list) = word.strip_prefix("op:") {
                operators.extend(list.split(',').map(str::to_ascii_lowercase));
                continue;
            }
            let quoted = word
                .strip_prefix('\'')
                .map(|rest| rest.strip_suffix('\'').unwrap_or(rest));
            let typed = quoted.unwrap_or(word).to_owned();
            words.push(Word {
                letters: CharMask::of(typed.to_ascii_lowercase().as_bytes()),
                lowercase: Finder::new(&typed.to_ascii_lowercase()).into_owned(),
                typed,
                exact: quoted.is_some(),
            });
        }
        let whole = crate::base::text::join(words.iter().map(|word| &word.typed), " ");
        Self {
            whole,
            words,
            operators,
            skim: SkimMatcherV2::default().ignore_case(),
        }
    }

    pub(super) fn takes_values(&self) -> bool {
        self.operators.is_empty() && !self.words.is_empty()
    }

    /// For each of the model's operators that the filters let through, how well each word fits its
    /// name.
    pub(super) fn operators(&self, model: &Model) -> Vec<Option<Vec<WordMatch>>> {
        let names: Vec<_> = model
            .operators
            .iter()
            .map(|operator| model.text(operator.op_type).to_ascii_lowercase())
            .collect();
        // A filter is a prefix only while it is no operator's whole name, so `op:Conv` leaves out
        // ConvTranspose.
        let is_whole = |filter: &str| {
            names.iter().any(|name| name == filter)
                || signature::operators().any(|(_, name)| name.eq_ignore_ascii_case(filter))
        };
        let filters: Vec<_> = self
            .operators
            .iter()
            .map(|filter| filter.rsplit('.').next().unwrap_or(filter))
            .map(|filter| (filter, is_whole(filter)))
            .collect();
        let passes = |name: &str| match filters.as_slice() {
            [] => !self.words.is_empty(),
            _ => filters.iter().any(|&(filter, whole)| {
                if whole {
                    name == filter
                } else {
                    name.starts_with(filter)
                }
            }),
        };
        let fit = |word: &Word, name: &str| {
            if word.lowercase.needle() == name.as_bytes() {
                Some((Tier::Operator, name.len()))
            } else {
                word.fit(name.as_bytes())
            }
        };
        names
            .iter()
            .map(|name| {
                passes(name).then(|| self.words.iter().map(|word| fit(word, name)).collect())
            })
            .collect()
    }

    /// How well each word fits a node's origin. That text is long, so scattered letters would fit any.
    pub(super) fn in_origin(&self, lowercase: &str) -> Vec<WordMatch> {
        let fit = |word: &Word| {
            word.lowercase
                .find(lowercase.as_bytes())
                .map(|_| (Tier::Origin, word.typed.len()))
        };
        self.words.iter().map(fit).collect()
    }

    pub(super) fn is_whole(&self, lowercase: &[u8]) -> bool {
        !lowercase.is_empty() && lowercase.eq_ignore_ascii_case(self.whole.as_bytes())
    }

    pub(super) fn whole(&self, name: &str) -> MatchRank {
        MatchRank {
            tier: if name == self.whole {
                Tier::Identical
            } else {
                Tier::SameButForCase
            },
            span: 0,
            len: 0,
        }
    }

    /// `elsewhere` has how the words fit the operator, and the origin.
    pub(super) fn match_rank<'n>(
        &self,
        lowercase: &[u8],
        letters: CharMask,
        name: impl Fn() -> &'n str,
        elsewhere: [&[WordMatch]; 2],
    ) -> Option<MatchRank> {
        if self.is_whole(lowercase) {
            return Some(self.whole(name()));
        }
        let mut match_rank = MatchRank {
            tier: Tier::Operator,
            span: 0,
            len: if self.words.is_empty() {
                0
            } else {
                lowercase.len() as u32
            },
        };
        for (index, word) in self.words.iter().enumerate() {
            let minds_case = word.exact && word.typed.as_bytes() != word.lowercase.needle();
            let mut in_name = None;
            if letters.include(word.letters)
                && let Some(fit) = word.fit(lowercase)
                && (!minds_case || name().contains(&word.typed))
            {
                in_name = Some(fit);
            }
            let (tier, span) = in_name
                .into_iter()
                .chain(elsewhere.iter().filter_map(|fits| *fits.get(index)?))
                .min()?;
            match_rank.tier = match_rank.tier.max(tier);
            match_rank.span = match_rank.span.saturating_add(span as u32);
        }
        if match_rank.is_by_origin() {
            match_rank.len = 0;
        }
        Some(match_rank)
    }

    pub(super) fn score(&self, name: &str) -> i64 {
        let scattered = self
            .words
            .iter()
            .filter(|word| name.len().max(word.typed.len()) <= MAX_SKIM_BYTES);
        scattered
            .filter_map(|word| self.skim.fuzzy_match(name, &word.typed))
            .sum()
    }

    /// The indices of the characters of `name` to highlight.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn highlights(&self, name: &str) -> Vec<usize> {
        let lowercase = name.to_ascii_lowercase();
        let of_word = |word: &Word| match word.lowercase.find(lowercase.as_bytes()) {
            Some(at) => Some(
                (name.get(..at)?.chars().count()..)
                    .take(word.typed.chars().count())
                    .collect(),
            ),
            None if word.exact || name.len().max(word.typed.len()) > MAX_SKIM_BYTES => None,
            None => self
                .skim
                .fuzzy_indices(name, &word.typed)
                .map(|(_, indices)| indices),
        };
        self.words.iter().filter_map(of_word).flatten().collect()
    }
}
