//! Traces each feature of each ensemble back to an input column.
//!
//! The graph is run once on arrays whose elements are not data but indices into a table of origins.
//! Operators that only move elements use their real kernels; the others add to the table.

use std::sync::Arc;

use hashbrown::HashMap;

use super::operators::{Operator, Trace};
use super::origin::{MonotonicStep, Origin, Units};
use super::{Program, Values, encoders, ml, ngrams};
use crate::base::error::{Error, Result};
use crate::base::index;
use crate::ir::{Attributes, DType, Model, ValueId};
use crate::kernels::{
    Grouping, Operands, WideArray, broadcast_shape, indices, math, movement, reduce,
};
use crate::ops::Binary;
use crate::weights::Element;

/// Past this many origins, tracing stops.
const MAX_ORIGINS: usize = 1 << 21;
/// Tracing also stops once its arrays hold this many elements.
const MAX_HELD: usize = 1 << 24;

pub struct Origins {
    /// For each ensemble, the origin of each feature. It is empty where the trace was lost.
    pub features: Vec<Vec<Origin>>,
    /// For each column, the values that its encoders know.
    pub categories: Vec<Arc<[Element]>>,
}

/// The form of one input for one batch.
pub struct Feed {
    pub id: ValueId,
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub grouping: Grouping,
}

struct Tracer {
    /// Index 0 is the origin of whatever cannot be traced.
    table: Vec<Origin>,
    categories: Vec<Arc<[Element]>>,
}

impl Program {
    /// `inputs` gives each input's type and shape for one batch. Its columns are numbered in that
    /// order.
    pub fn origins(&self, model: &Model, inputs: &[Feed], batch: usize) -> Origins {
        let mut tracer = Tracer {
            table: vec![Origin::default()],
            categories: Vec::new(),
        };
        let mut tags = HashMap::new();
        for feed in inputs {
            let first = tracer.categories.len();
            let count = index::count(&feed.shape);
            let columns = first..first + count / batch;
            tracer.table.extend(columns.clone().map(|column| Origin {
                column: Some(column),
                steps: Some(Vec::new()),
                dtype: Some(feed.dtype),
                ..Origin::default()
            }));
            tracer.categories.resize(columns.end, Arc::default());
            let numbers = columns.cycle().take(count).map(|column| column as i64 + 1);
            let numbered = WideArray::ints(DType::Int64, feed.shape.clone(), numbers);
            tags.insert(feed.id, numbered.grouped(feed.grouping.clone()));
        }
        let mut known = Values::new();
        let mut held = 0;
        for step in &self.steps {
            let node = model.node(step.node);
            let kernel = step.kernel;
            let ids = node.input_ids();
            let traced: Vec<_> = ids.iter().map(|id| tags.contains_key(id)).collect();
            let input = |&id: &ValueId| tags.get(&id).or_else(|| self.value(&known, id));
            let operands = Operands {
                node,
                inputs: ids.iter().map(input).collect(),
                prepared: &step.prepared,
            };
            let outputs = node.output_ids().iter().copied();
            let is_known = !traced.contains(&true) || kernel.trace == Trace::Measures;
            let arrays = if is_known {
                (kernel.run)(&operands)
            } else {
                tracer.step(&operands, &traced, kernel)
            };
            for (id, array) in outputs.zip(arrays.unwrap_or_default()) {
                if array.len() > MAX_ORIGINS || held > MAX_HELD {
                    continue;
                }
                held += array.len();
                if is_known {
                    known.insert(id, array.into());
                } else {
                    tags.insert(id, array);
                }
            }
        }
        let features = self.ensembles.iter().map(|&(id, _)| {
            let input = model.node(id).input_ids().first();
            let first_row = input
                .and_then(|input| tags.get(input))
                .and_then(|input| input.integers().ok()?.get(..input.as_matrix().1));
            let origin = |&tag: &i64| tracer.table[tag as usize].clone();
            first_row.unwrap_or_default().iter().map(origin).collect()
        });
        Origins {
            features: features.collect(),
            categories: tracer.categories,
        }
    }
}

impl Tracer {
    /// Fails, and so loses the trace, if a result of this shape would overfill the table.
    fn make_room(&self, shape: &[usize]) -> Result<()> {
        match self.table.len().saturating_add(index::count(shape)) {
            ..=MAX_ORIGINS => Ok(()),
            _ => Err(Error::limit("there is too much to trace")),
        }
    }

    fn add(&mut self, shape: Vec<usize>, origins: Vec<Origin>) -> Vec<WideArray> {
        let first = self.table.len() as i64;
        self.table.extend(origins);
        let tags = first..self.table.len() as i64;
        vec![WideArray::ints(DType::Int64, shape, tags)]
    }

