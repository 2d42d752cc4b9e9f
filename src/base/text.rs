//! Text from models and users, made safe and short enough to show.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Bytes as text. Invalid bytes become `\xNN`, so that two different names still look different.
#[inline]
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => bytes
            .utf8_chunks()
            .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
            .collect(),
    }
}

/// Whether a terminal would obey `c` instead of drawing it: controls, line breaks and direction
/// overrides.
pub fn is_obeyed(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes whatever a terminal would obey.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text
        .bytes()
        .fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
        || !text.contains(is_obeyed)
    {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_obeyed(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

/// The number of terminal columns that `text` takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.graphemes(true).map(UnicodeWidthStr::width).sum()
    }
}

fn bytes_that_fit<'t>(graphemes: impl Iterator<Item = &'t str>, columns: usize) -> usize {
    let mut used = 0;
    let fitting = graphemes.take_while(|grapheme| {
        used += grapheme.width();
        used <= columns
    });
    fitting.map(str::len).sum()
}

/// The longest start of `text` that fits in `columns`.
pub fn head(text: &str, columns: usize) -> &str {
    &text[..bytes_that_fit(text.graphemes(true), columns)]
}

/// Printable text of at most `columns` columns, with an ellipsis for a lost end.
pub fn clip(text: &str, columns: usize) -> String {
    let text = printable(text);
    match columns {
        _ if head(&text, columns).len() == text.len() => text.into_owned(),
        0 => String::new(),
        _ => format!("{}…", head(&text, columns - 1)),
    }
}

/// Like [`clip`], but loses the start: the end of a path-like name says more.
pub fn clip_start(text: &str, columns: usize) -> String {
    let text = printable(text);
    let tail = |columns| &text[text.len() - bytes_that_fit(text.graphemes(true).rev(), columns)..];
    match columns {
        _ if tail(columns).len() == text.len() => text.to_string(),
        0 => String::new(),
        _ => format!("…{}", tail(columns - 1)),
    }
}

/// Fills `text` with spaces up to `columns`.
pub fn pad(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(width(text))))
}

/// The items with `separator` between them.
pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut joined = String::new();
    for (index, item) in items.into_iter().enumerate() {
        let _ = write!(joined, "{}{item}", if index == 0 { "" } else { separator });
    }
    joined
}

/// The first facts with commas between them: at least one, and more while they fit in `columns`.
pub fn as_many_as_fit(facts: &[String], columns: usize) -> String {
    let mut starts = (2..=facts.len())
        .rev()
        .map(|count| join(&facts[..count], ", "));
    starts
        .find(|text| width(text) <= columns)
        .or(facts.first().cloned())
        .unwrap_or_default()
}

/// Names for an error message, cut short when there are many.
pub fn some_of<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let first = items.by_ref().take(20);
    let listed = join(first.map(|item| clip(&item.to_string(), 80)), ", ");
    match items.count() {
        0 => listed,
        rest => format!("{listed} and {rest} more"),
    }
}

/// `; did you mean "x"?` if a candidate is a slip away from `typed`, or else ends with it or holds
/// it.
pub fn suggestion<'c>(typed: &str, candidates: impl IntoIterator<Item = &'c str>) -> String {
    nearest(typed, candidates)
        .map(|name| format!("; did you mean \"{}\"?", clip(name, 200)))
        .unwrap_or_default()
}

/// The candidate that [`suggestion`] offers.
pub fn nearest<'c>(typed: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    /// Only the part that differs is compared, and only if it is this short, so a million names
    /// take no time.
    const MAX_DIFFERING: usize = 24;
    let wanted = typed.trim().to_lowercase();
    let slips = (wanted.len() / 3).clamp(1, 3);
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let a = wanted.as_bytes();
        let b = candidate.as_bytes();
        let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let from_end = a[start..].iter().rev().zip(b[start..].iter().rev());
        let end = from_end.take_while(|(a, b)| a == b).count();
        let [a, b] = [a, b].map(|text| String::from_utf8_lossy(&text[start..text.len() - end]));
        let comparable = a.len().abs_diff(b.len()) <= slips && a.len() <= MAX_DIFFERING;
        let slipped = comparable
            .then(|| strsim::osa_distance(&a, &b))
            .filter(|&distance| distance <= slips);
        slipped.or_else(|| {
            (wanted.len() > 2 && candidate.contains(&wanted)).then(|| slips + candidate.len())
        })
    };
    let scored = candidates
        .into_iter()
        .filter_map(|candidate| Some((distance(candidate)?, candidate)));
    let best = scored.min_by_key(|&(distance, _)| distance);
    best.map(|(_, name)| name)
}

