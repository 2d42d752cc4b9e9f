//! The Weights tab: a list, the selected weight's statistics, and a grid of its elements.

mod list;
mod stats;

use ratatui::Frame;

use crate::app::tui::component::{
    Component, Context, Handled, Layout, Pane, Tab, TabKind, View, compact_layout,
};
use crate::app::tui::keys::common::{EDITING, ESCAPE};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::panes::tensor::grid::{self, Grid, Look};
use crate::app::tui::panes::tensor::{Origin, ShownTensor};
use crate::app::tui::runtime::JobResult;
use crate::app::tui::session::{MatchFilter, PreviousModel, Session};
use crate::app::tui::widgets::area::{cut_left, cut_top, share};
use crate::app::tui::widgets::cursor::Motion;
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::DIM;
use crate::inspect::dequantise::{Packing, is_quantised};
use crate::inspect::outline::{Place, Subject};
use crate::inspect::search::Hit;
use crate::ir::{Model, ValueId};

use list::List;
use stats::StatsPane;

pub const TAB: TabKind = TabKind {
    keys: &[&KEYS],
    ..TabKind::new("Weights", |_, _| Box::new(Weights::default()))
};

const LIST: Pane = Pane::Own(0);
const STATISTICS: Pane = Pane::Own(1);
const GRID: Pane = Pane::Own(2);

#[derive(Clone, Copy, PartialEq)]
enum WeightsAction {
    Sort,

    RealValues,
}

const KEYS: Keys = Keys {
    title: "Weights",
    bindings: &[
        bind(
            &[("s", &WeightsAction::Sort)],
            "Sort by size, name or file order",
        )
        .hint("sort"),
        grid::SCROLL,
        grid::SCROLL_FAR,
        grid::SLICE,
        grid::AXIS,
        grid::HEAT_MAP,
        grid::CHANNELS_LAST,
        bind(
            &[("r", &WeightsAction::RealValues)],
            "Switch a quantised weight between stored and real values",
        ),
        bind(ESCAPE, "Cancel the reading"),
    ],
};

fn weight_of(mut hit: Hit, model: &Model) -> Option<ValueId> {
    hit.output = None;
    let value = hit.value(model)?;
    value.tensor().map(|_| value.id())
}

#[derive(Default)]
struct Weights {
    list: List,
    /// Until the user has chosen, only a packed weight shows its real values.
    prefers_real: Option<bool>,
    /// `stats` and `grid` show the selected weight, once the tab has been in front.
    stats: Option<StatsPane>,
    grid: Option<Grid>,
    look: Look,
}

impl Weights {
    fn shown(&self, model: &Model) -> Option<ShownTensor> {
        let value = self.list.selected()?;
        let weight = model.value(value);
        let prefers_real = self.prefers_real.unwrap_or(Packing::of(weight).is_some());
        Some(ShownTensor {
            value,
            is_real: prefers_real && is_quantised(weight),
            origin: Origin::Weight,
        })
    }

    fn cancel_stats(&mut self, cx: &mut Context<'_>) -> Handled {
        self.stats
            .as_mut()
            .map_or(Handled::No, |stats| stats.cancel(cx))
    }
}

