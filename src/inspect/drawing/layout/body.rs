//! The room that a slot takes, and the columns in which lines meet it.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::ports::{Ports, Side};
use super::{BoxShape, NetId};

/// The columns between a line and its label.
const LABEL_GAP: i32 = 1;

/// The columns of the nets on one side, counted from the body's left.
#[derive(Clone, Default)]
pub struct Terminals(SmallVec<[(NetId, i32); 2]>);

impl Terminals {
    pub fn new(terminals: impl IntoIterator<Item = (NetId, i32)>) -> Self {
        let mut terminals: SmallVec<_> = terminals.into_iter().collect();
        terminals.sort_unstable();
        Self(terminals)
    }

    pub fn column(&self, net: NetId) -> i32 {
        self.0
            .binary_search_by_key(&net, |&(net, _)| net)
            .map_or(0, |at| self.0[at].1)
    }

    pub fn columns(&self) -> impl Iterator<Item = i32> {
        self.0.iter().map(|&(_, column)| column)
    }
}

#[derive(Default)]
pub struct Body {
    pub width: i32,
    pub height: i32,
    pub top: Terminals,
    pub bottom: Terminals,
    /// The columns that the label takes, in the row below.
    pub label: Option<RangeInclusive<i32>>,
}

impl Body {
    pub fn line() -> Self {
        Self {
            width: 1,
            height: 1,
            ..Self::default()
        }
    }

    pub fn of_box(shape: BoxShape, ports: &Ports) -> Self {
        let lines = ports.top.nets.len().max(ports.bottom.nets.len()) as i32;
        let width = shape.width.max(lines + 2 * inset(shape));
        let room = inset(shape)..=width - 1 - inset(shape);
        let bottom = Terminals::new(around_centre(&ports.bottom, &room));
        // Between two lines there is no room for a label.
        let label = shape.label.and_then(|label| {
            let line = bottom.column(label.net);
            if ports.bottom.nets.last() == Some(&label.net) {
                Some(line + 1 + LABEL_GAP..=line + LABEL_GAP + label.width)
            } else {
                let is_first = ports.bottom.nets.first() == Some(&label.net);
                is_first.then(|| line - LABEL_GAP - label.width..=line - 1 - LABEL_GAP)
            }
        });
        Self {
            width,
            height: if shape.has_border { 3 } else { 1 },
            top: Terminals::new(around_centre(&ports.top, &room)),
            bottom,
            label,
        }
    }

    /// The columns that it takes with its label.
    pub fn span(&self) -> RangeInclusive<i32> {
        let label = self.label.clone().unwrap_or(0..=0);
        0.min(*label.start())..=(self.width - 1).max(*label.end())
    }

    pub fn height_with_label(&self) -> i32 {
        self.height + i32::from(self.label.is_some())
    }

    /// Moves each line that arrives at a box to the column that it comes down in, where it can.
    pub fn meet_sources(&mut self, shape: BoxShape, side: &Side, source: impl Fn(NetId) -> i32) {
        let room = inset(shape)..=self.width - 1 - inset(shape);
        let mut columns: Vec<_> = side.nets.iter().map(|&net| self.top.column(net)).collect();
        let count = columns.len();
        for at in (0..count).chain((0..count).rev()) {
            let wanted = source(side.nets[at]);
            let is_clear = (at == 0 || columns[at - 1] < wanted)
                && columns.get(at + 1).is_none_or(|&next| wanted < next);
            if is_clear && room.contains(&wanted) {
                columns[at] = wanted;
            }
        }
        self.top = Terminals::new(side.nets.iter().copied().zip(columns));
    }
}

/// No line meets a border at its corner.
fn inset(shape: BoxShape) -> i32 {
    shape.has_border.into()
}

/// The straight line is in the centre, as far as the others leave room for that.
fn around_centre<'a>(
    side: &'a Side,
    room: &RangeInclusive<i32>,
) -> impl Iterator<Item = (NetId, i32)> + use<'a> {
    let last = (side.nets.len() as i32 - 1).max(0);
    let straight = side
        .straight
        .and_then(|straight| side.nets.iter().position(|&net| net == straight.net));
    let centre = (room.start() + room.end()) / 2;
    let first_for = |step: i32| centre - straight.map_or(last * step / 2, |at| at as i32 * step);
    let step = if room.contains(&first_for(2)) && room.contains(&(first_for(2) + 2 * last)) {
        2
    } else {
        1
    };
    let first = first_for(step).clamp(*room.start(), room.end() - last * step);
    side.nets
        .iter()
        .copied()
        .zip((first..).step_by(step as usize))
}
