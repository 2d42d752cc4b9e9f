//! What the targets in `fuzz/` run: each parser, with all that can be done with its result.

use std::io::sink;
use std::sync::LazyLock;

use crate::api::{diff::DiffReport, diff::Listing, draw::DrawOptions, outline::OutlineOptions};
use crate::app::cli::commands;
use crate::app::cli::output::{self, prediction::Style};
use crate::app::rows::{Hints, Rows};
use crate::base::problem::Code;
use crate::inspect::check::{self, Requirements, Target};
use crate::inspect::diff::tolerance::Tolerance;
use crate::ir::Problem;
use crate::ir::{DType, Format, Graph, Node};
use crate::loader::{LoadedModel, Loader};
use crate::rewrite::precision::{self, Converter, Scheme};
use crate::rewrite::simplify::simplify;
use crate::rewrite::{Cut, Draft, Edit, SaveOptions};
use crate::run::Mode;
use crate::run::inputs::{self, Inputs, Normalize, Samples, Subject};
use crate::run::profile::{self, report::Timing, tagged::Tagged, totals::Totals};
use crate::shape::dim::Dims;
use crate::shape::{Overrides, parse_shape};
use crate::trees::predict::Predictor;

/// Enough to take the fast walks.
const ROWS: usize = 33;

fn loaded(bytes: &[u8]) -> LoadedModel {
    Loader::new().load_bytes(bytes).unwrap()
}

static TAGGER: LazyLock<LoadedModel> =
    LazyLock::new(|| loaded(include_bytes!("../../assets/tagger.onnx")));
static PREDICTORS: LazyLock<[Predictor; 2]> = LazyLock::new(|| {
    let models: [&[u8]; 2] = [
        include_bytes!("../../assets/iris.onnx"),
        include_bytes!("../../tests/fixtures/trees/columns.onnx"),
    ];
    models.map(|bytes| Predictor::new(&loaded(bytes)).unwrap())
});

pub fn onnx(bytes: &[u8]) {
    model(bytes, Format::Onnx);
}

pub fn ort(bytes: &[u8]) {
    model(bytes, Format::Ort);
}

pub fn paddle(bytes: &[u8]) {
    model(bytes, Format::PaddleLite);
}

fn model(bytes: &[u8], format: Format) {
    let Some(model) = Loader::new()
        .load_bytes(bytes)
        .ok()
        .filter(|model| model.format() == format)
    else {
        return;
    };
    let sized = model
        .axes()
        .iter()
        .zip([0, 1, 7].into_iter().cycle().skip(bytes.len() % 3));
    let overrides = sized.fold(Overrides::new(), |overrides, (axis, size)| {
        overrides.axis(axis.name(), size)
    });
    let sized = LoadedModel::new(model.shared_model())
        .with_overrides(overrides.clone())
        .unwrap();
    let requirements = Requirements::new()
        .target(Target::ONNXRUNTIME_CPU)
        .static_sizes();
    for model in [&model, &sized] {
        model.check(&requirements).write_text(&mut sink()).unwrap();
        model.cost(2).write_text(&mut sink()).unwrap();
    }
    commands::info::text(&mut sink(), &model).unwrap();
    commands::values::text(&mut sink(), &model, true).unwrap();
    output::json::list(&mut sink(), model.graphs().flat_map(Graph::nodes)).unwrap();
    model.find("a 1");
    for (depth, all) in [(None, false), (Some(usize::MAX), true)] {
        model
            .write_outline(&mut sink(), &OutlineOptions { depth, all })
            .unwrap();
        if let Ok(diagram) = model.draw(&DrawOptions {
            scope: None,
            depth,
            all,
            wide: all,
        }) {
            diagram.write_text(&mut sink()).unwrap();
            diagram.write_svg(&mut sink()).unwrap();
        }
    }
    assert!(
        compare(&model, &model).is_empty(),
        "a model differs from itself"
    );
    predict(&model);
    let _ = Samples::open(&Inputs::new(), &model);
    if format == Format::Onnx {
        write(&model, &overrides, bytes.len());
        simplified(&model, &overrides);
        lower_precision(&model, Scheme::ALL[bytes.len() % Scheme::ALL.len()]);
    }
}

fn compare(a: &LoadedModel, b: &LoadedModel) -> DiffReport {
    let diff = a.diff(b, &Tolerance::new()).unwrap();
    diff.write_text(&mut sink(), Listing::All).unwrap();
    diff
}

