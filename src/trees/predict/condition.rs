//! Says a split as a person would: `sex is not male`, `age 29 ≤ 33.5`. It speaks in the input's own
//! units and categories, wherever the steps before the trees can be undone.

use hashbrown::HashMap;

use super::Predictor;
use super::cut::Scale;
use crate::base::text::{rounded, some_of};
use crate::kernels::Cell;
use crate::trees::ensemble::{Split, Test};
use crate::trees::pipeline::Origin;
use crate::weights::Element;

/// Each category takes a run of the model, and a longer list says nothing at a glance.
const MAX_CATEGORIES: usize = 256;
/// What all these runs may give, in features.
const MAX_CODES: usize = 1 << 22;
/// A threshold is shortened by no more than float32 has rounded it on its way.
const ROUNDING: f64 = 1e-6;

/// By ensemble and feature, what each category of the feature's column is encoded as.
pub(super) type Codes = HashMap<(usize, usize), Vec<f64>>;

impl Predictor {
    /// Encodes every category once. The other columns of `row` only have to be valid.
    pub(super) fn find_codes(&self, row: &[Cell]) -> Codes {
        let mut codes = Codes::new();
        let widths = || self.origins.iter().map(Vec::len);
        let mut room = MAX_CODES;
        for (at, column) in self.columns.iter().enumerate() {
            let categories = column.categories();
            if !(1..=MAX_CATEGORIES).contains(&categories.len()) {
                continue;
            }
            let Some(left) = room.checked_sub(categories.len() * widths().sum::<usize>()) else {
                break;
            };
            room = left;
            let mut cells = Vec::new();
            for category in categories {
                let start = cells.len();
                cells.extend_from_slice(row);
                cells[start + at] = Cell::of(category);
            }
            let encoded = self.features(&cells).unwrap_or_default();
            for (ensemble, (features, origins)) in encoded.iter().zip(&self.origins).enumerate() {
                for feature in (0..origins.len()).filter(|&it| origins[it].column == Some(at)) {
                    let of_each = features.iter().skip(feature).step_by(origins.len());
                    codes.insert((ensemble, feature), of_each.copied().collect());
                }
            }
        }
        codes
    }
}

/// The splits of one ensemble, as one row meets them.
#[derive(Clone, Copy)]
pub struct Conditions<'a> {
    pub predictor: &'a Predictor,
    pub ensemble: usize,
    /// Those of the columns.
    pub names: &'a [String],
    pub row: &'a [Cell],
    pub features: &'a [f64],
}

/// `age`, and `≤ 33.5` or `is not male`.
struct Clause {
    subject: String,
    /// The row's value, where the predicate does not give it away.
    value: Option<String>,
    /// The predicate is not true of the value itself, which is missing or has been filled in.
    is_assumed: bool,
    predicate: String,
}

