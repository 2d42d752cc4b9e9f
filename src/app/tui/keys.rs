//! The one table behind the bindings, the hints and the help screen.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::cursor::Motion;
use super::layout::Pane;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Fold,
    Unfold,
    Accept,
    Back,
    NextPane(isize),
    Focus(Pane),
    Zoom,
    Help,
    Copy,
    Suspend,
    Quit,
    Search,
    NextMatch(isize),
    Producer,
    Consumer,
    History(isize),
    NextProblem,
    NextCall,
    Regroup,
    HidePlumbing,
    Step(isize),
    NextRow(isize),
    OpenRows,
    Pin,
    NextScore,
    ShowCost,
    Sort,
    RealValues,
    NextAxis,
    ScrollColumns(isize),
    CopyShape,
    CopyCommand,
    Reload,
    Edit,
    Undo,
    Redo,
    Save,
    Extract,
    AllShapes,
    Swap,
}

/// Where a binding applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Everywhere,
    /// Outside text fields.
    Lists,
    Graph,
    Axes,
    Search,
    Prediction,
    Inputs,
    Trees,
    Weights,
    Editing,
    Form,
    Write,
    Unsaved,
    Diff,
}

impl Context {
    pub fn title(self) -> &'static str {
        match self {
            Self::Everywhere => "Everywhere",
            Self::Lists => "Outside text fields",
            Self::Graph => "Graph and values",
            Self::Axes => "Axes and overrides",
            Self::Search => "Search: fuzzy words, 'exact, op:Conv, or a pasted error",
            Self::Prediction => "Prediction",
            Self::Inputs => "Prediction inputs: empty means missing, and a whole row can be pasted",
            Self::Trees => "Trees",
            Self::Weights => "Weights",
            Self::Editing => "Editing",
            Self::Form => "The form for edits: typing replaces a field, and Left or Right edits it",
            Self::Write => "Saving and extracting",
            Self::Unsaved => "Quitting with unsaved edits",
            Self::Diff => "Diff",
        }
    }
}

pub struct Binding {
    pub context: Context,
    pub keys: &'static [(&'static str, Action)],
    /// A word for the bottom line, or empty.
    pub hint: &'static str,
    pub help: &'static str,
}

const fn bind(
    context: Context,
    keys: &'static [(&'static str, Action)],
    hint: &'static str,
    help: &'static str,
) -> Binding {
    Binding {
        context,
        keys,
        hint,
        help,
    }
}

use Action::*;
use Context::{Axes, Everywhere, Graph, Inputs, Lists, Prediction, Trees, Weights};

