//! The command that opens the explorer as it is now, or that makes its edits.

use std::path::Path;

use super::Session;
use crate::base::external::ExternalData;
use crate::base::text::{join, printable};

/// Words for a shell, of which none may pass for an option.
#[derive(Default)]
struct Words(Vec<String>);

impl Words {
    fn path(&mut self, path: &Path) {
        let text = path.to_string_lossy();
        let prefix = if text.len() > 1 && text.starts_with('-') {
            "./"
        } else {
            ""
        };
        self.0.push(format!("{prefix}{text}"));
    }

    fn option(&mut self, name: &str, value: String) {
        if value.starts_with('-') {
            self.0.push(format!("{name}={value}"));
        } else {
            self.0.extend([name.into(), value]);
        }
    }

    fn quoted(&self) -> Option<String> {
        let words: Vec<_> = self.0.iter().map(|word| printable(word)).collect();
        shlex::try_join(words.iter().map(AsRef::as_ref)).ok()
    }
}

impl Session {
    /// `None` if a name cannot be quoted.
    pub fn command_line(&self) -> Option<String> {
        let edits = self.editing.edits();
        let mut words = Words(vec!["onnxtui".into()]);
        words.0.extend((!edits.is_empty()).then(|| "save".into()));
        words.path(&self.files.model.path);
        if let Some(other) = self.files.other.as_ref().filter(|_| edits.is_empty()) {
            words.path(&other.path);
        }
        let overrides = self.shapes.overrides();
        for (name, size) in &overrides.axes {
            words.option("--axis", format!("{name}={size}"));
        }
        for (name, sizes) in &overrides.shapes {
            words.option("--shape", format!("{name}=[{}]", join(sizes, ",")));
        }
        if matches!(self.files.model.external_data, ExternalData::Refuse) {
            words.0.push("--no-external-data".into());
        }
        if !edits.is_empty() {
            let base = self.editing.base().model();
            words
                .0
                .extend(edits.iter().flat_map(|edit| edit.words(base)));
            words.option("-o", "edited.onnx".into());
        }
        words.quoted()
    }
}
