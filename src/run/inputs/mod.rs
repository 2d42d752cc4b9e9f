//! The inputs of a run: those that the user gives, checked, and made-up ones for the rest.

mod decoder;
mod expected;
mod files;
mod labels;
mod made_up;
mod memory;
#[cfg(feature = "cli")]
mod paths;
mod picture;
mod roles;
mod samples;
mod sizes;
mod text;

use std::path::PathBuf;

use hashbrown::HashMap;

use super::engine::SessionOptions;
use super::job::{Mode, RunRequest};
use super::pairing::counterparts;
use crate::base::error::{Error, Result};
use crate::base::memory::ensure_available;
use crate::base::text::{some_of, suggestion};
use crate::formats::numpy;
use crate::ir::{DType, Format, Size, Type, Value, ValueId, shape_text};
use crate::loader::LoadedModel;
use crate::shape::{Overrides, Shapes};
use crate::weights::Array;
pub use made_up::Values;
use picture::Preprocessing;
pub use picture::{ChannelOrder, Normalize, Picture};
pub use samples::Samples;
use sizes::Given;
pub use sizes::{Sizing, Unlike, Variant};
#[cfg(feature = "cli")]
pub use {picture::takes_picture, text::takes_text};

/// The inputs of a run. Those that are not given are made up.
#[derive(Clone, Default, PartialEq)]
#[must_use]
pub struct Inputs {
    /// Arrays win over assignments and bundles.
    pub(crate) arrays: Vec<(String, Array)>,
    /// Each input's name, with a path or a literal. These win over the bundles.
    pub(crate) assignments: Vec<(String, String)>,
    /// Files and folders that say by themselves which inputs they fill.
    pub(crate) bundles: Vec<PathBuf>,
    pub(crate) preprocessing: Preprocessing,
    pub(crate) text: Option<String>,
    pub(crate) tokenizer: Option<PathBuf>,
    /// [`Samples`] makes them of a text.
    pub(crate) tokens: Option<text::Tokens>,
    pub(crate) labels: Option<PathBuf>,
    /// The outputs that another framework gave, and the SQNR that they must be met with.
    pub(crate) expected: Option<(PathBuf, f64)>,
    pub(crate) seed: u64,
    pub(crate) sizing: Sizing,
    pub(crate) values: Values,
    /// Inputs by name, each with the number to fill it with if it is made up.
    pub(crate) fillings: Vec<(String, i64)>,
}

impl Inputs {
    /// Gives none.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives one input an array of the type and the shape that it takes.
    pub fn array(mut self, input: impl Into<String>, array: Array) -> Self {
        self.arrays.push((input.into(), array));
        self
    }

    /// Gives a PNG or JPEG picture, a `.npy` or `.npz` file, or a folder of ONNX test data. A folder
    /// of such files, or a `.txt` file with a text on each line, gives many samples.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.bundles.push(path.into());
        self
    }

    /// Sets how a picture's bytes become floats.
    pub fn normalize(mut self, normalize: Normalize) -> Self {
        self.preprocessing.normalize = Some(normalize);
        self
    }

    /// Sets the order of a picture's channels.
    pub fn channel_order(mut self, order: ChannelOrder) -> Self {
        self.preprocessing.order = order;
        self
    }

    /// Gives a text, as token ids with their mask, type ids and positions.
    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.text = Some(text.into());
        self
    }

    /// Names the `tokenizer.json`, which is otherwise the one beside the model or one folder up.
    pub fn tokenizer(mut self, path: impl Into<PathBuf>) -> Self {
        self.tokenizer = Some(path.into());
        self
    }

    /// Names the classes, by a file with one on each line or a `config.json` with `id2label`.
    pub fn labels(mut self, path: impl Into<PathBuf>) -> Self {
        self.labels = Some(path.into());
        self
    }

    /// Gives the outputs that another framework computed, as a `.npz` file or a `.npy` file for the
    /// first. A [run](crate::Runtime::run) passes only if it meets each at `min_sqnr` decibels.
    pub fn expecting(mut self, path: impl Into<PathBuf>, min_sqnr: f64) -> Self {
        self.expected = Some((path.into(), min_sqnr));
        self
    }

    /// Sets the seed of the inputs that are made up.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    pub(crate) fn made_up_like(self, other: &Self) -> Self {
        Self {
            sizing: other.sizing,
            values: other.values,
            ..self
        }
    }
}

