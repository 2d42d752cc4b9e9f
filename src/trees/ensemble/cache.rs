//! Lowers each of a model's ensembles once, for all who ask.

use std::sync::{Arc, Mutex, PoisonError};

use hashbrown::HashMap;

use super::Ensemble;
use crate::base::error::Result;
use crate::ir::{Node, NodeId};

/// The lowered ensembles of one model.
#[derive(Default)]
pub struct Ensembles(Mutex<HashMap<NodeId, Result<Arc<Ensemble>>>>);

impl Ensembles {
    pub fn get(&self, node: Node<'_>) -> Result<Arc<Ensemble>> {
        let mut lowered = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        lowered
            .entry(node.id())
            .or_insert_with(|| Ensemble::new(node).map(Arc::new))
            .clone()
    }
}
