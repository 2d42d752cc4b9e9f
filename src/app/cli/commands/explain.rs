//! `onnxtui explain`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context, Result};
use clap::Args;
use serde::{Serialize, Serializer};

use super::Run;
use crate::app::cli::args::RowsArgs;
use crate::app::cli::batch::{self, Batch, Job};
use crate::app::cli::output;
use crate::app::cli::output::json::{self, Object, Scalar, double};
use crate::app::cli::output::prediction::{OutputJson, row_json};
use crate::app::cli::output::table;
use crate::app::model_file::source_name;
use crate::app::rows::{self, Hints, Rows};
use crate::base::text::{printable, rounded};
use crate::trees::ensemble::{Contributions, Link};
use crate::trees::predict::{Background, Output, Predictor};

/// Show each tree's decision path, and each feature's contribution
#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    predict: RowsArgs,
    /// Compute contributions against the rows of this CSV file
    #[arg(long, value_name = "ROWS")]
    background: Option<PathBuf>,
}

/// One row's paths can take megabytes.
const BATCH_ROWS: usize = 4;

impl Run for Explain {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let args = &self.predict;
        let predictor = &batch::predictor(args)?;
        let background = self
            .background
            .as_deref()
            .map(|path| {
                background(path, predictor, args.csv.hints()).with_context(|| source_name(path))
            })
            .transpose()?;
        if background.is_some()
            && (0..predictor.ensembles().len()).any(|at| predictor.names_leaves(at))
        {
            output::say(
                "trees whose leaves hold numbers to look up, and no scores, have no contributions",
            );
        }
        let work = |batch: Batch<'_>, out: &mut Vec<u8>| {
            for (row, &line) in batch
                .cells
                .chunks(predictor.columns().len())
                .zip(batch.lines)
            {
                let found = predictor.explain(row, background.as_ref())?;
                let outputs = found.outputs.row(0);
                let contributions = found.contributions.transpose()?;
                if args.model.json {
                    // Each score lists the names of all its features.
                    predictor.check_share_count(&found.features)?;
                }
                let explained = Explained {
                    predictor,
                    names: batch.names,
                    outputs: &outputs,
                    features: &found.features,
                    contributions: contributions.as_deref(),
                };
                if args.model.json {
                    explained.json(out)
                } else {
                    explained.text(out, line)
                }?;
            }
            Ok(())
        };
        Job {
            predictor,
            batch_rows: BATCH_ROWS,
            work: &work,
        }
        .run(out, args)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn background(path: &std::path::Path, predictor: &Predictor, hints: Hints) -> Result<Background> {
    let mut rows = Rows::new(rows::open(path)?, predictor, hints)?;
    let background = rows.background(predictor)?;
    for note in rows.notes() {
        output::say(format_args!("{}: {note}", source_name(path)));
    }
    Ok(background)
}

/// One row's outputs and the reasons for them.
pub struct Explained<'a> {
    pub predictor: &'a Predictor,
    pub names: &'a [String],
    pub outputs: &'a [Output],
    /// For each ensemble.
    pub features: &'a [Vec<f64>],
    pub contributions: Option<&'a [Contributions]>,
}

#[derive(Serialize)]
struct Step {
    node: i64,
    feature: u32,
    name: String,
    value: Scalar,
    test: &'static str,
    thresholds: Vec<Scalar>,
    holds: bool,
    #[serde(skip)]
    test_text: String,
}

#[derive(Serialize)]
struct Vote {
    target: u32,
    weight: Scalar,
}

#[derive(Serialize)]
struct Path<'a> {
    ensemble: &'a str,
    tree: i64,
    steps: Vec<Step>,
    leaf: i64,
    votes: Vec<Vote>,
    #[serde(skip)]
    votes_text: String,
}

#[derive(Serialize)]
struct Score<'a> {
    ensemble: &'a str,
    name: String,
    #[serde(serialize_with = "shared_names")]
    feature_names: Rc<[String]>,
}