    fn origins<'t>(&'t self, tags: &'t WideArray) -> Result<impl Iterator<Item = &'t Origin>> {
        let tags = tags.integers()?.iter();
        Ok(tags.map(|&tag| &self.table[tag as usize]))
    }

    fn note_categories(&mut self, o: &Operands<'_>, input: &WideArray) -> Result<Arc<[Element]>> {
        let mut known = encoders::categories(o.node, DType::String)?;
        if known.is_empty() {
            known = encoders::categories(o.node, DType::Int64)?;
        }
        let known: Arc<[Element]> = known.into();
        let columns: Vec<_> = self
            .origins(input)?
            .filter(|origin| !origin.changed)
            .filter_map(|origin| origin.column)
            .collect();
        // An encoder that only fills in for missing strings knows fewer than the one after it.
        for column in columns {
            if known.len() > self.categories[column].len() {
                self.categories[column] = known.clone();
            }
        }
        Ok(known)
    }

    fn step(
        &mut self,
        o: &Operands<'_>,
        traced: &[bool],
        kernel: Operator,
    ) -> Result<Vec<WideArray>> {
        let input = o.input(0)?;
        self.make_room(&input.shape)?;
        let only_first = traced[0] && !traced[1..].contains(&true);
        let each = |change: &dyn Fn(&Origin) -> Origin| {
            Ok::<_, Error>(self.origins(input)?.map(change).collect::<Vec<_>>())
        };
        let origins = match kernel.trace {
            Trace::Concatenates => return self.concatenate(o, traced),
            Trace::Vectorises if !traced.contains(&false) => {
                let as_tags = |floats: &WideArray| {
                    let (shape, tags) = (floats.shape.clone(), floats.numbers()?);
                    Ok(WideArray::floats(DType::Int64, shape, tags.into_owned()))
                };
                return (kernel.run)(o)?.iter().map(as_tags).collect();
            }
            Trace::Elementwise => return self.elementwise(o, traced),
            // A table looked up by a traced index.
            Trace::Picks if traced == [false, true] && input.shape.len() == 1 => {
                let indices = o.input(1)?;
                self.make_room(&indices.shape)?;
                let origins = self
                    .origins(indices)?
                    .map(|origin| origin.then(None, Units::Changed))
                    .collect();
                let zeros =
                    WideArray::ints(DType::Int64, indices.shape.clone(), vec![0; indices.len()]);
                let inputs = vec![Some(input), Some(&zeros)];
                let picked = (kernel.run)(&Operands { inputs, ..*o })?;
                return Ok(self.add(picked[0].shape.clone(), origins));
            }
            _ if !only_first => return Ok(Vec::new()),
            Trace::CollapsesAxis => return self.collapse(o, &[o.axis(0, input.shape.len())?]),
            Trace::CollapsesAxes => {
                return self.collapse(o, &indices(&o.list("axes", 1)?, input.shape.len())?);
            }
            Trace::Moves | Trace::Picks => return (kernel.run)(o),
            Trace::Keeps | Trace::Words => return Ok(vec![input.clone()]),
            Trace::Counts => return self.count_terms(o, input.as_matrix().0),
            Trace::Casts => {
                let to = math::cast_type(o)?;
                let is_monotonic = to != DType::String && to != DType::Bool;
                let step = is_monotonic.then_some(MonotonicStep::Cast(to));
                each(&|origin| origin.then(step, Units::Kept))?
            }
            Trace::Scales => {
                let scale = |(origin, by): (&Origin, _)| {
                    let dtype = origin.dtype.unwrap_or(DType::Float32);
                    origin.then(Some(MonotonicStep::Scale(by, dtype)), Units::Changed)
                };
                let pairs = self.origins(input)?.zip(ml::scaling(o, input)?);
                pairs.map(scale).collect()
            }
            Trace::Binarises => {
                let step = MonotonicStep::Binarise(o.node.float("threshold").unwrap_or(0.0));
                each(&|origin| origin.then(Some(step), Units::Changed))?
            }
            Trace::Encodes => {
                let origins = each(&|origin| origin.then(None, Units::Changed))?;
                self.note_categories(o, input)?;
                origins
            }
            Trace::OneHot => return self.one_hot(o, input),
            Trace::Mixes => each(&|origin| Origin {
                term: origin.term.clone(),
                ..Origin::default()
            })?,
            _ => return Ok(Vec::new()),
        };
        Ok(self.add(input.shape.clone(), origins))
    }

