use fastrand::Rng;

use super::Ensemble;
use super::forest::{Forest, Leaf, Link, Split, Test, Vote};
use super::head::{Aggregate, Head, Transform};

const WIDTH: usize = 4;
const VALUES: [f64; 9] = [f64::NEG_INFINITY, -2.5, -0.0, 0.0, 1.0, 1.5, 3.0, f64::INFINITY, f64::NAN];

fn random_tree(rng: &mut Rng, forest: &mut Forest, targets: u32, depth: u32) -> Link {
    if depth == 0 || rng.u8(..5) == 0 {
        let (start, count) = (forest.votes.len() as u32, if targets == 1 { 1 } else { rng.u32(..3) });
        forest.votes.extend((0..count).map(|_| Vote { target: rng.u32(..targets), weight: (rng.f32() - 0.5).into() }));
        forest.leaves.push(Leaf { id: 0, votes: start..start + count });
        return Link::Leaf(forest.leaves.len() as u32 - 1);
    }
    let children = [(); 2].map(|()| random_tree(rng, forest, targets, depth - 1));
    let test = [Test::LessOrEqual, Test::Less, Test::GreaterOrEqual, Test::Greater, Test::Equal, Test::NotEqual]
        [rng.usize(..6)]
    .clone();
    let missing_is_true = test != Test::Equal && rng.bool();
    forest.splits.push(Split {
        id: 0,
        feature: rng.u32(..WIDTH as u32),
        test,
        threshold: VALUES[rng.usize(..8)],
        missing_is_true,
        children,
    });
    Link::Split(forest.splits.len() as u32 - 1)
}

fn random_ensemble(rng: &mut Rng, aggregate: Aggregate) -> Ensemble {
    let (mut forest, targets) = (Forest::default(), rng.u32(1..4));
    let roots: Vec<_> = (0..rng.i64(1..6)).map(|id| (id, random_tree(rng, &mut forest, targets, 5))).collect();
    let (base, labels) = (Vec::new(), Vec::new());
    let head = Head {
        targets: targets as usize,
        aggregate,
        base,
        transform: Transform::None,
        labels,
        voted: [false; 2],
        no_negative_weight: false,
    };
    Ensemble::from_parts(forest.with_roots(roots).unwrap(), head)
}

fn random_rows(rng: &mut Rng, rows: usize) -> Vec<f64> {
    (0..rows * WIDTH).map(|_| VALUES[rng.usize(..VALUES.len())]).collect()
}

#[test]
fn the_lockstep_walk_equals_the_plain_one() {
    let mut rng = Rng::with_seed(5);
    for round in 0..200 {
        let ensemble =
            random_ensemble(&mut rng, [Aggregate::Sum, Aggregate::Average, Aggregate::Min, Aggregate::Max][round % 4]);
        let rows = if round % 50 == 0 { 1100 } else { rng.usize(1..40) };
        let features = random_rows(&mut rng, rows);
        let fast = ensemble.evaluate_with(Some(ensemble.lockstep.as_ref().unwrap()), &features, rows, false);
        assert_eq!(fast.scores, ensemble.evaluate_with(None, &features, rows, false).scores);
    }
}

#[test]
fn contributions_equal_the_definition_of_shapley_values() {
    let mut rng = Rng::with_seed(6);
    // The last two features switch together, like the columns of a one-hot encoding.
    let players = [0, 1, 2, 2];
    for round in 0..100 {
        let ensemble = random_ensemble(&mut rng, [Aggregate::Sum, Aggregate::Average][round % 2]);
        let (row, background) = (random_rows(&mut rng, 1), random_rows(&mut rng, 3));
        let found = ensemble.contributions(&row, &background, &players, 3).unwrap();
        for target in 0..ensemble.head.targets {
            let worth = |coalition: usize| {
                let pick = |(at, &value): (usize, &f64)| {
                    if coalition >> players[at % WIDTH] & 1 == 1 { row[at % WIDTH] } else { value }
                };
                let mixed: Vec<_> = background.iter().enumerate().map(pick).collect();
                ensemble
                    .evaluate(&mixed, 3, true)
                    .scores
                    .iter()
                    .skip(target)
                    .step_by(ensemble.head.targets)
                    .sum::<f64>()
                    / 3.0
            };
            assert!((found.bias[target] - worth(0)).abs() < 1e-9);
            for player in 0..3 {
                let gain = |others: usize| {
                    (worth(others | 1 << player) - worth(others)) / if others.count_ones() == 1 { 6.0 } else { 3.0 }
                };
                let expected: f64 = (0..8).filter(|others| others >> player & 1 == 0).map(gain).sum();
                assert!((found.players[target][player] - expected).abs() < 1e-9);
            }
        }
    }
}
