//! Text from a model or a paste never reaches the terminal as a command.

use super::{Driver, IRIS, TAGGER};
use crate::base::text::is_obeyed;

/// Each control stands between `Q` and `Z`. ratatui drops a control that it is handed, so `QZ` on
/// the screen shows that one got that far. Each replacement is as long as its word, which keeps the
/// file valid.
const REPLACEMENTS: [(&str, &str); 9] = [
    ("layer", "Q\u{1b}Z[J"),
    ("tokens", "Q\u{7}Zens"),
    ("batch", "Q\u{9b}Zh"),
    ("Relu", "Q\rZu"),
    ("smooth", "Q\u{202e}Zh"),
    ("pads", "Q\nZs"),
    ("setosa", "Q\u{1b}Z[2J"),
    ("petal", "Q\u{8}Zal"),
    ("output", "Q\tZput"),
];

fn with_controls(model: &str) -> tempfile::NamedTempFile {
    let mut bytes = std::fs::read(model).unwrap();
    for (word, hostile) in REPLACEMENTS {
        let places: Vec<_> = memchr::memmem::find_iter(&bytes, word).collect();
        for at in places {
            bytes[at..at + word.len()].copy_from_slice(hostile.as_bytes());
        }
    }
    let file = tempfile::Builder::new()
        // Windows allows no control character in a file's name.
        .prefix(if cfg!(windows) { "Q" } else { "Q\u{1b}Z" })
        .tempfile()
        .unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

/// Presses each of the keys, which are apart by spaces, and returns the screens.
fn tour(model: &str, other: &str, keys: &str) -> String {
    let file = with_controls(model);
    let mut driver = Driver::open_with(file.path(), Some(other.as_ref()), 170, 44);
    let mut screens = String::new();
    for key in keys.split(' ') {
        match key {
            "paste" => driver.paste("Q\u{1b}Z"),
            _ => driver.press(key),
        };
        let screen = driver.screen();
        let shown = screen.replace('\n', "") + driver.copied.as_deref().unwrap_or_default();
        assert!(
            !shown.contains(is_obeyed) && !shown.contains("QZ"),
            "after {key}:\n{screen}"
        );
        screens += &screen;
    }
    screens
}

#[test]
fn controls_in_a_networks_names_are_shown_escaped() {
    let keys = "G k y 1 y Y a {Down} 600 {Esc} /Conv {Enter} y i {Esc} X {Esc} e j {Esc} /Loop \
                {Enter} k y 2 y G 3 j j j y 4 y 1 paste {Esc} w {Esc} C v * j j y G";
    let screens = tour(TAGGER, IRIS, keys);
    for escaped in [
        r"Q\u{1b}Z[J",
        r"Q\u{7}Z",
        r"Q\u{9b}Z",
        r"Q\rZ",
        r"Q\u{202e}Z",
        r"Q\nZ",
    ] {
        assert!(screens.contains(escaped), "{escaped} never showed");
    }
}

#[test]
fn controls_in_an_ensembles_labels_are_shown_escaped() {
    let keys = "1 /Tree {Enter} p 5 {Down} 3 {Down} 1 {Ctrl-t} 6 paste {Backspace} {Tab} y \
                {Shift-Tab} {Shift-Tab} {Enter}";
    let screens = tour(IRIS, TAGGER, keys);
    for escaped in [r"Q\u{1b}Z[2J", r"Q\u{8}Zal_length", r"Q\tZput_label"] {
        assert!(screens.contains(escaped), "{escaped} never showed");
    }
}
