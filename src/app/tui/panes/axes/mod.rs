//! The fields for axes and input shapes. The shell keeps one such pane for all tabs.

mod entry;
mod view;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use hashbrown::HashMap;

use crate::app::tui::component::{Component, Context, Handled, Pane, View};
use crate::app::tui::keys::common::ESCAPE;
use crate::app::tui::keys::{Action, Command, Keys, Layer, Navigate, bind};
use crate::app::tui::session::{Change, NextModel};
use crate::app::tui::widgets::area::{fitted, inside};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::field::Field;
use crate::loader::LoadedModel;
use crate::shape::{OpenSize, Overrides};
use entry::{Entry, Setting};
use std::collections::BTreeMap;

/// Behind an unknown operator, every value may have sizes of its own.
const MAX_OPEN_SIZES: usize = 200;

#[derive(Clone, Copy, PartialEq)]
struct Increment(isize);

pub const KEYS: Keys = Keys {
    title: "Axes and overrides",
    bindings: &[
        bind(
            &[("Down", &Action::Move(Motion::By(1)))],
            "Next field. Typing replaces the size; an empty field unsets it",
        )
        .hint("next"),
        bind(
            &[("+", &Increment(1)), ("-", &Increment(-1))],
            "Raise or lower the size by one. Typing 512-1 still gives an expression",
        )
        .hint("step"),
        bind(
            &[("!", &Navigate::FirstProblem)],
            "Go to the node that fails",
        ),
        bind(ESCAPE, "Back to the graph").hint("done"),
    ],
};

/// The pane's height with its border, up to `most`. Without the focus it shows the inputs' shapes
/// only if one is set, and may need no room at all.
pub fn height(view: View<'_>, most: u16) -> u16 {
    let mut fields = view.model().axes().len();
    let overrides = view.session.shapes().overrides();
    let shows_all = view.is_on(Pane::Axes) || !overrides.shapes.is_empty();
    let mut set_names = overrides.axes.keys();
    if shows_all || set_names.any(|name| OpenSize::number_in(name).is_some()) {
        fields += open_sizes(view).len();
    }
    if shows_all {
        fields = (fields + view.model().main_graph().inputs().count()).max(1);
    }
    match fields + footer_lines(view) {
        0 => 0,
        lines => fitted(lines, most),
    }
}

fn open_sizes(view: View<'_>) -> &[OpenSize] {
    let inferred = view.session.shapes().inferred();
    let all = inferred.map_or(&[][..], |shapes| shapes.open_sizes());
    &all[..all.len().min(MAX_OPEN_SIZES)]
}

/// Under the fields: the selected one's error or use, and the first problem.
fn footer_lines(view: View<'_>) -> usize {
    let has_problem = !view.session.shapes().problems().is_empty();
    usize::from(view.is_on(Pane::Axes)) + if has_problem { 3 } else { 0 }
}

fn list_height(view: View<'_>) -> usize {
    usize::from(inside(view.area).height)
        .saturating_sub(footer_lines(view))
        .max(1)
}

pub struct AxesPane {
    entries: Vec<Entry>,
    cursor: Cursor,
    /// The last key stepped a number that was being typed. This is the text if it turns out to be
    /// an operator.
    unstepped: Option<String>,
}

impl AxesPane {
    pub fn new(model: &LoadedModel) -> Self {
        Self {
            entries: Entry::all(model),
            cursor: Cursor::default(),
            unstepped: None,
        }
    }

    pub fn has_fields(&self) -> bool {
        !self.entries.is_empty()
    }

    /// Keeps what was typed for the model `before`, and returns the overrides for the next model.
    pub fn remap(&mut self, before: &LoadedModel, next_model: &NextModel) -> Overrides {
        let model = next_model.model();
        let mut old = std::mem::replace(&mut self.entries, Entry::all(model));
        // In another model, `?3` may be another size.
        old.retain(|entry| entry.setting.open_size().is_none());
        // An edit may rename an input, but it keeps their order.
        let by_position = next_model.is_edit() && old.len() == self.entries.len();
        let identities = old.iter().map(|entry| entry.setting.identity(before));
        let positions: HashMap<_, _> = identities.zip(0..).collect();

        let mut overrides = Overrides::new();
        for (index, entry) in self.entries.iter_mut().enumerate() {
            let source = if by_position {
                Some(&index)
            } else {
                positions.get(&entry.setting.identity(model))
            };
            entry.field = source
                .map(|&source| std::mem::take(&mut old[source].field))
                .unwrap_or_default();
            if !entry.field.text().is_empty() {
                overrides = entry.read(&overrides, model).unwrap_or(overrides);
            }
        }
        self.cursor.keep_within(self.entries.len());
        self.unstepped = None;
        overrides
    }

    pub fn go(&mut self, motion: Motion, view: View<'_>) {
        self.cursor
            .go(motion, self.entries.len(), list_height(view));
        self.leave_field();
    }

