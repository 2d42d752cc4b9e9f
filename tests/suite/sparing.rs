//! No command replaces a file that it reads, or one that it did not write.

use crate::support::folder::Scratch;

const HEADER: &str = r#"<ir_version: 10, opset_import: ["": 21]>"#;

/// `model.onnx`, in which `simplify` replaces the only weight of `new.onnx.data`.
fn with_data() -> Scratch {
    let folder = Scratch::new();
    let graph = r#"g (float[n, 128] x) => (float[n, 128] y)
        <float[128, 128] w = ["location": "new.onnx.data"]>
        { t = Transpose(w)  [product] p = MatMul(x, t)  [last] y = Relu(p) }"#;
    folder.put("text.onnxtxt", format!("{HEADER} {graph}"));
    let numbers = (0..128 * 128).flat_map(|at| (at as f32).to_le_bytes());
    folder.put("new.onnx.data", Vec::from_iter(numbers));
    folder.succeed("save text.onnxtxt -o model.onnx");
    folder
}

#[test]
fn the_data_of_the_original_stays_when_no_tensor_of_it_does() {
    let folder = with_data();
    for command in [
        "simplify model.onnx",
        "save model.onnx --remove product --prune",
        "extract model.onnx --from p --to y",
    ] {
        let line = format!("{command} --force -o ./new.onnx.data");
        folder.spares("new.onnx.data", &line, "external data");
    }
    let data = folder.read("new.onnx.data");
    let ran = folder.succeed("simplify model.onnx --force --external-data -o new.onnx");
    assert!(ran.out.contains("new.onnx.1.data") && folder.read("new.onnx.data") == data);
}

#[test]
fn a_data_file_does_not_take_the_place_of_the_model() {
    let folder = with_data();
    let model = folder.read("model.onnx");
    folder.put("other.onnx.data", &model);
    folder.succeed("simplify other.onnx.data --force --external-data -o other.onnx");
    assert_eq!(folder.read("other.onnx.data"), model);
}

#[cfg(unix)]
#[test]
fn links_lead_to_the_same_files() {
    use std::os::unix::fs::symlink;
    let folder = with_data();
    folder.put("sub/empty", "");
    symlink("../new.onnx.data", folder.path("sub/data.svg")).unwrap();
    symlink("../model.onnx", folder.path("sub/link.onnx")).unwrap();
    for line in [
        "draw model.onnx --force -o sub/data.svg",
        "save sub/link.onnx --force -o new.onnx.data",
    ] {
        folder.spares("new.onnx.data", line, "external data");
    }
    folder.succeed("save model.onnx --set-op last Tanh --force -o sub/link.onnx");
    assert_eq!(
        folder.succeed("tensor model.onnx w --json").json()["values"][5],
        5.0
    );
}

#[test]
fn only_a_valid_whole_replaces_the_model() {
    let folder = with_data();
    for (command, reason) in [
        ("save model.onnx --set-op last Not", "invalid"),
        ("save model.onnx --shape x=[1,5]", "invalid"),
        ("extract model.onnx --to p", "cannot replace the model"),
    ] {
        folder.spares(
            "model.onnx",
            &format!("{command} --force -o ./model.onnx"),
            reason,
        );
    }
    folder.succeed("save model.onnx --set-op last Not -o invalid.onnx");
    folder.succeed("save model.onnx --set-op last Tanh --force -o model.onnx");
    assert!(folder.succeed("nodes model.onnx").out.contains("Tanh"));

    let path = folder.path("model.onnx");
    let words = [
        "save",
        "-",
        "--set-op",
        "last",
        "Not",
        "--force",
        "-o",
        path.to_str().unwrap(),
    ];
    let good = folder.read("model.onnx");
    assert_eq!(crate::support::run(&words, &good).code, 1);
    assert_eq!(folder.read("model.onnx"), good);
}

#[test]
fn a_drawing_replaces_only_a_drawing() {
    let folder = with_data();
    for (name, content) in [
        ("a.svg", r#"<svg xmlns="http://www.w3.org/2000/svg"/>"#),
        ("a.dot", "digraph model { a -> b }"),
    ] {
        folder.put(name, content);
        let line = format!("draw model.onnx -o {name}");
        folder.spares(name, &line, "--force");
        folder.succeed(&format!("{line} --force"));
        folder.succeed(&line);
    }
}

#[test]
#[ignore = "needs onnxruntime"]
fn a_run_replaces_only_its_own_arrays() {
    let folder = Scratch::new();
    folder.put(
        "model.onnxtxt",
        format!("{HEADER} g (float[2] x) => (float[2] y) {{ y = Neg(x) }}"),
    );
    for _ in 0..2 {
        folder.succeed("run model.onnxtxt --value x --npz batch.npz");
    }
    for line in [
        "run model.onnxtxt --inputs batch.npz --npz ./batch.npz --force",
        "save model.onnxtxt --verify --inputs batch.npz -o batch.npz --force",
    ] {
        folder.spares("batch.npz", line, "being read");
    }
    folder.put("weights.pt", b"PK\x03\x04 and what torch.save writes");
    folder.spares(
        "weights.pt",
        "run model.onnxtxt --npz weights.pt",
        "--force",
    );
}

#[test]
fn what_could_not_be_read_back_is_not_written() {
    let folder = Scratch::new();
    let graph = "g () => (int8[2] y) <int8[2] elided = ...> { y = Identity(elided) }";
    folder.put("model.onnxtxt", format!("{HEADER} {graph}"));
    for (line, reason) in [
        ("save model.onnxtxt -o new.onnx", "elements of elided"),
        (
            "extract model.onnxtxt --to y -o new.onnx",
            "elements of elided",
        ),
        (
            "save model.onnxtxt --set-const elided [1,2] -o new.JSON",
            "binary",
        ),
        (
            "save model.onnxtxt --set-const elided [1,2] --force -o model.onnxtxt",
            "binary",
        ),
    ] {
        folder.spares("model.onnxtxt", line, reason);
    }
    assert_eq!(folder.path("").read_dir().unwrap().count(), 1);
    folder.succeed("save model.onnxtxt --set-const elided [1,2] -o new.onnx");
}

#[cfg(unix)]
#[test]
fn a_full_disk_stops_simplify_with_a_message() {
    let folder = with_data();
    let ended = std::process::Command::new("sh")
        .args([
            "-c",
            "ulimit -f 8; exec \"$0\" simplify model.onnx -o slim.onnx",
            crate::support::PROGRAM,
        ])
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    assert_eq!(ended.status.code(), Some(2));
    assert!(!folder.path("slim.onnx").exists());
}
