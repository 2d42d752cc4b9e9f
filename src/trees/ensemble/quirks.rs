//! Where onnxruntime, which we follow, departs from the specification for a given ensemble.

use super::Ensemble;
use super::forest::{Link, Test};
use super::head::Transform;
use crate::base::problem::{Code, Severity};
use crate::ir::{Attributes, Problem};
use crate::ir::{DType, Node};
use crate::ops::{EnsembleKind, Trait};

impl Ensemble {
    /// `input` is the element type that the node receives.
    pub fn quirks(&self, node: Node<'_>, input: Option<DType>) -> Vec<Problem> {
        let head = &self.head;
        let transform = self.head.transform.name();
        let regresses = head.labels.is_empty();
        let one_sided = head.is_binary() && head.voted[0] != head.voted[1];
        let one_score = one_sided && head.voted[0] && head.base.len() < 2;
        let squashes = !matches!(head.transform, Transform::None | Transform::Probit);
        let swapped = node.is(Trait::Ensemble(EnsembleKind::Unified))
            && matches!(head.transform, Transform::Logistic | Transform::Softmax);
        let always_voted = self.always_voted();
        let splits = || self.forest.splits.iter();
        let stores_doubles = node
            .attributes()
            .filter_map(|attribute| attribute.value().tensor())
            .any(|id| node.model.tensor(id).dtype() == Some(DType::Float64));
        let quirks = [
            (
                regresses && head.targets == 1 && squashes,
                "ignores the post transform, because there is only one target".to_owned(),
            ),
            (
                swapped && head.targets > 1,
                format!(
                    "applies {transform} for post_transform {}; the specification has LOGISTIC and SOFTMAX the other way round",
                    node.int_or("post_transform", 0)
                ),
            ),
            (
                regresses && head.targets > 1 && head.base.iter().zip(&always_voted).any(|(&base, always)| base != 0.0 && !always),
                "drops the base value of a target that no tree votes for".into(),
            ),
            (
                one_sided && head.voted[0] && head.base.len() == 2,
                "puts the decision value in the first class's score, and 0 in the second's, before the transform"
                    .into(),
            ),
            (
                head.is_binary() && head.voted[1] && head.base.len() == 2,
                "ignores the votes for the second class, because there are two base values".into(),
            ),
            (
                one_sided && head.voted[1] && head.base.len() == 1 && head.base(0) != 0.0,
                "ignores the base value, because only the second class has votes".into(),
            ),
            (
                one_sided && head.no_negative_weight && head.transform == Transform::Logistic,
                "gives the second label only above a raw score of 0.5, so the label may not be the likelier class"
                    .into(),
            ),
            (
                one_score && squashes && head.transform != Transform::Logistic,
                format!("ignores {transform}, because only one class has votes"),
            ),
            (
                one_score && head.transform == Transform::Probit,
                "leaves the second score undefined under PROBIT; the scores here are untransformed".into(),
            ),
            (self.forest.borrows_thresholds, "returns the threshold of a leaf that has no vote".into()),
 (head.is_binary() && !one_sided && head.base.len() == 1 && !always_voted[1], "leaves the second score undefined, and the first untransformed, for a row with no vote for the second class".into()),
 (head.returned_labels() != head.labels,
                "returns the labels 0 and 1, not the declared ones, because both classes have votes".into(),
            ),
            (
                splits().any(|split| matches!(&split.test, Test::Member(set) if set.1)),
                "drops an input's fraction before testing it against a large set, so 40.9 is a member of {40}".into(),
            ),
            (
                splits().any(|split| split.test == Test::NotEqual && !split.missing_is_true),
                "sends a missing value to the true child at BRANCH_NEQ, whatever the node's flag says".into(),
            ),
            (
                regresses && input.is_some_and(DType::is_integral),
                "has no regressor for integer input and will not load this model".into(),
            ),
            (
                stores_doubles && input == Some(DType::Float32),
                "refuses double attributes with float input and will not load this model".into(),
            ),
        ];
        quirks
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, text)| {
                Problem::at_node(
                    Code::RuntimeQuirk,
                    Severity::Warning,
                    node.id(),
                    format!("onnxruntime {text}. Compare with the library that trained the model."),
                )
            })
            .collect()
    }

    /// By target: whether every row gets a vote for it.
    fn always_voted(&self) -> Vec<bool> {
        let forest = &self.forest;
        let mut always = vec![false; self.head.targets];
        for target in forest.trees.iter().filter_map(|tree| tree.sole_target) {
            always[target as usize] = true;
        }
        // A tree with several votes a leaf covers the targets that all its leaves vote for.
        let mut seen = vec![false; forest.splits.len()];
        let mut last_voter = vec![None; always.len()];
        for tree in forest
            .trees
            .iter()
            .filter(|tree| tree.sole_target.is_none())
        {
            let mut stack = vec![tree.root];
            let mut common = None::<Vec<u32>>;
            while let Some(link) = stack.pop() {
                match link {
                    Link::Split(split) if std::mem::replace(&mut seen[split as usize], true) => {}
                    Link::Split(split) => stack.extend(forest.splits[split as usize].children),
                    Link::Leaf(leaf) => {
                        let targets = forest.votes_of(leaf).iter().map(|vote| vote.target);
                        let common = common.get_or_insert_with(|| targets.clone().collect());
                        for target in targets {
                            last_voter[target as usize] = Some(leaf);
                        }
                        common.retain(|&target| last_voter[target as usize] == Some(leaf));
                    }
                }
            }
            for target in common.into_iter().flatten() {
                always[target as usize] = true;
            }
        }
        always
    }
}
