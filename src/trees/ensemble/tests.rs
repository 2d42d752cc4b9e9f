use fastrand::Rng;
use fearless_simd::Level;

use super::Ensemble;
use super::forest::{Forest, Leaf, Link, Split, Test, Vote};
use super::head::{Aggregate, Head, Transform};

const WIDTH: usize = 4;
const VALUES: [f64; 9] = [
    f64::NEG_INFINITY,
    -2.5,
    -0.0,
    0.0,
    1.0,
    1.5,
    3.0,
    f64::INFINITY,
    f64::NAN,
];

#[derive(Clone, Copy)]
struct Kind {
    depth: u32,
    /// How many of the kinds of test occur.
    tests: usize,
    /// How many numbers occur besides the special ones.
    spread: u32,
    /// A base value is added only for a target that has votes, so the scores show that too.
    base: f64,
}

impl Kind {
    fn number(self, rng: &mut Rng, special: &[f64]) -> f64 {
        if self.spread > 0 && rng.u8(..8) > 0 {
            f64::from(rng.u32(..self.spread)) / 4.0
        } else {
            special[rng.usize(..special.len())]
        }
    }
}

fn random_tree(rng: &mut Rng, forest: &mut Forest, targets: u32, kind: Kind, depth: u32) -> Link {
    if depth == 0 || rng.u8(..5) == 0 {
        let start = forest.votes.len() as u32;
        let count = if targets == 1 { 1 } else { rng.u32(..3) };
        let first = rng.u32(..targets);
        let target = |rng: &mut Rng, at| {
            if kind.spread > 0 {
                (first + at) % targets
            } else {
                rng.u32(..targets)
            }
        };
        forest.votes.extend((0..count).map(|at| Vote {
            target: target(rng, at),
            weight: (rng.f32() - 0.5).into(),
        }));
        forest.leaves.push(Leaf {
            id: 0,
            votes: start..start + count,
        });
        return Link::Leaf(forest.leaves.len() as u32 - 1);
    }
    let children = [(); 2].map(|()| random_tree(rng, forest, targets, kind, depth - 1));
    let tests = [
        Test::LessOrEqual,
        Test::Less,
        Test::GreaterOrEqual,
        Test::Greater,
        Test::NotEqual,
        Test::Equal,
        Test::Member((vec![1.0, 3.0], false).into()),
    ];
    let test = tests[rng.usize(..kind.tests)].clone();
    let missing_is_true = (test != Test::Equal || kind.tests == tests.len()) && rng.bool();
    forest.splits.push(Split {
        id: 0,
        feature: rng.u32(..WIDTH as u32),
        test,
        threshold: kind.number(rng, &VALUES[..8]),
        missing_is_true,
        children,
    });
    Link::Split(forest.splits.len() as u32 - 1)
}

fn head(targets: usize, aggregate: Aggregate, base: f64) -> Head {
    let base = vec![base; targets];
    let labels = Vec::new();
    Head {
        targets,
        aggregate,
        base,
        transform: Transform::None,
        labels,
        voted: [false; 2],
        no_negative_weight: false,
    }
}

fn random_ensemble(rng: &mut Rng, aggregate: Aggregate, kind: Kind) -> Ensemble {
    let mut forest = Forest::default();
    let targets = rng.u32(1..4);
    let roots: Vec<_> = (0..rng.i64(1..16))
        .map(|id| (id, random_tree(rng, &mut forest, targets, kind, kind.depth)))
        .collect();
    Ensemble::from_parts(
        forest.with_roots(roots).unwrap(),
        head(targets as usize, aggregate, kind.base),
    )
}

fn random_rows(rng: &mut Rng, rows: usize, kind: Kind) -> Vec<f64> {
    (0..rows * WIDTH)
        .map(|_| kind.number(rng, &VALUES))
        .collect()
}

#[test]
fn the_fast_walks_equal_the_plain_one() {
    let mut rng = Rng::with_seed(5);
    for round in 0..240 {
        // Trees of every size around the sweep's limit, more thresholds than a byte holds, and
        // tests that only some walks take.
        let kind = Kind {
            depth: [3, 6, 11][round % 3],
            tests: [4, 4, 4, 6, 7][round % 5],
            spread: [0, 2000][round / 3 % 2],
            base: 0.5,
        };
        let ensemble = random_ensemble(
            &mut rng,
            [Aggregate::Sum, Aggregate::Average][round % 2],
            kind,
        );
        let rows = if round % 59 == 0 {
            4400
        } else {
            rng.usize(1..300)
        };
        let features = random_rows(&mut rng, rows, kind);
        let plain = ensemble.evaluate_with(None, &features, rows, crate::ir::DType::Float32);
        for level in [Level::new(), Level::baseline()] {
            assert_eq!(
                ensemble
                    .evaluate_with(Some(level), &features, rows, crate::ir::DType::Float32)
                    .scores,
                plain.scores,
                "round {round}"
            );
        }
        assert!(ensemble.fast.get().unwrap().is_some());
    }
}

