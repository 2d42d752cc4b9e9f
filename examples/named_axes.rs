//! Opens a model with its axes set, and prints the shapes that follow.
//!
//! `cargo run --example named_axes -- assets/tagger.onnx batch=4 length=2*n`

use onnxtui::Loader;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or("assets/tagger.onnx".into());
    let mut loader = Loader::new();
    for setting in arguments {
        let (name, size) = setting.rsplit_once('=').ok_or("expected NAME=SIZE")?;
        loader = loader.axis(name, size);
    }
    let model = loader.load_path(path)?;

    // Debug formatting escapes the control characters that a model's names may hold.
    println!(
        "axes: {:?}",
        model
            .axes()
            .iter()
            .map(|axis| axis.name())
            .collect::<Vec<_>>()
    );
    for value in model
        .main_graph()
        .inputs()
        .chain(model.main_graph().outputs())
    {
        println!(
            "{:?}: {:?}",
            value.name(),
            model.shapes().type_of(value).to_string()
        );
    }
    for problem in model.shapes().problems() {
        println!("{}: {:?}", problem.code(), problem.message());
    }
    Ok(())
}
