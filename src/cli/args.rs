//! The arguments.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::error::Result;
use crate::external::ExternalData;
use crate::loader::{LoadedModel, Loader};
use crate::predict::number::Decimal;
use crate::rows::Hints;
use crate::shape::{Overrides, parse_shape};
use crate::source::Source;

const EXAMPLES: &str = "\
Examples:
  onnxtui model.onnx                             explore it; ? shows the keys
  onnxtui values model.onnx --axis batch=4       every shape at that size
  onnxtui find model.onnx 'op:Conv layer3'       search
  onnxtui predict forest.onnx rows.csv           run a tree ensemble";

/// A terminal explorer for ONNX models.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, arg_required_else_help = true, after_help = EXAMPLES)]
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
    text.rsplit_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected a name, then = and a size")
}

impl ModelArgs {
    pub fn path(&self) -> &Path {
        self.model.as_deref().unwrap_or(Path::new("-"))
    }

    pub fn reads_stdin(&self) -> bool {
        self.path() == Path::new("-")
    }

    pub fn load(&self) -> Result<LoadedModel> {
        self.load_reporting(&|_| {})
    }

    pub fn load_reporting(&self, progress: &dyn Fn(f64)) -> Result<LoadedModel> {
        let overrides =
            self.axis.iter().fold(Overrides::new(), |overrides, (name, size)| overrides.axis(name, size.as_str()));
        let overrides =
            self.shape.iter().fold(overrides, |overrides, (name, dims)| overrides.shape(name, parse_shape(dims)));
        let loader = Loader::new().overrides(overrides).external_data(if self.no_external_data {
            ExternalData::Refuse
        } else {
            ExternalData::Allow
        });
        if self.reads_stdin() {
            return Source::from_stream(std::io::stdin())
                .and_then(|source| loader.load(source, None, progress))
                .map_err(|error| error.at("standard input"));
        }
        loader.load_path_reporting(self.path(), progress)
    }
}

#[derive(Args)]
pub struct ExploreArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// Load rows into the prediction pane from this CSV file
    #[arg(long, value_name = "FILE")]
    pub rows: Option<PathBuf>,
    /// Compute contributions against the rows of this CSV file
    #[arg(long, value_name = "FILE")]
    pub background: Option<PathBuf>,
    #[command(flatten)]
    pub csv: CsvArgs,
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
        let decimal =
            self.decimal.map(|mark| if matches!(mark, DecimalMark::Point) { Decimal::Point } else { Decimal::Comma });
        Hints { header: (self.header || self.no_header).then_some(self.header), decimal }
    }
}

#[derive(Args)]
pub struct PredictArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// A CSV file, or - for standard input, which is the default
    pub rows: Option<PathBuf>,
    /// One row, as in 5.1,3.5,,0.2; may be repeated
    #[arg(long, value_name = "VALUES", allow_hyphen_values = true, conflicts_with = "rows")]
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
