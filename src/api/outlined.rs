//! What `tree` and `draw` share: a model's outline, with all that its captions need.

use crate::inspect::caption::{Aliases, Calls, Captions, Typing, read_scalars};
use crate::inspect::outline::{Grouping, Outline};
use crate::inspect::structure::Structure;
use crate::loader::LoadedModel;

pub struct Outlined<'m> {
    model: &'m LoadedModel,
    outline: Outline,
    aliases: Aliases,
    calls: Calls,
}

impl<'m> Outlined<'m> {
    pub fn new(model: &'m LoadedModel) -> Self {
        let structure = Structure::of(model);
        read_scalars(model, &structure.plumbing);
        let mut calls = Calls::default();
        calls.complete(model.shapes());
        Self {
            model,
            outline: Outline::new(model, structure.into(), Grouping::ByScope),
            aliases: Aliases::of(model.axes()),
            calls,
        }
    }

    pub fn captions(&self) -> Captions<'_> {
        Captions {
            model: self.model,
            outline: &self.outline,
            aliases: &self.aliases,
            typing: Typing {
                substitution: None,
                found: None,
                shapes: Some(self.model.shapes()),
                calls: &self.calls,
            },
        }
    }

    /// Lines that explain the aliases of the axes that are still free.
    pub fn legend(&self, columns: usize) -> Vec<String> {
        match self
            .aliases
            .legend(|name| !self.model.overrides().axes.contains_key(name))
            .as_str()
        {
            "" => Vec::new(),
            legend => crate::base::text::wrap(&format!("\n{legend}"), columns),
        }
    }
}
