//! The kernels that cut text into words.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashSet;
use regex_automata::nfa::thompson::{self, pikevm::PikeVM};
use regex_automata::{Anchored, Input, MatchKind};

use crate::base::error::{Error, Result};
use crate::ir::{Attributes, Node};
use crate::kernels::{Lists, Operands, Outputs, WideArray, checked_count};

const MAX_PATTERN_BYTES: usize = 1 << 22;
/// What a Tokenizer puts around each text, if it is asked to.
const MARKS: [&str; 2] = ["\u{2}", "\u{3}"];

/// Changes the case one character at a time, as C does. In the locale "C" only ASCII has a case.
#[derive(Clone, Copy)]
struct Casing {
    is_ascii: bool,
}

impl Casing {
    fn change<I: Iterator<Item = char>>(self, text: &str, change: fn(char) -> I) -> String {
        let one = |old: char| {
            let mut new = change(old);
            match (new.next(), new.next()) {
                _ if self.is_ascii && !old.is_ascii() => old,
                (Some(new), None) => new,
                // The dotted capital I loses its dot.
                (Some('i'), Some(_)) => 'i',
                _ => old,
            }
        };
        text.chars().map(one).collect()
    }
}

pub fn normalise(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let node = o.node;
    let casing = Casing {
        is_ascii: matches!(node.text("locale"), Some("C" | "POSIX")),
    };
    let compared = |text: &str| {
        if node.flag("is_case_sensitive") {
            text.to_owned()
        } else {
            casing.change(text, char::to_lowercase)
        }
    };
    let stop_words: &HashSet<_> = o.prepare(|| {
        let words = node.elements("stopwords")?;
        let texts = words.iter().map(ToString::to_string);
        Ok(texts.map(|word| compared(&word)).collect())
    })?;
    let changed = |text: &Arc<str>| match node.text("case_change_action") {
        Some("LOWER") => casing.change(text, char::to_lowercase).into(),
        Some("UPPER") => casing.change(text, char::to_uppercase).into(),
        _ => text.clone(),
    };
    let kept = input
        .texts()?
        .iter()
        .filter(|text| !stop_words.contains(&compared(text)));
    let mut texts: Vec<_> = kept.map(changed).collect();
    if texts.is_empty() {
        texts.push("".into());
    }
    let shape = match input.shape[..] {
        [_] => vec![texts.len()],
        [1, _] => vec![1, texts.len()],
        _ => return Err(Error::malformed("it takes one list of strings")),
    };
    Ok(vec![WideArray::of_texts(shape, texts)])
}

/// A regular expression as onnxruntime reads it: of the matches that start first, the longest.
struct Pattern {
    first: PikeVM,
    longest: PikeVM,
}

/// In onnxruntime's dialect, RE2, the short classes hold only ASCII.
fn with_ascii_classes(pattern: &str) -> String {
    let mut spelled = String::new();
    let mut chars = pattern.chars();
    while let Some(next) = chars.next() {
        match (next == '\\').then(|| chars.next()).flatten() {
            Some('w') => spelled += "[[:word:]]",
            Some('W') => spelled += "[[:^word:]]",
            Some('d') => spelled += "[0-9]",
            Some('D') => spelled += "[^0-9]",
            Some('s') => spelled += r"[\t\n\f\r ]",
            Some('S') => spelled += r"[^\t\n\f\r ]",
            Some('b') => spelled += r"(?-u:\b)",
            Some('B') => spelled += r"(?-u:\B)",
            Some(plain @ ('<' | '>')) => spelled.push(plain),
            Some(escaped) => spelled.extend(['\\', escaped]),
            None => spelled.push(next),
        }
    }
    spelled
}

impl Pattern {
    fn new(pattern: &str) -> Result<Self> {
        let build = |kind| {
            PikeVM::builder()
                .configure(PikeVM::config().match_kind(kind))
                .thompson(thompson::Config::new().nfa_size_limit(Some(MAX_PATTERN_BYTES)))
                .build(&with_ascii_classes(pattern))
                .map_err(|error| Error::unsupported(format!("the pattern {pattern}: {error}")))
        };
        Ok(Self {
            first: build(MatchKind::LeftmostFirst)?,
            longest: build(MatchKind::All)?,
        })
    }

