//! Finds the nodes that a pasted error message is about.

use std::cmp::Reverse;

use hashbrown::HashSet;

use super::error_message::{self, Mentions, Name};
use super::{Hit, Index, Target};
use crate::ir::{Node, Problem};
use crate::loader::LoadedModel;

fn hit_of(node: Node<'_>) -> Hit {
    Hit {
        target: Target::Node(node.id()),
        output: None,
    }
}

impl Index {
    /// The nodes that an error message is about, likeliest first; none if `text` is no such
    /// message.
    pub(super) fn blamed(&self, model: &LoadedModel, text: &str) -> Vec<Hit> {
        let text = error_message::unescaped(text);
        let mentions = error_message::mentions(&text);
        let find = |name: &Name<'_>| {
            let hit = self.longest_prefix(model, name.text)?;
            (name.may_be_longer || hit.text(model) == name.text).then_some(hit)
        };
        if let Some(hit) = mentions.nodes.iter().find_map(find) {
            return with_same_name(model, hit);
        }
        let at = |&position: &usize| model.main_graph().nodes().nth(position);
        let mut counted = mentions.positions.iter().filter_map(at);
        if let Some(node) = counted.find(|node| text.contains(node.op_type())) {
            return vec![hit_of(node)];
        }
        match of_operator(model, &mentions) {
            hits if hits.is_empty() => mentions.values.iter().find_map(find).into_iter().collect(),
            hits => hits,
        }
    }
}

fn nodes(model: &LoadedModel) -> impl Iterator<Item = Node<'_>> {
    model.roots().flat_map(|root| root.walk().nodes())
}

/// A file may give one name to several nodes.
fn with_same_name(model: &LoadedModel, hit: Hit) -> Vec<Hit> {
    let name = match hit {
        Hit {
            target: Target::Node(node),
            output: None,
        } => model.node(node).name(),
        _ => "",
    };
    let has_same_name =
        |node: &Node<'_>| !name.is_empty() && node.name() == name && name == hit.text(model);
    let others = nodes(model)
        .filter(has_same_name)
        .map(hit_of)
        .filter(|&other| other != hit);
    [hit].into_iter().chain(others).collect()
}

/// Where the message gives only an operator, its nodes. Those come first that touch a value which
/// the message names, then those that have no name, then those whose shapes clash.
fn of_operator(model: &LoadedModel, mentions: &Mentions<'_>) -> Vec<Hit> {
    let is_used = |&&operator: &&&str| {
        model
            .operators
            .iter()
            .any(|known| model.text(known.op_type) == operator)
    };
    // onnxruntime calls a Conv with its activation a FusedConv.
    let unfused: Vec<_> = mentions
        .operators
        .iter()
        .filter_map(|operator| operator.strip_prefix("Fused"))
        .collect();
    let Some(&operator) = mentions.operators.iter().chain(&unfused).find(is_used) else {
        return Vec::new();
    };
    let clashing: HashSet<_> = model
        .shapes()
        .problems()
        .iter()
        .filter_map(Problem::node)
        .collect();
    let mut found: Vec<_> = nodes(model)
        .filter(|node| node.op_type() == operator)
        .collect();
    found.sort_by_cached_key(|node| {
        let mut touched = node.reads().chain(node.writes());
        let is_mentioned =
            touched.any(|value| mentions.values.iter().any(|name| name.text == value.name()));
        Reverse([
            is_mentioned,
            node.name().is_empty(),
            clashing.contains(&node.id()),
        ])
    });
    found.into_iter().map(hit_of).collect()
}
