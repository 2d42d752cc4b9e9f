//! Files that are no models, damaged models, and models built to hurt.

use onnxtui::{ErrorKind, Loader, Predictor};

use crate::support::onnx::*;
use crate::support::{fixtures, run};

#[test]
fn a_file_that_is_no_model_is_named_in_one_line() {
    let whole = std::fs::read("assets/tagger.onnx").unwrap();
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
        (b"\n<!DOCTYPE html>", "HTML"),
        (b"PK\x03\x04data.pkl", "zip"),
        (b"\x02\0\0\0\0\0\0\0{}", "safetensors"),
        (&vector("t", &[1]).0, "lone tensor"),
        (&whole[..whole.len() / 2], "truncated"),
    ] {
        let ran = run(&["info", "-"], bytes);
        assert!(
            ran.code == 2 && ran.err.contains(cause) && ran.err.lines().count() == 1,
            "{cause}: {}",
            ran.err
        );
    }
}

#[test]
fn cyclic_and_unsorted_graphs_open_and_are_inferred_where_they_can_be() {
    let model = load(graph(
        &["x=n"],
        [
            node("Neg a > y"),
            node("Add x q > p"),
            node("Relu p > q"),
            node("Relu x > a"),
        ],
        &["y"],
    ));
    assert_eq!(
        ["y", "q"].map(|name| model.shapes().type_of(find(&model, name)).to_string()),
        ["f32 [n]", "?"]
    );
}

#[test]
fn control_characters_never_reach_the_output() {
    let name = "a\u{1b}[2J\u{9b}\u{202e}\u{7}";
    let bytes = model(graph(
        &[&format!("{name}={name}")],
        [node(&format!("{name} {name} > y")).named(name)],
        &["y"],
    ))
    .0;
    for arguments in [
        &["info", "-"][..],
        &["nodes", "-"],
        &["values", "-"],
        &["tree", "-"],
        &["draw", "-"],
        &["draw", "-", "--json"],
        &["find", "-", "a"],
        &["nodes", "-", "--json"],
        &["info", "-", "--axis", "z=1"],
    ] {
        let ran = run(arguments, &bytes);
        let said = ran.out + &ran.err;
        assert!(
            said.contains("[2J") && !said.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{7}']),
            "{said:?}"
        );
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let nested = |depth| {
        (0..depth).fold(graph(&[], [], &[]), |inner, _| {
            graph(
                &[],
                [node("If c > y").with("then_branch", subgraph(inner))],
                &["y"],
            )
        })
    };
    assert_eq!(load(nested(64)).main_graph().walk().nodes().count(), 64);
    assert_eq!(
        Loader::new()
            .load_bytes(model(nested(65)).0)
            .unwrap_err()
            .kind(),
        ErrorKind::Limit
    );
}

#[test]
fn functions_that_recurse_or_multiply_end_with_unknown_shapes() {
    let function = |name: usize, callee: usize| {
        let body = [
            node(&format!("f:F{callee} u > t")),
            node(&format!("f:F{callee} t > v")),
        ];
        new()
            .bytes(1, format!("F{name}"))
            .bytes(10, "f")
            .bytes(4, "u")
            .bytes(5, "v")
            .each(7, body)
    };
    let chain = |length: usize, around: usize| {
        model(graph(&["x=n"], [node("f:F0 x > y")], &["y"])).each(
            25,
            (0..length).map(|name| function(name, (name + 1) % around)),
        )
    };
    let is_reported = |bytes: Message| {
        run(&["check", "-"], &bytes.0)
            .out
            .contains("recursive-function")
    };
    assert_eq!(
        [chain(1, 1), chain(3, 3), chain(3, 4)].map(is_reported),
        [true, true, false]
    );
    let bytes = chain(60, 60);

    let model = Loader::new().load_bytes(bytes.0).unwrap();
    assert_eq!(model.shapes().type_of(find(&model, "y")).shape(), None);
    assert_eq!(model.shapes().problems()[0].code(), "inference-limit");
}

/// Each of these nodes would otherwise keep 1,024 elements.
#[cfg(target_os = "linux")]
#[test]
fn folding_has_a_budget_for_the_whole_model() {
    let nodes = (0..40_000).map(|at| node(&format!("Neg v{at} > v{}", at + 1)));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        model(graph(&[], nodes, &["v40000"]).bytes(5, vector("v0", &[1; 1024]))),
    )
    .unwrap();
    let mut shell = std::process::Command::new("sh");
    let done = shell
        .args([
            "-c",
            "ulimit -v 500000; \"$0\" values \"$1\" | tail -1",
            crate::support::PROGRAM,
        ])
        .arg(file.path())
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&done.stdout).contains("v40000"),
        "{done:?}"
    );
}

