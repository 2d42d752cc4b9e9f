//! Range or error along the network. A column that stands for several values shows the worst.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::style::Modifier;
use ratatui::text::Line;
use ratatui::widgets::{Sparkline, SparklineBar};

use super::values::ValueList;
use crate::app::tui::session::digest::{Measure, Reading};
use crate::app::tui::widgets::area::{cut_left, inside};
use crate::app::tui::widgets::panel::{Panel, lines};
use crate::app::tui::widgets::theme::{self, ACCENT, DIM, ERROR, STRONG};
use crate::base::text::rounded;
use crate::ir::ValueId;
use crate::run::wording::Concern;

const LABEL_WIDTH: u16 = 7;
/// An exact value is drawn as if it had the best figure that float32 allows.
const MAX_DECIBELS: f64 = 140.0;
/// Smaller magnitudes would only flatten the plot.
const LEAST_DECADE: f64 = -3.0;

/// Which readings each column stands for.
#[derive(Clone, Copy)]
struct Columns {
    count: usize,
    readings: usize,
}

impl Columns {
    fn readings_of(self, column: usize) -> Range<usize> {
        let start = column * self.readings / self.count;
        let end = (column + 1) * self.readings / self.count;
        start..end.max(start + 1).min(self.readings)
    }

    fn worst(self, column: usize, readings: &[Reading]) -> Option<&Reading> {
        let within = readings[self.readings_of(column)].iter().rev();
        within.max_by(|a, b| a.measure.badness().total_cmp(&b.measure.badness()))
    }

    /// The reading's column, or the middle one of several.
    fn of_reading(self, position: usize) -> Option<u16> {
        let own: Vec<_> = (0..self.count)
            .filter(|&column| self.readings_of(column).contains(&position))
            .collect();
        own.get(own.len() / 2).map(|&column| column as u16)
    }
}

/// The figures at the foot and at the top of the plot: decibels, or powers of ten.
struct Scale {
    low: f64,
    high: f64,
}

fn level(measure: Measure) -> Option<f64> {
    match measure {
        Measure::Reach(reach) => Some(reach.log10().max(LEAST_DECADE)),
        Measure::Decibels(decibels) => decibels
            .is_finite()
            .then_some(decibels.clamp(0.0, MAX_DECIBELS)),
        Measure::None | Measure::NotFinite => None,
    }
}

impl Scale {
    fn of(levels: impl Iterator<Item = f64> + Clone, is_comparison: bool) -> Self {
        let highest = levels.clone().reduce(f64::max);
        if is_comparison {
            let high = (highest.unwrap_or(MAX_DECIBELS) / 10.0).ceil().max(1.0) * 10.0;
            return Self { low: 0.0, high };
        }
        let low = levels.reduce(f64::min).unwrap_or(0.0).floor();
        Self {
            low,
            high: highest.unwrap_or(0.0).ceil().max(low + 1.0),
        }
    }

    fn share(&self, measure: Measure) -> Option<f64> {
        match measure {
            Measure::None => None,
            Measure::Decibels(f64::NEG_INFINITY) => Some(0.0),
            _ => Some(
                level(measure).map_or(1.0, |level| (level - self.low) / (self.high - self.low)),
            ),
        }
    }
}

fn split(pane: Rect, list: &ValueList) -> (Rect, Rect, Columns) {
    let (labels, plot) = cut_left(inside(pane), LABEL_WIDTH);
    let columns = Columns {
        count: plot.width.into(),
        readings: list.readings().len(),
    };
    (labels, plot, columns)
}

pub fn value_at(list: &ValueList, pane: Rect, at: Position) -> Option<ValueId> {
    let (_, plot, columns) = split(pane, list);
    let column = plot.contains(at).then(|| usize::from(at.x - plot.x))?;
    Some(columns.worst(column, list.readings())?.value)
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, list: &ValueList) {
    let is_comparison = list.run().digest.is_comparison;
    let title = if is_comparison {
        "SQNR along the network; higher is better"
    } else {
        "Largest magnitude along the network"
    };
    panel.frame(frame, title);
    let (labels, plot, columns) = split(panel.area, list);
    if plot.is_empty() {
        return;
    }
    let worst: Vec<_> = (0..columns.count)
        .map(|column| columns.worst(column, list.readings()))
        .collect();
    let levels = worst.iter().flatten().filter_map(|it| level(it.measure));
    let scale = Scale::of(levels, is_comparison);
    let eighths = u64::from(plot.height) * 8;
    let bar = |reading: &Option<&Reading>| {
        let share = reading.and_then(|reading| scale.share(reading.measure));
        let height = share.map_or(0, |share| ((share * eighths as f64).round() as u64).max(1));
        let style = match reading.map(|reading| reading.concern) {
            None | Some(Concern::Good) => ACCENT,
            Some(concern) => theme::concern(concern),
        };
        SparklineBar::from(height).style(style)
    };
    let bars = Sparkline::default().data(worst.iter().map(bar));
    frame.render_widget(bars.max(eighths), plot);
    // A full bar must not pass for a large number, or for a good one.
    for (reading, x) in worst.iter().zip(plot.x..) {
        if reading.is_some_and(|reading| reading.measure == Measure::NotFinite) {
            for y in plot.top()..plot.bottom() {
                frame.buffer_mut()[(x, y)].set_symbol("×");
            }
        }
    }

    let label = |level: f64| {
        let text = if is_comparison {
            format!("{level} dB")
        } else {
            rounded(10_f64.powf(level), 1)
        };
        Line::styled(text + " ", DIM).right_aligned()
    };
    let mut texts = vec![Line::default(); plot.height.into()];
    texts[usize::from(plot.height) - 1] = label(scale.low);
    texts[0] = label(scale.high);
    lines(frame, labels, texts);

    let named = list.findings().map(|position| (position, "!", ERROR));
    for (position, sign, style) in
        named.chain(list.position().map(|position| (position, "▲", STRONG)))
    {
        if let Some(column) = columns.of_reading(position) {
            frame.buffer_mut()[(plot.x + column, plot.bottom())]
                .set_symbol(sign)
                .set_style(style.remove_modifier(Modifier::DIM));
        }
    }
}
