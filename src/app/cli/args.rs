//! The arguments that several commands share.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use crate::app::model_file::ModelFile;
use crate::app::rows::Hints;
use crate::base::error::Result;
use crate::base::external::ExternalData;
use crate::loader::LoadedModel;
use crate::rewrite::SaveOptions;
use crate::shape::{Overrides, parse_shape};
use crate::trees::predict::number::Decimal;

#[derive(Args, Clone)]
pub struct ModelArgs {
    /// The model file, or - for standard input
    #[arg(required = true)]
    model: Option<PathBuf>,
    /// Set a named axis everywhere, to a number, a name or an expression
    #[arg(long, value_name = "NAME=SIZE", value_parser = assignment)]
    axis: Vec<(String, String)>,
    /// Replace one input's whole shape, as in x=[2,n,384] or x=2x7x384
    #[arg(long, value_name = "INPUT=DIMS", value_parser = assignment)]
    shape: Vec<(String, String)>,
    /// Read no file but the model
    #[arg(long)]
    no_external_data: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// Names are free text, so the last `=` splits.
fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.rsplit_once('=')
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or("expected a name, then = and a size")
}

impl ModelArgs {
    pub fn path(&self) -> &Path {
        self.model.as_deref().unwrap_or(Path::new("-"))
    }

    /// Writes `report` as JSON if that is asked for, and else its text.
    pub fn print(
        &self,
        out: &mut dyn Write,
        report: &impl serde::Serialize,
        text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.json {
            super::output::json::line(out, report)
        } else {
            text(out)
        }
    }

    /// The model lives until the process ends, which frees it faster than dropping would.
    pub fn load(&self) -> Result<&'static LoadedModel> {
        Ok(Box::leak(self.file().load(&|_| {})?.into()))
    }

    pub fn file(&self) -> ModelFile {
        let overrides = self
            .axis
            .iter()
            .fold(Overrides::new(), |overrides, (name, size)| {
                overrides.axis(name, size.as_str())
            });
        let overrides = self
            .shape
            .iter()
            .fold(overrides, |overrides, (name, dims)| {
                overrides.shape(name, parse_shape(dims))
            });
        let external_data = if self.no_external_data {
            ExternalData::Refuse
        } else {
            ExternalData::Allow
        };
        ModelFile {
            path: self.path().into(),
            overrides,
            external_data,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum DecimalMark {
    Point,
    Comma,
}

#[derive(Args)]
pub struct CsvArgs {
    /// The rows start with a header [default: found from the file]
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The rows have no header
    #[arg(long)]
    no_header: bool,
    /// The mark before the decimals in the rows [default: found from the file]
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
}

impl CsvArgs {
    pub fn hints(&self) -> Hints {
        let decimal = self.decimal.map(|mark| {
            if matches!(mark, DecimalMark::Point) {
                Decimal::Point
            } else {
                Decimal::Comma
            }
        });
        Hints {
            header: (self.header || self.no_header).then_some(self.header),
            decimal,
        }
    }
}

#[derive(Args)]
pub struct RowsArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// A CSV file, or - for standard input, which is the default
    pub rows: Option<PathBuf>,
    /// One row, as in 5.1,3.5,,0.2; may be repeated
    #[arg(
        long,
        value_name = "VALUES",
        allow_hyphen_values = true,
        conflicts_with = "rows"
    )]
    pub row: Vec<String>,
    /// The number of threads [default: all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    #[command(flatten)]
    pub csv: CsvArgs,
}

#[derive(Args)]
pub struct OutputArgs {
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Overwrite it if it exists
    #[arg(long)]
    pub force: bool,
    /// Declare the inferred shape of every value
    #[arg(long)]
    pub all_shapes: bool,
    /// Put the weights in FILE.data, as happens anyway past 2 GiB
    #[arg(long)]
    pub external_data: bool,
    /// Bring external data inside, so that the model is one file
    #[arg(long, conflicts_with = "external_data")]
    pub single_file: bool,
}

impl OutputArgs {
    /// The command reads the files `also_read` besides the model.
    pub fn options(&self, also_read: Vec<PathBuf>) -> SaveOptions {
        SaveOptions::new()
            .overwrite(self.force)
            .all_shapes(self.all_shapes)
            .external_data(self.external_data)
            .single_file(self.single_file)
            .protecting(also_read)
    }
}
