//! The score as the selected input varies.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Axis, Chart, Dataset, GraphType};

use super::result::element_name;
use crate::app::tui::tabs::predict::prediction::Prediction;
use crate::app::tui::widgets::area::cut_top;
use crate::app::tui::widgets::cells::{bar, cell, widest};
use crate::app::tui::widgets::cursor::Cursor;
use crate::app::tui::widgets::panel::{Panel, lines};
use crate::app::tui::widgets::theme::{ACCENT, DIM, ERROR, PLAIN, STRONG, WARNING};
use crate::base::text::{clip, rounded, width};
use crate::trees::predict::{Output, WhatIf};

pub fn draw(frame: &mut Frame<'_>, panel: Panel, prediction: &Prediction, names: &[String]) {
    let column = prediction.cursor.index;
    let answer = prediction.answer.as_ref();
    let plotted = answer.and_then(|answer| plotted(prediction, &answer.outputs));
    let score_name = plotted.map_or("Score".into(), |(scores, at)| {
        element_name(prediction, scores, at)
    });
    let title = format!("{score_name} by {}", names[column]);

    let curve = prediction.curve.as_ref().filter(|it| it.column == column);
    let what_if = match curve.map(|curve| &curve.what_if) {
        None => return panel.message(frame, &title, "computing…", DIM),
        Some(Err(error)) => return panel.message(frame, &title, &error.to_string(), ERROR),
        Some(Ok(what_if)) if what_if.trials.is_empty() => {
            let text = "No threshold can be traced to this input.";
            return panel.message(frame, &title, text, DIM);
        }
        Some(Ok(what_if)) => what_if,
    };
    let flip = flip_text(prediction, what_if, panel.width());
    let (top, rest) = cut_top(panel.frame(frame, &title), flip.is_some().into());
    let flip = flip.map(|flip| Line::from(clip(&flip, panel.width())));
    lines(frame, top, flip);
    if what_if.cuts.is_empty() {
        draw_categories(frame, rest, prediction, what_if);
    } else {
        draw_curve(frame, rest, prediction, what_if);
    }
}

/// The plotted output, and the index of the plotted element.
fn plotted<'o>(prediction: &Prediction, outputs: &'o [Output]) -> Option<(&'o Output, usize)> {
    let scores = Output::scores(outputs)?;
    let last = scores.elements().len().checked_sub(1)?;
    Some((scores, prediction.plotted().min(last)))
}

fn score(prediction: &Prediction, outputs: &[Output]) -> f64 {
    let element = plotted(prediction, outputs).map(|(scores, at)| &scores.elements()[at]);
    element
        .and_then(|element| element.to_f64())
        .unwrap_or(f64::NAN)
}

/// The ends of an axis that holds the finite numbers, and is never empty.
fn bounds(numbers: impl Iterator<Item = f64>) -> [f64; 2] {
    let widen = |[low, high]: [f64; 2], number: f64| [low.min(number), high.max(number)];
    let [low, high] = numbers
        .filter(|number| number.is_finite())
        .fold([f64::MAX, f64::MIN], widen);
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
    let mut cuts = what_if.cuts.iter();
    let place = match cuts.find(|cut| cut.below == number || cut.above == number) {
        None => format!("at {}", column.spell(value)),
        Some(cut) => {
            let is_above = cut.above == number;
            let side = if is_above { "above" } else { "below" };
            // The threshold itself reads better than its neighbouring float.
            if cut.threshold() != number && column.dtype().is_float() {
                let threshold = prediction
                    .predictor
                    .numeric_cell(prediction.cursor.index, cut.threshold());
                format!("{side} {}", column.spell(&threshold))
            } else {
                format!("at {} or {side}", column.spell(value))
            }
        }
    };
    let whole = format!("flips to {label} {place}");
    Some(if width(&whole) <= columns {
        whole
    } else {
        format!("{label} {place}")
    })
}

fn draw_curve(frame: &mut Frame<'_>, area: Rect, prediction: &Prediction, what_if: &WhatIf) {
    let is_finite = |&(x, y): &(f64, f64)| x.is_finite() && y.is_finite();
    let typed = prediction.row[prediction.cursor.index].number();
    let answer = prediction.answer.as_ref();
    let answer = answer.map(|answer| (typed, score(prediction, &answer.outputs)));
    let here = answer.filter(is_finite);

    let thresholds = || what_if.cuts.iter().map(|cut| cut.threshold());
    let [low, high] = bounds(thresholds().chain([typed]));
    let margin = (high - low) / 12.0;
    let x_bounds = [low - margin, high + margin];
    let edges = [
        vec![low - margin],
        thresholds().collect(),
        vec![high + margin],
    ]
    .concat();
    let mut points = Vec::new();
    for (trial, gap) in what_if.trials.iter().zip(edges.windows(2)) {
        let level = score(prediction, &trial.outputs);
        points.extend(gap.iter().map(|&edge| (edge, level)).filter(is_finite));
    }
    let y_bounds = bounds(points.iter().map(|&(_, level)| level));

    let bare = |bounds| Axis::default().bounds(bounds);
    let labelled = |bounds: [f64; 2]| {
        bare(bounds)
            .labels(bounds.map(|end| rounded(end, 3)))
            .style(DIM)
    };
    let y_axis = if area.height < 2 {
        // Labels that share a row would overwrite each other.
        bare(y_bounds)
    } else if points.iter().all(|&(_, level)| level == points[0].1) {
        let level = rounded(y_bounds[0].midpoint(y_bounds[1]), 3);
        labelled(y_bounds).labels([String::new(), level, String::new()])
    } else {
        labelled(y_bounds)
    };
    // The scale along the bottom takes two rows, which a short pane needs for the curve.
    let x_axis = if area.height > 4 {
        labelled(x_bounds)
    } else {
        bare(x_bounds)
    };

    let steps = Dataset::default()
        .data(&points)
        .graph_type(GraphType::Line)
        .marker(Marker::Braille)
        .style(ACCENT);
    let dot = Dataset::default()
        .data(here.as_slice())
        .marker(Marker::Dot)
        .style(WARNING.patch(STRONG));
    let chart = Chart::new(vec![steps, dot]).x_axis(x_axis).y_axis(y_axis);
    frame.render_widget(chart, area);
}

fn draw_categories(frame: &mut Frame<'_>, area: Rect, prediction: &Prediction, what_if: &WhatIf) {
    let column = prediction.column();
    let trials = || what_if.trials.iter();
    let names = Vec::from_iter(trials().map(|trial| column.spell(&trial.value)));
    let scores = Vec::from_iter(trials().map(|trial| score(prediction, &trial.outputs)));
    let typed = column.spell(&prediction.row[prediction.cursor.index]);
    let current = names.iter().position(|name| *name == typed);

    let name_width = widest(&names).min(usize::from(area.width) / 2);
    let bar_width = usize::from(area.width).saturating_sub(name_width + 12);
    let [low, high] = bounds(scores.iter().copied().chain([0.0]));
    let line = |at: usize| {
        let is_current = Some(at) == current;
        let style = if is_current { STRONG } else { PLAIN };
        Line::from(vec![
            Span::styled(if is_current { "•" } else { " " }, WARNING),
            cell(&names[at], name_width, style),
            Span::raw(format!(" {:>9} ", rounded(scores[at], 4))),
            Span::styled(bar((scores[at] - low) / (high - low), bar_width), ACCENT),
        ])
    };
    let mut cursor = Cursor::default();
    cursor.jump(current.unwrap_or(0), names.len(), area.height.into());
    let window = cursor.window(names.len(), area.height.into());
    lines(frame, area, window.map(line));
}