pub const BINDINGS: &[Binding] = &[
    bind(
        Everywhere,
        &[("Down", Move(Motion::By(1))), ("Up", Move(Motion::By(-1)))],
        "",
        "Move",
    ),
    bind(
        Everywhere,
        &[
            ("PgDn", Move(Motion::HalfPages(2))),
            ("PgUp", Move(Motion::HalfPages(-2))),
        ],
        "",
        "Move by a page",
    ),
    bind(
        Everywhere,
        &[("Enter", Accept)],
        "",
        "Open, go to, or move on",
    ),
    bind(
        Everywhere,
        &[("Tab", NextPane(1)), ("Shift-Tab", NextPane(-1))],
        "",
        "Next and previous pane",
    ),
    bind(
        Everywhere,
        &[("Esc", Back)],
        "",
        "Back out one level, keeping what was typed",
    ),
    bind(Everywhere, &[("F1", Help)], "", "Help"),
    bind(
        Everywhere,
        &[("F2", Zoom)],
        "",
        "Enlarge the pane, also from a text field",
    ),
    bind(
        Everywhere,
        &[("Ctrl-c", Quit), ("Ctrl-z", Suspend)],
        "",
        "Quit, suspend",
    ),
    bind(
        Lists,
        &[("j", Move(Motion::By(1))), ("k", Move(Motion::By(-1)))],
        "",
        "Move",
    ),
    bind(
        Lists,
        &[
            ("Ctrl-d", Move(Motion::HalfPages(1))),
            ("Ctrl-u", Move(Motion::HalfPages(-1))),
        ],
        "",
        "Move by half a page",
    ),
    bind(
        Lists,
        &[("g", Move(Motion::To(0))), ("Home", Move(Motion::To(0)))],
        "",
        "First row",
    ),
    bind(
        Lists,
        &[
            ("G", Move(Motion::To(usize::MAX))),
            ("End", Move(Motion::To(usize::MAX))),
        ],
        "",
        "Last row",
    ),
    bind(
        Lists,
        &[("h", Fold), ("Left", Fold)],
        "",
        "Fold, or go to the parent",
    ),
    bind(Lists, &[("l", Unfold), ("Right", Unfold)], "", "Unfold"),
    bind(
        Lists,
        &[
            ("1", Focus(Pane::Tree)),
            ("2", Focus(Pane::Values)),
            ("3", Focus(Pane::Weights)),
            ("4", Focus(Pane::Problems)),
            ("5", Focus(Pane::Inputs)),
            ("6", Focus(Pane::Diff)),
        ],
        "",
        "Graph, Values, Weights, Problems, Predict and Diff tabs",
    ),
    bind(Lists, &[("/", Search)], "find", "Search as you type"),
    bind(
        Lists,
        &[("n", NextMatch(1)), ("N", NextMatch(-1))],
        "",
        "Next and previous match",
    ),
    bind(
        Lists,
        &[("a", Focus(Pane::Axes))],
        "axes",
        "Edit axes and input shapes",
    ),
    bind(
        Lists,
        &[("p", Focus(Pane::Inputs))],
        "predict",
        "Type inputs into a tree ensemble",
    ),
    bind(
        Lists,
        &[("z", Zoom)],
        "zoom",
        "Enlarge the pane to the full screen",
    ),
    bind(
        Lists,
        &[("y", Copy)],
        "",
        "Copy the name or the prediction; in the ports pane, the name or shape on that line",
    ),
    bind(Lists, &[("Y", CopyShape)], "", "Copy the shape"),
    bind(
        Lists,
        &[("C", CopyCommand)],
        "",
        "Copy the command line that sets the axes as they are now",
    ),
    bind(
        Lists,
        &[("R", Reload)],
        "",
        "Read the file again, dropping any edits",
    ),
    bind(Lists, &[("?", Help)], "help", "Help"),
    bind(Lists, &[("q", Quit)], "quit", "Quit"),
    bind(
        Graph,
        &[("<", Producer), (">", Consumer)],
        "follow",
        "Go to a producer, a consumer; the ports pane lists them all",
    ),
    bind(
        Graph,
        &[("[", History(-1)), ("]", History(1))],
        "back",
        "Go back, forward",
    ),
    bind(
        Graph,
        &[("!", NextProblem)],
        "",
        "Go to the next shape conflict or baked axis",
    ),
    bind(
        Graph,
        &[("o", Regroup)],
        "",
        "Switch between name scopes and file order",
    ),
    bind(
        Graph,
        &[(".", HidePlumbing)],
        "",
        "Hide or show constants and shape arithmetic",
    ),
    bind(
        Graph,
        &[("e", Focus(Pane::Neighbours))],
        "",
        "Walk along the edges in the neighbours pane",
    ),
    bind(
        Graph,
        &[("$", ShowCost)],
        "",
        "Show or hide parameters and MACs in the tree",
    ),
    bind(
        Graph,
        &[("c", NextCall)],
        "",
        "In a function, show the shapes of its next call",
    ),
    bind(
        Context::Editing,
        &[("w", Save)],
        "save",
        "Save the model with its edits and axes",
    ),
    bind(
        Context::Editing,
        &[("i", Edit)],
        "edit",
        "Edit the node or the value",
    ),
    bind(
        Context::Editing,
        &[("u", Undo), ("U", Redo)],
        "",
        "Undo, redo",
    ),
    bind(
        Context::Editing,
        &[("X", Extract)],
        "extract",
        "Extract the node, scope or subgraph, or all that computes the value",
    ),
    bind(
        Context::Form,
        &[("Down", Move(Motion::By(1))), ("Up", Move(Motion::By(-1)))],
        "field",
        "Choose a field. An empty one skips an input or removes an attribute",
    ),
    bind(
        Context::Form,
        &[("Enter", Accept)],
        "apply",
        "Apply all that was changed",
    ),
    bind(Context::Form, &[("Esc", Back)], "cancel", "Change nothing"),
    bind(
        Context::Write,
        &[("Enter", Accept)],
        "write",
        "Write the file; again, to overwrite one",
    ),
    bind(
        Context::Write,
        &[("Tab", AllShapes)],
        "all shapes",
        "Declare all inferred shapes, or not",
    ),
    bind(Context::Write, &[("Esc", Back)], "cancel", "Write nothing"),
    bind(
        Context::Unsaved,
        &[("y", Quit)],
        "quit anyway",
        "Quit and lose them",
    ),
    bind(
        Context::Unsaved,
        &[("w", Save)],
        "save first",
        "Save, then quit",
    ),
    bind(
        Context::Unsaved,
        &[("n", Back), ("Esc", Back)],
        "stay",
        "Stay",
    ),
    bind(
        Context::Diff,
        &[("l", Unfold), ("h", Fold)],
        "fold",
        "Show or hide a group of like changes",
    ),
    bind(
        Context::Diff,
        &[("Enter", Accept)],
        "go to",
        "Go to the node or the weight",
    ),
    bind(
        Context::Diff,
        &[("s", Swap)],
        "swap",
        "Swap the two models, to explore the other",
    ),
    bind(
        Axes,
        &[("Down", Move(Motion::By(1)))],
        "next",
        "Next field. Typing replaces the size; an empty field unsets it",
    ),
    bind(
        Axes,
        &[("+", Step(1)), ("-", Step(-1))],
        "step",
        "Step a number, unless an operand follows, as in 512-1",
    ),
    bind(Axes, &[("!", NextProblem)], "", "Go to the node that fails"),
    bind(Axes, &[("Esc", Back)], "done", "Back to the tree"),
    bind(
        Context::Search,
        &[("Down", Move(Motion::By(1))), ("Up", Move(Motion::By(-1)))],
        "choose",
        "Choose a match",
    ),
    bind(Context::Search, &[("Enter", Accept)], "reveal", "Reveal it"),
    bind(
        Context::Search,
        &[("Esc", Back)],
        "cancel",
        "Close the search",
    ),
    bind(
        Weights,
        &[("s", Sort)],
        "sort",
        "Sort by size, name or file order",
    ),
    bind(
        Weights,
        &[("h", Fold), ("l", Unfold)],
        "columns",
        "Scroll the grid sideways",
    ),
    bind(
        Weights,
        &[("H", ScrollColumns(-1)), ("L", ScrollColumns(1))],
        "",
        "The same, faster",
    ),
    bind(
        Weights,
        &[("+", Step(1)), ("-", Step(-1))],
        "slice",
        "Next and previous slice",
    ),
    bind(
        Weights,
        &[("x", NextAxis)],
        "axis",
        "Choose the axis to slice along",
    ),
    bind(
        Weights,
        &[("r", RealValues)],
        "",
        "Switch a quantised weight between stored and real values",
    ),
    bind(Weights, &[("Esc", Back)], "", "Cancel the reading"),
    bind(
        Inputs,
        &[("Left", Step(-1)), ("Right", Step(1))],
        "step",
        "Step over a threshold, or to a category, unless typing",
    ),
    bind(
        Inputs,
        &[("Shift-Left", Step(-1)), ("Shift-Right", Step(1))],
        "",
        "The same, also while typing",
    ),
    bind(Inputs, &[("Tab", NextPane(1))], "panes", "Leave the fields"),
    bind(
        Prediction,
        &[("Ctrl-o", OpenRows)],
        "open CSV",
        "Open a CSV file of rows",
    ),
    bind(
        Prediction,
        &[("Ctrl-n", NextRow(1)), ("Ctrl-p", NextRow(-1))],
        "row",
        "Next and previous row of the file",
    ),
    bind(
        Prediction,
        &[("Ctrl-t", Pin)],
        "pin",
        "Pin this row to compare with, or unpin it",
    ),
    bind(
        Prediction,
        &[("Ctrl-r", NextScore)],
        "score",
        "Explain the next class, target or ensemble",
    ),
    bind(
        Trees,
        &[("l", Unfold), ("h", Fold)],
        "path",
        "Show or hide a tree's decision path",
    ),
    bind(
        Trees,
        &[("Enter", Accept)],
        "whole tree",
        "Browse the whole tree, with the path marked",
    ),
];

