//! The files that a run's inputs come from.

use std::path::PathBuf;

use super::Inputs;
use super::files::Kind;

impl Inputs {
    /// The files that are read, if they exist. A folder gives all its arrays and pictures.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let assigned = self.assignments.iter().map(|(_, text)| text.trim().into());
        let mut files: Vec<PathBuf> = assigned.collect();
        files.extend(self.tokenizer.iter().chain(&self.labels).cloned());
        files.extend(self.expected.iter().map(|(path, _)| path.clone()));
        for bundle in &self.bundles {
            let folders = [bundle.clone(), bundle.join("test_data_set_0")];
            let entries = folders
                .iter()
                .flat_map(|folder| folder.read_dir())
                .flatten();
            let paths = entries.flatten().map(|entry| entry.path());
            files.extend(paths.filter(|path| Kind::of(path) != Kind::Other));
            files.push(bundle.clone());
        }
        files
    }
}

impl Inputs {
    /// The options that give these inputs on the command line.
    pub(crate) fn words(&self) -> Vec<String> {
        let mut words = Vec::new();
        words.extend(
            self.assignments
                .iter()
                .map(|(name, value)| format!("--input={name}={value}")),
        );
        words.extend(
            self.bundles
                .iter()
                .map(|path| format!("--inputs={}", path.display())),
        );
        words.extend(self.text.iter().map(|text| format!("--text={text}")));
        words.extend(
            self.tokenizer
                .iter()
                .map(|path| format!("--tokenizer={}", path.display())),
        );
        words.extend(
            self.preprocessing
                .normalize
                .map(|kind| format!("--normalize={kind}")),
        );
        if self.preprocessing.order == super::ChannelOrder::Bgr {
            words.push("--bgr".into());
        }
        words
    }
}
