//! Moves on to another version of the model. Ids die with their model, so all that holds one is
//! carried over or dropped.

use std::sync::Arc;

use super::{BuildPredictor, Findings, LiveShapes, OpenModel, Session};
use crate::app::model_file::file_name;
use crate::base::text::some_of;
use crate::inspect::outline::Place;
use crate::ir::{Model, ValueId};
use crate::loader::LoadedModel;
use crate::rewrite::IdMap;
use crate::shape::Overrides;

pub(super) enum Cause {
    Edit(IdMap),
    Reload,
    Swap,
}

/// The model that is about to take over.
pub struct NextModel {
    opened: Arc<OpenModel>,
    cause: Cause,
}

impl NextModel {
    pub(super) fn new(opened: Arc<OpenModel>, cause: Cause) -> Self {
        Self { opened, cause }
    }

    pub fn model(&self) -> &LoadedModel {
        self.opened.model()
    }

    pub fn is_edit(&self) -> bool {
        matches!(self.cause, Cause::Edit(_))
    }
}

/// The model that has just been replaced, and the way from its ids to the new ones.
pub struct PreviousModel {
    opened: Arc<OpenModel>,
    /// Nothing can be traced through a reload.
    ids: Option<IdMap>,
}

impl PreviousModel {
    pub fn model(&self) -> &Model {
        self.opened.model()
    }

    /// Finds a previous value in `now`: by its id after an edit, and else by its name.
    pub fn value(&self, id: ValueId, now: &Model) -> Option<ValueId> {
        if let Some(ids) = &self.ids {
            return ids.value(id);
        }
        let old = self.model().value(id);
        let mut namesakes = now.values().filter(|new| new.name() == old.name());
        namesakes
            .find(|new| new.graph().path() == old.graph().path())
            .map(|new| new.id())
    }

    /// Maps a previous place, if an edit has kept it. A scope goes by its last node.
    pub fn place(&self, place: Place) -> Option<Place> {
        let ids = self.ids.as_ref()?;
        match place {
            Place::Node(_) | Place::Scope { .. } | Place::Repeats(_) | Place::Chain(_) => {
                ids.node(place.last_node()?).map(Place::Node)
            }
            Place::Group(..) => None,
            Place::Input(value) => ids.value(value).map(Place::Input),
            Place::Output(value) => ids.value(value).map(Place::Output),
            Place::Initializer(value) => ids.value(value).map(Place::Initializer),
            Place::Graph(graph) => ids.graph(graph).map(Place::Graph),
            Place::Function(function) => ids.function(function).map(Place::Function),
            Place::Section(..) | Place::Metadata(_) => Some(place),
        }
    }
}

impl Session {
    /// `overrides` are those that still apply to the successor.
    pub fn replace(&mut self, next_model: NextModel, overrides: Overrides) -> PreviousModel {
        let ids = match next_model.cause {
            Cause::Edit(ids) => Some(ids),
            Cause::Reload => {
                self.announce_reload(&overrides);
                None
            }
            Cause::Swap => None,
        };
        let opened = std::mem::replace(&mut self.opened, next_model.opened);
        self.epoch += 1;

        let before = match &ids {
            Some(ids) if ids.keeps_values() => self.shapes.inferred().cloned(),
            _ => None,
        };
        self.shapes = LiveShapes::start(&self.opened, overrides, before, &mut self.outbox);
        self.matches.forget_hits();
        self.differences.found = None;
        self.differences.real_names.clear();
        self.predictor = None;
        self.outbox.run(BuildPredictor(self.opened.clone()));
        self.findings = Findings::start(&self.opened, self.findings.target(), &mut self.outbox);
        self.forget_run();
        self.forget_conversion();
        PreviousModel { opened, ids }
    }

    fn announce_reload(&mut self, kept: &Overrides) {
        let before = self.shapes.overrides();
        let (axes, shapes) = (before.axes.keys(), before.shapes.keys());
        let axes = axes.filter(|&name| !kept.axes.contains_key(name));
        let shapes = shapes.filter(|&name| !kept.shapes.contains_key(name));
        let lost = some_of(axes.chain(shapes));
        let mut notice = format!("reloaded {}", file_name(&self.files.model.path));
        if !lost.is_empty() {
            notice += &format!("; what was set for {lost} no longer applies");
        }
        self.outbox.notify(notice);
    }
}