    fn leave_field(&mut self) {
        self.unstepped = None;
        if let Some(field) = self.field() {
            field.editing = false;
        }
    }

    fn selected(&self) -> Option<&Entry> {
        self.entries.get(self.cursor.index)
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.entries.get_mut(self.cursor.index)?.field)
    }

    fn selected_axis(&self) -> Option<usize> {
        match self.selected()?.setting {
            Setting::Axis(axis) => Some(axis),
            Setting::Open(_) | Setting::Shape(_) => None,
        }
    }

    fn holds_number(&self) -> bool {
        let is_number = |text: &str| text.trim_start().bytes().all(|byte| byte.is_ascii_digit());
        let sizes = self
            .selected()
            .filter(|entry| !matches!(entry.setting, Setting::Shape(_)));
        sizes.is_some_and(|entry| is_number(entry.field.text()))
    }

    /// Lists, after the axes, the sizes that inference has left open and those that are being set.
    fn list_open_sizes(&mut self, view: View<'_>) {
        let model = view.model();
        let first = model.axes().len();
        let entries = self.entries[first..].iter();
        let listed = entries.map_while(|entry| entry.setting.open_size());
        let count = listed.clone().count();
        let found = open_sizes(view);
        if listed.eq(found.iter().copied()) {
            return;
        }
        let selected = self.selected().map(|entry| entry.setting.identity(model));
        let mut kept = BTreeMap::new();
        for entry in self.entries.drain(first..first + count) {
            let is_in_use =
                !entry.field.text().is_empty() || Some(entry.setting.identity(model)) == selected;
            if is_in_use && let Some(size) = entry.setting.open_size() {
                kept.insert(size.number, entry);
            }
        }
        let overrides = view.session.shapes().overrides();
        for &size in found {
            kept.entry(size.number)
                .or_insert_with(|| Entry::new(Setting::Open(size), overrides, model));
        }
        self.entries.splice(first..first, kept.into_values());
        let is_selected = |entry: &Entry| Some(entry.setting.identity(model)) == selected;
        self.cursor.index = match self.entries.iter().position(is_selected) {
            Some(position) if view.is_on(Pane::Axes) => position,
            _ => 0,
        };
    }

    fn step(&mut self, by: isize, cx: &mut Context<'_>) {
        let Some(field) = self.field() else { return };
        let was_typing = field.editing && !field.text().is_empty();
        let as_expression = format!("{}{}", field.text(), if by < 0 { '-' } else { '+' });
        let size = field.text().trim().parse::<usize>();
        let size = size.map_or(1, |size| size.saturating_add_signed(by));
        *field = Field::new(size.to_string());
        self.edited(cx);
        self.unstepped = was_typing.then_some(as_expression);
    }

    fn edited(&mut self, cx: &mut Context<'_>) {
        self.unstepped = None;
        let before = cx.session().shapes().overrides();
        let entry = self.entries.get_mut(self.cursor.index);
        if let Some(overrides) = entry.and_then(|entry| entry.read(before, cx.model()))
            && overrides != *before
        {
            cx.change(Change::SetOverrides(overrides));
        }
    }
}

impl Component for AxesPane {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Of(&KEYS)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        self.unstepped = None;
        match (command.get(), command.get()) {
            (Some(Increment(by)), _) => self.step(by, cx),
            (_, Some(Action::Move(motion))) => self.go(motion, cx.view()),
            (_, Some(Action::Accept)) => self.go(Motion::By(1), cx.view()),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    /// `+` and `-` step a number, and are plain text in an expression.
    fn takes_as_text(&self, command: Command, _: KeyEvent) -> bool {
        command.get::<Increment>().is_some() && !self.holds_number()
    }

    fn type_key(&mut self, key: KeyEvent, cx: &mut Context<'_>) {
        // A character after `512-` goes on with the expression, and takes the step back.
        let is_operand = matches!(key.code, KeyCode::Char(_))
            && (key.modifiers - KeyModifiers::SHIFT).is_empty();
        let resumed = self.unstepped.take();
        let Some(field) = self.field() else { return };
        if is_operand && let Some(text) = resumed {
            *field = Field::new(text);
            field.editing = true;
        }
        if field.key(key) {
            self.edited(cx);
        }
    }

    fn paste(&mut self, text: &str, cx: &mut Context<'_>) -> Handled {
        let Some(field) = self.field() else {
            return Handled::No;
        };
        field.paste(text);
        self.edited(cx);
        Handled::Yes
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        self.list_open_sizes(cx.view());
        let axis = if cx.view().is_on(Pane::Axes) {
            self.selected_axis()
        } else {
            self.leave_field();
            None
        };
        if cx.session().shapes().followed_axis() != axis {
            cx.change(Change::FollowAxis(axis));
        }
    }
}
