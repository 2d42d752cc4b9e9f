//! Writing loses nothing, and what is written can be loaded.

use std::fs;

use onnxtui::{LoadedModel, Loader, SaveOptions};
use tempfile::TempDir;

use crate::support::onnx::{
    Message, external, find, graph, int, ints, model, new, node, tensor, value, vector,
};
use crate::support::{Ran, run};

struct Folder(TempDir);

impl Folder {
    fn with(model: Message) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::write(folder.path("model.onnx"), model.0).unwrap();
        folder
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    /// A word with a dot in it is the name of a file.
    fn run(&self, line: &str) -> Ran {
        let word = |word: &str| {
            if word.contains('.') {
                self.path(word)
            } else {
                word.into()
            }
        };
        let words: Vec<_> = line.split(' ').map(word).collect();
        run(&words.iter().map(String::as_str).collect::<Vec<_>>(), b"")
    }

    fn saved(&self, options: &str) -> LoadedModel {
        let ran = self.run(&format!("save model.onnx -o new.onnx {options}"));
        assert_eq!(ran.code, 0, "{}", ran.err);
        Loader::new().load_path(self.path("new.onnx")).unwrap()
    }
}

fn declared(model: &LoadedModel, name: &str) -> String {
    find(model, name).declared_type().unwrap().to_string()
}

fn two_files() -> Folder {
    let weights = [("a", "a.bin"), ("b", "sub/../b.bin")]
        .map(|(name, file)| external(tensor(name, 1, &[1]), file));
    let folder = Folder::with(model(
        graph(&[], [node("Add a b > y")], &["y"]).each(5, weights),
    ));
    fs::write(folder.path("a.bin"), 1_f32.to_le_bytes()).unwrap();
    fs::write(folder.path("b.bin"), 2_f32.to_le_bytes()).unwrap();
    folder
}

#[test]
fn npy_replaces_only_what_is_expendable() {
    let folder = two_files();
    fs::write(folder.path("notes.txt"), "mine").unwrap();
    fs::write(folder.path("empty.npy"), "").unwrap();
    for (target, code) in [
        ("b.bin --force", 2),
        ("model.onnx --force", 2),
        ("notes.txt", 2),
        ("empty.npy", 0),
        ("empty.npy", 0),
    ] {
        assert_eq!(
            folder
                .run(&format!("tensor model.onnx a --npy {target}"))
                .code,
            code,
            "{target}"
        );
    }
    assert_eq!(fs::read(folder.path("notes.txt")).unwrap(), b"mine");
    assert_eq!(
        folder.run("tensor model.onnx b --json").json()["values"][0],
        2.0
    );
    assert_eq!(
        folder
            .run("tensor model.onnx a --npy notes.txt --force")
            .code,
        0
    );
}

#[test]
fn a_save_says_when_data_is_shared_or_has_changed() {
    let folder = two_files();
    assert!(
        folder
            .run("save model.onnx -o new.onnx")
            .err
            .contains("shares a.bin")
    );

    let model = Loader::new().load_path(folder.path("model.onnx")).unwrap();
    fs::write(folder.path("a.bin"), [0; 8]).unwrap();
    let elsewhere = tempfile::tempdir().unwrap();
    let saved = model
        .save(elsewhere.path().join("new.onnx"), &SaveOptions::new())
        .unwrap();
    assert!(saved.notes()[0].starts_with("a.bin has changed"));
}

