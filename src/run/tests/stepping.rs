//! The order of steps, subgraphs, memory, and where a NaN starts.

use super::*;
use crate::run::inputs::Samples;
use crate::run::wording;

#[test]
fn nodes_run_after_what_they_read_whatever_the_order_of_the_file() {
    let model = model("g (float[3] x) => (float[3] y) { y = Add(s, x)  s = Mul(x, x) }");
    let report = survey(&model, &[("x", "[0,2,-3]")]);
    let order: Vec<_> = report
        .values
        .iter()
        .map(|stats| model.value(stats.value).name())
        .collect();
    assert_eq!(order, ["x", "s", "y"]);
    let of = stats(&model, &report, "y").statistics.unwrap();
    assert_eq!((of.min, of.max, of.mean, of.zeros), (0.0, 6.0, 4.0, 1));
}

#[test]
fn memory_follows_the_live_values() {
    let chain: String = (0..200)
        .map(|at| format!("v{} = Neg(v{at}) ", at + 1))
        .collect();
    let model = model(&format!("g (float[2] v0) => (float[2] v200) {{ {chain} }}"));
    let alone = StandIn::default();
    report(
        &[&model],
        &[],
        Mode::Statistics { keep: Vec::new() },
        &alone,
    );
    assert_eq!(alone.peak.get(), 2);
    let both = StandIn::default();
    report(
        &[&model, &model],
        &[],
        Mode::Compare {
            good_decibels: 80.0,
        },
        &both,
    );
    assert!(both.peak.get() <= 6, "{}", both.peak.get());
}

#[test]
fn float16_overflows_between_steps() {
    let model = model("g (float16[2] x) => (float16[2] y) { s = Mul(x, x)  y = Sqrt(s) }");
    let report = survey(&model, &[("x", "[300,3]")]);
    assert_eq!(name(&model, report.first_non_finite), Some("s"));
    assert_eq!(
        stats(&model, &report, "y").statistics.unwrap().infinities,
        1
    );
    let setting = wording::Setting {
        models: &[&model],
        samples: &Samples::open(&Inputs::new(), &model).unwrap(),
        session: &Default::default(),
        gate: Default::default(),
    };
    assert!(
        wording::findings(setting, &report)[0]
            .text
            .contains("float16 ends at 65,504")
    );
}

#[test]
fn float32_says_what_would_overflow_but_not_for_a_mask() {
    let model =
        model("g (float[2] x, float[2] mask) => (float[2] y) { s = Mul(x, x)  y = Max(s, mask) }");
    let report = survey(&model, &[("x", "[300,3]"), ("mask", "[-3e38,0]")]);
    let overflows = |name| stats(&model, &report, name).would_overflow_half();
    assert_eq!(["x", "mask", "s"].map(overflows), [false, false, true]);
}

#[test]
fn a_mask_is_not_blamed_for_a_later_nan() {
    let model = model(
        "g (float[2] x, float[2] mask) => (float[2] y) {
            masked = Add(x, mask)  shares = Exp(masked)  root = Sqrt(x)  y = Mul(shares, root) }",
    );
    let origin = |x| survey(&model, &[("x", x), ("mask", "[-inf,0]")]).first_non_finite;
    assert_eq!(name(&model, origin("[1,4]")), None);
    assert_eq!(name(&model, origin("[1,-4]")), Some("root"));
}

#[test]
fn a_weight_can_be_where_it_starts() {
    let model = model(
        "g (float[2] x) => (float[2] y) <float[2] w = {1, nan}> { s = Mul(x, w)  y = Neg(s) }",
    );
    assert_eq!(
        name(&model, survey(&model, &[]).first_non_finite),
        Some("w")
    );
}

#[test]
fn only_the_branch_that_is_taken_runs() {
    let model = model(
        "g (bool c, float[1] x) => (float[1] y) { y = If(c) <
            then_branch = t () => (float[1] a) { a = Log(x) },
            else_branch = e () => (float[1] b) { b = Abs(x) } > }",
    );
    let taken = survey(&model, &[("c", "true"), ("x", "-2")]);
    assert_eq!(name(&model, taken.first_non_finite), Some("a"));
    let other = survey(&model, &[("c", "false"), ("x", "-2")]);
    assert_eq!(bounds(&model, &other, "y"), [2.0, 2.0]);
    assert!(
        other
            .values
            .iter()
            .all(|stats| model.value(stats.value).name() != "a")
    );
}

