//! Commands for the user to copy.

use std::path::Path;

use crate::base::text::printable;

/// Words for a shell, of which none may pass for an option.
#[derive(Default)]
pub struct Words(pub Vec<String>);

impl Words {
    pub fn path(&mut self, path: &Path) {
        let text = path.to_string_lossy();
        let is_like_option = text.len() > 1 && text.starts_with('-');
        let prefix = if is_like_option { "./" } else { "" };
        self.0.push(format!("{prefix}{text}"));
    }

    pub fn quoted(&self) -> Option<String> {
        let words: Vec<_> = self.0.iter().map(|word| printable(word)).collect();
        shlex::try_join(words.iter().map(AsRef::as_ref)).ok()
    }
}
