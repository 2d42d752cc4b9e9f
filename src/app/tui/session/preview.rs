//! Shows the effect of an axis edit within a frame, on a model whose inference takes longer.

use std::sync::Arc;

use super::OpenModel;
use crate::app::tui::runtime::{Job, Worker};
use crate::shape::dim::Substitution;
use crate::shape::{Overrides, ShapeView, Shapes};

/// With fewer nodes, inference itself is that quick.
const MIN_NODES: usize = 4000;

/// Shapes as the screen has them.
#[derive(Clone)]
pub struct ShownShapes {
    pub shapes: Arc<Shapes>,
    pub substitution: Option<Arc<Substitution>>,
}

impl ShownShapes {
    pub fn view(&self) -> ShapeView<'_> {
        self.shapes
            .view(None)
            .substituted(self.substitution.as_deref())
    }
}

impl From<Arc<Shapes>> for ShownShapes {
    fn from(shapes: Arc<Shapes>) -> Self {
        Self {
            shapes,
            substitution: None,
        }
    }
}

pub struct PreviewShapes {
    opened: Arc<OpenModel>,
    overrides: Overrides,
    before: ShownShapes,
}

pub struct ShapePreview {
    pub overrides: Overrides,
    pub shown: ShownShapes,
    pub changed: Vec<bool>,
}

impl PreviewShapes {
    pub fn if_worthwhile(
        opened: &Arc<OpenModel>,
        overrides: &Overrides,
        before: ShownShapes,
    ) -> Option<Self> {
        (opened.totals().nodes >= MIN_NODES).then(|| Self {
            opened: opened.clone(),
            overrides: overrides.clone(),
            before,
        })
    }
}

impl Job for PreviewShapes {
    type Output = ShapePreview;

    fn perform(self, _: &Worker<'_, ShapePreview>) -> Option<ShapePreview> {
        let model = self.opened.model();
        let free = model.free_shapes();
        let substitution = model
            .inference()
            .preview_sizes(model, free.table(), &self.overrides)?;
        let shown = ShownShapes {
            shapes: free.clone(),
            substitution: Some(substitution.into()),
        };
        Some(ShapePreview {
            changed: shown.view().changed_since(self.before.view()),
            overrides: self.overrides,
            shown,
        })
    }
}
