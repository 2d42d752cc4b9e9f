//! `convert`. Without samples it runs nothing, so only the tests of budgets need onnxruntime.

use onnxtui::{
    ConvertOptions, DType, Inputs, LoadedModel, Loader, Requirements, Runtime, Scheme, Severity,
};
use serde_json::Value;

use crate::support::folder::Scratch;

const UNCALIBRATED: [Scheme; 4] = [
    Scheme::Float16,
    Scheme::Int8,
    Scheme::Int8Weights,
    Scheme::Int4Weights,
];

fn random(seed: u64, count: usize, reach: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count)
        .map(|_| reach * (2.0 * random.f32() - 1.0))
        .collect()
}

/// An initializer in the text syntax.
fn weight(name: &str, dims: &[usize], numbers: &[f32]) -> String {
    let numbers: Vec<_> = numbers.iter().map(|number| format!("{number:e}")).collect();
    format!("float{dims:?} {name} = {{{}}}", numbers.join(","))
}

fn text(ports: &str, weights: &[String], nodes: &str) -> String {
    format!(
        r#"<ir_version: 8, opset_import: ["": 17]> g {ports} <{}> {{ {nodes} }}"#,
        weights.join(", ")
    )
}

fn converted(text: &str, scheme: Scheme) -> onnxtui::Result<onnxtui::ConvertReport> {
    let mut options = ConvertOptions::default();
    options.scheme = Some(scheme);
    Runtime::in_process().convert(&Loader::new().load_bytes(text)?, &Inputs::new(), &options)
}

fn dtype(model: &LoadedModel, name: &str) -> Option<DType> {
    model
        .shapes()
        .type_of(model.values().find(|value| value.name() == name)?)
        .dtype()
}

/// A tied table, a Gemm with all its settings, a convolution, and a product in a branch.
fn mixed() -> String {
    let weights = [
        weight("table", &[40, 64], &random(1, 2560, 1.0)),
        weight("w", &[50, 64], &random(2, 3200, 0.2)),
        weight("b", &[50], &random(3, 50, 0.2)),
        weight("v", &[50, 64], &random(4, 3200, 0.2)),
        weight("filters", &[16, 8, 3, 3], &random(5, 1152, 0.2)),
    ];
    text(
        "(int64[n] ids, bool go, float[n,8,h,w2] picture) => (float[n,40] y, float[n,16,?,?] map)",
        &weights,
        "x = Gather(table, ids)  [dense] h = Gemm<transB=1, alpha=0.5, beta=2.0>(x, w, b)
         z = If(go) <then_branch = t () => (float[n,64] a) { a = MatMul(h, v) }, else_branch = e () => (float[n,64] c) { c = Identity(x) }>
         head = Transpose(table)  y = MatMul(z, head)  map = Conv(picture, filters)",
    )
}

#[test]
fn a_result_is_valid_has_the_same_outputs_and_holds_no_large_float32() {
    let original = Loader::new().load_bytes(mixed()).unwrap();
    let outputs = |model: &LoadedModel| {
        Vec::from_iter(
            model
                .main_graph()
                .outputs()
                .map(|it| model.shapes().type_of(it)),
        )
    };
    for scheme in UNCALIBRATED {
        let report = converted(&mixed(), scheme).unwrap();
        let result = report.model().unwrap();
        let problems = result
            .check(&Requirements::new().target(onnxtui::Target::ONNXRUNTIME_CPU))
            .problems;
        let errors: Vec<_> = problems
            .iter()
            .filter(|it| it.severity() == Severity::Error)
            .map(|it| it.message())
            .collect();
        assert!(errors.is_empty(), "{scheme}: {errors:?}");
        assert_eq!(outputs(result), outputs(&original), "{scheme}");
        let mut floats = result
            .values()
            .filter_map(|value| value.tensor())
            .filter(|it| it.dtype() == Some(DType::Float32));
        assert!(
            floats.all(|tensor| tensor.element_count() < Some(1000)),
            "{scheme}"
        );
        assert!(report.outputs().is_none());
    }
}

#[test]
fn a_weight_in_blocks_is_read_back_within_its_steps() {
    for (seed, inputs, outputs) in [(1, 64, 20), (2, 45, 33), (3, 100, 11)] {
        let exact = random(seed, inputs * outputs, 1.0);
        let ports = format!("(float[n,{inputs}] x) => (float[n,{outputs}] y)");
        let folder = Scratch::new();
        folder.put(
            "in.onnxtxt",
            text(
                &ports,
                &[weight("w", &[inputs, outputs], &exact)],
                "y = MatMul(x, w)",
            ),
        );
        // 4 bits may clip a fifth of the range.
        for (scheme, tolerance) in [("int8-weights", 2.0 / 255.0), ("int4-weights", 0.3)] {
            folder.succeed(&format!(
                "convert in.onnxtxt --to {scheme} -o out.onnx --force"
            ));
            let found = folder
                .run("tensor out.onnx w_quantized --json --limit 100000")
                .json();
            let real = found["real"]["values"].as_array().unwrap();
            assert_eq!(real.len(), exact.len());
            for (place, real) in real.iter().enumerate() {
                let wanted = exact[place % inputs * outputs + place / inputs];
                assert!(
                    (real.as_f64().unwrap() - f64::from(wanted)).abs() < tolerance,
                    "{scheme}: {real} for {wanted}"
                );
            }
        }
    }
}

