//! Takes in what the workers have finished.

use super::Options;
use super::findings::Scan;
use super::jobs::Done;
use super::layout::Pane;
use super::prediction::Prediction;
use super::state::Explorer;

impl Explorer {
    pub fn done(&mut self, done: Done, options: &Options) {
        match done {
            #[cfg(test)]
            Done::Gated(..) => {}
            Done::Inferred(inferred) => {
                for call in inferred.shapes.calls() {
                    self.calls.entry(call.function()).or_insert(call.id);
                }
                self.inferred = Some(inferred);
                self.gather_findings();
                self.request_costs();
            }
            Done::Dependents(axis, dependents) => self.axes.dependents = Some((axis, dependents)),
            Done::Found(query, hits) => self.found(query, hits),
            Done::Regrouped(outline) => {
                self.tree.regroup(outline, self.height(Pane::Tree));
                self.gather_findings();
                self.request_costs();
            }
            Done::Checked(problems) => {
                self.findings.structural = problems;
                self.gather_findings();
            }
            Done::Scanned(scan @ Scan::Running(_)) => self.findings.scan = scan,
            Done::Scanned(scan) => {
                self.findings.scan = scan;
                self.gather_findings();
            }
            Done::Costed(costs) => self.costs = Some(costs),
            Done::Surveyed(choice, news) => self.surveyed(choice, news),
            Done::Grid(window, cells) => self.weights.cells = Some((window, cells)),
            Done::Inspected(inspection) => self.inspection = Some(inspection),
            Done::Prepared(predictor) => {
                let former = self.former_prediction.take();
                self.prediction =
                    Some(predictor.map(|predictor| Prediction::new(predictor, options, former)));
                if options.rows.is_some() && self.epoch == 0 {
                    self.focus_on(Pane::Inputs);
                }
            }
            Done::Editing(done) => self.editing_done(done),
            Done::Comparing(share) => {
                self.comparing.progress = self.comparing.progress.and(Some(share));
            }
            Done::Compared(answer) => self.comparing.take(answer),
            Done::Reloaded(path, loaded) => self.reloaded(&path, loaded),
            Done::Prediction(done) => self.with_prediction(|prediction| prediction.done(done)),
        }
    }
}
