//! Gives a scene its titles, measures it for the layout, and applies the positions that come back.

use super::flow::StepRole;
use super::layout::{self, BoxShape, FrameShape, Label, Layout, NetId, Part, PlacedBox, Shape};
use super::scene::{Member, Scene};
use super::titles::{Content, Detail, Titles};
use super::{Cell, Drawing, DrawnBox, DrawnFrame, Edge, PlacedText, Rect, TooLarge};
use crate::inspect::caption::Phrase;
use crate::ops::Property;

/// The nets that cross the edge of a box or a frame.
#[derive(Clone, Default)]
struct BoundaryNets {
    reads: Vec<NetId>,
    writes: Vec<NetId>,
}

/// The shape that stands beside a net.
struct EdgeLabel {
    net: NetId,
    shape: String,
}

impl Scene<'_> {
    /// Each seed settles the ties between equally good orders in another way.
    pub fn arrange(&self, detail: Detail, seed: u64) -> Result<Drawing, TooLarge> {
        let titles = Titles {
            request: self.request,
            nesting: self.nesting,
            detail,
        };
        let unplaced = |phrases| PlacedText {
            at: Cell::default(),
            phrases,
        };
        let edge_labels = self.edge_labels(titles);
        let boxes = self
            .boxes
            .iter()
            .zip(&edge_labels)
            .map(|(own, edge_label)| DrawnBox {
                item: own.content.item(),
                look: titles.look(own.content),
                nodes: own.nodes.clone(),
                frame: own.frame,
                rect: Rect::default(),
                title: unplaced(titles.of_box(own.content, &own.nodes)),
                label: edge_label
                    .as_ref()
                    .map(|edge_label| unplaced(vec![Phrase::faint(&edge_label.shape)])),
                swap: None,
            });
        let frames = self.frames.iter().map(|own| DrawnFrame {
            item: own.item,
            parent: own.parent,
            rect: Rect::default(),
            title: unplaced(titles.of_frame(own.item)),
        });
        let mut drawing = Drawing {
            boxes: boxes.collect(),
            frames: frames.collect(),
            edges: self.edges.clone(),
            lacks_shapes: detail == Detail::Bare,
            ..Drawing::default()
        };

        let [of_boxes, of_frames] = self.boundary_nets();
        let mut measurer = Measurer {
            scene: self,
            drawing: &drawing,
            of_boxes,
            of_frames,
            edge_labels,
        };
        let layout = layout::lay_out(&measurer.parts(&self.members), seed)
            .map_err(|layout::TooComplex| TooLarge::Lines)?;
        self.apply_layout(&mut drawing, layout);
        Ok(drawing)
    }

    /// The nets that cross each box's edge, and each frame's.
    fn boundary_nets(&self) -> [Vec<BoundaryNets>; 2] {
        let mut of_boxes = vec![BoundaryNets::default(); self.boxes.len()];
        let mut of_frames = vec![BoundaryNets::default(); self.frames.len()];
        let apart = |inside: usize, outside: usize| {
            let around =
                std::iter::successors(self.boxes[inside].frame, |&frame| self.frames[frame].parent);
            around.take_while(move |&frame| !self.frames[frame].boxes.contains(&outside))
        };
        for &Edge { from, to, net, .. } in &self.edges {
            of_boxes[from].writes.push(net);
            of_boxes[to].reads.push(net);
            apart(from, to).for_each(|frame| of_frames[frame].writes.push(net));
            apart(to, from).for_each(|frame| of_frames[frame].reads.push(net));
        }
        for nets in of_boxes
            .iter_mut()
            .chain(&mut of_frames)
            .flat_map(|boundary_nets| [&mut boundary_nets.reads, &mut boundary_nets.writes])
        {
            nets.sort_unstable();
            nets.dedup();
        }
        [of_boxes, of_frames]
    }

    /// By box, the shape to write on its main line. There is none if the line carries several
    /// shapes, or if the box's input has the same.
    fn edge_labels(&self, titles: Titles<'_>) -> Vec<Option<EdgeLabel>> {
        let shapes: Vec<_> = self
            .edges
            .iter()
            .map(|edge| titles.shape(&edge.values))
            .collect();
        let edges: Vec<_> = self.edges.iter().zip(&shapes).collect();
        let mut edge_labels: Vec<_> = self.boxes.iter().map(|_| None).collect();
        for of_box in edges.chunk_by(|a, b| a.0.from == b.0.from) {
            let main = of_box
                .iter()
                .min_by_key(|(edge, _)| (edge.fans_in, edge.values[0]));
            if let Some(&(edge, Some(shape))) = main
                && of_box
                    .iter()
                    .all(|(other, its)| other.net != edge.net || its.as_ref() == Some(shape))
            {
                edge_labels[edge.from] = Some(EdgeLabel {
                    net: edge.net,
                    shape: shape.clone(),
                });
            }
        }
        for (edge, shape) in edges {
            let feeds_subgraph = matches!(
                self.boxes[edge.from].content,
                Content::Item {
                    role: Some(StepRole::Feeder(_)),
                    ..
                }
            );
            if feeds_subgraph {
                edge_labels[edge.from] = None;
            } else {
                edge_labels[edge.to]
                    .take_if(|edge_label| Some(&edge_label.shape) == shape.as_ref());
            }
        }
        edge_labels
    }

    fn apply_layout(&self, drawing: &mut Drawing, layout: Layout) {
        let mut arriving = vec![Vec::new(); self.boxes.len()];
        self.edges
            .iter()
            .for_each(|edge| arriving[edge.to].push(edge));
        drawing.width = layout.width;
        for placed in layout.boxes {
            let own = &mut drawing.boxes[placed.id];
            own.rect = placed.rect;
            own.title.at = Cell {
                x: placed.rect.x + (placed.rect.width - own.title.rect().width) / 2,
                y: placed.rect.centre().y,
            };
            own.label = own
                .label
                .take()
                .zip(placed.label)
                .map(|(label, at)| PlacedText { at, ..label });
            if self.has_swapped_operands(&placed, &arriving[placed.id]) {
                own.swap = Some(PlacedText {
                    at: Cell {
                        x: placed.rect.right(),
                        ..own.title.at
                    },
                    phrases: vec![Phrase::faint("⇄")],
                });
                drawing.width = drawing.width.max(placed.rect.right() + 1);
            }
        }
        for placed in layout.frames {
            drawing.frames[placed.id].rect = placed.rect;
            drawing.frames[placed.id].title.at = placed.title;
        }
        drawing.height = layout.height;
        drawing.strokes = layout.strokes;
        drawing.crossings = layout.crossings;
    }

    /// Whether the order of its two operands matters, and the first comes in on the right.
    fn has_swapped_operands(&self, placed: &PlacedBox, arriving: &[&Edge]) -> bool {
        let Content::Item {
            role: Some(StepRole::Node(id)),
            ..
        } = self.boxes[placed.id].content
        else {
            return false;
        };
        let node = self.request.captions.model.node(id);
        let is_ordered = node.is(Property::MatrixProduct)
            || node
                .op()
                .binary()
                .is_some_and(|operation| !operation.commutes());
        let position = |slot| {
            let value = node.input_at(slot)?.id();
            let edge = arriving.iter().find(|edge| edge.values.contains(&value))?;
            placed.arriving.iter().position(|&net| net == edge.net)
        };
        is_ordered
            && position(0)
                .zip(position(1))
                .is_some_and(|(first, second)| first > second)
    }
}

