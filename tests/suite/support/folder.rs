//! A folder of its own for a test, in which the program runs.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::{PROGRAM, Ran};

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The words of `line` lie between spaces.
    pub fn run(&self, line: &str) -> Ran {
        let mut command = Command::new(PROGRAM);
        let done = command
            .args(line.split(' '))
            .current_dir(&self.0)
            .output()
            .unwrap();
        Ran {
            code: done.status.code().unwrap(),
            out: String::from_utf8(done.stdout).unwrap(),
            err: String::from_utf8(done.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn succeed(&self, line: &str) -> Ran {
        let ran = self.run(line);
        assert_eq!(ran.code, 0, "{line}: {}{}", ran.out, ran.err);
        ran
    }

    /// The command must fail for this reason, and leave the file as it is.
    #[track_caller]
    pub fn spares(&self, name: &str, line: &str, reason: &str) {
        let before = self.read(name);
        let ran = self.run(line);
        assert!(
            ran.code != 0 && ran.err.contains(reason),
            "{line}: {}",
            ran.err
        );
        assert!(self.read(name) == before, "{line}");
    }
}
