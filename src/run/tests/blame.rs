//! Errors, and the step that is blamed for them.

use super::*;
use crate::ir::DType;
use crate::run::advice;
use crate::run::masks::{self, Role};
use crate::run::report::{Cause, Comparison, Pair};
use crate::weights::Array;
use crate::weights::Distance;

fn compare(models: [&LoadedModel; 2], inputs: &[(&str, &str)]) -> Comparison {
    let report = report(
        &models,
        inputs,
        Mode::Compare {
            good_decibels: 80.0,
        },
        &StandIn::default(),
    );
    assert!(report.failure.is_none(), "{:?}", report.failure);
    report.comparison.unwrap()
}

fn excluded(models: [&LoadedModel; 2], found: &Comparison) -> Vec<String> {
    let report = Report {
        comparison: Some(found.clone()),
        ..Report::default()
    };
    advice::nodes_to_exclude(models.map(|model| &**model), &report)
}

fn pair<'c>(model: &LoadedModel, found: &'c Comparison, name: &str) -> &'c Pair {
    found
        .pairs
        .iter()
        .find(|pair| model.value(pair.value).name() == name)
        .unwrap()
}

fn deviation(a: &[f64], b: &[f64]) -> Distance {
    let array = |all: &[f64]| {
        Array::of_numbers(DType::Float64, vec![all.len() as i64], all.iter().copied()).unwrap()
    };
    masks::distance(&array(a), &array(b), None, Role::Inner)
}

#[test]
fn the_figures_follow_their_definitions() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50 {
        let a: Vec<_> = (0..random.usize(2..3000))
            .map(|_| random.f64() - 0.5)
            .collect();
        let b: Vec<_> = a.iter().map(|a| a + random.f64() * 0.1).collect();
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let errors: Vec<_> = a.iter().zip(&b).map(|(a, b)| (a - b).abs()).collect();
        let found = deviation(&a, &b);
        assert!(
            (found.decibels() - 10.0 * (dot(&a, &a) / dot(&errors, &errors)).log10()).abs() < 1e-9
        );
        assert!(
            (found.cosine().unwrap() - dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()).abs()
                < 1e-9
        );
        assert_eq!(
            found.largest_difference(),
            errors.into_iter().fold(0.0, f64::max)
        );
    }
}

#[test]
fn a_clamped_mask_is_no_error_and_an_overflow_is_the_worst() {
    assert_eq!(
        deviation(&[-3e38, 1.0], &[-1e4, 1.0]).decibels(),
        f64::INFINITY
    );
    assert_eq!(
        deviation(&[7e4, 1.0], &[f64::INFINITY, 1.0]).decibels(),
        f64::NEG_INFINITY
    );
}

/// Each step scales by its factor.
fn chain(factors: &[f64]) -> LoadedModel {
    let each = |line: &dyn Fn(usize, f64) -> String| {
        factors
            .iter()
            .enumerate()
            .map(|(at, &factor)| line(at, factor))
            .collect::<Vec<_>>()
    };
    let weights = each(&|at, factor| format!("float w{at} = {{{factor:?}}}")).join(", ");
    let nodes = each(&|at, _| format!("[n{at}] v{} = Mul(v{at}, w{at})", at + 1)).join(" ");
    model(&format!(
        "g (float[8] v0) => (float[8] v{}) <{weights}> {{ {nodes} }}",
        factors.len()
    ))
}

#[test]
fn the_step_with_a_planted_fault_is_blamed_among_smaller_ones() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20 {
        let count = random.usize(2..12);
        let planted = random.usize(..count);
        let factors: Vec<_> = (0..count)
            .map(|at| {
                if at == planted {
                    1.1
                } else {
                    1.0 + random.f64() * 1e-4
                }
            })
            .collect();
        let [first, other] = [chain(&vec![1.0; count]), chain(&factors)];
        let found = compare([&first, &other], &[]);
        let culprit = format!("v{}", planted + 1);
        assert_eq!(name(&first, found.culprit()), Some(&*culprit));
        // An error of a tenth is 20 dB.
        assert!((pair(&first, &found, &culprit).local.decibels() - 20.0).abs() < 0.01);
        assert_eq!(excluded([&first, &other], &found), [format!("n{planted}")]);
    }
}

#[test]
fn an_overflow_between_two_casts_is_laid_at_the_first_cast() {
    let first = model("g (float[1] x) => (float[1] y) { [pow] a = Mul(x, x)  [root] y = Sqrt(a) }");
    let other = model(
        "g (float[1] x) => (float[1] y) { [pow] wide = Mul(x, x)  [down] a = Cast <to = 10> (wide)
            [up] again = Cast <to = 1> (a)  [root] y = Sqrt(again) }",
    );
    let found = compare([&first, &other], &[("x", "[300]")]);
    assert_eq!(found.needless_casts, ["down"]);
    assert!(excluded([&first, &other], &found).is_empty());
}