/// Tells the layout how large each thing is.
struct Measurer<'a> {
    scene: &'a Scene<'a>,
    drawing: &'a Drawing,
    of_boxes: Vec<BoundaryNets>,
    of_frames: Vec<BoundaryNets>,
    edge_labels: Vec<Option<EdgeLabel>>,
}

impl Measurer<'_> {
    fn parts(&mut self, members: &[Member]) -> Vec<Part> {
        members.iter().map(|&member| self.part(member)).collect()
    }

    fn part(&mut self, member: Member) -> Part {
        let (BoundaryNets { reads, writes }, shape) = match member {
            Member::Box(id) => (
                std::mem::take(&mut self.of_boxes[id]),
                Shape::Box(self.box_shape(id)),
            ),
            Member::Frame(id) => {
                let title_width = self.drawing.frames[id].title.rect().width;
                let parts = self.parts(&self.scene.frames[id].members);
                (
                    std::mem::take(&mut self.of_frames[id]),
                    Shape::Frame(FrameShape {
                        id,
                        title_width,
                        parts,
                    }),
                )
            }
        };
        Part {
            reads,
            writes,
            shape,
        }
    }

    fn box_shape(&self, id: usize) -> BoxShape {
        let own = &self.drawing.boxes[id];
        let has_border = own.look.has_border();
        let label = self.edge_labels[id].as_ref().zip(own.label.as_ref());
        BoxShape {
            id,
            width: own.title.rect().width.max(1) + if has_border { 4 } else { 0 },
            has_border,
            label: label.map(|(edge_label, label)| Label {
                net: edge_label.net,
                width: label.rect().width,
            }),
        }
    }
}
