//! Classical machine learning, text, and the training optimisers.

use crate::ir::{Attributes, DType, TensorType, Type};
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::fact::{Content, Fact, Shape};

/// A vector counts as one row.
fn rows(c: &Call<'_>) -> Dim {
    if c.rank(0).is_some_and(|rank| rank <= 1) {
        Dim::ONE
    } else {
        c.dim(0, 0)
    }
}

fn with_last(c: &mut Call<'_>, output: usize, kept: &[Dim], last: Dim) -> Option<()> {
    c.set(output, &[kept, &[last]].concat())
}

fn label_type(c: &Call<'_>) -> DType {
    if c.list_len("classlabels_strings") > 0 {
        DType::String
    } else {
        DType::Int64
    }
}

pub fn zip_map(c: &mut Call<'_>) -> Option<()> {
    let score = Type::Tensor(TensorType {
        dtype: Some(DType::Float32),
        shape: Some(Vec::new()),
    });
    let map = Fact::of(Content::Other(
        Type::Map(Some(label_type(c)), score.into()).into(),
    ));
    c.set_fact(0, Fact::sequence(map, rows(c), None))
}

/// The length of the longest of these attributes, of which a node gives one.
fn longest(c: &Call<'_>, lists: &[&str]) -> i64 {
    lists.iter().map(|name| c.list_len(name)).fold(0, i64::max)
}

fn class_count(c: &Call<'_>) -> i64 {
    let lists = [
        "classlabels_strings",
        "classlabels_int64s",
        "classlabels_ints",
    ];
    longest(c, &lists)
}

fn classify(c: &mut Call<'_>, scores: i64) -> Option<()> {
    c.set_dtype(0, Some(label_type(c)));
    c.set(0, &[rows(c)])?;
    c.set(1, &[rows(c), scores.into()])
}

pub fn tree_classifier(c: &mut Call<'_>) -> Option<()> {
    classify(c, class_count(c))
}

pub fn linear_classifier(c: &mut Call<'_>) -> Option<()> {
    match (class_count(c), c.list_len("intercepts")) {
        (classes @ 2, _) | (classes, 0) => classify(c, classes),
        (_, intercepts) => classify(c, intercepts),
    }
}

pub fn svm_classifier(c: &mut Call<'_>) -> Option<()> {
    let classes = class_count(c);
    // Without probabilities, a kernel SVM gives one score for each pair of classes.
    let is_by_pair =
        classes > 2 && c.list_len("prob_a") == 0 && c.list_len("vectors_per_class") > 0;
    if is_by_pair {
        return classify(c, classes * (classes - 1) / 2);
    }
    classify(c, classes)
}

pub fn regressor(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[rows(c), c.int_or("targets", 1).into()])
}

pub fn tree_regressor(c: &mut Call<'_>) -> Option<()> {
    c.set(0, &[rows(c), c.int("n_targets").into()])
}

pub fn encode_labels(c: &mut Call<'_>) -> Option<()> {
    let lists = [
        ("values_strings", DType::String),
        ("values_int64s", DType::Int64),
        ("values_floats", DType::Float32),
    ];
    let listed = lists
        .into_iter()
        .find(|(name, _)| c.list_len(name) > 0)
        .map(|(_, dtype)| dtype);
    let stored = || {
        c.node
            .model
            .tensor(c.attribute_value("values_tensor")?.tensor()?)
            .dtype()
    };
    // The older operators turn strings into numbers and numbers into strings.
    let opposite = || match c.input(0).dtype? {
        DType::String => Some(DType::Int64),
        _ => Some(DType::String),
    };
    c.set_dtype(0, listed.or_else(stored).or_else(opposite));
    c.set(0, c.shape(0)?)
}

pub fn one_hot(c: &mut Call<'_>) -> Option<()> {
    let categories = longest(c, &["cats_strings", "cats_int64s"]);
    with_last(c, 0, c.shape(0)?, categories.into())
}

pub fn extract_features(c: &mut Call<'_>) -> Option<()> {
    let (_, lead) = c.shape(0)?.split_last()?;
    let rows = if lead.is_empty() { &[Dim::ONE] } else { lead };
    with_last(c, 0, rows, c.count(1))
}

pub fn vectorise_features(c: &mut Call<'_>) -> Option<()> {
    let width = c
        .list("inputdimensions", usize::MAX)
        .map_or(Dim::UNKNOWN, |widths| c.d.sum(widths));
    c.set(0, &[rows(c), width])
}

pub fn vectorise_map(c: &mut Call<'_>) -> Option<()> {
    if let Content::Other(input) = &c.input(0).content
        && let Type::Map(_, value) = &**input
    {
        c.set_dtype(0, value.dtype());
    }
    let words = longest(c, &["string_vocabulary", "int64_vocabulary"]);
    c.set(0, &[Dim::ONE, words.into()])
}

pub fn cast_map(c: &mut Call<'_>) -> Option<()> {
    let dtype = match c.text("cast_to") {
        Some("TO_STRING") => DType::String,
        Some("TO_INT64") => DType::Int64,
        _ => DType::Float32,
    };
    c.set_dtype(0, Some(dtype));
    let width = (c.text("map_form") == Some("SPARSE")).then(|| c.int_or("max_map", 1));
    c.set(0, &[Dim::ONE, width.into()])
}

pub fn normalise_strings(c: &mut Call<'_>) -> Option<()> {
    let mut shape = Shape::from(c.shape(0)?);
    if c.list_len("stopwords") > 0 {
        *shape.last_mut()? = Dim::UNKNOWN;
    }
    c.set(0, &shape)
}

pub fn split_strings(c: &mut Call<'_>) -> Option<()> {
    c.set(1, c.shape(0)?)?;
    with_last(c, 0, c.shape(0)?, Dim::UNKNOWN)
}

pub fn tf_idf(c: &mut Call<'_>) -> Option<()> {
    let last = c.ints("ngram_indexes")?.iter().max().copied();
    with_last(c, 0, c.shape(0)?.split_last()?.1, c.d.add(last, 1))
}

/// After the rate and the step come the tensors, their gradients and their states; all but the
/// gradients return.
pub fn optimise(c: &mut Call<'_>) -> Option<()> {
    let tensors = c.arity().checked_sub(2 + c.outputs.len())?;
    (0..c.outputs.len()).try_for_each(|output| {
        let slot = 2 + output + if output < tensors { 0 } else { tensors };
        c.set_fact(output, c.input(slot).without_elements())
    })
}
