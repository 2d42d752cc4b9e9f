//! The boxes, frames and edges of a drawing, before they have places.

use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::HashMap;

use super::flow::{Flow, Role, graph_at};
use super::grouping::{self, Nesting, Piece};
use super::layout::{self, BoxShape, FrameShape, Label, NetId, Part, Shape};
use super::titles::{Content, Titles, Wording};
use super::{
    Cell, Drawing, DrawnBox, DrawnFrame, Edge, Inscription, MAX_AREA, MAX_BOXES, Rect, Subject,
    TooLarge,
};
use crate::inspect::caption::Phrase;
use crate::inspect::outline::{Place, Section, Side};
use crate::ir::{NodeId, Value, ValueId};

struct Unplaced {
    content: Content,
    nodes: Vec<NodeId>,
    frame: Option<usize>,
}

struct Enclosure {
    item: usize,
    parent: Option<usize>,
    /// All that it holds, at any depth.
    boxes: Range<usize>,
    members: Vec<Member>,
}

#[derive(Clone, Copy)]
enum Member {
    Box(usize),
    Frame(usize),
}

/// The nets that cross the edge of a box or a frame.
#[derive(Clone, Default)]
struct Traffic {
    reads: Vec<NetId>,
    makes: Vec<NetId>,
}

/// What shares one box at the top or the bottom.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Port {
    Value(Side, ValueId),
    /// By its item.
    Group(usize),
}

pub struct Scene<'a> {
    subject: Subject<'a>,
    nesting: Nesting,
    boxes: Vec<Unplaced>,
    frames: Vec<Enclosure>,
    members: Vec<Member>,
    /// By source and target.
    edges: BTreeMap<(usize, usize), Vec<ValueId>>,
    ports: HashMap<Port, usize>,
    /// The items of the model's outputs.
    outputs: HashMap<ValueId, usize>,
}

impl<'a> Scene<'a> {
    pub fn new(subject: Subject<'a>, nesting: Nesting) -> Result<Self, TooLarge> {
        let flow = Flow::of(subject);
        let pieces = grouping::pieces(subject, nesting, &flow);
        let within_limit = |count| {
            if count > MAX_BOXES {
                Err(TooLarge::Boxes(count))
            } else {
                Ok(())
            }
        };
        within_limit(pieces.iter().map(Piece::box_count).sum())?;

        let mut scene = Self {
            subject,
            nesting,
            boxes: Vec::new(),
            frames: Vec::new(),
            members: Vec::new(),
            edges: BTreeMap::new(),
            ports: HashMap::new(),
            outputs: output_items(subject),
        };
        let mut box_of_step = vec![0; flow.steps.len()];
        let inner = scene.add(pieces, None, &flow, &mut box_of_step);
        let first_port = scene.boxes.len();
        scene.add_interface();
        for link in &flow.links {
            let value = subject.captions.model.value(link.value);
            let from = link
                .from
                .map_or_else(|| scene.port(Side::Inputs, value), |step| box_of_step[step]);
            let to = link.to.map_or_else(
                || scene.port(Side::Outputs, value),
                |step| box_of_step[step],
            );
            if from != to {
                scene.edges.entry((from, to)).or_default().push(link.value);
            }
        }
        within_limit(scene.boxes.len())?;

        let (entering, leaving): (Vec<_>, Vec<_>) =
            (first_port..scene.boxes.len()).partition(|&id| {
                matches!(
                    scene.boxes[id].content,
                    Content::Port {
                        side: Side::Inputs,
                        ..
                    }
                )
            });
        scene.members = entering
            .into_iter()
            .map(Member::Box)
            .chain(inner)
            .chain(leaving.into_iter().map(Member::Box))
            .collect();
        Ok(scene)
    }

    fn add(
        &mut self,
        pieces: Vec<Piece>,
        frame: Option<usize>,
        flow: &Flow,
        box_of_step: &mut [usize],
    ) -> Vec<Member> {
        let mut members = Vec::with_capacity(pieces.len());
        for piece in pieces {
            let role = piece.role(flow);
            let first_box = self.boxes.len();
            if let Some(inner) = piece.inner {
                let id = self.frames.len();
                self.frames.push(Enclosure {
                    item: piece.item,
                    parent: frame,
                    boxes: 0..0,
                    members: Vec::new(),
                });
                self.frames[id].members = self.add(inner, Some(id), flow, box_of_step);
                self.frames[id].boxes = first_box..self.boxes.len();
                members.push(Member::Frame(id));
                continue;
            }
            piece
                .steps
                .iter()
                .for_each(|&step| box_of_step[step] = first_box);
            let node = |&step: &usize| {
                if let Role::Node(id) = flow.steps[step].role {
                    Some(id)
                } else {
                    None
                }
            };
            self.boxes.push(Unplaced {
                content: Content::Item {
                    item: piece.item,
                    role,
                },
                nodes: piece.steps.iter().filter_map(node).collect(),
                frame,
            });
            members.push(Member::Box(first_box));
        }
        members
    }

