//! Puts the tables of keys together.

use std::sync::LazyLock;

use crossterm::event::KeyEvent;

use crate::app::tui::keys::common::{
    EDITING, EVERYWHERE, FINDING, FOLDING, GENERAL, GRAPH, MOVING,
};
use crate::app::tui::keys::{self, Action, Binding, Command, Key, Keys, Layer, bind};
use crate::app::tui::panes::axes;
use crate::app::tui::runtime::Input;
use crate::app::tui::{overlays, tabs};
use crate::base::text::join;

pub const DIGITS: [&str; 9] = ["1", "2", "3", "4", "5", "6", "7", "8", "9"];

/// The keys outside text fields, with those that open the tabs. It is made once, and lives as long
/// as the constant tables.
static LISTS: LazyLock<Keys> = LazyLock::new(|| {
    let opening = |key, tab| -> Key { (key, Box::leak(Box::new(Action::OpenTab(tab)))) };
    let digits = (0..tabs::ALL.len()).map(|tab| opening(DIGITS[tab], tab));
    let titles: Vec<_> = tabs::ALL.iter().map(|kind| kind.title).collect();
    let (others, last) = titles.split_at(titles.len() - 1);
    let help = format!("{} and {} tabs", join(others, ", "), last[0]);

    let mut bindings = MOVING.to_vec();
    bindings.push(bind(Vec::from_iter(digits).leak(), help.leak()));
    bindings.extend(FINDING);
    for (tab, kind) in tabs::ALL.iter().enumerate() {
        if let Some(shortcut) = &kind.shortcut {
            bindings.push(
                bind(vec![opening(shortcut.key, tab)].leak(), shortcut.help).hint(shortcut.hint),
            );
        }
    }
    bindings.extend(GENERAL);
    Keys {
        title: "Outside text fields",
        bindings: bindings.leak(),
    }
});

/// Every table, in the order of the manual.
pub fn tables() -> Vec<&'static Keys> {
    let mut tables = vec![&EVERYWHERE, &*LISTS, &FOLDING, &GRAPH, &EDITING];
    tables.extend(overlays::KEYS);
    tables.push(&axes::KEYS);
    tables.extend(tabs::ALL.iter().flat_map(|kind| kind.keys));
    tables
}

/// The table of each layer in turn, and then the one that holds everywhere.
fn active_tables(layers: &[Layer]) -> impl Iterator<Item = &'static Keys> {
    let table = |layer: &Layer| match *layer {
        Layer::Of(keys) => keys,
        Layer::Lists => &*LISTS,
    };
    layers.iter().map(table).chain([&EVERYWHERE])
}

/// Every table, with those of `layers` first.
pub fn tables_from(layers: &[Layer]) -> Vec<&'static Keys> {
    let mut tables = tables();
    let rank = |keys: &Keys| active_tables(layers).position(|it| it.title == keys.title);
    tables.sort_by_key(|keys| rank(keys).unwrap_or(usize::MAX));
    tables
}

pub fn active_bindings(layers: &[Layer]) -> impl Iterator<Item = &'static Binding> {
    active_tables(layers).flat_map(|keys| keys.bindings)
}

pub fn command(layers: &[Layer], key: KeyEvent) -> Option<Command> {
    keys::command(active_bindings(layers), key)
}

/// Whether letters would be text after this input.
pub fn opens_field(input: &Input) -> bool {
    let Input::Key(key) = input else {
        return matches!(input, Input::Paste(_));
    };
    match command(&[Layer::Lists, Layer::Of(&EDITING)], *key).and_then(Command::get) {
        Some(Action::Search | Action::SetAxes | Action::Edit | Action::Save | Action::Extract) => {
            true
        }
        Some(Action::OpenTab(tab)) => tabs::ALL[tab].opens_in_field,
        _ => false,
    }
}
