//! The samples of a folder or a file of texts. Each is read only when its turn comes.

use std::path::{Path, PathBuf};

use super::Inputs;
use super::files::{self, Kind};
use super::labels::Labels;
use super::text::Tokenizer;
use crate::base::error::{Error, Result};
use crate::base::text::grouped;
use crate::ir::Model;

const MAX_SAMPLES: usize = 100_000;
const MAX_TEXT_FILE_BYTES: u64 = 64 << 20;

enum Sample {
    File(PathBuf),
    Line { number: usize, text: String },
}

/// What the user has given, as one sample or many.
pub struct Samples {
    /// What all samples have in common.
    shared: Inputs,
    /// The folder or the file that holds the list.
    origin: Option<PathBuf>,
    list: Vec<Sample>,
    pub tokenizer: Option<Tokenizer>,
    pub labels: Option<Labels>,
}

impl Samples {
    pub fn open(inputs: &Inputs, model: &Model) -> Result<Self> {
        let holds_samples = |path: &PathBuf| match Kind::of(path) {
            Kind::Folder => !files::is_test_data(path),
            kind => kind == Kind::Texts,
        };
        let mut shared = inputs.clone();
        let origins: Vec<_> = shared
            .bundles
            .extract_if(.., |path| holds_samples(path))
            .collect();
        let mut origins = origins.into_iter();
        let (origin, None) = (origins.next(), origins.next()) else {
            return Err(Error::input("give only one folder or file of samples"));
        };
        let list = match &origin {
            Some(path) => list(path).map_err(|error| error.at(path.display()))?,
            None => Vec::new(),
        };
        let has_lines = matches!(list.first(), Some(Sample::Line { .. }));
        if has_lines && inputs.text.is_some() {
            return Err(Error::input("give a text or a file of texts, not both"));
        }
        let path = match &inputs.tokenizer {
            None if has_lines || inputs.text.is_some() => Some(Tokenizer::path_near(model)?),
            path => path.clone(),
        };
        let tokenizer = path.as_deref().map(Tokenizer::open).transpose()?;
        if let Some((tokenizer, text)) = tokenizer.as_ref().zip(inputs.text.as_ref()) {
            shared.tokens = Some(tokenizer.encode(text)?);
        }
        let labels = match &inputs.labels {
            Some(path) => Some(Labels::read(path).map_err(|error| error.at(path.display()))?),
            None => Labels::in_metadata(model),
        };
        Ok(Self {
            labels,
            shared,
            origin,
            list,
            tokenizer,
        })
    }

    /// Whether any input is real.
    pub fn are_given(&self) -> bool {
        let Inputs {
            arrays,
            assignments,
            bundles,
            text,
            ..
        } = &self.shared;
        !(self.list.is_empty()
            && arrays.is_empty()
            && assignments.is_empty()
            && bundles.is_empty()
            && text.is_none())
    }

    pub fn count(&self) -> usize {
        self.list.len().max(1)
    }

    /// `None` if there is no list.
    pub fn name(&self, index: usize) -> Option<String> {
        Some(match self.list.get(index)? {
            Sample::File(path) => path.display().to_string(),
            Sample::Line { number, .. } => {
                format!("line {number} of {}", self.origin.as_ref()?.display())
            }
        })
    }

    /// Names the sample in an error that does not.
    pub fn blame(&self, index: usize, error: Error) -> Error {
        match self.name(index) {
            Some(name) if !error.to_string().contains(&name) => error.at(name),
            _ => error,
        }
    }

    /// What is made up differs from one sample to the next.
    pub fn inputs(&self, index: usize) -> Result<Inputs> {
        let mut inputs = self.shared.clone();
        inputs.seed = inputs.seed.wrapping_add(index as u64);
        match (self.list.get(index), &self.tokenizer) {
            (Some(Sample::File(path)), _) => inputs.bundles.push(path.clone()),
            (Some(Sample::Line { text, .. }), Some(tokenizer)) => {
                let tokens = tokenizer.encode(text);
                inputs.tokens = Some(tokens.map_err(|error| self.blame(index, error))?);
            }
            _ => {}
        }
        Ok(inputs)
    }
}

fn list(path: &Path) -> Result<Vec<Sample>> {
    let samples = if path.is_dir() {
        files_in(path)?
    } else {
        lines_in(path)?
    };
    if samples.len() > MAX_SAMPLES {
        let limit = grouped(MAX_SAMPLES);
        return Err(Error::limit(format!("it may hold {limit} samples at most")));
    }
    Ok(samples)
}

fn files_in(folder: &Path) -> Result<Vec<Sample>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        // macOS leaves a hidden `._NAME` beside each file that it copies.
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let path = entry.path();
        if !is_hidden && matches!(Kind::of(&path), Kind::Picture | Kind::Npy | Kind::Npz) {
            paths.push(path);
        }
        if paths.len() > MAX_SAMPLES {
            break;
        }
    }
    if paths.is_empty() {
        return Err(Error::input(
            "this folder has no PNG, JPEG, .npy or .npz file, and no file such as input_0.pb",
        ));
    }
    paths.sort();
    Ok(paths.into_iter().map(Sample::File).collect())
}

fn lines_in(file: &Path) -> Result<Vec<Sample>> {
    let bytes = files::read_whole(file, MAX_TEXT_FILE_BYTES)?;
    let lines = files::text_in(&bytes)?.lines().zip(1..);
    let lines = lines.filter(|(text, _)| !text.trim().is_empty());
    let samples: Vec<_> = lines
        .take(MAX_SAMPLES + 1)
        .map(|(text, number)| Sample::Line {
            number,
            text: text.into(),
        })
        .collect();
    if samples.is_empty() {
        return Err(Error::input("this file has no line of text"));
    }
    Ok(samples)
}
