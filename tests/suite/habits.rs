//! Rows as numpy, R and spreadsheets write them, and trees that are used in unusual ways.

use crate::support::onnx::{Message, floats, graph, int, ints, model, new, node};
use crate::support::{Ran, run};

fn predict(model: &str, rows: &str) -> Ran {
    run(&["predict", model, "-"], rows.as_bytes())
}

const IRIS: &str = "assets/iris.onnx";

#[test]
fn each_writer_gives_the_clean_files_result() {
    let clean = predict(IRIS, "5.1,3.5,1.4,0.2\n6.7,3.0,5.2,2.3\n").out;
    for rows in [
        "# by hand\n# sepal_width sepal_length petal_length petal_width\n3.5 5.1 1.4 0.2\n3.0 6.7 \
         5.2 2.3\n",
        "# a,b,c,d\n5.1 3.5 1.4 0.2\n6.7 3.0 5.2 2.3\n",
        "\"a\" \"b\" \"c\" \"d\"\n\"7\" 5.1 3.5 1.4 0.2\n\"3\" 6.7 3.0 5.2 2.3\n",
        "a\tb\tc\td\n1\t5.1\t3.5\t1.4\t0.2\n2\t6.7\t3.0\t5.2\t2.3\n",
        "  5.1   3.5  1.4  0.2\n 6.70   3.0  5.2  2.3 \n",
    ] {
        let ran = predict(IRIS, rows);
        assert_eq!(ran.out, clean, "{rows}: {}", ran.err);
    }
}

#[test]
fn nothing_is_dropped_or_guessed_without_a_word() {
    let late_comma = "1.250\t1\t1\t1\n".repeat(250) + "1.250,5\t1\t1\t1\n";
    for (rows, word) in [
        ("NA,#VALUE!,NA,NA\n1,2,3,4\n", "line 1, column 2"),
        (".,.,.,.\n1,2,3,4\n", "line 1, column 1"),
        ("oops,,,\n1,2,3,4\n", "line 1: this is taken for a title"),
        ("# 1,2,3,4\n1,2,3,4\n", "line 1: a line that starts with #"),
        ("# made by hand\n1,2,3,4\n1,2,3,x\n", "line 3, column 4"),
        (&late_comma, "line 251: 1.250,5 has a decimal comma"),
    ] {
        let said = predict(IRIS, rows).err;
        assert!(said.contains(word), "{word}: {said}");
    }
}

#[test]
fn the_only_column_may_have_blank_lines_and_the_width_may_be_open() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    for (input, rows, word) in [
        ("x=n,1", "x\r\n0.1\r\n\r\n0.9\r\n", "line 3: blank lines"),
        (
            "x=n,width",
            "id,a\n7,0.1\n",
            "its trees read the first 1 (id)",
        ),
    ] {
        std::fs::write(&path, model(graph(&[input], [stump("x > y")], &["y"])).0).unwrap();
        let said = predict(path.to_str().unwrap(), rows).err;
        assert!(said.contains(word), "{word}: {said}");
    }
}

/// Its leaves hold 1 and 2.
fn stump(ports: &str) -> Message {
    let modes = new().each(9, ["BRANCH_LEQ", "LEAF", "LEAF"]).int(20, 8);
    node(&format!("ai.onnx.ml:TreeEnsembleRegressor {ports}"))
        .with("n_targets", int(1))
        .with("nodes_treeids", ints(&[0, 0, 0]))
        .with("nodes_nodeids", ints(&[0, 1, 2]))
        .with("nodes_featureids", ints(&[0, 0, 0]))
        .with("nodes_modes", modes)
        .with("nodes_values", floats(&[0.5, 0.0, 0.0]))
        .with("nodes_truenodeids", ints(&[1, 0, 0]))
        .with("nodes_falsenodeids", ints(&[2, 0, 0]))
        .with("target_treeids", ints(&[0, 0]))
        .with("target_nodeids", ints(&[1, 2]))
        .with("target_ids", ints(&[0, 0]))
        .with("target_weights", floats(&[1.0, 2.0]))
}

#[test]
fn leaves_that_hold_their_own_numbers_are_no_scores() {
    let depths = node("ai.onnx.ml:LabelEncoder number > depth")
        .with("keys_int64s", ints(&[1, 2]))
        .with("values_floats", floats(&[4.0, 1.5]));
    let nodes = [
        stump("x > leaf"),
        node("Cast leaf > number").with("to", int(7)),
        depths,
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    std::fs::write(&path, model(graph(&["x=n,1"], nodes, &["depth"])).0).unwrap();
    let ran = run(
        &[
            "explain",
            path.to_str().unwrap(),
            "--row",
            "1",
            "--background",
            "-",
            "--json",
        ],
        b"0\n1\n",
    );
    assert_eq!(ran.json()["outputs"]["depth"][0], 1.5);
    assert_eq!(ran.json()["features"], serde_json::json!([]));
    assert!(ran.err.contains("no contributions"));
}
