//! `onnxtui draw`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;

use super::Run;
use crate::api::draw::{Diagram, DrawOptions};
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output::{self, json};
use crate::app::cli::writing::{clean_up_on_signals, with_advice};
use crate::app::model_file::source_name;
use crate::base::text::{counted, printable};
use crate::inspect::drawing::{dot, svg};
use crate::rewrite::write::{Export, Mark, export};

/// Draw the data flow as text, SVG or DOT
#[derive(Args)]
pub struct Draw {
    #[command(flatten)]
    model: ModelArgs,
    /// Draw only this scope, as in encoder/layer.0, or a subgraph or function by its path
    #[arg(long, value_name = "PATH")]
    scope: Option<String>,
    /// Make each scope this many levels down one box [default: the main parts, with repeats folded]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    depth: Option<u32>,
    /// Also draw the plumbing: constants and shape arithmetic
    #[arg(long)]
    all: bool,
    /// The file to write: .svg, .dot or .txt
    #[arg(short, long, value_name = "FILE", conflicts_with = "json")]
    output: Option<PathBuf>,
    /// Overwrite it even if it is not an earlier drawing
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy)]
enum Form {
    Text,
    Svg,
    Dot,
}

impl Form {
    fn of(path: &Path) -> Result<Self> {
        Ok(
            match path
                .extension()
                .map(|extension| extension.to_string_lossy().to_lowercase())
                .as_deref()
            {
                Some("txt") => Self::Text,
                Some("svg") => Self::Svg,
                Some("dot" | "gv") => Self::Dot,
                _ => bail!(
                    "{}: the name must end in .svg, .dot or .txt",
                    path.display()
                ),
            },
        )
    }

    fn mark(self) -> Mark<'static> {
        match self {
            Self::Text => Mark::None,
            Self::Svg => Mark::Start(svg::SIGNATURE.as_bytes()),
            Self::Dot => Mark::Start(dot::SIGNATURE.as_bytes()),
        }
    }

    fn write(self, out: &mut dyn Write, diagram: &Diagram<'_>) -> io::Result<()> {
        match self {
            Self::Svg => diagram.write_svg(out),
            Self::Dot => diagram.write_dot(out),
            Self::Text => diagram.write_text(out),
        }
    }
}

impl Run for Draw {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let form = self.output.as_deref().map_or(Ok(Form::Text), Form::of)?;
        let model = self.model.load()?;
        let options = DrawOptions {
            scope: self.scope.clone(),
            depth: self.depth.map(|levels| levels as usize),
            all: self.all,
            wide: !matches!(form, Form::Text),
        };
        let diagram = model
            .draw(&options)
            .with_context(|| source_name(self.model.path()))?;
        match &self.output {
            Some(path) => {
                clean_up_on_signals()?;
                let file = Export {
                    path,
                    mark: form.mark(),
                    overwrite: self.force,
                    also_read: &[],
                };
                export(model, file, |out| Ok(form.write(out, &diagram)?))
                    .map_err(with_advice)
                    .with_context(|| path.display().to_string())?;
                let name = printable(&path.display().to_string()).into_owned();
                writeln!(
                    out,
                    "wrote {name}: {}",
                    counted(diagram.edges().len(), "edge")
                )?;
            }
            None if self.model.json => {
                write!(out, "{{\"boxes\":")?;
                json::list(out, diagram.boxes())?;
                write!(out, ",\"edges\":")?;
                json::list(out, diagram.edges())?;
                writeln!(out, "}}")?;
            }
            None => form.write(out, &diagram)?,
        }
        out.flush()?;
        output::say_shape_problems(model);
        Ok(ExitCode::SUCCESS)
    }
}
