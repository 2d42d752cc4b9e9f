//! Lowers a model's precision to float16, 8 bits or 4 bits. The new weights go to a temporary file.
//!
//! A [`Converter`] works without a run. Given a [`Calibration`], it chooses better.

mod blocks;
mod calibration;
mod channels;
mod estimates;
mod feature_maps;
mod feedback;
mod grid;
mod half;
mod integers;
mod matrix;
mod prepare;
mod rounded;
mod scheme;
mod smoothing;
mod stored;
mod weights;

use std::cell::Cell;

use hashbrown::{HashMap, HashSet};

pub use calibration::Calibration;
pub use prepare::prepare;
pub use scheme::Scheme;

use super::builder::{Builder, Known};
use super::retarget::{Converted, nodes};
use crate::base::error::{Error, Result};
use crate::base::source::Spill;
use crate::ir::{Node, NodeId, ValueId};
use crate::loader::LoadedModel;
use calibration::{FeatureMap, MAX_SCALED, Rows};
use feature_maps::{Rounding, candidates};
use half::Choice;
use integers::Writer;
use rounded::Rounded;
use stored::Stored;
use weights::{Role, Weight};

/// The elements of all rows that are kept for error feedback, which take two bytes each.
const MAX_KEPT_ELEMENTS: usize = 1 << 28;
const MAX_KEPT_ROWS: usize = 4096;

/// Nodes that are converted or kept together, since they share a weight.
#[derive(Clone)]
pub struct Layer {
    pub nodes: Vec<NodeId>,
    /// Those of its weight in float.
    pub bytes: u64,
}

pub struct Lowered {
    pub model: LoadedModel,
    pub converted: Vec<Layer>,
    /// The nodes that were asked to stay in float, and those that must.
    pub kept: Vec<NodeId>,
}

/// Converts one [prepared](prepare) model, as often as a search needs.
pub struct Converter<'m> {
    known: Known<'m>,
    weights: Vec<Weight<'m>>,
    magnitudes: HashMap<ValueId, estimates::Magnitudes>,
    pub calibration: Calibration,
    /// The weights of products, by their place in `weights`. They do not depend on what is kept.
    rounded: HashMap<(Scheme, usize), Rounded>,
    spill: Spill,
}

impl<'m> Converter<'m> {
    pub fn new(model: &'m LoadedModel, schemes: &[Scheme]) -> Result<Self> {
        let known = Known::of(model);
        Ok(Self {
            weights: if schemes == [Scheme::Float16] {
                Vec::new()
            } else {
                weights::find(&known)?
            },
            magnitudes: if schemes.contains(&Scheme::Float16) {
                half::magnitudes(&known)?
            } else {
                HashMap::new()
            },
            known,
            calibration: Calibration::default(),
            rounded: HashMap::new(),
            spill: Spill::default(),
        })
    }

    /// An empty calibration, with a place for all that these schemes can use.
    pub fn wanted(&self, schemes: &[Scheme]) -> Calibration {
        let mut wanted = Calibration::default();
        if schemes.contains(&Scheme::Float16) {
            wanted.reaches = Some(Default::default());
        }
        let channels = self.weights.iter().flat_map(|weight| {
            weight
                .product_inputs()
                .map(|input| (input.id(), weight.channels().0))
        });
        let channels: HashMap<_, _> = channels.collect();
        let max_kept = if schemes
            .iter()
            .any(|scheme| bits_in_blocks(*scheme).is_some())
        {
            MAX_KEPT_ROWS.min(MAX_KEPT_ELEMENTS / channels.values().sum::<usize>().max(1))
        } else {
            0
        };
        wanted.rows.extend(
            channels
                .iter()
                .map(|(&input, &count)| (input, Rows::new(count, max_kept))),
        );
        let readers = self.weights.iter().flat_map(|weight| &weight.readers);
        let convolutions: Vec<_> = readers
            .filter(|reader| reader.role == Role::Filter)
            .map(|reader| reader.node)
            .collect();
        let mut maps: HashSet<_> = convolutions
            .iter()
            .filter_map(|node| Some(node.input_at(0)?.id()))
            .collect();
        if schemes.contains(&Scheme::Int8Static) {
            maps.extend(candidates(
                self.known.model,
                &convolutions.iter().map(|node| node.id()).collect(),
            ));
        }
        wanted
            .maps
            .extend(maps.into_iter().map(|value| (value, FeatureMap::default())));
        wanted
    }

