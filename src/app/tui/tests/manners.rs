//! Copying, plain screens, the folder's list, and the manual's table of keys.

use ratatui::style::Color;

use super::{Driver, Event, IRIS, TAGGER, keys};
use crate::app::tui::picker::Picker;
use crate::base::text::join;

#[test]
fn names_shapes_and_the_command_line_are_copied() {
    let mut driver = Driver::open(TAGGER, 100, 26);
    driver.state.explorer.as_mut().unwrap().files.request.path = "it's $(here).onnx".into();
    let mut copied = |keys| driver.press(keys).copied.clone().unwrap();
    assert_eq!(copied("a7{Down}2*n{Esc}Y"), "[7, 2*n]");
    assert_eq!(
        [copied("/layer0conv{Enter}{Tab}jjjy"), copied("jy")],
        ["encoder.layer.0.weight", "[8, 8, 3]"]
    );
    let words = shlex::split(&copied("C")).unwrap();
    assert_eq!(
        words,
        [
            "onnxtui",
            "it's $(here).onnx",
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
            .send(Event::Paste("12345".into()))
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
        let mut driver = Driver::open(path, 130, 36);
        let questions = driver.press(keys).screen().matches('?').count();
        driver.state.options.ascii = true;
        driver.state.options.no_colour = true;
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
    let mut driver = Driver::loading(80, 24);
    let models = [
        vec![("Cargo.toml".into(), 1)],
        crate::app::folder::models("assets".as_ref()),
    ]
    .concat();
    driver.state.picker = Some(Picker {
        folder: "assets".into(),
        models,
        cursor: Default::default(),
        failure: None,
        has_chosen: false,
    });
    driver
        .shows("4 models")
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
    for group in keys::BINDINGS.chunk_by(|a, b| a.context == b.context) {
        expected += &format!(
            "\n## {}\n\n| Keys | Does |\n|---|---|\n",
            group[0].context.title()
        );
        for binding in group {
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
