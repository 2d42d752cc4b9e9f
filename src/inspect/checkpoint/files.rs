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
        let beside = |name: String| match Path::new(&name).file_name() == Some(name.as_ref()) {
            true => Ok(index.with_file_name(name)),
            false => Err(Error::malformed(format!(
                "the shard \"{name}\" is not in the index's folder"
            ))),
        };
        names.into_iter().map(beside).collect::<Result<_>>()
    };
    read().map_err(|error| error.at(index.display()))
}

/// One shard stands for all that its index lists.
fn shards(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_dir() {
        return match &files_in(path, INDEX_SUFFIX)[..] {
            [index] => listed_in(index),
            _ => Ok(files_in(path, SUFFIX)),
        };
    }
    if ends_with(path, INDEX_SUFFIX) {
        return listed_in(path);
    }
    let indices = files_in(path.parent().unwrap_or(path), INDEX_SUFFIX);
    let mut sets = indices.iter().filter_map(|index| listed_in(index).ok());
    Ok(sets
        .find(|set| set.iter().any(|shard| shard == path))
        .unwrap_or(vec![path.into()]))
}

impl Checkpoint {
    pub fn is_at(path: &Path) -> bool {
        let has_its_header = || {
            path.is_file()
                && Source::open(path).is_ok_and(|source| safetensors::recognises(&source))
        };
        match path.is_dir() {
            true => !files_in(path, SUFFIX).is_empty(),
            false => ends_with(path, SUFFIX) || ends_with(path, INDEX_SUFFIX) || has_its_header(),
        }
    }

    /// It reads no weights.
    pub fn open(path: &Path) -> Result<Self> {
        let read = |shard: &PathBuf| {
            Source::open(shard)
                .and_then(safetensors::read)
                .map_err(|error| error.at(shard.display()))
        };
        Ok(Self {
            shards: shards(path)?.iter().map(read).collect::<Result<_>>()?,
        })
    }

    pub(super) fn weights(&self) -> impl Iterator<Item = Value<'_>> {
        self.shards
            .iter()
            .flat_map(|shard| shard.main_graph().initializers())
    }
}