impl Conditions<'_> {
    /// What is true of the row at this split.
    pub fn statement(self, split: &Split) -> String {
        let it = self.clause(split, split.holds(self.features));
        match it.value {
            None => format!("{} {}", it.subject, it.predicate),
            Some(value) if it.is_assumed => {
                let predicate = it.predicate.trim_start_matches("is ");
                format!("{} is {value}, which counts as {predicate}", it.subject)
            }
            Some(value) => format!("{} {value} {}", it.subject, it.predicate),
        }
    }

    /// What is true of the rows that take the true branch, and this row's value.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn question(self, split: &Split) -> (String, Option<String>) {
        let answer = true;
        let it = self.clause(split, answer);
        (format!("{} {}", it.subject, it.predicate), it.value)
    }

    fn clause(self, split: &Split, answer: bool) -> Clause {
        let origin = self.predictor.origins[self.ensemble].get(split.feature as usize);
        let in_own_terms = origin.and_then(|origin| {
            let column = origin.column?;
            self.of_categories(split, answer, origin, column)
                .or_else(|| self.of_number(split, answer, origin, column))
        });
        in_own_terms.unwrap_or_else(|| self.of_feature(split, answer))
    }

    fn of_categories(
        self,
        split: &Split,
        answer: bool,
        origin: &Origin,
        column: usize,
    ) -> Option<Clause> {
        let goes_here = |code: f64| split.holds_for(code) == answer;
        let codes = self.predictor.codes.get();
        let codes = codes.and_then(|codes| codes.get(&(self.ensemble, split.feature as usize)));
        let (here, there): (Vec<_>, Vec<_>) = match (&origin.category, codes) {
            (Some(category), _)
                if origin.is_indicator && !origin.changed && goes_here(0.0) != goes_here(1.0) =>
            {
                [category].into_iter().partition(|_| goes_here(1.0))
            }
            (_, Some(codes)) => {
                let mut codes = codes.iter();
                let categories = self.predictor.columns[column].categories().iter();
                categories.partition(|_| codes.next().is_some_and(|&code| goes_here(code)))
            }
            _ => return None,
        };
        // A category that the model does not know is in neither list.
        let given = self.predictor.columns[column].spell(&self.row[column]);
        let is_listed = here.iter().any(|category| category.to_string() == given);
        let is_of_row = answer == split.holds(self.features);
        let is_shorter = !here.is_empty() && here.len() <= there.len() && (is_listed || !is_of_row);
        let predicate = match (&here[..], &there[..]) {
            ([only], _) if is_shorter || there.is_empty() && is_listed => format!("is {only}"),
            ([only], []) if !is_of_row => format!("is {only}"),
            (_, []) => return None,
            _ if is_shorter => format!("is one of {}", some_of(here)),
            (_, [only]) => format!("is not {only}"),
            _ => format!("is none of {}", some_of(there)),
        };
        Some(Clause {
            subject: self.names[column].clone(),
            value: None,
            is_assumed: false,
            predicate,
        })
    }

    fn of_number(
        self,
        split: &Split,
        answer: bool,
        origin: &Origin,
        column: usize,
    ) -> Option<Clause> {
        if matches!(split.test, Test::Equal | Test::NotEqual | Test::Member(_)) {
            return None;
        }
        let of_column = &self.predictor.columns[column];
        let dtype = of_column.dtype();
        let goes_here = |value: f64| {
            origin
                .forward(value)
                .is_some_and(|it| split.holds_for(it) == answer)
        };
        let is_strict = matches!(split.test, Test::Less | Test::GreaterOrEqual);
        let cut = Scale(dtype).cut(goes_here, is_strict)?;
        let is_low = goes_here(cut.below);

        let given = self.row[column].number();
        let given = if dtype.is_float() {
            dtype.round(given)
        } else {
            given
        };
        let slack = ROUNDING * split.threshold.abs().max(origin.forward(0.0)?.abs());
        let short = (1..8).filter_map(|digits| rounded(cut.below, digits).parse().ok());
        let is_as_good = |&bound: &f64| {
            let is_between = (bound.min(cut.below)..=bound.max(cut.above)).contains(&given);
            let is_near = origin
                .forward(bound)
                .is_some_and(|it| (it - split.threshold).abs() <= slack);
            is_near && (!is_between || given == bound)
        };
        let mut short = short.map(|bound| {
            if dtype.is_float() {
                dtype.round(bound)
            } else {
                bound
            }
        });
        let bound = short.find(is_as_good).unwrap_or(cut.threshold());
        let sign = match (is_low, goes_here(bound)) {
            (true, true) => '≤',
            (true, false) => '<',
            (false, true) => '≥',
            (false, false) => '>',
        };
        Some(Clause {
            subject: self.names[column].clone(),
            value: Some(if given.is_nan() {
                "missing".into()
            } else {
                of_column.spell(&self.row[column])
            }),
            is_assumed: given.is_nan()
                || goes_here(given) != (split.holds(self.features) == answer),
            predicate: format!(
                "{sign} {}",
                of_column.spell(&self.predictor.numeric_cell(column, bound))
            ),
        })
    }

    /// In the terms of the ensemble's own feature.
    fn of_feature(self, split: &Split, answer: bool) -> Clause {
        let [holds, fails] = match split.test {
            Test::LessOrEqual => ["≤", ">"],
            Test::Less => ["<", "≥"],
            Test::GreaterOrEqual => ["≥", "<"],
            Test::Greater => [">", "≤"],
            Test::Equal => ["=", "≠"],
            Test::NotEqual => ["≠", "="],
            Test::Member(_) => ["is one of", "is none of"],
        };
        let operands = some_of(split.operands().iter().copied().map(number));
        let feature = split.feature as usize;
        let value = self.features[feature];
        Clause {
            subject: self
                .predictor
                .feature_name(self.ensemble, feature, self.names),
            value: Some(if value.is_nan() {
                "missing".into()
            } else {
                number(value)
            }),
            is_assumed: value.is_nan(),
            predicate: format!("{} {operands}", if answer { holds } else { fails }),
        }
    }
}

/// A whole number has no point, as in `33`.
fn number(value: f64) -> String {
    match Predictor::shortest(value) {
        _ if value.fract() == 0.0 && value.abs() < 1e15 => Element::Int(value as i64).to_string(),
        other => other.to_string(),
    }
}
