//! One field of the axes pane.

use crate::app::tui::widgets::field::Field;
use crate::base::text::join;
use crate::ir::ValueId;
use crate::loader::LoadedModel;
use crate::shape::{OpenSize, Overrides, parse_shape};
use std::borrow::Cow;

#[derive(Clone, Copy)]
pub enum Setting {
    Axis(usize),
    /// A size that depends on data.
    Open(OpenSize),
    /// The whole shape of an input.
    Shape(ValueId),
}

impl Setting {
    pub fn name(self, model: &LoadedModel) -> Cow<'_, str> {
        match self {
            Self::Axis(axis) => model.axes()[axis].name().into(),
            Self::Open(size) => size.name().into(),
            Self::Shape(input) => model.value(input).name().into(),
        }
    }

    pub fn open_size(self) -> Option<OpenSize> {
        match self {
            Self::Open(size) => Some(size),
            _ => None,
        }
    }

    /// A key that matches this setting in another version of the model.
    pub fn identity(self, model: &LoadedModel) -> impl Eq + std::hash::Hash {
        (std::mem::discriminant(&self), self.name(model).into_owned())
    }
}

pub struct Entry {
    pub setting: Setting,
    pub field: Field,
}

impl Entry {
    /// The axes, then the inputs, holding the overrides that the model was opened with.
    pub fn all(model: &LoadedModel) -> Vec<Self> {
        let overrides = model.overrides();
        let axes = (0..model.axes().len()).map(Setting::Axis);
        let inputs = model.main_graph().inputs();
        let shapes = inputs.map(|input| Setting::Shape(input.id()));
        axes.chain(shapes)
            .map(|setting| Self::new(setting, overrides, model))
            .collect()
    }

    pub fn new(setting: Setting, overrides: &Overrides, model: &LoadedModel) -> Self {
        let name = &*setting.name(model);
        let text = match setting {
            Setting::Axis(_) | Setting::Open(_) => {
                overrides.axes.get(name).map(ToString::to_string)
            }
            Setting::Shape(_) => overrides
                .shapes
                .get(name)
                .map(|sizes| format!("[{}]", join(sizes, ","))),
        };
        let field = Field::new(text.unwrap_or_default());
        Self { setting, field }
    }

    /// `others` with what this field says. If that is not valid, the field gets the reason.
    pub fn read(&mut self, others: &Overrides, model: &LoadedModel) -> Option<Overrides> {
        let name = &*self.setting.name(model);
        let mut overrides = others.clone();
        match (self.setting, self.field.text().trim()) {
            (Setting::Axis(_) | Setting::Open(_), "") => drop(overrides.axes.remove(name)),
            (Setting::Axis(_) | Setting::Open(_), text) => overrides = overrides.axis(name, text),
            (Setting::Shape(_), "") => drop(overrides.shapes.remove(name)),
            (Setting::Shape(_), text) => overrides = overrides.shape(name, parse_shape(text)),
        }
        let error = model.validate(&overrides).err();
        self.field.error = error.map(|error| error.cause().to_owned());
        self.field.error.is_none().then_some(overrides)
    }
}
