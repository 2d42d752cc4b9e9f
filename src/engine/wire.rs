//! What the two processes say to each other. Both are the same program, so it needs no version.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::run::report::Report;
use crate::run::{Position, RunRequest};

/// The one argument of the child.
pub const ARGUMENT: &str = "--engine-process";

/// Whether this program looks for that argument. One that does not would start itself without end.
pub static IS_SERVED: AtomicBool = AtomicBool::new(false);

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub models: Vec<ModelHeader>,
    pub request: RunRequest,
}

#[derive(Serialize, Deserialize)]
pub struct ModelHeader {
    /// External data is found from here.
    pub path: Option<std::ffi::OsString>,
    /// A model with edits, or from a pipe, follows the request in this many bytes.
    pub sent_bytes: Option<u64>,
    pub reads_external_data: bool,
    /// The ids in the report hold only if the child has read the same model.
    pub id_counts: [usize; 2],
}

impl ModelHeader {
    pub fn path(&self) -> Option<PathBuf> {
        self.path.clone().map(PathBuf::from)
    }
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Reached(Position),
    /// The parent answers with that sample's feeds.
    Wants(usize),
    Done(Box<Report>),
    /// The run could not start.
    Refused(String),
}

pub fn send(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    to.write_all(&(bytes.len() as u64).to_le_bytes())?;
    to.write_all(&bytes)?;
    to.flush()
}

pub fn receive<T: DeserializeOwned>(from: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let mut bytes = Vec::new();
    from.take(u64::from_le_bytes(length))
        .read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
