//! The boxes, frames and edges of a drawing, before they have places.

use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::HashMap;

use super::flow::{Flow, StepRole, graph_at};
use super::grouping::{self, Cluster, Nesting};
use super::titles::Content;
use super::{DrawRequest, Edge, MAX_BOXES, TooLarge};
use crate::inspect::outline::{Place, Section, Side};
use crate::ir::{NodeId, Value, ValueId};
use crate::ops::Property;

pub struct SceneBox {
    pub content: Content,
    pub nodes: Vec<NodeId>,
    pub frame: Option<usize>,
}

pub struct SceneFrame {
    pub item: usize,
    pub parent: Option<usize>,
    /// The boxes in the frame, at any depth.
    pub boxes: Range<usize>,
    pub members: Vec<Member>,
}

#[derive(Clone, Copy)]
pub enum Member {
    Box(usize),
    Frame(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum NetKey {
    /// A box, and which of its results.
    From(usize, usize),
    Into(usize),
}

/// What shares one box at the top or the bottom.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Port {
    Value(Side, ValueId),
    /// A group of inputs or outputs, by its item in the outline.
    Group(usize),
}

pub struct Scene<'a> {
    pub request: DrawRequest<'a>,
    pub nesting: Nesting,
    pub boxes: Vec<SceneBox>,
    pub frames: Vec<SceneFrame>,
    /// The boxes and frames that are in no frame.
    pub members: Vec<Member>,
    /// In the order of their sources.
    pub edges: Vec<Edge>,
    ports: HashMap<Port, usize>,
    /// The items of the model's outputs.
    outputs: HashMap<ValueId, usize>,
}

impl<'a> Scene<'a> {
    pub fn new(request: DrawRequest<'a>, nesting: Nesting) -> Result<Self, TooLarge> {
        let flow = Flow::of(request);
        let clusters = grouping::clusters(request, nesting, &flow);
        let within_limit = |count| {
            if count > MAX_BOXES {
                Err(TooLarge::Boxes(count))
            } else {
                Ok(())
            }
        };
        within_limit(clusters.iter().map(Cluster::box_count).sum())?;

        let mut scene = Self {
            request,
            nesting,
            boxes: Vec::new(),
            frames: Vec::new(),
            members: Vec::new(),
            edges: Vec::new(),
            ports: HashMap::new(),
            outputs: output_items(request),
        };
        let mut box_of_step = vec![0; flow.steps.len()];
        let inner = scene.add(clusters, None, &flow, &mut box_of_step);
        let first_port = scene.boxes.len();
        scene.add_interface();
        let mut nets = HashMap::new();
        let mut edges = BTreeMap::new();
        for link in &flow.links {
            let value = request.captions.model.value(link.value);
            let from = link
                .from
                .map_or_else(|| scene.port(Side::Inputs, value), |step| box_of_step[step]);
            let to = link.to.map_or_else(
                || scene.port(Side::Outputs, value),
                |step| box_of_step[step],
            );
            if from != to {
                let line = scene.line(from, to, value);
                let count = nets.len();
                let net = *nets.entry(line).or_insert(count);
                let edge = || Edge {
                    from,
                    to,
                    values: Vec::new(),
                    net,
                    fans_in: matches!(line, NetKey::Into(_)),
                };
                edges
                    .entry((from, to, net))
                    .or_insert_with(edge)
                    .values
                    .push(link.value);
            }
        }
        scene.edges = edges.into_values().collect();
        for edge in &mut scene.edges {
            edge.values.sort_unstable();
            edge.values.dedup();
        }
        within_limit(scene.boxes.len())?;

        let is_input = |&id: &usize| matches!(scene.boxes[id].content, Content::Port { side, .. } if side == Side::Inputs);
        let (entering, leaving): (Vec<_>, Vec<_>) =
            (first_port..scene.boxes.len()).partition(is_input);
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
        clusters: Vec<Cluster>,
        frame: Option<usize>,
        flow: &Flow,
        box_of_step: &mut [usize],
    ) -> Vec<Member> {
        let mut members = Vec::with_capacity(clusters.len());
        for cluster in clusters {
            let role = cluster.role(flow);
            let first_box = self.boxes.len();
            if let Some(inner) = cluster.inner {
                let id = self.frames.len();
                self.frames.push(SceneFrame {
                    item: cluster.item,
                    parent: frame,
                    boxes: 0..0,
                    members: Vec::new(),
                });
                self.frames[id].members = self.add(inner, Some(id), flow, box_of_step);
                self.frames[id].boxes = first_box..self.boxes.len();
                members.push(Member::Frame(id));
                continue;
            }
            cluster
                .steps
                .iter()
                .for_each(|&step| box_of_step[step] = first_box);
            let node = |&step: &usize| match flow.steps[step].role {
                StepRole::Node(id) => Some(id),
                _ => None,
            };
            self.boxes.push(SceneBox {
                content: Content::Item {
                    item: cluster.item,
                    role,
                },
                nodes: cluster.steps.iter().filter_map(node).collect(),
                frame,
            });
            members.push(Member::Box(first_box));
        }
        members
    }

    /// A whole graph shows all its inputs and outputs, even those that no edge meets.
    fn add_interface(&mut self) {
        let DrawRequest { captions, root, .. } = self.request;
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
        let outline = self.request.captions.outline;
        let own = match side {
            Side::Inputs if value.producer().is_some() => None,
            Side::Inputs => outline.item_of_source(value),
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
            self.boxes.push(SceneBox {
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
        let outline = self.request.captions.outline;
        let within = outline.extent(self.request.root);
        let readers = value
            .consumers()
            .map(|(reader, _)| outline.item_of_node(reader.id()));
        let far = match side {
            Side::Inputs => outline
                .item_of_source(value)
                .filter(|source| !within.contains(source)),
            Side::Outputs => readers
                .filter(|reader| !within.contains(reader))
                .find(|&reader| self.request.folds.shows(outline, reader)),
        };
        far.map(|far| outline.enclosing_scope(far, self.request.root))
    }

    /// All edges from a box share a line, but each result of a node has its own, and the edges into a
    /// group of outputs share the group's.
    fn line(&self, from: usize, to: usize, value: Value<'_>) -> NetKey {
        let outline = self.request.captions.outline;
        match (self.boxes[from].content, self.boxes[to].content) {
            (
                _,
                Content::Port {
                    item: Some(item), ..
                },
            ) if matches!(outline.place(item), Place::Group(..)) => NetKey::Into(to),
            // A scale and a zero point only go with their value.
            (
                Content::Item {
                    role: Some(StepRole::Node(_)),
                    ..
                },
                _,
            ) if let Some((node, slot)) = value.producer()
                && !node.is(Property::Quantises) =>
            {
                NetKey::From(from, slot)
            }
            _ => NetKey::From(from, 0),
        }
    }
}

/// The items of the outputs of the graph that is drawn.
fn output_items(request: DrawRequest<'_>) -> HashMap<ValueId, usize> {
    let outline = request.captions.outline;
    let graph = outline
        .ancestry(request.root)
        .find(|&item| matches!(outline.place(item), Place::Graph(_) | Place::Function(_)));
    let items: Vec<_> = match graph {
        Some(graph) => outline.children(graph).collect(),
        None => outline
            .section(Section::Outputs)
            .into_iter()
            .flat_map(|section| outline.extent(section))
            .collect(),
    };
    let output = |item| match outline.place(item) {
        Place::Output(value) => Some((value, item)),
        _ => None,
    };
    items.into_iter().filter_map(output).collect()
}
