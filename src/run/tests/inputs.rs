//! Given inputs, and made-up ones.

use std::io::Write;
use std::path::Path;

use super::stand_in::numbers;
use super::*;
use crate::base::error::Result;
use crate::weights::Array;

const TOKENS: &str = "g (int64[batch, length] ids, int64[batch, length] attention_mask) => \
                      (float[] y)
    <float[3, 1] table = {1, 2, 3}> { moved = Identity(ids)  y = Gather(table, moved) }";
const MATRIX: &str = "g (int16[2, n] x) => (int16[2, n] y) { y = Neg(x) }";

fn fed(graph: &str, request: &Inputs) -> Result<Vec<Array>> {
    let model = model(graph);
    let prepared = prepare(
        &[Subject::of(&model)],
        request,
        Mode::Statistics { keep: Vec::new() },
    )?;
    prepared.run_request.feeds[0]
        .iter()
        .map(|(_, array)| Ok(array.clone()))
        .collect()
}

fn refusal(graph: &str, request: &Inputs) -> String {
    fed(graph, request).err().unwrap().to_string()
}

fn npy(element: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{element}', 'fortran_order': {fortran_order}, 'shape': {shape}, }}\n");
    [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
        data,
    ]
    .concat()
}

fn from_file(folder: &Path, bytes: &[u8]) -> Inputs {
    let path = folder.join("x.npy");
    std::fs::write(&path, bytes).unwrap();
    request(&[("x", path.to_str().unwrap())])
}

#[test]
fn indices_stay_within_their_table_and_masks_are_ones() {
    let with_seed = |seed| {
        fed(
            TOKENS,
            &Inputs {
                seed,
                ..Inputs::default()
            },
        )
        .unwrap()
    };
    for arrays in (0..10).map(with_seed) {
        assert_eq!(arrays[0].dims, [1, 16]);
        assert!(numbers(&arrays[0]).iter().all(|id| (0.0..3.0).contains(id)));
        assert_eq!(numbers(&arrays[1]), [1.0; 16]);
    }
    let ids = |seed| numbers(&with_seed(seed)[0]);
    assert!(ids(1) == ids(1) && ids(1) != ids(2));
}

#[test]
fn a_given_input_sets_the_axes_of_the_others() {
    assert_eq!(
        fed(TOKENS, &request(&[("ids", "[[0,1,2],[2,1,0]]")])).unwrap()[1].dims,
        [2, 3]
    );
}

#[test]
fn a_wrong_name_type_or_shape_is_refused_with_what_was_expected() {
    let folder = tempfile::tempdir().unwrap();
    assert!(refusal(TOKENS, &request(&[("idz", "1")])).contains("did you mean \"ids\""));
    assert!(refusal(MATRIX, &request(&[("x", "[1,2]")])).contains("it takes the shape [2, n]"));
    let bytes = from_file(folder.path(), &npy("|u1", "False", "(2, 1)", &[1, 2]));
    assert!(refusal(MATRIX, &bytes).contains("it takes int16"));
}

#[test]
fn a_lone_array_needs_no_name_if_there_is_one_input() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lone.npy");
    std::fs::write(&path, npy("<f4", "False", "(1,)", &2.5_f32.to_le_bytes())).unwrap();
    let request = Inputs {
        bundles: vec![path],
        ..Inputs::default()
    };
    let arrays = fed("g (float[1] x) => (float[1] y) { y = Abs(x) }", &request).unwrap();
    assert_eq!(arrays[0].bytes(), 2.5_f32.to_le_bytes());
    let two = "g (float[1] x, float[1] z) => (float[1] y) { y = Add(x, z) }";
    assert!(refusal(two, &request).contains("--input NAME=FILE"));
}

