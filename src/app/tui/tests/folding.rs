//! The lists that fold all take the same keys and clicks.

use crossterm::event::{MouseButton, MouseEventKind};
use insta::assert_snapshot;
use ratatui::style::Modifier;

use super::{Driver, IRIS, TAGGER, changing};

/// The line of the screen that is selected, and its fold symbol.
fn selection(driver: &Driver) -> (u16, Option<char>) {
    let buffer = driver.buffer();
    let is_selected = |&y: &u16| buffer[(9, y)].modifier.contains(Modifier::REVERSED);
    let y = (2..buffer.area.height).find(is_selected).unwrap();
    let line = driver.screen().lines().nth(y.into()).unwrap().to_owned();
    (y, line.chars().find(|c| "▸▾".contains(*c)))
}

#[test]
fn every_list_takes_the_same_keys_and_clicks() {
    let (problems, _folder) = changing::open_broken();
    // Each starts on an open row that is not nested.
    for (mut driver, start) in [
        (problems, "4tl"),
        (
            Driver::open(TAGGER, 80, 30),
            "/layer0relu{Enter}iTanh{Enter}6G{Backspace}",
        ),
        (Driver::open(IRIS, 80, 24), "p{Shift-Tab}z"),
        (Driver::open(IRIS, 80, 24), "p{Shift-Tab}{Enter}g"),
        (Driver::open(TAGGER, 80, 24), "og"),
    ] {
        let (y, _) = selection(driver.press(start));
        let [open, closed] = ['▾', '▸'].map(|symbol| (y, Some(symbol)));
        for (keys, expected) in [
            ("h", closed),
            ("l", open),
            ("{Left}", closed),
            ("{Right}{Right}{Backspace}", open),
            ("{Space}", closed),
            ("{Space}l-", closed),
            ("l", open),
        ] {
            assert_eq!(selection(driver.press(keys)), expected, "{start} {keys}");
        }
        assert_eq!(selection(driver.press("l")).0, y + 1, "{start}");
        for expected in [open, closed, open] {
            driver.mouse(MouseEventKind::Down(MouseButton::Left), 9, y);
            assert_eq!(selection(&driver), expected, "{start}");
        }
        let initial = driver.press("=").screen();
        assert!(!driver.press("-").screen().contains('▾'), "{start}");
        driver.press("*").shows("▾");
        assert_eq!(driver.press("=").screen(), initial);
    }
}

#[test]
fn the_plain_tree_nests_subgraphs() {
    assert_snapshot!(
        Driver::open(TAGGER, 80, 24)
            .press("o/ReduceMean{Enter}")
            .screen()
    );
}
