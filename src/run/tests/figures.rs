//! Lost signals, and the best classes.

use super::*;
use crate::run::figures::{Remains, Tally};
use crate::run::outputs::Top;
use crate::weights::Array;

fn giving(name: &str) -> LoadedModel {
    model(&format!(
        "g (float[] x) => (float[] {name}) {{ {name} = Neg(x) }}"
    ))
}

#[test]
fn scores_beside_boxes_are_lost_along_any_axis() {
    let model = giving("found");
    let output = model.main_graph().outputs().next().unwrap();
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..24 {
        let mut dims = [random.i64(6..20), random.i64(6..20), random.i64(6..20)];
        let axis = round % 3;
        dims[axis] = 7;
        let stride = dims[axis + 1..].iter().product::<i64>();
        let mut number = |at: i64| random.f32() * if at / stride % 7 < 4 { 300.0 } else { 1.0 };
        let original: Vec<_> = (0..dims.iter().product()).map(&mut number).collect();
        let lost = |change: &dyn Fn(f32) -> f32| {
            let other: Vec<_> = original.iter().map(|&number| change(number)).collect();
            let [a, b] = [&original, &other].map(|all| Array::new(dims, all).unwrap());
            let mut tally = Tally::new(output);
            (0..2).for_each(|sample| tally.add(sample, &a, &b));
            let lost = tally.close().unwrap().lost?;
            Some((
                lost.remains,
                lost.slices.map(|it| (it.axis, it.first, it.count)),
            ))
        };
        let rounded = |scale: f32| move |number: f32| (number / scale).round() * scale;
        let scores = Some((axis, 4, 3));
        assert_eq!(lost(&rounded(0.1)), None);
        assert_eq!(lost(&rounded(1.2)), Some((Remains::TwoNumbers, scores)));
        assert_eq!(lost(&rounded(2.5)), Some((Remains::Constant, scores)));
        assert_eq!(lost(&|number| -number), Some((Remains::Unrelated, None)));
    }
}

#[test]
fn the_top_is_of_the_last_token_and_never_of_features() {
    let top = |name, dims: &[i64], token_count| {
        let model = giving(name);
        let array = Array::new(dims, &[1.0_f32, 3.0, 2.0, 0.0, 0.0, 9.0]).unwrap();
        let top = Top::of(model.main_graph().outputs().next()?, &array, token_count)?;
        Some(Vec::from_iter(top.guesses.iter().map(|guess| guess.index)))
    };
    assert_eq!(top("y", &[2, 3], None), Some(vec![1, 2, 0]));
    assert_eq!(top("logits", &[1, 2, 3], None), Some(vec![2, 0, 1]));
    assert_eq!(top("logits", &[1, 2, 3], Some(1)), Some(vec![1, 2, 0]));
    for (name, dims) in [
        ("y", &[1, 2, 3][..]),
        ("y", &[6, 1]),
        ("embedding", &[2, 3]),
        ("present", &[2, 3]),
    ] {
        assert_eq!(top(name, dims, None), None, "{name}");
    }
}
