//! The Weights tab.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Sparkline;

use super::widgets::{Panel, bar, cell, lines, name_cell, position, select};
use crate::app::tui::layout::cut_top;
use crate::app::tui::side::wrapped;
use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{ACCENT, DIM, ERROR, PLAIN, STRONG};
use crate::app::tui::weights::jobs::{Survey, Surveying};
use crate::app::tui::weights::{CELL_WIDTH, ROW_INDEX_WIDTH, grid_shape, is_quantised};
use crate::base::text::{byte_size, clip, clip_start, grouped, join, rounded, width};
use crate::inspect::statistics::BINS;
use crate::inspect::summary::{statistics_rows, storage_text};
use crate::weights::Element;

pub fn list(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    const SIZE_WIDTH: usize = 9;
    let weights = &explorer.weights;
    let type_width = (panel.width() / 3 + 1).min(22);
    let title = format!(
        "Weights ({}), {}",
        grouped(weights.list.len()),
        ["by size", "by name", "in file order"][weights.order as usize]
    );
    let query = explorer.finder.query();
    panel.list(frame, &title, weights.cursor, weights.list.len(), |row| {
        let value = explorer.model().value(weights.list[row]);
        let mut spans = name_cell(
            value.name(),
            panel.width().saturating_sub(type_width + SIZE_WIDTH + 1),
            PLAIN,
            query.as_ref(),
        );
        let described = value.tensor().map(|tensor| {
            [
                cell(&format!(" {}", tensor.tensor_type()), type_width + 1, DIM),
                Span::raw(format!("{:>SIZE_WIDTH$}", byte_size(tensor.byte_count()))),
            ]
        });
        spans.extend(described.into_iter().flatten());
        spans.into()
    });
}

fn histogram(frame: &mut Frame<'_>, area: Rect, Survey { statistics, bins }: &Survey) {
    // Whole bins to a column, or the bars would ripple.
    let Some(merged) = (1..=BINS)
        .find(|merged| BINS.is_multiple_of(*merged) && BINS / merged <= area.width.into())
        .filter(|_| statistics.min < statistics.max && area.height > 1)
    else {
        return;
    };
    let (plot, scale) = cut_top(area, area.height.saturating_sub(1));
    let counts: Vec<u64> = bins.chunks(merged).map(|bins| bins.iter().sum()).collect();
    // A bin that is not empty gets at least the lowest bar, so that outliers show.
    let tallest = counts.iter().copied().max().unwrap_or(1) as f64;
    let levels = u64::from(plot.height) * 8;
    let heights = counts
        .iter()
        .map(|&count| (count as f64 / tallest * levels as f64).ceil() as u64);
    frame.render_widget(
        Sparkline::default().data(heights).max(levels).style(ACCENT),
        plot,
    );
    let low = rounded(statistics.min, 4);
    let high = rounded(statistics.max, 4);
    lines(
        frame,
        scale,
        [Line::styled(
            format!(
                "{low} {high:>0$}",
                counts.len().saturating_sub(low.len() + 1)
            ),
            DIM,
        )],
    );
}

