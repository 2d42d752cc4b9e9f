//! `predict` and `explain`, against onnxruntime's answers.

use onnxtui::{Loader, Predictor};
use serde_json::Value;

use crate::support::onnx::*;
use crate::support::{fixtures, run};

fn close(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Number(a), Value::Number(b)) => {
            (a.as_f64().unwrap() - b.as_f64().unwrap()).abs()
                <= 1e-5 * b.as_f64().unwrap().abs().max(1.0)
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| close(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && b.iter().all(|(key, b)| close(&a[key], b))
        }
        _ => found == expected,
    }
}

#[test]
fn predictions_equal_onnxruntimes() {
    for path in [fixtures("trees"), fixtures("operators")].concat() {
        let found = run(
            &[
                "predict",
                path.to_str().unwrap(),
                path.with_extension("csv").to_str().unwrap(),
                "--json",
            ],
            b"",
        )
        .json_lines();
        let expected: Vec<Value> = std::fs::read_to_string(path.with_extension("jsonl"))
            .unwrap()
            .lines()
            .map(|line| line.parse().unwrap())
            .collect();
        assert_eq!(found.len(), expected.len(), "{path:?}");
        for (found, expected) in found.iter().zip(&expected) {
            for (name, truth) in expected.as_object().unwrap() {
                assert!(
                    close(&found[name], truth),
                    "{path:?}: {name} is {}, not {truth}",
                    found[name]
                );
            }
            assert!(
                close(found, expected),
                "{path:?}: {found} has more outputs than {expected}"
            );
        }
    }
}

#[test]
fn only_models_that_onnxruntime_treats_oddly_get_a_quirk() {
    let is_odd = |path: &std::path::PathBuf| {
        !Predictor::new(&Loader::new().load_path(path).unwrap())
            .unwrap()
            .quirks()
            .is_empty()
    };
    let odd: Vec<_> = fixtures("trees")
        .into_iter()
        .filter(is_odd)
        .map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned())
        .collect();
    assert_eq!(
        odd,
        ["both-classes", "member-sets", "second-class", "two-bases"]
    );
}

#[test]
fn contributions_are_by_input_column_and_add_up_to_onnxruntimes_score() {
    let [model, rows, answers] = ["onnx", "csv", "jsonl"]
        .map(|extension| format!("tests/fixtures/trees/columns.{extension}"));
    let scores: Vec<_> = std::fs::read_to_string(answers)
        .unwrap()
        .lines()
        .map(|line| {
            line.parse::<Value>().unwrap()["output_probability"]["no"]
                .as_f64()
                .unwrap()
        })
        .collect();
    let explained = run(
        &["explain", &model, &rows, "--background", &rows, "--json"],
        b"",
    )
    .json_lines();
    assert_eq!(explained.len(), scores.len());
    for (row, score) in explained.iter().zip(&scores) {
        let bias = row["bias"][0].as_f64().unwrap();
        let shares = row["features"][0].as_array().unwrap();
        assert!((bias - scores.iter().sum::<f64>() / scores.len() as f64).abs() < 1e-6);
        assert!((bias + shares.iter().filter_map(Value::as_f64).sum::<f64>() - score).abs() < 1e-6);
        assert_eq!(
            row["scores"][0]["feature_names"],
            serde_json::json!(["age", "visits", "city"])
        );
    }
    let paths: String = explained
        .iter()
        .map(|row| row["paths"].to_string())
        .collect();
    assert!(
        paths.contains("age (scaled)") && paths.contains("\"city="),
        "{paths}"
    );
}

/// The model scales the ages, fills in those that are missing, and encodes the cities.
#[test]
fn each_step_of_a_path_is_true_of_the_row_as_it_was_typed() {
    let [model, rows] = ["onnx", "csv"].map(|end| format!("tests/fixtures/trees/columns.{end}"));
    let typed = std::fs::read_to_string(&rows).unwrap();
    let explained = run(&["explain", &model, &rows, "--json"], b"").json_lines();
    let mut kinds = std::collections::BTreeSet::new();
    for (line, explanation) in typed.lines().skip(1).zip(&explained) {
        let cells = Vec::from_iter(line.splitn(3, ',').map(|cell| cell.trim_matches('"')));
        let paths = explanation["paths"].as_array().unwrap().iter();
        for step in paths.flat_map(|path| path["steps"].as_array().unwrap()) {
            let text = step["text"].as_str().unwrap();
            let (name, rest) = text.split_once(' ').unwrap();
            let cell = cells[["age", "visits", "city"]
                .iter()
                .position(|&it| it == name)
                .unwrap()];
            let number = |text: &str| text.parse::<f32>().unwrap();
            let (kind, is_true) = match Vec::from_iter(rest.splitn(3, ' '))[..] {
                ["is", "missing,", _] => ("missing", cell.is_empty() || number(cell).is_nan()),
                ["is", "not", other] => ("not", cell != other),
                ["is", ..] => ("is", rest == format!("is {cell}")),
                [value, sign, bound] => {
                    let (value, bound) = (number(value), number(bound));
                    let signs = if value < bound {
                        "<≤"
                    } else if value > bound {
                        ">≥"
                    } else {
                        "≤≥"
                    };
                    ("number", value == number(cell) && signs.contains(sign))
                }
                _ => panic!("{text}"),
            };
            assert!(is_true, "{text} for {line}");
            kinds.insert(kind);
        }
    }
    assert_eq!(kinds.len(), 4, "{kinds:?}");
}

