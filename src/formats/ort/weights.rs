//! Where a `.ort` file keeps its weights, by the field numbers of `proto/ort.fbs`.

use crate::formats::flat::{FieldPath, WeightLocator};

static ROOT: [FieldPath; 1] = [FieldPath::Table(1, &MODEL)];
static MODEL: [FieldPath; 1] = [FieldPath::Table(7, &GRAPH)];
static GRAPH: [FieldPath; 3] = [
    FieldPath::Tables(0, &TENSOR),
    FieldPath::Tables(2, &NODE),
    FieldPath::Tables(7, &SPARSE_TENSOR),
];
static NODE: [FieldPath; 1] = [FieldPath::Tables(10, &ATTRIBUTE)];
static ATTRIBUTE: [FieldPath; 4] = [
    FieldPath::Table(6, &TENSOR),
    FieldPath::Table(7, &GRAPH),
    FieldPath::Tables(11, &TENSOR),
    FieldPath::Tables(12, &GRAPH),
];
static SPARSE_TENSOR: [FieldPath; 2] = [FieldPath::Table(0, &TENSOR), FieldPath::Table(1, &TENSOR)];
static TENSOR: [FieldPath; 1] = [FieldPath::Weights(4)];

pub fn locate(locator: &mut WeightLocator<'_>) -> Option<()> {
    locator.visit(0, &ROOT)
}
