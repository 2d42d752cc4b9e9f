//! What turns the trees' votes into scores and a label.

use crate::base::error::{Error, Result};
use crate::ir::{Attributes, Node};
use crate::kernels::Lists;
use crate::ops::{EnsembleKind, Property};
use crate::weights::Element;

const MAX_TARGETS: i64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Average,
    Sum,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    None,
    Logistic,
    Softmax,
    SoftmaxZero,
    Probit,
}

/// This and `TRANSFORMS` are in the order of opset 5's numbers, as onnxruntime reads them: the
/// specification has SOFTMAX before LOGISTIC.
const AGGREGATES: [(&str, Aggregate); 4] = [
    ("AVERAGE", Aggregate::Average),
    ("SUM", Aggregate::Sum),
    ("MIN", Aggregate::Min),
    ("MAX", Aggregate::Max),
];
const TRANSFORMS: [(&str, Transform); 5] = [
    ("NONE", Transform::None),
    ("LOGISTIC", Transform::Logistic),
    ("SOFTMAX", Transform::Softmax),
    ("SOFTMAX_ZERO", Transform::SoftmaxZero),
    ("PROBIT", Transform::Probit),
];

fn choice<T: Copy>(node: Node<'_>, name: &str, options: &[(&str, T)], default: T) -> Result<T> {
    let Some(value) = node.attribute_value(name) else {
        return Ok(default);
    };
    let by_number = value
        .int()
        .and_then(|number| options.get(usize::try_from(number).ok()?));
    let option = by_number.or_else(|| options.iter().find(|(text, _)| Some(*text) == value.text()));
    option
        .map(|&(_, option)| option)
        .ok_or_else(|| Error::malformed(format!("{name} has a value that is not defined")))
}

fn logistic(score: f32) -> f32 {
    let positive = 1.0 / (1.0 + (-score.abs()).exp());
    if score < 0.0 {
        1.0 - positive
    } else {
        positive
    }
}

/// Winitzki's approximation, which is what onnxruntime uses.
fn probit(probability: f32) -> f32 {
    const A: f32 = 0.147;
    let centred = 2.0 * probability - 1.0;
    let log = ((1.0 - centred) * (1.0 + centred)).ln();
    let offset = 2.0 / (std::f32::consts::PI * A) + 0.5 * log;
    ((offset * offset - log / A).sqrt() - offset)
        .sqrt()
        .copysign(centred)
        * std::f32::consts::SQRT_2
}

impl Transform {
    pub fn of(node: Node<'_>) -> Result<Self> {
        choice(node, "post_transform", &TRANSFORMS, Self::None)
    }

