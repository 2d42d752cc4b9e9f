//! Runs a tree ensemble on one row, and shows the first tree's decision path.
//!
//! `cargo run --example predict -- assets/iris.onnx 5.1 3.5 1.4 0.2`

use onnxtui::{Loader, Predictor};

fn main() -> onnxtui::Result<()> {
    let mut arguments: Vec<_> = std::env::args().skip(1).collect();
    if arguments.is_empty() {
        arguments = ["assets/iris.onnx", "5.1", "3.5", "1.4", "0.2"]
            .map(String::from)
            .into();
    }
    let predictor = Predictor::new(&Loader::new().load_path(&arguments[0])?)?;
    println!(
        "columns: {:?}",
        predictor
            .columns()
            .iter()
            .map(|column| column.name())
            .collect::<Vec<_>>()
    );
    for output in predictor.predict(&arguments[1..])? {
        println!(
            "{:?}: {:?} {:?}",
            output.name(),
            output.keys().unwrap_or_default(),
            output.elements()
        );
    }
    let explanation = predictor.explain(&arguments[1..], None)?;
    println!("{:?}", explanation.paths().first());
    Ok(())
}
