//! CSV as people save it.

use crate::support::{Ran, run};

const CLEAN: &str = "age,visits,city\n41.5,3,Oslo\nnan,7,\"a, b\"\n28.25,0,São Paulo\n";

fn predict(model: &str, rows: &[u8]) -> Ran {
    run(
        &[
            "predict",
            &format!("tests/fixtures/trees/{model}.onnx"),
            "-",
            "--json",
        ],
        rows,
    )
}

#[test]
fn named_columns_give_the_same_result_however_they_are_saved() {
    let expected = predict("columns", CLEAN.as_bytes()).json_lines();
    assert_eq!(expected.len(), 3);
    let utf16: Vec<_> = format!("\u{feff}{CLEAN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(predict("columns", &utf16).json_lines(), expected);
    for rows in [
        "\u{feff}age;visits;city\r\n41,5;3;Oslo\r\n;7;a, b\r\n28,25;0;São Paulo\r\n;;\r\n",
        "City\tnote\tAGE (years)\tvisits\nOslo\tx\t41.5\t3\na, b\ty\tNA\t7.0\nSão \
         Paulo\t\t28.25\t0",
        "Visits in May\n\n,age,visits,city\n0, 41.5 , 3, Oslo\n\n1,,7,\"a, b\"\n2,\"28.25\",0,São \
         Paulo\n\n",
        "41.5,3,Oslo\rnan,7,\"a, b\"\r28.25,0,São Paulo\r",
    ] {
        assert_eq!(
            predict("columns", rows.as_bytes()).json_lines(),
            expected,
            "{rows:?}"
        );
    }
}

#[test]
fn columns_by_position_give_the_same_result_however_they_are_saved() {
    let expected = predict("xgboost", b"0.5,-1.25,2\nnan,nan,nan\n-1.5,0.25,nan\n").json_lines();
    assert_eq!(expected.len(), 3);
    for rows in [
        "a,b,c\n0.5,-1.25,2\n,,\n-1.5,0.25,\n",
        ",0,1,2\n0,0.5,-1.25,2\n1,,,\n2,-1.5,0.25,\n",
        "Report;;\nf1;f2;f3\n0,5;-1,25;2\nNA;NA;NA\n-1,5;0,25;NA\n",
        "5e-1 -1.25 2\nnan nan nan\n-1.5 0.25 nan\n",
    ] {
        assert_eq!(
            predict("xgboost", rows.as_bytes()).json_lines(),
            expected,
            "{rows:?}"
        );
    }
    let typed = run(
        &[
            "predict",
            "tests/fixtures/trees/xgboost.onnx",
            "--json",
            "--row",
            "[0.5, -1.25, 2]",
            "--row",
            ",,",
            "--row",
            "-1.5,0.25,",
        ],
        b"",
    );
    assert_eq!(typed.json_lines(), expected);
}

#[test]
fn what_is_wrong_or_ambiguous_is_refused_with_its_place() {
    for (model, rows, message) in [
        (
            "xgboost",
            "1,2,3\r\n\r\n\r\n1,x,3\r\n",
            "line 4, column 2 (X[1]): \"x\" is not a number",
        ),
        ("xgboost", "1,2o,3\n1,2,3\n", "line 1, column 2"),
        (
            "xgboost",
            "1,2,3\n1,2\n",
            "line 2: found 2 values, but expected 3",
        ),
        (
            "xgboost",
            "a,b,c,label\n1,2,3,4\n",
            "line 1: the header has 4 columns",
        ),
        (
            "xgboost",
            "1,234;2;3\n",
            "line 1, column 1 (X[0]): \"1,234\" is ambiguous",
        ),
        (
            "xgboost",
            "0,1,2\n3,4,5\n",
            "line 1: this may be a header or a row",
        ),
        ("xgboost", "1,2,3\r\r\r1,x,3\r", "line 4, column 2"),
        (
            "xgboost",
            "a,b,c\n#DIV/0!,-,yes\n1,2,3\n",
            "line 2, column 1",
        ),
        (
            "columns",
            "age;visits;city\n4.135;2;Oslo\n",
            "\"4.135\" is ambiguous",
        ),
        (
            "columns",
            "age,visits,city\n1,2,\"Oslo\n3,4,Oslo\n",
            "line 2: a quote is never closed",
        ),
        (
            "columns",
            "age,visits,city,id\n2,Oslo,7\n",
            "line 2: found 3 values, but expected 4",
        ),
        (
            "columns",
            "visits,years,city\n1,2,Oslo\n",
            "line 1: the header has no column for age",
        ),
        (
            "columns",
            "age,visits,city\n1,2.5,Oslo\n",
            "line 2, column 2 (visits): \"2.5\" is not a whole number",
        ),
    ] {
        let ran = predict(model, rows.as_bytes());
        assert!(
            ran.code == 2 && ran.err.contains(message),
            "{rows:?}: {}",
            ran.err
        );
    }
}

#[test]
fn what_was_assumed_is_noted() {
    let ran = predict("columns", b"a,b,c\n1,2,oslo\n");
    assert_eq!(ran.json_lines().len(), 1);
    assert!(
        ran.err.contains("taken in order")
            && ran
                .err
                .contains("line 2, column 3 (city): \"oslo\" is not a category"),
        "{}",
        ran.err
    );
}

#[test]
fn another_encoding_is_refused_where_it_matters() {
    let ran = predict(
        "columns",
        b"age,visits,city,caf\xe9\n1,2,Oslo,\xe9\n1,2,S\xe3o Paulo,\n",
    );
    assert_eq!(ran.out.lines().count(), 1);
    let message = "line 3, column 3 (city): the text is not UTF-8";
    assert!(ran.code == 2 && ran.err.contains(message), "{}", ran.err);
}

#[test]
fn a_typed_row_gets_the_note_on_an_unknown_category() {
    let model = "tests/fixtures/trees/columns.onnx";
    let ran = run(&["predict", model, "--row", "1,2,oslo"], b"");
    assert!(
        ran.code == 0
            && ran
                .err
                .contains("column 3 (city): \"oslo\" is not a category"),
        "{}",
        ran.err
    );
}