#[test]
fn equal_models_have_no_culprit_and_one_fault_in_many_layers_is_named_once() {
    let first = chain(&[1.0; 3]);
    assert!(compare([&first, &first], &[]).suspects.is_empty());
    let [first, other] = [1.0, 1.01].map(|factor| chain(&[factor; 9]));
    let found = compare([&first, &other], &[]);
    assert_eq!(found.named_suspects(), [0]);
    assert_eq!(excluded([&first, &other], &found).len(), 9);
}

#[test]
fn a_large_error_that_does_no_harm_is_not_the_culprit() {
    let with = |tiny: &str, gain: &str| {
        model(&format!(
            "g (float[4] x) => (float[4] y) <float tiny = {{{tiny}}}, float gain = {{{gain}}}> {{
                bias = Mul(x, tiny)  main = Mul(x, gain)  y = Add(main, bias) }}"
        ))
    };
    let first = with("1e-9", "1.0");
    let found = compare([&first, &with("3e-9", "1.05")], &[]);
    assert!(pair(&first, &found, "bias").local.decibels() < 0.0);
    assert_eq!(name(&first, found.culprit()), Some("main"));
}

#[test]
fn an_overflow_that_never_reaches_an_output_is_found() {
    let of = |dtype| {
        model(&format!(
            "g ({dtype}[2] x) => ({dtype}[2] y) {{ s = Mul(x, x)  r = Sqrt(s)  y = Div(x, r) }}"
        ))
    };
    let first = of("float");
    let found = compare([&first, &of("float16")], &[("x", "[300,2]")]);
    assert_eq!(name(&first, found.culprit()), Some("s"));
}

#[test]
fn a_fault_inside_a_loop_is_found_there() {
    let with = |gain| {
        model(&format!(
            "g (float[2] x) => (float[2] y) <int64 n = {{3}}, float gain = {{{gain}}}> {{
                y = Loop(n, \"\", x) <body = b (int64 i, bool c, float[2] v) => (bool c, float[2] \
             w) {{
                    scaled = Mul(v, gain)  w = Neg(scaled) }} > }}"
        ))
    };
    let first = with("2.0");
    let found = compare([&first, &with("2.2")], &[]);
    assert_eq!(name(&first, found.culprit()), Some("scaled"));
    assert_eq!(pair(&first, &found, "w").local.decibels(), f64::INFINITY);
}

#[test]
fn a_range_that_is_too_narrow_counts_against_the_value_that_it_rounds() {
    let first = model("g (float[2] x) => (float[2] y) { s = Mul(x, x)  y = Neg(s) }");
    let other = model(
        "g (float[2] x) => (float[2] y) <float k = {0.01}, uint8 z = {0}> {
            s = Mul(x, x)  q = QuantizeLinear(s, k, z)  d = DequantizeLinear(q, k, z)  y = Neg(d) }",
    );
    let found = compare([&first, &other], &[("x", "[1,3]")]);
    assert_eq!(name(&first, found.culprit()), Some("s"));
    assert!((pair(&first, &found, "s").total.largest_difference() - (9.0 - 2.55)).abs() < 1e-5);
    assert_eq!(pair(&first, &found, "y").local.decibels(), f64::INFINITY);
}

#[test]
fn a_missing_output_is_a_fault() {
    let first = model("g (float[2] x) => (float[2] y, float[2] z) { y = Neg(x)  z = Abs(x) }");
    let other = model("g (float[2] x) => (float[2] y) { y = Neg(x) }");
    let found = compare([&first, &other], &[]);
    let unpaired: Vec<_> = found
        .unpaired_outputs
        .iter()
        .map(|output| (first.value(output.value).name(), output.is_fault))
        .collect();
    assert_eq!(unpaired, [("z", true)]);
}

#[test]
fn the_culprit_is_found_behind_many_harmless_errors() {
    let with = |tiny: &str, gain: &str| {
        let decoys: String = (0..8)
            .map(|at| format!("d{at} = Mul(x, tiny)  v{} = Add(v{at}, d{at}) ", at + 1))
            .collect();
        model(&format!(
            "g (float[4] x) => (float[4] v8) <float tiny = {{{tiny}}}, float gain = {{{gain}}}> \
             {{ v0 = Mul(x, gain) {decoys} }}"
        ))
    };
    let first = with("1e-9", "1.0");
    assert_eq!(
        name(
            &first,
            compare([&first, &with("3e-9", "1.05")], &[]).culprit()
        ),
        Some("v0")
    );
}

#[test]
fn a_scale_that_takes_in_a_mask_is_named_as_the_cause() {
    let with = |end: &str| {
        model(&format!(
            "g (float[3] x) => (float[3] y) <float[3] mask = {{0, 0, -3e38}}, float k = {{1.2e36}}, \
             uint8 z = {{255}}> {{ [add] s = Add(x, mask)  {end} }}"
        ))
    };
    let first = with("[exp] y = Exp(s)");
    let other =
        with("q = QuantizeLinear(s, k, z)  d = DequantizeLinear(q, k, z)  [exp] y = Exp(d)");
    let found = compare([&first, &other], &[("x", "[1,2,3]")]);
    assert!(matches!(found.suspects[0].cause, Some(Cause::Mask { .. })));
    assert_eq!(excluded([&first, &other], &found), ["add", "exp"]);
}
