//! The drawing: moving in it, opening scopes, the mouse, and its marks.

use crossterm::event::{MouseButton, MouseEventKind};
use insta::assert_snapshot;

use super::{Driver, ENCODER, TAGGER};

const PRESS: MouseEventKind = MouseEventKind::Down(MouseButton::Left);

/// The column and the row where `text` first stands.
fn place(driver: &Driver, text: &str) -> (u16, u16) {
    let screen = driver.screen();
    let found = screen
        .lines()
        .zip(0..)
        .find_map(|(line, row)| Some((line[..line.find(text)?].chars().count() as u16, row)));
    found.unwrap_or_else(|| panic!("no {text:?} in\n{screen}"))
}

#[test]
fn a_layer_is_drawn_with_its_residual_connections() {
    assert_snapshot!(Driver::open(ENCODER, 80, 44).press("v").screen());
}

#[test]
fn both_views_share_the_selection_and_the_arrows_follow_edges() {
    let mut driver = Driver::open(ENCODER, 120, 40);
    let after = |keys| driver.press(keys).selected();
    assert_eq!(
        [
            "/layers.2/attention/Div{Enter}v",
            "{Down}",
            "j",
            "k{Up}k",
            "v",
            "vG",
            "g"
        ]
        .map(after),
        [
            "/layers.2/attention/Div",
            "/layers.2/attention/Softmax",
            "/layers.2/attention/MatMul_1",
            "/layers.2/attention/MatMul",
            "/layers.2/attention/MatMul",
            "tags",
            "tokens"
        ]
    );
}

#[test]
fn a_scope_opens_and_closes_where_it_stands() {
    let mut driver = Driver::open(ENCODER, 170, 30);
    driver.press("=/layers.3/norm1{Enter}vj");
    let closed = place(&driver, "▸ attention");
    assert_eq!(
        place(driver.press("{Enter}").shows("query"), "▾ attention"),
        closed
    );
    assert_eq!(place(driver.press("jj-"), "▸ attention").1, closed.1);
}

#[test]
fn the_mouse_selects_opens_and_pans() {
    let mut driver = Driver::open(ENCODER, 80, 44);
    let (x, y) = place(driver.press("v"), "Add");
    assert_eq!(driver.mouse(PRESS, x, y).selected(), "/layers.0/Add");

    let (x, y) = place(&driver, "▸ attention");
    driver
        .mouse(PRESS, x, y)
        .mouse(PRESS, x, y)
        .shows("▾ attention");
    let (x, y) = place(&driver, "▾ attention");
    driver
        .mouse(PRESS, 1, 20)
        .mouse(MouseEventKind::Drag(MouseButton::Left), 1, 16);
    assert_eq!(place(&driver, "▾ attention"), (x, y - 4));
    assert_eq!(
        place(driver.mouse(MouseEventKind::ScrollUp, 1, 20), "▾ attention"),
        (x, y - 1)
    );

    // The foot of the minimap.
    let foot = driver
        .screen()
        .lines()
        .collect::<Vec<_>>()
        .iter()
        .rposition(|line| line.contains('╎'))
        .unwrap();
    driver.mouse(PRESS, 75, foot as u16).shows(" tags");
}

#[test]
fn shapes_problems_and_edits_show_on_the_boxes() {
    let mut driver = Driver::open(TAGGER, 120, 60);
    driver.press("va7{Down}20{Esc}").shows("│ 7×20×8");
    driver.press("a{Down}600!").shows("!Add");
    assert_eq!(driver.selected(), "/embed/Add");
    driver
        .press("/layer1relu{Enter}iTanh{Enter}")
        .shows("Tanh±");
    assert!(!driver.press("u").screen().contains('±'));
}

#[test]
fn a_second_model_marks_the_scope_that_differs() {
    let model = crate::Loader::new().load_path(ENCODER).unwrap();
    let node = model
        .main_graph()
        .nodes()
        .find(|node| node.name() == "/layers.2/mlp/Gelu")
        .unwrap();
    let mut editor = model.edit().unwrap();
    editor
        .apply(crate::Edit::op_type(node.id(), "Relu"))
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let other = folder.path().join("other.onnx");
    editor
        .model()
        .unwrap()
        .save(&other, &crate::SaveOptions::new())
        .unwrap();

    let screen = Driver::open_with(ENCODER.as_ref(), Some(&other), 80, 60)
        .press("1=v")
        .screen();
    let marked: Vec<_> = screen.lines().filter(|line| line.contains('±')).collect();
    assert!(
        matches!(marked[..], [line] if line.contains("layers.1 … 3")),
        "{screen}"
    );
}
