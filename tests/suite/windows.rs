//! Windows that are longer than their input.

use onnxtui::Loader;

use crate::support::onnx::find;
use crate::support::run;

/// The counts are onnxruntime's.
#[test]
fn a_simplified_model_still_sees_that_a_pool_of_a_short_input_is_empty() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.onnx");
    let path = path.to_str().unwrap();
    for (window, counts) in [
        ("kernel_shape = [3]", [0, 1, 2]),
        ("kernel_shape = [5], strides = [2]", [0, 0, 1]),
        ("kernel_shape = [5], strides = [3]", [0, 1, 1]),
        (
            "kernel_shape = [5], strides = [2], ceil_mode = 1",
            [0, 0, 1],
        ),
    ] {
        let model = format!(
            r#"<ir_version: 10, opset_import: ["": 17]> g (float[1,1,n] x) => (float[m] y)
               <int64[1] one = {{1}}> {{ pooled = MaxPool <{window}> (x)
               count = Shape <start = 2> (pooled)  any = Min(count, one)  y = ConstantOfShape(any) }}"#
        );
        let simplified = run(&["simplify", "-", "--force", "-o", path], model.as_bytes());
        assert_eq!(simplified.code, 0, "{}", simplified.err);
        for (length, count) in (2..).zip(counts) {
            let model = Loader::new().axis("n", length).load_path(path).unwrap();
            let found = model.shapes().type_of(find(&model, "y"));
            assert_eq!(
                found.to_string(),
                format!("f32 [{}]", count.min(1)),
                "{window}"
            );
        }
    }
}