    pub fn name(self) -> &'static str {
        TRANSFORMS[self as usize].0
    }

    /// Transforms work in float32, even in a model of doubles.
    pub fn apply(self, scores: &mut [f64]) {
        let each = |scores: &mut [f64], map: &dyn Fn(f32) -> f32| {
            for score in scores.iter_mut() {
                *score = map(*score as f32).into();
            }
        };
        match self {
            Self::None => {}
            Self::Logistic => each(scores, &logistic),
            Self::Probit => each(scores, &probit),
            Self::Softmax | Self::SoftmaxZero => {
                let highest = scores
                    .iter()
                    .fold(f32::MIN, |highest, &score| highest.max(score as f32));
                each(scores, &|score| {
                    if self == Self::SoftmaxZero && score.abs() <= 1e-7 {
                        0.0
                    } else {
                        (score - highest).exp()
                    }
                });
                let sum: f32 = scores.iter().map(|&score| score as f32).sum();
                each(scores, &|score| score / sum);
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Head {
    pub targets: usize,
    pub aggregate: Aggregate,
    pub base: Vec<f64>,
    pub transform: Transform,
    /// Empty for a regressor.
    pub labels: Vec<Element>,
    /// Which of the first two classes have votes anywhere.
    pub(super) voted: [bool; 2],
    pub(super) no_negative_weight: bool,
}

impl Head {
    pub(super) fn of(node: Node<'_>) -> Result<Self> {
        let classifies = node.is(Property::Ensemble(EnsembleKind::Classifier));
        let labels = if classifies {
            node.first_of(&["classlabels_strings", "classlabels_int64s"])?
        } else {
            Vec::new()
        };
        let targets = if classifies {
            labels.len() as i64
        } else {
            node.int_or("n_targets", 0)
        };
        if !(1..=MAX_TARGETS).contains(&targets) {
            return Err(Error::malformed(format!(
                "it has {targets} classes or targets, and needs from 1 to {MAX_TARGETS}"
            )));
        }
        let base = node.numbers("base_values")?;
        if !(base.is_empty()
            || base.len() as i64 == targets
            || classifies && targets == 2 && base.len() == 1)
        {
            return Err(Error::malformed(format!(
                "it has {} base values for {targets} classes or targets",
                base.len()
            )));
        }
        let classes = node.integers("class_ids")?;
        Ok(Self {
            targets: targets as usize,
            aggregate: choice(node, "aggregate_function", &AGGREGATES, Aggregate::Sum)?,
            base,
            transform: Transform::of(node)?,
            labels,
            voted: [classes.contains(&0), classes.contains(&1)],
            no_negative_weight: node
                .numbers("class_weights")?
                .iter()
                .all(|&weight| weight >= 0.0),
        })
    }

    pub fn is_binary(&self) -> bool {
        self.labels.len() == 2
    }

    pub(super) fn base(&self, target: usize) -> f64 {
        self.base.get(target).copied().unwrap_or(0.0)
    }

    /// The target whose votes decide between two classes, and what is added to them.
    pub(super) fn decision(&self, second_has_votes: bool) -> (usize, f64) {
        match (second_has_votes, self.base.len()) {
            (false, _) => (0, self.base(0)),
            (true, 2) => (0, self.base(1)),
            (true, _) => (1, 0.0),
        }
    }

    /// Turns one row's sums into its scores, and returns the index of its label. `round` rounds as
    /// the model's type does.
    pub(super) fn finish(
        &self,
        sums: &mut [f64],
        voted: &[bool],
        trees: usize,
        round: impl Fn(f64) -> f64,
    ) -> usize {
        if self.is_binary()
            && let ([first, second], &[first_voted, second_voted]) = (&mut *sums, voted)
        {
            return self.finish_binary([first, second], [first_voted, second_voted], round);
        }
        let classifies = !self.labels.is_empty();
        let counts = |target: usize| {
            voted[target] || self.targets == 1 || classifies && !self.base.is_empty()
        };
        let mut best: Option<usize> = None;
        for target in (0..sums.len()).filter(|&target| counts(target)) {
            let sum = if self.aggregate == Aggregate::Average {
                round(sums[target] / trees as f64)
            } else {
                sums[target]
            };
            sums[target] = round(sum + self.base(target));
            best = best
                .filter(|&best| {
                    sums[target].partial_cmp(&sums[best]) != Some(std::cmp::Ordering::Greater)
                })
                .or(Some(target));
        }
        if self.targets > 1 || self.transform == Transform::Probit {
            self.transform.apply(sums);
        }
        best.unwrap_or(0)
    }

    fn finish_binary(
        &self,
        sums: [&mut f64; 2],
        voted: [bool; 2],
        round: impl Fn(f64) -> f64,
    ) -> usize {
        let (target, base) = self.decision(voted[1]);
        let decision = if voted[0] || voted[1] {
            round(*sums[target] + base)
        } else {
            0.0
        };
        let as_probability = self.voted[0] != self.voted[1] && self.no_negative_weight;
        let first = |score: f64| if voted[0] { score } else { 0.0 };
        let (mut scores, transform) = match (voted[1], self.base.len() == 2) {
            (false, false) if self.voted == [true; 2] && self.base.len() == 1 => {
                ([decision, 0.0], Transform::None)
            }
            (false, false) if self.transform == Transform::Logistic => {
                ([-decision, decision], self.transform)
            }
            (false, false) if as_probability => {
                ([round(1.0 - decision), decision], Transform::None)
            }
            (false, false) => ([-decision, decision], Transform::None),
            (false, true) => ([decision, 0.0], self.transform),
            (true, false) => (
                [first(round(*sums[0] + self.base(0))), decision],
                self.transform,
            ),
            (true, true) => ([first(-decision), decision], self.transform),
        };
        transform.apply(&mut scores);
        let [first, second] = sums;
        [*first, *second] = scores;
        usize::from(decision > if as_probability { 0.5 } else { 0.0 })
    }

    /// The labels as onnxruntime returns them.
    pub fn returned_labels(&self) -> Vec<Element> {
        match self.labels.as_slice() {
            [Element::Int(_), _] if self.voted == [true, true] => {
                vec![Element::Int(0), Element::Int(1)]
            }
            labels => labels.to_vec(),
        }
    }

    /// The class or target that a vote for `target` counts for; `None` if there is only one.
    pub fn vote_name(&self, target: u32) -> Option<String> {
        match self.labels.as_slice() {
            // Whichever class the votes are filed under, they are evidence for the second.
            [_, second] if self.voted[0] != self.voted[1] => Some(second.to_string()),
            [] => (self.targets > 1).then(|| format!("target {target}")),
            labels => labels.get(target as usize).map(Element::to_string),
        }
    }

    /// What each raw score is called.
    pub fn score_names(&self) -> Vec<String> {
        match self.labels.as_slice() {
            [] if self.targets == 1 => vec!["the prediction".into()],
            [] => (0..self.targets)
                .map(|target| format!("target {target}"))
                .collect(),
            [_, second] => vec![format!("class {second}")],
            labels => labels
                .iter()
                .map(|label| format!("class {label}"))
                .collect(),
        }
    }
}
