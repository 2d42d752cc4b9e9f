//! Which values of two models mean the same.

use super::model;
use crate::run::pairing::Pairing;

const FLOAT: &str = "g (float[4] x) => (float[4] y) <float[4] w = {1, 2, 3, 4}> {
    [mul] m = Mul(x, w)  [relu] r = Relu(m)  [exp] y = Exp(r) }";

/// Those of the nodes' results, as `value:partner`.
fn pairs(first: &str, other: &str) -> Vec<String> {
    let models = [first, other].map(model);
    let pairing = Pairing::new(models.each_ref());
    let values = models[0]
        .main_graph()
        .nodes()
        .flat_map(|node| node.writes());
    values
        .filter_map(|value| {
            Some(format!(
                "{}:{}",
                value.name(),
                pairing.partner(value)?.value.name()
            ))
        })
        .collect()
}

#[test]
fn new_names_pair_by_structure() {
    let renamed = "g (float[4] x) => (float[4] y) <float[4] k = {1, 2, 3, 4}> { a = Mul(x, k)  b \
                   = Relu(a)  y = Exp(b) }";
    assert_eq!(pairs(FLOAT, renamed), ["m:a", "r:b", "y:y"]);
}

#[test]
fn a_relu_that_a_rounding_has_absorbed_pairs_with_the_dequantised_value() {
    // The Relu's name is now on the value before the clipping.
    let rounded = "g (float[4] x) => (float[4] y) <float[4] w = {1, 2, 3, 4}, float s = {0.1}, \
                   uint8 z = {0}> {
        [mul] r = Mul(x, w)  q = QuantizeLinear(r, s, z)  d = DequantizeLinear(q, s, z)  [exp] y = \
                   Exp(d) }";
    assert_eq!(pairs(FLOAT, rounded), ["r:d", "y:y"]);
}

#[test]
fn integer_operators_pair_with_their_integers() {
    let integer = "g (float[4] x) => (float[4] y) <uint8[4] w = {1, 2, 3, 4}, float s = {0.1}, \
                   uint8 z = {0}, uint8[4] m_quantized> {
        x_quantized = QuantizeLinear(x, s, z)
        [mul_quant] m_quantized = com.microsoft.QLinearMul(x_quantized, s, z, w, s, z, s, z)
        [exp_quant] y_quantized = com.microsoft.QLinearSigmoid(m_quantized, s, z, s, z)
        y = DequantizeLinear(y_quantized, s, z) }";
    assert_eq!(pairs(FLOAT, integer), ["r:m_quantized", "y:y"]);
}

#[test]
fn constants_have_no_partner() {
    let with_constant = "g (float[4] x) => (float[4] y) { c = Constant<value = float {1e-12}>()  \
                         r = Sqrt(c)  y = Add(x, r) }";
    assert_eq!(pairs(with_constant, with_constant), ["y:y"]);
}

#[test]
fn a_value_that_was_optimised_away_does_not_take_the_partner_of_another() {
    let with = |rest| {
        format!(
            "g (float[4] x, float[4] z) => (float[4] y) {{ [equal] same = Equal(x, z)  {rest} }}"
        )
    };
    let first = with("[not] differs = Not(same)  [where] y = Where(differs, x, z)");
    assert_eq!(
        pairs(&first, &with("[where] y = Where(same, z, x)")),
        ["same:same", "y:y"]
    );
}
