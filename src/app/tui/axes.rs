//! The fields for axes and input shapes.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::cursor::{Cursor, Motion};
use super::field::Field;
use super::jobs::{Job, PROBE};
use super::layout::Pane;
use super::state::Explorer;
use crate::base::text::join;
use crate::ir::ValueId;
use crate::loader::LoadedModel;
use crate::shape::{Overrides, parse_shape};

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Axis(usize),
    Shape(ValueId),
}

impl Setting {
    pub fn name(self, model: &LoadedModel) -> &str {
        match self {
            Self::Axis(axis) => model.axes()[axis].name(),
            Self::Shape(input) => model.value(input).name(),
        }
    }
}

pub struct AxesPane {
    pub fields: Vec<(Setting, Field)>,
    pub cursor: Cursor,
    /// What the fields held when they were last valid.
    pub overrides: Overrides,
    /// An axis, and by value whether its shape depends on it.
    pub dependents: Option<(usize, Vec<bool>)>,
    /// The overrides with which that was last asked. Editing the axis itself does not change the answer.
    probed: Option<Overrides>,
    /// The last key stepped a number that was being typed. This is the text if it turns out to be an operator.
    unstepped: Option<String>,
}

impl AxesPane {
    pub fn new(model: &LoadedModel) -> Self {
        let overrides = model.overrides().clone();
        let axes = model.axes().iter().enumerate().map(|(index, axis)| {
            (
                Setting::Axis(index),
                overrides.axes.get(axis.name()).map(ToString::to_string),
            )
        });
        let shape = |name| {
            overrides
                .shapes
                .get(name)
                .map(|sizes| format!("[{}]", join(sizes, ",")))
        };
        let shapes = model
            .main_graph()
            .inputs()
            .map(|input| (Setting::Shape(input.id()), shape(input.name())));
        let fields = axes
            .chain(shapes)
            .map(|(setting, text)| (setting, Field::new(text.unwrap_or_default())))
            .collect();
        Self {
            fields,
            cursor: Cursor::default(),
            overrides,
            dependents: None,
            probed: None,
            unstepped: None,
        }
    }

    /// The fields for another version of the model, holding what was typed for this one.
    pub fn carried(mut self, before: &LoadedModel, model: &LoadedModel, by_position: bool) -> Self {
        let mut new = Self {
            overrides: Overrides::new(),
            cursor: self.cursor,
            ..Self::new(model)
        };
        new.cursor.index = new.cursor.index.min(new.fields.len().saturating_sub(1));
        let key =
            |setting: Setting, model| (matches!(setting, Setting::Axis(_)), setting.name(model));
        let positions: hashbrown::HashMap<_, _> = self
            .fields
            .iter()
            .map(|&(setting, _)| key(setting, before))
            .zip(0..)
            .collect();
        for index in 0..new.fields.len() {
            let source = if by_position && new.fields.len() == self.fields.len() {
                Some(&index)
            } else {
                positions.get(&key(new.fields[index].0, model))
            };
            new.fields[index].1 = source
                .map(|&source| std::mem::take(&mut self.fields[source].1))
                .unwrap_or_default();
            if !new.fields[index].1.text().is_empty() {
                new.read_field(index, model);
            }
        }
        new
    }

    /// Takes a field into the overrides if it is valid, and returns whether that changed them.
    fn read_field(&mut self, index: usize, model: &LoadedModel) -> bool {
        let Some((setting, field)) = self.fields.get_mut(index) else {
            return false;
        };
        let name = setting.name(model);
        let mut overrides = self.overrides.clone();
        match (*setting, field.text().trim()) {
            (Setting::Axis(_), "") => drop(overrides.axes.remove(name)),
            (Setting::Axis(_), text) => overrides = overrides.axis(name, text),
            (Setting::Shape(_), "") => drop(overrides.shapes.remove(name)),
            (Setting::Shape(_), text) => overrides = overrides.shape(name, parse_shape(text)),
        }
        field.error = model
            .validate(&overrides)
            .err()
            .map(|error| error.cause().to_owned());
        field.error.is_none() && std::mem::replace(&mut self.overrides, overrides) != self.overrides
    }

