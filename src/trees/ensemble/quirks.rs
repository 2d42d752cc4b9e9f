//! Where onnxruntime, which we follow, departs from the specification for a given ensemble.

use super::Ensemble;
use super::forest::{Link, Test};
use super::head::Transform;
use crate::base::problem::{Code, Severity};
use crate::ir::{Attributes, DType, Node, Problem};
use crate::ops::{EnsembleKind, Property};

/// What onnxruntime does, as the rest of a sentence that starts with its name.
#[derive(Default)]
struct Quirks(Vec<String>);

impl Quirks {
    fn add(&mut self, text: impl Into<String>) {
        self.0.push(text.into());
    }
}

impl Ensemble {
    /// `input` is the element type that the node receives.
    pub fn quirks(&self, node: Node<'_>, input: Option<DType>) -> Vec<Problem> {
        let mut found = Quirks::default();
        let always_voted = self.always_voted();
        self.in_targets(node, &always_voted, &mut found);
        self.in_one_sided_votes(&mut found);
        if self.forest.borrows_thresholds {
            found.add("returns the threshold of a leaf that has no vote");
        }
        self.in_two_sided_votes(&always_voted, &mut found);
        self.in_splits(&mut found);
        self.in_loading(node, input, &mut found);

        let problem = |text| {
            let message =
                format!("onnxruntime {text}. Compare with the library that trained the model.");
            Problem::at_node(Code::RuntimeQuirk, Severity::Warning, node.id(), message)
        };
        found.0.into_iter().map(problem).collect()
    }

    fn squashes(&self) -> bool {
        !matches!(self.head.transform, Transform::None | Transform::Probit)
    }

    fn regresses(&self) -> bool {
        self.head.labels.is_empty()
    }

    /// Whether there are two classes, of which only one has votes.
    fn is_one_sided(&self) -> bool {
        self.head.is_binary() && self.head.voted[0] != self.head.voted[1]
    }

    fn in_targets(&self, node: Node<'_>, always_voted: &[bool], found: &mut Quirks) {
        let head = &self.head;
        if self.regresses() && head.targets == 1 && self.squashes() {
            found.add("ignores the post transform, because there is only one target");
        }
        let is_swapped = node.is(Property::Ensemble(EnsembleKind::Unified))
            && matches!(head.transform, Transform::Logistic | Transform::Softmax);
        if is_swapped && head.targets > 1 {
            found.add(format!(
                "applies {} for post_transform {}; the specification has LOGISTIC and SOFTMAX the \
                 other way round",
                head.transform.name(),
                node.int_or("post_transform", 0)
            ));
        }
        let mut targets = head.base.iter().zip(always_voted);
        let loses_base = targets.any(|(&base, always)| base != 0.0 && !always);
        if self.regresses() && head.targets > 1 && loses_base {
            found.add("drops the base value of a target that no tree votes for");
        }
    }

    fn in_one_sided_votes(&self, found: &mut Quirks) {
        let head = &self.head;
        let one_sided = self.is_one_sided();
        if one_sided && head.voted[0] && head.base.len() == 2 {
            found.add(
                "puts the decision value in the first class's score, and 0 in the second's, \
                 before the transform",
            );
        }
        if head.is_binary() && head.voted[1] && head.base.len() == 2 {
            found.add("ignores the votes for the second class, because there are two base values");
        }
        if one_sided && head.voted[1] && head.base.len() == 1 && head.base(0) != 0.0 {
            found.add("ignores the base value, because only the second class has votes");
        }
        if one_sided && head.no_negative_weight && head.transform == Transform::Logistic {
            found.add(
                "gives the second label only above a raw score of 0.5, so the label may not be \
                 the likelier class",
            );
        }
        let one_score = one_sided && head.voted[0] && head.base.len() < 2;
        if one_score && self.squashes() && head.transform != Transform::Logistic {
            let transform = head.transform.name();
            found.add(format!(
                "ignores {transform}, because only one class has votes"
            ));
        }
        if one_score && head.transform == Transform::Probit {
            found.add(
                "leaves the second score undefined under PROBIT; the scores here are untransformed",
            );
        }
    }

    fn in_two_sided_votes(&self, always_voted: &[bool], found: &mut Quirks) {
        let head = &self.head;
        if head.is_binary() && !self.is_one_sided() && head.base.len() == 1 && !always_voted[1] {
            found.add(
                "leaves the second score undefined, and the first untransformed, for a row with \
                 no vote for the second class",
            );
        }
        if head.returned_labels() != head.labels {
            found.add(
                "returns the labels 0 and 1, not the declared ones, because both classes have \
                 votes",
            );
        }
    }

    fn in_splits(&self, found: &mut Quirks) {
        let splits = || self.forest.splits.iter();
        if splits().any(|split| matches!(&split.test, Test::Member(set) if set.1)) {
            found.add(
                "drops an input's fraction before testing it against a large set, so 40.9 is a \
                 member of {40}",
            );
        }
        if splits().any(|split| split.test == Test::NotEqual && !split.missing_is_true) {
            found.add(
                "sends a missing value to the true child at BRANCH_NEQ, whatever the node's flag \
                 says",
            );
        }
    }

    fn in_loading(&self, node: Node<'_>, input: Option<DType>, found: &mut Quirks) {
        if self.regresses() && input.is_some_and(DType::is_integral) {
            found.add("has no regressor for integer input and will not load this model");
        }
        let stores_doubles = node
            .attributes()
            .filter_map(|attribute| attribute.value().tensor())
            .any(|id| node.model.tensor(id).dtype() == Some(DType::Float64));
        if stores_doubles && input == Some(DType::Float32) {
            found.add("refuses double attributes with float input and will not load this model");
        }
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