#[test]
fn a_label_that_looks_like_a_formula_stays_text_in_csv() {
    let out = run(
        &[
            "predict",
            "tests/fixtures/trees/columns.onnx",
            "tests/fixtures/trees/columns.csv",
        ],
        b"",
    )
    .out;
    assert!(out.contains("\n'=1+1,") && !out.contains("\n="), "{out}");
}

#[test]
fn rows_keep_their_order_on_any_number_of_threads() {
    let rows: String = (0..5000)
        .map(|row| format!("5,3,{},{}\n", row % 7, f64::from(row % 11) / 4.0))
        .collect();
    let [one, three] = ["1", "3"].map(|threads| {
        run(
            &["predict", "assets/iris.onnx", "-", "--threads", threads],
            rows.as_bytes(),
        )
        .out
    });
    assert_eq!(one.lines().count(), 5001);
    assert!(one == three);
}

#[test]
fn malformed_ensembles_and_unknown_operators_are_refused_by_name() {
    let error = |yes: &[i64], thresholds: &[f32], after: &str| {
        let lists = [
            ("nodes_treeids", &[0, 0, 0][..]),
            ("nodes_nodeids", &[0, 1, 2]),
            ("nodes_featureids", &[0, 0, 0]),
            ("nodes_falsenodeids", &[2, 2, 0]),
            ("nodes_truenodeids", yes),
        ];
        let tree = lists.iter().fold(
            node("ai.onnx.ml:TreeEnsembleRegressor x > t").named("trees"),
            |tree, (name, list)| tree.with(name, ints(list)),
        );
        let tree = tree
            .with(
                "nodes_modes",
                new().each(9, ["BRANCH_LT", "BRANCH_LT", "LEAF"]),
            )
            .with("nodes_values", floats(thresholds))
            .with("n_targets", int(1));
        Predictor::new(&load(graph(
            &["x=n,1"],
            [tree, node(&format!("{after} t > y"))],
            &["y"],
        )))
        .err()
        .map(|error| error.to_string())
    };
    assert_eq!(error(&[1, 2, 0], &[0.0; 3], "Neg"), None);
    assert_eq!(
        error(&[1, 0, 0], &[0.0; 3], "Neg").unwrap(),
        "node trees: tree 0 has a cycle through node 1"
    );
    assert!(
        error(&[1, 7, 0], &[0.0; 3], "Neg")
            .unwrap()
            .contains("missing node 7")
    );
    assert!(
        error(&[1, 2, 0], &[0.0; 2], "Neg")
            .unwrap()
            .contains("nodes_values has 2 items")
    );
    assert!(
        error(&[1, 2, 0], &[0.0; 3], "Det")
            .unwrap()
            .contains("operator Det")
    );
}

/// Long files take another way through the reader once their first rows have shown their form.
#[test]
fn quotes_blank_lines_and_line_ends_change_nothing_deep_in_a_file() {
    let cells = |row: i32| [5, 3, row % 7, row % 3].map(|number| format!("{number}.5"));
    let predict = |text: &str| run(&["predict", "assets/iris.onnx", "-"], text.as_bytes());
    let plain: String = (0..900).map(|row| cells(row).join(",") + "\n").collect();
    let mixed: String = (0..900)
        .map(|row| match row % 5 {
            0 => format!("\"{}\"\n", cells(row).join("\",\"")),
            1 => cells(row).join(",") + "\r\n",
            2 => cells(row).join(", ") + "\n\n",
            _ => cells(row).join(",") + "\n",
        })
        .collect();
    let expected = predict(&plain).out;
    assert_eq!(expected.lines().count(), 901);
    assert!(predict(&mixed).out == expected);
    for bad in ["5,3,2x,1", "5,3,2", "5,3,2,1,7"] {
        let error = predict(&format!("{mixed}{bad}\n{plain}")).err;
        assert!(error.contains("line 1081"), "{error}");
    }
}
