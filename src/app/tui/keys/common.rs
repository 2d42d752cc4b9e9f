//! The keys that several tabs share.

use Action::*;

use super::{Binding, Key, Keys, bind};
use crate::app::tui::widgets::cursor::Motion::{self, By, HalfPages, To};
use crate::app::tui::widgets::fold_list::{FoldAction, Preset};

/// What the shell does, unless the component that has the focus takes it first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    /// To the left if negative.
    Sideways(isize),
    Accept,
    Back,
    NextPane(isize),
    /// By its place in the list of tabs.
    OpenTab(usize),
    SetAxes,
    Run,
    Profile,
    Zoom,
    Help,
    Copy,
    CopyShape,
    CopyCommand,
    Search,
    NextMatch(isize),
    Reload,
    Edit,
    Remove,
    Simplify,
    Prune,
    Retarget,
    Convert,
    KeepInFloat,
    Undo,
    Redo,
    Save,
    Extract,
    Suspend,
    Quit,
}

/// Ways through the graph. The tab that shows it takes them, even while another is in front.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Navigate {
    Producer,
    Consumer,
    Back,
    Forward,
    FirstProblem,
    NextProblem,
    Regroup,
    ShowPlumbing,
    Neighbours,
    ShowCost,
    NextCall,
}

pub const DOWN_UP: &[Key] = &[("Down", &Move(By(1))), ("Up", &Move(By(-1)))];
pub const J_K: &[Key] = &[("j", &Move(By(1))), ("k", &Move(By(-1)))];
pub const ENTER: &[Key] = &[("Enter", &Accept)];
pub const ESCAPE: &[Key] = &[("Esc", &Back)];
pub const QUIT: Binding = bind(&[("q", &Quit)], "Quit").essential_hint("quit");

pub const ALL: &[&[Binding]] = &[
    FOLDING.bindings,
    EVERYWHERE.bindings,
    MOVING,
    FINDING,
    GENERAL,
    GRAPH.bindings,
    EDITING.bindings,
];

pub const EVERYWHERE: Keys = Keys {
    title: "Everywhere",
    bindings: &[
        bind(DOWN_UP, "Move"),
        bind(
            &[
                ("PgDn", &Move(HalfPages(2))),
                ("PgUp", &Move(HalfPages(-2))),
            ],
            "Move by a page",
        ),
        bind(ENTER, "Open, go to, or move on"),
        bind(
            &[("Tab", &NextPane(1)), ("Shift-Tab", &NextPane(-1))],
            "Next and previous pane",
        ),
        bind(ESCAPE, "Back out one level, keeping what was typed"),
        bind(&[("F1", &Help)], "Help").essential_hint("help"),
        bind(&[("F2", &Zoom)], "Enlarge the pane, also from a text field"),
        bind(&[("Ctrl-c", &Quit), ("Ctrl-z", &Suspend)], "Quit, suspend"),
    ],
};

/// With [`FINDING`] and [`GENERAL`], the keys outside text fields.
pub const MOVING: &[Binding] = &[
    bind(J_K, "Move"),
    bind(
        &[
            ("Ctrl-d", &Move(HalfPages(1))),
            ("Ctrl-u", &Move(HalfPages(-1))),
        ],
        "Move by half a page",
    ),
    bind(&[("g", &Move(To(0))), ("Home", &Move(To(0)))], "First row"),
    bind(
        &[("G", &Move(To(usize::MAX))), ("End", &Move(To(usize::MAX)))],
        "Last row",
    ),
    bind(
        &[("h", &Sideways(-1)), ("Left", &Sideways(-1))],
        "Go left in a grid, a plot or a curve",
    ),
    bind(&[("l", &Sideways(1)), ("Right", &Sideways(1))], "Go right"),
    bind(&[("Space", &Accept)], "Open, or go to"),
];

pub const FINDING: &[Binding] = &[
    bind(&[("/", &Search)], "Search as you type").hint("find"),
    bind(
        &[("n", &NextMatch(1)), ("N", &NextMatch(-1))],
        "Next and previous match",
    ),
    bind(&[("a", &SetAxes)], "Edit axes and input shapes").hint("axes"),
    bind(
        &[("r", &Run)],
        "Run the model, or both, in onnxruntime; Esc cancels",
    )
    .hint("run"),
    bind(
        &[("t", &Profile)],
        "Time the model, or both, and show where the time goes",
    ),
];

