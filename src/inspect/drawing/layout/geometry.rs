//! Cells, rectangles and straight pieces of line.

use std::ops::{Add, Sub};

use super::NetId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cell {
    pub x: i32,
    pub y: i32,
}

impl Add for Cell {
    type Output = Self;

    fn add(self, by: Self) -> Self {
        Self {
            x: self.x + by.x,
            y: self.y + by.y,
        }
    }
}

impl Sub for Cell {
    type Output = Self;

    fn sub(self, by: Self) -> Self {
        Self {
            x: self.x - by.x,
            y: self.y - by.y,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl Rect {
    pub fn at(Cell { x, y }: Cell, width: i32, height: i32) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    pub fn corner(self) -> Cell {
        Cell {
            x: self.x,
            y: self.y,
        }
    }

    /// One past the last column.
    pub fn right(self) -> i32 {
        self.x + self.width
    }

    /// One past the last row.
    pub fn bottom(self) -> i32 {
        self.y + self.height
    }

    pub fn centre(self) -> Cell {
        Cell {
            x: self.x + self.width / 2,
            y: self.y + self.height / 2,
        }
    }

    pub fn contains(self, cell: Cell) -> bool {
        self.meets(Self::at(cell, 1, 1))
    }

    pub fn meets(self, other: Self) -> bool {
        self.x < other.right()
            && other.x < self.right()
            && self.y < other.bottom()
            && other.y < self.bottom()
    }
}

impl Add<Cell> for Rect {
    type Output = Self;

    fn add(self, by: Cell) -> Self {
        Self {
            x: self.x + by.x,
            y: self.y + by.y,
            ..self
        }
    }
}

/// A straight piece of line, which runs down or sideways as the data flows. A net's strokes meet
/// only at their ends.
#[derive(Clone, Copy, Debug)]
pub struct Stroke {
    pub net: NetId,
    pub from: Cell,
    pub to: Cell,
}

impl Stroke {
    pub fn is_vertical(self) -> bool {
        self.from.x == self.to.x
    }

    pub fn bounds(self) -> Rect {
        let corner = Cell {
            x: self.from.x.min(self.to.x),
            y: self.from.y,
        };
        Rect::at(
            corner,
            (self.from.x - self.to.x).abs() + 1,
            self.to.y - self.from.y + 1,
        )
    }
}