#[test]
fn damaged_models_never_panic() {
    let mut rng = fastrand::Rng::with_seed(11);
    let mut opened = 0;
    let rounds =
        std::env::var("ONNXTUI_DAMAGE_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    for path in [fixtures("shapes"), fixtures("trees")].concat() {
        let whole = std::fs::read(&path).unwrap();
        for _ in 0..rounds {
            let mut bytes = whole.clone();
            for _ in 0..rng.usize(1..4) {
                bytes[rng.usize(..whole.len())] = [0, 1, 2, 0x7f, 0xff, rng.u8(..)][rng.usize(..6)];
            }
            let Ok(model) = Loader::new().load_bytes(bytes) else {
                continue;
            };
            opened += 1;
            for value in model.values() {
                let _ = (
                    model.shapes().type_of(value),
                    value.graph().path(),
                    value.tensor().map(|tensor| tensor.elements(0..99)),
                );
            }
            if let Ok(predictor) = Predictor::new(&model) {
                drop(predictor.predict(&vec!["1"; predictor.columns().len()]));
            }
        }
    }
    assert!(opened > 300, "only {opened} damaged models opened");
}

/// Every operator of the signature table, with extreme attributes, shapes and constants.
#[test]
fn no_rule_panics_on_nonsense() {
    const NUMBERS: [i64; 12] = [0, 1, 1, 2, 2, 3, -1, -2, 64, i64::MAX, i64::MIN, 1 << 40];
    const INTS: &str = "axis group blocksize hidden_size num_heads kv_num_heads q_num_heads \
                        keepdims bits radix group_size batch_dims num_outputs new_axis ceil_mode \
                        transA transB transBatchA channels_last onesided inverse to start end k \
                        allowzero channels size step dim dilation num_branches max_ngram_size \
                        state_window state_update_capacity model_type";
    const LISTS: &str = "axes perm kernel_shape pads strides dilations split output_shape \
                         output_padding shape pooled_shape starts ends scales scale border";
    let mut rng = fastrand::Rng::with_seed(12);
    let rounds = std::env::var("ONNXTUI_DAMAGE_ROUNDS").map_or(6, |rounds| rounds.parse().unwrap());
    let table = std::fs::read_to_string("assets/operators.tsv").unwrap();
    for columns in table
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split('\t').collect::<Vec<_>>())
        .flat_map(|columns| vec![columns; rounds])
    {
        let list = |rng: &mut fastrand::Rng| {
            (0..rng.usize(..5))
                .map(|_| NUMBERS[rng.usize(..NUMBERS.len())])
                .collect::<Vec<_>>()
        };
        let sizes = |rng: &mut fastrand::Rng| {
            (0..rng.usize(..6))
                .map(|_| ["0", "1", "2", "3", "n", "m", "4611686018427387904"][rng.usize(..7)])
                .collect::<Vec<_>>()
                .join(",")
        };
        let arguments: Vec<_> = (0..rng.usize(..8))
            .map(|_| ["a", "a", "b", "c", "d", "e", "s", "_"][rng.usize(..8)])
            .collect();
        let mut tested = node(&format!(
            "{}:{} {} > {}",
            columns[0],
            columns[1],
            arguments.join(" "),
            &"w x y z"[..2 * rng.usize(..4) + 1]
        ));
        for name in INTS
            .split_whitespace()
            .filter(|_| rng.u8(..3) == 0)
            .collect::<Vec<_>>()
        {
            tested = tested.with(name, int(NUMBERS[rng.usize(..NUMBERS.len())]));
        }
        for name in LISTS
            .split_whitespace()
            .filter(|_| rng.u8(..3) == 0)
            .collect::<Vec<_>>()
        {
            tested = tested.with(name, ints(&list(&mut rng)));
        }
        let inputs = [
            format!("a={}", sizes(&mut rng)),
            format!("b={}", sizes(&mut rng)),
        ];
        let constants = [
            vector("c", &list(&mut rng)),
            vector("d", &list(&mut rng)),
            tensor("e", 7, &[]).int(7, NUMBERS[rng.usize(..NUMBERS.len())]),
        ];
        let model = load(
            graph(
                &[&inputs[0], &inputs[1]],
                [node("Shape a > s"), tested],
                &["w"],
            )
            .each(5, constants),
        );
        let found = model.shapes().type_of(find(&model, "w"));
        assert!(
            found.shape().is_none_or(|shape| shape.len() <= 64),
            "{}",
            columns[1]
        );
    }
}

#[test]
fn an_endless_row_is_refused() {
    for (byte, count, cause) in [
        (b'1', 17 << 20, "longer than 16 MiB"),
        (b',', 3 << 20, "more than 2,097,152 cells"),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(
            &file,
            [b"1,2,3,4\n".repeat(300), vec![byte; count]].concat(),
        )
        .unwrap();
        let ran = run(
            &["predict", "assets/iris.onnx", file.path().to_str().unwrap()],
            b"",
        );
        assert!(
            ran.code == 2 && ran.err.contains("line 301") && ran.err.contains(cause),
            "{}",
            ran.err
        );
    }
}
