//! Finds the node or the value that an argument names. `If>then_branch>name` picks one in a
//! subgraph.

use anyhow::{Result, bail};

use crate::base::text::{some_of, suggestion};
use crate::ir::{Graph, Model, Node, Value};

fn qualified(graph: Graph<'_>, name: &str) -> String {
    if graph.is_main() {
        name.into()
    } else {
        format!("{}>{name}", graph.path())
    }
}

/// A bare name is looked for from `near` outwards, and then wherever it is the only one.
fn find<'m, T: Copy>(
    noun: &str,
    text: &str,
    near: Graph<'m>,
    all: &[(T, Graph<'m>, &str)],
) -> Result<T> {
    let named: Vec<_> = all
        .iter()
        .filter(|&&(_, graph, name)| {
            text == name || text.ends_with(name) && text == qualified(graph, name)
        })
        .collect();
    let visible = near
        .scopes()
        .find_map(|scope| named.iter().find(|&&&(_, graph, _)| graph == scope));
    match (visible, &named[..]) {
        (Some(found), _) | (None, [found]) => Ok(found.0),
        (None, []) => {
            bail!(
                "the model has no {noun} \"{text}\"{}",
                suggestion(text, all.iter().map(|&(.., name)| name))
            )
        }
        _ => bail!(
            "several graphs have a {noun} \"{text}\"; say which: {}",
            some_of(
                named
                    .iter()
                    .map(|&&(_, graph, name)| qualified(graph, name))
            )
        ),
    }
}

pub fn node<'m>(model: &'m Model, text: &str) -> Result<Node<'m>> {
    let all: Vec<_> = model
        .graphs()
        .flat_map(Graph::nodes)
        .map(|node| (node, node.graph(), node.label()))
        .collect();
    find("node", text, model.main_graph(), &all)
}

/// `name` gives what a value is called.
pub fn value<'m>(
    near: Graph<'m>,
    text: &str,
    name: impl Fn(Value<'m>) -> &'m str,
) -> Result<Value<'m>> {
    let all: Vec<_> = near
        .model
        .values()
        .map(|value| (value, value.graph(), name(value)))
        .collect();
    find("value", text, near, &all).map_err(|error| {
        match node(near.model, text)
            .ok()
            .and_then(|node| node.writes().next())
        {
            Some(output) if !all.iter().any(|&(.., name)| name == text) => {
                anyhow::anyhow!(
                    "\"{text}\" is a node, not a value; did you mean \"{}\"?",
                    name(output)
                )
            }
            _ => error,
        }
    })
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
