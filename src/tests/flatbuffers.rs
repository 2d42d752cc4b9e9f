//! Makes flatbuffers, and damages them.

use crate::Loader;
use crate::base::source::Source;
use crate::formats::flat::{Image, WeightLocator};
use crate::inspect::{check, cost::Cost};

pub fn serialised<T>(root: impl planus::WriteAsOffset<T>) -> Vec<u8> {
    planus::Builder::new().finish(root, None).to_vec()
}

/// Half a file must be refused, and no cut or changed byte may cause a panic.
pub fn damage(whole: &[u8]) {
    let half = Loader::new().load_bytes(&whole[..whole.len() / 2]);
    assert!(half.unwrap_err().to_string().contains("truncated"));

    let mut rng = fastrand::Rng::with_seed(13);
    let rounds =
        std::env::var("ONNXTUI_DAMAGE_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    for _ in 0..rounds {
        let len = if rng.u8(..8) == 0 {
            rng.usize(1..whole.len())
        } else {
            whole.len()
        };
        let mut bytes = whole[..len].to_vec();
        let at = rng.usize(..len);
        bytes[at] = [0, 1, 0x7f, 0xff, rng.u8(..)][rng.usize(..5)];
        if let Ok(model) = Loader::new().load_bytes(bytes) {
            Cost::new(&model, model.shapes());
            check::graph(&model, &Default::default());
            check::weights(&model, &|_| true);
        }
    }
}

/// Many pages of a byte that nothing else in a file has in such numbers.
pub fn large_weights() -> Vec<u8> {
    vec![0xfe; 100_000]
}

pub fn assert_weights_stay_on_disk(
    file: Vec<u8>,
    locate: fn(&mut WeightLocator<'_>) -> Option<()>,
) {
    let image = Image::of(&Source::Bytes(file.clone()), locate).unwrap();
    let left_out = || {
        file.iter()
            .zip(&*image.bytes)
            .filter(|(kept, read)| kept != read)
    };
    assert!(left_out().count() > 90_000);
    assert!(left_out().all(|(&kept, _)| kept == 0xfe));
    Loader::new().load_bytes(file).unwrap();
}
