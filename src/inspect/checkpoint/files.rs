//! Finds the files of a checkpoint, which may be in shards.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::error::{Error, Result};
use crate::base::source::Source;
use crate::formats::safetensors;
use crate::ir::{Model, Value};

const SUFFIX: &str = ".safetensors";
const INDEX_SUFFIX: &str = ".safetensors.index.json";

pub struct Checkpoint {
    shards: Vec<Model>,
    files: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Index {
    /// The file of each tensor.
    weight_map: BTreeMap<String, String>,
}

fn ends_with(path: &Path, suffix: &str) -> bool {
    path.as_os_str()
        .as_encoded_bytes()
        .ends_with(suffix.as_bytes())
}

fn files_in(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let entries = Path::new(".")
        .join(folder)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let paths = entries.map(|entry| folder.join(entry.file_name()));
    let found: BTreeSet<_> = paths.filter(|path| ends_with(path, suffix)).collect();
    found.into_iter().collect()
}

fn listed_in(index: &Path) -> Result<Vec<PathBuf>> {
    let read = || {
        let file = std::io::BufReader::new(std::fs::File::open(index)?);
        let Index { weight_map } =
            serde_json::from_reader(file).map_err(|error| Error::malformed(error.to_string()))?;
        let names: BTreeSet<_> = weight_map.into_values().collect();
        let beside = |name: String| {
            if Path::new(&name).file_name() == Some(name.as_ref()) {
                Ok(index.with_file_name(name))
            } else {
                Err(Error::malformed(format!(
                    "the shard \"{name}\" is not in the index's folder"
                )))
            }
        };
        names.into_iter().map(beside).collect::<Result<_>>()
    };
    read().map_err(|error| error.at(index.display()))
}

/// The names of all shards, if this one's is like `model-00001-of-00002.safetensors`.
fn numbered_like(shard: &Path) -> Option<Vec<PathBuf>> {
    let name = shard.file_name()?.to_str()?.strip_suffix(SUFFIX)?;
    let (rest, total) = name.rsplit_once("-of-")?;
    let (stem, number) = rest.rsplit_once('-')?;
    let count: u16 = total.parse().ok()?;
    if !(1..=count).contains(&number.parse().ok()?) {
        return None;
    }
    let width = number.len();
    let name = |number| format!("{stem}-{number:0width$}-of-{total}{SUFFIX}");
    let names = (1..=count).map(|number| shard.with_file_name(name(number)));
    Some(names.collect())
}

struct Layout {
    index: Option<PathBuf>,
    shards: Vec<PathBuf>,
}

impl Layout {
    fn listed_in(index: &Path) -> Result<Self> {
        Ok(Self {
            index: Some(index.into()),
            shards: listed_in(index)?,
        })
    }

    fn of(path: &Path) -> Result<Self> {
        if ends_with(path, INDEX_SUFFIX) {
            return Self::listed_in(path);
        }
        if !path.is_dir() {
            return Self::around(path);
        }
        if let [index] = &files_in(path, INDEX_SUFFIX)[..] {
            return Self::listed_in(index);
        }
        // A shard that is missing must not pass for weights that the checkpoint lacks.
        let mut shards = BTreeSet::new();
        for file in files_in(path, SUFFIX) {
            if !shards.contains(&file) {
                shards.extend(numbered_like(&file).unwrap_or(vec![file]));
            }
        }
        Ok(Self {
            index: None,
            shards: shards.into_iter().collect(),
        })
    }

    /// One shard stands for all that its index lists. An index that cannot be read may be that one.
    fn around(shard: &Path) -> Result<Self> {
        let mut failure = None;
        for index in files_in(shard.parent().unwrap_or(shard), INDEX_SUFFIX) {
            let is_it = |other: &PathBuf| other.file_name() == shard.file_name();
            match Self::listed_in(&index) {
                Ok(layout) if layout.shards.iter().any(is_it) => return Ok(layout),
                Ok(_) => {}
                Err(error) => failure = Some(error),
            }
        }
        if let Some(error) = failure {
            return Err(error);
        }
        Ok(Self {
            index: None,
            shards: numbered_like(shard).unwrap_or(vec![shard.into()]),
        })
    }

    fn files(self) -> Vec<PathBuf> {
        self.index.into_iter().chain(self.shards).collect()
    }
}

impl Checkpoint {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn is_at(path: &Path) -> bool {
        let has_its_header = || {
            path.is_file()
                && Source::open(path).is_ok_and(|source| safetensors::recognises(&source))
        };
        if path.is_dir() {
            [SUFFIX, INDEX_SUFFIX]
                .iter()
                .any(|suffix| !files_in(path, suffix).is_empty())
        } else {
            ends_with(path, SUFFIX) || ends_with(path, INDEX_SUFFIX) || has_its_header()
        }
    }

    /// It reads no weights.
    pub fn open(path: &Path) -> Result<Self> {
        let read = |shard: &PathBuf| {
            Source::open(shard)
                .and_then(safetensors::read)
                .map_err(|error| error.at(shard.display()))
        };
        let layout = Layout::of(path)?;
        Ok(Self {
            shards: layout.shards.iter().map(read).collect::<Result<_>>()?,
            files: layout.files(),
        })
    }

    /// Its index and its shards.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The same, for one that is not open yet.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn files_at(path: &Path) -> Vec<PathBuf> {
        Layout::of(path).map(Layout::files).unwrap_or_default()
    }

    pub(super) fn weights(&self) -> impl Iterator<Item = Value<'_>> {
        self.shards
            .iter()
            .flat_map(|shard| shard.main_graph().initializers())
    }
}
