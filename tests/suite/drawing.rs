//! `draw`: the laws of a drawing on random graphs, and its files.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;

use crate::support::folder::Scratch;
use crate::support::onnx::*;
use crate::support::run;

type Cell = [i64; 2];

#[derive(Deserialize)]
struct Drawing {
    boxes: Vec<DrawnBox>,
    edges: Vec<Edge>,
}

#[derive(Deserialize)]
struct DrawnBox {
    title: String,
    nodes: Vec<String>,
    x: i64,
    y: i64,
    width: i64,
    height: i64,
}

#[derive(Deserialize)]
struct Edge {
    from: usize,
    to: usize,
    values: Vec<String>,
    points: Vec<Cell>,
}

impl Edge {
    fn cells(&self) -> Vec<Cell> {
        let mut cells = vec![self.points[0]];
        for &[x, y] in &self.points[1..] {
            let mut here = *cells.last().unwrap();
            assert!(
                y >= here[1] && (x == here[0] || y == here[1]),
                "{:?}",
                self.points
            );
            while here != [x, y] {
                here = [
                    here[0] + (x - here[0]).signum(),
                    here[1] + (y - here[1]).signum(),
                ];
                cells.push(here);
            }
        }
        cells
    }
}

/// Node `i` writes `v{i}`. The first values are the inputs.
struct RandomGraph {
    inputs: Vec<String>,
    names: Vec<String>,
    reads: Vec<Vec<usize>>,
    values: Vec<String>,
}

impl RandomGraph {
    fn new(rng: &mut fastrand::Rng) -> Self {
        let inputs: Vec<_> = (0..rng.usize(1..6))
            .map(|index| format!("{}{index}", ["past", "past", "x"][rng.usize(..3)]))
            .collect();
        let mut graph = Self {
            values: inputs.clone(),
            inputs,
            names: Vec::new(),
            reads: Vec::new(),
        };
        let mut scope = String::new();
        for index in 0..rng.usize(1..30) {
            if rng.u8(..3) == 0 {
                scope = (0..rng.usize(..4))
                    .map(|_| format!("/s.{}", rng.u8(..3)))
                    .collect();
            }
            let count = graph.values.len();
            let read = |_| {
                if rng.bool() {
                    rng.usize(..count)
                } else {
                    count - 1 - rng.usize(..count.min(3))
                }
            };
            graph.reads.push((0..1 + index * 7 % 3).map(read).collect());
            graph.names.push(format!("{scope}/n{index}"));
            graph.values.push(format!(
                "{}{index}",
                if rng.u8(..5) == 0 { "present" } else { "v" }
            ));
        }
        graph
    }

    fn outputs(&self) -> Vec<&str> {
        let made = self.values[self.inputs.len()..].iter().map(String::as_str);
        made.filter(|&name| name.starts_with("present") || name == self.values.last().unwrap())
            .collect()
    }

    fn bytes(&self) -> Vec<u8> {
        let nodes = self
            .reads
            .iter()
            .zip(&self.names)
            .zip(&self.values[self.inputs.len()..])
            .map(|((reads, name), output)| {
                let reads: Vec<_> = reads
                    .iter()
                    .map(|&read| self.values[read].as_str())
                    .collect();
                node(&format!("Sum {} > {output}", reads.join(" "))).named(name)
            });
        let inputs: Vec<_> = self
            .inputs
            .iter()
            .map(|name| format!("{name}=n,4"))
            .collect();
        model(graph(
            &inputs.iter().map(String::as_str).collect::<Vec<_>>(),
            nodes,
            &self.outputs(),
        ))
        .0
    }

    /// Each value with the boxes that it passes between. `None` is outside.
    fn dependencies(&self, drawing: &Drawing) -> BTreeSet<(Option<usize>, Option<usize>, String)> {
        let box_of = |node: usize| {
            drawing
                .boxes
                .iter()
                .position(|drawn| drawn.nodes.contains(&self.names[node]))
        };
        let maker = |value: usize| box_of(value.checked_sub(self.inputs.len())?);
        let mut all = BTreeSet::new();
        for (node, reads) in self.reads.iter().enumerate() {
            all.extend(
                reads
                    .iter()
                    .map(|&value| (maker(value), box_of(node), self.values[value].clone())),
            );
        }
        for output in self.outputs() {
            all.insert((
                maker(self.values.iter().position(|name| name == output).unwrap()),
                None,
                output.into(),
            ));
        }
        all.retain(|(from, to, _)| from != to);
        all
    }
}