#[test]
fn numpy_files_read_alike_in_any_order_of_bytes_and_of_axes() {
    let folder = tempfile::tempdir().unwrap();
    for (element, fortran_order, data) in [
        ("<i2", "False", [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]),
        (">i2", "False", [0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6]),
        ("<i2", "True", [1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6, 0]),
    ] {
        let request = from_file(folder.path(), &npy(element, fortran_order, "(2, 3)", &data));
        assert_eq!(
            numbers(&fed(MATRIX, &request).unwrap()[0]),
            [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
        );
    }
}

#[test]
fn an_archive_and_a_folder_of_test_data_go_by_name_or_by_place() {
    let folder = tempfile::tempdir().unwrap();
    let bundle = |path: &Path| Inputs {
        bundles: vec![path.into()],
        ..Inputs::default()
    };
    let path = folder.path().join("inputs.npz");
    for member in ["x.npy", "arr_0.npy"] {
        let mut archive = zip::ZipWriter::new(std::fs::File::create(&path).unwrap());
        archive
            .start_file(member, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive
            .write_all(&npy("<i2", "False", "(2, 1)", &[7, 0, 8, 0]))
            .unwrap();
        archive.finish().unwrap();
        assert_eq!(
            numbers(&fed(MATRIX, &bundle(&path)).unwrap()[0]),
            [7.0, 8.0]
        );
    }
    // The dims 2 and 1, the type int16, and the raw data.
    std::fs::write(
        folder.path().join("input_0.pb"),
        [8, 2, 8, 1, 16, 5, 74, 4, 7, 0, 8, 0],
    )
    .unwrap();
    assert_eq!(
        numbers(&fed(MATRIX, &bundle(folder.path())).unwrap()[0]),
        [7.0, 8.0]
    );
}

#[test]
fn damaged_files_cause_no_panic() {
    let folder = tempfile::tempdir().unwrap();
    let whole = npy("<i2", "True", "(2, 3)", &[1; 12]);
    let mut random = fastrand::Rng::with_seed(3);
    let is_read = |_: &usize| {
        let mut bytes = whole.clone();
        bytes[random.usize(..whole.len())] = random.choice(*b"09,()'<US\0\xff").unwrap();
        std::fs::write(
            folder.path().join("input_0.pb"),
            &bytes[random.usize(..whole.len())..],
        )
        .unwrap();
        let _ = fed(
            MATRIX,
            &Inputs {
                bundles: vec![folder.path().into()],
                ..Inputs::default()
            },
        );
        fed(MATRIX, &from_file(folder.path(), &bytes)).is_ok()
    };
    assert!((1..200).contains(&(0..400).filter(is_read).count()));
}

#[test]
fn a_run_that_cannot_fit_is_refused_with_its_size() {
    let huge = "g (float[1048576, 1048576] x) => (float[] y) { y = Neg(x) }";
    assert!(refusal(huge, &Inputs::default()).contains("at least 28.0 TiB"));
}

#[test]
fn made_up_elements_fit_the_nodes_that_read_them() {
    let second = |graph: &str| fed(graph, &Inputs::default()).unwrap().remove(1);
    let divisors = second("g (int32[999] a, int32[999] b) => (int32[] y) { y = Mod(a, b) }");
    assert!(!numbers(&divisors).contains(&0.0));
    let parts = second("g (float[7] a, int64[2] b) => (float[] y) { y, z = Split(a, b) }");
    assert_eq!(numbers(&parts).iter().sum::<f64>(), 7.0);
    let sides = second(
        r#"g (float[1, 4] a, float[1] b) => (float[] y) <int64[1] one = {1}> { c = Cast<to = 7>(b)
           s = Concat<axis = 0>(one, c)  y = Resize(a, "", "", s) }"#,
    );
    assert!(numbers(&sides)[0] >= 1.0);
    let colours = second(
        r#"g (float a, string[9] b) => (float[] y) { y = ai.onnx.ml.OneHotEncoder<cats_strings = ["red"]>(b) }"#,
    );
    assert_eq!(colours.strings(), Some(&[b"red"; 9].iter().collect()));
}

#[test]
fn made_up_sizes_fit_the_graph_and_stay_small() {
    let first = |graph: &str| fed(graph, &Inputs::default()).unwrap().remove(0);
    let picked = first("g (float[batch, 4] x) => (float[] y) <int64 i = {2}> { y = Gather(x, i) }");
    assert_eq!(picked.dims, [3, 4]);
    let product = first("g (float[n, k] x, float[7, 2] w) => (float[] y) { y = MatMul(x, w) }");
    assert_eq!(product.dims, [1, 7]);
    let many = first("g (float[a, b, c, d, e, f, g, h, i, j] x) => (float[] y) { y = Neg(x) }");
    assert!(many.count() <= 1 << 22);
}

#[test]
fn a_decoder_gets_a_mask_for_its_cache_and_its_tokens() {
    for total in ["total", "length", "\"past + 1\""] {
        let model = model(&format!(
            "g (int64[1, length] input_ids, int64[1, {total}] attention_mask, float[1, past, 2] key)
             => (float[] y) {{ y = Neg(key) }}"
        ));
        let lengths = |inputs: &[(&str, &str)], overrides: crate::Overrides| {
            let subject = Subject {
                model: &model,
                overrides: &overrides,
            };
            let mode = Mode::Statistics { keep: Vec::new() };
            let run_request = prepare(&[subject], &request(inputs), mode)
                .unwrap()
                .run_request;
            Vec::from_iter(run_request.feeds[0].iter().map(|(_, array)| array.dims[1]))
        };
        let tokens = ("input_ids", "[[1,2,3]]");
        let none = crate::Overrides::new;
        assert_eq!(lengths(&[tokens], none()), [3, 3, 0], "{total}");
        assert_eq!(
            lengths(&[tokens], none().axis("past", 8)),
            [3, 11, 8],
            "{total}"
        );
        let mask = ("attention_mask", "[[1,1,1,1,1]]");
        assert_eq!(lengths(&[tokens, mask], none()), [3, 5, 2], "{total}");
    }
}

#[test]
fn the_types_of_ml_dtypes_are_read_as_what_the_input_takes() {
    let folder = tempfile::tempdir().unwrap();
    for (dtype, element, bytes) in [
        ("bfloat16", "<V2", &[0xc0, 0x3f, 0x00, 0xc0][..]),
        ("float8e4m3fn", "<V1", &[0x3c, 0xc0]),
        ("float8e5m2", "<f1", &[0x3e, 0xc0]),
    ] {
        let graph = format!("g ({dtype}[2] x) => ({dtype}[2] y) {{ y = Identity(x) }}");
        let request = from_file(folder.path(), &npy(element, "False", "(2,)", bytes));
        assert_eq!(numbers(&fed(&graph, &request).unwrap()[0]), [1.5, -2.0]);
        let made_up = numbers(&fed(&graph, &Inputs::default()).unwrap()[0]);
        assert!(made_up.iter().all(|number| (0.0..=1.0).contains(number)));
    }
}
