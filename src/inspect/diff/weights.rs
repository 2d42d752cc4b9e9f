//! Compares the elements of two tensors, a chunk at a time.

use std::sync::mpsc;

use super::compare::Comparison;
use super::quantisation::{self, CAUSES, WEIGHT_SUFFIX};
use super::{Aspect, Change, ChangeKind, Entry};
use crate::base::error::{Error, Result};
use crate::inspect::dequantise::Dequantiser;
use crate::inspect::summary::list_text;
use crate::ir::{DType, Storage, Strings, Tensor, Value};

use crate::weights::{Chunk, Distance, chunk_width, continue_if};

/// Up to this size a tensor is read whole. A larger one is read by a second thread, in step with
/// its partner.
const SMALL_ELEMENTS: u64 = 1 << 18;
const SHOWN_ELEMENTS: u64 = 8;
/// A sparse tensor may claim any size, whatever its file holds.
const MAX_SPARSE_ELEMENTS: u64 = 1 << 26;

#[derive(Clone, Copy, Debug, Default)]
pub struct ElementChanges {
    pub differing: u64,
    pub count: u64,
    /// `None` for strings.
    pub largest: Option<f64>,
    /// The stored integers of one or both were first turned into real values.
    pub is_dequantised: bool,
}

enum Owned {
    Numbers(DType, Vec<u8>),
    Strings(Strings),
}

impl Owned {
    fn of(chunk: Chunk<'_>) -> Self {
        match chunk {
            Chunk::Numbers(dtype, bytes) => Self::Numbers(dtype, bytes.into()),
            Chunk::Strings(strings) => Self::Strings(strings.clone()),
        }
    }

    fn chunk(&self) -> Chunk<'_> {
        match self {
            Self::Numbers(dtype, bytes) => Chunk::Numbers(*dtype, bytes),
            Self::Strings(strings) => Chunk::Strings(strings),
        }
    }
}

