//! Reads the outputs that another framework gave.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::files::Kind;
use crate::base::error::{Error, Result};
use crate::base::text::{counted, some_of};
use crate::formats::numpy::{read_npy, read_npz};
use crate::ir::{Model, ValueId};
use crate::weights::Array;

/// They are paired by name, or in the file's order if none has an output's name.
pub fn read(path: &Path, model: &Model) -> Result<Vec<(ValueId, Array)>> {
    let file = BufReader::new(File::open(path)?);
    let arrays = match Kind::of(path) {
        Kind::Npy => vec![(String::new(), read_npy(file, None)?)],
        _ => read_npz(file, |_| None)?,
    };
    let outputs: Vec<_> = model.main_graph().outputs().collect();
    let named = |name: &str| outputs.iter().find(|output| output.name() == name);
    let strangers = Vec::from_iter(
        arrays
            .iter()
            .map(|(name, _)| name)
            .filter(|it| named(it).is_none()),
    );
    let is_by_name = strangers.is_empty();
    if !is_by_name && strangers.len() < arrays.len() {
        return Err(Error::input(format!(
            "some arrays have an output's name, but not {}; the model gives {}",
            some_of(strangers),
            some_of(outputs.iter().map(|output| output.name()))
        )));
    }
    if arrays.is_empty() || arrays.len() > outputs.len() {
        return Err(Error::input(format!(
            "it holds {}, and the model has {}",
            counted(arrays.len(), "array"),
            counted(outputs.len(), "output")
        )));
    }
    let paired = arrays.into_iter().zip(&outputs);
    Ok(paired
        .map(|((name, array), in_place)| (named(&name).unwrap_or(in_place).id(), array))
        .collect())
}
