//! Finds the models in a folder.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 8] = [
    "onnx",
    "ort",
    "nb",
    "onnxtxt",
    "onnxtext",
    "onnxjson",
    "textproto",
    "txtpb",
];
/// Deep enough for a Hugging Face cache entry, and few enough entries to be instant in a home
/// folder.
const MAX_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 50_000;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Listed {
    pub path: PathBuf,
    pub bytes: u64,
}

impl Listed {
    fn if_model(path: PathBuf) -> Option<Self> {
        let extension = path.extension()?;
        EXTENSIONS
            .iter()
            .find(|known| extension.eq_ignore_ascii_case(known))?;
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some(Self {
            path,
            bytes: metadata.len(),
        })
    }
}

/// Sorted by path. Hidden folders are left out.
pub fn models(folder: &Path) -> Vec<Listed> {
    let mut found = Vec::new();
    let mut pending = VecDeque::from([(folder.to_owned(), 0)]);
    let mut budget = MAX_ENTRIES;
    while let Some((folder, depth)) = pending.pop_front()
        && budget > 0
    {
        let Ok(entries) = folder.read_dir() else {
            continue;
        };
        for entry in entries.flatten().take(budget) {
            budget -= 1;
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.extend(Listed::if_model(entry.path()));
            } else if depth < MAX_DEPTH && !is_hidden {
                pending.push_back((entry.path(), depth + 1));
            }
        }
    }
    found.sort();
    found
}
