//! Runs and comparisons, on the stand-in engine.

use insta::assert_snapshot;

use super::driver::{Driver, options};
use crate::app::tui::Options;
use crate::run::tests::text;

/// The square in `norm` overflows float16 where an input is above 255.
fn network(dtype: &str) -> String {
    format!(
        r#"g ({dtype}[1, n] x) => ({dtype}[1, n] y) {{
            ["/stem/Abs"] size = Abs(x)  ["/stem/Add"] twice = Add(size, size)
            ["/norm/Mul"] square = Mul(twice, twice)  ["/norm/Sqrt"] root = Sqrt(square)
            ["/head/Neg"] negated = Neg(root)  ["/head/Add"] y = Add(negated, x) }}"#
    )
}

fn open(graphs: &[&str], width: u16, height: u16) -> (Driver, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["model.onnx", "other.onnx"].map(|name| folder.path().join(name));
    for (path, graph) in paths.iter().zip(graphs) {
        std::fs::write(path, text(graph)).unwrap();
    }
    let other = (graphs.len() > 1).then(|| paths[1].clone());
    (
        Driver::started(
            Options {
                other,
                ..options(&paths[0])
            },
            width,
            height,
        ),
        folder,
    )
}

const GIVE_INPUT: &str = "7i[[1,2,200]]{Enter}";

#[test]
fn the_run_tab_shows_where_an_infinity_starts() {
    let (mut driver, _folder) = open(&[&network("float16")], 80, 24);
    driver.press("7").shows("Press r to run the model");
    assert_snapshot!(driver.press(GIVE_INPUT).press("j{Up}").screen());
    driver.press("h{Tab}{Tab}").shows("400");
    assert_eq!(driver.press("1!").selected(), "/norm/Mul");
    driver.press("4").shows("run-value");
}

#[test]
fn the_outline_and_the_drawing_show_the_worst_of_what_is_folded() {
    let (mut driver, _folder) = open(&[&network("float")], 80, 24);
    driver.press(GIVE_INPUT).press("1!hh");
    let row = |driver: &Driver| {
        driver
            .screen()
            .lines()
            .find(|line| line.contains("▸ norm"))
            .unwrap()
            .to_owned()
    };
    assert!(row(&driver).contains("4 … 160000"), "{}", driver.screen());
    assert!(
        row(driver.press("v")).contains("4 … 160000"),
        "{}",
        driver.screen()
    );
}

