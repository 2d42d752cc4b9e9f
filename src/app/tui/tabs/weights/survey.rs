//! The statistics and the histogram of the selected weight.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Sparkline;

use super::{Choice, KEYS, Own, is_quantised};
use crate::app::tui::component::{Context, Handled, Request};
use crate::app::tui::keys::Action;
use crate::app::tui::runtime::{Job, News, Task, Worker};
use crate::app::tui::session::Opened;
use crate::app::tui::widgets::area::{below, cut_bottom};
use crate::app::tui::widgets::cells::{cell, progress};
use crate::app::tui::widgets::panel::{Labels, Panel, lines, wrapped};
use crate::app::tui::widgets::theme::{ACCENT, DIM, ERROR, PLAIN, STRONG};
use crate::base::error::Result;
use crate::base::text::{clip, clip_start, grouped, rounded, width};
use crate::inspect::Progress;
use crate::inspect::statistics::{BINS, Statistics, histogram, statistics};
use crate::inspect::summary::{statistics_rows, storage_text};
use crate::ir::{Model, Tensor, Value};

pub struct Survey {
    choice: Choice,
    state: State,
}

enum State {
    Running(f64),
    Cancelled,
    Finished(Result<Figures>),
}

struct Figures {
    statistics: Statistics,
    bins: Vec<u64>,
}

struct Read {
    opened: Arc<Opened>,
    choice: Choice,
}

impl Read {
    /// `None` if it was cancelled.
    fn figures(&self, tensor: Tensor<'_>, progress: Progress<'_>) -> Result<Option<Figures>> {
        let real = self.choice.dequantiser(self.opened.model())?;
        let Some(statistics) = statistics(tensor, real.as_ref(), &|share| progress(share / 2.0))?
        else {
            return Ok(None);
        };
        let bins = histogram(tensor, real.as_ref(), &statistics, &|share| {
            progress(0.5 + share / 2.0)
        })?;
        Ok(bins.map(|bins| Figures { statistics, bins }))
    }
}

impl Job for Read {
    type News = Survey;

    fn perform(self, worker: &Worker<'_, Survey>) -> Option<Survey> {
        let choice = self.choice;
        let report = |share| {
            worker.report(Survey {
                choice,
                state: State::Running(share),
            })
        };
        let figures = self
            .figures(choice.tensor(self.opened.model())?, &report)
            .transpose()?;
        Some(Survey {
            choice,
            state: State::Finished(figures),
        })
    }
}

impl Survey {
    pub(super) fn start(choice: Choice, cx: &mut Context<'_>) -> Self {
        cx.run(Read {
            opened: cx.session().opened().clone(),
            choice,
        });
        Self {
            choice,
            state: State::Running(0.0),
        }
    }

    pub(super) fn choice(&self) -> Choice {
        self.choice
    }

    fn is_running(&self) -> bool {
        matches!(self.state, State::Running(_))
    }

    pub fn cancel(&mut self, cx: &mut Context<'_>) -> Handled {
        if !self.is_running() {
            return Handled::No;
        }
        self.state = State::Cancelled;
        cx.request(Request::Run(Task::cancelling::<Read>()));
        Handled::Yes
    }

    pub fn receive(&mut self, news: &mut News) {
        if let Some(newer) = news
            .take::<Self>()
            .filter(|newer| self.is_running() && newer.choice == self.choice)
        {
            *self = newer;
        }
    }

    pub fn draw(&self, frame: &mut Frame<'_>, panel: Panel, model: &Model) {
        let value = model.value(self.choice.value);
        let switch = KEYS.name(Own::RealValues);
        let note = if self.choice.is_real {
            format!("real values; {switch} for stored")
        } else if is_quantised(value) {
            format!("as stored; {switch} for real values")
        } else {
            String::new()
        };
        let title = clip_start(value.name(), panel.width().saturating_sub(2));
        let room = panel.frame(
            frame,
            Labels {
                title: &title,
                note: &note,
            },
        );

        let mut rows = description(value, panel.width());
        match &self.state {
            State::Running(share) => {
                rows.push(
                    format!(
                        "reading {}  {} cancels",
                        progress(*share, 10),
                        KEYS.name(Action::Back)
                    )
                    .into(),
                );
            }
            State::Cancelled => rows.push(Line::styled("cancelled", DIM)),
            State::Finished(Err(error)) => rows.extend(wrapped(
                &format!("unreadable: {error}"),
                0,
                panel.width(),
                ERROR,
            )),
            State::Finished(Ok(figures)) => {
                rows.extend(figures.lines(panel.width()));
                figures.draw_histogram(frame, below(room, rows.len()));
            }
        }
        lines(frame, room, rows);
    }
}

pub fn draw_none(frame: &mut Frame<'_>, panel: Panel) {
    let room = panel.frame(frame, "Weight");
    lines(
        frame,
        room,
        [Line::styled(" the model has no weights", DIM)],
    );
}

fn description(weight: Value<'_>, columns: usize) -> Vec<Line<'static>> {
    const READ_BY: &str = "read by ";
    let Some(tensor) = weight.tensor() else {
        return Vec::new();
    };
    let mut heading = tensor.tensor_type().to_string();
    if !weight.graph().is_main() {
        heading += &format!(" in {}", weight.graph().path());
    }
    let mut readers = weight.consumers();
    let reader = readers.next().map_or("nothing", |(node, _)| node.label());
    let more = match readers.len() {
        0 => String::new(),
        more => format!(" +{}", grouped(more)),
    };
    let reader = clip_start(reader, columns.saturating_sub(READ_BY.len() + width(&more)));
    vec![
        Line::styled(clip(&heading, columns), STRONG),
        Line::styled(clip(&storage_text(tensor), columns), DIM),
        Line::from(vec![Span::styled(READ_BY, DIM), Span::raw(reader + &more)]),
    ]
}

impl Figures {
    fn lines(&self, columns: usize) -> Vec<Line<'static>> {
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

    fn draw_histogram(&self, frame: &mut Frame<'_>, area: Rect) {
        let Statistics { min, max, .. } = self.statistics;
        // Whole bins to a column, or the bars would ripple.
        let fits =
            |&merged: &usize| BINS.is_multiple_of(merged) && BINS / merged <= area.width.into();
        let Some(merged) = (1..=BINS)
            .find(fits)
            .filter(|_| min < max && area.height > 1)
        else {
            return;
        };
        let counts: Vec<u64> = self
            .bins
            .chunks(merged)
            .map(|bins| bins.iter().sum())
            .collect();

        let (plot, scale) = cut_bottom(area, 1);
        let tallest = counts.iter().copied().max().unwrap_or(1) as f64;
        let levels = u64::from(plot.height) * 8;
        // A bin that is not empty gets at least the lowest bar, so that outliers show.
        let heights = counts
            .iter()
            .map(|&count| (count as f64 / tallest * levels as f64).ceil() as u64);
        frame.render_widget(
            Sparkline::default().data(heights).max(levels).style(ACCENT),
            plot,
        );

        let low = rounded(min, 4);
        let rest = counts.len().saturating_sub(low.len() + 1);
        lines(
            frame,
            scale,
            [Line::styled(
                format!("{low} {:>rest$}", rounded(max, 4)),
                DIM,
            )],
        );
    }
}
