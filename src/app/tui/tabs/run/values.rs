//! The list of the values that a run gave.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::text::Span;

use crate::app::tui::session::digest::Reading;
use crate::app::tui::session::{FinishedRun, Session};
use crate::app::tui::widgets::area::{cut_right, cut_top};
use crate::app::tui::widgets::cells::{cell, name_cell, widest};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::panel::{Panel, draw_line};
use crate::app::tui::widgets::theme::{self, DIM, ERROR, PLAIN};
use crate::ir::ValueId;
use crate::run::inputs::{Fed, Source};

const MAX_OPERATOR_WIDTH: usize = 12;
/// In a narrower list, the names need the room of the operators.
const ROOM_FOR_OPERATORS: usize = 60;

#[derive(Clone, Copy, PartialEq)]
enum Order {
    WorstFirst,
    AsRun,
}

pub struct ValueList {
    run: Arc<FinishedRun>,
    order: Order,
    cursor: Cursor,
}

impl ValueList {
    pub fn new(run: Arc<FinishedRun>) -> Self {
        // Who gives a picture or a text wants to follow it through the network.
        let is_seen = |fed: &Fed| matches!(fed.source, Source::Picture(..) | Source::Text(_));
        let order = if run.problems.is_empty() && run.fed.iter().any(is_seen) {
            Order::AsRun
        } else {
            Order::WorstFirst
        };
        Self {
            run,
            order,
            cursor: Cursor::default(),
        }
    }

    pub fn run(&self) -> &Arc<FinishedRun> {
        &self.run
    }

    pub fn readings(&self) -> &[Reading] {
        &self.run.digest.readings
    }

    fn position_at(&self, row: usize) -> Option<usize> {
        match self.order {
            Order::WorstFirst => self.run.digest.worst_first.get(row).copied(),
            Order::AsRun => (row < self.readings().len()).then_some(row),
        }
    }

    /// The selected value's position in the order of the run.
    pub fn position(&self) -> Option<usize> {
        self.position_at(self.cursor.index)
    }

    pub fn selected(&self) -> Option<&Reading> {
        Some(&self.readings()[self.position()?])
    }

    /// The positions of the values that the verdict names.
    pub fn findings(&self) -> impl Iterator<Item = usize> {
        let problems = self.run.problems.iter();
        problems.filter_map(|problem| self.run.digest.position(problem.value?))
    }

    pub fn go(&mut self, motion: Motion, height: usize) {
        self.cursor.go(motion, self.readings().len(), height);
    }

    /// Moves along the network, whatever the order of the list.
    pub fn step(&mut self, by: isize, height: usize) {
        let next = self.position().and_then(|at| at.checked_add_signed(by));
        self.select(next, height);
    }

    pub fn cycle_order(&mut self, height: usize) {
        let position = self.position();
        self.order = match self.order {
            Order::WorstFirst => Order::AsRun,
            Order::AsRun => Order::WorstFirst,
        };
        self.select(position, height);
    }

    pub fn select_next_finding(&mut self, height: usize) {
        let is_other = |&position: &usize| Some(position) != self.position();
        let next = self.findings().skip_while(is_other).find(is_other);
        let next = next.or(self.findings().next());
        self.select(next, height);
    }

    /// Returns whether the run has the value.
    pub fn select_value(&mut self, value: ValueId, height: usize) -> bool {
        let position = self.run.digest.position(value);
        self.select(position, height);
        position.is_some()
    }

    fn select(&mut self, position: Option<usize>, height: usize) {
        let count = self.readings().len();
        if let Some(row) = (0..count).find(|&row| self.position_at(row) == position) {
            self.cursor.jump(row, count, height);
        }
    }

    pub fn draw(&self, frame: &mut Frame<'_>, panel: Panel, session: &Session) {
        let title = match (self.run.digest.is_comparison, self.order) {
            (true, Order::WorstFirst) => "SQNR, the worst first",
            (true, Order::AsRun) => "SQNR, in order",
            (false, Order::WorstFirst) => "Values, the worst or largest first",
            (false, Order::AsRun) => "Values, in order",
        };
        let count = self.readings().len();
        let at = |row| &self.readings()[self.position_at(row).unwrap_or(0)];
        let shown = || self.cursor.window(count, panel.height()).map(at);
        let text_width = widest(shown().map(|reading| &reading.text)) + 1;
        let own_width = widest(shown().map(|reading| &reading.own_text));
        let own_width = own_width + usize::from(own_width > 0);
        let has_operators = panel.width() >= ROOM_FOR_OPERATORS;
        let operator_width = if has_operators { MAX_OPERATOR_WIDTH } else { 0 };
        let taken = 1 + operator_width + text_width + own_width;
        let name_width = panel.width().saturating_sub(taken);
        let query = session.matches().query();
        panel.list(frame, title, self.cursor, count, |row| {
            let reading = at(row);
            let value = session.model().value(reading.value);
            let producer = value.producer().map(|(node, _)| node);
            let is_named = self.findings().any(|at| Some(at) == self.position_at(row));
            let mut spans = vec![Span::styled(if is_named { "!" } else { " " }, ERROR)];
            // An exporter names a result after its node, with an ending that says nothing.
            let name = value.name();
            let name = name.strip_suffix("_output_0").unwrap_or(name);
            let structure = session.opened().structure();
            let module = producer.and_then(|node| structure.module_beside(node.id(), name));
            let name = &module.map_or(name.into(), |module| format!("{module}/{name}"));
            spans.extend(name_cell(name, name_width, PLAIN, query.as_ref()));
            let operator = producer.map_or(value.kind().name(), |node| node.op_type());
            let style = producer.map_or(PLAIN, |node| theme::family(node.op().family));
            let text = format!("{:>text_width$}", reading.text);
            spans.extend([
                cell(&format!(" {operator}"), operator_width, style),
                Span::styled(text, theme::concern(reading.concern)),
                Span::raw(format!("{:>own_width$}", reading.own_text)),
            ]);
            spans.into()
        });
        let heads = format!("{:>text_width$}{:>own_width$}", "total", "own");
        if self.run.digest.is_comparison && title.len() + heads.len() + 2 < panel.width() {
            let (top, _) = cut_right(cut_top(panel.area, 1).0, 1);
            draw_line(frame, cut_right(top, heads.len() as u16).1, heads, DIM);
        }
    }
}
