//! Types that the file declares: the start of inference, and the fallback where it cannot see.

use super::driver::InferencePass;
use super::fact::{Content, Fact, MAX_RANK, Provenance, Shape};
use crate::ir::{Size, TensorType, Type, Value};
use crate::shape::dim::Dim;

/// `size` is given each declared size with its position.
pub fn fact_of(declared: &Type, size: &mut dyn FnMut(usize, &Size) -> Dim) -> Fact {
    match declared {
        Type::Unknown => Fact::default(),
        Type::Tensor(tensor) => {
            let shape = tensor.shape().filter(|shape| shape.len() <= MAX_RANK);
            let each = |(at, declared)| size(at, declared);
            let shape = shape.map(|shape| shape.iter().enumerate().map(each).collect());
            Fact::tensor(tensor.dtype(), shape)
        }
        Type::Sequence(item) => Fact::sequence(fact_of(item, size), Dim::UNKNOWN, None),
        Type::Optional(inner) => Fact::optional(None, fact_of(inner, size)),
        other => Fact::of(Content::Other(other.clone().into())),
    }
}

pub fn fixed(size: &Size) -> Dim {
    size.fixed()
        .and_then(|size| i64::try_from(size).ok())
        .into()
}

fn shapeless(declared: &Type) -> Type {
    match declared {
        Type::Tensor(tensor) => Type::Tensor(TensorType {
            dtype: tensor.dtype(),
            shape: None,
        }),
        Type::Sequence(item) => Type::Sequence(shapeless(item).into()),
        Type::Optional(inner) => Type::Optional(shapeless(inner).into()),
        other => other.clone(),
    }
}

impl InferencePass<'_> {
    pub(super) fn input_fact(&self, input: Value<'_>) -> Fact {
        let mut overridden = 0;
        let mut size =
            |position: usize, size: &Size| match self.inference.axes.at(input.id(), position) {
                // A runtime lets axes of one name differ, and decoders are fed so.
                Some(_) if self.assumptions.strict => Dim::UNKNOWN,
                Some(axis) => {
                    overridden |= self.sizes.axes[axis].1;
                    self.sizes.axes[axis].0
                }
                None => fixed(size),
            };
        let mut fact = fact_of(input.declared_type().unwrap_or(&Type::Unknown), &mut size);
        if self.assumptions.strict && fact.is_container() {
            // onnxruntime does not hold a sequence's items to their declared shape.
            fact = fact_of(
                &input.declared_type().map_or(Type::Unknown, shapeless),
                &mut size,
            );
        }
        if let Some(shape) = self.sizes.shapes.get(input.name())
            && Some(shape) != fact.shape.as_ref()
        {
            overridden |= Provenance::RESHAPED;
            match fact.as_sequence() {
                Some(sequence) => {
                    let item = Fact::tensor(sequence.item.dtype, Some(shape.clone()));
                    fact = Fact::sequence(item, Dim::UNKNOWN, None);
                }
                None => fact.shape = Some(shape.clone()),
            }
        }
        fact.provenance = Provenance {
            overridden,
            is_opaque: fact.shape.is_none() && !fact.is_container(),
            failed: false,
        };
        fact
    }

    /// Fills the gaps in `fact` with what the file declares, as far as no override has made that
    /// stale.
    ///
    /// A declared name follows its axis. A declared number may be what one of the overridden axes
    /// was when the model was exported, so it is trusted only if the shape names all of those axes.
    pub(super) fn fill_from_declared(&self, value: Value<'_>, fact: &mut Fact) {
        let Some(declared) = value.declared_type() else {
            return;
        };
        if fact.is_container() {
            return;
        }
        let axes = &self.inference.axes;
        let stale = fact.provenance.overridden;
        let mut named = 0;
        // A body is exported by itself, so what it calls `batch` may be the batch times the beams.
        let has_own_names = value
            .graph()
            .scopes()
            .any(|graph| !graph.is_main() && graph.formal_inputs().len() > 0);
        let mut size = |_, size: &Size| match size {
            Size::Symbol(name)
                if has_own_names
                    && (axes.find(name).is_some() || axes.operands(name).is_some()) =>
            {
                Dim::UNKNOWN
            }
            Size::Symbol(name) => {
                let known = axes
                    .find(name)
                    .map(|axis| self.sizes.axes[axis])
                    .or_else(|| self.sizes.expression(axes, name, &self.dims));
                named |= known.map_or(0, |(_, bits)| bits);
                known
                    .map(|(size, _)| size)
                    .or_else(|| (stale == 0).then(|| self.dims.symbol(name)))
                    .unwrap_or(Dim::UNKNOWN)
            }
            _ => fixed(size),
        };
        let mut claim = fact_of(declared, &mut size);
        let before = (fact.dtype, fact.shape.clone());
        if stale & Provenance::RESHAPED != 0 {
            claim = Fact {
                shape: None,
                ..claim.with_sizes(&mut |_| Dim::UNKNOWN)
            };
        } else if stale & !named != 0 {
            claim = fact_of(declared, &mut |at, declared| match &claim.shape {
                Some(shape) if declared.fixed().is_none() => shape[at],
                _ => Dim::UNKNOWN,
            });
        }
        fact.dtype = fact.dtype.or(claim.dtype);
        fact.shape = match (fact.shape.take(), &claim.shape) {
            (Some(ours), Some(theirs)) if ours.len() == theirs.len() => {
                let better = |(&ours, &theirs): (&Dim, &Dim)| {
                    if self.dims.newest_fresh(ours) > 0 {
                        theirs.or(ours)
                    } else {
                        ours.or(theirs)
                    }
                };
                Some(ours.iter().zip(theirs).map(better).collect::<Shape>())
            }
            (ours, theirs) => ours.or(theirs.clone()),
        };
        fact.declared = before != (fact.dtype, fact.shape.clone());
        if claim.is_container() && fact.shape.is_none() {
            *fact = Fact {
                provenance: fact.provenance,
                declared: true,
                ..claim
            };
        }
    }
}
