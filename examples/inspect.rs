//! Checks a model for onnxruntime, counts its cost, searches it and draws it.
//!
//! `cargo run --example inspect -- assets/tagger.onnx op:Conv`

use std::io::stdout;

use onnxtui::{DrawOptions, Loader, Requirements, Target};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or("assets/tagger.onnx".into());
    let query = arguments.next().unwrap_or("op:Conv".into());
    let model = Loader::new().load_path(path)?;

    let report = model.check(&Requirements::new().target(Target::ONNXRUNTIME_CPU));
    report.write_text(&mut stdout())?;
    println!("{}", serde_json::to_string(&model.cost(1).operators)?);
    for node in model.find(&query) {
        println!("{:?}", node.label());
    }
    model
        .draw(&DrawOptions::default())?
        .write_text(&mut stdout())?;
    Ok(())
}