fn name(key: KeyEvent) -> String {
    let base = match key.code {
        KeyCode::Char(c) => c.to_string(),
        KeyCode::PageDown => "PgDn".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::BackTab => return "Shift-Tab".into(),
        KeyCode::F(number) => format!("F{number}"),
        code => format!("{code:?}"),
    };
    let held = |modifier, text| {
        if key.modifiers.contains(modifier) {
            text
        } else {
            ""
        }
    };
    let shift = if matches!(key.code, KeyCode::Char(_)) {
        ""
    } else {
        held(KeyModifiers::SHIFT, "Shift-")
    };
    format!(
        "{}{}{shift}{base}",
        held(KeyModifiers::CONTROL, "Ctrl-"),
        held(KeyModifiers::ALT, "Alt-")
    )
}

/// The bindings of each context in turn.
pub fn in_force(contexts: &[Context]) -> impl Iterator<Item = &'static Binding> {
    contexts.iter().flat_map(|&context| {
        BINDINGS
            .iter()
            .filter(move |binding| binding.context == context)
    })
}

pub fn action(contexts: &[Context], key: KeyEvent) -> Option<Action> {
    let name = name(key);
    in_force(contexts)
        .flat_map(|binding| binding.keys)
        .find(|(key, _)| *key == name)
        .map(|&(_, action)| action)
}

impl Binding {
    pub fn key_names(&self) -> String {
        crate::base::text::join(self.keys.iter().map(|(name, _)| name), " ")
    }
}

pub fn help_key_width(screen_width: u16) -> usize {
    usize::from(screen_width / 2).min(26)
}

/// The help screen: a context's title with no keys, then its bindings.
pub fn help_rows(screen_width: u16) -> Vec<(String, String)> {
    let room = usize::from(screen_width).saturating_sub(help_key_width(screen_width) + 2);
    let groups = BINDINGS.chunk_by(|a, b| a.context == b.context);
    let rows = |group: &'static [Binding]| {
        let lines = move |binding: &Binding| {
            std::iter::once(binding.key_names())
                .chain(std::iter::repeat(" ".into()))
                .zip(crate::base::text::wrap(binding.help, room))
        };
        std::iter::once((String::new(), group[0].context.title().into()))
            .chain(group.iter().flat_map(lines))
    };
    groups.flat_map(rows).collect()
}
