//! What happens as one column varies and the others stay.
//!
//! Trees are constant between thresholds, so one run for each gap between them gives the whole
//! curve exactly.

use hashbrown::HashSet;

use super::cut::{Cut, Scale};
use super::{Output, Predictor};
use crate::base::error::Result;
use crate::kernels::Cell;
use crate::trees::ensemble::Test;
use crate::trees::pipeline::Origin;
use crate::weights::Element;

/// The model's answer when the column has one value.
pub struct Trial {
    pub value: Cell,
    pub outputs: Vec<Output>,
}

pub struct WhatIf {
    /// One for each category, or one below the first cut and then one above each.
    pub trials: Vec<Trial>,
    pub cuts: Vec<Cut>,
    /// The nearest value that gives another label, with that label.
    pub flip: Option<(Cell, Element)>,
}

impl Output {
    /// The first output that is a single value and no float.
    pub(crate) fn label(outputs: &[Self]) -> Option<&Element> {
        let is_label = |output: &&Self| !output.is_float() && output.elements().len() == 1;
        outputs.iter().find(is_label)?.elements().first()
    }

    /// The first output of floats.
    pub(crate) fn scores(outputs: &[Self]) -> Option<&Self> {
        outputs.iter().find(|output| output.is_float())
    }
}

impl Predictor {
    /// The thresholds on a column in its own units, sorted. They are found by bisection through the
    /// preprocessing.
    pub(crate) fn cuts(&self, column: usize) -> &[Cut] {
        self.columns[column].cuts.get_or_init(|| {
            let scale = Scale(self.columns[column].dtype());
            let mut cuts = Vec::new();
            for ((_, ensemble), origins) in self.ensembles().zip(&self.origins) {
                let mut seen = HashSet::new();
                for split in &ensemble.forest.splits {
                    let follows = |origin: &&Origin| {
                        origin.column == Some(column) && origin.forward(0.0).is_some()
                    };
                    let Some(origin) = origins.get(split.feature as usize).filter(follows) else {
                        continue;
                    };
                    let strictness: &[bool] = match split.test {
                        Test::LessOrEqual | Test::Greater => &[false],
                        Test::Less | Test::GreaterOrEqual => &[true],
                        _ => &[true, false],
                    };
                    let tests = split.operands().iter().flat_map(|&threshold| {
                        strictness.iter().map(move |&strict| (threshold, strict))
                    });
                    for (threshold, strict) in tests.filter(|&(threshold, strict)| {
                        seen.insert((split.feature, threshold.to_bits(), strict))
                    }) {
                        let holds = |value| {
                            origin.forward(value).is_some_and(|seen| {
                                seen < threshold || !strict && seen == threshold
                            })
                        };
                        cuts.extend(scale.cut(holds, strict));
                    }
                }
            }
            cuts.sort_by(|a, b| a.below.total_cmp(&b.below));
            cuts.dedup_by(|a, b| a.below == b.below);
            cuts
        })
    }

    /// The cuts of a column, if they have been found already.
    pub(crate) fn known_cuts(&self, column: usize) -> Option<&[Cut]> {
        self.columns[column].cuts.get().map(Vec::as_slice)
    }

    /// The categories of a column that some split asks about, if no other one can matter.
    fn tested_categories(&self, column: usize) -> Option<HashSet<String>> {
        let mut tested = HashSet::new();
        for ((_, ensemble), origins) in self.ensembles().zip(&self.origins) {
            for split in &ensemble.forest.splits {
                let origin = origins.get(split.feature as usize)?;
                if origin.column? == column {
                    if !origin.is_indicator {
                        return None;
                    }
                    tested.insert(origin.category.as_ref()?.to_string());
                }
            }
        }
        self.program
            .answers_through_trees(&self.model)
            .then_some(tested)
    }

    /// The categories that no split asks about all get the answer of the first of them.
    fn trials(
        &self,
        row: &[Cell],
        column: usize,
        values: Vec<Cell>,
        abandoned: &dyn Fn() -> bool,
    ) -> Result<Option<Vec<Trial>>> {
        let categories = self.columns[column].categories();
        let tested = self.tested_categories(column);
        let is_untested = |at: usize| {
            tested
                .as_ref()
                .zip(categories.get(at))
                .is_some_and(|(tested, category)| !tested.contains(&category.to_string()))
        };
        let mut distinct = Vec::new();
        let mut first_untested = None;
        let mut answer_of = Vec::new();
        for (at, value) in values.iter().enumerate() {
            let next = distinct.len();
            let answer = if is_untested(at) {
                *first_untested.get_or_insert(next)
            } else {
                next
            };
            if answer == next {
                distinct.push(value);
            }
            answer_of.push(answer);
        }

        let mut answers = Vec::new();
        for batch in distinct.chunks(self.inputs.batch_rows.min(256)) {
            if abandoned() {
                return Ok(None);
            }
            let mut cells = Vec::new();
            for &value in batch {
                let at = cells.len() + column;
                cells.extend_from_slice(row);
                cells[at] = value.clone();
            }
            let outputs = self.run(&cells)?;
            answers.extend((0..batch.len()).map(|at| outputs.row(at)));
        }
        let trial = |(value, answer): (Cell, usize)| Trial {
            value,
            outputs: answers[answer].clone(),
        };
        Ok(Some(values.into_iter().zip(answer_of).map(trial).collect()))
    }

    /// `None` if `abandoned` says that the answer is no longer wanted.
    pub(crate) fn what_if(
        &self,
        row: &[Cell],
        column: usize,
        abandoned: &dyn Fn() -> bool,
    ) -> Result<Option<WhatIf>> {
        let categories = self.columns[column].categories();
        let cuts = if categories.is_empty() {
            self.cuts(column).to_vec()
        } else {
            Vec::new()
        };
        let below_all = cuts.first().map(|cut| cut.below).into_iter();
        let gaps = below_all.chain(cuts.iter().map(|cut| cut.above));
        let mut values: Vec<_> = categories.iter().map(Cell::of).collect();
        values.extend(gaps.map(|value| self.numeric_cell(column, value)));
        let Some(trials) = self.trials(row, column, values, abandoned)? else {
            return Ok(None);
        };

        let now = self.run(row)?.row(0);
        let current = row[column].number();
        let flips = trials.iter().enumerate().filter_map(|(gap, trial)| {
            let label = Output::label(&trial.outputs)
                .filter(|&label| Some(label) != Output::label(&now))?;
            // A gap's nearest value is its top if it lies below the current one.
            let top = cuts
                .get(gap)
                .filter(|cut| cut.below < current)
                .map(|cut| self.numeric_cell(column, cut.below));
            Some((top.unwrap_or_else(|| trial.value.clone()), label.clone()))
        });
        let distance = |cell: &Cell| (cell.number() - current).abs();
        let flip = flips.min_by(|a, b| distance(&a.0).total_cmp(&distance(&b.0)));
        Ok(Some(WhatIf { trials, cuts, flip }))
    }
}
