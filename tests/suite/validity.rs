//! `check` as a gate.

use std::path::Path;

use serde_json::Value;

use crate::support::{Ran, run};

fn on_text(command: &str, imports: &str, graph: &str, options: &[&str]) -> Ran {
    let text = format!("<ir_version: 10, opset_import: [{imports}]> g {graph}");
    run(&[&[command, "-"], options].concat(), text.as_bytes())
}

/// The status, and each problem as `severity code at node`.
fn check(imports: &str, graph: &str, options: &[&str]) -> (i32, Vec<String>) {
    let ran = on_text("check", imports, graph, &[options, &["--json"]].concat());
    let problems: Vec<Value> = serde_json::from_str(&ran.out).expect(&ran.err);
    let told = problems.iter().map(|each| {
        format!("{} {} at {}", each["severity"], each["code"], each["node"]).replace('"', "")
    });
    (ran.code, told.collect())
}

#[test]
fn the_status_is_that_of_onnxruntime_and_only_the_node_at_fault_is_named() {
    let cases = std::fs::read_to_string("tests/fixtures/validity.txt").unwrap();
    for line in cases.lines().filter(|line| !line.starts_with('#')) {
        let [verdict, expected, imports, graph] = line.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let told = Vec::from_iter((expected != "nothing").then(|| format!("{expected} at it")));
        assert_eq!(
            check(imports, graph, &["--target", "onnxruntime-cpu"]),
            ((verdict == "refuses").into(), told),
            "{line}"
        );
        let may_not_run = expected.ends_with("shape-conflict") && graph.contains("else_branch");
        let is_valid_elsewhere =
            expected.ends_with("no-kernel") || expected.ends_with("custom-operator") || may_not_run;
        assert_eq!(
            check(imports, graph, &[]).0,
            i32::from(verdict == "refuses" && !is_valid_elsewhere),
            "{line}"
        );
    }
}

#[test]
fn faults_that_do_not_follow_from_each_other_are_all_named() {
    let graph = "(float[2] x, int64[2] n) => (float[2] y) { [one] a = Relu <slope = 1> (x)  [two] \
                 y = Add(a, n) }";
    assert_eq!(
        check(r#""" : 17"#, graph, &[]).1,
        ["error bad-attribute at one", "error input-type at two"]
    );
}

#[test]
fn a_message_says_what_would_fix_it() {
    for (graph, advice) in [
        (
            "(float[2] x) => (float[2] y) { y = Gelu(x) }",
            "Gelu needs opset 20; the model imports 17",
        ),
        (
            "(float[2] x) => (float[2] y) { y = Rleu(x) }",
            "Did you mean Relu?",
        ),
        (
            "(float[2] x, int64[2] n) => (float[2] y) { y = Add(x, n) }",
            "Cast one of them",
        ),
        (
            "(float[1,2] x) => (float[2] y) { y = Squeeze <axes = [0]> (x) }",
            "it is an input",
        ),
    ] {
        let out = on_text("check", r#""" : 17"#, graph, &[]).out;
        assert!(out.contains(advice) && !out.contains("sizes"), "{out}");
    }
}

#[test]
fn options_describe_a_device() {
    let folder = tempfile::tempdir().unwrap();
    let list = folder.path().join("ops.txt");
    std::fs::write(
        &list,
        "\u{feff}# ours\r\n\r\n ai.onnx:NonZero \r\nNeg # fast\r\n",
    )
    .unwrap();
    let graph = "(float[n] x) => (double[1,m] y) { [find] i = NonZero(x)  [widen] d = Cast <to = \
                 11> (i)  y = Neg(d) }";
    for (options, expected) in [
        (&["--max-opset", "17"][..], &[][..]),
        (&["--max-opset", "16"], &["error max-opset at null"]),
        (
            &["--ops", list.to_str().unwrap()],
            &["error unlisted-operator at widen"],
        ),
        (
            &["--no-dtype", "float64"],
            &["error forbidden-type at widen"],
        ),
        (
            &["--static"],
            &["error dynamic-size at find", "error dynamic-size at null"],
        ),
        (
            &["--static", "--axis", "n=3", "--allow", "dynamic-size"],
            &[],
        ),
    ] {
        let expected: Vec<_> = expected.iter().map(|text| text.to_string()).collect();
        assert_eq!(
            check(r#""" : 17"#, graph, options),
            ((!expected.is_empty()).into(), expected)
        );
    }
}

#[test]
fn a_warning_can_be_denied_and_a_typing_mistake_does_not_open_the_gate() {
    let graph = "(float[2] x) => (float[2] y) { unused = Abs(x)  y = Neg(x) }";
    for (options, status) in [
        ("", 0),
        ("--deny warning", 1),
        ("--deny warning --allow dead-node", 0),
        ("--allow dead-nodes", 2),
        ("--target onnxruntime-gpu", 2),
        ("--no-dtype float", 2),
        ("--ops absent.txt", 2),
    ] {
        let words: Vec<_> = options.split_whitespace().collect();
        assert_eq!(
            on_text("check", r#""" : 17"#, graph, &words).code,
            status,
            "{options}"
        );
    }
}

#[test]
fn save_names_an_edit_that_breaks_the_model_and_can_refuse_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.onnx");
    let path = path.to_str().unwrap();
    let save = |options: &[&str]| {
        let graph = "(float[2] x) => (float[2] y) { [it] y = Neg(x) }";
        on_text(
            "save",
            r#""" : 17"#,
            graph,
            &[&["--set-op", "it", "Not", "-o", path], options].concat(),
        )
    };
    assert!(save(&["--deny"]).code == 1 && !Path::new(path).exists());
    let saved = save(&[]);
    assert!(saved.code == 0 && Path::new(path).exists());
    assert!(
        saved.err.contains("input-type at it") && saved.err.contains("make the model invalid"),
        "{}",
        saved.err
    );
}
