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

/// These need a run, a file that changes or a vast model. The tests of `run`, of the explorer and of
/// hostile files have them.
const TESTED_ELSEWHERE: [&str; 5] = [
    "run-failed",
    "run-value",
    "run-differs",
    "unchecked-weights",
    "inference-limit",
];

#[test]
fn every_code_has_a_case() {
    let read = |path| std::fs::read_to_string(path).unwrap();
    let (cases, judged) = (
        read("tests/fixtures/codes.txt"),
        read("tests/fixtures/validity.txt"),
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("case.onnxtxt");
    let mut shown = TESTED_ELSEWHERE.to_vec();
    for line in cases.lines().filter(|line| !line.starts_with('#')) {
        let [code, options, model] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        std::fs::write(&path, model).unwrap();
        let mut words = vec!["check", "--json", path.to_str().unwrap()];
        words.extend(options.split_whitespace());
        let ran = run(&words, b"");
        assert!(
            ran.out.contains(&format!(r#""code":"{code}""#)),
            "{code}: {}{}",
            ran.out,
            ran.err
        );
        shown.push(code);
    }
    // The program lists its codes when it is given one that is like none.
    let refusal = run(&["check", "-", "--allow", "?"], b"").err;
    let (_, list) = refusal
        .lines()
        .next()
        .unwrap()
        .split_once("there are ")
        .unwrap();
    for code in list.split(", ") {
        assert!(
            shown.contains(&code) || judged.contains(&format!(" {code} | ")),
            "{code} has no case"
        );
    }
}

/// The imports and the graph for a line of forms.txt, less its verdict.
fn one_node(columns: &[&str]) -> (String, String) {
    let &[opset, operator, attributes, inputs, outputs] = columns else {
        panic!("{columns:?}");
    };
    let (mut fed, mut stored, mut reads) = (Vec::new(), Vec::new(), Vec::new());
    for (at, input) in inputs.split(' ').enumerate() {
        match input.split_once('=') {
            _ if input == "_" => {
                reads.push(r#""""#.into());
                continue;
            }
            Some((kind, elements)) => stored.push(format!("{kind} x{at} = {elements}")),
            None => fed.push(format!("{input} x{at}")),
        }
        reads.push(format!("x{at}"));
    }
    let writes = (0..outputs.parse().unwrap()).map(|at: usize| format!("y{at}"));
    let [fed, stored, reads, writes] =
        [fed, stored, reads, writes.collect()].map(|items| items.join(", "));
    let attributes = match attributes {
        "" => String::new(),
        list => format!("<{}>", list.replace(';', ",")),
    };
    (
        format!(r#""": {opset}, "com.microsoft": 1, "ai.onnx.ml": 3"#),
        format!(
            "({fed}) => ({writes}) <{stored}> {{ {writes} = {operator} {attributes} ({reads}) }}"
        ),
    )
}

#[test]
fn a_node_with_odd_inputs_or_attributes_is_refused_if_onnxruntime_refuses_it() {
    let cases = std::fs::read_to_string("tests/fixtures/forms.txt").unwrap();
    for line in cases.lines().filter(|line| !line.starts_with('#')) {
        let columns: Vec<_> = line.split('|').map(str::trim).collect();
        let (imports, graph) = one_node(&columns[1..]);
        let (_, told) = check(&imports, &graph, &["--target", "onnxruntime-cpu"]);
        let mut errors = told.iter().filter_map(|each| each.strip_prefix("error "));
        let code = errors.next().and_then(|error| error.split(' ').next());
        assert_eq!(code, columns[0].strip_prefix("refuses "), "{line}");
    }
}

#[test]
fn what_only_the_checker_refuses_gets_a_note() {
    let header = r#"<ir_version: 10, opset_import: ["": 17]>"#;
    let sound = "(float[2] x) => (float[2] y) { y = Neg(x) }";
    for (model, fault) in [
        (format!(r#"{header} "" {sound}"#), "The graph has no name"),
        (
            format!("{header} g (float[] x) => (float[2] y) {{ y = Neg(x) }}"),
            "The input x has no shape",
        ),
        (
            format!("{header} g (float[2] x) => (y) {{ y = Neg(x) }}"),
            "The output y has no type",
        ),
        (
            format!("{header} g {}", sound.replace("Neg", "ai.onnx.Neg")),
            "A node has the domain ai.onnx",
        ),
        (
            format!(
                "{} g () => (float[1] y) <float[1] w = {{1}}> {{ y = Neg(w) }}",
                header.replace("10", "3")
            ),
            "The initializer w is not listed as an input",
        ),
    ] {
        let ran = run(&["check", "-"], model.as_bytes());
        assert!(ran.code == 0 && ran.out.contains(fault), "{}", ran.out);
        assert!(ran.out.ends_with("1 note\n"), "{}", ran.out);
    }
}

#[test]
fn an_attribute_that_does_not_state_its_kind_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.textproto");
    let port = "type { tensor_type { elem_type: 1 shape {} } }";
    for (kind, status) in [("type: FLOAT", 0), ("", 1)] {
        let model = format!(
            r#"ir_version: 10 opset_import {{ version: 17 }} graph {{ name: "g"
               input {{ name: "x" {port} }} output {{ name: "y" {port} }}
               node {{ op_type: "Elu" input: "x" output: "y" attribute {{ name: "alpha" f: 2 {kind} }} }} }}"#
        );
        std::fs::write(&path, model).unwrap();
        let ran = run(&["check", path.to_str().unwrap()], b"");
        assert_eq!(ran.code, status, "{}{}", ran.out, ran.err);
    }
}

/// onnxruntime fails on both with its default options.
#[test]
fn what_fails_only_once_it_is_optimised_gets_a_warning() {
    let target = ["--target=onnxruntime-cpu", "--allow=unused-initializer"];
    let quantised = |scale: &str| {
        format!(
            "(uint8[1,2,3] x) => (uint8[1,2,3] y) <float one = {{1}}, float[2] each = {{1, 2}}> {{ \
             a = DequantizeLinear(x, one)  [it] b = Sigmoid(a)  y = QuantizeLinear(b, {scale}) }}"
        )
    };
    let told = |graph: &str| check(r#""" : 17"#, graph, &target).1;
    assert_eq!(told(&quantised("each")), ["warning fusion-fails at it"]);
    assert_eq!(told(&quantised("one")), [""; 0]);

    let shared = |other: &str| {
        format!(
            "(float[2,c] a, float[2,{other}] b, float[6,2] v, float[3,2] w) => (float[2,2] y) {{ s = \
             Sin(a)  p = MatMul(s, v)  t = Sin(b)  [it] q = MatMul(t, w)  y = Add(p, q) }}"
        )
    };
    assert_eq!(told(&shared("c")), ["warning ambiguous-axis at it"]);
    assert_eq!(told(&shared("d")), [""; 0]);
}

#[test]
fn the_reshape_that_mixes_a_batch_is_named_and_no_other() {
    let told = |target: &str, rest: &str| {
        let rank = target.split(',').count();
        let graph = format!(
            "(float[b,s,12] x) => (y) <int64[{rank}] target = {{{target}}}, int64[4] right = \
             {{0,3,4,-1}}> {{ [it] q = Reshape(x, target)  {rest} }}"
        );
        check(
            r#""" : 17"#,
            &graph,
            &["--allow", "checker-refuses,unused-initializer"],
        )
        .1
    };
    let alone = "y = Neg(q)";
    let met = "h = Transpose <perm = [0,2,1,3]> (q)  t = Transpose <perm = [0,2,1]> (x)  k = \
               Reshape(t, right)  y = MatMul(h, k)";
    let restored = "n = Neg(q)  old = Shape(x)  y = Reshape(n, old)";
    for (target, rest) in [
        ("1,12,-1", alone),
        ("1,-1", alone),
        ("2,-1,4", alone),
        ("1,5,-1,4", met),
        ("0,5,-1,4", met),
    ] {
        assert_eq!(told(target, rest), ["warning baked-axis at it"], "{target}");
    }
    for (target, rest) in [("0,12,-1", alone), ("-1,12", alone), ("1,-1,12", restored)] {
        assert_eq!(told(target, rest), [""; 0], "{target}");
    }
}

#[test]
fn a_list_of_operators_may_spell_a_domain_with_a_dot() {
    let folder = tempfile::tempdir().unwrap();
    let list = folder.path().join("ops.txt");
    std::fs::write(&list, "com.microsoft.Gelu\nai.onnx.Neg\n").unwrap();
    let graph =
        "(float[2] x) => (float[2] y) { a = com.microsoft.Gelu(x)  b = Neg(a)  [it] y = Gelu(b) }";
    let imports = r#""" : 20, "com.microsoft" : 1"#;
    let told = check(imports, graph, &["--ops", list.to_str().unwrap()]).1;
    assert_eq!(told, ["error unlisted-operator at it"]);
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
fn a_broken_rule_is_worded_with_the_sizes_in_it() {
    let graph = "(float[2,3,6] x, float[6,18] w, float[6] b) => (float[2,3,6] y) { y = \
                 com.microsoft.Attention <num_heads = 3> (x, w, b) }";
    let out = on_text("check", r#""" : 17, "com.microsoft" : 1"#, graph, &[]).out;
    let words =
        "bias must be [width], but is [6], where width is 18. Size 18 is axis 1 of the input w.";
    assert!(out.contains(words), "{out}");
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
