//! The cost of every row of the tree, worked out on a worker.

use std::sync::Arc;

use hashbrown::HashMap;

use super::jobs::{Job, Opened};
use super::state::Explorer;
use crate::inspect::cost::{Cost, Figures};
use crate::inspect::outline::{Kind, Outline, Section};
use crate::ir::FunctionId;
use crate::shape::dim::Table;
use crate::shape::{CallId, Shapes};

pub struct Request {
    opened: Arc<Opened>,
    shapes: Arc<Shapes>,
    outline: Arc<Outline>,
    calls: HashMap<FunctionId, CallId>,
}

pub struct Costs {
    outline: Arc<Outline>,
    /// By item.
    rows: Vec<Option<Figures>>,
    pub table: Table,
    pub operators: Vec<(String, usize, Figures)>,
    pub uncounted: String,
    pub peak: String,
}

impl Request {
    /// `None` if `superseded` says that it is no longer wanted.
    pub fn work_out(self, superseded: &dyn Fn() -> bool) -> Option<Costs> {
        let model = &self.opened.model;
        let items = &self.outline.items;
        let cost = Cost::new(model, &self.shapes);
        let figures = |index: usize| {
            if matches!(items[index].kind, Kind::Section(Section::Functions, _)) {
                return None;
            }
            let mut nodes = self
                .outline
                .nodes_within(index)
                .map(|id| model.node(id))
                .peekable();
            let call = nodes
                .peek()?
                .graph()
                .function()
                .and_then(|function| self.calls.get(&function.id()).copied());
            Some(cost.of(nodes, call))
        };
        let rows = (0..items.len())
            .map(|index| (!superseded()).then(|| figures(index)))
            .collect::<Option<_>>()?;
        let operators = cost
            .by_operator()
            .into_iter()
            .map(|(op, nodes, figures)| (op.to_owned(), nodes, figures))
            .collect();
        let uncounted = crate::base::text::some_of(&cost.uncounted);
        let peak = cost.peak_text();
        Some(Costs {
            outline: self.outline.clone(),
            rows,
            operators,
            uncounted,
            peak,
            table: cost.dims.into_table(),
        })
    }
}

impl Explorer {
    /// Call it when the shapes, the outline or the call being shown have changed.
    pub fn request_costs(&mut self) {
        if let Some(inferred) = &self.inferred {
            let shapes = inferred.shapes.clone();
            let outline = self.tree.outline.clone();
            self.run(Job::Cost(Request {
                opened: self.opened.clone(),
                shapes,
                outline,
                calls: self.calls.clone(),
            }));
        }
    }

    pub fn cost_of(&self, item: usize) -> Option<(&Costs, Figures)> {
        let costs = self
            .costs
            .as_ref()
            .filter(|costs| Arc::ptr_eq(&costs.outline, &self.tree.outline))?;
        Some((costs, costs.rows[item]?))
    }
}
