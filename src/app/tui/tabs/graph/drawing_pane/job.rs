//! Lays out what the tree has open.

use std::sync::Arc;

use crate::app::tui::runtime::{Job, Worker};
use crate::app::tui::session::{OpenModel, Session};
use crate::app::tui::tabs::graph::readings::Readings;
use crate::app::tui::tabs::graph::tree::Tree;
use crate::inspect::caption::{Calls, FoundSizes, Typing};
use crate::inspect::drawing::{DrawRequest, Drawing, Medium, Nesting, TooLarge};
use crate::inspect::outline::{Folds, Outline};
use crate::shape::Shapes;

#[derive(Clone)]
pub struct Draw {
    opened: Arc<OpenModel>,
    outline: Arc<Outline>,
    folds: Arc<Folds>,
    root: usize,
    shapes: Option<Arc<Shapes>>,
    calls: Arc<Calls>,
    found: Option<Arc<FoundSizes>>,
    readings: Option<Arc<Readings>>,
    columns: usize,
}

pub struct Drawn {
    pub request: Draw,
    pub drawing: Result<Drawing, TooLarge>,
}

impl Draw {
    pub fn of(
        tree: &Tree,
        readings: Option<&Arc<Readings>>,
        session: &Session,
        columns: usize,
    ) -> Self {
        Self {
            opened: session.opened().clone(),
            outline: tree.outline().clone(),
            folds: tree.folds().clone(),
            root: tree.root(),
            shapes: session.shapes().inferred().cloned(),
            calls: session.shapes().calls().clone(),
            found: session.shapes().found().cloned(),
            readings: readings.cloned(),
            columns,
        }
    }

    /// Whether the two differ at most in their texts.
    pub fn has_boxes_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.folds, &other.folds) && self.root == other.root
    }
}

impl PartialEq for Draw {
    fn eq(&self, other: &Self) -> bool {
        self.has_boxes_of(other)
            && self.shapes.as_ref().map(Arc::as_ptr) == other.shapes.as_ref().map(Arc::as_ptr)
            && Arc::ptr_eq(&self.calls, &other.calls)
            && self.readings.as_ref().map(Arc::as_ptr) == other.readings.as_ref().map(Arc::as_ptr)
            && self.columns == other.columns
    }
}

impl Job for Draw {
    type Output = Drawn;

    fn perform(self, _: &Worker<'_, Drawn>) -> Option<Drawn> {
        let typing = Typing {
            substitution: None,
            shapes: self.shapes.as_deref(),
            calls: &self.calls,
            found: self.found.as_deref(),
        };
        let subject = DrawRequest {
            captions: self.opened.captions(&self.outline, typing),
            folds: &self.folds,
            root: self.root,
            columns: self.columns,
            medium: Medium::Window,
            remark: &|item| {
                self.readings
                    .as_ref()?
                    .phrase(item, self.folds.is_open(item), self.opened.model())
            },
        };
        Some(Drawn {
            drawing: Drawing::new(subject, Nesting::Framed),
            request: self,
        })
    }
}
