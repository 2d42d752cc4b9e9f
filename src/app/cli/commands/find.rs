//! `onnxtui find`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;
use crate::inspect::search::{Index, Target};
use crate::inspect::structure::Structure;

/// Search node names, operators and value names, best match first
#[derive(Args)]
pub struct Find {
    #[command(flatten)]
    model: ModelArgs,
    /// Fuzzy words, 'exact words, op:Type filters, or an onnxruntime error message
    query: String,
}

impl Run for Find {
    /// An input or an initializer has no node of its own, so its readers stand for it.
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.load()?;
        let mut nodes = Vec::new();
        for hit in Index::new(model, &Structure::of(model)).search(model, &self.query) {
            match hit.target {
                Target::Node(node) => nodes.push(model.node(node)),
                Target::Value(value) => {
                    nodes.extend(model.value(value).consumers().map(|(node, _)| node));
                }
            }
        }
        let mut listed = hashbrown::HashSet::new();
        nodes.retain(|node| listed.insert(node.id()));
        if self.model.json {
            output::nodes::json(out, nodes.iter().copied())
        } else {
            output::nodes::list_text(out, &nodes)
        }?;
        Ok(ExitCode::from(u8::from(nodes.is_empty())))
    }
}
