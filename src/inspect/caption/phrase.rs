//! A piece of text with its role, which each medium shows in its own way.

use crate::base::text::{clip, head, width};
use crate::ops::Family;

/// No screen is wider, so a longer text is cut at once.
const MAX_WIDTH: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    /// A summary of what something holds, which is not needed once that is open.
    Summary,
    Accent,
    Warning,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    Error,
    Operator(Family),
}

#[derive(Clone, Debug)]
pub struct Phrase {
    /// Safe to print on a terminal.
    pub text: String,
    pub tone: Tone,
}

impl Phrase {
    pub fn new(text: impl AsRef<str>, tone: Tone) -> Self {
        let text = text.as_ref();
        let text = clip(&text[..text.floor_char_boundary(8 * MAX_WIDTH)], MAX_WIDTH);
        Self { text, tone }
    }

    pub fn faint(text: impl AsRef<str>) -> Self {
        Self::new(text, Tone::Faint)
    }

    pub fn blank(columns: usize) -> Self {
        Self {
            text: " ".repeat(columns),
            tone: Tone::Plain,
        }
    }

    pub fn width_of(phrases: &[Self]) -> usize {
        phrases.iter().map(|phrase| width(&phrase.text)).sum()
    }

    pub fn text_of(phrases: &[Self]) -> String {
        phrases.iter().map(|phrase| phrase.text.as_str()).collect()
    }

    /// As much of the phrases as fits in `columns`. A mere stump of a later one is left out.
    pub fn fitted(phrases: &[Self], columns: usize) -> Vec<Self> {
        const MIN_CLIPPED_WIDTH: usize = 6;
        let mut fitting = Vec::new();
        let mut room = columns;
        for phrase in phrases {
            let Some(left) = room.checked_sub(width(&phrase.text)) else {
                let fitting_part = head(&phrase.text, room + 1);
                if phrase.tone == Tone::Summary
                    && let Some((items, _)) = fitting_part.rsplit_once(',')
                {
                    fitting.push(Self::new(items, phrase.tone));
                } else if room >= MIN_CLIPPED_WIDTH || fitting.is_empty() {
                    fitting.push(Self {
                        text: clip(&phrase.text, room),
                        ..*phrase
                    });
                }
                break;
            };
            fitting.push(phrase.clone());
            room = left;
        }
        fitting
    }
}
