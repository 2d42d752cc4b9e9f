//! Edits, writing, comparing and reloading.

use insta::assert_snapshot;

use super::{CONTROL, Driver, IRIS, TAGGER};
use crate::{Edit, Loader, SaveOptions};

#[test]
fn an_edit_shows_at_once_and_can_be_undone() {
    let mut driver = Driver::open(TAGGER, 100, 26);
    driver
        .press("a2{Down}20{Esc}/layer0conv{Enter}")
        .shows("f32 2x10x5");
    assert_snapshot!(
        "form",
        driver
            .press("i{Down}{Down}{Down}{Down}{Down}{Down}{Down}x{Enter}")
            .screen()
    );
    driver
        .press("{Backspace}4{Enter}")
        .shows("f32 2x5x5")
        .shows("1 edit, unsaved");
    assert_eq!(driver.selected(), "/encoder/layer.0/conv/Conv");
    assert_snapshot!("edits_diff", driver.press("6G").screen());
    driver
        .press("u")
        .shows("f32 2x10x5")
        .press("U")
        .shows("f32 2x5x5");
}

#[test]
fn quitting_with_edits_asks_and_overwriting_asks() {
    let mut driver = Driver::open(TAGGER, 120, 30);
    std::fs::write(driver.file("model.edited.onnx"), "old").unwrap();
    driver
        .press("/layer0relu{Enter}iTanh{Enter}q")
        .shows("not saved")
        .press("n{Ctrl-c}w{Enter}")
        .shows("overwrites");
    assert!(!driver.quit && driver.press("{Enter}").quit);
    let saved = Loader::new()
        .load_path(driver.file("model.edited.onnx"))
        .unwrap();
    assert_eq!(
        saved
            .main_graph()
            .nodes()
            .filter(|node| node.op_type() == "Tanh")
            .count(),
        1
    );
}

#[test]
fn a_scope_is_extracted_with_what_it_reads_and_returns() {
    let mut driver = Driver::open(TAGGER, 120, 30);
    driver
        .press("/layer1add{Enter}hX")
        .shows("Extract encoder/layer.1 ")
        .press("{Enter}")
        .shows("wrote");
    let part = Loader::new()
        .load_path(driver.file("model.part.onnx"))
        .unwrap();
    let graph = part.main_graph();
    assert_eq!(
        graph.nodes().map(|node| node.op_type()).collect::<Vec<_>>(),
        ["Conv", "Relu", "Add"]
    );
    assert_eq!(
        (
            graph.inputs().count(),
            graph.outputs().len(),
            graph.initializers().len()
        ),
        (1, 1, 2)
    );
}

#[test]
fn a_reload_keeps_the_place_and_a_half_written_file_keeps_the_model() {
    let mut driver = Driver::open(TAGGER, 120, 30);
    let path = driver.file("model.onnx");
    let before = driver.press("a7{Esc}/layer1relu{Enter}").screen();
    let whole = std::fs::read(TAGGER).unwrap();
    for len in [0, whole.len() / 2] {
        std::fs::write(&path, &whole[..len]).unwrap();
        driver
            .file_changed()
            .shows("Showing the last good model")
            .shows("act/Relu");
    }
    assert!(
        !driver
            .press("4")
            .shows("unchecked-weights")
            .screen()
            .contains("unreadable")
    );
    driver.press("1");
    std::fs::write(&path, &whole).unwrap();
    let after = driver.file_changed().shows("reloaded").screen();
    let tree = |screen: &str| {
        screen
            .lines()
            .take(28)
            .map(|line| line.chars().skip(3).take(66).collect())
            .collect::<Vec<String>>()
    };
    assert_eq!(tree(&after), tree(&before));

    let model = Loader::new().load_path(TAGGER).unwrap();
    let mut editor = model.edit().unwrap();
    editor
        .apply(Edit::rename(model.main_graph().id(), "tags", "labels"))
        .unwrap();
    editor
        .model()
        .unwrap()
        .save(&path, &SaveOptions::new().overwrite(true))
        .unwrap();
    driver
        .press("iTanh{Enter}")
        .file_changed()
        .shows("1 edit, unsaved")
        .shows("Tanh")
        .press("G")
        .shows("labels");

    std::fs::remove_file(&path).unwrap();
    driver
        .press("R{Enter}")
        .shows("last good model")
        .shows("1 edit, unsaved");

    std::fs::copy(IRIS, &path).unwrap();
    driver
        .file_changed()
        .shows("C copies your edits")
        .press("C");
    let command = driver.copied.clone().unwrap();
    assert!(command.starts_with("onnxtui save "), "{command}");
    assert!(
        command.ends_with("--set-op /encoder/layer.1/act/Relu Tanh -o edited.onnx"),
        "{command}"
    );
    assert!(
        !driver
            .press("Rd")
            .shows("sepal_length")
            .screen()
            .contains("edit,")
    );
}

#[test]
fn a_reload_keeps_typed_inputs() {
    let mut driver = Driver::open(IRIS, 120, 30);
    driver
        .press("p{Ctrl-o}assets/iris.csv{Enter}{Ctrl-n}{Down}{Down}6.66")
        .file_changed();
    driver.shows("reloaded").shows("[6.66").shows("row 2/15");
    driver
        .press("{Ctrl-t}")
        .shows("pinned row")
        .file_changed()
        .shows("pinned row");
}

#[test]
fn two_models_open_on_their_diff_and_can_be_swapped() {
    let mut driver = Driver::open_with(TAGGER.as_ref(), Some(IRIS.as_ref()), 100, 40);
    driver
        .shows("tagger.onnx → iris.onnx")
        .press("s")
        .shows("iris.onnx → tagger.onnx");
    driver.press("1").shows("ZipMap");
}

