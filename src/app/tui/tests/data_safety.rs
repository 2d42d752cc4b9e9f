//! Nothing is lost, and nothing that is out of date passes for current.

use std::fs;

use super::{Driver, TAGGER};
use crate::app::tui::runtime::Event;
use crate::app::tui::shell::keymap;

const CHECKPOINTS: &str = "tests/fixtures/checkpoints";

fn edit_count(driver: &Driver) -> usize {
    driver.session().editing().edits().len()
}

#[test]
fn no_key_drops_an_edit_without_a_question_or_an_undo() {
    let bindings = keymap::tables().into_iter().flat_map(|keys| keys.bindings);
    let mut names: Vec<_> = bindings
        .flat_map(|binding| binding.keys)
        .map(|key| key.0)
        .collect();
    names.sort_unstable();
    names.dedup();
    for tab in ["1", "6"] {
        for name in names.iter().filter(|&&name| name != "u") {
            let mut driver = Driver::open(TAGGER, 80, 24);
            driver.press("P").press(tab).press(&format!("{{{name}}}"));
            assert!(
                !driver.quit && edit_count(&driver) > 0,
                "{name} in tab {tab}"
            );
        }
    }
}

#[test]
fn a_reload_asks_about_the_edits_and_keeps_one_made_meanwhile() {
    let mut driver = Driver::open(TAGGER, 80, 24);
    driver
        .press("PR")
        .shows("not saved")
        .press("{Enter}")
        .shows("reloaded");
    assert_eq!(edit_count(&driver), 1);
    assert_eq!(edit_count(driver.press("Rd")), 0);

    driver.holds_jobs = true;
    driver.press("R");
    driver.holds_jobs = false;
    assert_eq!(edit_count(driver.press("P").release_jobs()), 1);
}

#[test]
fn edits_of_the_structure_survive_an_export_over_the_file() {
    let mut driver = Driver::open(TAGGER, 120, 30);
    driver.press("/layer0relu{Enter}xP/layer1relu{Enter}x");
    let nodes = driver.session().model().node_id_count();
    // A field that nobody knows makes the file longer.
    let longer = [fs::read(TAGGER).unwrap(), vec![0xf8, 0x07, 0]].concat();
    fs::write(driver.file("model.onnx"), longer).unwrap();
    driver
        .file_changed()
        .shows("reloaded")
        .shows("3 edits, unsaved");
    assert_eq!(driver.session().model().node_id_count(), nodes);
    assert_eq!(
        driver.press("uuu").session().model().node_id_count(),
        nodes + 2
    );
}

#[test]
fn a_save_spares_the_other_model_and_the_only_good_copy() {
    let folder = tempfile::tempdir().unwrap();
    let [own, other] = ["own.onnx", "other.onnx"].map(|name| folder.path().join(name));
    for path in [&own, &other] {
        fs::copy(TAGGER, path).unwrap();
    }
    let mut driver = Driver::open_with(&own, Some(&other), 160, 30);
    driver.press("1/layer0relu{Enter}iNot{Enter}");
    for (path, reason) in [(&other, "being read"), (&own, "the result is invalid")] {
        driver
            .press("w")
            .press(path.to_str().unwrap())
            .press("{Enter}{Enter}");
        driver.shows(reason).press("{Esc}");
        assert!(fs::read(path).unwrap() == fs::read(TAGGER).unwrap());
    }
}

#[test]
fn a_checkpoint_is_read_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights.safetensors");
    let put = |name| fs::copy(format!("{CHECKPOINTS}/{name}.safetensors"), &path).unwrap();
    put("folded");
    let model = format!("{CHECKPOINTS}/folded.onnx");
    let mut driver = Driver::open_with(model.as_ref(), Some(&path), 120, 35);
    driver.shows("weights folded");
    put("joined");
    driver
        .send(Event::FileChanged(path.clone()))
        .shows("nothing was compared");
    fs::write(&path, "").unwrap();
    driver.press("R").shows("last good checkpoint");
    put("folded");
    assert!(
        !driver
            .press("R")
            .shows("weights folded")
            .screen()
            .contains("last good")
    );
}

#[test]
fn a_packed_weight_shows_its_real_values_first() {
    let mut driver = Driver::open(&format!("{CHECKPOINTS}/bytes.onnx"), 120, 35);
    driver
        .press("3/factor{Enter}")
        .shows("5x32 numbers of 4 bits")
        .shows("Values [:, :]");
    driver
        .press("r")
        .shows("as stored")
        .shows("Values [‹0›, :, :]");
}
