//! What is written in boxes, on frames and beside lines.

use super::flow::StepRole;
use super::{BoxStyle, DrawRequest, Nesting};
use crate::base::text::{clip, clip_start, join};
use crate::inspect::caption::{Caption, Captions, Phrase, Tone};
use crate::inspect::outline::{Place, Side};
use crate::inspect::parameters::{self, held_by};
use crate::inspect::structure::weight_behind;
use crate::ir::{Node, NodeId, Value, ValueId};
use crate::ops::{Family, Property};

/// The most values of one edge whose ranks are compared.
const MAX_COMPARED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Names and operators, without shapes.
    Bare,
    /// Names, operators and shapes alone.
    Least,
    /// Without classes.
    Short,
    Full,
}

impl Detail {
    fn columns(self) -> usize {
        match self {
            Self::Bare | Self::Least => 14,
            Self::Short => 24,
            Self::Full => 30,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Content {
    /// `role` is `None` if it is closed over other items.
    Item { item: usize, role: Option<StepRole> },
    Port {
        side: Side,
        item: Option<usize>,
        value: ValueId,
    },
}

impl Content {
    pub fn item(self) -> Option<usize> {
        match self {
            Self::Item { item, .. } => Some(item),
            Self::Port { item, .. } => item,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Titles<'a> {
    pub request: DrawRequest<'a>,
    pub nesting: Nesting,
    pub detail: Detail,
}

impl Titles<'_> {
    pub fn look(self, content: Content) -> BoxStyle {
        let DrawRequest {
            captions, folds, ..
        } = self.request;
        match content {
            Content::Port { .. }
            | Content::Item {
                role: Some(StepRole::Input(_)),
                ..
            } => BoxStyle::Port,
            Content::Item { item, .. }
                if matches!(captions.outline.place(item), Place::Chain(_)) =>
            {
                BoxStyle::Operator
            }
            Content::Item { item, .. }
                if captions.outline.has_children(item) && !folds.is_open(item) =>
            {
                BoxStyle::Scope
            }
            Content::Item {
                role: Some(StepRole::Node(id)),
                ..
            } if self.is_layer(captions.model.node(id)) => BoxStyle::Layer,
            Content::Item { .. } => BoxStyle::Operator,
        }
    }

    fn is_layer(self, node: Node<'_>) -> bool {
        let plumbing = &self.request.captions.outline.structure.plumbing;
        let has_weight = || node.reads().any(|value| !plumbing.is_data(value));
        let is_whole_layer = node.is(Property::Attends)
            || node.op().ensemble().is_some()
            || node.function().is_some();
        is_whole_layer
            || node.op().family == Family::Layer && has_weight()
            || node.is(Property::LooksUp) && node.input_at(0).and_then(weight_behind).is_some()
    }

    pub fn of_box(self, content: Content, nodes: &[NodeId]) -> Vec<Phrase> {
        let mut title = self.name_of_box(content, nodes);
        if let Some(remark) = content.item().and_then(self.request.remark) {
            title.extend([Phrase::blank(2), remark]);
        }
        title
    }

    fn name_of_box(self, content: Content, nodes: &[NodeId]) -> Vec<Phrase> {
        let captions = self.request.captions;
        let operator = |id| {
            Phrase::new(
                captions.model.node(id).op_type(),
                Tone::Operator(captions.model.node(id).op().family),
            )
        };
        let (item, role) = match content {
            Content::Port { side, item, value } => return self.of_port(side, item, value),
            Content::Item { item, role } => (item, role),
        };
        let mut title = match (self.look(content), role) {
            (_, Some(StepRole::Input(value))) => {
                return self.of_port(Side::Inputs, Some(item), value);
            }
            (_, Some(StepRole::Feeder(id))) => return vec![operator(id), Phrase::faint(" start")],
            (BoxStyle::Scope, _) | (_, None) => self.of_scope(item, "▸ "),
            (_, Some(StepRole::Node(id))) if captions.outline.has_children(item) => {
                return vec![operator(id), Phrase::faint(" result")];
            }
            (look, Some(StepRole::Node(id))) => self.of_node(item, captions.model.node(id), look),
        };
        if self.look(content).has_border() && self.detail > Detail::Least {
            title.extend(
                self.parameters(item, nodes)
                    .map(|count| Phrase::faint(format!("  {count}"))),
            );
        }
        title
    }

    fn parameters(self, item: usize, nodes: &[NodeId]) -> Option<String> {
        let Captions { model, outline, .. } = self.request.captions;
        let shown = nodes
            .iter()
            .map(|&node| outline.items[outline.item_of_node(node)].shown_nodes);
        let is_whole = shown.sum::<u32>() >= outline.items[item].shown_nodes;
        let held = if is_whole {
            outline.weights_within(item, model)
        } else {
            held_by(nodes.iter().map(|&id| model.node(id)), weight_behind)
        };
        // A small number alone could be anything.
        parameters::brief(held.parameters).map(|count| {
            if held.parameters < 1000 {
                count + " params"
            } else {
                count
            }
        })
    }

    pub fn of_frame(self, item: usize) -> Vec<Phrase> {
        self.of_scope(item, "▾ ")
    }

    fn of_scope(self, item: usize, mark: &str) -> Vec<Phrase> {
        let captions = self.request.captions;
        let Caption { mut lead, kind } = captions.of(item);
        if let Place::Scope { .. } = captions.outline.place(item)
            && captions.outline.idiom_at(item).is_none()
        {
            lead[0] = Phrase::new(self.scopes_of(item), Tone::Strong);
        }
        lead[0].text = clip_start(&lead[0].text, self.detail.columns());
        lead.insert(0, Phrase::faint(mark));
        if self.detail == Detail::Full {
            let is_closed = !self.request.folds.is_open(item);
            let is_informative = |phrase: &Phrase| {
                phrase.tone != Tone::Faint && (is_closed || phrase.tone != Tone::Summary)
            };
            let informative: Vec<_> = kind.into_iter().filter(is_informative).collect();
            lead.extend((!informative.is_empty()).then(|| Phrase::blank(2)));
            lead.extend(Phrase::fitted(&informative, 24));
        }
        lead
    }

    fn of_node(self, item: usize, node: Node<'_>, look: BoxStyle) -> Vec<Phrase> {
        let mut operation = self.request.captions.operation(node);
        if self.detail <= Detail::Least {
            operation.truncate(1);
        }
        let mut title = Phrase::fitted(
            &operation,
            self.detail
                .columns()
                .max(Phrase::width_of(&operation[..1]).min(40)),
        );
        let has_name = !self.request.captions.outline.own_scopes(item).is_empty();
        if look == BoxStyle::Layer && has_name {
            let name = clip_start(&self.scopes_of(item), self.detail.columns());
            title.insert(0, Phrase::new(name + "  ", Tone::Strong));
        }
        title
    }

    /// The item's scopes that no frame names.
    fn scopes_of(self, item: usize) -> String {
        let DrawRequest { captions, root, .. } = self.request;
        let outline = captions.outline;
        match outline.innermost_scope(item) {
            Some(scope) if self.nesting == Nesting::Flat && self.detail == Detail::Full => {
                let path = outline
                    .structure
                    .scopes
                    .path_below(outline.scope_depth(root), scope);
                Some(join(path, "/"))
                    .filter(|path| !path.is_empty())
                    .unwrap_or_else(|| outline.own_scopes(item))
            }
            _ => outline.own_scopes(item),
        }
    }

    fn of_port(self, side: Side, item: Option<usize>, value: ValueId) -> Vec<Phrase> {
        let captions = self.request.captions;
        let shortened =
            |name: &str, tone| Phrase::new(clip_start(name, self.detail.columns() + 8), tone);
        let value_name = captions.model.value(value).name();
        let name = match item.map(|item| (item, captions.outline.place(item))) {
            Some((item, Place::Group(..))) => {
                let mut lead = captions.of(item).lead;
                lead[0] = shortened(&lead[0].text, Tone::Accent);
                return lead;
            }
            // No edge leads to it, so it says where it comes from.
            Some((_, Place::Output(_))) if captions.model.value(value).producer().is_none() => {
                let kind = captions.model.value(value).kind().name();
                return vec![
                    shortened(value_name, Tone::Accent),
                    Phrase::faint(format!(" › ({kind} returned)")),
                ];
            }
            Some((_, Place::Input(_) | Place::Output(_))) if !value_name.is_empty() => {
                return vec![shortened(value_name, Tone::Accent)];
            }
            Some((item, _)) => shortened(
                &captions.outline.mention(item, captions.model),
                Tone::Accent,
            ),
            None => shortened(value_name, Tone::Accent),
        };
        match side {
            Side::Inputs => vec![Phrase::faint("‹ "), name],
            Side::Outputs => vec![name, Phrase::faint(" ›")],
        }
    }

    /// The shape of the value with the most axes: the others are its scale, its mask and the like.
    pub fn shape(self, values: &[ValueId]) -> Option<String> {
        if self.detail == Detail::Bare {
            return None;
        }
        let captions = self.request.captions;
        let rank = |&value: &Value<'_>| captions.typing.type_of(value).shape().map(<[_]>::len);
        let values = values
            .iter()
            .take(MAX_COMPARED)
            .rev()
            .map(|&id| captions.model.value(id));
        let shape = captions.shape_text(values.max_by_key(rank)?)?;
        Some(clip(&shape, self.detail.columns() + 4))
    }
}