#[test]
fn the_cursor_stays_on_a_node_whose_label_an_edit_changes() {
    let mut driver = Driver::open(CONTROL, 120, 30);
    // With the first call gone, the second takes its label.
    driver.press("/local.Twice{Enter}iIdentity{Enter}");
    assert_eq!(driver.selected(), "Identity");
    driver.press("j");
    assert_eq!(driver.selected(), "local.Twice");
    assert_eq!(driver.press("u").selected(), "local.Twice_1");
}

const BROKEN: &str = r#"<ir_version: 10, opset_import: ["" : 17]>
g (float[2,3] x, int16[2,3] n) => (float[2,3] y, int16[2,3] m) {
  [first] a = Softmax <axis: float = 1.0> (x)
  [second] y = Softmax <axis: float = 1.0> (a)
  [sign] m = Relu(n)
}"#;

pub fn open_broken() -> (Driver, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("broken.onnxtxt");
    std::fs::write(&path, BROKEN).unwrap();
    (Driver::open_with(&path, None, 80, 24), folder)
}

#[test]
fn like_problems_are_one_row_and_one_key_fixes_them() {
    let (mut driver, _folder) = open_broken();
    assert_snapshot!("like_problems", driver.press("4tl").screen());
    driver
        .press("f")
        .shows("1 error for onnxruntime-cpu")
        .press("t")
        .shows("no problems");
}

#[test]
fn the_whole_model_is_converted_from_a_form_and_that_is_undone() {
    let mut driver = Driver::open(TAGGER, 80, 24);
    assert_snapshot!("retarget_form", driver.press("O").screen());
    driver
        .press("{Down}11{Enter}")
        .shows("converted opset 17 to 11");
    driver.press("u").shows("undone");
}

#[test]
fn one_key_mends_every_node_that_pins_the_batch() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("baked.onnxtxt");
    let text = r#"<ir_version: 8, opset_import: ["": 17]> g (float[n,4,6] x) => (float[?,?,?] y, float[?,?] z)
        <int64[3] s = {1,2,-1}, int64[2] t = {1,24}> { y = Reshape(x, s)  z = Reshape(x, t) }"#;
    std::fs::write(&path, text).unwrap();
    let mut driver = Driver::open_with(&path, None, 80, 24);
    driver
        .press("4")
        .shows("2 warnings")
        .press("f")
        .shows("no problems");
}

#[test]
fn an_edit_that_makes_the_model_invalid_is_named_at_once() {
    let mut driver = Driver::open(TAGGER, 120, 30);
    driver
        .press("/layer0relu{Enter}iNot{Enter}")
        .shows("now invalid: Not's input X cannot be float32");
}

#[test]
fn a_node_is_removed_and_comes_back() {
    let mut driver = Driver::open(TAGGER, 100, 26);
    let nodes = |driver: &Driver| driver.session().model().node_id_count();
    let before = nodes(&driver);
    driver.press("/layer0relu{Enter}x").shows("1 edit, unsaved");
    assert_eq!(nodes(&driver), before - 1);
    let command = driver.session().command_line().unwrap();
    assert!(
        command.contains("--remove /encoder/layer.0/act/Relu"),
        "{command}"
    );
    driver.press("6").shows("1 Relu removed").press("u");
    assert_eq!(nodes(&driver), before);
}

#[test]
fn simplifying_shows_its_diff_and_can_be_undone() {
    let mut driver = Driver::open("assets/encoder.onnx", 80, 24);
    let before = driver.session().model().node_id_count();
    assert_snapshot!(driver.press("a2{Esc}S").screen());
    assert!(
        driver
            .session()
            .command_line()
            .unwrap()
            .contains("--axis 'batch_size=2' --simplify")
    );
    driver.press("u");
    assert_eq!(driver.session().model().node_id_count(), before);
}

#[test]
fn the_form_retypes_and_binds_an_input() {
    let mut driver = Driver::open(TAGGER, 100, 26);
    driver
        .press("g{Down}i{Down}int33{Enter}")
        .shows("is no element type");
    driver
        .press("{Backspace}2{Enter}")
        .shows("i32 [batch, length]");
    driver
        .press("{Down}i{Down}{Down}true{Enter}")
        .shows("inputs (1)");
}

#[test]
fn a_conversion_stands_beside_the_model_until_it_is_saved() {
    let mut driver = Driver::open(TAGGER, 80, 24);
    assert_snapshot!(driver.press("F").screen());
    driver.press("jj{Enter}").shows("real samples");
    driver.press("kk{Enter}").shows("6 Diff");
    driver.press("/layer.0/conv/Conv{Enter}f");
    assert_eq!(
        driver.session().converting().unsaved().unwrap().keep.len(),
        1
    );
    driver.press("q").shows("The converted model is not saved");
    driver
        .press("nw")
        .shows("Save the model in float16 as")
        .press("{Enter}");
    let saved = crate::Loader::new()
        .load_path(driver.file("model.float16.onnx"))
        .unwrap();
    let dtypes = ["0", "1"].map(|layer| {
        let conv = saved.nodes_labelled(&format!("/encoder/layer.{layer}/conv/Conv"))[0];
        conv.input_at(1)
            .unwrap()
            .tensor()
            .unwrap()
            .dtype()
            .unwrap()
            .name()
    });
    assert_eq!(dtypes, ["float32", "float16"]);
    assert!(!driver.session().has_unsaved());
}
