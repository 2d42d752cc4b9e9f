//! The shapes in `tests/fixtures/paddle/` are those of the `paddlelite` 2.14rc0 wheel, but for the
//! lines that start with `source`. Those, and the figures in this file, are worked out from the
//! formulas in Paddle Lite's source, unless a test says otherwise.

mod case;

use self::case::{Case, chain};

use crate::LoadedModel;
use crate::inspect::cost::Cost;
use crate::ir::{Size, Type};

fn result_type(model: &LoadedModel, position: usize) -> Type {
    let mut values = model.main_graph().nodes().flat_map(|node| node.writes());
    let value = values.find(|value| value.name() == position.to_string());
    model.shapes().type_of(value.unwrap())
}

/// A type in the fixtures' notation, with a bare `?` for each size that is no number.
fn spelled(found: &Type) -> String {
    let Type::Tensor(tensor) = found else {
        return "unknown".into();
    };
    let dtype = tensor
        .dtype()
        .map(|dtype| dtype.to_string())
        .unwrap_or_default();
    let Some(shape) = tensor.shape() else {
        return dtype;
    };
    let size = |size: &Size| size.fixed().map_or("?".into(), |size| size.to_string());
    format!(
        "{dtype}[{}]",
        shape.iter().map(size).collect::<Vec<_>>().join(",")
    )
}

#[derive(Clone, Copy, PartialEq)]
enum Demand {
    Exact,
    NotWrong,
}

fn fits(found: &str, expected: &str, demand: Demand) -> bool {
    let Some((expected_dtype, expected)) = expected.trim_end_matches(']').split_once('[') else {
        return true;
    };
    let Some((dtype, found)) = found.trim_end_matches(']').split_once('[') else {
        return demand == Demand::NotWrong;
    };
    let size_fits = |(found, expected): (&str, &str)| match found {
        "?" => expected.ends_with('?') || demand == Demand::NotWrong,
        _ => found == expected,
    };
    (expected_dtype.is_empty() || dtype == expected_dtype)
        && found.split_terminator(',').count() == expected.split_terminator(',').count()
        && found.split(',').zip(expected.split(',')).all(size_fits)
}

fn assert_all_fit(cases: &[Case], demand: Demand) {
    let mut misfits = Vec::new();
    for case in cases {
        let model = case.model();
        for (position, output) in case.outputs.iter().enumerate() {
            let found = spelled(&result_type(&model, position));
            if !fits(&found, &output.expected, demand) {
                misfits.push(format!("{} is {found} in {}", output.port, case.line));
            }
        }
    }
    assert!(misfits.is_empty(), "{misfits:#?}");
}

#[test]
fn shapes_are_those_of_paddle_lite() {
    assert_all_fit(&Case::all(), Demand::Exact);
}

#[test]
fn free_input_sizes_never_give_a_wrong_number() {
    let mut cases = Case::all();
    let inputs = cases.iter_mut().flat_map(|case| &mut case.inputs);
    for input in inputs.filter(|input| input.constant.is_none()) {
        input.sizes.fill(-1);
    }
    assert_all_fit(&cases, Demand::NotWrong);
}

/// Both releases' wheels were asked.
#[test]
fn the_release_decides_whether_a_reduction_gives_a_scalar() {
    let mean = [Case::parse("infer mean X=float32[2,3] | > Out=-")];
    for (converter, expected) in [("v2.12", "float32[1]"), ("v2.14-rc", "float32[]")] {
        assert_eq!(spelled(&result_type(&chain(&mean, converter), 0)), expected);
    }
}

#[test]
fn sizes_and_arrays_pass_from_op_to_op() {
    let write = "write_to_array X=float32[2,3] I=int64[1] | > Out=-";
    let fill = "fill_constant ShapeTensor=int32[2] | dtype=5 > Out=-";
    let chains: [(&[&str], &str); 6] = [
        (
            &[
                "assign_value | shape=[2] dtype=2 int32_values=[4,5] > Out=-",
                fill,
            ],
            "float32[4,5]",
        ),
        (
            &[
                "shape Input=float32[2,3,4] | > Out=-",
                "gather X=int32[3] Index=int32[2]{2,0} | > Out=-",
                fill,
            ],
            "float32[4,2]",
        ),
        (
            &["stack X=int32[]{6} X=int32[]{7} | axis=0 > Y=-", fill],
            "float32[6,7]",
        ),
        (
            &[write, "lod_array_length X=float32[] | > Out=-"],
            "int64[1]",
        ),
        (
            &[write, "tensor_array_to_tensor X=float32[] | axis=1 > Out=-"],
            "float32[2,?]",
        ),
        (
            &[
                write,
                "tensor_array_to_tensor X=float32[] | axis=1 use_stack=true > Out=-",
            ],
            "float32[2,?,3]",
        ),
    ];
    for (lines, expected) in chains {
        let parse = |line| Case::parse(&format!("source {line}"));
        let cases: Vec<_> = lines.iter().map(parse).collect();
        let found = spelled(&result_type(&chain(&cases, "v2.12"), 0));
        assert_eq!(found, expected, "{lines:?}");
    }
}

