//! The score as the selected input varies.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Axis, Chart, Dataset, GraphType};

use super::results::element_name;
use super::widgets::{Panel, bar, cell, lines};
use crate::app::tui::cursor::Cursor;
use crate::app::tui::layout::cut_top;
use crate::app::tui::prediction::Prediction;
use crate::app::tui::side::wrapped;
use crate::app::tui::theme::{ACCENT, DIM, ERROR, PLAIN, STRONG, WARNING};
use crate::base::text::{clip, rounded, width};
use crate::trees::predict::{Output, WhatIf};

/// The plotted output, and the index of the plotted element.
fn plotted<'o>(prediction: &Prediction, outputs: &'o [Output]) -> Option<(&'o Output, usize)> {
    let scores = Output::scores(outputs)?;
    Some((
        scores,
        prediction
            .plotted()
            .min(scores.elements().len().checked_sub(1)?),
    ))
}

fn score(prediction: &Prediction, outputs: &[Output]) -> f64 {
    plotted(prediction, outputs)
        .and_then(|(scores, at)| scores.elements()[at].to_f64())
        .unwrap_or(f64::NAN)
}

fn bounds(numbers: impl Iterator<Item = f64>) -> [f64; 2] {
    let [low, high] = numbers
        .filter(|number| number.is_finite())
        .fold([f64::MAX, f64::MIN], |[low, high], number| {
            [low.min(number), high.max(number)]
        });
    match high - low {
        span if span > 0.0 && span.is_finite() => [low, high],
        0.0 => [low - 0.5 - low.abs() * 1e-6, high + 0.5 + high.abs() * 1e-6],
        _ => [0.0, 1.0],
    }
}

fn flip_text(prediction: &Prediction, what_if: &WhatIf, columns: usize) -> Option<String> {
    Output::label(&what_if.trials.first()?.outputs)?;
    let Some((value, label)) = &what_if.flip else {
        return Some("no value flips the label".into());
    };
    let column = prediction.column();
    let number = value.number();
    let spell = |number| {
        column.spell(
            &prediction
                .predictor
                .numeric_cell(prediction.cursor.index, number),
        )
    };
    // The threshold itself reads better than its neighbouring float.
    let place = match what_if
        .cuts
        .iter()
        .find(|cut| cut.below == number || cut.above == number)
    {
        Some(cut) if cut.threshold() != number && column.dtype().is_float() => {
            format!(
                "{} {}",
                if cut.above == number {
                    "above"
                } else {
                    "below"
                },
                spell(cut.threshold())
            )
        }
        Some(cut) => format!(
            "at {} or {}",
            column.spell(value),
            if cut.above == number {
                "above"
            } else {
                "below"
            }
        ),
        None => format!("at {}", column.spell(value)),
    };
    let whole = format!("flips to {label} {place}");
    Some(if width(&whole) <= columns {
        whole
    } else {
        format!("{label} {place}")
    })
}

fn curve(frame: &mut Frame<'_>, area: Rect, prediction: &Prediction, what_if: &WhatIf) {
    let now = (
        prediction.row[prediction.cursor.index].number(),
        prediction
            .answer
            .as_ref()
            .map_or(f64::NAN, |answer| score(prediction, &answer.outputs)),
    );
    let [low, high] = bounds(
        what_if
            .cuts
            .iter()
            .map(|cut| cut.threshold())
            .chain([now.0]),
    );
    let x = [low - (high - low) / 12.0, high + (high - low) / 12.0];
    let edges: Vec<_> = [x[0]]
        .into_iter()
        .chain(what_if.cuts.iter().map(|cut| cut.threshold()))
        .chain([x[1]])
        .collect();
    let steps = what_if
        .trials
        .iter()
        .zip(edges.windows(2))
        .flat_map(|(trial, gap)| {
            [gap[0], gap[1]].map(|edge| (edge, score(prediction, &trial.outputs)))
        });
    let points: Vec<_> = steps
        .filter(|point| point.0.is_finite() && point.1.is_finite())
        .collect();
    let y = bounds(points.iter().map(|point| point.1));
    let here: Vec<_> = Some(now)
        .filter(|now| now.0.is_finite() && now.1.is_finite())
        .into_iter()
        .collect();
    let axis = |bounds: [f64; 2]| {
        Axis::default()
            .bounds(bounds)
            .labels(bounds.map(|end| rounded(end, 3)))
            .style(DIM)
    };
    let line = Dataset::default()
        .data(&points)
        .graph_type(GraphType::Line)
        .marker(Marker::Braille)
        .style(ACCENT);
    let chart = Chart::new(vec![
        line,
        Dataset::default()
            .data(&here)
            .marker(Marker::Dot)
            .style(WARNING.patch(STRONG)),
    ])
    .y_axis(match points.iter().all(|point| point.1 == points[0].1) {
        // Labels that share a row would overwrite each other.
        _ if area.height < 2 => Axis::default().bounds(y),
        true => axis(y).labels([
            String::new(),
            rounded(y[0].midpoint(y[1]), 3),
            String::new(),
        ]),
        false => axis(y),
    });
    // The scale along the bottom takes two rows, which a short pane needs for the curve.
    frame.render_widget(
        chart.x_axis(if area.height > 4 {
            axis(x)
        } else {
            Axis::default().bounds(x)
        }),
        area,
    );
}

