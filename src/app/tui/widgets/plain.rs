//! Takes colour, or all but ASCII, out of a finished frame.

use ratatui::buffer::Buffer;
use ratatui::style::Color;

use super::raster::shade;

/// Every character that the views draw. What is not listed comes from the model.
const ASCII_FALLBACKS: [(&str, &str); 26] = [
    ("░", "."),
    ("▒", "+"),
    ("▓", "*"),
    ("─┄", "-"),
    ("━", "="),
    ("│┃├┤", "|"),
    ("╭╮╰╯┌┐┘┏┓┗┛┬┴┼", "+"),
    ("└", "`"),
    ("▸›→≥", ">"),
    ("‹←≤", "<"),
    ("≠", "!"),
    ("▾", "v"),
    ("▲", "^"),
    ("┆╎", ":"),
    ("○", "o"),
    ("×", "x"),
    ("²", "2"),
    ("±", "%"),
    ("⇄", "'"),
    ("…", "~"),
    ("·", "."),
    ("●•", "*"),
    ("█▉▊▋▌▇▆▅▪", "#"),
    ("▍▎▏", "|"),
    ("▄▃", "="),
    ("▂▁", "_"),
];

const SHADES: [char; 5] = [' ', '░', '▒', '▓', '█'];

pub fn without_colour(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        shade(cell, &SHADES);
        cell.fg = Color::Reset;
    }
}

pub fn in_ascii(buffer: &mut Buffer) {
    let mut is_after_sign = false;
    for cell in &mut buffer.content {
        shade(cell, &SHADES);
        // `≤` takes the blank after it too, since `<` alone would say something else.
        if is_after_sign && cell.symbol() == " " {
            cell.set_symbol("=");
        }
        is_after_sign = matches!(cell.symbol(), "≤" | "≥" | "≠");
        let symbol = cell.symbol();
        if symbol.is_ascii() {
            continue;
        }
        let is_braille = symbol.starts_with(|c| ('\u{2801}'..='\u{28ff}').contains(&c));
        let unlisted = if is_braille { "." } else { "?" };
        let listed = ASCII_FALLBACKS.iter().find(|(all, _)| all.contains(symbol));
        cell.set_symbol(listed.map_or(unlisted, |&(_, fallback)| fallback));
    }
}