fn check_geometry(drawing: &Drawing, text: &str) {
    let grid: Vec<Vec<char>> = text.lines().map(|line| line.chars().collect()).collect();
    let mut owners = HashMap::new();
    for (id, drawn) in drawing.boxes.iter().enumerate() {
        for y in drawn.y..drawn.y + drawn.height {
            for x in drawn.x..drawn.x + drawn.width {
                assert!(
                    owners.insert([x, y], id).is_none(),
                    "boxes overlap at {x}, {y} in\n{text}"
                );
            }
        }
        let row =
            String::from_iter(&grid[(drawn.y + drawn.height / 2) as usize][drawn.x as usize..]);
        assert!(row.contains(&drawn.title), "no {} in\n{text}", drawn.title);
    }
    let mut passing = HashMap::<Cell, Vec<(&Edge, Cell)>>::new();
    for edge in &drawing.edges {
        let cells = edge.cells();
        assert_eq!(
            [cells[0], cells[cells.len() - 1]].map(|end| owners[&end]),
            [edge.from, edge.to]
        );
        for way in cells.windows(3) {
            let [x, y] = way[1];
            assert!(
                !owners.contains_key(&way[1]),
                "a line is in a box at {x}, {y} in\n{text}"
            );
            assert!(
                "│─╭╮╰╯├┤┬┴┼".contains(grid[y as usize][x as usize]),
                "no line at {x}, {y} in\n{text}"
            );
            let heading = [(way[2][0] - way[0][0]).abs(), way[2][1] - way[0][1]];
            for (other, its_heading) in passing.entry(way[1]).or_default().iter() {
                let crosses =
                    BTreeSet::from([heading, *its_heading]) == BTreeSet::from([[0, 2], [2, 0]]);
                assert!(
                    other.from == edge.from || other.to == edge.to || crosses,
                    "lines meet at {x}, {y} in\n{text}"
                );
            }
            passing.entry(way[1]).or_default().push((edge, heading));
        }
    }
}

#[test]
fn nothing_overlaps_and_the_edges_are_the_dependencies() {
    let rounds =
        std::env::var("ONNXTUI_DAMAGE_ROUNDS").map_or(24, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let graph = RandomGraph::new(&mut rng);
        let scope = graph.names[0]
            .split('/')
            .nth(1)
            .filter(|name| name.starts_with('s'))
            .unwrap_or("/");
        let views = [
            &[][..],
            &["--depth", "1"],
            &["--depth", "9"],
            &["--scope", scope],
        ];
        let options = views[seed as usize % views.len()];
        let draw = |more: &[&str]| run(&[&["draw", "-"], options, more].concat(), &graph.bytes());
        let drawing: Drawing = serde_json::from_value(draw(&["--json"]).json()).unwrap();
        check_geometry(&drawing, &draw(&[]).out);

        let inner = |id: usize| Some(id).filter(|&id| !drawing.boxes[id].nodes.is_empty());
        let drawn = drawing.edges.iter().flat_map(|edge| {
            edge.values
                .iter()
                .map(|value| (inner(edge.from), inner(edge.to), value.clone()))
        });
        assert_eq!(
            drawn.collect::<BTreeSet<_>>(),
            graph.dependencies(&drawing),
            "seed {seed}"
        );
        let is_drawn = |name: &&String| {
            options.first() != Some(&"--scope")
                || scope == "/"
                || name.starts_with(&format!("/{scope}/"))
        };
        let listed: usize = drawing.boxes.iter().map(|drawn| drawn.nodes.len()).sum();
        assert_eq!(
            listed,
            graph.names.iter().filter(is_drawn).count(),
            "seed {seed}"
        );
    }
}

#[test]
fn a_cycle_leaves_at_the_bottom_and_enters_at_the_top() {
    let bytes = model(graph(
        &["x=n"],
        [node("Add x q > p"), node("Relu p > q"), node("Neg q > y")],
        &["y"],
    ))
    .0;
    let drawing: Drawing =
        serde_json::from_value(run(&["draw", "-", "--json"], &bytes).json()).unwrap();
    let text = run(&["draw", "-"], &bytes).out;
    check_geometry(&drawing, &text);
    assert!(text.contains("‹ p") && text.contains("p ›"), "{text}");
}