/// `a, b or c`.
pub fn alternatives<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    match items.pop() {
        Some(last) if items.is_empty() => last.to_string(),
        Some(last) => format!("{} or {last}", join(items, ", ")),
        None => String::new(),
    }
}

/// `1234567` as `1,234,567`.
pub fn grouped(number: impl Display) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.char_indices() {
        if text.ends_with(|c: char| c.is_ascii_digit()) && (digits.len() - index).is_multiple_of(3)
        {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 node`, `2,000 nodes`.
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(count))
}

fn scaled(count: u64, base: f64, units: [&str; 7]) -> String {
    let mut value = count as f64;
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= base;
        unit += 1;
    }
    let decimals = if unit == 0 {
        0
    } else {
        usize::from(value < 99.95) + usize::from(value < 9.995)
    };
    format!("{value:.decimals$}{}", units[unit])
}

/// A count in three digits: `22.6M`.
pub fn magnitude(count: u64) -> String {
    scaled(count, 1000.0, ["", "K", "M", "G", "T", "P", "E"])
}

/// A size in three digits: `86.2 MiB`.
pub fn byte_size(bytes: u64) -> String {
    let units = [" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"];
    scaled(bytes, 1024.0, units)
}

/// A number rounded to `digits` significant digits, without trailing zeros.
pub fn rounded(value: f64, digits: usize) -> String {
    let value = format!("{value:.*e}", digits.saturating_sub(1))
        .parse()
        .unwrap_or(value);
    let plain = value == 0.0 || !value.is_finite() || (1e-4..1e9).contains(&value.abs());
    if plain {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

/// Longer text is cut before it is wrapped.
const MAX_WRAPPED_BYTES: usize = 20_000;

/// Printable lines of at most `width` columns, broken at spaces where there are any.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text[..text.floor_char_boundary(MAX_WRAPPED_BYTES)].split('\n') {
        let paragraph = printable(paragraph);
        let mut rest = &*paragraph;
        loop {
            let fits = head(rest, width.max(2))
                .len()
                .max(rest.ceil_char_boundary(1));
            // A name that is broken at a slash cannot be copied whole, so a space comes first.
            let last = |mark, least| {
                rest[..fits]
                    .rfind(mark)
                    .filter(|&at| fits < rest.len() && at > least)
            };
            let end = last(' ', fits / 3)
                .or(last('/', fits / 2))
                .map_or(fits, |at| at + 1);
            lines.push(rest[..end].trim_end().to_owned());
            rest = rest[end..].trim_start();
            if rest.is_empty() {
                break;
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipped_text_fits_and_holds_no_control() {
        let pieces = [
            "a",
            "编",
            "\u{1b}",
            "\n",
            "e\u{301}",
            "👩‍🔬",
            "\u{9b}",
            "\u{202e}",
            "/",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let text: String = (0..rng.usize(..12))
                .map(|_| pieces[rng.usize(..pieces.len())])
                .collect();
            let columns = rng.usize(..16);
            for clipped in [clip(&text, columns), clip_start(&text, columns)] {
                assert!(
                    width(&clipped) <= columns && !clipped.contains(char::is_control),
                    "{clipped:?}"
                );
            }
        }
    }

    #[test]
    fn numbers_are_short() {
        assert_eq!(
            [magnitude(999), magnitude(22_565_376), magnitude(999_600)],
            ["999", "22.6M", "1.00M"]
        );
        assert_eq!(
            [grouped(1_572_864), grouped(-123), byte_size(2048)],
            ["1,572,864", "-123", "2.00 KiB"]
        );
        assert_eq!(
            [rounded(0.535_149, 4), rounded(1e-12, 4)],
            ["0.5351", "1e-12"]
        );
    }
}
