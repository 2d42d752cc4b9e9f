//! The prediction, and each feature's contribution to it.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::widgets::{Panel, bar, cell};
use crate::app::tui::prediction::Prediction;
use crate::app::tui::side::wrapped;
use crate::app::tui::theme::{ACCENT, DIM, ERROR, LOWERS, PLAIN, RAISES, STRONG, WARNING};
use crate::base::text::{clip, rounded, width};
use crate::trees::predict::Output;

const NUMBER_WIDTH: usize = 10;

/// What to call one element of an output: its class if it has one.
pub fn element_name(prediction: &Prediction, output: &Output, at: usize) -> String {
    let labels = &prediction.predictor.ensemble(0).head.labels;
    let by_class = prediction.summaries.len() == 1
        && output.is_float()
        && labels.len() == output.elements().len();
    match output
        .keys()
        .map(|keys| keys[at].clone())
        .or_else(|| by_class.then(|| labels[at].to_string()))
    {
        Some(class) if is_distribution(output) => format!("P({class})"),
        Some(class) => format!("score({class})"),
        None if output.elements().len() == 1 => output.name().to_owned(),
        None => format!("{}[{at}]", output.name()),
    }
}

fn is_distribution(output: &Output) -> bool {
    let numbers = || {
        output
            .elements()
            .iter()
            .filter_map(|element| element.to_f64())
    };
    output.is_float()
        && output.elements().len() > 1
        && numbers().all(|number| (-1e-6..=1.000_001).contains(&number))
}

pub fn outputs(frame: &mut Frame<'_>, panel: Panel, prediction: &Prediction) {
    let outputs = prediction
        .answer
        .as_ref()
        .map_or(&[][..], |answer| &answer.outputs);
    let failure = prediction
        .failure
        .iter()
        .flat_map(|failure| wrapped(&format!("! {failure}"), 0, panel.width(), ERROR));
    let quirks = prediction.predictor.quirks().iter().flat_map(|quirk| {
        wrapped(
            &format!("! {}: {}", quirk.code(), quirk.message()),
            0,
            panel.width(),
            WARNING,
        )
    });
    let mut rows: Vec<_> = failure.collect();
    let elements: Vec<_> = outputs
        .iter()
        .flat_map(|output| {
            (0..output.elements().len().min(1000))
                .map(move |at| (output, at, element_name(prediction, output, at)))
        })
        .collect();
    let name_width = elements
        .iter()
        .map(|(.., name)| width(name))
        .max()
        .unwrap_or(0)
        .min(panel.width() / 2);
    for (output, at, name) in elements {
        let element = &output.elements()[at];
        let mut spans = vec![
            Span::raw(" "),
            cell(&name, name_width, PLAIN),
            Span::raw("  "),
        ];
        match element.to_f64().filter(|_| is_distribution(output)) {
            Some(share) => spans.extend([
                Span::raw(format!("{share:.4} ")),
                Span::styled(
                    bar(share, panel.width().saturating_sub(name_width + 11).min(40)),
                    ACCENT,
                ),
            ]),
            None => spans.push(Span::styled(
                clip(&element.to_string(), panel.width()),
                STRONG,
            )),
        }
        rows.push(spans.into());
    }
    rows.splice(rows.len().min(4)..rows.len().min(4), quirks);
    let title = if prediction.fields.iter().any(|field| field.error.is_some()) {
        "Result for the last valid inputs"
    } else {
        "Result"
    };
    panel.list(frame, title, prediction.result_cursor, rows.len(), |row| {
        rows[row].clone()
    });
}

pub fn contributions(frame: &mut Frame<'_>, panel: Panel, prediction: &Prediction) {
    let (ensemble, score) = prediction.score();
    let predictor = &prediction.predictor;
    let title = format!(
        "Contributions to {}",
        predictor.ensemble(ensemble).head.score_names()[score]
    );
    let (found, baseline) = match (&prediction.contributions, prediction.baseline()) {
        (Some(Ok(found)), Some(baseline)) => (&found[ensemble], baseline),
        (found, baseline) => {
            let (text, style) = match found {
                Some(Err(error)) => (error.to_string(), ERROR),
                _ if baseline.is_some() => ("computing…".into(), DIM),
                _ => ("Nothing to compare with yet. Ctrl-t pins this row, and Ctrl-o opens a CSV file.".into(), DIM),
            };
            let room = panel.frame(frame, &title, "");
            return super::widgets::lines(frame, room, wrapped(&text, 1, panel.width(), style));
        }
    };
    let ranked = prediction.ranked();
    let names = predictor.player_names(ensemble, ranked.len(), &prediction.names);
    let name_width = names
        .iter()
        .map(|name| width(name))
        .max()
        .unwrap_or(0)
        .min(panel.width() * 2 / 5);
    let half = panel.width().saturating_sub(name_width + NUMBER_WIDTH + 3) / 2;
    let largest = ranked.first().map_or(1.0, |(_, share)| share.abs());
    let raw = found.bias[score] + ranked.iter().map(|(_, share)| share).sum::<f64>();
    panel.list(
        frame,
        &title,
        prediction.contributions_cursor,
        ranked.len() + 1,
        |row| {
            let Some(&(player, share)) = row.checked_sub(1).map(|row| &ranked[row]) else {
                return Line::styled(
                    clip(
                        &format!(
                            "{}: {} → {}",
                            baseline.description,
                            rounded(found.bias[score], 4),
                            rounded(raw, 4)
                        ),
                        panel.width(),
                    ),
                    DIM,
                );
            };
            let blocks = "█".repeat((share.abs() / largest * half as f64).round() as usize);
            let (left, right) = if share < 0.0 {
                (blocks.as_str(), "")
            } else {
                ("", blocks.as_str())
            };
            Line::from(vec![
                cell(&names[player], name_width, PLAIN),
                Span::raw(format!(
                    " {:>NUMBER_WIDTH$} ",
                    format!(
                        "{}{}",
                        if share > 0.0 { "+" } else { "" },
                        rounded(share, 3)
                    )
                )),
                Span::styled(format!("{left:>half$}"), LOWERS),
                Span::styled("│", DIM),
                Span::styled(right.to_owned(), RAISES),
            ])
        },
    );
}