pub fn statistics(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    let Some(((value, tensor), (choice, state))) = explorer
        .selected_weight()
        .zip(explorer.weights.survey.as_ref())
    else {
        let room = panel.frame(frame, "Weight", "");
        return lines(
            frame,
            room,
            [Line::styled(" the model has no weights", DIM)],
        );
    };
    let mode = [
        (choice.real, "real values; r for stored"),
        (is_quantised(value), "as stored; r for real values"),
    ]
    .into_iter()
    .find(|mode| mode.0);
    let room = panel.frame(
        frame,
        &clip_start(value.name(), panel.width().saturating_sub(2)),
        mode.map_or("", |mode| mode.1),
    );
    let more = Some(value.consumers().len().saturating_sub(1))
        .filter(|&more| more > 0)
        .map(|more| format!(" +{}", grouped(more)))
        .unwrap_or_default();
    let reader = value
        .consumers()
        .next()
        .map_or("nothing", |(node, _)| node.label());
    let place = Some(value.graph().path())
        .filter(|path| !path.is_empty())
        .map(|path| format!(" in {path}"))
        .unwrap_or_default();
    let mut rows = vec![
        Line::styled(
            clip(&format!("{}{place}", tensor.tensor_type()), panel.width()),
            STRONG,
        ),
        Line::styled(clip(&storage_text(tensor), panel.width()), DIM),
        Line::from(vec![
            Span::styled("read by ", DIM),
            Span::raw(clip_start(reader, panel.width().saturating_sub(8 + width(&more))) + &more),
        ]),
    ];
    match state {
        Surveying::Running(share) => rows.push(Line::from(format!(
            "reading {} {:.0}%  Esc cancels",
            bar(*share, 10),
            share * 100.0
        ))),
        Surveying::Cancelled => rows.push(Line::styled("cancelled", DIM)),
        Surveying::Finished(Err(error)) => rows.extend(wrapped(
            &format!("unreadable: {error}"),
            0,
            panel.width(),
            ERROR,
        )),
        Surveying::Finished(Ok(survey)) => {
            let figures = statistics_rows(&survey.statistics);
            let per_line = (panel.width() / 19).clamp(1, 4);
            let pair = |(name, number): &(&str, String)| {
                [
                    Span::styled(format!("{name} "), DIM),
                    cell(
                        number,
                        (panel.width() / per_line).saturating_sub(name.len() + 1),
                        PLAIN,
                    ),
                ]
            };
            rows.extend(
                figures
                    .chunks(per_line)
                    .map(|figures| figures.iter().flat_map(pair).collect::<Line<'_>>()),
            );
            histogram(frame, cut_top(room, rows.len() as u16).1, survey);
        }
    }
    lines(frame, room, rows);
}

pub fn grid(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    let grid = &explorer.weights.grid;
    let shape = explorer
        .selected_weight()
        .map(|(_, tensor)| (tensor.dims().len(), grid_shape(tensor).1));
    let (rank, rows) = shape.unwrap_or_default();
    let indices = grid.slice.iter().enumerate().map(|(axis, index)| {
        if axis == grid.axis {
            format!("‹{index}›")
        } else {
            index.to_string()
        }
    });
    let title = format!(
        "Values [{}]",
        join(
            indices.chain(std::iter::repeat_n(":".into(), rank.min(2))),
            ", "
        )
    );
    let room = panel.frame(
        frame,
        &title,
        &position(grid.rows, rows as usize, explorer.grid_height()),
    );
    let selected = explorer.weights.survey.as_ref().map(|&(choice, _)| choice);
    let Some((window, Ok(cells))) = explorer
        .weights
        .cells
        .as_ref()
        .filter(|(window, _)| Some(window.choice) == selected)
    else {
        return;
    };
    let index = |text: String| Span::styled(format!("{text:>0$} ", ROW_INDEX_WIDTH - 1), DIM);
    let text = |element: &Element| match element {
        Element::Float(_) | Element::Double(_) => {
            format!(
                "{:>CELL_WIDTH$}",
                rounded(element.to_f64().unwrap_or(f64::NAN), 4)
            )
        }
        // A lone column may take the whole line.
        _ if window.width == 1 => {
            format!("{:>CELL_WIDTH$}", clip(&element.to_string(), panel.width()))
        }
        _ => crate::base::text::pad(
            &format!(
                "{:>CELL_WIDTH$}",
                clip(&element.to_string(), CELL_WIDTH - 1)
            ),
            CELL_WIDTH,
        ),
    };
    let header = window
        .columns
        .clone()
        .filter(|_| rank > 1)
        .map(|column| Span::styled(format!("{column:>CELL_WIDTH$}"), DIM));
    let body = window.rows.clone().zip(cells).map(|(row, cells)| {
        Line::from(vec![
            index(row.to_string()),
            Span::raw(cells.iter().map(text).collect::<String>()),
        ])
    });
    lines(
        frame,
        room,
        std::iter::once(
            std::iter::once(index(String::new()))
                .chain(header)
                .collect(),
        )
        .chain(body),
    );
    if let Some(row) = (grid.rows.index as u64)
        .checked_sub(window.rows.start)
        .filter(|_| panel.focused && rows > 0)
    {
        select(frame, room, row as usize + 1);
    }
}
