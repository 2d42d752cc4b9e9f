//! Where a `.ort` file keeps its weights, by the field numbers of `proto/ort.fbs`.

use crate::formats::flat::{Scout, Way};

static ROOT: [Way; 1] = [Way::Table(1, &MODEL)];
static MODEL: [Way; 1] = [Way::Table(7, &GRAPH)];
static GRAPH: [Way; 3] = [
    Way::Tables(0, &TENSOR),
    Way::Tables(2, &NODE),
    Way::Tables(7, &SPARSE_TENSOR),
];
static NODE: [Way; 1] = [Way::Tables(10, &ATTRIBUTE)];
static ATTRIBUTE: [Way; 4] = [
    Way::Table(6, &TENSOR),
    Way::Table(7, &GRAPH),
    Way::Tables(11, &TENSOR),
    Way::Tables(12, &GRAPH),
];
static SPARSE_TENSOR: [Way; 2] = [Way::Table(0, &TENSOR), Way::Table(1, &TENSOR)];
static TENSOR: [Way; 1] = [Way::Weights(4)];

pub fn locate(scout: &mut Scout<'_>) -> Option<()> {
    scout.explore(0, &ROOT)
}
