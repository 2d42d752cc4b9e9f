//! The commands that the manual shows, and those that print help.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::{PROGRAM, run};

/// Where the manual has the reader download a real model.
const DOWNLOADED: [&str; 2] = ["minilm/", "kokoro.onnx"];

fn needs_engine(line: &str) -> bool {
    ["run ", "compare "]
        .iter()
        .any(|command| line.starts_with(command))
        || line.contains("--verify")
}

#[test]
fn every_command_in_the_manual_runs() {
    assert!(run_the_manual(|line| !needs_engine(line)) > 15);
}

#[test]
#[ignore = "needs onnxruntime"]
fn every_command_in_the_manual_runs_with_the_engine() {
    assert!(run_the_manual(|_| true) > run_the_manual(|line| !needs_engine(line)));
}

/// Returns how many lines were run.
fn run_the_manual(is_wanted: fn(&str) -> bool) -> usize {
    let pages = std::fs::read_dir("docs")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut count = 0;
    for page in pages
        .chain(["README.md".into()])
        .filter(|path| path.is_file())
    {
        let folder = tempfile::tempdir().unwrap();
        let text = std::fs::read_to_string(&page).unwrap();
        std::fs::create_dir(folder.path().join("assets")).unwrap();
        for asset in std::fs::read_dir("assets")
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            std::fs::copy(&asset, folder.path().join(&asset)).unwrap();
        }
        let lines = text.split("```").skip(1).step_by(2).flat_map(str::lines);
        let commands =
            lines.filter_map(|line| line.trim_start_matches("$ ").strip_prefix("onnxtui "));
        for line in commands
            .filter(|line| is_wanted(line) && !DOWNLOADED.iter().any(|name| line.contains(name)))
        {
            let words: Vec<_> = shlex::split(line)
                .unwrap()
                .into_iter()
                .take_while(|word| !word.starts_with('>'))
                .collect();
            let done = Command::new(PROGRAM)
                .args(&words)
                .current_dir(&folder)
                .output()
                .unwrap();
            let finds = matches!(words[0].as_str(), "check" | "diff")
                || words
                    .get(1)
                    .is_some_and(|other| Path::new(other).extension().is_some())
                    && words[0].contains('.');
            assert!(
                done.status.success() || finds && done.status.code() == Some(1),
                "{page:?}: {line}: {done:?}"
            );
            assert!(!done.stdout.is_empty(), "{page:?}: {line}");
            count += 1;
        }
    }
    count
}

#[test]
fn help_completions_and_the_manual_page_know_every_command() {
    for text in [
        run(&[], b"").err,
        run(&["completions", "zsh"], b"").out,
        run(&["man"], b"").out,
    ] {
        assert!(
            ["values", "predict", "diff", "extract", "save"]
                .iter()
                .all(|command| text.contains(command)),
            "{text}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_a_command_in_silence() {
    for line in [
        "completions bash",
        "man",
        "values assets/tagger.onnx --json",
        "predict assets/iris.onnx assets/iris.csv",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let done = Command::new(PROGRAM)
            .args(line.split(' '))
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!(
            (done.status.code(), done.stderr.as_slice()),
            (Some(0), &b""[..]),
            "{line}"
        );
    }
}

#[test]
fn a_mistyped_name_gets_a_suggestion_and_a_folder_its_models() {
    for (line, offer) in [
        (
            "values assets/tagger.onnx --axis lenght=3",
            "did you mean \"length\"",
        ),
        (
            "values assets/tagger.onnx --shape token=1,3",
            "did you mean \"tokens\"",
        ),
        (
            "tensor assets/tagger.onnx head.wieght",
            "did you mean \"head.weight\"",
        ),
        ("valeus assets/tagger.onnx", "did you mean \"values\""),
        ("valeus", "did you mean \"values\""),
        ("info assets", "iris.onnx"),
    ] {
        let ran = run(&line.split(' ').collect::<Vec<_>>(), b"");
        assert!(
            ran.code == 2 && ran.err.contains(offer),
            "{line}: {}",
            ran.err
        );
    }
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    for line in [
        "check assets/tagger.onnx --axis length=600",
        "diff assets/tagger.onnx assets/iris.onnx",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            Command::new(PROGRAM)
                .args(line.split(' '))
                .stdout(writer)
                .status()
                .unwrap()
                .code(),
            Some(1)
        );
    }
}
