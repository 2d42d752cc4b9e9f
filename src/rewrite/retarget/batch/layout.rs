//! Where a value holds the batch, and the nodes that move it elsewhere.

use std::ops::Range;

use super::Walk;
use crate::ir::{Node, Value};
use crate::ops::Standard::{self, *};
use crate::rewrite::builder::{Attempt, Site};
use crate::rewrite::plan::Wire;
use crate::shape::dim::{Dim, Dims};

/// The most elements of a constant that are read to see whether it repeats.
const MAX_COMPARED: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// It is the same for all samples.
    Shared,
    /// An old axis has the size `outer * batch * inner`, as folded heads have.
    Within { axis: usize, outer: Dim, inner: Dim },
    /// The batch is a new first axis, since no old one can hold it.
    Stacked,
}

impl Layout {
    /// The batch has this axis to itself.
    pub const fn at(axis: usize) -> Self {
        Self::Within {
            axis,
            outer: Dim::ONE,
            inner: Dim::ONE,
        }
    }

    pub fn axis(self) -> Option<usize> {
        match self {
            Self::Within { axis, .. } => Some(axis),
            _ => None,
        }
    }

    pub fn moved(self, to: impl FnOnce(usize) -> usize) -> Self {
        match self {
            Self::Within { axis, outer, inner } => Self::Within {
                axis: to(axis),
                outer,
                inner,
            },
            other => other,
        }
    }

    /// How far the old axes have moved.
    pub fn shift(self) -> usize {
        usize::from(self == Self::Stacked)
    }
}

#[derive(Clone)]
pub struct Operand {
    pub slot: usize,
    pub wire: Wire,
    pub layout: Layout,
    /// As it was for the old batch.
    pub shape: Vec<Dim>,
}

/// One node that reads the batch.
pub struct Step<'w, 'm> {
    pub walk: &'w Walk<'m>,
    pub site: Site<'w, 'm>,
    pub node: Node<'m>,
    pub dims: &'w Dims,
    /// The inputs that the node's rule has seen to.
    taken: Vec<usize>,
}

impl<'w, 'm> Step<'w, 'm> {
    pub fn new(walk: &'w Walk<'m>, node: Node<'m>) -> Self {
        let (site, dims) = (walk.builder.site(node), &walk.builder.known.dims);
        Self {
            walk,
            site,
            node,
            dims,
            taken: Vec::new(),
        }
    }

    pub fn layout(&self, slot: usize) -> Layout {
        let layout = self
            .node
            .input_at(slot)
            .and_then(|value| self.walk.layout(value));
        layout.unwrap_or(Layout::Shared)
    }

    /// The layout of an input that may hold the batch.
    pub fn allow(&mut self, slot: usize) -> Layout {
        self.taken.push(slot);
        self.layout(slot)
    }

    pub fn take(&mut self, slot: usize) -> Attempt<Operand> {
        let layout = self.allow(slot);
        Ok(Operand {
            slot,
            wire: self.site.input(slot)?,
            layout,
            shape: self.site.shape(slot)?,
        })
    }

    /// Has the node read an operand in this layout.
    pub fn put(&mut self, operand: &Operand, layout: Layout) -> Attempt {
        let wire = Mover::of(self.walk, &self.site).convert(operand, layout)?;
        self.site.set_input(operand.slot, wire);
        Ok(())
    }

    pub fn require_others_shared(&self) -> Attempt {
        let mut others = (0..self.node.input_ids().len()).filter(|slot| !self.taken.contains(slot));
        match others.find(|&slot| self.layout(slot) != Layout::Shared) {
            Some(slot) => Err(format!(
                "{} differs between samples, and must be one for all",
                self.site.port(slot)
            )),
            None => Ok(()),
        }
    }

    pub fn batch_size(&self) -> Wire {
        Mover::of(self.walk, &self.site).batch_size()
    }

    /// The layout with the batch outermost in this axis.
    pub fn leading_in(&self, shape: &[Dim], axis: usize) -> Attempt<Layout> {
        let size = shape.get(axis).ok_or("its input has too few axes")?;
        let inner = self.dims.exact_div(*size, self.walk.axes.size.into());
        let inner = inner.ok_or("its input has no axis for the batch")?;
        Ok(Layout::Within {
            axis,
            outer: Dim::ONE,
            inner,
        })
    }

