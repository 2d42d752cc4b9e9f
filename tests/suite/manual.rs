//! The commands that the manual shows, and those that print help.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::{PROGRAM, run};

/// Where the manual has the reader download a real model.
const DOWNLOADED: [&str; 3] = ["minilm/", "resnet/", "kokoro.onnx"];

fn needs_engine(line: &str) -> bool {
    ["run ", "compare ", "profile "]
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
    assert!(run_the_manual(|_| true) > 20);
}

/// One command of a page, as its code block shows it.
struct Example<'p> {
    line: &'p str,
    /// A comment such as `# exits with 1` gives it, and it is 0 without one.
    status: i32,
    /// The lines after a command that has the prompt `$`.
    printed: Vec<&'p str>,
}

fn examples(page: &str) -> Vec<Example<'_>> {
    let mut all = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        let mut lines = block.lines().peekable();
        while let Some(whole) = lines.next() {
            let Some(line) = whole.trim_start_matches("$ ").strip_prefix("onnxtui ") else {
                continue;
            };
            let (line, comment) = line.split_once("  # ").unwrap_or((line, ""));
            let status = comment
                .split_once("exits with ")
                .map_or("0", |(_, status)| status);
            let is_printed = |next: &&str| whole.starts_with('$') && !next.starts_with("$ ");
            all.push(Example {
                line,
                status: status.parse().unwrap(),
                printed: std::iter::from_fn(|| lines.next_if(is_printed)).collect(),
            });
        }
    }
    all
}

/// The words must be the same, however they are aligned or wrapped. `...` stands for any words.
fn is_shown(printed: &str, shown: &[&str]) -> bool {
    fn fits(words: &[&str], pattern: &[&str]) -> bool {
        match pattern.split_first() {
            None => words.is_empty(),
            Some((&"...", rest)) => (0..=words.len()).any(|at| fits(&words[at..], rest)),
            Some((first, rest)) => words.first() == Some(first) && fits(&words[1..], rest),
        }
    }
    let pattern: Vec<_> = shown
        .iter()
        .flat_map(|line| line.split_whitespace())
        .collect();
    fits(&Vec::from_iter(printed.split_whitespace()), &pattern)
}

/// Gives the status, and both streams as a terminal would show them.
fn run_in(folder: &Path, line: &str) -> (Option<i32>, String) {
    let (line, redirection) = line.split_once(" >").unwrap_or((line, ""));
    let (reader, writer) = std::io::pipe().unwrap();
    let out = if redirection.is_empty() {
        writer.try_clone().unwrap().into()
    } else {
        Stdio::null()
    };
    let mut child = Command::new(PROGRAM)
        .args(shlex::split(line).unwrap())
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(out)
        .stderr(writer)
        .spawn()
        .unwrap();
    let printed = std::io::read_to_string(reader).unwrap();
    (child.wait().unwrap().code(), printed)
}

/// Returns how many commands were run.
fn run_the_manual(is_wanted: fn(&str) -> bool) -> usize {
    let files = |folder| {
        std::fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let mut count = 0;
    let mut faults = Vec::new();
    for page in files("docs")
        .chain(["README.md".into()])
        .filter(|path| path.is_file())
    {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("assets")).unwrap();
        for asset in files("assets") {
            std::fs::copy(&asset, folder.path().join(&asset)).unwrap();
        }
        for Example {
            line,
            status,
            printed: shown,
        } in examples(&std::fs::read_to_string(&page).unwrap())
        {
            if !is_wanted(line) || DOWNLOADED.iter().any(|name| line.contains(name)) {
                continue;
            }
            let (code, printed) = run_in(folder.path(), line);
            let fits = if shown.is_empty() {
                !printed.is_empty() || line.contains(" >")
            } else {
                is_shown(&printed, &shown)
            };
            if code != Some(status) || !fits {
                faults.push(format!(
                    "{}: {line} exits with {code:?} and prints:\n{printed}",
                    page.display()
                ));
            }
            count += 1;
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    count
}

#[test]
fn a_page_that_shows_other_words_is_caught() {
    assert!(is_shown("a  b\nc d\n", &["a b", "..."]));
    assert!(!is_shown("a b\nc\n", &["a b"]) && !is_shown("a b\n", &["...", "b c"]));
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
