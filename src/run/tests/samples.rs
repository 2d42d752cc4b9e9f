//! Pictures, texts, labels and many samples.

use std::path::{Path, PathBuf};

use image::{Rgb, RgbImage};

use super::stand_in::numbers;
use super::*;
use crate::base::error::Result;
use crate::run::attempts::until_it_runs;
use crate::run::inputs::{ChannelOrder, Normalize, Samples};
use crate::weights::Array;

pub const TOKENIZER: &str = r###"{"version": "1.0", "truncation": null, "padding": null, "added_tokens": [],
    "normalizer": {"type": "Lowercase"}, "pre_tokenizer": {"type": "Whitespace"},
    "post_processor": {"type": "BertProcessing", "sep": ["[SEP]", 3], "cls": ["[CLS]", 2]},
    "decoder": null,
    "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {"[UNK]": 0, "[PAD]": 1, "[CLS]": 2, "[SEP]": 3, "gull": 4, "##s": 5, "sing": 6}}}"###;

fn taking(inputs: &str) -> LoadedModel {
    model(&format!("g ({inputs}) => (float[] y) {{ y = Neg(x) }}"))
}

fn fed(model: &LoadedModel, inputs: &Inputs, sample: usize) -> Result<Vec<Array>> {
    let request = Samples::open(inputs, model)?.inputs(sample)?;
    let mode = Mode::Statistics { keep: Vec::new() };
    let mut feeds = prepare(&[Subject::of(model)], &request, mode)?
        .run_request
        .feeds;
    Ok(feeds
        .remove(0)
        .into_iter()
        .map(|(_, array)| array)
        .collect())
}

fn written(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    std::fs::write(folder.join(name), bytes).unwrap();
    folder.join(name)
}

#[test]
fn a_picture_is_laid_out_and_scaled_as_its_input_asks() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("two.PNG");
    let pixels = RgbImage::from_raw(2, 1, vec![255, 0, 51, 0, 102, 255]).unwrap();
    pixels.save(&path).unwrap();
    let photo = || Inputs::new().file(&path);
    let cases = [
        (
            "float[1, 3, h, w] x",
            photo(),
            vec![1.0, 0.0, 0.0, 0.4, 0.2, 1.0],
        ),
        (
            "uint8[1, h, w, 3] x",
            photo(),
            vec![255.0, 0.0, 51.0, 0.0, 102.0, 255.0],
        ),
        (
            "float[n, 1, 2, 3] x",
            photo()
                .normalize(Normalize::Signed)
                .channel_order(ChannelOrder::Bgr),
            vec![-0.6, -1.0, 1.0, 1.0, -0.2, -1.0],
        ),
        // 0.299 * 255 + 0.114 * 51, and 0.587 * 102 + 0.114 * 255.
        (
            "float[1, 1, h, w] x",
            photo().normalize(Normalize::None),
            vec![82.0, 89.0],
        ),
    ];
    for (input, inputs, expected) in cases {
        let found = numbers(&fed(&taking(input), &inputs, 0).unwrap()[0]);
        let is_close = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-6;
        assert!(
            found.len() == expected.len() && found.iter().zip(&expected).all(is_close),
            "{input}: {found:?}"
        );
    }
    let bytes = fed(
        &taking("uint8[1, h, w, 3] x"),
        &photo().normalize(Normalize::ImageNet),
        0,
    );
    assert!(bytes.unwrap_err().to_string().contains("--normalize"));
}

#[test]
fn a_picture_that_is_cut_anywhere_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let model = taking("float[1, 3, 4, 4] x");
    let mut random = fastrand::Rng::with_seed(3);
    let pixels = RgbImage::from_fn(24, 16, |_, _| Rgb([random.u8(..), 9, random.u8(..)]));
    for name in ["a.png", "a.jpg"] {
        let path = folder.path().join(name);
        pixels.save(&path).unwrap();
        let inputs = Inputs::new().file(&path);
        assert_eq!(fed(&model, &inputs, 0).unwrap()[0].dims, [1, 3, 4, 4]);
        let whole = std::fs::read(&path).unwrap();
        // A PNG's last 20 bytes hold no pixel.
        for length in (0..whole.len() - 24).step_by(7) {
            written(folder.path(), name, &whole[..length]);
            assert!(
                fed(&model, &inputs, 0)
                    .unwrap_err()
                    .to_string()
                    .contains(name)
            );
        }
    }
}

