//! The line that says what kind of network it is, worked out once the first shapes are there.

use std::sync::Arc;

use crate::app::tui::component::Context;
use crate::app::tui::runtime::{Job, News, Worker};
use crate::app::tui::session::Opened;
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
        if let Some(shapes) = cx.session().shapes().inferred().filter(|_| !self.has_asked) {
            self.has_asked = true;
            cx.run(Describe {
                opened: cx.session().opened().clone(),
                shapes: shapes.clone(),
            });
        }
    }

    pub fn receive(&mut self, news: &mut News) {
        if let Some(Described(facts)) = news.take() {
            self.facts = facts;
        }
    }
}

struct Describe {
    opened: Arc<Opened>,
    shapes: Arc<Shapes>,
}

struct Described(Vec<String>);

impl Job for Describe {
    type News = Described;

    fn perform(self, _: &Worker<'_, Described>) -> Option<Described> {
        Some(Described(overview::describe(
            self.opened.model(),
            self.opened.structure(),
            &self.shapes,
        )))
    }
}
