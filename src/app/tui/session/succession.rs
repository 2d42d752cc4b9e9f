//! Moves on to another version of the model. Ids die with their model, so all that holds one is carried over or dropped.

use std::sync::Arc;

use super::{Findings, LiveShapes, Opened, Prepare, Session};
use crate::app::model_file::file_name;
use crate::base::text::some_of;
use crate::inspect::outline::Place;
use crate::ir::{Model, ValueId};
use crate::loader::LoadedModel;
use crate::shape::Overrides;

pub(super) enum Cause {
    Edit,
    Reload,
    Swap,
}

/// The model that is about to take over.
pub struct Successor {
    opened: Arc<Opened>,
    cause: Cause,
}

impl Successor {
    pub(super) fn new(opened: Arc<Opened>, cause: Cause) -> Self {
        Self { opened, cause }
    }

    pub fn model(&self) -> &LoadedModel {
        self.opened.model()
    }

    pub fn is_edit(&self) -> bool {
        matches!(self.cause, Cause::Edit)
    }
}

/// The model that has just been replaced, and the way from its ids to the new ones.
pub struct Former {
    opened: Arc<Opened>,
    keeps_ids: bool,
}

impl Former {
    pub fn model(&self) -> &Model {
        self.opened.model()
    }

    /// The same value in `now`: by its id after an edit, and else by its name.
    pub fn value(&self, id: ValueId, now: &Model) -> Option<ValueId> {
        if self.keeps_ids {
            return Some(id);
        }
        let old = self.model().value(id);
        let mut namesakes = now.values().filter(|new| new.name() == old.name());
        namesakes
            .find(|new| new.graph().path() == old.graph().path())
            .map(|new| new.id())
    }

    /// The same place after an edit. Nothing can be traced through a reload.
    pub fn place(&self, place: Place) -> Option<Place> {
        self.keeps_ids.then_some(place)
    }
}

impl Session {
    /// `overrides` are those that still apply to the successor.
    pub fn replace(&mut self, successor: Successor, overrides: Overrides) -> Former {
        let keeps_ids = successor.is_edit()
            && self.model().value_id_count() == successor.model().value_id_count();
        if matches!(successor.cause, Cause::Reload) {
            self.announce_reload(&overrides);
        }
        let opened = std::mem::replace(&mut self.opened, successor.opened);
        self.epoch += 1;

        let before = self.shapes.inferred().filter(|_| keeps_ids).cloned();
        self.shapes = LiveShapes::start(&self.opened, overrides, before, &mut self.outbox);
        self.matches.forget_hits();
        self.predictor = None;
        self.outbox.run(Prepare(self.opened.clone()));
        self.findings = Findings::start(&self.opened, &mut self.outbox);
        Former { opened, keeps_ids }
    }

    fn announce_reload(&mut self, kept: &Overrides) {
        let before = self.shapes.overrides();
        let axes = before
            .axes
            .keys()
            .filter(|&name| !kept.axes.contains_key(name));
        let shapes = before
            .shapes
            .keys()
            .filter(|&name| !kept.shapes.contains_key(name));
        let lost = some_of(axes.chain(shapes));
        let mut notice = format!("reloaded {}", file_name(&self.files.model.path));
        if !lost.is_empty() {
            notice += &format!("; what was set for {lost} no longer applies");
        }
        self.outbox.notify(notice);
    }
}
