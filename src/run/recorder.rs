//! Takes the statistics of each value as it appears, and traces what is not finite to its start.

use hashbrown::{HashMap, HashSet};

use super::datum::{Content, Datum, NonFinite, Taint};
use super::report::{Form, Kept, ValueStats};
use crate::inspect::statistics::Statistics;
use crate::ir::{DType, Value, ValueId};
use crate::ops::{Binary, Property};
use crate::rewrite::precision::Calibration;
use crate::weights::Array;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Shapes,
    Statistics,
}

pub struct Recorder {
    detail: Detail,
    values: Vec<ValueStats>,
    positions: HashMap<ValueId, usize>,
    wanted: HashSet<ValueId>,
    kept: HashMap<ValueId, Datum>,
    /// It is shown every tensor.
    pub calibration: Option<Calibration>,
}

impl Recorder {
    /// Keeps the elements of the `wanted` values.
    pub fn new(detail: Detail, wanted: impl IntoIterator<Item = ValueId>) -> Self {
        Self {
            detail,
            values: Vec::new(),
            positions: HashMap::new(),
            wanted: wanted.into_iter().collect(),
            kept: HashMap::new(),
            calibration: None,
        }
    }

    pub fn is_thorough(&self) -> bool {
        self.detail == Detail::Statistics
    }

    pub fn has_recorded(&self, value: ValueId) -> bool {
        self.positions.contains_key(&value)
    }

    pub fn kept(&self, value: ValueId) -> Option<&Datum> {
        self.kept.get(&value)
    }

    pub fn keep_instead(&mut self, value: ValueId, array: Array) {
        if let Some(kept) = self.kept.get_mut(&value) {
            *kept = array.into();
        }
    }

    /// Records `datum`, which was made from `sources`, and returns its taint.
    pub fn record(&mut self, value: Value<'_>, datum: &Datum, sources: &[&Datum]) -> Option<Taint> {
        if self.wanted.contains(&value.id()) {
            self.kept.insert(value.id(), datum.clone());
        }
        if let Some((calibration, array)) = self.calibration.as_mut().zip(datum.array()) {
            calibration.observe(value.id(), array);
        }
        let is_thorough = self.is_thorough();
        let entry = self.entry(value.id(), &datum.content);
        if !is_thorough {
            return None;
        }
        let inherited = || Taint::worst_of(sources.iter().filter_map(|source| source.full_taint()));
        let Some(array) = datum.array() else {
            // What a sequence holds cannot be seen, so it passes on all that went in.
            return inherited();
        };
        if array.dtype == DType::String {
            return None;
        }
        let statistics = entry.statistics.get_or_insert(Statistics::EMPTY);
        let before = statistics.nans + statistics.infinities;
        array.for_each_chunk(|numbers| statistics.add(numbers, 1));
        if statistics.nans + statistics.infinities == before {
            return None;
        }
        let worst = NonFinite::worst_in(array)?;
        let source = inherited().filter(|source| can_explain(source.worst, worst, value));
        let origin = source.map_or(value.id(), |source| source.origin);
        entry.origin.get_or_insert(origin);
        Some(Taint { worst, origin })
    }

    fn entry(&mut self, value: ValueId, content: &Content) -> &mut ValueStats {
        let form = Form::of(content);
        let position = *self.positions.entry(value).or_insert(self.values.len());
        if let Some(entry) = self.values.get_mut(position) {
            entry.form = form;
            entry.times += 1;
        } else {
            self.values.push(ValueStats {
                value,
                form,
                statistics: None,
                times: 1,
                origin: None,
            });
        }
        &mut self.values[position]
    }

    pub fn close(self) -> (Vec<ValueStats>, Vec<Kept>) {
        let kept = self.values.iter().filter_map(|values| {
            Some(Kept {
                value: values.value,
                array: self.kept.get(&values.value)?.array()?.clone(),
            })
        });
        let kept = kept.collect();
        (self.values, kept)
    }
}

/// A sum that overflows upwards has not got that from the mask that it adds.
fn can_explain(source: NonFinite, result: NonFinite, value: Value<'_>) -> bool {
    let adds = value
        .producer()
        .is_some_and(|(node, _)| node.is(Property::Combines(Binary::Add)));
    !(adds && source == NonFinite::NegativeInfinity && result != source)
}
