//! `onnxtui nodes`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;
use crate::ir::WalkEvent;

/// List each node, then its subgraphs
#[derive(Args)]
pub struct Nodes {
    #[command(flatten)]
    model: ModelArgs,
    /// Do not enter subgraphs
    #[arg(long)]
    top_level: bool,
    /// Walk each graph from its last node to its first
    #[arg(long)]
    reverse: bool,
    /// Also list the bodies of local functions
    #[arg(long)]
    functions: bool,
}

impl Run for Nodes {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.load()?;
        let roots = model
            .roots()
            .filter(|root| self.functions || root.is_main());
        let walks = roots.map(|root| root.walk().enter_if(|_| !self.top_level));
        let events = walks.flat_map(|walk| if self.reverse { walk.reversed() } else { walk });
        if self.model.json {
            output::json::list(
                out,
                events.filter_map(|event| {
                    if let WalkEvent::Node(node) = event {
                        Some(node)
                    } else {
                        None
                    }
                }),
            )?;
        } else {
            output::nodes::walk_text(out, events)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
