//! Writes a drawing's boxes, frames and edges for Graphviz, which makes a layout of its own.

use std::io::{self, Write};

use super::{BoxStyle, Drawing, PlacedText, palette};

/// How each drawing starts, and no other graph.
pub const SIGNATURE: &str = "digraph drawn_by_onnxtui {";

/// Graphviz gives a meaning to backslashes and to HTML's entities.
fn quoted(inscription: &PlacedText) -> String {
    let text = inscription
        .text()
        .replace('\\', r"\\")
        .replace('"', r#"\""#)
        .replace('&', "&amp;");
    format!("\"{text}\"")
}

/// What lies directly in a frame, or in none.
#[derive(Clone, Default)]
struct Members {
    boxes: Vec<usize>,
    frames: Vec<usize>,
}

pub fn write(out: &mut dyn Write, drawing: &Drawing) -> io::Result<()> {
    writeln!(out, "{SIGNATURE}")?;
    writeln!(
        out,
        r#"  graph [fontname="Helvetica", fontsize=11, ranksep=0.25, labeljust=l, style=rounded, color="{}"];"#,
        palette::FRAME.dark
    )?;
    writeln!(
        out,
        r#"  node [fontname="Helvetica", fontsize=11, shape=box, height=0.3];"#
    )?;
    writeln!(
        out,
        r#"  edge [fontname="Helvetica", fontsize=9, arrowsize=0.6, color="{}"];"#,
        palette::LINE
    )?;

    let outside = drawing.frames.len();
    let mut members = vec![Members::default(); outside + 1];
    for (id, drawn) in drawing.boxes.iter().enumerate() {
        members[drawn.frame.unwrap_or(outside)].boxes.push(id);
    }
    for (id, frame) in drawing.frames.iter().enumerate() {
        members[frame.parent.unwrap_or(outside)].frames.push(id);
    }
    cluster(out, drawing, &members, outside, "  ")?;

    for of_source in drawing.edges.chunk_by(|a, b| a.from == b.from) {
        let mut label = drawing.boxes[of_source[0].from].label.as_ref();
        let main = of_source
            .iter()
            .min_by_key(|edge| (edge.fans_in, edge.values[0]))
            .map(|edge| edge.net);
        for edge in of_source {
            let mut attributes = String::new();
            if Some(edge.net) == main
                && let Some(label) = label.take()
            {
                attributes = format!(" [label={}]", quoted(label));
            }
            writeln!(out, "  b{} -> b{}{attributes};", edge.from, edge.to)?;
        }
    }
    writeln!(out, "}}")
}

fn cluster(
    out: &mut dyn Write,
    drawing: &Drawing,
    members: &[Members],
    frame: usize,
    indent: &str,
) -> io::Result<()> {
    for &id in &members[frame].boxes {
        let drawn = &drawing.boxes[id];
        let palette::Colours { dark, light } = palette::of_box(drawn);
        let style = if drawn.look == BoxStyle::Scope {
            "filled"
        } else {
            "filled,rounded"
        };
        writeln!(
            out,
            r#"{indent}b{id} [label={}, style="{style}", color="{dark}", fillcolor="{light}"];"#,
            quoted(&drawn.title)
        )?;
    }
    for &id in &members[frame].frames {
        writeln!(out, "{indent}subgraph cluster_{id} {{")?;
        writeln!(
            out,
            "{indent}  label={};",
            quoted(&drawing.frames[id].title)
        )?;
        cluster(out, drawing, members, id, &format!("{indent}  "))?;
        writeln!(out, "{indent}}}")?;
    }
    Ok(())
}
