//! The command that opens the explorer as it is now, or that makes its edits.

use std::path::Path;

use super::Session;
use crate::base::external::ExternalData;
use crate::base::text::printable;

/// Words for a shell, of which none may pass for an option.
#[derive(Default)]
struct Words(Vec<String>);

impl Words {
    fn path(&mut self, path: &Path) {
        let text = path.to_string_lossy();
        let is_like_option = text.len() > 1 && text.starts_with('-');
        let prefix = if is_like_option { "./" } else { "" };
        self.0.push(format!("{prefix}{text}"));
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
        if !edits.is_empty() {
            words.0.push("save".into());
        }
        words.path(&self.files.model.path);
        if edits.is_empty()
            && let Some(other) = self.files.compared_path()
        {
            words.path(other);
        }
        words.0.extend(self.shapes.overrides().words());
        if matches!(self.files.model.external_data, ExternalData::Refuse) {
            words.0.push("--no-external-data".into());
        }
        if !edits.is_empty() {
            words.0.extend(self.editing.words().cloned());
            words.0.extend(["-o", "edited.onnx"].map(String::from));
        }
        words.quoted()
    }
}
