//! Takes colour, or all but ASCII, out of a finished frame.

use ratatui::buffer::Buffer;
use ratatui::style::Color;

/// Every character that the views draw. What is not listed comes from the model.
const ASCII_FALLBACKS: [(&str, &str); 22] = [
    ("─┄", "-"),
    ("━", "="),
    ("│┃├┤", "|"),
    ("╭╮╰╯┌┐┘┏┓┗┛┬┴┼", "+"),
    ("└", "`"),
    ("▸›→≥", ">"),
    ("‹←", "<"),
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

pub fn without_colour(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        cell.fg = Color::Reset;
    }
}

pub fn in_ascii(buffer: &mut Buffer) {
    for cell in buffer
        .content
        .iter_mut()
        .filter(|cell| !cell.symbol().is_ascii())
    {
        let listed = ASCII_FALLBACKS
            .iter()
            .find(|(drawn, _)| drawn.contains(cell.symbol()))
            .map(|&(_, fallback)| fallback);
        let is_braille = cell
            .symbol()
            .starts_with(|c| ('\u{2801}'..='\u{28ff}').contains(&c));
        cell.set_symbol(listed.unwrap_or(if is_braille { "." } else { "?" }));
    }
}
