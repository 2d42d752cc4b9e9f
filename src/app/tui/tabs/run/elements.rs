//! The elements of the selected value. A run keeps none, so it is made again as far as that value.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::app::tui::component::{Context, Handled, Request};
use crate::app::tui::keys::Command;
use crate::app::tui::panes::tensor::grid::{Grid, Look};
use crate::app::tui::panes::tensor::stats::TensorStats;
use crate::app::tui::panes::tensor::{Origin, ShownTensor};
use crate::app::tui::runtime::{Job, JobResult, Task, Worker};
use crate::app::tui::session::FinishedRun;
use crate::app::tui::widgets::area::below;
use crate::app::tui::widgets::cursor::Motion;
use crate::app::tui::widgets::panel::{Labels, Panel, lines, wrapped};
use crate::app::tui::widgets::theme::{DIM, WARNING};
use crate::base::error::{Error, Result};
use crate::base::text::clip_start;
use crate::inspect::dequantise::Numbers;
use crate::ir::{Model, ValueId};
use crate::run::Mode;
use crate::weights::{Array, TensorRef};

const ROOM_FOR_ALL_STATS: u16 = 12;

pub struct Elements {
    value: ValueId,
    /// `None` while the fetch is pending.
    fetched: Option<Result<Fetched>>,
}

struct Fetched {
    array: Array,
    shown: ShownTensor,
    stats: TensorStats,
    grid: Grid,
}

struct Fetch {
    run: Arc<FinishedRun>,
    value: ValueId,
}

impl Fetch {
    fn fetched(&self, is_wanted: &dyn Fn() -> bool) -> Result<Fetched> {
        let report = self.run.again(Mode::Fetch(self.value), &|_| is_wanted())?;
        let failure = report.failure.as_ref();
        let missing = || Error::input(failure.map_or("it was cancelled", |it| &it.cause));
        let array = report.kept.first().ok_or_else(missing)?.array.clone();
        let numbers = Numbers::of(TensorRef::Array(&array), None);
        let mut grid = Grid::new(self.value, array.dims());
        grid.picture = self.run.picture(self.value);
        Ok(Fetched {
            shown: ShownTensor {
                value: self.value,
                is_real: false,
                origin: Origin::Run,
            },
            stats: TensorStats::of(numbers, &|_| is_wanted())?.ok_or_else(missing)?,
            grid,
            array,
        })
    }
}

impl Job for Fetch {
    type Output = Elements;

    fn perform(self, worker: &Worker<'_, Elements>) -> Option<Elements> {
        let fetched = Some(self.fetched(&|| !worker.is_superseded()));
        (!worker.is_superseded()).then_some(Elements {
            value: self.value,
            fetched,
        })
    }
}

impl Elements {
    pub fn fetch(value: ValueId, run: &Arc<FinishedRun>, cx: &mut Context<'_>) -> Self {
        let run = run.clone();
        cx.run(Fetch { run, value });
        Self {
            value,
            fetched: None,
        }
    }

    /// Cancels a pending fetch, and keeps elements that have arrived.
    pub fn stop(elements: &mut Option<Self>, cx: &mut Context<'_>) {
        if elements.take_if(|it| it.fetched.is_none()).is_some() {
            cx.request(Request::Run(Task::cancelling::<Fetch>()));
        }
    }

    pub fn value(&self) -> ValueId {
        self.value
    }

    fn ready(&mut self) -> Option<&mut Fetched> {
        self.fetched.as_mut()?.as_mut().ok()
    }

    pub fn receive(&mut self, result: &mut JobResult) {
        if let Some(newer) = result.take_if(|newer: &Self| newer.value == self.value) {
            *self = newer;
        }
        if let Some(fetched) = self.ready() {
            fetched.grid.receive(result);
        }
    }

    pub fn read_visible(&mut self, look: Look, area: Rect, cx: &mut Context<'_>) {
        if let Some(fetched) = self.ready() {
            fetched.grid.set_look(look);
            fetched
                .grid
                .read_visible(Some(&fetched.array), fetched.shown, area, cx);
        }
    }

    pub fn act(&mut self, command: Command) -> Handled {
        self.ready()
            .map_or(Handled::No, |fetched| fetched.grid.act(command))
    }

    pub fn go(&mut self, motion: Motion, area: Rect) {
        if let Some(fetched) = self.ready() {
            fetched.grid.go(motion, area);
        }
    }

    pub fn draw_stats(
        &self,
        frame: &mut Frame<'_>,
        panel: Panel,
        run: &FinishedRun,
        model: &Model,
    ) {
        let reading = run.digest.reading(self.value);
        let form = reading.and_then(|reading| reading.form.as_ref());
        let title = if run.digest.is_comparison {
            "The other model's error".into()
        } else {
            let name = model.value(self.value).name();
            clip_start(name, panel.width().saturating_sub(2))
        };
        let note = form.map(ToString::to_string).unwrap_or_default();
        let room = panel.frame(frame, Labels::new(&title, &note));
        match &self.fetched {
            None => lines(frame, room, [Line::styled(" running up to it…", DIM)]),
            Some(Err(error)) => lines(
                frame,
                room,
                wrapped(&format!("no elements: {error}"), 1, panel.width(), WARNING),
            ),
            Some(Ok(Fetched { stats, .. })) => {
                let rows = match room.height {
                    ..ROOM_FOR_ALL_STATS => stats.brief_lines(panel.width()),
                    _ => stats.lines(panel.width()),
                };
                stats.draw_histogram(frame, below(room, rows.len()));
                lines(frame, room, rows);
            }
        }
    }

    pub fn draw_grid(&self, frame: &mut Frame<'_>, panel: Panel) {
        match &self.fetched {
            Some(Ok(fetched)) => fetched.grid.draw(frame, panel, fetched.shown),
            _ => drop(panel.frame(frame, "Values")),
        }
    }
}
