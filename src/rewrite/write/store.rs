//! Decides where a draft's weights go, and streams them there.

use std::cell::Cell;
use std::io::{self, Read, Write};
use std::path::Path;

use hashbrown::{HashMap, HashSet};

use super::files::{AtomicFile, folder_of, is_same};
use super::sources::{is_own_file, require_unread};
use super::target::require_fit;
use super::{Draft, SaveOptions, Saved};
use crate::base::error::{Error, Result};
use crate::base::source::{Piece, Rope, copy, read_file_at};
use crate::base::text::{byte_size, counted, some_of};
use crate::base::wire::{Patches, delimited, encoded};
use crate::formats::onnx::numbers::tensor::{
    DATA_LOCATION, EXTERNAL_DATA, IS_EXTERNAL, PAYLOADS, RAW_DATA,
};
use crate::formats::onnx::proto;
use crate::ir::{DType, Model, Storage, Tensor, TensorId};

/// What protobuf libraries read.
pub const MAX_MODEL_BYTES: u64 = i32::MAX as u64;
/// Smaller tensors stay in the model, where shape inference can see them.
const MIN_EXTERNAL_BYTES: u64 = 1024;
const MAX_SIZES_BYTES: u64 = 1 << 20;
/// A large tensor starts where any system can map it into memory, and a small one where any vector
/// load is aligned.
const LARGE_BYTES: u64 = 1 << 20;
const ALIGNMENTS: [u64; 2] = [64, 1 << 16];

/// Runtimes read lists of sizes while they load a model, and tensors in attributes too, and they
/// do not look for those in another file.
fn free_to_move(model: &Model) -> HashSet<TensorId> {
    let may_be_sizes = |tensor: Tensor<'_>| {
        matches!(tensor.dtype(), Some(DType::Int32 | DType::Int64))
            && tensor.dims().len() <= 1
            && tensor.byte_count() <= MAX_SIZES_BYTES
    };
    let weights = model.weights().map(|(_, tensor)| tensor);
    weights
        .filter(|&tensor| tensor.byte_count() >= MIN_EXTERNAL_BYTES && !may_be_sizes(tensor))
        .map(Tensor::id)
        .collect()
}

fn files_of(tensors: &[Tensor<'_>]) -> String {
    let names = tensors.iter().filter_map(|tensor| tensor.location());
    some_of(std::collections::BTreeSet::from_iter(names))
}

pub struct Store<'a> {
    pub draft: &'a Draft,
    pub options: &'a SaveOptions,
    pub max_model_bytes: u64,
    pub progress: &'a dyn Fn(f64),
}

/// The model's file, and the tensors of the data file with their offsets.
struct Plan<'m> {
    model: Rope,
    data: Vec<(u64, Tensor<'m>)>,
    data_bytes: u64,
}

impl<'a> Store<'a> {
    pub fn save(&self, path: &Path) -> Result<Saved> {
        let model = &self.draft.model;
        let overwrite = self.options.overwrite;
        require_fit(self.draft, self.options, path)?;
        // Even through a link from another folder, the model's data belongs beside the model.
        let own_path = model.external.model_path.as_deref();
        let replaces_itself = own_path.is_some_and(|own| is_same(own, path));
        let path = match own_path {
            Some(own) if replaces_itself && !model.external.is_in(folder_of(path)) => own,
            _ => path,
        };
        let model_file = AtomicFile::new(path, overwrite)?;
        let stays = model.external.is_in(folder_of(path)) && !self.brings_data_inside();
        let movable = free_to_move(model);
        let comes_inside = |tensor: Tensor<'_>| {
            self.options.external_data
                && !movable.contains(&tensor.id())
                && tensor.open_external().is_ok()
        };
        let external = model.tensors().filter(|tensor| tensor.location().is_some());
        let (staying, leaving): (Vec<_>, Vec<_>) =
            external.partition(|&tensor| stays && !comes_inside(tensor));
        let (moved, lost): (Vec<_>, Vec<_>) = leaving
            .into_iter()
            .partition(|tensor| tensor.open_external().is_ok());
        if self.options.single_file && !lost.is_empty() {
            return Err(Error::input(format!(
                "cannot read the external data of {} from {}, so it cannot come inside",
                counted(lost.len(), "tensor"),
                files_of(&lost)
            )));
        }
        let data_name = self.data_name(path, &lost);
        let plan = self.smallest_change(&moved, &movable, &data_name)?;

        let data_path = (!plan.data.is_empty()).then(|| path.with_file_name(&data_name));
        let data_file = data_path
            .as_ref()
            .map(|path| AtomicFile::new(path, overwrite).map_err(|error| error.at(&data_name)));
        let data_file = data_file.transpose()?;
        let total = (plan.model.len() + plan.data_bytes) as f64;
        let done = Cell::new(0);
        let count = |bytes: usize| (self.progress)(done.replace(done.get() + bytes) as f64 / total);
        data_file.iter().try_for_each(|file| {
            file.fill(|out| write_data(&plan.data, &mut Counted(out, &count)))
        })?;
        model_file.fill(|out| write_model(&plan.model, model, &mut Counted(out, &count)))?;
        model.source.check_unchanged()?;
        AtomicFile::publish(data_file.into_iter().chain([model_file]))?;