fn shared_names<S: Serializer>(names: &Rc<[String]>, serializer: S) -> Result<S::Ok, S::Error> {
    names[..].serialize(serializer)
}

#[derive(Serialize)]
struct Row<'a> {
    outputs: Object<&'a str, OutputJson<'a>>,
    paths: Vec<Path<'a>>,
    scores: Vec<Score<'a>>,
    bias: Option<Vec<Scalar>>,
    features: Option<Vec<Vec<Scalar>>>,
}

impl<'a> Explained<'a> {
    fn paths(&self) -> Vec<Path<'a>> {
        let mut paths = Vec::new();
        for (index, ((node, ensemble), row)) in
            self.predictor.ensembles().zip(self.features).enumerate()
        {
            let forest = &ensemble.forest;
            let step = |link| {
                let split = &forest.splits[Link::split(link)? as usize];
                Some(Step {
                    node: split.id,
                    feature: split.feature,
                    name: self
                        .predictor
                        .feature_name(index, split.feature as usize, self.names),
                    value: Scalar(Predictor::shortest(row[split.feature as usize])),
                    test: split.sign(),
                    thresholds: split
                        .operands()
                        .iter()
                        .map(|&operand| Scalar(Predictor::shortest(operand)))
                        .collect(),
                    holds: split.holds(row),
                    test_text: Predictor::test_text(split),
                })
            };
            paths.extend(forest.trees.iter().map(|tree| {
                let leaf = forest.leaf(tree.root, row);
                let votes = forest.votes_of(leaf).iter().map(|vote| Vote {
                    target: vote.target,
                    weight: Scalar(Predictor::shortest(vote.weight)),
                });
                let steps = forest.path(tree.root, row).filter_map(step).collect();
                Path {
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
    fn scores(&self) -> Vec<Score<'a>> {
        let mut scores = Vec::new();
        for (index, (node, ensemble)) in self.predictor.ensembles().enumerate() {
            if self.predictor.names_leaves(index) {
                continue;
            }
            let players =
                self.predictor
                    .player_names(index, self.features[index].len(), self.names);
            let feature_names: Rc<[String]> = players.into();
            scores.extend(ensemble.head.score_names().into_iter().map(|name| Score {
                ensemble: node.label(),
                name,
                feature_names: feature_names.clone(),
            }));
        }
        scores
    }

    fn shares(&self) -> Option<impl Iterator<Item = (f64, &'a Vec<f64>)> + use<'a>> {
        Some(
            self.contributions?
                .iter()
                .flat_map(|found| found.bias.iter().copied().zip(&found.players)),
        )
    }

    pub fn json(&self, out: &mut Vec<u8>) -> io::Result<()> {
        let bias = self
            .shares()
            .map(|shares| shares.map(|(bias, _)| double(bias)).collect());
        let features = self.shares().map(|shares| {
            shares
                .map(|(_, players)| players.iter().copied().map(double).collect())
                .collect()
        });
        json::line(
            out,
            &Row {
                outputs: row_json(self.outputs),
                paths: self.paths(),
                scores: self.scores(),
                bias,
                features,
            },
        )
    }

    pub fn text(&self, out: &mut Vec<u8>, line: u64) -> io::Result<()> {
        writeln!(
            out,
            "line {line}: {}",
            printable(&Output::summary(self.outputs))
        )?;
        let several = self.features.len() > 1;
        let prefix = |ensemble: &str| {
            if several {
                format!("{}, ", printable(ensemble))
            } else {
                String::new()
            }
        };
        for (score, (bias, players)) in self
            .scores()
            .iter()
            .zip(self.shares().into_iter().flatten())
        {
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
            let row = |step: &Step| {
                [
                    step.name.clone(),
                    format!("{} {}", step.value.0, step.test_text),
                    if step.holds { "yes" } else { "no" }.into(),
                ]
            };
            table(out, "    ", || path.steps.iter().map(row))?;
        }
        writeln!(out)
    }
}
