//! The options of the commands that run a network.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::output;
use super::progress::Meter;
use crate::api::runtime::Runtime;
use crate::api::verify::Verification;
use crate::loader::LoadedModel;
use crate::rewrite::Edit;
use crate::run::SessionOptions;
use crate::run::conversion::Stage;
use crate::run::inputs::{ChannelOrder, Inputs, Normalize};

#[derive(Args, Clone, Default)]
pub struct InputArgs {
    /// One input: a PNG or JPEG picture, a .npy file, or a literal such as 7 or [[101,2023,102]]
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    input: Vec<(String, String)>,
    /// A picture, a .npy or .npz file, a folder of such samples, or a .txt file with a text on each line
    #[arg(long, value_name = "PATH")]
    inputs: Vec<PathBuf>,
    /// How a picture's bytes become floats: unit (the default), imagenet, signed, none, or M,M,M/S,S,S
    #[arg(long, value_name = "KIND", allow_hyphen_values = true)]
    normalize: Option<Normalize>,
    /// Feed a picture's channels as blue, green, red
    #[arg(long)]
    bgr: bool,
    /// A text, which becomes token ids with their mask
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    text: Option<String>,
    /// The tokenizer.json, if it is not beside the model or one folder up
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    /// The seed of the inputs that are made up
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The names of the classes: one on each line, or a config.json with id2label
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The execution provider, such as cuda; cpu by default
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// An option of that provider; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    provider_option: Vec<(String, String)>,
    /// A library of custom operators; may be repeated
    #[arg(long, value_name = "LIBRARY")]
    custom_ops: Vec<PathBuf>,
    /// The threads of one operator; one for each core by default
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Args)]
pub struct BudgetArgs {
    /// Exit with 1 if an output's signal-to-noise ratio is below this
    #[arg(long, value_name = "DB", allow_negative_numbers = true, value_parser = decibels)]
    pub min_sqnr: Option<f64>,
    /// Exit with 1 if the top class is the same in less than this share of answers, from 0 to 1
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub min_agreement: Option<f64>,
}

impl BudgetArgs {
    pub fn is_set(&self) -> bool {
        self.min_sqnr.is_some() || self.min_agreement.is_some()
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|number| (0.0..=1.0).contains(number));
    number.ok_or("expected a share from 0 to 1, such as 0.98")
}

pub fn decibels(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| !number.is_nan());
    number.ok_or("expected a number of decibels, such as 30")
}

/// A path or a text may hold a `=`, so the first one splits.
fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let parts = text
        .split_once('=')
        .ok_or("expected a name, then = and its value");
    parts.map(|(name, value)| (name.into(), value.into()))
}

impl InputArgs {
    pub fn request(&self) -> Inputs {
        let mut inputs = Inputs {
            assignments: self.input.clone(),
            bundles: self.inputs.clone(),
            text: self.text.clone(),
            tokenizer: self.tokenizer.clone(),
            labels: self.labels.clone(),
            seed: self.seed,
            ..Inputs::default()
        };
        inputs.preprocessing.normalize = self.normalize;
        if self.bgr {
            inputs.preprocessing.order = ChannelOrder::Bgr;
        }
        inputs
    }

    pub fn session(&self) -> SessionOptions {
        SessionOptions {
            provider: self.provider.clone(),
            provider_options: self.provider_option.clone(),
            custom_ops: self.custom_ops.clone(),
            threads: self.threads.map(usize::from),
        }
    }

    /// Does `work` with onnxruntime in a process of its own, and with a progress bar.
    pub fn with_runtime<T>(&self, work: impl FnOnce(Runtime<'_>) -> T) -> T {
        let session = self.session();
        let meter = Meter::of_shares();
        let (progress, stage) = (
            |share| meter.reach(share),
            |stage: Stage| meter.begin(stage.to_string()),
        );
        work(
            Runtime::isolated()
                .progress(&progress)
                .stages(&stage)
                .session(&session),
        )
    }
}

#[derive(Args)]
#[command(next_help_heading = "Verifying")]
pub struct VerifyArgs {
    /// Run the model before and after in onnxruntime. If an output differs, write nothing and exit with 1
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    pub inputs: InputArgs,
}

impl VerifyArgs {
    /// The remarks on a model that may be written. `None` if it may not, which has been said.
    pub fn judge(&self, models: [&LoadedModel; 2], edits: &[Edit]) -> Result<Option<Vec<String>>> {
        let inputs = self.inputs.request();
        if !self.verify {
            let is_plain =
                inputs == Inputs::default() && self.inputs.session() == SessionOptions::default();
            ensure!(
                is_plain,
                "inputs are only for --verify, and so are the options of a session"
            );
            return Ok(Some(Vec::new()));
        }
        match self
            .inputs
            .with_runtime(|runtime| runtime.verify(models[0], models[1], edits, &inputs))?
        {
            Verification::Agrees { remarks } => Ok(Some(remarks)),
            Verification::Differs { cause, details } => {
                details.iter().for_each(output::say);
                output::say(format!("nothing is written, since {cause}"));
                Ok(None)
            }
        }
    }
}
