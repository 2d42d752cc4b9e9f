//! Paints a window of a drawing in box characters.

use std::io::{self, Write};

use unicode_segmentation::UnicodeSegmentation;

use super::layout::{NetId, Stroke};
use super::{BoxStyle, Cell, Drawing, DrawnBox, DrawnFrame, PlacedText, Rect};
use crate::base::text::width;
use crate::inspect::caption::Tone;

const UP: u8 = 1;
const DOWN: u8 = 2;
const LEFT: u8 = 4;
const RIGHT: u8 = 8;
/// The line character for each combination of `UP`, `DOWN`, `LEFT` and `RIGHT`.
const LINES: [&str; 16] = [
    " ", "│", "│", "│", "─", "╯", "╮", "┤", "─", "╰", "╭", "├", "─", "┴", "┬", "┼",
];
/// The text is painted in bands of about this many cells.
const BAND: i32 = 1 << 20;

/// What a cell belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Ink {
    Blank,
    Line(NetId),
    /// A frame's border, with the frame's index. `Border` has a box's.
    Frame(usize),
    Border(usize),
    Text(Tone),
}

#[derive(Clone, Copy)]
pub struct Glyph<'d> {
    /// Empty in the second cell of a wide character.
    pub symbol: &'d str,
    pub ink: Ink,
    arms: u8,
}

impl<'d> Glyph<'d> {
    /// A glyph that no line joins.
    fn new(symbol: &'d str, ink: Ink) -> Self {
        Self {
            symbol,
            ink,
            arms: 0,
        }
    }
}

pub struct Canvas<'d> {
    window: Rect,
    glyphs: Vec<Glyph<'d>>,
}

impl<'d> Canvas<'d> {
    pub fn paint(drawing: &'d Drawing, window: Rect) -> Self {
        let blank = Glyph::new(" ", Ink::Blank);
        let mut canvas = Self {
            window,
            glyphs: vec![blank; window.width as usize * window.height as usize],
        };
        for (index, frame) in drawing
            .frames
            .iter()
            .enumerate()
            .filter(|(_, frame)| frame.rect.meets(window))
        {
            canvas.frame(index, frame);
        }
        let mut strokes: Vec<_> = drawing
            .strokes
            .iter()
            .filter(|stroke| stroke.bounds().meets(window))
            .collect();
        // At a crossing, the upright line passes over.
        strokes.sort_by_key(|stroke| stroke.is_vertical());
        strokes
            .into_iter()
            .for_each(|&stroke| canvas.stroke(stroke));
        for (index, drawn) in drawing.boxes.iter().enumerate() {
            if drawn.rect.meets(window) {
                canvas.drawn_box(index, drawn);
            }
            for text in drawn.label.iter().chain(&drawn.swap) {
                if (window.y..window.bottom()).contains(&text.at.y) {
                    canvas.draw_text(text);
                }
            }
        }
        canvas
    }

    pub fn rows(&self) -> impl Iterator<Item = &[Glyph<'d>]> {
        self.glyphs.chunks(self.window.width.max(1) as usize)
    }

