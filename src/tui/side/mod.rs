//! The rows of the side panes. The update counts and follows them, and the view draws them.

mod attributes;
mod neighbours;
mod ports;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::outline::Kind;
use super::state::Explorer;
use crate::text::{head, printable};

/// Longer text is cut before it is wrapped.
const MAX_WRAPPED_BYTES: usize = 20_000;

/// Printable lines of at most `width` columns, broken at spaces where there are any.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text[..text.floor_char_boundary(MAX_WRAPPED_BYTES)].split('\n') {
        let paragraph = printable(paragraph);
        let mut rest = &*paragraph;
        loop {
            let fits = head(rest, width.max(2)).len().max(rest.ceil_char_boundary(1));
            let end = rest[..fits]
                .rfind([' ', '/'])
                .filter(|&at| fits < rest.len() && at > fits / 2)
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

pub fn wrapped(text: &str, indent: usize, width: usize, style: Style) -> impl Iterator<Item = Line<'static>> + use<> {
    wrap(text, width.saturating_sub(indent))
        .into_iter()
        .map(move |line| Line::from(vec![Span::raw(" ".repeat(indent)), Span::styled(line, style)]))
}

impl Explorer {
    /// A metadata row's value. The first is the imported opsets.
    pub fn metadata_text(&self, index: u32) -> String {
        let entry = index.checked_sub(1).and_then(|index| self.model().metadata().nth(index as usize));
        entry.map_or_else(|| crate::summary::opsets_text(self.model()), |(_, value)| value.to_owned())
    }

    pub fn short_name(&self, kind: Kind) -> &str {
        kind.short_name(self.model())
    }

    pub fn full_name(&self, kind: Kind) -> String {
        match kind {
            Kind::Node { id, .. } => self.model().node(id).label().to_owned(),
            Kind::Scope { last, to, .. } => self.model().node(last).label()[..to as usize].to_owned(),
            Kind::Graph(graph) => self.model().graph(graph).path(),
            _ => self.short_name(kind).to_owned(),
        }
    }
}