    pub fn field(&mut self) -> Option<&mut Field> {
        self.fields
            .get_mut(self.cursor.index)
            .map(|(_, field)| field)
    }

    /// A character after `512-` goes on with the expression, and takes the step back.
    pub fn resume_expression(&mut self, key: KeyEvent) {
        let is_operand = matches!(key.code, KeyCode::Char(c) if !"+-".contains(c))
            && (key.modifiers - KeyModifiers::SHIFT).is_empty();
        if let Some((text, field)) = self
            .unstepped
            .take()
            .filter(|_| is_operand)
            .zip(self.field())
        {
            *field = Field::new(text);
            field.editing = true;
        }
    }

    pub fn axis(&self) -> Option<usize> {
        if let (Setting::Axis(axis), _) = self.fields.get(self.cursor.index)? {
            Some(*axis)
        } else {
            None
        }
    }

    /// `+` and `-` step a number, and are plain text in an expression.
    pub fn steps(&self) -> bool {
        self.axis().is_some()
            && self.fields[self.cursor.index]
                .1
                .text()
                .trim_start()
                .bytes()
                .all(|byte| byte.is_ascii_digit())
    }
}

impl Explorer {
    /// Under the fields: the selected one's error or use, and the first problem.
    pub fn axes_footer_lines(&self) -> usize {
        usize::from(self.focus == Pane::Axes) + if self.problems().is_empty() { 0 } else { 3 }
    }

    pub fn axes_height(&self) -> usize {
        self.height(Pane::Axes)
            .saturating_sub(self.axes_footer_lines())
            .max(1)
    }

    /// By value, whether it depends on the axis that has the focus.
    pub fn dependents(&self) -> Option<&[bool]> {
        let (axis, dependents) = self.axes.dependents.as_ref()?;
        (self.focus == Pane::Axes && self.axes.axis() == Some(*axis)).then_some(dependents)
    }

    pub fn move_in_axes(&mut self, motion: Motion) {
        let len = self.axes.fields.len();
        let height = self.axes_height();
        self.axes.cursor.go(motion, len, height);
        self.axes.unstepped = None;
        if let Some(field) = self.axes.field() {
            field.editing = false;
        }
        self.find_dependents();
    }

    pub fn find_dependents(&mut self) {
        if let Some(axis) = self.axes.axis().filter(|_| self.focus == Pane::Axes) {
            let probing = self
                .axes
                .overrides
                .clone()
                .axis(self.model().axes()[axis].name(), PROBE);
            if self.axes.probed.replace(probing.clone()).as_ref() != Some(&probing) {
                self.run(Job::Dependents(self.opened.clone(), probing, axis));
            }
        }
    }

    pub fn step_axis(&mut self, by: isize) {
        if let Some(field) = self.axes.field() {
            let typed = field.editing && !field.text().is_empty();
            let unstepped =
                typed.then(|| format!("{}{}", field.text(), if by < 0 { '-' } else { '+' }));
            *field = Field::new(
                field
                    .text()
                    .trim()
                    .parse::<usize>()
                    .map_or(1, |size| size.saturating_add_signed(by))
                    .to_string(),
            );
            self.axis_edited();
            self.axes.unstepped = unstepped;
        }
    }

    pub fn axis_edited(&mut self) {
        self.axes.unstepped = None;
        if self
            .axes
            .read_field(self.axes.cursor.index, &self.opened.model)
        {
            let before = self
                .inferred
                .as_ref()
                .map(|inferred| inferred.shapes.clone());
            self.run(Job::Infer(
                self.opened.clone(),
                self.axes.overrides.clone(),
                before,
            ));
        }
    }
}
