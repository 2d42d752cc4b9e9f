//! The statistics and the histogram of the selected weight.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::{KEYS, WeightsAction};
use crate::app::tui::component::{Context, Handled, Request};
use crate::app::tui::keys::Action;
use crate::app::tui::panes::tensor::ShownTensor;
use crate::app::tui::panes::tensor::stats::TensorStats;
use crate::app::tui::runtime::{Job, JobResult, Task, Worker};
use crate::app::tui::session::OpenModel;
use crate::app::tui::widgets::area::below;
use crate::app::tui::widgets::cells::progress;
use crate::app::tui::widgets::panel::{Labels, Panel, lines, wrapped};
use crate::app::tui::widgets::theme::{DIM, ERROR, STRONG};
use crate::base::error::Result;
use crate::base::text::{clip, clip_start, grouped, width};
use crate::inspect::Progress;
use crate::inspect::dequantise::Numbers;
use crate::inspect::dequantise::{Packing, is_quantised};
use crate::inspect::summary::storage_text;
use crate::ir::{Model, Tensor, Value};

pub struct StatsPane {
    shown: ShownTensor,
    state: State,
}

enum State {
    Running(f64),
    Cancelled,
    Finished(Result<TensorStats>),
}

struct ReadStats {
    opened: Arc<OpenModel>,
    shown: ShownTensor,
}

impl ReadStats {
    /// `None` if it was cancelled.
    fn stats(&self, tensor: Tensor<'_>, progress: Progress<'_>) -> Result<Option<TensorStats>> {
        let real = self.shown.dequantiser(self.opened.model())?;
        TensorStats::of(Numbers::of(tensor, real.as_ref()), progress)
    }
}

impl Job for ReadStats {
    type Output = StatsPane;

    fn perform(self, worker: &Worker<'_, StatsPane>) -> Option<StatsPane> {
        let shown = self.shown;
        let pane = |state| StatsPane { shown, state };
        let report = |share| worker.report(pane(State::Running(share)));
        let stats = self.stats(shown.tensor(self.opened.model())?, &report);
        Some(pane(State::Finished(stats.transpose()?)))
    }
}

impl StatsPane {
    pub(super) fn start(shown: ShownTensor, cx: &mut Context<'_>) -> Self {
        let opened = cx.session().opened().clone();
        cx.run(ReadStats { opened, shown });
        let state = State::Running(0.0);
        Self { shown, state }
    }

    pub(super) fn shown(&self) -> ShownTensor {
        self.shown
    }

    fn is_running(&self) -> bool {
        matches!(self.state, State::Running(_))
    }

    pub fn cancel(&mut self, cx: &mut Context<'_>) -> Handled {
        if !self.is_running() {
            return Handled::No;
        }
        self.state = State::Cancelled;
        cx.request(Request::Run(Task::cancelling::<ReadStats>()));
        Handled::Yes
    }

    pub fn receive(&mut self, result: &mut JobResult) {
        if let Some(newer) = result
            .take::<Self>()
            .filter(|newer| self.is_running() && newer.shown == self.shown)
        {
            *self = newer;
        }
    }

    pub fn draw(&self, frame: &mut Frame<'_>, panel: Panel, model: &Model) {
        let value = model.value(self.shown.value);
        let switch = KEYS.name(WeightsAction::RealValues);
        let note = if self.shown.is_real {
            format!("real values; {switch} for stored")
        } else if is_quantised(value) {
            format!("as stored; {switch} for real values")
        } else {
            String::new()
        };
        let title = clip_start(value.name(), panel.width().saturating_sub(2));
        let room = panel.frame(frame, Labels::new(&title, &note));

        let mut rows = description(value, panel.width());
        match &self.state {
            State::Running(share) => {
                let cancel = KEYS.name(Action::Back);
                rows.push(format!("reading {}  {cancel} cancels", progress(*share, 10)).into());
            }
            State::Cancelled => rows.push(Line::styled("cancelled", DIM)),
            State::Finished(Err(error)) => {
                let text = format!("unreadable: {error}");
                rows.extend(wrapped(&text, 0, panel.width(), ERROR));
            }
            State::Finished(Ok(stats)) => {
                rows.extend(stats.lines(panel.width()));
                stats.draw_histogram(frame, below(room, rows.len()));
            }
        }
        lines(frame, room, rows);
    }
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
