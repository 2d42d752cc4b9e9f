//! The edges between the rows of each open scope.

use std::sync::Arc;

use hashbrown::HashMap;

use super::lanes::{Lanes, Origin, Read};
use super::{Grouping, Outline, Place, Section};
use crate::ir::Model;

/// The gutter of an item with more descendants than this is worked out once.
const LARGE: usize = 1000;
/// No row has room to name more sources.
const MAX_NAMED: usize = 6;
const INDENT: &str = "  ";

/// A row reads what an item gives.
#[derive(Clone, Copy, PartialEq)]
struct Link {
    row: u32,
    source: u32,
}

pub struct Gutter {
    /// The children that take part: the shown nodes and scopes, and a subgraph's inputs and outputs.
    rows: Vec<u32>,
    lanes: Lanes,
    /// The links that no lane shows, by row.
    named: Vec<Link>,
}

/// The outline in file order is a plain tree.
fn has_gutter(outline: &Outline, item: usize) -> bool {
    let place = outline.place(item);
    let is_graph = matches!(
        place,
        Place::Section(Section::Nodes, _) | Place::Graph(_) | Place::Function(_)
    );
    outline.grouping == Grouping::ByScope && (is_graph || place.is_block())
}

pub fn of_large_items(outline: &Outline, model: &Model) -> HashMap<usize, Arc<Gutter>> {
    let large = (0..outline.items.len())
        .filter(|&item| outline.extent(item).len() > LARGE && has_gutter(outline, item));
    large
        .map(|item| (item, Gutter::of(outline, model, item).into()))
        .collect()
}

impl Gutter {
    fn of(outline: &Outline, model: &Model, parent: usize) -> Self {
        let takes_part = |&child: &usize| !matches!(outline.place(child), Place::Section(..));
        let rows: Vec<_> = outline
            .shown_children(parent)
            .filter(takes_part)
            .map(|child| child as u32)
            .collect();
        let links = links(outline, model, &rows);

        // What a scope reads first is nearly always the stream that runs through the model.
        let within = outline.extent(parent);
        let is_computed_outside = |&source: &u32| {
            let source = source as usize;
            !within.contains(&source) && matches!(outline.place(source), Place::Node(_))
        };
        let mut sources = links.iter().map(|link| link.source);
        let entering = sources.find(is_computed_outside);
        let origin = |link: &Link| {
            if !within.contains(&(link.source as usize)) {
                return (Some(link.source) == entering).then_some(Origin::Above);
            }
            let after = rows.partition_point(|&row| row <= link.source);
            let row = after.checked_sub(1)?;
            (row < link.row as usize).then_some(Origin::Row(row))
        };
        let read = |link: &Link| {
            Some(Read {
                row: link.row as usize,
                origin: origin(link)?,
            })
        };
        let lanes = Lanes::new(
            rows.len(),
            &links.iter().filter_map(read).collect::<Vec<_>>(),
        );

        let mut named: Vec<Link> = Vec::new();
        for link in links
            .iter()
            .filter(|link| !origin(link).is_some_and(|origin| lanes.has_lane(origin)))
        {
            let source = outline
                .enclosing_scope(link.source as usize, rows[link.row as usize] as usize)
                as u32;
            let link = Link { source, ..*link };
            let of_row = || named.iter().rev().take_while(|other| other.row == link.row);
            if of_row().count() < MAX_NAMED && of_row().all(|&other| other != link) {
                named.push(link);
            }
        }
        Self { rows, lanes, named }
    }

    fn row_of(&self, item: usize) -> Result<usize, usize> {
        self.rows.binary_search(&(item as u32))
    }
}

/// What each row reads from outside itself, in order.
fn links(outline: &Outline, model: &Model, rows: &[u32]) -> Vec<Link> {
    let plumbing = &outline.structure.plumbing;
    let mut links = Vec::new();
    for (&child, row) in rows.iter().zip(0..) {
        let own = outline.extent(child as usize);
        let mut link = |value| {
            let source = outline
                .item_of_source(value)
                .filter(|source| !own.contains(source));
            links.extend(source.map(|source| Link {
                row,
                source: source as u32,
            }));
        };
        for item in &outline.items[own.clone()] {
            match item.place {
                Place::Node(id) if !item.plumbing => {
                    plumbing.data_arguments(model.node(id)).for_each(&mut link)
                }
                Place::Output(id) if plumbing.is_data(model.value(id)) => link(model.value(id)),
                _ => {}
            }
        }
    }
    links
}

/// The gutters around the rows of one screen.
pub struct Gutters<'a> {
    outline: &'a Outline,
    model: &'a Model,
    known: HashMap<usize, Arc<Gutter>>,
}

impl<'a> Gutters<'a> {
    pub fn new(outline: &'a Outline, model: &'a Model) -> Self {
        Self {
            outline,
            model,
            known: HashMap::new(),
        }
    }

    fn around(&mut self, item: usize) -> Option<&Gutter> {
        let outline = self.outline;
        let parent = outline
            .parent(item)
            .filter(|&parent| has_gutter(outline, parent))?;
        if let Some(large) = outline.gutters.get(&parent) {
            return Some(large);
        }
        let make = || Gutter::of(outline, self.model, parent).into();
        Some(self.known.entry(parent).or_insert_with(make))
    }

    /// What stands before the item's row: one piece for each ancestor, outermost first.
    pub fn before(&mut self, item: usize) -> Vec<String> {
        let outline = self.outline;
        let nested = outline
            .ancestry(item)
            .filter(|&at| outline.parent(at).is_some());
        let piece = |at: usize| match self
            .around(at)
            .map(|gutter| (&gutter.lanes, gutter.row_of(at)))
        {
            Some((lanes, Ok(row))) if at == item => lanes.at(row),
            Some((lanes, Ok(row))) => lanes.passing_before(row + 1),
            Some((lanes, Err(next))) => lanes.passing_before(next),
            None => INDENT.into(),
        };
        let mut pieces: Vec<_> = nested.map(piece).collect();
        pieces.reverse();
        pieces
    }

    /// The items that this one reads, and that no lane leads from.
    pub fn named_sources(&mut self, item: usize) -> Vec<usize> {
        let around = self.around(item);
        let Some((gutter, Ok(row))) = around.map(|gutter| (gutter, gutter.row_of(item))) else {
            return Vec::new();
        };
        let first = gutter.named.partition_point(|it| (it.row as usize) < row);
        let of_row = gutter.named[first..]
            .iter()
            .take_while(|link| link.row as usize == row);
        of_row.map(|link| link.source as usize).collect()
    }
}
