//! `diff` against a `.safetensors` checkpoint.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::json;

use crate::support::onnx::{graph, model, node, tensor};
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

const FIXTURES: &str = "tests/fixtures/checkpoints";

/// Of a right export: its name, and the relations that it has to its checkpoint.
const EXPORTS: [(&str, &[&str]); 6] = [
    ("folded", &["folded"]),
    ("joined", &["equal", "transposed"]),
    ("symmetric", &["quantised"]),
    ("asymmetric", &["quantised"]),
    ("eight-bits", &["equal", "quantised"]),
    ("qdq", &["equal", "quantised"]),
];

fn rows_of(name: &str) -> Vec<serde_json::Value> {
    let [model, checkpoint] = ["onnx", "safetensors"].map(|end| format!("{FIXTURES}/{name}.{end}"));
    let report = run(&["diff", &model, &checkpoint, "--json"], b"").json();
    report["weights"].as_array().unwrap().clone()
}

#[test]
fn what_exporters_compute_from_a_checkpoint_is_kept() {
    for (name, relations) in EXPORTS {
        let rows = rows_of(name);
        let found: BTreeSet<_> = rows
            .iter()
            .map(|row| row["relation"].as_str().unwrap())
            .collect();
        assert_eq!(Vec::from_iter(found), relations, "{name}");
    }
    let row = |name, other| {
        rows_of(name)
            .into_iter()
            .find(|row| row["other"] == other)
            .unwrap()
    };
    assert_eq!(row("folded", "conv1.weight")["folded_with"], "bn1");
    assert_eq!(row("joined", "a.v_proj.weight")["part"], "[:, 12:16]");
    assert_eq!(row("joined", "b.in_proj_bias")["other_part"], "[0:6]");
}

#[test]
fn a_change_to_any_tensor_of_the_checkpoint_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("changed.safetensors");
    for (name, _) in EXPORTS {
        let model = format!("{FIXTURES}/{name}.onnx");
        let whole = std::fs::read(format!("{FIXTURES}/{name}.safetensors")).unwrap();
        let data = 8 + u64::from_le_bytes(whole[..8].try_into().unwrap()) as usize;
        let header: serde_json::Value = serde_json::from_slice(&whole[8..data]).unwrap();
        for (tensor, entry) in header.as_object().unwrap() {
            let [start, end] =
                [0, 1].map(|at| data + entry["data_offsets"][at].as_u64().unwrap() as usize);
            for span in [end - 4..end, start..end] {
                let mut changed = whole.clone();
                for bytes in changed[span].as_chunks_mut().0 {
                    *bytes = (f32::from_le_bytes(*bytes).abs() + 1.5).to_le_bytes();
                }
                std::fs::write(&path, changed).unwrap();
                let ran = run(
                    &["diff", &model, path.to_str().unwrap(), "--ignore", "absent"],
                    b"",
                );
                assert!(
                    ran.code == 1 && ran.out.contains("other values"),
                    "{name} {tensor}: {}",
                    ran.out
                );
            }
        }
    }
}

#[test]
fn packed_weights_have_the_values_that_onnxruntime_computes_with() {
    for name in ["symmetric", "asymmetric", "eight-bits", "qdq", "bytes"] {
        let expected = std::fs::read(format!("{FIXTURES}/{name}.json")).unwrap();
        let expected: BTreeMap<String, Vec<f64>> = serde_json::from_slice(&expected).unwrap();
        assert!(!expected.is_empty());
        for (weight, numbers) in expected {
            let model = format!("{FIXTURES}/{name}.onnx");
            let report = run(
                &["tensor", &model, &weight, "--limit", "999", "--json"],
                b"",
            )
            .json();
            let found = report["real"]["values"].as_array().unwrap();
            assert_eq!(found.len(), numbers.len(), "{name} {weight}");
            for (found, number) in found.iter().zip(numbers) {
                assert!(
                    (found.as_f64().unwrap() - number).abs() < 1e-4,
                    "{name} {weight}"
                );
            }
        }
    }
}

#[test]
fn nothing_passes_when_nothing_was_compared() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("other.safetensors");
    let model = r#"<ir_version: 10, opset_import: ["": 18]> g (float[1, 2] x) => (float[1, 4] y)
        <float[2, 4] w = {1, 2, 3, 4, 5, 6, 7, 8}, float[4] b = {0, 0, 0, 0}> { y = Gemm(x, w, b) }"#;
    let unrelated: [(&str, &[usize], &[f32]); 2] = [
        ("table", &[3], &[1.0, 5.0, 2.0]),
        ("shift", &[4], &[0.0; 4]),
    ];
    for count in 0..=2 {
        write(&path, &unrelated[..count]);
        let ran = run(
            &["diff", "-", path.to_str().unwrap(), "--ignore", "absent"],
            model.as_bytes(),
        );
        assert!(
            ran.code == 1 && ran.out.contains("nothing was compared"),
            "{}",
            ran.out
        );
    }
}

#[test]
fn a_damaged_index_or_a_missing_shard_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let shard = folder.path().join("model-00001-of-00002.safetensors");
    write(&shard, &[("head.bias", &[3], &[0.5, 0.25, 0.125])]);
    let refuses_for = |name: &str| {
        for path in [&shard, folder.path()] {
            let ran = run(
                &["diff", "-", path.to_str().unwrap(), "--ignore", "absent"],
                MODEL.as_bytes(),
            );
            assert!(ran.code == 2 && ran.err.contains(name), "{}", ran.err);
        }
    };
    refuses_for("model-00002-of-00002.safetensors");
    std::fs::write(
        folder.path().join("model.safetensors.index.json"),
        "{\"weight_m",
    )
    .unwrap();
    refuses_for("index.json");
}

/// There are more of one shape than are tried one by one.
#[test]
fn many_anonymous_weights_are_found_despite_noise() {
    const COUNT: usize = 400;
    let mut rng = fastrand::Rng::with_seed(0);
    let mut numbers = || Vec::from_iter((0..32).map(|_| rng.f32() - 0.5));
    let all: Vec<_> = (0..COUNT)
        .map(|at| (format!("layer.{at}.weight"), numbers()))
        .collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("many.safetensors");
    let tensors = all
        .iter()
        .map(|(name, numbers)| (name.as_str(), &[4, 8][..], &numbers[..]));
    write(&path, &Vec::from_iter(tensors));
    let weights = all.iter().enumerate().map(|(at, (_, numbers))| {
        let coarse = numbers.iter().map(|number| (number * 15.0).round() / 15.0);
        tensor(&format!("val_{at}"), 1, &[4, 8])
            .bytes(9, Vec::from_iter(coarse.flat_map(f32::to_le_bytes)))
    });
    let nodes = (0..COUNT).map(|at| node(&format!("MatMul x val_{at} > y{at}")));
    let model = model(graph(&["x"], nodes, &[]).each(5, weights));
    let report = run(
        &[
            "diff",
            "-",
            path.to_str().unwrap(),
            "--atol",
            "0.04",
            "--json",
        ],
        &model.0,
    )
    .json();
    let rows = report["weights"].as_array().unwrap();
    assert_eq!(rows.len(), COUNT);
    for row in rows {
        let at = row["name"].as_str().unwrap().trim_start_matches("val_");
        assert_eq!(row["other"], format!("layer.{at}.weight"));
    }
}
