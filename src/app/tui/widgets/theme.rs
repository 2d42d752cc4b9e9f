//! Styles, from the terminal's own palette. Nothing is meant by colour alone.

use ratatui::style::{Color, Modifier, Style};

use crate::base::problem::Severity;

pub const PLAIN: Style = Style::new();
pub const DIM: Style = Style::new().add_modifier(Modifier::DIM);
pub const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const SELECTED: Style = Style::new()
    .fg(Color::Reset)
    .add_modifier(Modifier::REVERSED)
    .remove_modifier(Modifier::DIM);
pub const MATCH: Style = STRONG.fg(Color::Yellow).add_modifier(Modifier::UNDERLINED);
pub const CHANGED: Style = STRONG.fg(Color::Green);
pub const ERROR: Style = STRONG.fg(Color::Red);
pub const WARNING: Style = Style::new().fg(Color::Yellow);
pub const ADDED: Style = Style::new().fg(Color::Green);
pub const REMOVED: Style = Style::new().fg(Color::Red);
pub const RAISES: Style = Style::new().fg(Color::Green);
pub const LOWERS: Style = Style::new().fg(Color::Magenta);

const FAMILIES: [(Color, &[&str]); 5] = [
    (
        Color::Blue,
        &[
            "Conv",
            "MatMul",
            "Gemm",
            "Attention",
            "Einsum",
            "LSTM",
            "GRU",
            "RNN",
            "TreeEnsemble",
            "Linear",
            "SVM",
        ],
    ),
    (
        Color::Green,
        &["Norm", "Pool", "Reduce", "ArgM", "TopK", "Scaler"],
    ),
    (
        Color::Magenta,
        &[
            "elu", "Sigmoid", "Tanh", "oftmax", "Erf", "Swish", "Clip", "Softplus",
        ],
    ),
    (Color::Yellow, &["If", "Loop", "Scan", "Sequence"]),
    (
        Color::Cyan,
        &[
            "hape",
            "queeze",
            "Transpose",
            "Concat",
            "Split",
            "Slice",
            "Gather",
            "Scatter",
            "Flatten",
            "Expand",
            "Pad",
            "Tile",
            "Cast",
        ],
    ),
];

/// One hue for each family of operators.
pub fn operator(op: &str) -> Style {
    // Quantisation only changes the type, and "Linear" in its name is not the layer.
    let op = if op.ends_with("uantizeLinear") {
        "Cast"
    } else {
        op.trim_start_matches("QLinear")
    };
    let family = FAMILIES
        .iter()
        .find(|(_, parts)| parts.iter().any(|part| op.contains(part)));
    if op == "Constant" {
        DIM
    } else {
        family.map_or(PLAIN, |&(colour, _)| PLAIN.fg(colour))
    }
}

pub fn severity(severity: Severity) -> Style {
    match severity {
        Severity::Error => ERROR,
        Severity::Warning => WARNING,
        Severity::Note => DIM,
    }
}
