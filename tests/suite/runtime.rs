//! onnxruntime's own operators: their costs, and the shapes that no fixture records.

use onnxtui::{LoadedModel, Loader, Overrides, Size};
use serde_json::{Value, json};

use crate::support::onnx::*;
use crate::support::run;

fn fixture(name: &str) -> String {
    format!("tests/fixtures/shapes/{name}.onnx")
}

fn sizes_text(sizes: &[Size]) -> String {
    let text = |size: &Size| size.fixed().map_or("?".into(), |size| size.to_string());
    sizes.iter().map(text).collect::<Vec<_>>().join(",")
}

fn shape_of(model: &LoadedModel, name: &str) -> String {
    let found = model.shapes().type_of(find(model, name));
    sizes_text(found.shape().unwrap())
}

fn cost_of(graph: Message) -> Value {
    run(&["cost", "-", "--json"], &model(graph).0).json()
}

fn text(value: &str) -> Message {
    new().bytes(4, value)
}

fn microsoft(call: &str) -> Message {
    node(&format!("com.microsoft:{call}"))
}

fn blocked(call: &str) -> Message {
    node(&format!("com.microsoft.nchwc:{call}"))
}

#[test]
fn the_padding_of_channels_is_told_by_the_convolution_behind() {
    let padded = |channels: i64, weight: &str, readers: &[Message]| {
        let nodes = [&[blocked("ReorderInput x > padded")], readers].concat();
        let inputs = [&*format!("x=1,{channels},4,4"), weight];
        let model = load(graph(&inputs, nodes, &["padded"]));
        assert!(model.shapes().problems().is_empty());
        shape_of(&model, "padded")
    };
    let conv = [blocked("Conv padded w > y")];
    let behind_pool = [
        blocked("GlobalMaxPool padded > pooled"),
        blocked("Conv pooled w > y").with("group", int(24)),
    ];
    assert_eq!(padded(20, "w=16,32,1,1", &conv), "1,32,4,4");
    assert_eq!(padded(20, "w=16,24,1,1", &conv), "1,24,4,4");
    assert_eq!(padded(20, "w=24,1,1,1", &behind_pool), "1,24,4,4");
    assert_eq!(padded(20, "w=1", &[]), "1,?,4,4");
    assert_eq!(padded(48, "w=1", &[]), "1,48,4,4");
}

/// The sizes are those that onnxruntime's profiler shows for the nodes that read these inputs.
#[test]
fn the_bodies_of_a_search_get_what_holds_in_every_step() {
    for (file, body, input, expected) in [
        ("search-decoder", "step", "input_ids", "6,?"),
        ("search-decoder", "step", "past_0", "2,6,2,?,3"),
        ("search-decoder", "start", "input_ids", "2,7"),
        ("search-decoder", "start", "past_0", "2,2,2,0,3"),
        ("search-decoder", "later", "input_ids", "2,1"),
        ("search-encoder", "read", "encoder_input_ids", "2,7"),
        ("search-encoder", "read", "decoder_input_ids", "2,1"),
        ("search-encoder", "write", "input_ids", "6,1"),
        ("search-encoder", "write", "past_key_self_0", "6,2,?,3"),
        ("search-encoder", "write", "past_key_cross_0", "6,2,7,3"),
        ("search-encoder", "write_all", "input_ids", "6,?"),
        ("search-encoder", "write_all", "past_key_self_0", "6,2,?,3"),
        ("search-encoder", "listen", "decoder_input_ids", "2,4"),
        (
            "search-encoder",
            "transcribe",
            "past_key_cross_0",
            "6,2,20,3",
        ),
    ] {
        let model = Loader::new().load_path(fixture(file)).unwrap();
        let mut overrides = Overrides::new().axis("b", 2).axis("s", 7);
        if file == "search-encoder" {
            overrides = overrides.axis("p", 4).axis("w", 20);
        }
        let value = model
            .values()
            .find(|value| value.graph().name() == body && value.name() == input);
        let found = model.infer(&overrides).unwrap().type_of(value.unwrap());
        assert_eq!(
            sizes_text(found.shape().unwrap()),
            expected,
            "{body} {input}"
        );
    }
}