    fn at(&mut self, cell: Cell) -> Option<&mut Glyph<'d>> {
        let Rect { x, y, width, .. } = self.window;
        self.window.contains(cell).then(|| {
            &mut self.glyphs[(cell.y - y) as usize * width as usize + (cell.x - x) as usize]
        })
    }

    /// Calls `paint` on those cells of `area` that are in the window.
    fn each(&mut self, area: Rect, mut paint: impl FnMut(Cell, &mut Glyph<'d>)) {
        for y in area.y.max(self.window.y)..area.bottom().min(self.window.bottom()) {
            for x in area.x.max(self.window.x)..area.right().min(self.window.right()) {
                if let Some(glyph) = self.at(Cell { x, y }) {
                    paint(Cell { x, y }, glyph);
                }
            }
        }
    }

    fn fill(&mut self, area: Rect, symbol: &'static str, ink: Ink) {
        self.each(area, |_, glyph| *glyph = Glyph::new(symbol, ink));
    }

    /// `corners` go from the top left to the bottom right, in reading order.
    fn outline(
        &mut self,
        rect: Rect,
        [across, vertical]: [&'static str; 2],
        corners: [&'static str; 4],
        ink: Ink,
    ) {
        let [left, right, top, bottom] = [rect.x, rect.right() - 1, rect.y, rect.bottom() - 1];
        for (y, arm, joint) in [(top, UP, "┴"), (bottom, DOWN, "┬")] {
            self.each(Rect::at(Cell { x: left, y }, rect.width, 1), |_, glyph| {
                *glyph = Glyph::new(if glyph.arms & arm == 0 { across } else { joint }, ink);
            });
        }
        for x in [left, right] {
            self.fill(Rect::at(Cell { x, y: top }, 1, rect.height), vertical, ink);
        }
        for (symbol, [x, y]) in
            corners
                .into_iter()
                .zip([[left, top], [right, top], [left, bottom], [right, bottom]])
        {
            self.fill(Rect::at(Cell { x, y }, 1, 1), symbol, ink);
        }
    }

    fn frame(&mut self, index: usize, frame: &'d DrawnFrame) {
        self.outline(
            frame.rect,
            ["┄", "┆"],
            ["┌", "┐", "└", "┘"],
            Ink::Frame(index),
        );
        let mut padded = frame.title.rect();
        padded.x -= 1;
        padded.width += 2;
        self.fill(padded, " ", Ink::Blank);
        self.draw_text(&frame.title);
    }

    fn stroke(&mut self, stroke: Stroke) {
        let bounds = stroke.bounds();
        self.each(bounds, |cell, glyph| {
            let mut arms = if glyph.ink == Ink::Line(stroke.net) {
                glyph.arms
            } else {
                0
            };
            for (goes_on, arm) in [
                (cell.y > bounds.y, UP),
                (cell.y + 1 < bounds.bottom(), DOWN),
                (cell.x > bounds.x, LEFT),
                (cell.x + 1 < bounds.right(), RIGHT),
            ] {
                arms |= if goes_on { arm } else { 0 };
            }
            *glyph = Glyph {
                symbol: LINES[usize::from(arms)],
                ink: Ink::Line(stroke.net),
                arms,
            };
        });
    }

    fn drawn_box(&mut self, index: usize, drawn: &'d DrawnBox) {
        match drawn.look {
            BoxStyle::Scope => self.outline(
                drawn.rect,
                ["─", "│"],
                ["┌", "┐", "└", "┘"],
                Ink::Border(index),
            ),
            BoxStyle::Layer => self.outline(
                drawn.rect,
                ["─", "│"],
                ["╭", "╮", "╰", "╯"],
                Ink::Border(index),
            ),
            // Where it has more lines than letters, a rule leads from the title to the outer ones.
            BoxStyle::Operator | BoxStyle::Port => self.fill(drawn.rect, "─", Ink::Border(index)),
        }
        self.draw_text(&drawn.title);
    }

    fn draw_text(&mut self, inscription: &'d PlacedText) {
        let mut at = inscription.at;
        for phrase in &inscription.phrases {
            for symbol in phrase.text.graphemes(true) {
                let room = Rect::at(at, width(symbol) as i32, 1);
                let is_whole = room.x >= self.window.x && room.right() <= self.window.right();
                self.each(room, |cell, glyph| {
                    let part = if cell == at { symbol } else { "" };
                    *glyph = Glyph::new(if is_whole { part } else { " " }, Ink::Text(phrase.tone));
                });
                at.x = room.right();
            }
        }
    }
}

impl Drawing {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let rows = (BAND / self.width.max(1)).max(1);
        let mut line = String::new();
        for y in (0..self.height).step_by(rows as usize) {
            let band = Rect {
                y,
                height: rows.min(self.height - y),
                ..self.bounds()
            };
            for row in Canvas::paint(self, band).rows() {
                line.clear();
                line.extend(row.iter().map(|glyph| glyph.symbol));
                writeln!(out, "{}", line.trim_end())?;
            }
        }
        Ok(())
    }

    /// Whether the ink is that of a line into or out of the box.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn lines_of(&self, id: usize) -> impl Fn(Ink) -> bool + use<> {
        let mut nets: Vec<_> = self
            .edges_from(id)
            .iter()
            .chain(self.edges_into(id))
            .map(|edge| edge.net)
            .collect();
        nets.sort_unstable();
        move |ink| matches!(ink, Ink::Line(net) if nets.binary_search(&net).is_ok())
    }
}
