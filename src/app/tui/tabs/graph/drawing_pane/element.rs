//! What can be selected in a drawing, and the ways from one such thing to another.

use crate::inspect::drawing::{Cell, Drawing, PlacedText, Rect};

/// A row is about this many columns tall.
const ROW: i32 = 3;
/// A box that is more rows away than this is not beside another.
const MAX_ROWS_APART: i32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Box(usize),
    Frame(usize),
}

fn rows_between(a: Rect, b: Rect) -> i32 {
    (a.y - b.bottom() + 1).max(b.y - a.bottom() + 1).max(0)
}

fn distance(a: Rect, b: Rect) -> i32 {
    (a.centre().x - b.centre().x).abs() + ROW * rows_between(a, b)
}

impl Element {
    fn all(drawing: &Drawing) -> impl Iterator<Item = Self> {
        (0..drawing.frames.len())
            .map(Self::Frame)
            .chain((0..drawing.boxes.len()).map(Self::Box))
    }

    /// The box with the least key. Boxes without a key are skipped.
    fn least<K: Ord>(drawing: &Drawing, key: impl Fn(Rect) -> Option<K>) -> Option<Self> {
        let boxes = drawing.boxes.iter().enumerate();
        let keyed = boxes.filter_map(|(id, drawn)| Some((key(drawn.rect)?, id)));
        keyed.min().map(|(_, id)| Self::Box(id))
    }

    pub fn first(drawing: &Drawing) -> Option<Self> {
        Self::least(drawing, |rect| Some((rect.y, rect.x)))
    }

    pub fn last(drawing: &Drawing) -> Option<Self> {
        Self::least(drawing, |rect| Some((-rect.y, rect.x)))
    }

    pub fn nearest(drawing: &Drawing, cell: Cell) -> Option<Self> {
        Self::least(drawing, |rect| Some(distance(rect, Rect::at(cell, 1, 1))))
    }

    pub fn at(drawing: &Drawing, cell: Cell) -> Option<Self> {
        Self::all(drawing).find(|element| element.handle(drawing).contains(cell))
    }

    /// An item that the layout had to split has several elements, and `ordinal` picks one.
    pub fn of_item(drawing: &Drawing, item: usize, ordinal: usize) -> Option<Self> {
        Self::all(drawing)
            .filter(|element| element.item(drawing) == Some(item))
            .take(ordinal + 1)
            .last()
    }

    pub fn ordinal(self, drawing: &Drawing) -> usize {
        let earlier = Self::all(drawing).take_while(|&element| element != self);
        earlier
            .filter(|element| element.item(drawing) == self.item(drawing))
            .count()
    }

    pub fn item(self, drawing: &Drawing) -> Option<usize> {
        match self {
            Self::Box(id) => drawing.boxes[id].item,
            Self::Frame(id) => Some(drawing.frames[id].item),
        }
    }

    pub fn title(self, drawing: &Drawing) -> &PlacedText {
        match self {
            Self::Box(id) => &drawing.boxes[id].title,
            Self::Frame(id) => &drawing.frames[id].title,
        }
    }

    /// The area that a click selects, and that must be in sight.
    pub fn handle(self, drawing: &Drawing) -> Rect {
        match self {
            Self::Box(id) => drawing.boxes[id].rect,
            Self::Frame(id) => drawing.frames[id].title.rect(),
        }
    }

    pub fn enclosing(self, drawing: &Drawing) -> Option<Self> {
        match self {
            Self::Box(id) => drawing.boxes[id].frame.map(Self::Frame),
            Self::Frame(id) => drawing.frames[id].parent.map(Self::Frame),
        }
    }

    /// The nearest reader, or in a frame its first box. Where no edge leads on, the nearest box below.
    pub fn below(self, drawing: &Drawing) -> Option<Self> {
        let own = self.handle(drawing);
        match self {
            Self::Frame(id) => Self::least(drawing, |rect| {
                rect.meets(drawing.frames[id].rect)
                    .then(|| (rect.y, distance(rect, own)))
            }),
            Self::Box(id) => {
                let readers = drawing.edges_from(id).iter().map(|edge| edge.to);
                self.nearest_of(drawing, readers, |rect| rect.y >= own.bottom())
            }
        }
    }

    /// The nearest of the `linked` boxes, or else of those that `is_candidate` accepts.
    fn nearest_of(
        self,
        drawing: &Drawing,
        linked: impl Iterator<Item = usize>,
        is_candidate: impl Fn(Rect) -> bool,
    ) -> Option<Self> {
        let away = |rect| distance(rect, self.handle(drawing));
        match linked.min_by_key(|&id| away(drawing.boxes[id].rect)) {
            Some(id) => Some(Self::Box(id)),
            None => Self::least(drawing, |rect| is_candidate(rect).then(|| away(rect))),
        }
    }

    /// The nearest source, or else the nearest box above.
    pub fn above(self, drawing: &Drawing) -> Option<Self> {
        let own = self.handle(drawing);
        let Self::Box(id) = self else {
            return self.below(drawing)?.above(drawing);
        };
        let sources = drawing.edges_into(id).map(|edge| edge.from);
        self.nearest_of(drawing, sources, |rect| rect.bottom() <= own.y)
    }

    /// The next box on the left if `side` is negative, and else on the right.
    pub fn beside(self, drawing: &Drawing, side: i32) -> Option<Self> {
        let own = self.handle(drawing);
        Self::least(drawing, |rect| {
            let is_on_side = if side < 0 {
                rect.right() <= own.x
            } else {
                rect.x >= own.right()
            };
            let apart = rows_between(rect, own);
            (is_on_side && apart <= MAX_ROWS_APART && matches!(self, Self::Box(_)))
                .then(|| (apart > 0, distance(rect, own)))
        })
    }
}
