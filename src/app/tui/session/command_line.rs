//! The command that opens the explorer as it is now, or that makes its edits.

use super::Session;
use crate::app::shell_words::Words;
use crate::base::external::ExternalData;

impl Session {
    /// `None` if a name cannot be quoted.
    pub fn command_line(&self) -> Option<String> {
        let edits = self.editing.edits();
        let mut words = Words(vec!["onnxtui".into()]);
        if let Some(converted) = &self.converting.result
            && edits.is_empty()
        {
            words.0.push("convert".into());
            words.path(&self.files.model.path);
            words
                .0
                .extend(["--to", converted.scheme.name()].map(String::from));
            for node in converted.keep.iter().map(|&node| self.model().node(node)) {
                words
                    .0
                    .push(format!("--keep={}", node.graph().qualify(node.label())));
            }
            words.0.extend(self.runs.request.words());
            words.0.extend(self.shapes.overrides().words());
            words
                .0
                .extend(["-o".into(), format!("{}.onnx", converted.scheme)]);
            return words.quoted();
        }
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
