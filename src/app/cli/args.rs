//! The arguments.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::edit_args::EditArgs;
use crate::app::model_file::ModelFile;
use crate::app::rows::Hints;
use crate::base::error::Result;
use crate::base::external::ExternalData;
use crate::loader::LoadedModel;
use crate::shape::{Overrides, parse_shape};
use crate::trees::predict::number::Decimal;

pub const EXAMPLES: &str = "\
Examples:
  onnxtui model.onnx                         explore it; ? shows the keys
  onnxtui model.onnx other.onnx              compare the two
  onnxtui models/                            choose among a folder's models
  onnxtui values model.onnx --axis batch=4   every shape at that size
  onnxtui find model.onnx 'op:Conv layer3'   search
  onnxtui predict forest.onnx rows.csv       run a tree ensemble
  onnxtui save model.onnx --axis batch=1 -o fixed.onnx";

/// A terminal explorer for ONNX models.
#[derive(Parser)]
#[command(name = "onnxtui", version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub explore: ExploreArgs,
}

#[derive(Subcommand)]
pub enum Command {
    /// Summarise a model, without reading its weights
    Info(ModelArgs),
    /// List each node, then its subgraphs
    Nodes(NodesArgs),
    /// List every value with its kind, type and inferred shape
    Values(ValuesArgs),
    /// Search node names, operators and value names, best match first
    Find(FindArgs),
    /// Show a weight's statistics and first elements
    Tensor(TensorArgs),
    /// Count parameters, bytes and multiply-accumulates, by scope and by operator
    Cost(CostArgs),
    /// List problems; exits 1 if one is an error
    Check(ModelArgs),
    /// Run a tree-ensemble model on rows of input
    Predict(PredictArgs),
    /// Show each tree's decision path, and each feature's contribution
    Explain(ExplainArgs),
    /// Show what differs between two models; exits 1 if anything does
    Diff(DiffArgs),
    /// Write the part between some values as a model of its own
    Extract(ExtractArgs),
    /// Write the model with its overrides and edits applied
    Save(SaveArgs),
    /// Print a script that completes arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, for `man -l -`
    Man,
}

#[derive(Args)]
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

    /// The model lives until the process ends, which frees it faster than dropping would.
    pub fn load(&self) -> Result<&'static LoadedModel> {
        Ok(Box::leak(self.request().load(&|_| {})?.into()))
    }

    pub fn request(&self) -> ModelFile {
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

#[derive(Args)]
pub struct ExploreArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// A second model, to compare it with
    pub other: Option<PathBuf>,
    /// Load rows into the prediction pane from this CSV file
    #[arg(long, value_name = "FILE")]
    pub rows: Option<PathBuf>,
    /// Compute contributions against the rows of this CSV file
    #[arg(long, value_name = "FILE")]
    pub background: Option<PathBuf>,
    #[command(flatten)]
    pub csv: CsvArgs,
    /// Draw with ASCII characters only
    #[arg(long)]
    pub ascii: bool,
    /// Leave the mouse to the terminal, for selecting text
    #[arg(long)]
    pub no_mouse: bool,
}

#[derive(Args)]
pub struct NodesArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// Do not enter subgraphs
    #[arg(long)]
    pub top_level: bool,
    /// Walk each graph from its last node to its first
    #[arg(long)]
    pub reverse: bool,
    /// Also list the bodies of local functions
    #[arg(long)]
    pub functions: bool,
}

#[derive(Args)]
pub struct ValuesArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// Also list the values of local functions, once for each call
    #[arg(long)]
    pub functions: bool,
}

#[derive(Args)]
pub struct FindArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// Fuzzy words, 'exact words, op:Type filters, or an onnxruntime error message
    pub query: String,
}

#[derive(Args)]
pub struct TensorArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// An initializer's name, or that of a Constant's output
    pub name: String,
    /// The graph to look in, as `values` prints it, if several have this name
    #[arg(long, value_name = "PATH")]
    pub graph: Option<String>,
    /// How many elements to print; --npy gives them all
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u64).range(..=1 << 24))]
    pub limit: u64,
    /// Also write the tensor to this file, for numpy.load
    #[arg(long, value_name = "FILE")]
    pub npy: Option<PathBuf>,
}

#[derive(Args)]
pub struct CostArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// How many levels of name scopes to list
    #[arg(long, value_name = "N", default_value_t = 2)]
    pub depth: usize,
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
pub struct PredictArgs {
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
pub struct ExplainArgs {
    #[command(flatten)]
    pub predict: PredictArgs,
    /// Compute contributions against the rows of this CSV file
    #[arg(long, value_name = "ROWS")]
    pub background: Option<PathBuf>,
}

#[derive(Args)]
pub struct DiffArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// The model to compare it with
    pub other: PathBuf,
    /// List every change, not only the first ten of each kind
    #[arg(long)]
    pub all: bool,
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
}

#[derive(Args)]
pub struct ExtractArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// A value that becomes an input; may be repeated
    #[arg(long, value_name = "VALUE")]
    pub from: Vec<String>,
    /// A value that becomes an output; may be repeated
    #[arg(long, value_name = "VALUE", required_unless_present = "graph")]
    pub to: Vec<String>,
    /// The subgraph that the values are in, as `values` prints it; without --to, all of it
    #[arg(long, value_name = "PATH")]
    pub graph: Option<String>,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Args)]
pub struct SaveArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub edits: EditArgs,
}
