//! Finds the node or the value that an argument names. `If>then_branch>name` picks one in a
//! subgraph.

use anyhow::{Result, anyhow, bail};

use crate::base::text::{some_of, suggestion};
use crate::ir::{Graph, Model, Node, Value};
use crate::rewrite::Editor;

/// A path has at most two parts for each level of subgraphs.
const MAX_PATH_PARTS: usize = 256;

struct Found<'t, 'm, T> {
    item: T,
    graph: Graph<'m>,
    name: &'t str,
}

/// A bare name is looked for from `near` outwards, and then wherever it is the only one.
fn find<'m, T: Copy>(
    noun: &str,
    text: &str,
    near: Graph<'m>,
    named: impl Fn(&str) -> Vec<T>,
    graph_of: fn(T) -> Graph<'m>,
) -> Result<Option<T>> {
    let tails = text
        .match_indices('>')
        .take(MAX_PATH_PARTS)
        .map(|(at, _)| &text[at + 1..]);
    let mut found = Vec::new();
    for name in [text].into_iter().chain(tails) {
        let all = named(name).into_iter().map(|item| Found {
            item,
            graph: graph_of(item),
            name,
        });
        found.extend(all.filter(|one| name == text || one.graph.qualify(name) == text));
    }
    let visible = near
        .scopes()
        .find_map(|scope| found.iter().find(|one| one.graph == scope));
    match (visible, &found[..]) {
        (Some(one), _) | (None, [one]) => Ok(Some(one.item)),
        (None, []) => Ok(None),
        _ => bail!(
            "several graphs have a {noun} \"{text}\"; say which: {}",
            some_of(found.iter().map(|one| one.graph.qualify(one.name)))
        ),
    }
}

pub fn node<'m>(model: &'m Model, text: &str) -> Result<Node<'m>> {
    let labelled = |label: &str| model.nodes_labelled(label);
    find("node", text, model.main_graph(), labelled, Node::graph)?.ok_or_else(|| {
        let labels = model.graphs().flat_map(Graph::nodes).map(Node::label);
        anyhow!(
            "the model has no node \"{text}\"{}",
            suggestion(text, labels)
        )
    })
}

/// With an `editor`, values go by their names after its edits.
pub fn value<'m>(near: Graph<'m>, text: &str, editor: Option<&'m Editor>) -> Result<Value<'m>> {
    let model = near.model;
    let named = |name: &str| {
        editor.map_or_else(
            || model.values_named(name),
            |editor| editor.values_named(name),
        )
    };
    if let Some(value) = find("value", text, near, named, Value::graph)? {
        return Ok(value);
    }
    let name = |value: Value<'m>| editor.map_or(value.name(), |editor| editor.name_of(value));
    match node(model, text).ok().and_then(|node| node.writes().next()) {
        Some(output) => bail!(
            "\"{text}\" is a node, not a value; did you mean \"{}\"?",
            name(output)
        ),
        None => bail!(
            "the model has no value \"{text}\"{}",
            suggestion(text, model.values().map(name))
        ),
    }
}

pub fn graph<'m>(model: &'m Model, path: &str) -> Result<Graph<'m>> {
    let paths: Vec<_> = model.graphs().map(Graph::path).collect();
    match model.graphs().zip(&paths).find(|(_, other)| *other == path) {
        Some((graph, _)) => Ok(graph),
        None if paths.len() == 1 => bail!("the model has no subgraphs"),
        None => bail!(
            "the model has no graph \"{path}\"; it has {}",
            some_of(&paths[1..])
        ),
    }
}
