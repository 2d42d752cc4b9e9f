//! Lowers the model's precision, and puts the result beside it as the other model.

use std::sync::Arc;

use super::runs::Purpose;
use super::{OpenModel, OtherModel, Outcome, RequestError, Session};
use crate::api::convert::ConvertOptions;
use crate::api::runtime::Runtime;
use crate::app::model_file::proposed_path;
use crate::app::tui::keys::{self, Action};
use crate::app::tui::runtime::{Job, JobResult, Task, Worker};
use crate::base::error::{Error, Result};
use crate::base::text::byte_size;
use crate::engine::Runner;
use crate::ir::NodeId;
use crate::loader::LoadedModel;
use crate::ops::{Family, Property};
use crate::rewrite::precision::Scheme;
use crate::run::SessionOptions;
use crate::run::conversion::Stage;
use crate::run::inputs::Inputs;
use crate::run::wording::decibels;
use crate::shape::Overrides;

#[derive(Default)]
pub struct Converting {
    /// Counts the conversions, since a cancelled one may have sent results already.
    serial: u64,
    /// What one is busy with, and the share of that which is done.
    pub progress: Option<(String, f64)>,
    pub result: Option<Converted>,
}

/// What is known of the other model, if it was converted here.
pub struct Converted {
    pub scheme: Scheme,
    /// The nodes that the user keeps in float.
    pub keep: Vec<NodeId>,
    /// `int8, 23 MiB, 28.1 dB`.
    pub headline: String,
    /// Its size, its speed and what was kept, a sentence each.
    pub summary: Vec<String>,
    pub is_saved: bool,
}

impl Converting {
    pub fn unsaved(&self) -> Option<&Converted> {
        self.result.as_ref().filter(|result| !result.is_saved)
    }
}

struct ConvertJob {
    serial: u64,
    opened: Arc<OpenModel>,
    overrides: Overrides,
    runner: Runner,
    session: SessionOptions,
    inputs: Inputs,
    scheme: Scheme,
    keep: Vec<NodeId>,
}

enum Event {
    Reached(String, f64),
    Ended(Result<(Converted, Arc<OpenModel>)>),
}

struct Progress(u64, Event);

impl ConvertJob {
    fn attempt(self, worker: &Worker<'_, Progress>) -> Result<(Converted, Arc<OpenModel>)> {
        let model = self.opened.model();
        let model = LoadedModel::new(model.shared_model())
            .with_overrides(model.applicable(&self.overrides))?;
        let stage = std::cell::Cell::new(Stage::Converting(self.scheme, 0));
        let progress = |share| {
            worker.report(Progress(
                self.serial,
                Event::Reached(stage.get().to_string(), share),
            ))
        };
        let begin = |next| stage.set(next);
        let runtime = Runtime::isolated()
            .runner(self.runner)
            .session(&self.session)
            .progress(&progress)
            .stages(&begin);
        let options = ConvertOptions {
            scheme: Some(self.scheme),
            keep: self.keep.clone(),
            ..ConvertOptions::default()
        };
        let report = runtime.convert(&model, &self.inputs, &options)?;
        let (result, tried) = report
            .model()
            .zip(report.tried().next())
            .ok_or_else(|| Error::input("there is no result"))?;
        let figure = tried
            .sqnr_db
            .map(|figure| format!(", {}", decibels(figure)));
        let converted = Converted {
            scheme: self.scheme,
            keep: self.keep,
            headline: format!(
                "{}, {}{}",
                self.scheme,
                byte_size(tried.bytes),
                figure.unwrap_or_default()
            ),
            summary: [report.notes(), &report.summary()].concat(),
            is_saved: false,
        };
        Ok((converted, OpenModel::new(result.without_overrides())))
    }
}

impl Job for ConvertJob {
    type Output = Progress;

    fn perform(self, worker: &Worker<'_, Progress>) -> Option<Progress> {
        Some(Progress(self.serial, Event::Ended(self.attempt(worker))))
    }
}

