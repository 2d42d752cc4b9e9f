//! Copying, plain screens, the folder's list, and the manual's table of keys.

use ratatui::style::Color;

use super::{Driver, IRIS, TAGGER, keymap, options};
use crate::app::tui::Options;
use crate::base::text::join;

#[test]
fn names_shapes_and_the_command_line_are_copied() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("it's $(here).onnx");
    std::fs::copy(TAGGER, &path).unwrap();
    let mut driver = Driver::started(options(&path), 100, 26);
    let mut copied = |keys| driver.press(keys).copied.clone().unwrap();
    assert_eq!(copied("kka7{Down}2*n{Esc}Y"), "[7, 2*n]");
    assert_eq!(
        [copied("/layer0conv{Enter}{Tab}jjjy"), copied("jy")],
        ["encoder.layer.0.weight", "[8, 8, 3]"]
    );
    let words = shlex::split(&copied("C")).unwrap();
    assert_eq!(
        words,
        [
            "onnxtui",
            path.to_str().unwrap(),
            "--axis",
            "batch=7",
            "--axis",
            "length=2*n"
        ]
    );
}

#[test]
fn readline_keys_and_pastes_work_in_every_field() {
    for (path, opens) in [
        (TAGGER, "/"),
        (TAGGER, "a"),
        (TAGGER, "i"),
        (TAGGER, "w"),
        (IRIS, "p"),
        (IRIS, "p{Ctrl-o}"),
    ] {
        let mut driver = Driver::open(path, 130, 30);
        driver
            .press(opens)
            .paste("12345")
            .press("{Ctrl-a}{Ctrl-d}{Ctrl-f}9{Ctrl-e}{Ctrl-b}{Ctrl-k}")
            .shows("[2934 ");
        driver.press(" 77{Ctrl-w}{Ctrl-h}{Alt-b}1").shows("[12934 ");
    }
}

#[test]
fn plain_screens_have_no_colour_and_nothing_but_ascii() {
    for (path, keys) in [
        (TAGGER, "/conv{Enter}e"),
        (TAGGER, "3"),
        (TAGGER, "iq{Enter}6"),
        (IRIS, "p{Ctrl-o}assets/iris.csv{Enter}{Down}{Down}"),
    ] {
        let mut usual = Driver::started(options(path), 130, 36);
        let questions = usual.press(keys).screen().matches('?').count();
        let plain = Options {
            ascii: true,
            no_colour: true,
            ..options(path)
        };
        let mut driver = Driver::started(plain, 130, 36);
        driver.press(keys);
        assert!(
            driver.screen().is_ascii() && driver.screen().matches('?').count() == questions,
            "{}",
            driver.screen()
        );
        assert!(
            driver
                .buffer()
                .content
                .iter()
                .all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset))
        );
    }
}

#[test]
fn a_folder_offers_its_models() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy("Cargo.toml", folder.path().join("a.onnx")).unwrap();
    std::fs::copy(TAGGER, folder.path().join("b.onnx")).unwrap();
    Driver::started(options(folder.path()), 80, 24)
        .shows("2 models")
        .press("{Enter}")
        .shows("it is a text file")
        .press("G{Enter}")
        .shows("tokens");
}

/// `INSTA_UPDATE=always` writes the tables.
#[test]
fn the_manual_has_the_table_of_keys() {
    const PATH: &str = "docs/keys.md";
    let manual = std::fs::read_to_string(PATH).unwrap();
    let mut expected = manual.split("\n## ").next().unwrap().to_owned();
    for table in keymap::tables() {
        expected += &format!("\n## {}\n\n| Keys | Does |\n|---|---|\n", table.title);
        for binding in table.bindings {
            expected += &format!(
                "| {} | {} |\n",
                join(
                    binding.keys.iter().map(|(name, _)| format!("`{name}`")),
                    " "
                ),
                binding.help
            );
        }
    }
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        return std::fs::write(PATH, expected).unwrap();
    }
    assert_eq!(manual, expected);
}
