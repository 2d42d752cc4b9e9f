//! Compiles `proto/` with protox and planus, so that neither `protoc` nor `flatc` is needed.

use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=proto");
    let descriptors = protox::compile(["onnx.proto"], ["proto"])?;
    prost_build::Config::new().compile_fds(descriptors)?;

    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let mut compiler = protox::Compiler::new(["proto"])?;
    let names = compiler
        .open_file("text.proto")?
        .encode_file_descriptor_set();
    std::fs::write(out.join("text.descriptors"), names)?;

    let schemas = planus_translation::translate_files(&["proto/paddle.fbs", "proto/ort.fbs"])
        .ok_or("invalid flatbuffer schema")?;
    let generated =
        planus_codegen::generate_rust(&schemas, false).map_err(|error| error.to_string())?;
    Ok(std::fs::write(out.join("flatbuffers.rs"), generated)?)
}
