//! The library's one error type.

use std::fmt;

/// The result of a library call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io,
    /// The file is no model, or part of it is damaged.
    Malformed,
    /// The model is valid, but needs something that onnxtui cannot do.
    Unsupported,
    /// The caller's sizes, names or rows do not fit the model.
    Input,
    /// The job is past one of the documented limits.
    Limit,
    /// The file to write is there already, and may not be overwritten.
    Exists,
    /// Some nodes stand in the way of a conversion. [`Error::obstacles`] names them.
    Obstructed,
}

/// A failure, with a one-line message that names the place and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
    /// Where the cause starts in the message, after the places.
    cause_start: usize,
    obstacles: Box<[String]>,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// All nodes that stand in the way of a conversion, with a line for each cause. Names are quoted
    /// as they are.
    pub fn obstacles(&self) -> &[String] {
        &self.obstacles
    }

    pub(crate) fn obstructed(message: String, obstacles: Vec<String>) -> Self {
        Self {
            obstacles: obstacles.into(),
            ..Self::new(ErrorKind::Obstructed, message)
        }
    }

    fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into().into(),
            cause_start: 0,
            obstacles: Box::default(),
        }
    }

    pub(crate) fn io(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Io, message)
    }

    pub(crate) fn malformed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Malformed, message)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub(crate) fn exists(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Exists, message)
    }

    /// Puts the file, node or line in front of the cause.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        let place = format!("{place}: ");
        Self {
            cause_start: place.len() + self.cause_start,
            obstacles: self.obstacles,
            ..Self::new(self.kind, place + &self.message)
        }
    }

    /// The message without its places, for showing beside the place itself.
    pub(crate) fn cause(&self) -> &str {
        &self.message[self.cause_start..]
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::base::text::printable(&self.message))
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::io(error.to_string())
    }
}
