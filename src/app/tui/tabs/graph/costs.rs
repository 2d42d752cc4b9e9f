//! The cost of every row of the tree, worked out on a worker.

use std::sync::Arc;

use crate::app::tui::component::Context;
use crate::app::tui::runtime::{Job, JobResult, Worker};
use crate::app::tui::session::OpenModel;
use crate::base::text::some_of;
use crate::base::threads;
use crate::inspect::caption::Calls;
use crate::inspect::cost::{Cost, Figures, Group, Peak};
use crate::inspect::outline::{Outline, Place, Section};
use crate::inspect::parameters::ParameterCount;
use crate::shape::dim::{Dims, Table};
use crate::shape::{Overrides, Shapes};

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
        match self {
            Self::Both => Self::None,
            _ => Self::Both,
        }
    }
}

#[derive(Default)]
pub struct Costs {
    asked: Option<CostRequest>,
    counted: Option<Arc<CostTable>>,
    /// The count with free axes, and the overrides that were last put into it.
    free: Option<Arc<CostTable>>,
    previewed: Option<Overrides>,
}

impl Costs {
    /// Counts again when the shapes, the outline or the calls being shown have changed.
    pub fn refresh(&mut self, outline: &Arc<Outline>, cx: &mut Context<'_>) {
        let session = cx.session();
        if let Some(overrides) = session.shapes().previewed() {
            return self.preview_sizes(overrides.clone(), cx);
        }
        self.previewed = None;
        let Some(shapes) = session.shapes().inferred() else {
            return;
        };
        let calls = session.shapes().calls();
        let is_asked = |asked: &CostRequest| {
            Arc::ptr_eq(&asked.shapes, shapes)
                && Arc::ptr_eq(&asked.outline, outline)
                && Arc::ptr_eq(&asked.calls, calls)
        };
        if !self.asked.as_ref().is_some_and(is_asked) {
            let count = CostRequest {
                opened: session.opened().clone(),
                shapes: shapes.clone(),
                outline: outline.clone(),
                calls: calls.clone(),
                is_free: session.shapes().are_free(),
            };
            self.asked = Some(count.clone());
            cx.run(CostJob::CostRequest(count));
        }
    }

    fn preview_sizes(&mut self, overrides: Overrides, cx: &mut Context<'_>) {
        let free = match &self.free {
            Some(free) if self.previewed.as_ref() != Some(&overrides) => free.clone(),
            _ => return,
        };
        self.asked = None;
        self.previewed = Some(overrides.clone());
        let opened = cx.session().opened().clone();
        cx.run(CostJob::Preview {
            opened,
            free,
            overrides,
        });
    }

    pub fn receive(&mut self, result: &mut JobResult) {
        if let Some(counted) = result.take::<CostTable>().map(Arc::new) {
            if counted.is_free {
                self.free = Some(counted.clone());
            }
            self.counted = Some(counted);
        }
    }

    /// The last count, which stays until a newer one comes.
    pub fn of(&self, outline: &Arc<Outline>) -> Option<&CostTable> {
        self.counted
            .as_deref()
            .filter(|counted| Arc::ptr_eq(&counted.outline, outline))
    }
}

/// Counts and previews share a thread, so that their results come in order.
enum CostJob {
    CostRequest(CostRequest),
    Preview {
        opened: Arc<OpenModel>,
        free: Arc<CostTable>,
        overrides: Overrides,
    },
}

impl Job for CostJob {
    type Output = CostTable;

    fn perform(self, worker: &Worker<'_, CostTable>) -> Option<CostTable> {
        match self {
            Self::CostRequest(count) => count.perform(worker),
            Self::Preview {
                opened,
                free,
                overrides,
            } => free.previewed(&opened, &overrides),
        }
    }
}

#[derive(Clone)]
struct CostRequest {
    opened: Arc<OpenModel>,
    shapes: Arc<Shapes>,
    outline: Arc<Outline>,
    calls: Arc<Calls>,
    is_free: bool,
}

pub struct CostTable {
    outline: Arc<Outline>,
    pub items: Vec<Option<Figures>>,
    /// For the expressions among the figures.
    pub table: Table,
    pub operators: Vec<Group>,
    pub uncounted: String,
    pub peak_text: String,
    peak: Peak,
    is_free: bool,
}

impl CostTable {
    fn previewed(&self, opened: &OpenModel, overrides: &Overrides) -> Option<Self> {
        let model = opened.model();
        let inference = model.inference();
        let substitution = inference.preview_sizes(model, &self.table, overrides)?;
        let substituted = |figures: Figures| figures.substituted(&substitution);
        let mut operators = self.operators.clone();
        for group in &mut operators {
            group.figures = substituted(group.figures);
        }
        Group::sort_costliest_first(&mut operators);
        let peak = self.peak.substituted(&substitution);
        let items = self.items.iter().map(|item| item.map(substituted));
        Some(Self {
            outline: self.outline.clone(),
            items: items.collect(),
            operators,
            uncounted: self.uncounted.clone(),
            peak_text: peak.text(model, &Dims::resume(&substitution.table)),
            peak,
            table: substitution.table,
            is_free: false,
        })
    }
}

impl CostRequest {
    fn figures<'m>(
        &'m self,
        item: usize,
        held: ParameterCount,
        cost: &Cost<'m>,
    ) -> Option<Figures> {
        if let Place::Section(Section::Functions, _) = self.outline.place(item) {
            return None;
        }
        let first = self.outline.nodes_within(item).next()?;
        let function = self.opened.model().node(first).graph().function();
        let call = function.and_then(|function| self.calls.shown(function.id()));
        Some(Figures {
            parameters: held.parameters,
            bytes: held.bytes,
            macs: cost.macs_of(self.outline.nodes_within(item), call),
        })
    }

    fn perform(self, worker: &Worker<'_, CostTable>) -> Option<CostTable> {
        let (model, outline) = (self.opened.model(), &self.outline);
        let weights = || {
            let items = 0..outline.items.len();
            Vec::from_iter(items.map(|item| outline.weights_within(item, model)))
        };
        let (cost, weights) = threads::join(|| Cost::new(model, &self.shapes), weights);
        let mut items = Vec::with_capacity(self.outline.items.len());
        for (item, held) in weights.into_iter().enumerate() {
            if worker.is_superseded() {
                return None;
            }
            items.push(self.figures(item, held, &cost));
        }

        let peak = cost.peak();
        Some(CostTable {
            outline: self.outline.clone(),
            items,
            operators: cost.by_operator(),
            uncounted: some_of(&cost.uncounted),
            peak_text: peak.text(model, &cost.dims),
            peak,
            is_free: self.is_free,
            table: cost.dims.into_table(),
        })
    }
}
