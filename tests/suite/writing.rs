//! `save` and `extract`. What they write is compared with the same model built by hand.

use std::path::PathBuf;

use serde_json::json;
use tempfile::TempDir;

use crate::support::onnx::*;
use crate::support::{Ran, fixtures, run};

struct Folder(TempDir);

impl Folder {
    fn with(model: &Message) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(folder.path("away")).unwrap();
        std::fs::write(folder.path("in.onnx"), model).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Words that end in `.onnx` are files in the folder.
    fn run(&self, line: &str) -> Ran {
        let word = |word: &str| {
            if word.ends_with(".onnx") {
                self.path(word).to_str().unwrap().to_owned()
            } else {
                word.into()
            }
        };
        let words: Vec<_> = line.split(' ').map(word).collect();
        run(&words.iter().map(String::as_str).collect::<Vec<_>>(), b"")
    }

    /// Returns what was said on standard error.
    #[track_caller]
    fn writes(&self, line: &str, expected: &Message) -> String {
        let ran = self.run(&format!("{line} -o out.onnx --force"));
        assert_eq!(ran.code, 0, "{}", ran.err);
        std::fs::write(self.path("expected.onnx"), expected).unwrap();
        let diff = self.run("diff expected.onnx out.onnx");
        assert_eq!(diff.code, 0, "{}", diff.out);
        ran.err
    }

    fn declared(&self, name: &str) -> Option<String> {
        find(
            &onnxtui::Loader::new()
                .load_path(self.path("out.onnx"))
                .unwrap(),
            name,
        )
        .declared_type()
        .map(ToString::to_string)
    }
}

fn baked(target: &[i64], ports: [&str; 2]) -> Message {
    graph(
        &[ports[0]],
        [
            node("Reshape x target > r").named("reshape"),
            node("Relu r > y"),
        ],
        &[ports[1]],
    )
    .bytes(5, vector("target", target))
}

#[test]
fn a_save_with_no_edits_is_the_same_bytes() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.onnx");
    for path in fixtures("shapes").into_iter().chain(fixtures("trees")) {
        assert_eq!(
            run(
                &[
                    "save",
                    path.to_str().unwrap(),
                    "-o",
                    out.to_str().unwrap(),
                    "--force"
                ],
                b""
            )
            .code,
            0
        );
        assert!(
            std::fs::read(&path).unwrap() == std::fs::read(&out).unwrap(),
            "{path:?}"
        );
    }
}

#[test]
fn a_new_constant_corrects_the_shapes_that_it_makes_stale() {
    let folder = Folder::with(&model(
        baked(&[1, 128, 3, 2], ["x=b,n,6", "y=1,128,3,2"]).bytes(13, value("r=1,128,3,2")),
    ));
    folder.writes(
        "save in.onnx --set-const target [0,0,3,2]",
        &model(baked(&[0, 0, 3, 2], ["x=b,n,6", "y=b,n,3,2"])),
    );
    assert_eq!(folder.declared("r").unwrap(), "f32 [b, n, 3, 2]");
}

#[test]
fn overrides_are_written_and_shapes_behind_an_unknown_operator_are_dropped() {
    let nodes = || [node("Relu x > a"), node("my:Op a > b"), node("Relu b > y")];
    let folder = Folder::with(&model(
        graph(&["x=1,n"], nodes(), &["y=1,n"]).bytes(13, value("b=1,n")),
    ));
    folder.writes(
        "save in.onnx --axis n=4",
        &model(graph(&["x=1,4"], nodes(), &["y=1,4"])),
    );
    assert_eq!(
        (folder.declared("a"), folder.declared("b").unwrap()),
        (None, "f32 1x4".into())
    );
    assert_eq!(
        folder
            .run("save in.onnx --shape x=3,n --all-shapes -o out.onnx --force")
            .code,
        0
    );
    assert_eq!(
        ["a", "b", "y"].map(|name| folder.declared(name).unwrap()),
        ["f32 [3, n]", "f32 [...]", "f32 [?, ?]"]
    );
}

