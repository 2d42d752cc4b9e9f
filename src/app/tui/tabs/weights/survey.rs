//! The statistics and the histogram of the selected weight.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::{KEYS, Own};
use crate::app::tui::component::{Context, Handled, Request};
use crate::app::tui::keys::Action;
use crate::app::tui::panes::tensor::Choice;
use crate::app::tui::panes::tensor::figures::Figures;
use crate::app::tui::runtime::{Job, News, Task, Worker};
use crate::app::tui::session::Opened;
use crate::app::tui::widgets::area::below;
use crate::app::tui::widgets::cells::progress;
use crate::app::tui::widgets::panel::{Labels, Panel, lines, wrapped};
use crate::app::tui::widgets::theme::{DIM, ERROR, STRONG};
use crate::base::error::Result;
use crate::base::text::{clip, clip_start, grouped, width};
use crate::inspect::Progress;
use crate::inspect::dequantise::{Packing, is_quantised};
use crate::inspect::summary::storage_text;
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

struct Read {
    opened: Arc<Opened>,
    choice: Choice,
}

impl Read {
    /// `None` if it was cancelled.
    fn figures(&self, tensor: Tensor<'_>, progress: Progress<'_>) -> Result<Option<Figures>> {
        let real = self.choice.dequantiser(self.opened.model())?;
        Figures::of(tensor, real.as_ref(), progress)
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
    if let Some(packing) = Packing::of(weight) {
        heading = format!("{packing}, in {heading}");
    }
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
