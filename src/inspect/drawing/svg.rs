//! Writes a drawing as SVG, on the same grid as the text.

use std::io::{self, Write};

use super::{BoxStyle, Cell, Drawing, DrawnBox, PlacedText, Rect, Routes, palette};
use crate::inspect::caption::{Phrase, Tone};

/// How each drawing starts, and no other SVG.
pub const SIGNATURE: &str = r#"<svg class="drawn-by-onnxtui" "#;

/// A cell, in pixels. Monospaced letters are 0.6 times as wide as their size.
const WIDTH: f64 = 8.0;
const HEIGHT: f64 = 22.0;
const FONT_SIZE: f64 = 13.3;
const MARGIN: f64 = 16.0;
const BEND: f64 = 6.0;
const ARROW: f64 = 6.0;
/// A box with no border in the text has one here, this far out from its letters.
const PADDING: f64 = 5.0;

#[derive(Clone, Copy)]
struct Point {
    x: f64,
    y: f64,
}

impl Point {
    fn centre_of(cell: Cell) -> Self {
        Self {
            x: (f64::from(cell.x) + 0.5) * WIDTH,
            y: (f64::from(cell.y) + 0.5) * HEIGHT,
        }
    }

    /// On the way to `other`, at most half of it.
    fn towards(self, other: Self, distance: f64) -> Self {
        let length = (other.x - self.x).abs() + (other.y - self.y).abs();
        let share = (distance / length).min(0.5);
        Self {
            x: self.x + (other.x - self.x) * share,
            y: self.y + (other.y - self.y) * share,
        }
    }
}

impl std::fmt::Display for Point {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.1} {:.1}", self.x, self.y)
    }
}

struct Area {
    start: Point,
    end: Point,
}

impl Area {
    /// Through the middle of the outermost cells, like a border in the text.
    fn of(rect: Rect) -> Self {
        Self {
            start: Point::centre_of(rect.corner()),
            end: Point::centre_of(Cell {
                x: rect.right() - 1,
                y: rect.bottom() - 1,
            }),
        }
    }

    fn of_box(drawn: &DrawnBox) -> Self {
        let area = Self::of(drawn.rect);
        if drawn.look.has_border() {
            return area.grown(0.0, -4.0);
        }
        area.grown(WIDTH / 2.0 + PADDING, HEIGHT / 2.0 - 1.5)
    }

    /// Moves the sides outwards by `x`, and the top and the bottom by `y`.
    fn grown(mut self, x: f64, y: f64) -> Self {
        self.start.x -= x;
        self.start.y -= y;
        self.end.x += x;
        self.end.y += y;
        self
    }

    fn write(&self, out: &mut dyn Write, radius: f64, paint: &str) -> io::Result<()> {
        let Point { x, y } = self.start;
        let [width, height] = [self.end.x - x, self.end.y - y];
        writeln!(
            out,
            r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="{radius}" {paint}/>"#
        )
    }
}