    /// A whole graph shows all its inputs and outputs, even those that no edge meets.
    fn add_interface(&mut self) {
        let Subject { captions, root, .. } = self.subject;
        if captions.outline.place(root).last_node().is_none() {
            let graph = graph_at(captions.outline, captions.model, root);
            graph
                .inputs()
                .for_each(|input| _ = self.port(Side::Inputs, input));
            graph
                .outputs()
                .for_each(|output| _ = self.port(Side::Outputs, output));
        }
    }

    fn port(&mut self, side: Side, value: Value<'_>) -> usize {
        let outline = self.subject.captions.outline;
        let own = match side {
            Side::Inputs => outline
                .item_of_source(value)
                .filter(|_| value.producer().is_none()),
            Side::Outputs => self.outputs.get(&value.id()).copied(),
        };
        let group = own
            .and_then(|own| outline.parent(own))
            .filter(|&parent| matches!(outline.place(parent), Place::Group(..)));
        let id = *self
            .ports
            .entry(group.map_or(Port::Value(side, value.id()), Port::Group))
            .or_insert(self.boxes.len());
        if id == self.boxes.len() {
            let item = group.or(own).or_else(|| self.far_end(side, value));
            self.boxes.push(Unplaced {
                content: Content::Port {
                    side,
                    item,
                    value: value.id(),
                },
                nodes: Vec::new(),
                frame: None,
            });
        }
        id
    }

    /// The scope or the node outside the drawing that writes the value, or first reads it.
    fn far_end(&self, side: Side, value: Value<'_>) -> Option<usize> {
        let outline = self.subject.captions.outline;
        let within = outline.extent(self.subject.root);
        let readers = value
            .consumers()
            .map(|(reader, _)| outline.item_of_node(reader.id()));
        let far = match side {
            Side::Inputs => outline
                .item_of_source(value)
                .filter(|source| !within.contains(source)),
            Side::Outputs => readers
                .filter(|reader| !within.contains(reader))
                .find(|&reader| self.subject.folds.shows(outline, reader)),
        };
        far.map(|far| outline.landmark(far, self.subject.root))
    }

    /// All edges from a box share a line, but those into a group of outputs share the group's.
    fn net(&self, from: usize, to: usize) -> NetId {
        let outline = self.subject.captions.outline;
        let is_group = matches!(self.boxes[to].content, Content::Port { item: Some(item), .. } if matches!(outline.place(item), Place::Group(..)));
        if is_group { to } else { from }
    }

    /// By box, and by frame.
    fn traffic(&self) -> [Vec<Traffic>; 2] {
        let mut of_boxes = vec![Traffic::default(); self.boxes.len()];
        let mut of_frames = vec![Traffic::default(); self.frames.len()];
        let apart = |inside: usize, outside: usize| {
            let around =
                std::iter::successors(self.boxes[inside].frame, |&frame| self.frames[frame].parent);
            around.take_while(move |&frame| !self.frames[frame].boxes.contains(&outside))
        };
        for &(from, to) in self.edges.keys() {
            let net = self.net(from, to);
            of_boxes[from].makes.push(net);
            of_boxes[to].reads.push(net);
            apart(from, to).for_each(|frame| of_frames[frame].makes.push(net));
            apart(to, from).for_each(|frame| of_frames[frame].reads.push(net));
        }
        for nets in of_boxes
            .iter_mut()
            .chain(&mut of_frames)
            .flat_map(|traffic| [&mut traffic.reads, &mut traffic.makes])
        {
            nets.sort_unstable();
            nets.dedup();
        }
        [of_boxes, of_frames]
    }

    /// By box, the shape of what it gives, unless it has been given just that.
    fn labels(&self, titles: Titles<'_>) -> Vec<Option<(NetId, Phrase)>> {
        let mut given: Vec<Option<(NetId, &[ValueId])>> = vec![None; self.boxes.len()];
        for (&(from, to), values) in &self.edges {
            let net = self.net(from, to);
            if given[from].is_none_or(|(other, _)| other != from && net == from) {
                given[from] = Some((net, values));
            }
        }
        let shapes: Vec<_> = given.iter().map(|&given| titles.shape(given?.1)).collect();
        let feeds_many = |own: &Unplaced| {
            matches!(
                own.content,
                Content::Item {
                    role: Some(Role::Feeder(_)),
                    ..
                }
            )
        };
        let mut is_news: Vec<_> = self.boxes.iter().map(|own| !feeds_many(own)).collect();
        for &(from, to) in self.edges.keys() {
            is_news[to] &= feeds_many(&self.boxes[from]) || shapes[from] != shapes[to];
        }
        let label = |(id, shape): (usize, Option<String>)| {
            Some((given[id]?.0, Phrase::faint(shape.filter(|_| is_news[id])?)))
        };
        shapes.into_iter().enumerate().map(label).collect()
    }

