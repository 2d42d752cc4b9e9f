//! Why a tree ensemble gave a row its answer.

use std::io::{self, Write};
use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::serialise::by_name;
use super::text::table;
use crate::base::error::Result;
use crate::base::text::{printable, rounded};
use crate::kernels::Cell;
use crate::trees::ensemble::{Contributions, Link};
use crate::trees::predict::{Background, Conditions, Output, Predictor};
use crate::weights::Element;

/// One row's outputs and the reasons for them.
pub struct Explanation<'a> {
    predictor: &'a Predictor,
    /// Those of the columns.
    names: Vec<String>,
    row: Vec<Cell>,
    outputs: Vec<Output>,
    /// What each ensemble received.
    features: Vec<Vec<f64>>,
    contributions: Option<Vec<Contributions>>,
}

/// The way that a row takes through one tree.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DecisionPath<'a> {
    /// The label of the ensemble's node.
    pub ensemble: &'a str,
    /// The tree's id in the file.
    pub tree: i64,
    /// The splits, from the root on.
    pub steps: Vec<Decision>,
    /// The id of the leaf that it reaches.
    pub leaf: i64,
    /// What that leaf adds to the scores.
    pub votes: Vec<LeafVote>,
    #[serde(skip)]
    votes_text: String,
}

/// One split on a [`DecisionPath`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// The split's id in the file.
    pub node: i64,
    /// The index of the feature that it tests.
    pub feature: u32,
    /// That feature's name, after the column that it comes from.
    pub name: String,
    /// The row's value of it.
    pub value: Element,
    /// The comparison, such as `<=` or `in`.
    pub test: &'static str,
    /// What the value is compared with.
    pub thresholds: Vec<Element>,
    /// Whether the row takes the true branch.
    pub holds: bool,
    /// What is true of the row here, in the input's own units: `age 29 ≤ 33.5`.
    pub text: String,
}

/// What a leaf adds to one score.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LeafVote {
    /// The index of the class or target.
    pub target: u32,
    /// The amount.
    pub weight: Element,
}

/// One of an ensemble's scores, before any softmax or other transform.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RawScore<'a> {
    /// The label of the ensemble's node.
    pub ensemble: &'a str,
    /// The class or target.
    pub name: String,
    /// The name of each of its [contributions](Explanation::contributions).
    #[serde(serialize_with = "shared_names")]
    pub feature_names: Arc<[String]>,
}

fn shared_names<S: Serializer>(names: &Arc<[String]>, serializer: S) -> Result<S::Ok, S::Error> {
    names[..].serialize(serializer)
}

impl Predictor {
    /// The rows that [`explain`](Self::explain) measures contributions against.
    pub fn background<T: AsRef<str>>(
        &self,
        rows: impl IntoIterator<Item = impl AsRef<[T]>>,
    ) -> Result<Background> {
        let mut cells = Vec::new();
        for (index, row) in rows.into_iter().enumerate() {
            if index == self.max_background_rows() {
                return Err(Self::background_too_large());
            }
            cells.extend(
                self.parse(row.as_ref())
                    .map_err(|error| error.at(format_args!("row {}", index + 1)))?,
            );
        }
        self.background_of_cells(&cells)
    }

    /// Each tree's decision path for one row, which is given as to [`predict`](Self::predict). With
    /// a background, it also gives each column's SHAP value.
    ///
    /// ```
    /// let model = onnxtui::Loader::new().load_path("assets/iris.onnx")?;
    /// let predictor = onnxtui::Predictor::new(&model)?;
    /// let background = predictor.background([["5.1", "3.5", "1.4", "0.2"]])?;
    /// let explanation = predictor.explain(&["5.1", "3.5", "5.6", "0.2"], Some(&background))?;
    /// assert!(!explanation.paths()[0].steps.is_empty());
    /// // Only the third column differs from the background, so only it contributes.
    /// let (_, shares) = explanation.contributions().next().unwrap();
    /// assert!(shares[2] < 0.0 && shares[0] == 0.0);
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn explain(
        &self,
        row: &[impl AsRef<str>],
        background: Option<&Background>,
    ) -> Result<Explanation<'_>> {
        self.explain_cells(&self.parse(row)?, self.column_names(), background)
    }

    pub(crate) fn explain_cells(
        &self,
        row: &[Cell],
        names: Vec<String>,
        background: Option<&Background>,
    ) -> Result<Explanation<'_>> {
        let found = self.ensemble_inputs(row, background)?;
        Ok(Explanation {
            predictor: self,
            names,
            row: row.to_vec(),
            outputs: found.outputs.row(0),
            contributions: found.contributions.transpose()?,
            features: found.features,
        })
    }
}

