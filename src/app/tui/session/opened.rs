//! One version of the model, with what workers derive from it once.

use std::cmp::Reverse;
use std::sync::{Arc, Once, OnceLock};

use crate::base::threads;
use crate::inspect::caption::{Aliases, Captions, Typing, read_scalars};
use crate::inspect::outline::{Grouping, Outline};
use crate::inspect::search::Index;
use crate::inspect::structure::Structure;
use crate::inspect::summary::Totals;
use crate::ir::ValueId;
use crate::loader::LoadedModel;
use crate::trees::ensemble::Ensembles;

pub struct OpenModel {
    model: Arc<LoadedModel>,
    totals: Totals,
    weights_by_size: Arc<[ValueId]>,
    by_scope: Arc<Outline>,
    in_file_order: OnceLock<Arc<Outline>>,
    aliases: Aliases,
    index: OnceLock<Index>,
    scalars: Once,
    ensembles: Ensembles,
}

impl OpenModel {
    /// Walks the whole model, so call it on a worker.
    pub fn new(model: impl Into<Arc<LoadedModel>>) -> Arc<Self> {
        let model = model.into();
        let outline = || Outline::new(&model, Structure::of(&model).into(), Grouping::ByScope);
        let (by_scope, (totals, weights_by_size)) = threads::join(outline, || {
            model.prepare_labels();
            let mut weights: Vec<_> = model.weights().collect();
            weights.sort_by_cached_key(|(_, tensor)| Reverse(tensor.byte_count()));
            let by_size = weights.into_iter().map(|(value, _)| value.id());
            (Totals::of(&model), by_size.collect())
        });
        Arc::new(Self {
            totals,
            weights_by_size,
            by_scope: by_scope.into(),
            aliases: Aliases::of(model.axes()),
            scalars: Once::new(),
            ensembles: Ensembles::default(),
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

    pub fn weights_by_size(&self) -> &Arc<[ValueId]> {
        &self.weights_by_size
    }

    pub fn structure(&self) -> &Arc<Structure> {
        &self.by_scope.structure
    }

    pub fn ensembles(&self) -> &Ensembles {
        &self.ensembles
    }

    pub fn aliases(&self) -> &Aliases {
        &self.aliases
    }

    pub fn captions<'a>(&'a self, outline: &'a Outline, typing: Typing<'a>) -> Captions<'a> {
        Captions {
            model: &self.model,
            outline,
            aliases: &self.aliases,
            typing,
        }
    }

    pub fn by_scope(&self) -> &Outline {
        &self.by_scope
    }

    /// The outline by scope is ready at once. The one in file order is built on first use.
    pub fn outline(&self, grouping: Grouping) -> &Arc<Outline> {
        match grouping {
            Grouping::ByScope => &self.by_scope,
            Grouping::FileOrder => self.in_file_order.get_or_init(|| {
                Outline::new(&self.model, self.structure().clone(), grouping).into()
            }),
        }
    }

    pub(super) fn index(&self) -> &Index {
        self.index
            .get_or_init(|| Index::new(&self.model, self.structure()))
    }

    /// Reads the small constants that captions show, so call it on a worker.
    pub(super) fn read_scalars(&self) {
        self.scalars
            .call_once(|| read_scalars(&self.model, &self.structure().plumbing));
    }
}