#[test]
fn two_models_are_compared() {
    let (mut driver, _folder) = open(&[&network("float"), &network("float16")], 120, 35);
    assert_snapshot!(driver.press(GIVE_INPUT).press("j{Up}").screen());
    driver.press("{Tab}{Tab}{Tab}y");
    assert_eq!(
        driver.copied.as_deref(),
        Some(r#"node_block_list=["/norm/Mul", "/norm/Sqrt", "/head/Neg"]"#)
    );
    assert_eq!(driver.press("6!").selected(), "/norm/Mul");
    driver.press("1").shows("SQNR").shows("not finite");
}

#[test]
fn a_refusal_comes_to_the_front_and_a_failure_to_its_node() {
    let (mut driver, _folder) = open(
        &["g (float[n] x, float[3] w) => (float[n] y) { [join] y = Add(x, w) }"],
        80,
        24,
    );
    driver
        .press("7i[[1]]{Esc}1r")
        .shows("It cannot run: input x: it takes the shape [n]");
    driver
        .press("i{Ctrl-u}[1,2]{Enter}")
        .shows("The run fails at node join");
    assert_eq!(driver.press("1!").selected(), "join");
}

#[test]
fn results_say_when_they_are_stale_and_go_with_their_model() {
    let (mut driver, _folder) = open(&[&network("float")], 120, 35);
    driver.press("r").shows("on made-up inputs").shows("range");
    driver
        .press("a5{Esc}7")
        .shows("have changed since this run");
    driver.press("r").shows("f32 1x5");
    assert!(!driver.screen().contains("have changed"));
    driver.press("R").shows("Press r to run");
}

#[test]
fn an_open_size_shows_what_the_run_found() {
    let (mut driver, _folder) = open(
        &["g (float[1] x) => (float[] all) <float limit = {20}> {
            y, all = Loop(\"\", \"\", x) <body = b (int64 i, bool c, float[1] v) => (bool on, \
           float[1] w, float[1] v) {
                w = Add(v, v)  on = Less(w, limit) } > }"],
        120,
        35,
    );
    driver.press("7i1{Enter}1").shows("=5, 1]");
}

#[test]
fn escape_cancels_a_run() {
    let (mut driver, _folder) = open(&[&network("float")], 80, 24);
    driver.holds_jobs = true;
    driver
        .press("r")
        .shows("Esc cancels")
        .press("{Esc}")
        .shows("the run is cancelled");
    driver.release_jobs().press("7").shows("Press r to run");
}

#[test]
fn no_key_and_no_size_causes_a_panic() {
    let keys = [
        "r", "7", "1", "v", "!", "s", "h", "l", "j", "G", "+", "x", "z", "{Tab}", "{Tab}", "{Esc}",
        "{Enter}", "i", "R", "6",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..30 {
        let graphs = [network("float"), network("float16")];
        let graphs = &[&*graphs[0], &*graphs[1]][..1 + round % 2];
        let (mut driver, _folder) = open(graphs, random.u16(1..130), random.u16(1..40));
        driver.press("r7");
        for _ in 0..25 {
            driver.press(random.choice(keys).unwrap()).screen();
        }
    }
}

#[test]
fn the_outline_drops_the_ranges_when_the_inputs_or_the_axes_change() {
    for change in ["7i[[5]]{Esc}1", "a3{Esc}1"] {
        let (mut driver, _folder) = open(&[&network("float")], 80, 24);
        driver.press(GIVE_INPUT).press("1").shows("160000");
        assert!(
            !driver.press(change).screen().contains("160000"),
            "{change}"
        );
        driver.press("7").shows("have changed since this run");
    }
}

#[test]
fn a_typed_sentence_gets_its_answer_at_the_top() {
    let graph = "g (int64[1, n] input_ids) => (float[1, n] y) { y = Cast <to = 1> (input_ids) }";
    let (mut driver, folder) = open(&[graph], 80, 24);
    let tokenizer = crate::run::tests::samples::TOKENIZER;
    std::fs::write(folder.path().join("tokenizer.json"), tokenizer).unwrap();
    // The ids are 2, 6 and 3, and e^6 is 93.6% of their exponentials' sum.
    driver.press("7ising{Enter}").shows("class 1  93.6% ██");
}

#[test]
fn a_heat_map_stays_readable_without_colour() {
    let (_, folder) = open(
        &["g (float[2, 2, 2] x) => (float[2, 2, 2] y) { y = Abs(x) }"],
        80,
        24,
    );
    let options = Options {
        no_colour: true,
        ..options(folder.path().join("model.onnx"))
    };
    let mut driver = Driver::started(options, 80, 24);
    driver.press("7i[[[0,9],[9,0]],[[7,1],[7,1]]]{Enter}m");
    let [dark, light] = [" ", "█"].map(|shade| shade.repeat(20));
    driver
        .shows("dark 0 … 9 light")
        .shows(&format!("{dark}{light}"));
    driver
        .press("+")
        .shows("[‹1›, :, :]")
        .shows("dark 1 … 7 light");
    driver.press("m{Tab}{Tab}").shows("7          1");
}

#[test]
fn a_profile_shows_in_the_outline_and_as_a_flame_graph() {
    use crate::run::profile::report::{Kernel, Profile, Timing};
    let (_, folder) = open(&[&network("float")], 80, 24);
    let runner = crate::engine::Runner(|models, _, _, _| {
        let nodes: Vec<_> = models[0]
            .main_graph()
            .nodes()
            .map(|node| node.id())
            .collect();
        let kernel = |op: &str, range: std::ops::Range<usize>, ms| Kernel {
            op: op.into(),
            provider: "CPUExecutionProvider".into(),
            nodes: nodes[range].into(),
            shapes: Vec::new(),
            ms,
            calls: 1,
            is_unfused_qdq: false,
        };
        let profile = Profile {
            timing: Timing {
                load_ms: 1.0,
                memory_bytes: None,
                runs_ms: vec![10.0],
            },
            kernels: vec![
                kernel("Abs", 0..1, 1.0),
                kernel("Add", 1..2, 2.0),
                kernel("Norm", 2..4, 6.0),
                kernel("Add", 5..6, 1.0),
            ],
            removed: vec![nodes[4]],
            calls: Vec::new(),
        };
        Ok(crate::run::report::Report {
            profiles: vec![profile],
            ..Default::default()
        })
    });
    let mut driver = Driver::started(
        Options {
            runner,
            ..options(folder.path().join("model.onnx"))
        },
        80,
        24,
    );
    driver.press("t").shows("6 ms █");
    driver.press("/norm/Sqrt{Enter}").shows("fused");
    driver.press("/head/Neg{Enter}").shows("removed");
    assert_snapshot!(driver.press("8jl").screen());
    driver.press("+j").shows("Add /stem/Add: 2 ms, 20%");
    assert_eq!(driver.press("{Enter}").selected(), "/stem/Add");
    driver.press("a7{Esc}8").shows("stale");
}