    /// The operand with axes of 1 in front, up to a rank.
    pub fn padded(&self, operand: Operand, rank: usize) -> Operand {
        let added = rank.saturating_sub(operand.shape.len());
        let first = operand.layout.shift() as i64;
        Operand {
            wire: self
                .site
                .unsqueeze(operand.wire, &Vec::from_iter(first..first + added as i64)),
            layout: operand.layout.moved(|axis| axis + added),
            shape: [vec![Dim::ONE; added], operand.shape].concat(),
            slot: operand.slot,
        }
    }

    /// Gives a result the old rank back where its first axis is free for the batch, and puts the
    /// samples of an output one after another.
    pub fn settle(&mut self, slot: usize, result: Value<'m>, layout: Layout) -> Attempt<Layout> {
        let Some(shape) = self.walk.builder.known.shape(result) else {
            return Ok(layout);
        };
        let settled = match layout {
            Layout::Stacked if shape.first() == Some(&Dim::ONE) => Layout::at(0),
            Layout::Within { axis, outer, .. }
                if outer != 1 && result.is_output() && result.graph().is_main() =>
            {
                self.leading_in(&shape, axis)?
            }
            _ => return Ok(layout),
        };
        let walk = self.walk;
        self.site.map_result(slot, |site, wire| {
            Mover::of(walk, site).convert(
                &Operand {
                    slot,
                    wire,
                    layout,
                    shape,
                },
                settled,
            )
        })?;
        Ok(settled)
    }
}

struct Mover<'a, 'm> {
    walk: &'a Walk<'m>,
    site: &'a Site<'a, 'm>,
}

impl<'a, 'm> Mover<'a, 'm> {
    fn of(walk: &'a Walk<'m>, site: &'a Site<'a, 'm>) -> Self {
        Self { walk, site }
    }

    fn batch_size(&self) -> Wire {
        let node = self.site.node;
        *self
            .walk
            .sizes
            .borrow_mut()
            .entry(node.graph().id())
            .or_insert_with(|| {
                // A site of its own puts these before all that reads them.
                let site = self.walk.builder.site(node);
                let (input, axis) = self.walk.axes.places[0];
                let size = site.pick(site.op(Shape, &[Wire::Old(input)]), &[axis]);
                let _ = site.finish();
                size
            })
    }

    fn convert(&self, operand: &Operand, to: Layout) -> Attempt<Wire> {
        let (from, rank) = (operand.layout, operand.shape.len());
        if from == to {
            return Ok(operand.wire);
        }
        if let (Layout::Shared, Some(axis)) = (from, to.axis())
            && to == Layout::at(axis)
        {
            return Ok(self.repeated(self.one_sample(operand, axis)?, rank, axis));
        }
        if self.walk.axes.size > 1 {
            return Err(format!(
                "it mixes the {} samples that the model was exported for",
                self.walk.axes.size
            ));
        }
        // In a Reshape's target, 0 copies a size and -1 stands for nothing.
        if operand.shape.contains(&Dim::ZERO) {
            return Err("its input is empty".into());
        }
        self.walk
            .parts_samples
            .set(self.walk.parts_samples.get() || from != Layout::Shared);
        let stacked = match from {
            Layout::Shared => self.repeated(operand.wire, rank + 1, 0),
            Layout::Stacked => operand.wire,
            Layout::Within { axis, outer, inner } => {
                self.stack(operand.wire, rank, axis, [outer, inner])?
            }
        };
        match to {
            Layout::Within { axis, outer, inner } => {
                self.unstack(stacked, rank, axis, [outer, inner])
            }
            _ => Ok(stacked),
        }
    }

    fn repeated(&self, x: Wire, rank: usize, axis: usize) -> Wire {
        let site = self.site;
        let mut sizes = vec![site.ints(&[1]); rank];
        sizes[axis] = self.batch_size();
        site.op(Expand, &[x, site.join(&sizes)])
    }

    /// A shared operand with the size 1 along the old batch's axis, if it only repeats there.
    fn one_sample(&self, operand: &Operand, axis: usize) -> Attempt<Wire> {
        if operand.shape[axis] == 1 {
            return Ok(operand.wire);
        }
        let value = self.site.value(operand.slot)?;
        let from_end = operand.shape.len() - axis;
        if !self.repeats(value, from_end) {
            return Err(format!(
                "{} differs for each of the samples that the model was exported for",
                self.site.port(operand.slot)
            ));
        }
        Ok(self.site.slice(operand.wire, axis as i64, 0, 1))
    }