    /// Finds the next match from a given byte on.
    fn finder(&self) -> impl FnMut(&str, usize) -> Option<Range<usize>> {
        let mut first = self.first.create_cache();
        let mut longest = self.longest.create_cache();
        move |text, from| {
            let start = self
                .first
                .find(&mut first, Input::new(text).range(from..))?
                .start();
            let rest = Input::new(text).range(start..).anchored(Anchored::Yes);
            Some(self.longest.find(&mut longest, rest)?.range())
        }
    }
}

enum Rule {
    Characters,
    Words(Box<Pattern>),
    Separators(Vec<Pattern>),
}

struct Tokenizer {
    rule: Rule,
    min_chars: usize,
}

/// The byte after the character at `at`.
fn after(text: &str, at: usize) -> Option<usize> {
    Some(at + text[at..].chars().next()?.len_utf8())
}

impl Tokenizer {
    fn of(node: Node<'_>) -> Result<Self> {
        let separators = node.elements("separators")?;
        let separators: Vec<_> = separators.iter().map(ToString::to_string).collect();
        let rule = match &separators[..] {
            [] => Rule::Words(Pattern::new(node.text("tokenexp").unwrap_or_default())?.into()),
            [only] if only.is_empty() => Rule::Characters,
            all => {
                let patterns = all.iter().map(|text| Pattern::new(text));
                Rule::Separators(patterns.collect::<Result<_>>()?)
            }
        };
        Ok(Self {
            rule,
            min_chars: node.int_or("mincharnum", 1).max(1) as usize,
        })
    }

    fn is_long_enough(&self, word: &str) -> bool {
        word.chars().nth(self.min_chars - 1).is_some()
    }

    fn words<'t>(&self, text: &'t str) -> Vec<&'t str> {
        match &self.rule {
            Rule::Characters => text.split_inclusive(|_| true).collect(),
            Rule::Words(pattern) => self.matches(pattern, text),
            Rule::Separators(patterns) => patterns.iter().fold(vec![text], |pieces, pattern| {
                pieces
                    .into_iter()
                    .flat_map(|piece| self.between(pattern, piece))
                    .collect()
            }),
        }
    }

    fn matches<'t>(&self, pattern: &Pattern, text: &'t str) -> Vec<&'t str> {
        let mut find = pattern.finder();
        let mut words = Vec::new();
        let mut from = Some(0);
        while let Some(found) = from.and_then(|from| find(text, from)) {
            let word = &text[found.clone()];
            from = if self.is_long_enough(word) {
                words.push(word);
                Some(found.end)
            } else {
                after(text, found.start)
            };
        }
        words
    }

    fn between<'t>(&self, pattern: &Pattern, text: &'t str) -> Vec<&'t str> {
        let mut find = pattern.finder();
        let mut pieces = Vec::new();
        let mut from = Some(0);
        while let Some(start) = from {
            let found = find(text, start);
            pieces.push(&text[start..found.as_ref().map_or(text.len(), |found| found.start)]);
            from = found.and_then(|found| {
                if found.is_empty() {
                    after(text, found.start)
                } else {
                    Some(found.end)
                }
            });
        }
        pieces.retain(|piece| self.is_long_enough(piece));
        pieces
    }
}

pub fn tokenise(o: &Operands<'_>) -> Outputs {
    let input = o.input(0)?;
    let tokenizer = o.prepare(|| Tokenizer::of(o.node))?;
    let texts = input.texts()?.iter();
    let mut rows: Vec<_> = texts.map(|text| tokenizer.words(text)).collect();
    if o.node.flag("mark") && rows.iter().any(|words| !words.is_empty()) {
        for words in &mut rows {
            words.insert(0, MARKS[0]);
            words.push(MARKS[1]);
        }
    }
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let shape = [&*input.shape, &[width]].concat();
    let padding = Arc::from(o.node.text("pad_value").unwrap_or_default());
    let mut texts = Vec::with_capacity(checked_count(&shape)?);
    for words in rows {
        let end = texts.len() + width;
        texts.extend(words.into_iter().map(Arc::from));
        texts.resize(end, Arc::clone(&padding));
    }
    Ok(vec![WideArray::of_texts(shape, texts)])
}
