//! The statistics and the histogram of a tensor.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Sparkline;

use crate::app::tui::widgets::area::cut_bottom;
use crate::app::tui::widgets::cells::cell;
use crate::app::tui::widgets::panel::{draw_line, wrapped};
use crate::app::tui::widgets::theme::{ACCENT, DIM, PLAIN};
use crate::base::error::Result;
use crate::base::text::{grouped, rounded};
use crate::inspect::Progress;
use crate::inspect::dequantise::Numbers;
use crate::inspect::statistics::{BINS, Statistics, histogram, statistics};
use crate::inspect::summary::statistics_rows;

pub struct TensorStats {
    statistics: Statistics,
    bins: Vec<u64>,
}

impl TensorStats {
    /// `None` if it was cancelled.
    pub fn of(numbers: Numbers<'_>, progress: Progress<'_>) -> Result<Option<Self>> {
        let Some(statistics) = statistics(numbers, &|share| progress(share / 2.0))? else {
            return Ok(None);
        };
        let bins = histogram(numbers, &statistics, &|share| progress(0.5 + share / 2.0))?;
        Ok(bins.map(|bins| Self { statistics, bins }))
    }

    pub fn lines(&self, columns: usize) -> Vec<Line<'static>> {
        let per_line = (columns / 19).clamp(1, 4);
        let spans = |(name, number): &(&str, String)| {
            let room = (columns / per_line).saturating_sub(name.len() + 1);
            [
                Span::styled(format!("{name} "), DIM),
                cell(number, room, PLAIN),
            ]
        };
        let figures = statistics_rows(&self.statistics);
        figures
            .chunks(per_line)
            .map(|figures| figures.iter().flat_map(spans).collect())
            .collect()
    }

    /// For a low pane, where the histogram's scale shows the bounds.
    pub fn brief_lines(&self, columns: usize) -> Vec<Line<'static>> {
        let of = &self.statistics;
        let mut facts = match of.finite {
            0 => Vec::new(),
            _ if of.min == of.max => vec![format!("all {}", rounded(of.min, 6))],
            _ => vec![
                format!("mean {}", rounded(of.mean, 4)),
                format!("std {}", rounded(of.std_dev(), 4)),
            ],
        };
        let counts = [
            (of.zeros, "zero"),
            (of.nans, "NaN"),
            (of.infinities, "infinite"),
        ];
        let present = counts.into_iter().filter(|&(count, _)| count > 0);
        facts.extend(present.map(|(count, kind)| format!("{} {kind}", grouped(count))));
        wrapped(&facts.join(", "), 0, columns, PLAIN).collect()
    }

    pub fn draw_histogram(&self, frame: &mut Frame<'_>, area: Rect) {
        let Statistics { min, max, .. } = self.statistics;
        // Whole bins to a column, or the bars would ripple.
        let fits =
            |&merged: &usize| BINS.is_multiple_of(merged) && BINS / merged <= area.width.into();
        let merged = match (1..=BINS).find(fits) {
            Some(merged) if min < max && area.height > 1 => merged,
            _ => return,
        };
        let columns = self.bins.chunks(merged);
        let counts: Vec<u64> = columns.map(|bins| bins.iter().sum()).collect();

        let (plot, scale) = cut_bottom(area, 1);
        let tallest = counts.iter().copied().max().unwrap_or(1) as f64;
        let levels = u64::from(plot.height) * 8;
        // A bin that is not empty gets at least the lowest bar, so that outliers show.
        let height = |&count: &u64| (count as f64 / tallest * levels as f64).ceil() as u64;
        let bars = Sparkline::default().data(counts.iter().map(height));
        frame.render_widget(bars.max(levels).style(ACCENT), plot);

        let low = rounded(min, 4);
        let rest = counts.len().saturating_sub(low.len() + 1);
        let text = format!("{low} {:>rest$}", rounded(max, 4));
        draw_line(frame, scale, text, DIM);
    }
}
