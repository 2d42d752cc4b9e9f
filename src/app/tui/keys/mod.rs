//! Tables of keys. Bindings, hints, the help screen, the manual and every message that names a key
//! come from them.

pub mod common;

use std::any::Any;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

pub use common::{Action, Navigate};

use crate::base::text::join;

/// A key's name, and its action: a common [`Action`], or one of an enum that a tab keeps to itself.
pub type Key = (&'static str, &'static (dyn Any + Sync));

/// What a key has asked for.
#[derive(Clone, Copy)]
pub struct Command(&'static dyn Any);

impl Command {
    pub fn new(action: &'static dyn Any) -> Self {
        Self(action)
    }

    /// The action, if it is of this type.
    pub fn get<A: Copy + 'static>(self) -> Option<A> {
        self.0.downcast_ref().copied()
    }

    pub fn is<A: Copy + PartialEq + 'static>(self, action: A) -> bool {
        self.get() == Some(action)
    }
}

#[derive(Clone, Copy)]
pub enum Hint {
    Optional(&'static str),
    /// Goes last on the bottom line, and is the last to be dropped from a short one.
    Essential(&'static str),
}

/// One line of the help screen.
#[derive(Clone, Copy)]
pub struct Binding {
    pub keys: &'static [Key],
    pub help: &'static str,
    pub hint: Option<Hint>,
}

pub const fn bind(keys: &'static [Key], help: &'static str) -> Binding {
    Binding {
        keys,
        help,
        hint: None,
    }
}

impl Binding {
    /// Gives it a word on the bottom line.
    pub const fn hint(self, word: &'static str) -> Self {
        self.with_hint(Hint::Optional(word))
    }

    pub const fn essential_hint(self, word: &'static str) -> Self {
        self.with_hint(Hint::Essential(word))
    }

    const fn with_hint(mut self, hint: Hint) -> Self {
        self.hint = Some(hint);
        self
    }

    pub fn commands(&self) -> impl Iterator<Item = (&'static str, Command)> + use<> {
        self.keys
            .iter()
            .map(|&(name, action)| (name, Command(action)))
    }

    pub fn key_names(&self) -> String {
        join(self.keys.iter().map(|(name, _)| name), " ")
    }
}

/// The bindings that hold in one place.
pub struct Keys {
    pub title: &'static str,
    pub bindings: &'static [Binding],
}

impl Keys {
    /// The first key for `action`, for a message to name.
    pub fn name<A: Copy + PartialEq + 'static>(&self, action: A) -> &'static str {
        name_among(self.bindings, action)
    }
}

/// One step in the search for a key's meaning. The keys that hold everywhere come after the last.
#[derive(Clone, Copy)]
pub enum Layer {
    Of(&'static Keys),
    /// The keys outside text fields. The shell makes their table, since it holds those that open
    /// tabs.
    Lists,
}

/// The first key for one of the [`common`] actions.
pub fn name<A: Copy + PartialEq + 'static>(action: A) -> &'static str {
    name_among(common::ALL.iter().copied().flatten(), action)
}

fn name_among<'b, A: Copy + PartialEq + 'static>(
    bindings: impl IntoIterator<Item = &'b Binding>,
    action: A,
) -> &'static str {
    let mut commands = bindings.into_iter().flat_map(Binding::commands);
    let found = commands.find(|(_, command)| command.is(action));
    debug_assert!(found.is_some(), "no key has this action");
    found.map_or("", |(name, _)| name)
}

/// A key's name where there is room for only a sign.
pub fn sign(name: &'static str) -> &'static str {
    match name {
        "Left" => "←",
        "Right" => "→",
        _ => name,
    }
}

/// What `key` means by the first of `bindings` that has it.
pub fn command<'b>(
    bindings: impl IntoIterator<Item = &'b Binding>,
    key: KeyEvent,
) -> Option<Command> {
    let pressed = key_name(key);
    let mut commands = bindings.into_iter().flat_map(Binding::commands);
    commands
        .find(|(name, _)| *name == pressed)
        .map(|(_, command)| command)
}

fn key_name(key: KeyEvent) -> String {
    let base = match key.code {
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(c) => c.to_string(),
        KeyCode::PageDown => "PgDn".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::BackTab => return "Shift-Tab".into(),
        KeyCode::F(number) => format!("F{number}"),
        code => format!("{code:?}"),
    };
    let mut held = key.modifiers;
    // A character shows its shift itself.
    if matches!(key.code, KeyCode::Char(_)) {
        held -= KeyModifiers::SHIFT;
    }
    let prefix = |modifier, text| if held.contains(modifier) { text } else { "" };
    let control = prefix(KeyModifiers::CONTROL, "Ctrl-");
    let alt = prefix(KeyModifiers::ALT, "Alt-");
    let shift = prefix(KeyModifiers::SHIFT, "Shift-");
    format!("{control}{alt}{shift}{base}")
}
