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
    let mut title = String::from("Inputs");
    if let Some(table) = &prediction.table {
        let row = grouped(prediction.table_row + 1);
        title += &format!(", row {row}/{}", grouped(table.row_count));
    }
    let note = prediction.cursor.position(count, height);
    let room = panel.frame(frame, Labels::new(&title, &note));
    let (list, footer) = cut_top(room, height as u16);

    let window = prediction.cursor.window(count, height);
    let spare = panel.width().saturating_sub(TYPE_WIDTH + MIN_FIELD_WIDTH);
    let most_for_names = spare.max(panel.width() / 3);
    let name_width = (widest(&names[window.clone()]) + 1).min(most_for_names);
    for (line, index) in window.enumerate() {
        let dtype = prediction.predictor.columns()[index].dtype();
        let is_selected = index == prediction.cursor.index;
        let style = if is_selected { STRONG } else { PLAIN };
        let name = cell(&names[index], name_width.saturating_sub(1), style);
        let type_name = cell(dtype.short_name(), TYPE_WIDTH, DIM);
        let row = FieldRow {
            label: vec![name, Span::raw(" "), type_name],
            field: &prediction.fields[index],
            placeholder: if dtype.is_float() { "missing" } else { "empty" },
            columns: panel.width().saturating_sub(name_width + TYPE_WIDTH),
            is_active: is_selected && panel.focused && prediction.prompt.is_none(),
            remark: Span::default(),
        };
        row.draw(frame, list, line);
    }

    let rule = Line::styled("─".repeat(panel.width()), DIM);
    let help = help_text(prediction);
    let help = wrapped(&help.content, 0, panel.width(), help.style);
    lines(frame, footer, [rule].into_iter().chain(help));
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
        let choices = some_of(column.categories());
        return Span::styled(format!("{splits}; {arrows} pick from {choices}"), DIM);
    }
    let typed = field.text().to_lowercase();
    let mut close = Vec::from_iter(column.categories().iter().map(ToString::to_string));
    close.sort_by_key(|category| !category.to_lowercase().starts_with(&typed));
    let text = format!("unseen category; {arrows} pick from {}", some_of(close));
    Span::styled(text, WARNING)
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
    let (predictor, column) = (&prediction.predictor, prediction.cursor.index);
    match predictor.known_cuts(column) {
        Some(cuts @ [first, .., last]) => {
            let [low, high] = [first, last].map(|cut| rounded(cut.threshold(), 6));
            let count = counted(cuts.len(), "threshold");
            format!("{splits} at {count} from {low} to {high}")
        }
        Some([only]) => format!("{splits} at {}", rounded(only.threshold(), 6)),
        _ if predictor.explains_columns(prediction.score().ensemble) => splits,
        _ if predictor.reads_words_of(column) => "the trees read its words".into(),
        _ => "it is mixed with other columns before the trees".into(),
    }
}

pub fn draw_prompt(frame: &mut Frame<'_>, area: Rect, prompt: &Field) {
    let [open, cancel] = [Action::Accept, Action::Back].map(keys::name);
    let note = format!("{open} opens, {cancel} cancels");
    let labels = Labels::new("Open a CSV file of rows", &note);
    let room = draw_dialog(frame, area, labels, 1, prompt.error_lines(area.width));
    prompt.draw_alone(frame, room, "path");
}
