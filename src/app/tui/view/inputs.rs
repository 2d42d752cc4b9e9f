//! The prediction's input fields.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::widgets::{Panel, cell, field, lines, place_caret, position};
use crate::app::tui::layout::cut_top;
use crate::app::tui::prediction::{INPUTS_FOOTER, Prediction};
use crate::app::tui::side::wrapped;
use crate::app::tui::theme::{DIM, ERROR, PLAIN, STRONG, WARNING};
use crate::base::text::{counted, grouped, rounded, some_of, width};

const TYPE_WIDTH: usize = 4;

/// What the model knows about the selected field.
fn guidance(prediction: &Prediction, width: usize) -> Vec<Line<'static>> {
    let index = prediction.cursor.index;
    let column = prediction.column();
    let typed = prediction.fields[index].text();
    let categories = column.categories();
    let splits: usize = prediction
        .summaries
        .iter()
        .enumerate()
        .flat_map(|(ensemble, summary)| {
            summary
                .uses
                .iter()
                .filter(move |&&(feature, _)| {
                    prediction.predictor.feature_column(ensemble, feature) == Some(index)
                })
                .map(|&(_, count)| count)
        })
        .sum();
    let (text, style) = match (
        &prediction.fields[index].error,
        prediction.predictor.known_cuts(index),
    ) {
        (Some(error), _) => (format!("! {error}"), ERROR),
        _ if column.is_text() && !categories.is_empty() && !column.knows(typed) => {
            let mut close: Vec<_> = categories.iter().map(ToString::to_string).collect();
            close.sort_by_key(|category| {
                !category.to_lowercase().starts_with(&typed.to_lowercase())
            });
            (
                format!("unseen category; ←→ pick from {}", some_of(close)),
                WARNING,
            )
        }
        _ if !categories.is_empty() => (
            format!(
                "{}; ←→ pick from {}",
                counted(splits, "split"),
                some_of(categories)
            ),
            DIM,
        ),
        (_, Some(cuts @ [first, .., last])) => (
            format!(
                "{} at {} from {} to {}",
                counted(splits, "split"),
                counted(cuts.len(), "threshold"),
                rounded(first.threshold(), 6),
                rounded(last.threshold(), 6)
            ),
            DIM,
        ),
        (_, Some([only])) => (
            format!(
                "{} at {}",
                counted(splits, "split"),
                rounded(only.threshold(), 6)
            ),
            DIM,
        ),
        _ if !prediction.predictor.explains_columns(prediction.score().0) => (
            "it is mixed with other columns before the trees".into(),
            DIM,
        ),
        _ => (counted(splits, "split"), DIM),
    };
    std::iter::once(Line::styled("─".repeat(width), DIM))
        .chain(wrapped(&text, 0, width, style))
        .collect()
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, prediction: &Prediction) {
    let count = prediction.fields.len();
    let height = panel.height().saturating_sub(INPUTS_FOOTER).max(1);
    let row = prediction.table.as_ref().map(|(table, index)| {
        format!(
            ", row {}/{}",
            grouped(index + 1),
            grouped(table.cells.len() / count)
        )
    });
    let (list, rest) = cut_top(
        panel.frame(
            frame,
            &format!("Inputs{}", row.unwrap_or_default()),
            &position(prediction.cursor, count, height),
        ),
        height as u16,
    );
    let window = prediction.cursor.window(count, height);
    let widest = prediction.names[window.clone()]
        .iter()
        .map(|name| width(name))
        .max()
        .unwrap_or(0);
    let name_width = (widest + 1).min(
        panel
            .width()
            .saturating_sub(TYPE_WIDTH + 13)
            .max(panel.width() / 3),
    );
    for (row, index) in window.enumerate() {
        let column = &prediction.predictor.columns()[index];
        let selected = index == prediction.cursor.index;
        let active = selected && panel.focused && prediction.prompt.is_none();
        let placeholder = if column.dtype().is_float() {
            "missing"
        } else {
            "empty"
        };
        let (box_spans, caret) = field(
            &prediction.fields[index],
            placeholder,
            panel.width().saturating_sub(name_width + TYPE_WIDTH),
            active,
        );
        let name = cell(
            &prediction.names[index],
            name_width.saturating_sub(1),
            if selected { STRONG } else { PLAIN },
        );
        let spans = [
            name,
            Span::raw(" "),
            cell(column.dtype().short_name(), TYPE_WIDTH, DIM),
        ]
        .into_iter()
        .chain(box_spans);
        lines(frame, cut_top(list, row as u16).1, [spans.collect()]);
        if active {
            place_caret(
                frame,
                list,
                name_width + TYPE_WIDTH + usize::from(caret),
                row,
            );
        }
    }
    lines(frame, rest, guidance(prediction, panel.width()));
}
