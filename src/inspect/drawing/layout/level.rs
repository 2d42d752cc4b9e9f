//! Lays out the parts of one frame, or of the whole drawing.

use std::collections::BTreeMap;

use super::body::{Body, Terminals};
use super::layers::{Border, Layers, SlotKind};
use super::ports::{self, Ports};
use super::tracks::{Channel, ChannelEstimate, NetRun};
use super::{
    Budget, Cell, FrameShape, Layout, NetId, Part, PlacedBox, PlacedFrame, Rect, Shape, TooComplex,
    columns, require_room,
};

/// From a frame's side to what it holds.
const MARGIN: i32 = 2;
/// A title has a blank and a piece of the border on each side.
const TITLE_PADDING: i32 = 2;

pub struct Level {
    pub layout: Layout,
    /// Where the nets cross the frame's border.
    top: Terminals,
    bottom: Terminals,
}

pub fn lay_out(
    parts: &[Part],
    border: Option<Border<'_>>,
    seed: u64,
    budget: &mut Budget,
) -> Result<Level, TooComplex> {
    let mut layers = Layers::new(parts, border, budget)?;
    layers.minimise_crossings(seed);
    let ports = ports::find(&layers);

    let mut bodies: Vec<_> = layers.slots.iter().map(|_| Body::line()).collect();
    let mut insides = BTreeMap::new();
    for (slot, part) in parts.iter().enumerate() {
        bodies[slot] = match &part.shape {
            Shape::Box(shape) => Body::of_box(*shape, &ports[slot]),
            Shape::Frame(shape) => {
                let Level {
                    layout,
                    top,
                    bottom,
                } = framed(shape, &ports[slot], seed, budget)?;
                let body = Body {
                    width: layout.width,
                    height: layout.height,
                    top,
                    bottom,
                    label: None,
                };
                insides.insert(slot, layout);
                body
            }
        };
    }
    let columns = columns::place(&layers, &ports, &bodies);
    let mut placer = Placer {
        parts,
        layers,
        ports,
        bodies,
        columns,
        insides,
        layout: Layout::default(),
    };
    placer.meet_sources();
    placer.require_feasible(*budget)?;
    placer.stack(budget)?;
    Ok(placer.finish())
}

/// The parts with a border around them, whose top row has room for the title.
fn framed(
    shape: &FrameShape,
    ports: &Ports,
    seed: u64,
    budget: &mut Budget,
) -> Result<Level, TooComplex> {
    let border = Border {
        entering: &ports.top.nets,
        leaving: &ports.bottom.nets,
    };
    let inside = lay_out(&shape.parts, Some(border), seed, budget)?;
    let needed = shape.title_width + 2 * TITLE_PADDING;
    let mut lines: Vec<_> = inside.top.columns().collect();
    lines.sort_unstable();

    // The title keeps near the lines that enter, as it stood when the frame was a closed box.
    let right_side = inside.layout.width + MARGIN - 1;
    let stops: Vec<_> = [-MARGIN]
        .into_iter()
        .chain(lines.iter().copied())
        .chain([right_side])
        .collect();
    let gap = stops.windows(2).position(|gap| gap[1] - gap[0] > needed);
    let before_first = lines.first().map(|first| first - needed);
    let after_last = stops[stops.len() - 2] + 1;
    let title = match (gap, before_first) {
        (Some(0), Some(start)) => start,
        (Some(gap), _) => stops[gap] + 1,
        (None, Some(start)) if 1 - MARGIN - start <= after_last + needed - right_side => start,
        (None, _) => after_last,
    };
    let shift = Cell {
        x: MARGIN.max(1 - title),
        y: 0,
    };
    let width = shift.x + right_side.max(title + needed) + 1;

    let mut layout = Layout {
        width,
        height: inside.layout.height,
        ..Layout::default()
    };
    layout.frames.push(PlacedFrame {
        id: shape.id,
        rect: Rect::at(Cell::default(), width, layout.height),
        title: Cell {
            x: title + TITLE_PADDING,
            y: 0,
        } + shift,
    });
    layout.merge(inside.layout, shift);
    let moved = |terminals: &Terminals, nets: &[NetId]| {
        Terminals::new(
            nets.iter()
                .map(|&net| (net, terminals.column(net) + shift.x)),
        )
    };
    Ok(Level {
        layout,
        top: moved(&inside.top, border.entering),
        bottom: moved(&inside.bottom, border.leaving),
    })
}

struct Placer<'p> {
    parts: &'p [Part],
    layers: Layers,
    /// `ports`, `bodies` and `columns` are indexed by slot.
    ports: Vec<Ports>,
    bodies: Vec<Body>,
    columns: Vec<i32>,
    /// The layout inside each frame, by the frame's slot.
    insides: BTreeMap<usize, Layout>,
    layout: Layout,
}

