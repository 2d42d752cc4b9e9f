//! Why a row got its answer: what each ensemble saw, and what each column contributed.

use super::{Outputs, Predictor};
use crate::base::error::{Error, Result};
use crate::base::text::{rounded, some_of};
use crate::kernels::{Cell, ensure_room};
use crate::trees::ensemble::{Contributions, Vote};
use crate::trees::pipeline::Values;
use crate::weights::Element;

/// Contributions take time in proportion to this, and it is held in memory.
const MAX_BACKGROUND_CELLS: usize = 1 << 24;

/// An ensemble's scores times its features. Each pair has a contribution.
const MAX_SHARES: usize = 1 << 22;

/// The rows to compare with, as each ensemble sees them.
pub struct Background {
    features: Vec<Vec<f64>>,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) rows: usize,
}

pub struct EnsembleInputs {
    pub outputs: Outputs,

    /// For each ensemble, the features that it received.
    pub features: Vec<Vec<f64>>,
    /// For each ensemble, if there is a background.
    pub contributions: Option<Result<Vec<Contributions>>>,
}

impl Predictor {
    /// For each ensemble, the features of all the rows.
    pub(super) fn features(&self, cells: &[Cell]) -> Result<Vec<Vec<f64>>> {
        let mut all = vec![Vec::new(); self.ensembles().len()];
        self.in_batches(cells, |values, size, real| {
            self.add_features(&mut all, values, size, real)
        })?;
        Ok(all)
    }

    fn add_features(
        &self,
        all: &mut [Vec<f64>],
        values: &Values,
        size: usize,
        real: usize,
    ) -> Result<()> {
        for ((node, _), features) in self.ensembles().zip(&mut *all) {
            let input = node
                .input_ids()
                .first()
                .and_then(|&input| self.program.value(values, input))
                .filter(|input| input.as_matrix().0 == size);
            let input = input.ok_or_else(|| {
                Error::unsupported(format!(
                    "node {} does not get one row for each row of input",
                    node.label()
                ))
            })?;
            features.extend_from_slice(&input.features()?[..real * input.as_matrix().1]);
        }
        match all.iter().map(Vec::len).sum() {
            ..=MAX_BACKGROUND_CELLS => Ok(()),
            _ => Err(Self::background_too_large()),
        }
    }

    pub(crate) fn max_background_rows(&self) -> usize {
        MAX_BACKGROUND_CELLS / self.columns.len()
    }

    pub(crate) fn background_too_large() -> Error {
        Error::limit(format!(
            "a background may hold at most {MAX_BACKGROUND_CELLS} values; use a sample of the rows"
        ))
    }

    pub(crate) fn background_of_cells(&self, cells: &[Cell]) -> Result<Background> {
        if cells.is_empty() {
            return Err(Error::input("the background has no rows"));
        }
        Ok(Background {
            features: self.features(cells)?,
            rows: cells.len() / self.columns.len(),
        })
    }

    /// Whether contributions are by input column. They are by the ensemble's own features if a step
    /// mixes columns.
    pub(crate) fn explains_columns(&self, ensemble: usize) -> bool {
        let origins = &self.origins[ensemble];
        self.ensemble(ensemble).forest.splits.iter().all(|split| {
            origins
                .get(split.feature as usize)
                .is_some_and(|origin| origin.column.is_some())
        })
    }

    /// Whether the leaves hold their own numbers, for later nodes to look up. There is then no score to
    /// explain.
    pub(crate) fn names_leaves(&self, ensemble: usize) -> bool {
        self.leaf_id_ensembles
            .contains(&self.program.ensembles[ensemble].0)
    }

    /// Refuses a row with too many contributions in all, given each ensemble's features.
    pub(crate) fn check_share_count(&self, features: &[Vec<f64>]) -> Result<()> {
        let of_ensemble = |(index, row): (usize, &Vec<f64>)| {
            let players = if self.explains_columns(index) {
                self.columns.len()
            } else {
                row.len()
            };
            self.ensemble(index).head.targets.saturating_mul(players)
        };
        let counts = features
            .iter()
            .enumerate()
            .filter(|&(index, _)| !self.names_leaves(index));
        match counts.map(of_ensemble).fold(0, usize::saturating_add) {
            count @ ..=MAX_SHARES => ensure_room(4 * count),
            count => Err(Error::limit(format!(
                "the scores times the columns are {count}, and at most {MAX_SHARES} can be \
                 explained"
            ))),
        }
    }