#[test]
fn min_and_max_are_not_summed_when_rows_are_many() {
    let mut rng = Rng::with_seed(7);
    let kind = Kind {
        depth: 5,
        tests: 6,
        spread: 0,
        base: 0.0,
    };
    for round in 0..100 {
        let ensemble = random_ensemble(&mut rng, [Aggregate::Min, Aggregate::Max][round % 2], kind);
        let features = random_rows(&mut rng, 40, kind);
        let one_by_one = features
            .chunks(WIDTH)
            .flat_map(|row| ensemble.evaluate(row, 1, crate::ir::DType::Float32).scores);
        assert_eq!(
            ensemble
                .evaluate(&features, 40, crate::ir::DType::Float32)
                .scores,
            one_by_one.collect::<Vec<_>>(),
            "round {round}"
        );
    }
}

#[test]
fn a_chain_of_256_leaves_is_swept_whole_and_one_more_is_not() {
    for (leaves, is_swept) in [(256, true), (257, false)] {
        let leaf = |at: u32| Leaf {
            id: 0,
            votes: at..at + 1,
        };
        let split = |at: u32| {
            let high = if at + 2 == leaves {
                Link::Leaf(at + 1)
            } else {
                Link::Split(at + 1)
            };
            Split {
                id: 0,
                feature: 0,
                test: Test::Less,
                threshold: at.into(),
                missing_is_true: false,
                children: [high, Link::Leaf(at)],
            }
        };
        let votes = (0..leaves)
            .map(|at| Vote {
                target: 0,
                weight: at.into(),
            })
            .collect();
        let forest = Forest {
            splits: (0..leaves - 1).map(split).collect(),
            leaves: (0..leaves).map(leaf).collect(),
            votes,
            ..Forest::default()
        };
        let ensemble = Ensemble::from_parts(
            forest.with_roots([(0, Link::Split(0))]).unwrap(),
            head(1, Aggregate::Sum, 0.5),
        );
        assert_eq!(
            super::sweep::Sweep::new(&ensemble.forest).is_whole(0),
            is_swept
        );
        let features: Vec<_> = (0..leaves).map(|at| f64::from(at) - 0.5).collect();
        assert_eq!(
            ensemble
                .evaluate(&features, features.len(), crate::ir::DType::Float32)
                .scores,
            (0..leaves)
                .map(|at| f64::from(at) + 0.5)
                .collect::<Vec<_>>()
        );
    }
}

#[test]
fn contributions_equal_the_definition_of_shapley_values() {
    let mut rng = Rng::with_seed(6);
    // The last two features switch together, like the columns of a one-hot encoding.
    let players = [0, 1, 2, 2];
    let kind = Kind {
        depth: 5,
        tests: 6,
        spread: 0,
        base: 0.0,
    };
    for round in 0..100 {
        let ensemble = random_ensemble(
            &mut rng,
            [Aggregate::Sum, Aggregate::Average][round % 2],
            kind,
        );
        let row = random_rows(&mut rng, 1, kind);
        let background = random_rows(&mut rng, 3, kind);
        let found = ensemble
            .contributions(&row, &background, &players, 3)
            .unwrap();
        for target in 0..ensemble.head.targets {
            let worth = |coalition: usize| {
                let pick = |(at, &value): (usize, &f64)| {
                    if coalition >> players[at % WIDTH] & 1 == 1 {
                        row[at % WIDTH]
                    } else {
                        value
                    }
                };
                let mixed: Vec<_> = background.iter().enumerate().map(pick).collect();
                ensemble
                    .evaluate(&mixed, 3, crate::ir::DType::Float64)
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
                    (worth(others | 1 << player) - worth(others))
                        / if others.count_ones() == 1 { 6.0 } else { 3.0 }
                };
                let expected: f64 = (0..8)
                    .filter(|others| others >> player & 1 == 0)
                    .map(gain)
                    .sum();
                assert!((found.players[target][player] - expected).abs() < 1e-9);
            }
        }
    }
}