impl Placer<'_> {
    fn start_column(&self, slot: usize, net: NetId) -> i32 {
        self.columns[slot] + self.bodies[slot].bottom.column(net)
    }

    fn meet_sources(&mut self) {
        for (slot, part) in self.parts.iter().enumerate() {
            let Shape::Box(shape) = part.shape else {
                continue;
            };
            let arriving = self.layers.slots[slot]
                .ups
                .iter()
                .map(|&id| self.layers.segments[id]);
            let straight = self.ports[slot].top.straight;
            let leading = arriving
                .filter(|line| straight.is_none_or(|straight| straight.net != line.net))
                .chain(straight);
            let sources = Terminals::new(leading.map(|line| {
                (
                    line.net,
                    self.start_column(line.upper, line.net) - self.columns[slot],
                )
            }));
            self.bodies[slot].meet_sources(shape, &self.ports[slot].top, |net| sources.column(net));
        }
    }

    /// Refuses at once what would prove too large when all its lines are routed.
    fn require_feasible(&self, mut budget: Budget) -> Result<(), TooComplex> {
        let mut height = 0;
        for layer in 0..self.layers.rows.len() {
            let ChannelEstimate { rows, work } = ChannelEstimate::of(&self.runs(layer, 0));
            budget.spend(work)?;
            height += rows + 1;
        }
        require_room(self.columns.iter().copied().max().unwrap_or(0), height)
    }

    /// Goes down the layers, leaving between each two the rows that their lines need.
    fn stack(&mut self, budget: &mut Budget) -> Result<(), TooComplex> {
        let count = self.layers.rows.len();
        let mut top = 0;
        for layer in 0..count {
            for slot in self.layers.rows[layer].clone() {
                self.put(slot, top);
            }
            let bodies = || {
                self.layers.rows[layer]
                    .iter()
                    .map(|&slot| &self.bodies[slot])
            };
            let below_bodies = top + bodies().map(|body| body.height).max().unwrap_or(1);
            let below_labels = top + bodies().map(Body::height_with_label).max().unwrap_or(1);
            self.layout.height = below_labels;

            let channel = Channel::new(self.runs(layer, top), budget)?;
            let touches_border = self.layers.is_framed && (layer == 0 || layer + 2 == count);
            top = (below_labels + channel.rows()).max(below_bodies + i32::from(!touches_border));
            self.layout.width = self
                .layout
                .width
                .max(channel.rightmost().map_or(0, |x| x + 1));
            self.layout.crossings += channel.crossings;
            channel.draw(below_labels, top, &mut self.layout.strokes);
        }
        Ok(())
    }

    fn put(&mut self, slot: usize, y: i32) {
        let body = &self.bodies[slot];
        let corner = Cell {
            x: self.columns[slot],
            y,
        };
        self.layout.width = self.layout.width.max(corner.x + body.span().end() + 1);
        if let Some(inside) = self.insides.remove(&slot) {
            self.layout.merge(inside, corner);
        } else if let SlotKind::Part(part) = self.layers.slots[slot].kind
            && let Shape::Box(shape) = self.parts[part].shape
        {
            self.layout.boxes.push(PlacedBox {
                id: shape.id,
                rect: Rect::at(corner, body.width, body.height),
                arriving: self.ports[slot].top.nets.clone(),
                label: body.label.as_ref().map(|label| {
                    corner
                        + Cell {
                            x: *label.start(),
                            y: body.height,
                        }
                }),
            });
        }
    }

    /// Each net's piece below the layer that starts in the row `top`.
    fn runs(&self, layer: usize, top: i32) -> Vec<NetRun> {
        let mut segments: Vec<_> = self.layers.below(layer).collect();
        segments.sort_by_key(|segment| segment.net);
        let runs = segments.chunk_by(|a, b| a.net == b.net).map(|segments| {
            let net = segments[0].net;
            let start = |upper: usize| Cell {
                x: self.start_column(upper, net),
                y: top + self.bodies[upper].height - 1,
            };
            let end = |lower: usize| self.columns[lower] + self.bodies[lower].top.column(net);
            let mut starts: Vec<_> = segments
                .iter()
                .map(|segment| start(segment.upper))
                .collect();
            let mut ends: Vec<_> = segments.iter().map(|segment| end(segment.lower)).collect();
            starts.dedup();
            ends.sort_unstable();
            ends.dedup();
            NetRun { net, starts, ends }
        });
        runs.collect()
    }

    fn finish(self) -> Level {
        let on_border = |row: Option<&Vec<usize>>, side: fn(&Ports) -> &[NetId]| {
            let terminal =
                |&slot: &usize| Some((*side(&self.ports[slot]).first()?, self.columns[slot]));
            match row {
                Some(row) if self.layers.is_framed => {
                    Terminals::new(row.iter().filter_map(terminal))
                }
                _ => Terminals::default(),
            }
        };
        Level {
            top: on_border(self.layers.rows.first(), |ports| &ports.bottom.nets),
            bottom: on_border(self.layers.rows.last(), |ports| &ports.top.nets),
            layout: self.layout,
        }
    }
}
