//! Finds the models in a folder.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 3] = ["onnx", "ort", "nb"];
/// Deep enough for a Hugging Face cache entry, and few enough entries to be instant in a home folder.
const MAX_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 50_000;

/// Each with its size, sorted by path. Hidden folders are left out.
pub fn models(folder: &Path) -> Vec<(PathBuf, u64)> {
    let mut found = Vec::new();
    let mut pending = VecDeque::from([(folder.to_owned(), 0)]);
    let mut budget = MAX_ENTRIES;
    while let Some((folder, depth)) = pending.pop_front().filter(|_| budget > 0) {
        for entry in folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .take(budget)
        {
            budget -= 1;
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
                pending.extend((depth < MAX_DEPTH && !is_hidden).then_some((path, depth + 1)));
            } else if path.extension().is_some_and(|extension| {
                EXTENSIONS
                    .iter()
                    .any(|known| extension.eq_ignore_ascii_case(known))
            }) {
                found.extend(
                    path.metadata()
                        .ok()
                        .filter(|metadata| metadata.is_file())
                        .map(|metadata| (path, metadata.len())),
                );
            }
        }
    }
    found.sort();
    found
}
