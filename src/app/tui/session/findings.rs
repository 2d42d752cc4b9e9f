//! The problems from inference, the structure, the weights and a run, in one list.

use std::sync::Arc;

use super::OpenModel;
use super::outbox::Outbox;
use crate::app::tui::runtime::{Job, JobResult, Worker};
use crate::inspect::check::{self, Requirements, Target, Verdict};
use crate::ir::Problem;

#[derive(Default)]
pub struct Findings {
    of_shapes: Arc<[Problem]>,
    of_structure: Option<Verdict>,
    target: Option<Target>,
    of_run: Arc<[Problem]>,
    /// Opening a model reads no weights, so the scan waits until it is asked for.
    scan: Option<Scan>,
    all: Arc<[Problem]>,
}

impl Findings {
    pub(super) fn start(
        opened: &Arc<OpenModel>,
        target: Option<Target>,
        outbox: &mut Outbox,
    ) -> Self {
        let mut findings = Self::default();
        findings.set_target(opened, target, outbox);
        findings
    }

    pub fn target(&self) -> Option<Target> {
        self.target
    }

    pub(super) fn set_target(
        &mut self,
        opened: &Arc<OpenModel>,
        target: Option<Target>,
        outbox: &mut Outbox,
    ) {
        self.target = target;
        let requirements = Requirements {
            target,
            ..Requirements::default()
        };
        outbox.run(CheckStructure(opened.clone(), requirements));
    }

    /// Worst first.
    pub fn all(&self) -> &Arc<[Problem]> {
        &self.all
    }

    pub fn has_checked_structure(&self) -> bool {
        self.of_structure.is_some()
    }

    pub fn has_started_scan(&self) -> bool {
        self.scan.is_some()
    }

    /// The share of the weights that has been scanned, while that goes on.
    pub fn scan_progress(&self) -> Option<f64> {
        match self.scan {
            Some(Scan::Running(share)) => Some(share),
            _ => None,
        }
    }

    pub(super) fn scan_weights(&mut self, opened: &Arc<OpenModel>, outbox: &mut Outbox) {
        self.scan = Some(Scan::Running(0.0));
        outbox.run(ScanWeights(opened.clone()));
    }

    pub(super) fn receive(&mut self, result: &mut JobResult, of_shapes: &Arc<[Problem]>) {
        if !Arc::ptr_eq(&self.of_shapes, of_shapes) {
            self.of_shapes = of_shapes.clone();
            self.gather();
        }
        if let Some(verdict) = result.take() {
            self.of_structure = Some(verdict);
            self.gather();
        }
        if let Some(scan) = result.take() {
            self.scan = Some(scan);
            if self.scan_progress().is_none() {
                self.gather();
            }
        }
    }

    pub(super) fn set_of_run(&mut self, problems: Arc<[Problem]>) {
        if self.of_run.is_empty() && problems.is_empty() {
            return;
        }
        self.of_run = problems;
        self.gather();
    }

    fn gather(&mut self) {
        let mut all = match &self.of_structure {
            Some(verdict) => verdict.with_shape_problems(&self.of_shapes),
            None => self.of_shapes.to_vec(),
        };
        all.extend_from_slice(&self.of_run);
        if let Some(Scan::Finished(problems)) = &self.scan {
            all.extend_from_slice(problems);
        }
        all.sort_by_key(Problem::severity);
        self.all = all.into();
    }
}

struct CheckStructure(Arc<OpenModel>, Requirements);

impl Job for CheckStructure {
    type Output = Verdict;
    const CAN_WAIT: bool = true;

    fn perform(self, _: &Worker<'_, Verdict>) -> Option<Verdict> {
        Some(Verdict::of(self.0.model(), &self.1, self.0.ensembles()))
    }
}

struct ScanWeights(Arc<OpenModel>);

enum Scan {
    Running(f64),
    Finished(Vec<Problem>),
}

impl Job for ScanWeights {
    type Output = Scan;
    const CAN_WAIT: bool = true;

    fn perform(self, worker: &Worker<'_, Scan>) -> Option<Scan> {
        check::weights(self.0.model(), &|share| worker.report(Scan::Running(share)))
            .map(Scan::Finished)
    }
}
