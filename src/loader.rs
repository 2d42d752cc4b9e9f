//! The library's front door.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use hashbrown::HashSet;

use crate::base::error::Result;
use crate::base::external::{ExternalData, ExternalStore};
use crate::base::problem::Code;
use crate::base::source::Source;
use crate::ir::{Model, Problem, Size, Type, Value};
use crate::shape::{Axis, Inference, Overrides, Shapes};

type ShapeCallback<'a> = Box<dyn Fn(Option<&[Size]>, &str, usize) -> Option<Vec<Size>> + Send + 'a>;

/// Opens models.
///
/// An input's shape is taken from the first of these that has one: the
/// [callback](Self::shape_callback), the [explicit shape](Self::input_shape), and the declared
/// shape with the [named axes](Self::axis) applied.
///
/// ```
/// use onnxtui::{Loader, Size};
///
/// let model = Loader::new().axis("batch", 2).axis("length", 9).load_path("assets/tagger.onnx")?;
/// let output = model.main_graph().outputs().next().unwrap();
/// assert_eq!(model.shapes().type_of(output).shape(), Some(&[2, 5, 5].map(Size::Fixed)[..]));
/// # Ok::<(), onnxtui::Error>(())
/// ```
#[derive(Default)]
pub struct Loader<'a> {
    overrides: Overrides,
    callback: Option<ShapeCallback<'a>>,
    external_data: ExternalData,
}

impl<'a> Loader<'a> {
    /// A loader that overrides nothing and allows external data.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a named axis in every input, to a number, a new name or an expression.
    #[must_use]
    pub fn axis(self, name: impl Into<String>, size: impl Into<Size>) -> Self {
        Self {
            overrides: self.overrides.axis(name, size),
            ..self
        }
    }

    /// Replaces one input's whole shape, its fixed sizes and its rank included.
    #[must_use]
    pub fn input_shape(
        self,
        input: impl Into<String>,
        sizes: impl IntoIterator<Item = impl Into<Size>>,
    ) -> Self {
        Self {
            overrides: self.overrides.shape(input, sizes),
            ..self
        }
    }

    /// Replaces all the axes and shapes given so far.
    #[must_use]
    pub fn overrides(self, overrides: Overrides) -> Self {
        Self { overrides, ..self }
    }

    /// Asks `callback` for the shape of each input, given its declared sizes (`None` if the rank is
    /// unknown), its name and its index. Returning `None` leaves the input to the other overrides.
    ///
    /// ```
    /// let model = onnxtui::Loader::new()
    ///     .shape_callback(|_sizes, name, _index| (name == "tokens").then(|| vec![1.into(), "n".into()]))
    ///     .load_path("assets/tagger.onnx")?;
    /// let tokens = model.main_graph().inputs().next().unwrap();
    /// assert_eq!(model.shapes().type_of(tokens).to_string(), "i64 [1, n]");
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    #[must_use]
    pub fn shape_callback(
        self,
        callback: impl Fn(Option<&[Size]>, &str, usize) -> Option<Vec<Size>> + Send + 'a,
    ) -> Self {
        Self {
            callback: Some(Box::new(callback)),
            ..self
        }
    }

    /// Says what to do about tensors that are stored outside the model file.
    #[must_use]
    pub fn external_data(self, external_data: ExternalData) -> Self {
        Self {
            external_data,
            ..self
        }
    }

    /// Opens the model at `path`, without reading its weights. The file stays open.
    ///
    /// An invalid graph still opens. It is an error if the file is no model, or an override does
    /// not fit it.
    pub fn load_path(&self, path: impl AsRef<Path>) -> Result<LoadedModel> {
        self.load_path_reporting(path.as_ref(), &|_| {})
    }

    /// Opens a model held in memory. It has no folder, so its external data can only come from a
    /// provider.
    ///
    /// ```
    /// let error = onnxtui::Loader::new().load_bytes(b"<html>404</html>".to_vec()).unwrap_err();
    /// assert!(error.to_string().contains("HTML"));
    /// ```
    pub fn load_bytes(&self, bytes: impl Into<Vec<u8>>) -> Result<LoadedModel> {
        self.load(Source::Bytes(bytes.into()), None, &|_| {})
    }

    pub(crate) fn load_path_reporting(
        &self,
        path: &Path,
        progress: &dyn Fn(f64),
    ) -> Result<LoadedModel> {
        let loaded = Source::open(path).and_then(|source| self.load(source, Some(path), progress));
        loaded.map_err(|error| error.at(path.display()))
    }

    pub(crate) fn load(
        &self,
        source: Source,
        path: Option<&Path>,
        progress: &dyn Fn(f64),
    ) -> Result<LoadedModel> {
        let model_path = path.map(std::path::absolute).transpose()?;
        let mut external = ExternalStore {
            policy: self.external_data.clone(),
            model_path,
            ..ExternalStore::default()
        };
        let mut model = crate::formats::read(source, external.clone(), progress)?;
        external.stamp(model.external_locations());
        model.external = external;

        let mut overrides = self.overrides.clone();
        if let Some(callback) = &self.callback {
            for (index, input) in model.main_graph().inputs().enumerate() {
                if let Some(sizes) = callback(
                    input.declared_type().and_then(Type::shape),
                    input.name(),
                    index,
                ) {
                    overrides = overrides.shape(input.name(), sizes);
                }
            }
        }
        LoadedModel::new(model.into()).with_overrides(overrides)
    }
}

