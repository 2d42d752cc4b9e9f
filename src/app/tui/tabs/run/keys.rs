//! The Run tab's keys.

use crate::app::tui::keys::common::{ENTER, ESCAPE};
use crate::app::tui::keys::{Action, Keys, bind};
use crate::app::tui::panes::tensor::grid;

#[derive(Clone, Copy, PartialEq)]
pub enum RunAction {
    EditInputs,
    Sort,
    NextFinding,
}

pub const KEYS: Keys = Keys {
    title: "Run",
    bindings: &[
        bind(&[("i", &RunAction::EditInputs)], "Give the inputs").hint("inputs"),
        bind(
            &[("s", &RunAction::Sort)],
            "List the worst first, or in the order of the run",
        )
        .hint("sort"),
        bind(
            &[("!", &RunAction::NextFinding)],
            "Select the next value that the verdict names",
        ),
        bind(
            grid::SCROLL.keys,
            "Move along the plot; in the grid, scroll sideways",
        ),
        grid::HEAT_MAP,
        grid::SLICE,
        grid::AXIS,
        grid::CHANNELS_LAST,
        bind(grid::SCROLL_FAR.keys, "Scroll the grid faster"),
        bind(ENTER, "Show the value in the graph"),
        bind(&[("w", &Action::Save)], "Save the model, or its conversion").hint("save"),
    ],
};

pub const INPUT_KEYS: Keys = Keys {
    title: "Inputs of a run: a file, a literal or a text, and empty for a made-up one",
    bindings: &[
        bind(ENTER, "Run").hint("run"),
        bind(ESCAPE, "Leave the fields").hint("leave"),
    ],
};
