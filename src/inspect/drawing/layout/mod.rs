//! Places boxes in layers and routes lines between them, in the cells of a terminal. It knows
//! nothing of models.
//!
//! Each frame is ordered first, which fixes the order of the lines that cross the borders of the
//! frames in it. Those are then laid out alone, and placed like large boxes.

mod body;
mod columns;
mod geometry;
mod layers;
mod level;
mod order;
mod ports;
mod tracks;

use smallvec::SmallVec;

pub use geometry::{Cell, Rect, Stroke};

/// A line with its branches. It has either one source or one target.
pub type NetId = usize;

pub struct Part {
    pub reads: Vec<NetId>,
    pub writes: Vec<NetId>,
    pub shape: Shape,
}

pub enum Shape {
    Box(BoxShape),
    /// The part of a frame reads and makes the nets that cross its border.
    Frame(FrameShape),
}

#[derive(Clone, Copy)]
pub struct BoxShape {
    pub id: usize,
    pub width: i32,
    pub has_border: bool,
    pub label: Option<Label>,
}

/// A text beside the line that leaves a box.
#[derive(Clone, Copy)]
pub struct Label {
    pub net: NetId,
    pub width: i32,
}

pub struct FrameShape {
    pub id: usize,
    pub title_width: i32,
    pub parts: Vec<Part>,
}

pub struct PlacedBox {
    pub id: usize,
    pub rect: Rect,
    /// The nets that enter the box, from left to right.
    pub arriving: SmallVec<[NetId; 2]>,
    pub label: Option<Cell>,
}

#[derive(Clone, Copy)]
pub struct PlacedFrame {
    pub id: usize,
    pub rect: Rect,
    pub title: Cell,
}

#[derive(Default)]
pub struct Layout {
    pub width: i32,
    pub height: i32,
    pub boxes: Vec<PlacedBox>,
    pub frames: Vec<PlacedFrame>,
    pub strokes: Vec<Stroke>,
    pub crossings: usize,
}

impl Layout {
    fn merge(&mut self, inner: Self, corner: Cell) {
        self.boxes
            .extend(inner.boxes.into_iter().map(|placed| PlacedBox {
                rect: placed.rect + corner,
                label: placed.label.map(|label| label + corner),
                ..placed
            }));
        self.frames
            .extend(inner.frames.into_iter().map(|placed| PlacedFrame {
                rect: placed.rect + corner,
                title: placed.title + corner,
                ..placed
            }));
        self.strokes
            .extend(inner.strokes.into_iter().map(|stroke| Stroke {
                from: stroke.from + corner,
                to: stroke.to + corner,
                ..stroke
            }));
        self.crossings += inner.crossings;
    }
}

/// The lines are so many and so long that nobody could follow them.
#[derive(Debug)]
pub struct TooComplex;

/// The most cells, which bounds the text.
const MAX_AREA: i64 = 200_000_000;

fn require_room(width: i32, height: i32) -> Result<(), TooComplex> {
    if i64::from(width) * i64::from(height) > MAX_AREA {
        return Err(TooComplex);
    }
    Ok(())
}

/// What is left of the work that one layout may take. A unit is a comparison of two lines.
#[derive(Clone, Copy)]
struct Budget(usize);

impl Budget {
    const WHOLE: usize = 100_000_000;
    /// A line that passes a layer takes memory, and time in every sweep.
    const PASSING: usize = 200;

    fn spend(&mut self, units: usize) -> Result<(), TooComplex> {
        self.0 = self.0.checked_sub(units).ok_or(TooComplex)?;
        Ok(())
    }
}

/// Each part must come after all that it reads from. The seed 0 prefers the order of the parts.
pub fn lay_out(parts: &[Part], seed: u64) -> Result<Layout, TooComplex> {
    let layout = level::lay_out(parts, None, seed, &mut Budget(Budget::WHOLE))?.layout;
    require_room(layout.width, layout.height)?;
    Ok(layout)
}
