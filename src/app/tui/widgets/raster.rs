//! Pixels in half blocks, two to a cell, in the 256 colours that terminals have over SSH too.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::Color;

const UPPER_HALF: &str = "▀";
/// From black over purple and orange to white. Each is lighter than the one before.
const HEAT: [u8; 16] = [
    16, 17, 53, 54, 90, 126, 162, 167, 203, 209, 215, 221, 227, 229, 230, 231,
];
const CUBE_START: u8 = 16;
const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
const GREYS_START: u8 = 232;

pub struct Raster {
    pub width: usize,
    /// Row by row. `None` is a NaN or an infinity.
    pub pixels: Vec<Option<u8>>,
}

/// `share` is from 0 to 1.
pub fn heat(share: f64) -> u8 {
    HEAT[((share * HEAT.len() as f64) as usize).min(HEAT.len() - 1)]
}

pub fn nearest_colour(rgb: [u8; 3]) -> u8 {
    let [red, green, blue] = rgb;
    if red.abs_diff(green).max(green.abs_diff(blue)) < 16 {
        return GREYS_START + (green.saturating_sub(3) / 10).min(23);
    }
    let level = |byte: u8| (0..6).min_by_key(|&at| CUBE_LEVELS[usize::from(at)].abs_diff(byte));
    let [red, green, blue] = rgb.map(|byte| level(byte).unwrap_or(0));
    CUBE_START + 36 * red + 6 * green + blue
}

/// From 0 to 1.
fn lightness(colour: Color) -> Option<f64> {
    let Color::Indexed(index) = colour else {
        return None;
    };
    if let Some(grey) = index.checked_sub(GREYS_START) {
        return Some(f64::from(8 + 10 * grey) / 255.0);
    }
    let cube = usize::from(index.checked_sub(CUBE_START)?);
    let [red, green, blue] =
        [cube / 36, cube / 6 % 6, cube % 6].map(|at| f64::from(CUBE_LEVELS[at]));
    Some((0.299 * red + 0.587 * green + 0.114 * blue) / 255.0)
}

/// Turns a cell of a raster into one of `shades`, which go from dark to light. Other cells stay.
pub fn shade(cell: &mut Cell, shades: &[char]) {
    if let Some(upper) = lightness(cell.fg)
        && cell.symbol() == UPPER_HALF
    {
        let mean = upper.midpoint(lightness(cell.bg).unwrap_or(upper));
        cell.reset();
        cell.set_char(shades[((mean * shades.len() as f64) as usize).min(shades.len() - 1)]);
    }
}

impl Raster {
    /// The width and the height at which so many columns and rows fill `room`. They keep their
    /// proportions, unless a side would be too thin to see.
    pub fn fitted(columns: u64, rows: u64, room: Rect) -> [usize; 2] {
        const THINNEST: f64 = 8.0;
        let [width, height] = [f64::from(room.width), 2.0 * f64::from(room.height)];
        let scale = (width / columns as f64).min(height / rows as f64);
        // Whole multiples keep the elements equally large.
        let scale = if scale >= 2.0 { scale.floor() } else { scale };
        let side =
            |count: u64, most: f64| (count as f64 * scale).round().max(THINNEST).min(most) as usize;
        [side(columns, width), side(rows, height)]
    }

    /// In the middle of `room`'s top.
    pub fn draw(&self, buffer: &mut Buffer, room: Rect) {
        let margin = usize::from(room.width).saturating_sub(self.width) / 2;
        let pairs = self.pixels.chunks(2 * self.width.max(1));
        for (y, pair) in (room.top()..room.bottom()).zip(pairs) {
            let columns = (room.left()..room.right()).skip(margin);
            for (x, at) in columns.zip(0..self.width) {
                let cell = &mut buffer[(x, y)];
                match (pair[at], pair.get(self.width + at)) {
                    (None, _) | (_, Some(None)) => cell.set_char('!').set_fg(Color::Red),
                    (Some(upper), lower) => {
                        let lower = lower
                            .copied()
                            .flatten()
                            .map_or(Color::Reset, Color::Indexed);
                        cell.set_symbol(UPPER_HALF)
                            .set_fg(Color::Indexed(upper))
                            .set_bg(lower)
                    }
                };
            }
        }
    }
}

#[test]
fn more_heat_is_lighter() {
    let all = HEAT.map(|index| lightness(Color::Indexed(index)).unwrap());
    assert!(all.is_sorted_by(|a, b| a < b), "{all:?}");
}
