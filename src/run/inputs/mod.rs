//! The inputs of a run: those that the user gives, checked, and made-up ones for the rest.

mod files;
mod made_up;
mod memory;
mod npy;
mod sizes;

use std::path::PathBuf;

use hashbrown::HashMap;

use super::array::Array;
use super::job::{Goal, Order};
use super::pairing::counterparts;
use crate::base::error::{Error, Result};
use crate::base::text::{some_of, suggestion};
use crate::ir::{DType, Format, Size, Type, Value, ValueId, shape_text};
use crate::loader::LoadedModel;
use crate::shape::{Overrides, Shapes};
use sizes::Given;
pub use sizes::Sizing;

/// The inputs as the user names them.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Request {
    /// Each input's name, with a path or a literal. These win over the bundles.
    pub assignments: Vec<(String, String)>,
    /// `.npz` files, and folders of ONNX test data.
    pub bundles: Vec<PathBuf>,
    pub seed: u64,
    pub sizing: Sizing,
}

#[derive(Clone)]
pub enum Source {
    File(PathBuf),
    Typed,
    /// How, in words.
    MadeUp(String),
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => write!(f, "from {}", path.display()),
            Self::Typed => f.write_str("as typed"),
            Self::MadeUp(how) => write!(f, "made up: {how}"),
        }
    }
}

/// What one input was given, for the report.
#[derive(Clone)]
pub struct Fed {
    pub name: String,
    pub known: Type,
    pub source: Source,
}

struct Feed {
    array: Array,
    source: Source,
}

type Feeds = HashMap<ValueId, Feed>;

/// A model with the sizes that the user has set.
#[derive(Clone, Copy)]
pub struct Subject<'m> {
    pub model: &'m LoadedModel,
    pub overrides: &'m Overrides,
}

pub struct Prepared {
    pub order: Order,
    pub fed: Vec<Fed>,
}

