//! Walking, searching, axes and predictions.

mod changing;
mod data_safety;
mod drawing;
mod driver;
mod folding;
mod hostile;
mod outline;
mod running;
mod usability;

use crossterm::event::{MouseButton, MouseEventKind};
use insta::assert_snapshot;
use ratatui::layout::Size;

use super::runtime::{Event, Input};
use super::shell::keymap;
use driver::{Driver, key, options};

const TAGGER: &str = "assets/tagger.onnx";
const ENCODER: &str = "assets/encoder.onnx";
const IRIS: &str = "assets/iris.onnx";
const COLUMNS: &str = "tests/fixtures/trees/columns.onnx";
const CONTROL: &str = "tests/fixtures/shapes/control.onnx";

#[test]
fn first_screen() {
    assert_snapshot!(Driver::open(TAGGER, 80, 24).screen());
}

#[test]
fn search_then_edit_axes() {
    let mut driver = Driver::open(TAGGER, 110, 26);
    assert_snapshot!(
        "search",
        driver
            .press("/layconv")
            .screen()
            .lines()
            .take(6)
            .collect::<Vec<_>>()
            .join("\n")
    );
    assert_snapshot!(
        "edited_axes",
        driver.press("{Down}{Enter}a7{Down}131").screen()
    );
    driver
        .press("*")
        .shows("! expected a number or a name")
        .shows("f32 7x8x66");
    driver
        .press("{Backspace}+")
        .shows("[132")
        .press("{Ctrl-u}")
        .shows("[7, 8, (length + 1) // 2]");
    driver
        .press("512-2")
        .shows("[512-2")
        .shows("f32 7x8x255")
        .press("{Ctrl-u}");
    driver.press("{Down}2x9").shows("f32 2x8x5");
}

#[test]
fn conflict() {
    assert_snapshot!(Driver::open(TAGGER, 110, 26).press("a{Down}600!").screen());
}

#[test]
fn jumps_cross_subgraph_borders_and_can_be_retraced() {
    let mut driver = Driver::open(TAGGER, 110, 26);
    let mut after = |keys| driver.press(keys).selected();
    assert_eq!(
        [after("/smooth/Loop{Enter}<"), after("["), after("]")],
        ["/head/MatMul", "/smooth/Loop", "/head/MatMul"]
    );
    assert_eq!(
        [after("/ReduceMean{Enter}>"), after(">"), after(">")],
        ["/smooth/Mean", "blended", "/smooth/Loop"]
    );
    assert_eq!(after("{Tab}j{Enter}"), "/smooth/Constant");
    assert_eq!(
        driver.press("y").copied.as_deref(),
        Some("/smooth/Constant")
    );
}

#[test]
fn a_function_shows_the_shapes_of_the_call_that_opened_it() {
    let mut driver = Driver::open(CONTROL, 110, 30);
    driver
        .press("/local.Twice_1{Enter}{Enter}")
        .shows("call 2 of 2")
        .shows("f32 [2*s, 2*b]")
        .press("c")
        .shows("call 1 of 2");
}

#[test]
fn values_tab_help_and_mouse() {
    let mut driver = Driver::open(TAGGER, 100, 24);
    let click = MouseEventKind::Down(MouseButton::Left);
    assert_eq!(
        driver
            .mouse(click, 10, 6)
            .mouse(click, 10, 6)
            .mouse(MouseEventKind::ScrollDown, 10, 6)
            .press("k")
            .selected(),
        "/embed/Add"
    );
    driver
        .mouse(click, 64, 0)
        .shows("Values (")
        .press("/blended{Enter}{Enter}");
    assert_eq!(driver.selected(), "/smooth/Mean");
    driver
        .press("?")
        .shows("Switch between the outline")
        .press("{Esc}p")
        .shows("no tree ensemble")
        .press("{Esc}{Esc}");
    assert!(!driver.quit && driver.press("q").quit);
}

#[test]
fn keys_typed_while_loading_are_kept() {
    let mut driver = Driver::new(options(TAGGER), 80, 24);
    driver
        .shows("loading")
        .press("/Slice{Enter}a3")
        .start()
        .shows("[3");
    assert_eq!(driver.selected(), "/embed/Slice");
    assert!(Driver::new(options(TAGGER), 80, 24).press("q").quit);
}

#[test]
fn a_threshold_that_is_cut_shows_it() {
    let mut driver = Driver::open(IRIS, 27, 24);
    driver
        .press("p{Ctrl-o}assets/iris.csv{Enter}{Shift-Tab}")
        .shows("petal width 0.2 ≤ 0.…");
    driver
        .send(Event::Resize(Size::new(60, 24)))
        .shows("petal width 0.2 ≤ 0.75");
}

#[test]
fn a_forest_opens_on_its_trees_and_a_network_has_no_tab_for_them() {
    let mut forest = Driver::open(IRIS, 100, 24);
    forest.shows("Inputs").shows("10 trees, 70 leaves");
    assert!(
        !forest
            .press("1")
            .shows("ZipMap")
            .screen()
            .contains("params")
    );
    let mut network = Driver::open(TAGGER, 100, 24);
    assert!(!network.screen().contains("Predict"));
    network.press("5").shows("has no tree ensemble");
}

#[test]
fn the_help_starts_with_the_keys_of_the_pane_in_use() {
    let mut driver = Driver::open(TAGGER, 100, 40);
    let first_title = |screen: String| screen.lines().nth(2).unwrap().to_owned();
    assert!(first_title(driver.press("a{F1}").screen()).contains("Axes and overrides"));
    driver
        .press("{Esc}{Esc}?")
        .shows("The row reads from the lines");
}