impl Component for Weights {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Of(&KEYS), Layer::Lists, Layer::Of(&EDITING)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        let Some((shown, grid)) = self.shown(cx.model()).zip(self.grid.as_mut()) else {
            return Handled::No;
        };
        match (command.get(), command.get()) {
            (Some(WeightsAction::Sort), _) => cx.run(self.list.cycle_order(cx.session().opened())),

            (Some(WeightsAction::RealValues), _) => self.prefers_real = Some(!shown.is_real),

            (_, Some(Action::Accept)) => cx.reveal(Place::of_value(cx.model().value(shown.value))),
            (_, Some(Action::Back)) => return self.cancel_stats(cx),
            _ if self.look.act(command) == Handled::Yes => {}
            _ => return grid.act(command),
        }
        Handled::Yes
    }

    fn receive(&mut self, result: &mut JobResult, cx: &mut Context<'_>) {
        if let Some(sorted) = result.take() {
            self.list.sorted(sorted, self.height(LIST, cx.view()));
        }
        if let Some(stats) = &mut self.stats {
            stats.receive(result);
        }
        if let Some(grid) = &mut self.grid {
            grid.receive(result);
        }
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        if !cx.view().is_in_front() {
            // The reading stops when the tab is left, and starts again on return.
            if self.cancel_stats(cx) == Handled::Yes {
                self.stats = None;
            }
            return;
        }
        self.list.fill(cx.session().opened());
        let Some(shown) = self.shown(cx.model()) else {
            return;
        };
        if self.stats.as_ref().map(StatsPane::shown) != Some(shown) {
            self.stats = Some(StatsPane::start(shown, cx));
        }
        let dims = shown.dims(cx.model()).unwrap_or_default();
        let is_current = |grid: &Grid| grid.is_of(shown.value, &dims);
        if !self.grid.as_ref().is_some_and(is_current) {
            self.grid = Some(Grid::new(shown.value, &dims));
        }
        let area = self.area_of(GRID, cx.view());
        if let Some(grid) = &mut self.grid {
            grid.set_look(self.look);
            grid.read_visible(None, shown, area, cx);
        }
    }

    fn model_replaced(&mut self, previous: &PreviousModel, cx: &mut Context<'_>) {
        let selected = self.list.selected();
        let selected = selected.and_then(|value| previous.value(value, cx.model()));
        let (opened, height) = (cx.session().opened(), self.height(LIST, cx.view()));
        self.list.model_replaced(selected, opened, height);
        self.stats = None;
        self.grid = None;
    }
}

impl Tab for Weights {
    fn panes(&self) -> &'static [Pane] {
        &[LIST, STATISTICS, GRID]
    }

    fn arrange(&self, view: View<'_>) -> Layout {
        compact_layout(view, LIST, Some(STATISTICS)).unwrap_or_else(|| {
            let (list, right) = cut_left(view.area, share(view.area.width, 55).min(90));
            let percent = if view.is_on(GRID) { 45 } else { 60 };
            let (statistics, grid) = cut_top(right, share(right.height, percent).min(17));
            vec![(LIST, list), (STATISTICS, statistics), (GRID, grid)]
        })
    }

    fn draw(&self, frame: &mut Frame<'_>, pane: Pane, panel: Panel, view: View<'_>) {
        let grid = self.grid.as_ref().zip(self.shown(view.model()));
        match (pane, &self.stats, grid) {
            (LIST, ..) => self.list.draw(frame, panel, view.session),
            (STATISTICS, Some(stats), _) => stats.draw(frame, panel, view.model()),
            (STATISTICS, None, _) => {
                panel.message(frame, "Weight", "the model has no weights", DIM)
            }
            (.., Some((grid, shown))) => grid.draw(frame, panel, shown),
            (.., None) => drop(panel.frame(frame, "Values []")),
        }
    }

    fn move_in(&mut self, pane: Pane, motion: Motion, cx: &mut Context<'_>) {
        let list_height = self.height(LIST, cx.view());
        let grid_area = self.area_of(GRID, cx.view());
        match (pane, &mut self.grid) {
            (GRID, Some(grid)) => grid.go(motion, grid_area),
            (GRID, None) => {}
            (STATISTICS, _) if matches!(motion, Motion::Click(_)) => {}
            _ => self.list.go(motion, list_height),
        }
    }

    fn subject(&self, _: &Session) -> Option<Subject> {
        self.list.selected().map(Subject::Value)
    }

    fn text_to_copy(&self, view: View<'_>) -> Option<String> {
        Some(view.model().value(self.list.selected()?).name().into())
    }

    fn match_filter(&self) -> MatchFilter {
        |model, hit| weight_of(hit, model).is_some()
    }

    fn show_match(&mut self, hit: Hit, cx: &mut Context<'_>) -> Handled {
        let Some(weight) = weight_of(hit, cx.model()) else {
            return Handled::No;
        };
        self.list.select(weight, self.height(LIST, cx.view()));
        Handled::Yes
    }
}