/// The inputs of the first model go to the other too, in the types that it takes.
pub fn prepare(subjects: &[Subject<'_>], request: &Request, goal: Goal) -> Result<Prepared> {
    if subjects
        .iter()
        .any(|subject| subject.model.format() == Format::PaddleLite)
    {
        return Err(Error::unsupported(
            "onnxruntime cannot run a Paddle Lite model",
        ));
    }
    let mut given = files::gather(request, subjects)?;
    let mut all: Vec<Feeds> = Vec::new();
    let mut fed = Vec::new();
    let mut needed = 0;
    for &subject in subjects {
        let graph = subject.model.main_graph();
        let mut feeds = match all.first() {
            Some(first) => shared(subjects[0].model, first, subject.model)?,
            None => Feeds::new(),
        };
        let inherited: Vec<_> = feeds.keys().copied().collect();
        for input in graph
            .formal_inputs()
            .filter(|input| !inherited.contains(&input.id()))
        {
            feeds.extend(given.remove(input.name()).map(|feed| (input.id(), feed)));
        }
        let shapes =
            settle(subject, &mut feeds, request.sizing).map_err(|error| match all.len() {
                0 => error,
                _ => error.at("the other model"),
            })?;
        needed += memory::needed(subject.model, &shapes) * (1 + all.len() as u64);
        memory::ensure_available(needed)?;
        for (position, input) in graph.inputs().enumerate() {
            if !feeds.contains_key(&input.id()) {
                let seed = request
                    .seed
                    .wrapping_mul(1 << 20)
                    .wrapping_add(position as u64);
                let feed = made_up::feed(input, &shapes, seed).map_err(at_input(input))?;
                feeds.insert(input.id(), feed);
            }
        }
        let own = graph
            .formal_inputs()
            .filter(|input| !inherited.contains(&input.id()));
        fed.extend(own.filter_map(|input| Some(feeds.get(&input.id())?.summary(input))));
        all.push(feeds);
    }
    let packed = |(feeds, subject): (&Feeds, &Subject<'_>)| {
        let inputs = subject.model.main_graph().formal_inputs();
        inputs
            .filter_map(|input| Some((input.id().into(), feeds.get(&input.id())?.array.pack())))
            .collect()
    };
    let feeds = all.iter().zip(subjects).map(packed).collect();
    Ok(Prepared {
        order: Order { feeds, goal },
        fed,
    })
}

impl Feed {
    fn summary(&self, input: Value<'_>) -> Fed {
        Fed {
            name: input.name().into(),
            known: Type::Tensor(self.array.tensor_type()),
            source: self.source.clone(),
        }
    }
}

fn at_input(input: Value<'_>) -> impl Fn(Error) -> Error {
    move |error| error.at(format_args!("input {}", input.name()))
}

fn unknown_input(name: &str, subjects: &[Subject<'_>]) -> Error {
    let names = || subjects[0].model.main_graph().inputs().map(Value::name);
    Error::input(format!(
        "the model has no input \"{name}\"; it takes {}{}",
        some_of(names()),
        suggestion(name, names())
    ))
}

fn dtype_of(input: Value<'_>) -> Result<DType> {
    let declared = input.declared_type().cloned().unwrap_or_default();
    let stored = || input.tensor()?.dtype();
    declared.dtype().or_else(stored).ok_or_else(|| {
        Error::unsupported(format!(
            "its type is {declared}, and only tensors can be fed"
        ))
    })
}

fn shared(first: &LoadedModel, feeds: &Feeds, other: &LoadedModel) -> Result<Feeds> {
    let is_fed = |input: &Value<'_>| feeds.contains_key(&input.id());
    let ours: Vec<_> = first.main_graph().formal_inputs().filter(is_fed).collect();
    let theirs: Vec<_> = other.main_graph().inputs().collect();
    let mut shared = Feeds::new();
    for (input, counterpart) in ours.iter().zip(counterparts(&ours, &theirs)) {
        let Some(counterpart) = counterpart else {
            continue;
        };
        let Feed { array, source } = &feeds[&input.id()];
        let dtype = dtype_of(counterpart).map_err(at_input(counterpart))?;
        let array = if dtype == array.dtype {
            Array::joined(
                dtype,
                array.dims.clone(),
                [(array, 0..array.count())].into_iter(),
            )
        } else {
            let is_same_kind = dtype.is_float() == array.dtype.is_float();
            array
                .converted(dtype, |number| number)
                .filter(|_| is_same_kind)
        };
        let refusal = || {
            let cause = format!(
                "the two models take it as {} and as {dtype}",
                feeds[&input.id()].array.dtype
            );
            at_input(counterpart)(Error::input(cause))
        };
        let array = array.ok_or_else(refusal)?;
        shared.insert(
            counterpart.id(),
            Feed {
                array,
                source: source.clone(),
            },
        );
    }
    Ok(shared)
}

/// Checks what is given, and finds the shapes of all else.
fn settle(subject: Subject<'_>, feeds: &mut Feeds, sizing: Sizing) -> Result<Shapes> {
    let asked = subject.model.shapes_under(subject.overrides)?;
    let mut given = Vec::new();
    for input in subject.model.main_graph().formal_inputs() {
        if let Some(feed) = feeds.get_mut(&input.id()) {
            conform(feed, input, &asked.type_of(input)).map_err(at_input(input))?;
            given.push(Given {
                input,
                dims: feed.array.dims.clone(),
            });
        }
    }
    sizes::choose(subject, &given, sizing)
}

fn conform(feed: &mut Feed, input: Value<'_>, expected: &Type) -> Result<()> {
    let dtype = dtype_of(input)?;
    // numpy has no bfloat16.
    if (feed.array.dtype, dtype) == (DType::Float32, DType::BFloat16)
        && let Some(narrowed) = feed.array.converted(dtype, |number| number)
    {
        feed.array = narrowed;
    }
    let Feed { array, source } = feed;
    if array.dtype != dtype {
        return Err(Error::input(format!(
            "it takes {dtype}, and the array {source} is {}; convert it with .astype(\"{dtype}\")",
            array.dtype
        )));
    }
    let got = array.tensor_type().shape.unwrap_or_default();
    let fits = |(wanted, size): (&Size, &Size)| wanted.fixed().is_none() || wanted == size;
    match expected.shape() {
        Some(wanted) if wanted.len() != got.len() || !wanted.iter().zip(&got).all(fits) => {
            Err(Error::input(format!(
                "it takes the shape {}, and the array {source} has {}",
                shape_text(wanted),
                shape_text(&got)
            )))
        }
        _ => Ok(()),
    }
}