fn by_category(frame: &mut Frame<'_>, area: Rect, prediction: &Prediction, what_if: &WhatIf) {
    let names: Vec<_> = what_if
        .trials
        .iter()
        .map(|trial| prediction.column().spell(&trial.value))
        .collect();
    let current = names.iter().position(|name| {
        *name
            == prediction
                .column()
                .spell(&prediction.row[prediction.cursor.index])
    });
    let name_width = names
        .iter()
        .map(|name| width(name))
        .max()
        .unwrap_or(0)
        .min(usize::from(area.width) / 2);
    let [low, high] = bounds(
        what_if
            .trials
            .iter()
            .map(|trial| score(prediction, &trial.outputs))
            .chain([0.0]),
    );
    let mut cursor = Cursor::default();
    cursor.jump(current.unwrap_or(0), names.len(), area.height.into());
    let row = |at: usize| {
        let score = score(prediction, &what_if.trials[at].outputs);
        let is_current = Some(at) == current;
        let bar = bar(
            (score - low) / (high - low),
            usize::from(area.width).saturating_sub(name_width + 12),
        );
        let name = cell(
            &names[at],
            name_width,
            if is_current { STRONG } else { PLAIN },
        );
        Line::from(vec![
            Span::styled(if is_current { "•" } else { " " }, WARNING),
            name,
            Span::raw(format!(" {:>9} ", rounded(score, 4))),
            Span::styled(bar, ACCENT),
        ])
    };
    lines(
        frame,
        area,
        cursor.window(names.len(), area.height.into()).map(row),
    );
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, prediction: &Prediction) {
    let plotted = prediction
        .answer
        .as_ref()
        .and_then(|answer| plotted(prediction, &answer.outputs));
    let score_name = plotted.map_or("Score".into(), |(scores, at)| {
        element_name(prediction, scores, at)
    });
    let room = panel.frame(
        frame,
        &format!(
            "{score_name} by {}",
            prediction.names[prediction.cursor.index]
        ),
        "",
    );
    let (text, style) = match prediction
        .what_if
        .as_ref()
        .filter(|(column, _)| *column == prediction.cursor.index)
    {
        None => ("computing…".into(), DIM),
        Some((_, Err(error))) => (error.to_string(), ERROR),
        Some((_, Ok(what_if))) if what_if.trials.is_empty() => {
            ("No threshold can be traced to this input.".into(), DIM)
        }
        Some((_, Ok(what_if))) => {
            let flip = flip_text(prediction, what_if, panel.width());
            let (top, rest) = cut_top(room, flip.is_some().into());
            lines(
                frame,
                top,
                flip.map(|flip| Line::from(clip(&flip, panel.width()))),
            );
            return if what_if.cuts.is_empty() {
                by_category(frame, rest, prediction, what_if);
            } else {
                curve(frame, rest, prediction, what_if);
            };
        }
    };
    lines(frame, room, wrapped(&text, 1, panel.width(), style));
}
