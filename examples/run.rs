//! Runs a model on an array, edits it, and finds what the edit has changed. It needs onnxruntime.
//!
//! `cargo run --no-default-features --features run --example run`

use std::io::stdout;

use onnxtui::{Array, CompareOptions, Edit, Inputs, Listing, Loader, Runtime, Tolerance};

fn main() -> onnxtui::Result<()> {
    let model = Loader::new().load_path("assets/tagger.onnx")?;
    let inputs = Inputs::new().array("tokens", Array::new([1, 4], &[5_i64, 17, 3, 42])?);
    let runtime = Runtime::in_process();
    let report = runtime.run(&model, &inputs)?;
    println!("{:?}", report.outputs()?[0].to_vec::<f32>()?);

    let mut editor = model.edit()?;
    editor.apply(Edit::op_type(model.find("op:Relu")[0].id(), "Tanh"))?;
    let other = editor.model()?;
    model
        .diff(&other, &Tolerance::new())?
        .write_text(&mut stdout(), Listing::Brief)?;
    let comparison = runtime.compare(&model, &other, &inputs, &CompareOptions::default())?;
    println!("{:?}", comparison.suspects().next());
    Ok(())
}