impl Serialize for Explanation<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let numbers = |all: &[f64]| Vec::from_iter(all.iter().copied().map(Element::Double));
        let shares = self.contributions.as_ref().map(|_| self.contributions());
        let shares = shares.map(|all| {
            all.map(|(bias, shares)| (Element::Double(bias), numbers(shares)))
                .unzip()
        });
        let (bias, features): (Option<Vec<_>>, Option<Vec<_>>) = shares.unzip();
        // Each score lists the names of all its features.
        self.check_size().map_err(serde::ser::Error::custom)?;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("outputs", &by_name(&self.outputs))?;
        map.serialize_entry("paths", &self.paths())?;
        map.serialize_entry("scores", &self.scores())?;
        map.serialize_entry("bias", &bias)?;
        map.serialize_entry("features", &features)?;
        map.end()
    }
}

impl<'a> Explanation<'a> {
    pub(crate) fn check_size(&self) -> Result<()> {
        self.predictor.check_share_count(&self.features)
    }

    /// The model's outputs for the row.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// One for each tree of each ensemble.
    pub fn paths(&self) -> Vec<DecisionPath<'a>> {
        let mut paths = Vec::new();
        for (index, ((node, ensemble), row)) in
            self.predictor.ensembles().zip(&self.features).enumerate()
        {
            let forest = &ensemble.forest;
            let conditions = Conditions {
                predictor: self.predictor,
                ensemble: index,
                names: &self.names,
                row: &self.row,
                features: row,
            };
            let step = |link| {
                let split = &forest.splits[Link::split(link)? as usize];
                Some(Decision {
                    node: split.id,
                    feature: split.feature,
                    name: self
                        .predictor
                        .feature_name(index, split.feature as usize, &self.names),
                    value: Predictor::shortest(row[split.feature as usize]),
                    test: split.sign(),
                    thresholds: split
                        .operands()
                        .iter()
                        .map(|&operand| Predictor::shortest(operand))
                        .collect(),
                    holds: split.holds(row),
                    text: conditions.statement(split),
                })
            };
            paths.extend(forest.trees.iter().map(|tree| {
                let leaf = forest.leaf(tree.root, row);
                let votes = forest.votes_of(leaf).iter().map(|vote| LeafVote {
                    target: vote.target,
                    weight: Predictor::shortest(vote.weight),
                });
                let steps = forest.path(tree.root, row).filter_map(step).collect();
                DecisionPath {
                    ensemble: node.label(),
                    tree: tree.id,
                    steps,
                    leaf: forest.leaves[leaf as usize].id,
                    votes: votes.collect(),
                    votes_text: self.predictor.votes_text(index, leaf),
                }
            }));
        }
        paths
    }

    /// The raw scores of all ensembles, one ensemble after another.
    pub fn scores(&self) -> Vec<RawScore<'a>> {
        let mut scores = Vec::new();
        for (index, (node, ensemble)) in self.predictor.ensembles().enumerate() {
            if self.predictor.names_leaves(index) {
                continue;
            }
            let players =
                self.predictor
                    .player_names(index, self.features[index].len(), &self.names);
            let feature_names: Arc<[String]> = players.into();
            scores.extend(
                ensemble
                    .head
                    .score_names()
                    .into_iter()
                    .map(|name| RawScore {
                        ensemble: node.label(),
                        name,
                        feature_names: feature_names.clone(),
                    }),
            );
        }
        scores
    }

    /// For each of the [`scores`](Self::scores), its mean over the background and what each feature
    /// adds to that. There are none without a background.
    pub fn contributions(&self) -> impl Iterator<Item = (f64, &[f64])> {
        let all = self.contributions.iter().flatten();
        all.flat_map(|found| {
            found
                .bias
                .iter()
                .copied()
                .zip(found.players.iter().map(Vec::as_slice))
        })
    }

    /// Writes what `onnxtui explain` prints for a row.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", printable(&Output::summary(&self.outputs)))?;
        let several = self.features.len() > 1;
        let prefix = |ensemble: &str| {
            if several {
                format!("{}, ", printable(ensemble))
            } else {
                String::new()
            }
        };
        for (score, (bias, players)) in self.scores().iter().zip(self.contributions()) {
            let total = rounded(bias + players.iter().sum::<f64>(), 6);
            writeln!(
                out,
                "  {}raw score of {}: {total}, against {} for the background",
                prefix(score.ensemble),
                printable(&score.name),
                rounded(bias, 6)
            )?;
            let mut ranked: Vec<_> = score
                .feature_names
                .iter()
                .zip(players)
                .filter(|(_, share)| **share != 0.0)
                .collect();
            ranked.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
            table(out, "    ", || {
                ranked.iter().map(|&(name, &share)| {
                    [
                        name.clone(),
                        format!(
                            "{}{}",
                            if share > 0.0 { "+" } else { "" },
                            rounded(share, 6)
                        ),
                    ]
                })
            })?;
        }
        for path in self.paths() {
            let votes = printable(&path.votes_text);
            writeln!(
                out,
                "  {}tree {}: leaf {}, votes {votes}",
                prefix(path.ensemble),
                path.tree,
                path.leaf
            )?;
            for step in &path.steps {
                writeln!(out, "    {}", printable(&step.text))?;
            }
        }
        writeln!(out)
    }
}