#[test]
fn prediction_with_rows() {
    let mut driver = Driver::open(IRIS, 130, 30);
    assert_snapshot!(
        "prediction",
        driver
            .press("p{Ctrl-o}assets/iris.csv{Enter}{Ctrl-p}{Down}{Down}")
            .screen()
    );
    driver.press("{Shift-Tab}{Enter}");
    assert_snapshot!(
        "whole_tree",
        driver.send(Event::Resize(Size::new(70, 16))).screen()
    );
}

#[test]
fn stepping_to_the_flip_changes_the_label() {
    let mut driver = Driver::open(IRIS, 130, 30);
    driver
        .press("p")
        .paste("5\t2\t4.9\t1\n")
        .press("{Down}{Down}")
        .shows("output_label   versicolor")
        .shows("flips to virginica above 4.95");
    driver
        .press("4.95")
        .shows("output_label   versicolor")
        .press("{Shift-Right}")
        .shows("output_label   virginica");
    driver
        .press("x")
        .shows("! \"x\" is not a number")
        .shows("Result for the last valid inputs");
}

#[test]
fn a_pipeline_offers_categories_and_thresholds_in_the_columns_own_units() {
    let mut driver = Driver::open(COLUMNS, 130, 30);
    driver
        .press("p45{Ctrl-t}30")
        .shows("pinned row: ")
        .press("{Down}{Down}")
        .shows("pick from Oslo, São Paulo, a, b")
        .press("{Right}")
        .shows("[São Paulo");
    let predictor = driver.session().predictor().unwrap().as_ref().unwrap();
    assert!(
        predictor.cuts(0).len() > 3
            && predictor
                .cuts(0)
                .iter()
                .all(|cut| (10.0..70.0).contains(&cut.below))
    );
}

#[test]
fn weights_tab() {
    let mut driver = Driver::open(TAGGER, 100, 24);
    assert_snapshot!(driver.press("3/layer0weight{Enter}+l").screen());
    driver.press("s").shows("by name").press("{Enter}");
    assert_eq!(driver.selected(), "encoder.layer.0.weight");
}

#[test]
fn the_problems_tab_jumps_to_the_node_and_marks_folded_scopes() {
    let mut driver = Driver::open(TAGGER, 100, 24);
    driver
        .press("4")
        .shows("no problems")
        .press("a{Down}600{Esc}")
        .shows("!*○ ▸ embed")
        .press("4")
        .shows("1 error")
        .press("{Enter}");
    assert_eq!(driver.selected(), "/embed/Add");
}

#[test]
fn a_long_problem_can_be_scrolled_and_enlarged() {
    let mut driver = Driver::open(TAGGER, 24, 14);
    driver.press("a{Down}600{Esc}4");
    let has_end = |driver: &mut Driver, keys| driver.press(keys).screen().contains("most 512.");
    assert_eq!(
        ["", "{Tab}G", "g"].map(|keys| has_end(&mut driver, keys)),
        [false, true, false]
    );
    assert!(
        !driver
            .press("z")
            .shows("/embed/Add")
            .screen()
            .contains("1 error")
    );
    assert_eq!(driver.press("{Enter}").selected(), "/embed/Add");
}

#[test]
fn neighbours_show_a_skip_connection_and_cost_follows_the_axes() {
    let mut driver = Driver::open(TAGGER, 120, 30);
    assert_snapshot!(
        "neighbours",
        driver.press("/layer1add{Enter}a2{Down}20{Esc}e").screen()
    );
    assert_eq!(driver.press("j{Enter}j{Enter}").selected(), "/head/MatMul");
    driver.press("{Esc}{Tab}G").shows("MACs 800");
}

#[test]
fn random_input_never_panics() {
    let names: Vec<_> = keymap::tables()
        .into_iter()
        .flat_map(|table| table.bindings)
        .flat_map(|binding| binding.keys)
        .map(|&(name, _)| name)
        .chain(["0", "7", "x", "编", "Backspace"])
        .collect();
    let mut rng = fastrand::Rng::with_seed(9);
    let rounds =
        std::env::var("ONNXTUI_DAMAGE_ROUNDS").map_or(500, |rounds| rounds.parse().unwrap());
    for path in [
        TAGGER,
        ENCODER,
        IRIS,
        COLUMNS,
        CONTROL,
        "tests/fixtures/trees/adaboost.onnx",
    ] {
        let other = (path == CONTROL).then_some(TAGGER.as_ref());
        let mut driver = Driver::open_with(path.as_ref(), other, 80, 24);
        driver.writes_nothing = true;
        for _ in 0..rounds {
            match rng.u8(..20) {
                0 => driver.send(Event::Resize(if rng.bool() {
                    Size::new(rng.u16(1..130), rng.u16(1..40))
                } else {
                    Size::new(rng.u16(1..9), rng.u16(1..9))
                })),
                1 => driver.paste(["1,2,3,4", "\u{1b}[2J", "1e38", "-inf", "a\nb"][rng.usize(..5)]),
                2 => driver.mouse(
                    MouseEventKind::Down(MouseButton::Left),
                    rng.u16(..90),
                    rng.u16(..30),
                ),
                5 => driver.mouse(
                    MouseEventKind::Drag(MouseButton::Left),
                    rng.u16(..90),
                    rng.u16(..30),
                ),
                6 if rng.u8(..4) == 0 => driver.press("{Esc}{Esc}1v"),
                4 if rng.u8(..8) == 0 => driver.file_changed(),
                3 => driver.mouse(MouseEventKind::ScrollDown, rng.u16(..90), rng.u16(..30)),
                _ => driver.send(Event::Input(Input::Key(key(
                    names[rng.usize(..names.len())]
                )))),
            };
            driver.screen();
        }
    }
}