#[test]
fn rules_without_an_oracle_follow_the_schemas() {
    let last = |call: &str| node(&format!("com.ms.internal.nhwc:{call}"));
    let pair = || ints(&[2, 2]);
    for (inputs, tested, expected) in [
        (
            &["a=3,1,2", "b=5,2"][..],
            microsoft("ComplexMul a b > y"),
            "3,5,2",
        ),
        (&["a=3,8"], microsoft("Rfft a > y"), "3,5,2"),
        (&["a=3,5,2"], microsoft("Irfft a > y"), "3,8"),
        (&["a=3,8"], microsoft("QuantizeBFP a > blob y"), "2"),
        (&["a=9"], microsoft("DequantizeBFP a four > y"), "4"),
        (
            &["a=3,8"],
            microsoft("ReduceSumInteger a > y").with("axes", ints(&[1])),
            "3,1",
        ),
        (
            &["a=32,6"],
            microsoft("RelativePositionBias a four four > y"),
            "1,6,4,4",
        ),
        (
            &["a=2,7,8", "b=2"],
            microsoft("RemovePadding a b > y"),
            "?,8",
        ),
        (&["a=2,8", "b=2,24"], node("GRUUnit a b > y"), "2,8"),
        (
            &["a=3,1,8", "b=8,24", "c=2,3,2,9,4"],
            microsoft("DecoderMaskedSelfAttention a b _ _ c _ four > out y")
                .with("num_heads", int(2))
                .with("past_present_share_buffer", int(1)),
            "2,3,2,9,4",
        ),
        (
            &["a=1,3,4,5"],
            last("MaxUnpool a a > y")
                .with("kernel_shape", pair())
                .with("strides", pair()),
            "1,6,8,5",
        ),
        (
            &["a=1,3,4,5", "b=5,7,2,2"],
            last("QLinearConvTranspose a _ _ b > y").with("strides", pair()),
            "1,6,8,7",
        ),
    ] {
        let model = load(graph(inputs, [tested], &["y"]).bytes(5, vector("four", &[4])));
        assert_eq!(shape_of(&model, "y"), expected, "{inputs:?}");
    }
}

#[test]
fn a_fused_operator_costs_what_its_parts_do() {
    let product = |call: &str| node(&format!("MatMul {call}"));
    let attention = || vec![product("q turned_keys > scores"), product("scores v > y")];
    let heads = ["q=3,2,1,4", "turned_keys=3,2,4,5", "v=3,2,5,4"];
    let step = ["x=3,1,8", "w=8,24", "cache=3,2,9,4", "both=2,3,2,9,4"];
    let attending = [&heads[..], &step].concat();
    let two_heads = |call| microsoft(call).with("num_heads", int(2));
    let in_buffer = |call| two_heads(call).with("past_present_share_buffer", int(1));
    for (inputs, fused, parts) in [
        (
            &["x=n,16,9,9", "w=32,16,3,3"][..],
            blocked("Conv x w > y"),
            vec![node("Conv x w > y")],
        ),
        (
            &["x=n,6,9,9", "last=n,9,9,6", "w=6,4,3,3"],
            node("com.ms.internal.nhwc:ConvTranspose last w > y"),
            vec![node("ConvTranspose x w > y")],
        ),
        (
            &["a=n,5", "b=7,5", "turned=5,7"],
            microsoft("CDist a b > y"),
            vec![product("a turned > y")],
        ),
        (
            &[
                "x=n,8",
                "routes=n,5",
                "ups=5,6,8",
                "downs=5,8,6",
                "up=8,6",
                "down=6,8",
            ],
            microsoft("MoE x routes ups _ downs > y"),
            vec![product("x up > inner"), product("inner down > y")],
        ),
        (
            &[
                "x=n,8",
                "routes=n,5",
                "ups=5,6,4",
                "downs=5,8,3",
                "up=8,6",
                "down=6,8",
            ],
            microsoft("QMoE x routes ups _ _ downs > y").with("k", int(2)),
            ["x up > a", "a down > b", "x up > c", "c down > y"]
                .map(product)
                .into(),
        ),
        (
            &attending,
            in_buffer("DecoderMaskedMultiHeadAttention x x x _ _ cache cache four > y"),
            attention(),
        ),
        (
            &attending,
            two_heads("MultiHeadAttention x x x _ _ _ cache cache four > y"),
            attention(),
        ),
        (
            &attending,
            in_buffer("Attention x w _ _ both _ four > y"),
            [attention(), vec![product("x w > projected")]].concat(),
        ),
    ] {
        let macs = |nodes: Vec<Message>| {
            let found = cost_of(graph(inputs, nodes, &["y"]).bytes(5, vector("four", &[4])));
            assert_eq!(found["uncounted"], json!([]), "{inputs:?}");
            found["macs"].clone()
        };
        assert_eq!(macs(vec![fused]), macs(parts), "{inputs:?}");
    }
}

