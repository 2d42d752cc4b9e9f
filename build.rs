//! Compiles `proto/` with protox, so that no `protoc` is needed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=proto");
    let descriptors = protox::compile(["onnx.proto"], ["proto"])?;
    let mut config = prost_build::Config::new();
    // Unboxed, these make every attribute well over a kilobyte.
    for field in ["t", "g", "sparse_tensor", "tp"] {
        config.boxed(format!(".onnx.Attribute.{field}"));
    }
    config.compile_fds(descriptors)?;
    Ok(())
}
