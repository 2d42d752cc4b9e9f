//! The model's outputs for the row.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use crate::app::tui::tabs::predict::prediction::Prediction;
use crate::app::tui::widgets::cells::{bar, cell, widest};
use crate::app::tui::widgets::panel::{Panel, wrapped};
use crate::app::tui::widgets::theme::{ACCENT, ERROR, PLAIN, STRONG, WARNING};
use crate::base::text::clip;
use crate::trees::predict::Output;
use crate::weights::Element;

const MAX_ELEMENTS: usize = 1000;
/// The runtime's quirks come after this many lines, so that a long result does not hide them.
const LINES_BEFORE_QUIRKS: usize = 4;

/// What to call one element of an output: its class if it has one.
pub fn element_name(prediction: &Prediction, output: &Output, at: usize) -> String {
    let labels = &prediction.predictor.ensemble(0).head.labels;
    let is_by_class = prediction.summaries.len() == 1
        && output.is_float()
        && labels.len() == output.elements().len();
    let class = match output.keys() {
        Some(keys) => Some(keys[at].clone()),
        None => is_by_class.then(|| labels[at].to_string()),
    };
    match class {
        Some(class) if is_distribution(output) => format!("P({class})"),
        Some(class) => format!("score({class})"),
        None => output.heading(at),
    }
}

fn is_distribution(output: &Output) -> bool {
    let mut numbers = output.elements().iter().filter_map(Element::to_f64);
    output.is_float()
        && output.elements().len() > 1
        && numbers.all(|number| (-1e-6..=1.000_001).contains(&number))
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, prediction: &Prediction) {
    let warning = |text: &str, style| wrapped(&format!("! {text}"), 0, panel.width(), style);
    let failure = prediction.failure.iter();
    let mut rows = Vec::from_iter(failure.flat_map(|failure| warning(failure, ERROR)));
    rows.extend(element_lines(prediction, panel.width()));
    let quirks = prediction.predictor.quirks().iter();
    let at = rows.len().min(LINES_BEFORE_QUIRKS);
    let texts = quirks.map(|quirk| format!("{}: {}", quirk.code(), quirk.message()));
    rows.splice(at..at, texts.flat_map(|text| warning(&text, WARNING)));

    let has_error = prediction.fields.iter().any(|field| field.error.is_some());
    let title = if has_error {
        "Result for the last valid inputs"
    } else {
        "Result"
    };
    panel.text(frame, title, prediction.result_cursor, &rows);
}

struct Named<'p> {
    name: String,
    element: &'p Element,
    is_probability: bool,
}

fn element_lines(prediction: &Prediction, columns: usize) -> Vec<Line<'static>> {
    let mut all = Vec::new();
    for output in prediction.answer.iter().flat_map(|answer| &answer.outputs) {
        let is_probability = is_distribution(output);
        for (at, element) in output.elements().iter().enumerate().take(MAX_ELEMENTS) {
            all.push(Named {
                name: element_name(prediction, output, at),
                element,
                is_probability,
            });
        }
    }
    let name_width = widest(all.iter().map(|named| &named.name)).min(columns / 2);
    let bar_width = columns.saturating_sub(name_width + 11).min(40);
    let line = |named: Named<'_>| {
        let name = Span::raw(" ") + cell(&named.name, name_width, PLAIN) + Span::raw("  ");
        match named.element.to_f64() {
            Some(share) if named.is_probability => {
                let bar = Span::styled(bar(share, bar_width), ACCENT);
                name + Span::raw(format!("{share:.4} ")) + bar
            }
            _ => name + Span::styled(clip(&named.element.to_string(), columns), STRONG),
        }
    };
    all.into_iter().map(line).collect()
}
