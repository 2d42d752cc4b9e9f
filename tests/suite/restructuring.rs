//! The edits that add or remove nodes, inputs and outputs.

use crate::support::run;

const MODEL: &str = r#"<ir_version: 10, opset_import: ["": 18]>
    g (float[n, 2] x, float[2] k) => (float[n, 2] y, float[2, n] z) <float[2] spare = {1, 2}> {
        a = Relu(x)  b = Relu(a)  c = Relu(b)  y = Add(c, k)
        ["turn"] z = Transpose(a)
        ["halves"] left, right = Split<axis = 1, num_outputs = 2>(x)  both = Add(left, right) }"#;

/// The saved model's ports and nodes, or the refusal.
fn saved(edits: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.onnx");
    let words = ["save", "-", "--deny", "-o", path.to_str().unwrap()]
        .into_iter()
        .chain(edits.split(' '));
    let ran = run(&words.collect::<Vec<_>>(), MODEL.as_bytes());
    if ran.code != 0 {
        assert!(!path.exists());
        return Err(ran.err);
    }
    let model = onnxtui::Loader::new().load_path(&path).unwrap();
    let graph = model.main_graph();
    let ports = graph
        .inputs()
        .chain(graph.outputs())
        .map(|port| format!("{}: {}", port.name(), port.declared_type().unwrap()));
    let names = |ports: Vec<onnxtui::Port<'_>>| {
        ports
            .iter()
            .map(|port| port.value().name())
            .collect::<Vec<_>>()
            .join(",")
    };
    let nodes = graph.nodes().map(|node| {
        format!(
            "{}={}({})",
            names(node.outputs().collect()),
            node.op_type(),
            names(node.inputs().collect())
        )
    });
    let weights = graph
        .initializers()
        .map(|weight| format!("weight {}", weight.name()));
    Ok(ports
        .chain(nodes)
        .chain(weights)
        .collect::<Vec<_>>()
        .join("; "))
}

#[test]
fn edits_are_made_in_order() {
    for (edits, has, lacks) in [
        ("--remove Relu --remove Relu_1", "c=Relu(x)", "a="),
        (
            "--remove turn",
            "z: f32 [n, 2]; z=Relu(x); b=Relu(z)",
            "Transpose",
        ),
        (
            "--add-output b --remove-output y --prune",
            "z: f32 [2, n]; b: f32 [n, 2]; a=Relu(x); b=Relu(a); z=Transpose(a)",
            "spare",
        ),
        ("--prune --remove-output y", "y=Add(c,k)", "Split"),
        ("--input-type x=float16", "x: f16 [n, 2]", "Relu(x)"),
        (
            "--add-output a --output-type a=f64",
            "b=Relu(a_float32)",
            "Transpose(a)",
        ),
        ("--bind k=[1,2]", "weight k", "k: f32"),
        (
            "--bind k=[0,0] --simplify --rename y sum",
            "sum=Relu(b)",
            "Add",
        ),
    ] {
        let result = saved(edits).unwrap();
        assert!(
            result.contains(has) && !result.contains(lacks),
            "{edits}: {result}"
        );
    }
}

#[test]
fn an_edit_that_does_not_fit_is_refused_by_name() {
    for (edits, cause) in [
        (
            "--remove halves",
            "halves: its result \"right\" is read too",
        ),
        (
            "--remove Relu --remove Relu",
            "an earlier edit has removed Relu",
        ),
        ("--add-output nowhere", "no value \"nowhere\""),
        ("--add-output y", "an output already"),
        ("--remove-output a", "no output \"a\""),
        ("--input-type x=flaot16", "did you mean"),
        ("--bind k=[1,2,3]", "k: it takes the shape"),
    ] {
        let refusal = saved(edits).unwrap_err();
        assert!(refusal.contains(cause), "{edits}: {refusal}");
    }
}