    fn concatenate(&mut self, o: &Operands<'_>, traced: &[bool]) -> Result<Vec<WideArray>> {
        let constant = self.table.len() as i64;
        self.table.push(Origin {
            constant: true,
            ..Origin::default()
        });
        let untraced = |part: &WideArray| {
            WideArray::ints(DType::Int64, part.shape.clone(), vec![constant; part.len()])
        };
        let parts: Vec<_> = o
            .all()?
            .into_iter()
            .zip(traced)
            .map(|(part, &traced)| if traced { part.clone() } else { untraced(part) })
            .collect();
        Ok(vec![movement::join(
            &parts.iter().collect::<Vec<_>>(),
            o.axis(1, parts[0].shape.len())?,
        )?])
    }

    fn one_hot(&mut self, o: &Operands<'_>, input: &WideArray) -> Result<Vec<WideArray>> {
        let known = self.note_categories(o, input)?;
        let shape = [&*input.shape, &[known.len()]].concat();
        self.make_room(&shape)?;
        let hot = |origin: &Origin, category: &Element| Origin {
            category: Some(category.clone()),
            is_indicator: !origin.changed,
            ..origin.then(None, Units::Kept)
        };
        let origins = self
            .origins(input)?
            .flat_map(|origin| known.iter().map(move |category| hot(origin, category)))
            .collect();
        Ok(self.add(shape, origins))
    }

    /// Each term counts as a source of its own, since the whole text would explain nothing.
    fn count_terms(&mut self, o: &Operands<'_>, rows: usize) -> Result<Vec<WideArray>> {
        let terms = ngrams::term_texts(o.node)?;
        let shape = vec![rows, terms.len()];
        self.make_room(&shape)?;
        let origin = |term: &String| Origin {
            term: Some(term.as_str().into()),
            ..Origin::default()
        };
        let origins = (0..rows).flat_map(|_| terms.iter().map(origin)).collect();
        Ok(self.add(shape, origins))
    }

    /// What elements that are combined have in common.
    fn common(
        &self,
        tags: impl Iterator<Item = i64> + Clone,
        step: Option<MonotonicStep>,
    ) -> Origin {
        let mut varying = tags
            .map(|tag| &self.table[tag as usize])
            .filter(|origin| !origin.constant);
        match varying.next() {
            None => Origin {
                constant: true,
                ..Origin::default()
            },
            Some(first) if varying.clone().all(|origin| origin.column == first.column) => Origin {
                is_indicator: first.is_indicator && varying.next().is_none(),
                ..first.then(step, Units::Changed)
            },
            Some(_) => Origin::default(),
        }
    }

    fn collapse(&mut self, o: &Operands<'_>, axes: &[usize]) -> Result<Vec<WideArray>> {
        let input = o.input(0)?;
        let (kept, shape) = reduce::collapsed(o, &input.shape, axes);
        let mut groups = vec![Vec::new(); index::count(&kept)];
        let places = index::repeated(&kept, &input.shape).unwrap_or_default();
        for (at, &tag) in places.into_iter().zip(input.integers()?) {
            groups[at].push(tag);
        }
        let origins = groups
            .into_iter()
            .map(|tags| Origin {
                category: None,
                is_indicator: false,
                term: None,
                ..self.common(tags.into_iter(), None)
            })
            .collect();
        Ok(self.add(shape, origins))
    }

    fn elementwise(&mut self, o: &Operands<'_>, traced: &[bool]) -> Result<Vec<WideArray>> {
        let slots =
            (0..traced.len()).map(|slot| Ok(o.optional(slot)?.map(|input| (input, traced[slot]))));
        let inputs: Vec<_> = slots.filter_map(Result::transpose).collect::<Result<_>>()?;
        let shape = broadcast_shape(inputs.iter().map(|(input, _)| &*input.shape))?;
        self.make_room(&shape)?;
        let spread = inputs
            .iter()
            .filter(|(_, traced)| *traced)
            .map(|(input, _)| Ok(input.broadcast_to(&shape)?.integers()?.to_vec()));
        let tags: Vec<_> = spread.collect::<Result<_>>()?;
        let linear = match (o.node.op().binary(), inputs.as_slice()) {
            (
                Some(operation @ (Binary::Add | Binary::Sub | Binary::Mul | Binary::Div)),
                [(_, true), (constant, false)],
            ) => Some((
                operation,
                constant.broadcast_to(&shape)?.numbers()?.into_owned(),
                constant.dtype,
            )),
            _ => None,
        };
        let origin = |at: usize| {
            let step = linear.as_ref().map(|(operation, constants, dtype)| {
                MonotonicStep::Apply(*operation, constants[at], *dtype)
            });
            self.common(tags.iter().map(|tags| tags[at]), step)
        };
        let origins = (0..tags[0].len()).map(origin).collect();
        Ok(self.add(shape, origins))
    }
}