fn predict(model: &LoadedModel) {
    let Ok(predictor) = Predictor::new(model) else {
        return;
    };
    let texts = ["1", "0", "-3", "70"].into_iter().cycle();
    let cells = predictor
        .columns()
        .iter()
        .cycle()
        .zip(texts)
        .take(predictor.columns().len() * ROWS.min(predictor.batch_rows()));
    let Ok(cells) = cells
        .map(|(column, text)| column.parse(text, crate::trees::predict::number::Decimal::Point))
        .collect::<Result<Vec<_>, _>>()
    else {
        return;
    };
    let row = &cells[..predictor.columns().len()];
    if let Ok(outputs) = predictor.run(&cells) {
        output::prediction::write(&mut Vec::new(), &outputs, Style::Csv, true).unwrap();
        let _ = predictor.ensemble_inputs(row, predictor.background_of_cells(&cells).ok().as_ref());
        let _ = predictor.what_if(row, 0, &|| false);
    }
    if let Ok(explanation) = predictor.explain(&vec!["1"; row.len()], None) {
        explanation.write_text(&mut sink()).unwrap();
    }
}

fn write(model: &LoadedModel, overrides: &Overrides, choice: usize) {
    let options = SaveOptions::new().all_shapes(true);
    let _ = Draft::new(model, overrides, None, &options);
    let nodes: Vec<_> = model.graphs().flat_map(Graph::nodes).collect();
    let Some(&node) = nodes.get(choice % nodes.len().max(1)) else {
        return;
    };
    let [from, to] = [nodes[choice / 7 % nodes.len()], node]
        .map(|node: Node<'_>| node.writes().map(|value| value.id()).collect::<Vec<_>>());
    for cut in [
        Cut::between(model, &from, &to),
        Cut::of_nodes(node.graph(), &[node.id()]),
        Cut::of_graph(node.graph()),
    ]
    .iter()
    .flatten()
    {
        let _ = Draft::new(model, overrides, Some(cut), &options);
    }
    let mut editor = model.edit().unwrap();
    let input = model
        .main_graph()
        .inputs()
        .next()
        .map_or("", |input| input.name());
    let read = node.reads().last().map_or("", |value| value.name());
    for edit in [
        Edit::constant(node.graph().id(), read, "[1, 0]"),
        Edit::input(
            node.id(),
            0,
            from.first().map_or("", |&id| model.value(id).name()),
        ),
        Edit::rename(node.graph().id(), read, "renamed"),
        Edit::attribute(node.id(), "axis", "-1"),
        Edit::op_type(node.id(), "com.microsoft.Gelu"),
        Edit::remove(node.id()),
        Edit::add_output(read),
        Edit::output_type(read, DType::Float16),
        Edit::input_type(input, DType::Int32),
        Edit::bind(input, "1"),
        Edit::prune(),
        Edit::free_batch("samples", &Overrides::new()),
        Edit::opset(11),
        Edit::ir_version(7),
        Edit::opset(29),
        Edit::for_target(Target::at(crate::ops::Release::OLDEST)),
    ] {
        let _ = editor.apply(edit);
    }
    if let Ok(edited) = editor.model() {
        compare(model, &edited);
        let _ = Draft::new(&edited, edited.overrides(), None, &options);
    }
}

fn simplified(model: &LoadedModel, overrides: &Overrides) {
    let is_valid = || {
        !check::graph(model, &check::Requirements::default())
            .iter()
            .any(Problem::is_error)
    };
    let _ = simplify(model, overrides);
    if let Ok(result) = simplify(model, &Overrides::new()) {
        let broken = check::new_errors(model, &result.model);
        let is_structural = |problem: &&Problem| !matches!(problem.code, Code::ShapeConflict);
        let broken = broken.iter().find(is_structural);
        assert!(
            broken.is_none() || !is_valid(),
            "simplifying has broken it: {broken:?}"
        );
    }
}

fn lower_precision(model: &LoadedModel, scheme: Scheme) {
    if let Ok(prepared) = precision::prepare(model, &[scheme])
        && let Ok(mut converter) = Converter::new(&prepared.model, &[scheme])
        && let Ok(lowered) = converter.convert(scheme, &Default::default(), &|_| true)
    {
        let _ = Draft::new(&lowered.model, &Overrides::new(), None, &SaveOptions::new());
    }
}

/// Feeds every sample, as a run would.
fn feed(model: &LoadedModel, request: &Inputs) {
    let Ok(samples) = Samples::open(request, model) else {
        return;
    };
    if let Some(tokenizer) = &samples.tokenizer {
        tokenizer.token(1, usize::MAX);
    }
    for sample in (0..samples.count().min(3)).flat_map(|index| samples.inputs(index)) {
        let mode = Mode::Statistics { keep: Vec::new() };
        let _ = inputs::prepare(&[Subject::of(model)], &sample, mode);
    }
}

/// A PNG or JPEG file, for inputs of several layouts.
pub fn picture(bytes: &[u8]) {
    let inputs = ["float[1,3,8,8]", "uint8[n,5,w,1]", "float16[3,4,4]"];
    let input = inputs[bytes.len() % inputs.len()];
    let text =
        format!("<ir_version: 8, opset_import: [\"\": 17]> g ({input} x) => ({input} x) {{}}");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("picture.png");
    std::fs::write(&path, bytes).unwrap();
    feed(&loaded(text.as_bytes()), &Inputs::new().file(path));
}

/// A `tokenizer.json`, a file of labels or of texts, or the value of `--normalize`.
pub fn words(bytes: &[u8]) {
    const TOKENIZER: &str = r#"{"pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": {"?": 0, "a": 1}, "unk_token": "?"}}"#;
    let folder = tempfile::tempdir().unwrap();
    let [json, lines, tokenizer] = ["a.json", "a.txt", "b.json"].map(|it| folder.path().join(it));
    std::fs::write(&json, bytes).unwrap();
    std::fs::write(&lines, bytes).unwrap();
    std::fs::write(&tokenizer, TOKENIZER).unwrap();
    for request in [
        Inputs::new().text("A café, 1 猫").tokenizer(&json),
        Inputs::new().labels(&json),
        Inputs::new().labels(&lines),
        Inputs::new().file(&lines).tokenizer(&tokenizer),
    ] {
        feed(&TAGGER, &request);
    }
    if let Ok(normalize) = String::from_utf8_lossy(bytes).parse::<Normalize>() {
        assert_eq!(normalize.to_string().parse().ok(), Some(normalize));
    }
}

/// The events of onnxruntime's profiler, put on the nodes of a model.
pub fn events(bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let [copy, file] = ["copy.onnx", "events.json"].map(|name| folder.path().join(name));
    std::fs::write(&file, bytes).unwrap();
    let Ok(runs) = profile::events::read(&file) else {
        return;
    };
    let tagged = Tagged::write(&TAGGER, &copy).unwrap();
    let optimised = Loader::new().load_path(copy).unwrap();
    for optimised in [None, Some(&*optimised)] {
        let timing = Timing {
            load_ms: 0.0,
            memory_bytes: None,
            runs_ms: vec![1.0],
        };
        let found = profile::mapping::profile(&tagged, optimised, &runs, timing);
        profile::wording::explanation(&Totals::new(&TAGGER, &[], found), &Default::default());
    }
}

/// The files that hold only arrays: `.npy`, `.npz` and `.safetensors`.
pub fn arrays(bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let [npy, npz] = ["tokens.npy", "all.npz"].map(|name| folder.path().join(name));
    for path in [&npy, &npz] {
        std::fs::write(path, bytes).unwrap();
    }
    let assignments = vec![("tokens".into(), npy.display().to_string())];
    for request in [
        Inputs {
            assignments,
            ..Default::default()
        },
        Inputs::new().file(&npz),
        Inputs::new().expecting(&npz, 60.0),
    ] {
        feed(&TAGGER, &request);
    }
    if let Ok(report) = TAGGER.diff_checkpoint(&npy, &Tolerance::new()) {
        report.write_text(&mut sink(), Listing::All).unwrap();
    }
}

/// A size must print as something that reads back as the same size.
pub fn size(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let dims = Dims::default();
    let at = |text: &str| {
        dims.parse(text, &mut |name| (3 + name.len() as i64).into())
            .ok()
            .and_then(|size| size.constant())
    };
    if let Ok(size) = dims.parse(&text, &mut |name| dims.symbol(name))
        && let (Some(typed), Some(printed)) = (at(&text), at(&dims.text(size)))
    {
        assert_eq!(
            typed,
            printed,
            "{text} was simplified to {}",
            dims.text(size)
        );
    }
    for overrides in [
        Overrides::new().axis("length", &*text),
        Overrides::new().shape("tokens", parse_shape(&text)),
    ] {
        if let Ok(model) = LoadedModel::new(TAGGER.shared_model()).with_overrides(overrides) {
            model.cost(1).write_text(&mut sink()).unwrap();
        }
    }
    let _ = crate::rewrite::edit::literal::attribute(None, &text);
}

pub fn rows(bytes: &[u8]) {
    // Lines after the first few hundred take a faster way.
    let late = [&b"5,3,2,1\n".repeat(300), bytes].concat();
    let [iris, columns] = &*PREDICTORS;
    for (predictor, bytes) in [(iris, bytes), (columns, bytes), (iris, &late)] {
        let _ = crate::app::rows::parse_row(&String::from_utf8_lossy(bytes), predictor, None);
        let cells = Rows::new(bytes, predictor, Hints::default())
            .and_then(|mut rows| rows.read(predictor, 1000));
        if let Ok(outputs) = cells.and_then(|cells| predictor.run(&cells)) {
            output::prediction::write(&mut Vec::new(), &outputs, Style::Csv, true).unwrap();
        }
    }
}
