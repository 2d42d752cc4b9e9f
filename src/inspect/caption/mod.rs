//! What an item of the outline says about itself, in a row or in a box.

mod aliases;
mod operation;
mod phrase;
mod row;
mod summary;
mod typing;

use std::collections::BTreeMap;

pub use aliases::Aliases;
#[cfg(feature = "cli")]
pub use aliases::rough;
pub use operation::read_scalars;
pub use phrase::{Phrase, Tone};
pub use row::{Columns, OutlineRow};
#[cfg(feature = "cli")]
pub use typing::FoundSizes;
pub use typing::{Calls, Typing};

use super::outline::{Chain, Grouping, Outline, Place, Section};
use super::structure::Group;
use super::summary::metadata_text;
use crate::base::text::{byte_size, clip, grouped, join};
use crate::ir::{Node, Size, Value};
use crate::loader::LoadedModel;

/// A row is made for each frame, so it sums up only this many things.
const MAX_SUMMED: usize = 2000;
/// A size with more terms than this tells nothing at a glance.
const MAX_TERMS: usize = 2;
const MAX_TEXT_WIDTH: usize = 300;

#[derive(Default)]
pub struct Caption {
    /// The item's name, which is the first phrase, and what qualifies it.
    pub lead: Vec<Phrase>,
    /// The item's operator, class or summary.
    pub kind: Vec<Phrase>,
}

#[derive(Clone, Copy)]
pub struct Captions<'a> {
    pub model: &'a LoadedModel,
    pub outline: &'a Outline,
    pub aliases: &'a Aliases,
    pub typing: Typing<'a>,
}

impl<'a> Captions<'a> {
    pub fn of(self, item: usize) -> Caption {
        let place = self.outline.place(item);
        let name = |tone| Phrase::new(self.outline.name(item, self.model), tone);
        let holding = |count: usize| {
            vec![
                name(Tone::Strong),
                Phrase::faint(format!(" ({})", grouped(count))),
            ]
        };
        let is_nested = self.outline.parent(item).is_some_and(|parent| {
            matches!(
                self.outline.place(parent),
                Place::Graph(_) | Place::Function(_)
            )
        });
        let (lead, kind) = match place {
            Place::Node(id) => return self.of_node(item, self.model.node(id)),
            Place::Scope { .. } if let Some(scope) = self.outline.idiom_at(item) => {
                (self.idiom(scope), Vec::new())
            }
            Place::Scope { .. } => (vec![name(Tone::Strong)], self.kind_of_scope(item)),
            Place::Repeats(repeats) => {
                let times = Phrase::new(format!("  ×{}", grouped(repeats.count)), Tone::Accent);
                (vec![name(Tone::Strong), times], self.kind_of_scope(item))
            }
            Place::Chain(chain) => return self.of_chain(item, chain),
            Place::Group(side, index) => {
                let group = self.outline.group(side, index);
                let count = Phrase::faint(format!(" ({})", grouped(group.members.len())));
                (
                    vec![name(Tone::Plain), count],
                    Vec::from_iter(self.total_size(group).map(Phrase::faint)),
                )
            }
            Place::Section(_, count) => (holding(count as usize), Vec::new()),
            Place::Graph(id) => (holding(self.model.graph(id).nodes().len()), Vec::new()),
            Place::Function(id) => (
                holding(self.model.function(id).body().nodes().len()),
                vec![self.summary(item)],
            ),
            Place::Input(_) if is_nested => (vec![name(Tone::Plain)], vec![Phrase::faint("input")]),
            Place::Output(_) if is_nested => {
                (vec![name(Tone::Plain)], vec![Phrase::faint("output")])
            }
            _ => (vec![name(Tone::Plain)], Vec::new()),
        };
        Caption { lead, kind }
    }

    fn of_node(self, item: usize, node: Node<'a>) -> Caption {
        let operation = self.operation(node);
        let scopes = self.outline.own_scopes(item);
        if !scopes.is_empty() && !self.outline.items[item].plumbing {
            return Caption {
                lead: vec![Phrase::new(scopes, Tone::Strong)],
                kind: operation,
            };
        }
        let own = self.outline.structure.own_name(node);
        let after_operator = own.trim_start_matches("p2o.").strip_prefix(node.op_type());
        let is_counted = after_operator.is_some_and(|rest| {
            rest.bytes()
                .all(|byte| b"_.".contains(&byte) || byte.is_ascii_digit())
        });
        // PyTorch's newer exporter numbers its nodes.
        let is_numbered = is_counted || node.name().starts_with("node_");
        let is_uninformative =
            is_numbered && scopes.is_empty() && self.outline.grouping == Grouping::ByScope;
        let says_more = !node.name().is_empty() && !is_uninformative;
        let name = says_more.then(|| Phrase::faint(self.outline.name(item, self.model)));
        Caption {
            lead: operation,
            kind: Vec::from_iter(name),
        }
    }