    pub(crate) fn ensemble_inputs(
        &self,
        row: &[Cell],
        background: Option<&Background>,
    ) -> Result<EnsembleInputs> {
        let mut outputs = Outputs::default();
        let mut features = vec![Vec::new(); self.ensembles().len()];
        self.in_batches(row, |values, size, real| {
            self.add_outputs(&mut outputs, values, size, real)?;
            self.add_features(&mut features, values, size, real)
        })?;
        self.codes.get_or_init(|| self.find_codes(row));
        let of_ensemble = |background: &Background, index: usize| {
            if self.names_leaves(index) {
                return Ok(Contributions::default());
            }
            let row = &features[index];
            let others = &background.features[index];
            let (players, count): (Vec<_>, _) = if self.explains_columns(index) {
                let origins = self.origins[index].iter();
                let columns = origins.map(|origin| origin.column.unwrap_or(0));
                (columns.collect(), self.columns.len())
            } else {
                ((0..row.len()).collect(), row.len())
            };
            self.ensemble(index)
                .contributions(row, others, &players, count)
        };
        let contributions = background.map(|background| {
            self.check_share_count(&features)?;
            (0..features.len())
                .map(|index| of_ensemble(background, index))
                .collect()
        });
        Ok(EnsembleInputs {
            outputs,
            features,
            contributions,
        })
    }

    pub(crate) fn column_names(&self) -> Vec<String> {
        self.columns
            .iter()
            .map(|column| column.name().to_owned())
            .collect()
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn feature_column(&self, ensemble: usize, feature: usize) -> Option<usize> {
        self.origins[ensemble].get(feature)?.column
    }

    /// What to call one of an ensemble's features, given the names of the columns.
    pub(crate) fn feature_name(&self, ensemble: usize, feature: usize, names: &[String]) -> String {
        let origin = self.origins[ensemble].get(feature);
        if let Some(term) = origin.and_then(|origin| origin.term.as_ref()) {
            return format!("\"{term}\"");
        }
        let Some((origin, column)) = origin.and_then(|origin| Some((origin, origin.column?)))
        else {
            return format!("feature {feature}");
        };
        match &origin.category {
            Some(category) if origin.changed => format!("{} (derived)={category}", names[column]),
            Some(category) => format!("{}={category}", names[column]),
            None if !origin.changed => names[column].clone(),
            None if origin.is_rescaled() => format!("{} (scaled)", names[column]),
            None => format!("{} (derived)", names[column]),
        }
    }

    /// The name of each player in an ensemble's contributions.
    pub(crate) fn player_names(
        &self,
        ensemble: usize,
        features: usize,
        names: &[String],
    ) -> Vec<String> {
        if self.explains_columns(ensemble) {
            names.to_vec()
        } else {
            (0..features)
                .map(|feature| self.feature_name(ensemble, feature, names))
                .collect()
        }
    }

    /// A leaf's votes, as in `setosa: 0.1, virginica: 0.02`.
    pub(crate) fn votes_text(&self, ensemble: usize, leaf: u32) -> String {
        if self.names_leaves(ensemble) {
            return "no score".into();
        }
        let ensemble = self.ensemble(ensemble);
        let votes = ensemble.forest.votes_of(leaf).iter();
        let text = |vote: &Vote| match ensemble.head.vote_name(vote.target) {
            Some(name) => format!("{name}: {}", rounded(vote.weight, 4)),
            None => rounded(vote.weight, 4),
        };
        let listed = some_of(votes.filter(|vote| vote.weight != 0.0).map(text));
        if listed.is_empty() {
            "0".into()
        } else {
            listed
        }
    }

    /// A feature or threshold with the digits of float32, unless it needs more.
    pub(crate) fn shortest(value: f64) -> Element {
        if f64::from(value as f32) == value {
            Element::Float(value as f32)
        } else {
            Element::Double(value)
        }
    }
}