    /// Whether a value is the same all along an axis, which is counted from the end.
    fn repeats(&self, value: Value<'m>, from_end: usize) -> bool {
        let known = &self.walk.builder.known;
        let has_one = |source: Value<'_>| {
            let shape = known.shape(source);
            shape.is_some_and(|shape| {
                shape
                    .len()
                    .checked_sub(from_end)
                    .is_none_or(|axis| shape[axis] == 1)
            })
        };
        let equal_parts = || {
            let tensor = known
                .constant(value)
                .filter(|it| it.element_count() <= Some(MAX_COMPARED))?;
            let array = tensor
                .to_array()
                .ok()
                .filter(|array| !array.bytes().is_empty())?;
            let axis = array.dims.len().checked_sub(from_end)?;
            let run = array.bytes().len() / crate::weights::count_of(&array.dims[..axis]);
            let part = Some(run / array.dims[axis] as usize).filter(|&part| part > 0)?;
            Some(
                array
                    .bytes()
                    .chunks(run)
                    .all(|run| run.chunks(part).all(|other| other == &run[..part])),
            )
        };
        let producer = value
            .producer()
            .map(|(node, _)| (node.standard(), node.input_at(0)));
        match producer {
            Some((Some(Standard::ConstantOfShape), _)) => true,
            Some((Some(Expand | Tile), Some(source))) => has_one(source),
            _ => equal_parts() == Some(true),
        }
    }

    /// Gives some neighbouring axes other sizes.
    fn regroup(&self, x: Wire, rank: usize, axes: Range<usize>, sizes: &[Wire]) -> Wire {
        let site = self.site;
        let mut target = vec![site.ints(&vec![0; axes.start])];
        target.extend(sizes);
        if axes.end < rank {
            target.push(site.pick(site.op(Shape, &[x]), &Vec::from_iter(axes.end..rank)));
        }
        site.op(
            Reshape,
            &[x, site.join(&target[usize::from(axes.start == 0)..])],
        )
    }

    fn factors(&self, factors: [Dim; 2]) -> Attempt<[Wire; 2]> {
        if factors.iter().all(|factor| factor.constant().is_none()) {
            return Err("the batch lies between two free sizes in one axis".into());
        }
        Ok(factors.map(|factor| self.site.ints(&[factor.constant().unwrap_or(-1)])))
    }

    fn stack(&self, x: Wire, rank: usize, axis: usize, factors: [Dim; 2]) -> Attempt<Wire> {
        let site = self.site;
        if factors == [Dim::ONE; 2] {
            return Ok(site.move_axis(site.unsqueeze(x, &[axis as i64 + 1]), rank + 1, axis, 0));
        }
        let [outer, inner] = self.factors(factors)?;
        if factors[0] == 1 {
            let parted = self.regroup(x, rank, axis..axis + 1, &[self.batch_size(), inner]);
            return Ok(site.move_axis(parted, rank + 1, axis, 0));
        }
        let parted = self.regroup(x, rank, axis..axis + 1, &[outer, self.batch_size(), inner]);
        let moved = site.move_axis(parted, rank + 2, axis + 1, 0);
        Ok(self.regroup(moved, rank + 2, axis + 1..axis + 3, &[site.ints(&[-1])]))
    }

    fn unstack(&self, x: Wire, rank: usize, axis: usize, factors: [Dim; 2]) -> Attempt<Wire> {
        let site = self.site;
        if factors == [Dim::ONE; 2] {
            return Ok(site.squeeze(site.move_axis(x, rank + 1, 0, axis), &[axis as i64 + 1]));
        }
        let rest = [site.ints(&[-1])];
        if factors[0] == 1 {
            return Ok(self.regroup(
                site.move_axis(x, rank + 1, 0, axis),
                rank + 1,
                axis..axis + 2,
                &rest,
            ));
        }
        let parted = self.regroup(x, rank + 1, axis + 1..axis + 2, &self.factors(factors)?);
        Ok(self.regroup(
            site.move_axis(parted, rank + 2, 0, axis + 1),
            rank + 2,
            axis..axis + 3,
            &rest,
        ))
    }
}