#[cfg(unix)]
#[test]
fn force_keeps_a_link_and_the_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = two_files();
    fs::write(folder.path("real.onnx"), "old").unwrap();
    fs::set_permissions(folder.path("real.onnx"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.onnx", folder.path("new.onnx")).unwrap();
    folder.saved("--force");
    assert!(
        fs::symlink_metadata(folder.path("new.onnx"))
            .unwrap()
            .is_symlink()
    );
    assert_eq!(
        fs::read(folder.path("real.onnx")).unwrap(),
        fs::read(folder.path("model.onnx")).unwrap()
    );
    assert_eq!(
        fs::metadata(folder.path("real.onnx"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
}

#[cfg(unix)]
#[test]
fn a_write_that_is_cut_short_leaves_the_old_file_alone() {
    let weight = tensor("w", 1, &[1 << 16]).bytes(9, vec![0; 4 << 16]);
    let folder = Folder::with(model(graph(&[], [], &["w"]).bytes(5, weight)));
    fs::write(folder.path("old.npy"), b"\x93NUMPY").unwrap();
    let ended = std::process::Command::new("sh")
        .args([
            "-c",
            "ulimit -f 8; exec \"$0\" tensor model.onnx w --npy old.npy",
            crate::support::PROGRAM,
        ])
        .current_dir(&folder.0)
        .output()
        .unwrap();
    assert_eq!(ended.status.code(), Some(2));
    assert_eq!(fs::read(folder.path("old.npy")).unwrap(), b"\x93NUMPY");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
}

#[test]
fn a_size_that_the_checker_disputes_is_left_open() {
    let pool = node("MaxPool x > pooled")
        .with("kernel_shape", ints(&[2, 2]))
        .with("strides", ints(&[2, 2]))
        .with("pads", ints(&[1, 0, 1, 0]))
        .with("ceil_mode", int(1));
    let folder = Folder::with(model(graph(
        &["x=1,1,5,5"],
        [pool, node("Neg pooled > y")],
        &["y"],
    )));
    // For the height, onnxruntime gives 3 and onnx 4.
    assert_eq!(
        declared(&folder.saved("--all-shapes"), "y"),
        "f32 [1, 1, ?, 3]"
    );
}

#[test]
fn all_shapes_corrects_a_wrong_declaration() {
    let graph = graph(&["x=n,6"], [node("Abs x > a"), node("Neg a > y")], &["y=n"])
        .bytes(13, value("a=1,5"));
    let saved = Folder::with(model(graph)).saved("--all-shapes");
    assert_eq!(
        [declared(&saved, "a"), declared(&saved, "y")],
        ["f32 [n, 6]"; 2]
    );
}

#[test]
fn sizes_stay_inside_when_the_weights_move_out() {
    let weights = [
        vector("sizes", &[1; 200]),
        tensor("w", 1, &[512]).bytes(9, [0; 2048]),
    ];
    let folder = Folder::with(model(graph(&[], [], &["sizes", "w"]).each(5, weights)));
    folder.saved("--external-data");
    assert_eq!(fs::read(folder.path("new.onnx.data")).unwrap().len(), 2048);
}

#[test]
fn a_rename_reaches_sharding_and_training() {
    let devices = new().bytes(2, new().bytes(1, "before"));
    let training = new()
        .bytes(2, graph(&[], [node("Neg before > step")], &[]))
        .bytes(4, new().bytes(1, "before").bytes(2, "step"));
    let graph = graph(
        &["before=1"],
        [node("Abs before > y").bytes(10, devices)],
        &["y"],
    );
    let folder = Folder::with(model(graph).bytes(20, training));
    folder.saved("--rename before afterwards");
    let text = String::from_utf8_lossy(&fs::read(folder.path("new.onnx")).unwrap()).into_owned();
    assert_eq!(
        [
            text.matches("before").count(),
            text.matches("afterwards").count()
        ],
        [0, 5]
    );
}

#[test]
fn a_type_may_be_spelled_as_onnx_does() {
    let cast = node("Cast x > y").named("cast").with("to", int(1));
    let saved =
        Folder::with(model(graph(&["x=2"], [cast], &["y=2"]))).saved("--set-attr cast to DOUBLE");
    assert_eq!(declared(&saved, "y"), "f64 [2]");
}

#[test]
fn a_part_behind_an_unknown_operator_takes_its_type_from_its_readers() {
    let nodes = [
        node("custom:Warp x > a"),
        node("Relu a > b"),
        node("Add b x > y"),
    ];
    let folder = Folder::with(model(graph(&["x=2"], nodes, &["y=2"])));
    let part = folder
        .run("extract model.onnx --from a --to b -o new.onnx --json")
        .json();
    assert_eq!(part["inputs"][0]["dtype"], "float32");
}

/// The cycle check skips what lies before its stretch, so it is compared with a plain search.
#[test]
fn a_rewiring_is_refused_exactly_when_it_closes_a_cycle() {
    const COUNT: usize = 14;
    for seed in 0..30 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let nodes = (1..=COUNT).map(|at| node(&format!("Relu v0 > v{at}")));
        let model = crate::support::onnx::load(graph(&["v0"], nodes, &[]));
        let ids: Vec<_> = model.main_graph().nodes().map(|node| node.id()).collect();
        let mut editor = model.edit().unwrap();
        let mut sources = [0; COUNT + 1];
        for _ in 0..40 {
            let reader = rng.usize(1..=COUNT);
            let source = rng.usize(reader.saturating_sub(3)..=COUNT.min(reader + 3));
            let mut upstream =
                std::iter::successors(Some(source), |&at| (at > 0).then(|| sources[at]));
            let is_cycle = upstream.any(|at| at == reader);
            let edit = onnxtui::Edit::input(ids[reader - 1], 0, format!("v{source}"));
            assert_eq!(editor.apply(edit).is_err(), is_cycle, "seed {seed}");
            if !is_cycle {
                sources[reader] = source;
            }
        }
    }
}
