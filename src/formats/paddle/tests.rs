use crate::formats::flat::paddle::*;
use crate::inspect::cost::Cost;
use crate::inspect::dequantise::Dequantiser;
use crate::tests::flatbuffers::{assert_weights_stay_on_disk, damage, large_weights, serialised};
use crate::{AttributeValue, LoadedModel, Loader, Overrides, Severity};

/// `"conv2d Input=x Filter=w Bias= > Output=y"`.
fn op(text: &str, attrs: Vec<Attr>) -> Op {
    let (left, outputs) = text.split_once(" > ").unwrap();
    let (kind, inputs) = left.split_once(' ').unwrap();
    let port = |(name, list): (&str, &str)| Port {
        parameter: Some(name.into()),
        arguments: Some(list.split_terminator(',').map(Into::into).collect()),
    };
    let ports = |text: &str| {
        Some(
            text.split(' ')
                .filter_map(|text| text.split_once('='))
                .map(port)
                .collect(),
        )
    };
    Op {
        kind: Some(kind.into()),
        inputs: ports(inputs),
        outputs: ports(outputs),
        attrs: Some(attrs),
    }
}

fn attribute(name: &str, kind: i32) -> Attr {
    Attr {
        name: Some(name.into()),
        kind,
        ..Attr::default()
    }
}

fn ints(name: &str, values: &[i32]) -> Attr {
    Attr {
        int32s: Some(values.into()),
        ..attribute(name, 3)
    }
}

fn variable(name: &str, dims: &[i64]) -> Var {
    let dense = LeveledTensor {
        tensor: Some(
            TensorInfo {
                element: 5,
                dims: Some(dims.into()),
            }
            .into(),
        ),
    };
    Var {
        name: Some(name.into()),
        info: Some(
            VarInfo {
                kind: 7,
                rows: None,
                dense: Some(dense.into()),
            }
            .into(),
        ),
    }
}

fn container(meta_version: u8, program: &[u8], weights: &[u8]) -> Vec<u8> {
    [
        &[meta_version, 0][..],
        b"v2.12\0garbage!!!",
        &(program.len() as u64).to_le_bytes(),
        program,
        weights,
    ]
    .concat()
}

fn network(meta_version: u8) -> Vec<u8> {
    network_with(meta_version, vec![0xfe; 18])
}

/// A quantised convolution, a pool and a loop, which all write the name `t`.
fn network_with(meta_version: u8, weights: Vec<u8>) -> Vec<u8> {
    let kernel = Attr {
        text: Some(b"conv2d/def/4/1/1".into()),
        ..attribute("__@kernel_type_attr@__", 2)
    };
    let scales = Attr {
        floats: Some(vec![0.5, 10.0]),
        ..attribute("w_quant_scale", 4)
    };
    let pooling = vec![
        ints("ksize", &[2, 2]),
        ints("strides", &[2, 2]),
        ints("paddings", &[0, 0]),
        attribute("ceil_mode", 6),
    ];
    let main = vec![
        op(
            "feed X=feed > Out=more",
            vec![Attr {
                int32_value: 1,
                ..attribute("col", 0)
            }],
        ),
        op("feed X=feed > Out=image", vec![attribute("col", 0)]),
        op(
            "conv2d Bias= Filter=w Input=image > Output=t",
            vec![
                kernel,
                ints("paddings", &[1, 1]),
                ints("strides", &[1, 1]),
                scales,
            ],
        ),
        op("pool2d X=t > Out=t", pooling),
        op(
            "while Condition=more X=t > Out=t",
            vec![Attr {
                int32_value: 1,
                ..attribute("sub_block", 0)
            }],
        ),
        op("fetch X=t > Out=fetch", vec![]),
    ];
    let vars = Some(vec![
        variable("image", &[1, 1, 8, 8]),
        variable("t", &[9, 9]),
    ]);
    let blocks = vec![
        Block {
            ops: Some(main),
            vars,
            ..Block::default()
        },
        Block {
            ops: Some(vec![op("relu X=t > Out=t", vec![])]),
            ..Block::default()
        },
    ];
    let tensor = ParamTensor {
        dims: Some(vec![2, 1, 3, 3]),
        element: 21,
        data: Some(weights),
        ..ParamTensor::default()
    };
    let weight = Param {
        name: Some("w".into()),
        payload_tag: 1,
        payload: Some(tensor.into()),
        version: None,
    };
    let weights = if meta_version == 1 {
        serialised(ParamList {
            params: Some(vec![weight]),
        })
    } else {
        let record = serialised(weight);
        [
            &[0, 0, 0, 0, 6, 0, 1, 0, 0, 0, 0, 0][..],
            &(record.len() as u32 + 4).to_le_bytes(),
            &[4, 0, 0, 0],
            &record,
        ]
        .concat()
    };
    container(
        meta_version,
        &serialised(Program {
            blocks: Some(blocks),
        }),
        &weights,
    )
}

fn output_types(model: &LoadedModel, overrides: Overrides) -> Vec<String> {
    let shapes = model.infer(&overrides).unwrap();
    model
        .main_graph()
        .walk()
        .nodes()
        .flat_map(|node| node.writes())
        .map(|value| shapes.type_of(value).to_string())
        .collect()
}

