//! The rows of the side panes. The update counts and follows them, and the view draws them.

mod attributes;
mod detail;

mod neighbours;
mod ports;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::state::Explorer;
use crate::inspect::outline::Kind;

pub fn wrapped(
    text: &str,
    indent: usize,
    width: usize,
    style: Style,
) -> impl Iterator<Item = Line<'static>> + use<> {
    crate::base::text::wrap(text, width.saturating_sub(indent))
        .into_iter()
        .map(move |line| {
            Line::from(vec![
                Span::raw(" ".repeat(indent)),
                Span::styled(line, style),
            ])
        })
}

impl Explorer {
    /// A metadata row's value. The first is the imported opsets.
    pub fn metadata_text(&self, index: u32) -> String {
        let entry = index
            .checked_sub(1)
            .and_then(|index| self.model().metadata().nth(index as usize));
        entry.map_or_else(
            || crate::inspect::summary::opsets_text(self.model()),
            |(_, value)| value.to_owned(),
        )
    }

    pub fn short_name(&self, kind: Kind) -> &str {
        kind.short_name(self.model())
    }

    pub fn full_name(&self, kind: Kind) -> String {
        match kind {
            Kind::Node { id, .. } => self.model().node(id).label().to_owned(),
            Kind::Scope { last, to, .. } => {
                self.model().node(last).label()[..to as usize].to_owned()
            }
            Kind::Graph(graph) => self.model().graph(graph).path(),
            _ => self.short_name(kind).to_owned(),
        }
    }
}