    /// `progress` is told the share that is done, and cancels if it returns false.
    pub fn convert(
        &mut self,
        scheme: Scheme,
        kept: &HashSet<NodeId>,
        progress: &dyn Fn(f64) -> bool,
    ) -> Result<Lowered> {
        let model = self.known.model;
        let total: u64 = model
            .weights()
            .map(|(_, tensor)| tensor.byte_count())
            .fold(1, u64::saturating_add);
        let done = Cell::new(0_u64);
        let advance = |bytes| {
            let share = done.replace(done.get().saturating_add(bytes)) as f64 / total as f64;
            if progress(share) {
                Ok(())
            } else {
                Err(Error::input("the conversion was cancelled"))
            }
        };
        let builder = Builder::new(Known::of(model), model.standard_opset().unwrap_or(1));
        let mut kept = kept.clone();
        let converted = if scheme == Scheme::Float16 {
            let choice = Choice::of(&self.known, &self.magnitudes, &self.calibration, &kept);
            choice.apply(&builder, &mut self.spill, &advance)?;
            kept.extend(choice.out_of_range.iter().map(|node| node.id()));
            let layer = |node: &Node<'_>| Layer {
                nodes: vec![node.id()],
                bytes: node
                    .reads()
                    .filter_map(|value| value.tensor())
                    .map(|tensor| tensor.byte_count())
                    .sum(),
            };
            choice.layers.iter().map(layer).collect()
        } else {
            self.quantise(&builder, scheme, &mut kept, &advance)?
        };
        let mut result = Converted::start(model)?;
        result.advance(&builder.finish().0)?;
        result.drop_orphans(model)?;
        let in_order = nodes(model)
            .map(Node::id)
            .filter(|node| kept.contains(node));
        Ok(Lowered {
            model: result.model,
            converted,
            kept: in_order.collect(),
        })
    }

    fn quantise(
        &mut self,
        builder: &Builder<'m>,
        scheme: Scheme,
        kept: &mut HashSet<NodeId>,
        advance: &dyn Fn(u64) -> Result<()>,
    ) -> Result<Vec<Layer>> {
        let Self {
            known,
            calibration,
            spill,
            ..
        } = self;
        let rounds_inputs = matches!(scheme, Scheme::Int8 | Scheme::Int8Static);
        let mut chosen = Vec::new();
        for (index, weight) in self.weights.iter().enumerate() {
            let is_small_filter =
                weight.matrix.count() < weights::MIN_ELEMENTS && scheme != Scheme::Int8Static;
            let mut seen = weight
                .product_inputs()
                .filter_map(|input| calibration.rows_of(input.id()));
            let meets_a_mask = rounds_inputs && !seen.all(|rows| rows.reach < MAX_SCALED);
            let readers = || weight.readers.iter().map(|reader| reader.node.id());
            if meets_a_mask || readers().any(|node| kept.contains(&node)) {
                kept.extend(readers());
            } else if !is_small_filter {
                chosen.push((index, weight));
            }
        }
        let rounding = if scheme == Scheme::Int8Static {
            Rounding::of(
                known,
                &Vec::from_iter(chosen.iter().map(|(_, weight)| *weight)),
                calibration,
                kept,
            )
        } else {
            Rounding::default()
        };
        let smoothings = if rounds_inputs {
            smoothing::of_all(&self.weights, calibration)
        } else {
            Vec::new()
        };
        let smoothing = |index: usize| smoothings.get(index)?.as_ref();
        for &(index, weight) in &chosen {
            advance(weight.matrix.tensor.byte_count())?;
            let role = weight.readers[0].role;
            if role == Role::Filter || !self.rounded.contains_key(&(scheme, index)) {
                let rounded = match (bits_in_blocks(scheme), role) {
                    (Some(bits), Role::Product(_)) if !weight.is_table() => {
                        Rounded::in_blocks(weight, bits, calibration, spill)?
                    }
                    _ => Rounded::by_channel(known, weight, smoothing(index), &rounding, spill)?,
                };
                self.rounded.insert((scheme, index), rounded);
            }
        }
        let store = |&(index, weight)| {
            Stored::add(
                builder,
                scheme,
                weight,
                &self.rounded[&(scheme, index)],
                smoothing(index),
            )
        };
        let stored: Vec<_> = chosen.iter().map(store).collect();
        let mut reads = HashMap::<_, Vec<_>>::new();
        for ((_, weight), stored) in chosen.iter().zip(&stored) {
            for &reader in &weight.readers {
                reads
                    .entry(reader.node.id())
                    .or_default()
                    .push((reader, stored));
            }
        }
        let mut writer = Writer::new(scheme, calibration, &rounding);
        for node in nodes(known.model) {
            let own = reads.get(&node.id()).map_or(&[][..], Vec::as_slice);
            builder.rewrite(node, |site| writer.rewrite(site, own))?;
        }
        let layer = |(_, weight): &(usize, &Weight<'_>)| Layer {
            nodes: weight
                .readers
                .iter()
                .map(|reader| reader.node.id())
                .collect(),
            bytes: weight.matrix.tensor.byte_count(),
        };
        Ok(chosen.iter().map(layer).collect())
    }
}

fn bits_in_blocks(scheme: Scheme) -> Option<usize> {
    match scheme {
        Scheme::Int8Weights => Some(8),
        Scheme::Int4Weights => Some(4),
        _ => None,
    }
}
