//! How a shape that has changed, or that follows an axis, stands out.

use ratatui::style::Style;
use ratatui::text::Span;

use crate::app::tui::session::LiveShapes;
use crate::app::tui::widgets::theme::{ACCENT, CHANGED, DIM, PLAIN};
use crate::ir::Value;

/// `*` if the last edit changed the shape of one of the values, and `~` if one follows the selected
/// axis.
pub fn shape_mark<'m, I: Iterator<Item = Value<'m>>>(
    shapes: &LiveShapes,
    values: impl Fn() -> I,
) -> Span<'static> {
    let any = |marks: &[bool]| !marks.is_empty() && values().any(|value| marks[value.id().index()]);
    if any(shapes.changed()) {
        Span::styled("*", CHANGED)
    } else if shapes.followers().is_some_and(any) {
        Span::styled("~", ACCENT)
    } else {
        Span::styled(" ", ACCENT)
    }
}

pub fn type_style(shapes: &LiveShapes, value: Value<'_>) -> Style {
    let fact = shapes.around(value).map(|around| around.fact(value));
    if fact.is_some_and(|fact| fact.provenance.failed || fact.declared) {
        DIM
    } else if shapes.changed().get(value.id().index()) == Some(&true) {
        CHANGED
    } else {
        PLAIN
    }
}
