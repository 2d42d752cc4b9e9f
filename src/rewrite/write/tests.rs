use super::store::Store;
use super::{Draft, SaveOptions};
use crate::ir::{Model, Storage};
use crate::{ErrorKind, Loader};

fn weights(model: &Model) -> Vec<Vec<crate::Element>> {
    model
        .weights()
        .map(|(_, tensor)| tensor.elements(0..u64::MAX).unwrap())
        .collect()
}

#[test]
fn weights_move_out_of_a_model_that_would_be_too_large() {
    let folder = tempfile::tempdir().unwrap();
    let model = Loader::new().load_path("assets/tagger.onnx").unwrap();
    let path = folder.path().join("m.onnx");
    let options = SaveOptions::new();
    let draft = Draft::new(&model, model.overrides(), None, &options).unwrap();
    let save = |max_model_bytes| {
        Store {
            draft: &draft,
            options: &options,
            max_model_bytes,
            progress: &|_| {},
        }
        .save(&path)
    };
    assert_eq!(save(100).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    assert_eq!(
        save(10_000).unwrap().data_path(),
        Some(folder.path().join("m.onnx.data").as_path())
    );
    let saved = Loader::new().load_path(&path).unwrap();
    assert!(path.metadata().unwrap().len() <= 10_000);
    for (_, tensor) in saved.weights() {
        assert_eq!(
            matches!(tensor.storage(), Storage::External { .. }),
            tensor.byte_count() >= 1024
        );
    }
    assert_eq!(weights(&saved), weights(&model));
}
