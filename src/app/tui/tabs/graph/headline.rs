//! The line that says what kind of network it is, worked out once the first shapes are there.

use std::sync::Arc;

use crate::app::tui::component::Context;
use crate::app::tui::runtime::{Job, JobResult, Worker};
use crate::app::tui::session::OpenModel;
use crate::inspect::overview;
use crate::shape::Shapes;

#[derive(Default)]
pub struct Headline {
    has_asked: bool,
    facts: Vec<String>,
}

impl Headline {
    pub fn facts(&self) -> &[String] {
        &self.facts
    }

    pub fn refresh(&mut self, cx: &mut Context<'_>) {
        if !self.has_asked
            && let Some(shapes) = cx.session().shapes().inferred()
        {
            self.has_asked = true;
            cx.run(Describe {
                opened: cx.session().opened().clone(),
                shapes: shapes.clone(),
            });
        }
    }

    pub fn receive(&mut self, result: &mut JobResult) {
        if let Some(Described(facts)) = result.take() {
            self.facts = facts;
        }
    }
}

struct Describe {
    opened: Arc<OpenModel>,
    shapes: Arc<Shapes>,
}

struct Described(Vec<String>);

impl Job for Describe {
    type Output = Described;
    const CAN_WAIT: bool = true;

    fn perform(self, _: &Worker<'_, Described>) -> Option<Described> {
        let (model, structure) = (self.opened.model(), self.opened.structure());
        let facts = overview::describe(model, structure, &self.shapes);
        Some(Described(facts))
    }
}
