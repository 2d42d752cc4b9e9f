//! Each feature's contribution to the score.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use crate::app::tui::tabs::predict::keys::{PREDICTION_KEYS, PredictAction};
use crate::app::tui::tabs::predict::prediction::{Contribution, Prediction, ScoreId};
use crate::app::tui::widgets::cells::{cell, widest};
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::{DIM, ERROR, LOWERS, PLAIN, RAISES};
use crate::base::text::{clip, rounded};

const NUMBER_WIDTH: usize = 10;

pub fn draw(frame: &mut Frame<'_>, panel: Panel, prediction: &Prediction, column_names: &[String]) {
    let ScoreId { ensemble, index } = prediction.score();
    let predictor = &prediction.predictor;
    let score_names = predictor.ensemble(ensemble).head.score_names();
    let title = format!("Contributions to {}", score_names[index]);
    if predictor.names_leaves(ensemble) {
        let text =
            "These leaves hold numbers that later nodes look up, so there is no score to explain.";
        return panel.message(frame, "Contributions", text, DIM);
    }
    let (found, baseline) = match (&prediction.contributions, prediction.baseline()) {
        (Some(Ok(found)), Some(baseline)) => (&found[ensemble], baseline),
        (Some(Err(error)), _) => return panel.message(frame, &title, &error.to_string(), ERROR),
        (_, Some(_)) => return panel.message(frame, &title, "computing…", DIM),
        (_, None) => {
            let [pin, open] = [PredictAction::Pin, PredictAction::OpenRows]
                .map(|action| PREDICTION_KEYS.name(action));
            let text = format!(
                "Nothing to compare with yet. {pin} pins this row, and {open} opens a CSV file."
            );
            return panel.message(frame, &title, &text, DIM);
        }
    };

    let shares = prediction.shares();
    let bias = found.bias[index];
    let score = bias + shares.iter().map(|share| share.amount).sum::<f64>();
    let [bias, score] = [bias, score].map(|number| rounded(number, 4));
    let summary = format!("{}: {bias} → {score}", baseline.description);

    let names = predictor.player_names(ensemble, shares.len(), column_names);
    let name_width = widest(&names).min(panel.width() * 2 / 5);
    let half = panel.width().saturating_sub(name_width + NUMBER_WIDTH + 3) / 2;
    let largest = shares.first().map_or(1.0, |share| share.amount.abs());
    let cursor = prediction.contributions_cursor;
    panel.list(frame, &title, cursor, shares.len() + 1, |row| {
        let Some(Contribution { player, amount }) = row.checked_sub(1).map(|row| shares[row])
        else {
            return Line::styled(clip(&summary, panel.width()), DIM);
        };
        let sign = if amount > 0.0 { "+" } else { "" };
        let number = format!("{sign}{}", rounded(amount, 3));
        let blocks = "█".repeat((amount.abs() / largest * half as f64).round() as usize);
        let [left, right] = if amount < 0.0 {
            [blocks, String::new()]
        } else {
            [String::new(), blocks]
        };
        Line::from(vec![
            cell(&names[player], name_width, PLAIN),
            Span::raw(format!(" {number:>NUMBER_WIDTH$} ")),
            Span::styled(format!("{left:>half$}"), LOWERS),
            Span::styled("│", DIM),
            Span::styled(right, RAISES),
        ])
    });
}
