//! Styles, from the terminal's own palette. Nothing is meant by colour alone.

use ratatui::style::{Color, Modifier, Style};

use crate::base::problem::Severity;
use crate::inspect::caption::Tone;
use crate::ops::Family;
use crate::run::wording::Concern;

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

pub fn family(family: Family) -> Style {
    match family {
        Family::Layer => PLAIN.fg(Color::Blue),
        Family::Reduction => PLAIN.fg(Color::Green),
        Family::Activation => PLAIN.fg(Color::Magenta),
        Family::Control => PLAIN.fg(Color::Yellow),
        Family::Movement => PLAIN.fg(Color::Cyan),
        Family::Constant => DIM,
        Family::Other => PLAIN,
    }
}

pub fn tone(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Strong => STRONG,
        Tone::Faint | Tone::Summary => DIM,
        Tone::Accent => ACCENT,
        Tone::Warning => WARNING,
        Tone::Error => ERROR,
        Tone::Operator(of) => family(of),
    }
}

pub fn severity(severity: Severity) -> Style {
    match severity {
        Severity::Error => ERROR,
        Severity::Warning => WARNING,
        Severity::Note => DIM,
    }
}

pub fn concern(concern: Concern) -> Style {
    match concern {
        Concern::Good => PLAIN,
        Concern::Warning => WARNING,
        Concern::Bad => PLAIN.fg(Color::Red),
    }
}
