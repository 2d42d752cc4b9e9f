//! What the attributes pane must read or work out before it can show it.

use std::sync::Arc;

use crate::app::tui::runtime::{Job, Worker};
use crate::app::tui::session::{OpenModel, Session};
use crate::base::error::Result;
use crate::inspect::outline::Subject;
use crate::ir::{AttributeValue, Node, TensorId};
use crate::trees::ensemble::{Ensemble, Summary};
use crate::weights::Element;

const PREVIEW_ELEMENTS: u64 = 4096;
const PREVIEW_TENSORS: usize = 16;

pub struct Inspection {
    pub subject: Subject,
    pub previews: Vec<Preview>,
    pub ensemble: Option<Result<Summary>>,
}

/// The first elements of a tensor.
pub struct Preview {
    pub tensor: TensorId,
    pub elements: Result<Vec<Element>>,
}

pub struct Inspect {
    opened: Arc<OpenModel>,
    subject: Subject,
}

impl Inspect {
    /// `None` if there is nothing to read.
    pub fn of(subject: Subject, session: &Session) -> Option<Self> {
        let has_data = match subject {
            Subject::Node(node) => session.model().node(node).attributes().len() > 0,
            Subject::Value(value) => session.model().value(value).tensor().is_some(),
        };
        has_data.then(|| Self {
            opened: session.opened().clone(),
            subject,
        })
    }
}

fn tensors_of(node: Node<'_>) -> Vec<TensorId> {
    let mut tensors = Vec::new();
    for attribute in node.attributes() {
        match attribute.value() {
            AttributeValue::Tensor(id) => tensors.push(id),
            AttributeValue::Tensors(ids) => tensors.extend(ids),
            _ => {}
        }
    }
    tensors
}

impl Job for Inspect {
    type Output = Inspection;

    fn perform(self, _: &Worker<'_, Inspection>) -> Option<Inspection> {
        let model = self.opened.model();
        let mut ensemble = None;
        let mut tensors = Vec::new();
        match self.subject {
            Subject::Value(value) => {
                tensors.extend(model.value(value).tensor().map(|tensor| tensor.id()))
            }
            Subject::Node(node) if Ensemble::is_one(model.node(node)) => {
                let lowered = self.opened.ensembles().get(model.node(node));
                ensemble = Some(lowered.map(|ensemble| ensemble.forest.summary()));
            }
            Subject::Node(node) => tensors = tensors_of(model.node(node)),
        }
        let preview = |tensor| Preview {
            tensor,
            elements: model.tensor(tensor).elements(0..PREVIEW_ELEMENTS),
        };
        tensors.truncate(PREVIEW_TENSORS);
        Some(Inspection {
            subject: self.subject,
            previews: tensors.into_iter().map(preview).collect(),
            ensemble,
        })
    }
}