#[test]
fn edits_apply_in_order_and_keep_unknown_fields() {
    let marked = |message: Message, mark: &str| message.bytes(900, mark);
    let inner = |read: &str| subgraph(graph(&[], [node(&format!("Neg {read} > t"))], &["t=2"]));
    let build = |first: Message, read: &str| {
        let branch = node("If c > y")
            .with("then_branch", inner(read))
            .with("else_branch", inner(read));
        marked(
            model(marked(
                graph(&["x=2", "c"], [marked(first, "in node"), branch], &["y=2"]),
                "in graph",
            )),
            "in model",
        )
    };
    let folder = Folder::with(&build(
        node("Softmax x > a").named("n").with("axis", int(0)),
        "a",
    ));
    let expected = build(
        node("LeakyRelu x > z")
            .named("n")
            .with("alpha", new().int(20, 1).float(2, 1.0)),
        "z",
    );
    let said = folder.writes(
        "save in.onnx --rename a b --set-op n LeakyRelu --set-attr n alpha 1 --rename b z",
        &expected,
    );
    assert!(said.contains("removed the attribute axis"), "{said}");
    let bytes =
        String::from_utf8_lossy(&std::fs::read(folder.path("out.onnx")).unwrap()).into_owned();
    assert!(
        ["in node", "in graph", "in model"]
            .iter()
            .all(|mark| bytes.contains(mark))
    );
}

#[test]
fn rewiring_sorts_the_nodes_and_edits_that_cannot_work_are_refused() {
    let first = |text| node(text).named("first");
    let second = node("Neg x > b").named("second");
    let folder = Folder::with(&model(graph(
        &["x=2"],
        [first("Relu x > a"), second.clone(), node("Add a b > y")],
        &["y=2"],
    )));
    folder.writes(
        "save in.onnx --set-input first X b",
        &model(graph(
            &["x=2"],
            [second, first("Relu b > a"), node("Add a b > y")],
            &["y=2"],
        )),
    );
    let checked = folder.run("check out.onnx --allow checker-refuses");
    assert!(checked.out.ends_with("no problems\n"), "{}", checked.out);
    for (op, fault) in [
        ("Add", "needs the input B"),
        ("Concat", "needs the attribute axis"),
        ("Not", "X cannot be float32"),
    ] {
        assert!(
            folder
                .run(&format!(
                    "save in.onnx --set-op first {op} -o out.onnx --force"
                ))
                .err
                .contains(fault),
            "{op}"
        );
    }
    for (edit, cause) in [
        ("--set-input first 0 y", "cycle"),
        ("--set-input first 1 x", "its inputs are 0 (X)"),
        ("--rename a b", "already"),
        ("--set-op first Rellu", "did you mean \"Relu\""),
        ("--set-op first Gelu", "needs opset 20"),
        ("--set-op frist Neg", "did you mean \"first\""),
        ("--set-attr first alpha 1", "no attribute"),
        ("--set-const a 1", "neither"),
    ] {
        let ran = folder.run(&format!("save in.onnx {edit} -o no.onnx"));
        assert!(
            ran.code == 2 && ran.err.contains(cause) && !folder.path("no.onnx").exists(),
            "{edit}: {}",
            ran.err
        );
    }
}

