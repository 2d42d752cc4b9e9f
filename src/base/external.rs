//! Where the bytes of external tensors come from, and which files may be read for them.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::base::source::{Source, Stamp};

/// Supplies external data in place of the file system. `location` is the text that the model holds,
/// unchecked.
///
/// ```
/// use std::io;
/// use onnxtui::{ExternalData, ExternalDataProvider, Loader};
///
/// struct InMemory(Vec<u8>);
///
/// impl ExternalDataProvider for InMemory {
///     fn size(&self, _location: &str) -> io::Result<u64> {
///         Ok(self.0.len() as u64)
///     }
///     fn read_at(&self, _location: &str, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
///         buffer.copy_from_slice(&self.0[offset as usize..][..buffer.len()]);
///         Ok(())
///     }
/// }
///
/// let loader = Loader::new().external_data(ExternalData::provider(InMemory(vec![0; 64])));
/// ```
pub trait ExternalDataProvider: Send + Sync {
    /// The number of bytes at `location`.
    fn size(&self, location: &str) -> io::Result<u64>;
    /// Fills `buffer` from `offset` on. No read goes past [`size`](Self::size).
    fn read_at(&self, location: &str, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
}

/// What to do about tensors that are stored outside the model file. The model opens in every case.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum ExternalData {
    /// Read them from the model's folder or below it.
    #[default]
    Allow,
    /// Read no file but the model.
    Refuse,
    /// Ask the caller.
    Provider(Arc<dyn ExternalDataProvider>),
}

impl ExternalData {
    /// Shorthand for [`ExternalData::Provider`].
    pub fn provider(provider: impl ExternalDataProvider + 'static) -> Self {
        Self::Provider(Arc::new(provider))
    }
}

/// The policy, together with the path that locations are relative to.
#[derive(Clone, Default)]
pub struct ExternalStore {
    pub policy: ExternalData,
    pub model_path: Option<PathBuf>,
    /// The data files that the model named when it was opened. A rewrite may leave none of them.
    pub locations: Arc<[String]>,
    /// How each location's file was when the model was opened.
    pub stamps: Arc<[(String, Stamp)]>,
}

/// One opened location.
pub enum ExternalFile<'a> {
    Local(Source),
    Provided(&'a dyn ExternalDataProvider, &'a str),
}

impl ExternalFile<'_> {
    pub fn size(&self) -> io::Result<u64> {
        match self {
            Self::Local(source) => Ok(source.len()),
            Self::Provided(provider, location) => provider.size(location),
        }
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Local(source) => source.read_at(offset, buffer),
            Self::Provided(provider, location) => provider.read_at(location, offset, buffer),
        }
    }
}

impl ExternalStore {
    /// Whether any location could be read.
    pub fn can_read(&self) -> bool {
        matches!(
            (&self.policy, &self.model_path),
            (ExternalData::Provider(_), _) | (ExternalData::Allow, Some(_))
        )
    }

    /// Whether a model in `folder` finds the same files by the same locations.
    pub fn is_in(&self, folder: &Path) -> bool {
        let own = self.model_path.as_deref().and_then(Path::parent);
        let own = own.and_then(|own| own.canonicalize().ok());
        !matches!(self.policy, ExternalData::Provider(_))
            && own.is_some_and(|own| folder.canonicalize().is_ok_and(|folder| folder == own))
    }

    /// The file that a location means, if it is there and may be read.
    pub fn path_of(&self, location: &str) -> Option<PathBuf> {
        confined(self.model_path.as_deref()?, location).ok()
    }

    pub fn stamp<'l>(&mut self, locations: impl IntoIterator<Item = &'l str>) {
        self.locations = locations.into_iter().map(String::from).collect();
        if matches!(self.policy, ExternalData::Allow) {
            let stamp =
                |location: &String| Some((location.clone(), Stamp::of(&self.path_of(location)?)?));
            self.stamps = self.locations.iter().filter_map(stamp).collect();
        }
    }

    /// The locations whose files are no longer as they were stamped.
    pub fn changed(&self) -> impl Iterator<Item = &str> {
        let differs = |(location, then): &&(String, Stamp)| {
            let now = self.path_of(location).and_then(|path| Stamp::of(&path));
            now.is_some_and(|now| now != *then)
        };
        let changed = self.stamps.iter().filter(differs);
        changed.map(|(location, _)| location.as_str())
    }

    pub fn open<'a>(&'a self, location: &'a str) -> Result<ExternalFile<'a>> {
        match (&self.policy, &self.model_path) {
            (ExternalData::Provider(provider), _) => {
                Ok(ExternalFile::Provided(provider.as_ref(), location))
            }
            (ExternalData::Refuse, _) => {
                Err(Error::unsupported("reading external data is turned off"))
            }
            (ExternalData::Allow, None) => Err(Error::unsupported(
                "the model was not read from a path, so it has no folder",
            )),
            (ExternalData::Allow, Some(model)) => {
                Source::open(&confined(model, location)?).map(ExternalFile::Local)
            }
        }
    }
}

/// Resolves `location`, which must stay in the model's folder.
fn confined(model: &Path, location: &str) -> Result<PathBuf> {
    if location.starts_with(['/', '\\']) || matches!(location.get(1..3), Some(":\\" | ":/")) {
        return Err(Error::unsupported("an absolute location is not allowed"));
    }
    let mut parts = Vec::new();
    for part in location.split(std::path::is_separator) {
        match part {
            "" | "." => {}
            ".." if parts.pop().is_some() => {}
            _ if part.split('\\').any(|piece| piece == "..") => {
                return Err(Error::unsupported(
                    "a location may not leave the model's folder",
                ));
            }
            _ => parts.push(part),
        }
    }
    let folder = model.parent().unwrap_or(model);
    let data = folder.join(PathBuf::from_iter(parts)).canonicalize()?;
    // In the Hugging Face cache the model and its data are both links into one folder of blobs.
    let linked_model = model.canonicalize()?;
    let is_in_blobs = |blobs| data.starts_with(blobs);
    if !data.starts_with(folder.canonicalize()?) && !linked_model.parent().is_some_and(is_in_blobs)
    {
        return Err(Error::unsupported(
            "it is a link that leaves the model's folder",
        ));
    }
    if !data.is_file() {
        return Err(Error::io("it is not a regular file"));
    }
    Ok(data)
}