impl Session {
    /// The nodes that were kept stay so.
    pub(super) fn convert(&mut self, scheme: Scheme) {
        let keep = self
            .converting
            .result
            .as_ref()
            .map(|last| last.keep.clone());
        self.start_conversion(scheme, keep.unwrap_or_default());
    }

    /// Keeps the layers among `nodes` in float, or converts them again if all of them are kept.
    pub(super) fn toggle_float(&mut self, mut nodes: Vec<NodeId>) {
        let Some(Converted { scheme, keep, .. }) = &self.converting.result else {
            return self.outbox.notify(format!(
                "convert the model first, with {}",
                keys::name(Action::Convert)
            ));
        };
        let is_layer = |&node: &NodeId| {
            let node = self.model().node(node);
            node.op().family == Family::Layer
                || node.is(Property::LooksUp)
                    && node.input_at(0).is_some_and(|it| it.tensor().is_some())
                || node.function().is_some()
        };
        if nodes.iter().any(is_layer) {
            nodes.retain(is_layer);
        } else if *scheme != Scheme::Float16 || nodes.is_empty() {
            return self
                .outbox
                .notify("select a layer with a weight, or a scope that has one");
        }
        let mut keep = keep.clone();
        let were_kept = nodes.iter().all(|node| keep.contains(node));
        keep.retain(|node| !nodes.contains(node));
        if !were_kept {
            keep.extend(nodes);
        }
        self.start_conversion(*scheme, keep);
    }

    fn start_conversion(&mut self, scheme: Scheme, keep: Vec<NodeId>) {
        self.cancel_run();
        self.converting.serial += 1;
        self.converting.progress = Some(("preparing".into(), 0.0));
        self.outbox.run(ConvertJob {
            serial: self.converting.serial,
            opened: self.opened.clone(),
            overrides: self.shapes.overrides().clone(),
            runner: self.runs.runner,
            session: self.runs.session.clone(),
            inputs: self.runs.request.clone(),
            scheme,
            keep,
        });
    }

    pub(super) fn cancel_conversion(&mut self) {
        self.converting.serial += 1;
        if self.converting.progress.take().is_some() {
            self.outbox
                .push(Outcome::Run(Task::cancelling::<ConvertJob>()));
        }
    }

    /// For when the model has been replaced.
    pub(super) fn forget_conversion(&mut self) {
        self.cancel_conversion();
        if self
            .converting
            .result
            .take()
            .is_some_and(|result| !result.is_saved)
        {
            self.files.other = None;
            self.outbox.notify(format!(
                "the model has changed, so its conversion is dropped; {} makes it again",
                keys::name(Action::Convert)
            ));
        }
    }

    pub(super) fn receive_conversion(&mut self, result: &mut JobResult) {
        let Some(Progress(_, event)) =
            result.take_if(|progress: &Progress| progress.0 == self.converting.serial)
        else {
            return;
        };
        self.converting.progress = None;
        match event {
            Event::Reached(stage, share) => self.converting.progress = Some((stage, share)),
            Event::Ended(Err(error)) => self
                .outbox
                .push(Outcome::Failed(RequestError { error, row: None })),
            Event::Ended(Ok((converted, opened))) => {
                let path = proposed_path(
                    &self.files.model.path,
                    &format!("{}.onnx", converted.scheme),
                );
                self.files.other = Some(OtherModel { path, opened });
                self.files.checkpoint = None;
                self.converting.result = Some(converted);
                self.forget_run();
                self.start_run(Purpose::Conversion);
                self.outbox.push(Outcome::Converted);
            }
        }
    }

    /// What to do next with the converted model.
    pub(super) fn conversion_notice(&self) -> Option<String> {
        let [keep, save] = [Action::KeepInFloat, Action::Save].map(keys::name);
        Some(format!(
            "{}; {keep} keeps a layer in float, {save} saves",
            self.converting.result.as_ref()?.headline
        ))
    }
}