#[test]
fn nothing_is_overwritten_unasked_and_external_data_follows() {
    let weight = external(tensor("w", 2, &[3]), "w.onnx");
    let folder = Folder::with(&model(
        graph(&[], [node("Identity w > y")], &["y"]).bytes(5, weight),
    ));
    std::fs::write(folder.path("w.onnx"), [7, 8, 9]).unwrap();
    assert!(
        folder
            .run("save in.onnx -o in.onnx")
            .err
            .contains("--force")
    );
    assert!(
        folder
            .run("save in.onnx -o w.onnx --force")
            .err
            .contains("holds the model's external data")
    );
    for (line, data) in [
        ("save in.onnx -o beside.onnx", false),
        ("save in.onnx -o away/m.onnx", true),
        ("extract in.onnx --to y -o away/p.onnx", false),
    ] {
        let written = folder.run(&format!("{line} --json")).json();
        let name = line.rsplit(' ').next().unwrap();
        assert_eq!(written["data_path"].is_string(), data, "{line}");
        assert_eq!(
            folder.run(&format!("tensor {name} w --json")).json()["values"],
            json!([7, 8, 9])
        );
    }
    std::fs::remove_file(folder.path("w.onnx")).unwrap();
    assert!(
        folder
            .run("save in.onnx -o away/lost.onnx")
            .err
            .contains("w.onnx beside the new model")
    );
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_the_old_file_whole() {
    let folder = Folder::with(&new().bytes(1, "old"));
    let script = "trap '' XFSZ; ulimit -f 4; \"$0\" save assets/tagger.onnx --force -o \"$1\"";
    let mut shell = std::process::Command::new("sh");
    let done = shell
        .args(["-c", script, crate::support::PROGRAM])
        .arg(folder.path("in.onnx"))
        .output()
        .unwrap();
    assert_eq!(
        (
            done.status.code(),
            std::fs::read(folder.path("in.onnx")).unwrap()
        ),
        (Some(2), new().bytes(1, "old").0)
    );
    assert_eq!(folder.path("").read_dir().unwrap().count(), 2);
}

fn plain(graph: Message) -> Message {
    new().int(1, 10).bytes(7, graph).bytes(8, new().int(2, 18))
}

#[test]
fn a_cut_takes_its_weights_and_adds_the_inputs_that_it_needs() {
    let weight = || tensor("w", 1, &[1]).bytes(9, 2_f32.to_le_bytes());
    let tail = || [node("Neg w > k"), node("Mul b k > c"), node("Add c a > y")];
    let nodes = [node("Relu x > a"), node("Tanh a > b")]
        .into_iter()
        .chain(tail());
    let folder = Folder::with(&model(
        graph(&["x=n,3"], nodes, &["y"])
            .bytes(5, weight())
            .bytes(5, vector("unused", &[1])),
    ));
    let said = folder.writes(
        "extract in.onnx --from b --to y",
        &plain(graph(&["b=n,3", "a=n,3"], tail(), &["y=n,3"]).bytes(5, weight())),
    );
    assert!(said.contains("added the input a"), "{said}");
    assert!(
        folder
            .run("extract in.onnx --from y --to a -o no.onnx")
            .err
            .contains("no output is computed from")
    );
}

#[test]
fn a_cut_inside_a_branch_takes_captured_values_as_inputs() {
    let branch = |op: &str| subgraph(graph(&[], [node(&format!("{op} a > t"))], &["t"]));
    let nodes = [
        node("Relu x > a"),
        node("If c > y")
            .with("then_branch", branch("Neg"))
            .with("else_branch", branch("Abs")),
    ];
    let folder = Folder::with(&model(graph(&["x=n", "c"], nodes, &["y"])));
    assert!(
        folder
            .run("extract in.onnx --to t -o no.onnx")
            .err
            .contains("If>then_branch>t, If>else_branch>t")
    );
    folder.writes(
        "extract in.onnx --to If>else_branch>t",
        &plain(graph(&["a=n"], [node("Abs a > t")], &["t=n"])),
    );
    folder.writes(
        "extract in.onnx --graph If>then_branch",
        &plain(graph(&["a=n"], [node("Neg a > t")], &["t=n"])),
    );
    let hoisted = plain(graph(
        &["x=n"],
        [node("Relu x > a"), node("Neg a > t")],
        &["t=n"],
    ));
    folder.writes(
        "extract in.onnx --graph If>then_branch --from x --to t",
        &hoisted,
    );
}

#[test]
fn a_cut_takes_only_the_functions_that_it_calls() {
    let function = |name: &str, op: &str| {
        new()
            .bytes(1, name)
            .bytes(10, "my")
            .bytes(4, "i")
            .bytes(5, "o")
            .bytes(7, node(&format!("{op} i > o")))
    };
    let with = |model: Message| {
        model
            .bytes(8, new().bytes(1, "my").int(2, 1))
            .bytes(25, function("F", "my:G"))
            .bytes(25, function("G", "Neg"))
    };
    let whole = with(model(graph(
        &["x=2"],
        [node("my:F x > a"), node("my:H a > y")],
        &["y"],
    )))
    .bytes(25, function("H", "Abs"));
    Folder::with(&whole).writes(
        "extract in.onnx --to a",
        &with(plain(graph(&["x=2"], [node("my:F x > a")], &["a=2"]))),
    );
}

#[cfg(unix)]
#[test]
fn an_interrupted_write_leaves_no_file_behind() {
    let weight = external(tensor("w", 2, &[1 << 32]), "w.bin");
    let folder = Folder::with(&model(
        graph(&[], [node("Identity w > y")], &["y"]).bytes(5, weight),
    ));
    std::fs::File::create(folder.path("w.bin"))
        .unwrap()
        .set_len(1 << 32)
        .unwrap();
    let mut save = std::process::Command::new(crate::support::PROGRAM);
    let mut save = save
        .arg("save")
        .arg(folder.path("in.onnx"))
        .arg("-o")
        .arg(folder.path("away/m.onnx"))
        .spawn()
        .unwrap();
    let files = || std::fs::read_dir(folder.path("away")).unwrap().count();
    while files() < 2 && save.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -TERM {}", save.id())])
        .status()
        .unwrap();
    assert_eq!((save.wait().unwrap().code(), files()), (None, 0));
}
