//! `onnxtui find`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;

/// Search node names, operators and value names, best match first
#[derive(Args)]
pub struct Find {
    #[command(flatten)]
    model: ModelArgs,
    /// Fuzzy words, 'exact words, op:Type filters, or an onnxruntime error message
    query: String,
}

impl Run for Find {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let nodes = self.model.load()?.find(&self.query);
        if self.model.json {
            output::json::list(out, nodes.iter())
        } else {
            output::nodes::list_text(out, &nodes)
        }?;
        Ok(ExitCode::from(u8::from(nodes.is_empty())))
    }
}
