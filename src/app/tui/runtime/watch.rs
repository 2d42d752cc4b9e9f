//! Tells when a file has changed. It polls, which also works on network mounts and across renames.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::app::model_file::is_stdin;
use crate::base::source::Stamp;

const INTERVAL: Duration = Duration::from_millis(200);

struct Watched {
    path: PathBuf,
    seen: Option<Stamp>,
}

pub struct Watch(Vec<Watched>);

impl Watch {
    /// Make it before reading the files, so that no change is missed. Pipes and standard input are
    /// left out.
    pub fn new(paths: impl Iterator<Item = PathBuf>) -> Self {
        let files = paths.filter(|path| !is_stdin(path) && path.is_file());
        let watched = files.map(|path| Watched {
            seen: Stamp::of(&path),
            path,
        });
        Self(watched.collect())
    }

    /// Runs until `changed` returns false.
    pub(super) fn run(mut self, changed: impl Fn(&Path) -> bool) {
        while !self.0.is_empty() {
            std::thread::sleep(INTERVAL);
            for Watched { path, seen } in &mut self.0 {
                let now = Stamp::of(path);
                if std::mem::replace(seen, now) != now && !changed(path) {
                    return;
                }
            }
        }
    }
}
