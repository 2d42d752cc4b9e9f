//! The cost of every row of the tree, worked out on a worker.

use std::sync::Arc;

use crate::app::tui::component::Context;
use crate::app::tui::runtime::{Job, News, Worker};
use crate::app::tui::session::Opened;
use crate::base::text::some_of;
use crate::inspect::caption::Calls;
use crate::inspect::cost::{Cost, Figures, Group};
use crate::inspect::outline::{Outline, Place, Section};
use crate::inspect::parameters::Held;
use crate::shape::Shapes;
use crate::shape::dim::Table;

#[derive(Clone, Copy, PartialEq)]
pub enum CostColumns {
    None,
    /// The MACs too, once they are numbers.
    Narrow,

    Both,
}

impl CostColumns {
    /// In a narrower outline, the names and shapes need the room more.
    pub fn fitting(width: u16) -> Self {
        match width {
            ..70 => Self::None,
            70..100 => Self::Narrow,
            _ => Self::Both,
        }
    }

    pub fn toggled(self) -> Self {
        if self == Self::Both {
            Self::None
        } else {
            Self::Both
        }
    }
}

#[derive(Default)]
pub struct Costs {
    asked: Option<Count>,
    counted: Option<Counted>,
}

impl Costs {
    /// Counts again when the shapes, the outline or the calls being shown have changed.
    pub fn refresh(&mut self, outline: &Arc<Outline>, cx: &mut Context<'_>) {
        let session = cx.session();
        let Some(shapes) = session.shapes().inferred() else {
            return;
        };
        let calls = session.shapes().calls();
        let is_asked = |asked: &Count| {
            Arc::ptr_eq(&asked.shapes, shapes)
                && Arc::ptr_eq(&asked.outline, outline)
                && Arc::ptr_eq(&asked.calls, calls)
        };
        if !self.asked.as_ref().is_some_and(is_asked) {
            let count = Count {
                opened: session.opened().clone(),
                shapes: shapes.clone(),
                outline: outline.clone(),
                calls: calls.clone(),
            };
            self.asked = Some(count.clone());
            cx.run(count);
        }
    }

    pub fn receive(&mut self, news: &mut News) {
        if let Some(counted) = news.take() {
            self.counted = Some(counted);
        }
    }

    /// The last count, which stays until a newer one comes.
    pub fn of(&self, outline: &Arc<Outline>) -> Option<&Counted> {
        self.counted
            .as_ref()
            .filter(|counted| Arc::ptr_eq(&counted.outline, outline))
    }
}

#[derive(Clone)]
struct Count {
    opened: Arc<Opened>,
    shapes: Arc<Shapes>,
    outline: Arc<Outline>,
    calls: Arc<Calls>,
}

pub struct Counted {
    outline: Arc<Outline>,
    pub items: Vec<Option<Figures>>,
    /// For the expressions among the figures.
    pub table: Table,
    pub operators: Vec<Group>,
    pub uncounted: String,
    pub peak: String,
}

impl Count {
    fn figures<'m>(&'m self, item: usize, cost: &Cost<'m>) -> Option<Figures> {
        if matches!(
            self.outline.items[item].place,
            Place::Section(Section::Functions, _)
        ) {
            return None;
        }
        let function = self
            .opened
            .model()
            .node(self.outline.nodes_within(item).next()?)
            .graph()
            .function();
        let call = function.and_then(|function| self.calls.shown(function.id()));
        let Held { parameters, bytes } = self.outline.weights_within(item, self.opened.model());
        Some(Figures {
            parameters,
            bytes,
            macs: cost.macs_of(self.outline.nodes_within(item), call),
        })
    }
}

impl Job for Count {
    type News = Counted;

    fn perform(self, worker: &Worker<'_, Counted>) -> Option<Counted> {
        let cost = Cost::new(self.opened.model(), &self.shapes);
        let mut items = Vec::with_capacity(self.outline.items.len());
        for item in 0..self.outline.items.len() {
            if worker.is_superseded() {
                return None;
            }
            items.push(self.figures(item, &cost));
        }

        Some(Counted {
            outline: self.outline.clone(),
            items,
            operators: cost.by_operator(),
            uncounted: some_of(&cost.uncounted),
            peak: cost.peak_text(),
            table: cost.dims.into_table(),
        })
    }
}
