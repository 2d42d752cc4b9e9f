//! The colours of pictures. Each family has the hue that it has in the terminal.

use super::{BoxStyle, DrawnBox};
use crate::inspect::caption::Tone;
use crate::ops::Family;

pub const LINE: &str = "#57606a";
pub const FRAME: Colours = Colours {
    dark: "#afb8c1",
    light: "#f6f8fa",
};

#[derive(Clone, Copy)]
pub struct Colours {
    /// For text and borders.
    pub dark: &'static str,
    /// For the ground under them.
    pub light: &'static str,
}

pub fn of_tone(tone: Tone) -> Colours {
    let [dark, light] = match tone {
        Tone::Operator(Family::Layer) => ["#0a4fa8", "#dcebfd"],
        Tone::Operator(Family::Reduction) => ["#1a6f36", "#dcf5e2"],
        Tone::Operator(Family::Activation) => ["#8232b4", "#f4e4fc"],
        Tone::Operator(Family::Control) | Tone::Warning | Tone::Error => ["#8a5a00", "#fdf1c8"],
        Tone::Operator(Family::Movement) => ["#0b6c78", "#daf4f6"],
        Tone::Operator(Family::Other) => ["#24292f", "#eaeef2"],
        Tone::Operator(Family::Constant) | Tone::Faint | Tone::Summary => ["#656d76", "#f6f8fa"],
        Tone::Accent => ["#a04100", "#fff1e5"],
        Tone::Plain | Tone::Strong => ["#24292f", "#ffffff"],
    };
    Colours { dark, light }
}

pub fn of_box(drawn: &DrawnBox) -> Colours {
    of_tone(drawn.tone())
}

impl DrawnBox {
    /// The tone of the box's operator, if it is one node.
    pub fn tone(&self) -> Tone {
        let operator = self
            .title
            .phrases
            .iter()
            .map(|phrase| phrase.tone)
            .find(|tone| matches!(tone, Tone::Operator(_)));
        operator.unwrap_or(if self.look == BoxStyle::Port {
            Tone::Accent
        } else {
            Tone::Plain
        })
    }
}
