//! The input fields, and the prompt for a file of rows.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::app::tui::keys::{self, Action};
use crate::app::tui::tabs::predict::keys::{INPUT_KEYS, PredictAction};
use crate::app::tui::tabs::predict::prediction::Prediction;
use crate::app::tui::widgets::area::cut_top;
use crate::app::tui::widgets::cells::{cell, widest};
use crate::app::tui::widgets::field::{Field, FieldRow};
use crate::app::tui::widgets::panel::{Labels, Panel, draw_dialog, lines, wrapped};
use crate::app::tui::widgets::theme::{DIM, ERROR, PLAIN, STRONG, WARNING};
use crate::base::text::{counted, grouped, rounded, some_of};

const TYPE_WIDTH: usize = 4;
const MIN_FIELD_WIDTH: usize = 13;
/// Under the fields: what is known about the selected one.
const FOOTER_LINES: usize = 3;

pub fn list_height(pane_height: usize) -> usize {
    pane_height.saturating_sub(FOOTER_LINES).max(1)
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, prediction: &Prediction, names: &[String]) {
    let count = prediction.fields.len();
    let height = list_height(panel.height());
    let title = match &prediction.table {
        Some(table) => format!(
            "Inputs, row {}/{}",
            grouped(prediction.table_row + 1),
            grouped(table.row_count)
        ),
        None => "Inputs".into(),
    };
    let room = panel.frame(
        frame,
        Labels {
            title: &title,
            note: &prediction.cursor.position(count, height),
        },
    );
    let (list, footer) = cut_top(room, height as u16);

    let window = prediction.cursor.window(count, height);
    let most_for_names = panel
        .width()
        .saturating_sub(TYPE_WIDTH + MIN_FIELD_WIDTH)
        .max(panel.width() / 3);
    let name_width = (widest(&names[window.clone()]) + 1).min(most_for_names);
    for (line, index) in window.enumerate() {
        let dtype = prediction.predictor.columns()[index].dtype();
        let is_selected = index == prediction.cursor.index;
        let name = cell(
            &names[index],
            name_width.saturating_sub(1),
            if is_selected { STRONG } else { PLAIN },
        );
        let row = FieldRow {
            label: vec![
                name,
                Span::raw(" "),
                cell(dtype.short_name(), TYPE_WIDTH, DIM),
            ],
            field: &prediction.fields[index],
            placeholder: if dtype.is_float() { "missing" } else { "empty" },
            columns: panel.width().saturating_sub(name_width + TYPE_WIDTH),
            is_active: is_selected && panel.focused && prediction.prompt.is_none(),
            remark: Span::default(),
        };
        row.draw(frame, list, line);
    }

    let rule = Line::styled("─".repeat(panel.width()), DIM);
    let help_text = help_text(prediction);
    lines(
        frame,
        footer,
        [rule].into_iter().chain(wrapped(
            &help_text.content,
            0,
            panel.width(),
            help_text.style,
        )),
    );
}

/// What the model knows about the selected field.
fn help_text(prediction: &Prediction) -> Span<'static> {
    let field = &prediction.fields[prediction.cursor.index];
    if let Some(error) = &field.error {
        return Span::styled(format!("! {error}"), ERROR);
    }
    let column = prediction.column();
    let splits = counted(split_count(prediction), "split");
    if column.categories().is_empty() {
        return Span::styled(thresholds(prediction, splits), DIM);
    }
    let arrows = [-1, 1]
        .map(|by| keys::sign(INPUT_KEYS.name(PredictAction::StepValue(by))))
        .concat();
    if !column.is_text() || column.knows(field.text()) {
        return Span::styled(
            format!(
                "{splits}; {arrows} pick from {}",
                some_of(column.categories())
            ),
            DIM,
        );
    }
    let typed = field.text().to_lowercase();
    let mut close: Vec<_> = column
        .categories()
        .iter()
        .map(ToString::to_string)
        .collect();
    close.sort_by_key(|category| !category.to_lowercase().starts_with(&typed));
    Span::styled(
        format!("unseen category; {arrows} pick from {}", some_of(close)),
        WARNING,
    )
}

fn split_count(prediction: &Prediction) -> usize {
    let mut total = 0;
    for (ensemble, summary) in prediction.summaries.iter().enumerate() {
        for &(feature, count) in &summary.uses {
            if prediction.predictor.feature_column(ensemble, feature)
                == Some(prediction.cursor.index)
            {
                total += count;
            }
        }
    }
    total
}

fn thresholds(prediction: &Prediction, splits: String) -> String {
    match prediction.predictor.known_cuts(prediction.cursor.index) {
        Some(cuts @ [first, .., last]) => {
            let [low, high] = [first, last].map(|cut| rounded(cut.threshold(), 6));
            format!(
                "{splits} at {} from {low} to {high}",
                counted(cuts.len(), "threshold")
            )
        }
        Some([only]) => format!("{splits} at {}", rounded(only.threshold(), 6)),
        _ if prediction
            .predictor
            .explains_columns(prediction.score().ensemble) =>
        {
            splits
        }
        _ if prediction.predictor.reads_words_of(prediction.cursor.index) => {
            "the trees read its words".into()
        }
        _ => "it is mixed with other columns before the trees".into(),
    }
}

pub fn draw_prompt(frame: &mut Frame<'_>, area: Rect, prompt: &Field) {
    let note = format!(
        "{} opens, {} cancels",
        keys::name(Action::Accept),
        keys::name(Action::Back)
    );
    let labels = Labels {
        title: "Open a CSV file of rows",
        note: &note,
    };
    let room = draw_dialog(frame, area, labels, 1, prompt.error_lines(area.width));
    prompt.draw_alone(frame, room, "path");
}