#[test]
fn lines_of_text_become_padded_ids_with_their_mask() {
    let folder = tempfile::tempdir().unwrap();
    let tokenizer = written(folder.path(), "words.json", TOKENIZER);
    let lines = "\u{feff}Gulls sing\r\n\r\nsing\r\ngulls gulls gulls\r\n\r\n";
    let inputs = Inputs::new()
        .file(written(folder.path(), "a.txt", lines))
        .tokenizer(tokenizer);
    let model = taking("int64[n, 6] attention_mask, int32[n, 6] x, int64[n, 6] position_ids");
    let all = |sample| Vec::from_iter(fed(&model, &inputs, sample).unwrap().iter().map(numbers));
    assert_eq!(all(0)[1], [2.0, 4.0, 5.0, 6.0, 3.0, 1.0]);
    assert_eq!(all(1)[0], [1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
    assert_eq!(all(1)[2], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    assert!(
        fed(&model, &inputs, 2)
            .unwrap_err()
            .to_string()
            .contains("8 tokens")
    );
    let samples = Samples::open(&inputs, &model).unwrap();
    assert_eq!(samples.count(), 3);
    assert!(samples.name(2).unwrap().starts_with("line 4 of"));
}

#[test]
fn labels_come_from_lines_a_config_or_metadata() {
    let folder = tempfile::tempdir().unwrap();
    let header = r#"<ir_version: 10, opset_import: ["": 21],
        metadata_props: ["names": "{0: 'cup, mug', 1: \"potter's: wheel\"}"]>"#;
    let graph = format!("{header} g (float[1] x) => (float[1] y) {{ y = Neg(x) }}");
    let model = Loader::new().load_bytes(graph.into_bytes()).unwrap();
    let lines = written(
        folder.path(),
        "a.txt",
        "\u{feff}cup, mug\r\npotter's: wheel\r\n\r\n",
    );
    let config = r#"{"id2label": {"1": "potter's: wheel", "0": "cup, mug"}, "other": 1}"#;
    let config = written(folder.path(), "config.json", config);
    for inputs in [
        Inputs::new(),
        Inputs::new().labels(lines),
        Inputs::new().labels(config),
    ] {
        let labels = Samples::open(&inputs, &model).unwrap().labels.unwrap();
        assert_eq!(
            (labels.count(), labels.get(0), labels.get(1)),
            (2, Some("cup, mug"), Some("potter's: wheel"))
        );
    }
}

#[test]
fn a_comparison_sums_over_all_samples_and_steps_through_the_worst() {
    let folder = tempfile::tempdir().unwrap();
    for (name, row) in [
        ("a.npy", [3.0_f32, 4.0]),
        ("b.npy", [-2.0, 1.0]),
        ("c.npy", [1.0, 2.0]),
    ] {
        let mut bytes = Vec::new();
        let array = Array::new([1, 2], &row).unwrap();
        crate::formats::numpy::write_npy(crate::weights::TensorRef::Array(&array), &mut bytes)
            .unwrap();
        written(folder.path(), name, bytes);
    }
    written(folder.path(), "._a.npy", "not an array");
    let of = |op| {
        model(&format!(
            "g (float[1, 2] x) => (float[1, 2] y) {{ y = {op}(x) }}"
        ))
    };
    let models = [&of("Identity"), &of("Abs")];
    let samples = Samples::open(&Inputs::new().file(folder.path()), models[0]).unwrap();
    let mode = Mode::Compare {
        good_decibels: 80.0,
    };
    let attempt = until_it_runs(
        &models.map(Subject::of),
        &samples,
        &mode,
        &|request, feeder| {
            Ok(perform(
                &models,
                request,
                &StandIn::default(),
                &|_| true,
                feeder,
            ))
        },
    );
    let report = attempt.unwrap().report;
    let found = report.comparison.unwrap();
    // The squares sum to 35, and the only error is 4.
    assert!((found.outputs[0].decibels() - 10.0 * (35.0_f64 / 16.0).log10()).abs() < 1e-9);
    assert_eq!(
        (found.outputs[0].agreement(), report.sample),
        (Some(2.0 / 3.0), 1)
    );
    assert_eq!(name(models[0], found.culprit()), Some("y"));
}