/// Gives `visit` the chunks of two tensors of one size side by side, and returns how reading each
/// went.
fn zip_chunks(
    [a, b]: [Tensor<'_>; 2],
    mut visit: impl FnMut([Chunk<'_>; 2]) -> bool,
) -> [Result<()>; 2] {
    let is_small = b.element_count().unwrap_or(0) <= SMALL_ELEMENTS;
    let (sender, chunks) = mpsc::sync_channel(if is_small { 16 } else { 4 });
    let send_all = move || {
        b.read(0..u64::MAX, &mut |chunk| {
            continue_if(sender.send(Owned::of(chunk)).is_ok())
        })
    };
    let mut receive_all = move || {
        a.read(0..u64::MAX, &mut |chunk| {
            let other = chunks.recv();
            continue_if(other.is_ok_and(|other| visit([chunk, other.chunk()])))
        })
    };
    if is_small {
        let second = send_all();
        // The end of the chunks shows only once their sender is gone.
        drop(send_all);
        return [receive_all(), second];
    }
    std::thread::scope(|scope| {
        let second = scope.spawn(send_all);
        let first = receive_all();
        drop(receive_all);
        let second = second.join().unwrap_or(Err(Error::io("its reader failed")));
        [first, second]
    })
}

impl ElementChanges {
    fn add(
        &mut self,
        chunks: [Chunk<'_>; 2],
        real: &[Option<Dequantiser>; 2],
        numbers: &mut [Vec<f64>; 2],
    ) {
        let first = self.count;
        let mut counted = false;
        match chunks {
            [Chunk::Numbers(a_type, a), Chunk::Numbers(b_type, b)]
                if a_type == b_type && !self.is_dequantised =>
            {
                let width = chunk_width(a_type);
                self.count += (a.len() / width) as u64;
                if a == b {
                    return;
                }
                let pairs = a.chunks_exact(width).zip(b.chunks_exact(width));
                self.differing += pairs.filter(|(a, b)| a != b).count() as u64;
                counted = true;
            }
            [Chunk::Strings(a), Chunk::Strings(b)] => {
                self.count += a.iter().len() as u64;
                return self.differing +=
                    a.iter().zip(b.iter()).filter(|(a, b)| a != b).count() as u64;
            }
            _ => {}
        }
        for side in [0, 1] {
            chunks[side].components_into(&mut numbers[side]);
            if let Some(real) = &real[side] {
                for (number, at) in numbers[side].iter_mut().zip(first..) {
                    *number = real.apply(at, *number);
                }
            }
        }
        let [a, b] = &*numbers;
        let largest = Distance::of(a, b).largest_difference();
        self.largest = Some(largest.max(self.largest.unwrap_or(0.0)));
        if !counted {
            self.count = first + a.len() as u64;
            let differing = a.iter().zip(b).filter(|&(&a, &b)| Distance::differ(a, b));
            self.differing += differing.count() as u64;
        }
    }
}

impl<'m> Comparison<'m> {
    pub fn weight(&mut self, weights @ [a, b]: [Value<'m>; 2]) -> Option<Entry> {
        let integers = quantisation::integer_side(weights);
        let mut real = [None, None];
        if let Some(side) = integers {
            real[side] = Dequantiser::find(weights[side]).filter(|real| real.packing().is_none());
        }
        let lacks_scale = integers.is_some_and(|side| {
            real[side].is_none() && weights[side].name().ends_with(WEIGHT_SUFFIX)
        });
        let (mut changes, distance) = self.tensors([a.tensor()?, b.tensor()?], real);
        let distance = if lacks_scale { None } else { distance };
        let [before, after] = [0, 1].map(|side| {
            if self.defaults[side].contains(&weights[side].id()) {
                "an input's default"
            } else {
                "fixed"
            }
        });
        changes.extend(Change::of(Aspect::Wiring, before, after));
        changes.extend(Change::of(Aspect::Name, a.name(), b.name()));
        let is_explained =
            distance.is_some_and(|distance| distance.is_dequantised) || a.name() != b.name();
        let cause = match integers {
            Some(side) if is_explained => Some(CAUSES[side]),
            _ => None,
        };
        (!changes.is_empty()).then(|| Entry {
            changes,
            distance,
            cause,
            ..Entry::of_value(ChangeKind::Changed, "weight", a)
        })
    }

    pub fn tensors(
        &mut self,
        tensors @ [a, b]: [Tensor<'m>; 2],
        real: [Option<Dequantiser>; 2],
    ) -> (Vec<Change>, Option<ElementChanges>) {
        let mut changes = Vec::new();
        if (a.dtype(), a.dims()) != (b.dtype(), b.dims()) {
            changes.push(Change::new(Aspect::Type, a.tensor_type(), b.tensor_type()));
        }
        let counts = tensors.map(Tensor::element_count);
        let is_small = matches!(counts, [Some(..=SHOWN_ELEMENTS), Some(..=SHOWN_ELEMENTS)]);
        let listed = |tensor: Tensor<'_>| {
            if !is_small {
                return None;
            }
            let elements = tensor.elements(0..SHOWN_ELEMENTS).ok()?;
            Some(list_text(elements.iter(), elements.len(), elements.len()))
        };
        let values = |texts| Change::between(Aspect::Values, texts);
        if a.dims() != b.dims() {
            changes.extend(is_small.then(|| values(tensors.map(listed))));
            return (changes, None);
        }
        let sparse_parts = |tensor: Tensor<'m>| match *tensor.storage() {
            Storage::Sparse { values, indices } => Some([values, indices]),
            _ => None,
        };
        if let [Some(of_a), Some(of_b)] = tensors.map(sparse_parts)
            && counts[0].is_none_or(|count| count > MAX_SPARSE_ELEMENTS)
        {
            for (first, second) in of_a.into_iter().zip(of_b) {
                let parts = [a.model.tensor(first), b.model.tensor(second)];
                changes.extend(self.tensors(parts, [None, None]).0);
            }
            return (changes, None);
        }
        let mut distance = ElementChanges {
            is_dequantised: real.iter().any(Option::is_some),
            ..ElementChanges::default()
        };
        let [done, total] = self.bytes;
        let bytes = a.byte_count() as f64;
        let count = a.element_count().unwrap_or(1) as f64;
        let mut numbers = Default::default();
        let outcomes = zip_chunks(tensors, |chunks| {
            distance.add(chunks, &real, &mut numbers);
            self.cancelled |=
                !(self.progress)((done + bytes * distance.count as f64 / count) / total);
            !self.cancelled
        });
        self.bytes[0] += bytes;
        // When one fails, the other is not read to its end.
        let last = (count as u64).saturating_sub(1);
        let outcomes = match outcomes {
            [Ok(()), Ok(())] => outcomes,
            _ => tensors.map(|tensor| tensor.elements(last..u64::MAX).map(drop)),
        };
        match outcomes {
            [Err(_), Err(_)] => self.uncompared += 1,
            [Ok(()), Ok(())] if distance.differing == 0 && changes.is_empty() => {}
            [Ok(()), Ok(())] => {
                changes.extend((distance.differing > 0).then(|| values(tensors.map(listed))));
                return (changes, Some(distance));
            }
            _ => changes.push(values(outcomes.map(|outcome| match outcome {
                Ok(()) => Some("readable".into()),
                Err(error) => Some(format!("unreadable: {error}")),
            }))),
        }
        (changes, None)
    }
}