#[test]
fn both_flatbuffer_versions_load_with_edges_to_the_latest_writer() {
    for meta_version in [1, 2] {
        let model = Loader::new().load_bytes(network(meta_version)).unwrap();
        let graph = model.main_graph();
        assert_eq!(
            graph.inputs().map(|input| input.name()).collect::<Vec<_>>(),
            ["image", "more"]
        );
        let sources: Vec<_> = graph
            .walk()
            .nodes()
            .skip(1)
            .map(|node| {
                node.input("X")
                    .next()
                    .unwrap()
                    .producer()
                    .unwrap()
                    .0
                    .label()
            })
            .collect();
        assert_eq!(sources, ["conv2d", "pool2d", "pool2d"]);
        assert_eq!(
            graph
                .outputs()
                .next()
                .unwrap()
                .producer()
                .unwrap()
                .0
                .label(),
            "while"
        );
        assert_eq!(
            output_types(&model, Overrides::new()),
            ["f32 1x2x8x8", "f32 1x2x4x4", "f32 1x2x4x4", "f32 1x2x4x4"]
        );
        assert_eq!(
            output_types(
                &model,
                Overrides::new().shape("image", ["n", "1", "10", "6"])
            )[2],
            "f32 [n, 2, 5, 3]"
        );
        assert_eq!(
            Cost::new(&model, model.shapes()).total_macs().counted,
            2 * 8 * 8 * 9
        );
        assert!(
            crate::inspect::check::graph(&model, &Default::default())
                .iter()
                .all(|problem| problem.severity() == Severity::Note)
        );
    }
}

#[test]
fn ports_attributes_kernel_and_real_values() {
    let model = Loader::new().load_bytes(network(2)).unwrap();
    let [conv, pool] = [0, 1].map(|index| model.main_graph().nodes().nth(index).unwrap());
    assert_eq!(
        conv.input_names().collect::<Vec<_>>(),
        ["Input", "Filter", "Bias"]
    );
    assert_eq!(
        (conv.input("Bias").count(), conv.kernel()),
        (0, Some("target ARM, precision float32, layout NCHW"))
    );
    assert_eq!(
        pool.attribute("ceil_mode").unwrap().value(),
        AttributeValue::Bool(false)
    );
    let real = Dequantiser::of(conv.input("Filter").next().unwrap()).unwrap();
    assert_eq!([real.apply(8, -2.0), real.apply(9, -2.0)], [-1.0, -20.0]);
}

#[test]
fn a_cast_gives_the_type_that_it_names() {
    let to_int32 = Attr {
        int32_value: 2,
        ..attribute("out_dtype", 0)
    };
    let block = Block {
        ops: Some(vec![
            op("feed X=feed > Out=x", vec![attribute("col", 0)]),
            op("cast X=x > Out=y", vec![to_int32]),
        ]),
        vars: Some(vec![variable("x", &[3])]),
        ..Block::default()
    };
    let program = serialised(Program {
        blocks: Some(vec![block]),
    });
    let weights = serialised(ParamList {
        params: Some(Vec::new()),
    });
    let model = Loader::new()
        .load_bytes(container(1, &program, &weights))
        .unwrap();
    assert_eq!(output_types(&model, Overrides::new()), ["i32 [3]"]);
}

fn sequential() -> Vec<u8> {
    sequential_with(&[7, 8])
}

fn sequential_with(weights: &[u8]) -> Vec<u8> {
    let list =
        |items: &[Vec<u8>]| [(items.len() as u64).to_le_bytes().to_vec(), items.concat()].concat();
    let text = |text: &str| list(&text.bytes().map(|byte| vec![byte]).collect::<Vec<_>>());
    let port = |name: &str, argument: &str| list(&[[text(name), list(&[text(argument)])].concat()]);
    let op = |kind: &str, input: &str, output: &str| {
        [
            text(kind),
            port("X", input),
            port("Out", output),
            list(&[]),
            vec![0],
        ]
        .concat()
    };
    let block = [
        vec![0; 8],
        list(&[]),
        list(&[op("relu", "w", "y"), op("fetch", "y", "fetch")]),
        vec![0; 4],
    ]
    .concat();
    let weight = [
        text("w"),
        vec![0; 12],
        list(&[]),
        vec![0; 4],
        vec![9, 0, 0, 0],
        list(&[2_i64.to_le_bytes().to_vec()]),
        list(&weights.iter().map(|&byte| vec![byte]).collect::<Vec<_>>()),
    ]
    .concat();
    container(0, &[list(&[block]), vec![0; 8]].concat(), &list(&[weight]))
}

#[test]
fn the_sequential_version_loads() {
    let model = Loader::new().load_bytes(sequential()).unwrap();
    assert_eq!(output_types(&model, Overrides::new()), ["i8 [2]"]);
    assert_eq!(
        model.weights().next().unwrap().1.elements(0..2).unwrap(),
        [crate::Element::Int(7), crate::Element::Int(8)]
    );
}

#[test]
fn damage_gives_errors_and_no_panic() {
    for bytes in &[sequential(), network(1), network(2)] {
        damage(bytes);
    }
}

#[test]
fn opening_reads_no_weights_in_any_version() {
    for file in [
        sequential_with(&large_weights()),
        network_with(1, large_weights()),
        network_with(2, large_weights()),
    ] {
        assert_weights_stay_on_disk(file, super::weights::locate);
    }
}
