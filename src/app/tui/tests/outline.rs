//! The outline: its first screen, its folds, and the plumbing.

use insta::assert_snapshot;

use super::{Driver, ENCODER, TAGGER};

#[test]
fn the_first_screen_tells_kind_depth_and_width() {
    assert_snapshot!(Driver::open(ENCODER, 80, 24).screen());
}

#[test]
fn a_search_reveals_one_piece_of_plumbing_and_a_key_all_of_it() {
    let mut driver = Driver::open(TAGGER, 120, 40);
    let rows = |driver: &mut Driver, keys| {
        let screen = driver.press(keys).screen();
        ["│     Slice", "│     Shape"].map(|row| {
            screen
                .replace("│ │", "│")
                .replace("│   S", "│     S")
                .contains(row)
        })
    };
    assert_eq!(rows(&mut driver, "/embed/Add{Enter}"), [false, false]);
    assert_eq!(rows(&mut driver, "/embed/Slice{Enter}"), [true, false]);
    assert_eq!(rows(&mut driver, "."), [true, true]);
    driver.press("o").shows("file order · with plumbing");
    assert_eq!(driver.selected(), "/embed/Slice");
    assert_eq!(rows(&mut driver, "."), [false, false]);
}

#[test]
fn a_later_repeat_is_reached_by_search_and_folded_away_again() {
    let mut driver = Driver::open(ENCODER, 120, 40);
    driver
        .press("/layers.2/attention/Reshape_1{Enter}")
        .shows("main › layers.2 › attention")
        .shows("Reshape [b, s, 2, 8]");
    driver.press("a3{Esc}").shows("Reshape [3, s, 2, 8]");
    driver.press("hhh").shows("the same structure as");
    assert!(
        !driver
            .press("=")
            .shows("▸ layers.1 … 3  ×3")
            .screen()
            .contains("layers.2")
    );
}

#[test]
fn a_cost_with_free_axes_shows_its_largest_term() {
    // Each token meets four 16x16 matrices and two of 16x32. Attention adds 2*16*s for each.
    let mut driver = Driver::open(ENCODER, 170, 40);
    driver.shows("~32·b·s²");
    driver.press("a1{Down}10{Esc}").shows("MACs 95.5K");
}

#[test]
fn a_pane_with_nothing_to_show_takes_no_room() {
    let mut driver = Driver::open(TAGGER, 120, 40);
    let panes = |keys| {
        let screen = driver.press(keys).screen();
        ["Attributes", "Neighbours"].map(|title| screen.contains(title))
    };
    assert_eq!(
        ["", "/layer1add{Enter}", "/layer1conv{Enter}"].map(panes),
        [[false, false], [false, true], [true, true]]
    );
}