const DOUBLING: &str = "g (int64 n, bool go, float[1] x, float limit) => (float[1] y, float[?, 1] \
                        all) {
    y, all = Loop(n, go, x) <body = b (int64 i, bool c, float[1] v) => (bool on, float[1] w, \
                        float[1] part) {
        w = Add(v, v)  on = Less(w, limit)  part = Identity(v) } > }";

#[test]
fn a_loop_ends_by_its_count_or_its_condition() {
    let model = model(DOUBLING);
    for (n, limit, passes) in [("3", "100", 3), ("9", "20", 5)] {
        let report = survey(
            &model,
            &[("n", n), ("go", "true"), ("x", "1"), ("limit", limit)],
        );
        let last = 2_f64.powi(passes);
        assert_eq!(stats(&model, &report, "w").times, passes as u64);
        assert_eq!(bounds(&model, &report, "y"), [last, last]);
        assert_eq!(bounds(&model, &report, "all"), [1.0, last / 2.0]);
        assert_eq!(
            stats(&model, &report, "all").form.dims(),
            Some(&[passes.into(), 1][..])
        );
    }
}

#[test]
fn an_endless_loop_is_stopped() {
    let model = model(
        "g (bool go, float x) => (float y) { y = Loop(\"\", go, x) <body = b (int64 i, bool c, \
         float v) => (bool c, float v) {} > }",
    );
    let failure = survey(&model, &[]).failure.unwrap();
    assert!(failure.cause.contains("100,000 passes"), "{failure:?}");
}

#[test]
fn a_scan_follows_its_axes_and_directions() {
    let model = model(
        "g (float[2] zero, float[2, 3] x) => (float[2] sum, float[2, 3] sums) {
            sum, sums = Scan(zero, x) <num_scan_inputs = 1, scan_input_axes = [1], \
         scan_input_directions = [1],
                scan_output_axes = [-1], body = b (float[2] s, float[2] e) => (float[2] t, \
         float[2] u) {
                    t = Add(s, e)  u = Identity(t) } > }",
    );
    let sums = model.main_graph().outputs().nth(1).unwrap().id();
    let inputs = [("zero", "[0,0]"), ("x", "[[1,2,3],[10,20,30]]")];
    let report = report(&[&model], &inputs, Mode::Fetch(sums), &StandIn::default());
    let array = &report.kept[0].array;
    assert_eq!(stand_in::numbers(array), [3.0, 5.0, 6.0, 30.0, 50.0, 60.0]);
}

#[test]
fn a_function_is_stepped_with_the_attributes_of_each_call() {
    let model = model(
        "g (float[1] x) => (float16[1] y, double[1] z) { y = local.Square<type = 10>(x)  z = \
         local.Square<type = 11>(x) }
        <domain: \"local\", opset_import: [\"\": 21]>
        Square <type> (a) => (b) { narrow = Cast<to: int = @type>(a)  b = Mul(narrow, narrow) }",
    );
    let report = survey(&model, &[("x", "300")]);
    assert_eq!(name(&model, report.first_non_finite), Some("b"));
    assert_eq!(bounds(&model, &report, "z"), [90000.0, 90000.0]);
}

#[test]
fn a_failure_names_its_node_and_keeps_what_came_before() {
    let model =
        model("g (float[2] x, float[3] w) => (float[2] y) { s = Abs(x)  [join] y = Add(s, w) }");
    let report = survey(&model, &[("x", "[-1,2]")]);
    assert_eq!(
        wording::failure(&model, report.failure.as_ref().unwrap()),
        "node join (Add): the shapes do not broadcast (its inputs: f32 [2], f32 [3])"
    );
    assert_eq!(bounds(&model, &report, "s"), [1.0, 2.0]);
}

#[test]
fn a_cycle_and_a_missing_value_are_failures() {
    for (nodes, cause) in [
        ("y = Add(x, s)  s = Neg(y)", "its own result"),
        ("y = Add(x, lost)", "\"lost\""),
    ] {
        let model = model(&format!("g (float[2] x) => (float[2] y) {{ {nodes} }}"));
        assert!(survey(&model, &[]).failure.unwrap().cause.contains(cause));
    }
}

#[test]
fn a_cancelled_run_takes_no_further_step() {
    let model = model("g (float[2] x) => (float[2] y) { s = Abs(x)  y = Neg(s) }");
    let prepared = prepare(
        &[Subject::of(&model)],
        &request(&[]),
        Mode::Statistics { keep: Vec::new() },
    )
    .unwrap();
    let report = perform(
        &[&model],
        &prepared.run_request,
        &StandIn::default(),
        &|at| at.share == 0.0,
        &|_| None,
    );
    assert_eq!((report.values.len(), report.failure.is_some()), (2, true));
}