/// XML has no way to write the two non-characters.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Writes the drawing, with the lines of `legend` under it.
pub fn write(out: &mut dyn Write, drawing: &Drawing, legend: &[String]) -> io::Result<()> {
    let columns = legend
        .iter()
        .map(|line| crate::base::text::width(line) as i32)
        .fold(drawing.width, i32::max);
    let width = f64::from(columns) * WIDTH + 2.0 * MARGIN;
    let height = f64::from(drawing.height + legend.len() as i32) * HEIGHT + 2.0 * MARGIN;
    writeln!(
        out,
        r#"{SIGNATURE}xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="-{MARGIN} -{MARGIN} {width} {height}" font-family="'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="{FONT_SIZE}">"#
    )?;
    writeln!(
        out,
        r#"<rect x="-{MARGIN}" y="-{MARGIN}" width="{width}" height="{height}" fill="white"/>"#
    )?;
    frames(out, drawing)?;
    edges(out, drawing)?;
    for drawn in &drawing.boxes {
        let palette::Colours { dark, light } = palette::of_box(drawn);
        let (radius, border) = match drawn.look {
            BoxStyle::Scope => (3.0, 1.4),
            BoxStyle::Layer => (7.0, 1.1),
            BoxStyle::Operator => (5.0, 0.5),
            BoxStyle::Port => (HEIGHT / 2.0, 0.8),
        };
        Area::of_box(drawn).write(
            out,
            radius,
            &format!(r#"fill="{light}" stroke="{dark}" stroke-width="{border}""#),
        )?;
        [&drawn.title]
            .into_iter()
            .chain(&drawn.label)
            .try_for_each(|inscription| text(out, inscription))?;
        if let Some(PlacedText { at, phrases }) = &drawn.swap {
            // The box is wider here than in the text.
            let at = *at + Cell { x: 1, y: 0 };
            let phrases = phrases.clone();
            text(out, &PlacedText { at, phrases })?;
        }
    }
    for (line, y) in legend.iter().zip(drawing.height..) {
        let phrases = vec![Phrase::faint(line)];
        let at = Cell { x: 0, y };
        text(out, &PlacedText { at, phrases })?;
    }
    writeln!(out, "</svg>")
}

fn frames(out: &mut dyn Write, drawing: &Drawing) -> io::Result<()> {
    let palette::Colours { dark, light } = palette::FRAME;
    let mut depths = Vec::new();
    for frame in &drawing.frames {
        let depth = frame.parent.map_or(0, |parent| depths[parent] + 1);
        depths.push(depth);
        let ground = if depth % 2 == 0 { light } else { "white" };
        Area::of(frame.rect).write(out, 8.0, &format!(r#"fill="{ground}" stroke="{dark}""#))?;
        let mut tab = Area::of(frame.title.rect()).grown(WIDTH, 8.5);
        tab.end.x += WIDTH / 2.0;
        tab.write(
            out,
            4.0,
            &format!(r#"fill="{ground}" stroke="{dark}" stroke-width="0.6""#),
        )?;
        text(out, &frame.title)?;
    }
    Ok(())
}

/// The edges of one line share a path, so that where they run together it is no darker.
fn edges(out: &mut dyn Write, drawing: &Drawing) -> io::Result<()> {
    let colour = palette::LINE;
    let mut routes = Routes::of(drawing);
    let mut edges: Vec<_> = drawing.edges.iter().collect();
    edges.sort_by_key(|edge| edge.net);
    for of_line in edges.chunk_by(|a, b| a.net == b.net) {
        let mut arrows = String::new();
        write!(
            out,
            r#"<path fill="none" stroke="{colour}" stroke-width="1.2" d=""#
        )?;
        for edge in of_line {
            let points: Vec<_> = routes
                .points(edge)
                .into_iter()
                .map(Point::centre_of)
                .collect();
            let [first, .., last] = points[..] else {
                continue;
            };
            let start = Point {
                y: Area::of_box(&drawing.boxes[edge.from]).end.y,
                ..first
            };
            let tip = Point {
                y: Area::of_box(&drawing.boxes[edge.to]).start.y,
                ..last
            };
            write!(out, "M{start}")?;
            for way in points.windows(3) {
                write!(
                    out,
                    "L{}Q{} {}",
                    way[1].towards(way[0], BEND),
                    way[1],
                    way[1].towards(way[2], BEND)
                )?;
            }
            write!(out, "V{:.1}", tip.y - ARROW / 2.0)?;
            arrows += &format!("M{tip}l-3.2 -{ARROW}h6.4z");
        }
        writeln!(out, r#""/><path fill="{colour}" d="{arrows}"/>"#)?;
    }
    Ok(())
}

fn text(out: &mut dyn Write, inscription: &PlacedText) -> io::Result<()> {
    let x = f64::from(inscription.at.x) * WIDTH;
    let baseline = Point::centre_of(inscription.at).y + FONT_SIZE * 0.35;
    write!(
        out,
        r#"<text x="{x}" y="{baseline:.1}" xml:space="preserve">"#
    )?;
    for phrase in &inscription.phrases {
        let weight = if phrase.tone == Tone::Strong {
            r#" font-weight="bold""#
        } else {
            ""
        };
        write!(
            out,
            r#"<tspan fill="{}"{weight}>{}</tspan>"#,
            palette::of_tone(phrase.tone).dark,
            escaped(&phrase.text)
        )?;
    }
    writeln!(out, "</text>")
}
