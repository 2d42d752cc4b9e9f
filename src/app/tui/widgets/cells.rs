//! Text that fills a column exactly.

use ratatui::style::Style;
use ratatui::text::Span;

use super::shorten::shortened;
use super::theme::MATCH;
use crate::base::text::{clip, clip_start, pad, printable, width};
use crate::inspect::search::Query;

pub fn cell(text: &str, columns: usize, style: Style) -> Span<'static> {
    Span::styled(pad(&clip(text, columns), columns), style)
}

/// A type, which loses the names of its axes before its numbers.
pub fn type_cell(text: &str, columns: usize, style: Style) -> Span<'static> {
    cell(&shortened(text, columns), columns, style)
}

/// A name, which loses its start. The characters that match `query` are marked.
pub fn name_cell(
    name: &str,
    columns: usize,
    style: Style,
    query: Option<&Query>,
) -> Vec<Span<'static>> {
    let whole = printable(name);
    let shown = clip_start(name, columns);
    let lost = whole.chars().count().saturating_sub(shown.chars().count());
    let marked = query.map_or_else(Default::default, |query| query.highlights(&whole));

    let mut spans: Vec<Span<'static>> = Vec::new();
    for (c, at) in shown.chars().zip(lost..) {
        let style = if marked.contains(&at) { MATCH } else { style };
        match spans.last_mut() {
            Some(run) if run.style == style => run.content.to_mut().push(c),
            _ => spans.push(Span::styled(c.to_string(), style)),
        }
    }
    spans.push(Span::raw(" ".repeat(columns.saturating_sub(width(&shown)))));
    spans
}

/// A bar that fills `share` of `columns`.
pub fn bar(share: f64, columns: usize) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (share.clamp(0.0, 1.0) * columns as f64 * 8.0).round() as usize;
    pad(&("█".repeat(eighths / 8) + EIGHTHS[eighths % 8]), columns)
}

/// A bar with its percentage.
pub fn progress(share: f64, columns: usize) -> String {
    format!("{} {:.0}%", bar(share, columns), share * 100.0)
}

/// The columns that the widest of `texts` takes.
pub fn widest(texts: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
    let texts = texts.into_iter();
    let widths = texts.map(|text| width(&printable(text.as_ref())));
    widths.max().unwrap_or(0)
}