/// A [`Model`], to which it dereferences, with the overrides that it was opened with.
pub struct LoadedModel {
    model: Arc<Model>,
    inference: Inference,
    overrides: Overrides,
    shapes: OnceLock<Arc<Shapes>>,
    free_shapes: OnceLock<Arc<Shapes>>,
}

impl LoadedModel {
    pub(crate) fn new(model: Arc<Model>) -> Self {
        Self {
            inference: Inference::new(&model),
            model,
            overrides: Default::default(),
            shapes: Default::default(),
            free_shapes: Default::default(),
        }
    }

    pub(crate) fn with_overrides(self, overrides: Overrides) -> Result<Self> {
        self.validate(&overrides)?;
        Ok(Self {
            overrides,
            shapes: OnceLock::new(),
            ..self
        })
    }

    /// The same model, which shares what has been inferred.
    pub(crate) fn without_overrides(&self) -> Self {
        let inferred = if self.overrides.is_empty() {
            &self.shapes
        } else {
            &self.free_shapes
        };
        Self {
            shapes: inferred.clone(),
            ..Self::new(self.model.clone())
        }
    }

    /// Those of `overrides` that name an axis or an input of this model.
    pub(crate) fn applicable(&self, overrides: &Overrides) -> Overrides {
        let mut kept = overrides.clone();
        let axes: HashSet<_> = self.axes().iter().map(Axis::name).collect();
        let inputs: HashSet<_> = self.main_graph().inputs().map(Value::name).collect();
        kept.axes.retain(|name, _| axes.contains(name.as_str()));
        kept.shapes.retain(|name, _| inputs.contains(name.as_str()));
        if self.validate(&kept).is_ok() {
            kept
        } else {
            Overrides::new()
        }
    }

    /// The free axes of the inputs, in the order in which they first appear.
    pub fn axes(&self) -> &[Axis] {
        self.inference.axes()
    }

    /// The overrides that the model was opened with, the callback's answers included.
    pub fn overrides(&self) -> &Overrides {
        &self.overrides
    }

    /// The shapes under those overrides. They are inferred on first use.
    pub fn shapes(&self) -> &Shapes {
        self.shared_shapes()
    }

    /// The shapes under other overrides. Sizes that cannot work are reported in the result, and are
    /// no error.
    ///
    /// ```
    /// # let model = onnxtui::Loader::new().load_path("assets/tagger.onnx")?;
    /// let shapes = model.infer(&onnxtui::Overrides::new().axis("length", 600))?;
    /// assert_eq!(shapes.problems()[0].code(), "shape-conflict");
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn infer(&self, overrides: &Overrides) -> Result<Shapes> {
        self.validate(overrides)?;
        Ok(self.infer_with_advice(overrides))
    }

    /// As [`infer`](Self::infer), but a conflict does not say which sizes would work.
    pub(crate) fn try_sizes(&self, overrides: &Overrides) -> Result<Shapes> {
        self.validate(overrides)?;
        Ok(self.inference.run(&self.model, overrides))
    }

    fn infer_with_advice(&self, overrides: &Overrides) -> Shapes {
        let mut shapes = self.inference.run(&self.model, overrides);
        if !overrides.is_empty() {
            crate::shape::advice::add(self, &self.inference, &mut shapes, || self.free_shapes());
        }
        shapes
    }

    /// Like [`infer`](Self::infer), but it does not repeat the work for the model's own overrides.
    pub(crate) fn shapes_under(&self, overrides: &Overrides) -> Result<Arc<Shapes>> {
        if *overrides == self.overrides {
            Ok(self.shared_shapes().clone())
        } else {
            self.infer(overrides).map(Arc::new)
        }
    }

    pub(crate) fn inference(&self) -> &Inference {
        &self.inference
    }

    pub(crate) fn shared_model(&self) -> Arc<Model> {
        self.model.clone()
    }

    pub(crate) fn shared_shapes(&self) -> &Arc<Shapes> {
        self.shapes
            .get_or_init(|| self.infer_with_advice(&self.overrides).into())
    }

    /// The shapes with no overrides at all.
    pub(crate) fn free_shapes(&self) -> &Arc<Shapes> {
        if self.overrides.is_empty() {
            return self.shared_shapes();
        }
        self.free_shapes
            .get_or_init(|| self.inference.run(&self.model, &Overrides::new()).into())
    }

    /// A baked axis shows only while the axis is free, but it explains the conflicts once it is
    /// set. So this adds those.
    pub(crate) fn shape_problems(&self, shapes: &Shapes) -> Vec<Problem> {
        let of_free = self.free_shapes().problems().iter();
        let baked = of_free.filter(|problem| problem.code == Code::BakedAxis);
        let found: HashSet<_> = shapes
            .problems()
            .iter()
            .map(|found| (found.code, found.node))
            .collect();
        let is_new = |baked: &&Problem| !found.contains(&(baked.code, baked.node));
        let mut problems: Vec<_> = shapes
            .problems()
            .iter()
            .chain(baked.filter(is_new))
            .cloned()
            .collect();
        problems.sort_by_key(Problem::severity);
        problems
    }

    pub(crate) fn validate(&self, overrides: &Overrides) -> Result<()> {
        self.inference.validate(&self.model, overrides)
    }
}

impl std::ops::Deref for LoadedModel {
    type Target = Model;

    fn deref(&self) -> &Model {
        &self.model
    }
}

impl std::fmt::Debug for LoadedModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.model.fmt(f)
    }
}