#[test]
fn diff_sees_the_original_through_the_outliers_that_were_taken_out() {
    let mut exact = random(1, 128 * 16, 0.1);
    exact[7 * 16 + 3] = 50.0;
    let folder = Scratch::new();
    folder.put(
        "in.onnxtxt",
        text(
            "(float[n,128] x) => (float[n,16] y)",
            &[weight("w", &[128, 16], &exact)],
            "[dense] y = MatMul(x, w)",
        ),
    );
    folder.succeed("convert in.onnxtxt --to int8 -o out.onnx");
    let found: Value =
        serde_json::from_str(&folder.run("diff in.onnxtxt out.onnx --json").out).unwrap();
    let changed = found["changed"].as_array().unwrap();
    let weight = changed.iter().find(|entry| entry["label"] == "w").unwrap();
    assert!(
        weight["largest_difference"].as_f64().unwrap() < 0.1 / 127.0,
        "{weight}"
    );
    assert!(
        found["added"]
            .as_array()
            .unwrap()
            .iter()
            .all(|entry| entry["cause"] == "quantised"),
        "{found}"
    );
}

#[test]
fn norms_masks_and_what_may_overflow_stay_in_float32() {
    let block = |reach| {
        let weights = [
            weight("gain", &[32], &[1.0; 32]),
            weight("up", &[32, 64], &random(1, 2048, reach)),
            weight("down", &[64, 32], &random(2, 2048, reach)),
            weight("fill", &[1], &[-3.4e38]),
        ];
        let nodes = "normal = LayerNormalization(x, gain)  wide = MatMul(normal, up)  active = Relu(wide)
                     [down] narrow = MatMul(active, down)  masked = Add(narrow, fill)  y = Add(x, masked)";
        converted(
            &text("(float[n,32] x) => (float[n,32] y)", &weights, nodes),
            Scheme::Float16,
        )
        .unwrap()
    };
    let (half, single) = (Some(DType::Float16), Some(DType::Float32));
    let names = ["normal", "wide", "active", "narrow", "masked", "down"];
    let tame = block(0.2);
    assert_eq!(
        names.map(|name| dtype(tame.model().unwrap(), name)),
        [single, half, half, half, single, half]
    );
    let wild = block(30.0);
    assert_eq!(
        names.map(|name| dtype(wild.model().unwrap(), name)),
        [single, half, single, single, single, half]
    );
    assert_eq!(wild.kept(), ["down"]);
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_written() {
    let folder = Scratch::new();
    folder.put("in.onnxtxt", mixed());
    folder.succeed("save in.onnxtxt -o in.onnx");
    folder.succeed("convert in.onnx --to int8 -o int8.onnx");
    for (line, reason) in [
        (
            "convert in.onnx --to int8-static -o out.onnx",
            "real samples",
        ),
        (
            "convert in.onnx --to int8 --keep dens -o out.onnx",
            "\"dense\"",
        ),
        ("convert in.onnx -o out.onnx", "say what to write"),
        (
            "convert in.onnx --to int8 -o in.onnx --force",
            "cannot replace",
        ),
        ("convert in.onnx --to float16 -o int8.onnx", "--force"),
        (
            "convert int8.onnx --to float16 -o out.onnx",
            "quantised already",
        ),
    ] {
        let ran = folder.run(line);
        assert!(
            ran.code == 2 && ran.err.contains(reason),
            "{line}: {}",
            ran.err
        );
        assert!(!folder.path("out.onnx").exists());
    }
}

#[test]
#[ignore = "needs onnxruntime"]
fn a_budget_keeps_the_layer_that_cancels_an_offset() {
    let mut cancelling = random(2, 4096, 0.2);
    for place in 0..2048 {
        cancelling[2048 + place] = -cancelling[place];
    }
    let weights = [
        weight("a", &[64, 64], &random(1, 4096, 0.2)),
        weight("offset", &[1], &[300.0]),
        weight("b", &[64, 64], &cancelling),
        weight("c", &[64, 64], &random(3, 4096, 0.2)),
    ];
    let nodes =
        "p = MatMul(x, a)  q = Add(p, offset)  [harmful] r = MatMul(q, b)  y = MatMul(r, c)";
    let folder = Scratch::new();
    folder.put(
        "in.onnxtxt",
        text("(float[16,64] x) => (float[16,64] y)", &weights, nodes),
    );
    let found = folder
        .run("convert in.onnxtxt --to int8 --min-sqnr 25 -o out.onnx --json")
        .json();
    assert_eq!(found["kept"], serde_json::json!(["harmful"]));
    folder.succeed("compare in.onnxtxt out.onnx --min-sqnr 25");
    let missed = folder.run("convert in.onnxtxt --to int8 --min-sqnr 100 -o missed.onnx");
    assert!(
        missed.code == 1 && !folder.path("missed.onnx").exists(),
        "{}",
        missed.err
    );
}
