//! `diff` against a `.safetensors` checkpoint.

use std::path::Path;

use serde_json::json;

use crate::support::run;

const MODEL: &str = r#"<ir_version: 10, opset_import: ["": 18]>
    g (float[1, 2] x) => (float[1, 3] y)
    <float[2, 3] val_7 = {1, 2, 3, 4, 5, 6}, float[3] "net.head.bias" = {0.5, 0.25, 0.125}, float[3] "net.norm.gain" = {7, 8, 9}> {
        p = MatMul(x, val_7)  q = Add(p, "net.head.bias")  y = Mul(q, "net.norm.gain") }"#;

fn write(path: &Path, tensors: &[(&str, &[usize], &[f32])]) {
    let mut header = json!({"__metadata__": {"format": "pt"}});
    let mut data = Vec::new();
    for (name, shape, numbers) in tensors {
        let start = data.len();
        data.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        header[name] = json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]});
    }
    let header = header.to_string();
    std::fs::write(
        path,
        [
            &(header.len() as u64).to_le_bytes(),
            header.as_bytes(),
            &data,
        ]
        .concat(),
    )
    .unwrap();
}

#[test]
fn weights_are_found_in_shards_whatever_their_names() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    write(
        &at("a.safetensors"),
        &[("head.weight", &[3, 2], &[1.0, 4.0, 2.0, 5.0, 3.0, 6.0])],
    );
    write(
        &at("b.safetensors"),
        &[
            ("head.bias", &[3], &[0.5, 0.25, 0.375]),
            ("pooler.bias", &[2], &[1.0, 2.0]),
        ],
    );
    let index =
        json!({"weight_map": {"head.weight": "a.safetensors", "head.bias": "b.safetensors"}});
    std::fs::write(at("model.safetensors.index.json"), index.to_string()).unwrap();
    for path in [
        at(""),
        at("a.safetensors"),
        at("model.safetensors.index.json"),
    ] {
        let ran = run(
            &["diff", "-", path.to_str().unwrap(), "--json"],
            MODEL.as_bytes(),
        );
        let expected = json!([
            {"name": "net.head.bias", "other": "head.bias", "relation": "differs", "largest_difference": 0.25},
            {"name": "net.norm.gain", "other": null, "relation": "absent", "largest_difference": null},
            {"name": null, "other": "pooler.bias", "relation": "absent", "largest_difference": null},
            {"name": "val_7", "other": "head.weight", "relation": "transposed", "largest_difference": 0.0},
        ]);
        let report: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
        assert_eq!((ran.code, &report["weights"]), (1, &expected));
    }
    let lenient = run(
        &[
            "diff",
            "-",
            at("").to_str().unwrap(),
            "--atol",
            "0.25",
            "--ignore",
            "absent",
        ],
        MODEL.as_bytes(),
    );
    assert!(
        lenient.code == 0 && lenient.out.contains("val_7  is head.weight"),
        "{}",
        lenient.out
    );
}

#[test]
fn a_cut_checkpoint_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cut.safetensors");
    write(&path, &[("head.bias", &[3], &[0.5, 0.25, 0.375])]);
    let whole = std::fs::read(&path).unwrap();
    std::fs::write(&path, &whole[..whole.len() - 1]).unwrap();
    let ran = run(&["diff", "-", path.to_str().unwrap()], MODEL.as_bytes());
    assert!(
        ran.code == 2
            && ran
                .err
                .contains("cut.safetensors: the file ends before the data of head.bias"),
        "{}",
        ran.err
    );
}
