//! The state of the Weights tab.

pub mod jobs;

use super::cursor::{Cursor, Motion};
use super::jobs::Job;
use super::keys::Action;
use super::layout::{Pane, Tab};
use super::state::Explorer;
use crate::base::error::Result;
use crate::ir::{Model, Tensor, Value, ValueId};
use crate::weights::Element;
use jobs::{Choice, Surveying, Window};

pub const CELL_WIDTH: usize = 11;
pub const ROW_INDEX_WIDTH: usize = 7;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Order {
    #[default]
    Size,
    Name,
    File,
}

/// The last two axes are shown, at one index along each of the others.
#[derive(Default)]
pub struct Grid {
    pub slice: Vec<u64>,
    /// The axis of `slice` that the keys step along.
    pub axis: usize,
    pub rows: Cursor,
    pub first_column: u64,
}

#[derive(Default)]
pub struct Weights {
    /// Filled when the tab is first opened.
    pub list: Vec<ValueId>,
    pub order: Order,
    pub cursor: Cursor,
    pub real: bool,
    pub grid: Grid,
    pub survey: Option<(Choice, Surveying)>,
    asked: Option<Window>,
    pub cells: Option<(Window, Result<Vec<Vec<Element>>>)>,
}

/// The sliced axes, the rows and the columns. A vector is one column.
pub fn grid_shape(tensor: Tensor<'_>) -> (Vec<u64>, u64, u64) {
    let mut sizes: Vec<_> = tensor
        .dims()
        .iter()
        .map(|&size| size.max(0) as u64)
        .collect();
    let columns = if sizes.len() > 1 { sizes.pop() } else { None };
    let rows = sizes.pop();
    (sizes, rows.unwrap_or(1), columns.unwrap_or(1))
}

pub fn is_quantised(weight: Value<'_>) -> bool {
    crate::inspect::dequantise::reader(weight).is_some()
        || weight
            .tensor()
            .is_some_and(|tensor| tensor.scales().is_some())
}

impl Weights {
    fn sort(&mut self, model: &Model, height: usize) {
        let selected = self.list.get(self.cursor.index).copied();
        self.list = model.weights().map(|(value, _)| value.id()).collect();
        match self.order {
            Order::Size => self.list.sort_by_cached_key(|&id| {
                std::cmp::Reverse(model.value(id).tensor().map(Tensor::byte_count))
            }),
            Order::Name => self.list.sort_by_key(|&id| model.value(id).name()),
            Order::File => {}
        }
        if let Some(value) = selected {
            self.select(value, height);
        }
    }

    /// Takes over the order and the selection from an earlier version of the model.
    pub fn carry(&mut self, old: &Self, selected: Option<ValueId>, model: &Model, height: usize) {
        self.order = old.order;
        self.real = old.real;
        if let Some(value) = selected {
            self.sort(model, height);
            self.select(value, height);
        }
    }

    pub fn select(&mut self, value: ValueId, height: usize) {
        if let Some(index) = self.list.iter().position(|&other| other == value) {
            self.cursor.jump(index, self.list.len(), height);
        }
    }
}

impl Explorer {
    pub fn selected_weight(&self) -> Option<(Value<'_>, Tensor<'_>)> {
        let value = self
            .model()
            .value(*self.weights.list.get(self.weights.cursor.index)?);
        Some((value, value.tensor()?))
    }

    /// One line of the pane is the header.
    pub fn grid_height(&self) -> usize {
        self.height(Pane::Grid).saturating_sub(1).max(1)
    }

