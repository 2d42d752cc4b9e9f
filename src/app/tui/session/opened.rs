//! One version of the model, with what workers derive from it once.

use std::sync::{Arc, OnceLock};

use crate::inspect::outline::{Grouping, Outline};
use crate::inspect::search::Index;
use crate::inspect::summary::Totals;
use crate::loader::LoadedModel;

pub struct Opened {
    model: LoadedModel,
    totals: Totals,
    by_scope: Arc<Outline>,
    in_file_order: OnceLock<Arc<Outline>>,
    index: OnceLock<Index>,
}

impl Opened {
    /// It walks the whole model, so call it on a worker.
    pub fn new(model: LoadedModel) -> Arc<Self> {
        Arc::new(Self {
            totals: Totals::of(&model),
            by_scope: Outline::new(&model, Grouping::ByScope).into(),
            in_file_order: OnceLock::new(),
            index: OnceLock::new(),
            model,
        })
    }

    pub fn model(&self) -> &LoadedModel {
        &self.model
    }

    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    /// That by scope is ready, and the other is made on first use.
    pub fn outline(&self, grouping: Grouping) -> &Arc<Outline> {
        match grouping {
            Grouping::ByScope => &self.by_scope,
            Grouping::FileOrder => self
                .in_file_order
                .get_or_init(|| Outline::new(&self.model, grouping).into()),
        }
    }

    pub(super) fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.model))
    }
}