    /// Each seed settles the ties between equally good orders in another way.
    pub fn arrange(&self, wording: Wording, seed: u64) -> Result<Drawing, TooLarge> {
        let titles = Titles {
            subject: self.subject,
            nesting: self.nesting,
            wording,
        };
        let unplaced = |phrases| Inscription {
            at: Cell::default(),
            phrases,
        };
        let labels = self.labels(titles);
        let boxes = self.boxes.iter().zip(&labels).map(|(own, label)| DrawnBox {
            item: own.content.item(),
            look: titles.look(own.content),
            nodes: own.nodes.clone(),
            frame: own.frame,
            rect: Rect::default(),
            title: unplaced(titles.of_box(own.content, &own.nodes)),
            label: label
                .as_ref()
                .map(|(_, phrase)| unplaced(vec![phrase.clone()])),
        });
        let frames = self.frames.iter().map(|own| DrawnFrame {
            item: own.item,
            parent: own.parent,
            rect: Rect::default(),
            title: unplaced(titles.of_frame(own.item)),
        });
        let edges = self.edges.iter().map(|(&(from, to), values)| {
            let mut values = values.clone();
            values.sort_unstable();
            values.dedup();
            Edge {
                from,
                to,
                values,
                net: self.net(from, to),
            }
        });
        let mut drawing = Drawing {
            width: 0,
            height: 0,
            boxes: boxes.collect(),
            frames: frames.collect(),
            edges: edges.collect(),
            strokes: Vec::new(),
            crossings: 0,
        };

        let [of_boxes, of_frames] = self.traffic();
        let label_nets = labels.into_iter().map(|label| Some(label?.0)).collect();
        let mut measurer = Measurer {
            scene: self,
            drawing: &drawing,
            of_boxes,
            of_frames,
            label_nets,
        };
        let layout = layout::lay_out(&measurer.parts(&self.members), seed)
            .map_err(|layout::Tangled| TooLarge::Lines)?;
        if i64::from(layout.width) * i64::from(layout.height) > MAX_AREA {
            return Err(TooLarge::Lines);
        }
        drawing.take_places(layout);
        Ok(drawing)
    }
}

/// The items of the outputs of the graph that is drawn.
fn output_items(subject: Subject<'_>) -> HashMap<ValueId, usize> {
    let outline = subject.captions.outline;
    let graph = outline
        .ancestry(subject.root)
        .find(|&item| matches!(outline.place(item), Place::Graph(_) | Place::Function(_)));
    let items: Vec<_> = match graph {
        Some(graph) => outline.children(graph).collect(),
        None => outline
            .section(Section::Outputs)
            .into_iter()
            .flat_map(|section| outline.extent(section))
            .collect(),
    };
    let output = |item| {
        if let Place::Output(value) = outline.place(item) {
            Some((value, item))
        } else {
            None
        }
    };
    items.into_iter().filter_map(output).collect()
}

/// Tells the layout how large each thing is.
struct Measurer<'a> {
    scene: &'a Scene<'a>,
    drawing: &'a Drawing,
    of_boxes: Vec<Traffic>,
    of_frames: Vec<Traffic>,
    label_nets: Vec<Option<NetId>>,
}

impl Measurer<'_> {
    fn parts(&mut self, members: &[Member]) -> Vec<Part> {
        members.iter().map(|&member| self.part(member)).collect()
    }

    fn part(&mut self, member: Member) -> Part {
        let (Traffic { reads, makes }, shape) = match member {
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
            makes,
            shape,
        }
    }

    fn box_shape(&self, id: usize) -> BoxShape {
        let own = &self.drawing.boxes[id];
        let has_border = own.look.has_border();
        let label = self.label_nets[id].zip(own.label.as_ref());
        BoxShape {
            id,
            width: own.title.rect().width.max(1) + if has_border { 4 } else { 0 },
            has_border,
            label: label.map(|(net, label)| Label {
                net,
                width: label.rect().width,
            }),
        }
    }
}

impl Drawing {
    fn take_places(&mut self, layout: layout::Layout) {
        for placed in layout.boxes {
            let own = &mut self.boxes[placed.id];
            own.rect = placed.rect;
            own.title.at = Cell {
                x: placed.rect.x + (placed.rect.width - own.title.rect().width) / 2,
                y: placed.rect.centre().y,
            };
            own.label = own
                .label
                .take()
                .zip(placed.label)
                .map(|(label, at)| Inscription { at, ..label });
        }
        for placed in layout.frames {
            self.frames[placed.id].rect = placed.rect;
            self.frames[placed.id].title.at = placed.title;
        }
        self.width = layout.width;
        self.height = layout.height;
        self.strokes = layout.strokes;
        self.crossings = layout.crossings;
    }
}
