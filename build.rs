//! Compiles `proto/` with protox and planus, so that neither `protoc` nor `flatc` is needed.

use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=proto");
    let descriptors = protox::compile(["onnx.proto"], ["proto"])?;
    let mut config = prost_build::Config::new();
    // Unboxed, these make every attribute well over a kilobyte.
    for field in ["t", "g", "sparse_tensor", "tp"] {
        config.boxed(format!(".onnx.Attribute.{field}"));
    }
    config.compile_fds(descriptors)?;

    let schemas = planus_translation::translate_files(&["proto/paddle.fbs", "proto/ort.fbs"])
        .ok_or("invalid flatbuffer schema")?;
    let generated = planus_codegen::generate_rust(&schemas, false).map_err(|error| error.to_string())?;
    Ok(std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("flatbuffers.rs"), generated)?)
}