/// Each figure is for the op's first case.
#[test]
fn products_are_counted_or_said_to_be_uncounted() {
    let figures = [
        ("conv3d", Some(4 * 3 * 5 * 4 * 81)),
        ("deformable_conv", Some(4 * 4 * 3 * 27)),
        ("depthwise_conv2d_transpose", Some(3 * 5 * 4 * 9)),
        ("matmul", Some(3 * 4)),
        ("bmm", Some(2 * 3 * 5 * 4)),
        ("gru", Some(5 * 4 * 12)),
        ("gru_unit", Some(5 * 4 * 12)),
        ("lstm", Some(5 * 4 * 16)),
        ("sequence_conv", Some(5 * 9 * 4)),
        ("search_fc", Some(5 * 3 * 4)),
        ("search_grnn", Some(5 * 3 * 4 * (2 + 4))),
        (
            "fused_attention",
            Some(10 * 8 * 24 + 2 * (2 * 2 * 5 * 5 * 4)),
        ),
        ("correlation", Some(25 * 4 * 3 * 27)),
        ("cos_sim", Some(4 * 3)),
        ("affine_grid", Some(2 * 5 * 7 * 2 * 3)),
        ("pad2d", Some(0)),
        ("inverse", None),
        ("match_matrix_tensor", None),
        ("search_aligned_mat_mul", None),
        ("sparse_conv2d", None),
        ("var_conv_2d", None),
        ("__xpu__multihead_self_attn", None),
    ];
    let cases = Case::all();
    for (op, expected) in figures {
        let model = cases.iter().find(|case| case.op == op).unwrap().model();
        let cost = Cost::new(&model, model.shapes());
        let counted = if cost.uncounted.is_empty() {
            cost.total_macs().counted.constant()
        } else {
            None
        };
        assert_eq!(counted, expected, "{op}");
    }
}

const ODD_NUMBERS: [i64; 8] = [0, 1, -1, -2, 7, 1 << 40, i64::MAX, i64::MIN];

fn spoil(case: &mut Case, rng: &mut fastrand::Rng) {
    let number = ODD_NUMBERS[rng.usize(..ODD_NUMBERS.len())];
    let length = rng.usize(..7);
    let input = rng.usize(..case.inputs.len().max(1));
    let attribute = rng.usize(..case.attributes.len().max(1));
    match (
        rng.u8(..8),
        case.inputs.get_mut(input),
        case.attributes.get_mut(attribute),
    ) {
        (0, Some(_), _) => drop(case.inputs.remove(input)),
        (1, _, Some(_)) => drop(case.attributes.remove(attribute)),
        (2, ..) => drop(case.outputs.pop()),
        (3 | 4, Some(input), _) => match &mut input.constant {
            Some(elements) => elements.fill(number as f64),
            None => input.sizes.resize(length, number),
        },
        (_, _, Some(attribute)) => {
            attribute.int64_value = number;
            attribute.float_value = number as f32;
            attribute.flag ^= true;
            if let Some(list) = &mut attribute.int64s {
                list.truncate(length);
                list.insert(0, number);
                list.truncate(length);
            }
            if let Some(list) = &mut attribute.floats {
                list.resize(length, number as f32);
            }
        }
        _ => {}
    }
}

#[test]
fn odd_attributes_ports_and_ranks_cause_no_panic() {
    let mut rng = fastrand::Rng::with_seed(29);
    let rounds = std::env::var("ONNXTUI_DAMAGE_ROUNDS").map_or(30, |text| text.parse().unwrap());
    for case in Case::all() {
        for _ in 0..rounds {
            let mut spoilt = case.clone();
            for _ in 0..rng.usize(1..4) {
                spoil(&mut spoilt, &mut rng);
            }
            let model = spoilt.model();
            Cost::new(&model, model.shapes());
        }
    }
}

#[test]
fn no_op_has_two_rules() {
    let mut seen = std::collections::HashSet::new();
    for name in super::OPS.iter().flat_map(|(names, ..)| names.split(' ')) {
        assert!(seen.insert(name), "{name}");
    }
}
