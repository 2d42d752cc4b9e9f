//! `nodes` and `find`.

use std::io::{self, Write};

use crate::base::text::{join, printable};
use crate::inspect::summary::attribute_text;
use crate::ir::{Node, Port, WalkEvent};

fn line(node: Node<'_>) -> String {
    let name = |port: Port<'_>| {
        if port.value().is_skipped() {
            "_".to_owned()
        } else {
            port.value().name().to_owned()
        }
    };
    let attributes = node.attributes().map(|attribute| {
        format!(
            "{}={}",
            attribute.name(),
            attribute_text(node.model, attribute.value(), 8)
        )
    });
    let arguments = join(node.inputs().map(name).chain(attributes), ", ");
    printable(&format!(
        "{}  {}({arguments}) -> {}",
        node.label(),
        node.qualified_op(),
        join(node.outputs().map(name), ", ")
    ))
    .into_owned()
}

/// Subgraphs are indented under their node.
pub fn walk_text<'m>(
    out: &mut dyn Write,
    events: impl Iterator<Item = WalkEvent<'m>>,
) -> io::Result<()> {
    let mut indent = 0;
    for event in events {
        match event {
            WalkEvent::Node(node) => writeln!(out, "{:indent$}{}", "", line(node))?,
            WalkEvent::Enter(graph) | WalkEvent::Exit(graph) if graph.is_main() => {}
            WalkEvent::Enter(graph) => {
                match graph.owner() {
                    Some(_) => writeln!(out, "{:indent$}  {}:", "", printable(graph.role()))?,
                    None => writeln!(out, "function {}:", printable(&graph.path()))?,
                }
                indent += 4;
            }
            WalkEvent::Exit(_) => indent -= 4,
        }
    }
    Ok(())
}

pub fn list_text(out: &mut dyn Write, nodes: &[Node<'_>]) -> io::Result<()> {
    super::table(out, "", || {
        nodes.iter().map(|node| {
            [
                node.label().to_owned(),
                node.qualified_op().into_owned(),
                node.graph().path(),
            ]
        })
    })
}