#[test]
fn macs_follow_the_equations_in_the_schemas() {
    let svm = |call: &str, vectors: usize, coefficients: usize| {
        node(&format!("ai.onnx.ml:{call}"))
            .with("support_vectors", floats(&vec![0.0; vectors]))
            .with("coefficients", floats(&vec![0.0; coefficients]))
    };
    let linear = |rule| {
        microsoft("LinearAttention q k v _ rates rates > y")
            .with("q_num_heads", int(4))
            .with("kv_num_heads", int(2))
            .with("update_rule", text(rule))
    };
    let heads = ["q=1,7,20", "k=1,7,10", "v=1,7,6", "rates=1,7,2"];
    for (inputs, tested, expected) in [
        // 7 tokens, 2 states of 5 by 3, and 4 queries.
        (&heads[..], linear("gated"), 7 * 15 * (2 + 4)),
        (&heads, linear("delta"), 7 * 15 * (2 + 2 + 4)),
        (
            &["k=1,7,2,5", "v=1,7,4,3", "rates=1,7,4"],
            microsoft("GatedDeltaNet k k v _ rates rates > y"),
            7 * 4 * 15 * 3,
        ),
        // 5 rows, 4 vectors of 3 features, and 2 coefficients for each vector.
        (
            &["x=5,3"],
            svm("SVMClassifier x > y", 12, 8),
            5 * 4 * (3 + 2),
        ),
        (&["x=5,3"], svm("SVMRegressor x > y", 0, 3), 5 * 3),
        // 7 words, 5 places for a window of 2 letters of 3 numbers, and 4 filters.
        (
            &["x=7,6", "w=4,1,2,3"],
            microsoft("WordConvEmbedding x w > y"),
            7 * 5 * 6 * 4,
        ),
        (
            &["x=11,4", "w=4,1,3"],
            microsoft("VarlenCausalConvWithState x w > y"),
            11 * 4 * 3,
        ),
        (
            &["x=7,3,8"],
            microsoft("HyperConnectionPreMix x > y"),
            7 * 8 * 3,
        ),
        (
            &["x=7,3,8", "m=7,3,3"],
            microsoft("HyperConnectionPostMix x _ _ m > y"),
            7 * 8 * 9,
        ),
        // 2 sequences of 3 steps, 4 cells, and a memory of 9 places of depth 7 with keys of 5.
        (
            &[
                "x=3,2,6",
                "w=1,16,13",
                "r=1,16,4",
                "q=1,4,5",
                "k=1,7,5",
                "v=1,5",
                "m=2,9,7",
            ],
            microsoft("AttnLSTM x w r _ _ _ _ _ q k v m > y"),
            2 * 9 * 7 * 5 + 2 * 3 * (16 * (13 + 4) + 4 * 5 + 9 * 5 + 9 * 7),
        ),
    ] {
        let found = cost_of(graph(inputs, [tested], &["y"]));
        assert_eq!(found["macs"], expected, "{inputs:?}");
    }
}

#[test]
fn work_that_depends_on_the_data_is_listed_as_uncounted() {
    for (file, expected) in [
        (
            "search-decoder",
            &["BeamSearch", "GreedySearch", "Sampling"][..],
        ),
        ("search-encoder", &["BeamSearch", "WhisperBeamSearch"]),
        ("microsoft-sparse", &["SparseToDenseMatMul"]),
        ("blocked", &[]),
        ("channels-last", &[]),
        ("microsoft-decoding", &[]),
        ("microsoft-in-place", &[]),
        ("microsoft-mixing", &[]),
        ("microsoft-recurrent", &[]),
        ("microsoft-tensors", &[]),
        ("microsoft-window", &[]),
    ] {
        let found = run(&["cost", &fixture(file), "--json"], b"").json();
        assert_eq!(found["uncounted"], json!(expected), "{file}");
    }
}