#[derive(Clone)]
pub enum Source {
    File(PathBuf),
    Picture(PathBuf, Picture),
    /// With what it holds of the text, in words.
    Text(String),
    Typed,
    Given,
    /// With how it was made up, in words.
    MadeUp(String),
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => write!(f, "from {}", path.display()),
            Self::Picture(path, picture) => write!(f, "from {}: {}", path.display(), picture.steps),
            Self::Text(words) => f.write_str(words),
            Self::Typed => f.write_str("as typed"),
            Self::Given => f.write_str("as given"),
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

impl<'m> Subject<'m> {
    /// With the sizes that it was loaded with.
    pub fn of(model: &'m LoadedModel) -> Self {
        Self {
            model,
            overrides: model.overrides(),
        }
    }
}

pub struct Prepared {
    pub run_request: RunRequest,
    pub fed: Vec<Fed>,
}

/// The inputs of the first model go to the other too, in the types that it takes.
pub fn prepare(subjects: &[Subject<'_>], request: &Inputs, mode: Mode) -> Result<Prepared> {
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
    let mut narrowed = match (subjects, &mode) {
        ([first, other], Mode::Verify { .. }) => narrowed_inputs(first.model, other.model),
        // A comparison counts the rounding of a float, but a fraction is no integer at all.
        ([first, other], _) => {
            let mut narrowed = narrowed_inputs(first.model, other.model);
            narrowed.retain(|_, dtype| dtype.is_integral());
            narrowed
        }
        _ => HashMap::new(),
    };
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
        let narrowed = std::mem::take(&mut narrowed);
        let narrow = |input: Value<'_>| narrowed.get(&input.id()).copied();
        for (&input, feed) in &mut feeds {
            let input = subject.model.value(input);
            if let Some(narrow) = narrow(input) {
                feed.round_to(narrow, input).map_err(at_input(input))?;
            }
        }
        // The request numbers the first model's axes and inputs.
        let shapes = if all.is_empty() {
            settle(subject, &mut feeds, request.sizing)?
        } else {
            settle(subject, &mut feeds, Sizing::default())
                .map_err(|error| error.at("the other model"))?
        };
        needed += memory::needed(subject.model, &shapes) * (1 + all.len() as u64);
        ensure_available(needed)?;
        for (position, input) in graph.inputs().enumerate() {
            if !feeds.contains_key(&input.id()) {
                let seed = request
                    .seed
                    .wrapping_mul(1 << 20)
                    .wrapping_add(position as u64);
                let made_up = || {
                    let dtype = narrow(input).map_or_else(|| dtype_of(input), Ok)?;
                    let mut feed = made_up::feed(input, dtype, &shapes, request, seed)?;
                    feed.round_to(dtype, input).map(|()| feed)
                };
                feeds.insert(input.id(), made_up().map_err(at_input(input))?);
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
            .filter_map(|input| Some((input.id(), feeds.get(&input.id())?.array.clone())))
            .collect()
    };
    let feeds = all.iter().zip(subjects).map(packed).collect();
    let expected = match (&request.expected, &mode) {
        (Some((path, _)), Mode::Statistics { .. }) => {
            expected::read(path, subjects[0].model).map_err(|error| error.at(path.display()))?
        }
        _ => Vec::new(),
    };
    let run_request = RunRequest {
        feeds,
        sample_count: 1,
        mode,
        session: SessionOptions::default(),
        expected,
        token_count: request.tokens.as_ref().map(|tokens| tokens.ids.len()),
    };
    Ok(Prepared { run_request, fed })
}

/// The inputs that the other model takes in a type with fewer values, with that type.
fn narrowed_inputs(first: &LoadedModel, other: &LoadedModel) -> HashMap<ValueId, DType> {
    let [ours, theirs] = [first, other].map(|model| Vec::from_iter(model.main_graph().inputs()));
    let narrowed = |(input, counterpart): (&Value<'_>, Option<Value<'_>>)| {
        let [own, other] = [dtype_of(*input).ok()?, dtype_of(counterpart?).ok()?];
        let is_narrower = match (own.is_float(), other.is_float()) {
            (true, false) => other.is_integral(),
            (false, true) => false,
            _ => other != own && other.bits() <= own.bits(),
        };
        is_narrower.then_some((input.id(), other))
    };
    let pairs = ours.iter().zip(counterparts(&ours, &theirs));
    pairs.filter_map(narrowed).collect()
}

impl Feed {
    /// Gives it the type of `input`, with only such numbers as `narrow` holds too.
    fn round_to(&mut self, narrow: DType, input: Value<'_>) -> Result<()> {
        let dtype = dtype_of(input)?;
        if narrow == dtype || ![dtype, narrow].contains(&self.array.dtype) {
            return Ok(());
        }
        let rounded = retyped(&self.array, narrow).and_then(|array| retyped(&array, dtype));
        self.array = rounded.ok_or_else(|| {
            Error::input(format!(
                "the other model takes it as {narrow}, which cannot hold the numbers {}",
                self.source
            ))
        })?;
        Ok(())
    }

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

/// The tensor type that an input's array has: its own, or that of what it holds.
fn tensor_in(declared: &Type) -> Option<&Type> {
    match declared {
        Type::Optional(inner) | Type::Sequence(inner) => tensor_in(inner),
        Type::Tensor(_) => Some(declared),
        _ => None,
    }
}

fn dtype_of(input: Value<'_>) -> Result<DType> {
    let declared = input.declared_type().unwrap_or(&Type::Unknown);
    let stored = || input.tensor()?.dtype();
    tensor_in(declared)
        .and_then(Type::dtype)
        .or_else(stored)
        .ok_or_else(|| {
            Error::unsupported(format!(
                "its type is {declared}, and only tensors and sequences of them can be fed"
            ))
        })
}

/// The same numbers in another type. Only from one float to another may they be rounded.
fn retyped(array: &Array, dtype: DType) -> Option<Array> {
    if dtype == array.dtype {
        return Some(array.clone());
    }
    let converted = array.converted(dtype, |number| number)?;
    let is_exact = || {
        let back = converted.converted(array.dtype, |number| number);
        back.is_some_and(|back| back.bytes() == array.bytes())
    };
    (dtype.is_float() && array.dtype.is_float() || is_exact()).then_some(converted)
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
        let array = retyped(array, dtype).ok_or_else(|| {
            at_input(counterpart)(Error::input(format!(
                "the two models take it as {} and as {dtype}, which cannot hold these numbers",
                array.dtype
            )))
        })?;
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
            "it takes {dtype}, and the array {source} is {}; convert it with .astype({})",
            array.dtype,
            numpy::type_in_python(dtype)
        )));
    }
    let got = array.tensor_type().shape.unwrap_or_default();
    let fits = |(wanted, size): (&Size, &Size)| wanted.fixed().is_none() || wanted == size;
    match tensor_in(expected).and_then(Type::shape) {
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
