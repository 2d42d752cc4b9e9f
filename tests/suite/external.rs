//! External data: what may be read, and from where.

use std::path::Path;

use onnxtui::{Element, ExternalData, ExternalDataProvider, Loader};

use crate::support::onnx::*;

fn bytes(location: &str) -> Vec<u8> {
    model(graph(&[], [], &["w"]).bytes(5, external(tensor("w", 2, &[2]), location))).0
}

fn read(loader: &Loader<'_>, path: &Path, location: &str) -> Result<Vec<Element>, String> {
    std::fs::write(path, bytes(location)).unwrap();
    find(&loader.load_path(path).unwrap(), "w")
        .tensor()
        .unwrap()
        .elements(0..2)
        .map_err(|error| error.to_string())
}

#[test]
fn data_is_read_only_from_the_models_folder() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("model");
    let outside = root.path().join("outside.bin");
    std::fs::create_dir(&folder).unwrap();
    for (path, bytes) in [
        (&folder.join("a..bin"), &[3, 4][..]),
        (&folder.join("short.bin"), &[3]),
        (&outside, &[5, 6]),
    ] {
        std::fs::write(path, bytes).unwrap();
    }
    let read = |loader: &Loader<'_>, location| read(loader, &folder.join("m.onnx"), location);
    assert_eq!(
        read(&Loader::new(), "a..bin"),
        Ok(vec![Element::Int(3), Element::Int(4)])
    );
    for (location, cause) in [
        ("../outside.bin", "leave"),
        (outside.to_str().unwrap(), "absolute"),
        ("short.bin", "too short"),
        ("gone.bin", "gone.bin"),
    ] {
        assert!(
            read(&Loader::new(), location).unwrap_err().contains(cause),
            "{location}"
        );
    }
    assert!(
        read(&Loader::new().external_data(ExternalData::Refuse), "a..bin")
            .unwrap_err()
            .contains("turned off")
    );
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.join("link.bin")).unwrap();
        assert!(
            read(&Loader::new(), "link.bin")
                .unwrap_err()
                .contains("leaves")
        );
    }
}

#[cfg(unix)]
#[test]
fn a_cache_of_links_into_one_folder_of_blobs_works() {
    let root = tempfile::tempdir().unwrap();
    let [blobs, snapshot] = ["blobs", "snapshot"].map(|name| root.path().join(name));
    for folder in [&blobs, &snapshot] {
        std::fs::create_dir(folder).unwrap();
    }
    std::fs::write(blobs.join("1"), [3, 4]).unwrap();
    std::os::unix::fs::symlink("../blobs/1", snapshot.join("w.bin")).unwrap();
    std::os::unix::fs::symlink("../blobs/2", snapshot.join("m.onnx")).unwrap();
    assert_eq!(
        read(&Loader::new(), &snapshot.join("m.onnx"), "w.bin").unwrap()[1],
        Element::Int(4)
    );
}

#[test]
fn a_provider_supplies_data_to_a_model_in_memory() {
    struct Letters;
    impl ExternalDataProvider for Letters {
        fn size(&self, location: &str) -> std::io::Result<u64> {
            Ok(location.len() as u64)
        }
        fn read_at(&self, location: &str, offset: u64, buffer: &mut [u8]) -> std::io::Result<()> {
            buffer.copy_from_slice(&location.as_bytes()[offset as usize..][..buffer.len()]);
            Ok(())
        }
    }
    let model = Loader::new()
        .external_data(ExternalData::provider(Letters))
        .load_bytes(bytes("AB"))
        .unwrap();
    assert_eq!(
        find(&model, "w").tensor().unwrap().elements(1..2).unwrap(),
        [Element::Int(66)]
    );
}
