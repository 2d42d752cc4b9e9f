//! The list of weights.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::text::Span;

use crate::app::tui::runtime::{Job, Worker};
use crate::app::tui::session::{OpenModel, Session};
use crate::app::tui::widgets::cells::{cell, name_cell};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::{DIM, PLAIN};
use crate::base::text::{byte_size, grouped};
use crate::ir::ValueId;

const SIZE_WIDTH: usize = 9;

#[derive(Clone, Copy, Default)]
enum Order {
    #[default]
    Size,
    Name,
    File,
}

impl Order {
    fn applied(self, opened: &OpenModel) -> Arc<[ValueId]> {
        let model = opened.model();
        let in_file = || model.weights().map(|(value, _)| value.id());
        match self {
            Self::Size => opened.weights_by_size().clone(),
            Self::File => in_file().collect(),
            Self::Name => {
                let mut weights: Vec<_> = in_file().collect();
                weights.sort_by_key(|&id| model.value(id).name());
                weights.into()
            }
        }
    }
}

pub struct Sort {
    opened: Arc<OpenModel>,
    order: Order,
}

pub struct Sorted(Arc<[ValueId]>);

impl Job for Sort {
    type Output = Sorted;

    fn perform(self, _: &Worker<'_, Sorted>) -> Option<Sorted> {
        Some(Sorted(self.order.applied(&self.opened)))
    }
}

#[derive(Default)]
pub struct List {
    /// `None` until the tab is first opened.
    weights: Option<Arc<[ValueId]>>,
    order: Order,
    cursor: Cursor,
}

impl List {
    fn weights(&self) -> &[ValueId] {
        self.weights.as_deref().unwrap_or_default()
    }

    pub fn selected(&self) -> Option<ValueId> {
        self.weights().get(self.cursor.index).copied()
    }

    pub fn fill(&mut self, opened: &OpenModel) {
        self.weights
            .get_or_insert_with(|| self.order.applied(opened));
    }

    pub fn cycle_order(&mut self, opened: &Arc<OpenModel>) -> Sort {
        self.order = match self.order {
            Order::Size => Order::Name,
            Order::Name => Order::File,
            Order::File => Order::Size,
        };
        Sort {
            opened: opened.clone(),
            order: self.order,
        }
    }

    pub fn sorted(&mut self, Sorted(weights): Sorted, height: usize) {
        let selected = self.selected();
        self.weights = Some(weights);
        if let Some(weight) = selected {
            self.select(weight, height);
        }
    }

    /// Keeps the order for another version of the model.
    pub fn model_replaced(&mut self, selected: Option<ValueId>, opened: &OpenModel, height: usize) {
        self.cursor = Cursor::default();
        self.weights = None;
        if let Some(weight) = selected {
            self.fill(opened);
            self.select(weight, height);
        }
    }

    pub fn select(&mut self, weight: ValueId, height: usize) {
        if let Some(index) = self.weights().iter().position(|&other| other == weight) {
            self.cursor.jump(index, self.weights().len(), height);
        }
    }

    pub fn go(&mut self, motion: Motion, height: usize) {
        self.cursor.go(motion, self.weights().len(), height);
    }

    pub fn draw(&self, frame: &mut Frame<'_>, panel: Panel, session: &Session) {
        let order = match self.order {
            Order::Size => "by size",
            Order::Name => "by name",
            Order::File => "in file order",
        };
        let title = format!("Weights ({}), {order}", grouped(self.weights().len()));
        let type_width = (panel.width() / 3 + 2).min(23);
        let name_width = panel.width().saturating_sub(type_width + SIZE_WIDTH);
        let query = session.matches().query();
        panel.list(frame, &title, self.cursor, self.weights().len(), |row| {
            let value = session.model().value(self.weights()[row]);
            let real_name = session.differences().real_names.get(&value.id());
            let name = real_name.map_or(value.name(), String::as_str);
            let mut spans = name_cell(name, name_width, PLAIN, query.as_ref());
            if let Some(tensor) = value.tensor() {
                spans.push(cell(&format!(" {}", tensor.tensor_type()), type_width, DIM));
                let size = byte_size(tensor.byte_count());
                spans.push(Span::raw(format!("{size:>SIZE_WIDTH$}")));
            }
            spans.into()
        });
    }
}
