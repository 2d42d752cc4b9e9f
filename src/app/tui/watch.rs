//! Tells when a file has changed. It polls, which also works on network mounts and across renames.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const INTERVAL: Duration = Duration::from_millis(200);

type Stamp = Option<(u64, [Option<SystemTime>; 2])>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|metadata| {
        (
            metadata.len(),
            [metadata.modified().ok(), metadata.created().ok()],
        )
    })
}

pub struct Watch(Vec<(PathBuf, Stamp)>);

impl Watch {
    /// Make it before reading the files, so that no change is missed. Pipes and standard input are left out.
    pub fn new(paths: impl Iterator<Item = PathBuf>) -> Self {
        let files = paths.filter(|path| !crate::app::model_file::is_stdin(path) && path.is_file());
        Self(files.map(|path| (path.clone(), stamp(&path))).collect())
    }

    /// Runs until `changed` returns false.
    pub fn run(mut self, changed: impl Fn(&Path) -> bool) {
        while !self.0.is_empty() {
            std::thread::sleep(INTERVAL);
            for (path, seen) in &mut self.0 {
                let now = stamp(path);
                if std::mem::replace(seen, now) != now && !changed(path) {
                    return;
                }
            }
        }
    }
}