#[test]
fn a_picture_has_the_titles_of_the_text_and_the_shapes_that_it_leaves_out() {
    let folder = Scratch::new();
    let names = ["a", "b", "c", "d", "e", "f", "g"];
    let branches = names.map(|name| format!("{name} = Tile(x, times)"));
    let graph = format!(
        "(float[10,20,30,40] x) => (y) <int64[4] times = {{2,2,2,2}}> {{ {} y = Sum({}) }}",
        branches.join(" "),
        names.join(",")
    );
    let header = r#"<ir_version: 8, opset_import: ["" : 17]> g "#;
    folder.put("m.onnxtxt", format!("{header}{graph}"));
    let text = folder.succeed("draw m.onnxtxt").out;
    assert!(text.contains("The shapes are left out"), "{text}");
    folder.succeed("draw m.onnxtxt -o m.svg");
    let svg = std::fs::read_to_string(folder.path("m.svg")).unwrap();
    assert!(svg.contains("20×40×60×80"), "{svg}");
    let json = folder.succeed("draw m.onnxtxt --json").out;
    for DrawnBox { title, .. } in serde_json::from_str::<Drawing>(&json).unwrap().boxes {
        assert!(svg.contains(&format!(">{title}</tspan></text>")), "{title}");
    }
}

#[test]
fn a_models_text_stays_text_in_pictures() {
    let bytes = model(graph(
        &["<b>&amp;\"\\N=n"],
        [node("Relu <b>&amp;\"\\N > y")],
        &["y"],
    ))
    .0;
    let folder = tempfile::tempdir().unwrap();
    for (name, escaped) in [
        ("a.svg", r#">&lt;b&gt;&amp;amp;"\N<"#),
        ("a.dot", r#"label="<b>&amp;amp;\"\\N""#),
    ] {
        let path = folder.path().join(name);
        assert_eq!(
            run(&["draw", "-", "-o", path.to_str().unwrap()], &bytes).code,
            0
        );
        let written = std::fs::read_to_string(path).unwrap();
        assert!(written.contains(escaped), "{written}");
    }
}

#[test]
fn only_an_earlier_drawing_is_overwritten_unasked() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.svg");
    let draw = |more: &[&str]| {
        run(
            &[
                &["draw", "assets/tagger.onnx", "-o", path.to_str().unwrap()],
                more,
            ]
            .concat(),
            b"",
        )
        .code
    };
    std::fs::write(&path, "notes").unwrap();
    assert_eq!([draw(&[]), draw(&["--force"]), draw(&[])], [2, 0, 0]);
}

#[test]
fn what_cannot_be_drawn_is_refused_with_a_way_out() {
    let steps = (0..20_001).map(|index| {
        node(&format!("Relu v{index} > v{}", index + 1))
            .named(format!("/part{}/n{index}", index / 9000))
    });
    let long = model(graph(&["v0=n"], steps, &["v20001"])).0;
    for (arguments, advice) in [
        (
            &["--depth", "2"][..],
            "20,001 boxes, and a drawing takes at most 20,000; leave out --depth",
        ),
        (&["--scope", "prat1"], "did you mean \"part1\""),
        (&["-o", "a.png"], "must end in .svg"),
    ] {
        let ran = run(&[&["draw", "-"], arguments].concat(), &long);
        assert!(ran.code == 2 && ran.err.contains(advice), "{}", ran.err);
    }
    assert_eq!(run(&["draw", "-"], &long).code, 0);
}

#[test]
fn each_result_of_a_node_has_its_own_line_and_the_order_of_operands_shows() {
    let draw = |last: &str| {
        let nodes = [
            node("Split x sizes > a b"),
            node("Relu a > c"),
            node("Neg b > d"),
            node(last),
        ];
        run(
            &["draw", "-"],
            &model(graph(&["x=n,4"], nodes, &["y"]).each(5, [vector("sizes", &[1, 3])])).0,
        )
        .out
    };
    let [forward, backward] = ["Sub c d > y", "Sub d c > y"].map(draw);
    assert!(!forward.contains(['├', '┤', '┬']), "{forward}");
    assert_ne!(forward.contains('⇄'), backward.contains('⇄'));
}

#[test]
fn thousands_of_parallel_lines_are_refused() {
    let results: Vec<_> = (0..10_000).map(|at| format!("a{at}")).collect();
    let branches = results
        .iter()
        .map(|result| node(&format!("Relu x > {result}")));
    let sum = node(&format!("Sum {} > y", results.join(" ")));
    let whole = model(graph(&["x=2"], branches.chain([sum]), &["y"]));
    let ran = run(&["draw", "-", "--depth", "1"], &whole.0);
    assert!(
        ran.code == 2 && ran.err.contains("too many long lines"),
        "{}",
        ran.err
    );
}