    fn of_chain(self, item: usize, chain: Chain) -> Caption {
        let first = self.model.node(chain.first);
        let detail = match self.outline.items[item].shown_nodes {
            2 => {
                let stored = first
                    .writes()
                    .next()
                    .and_then(|value| self.typing.type_of(value).dtype());
                stored
                    .map(|dtype| format!(" {}", dtype.short_name()))
                    .unwrap_or_default()
            }
            count => format!(" ({count})"),
        };
        Caption {
            lead: vec![
                Phrase::faint(self.outline.name(item, self.model)),
                Phrase::faint(detail),
            ],
            kind: Vec::new(),
        }
    }

    /// The bytes of all members together: `45.0 KiB·b·p`.
    pub fn total_size(self, group: &Group) -> Option<String> {
        let mut bits = BTreeMap::<String, u64>::new();
        for &member in Some(&group.members).filter(|members| members.len() <= MAX_SUMMED)? {
            let found = self.typing.type_of(self.model.value(member));
            let sizes = found
                .shape()
                .filter(|sizes| !sizes.contains(&Size::Unknown))?;
            let fixed = sizes
                .iter()
                .filter_map(Size::fixed)
                .fold(found.dtype()?.bits().into(), u64::saturating_mul);
            let free = sizes.iter().filter(|size| size.fixed().is_none());
            let sum = bits
                .entry(
                    free.map(|size| format!("·{}", self.aliases.factor(size)))
                        .collect(),
                )
                .or_default();
            *sum = sum.saturating_add(fixed);
        }
        (bits.len() <= MAX_TERMS).then(|| {
            join(
                bits.iter()
                    .map(|(free, bits)| byte_size(bits.div_ceil(8)) + free),
                " + ",
            )
        })
    }

    /// What stands in the column of types. An open item leaves that to its children.
    pub fn result(self, item: usize, is_open: bool) -> String {
        let place = self.outline.place(item);
        match place {
            _ if is_open && (place.is_block() || matches!(place, Place::Group(..))) => {
                String::new()
            }
            Place::Metadata(index) => clip(&metadata_text(self.model, index), MAX_TEXT_WIDTH),
            Place::Group(side, index) => {
                let members = self
                    .outline
                    .group(side, index)
                    .members
                    .iter()
                    .take(MAX_SUMMED);
                let mut types = members.map(|&member| self.type_text(self.model.value(member)));
                let first = types.next().unwrap_or_default();
                if types.all(|other| other == first) {
                    first
                } else {
                    first + " and others"
                }
            }
            _ => {
                let mut values = place.values(self.model);
                let first = values
                    .next()
                    .map(|value| self.type_text(value))
                    .unwrap_or_default();
                match values.count() {
                    0 => first,
                    more => format!("{first} +{more}"),
                }
            }
        }
    }

    /// The names in a closed section of inputs or outputs.
    pub fn members(self, item: usize) -> Option<Phrase> {
        let Place::Section(Section::Inputs | Section::Outputs, _) = self.outline.place(item) else {
            return None;
        };
        let names = self
            .outline
            .children(item)
            .take(20)
            .map(|child| self.outline.name(child, self.model));
        Some(Phrase::faint(join(names, ", ")))
    }

    pub fn type_text(self, value: Value<'_>) -> String {
        self.typing.text_with(value, |size| self.aliases.size(size))
    }

    /// `b×s×384`, as it stands beside an edge.
    pub fn shape_text(self, value: Value<'_>) -> Option<String> {
        match self.typing.type_with_found(value).shape()? {
            [] => Some("scalar".into()),
            [only] => Some(format!("[{}]", self.aliases.shorten(&only.to_string()))),
            sizes => Some(join(
                sizes.iter().map(|size| self.aliases.factor(size)),
                "×",
            )),
        }
    }
}
