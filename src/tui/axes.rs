//! The fields for axes and input shapes.

use super::cursor::{Cursor, Motion};
use super::field::Field;
use super::jobs::Job;
use super::layout::Pane;
use super::state::Explorer;
use crate::ir::ValueId;
use crate::loader::LoadedModel;
use crate::shape::{Overrides, parse_shape};
use crate::text::join;

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Axis(usize),
    Shape(ValueId),
}

pub struct AxesPane {
    pub fields: Vec<(Setting, Field)>,
    pub cursor: Cursor,
    /// What the fields held when they were last valid.
    pub overrides: Overrides,
    /// An axis, and by value whether its shape depends on it.
    pub dependents: Option<(usize, Vec<bool>)>,
}

impl AxesPane {
    pub fn new(model: &LoadedModel) -> Self {
        let overrides = model.overrides().clone();
        let axes = model
            .axes()
            .iter()
            .enumerate()
            .map(|(index, axis)| (Setting::Axis(index), overrides.axes.get(axis.name()).map(ToString::to_string)));
        let shape = |name| overrides.shapes.get(name).map(|sizes| format!("[{}]", join(sizes, ",")));
        let shapes = model.main_graph().inputs().map(|input| (Setting::Shape(input.id()), shape(input.name())));
        let fields =
            axes.chain(shapes).map(|(setting, text)| (setting, Field::new(text.unwrap_or_default()))).collect();
        Self { fields, cursor: Cursor::default(), overrides, dependents: None }
    }

    pub fn field(&mut self) -> Option<&mut Field> {
        self.fields.get_mut(self.cursor.index).map(|(_, field)| field)
    }

    pub fn axis(&self) -> Option<usize> {
        if let (Setting::Axis(axis), _) = self.fields.get(self.cursor.index)? { Some(*axis) } else { None }
    }

    /// `+` and `-` step a number, and are plain text in an expression.
    pub fn steps(&self) -> bool {
        self.axis().is_some()
            && self.fields[self.cursor.index].1.text().trim().bytes().all(|byte| byte.is_ascii_digit())
    }
}

impl Explorer {
    /// Under the fields: the selected one's error or use, and the first problem.
    pub fn axes_footer_lines(&self) -> usize {
        usize::from(self.focus == Pane::Axes) + if self.problems().is_empty() { 0 } else { 3 }
    }

    pub fn axes_height(&self) -> usize {
        self.height(Pane::Axes).saturating_sub(self.axes_footer_lines()).max(1)
    }

    /// By value, whether it depends on the axis that has the focus.
    pub fn dependents(&self) -> Option<&[bool]> {
        let (axis, dependents) = self.axes.dependents.as_ref()?;
        (self.focus == Pane::Axes && self.axes.axis() == Some(*axis)).then_some(dependents)
    }

    pub fn move_in_axes(&mut self, motion: Motion) {
        let (len, height) = (self.axes.fields.len(), self.axes_height());
        self.axes.cursor.go(motion, len, height);
        if let Some(field) = self.axes.field() {
            field.editing = false;
        }
        self.find_dependents();
    }

    pub fn find_dependents(&mut self) {
        if let Some(axis) = self.axes.axis().filter(|_| self.focus == Pane::Axes) {
            self.run(Job::Dependents(self.opened.clone(), self.axes.overrides.clone(), axis));
        }
    }

    pub fn step_axis(&mut self, by: isize) {
        if let Some(field) = self.axes.field() {
            *field = Field::new(
                field.text().trim().parse::<usize>().map_or(1, |size| size.saturating_add_signed(by)).to_string(),
            );
            self.axis_edited();
        }
    }

    pub fn axis_edited(&mut self) {
        let (model, mut overrides) = (&self.opened.model, self.axes.overrides.clone());
        let Some((setting, field)) = self.axes.fields.get_mut(self.axes.cursor.index) else { return };
        match (*setting, field.text().trim()) {
            (Setting::Axis(axis), "") => drop(overrides.axes.remove(model.axes()[axis].name())),
            (Setting::Axis(axis), text) => overrides = overrides.axis(model.axes()[axis].name(), text),
            (Setting::Shape(input), "") => drop(overrides.shapes.remove(model.value(input).name())),
            (Setting::Shape(input), text) => overrides = overrides.shape(model.value(input).name(), parse_shape(text)),
        }
        field.error = model.validate(&overrides).err().map(|error| error.cause().to_owned());
        if field.error.is_none() && overrides != self.axes.overrides {
            self.axes.overrides = overrides;
            self.infer();
        }
    }

    pub fn infer(&mut self) {
        let before = self.inferred.as_ref().map(|inferred| inferred.shapes.clone());
        self.run(Job::Infer(self.opened.clone(), self.axes.overrides.clone(), before));
    }
}
