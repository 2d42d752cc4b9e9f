//! Refuses to write a model where that would lose something, or where it could not be read back.

use std::path::Path;

use super::sources::{is_own_file, require_unread};
use super::{Draft, SaveOptions};
use crate::base::error::{Error, Result};
use crate::base::text::some_of;
use crate::ir::{Model, Storage, Tensor};

/// `onnx.load` and onnxruntime choose their reader by a name's ending.
const OTHER_FORMATS: [(&str, &[&str]); 4] = [
    ("JSON", &["json", "onnxjson"]),
    (
        "protobuf's text format",
        &["txtpb", "textproto", "prototxt", "pbtxt"],
    ),
    ("ONNX's text syntax", &["onnxtxt", "onnxtext"]),
    ("onnxruntime's own format", &["ort"]),
];

pub fn require_fit(draft: &Draft, options: &SaveOptions, path: &Path) -> Result<()> {
    require_unread(&draft.model, &options.also_read, path)?;
    if draft.stands_alone {
        require_other_file(&draft.model, path)?;
    }
    require_binary_name(path)?;
    require_elements(&draft.model)
}

/// Fails ahead of long work, if what is made from the model could not be written there.
#[cfg(feature = "cli")]
pub fn require_writable(model: &Model, path: &Path, options: &SaveOptions) -> Result<()> {
    let all = || {
        require_unread(model, &options.also_read, path)?;
        require_other_file(model, path)?;
        require_binary_name(path)?;
        super::files::AtomicFile::new(path, options.overwrite).map(drop)
    };
    all().map_err(|error| error.at(path.display()))
}

fn require_other_file(model: &Model, path: &Path) -> Result<()> {
    if is_own_file(model, path) {
        return Err(Error::input(
            "a part or a conversion cannot replace the model that it is made from",
        ));
    }
    Ok(())
}

fn require_binary_name(path: &Path) -> Result<()> {
    let ending = path.extension().unwrap_or_default();
    for (format, endings) in OTHER_FORMATS {
        if endings.iter().any(|own| ending.eq_ignore_ascii_case(own)) {
            return Err(Error::input(format!(
                "this name stands for {format}, and models are written as binary ONNX; end it in \
                 .onnx"
            )));
        }
    }
    Ok(())
}

/// onnx's printer writes `...` for the elements of some types. In the binary form, nothing would
/// show that they were left out.
fn require_elements(model: &Model) -> Result<()> {
    if !model.source.is_from_text() {
        return Ok(());
    }
    let is_elided = |tensor: &Tensor<'_>| {
        matches!(tensor.storage(), Storage::Fields(..)) && tensor.elements(0..1).is_err()
    };
    if !model.tensors().any(|tensor| is_elided(&tensor)) {
        return Ok(());
    }
    let weights = model.weights().filter(|(_, tensor)| is_elided(tensor));
    let mut names = some_of(weights.map(|(value, _)| value.name()));
    if names.is_empty() {
        names = "a tensor in an attribute".into();
    }
    Err(Error::input(format!(
        "the text leaves out the elements of {names}; start from the binary model, or give them \
         with --set-const"
    )))
}
