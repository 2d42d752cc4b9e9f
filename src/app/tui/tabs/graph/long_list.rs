//! A long attribute or tensor, set in columns and formatted only where it shows.

use ratatui::text::{Line, Span};

use crate::app::tui::widgets::theme::{ACCENT, DIM};
use crate::base::text::{clip, decode, pad, rounded};
use crate::ir::{AttributeValue, Strings};
use crate::weights::Element;

const ITEM_WIDTH: usize = 14;
const INDEX_WIDTH: usize = 7;

pub struct List<'s> {
    pub title: String,
    pub items: Items<'s>,
}

impl List<'_> {
    fn per_line(&self, width: usize) -> usize {
        match self.items {
            Items::Strings(_) | Items::Elements([Element::Text(_), ..]) => 1,
            _ => (width.saturating_sub(INDEX_WIDTH) / ITEM_WIDTH).max(1),
        }
    }

    pub fn line_count(&self, width: usize) -> usize {
        1 + self.items.len().div_ceil(self.per_line(width))
    }

    pub fn line(&self, row: usize, width: usize) -> Line<'static> {
        let Some(row) = row.checked_sub(1) else {
            return Line::styled(clip(&self.title, width), ACCENT);
        };
        let per_line = self.per_line(width);
        let first = row * per_line;
        let each = width.saturating_sub(INDEX_WIDTH) / per_line;
        let cell = |at| pad(&clip(&self.items.text(at), each.saturating_sub(1)), each);
        let cells = (first..self.items.len().min(first + per_line)).map(cell);
        let index = Span::styled(format!("{first:>0$} ", INDEX_WIDTH - 1), DIM);
        index + Span::raw(cells.collect::<String>())
    }
}

#[derive(Clone, Copy)]
pub enum Items<'s> {
    Ints(&'s [i64]),
    Floats(&'s [f32]),
    Strings(&'s Strings),
    Elements(&'s [Element]),
}

impl<'s> Items<'s> {
    pub fn of(value: AttributeValue<'s>) -> Option<Self> {
        match value {
            AttributeValue::Ints(items) => Some(Self::Ints(items)),
            AttributeValue::Floats(items) => Some(Self::Floats(items)),
            AttributeValue::Strings(items) => Some(Self::Strings(items)),
            _ => None,
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Ints(items) => items.len(),
            Self::Floats(items) => items.len(),
            Self::Strings(items) => items.iter().len(),
            Self::Elements(items) => items.len(),
        }
    }

    fn text(self, at: usize) -> String {
        match self {
            Self::Ints(items) => items[at].to_string(),
            Self::Floats(items) => Element::Float(items[at]).to_string(),
            Self::Strings(items) => decode(items.get(at)).into_owned(),
            Self::Elements(items) => items[at].to_string(),
        }
    }

    pub fn range_text(self) -> Option<String> {
        let widen = |[low, high]: [f64; 2], number: f64| [low.min(number), high.max(number)];
        let empty = [f64::INFINITY, f64::NEG_INFINITY];
        let [low, high] = match self {
            Self::Ints(items) => items.iter().map(|&item| item as f64).fold(empty, widen),
            Self::Floats(items) => items.iter().map(|&item| item.into()).fold(empty, widen),
            _ => return None,
        };
        let [low, high] = [low, high].map(|end| rounded(end, 7));
        Some(format!(", from {low} to {high}"))
    }
}
