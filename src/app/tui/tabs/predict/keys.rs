//! The Predict tab's keys.

use crate::app::tui::keys::common::ENTER;
use crate::app::tui::keys::{Action, Keys, bind};

#[derive(Clone, Copy, PartialEq)]
pub enum PredictAction {
    StepValue(isize),
    OpenRows,
    NextRow(isize),
    Pin,
    NextScore,
}

pub const INPUT_KEYS: Keys = Keys {
    title: "Prediction inputs: empty means missing, and a whole row can be pasted",
    bindings: &[
        bind(
            &[
                ("Left", &PredictAction::StepValue(-1)),
                ("Right", &PredictAction::StepValue(1)),
            ],
            "Go past the next threshold, or to the next category. While typing, move the cursor",
        )
        .hint("step"),
        bind(
            &[
                ("Shift-Left", &PredictAction::StepValue(-1)),
                ("Shift-Right", &PredictAction::StepValue(1)),
            ],
            "The same, also while typing",
        ),
        bind(&[("Tab", &Action::NextPane(1))], "Leave the fields").hint("panes"),
    ],
};

pub const PREDICTION_KEYS: Keys = Keys {
    title: "Prediction",
    bindings: &[
        bind(
            &[("Ctrl-o", &PredictAction::OpenRows)],
            "Open a CSV file of rows",
        )
        .hint("open CSV"),
        bind(
            &[
                ("Ctrl-n", &PredictAction::NextRow(1)),
                ("Ctrl-p", &PredictAction::NextRow(-1)),
            ],
            "Next and previous row of the file",
        )
        .hint("row"),
        bind(
            &[("Ctrl-t", &PredictAction::Pin)],
            "Pin this row to compare with, or unpin it",
        )
        .hint("pin"),
        bind(
            &[("Ctrl-r", &PredictAction::NextScore)],
            "Explain the next class, target or ensemble",
        )
        .hint("score"),
    ],
};

pub const TREE_KEYS: Keys = Keys {
    title: "Trees",
    bindings: &[bind(ENTER, "Browse the whole tree, with the path marked").hint("whole tree")],
};
