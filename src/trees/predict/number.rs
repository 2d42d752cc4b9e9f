//! Numbers as people and spreadsheets write them.

use crate::base::error::{Error, Result};
use crate::base::text::clip;

const MISSING: [&str; 10] = [
    "", "na", "n/a", "#n/a", "<na>", "null", "none", "?", "\\n", "missing",
];

/// The mark before the decimals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// Nothing tells. `1.234` has a decimal point, and `1,234` is refused.
    Unknown,
    Point,
    Comma,
    /// Other numbers nearby use both, so `1.234` and `1,234` are both refused.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    Mixed,
}

/// Whether `text` is digits in groups of three with `mark` between them.
fn is_grouped(text: &str, mark: char) -> bool {
    let mut groups = text.trim_start_matches(['-', '+']).split(mark);
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let leads = groups.next().is_some_and(|first| {
        (1..=3).contains(&first.len()) && digits(first) && !first.starts_with('0')
    });
    leads && text.contains(mark) && groups.all(|group| group.len() == 3 && digits(group))
}

/// The decimal mark that `text` proves, if it is a number that can be read in only one way.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub fn evidence(text: &str) -> Option<Decimal> {
    let text = text.trim();
    let mark = text.chars().rfind(|c| matches!(c, '.' | ','))?;
    (!is_grouped(text, mark) && parse(text, Decimal::Unknown).is_ok()).then_some(if mark == '.' {
        Decimal::Point
    } else {
        Decimal::Comma
    })
}

/// The number that `bytes` start with, as programs write it, and what follows it.
#[inline]
pub fn parse_start(bytes: &[u8], decimal: Decimal) -> Option<(f64, &[u8])> {
    if !matches!(decimal, Decimal::Point | Decimal::Unknown) {
        return None;
    }
    let (value, length) = fast_float2::parse_partial(bytes).ok()?;
    Some((value, &bytes[length..]))
}

/// A missing number is NaN.
pub fn parse(text: &str, decimal: Decimal) -> Result<f64> {
    match parse_start(text.as_bytes(), decimal) {
        Some((value, [])) => Ok(value),
        _ => parse_loosely(text.trim(), decimal),
    }
}

fn parse_loosely(typed: &str, decimal: Decimal) -> Result<f64> {
    let is = |word: &&str| typed.eq_ignore_ascii_case(word);
    if MISSING.iter().any(is) {
        return Ok(f64::NAN);
    }
    if let Some(truth) = ["false", "true"].iter().position(is) {
        return Ok(truth as f64);
    }
    let text = typed.replace('\u{2212}', "-");
    let ambiguous = |mark: &str| {
        Err(Error::input(format!(
            "\"{typed}\" is ambiguous: its {mark} may mark decimals or thousands (see --decimal)"
        )))
    };
    let (whole, decimals) = match (text.rfind(['.', ',']), decimal) {
        (None, _) => (text.as_str(), None),
        (Some(at), _) => {
            let mark = char::from(text.as_bytes()[at]);
            match (is_grouped(&text, mark), mark, decimal) {
                (true, ..) if text.matches(mark).count() > 1 => (text.as_str(), None),
                (true, ',', Decimal::Point) | (true, '.', Decimal::Comma) => (text.as_str(), None),
                (true, ',', Decimal::Unknown | Decimal::Mixed) => return ambiguous("comma"),
                (true, '.', Decimal::Mixed) => return ambiguous("point"),
                _ => (&text[..at], Some((mark, &text[at + 1..]))),
            }
        }
    };
    let separators = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'].into_iter();
    let separator = separators
        .filter(|&mark| decimals.is_none_or(|(decimal, _)| decimal != mark))
        .find(|&mark| is_grouped(whole, mark));
    let mut plain: String = whole.chars().filter(|&c| Some(c) != separator).collect();
    plain.extend(decimals.into_iter().flat_map(|(_, digits)| [".", digits]));
    fast_float2::parse(plain)
        .map_err(|_| Error::input(format!("\"{}\" is not a number", clip(typed, 60))))
}

#[cfg(test)]
mod tests {
    use super::Decimal::{Comma, Mixed, Point, Unknown};
    use super::parse;

    #[test]
    fn each_spelling_has_one_meaning_or_is_refused() {
        for (text, decimal, expected) in [
            ("1,5", Unknown, Some(1.5)),
            ("0,125", Unknown, Some(0.125)),
            ("1,234", Unknown, None),
            ("1,234", Comma, Some(1.234)),
            ("1,234", Point, Some(1234.0)),
            ("1.234", Unknown, Some(1.234)),
            ("1.234", Mixed, None),
            ("1.234,5", Comma, Some(1234.5)),
            ("-1,234,567.5", Unknown, Some(-1_234_567.5)),
            ("1 234,5", Comma, Some(1234.5)),
            ("−2,5E-1", Comma, Some(-0.25)),
            ("TRUE", Point, Some(1.0)),
            ("1,2,3", Point, None),
            ("12%", Point, None),
        ] {
            assert_eq!(parse(text, decimal).ok(), expected, "{text}");
        }
        assert!(parse(" NA ", Point).unwrap().is_nan());
    }
}