pub const GENERAL: &[Binding] = &[
    bind(&[("z", &Zoom)], "Enlarge the pane to the full screen").hint("zoom"),
    bind(
        &[("y", &Copy)],
        "Copy the name or the prediction; in the ports pane, the name or shape on that line",
    ),
    bind(&[("Y", &CopyShape)], "Copy the shape"),
    bind(
        &[("C", &CopyCommand)],
        "Copy the command line for these axes and edits",
    ),
    bind(
        &[("R", &Reload)],
        "Read the files again; it asks about unsaved edits",
    ),
    bind(&[("?", &Help)], "Help").essential_hint("help"),
    QUIT,
];

/// A tab that lists this layer has a [`fold_list`](crate::app::tui::component::Tab::fold_list).
pub const FOLDING: Keys = Keys {
    title: "Lists that fold: the graph, problems, changes and trees",
    bindings: &[
        bind(
            &[("l", &FoldAction::Open), ("h", &FoldAction::Close)],
            "Open, or go to the first child; close, or go to the parent",
        )
        .hint("fold"),
        bind(
            &[("Right", &FoldAction::Open), ("Left", &FoldAction::Close)],
            "The same",
        ),
        bind(
            &[("Space", &FoldAction::Toggle)],
            "Open or close, as a second click does. On a leaf, the same as Enter",
        ),
        bind(&[("Backspace", &FoldAction::Parent)], "Go to the parent"),
        bind(
            &[("*", &FoldAction::All(Preset::Open))],
            "Open all. In the graph: all within the scope, or else within the graph",
        ),
        bind(&[("-", &FoldAction::All(Preset::Closed))], "Close all"),
        bind(
            &[("=", &FoldAction::All(Preset::Initial))],
            "Fold all as it was at first",
        ),
    ],
};

pub const GRAPH: Keys = Keys {
    title: "Graph and values",
    bindings: &[
        bind(
            &[("<", &Navigate::Producer), (">", &Navigate::Consumer)],
            "Go to a producer, a consumer; the ports pane lists them all",
        )
        .hint("follow"),
        bind(
            &[("[", &Navigate::Back), ("]", &Navigate::Forward)],
            "Go back, forward",
        )
        .hint("back"),
        bind(
            &[("!", &Navigate::NextProblem)],
            "Go to the next bad value of a run, shape conflict or baked axis",
        ),
        bind(
            &[("o", &Navigate::Regroup)],
            "Switch between scopes and the order of the file",
        ),
        bind(
            &[(".", &Navigate::ShowPlumbing)],
            "Show or hide the plumbing: constants and shape arithmetic",
        ),
        bind(
            &[("e", &Navigate::Neighbours)],
            "Walk along the edges in the neighbours pane",
        ),
        bind(
            &[("$", &Navigate::ShowCost)],
            "Show or hide parameters and MACs in the tree",
        ),
        bind(
            &[("c", &Navigate::NextCall)],
            "In a function, show the shapes of its next call",
        ),
    ],
};

pub const EDITING: Keys = Keys {
    title: "Editing",
    bindings: &[
        bind(
            &[("w", &Save)],
            "Save the model with its edits and axes, or its conversion",
        )
        .hint("save"),
        bind(&[("i", &Edit)], "Edit the node or the value").hint("edit"),
        bind(
            &[("x", &Remove)],
            "Remove the node and reconnect its readers, or stop returning the output",
        ),
        bind(
            &[("S", &Simplify)],
            "Simplify the model for the axes as they are set",
        ),
        bind(
            &[("P", &Prune)],
            "Prune the nodes and weights that no output needs",
        ),
        bind(
            &[("O", &Retarget)],
            "Convert to another opset or onnxruntime, or free the batch",
        ),
        bind(
            &[("F", &Convert)],
            "Convert to float16, 8 bits or 4 bits, and show each layer's error",
        ),
        bind(
            &[("f", &KeepInFloat)],
            "Keep the layer or scope in float, or no longer do, and convert again",
        )
        .hint("keep float"),
        bind(&[("u", &Undo), ("U", &Redo)], "Undo, redo"),
        bind(
            &[("X", &Extract)],
            "Extract the node, scope or subgraph, or all that computes the value",
        )
        .hint("extract"),
    ],
};