        let mut notes = self.draft.notes.clone();
        if !lost.is_empty() {
            let tensors = counted(lost.len(), "tensor");
            notes.push(format!(
                "could not read the external data of {tensors}; put {} beside the new model",
                files_of(&lost)
            ));
        }
        if !staying.is_empty() && !replaces_itself {
            notes.push(format!(
                "the new model shares {} with the old one; save into another folder for a copy of \
                 its own",
                files_of(&staying)
            ));
        }
        let changed = some_of(model.external.changed());
        if !changed.is_empty() {
            notes.push(format!(
                "{changed} has changed since the model was opened, and the new model has the \
                 changed data"
            ));
        }
        Ok(Saved { data_path, notes })
    }

    fn brings_data_inside(&self) -> bool {
        self.draft.stands_alone || self.options.single_file
    }

    /// `model.onnx.data`, unless that file is being read, or the new model means another by the name.
    fn data_name(&self, path: &Path, lost: &[Tensor<'_>]) -> String {
        let stem = path.file_name().unwrap_or_default().to_string_lossy();
        let lost = lost.iter().filter_map(|tensor| tensor.location());
        let lost: HashSet<_> = lost.map(|name| name.trim_start_matches("./")).collect();
        let is_free = |name: &String| {
            let data = path.with_file_name(name);
            !lost.contains(name.as_str())
                && !is_same(&data, path)
                && !is_own_file(&self.draft.model, &data)
                && require_unread(&self.draft.model, &self.options.also_read, &data).is_ok()
        };
        let numbered = (1..).map(|number| format!("{stem}.{number}.data"));
        std::iter::once(format!("{stem}.data"))
            .chain(numbered)
            .find(is_free)
            .unwrap_or_default()
    }

    /// External tensors stay external in a saved model, and come inside a part. The rest stay
    /// inside while they fit.
    fn smallest_change(
        &self,
        moved: &[Tensor<'a>],
        movable: &HashSet<TensorId>,
        data_name: &str,
    ) -> Result<Plan<'a>> {
        if self.options.single_file || !self.options.external_data {
            let outside = !self.brings_data_inside();
            let plan = self.plan(moved.iter().map(|&tensor| (tensor, outside)), data_name)?;
            if plan.model.len() <= self.max_model_bytes {
                return Ok(plan);
            }
            if self.options.single_file {
                return Err(Error::limit(format!(
                    "as one file the model would take {}, and no runtime reads one over 2 GiB",
                    byte_size(plan.model.len())
                )));
            }
        }
        let is_movable = |tensor: Tensor<'_>| movable.contains(&tensor.id());
        let is_large = |tensor: Tensor<'_>| tensor.byte_count() >= MIN_EXTERNAL_BYTES;
        for leaves in [&is_movable as &dyn Fn(Tensor<'_>) -> bool, &is_large] {
            let all = self.draft.model.tensors();
            let inner = all.filter(|&tensor| leaves(tensor) && tensor.has_raw_form());
            let placed = inner
                .chain(moved.iter().copied())
                .map(|tensor| (tensor, leaves(tensor)));
            let plan = self.plan(placed, data_name)?;
            if plan.model.len() <= self.max_model_bytes {
                return Ok(plan);
            }
        }
        Err(Error::limit(
            "the model is over 2 GiB even without its weights, which no runtime reads",
        ))
    }

    /// Each of `tensors` comes with whether it goes to the data file, or else into the model.
    fn plan(
        &self,
        tensors: impl Iterator<Item = (Tensor<'a>, bool)>,
        data_name: &str,
    ) -> Result<Plan<'a>> {
        let mut patches = Patches::new(&self.draft.model.source);
        let mut data = Vec::new();
        let mut data_bytes = 0_u64;
        let mut shared = HashMap::new();
        let numbers = [&PAYLOADS[..], &[EXTERNAL_DATA, DATA_LOCATION]].concat();
        for (tensor, outside) in tensors {
            let len = tensor.byte_count();
            if !outside {
                let bytes = Rope::of(Piece::Foreign(tensor.id().index()), len);
                patches.set(tensor.origin(), &numbers, delimited(RAW_DATA, bytes))?;
                continue;
            }
            let mut place = || {
                let offset =
                    data_bytes.next_multiple_of(ALIGNMENTS[usize::from(len >= LARGE_BYTES)]);
                data.push((offset, tensor));
                data_bytes = offset + len;
                offset
            };
            let offset = match *tensor.storage() {
                // Tied weights name the same bytes, and go on doing so.
                Storage::External {
                    location, offset, ..
                } => *shared.entry((location, offset, len)).or_insert_with(place),
                _ => place(),
            };
            let entries = [
                ("location", data_name.to_owned()),
                ("offset", offset.to_string()),
                ("length", len.to_string()),
            ];
            let entries = entries.map(|(key, value)| proto::Entry {
                key: Some(key.into()),
                value: Some(value.into()),
            });
            let reference = proto::Tensor {
                external_data: entries.into(),
                data_location: Some(IS_EXTERNAL),
                ..Default::default()
            };
            patches.set(tensor.origin(), &numbers, encoded(&reference))?;
        }
        Ok(Plan {
            model: patches.finish()?,
            data,
            data_bytes,
        })
    }
}

struct Counted<'a>(&'a mut dyn Write, &'a dyn Fn(usize));

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&written| self.1(written))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn write_data(tensors: &[(u64, Tensor<'_>)], out: &mut dyn Write) -> Result<()> {
    let mut end = 0;
    for &(offset, tensor) in tensors {
        io::copy(&mut io::repeat(0).take(offset - end), out)?;
        tensor.write_raw(out)?;
        end = offset + tensor.byte_count();
    }
    Ok(())
}

fn write_model(rope: &Rope, model: &Model, out: &mut dyn Write) -> Result<()> {
    rope.pieces().try_for_each(|piece| match *piece {
        Piece::New(ref bytes) => Ok(out.write_all(bytes)?),
        Piece::Kept(span) => copy(span, |at, bytes| model.source.read_at(at, bytes), out),
        Piece::Spilled(ref file, span) => {
            copy(span, |at, bytes| read_file_at(file, at, bytes), out)
        }
        Piece::Foreign(index) => model.tensor(TensorId(index as u32)).write_raw(out),
    })
}
