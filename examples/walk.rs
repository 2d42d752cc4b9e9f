//! Prints every node, with subgraphs indented and the outer values that each one reads.
//!
//! `cargo run --example walk -- assets/tagger.onnx`

use onnxtui::{Loader, WalkEvent};

fn main() -> onnxtui::Result<()> {
    let model = Loader::new().load_path(
        std::env::args()
            .nth(1)
            .unwrap_or("assets/tagger.onnx".into()),
    )?;
    let mut indent = 0;
    for event in model.main_graph().walk() {
        match event {
            WalkEvent::Enter(graph) => {
                let captures: Vec<_> = graph.captures().map(|value| value.name()).collect();
                println!(
                    "{:indent$}graph {:?} captures {captures:?}",
                    "",
                    graph.name()
                );
                indent += 2;
            }
            WalkEvent::Node(node) => println!(
                "{:indent$}{} {:?}",
                "",
                node.op_type().escape_debug(),
                node.label()
            ),
            WalkEvent::Exit(_) => indent -= 2,
            _ => {}
        }
    }
    Ok(())
}