    /// Asks for whatever the tab should show and has not asked for yet, and stops reading once the tab is left.
    pub fn refresh_weights(&mut self) {
        if self.tab != Tab::Weights {
            if self.cancel_survey() {
                self.weights.survey = None;
            }
            return;
        }
        if self.weights.list.is_empty() {
            self.weights.sort(&self.opened.model, 0);
        }
        let Some((value, tensor)) = self.selected_weight() else {
            return;
        };
        let choice = Choice {
            value: value.id(),
            real: self.weights.real && is_quantised(value),
        };
        let (sliced, rows, width) = grid_shape(tensor);
        let asked = self.weights.survey.as_ref().map(|&(asked, _)| asked);
        if asked.is_none_or(|asked| asked.value != choice.value) {
            self.weights.grid = Grid {
                slice: vec![0; sliced.len()],
                ..Grid::default()
            };
        }
        if asked != Some(choice) {
            self.weights.survey = Some((choice, Surveying::Running(0.0)));
            self.run(Job::Survey(self.opened.clone(), Some(choice)));
        }
        let grid = &self.weights.grid;
        let shown =
            usize::from(self.room(Pane::Grid).width).saturating_sub(ROW_INDEX_WIDTH) / CELL_WIDTH;
        let slice = grid
            .slice
            .iter()
            .zip(&sliced)
            .fold(0_u64, |slice, (&index, &size)| {
                slice.saturating_mul(size).saturating_add(index)
            });
        let visible = grid.rows.window(rows as usize, self.grid_height());
        let columns = grid.first_column..width.min(grid.first_column + shown.max(1) as u64);
        let window = Window {
            choice,
            start: slice.saturating_mul(rows).saturating_mul(width),
            width,
            rows: visible.start as u64..visible.end as u64,
            columns,
        };
        if self.weights.asked.replace(window.clone()).as_ref() != Some(&window) {
            self.run(Job::ReadGrid(self.opened.clone(), window));
        }
    }

    pub fn surveyed(&mut self, choice: Choice, news: Surveying) {
        if let Some((_, state @ Surveying::Running(_))) = self
            .weights
            .survey
            .as_mut()
            .filter(|(asked, _)| *asked == choice)
        {
            *state = news;
        }
    }

    /// Returns whether there was one to cancel.
    pub fn cancel_survey(&mut self) -> bool {
        let Some((_, state @ Surveying::Running(_))) = &mut self.weights.survey else {
            return false;
        };
        *state = Surveying::Cancelled;
        self.run(Job::Survey(self.opened.clone(), None));
        true
    }

    pub fn move_in_grid(&mut self, motion: Motion) {
        let rows = self
            .selected_weight()
            .map_or(0, |(_, tensor)| grid_shape(tensor).1);
        let height = self.grid_height();
        self.weights.grid.rows.go(
            if let Motion::Click(line) = motion {
                Motion::Click(line.saturating_sub(1))
            } else {
                motion
            },
            rows as usize,
            height,
        );
    }

    /// Returns whether the action was this tab's own.
    pub fn act_on_weights(&mut self, action: Action) -> bool {
        let Some((value, tensor)) = self.selected_weight() else {
            return false;
        };
        let id = value.id();
        let (sliced, _, width) = grid_shape(tensor);
        let height = self.height(Pane::Weights);
        let grid = &mut self.weights.grid;
        let stepped = |index: u64, by: isize, size: u64| {
            index
                .saturating_add_signed(by as i64)
                .min(size.saturating_sub(1))
        };
        match action {
            Action::Back => return self.cancel_survey(),
            Action::Fold | Action::Unfold => {
                grid.first_column = stepped(
                    grid.first_column,
                    if action == Action::Fold { -1 } else { 1 },
                    width,
                );
            }
            Action::ScrollColumns(by) => {
                grid.first_column =
                    stepped(grid.first_column, by * (width as isize / 20).max(1), width);
            }
            Action::Step(by) => {
                if let Some((index, size)) = grid.slice.iter_mut().zip(sliced).nth(grid.axis) {
                    *index = stepped(*index, by, size);
                }
            }
            Action::NextAxis => grid.axis = (grid.axis + 1) % sliced.len().max(1),
            Action::RealValues => self.weights.real = !self.weights.real,
            Action::Sort => {
                self.weights.order =
                    [Order::Name, Order::File, Order::Size][self.weights.order as usize];
                self.weights.sort(&self.opened.model, height);
            }
            Action::Accept => self.go_to_definition(self.opened.clone().model.value(id)),
            _ => return false,
        }
        true
    }
}
