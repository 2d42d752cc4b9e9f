//! Given inputs, and made-up ones.

use std::io::Write;
use std::path::Path;

use super::stand_in::numbers;
use super::*;
use crate::base::error::Result;
use crate::run::Array;

const TOKENS: &str = "g (int64[batch, length] ids, int64[batch, length] attention_mask) => \
                      (float[] y)
    <float[3, 1] table = {1, 2, 3}> { moved = Identity(ids)  y = Gather(table, moved) }";
const MATRIX: &str = "g (int16[2, n] x) => (int16[2, n] y) { y = Neg(x) }";

fn fed(graph: &str, request: &Request) -> Result<Vec<Array>> {
    let model = model(graph);
    let prepared = prepare(
        &[subject(&model)],
        request,
        Goal::Survey { keep: Vec::new() },
    )?;
    prepared.order.feeds[0]
        .iter()
        .map(|(_, array)| array.unpack())
        .collect()
}

fn refusal(graph: &str, request: &Request) -> String {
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

fn from_file(folder: &Path, bytes: &[u8]) -> Request {
    let path = folder.join("x.npy");
    std::fs::write(&path, bytes).unwrap();
    request(&[("x", path.to_str().unwrap())])
}

#[test]
fn indices_stay_within_their_table_and_masks_are_ones() {
    let with_seed = |seed| {
        fed(
            TOKENS,
            &Request {
                seed,
                ..Request::default()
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
    let request = Request {
        bundles: vec![path],
        ..Request::default()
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
    let bundle = |path: &Path| Request {
        bundles: vec![path.into()],
        ..Request::default()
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
            &Request {
                bundles: vec![folder.path().into()],
                ..Request::default()
            },
        );
        fed(MATRIX, &from_file(folder.path(), &bytes)).is_ok()
    };
    assert!((1..200).contains(&(0..400).filter(is_read).count()));
}

#[test]
fn a_run_that_cannot_fit_is_refused_with_its_size() {
    let huge = "g (float[1048576, 1048576] x) => (float[] y) { y = Neg(x) }";
    assert!(refusal(huge, &Request::default()).contains("at least 28.0 TiB"));
}
