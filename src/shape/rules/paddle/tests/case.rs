//! Reads a line of the fixtures, and makes a model of it.

use crate::formats::flat::paddle::*;
use crate::tests::flatbuffers::serialised;
use crate::{LoadedModel, Loader};

#[derive(Clone, Debug)]
pub struct Input {
    pub port: String,
    pub dtype: String,
    pub sizes: Vec<i64>,
    pub constant: Option<Vec<f64>>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub port: String,
    pub expected: String,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub line: String,
    pub op: String,
    pub inputs: Vec<Input>,
    pub attributes: Vec<Attr>,
    pub outputs: Vec<Output>,
}

fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_whitespace()
        .map(|word| word.split_once('=').unwrap())
}

fn between(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

fn items<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> Vec<T> {
    text.split_terminator(',')
        .map(|item| item.parse().unwrap())
        .collect()
}

fn input(port: &str, text: &str) -> Option<Input> {
    Some(Input {
        port: port.into(),
        dtype: text.split_once('[')?.0.into(),
        sizes: items(between(text, '[', ']')?),
        constant: between(text, '{', '}').map(items),
    })
}

fn attribute(name: &str, text: &str) -> Attr {
    let mut attribute = Attr {
        name: Some(name.into()),
        ..Attr::default()
    };
    let list = between(text, '[', ']');
    if let Some(list) = list
        && text.contains(['.', 'f'])
    {
        attribute.kind = 4;
        attribute.floats = Some(items(list));
    } else if let Some(list) = list {
        attribute.kind = 11;
        attribute.int64s = Some(items(list));
    } else if let Ok(flag) = text.parse() {
        attribute.kind = 6;
        attribute.flag = flag;
    } else if let Ok(number) = text.trim_end_matches('L').parse() {
        attribute.kind = 9;
        attribute.int64_value = number;
    } else if let Ok(number) = text.parse() {
        attribute.kind = 1;
        attribute.float_value = number;
    } else {
        attribute.kind = 2;
        attribute.text = Some(text.into());
    }
    attribute
}

fn port(name: &str, variable: &str) -> Port {
    Port {
        parameter: Some(name.into()),
        arguments: Some(vec![variable.into()]),
    }
}

impl Input {
    fn type_code(&self) -> i32 {
        match self.dtype.as_str() {
            "bool" => 0,
            "int32" => 2,
            "int64" => 3,
            "float32" => 5,
            "int8" => 21,
            other => panic!("{other} has no code here"),
        }
    }

    fn declaration(&self, name: &str) -> Var {
        let tensor = TensorInfo {
            element: self.type_code(),
            dims: Some(self.sizes.clone()),
        };
        let dense = LeveledTensor {
            tensor: Some(tensor.into()),
        };
        let info = VarInfo {
            kind: 7,
            rows: None,
            dense: Some(dense.into()),
        };
        Var {
            name: Some(name.into()),
            info: Some(info.into()),
        }
    }

    fn weight(&self, name: &str, elements: &[f64]) -> Param {
        let bytes = |&element: &f64| match self.dtype.as_str() {
            "int32" => (element as i32).to_le_bytes().to_vec(),
            "int64" => (element as i64).to_le_bytes().to_vec(),
            _ => (element as f32).to_le_bytes().to_vec(),
        };
        let tensor = ParamTensor {
            dims: Some(self.sizes.clone()),
            element: self.type_code(),
            data: Some(elements.iter().flat_map(bytes).collect()),
            ..ParamTensor::default()
        };
        Param {
            name: Some(name.into()),
            payload_tag: 1,
            payload: Some(tensor.into()),
            version: None,
        }
    }
}

impl Case {
    pub fn parse(line: &str) -> Self {
        let (question, results) = line.split_once(" > ").unwrap();
        let (operands, attributes) = question.split_once('|').unwrap();
        let (_oracle, operands) = operands.split_once(' ').unwrap();
        let (op, operands) = operands.split_once(' ').unwrap();
        let output = |(port, expected): (&str, &str)| Output {
            port: port.into(),
            expected: expected.into(),
        };
        Self {
            line: line.into(),
            op: op.into(),
            inputs: pairs(operands)
                .filter_map(|(port, text)| input(port, text))
                .collect(),
            attributes: pairs(attributes)
                .map(|(name, text)| attribute(name, text))
                .collect(),
            outputs: pairs(results).map(output).collect(),
        }
    }

    pub fn all() -> Vec<Self> {
        let files = std::fs::read_dir("tests/fixtures/paddle").unwrap();
        let mut paths: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
        paths.sort();
        let texts = paths
            .iter()
            .map(|path| std::fs::read_to_string(path).unwrap());
        texts.collect::<String>().lines().map(Self::parse).collect()
    }

    pub fn model(&self) -> LoadedModel {
        chain(std::slice::from_ref(self), "v2.14-rc")
    }
}

/// A model of these ops. Each but the first takes the first result of the one before at its first
/// port. The results of the last are named by their positions.
pub fn chain(cases: &[Case], converter: &str) -> LoadedModel {
    let mut ops = Vec::new();
    let mut vars = Vec::new();
    let mut weights = Vec::new();
    for (step, case) in cases.iter().enumerate() {
        let result = |step: usize, position: usize| {
            if step + 1 == cases.len() {
                position.to_string()
            } else {
                format!("result{step}_{position}")
            }
        };
        let mut inputs = Vec::new();
        for (position, input) in case.inputs.iter().enumerate() {
            let mut name = format!("input{step}_{position}");
            if step > 0 && position == 0 {
                name = result(step - 1, 0);
            } else if let Some(elements) = &input.constant {
                weights.push(input.weight(&name, elements));
            } else {
                vars.push(input.declaration(&name));
                ops.push(Op {
                    kind: Some("feed".into()),
                    outputs: Some(vec![port("Out", &name)]),
                    ..Op::default()
                });
            }
            inputs.push(port(&input.port, &name));
        }
        inputs.sort_by_key(|port| port.parameter.clone());
        let outputs = case.outputs.iter().enumerate();
        let outputs = outputs.map(|(position, output)| port(&output.port, &result(step, position)));
        ops.push(Op {
            kind: Some(case.op.clone()),
            inputs: Some(inputs),
            outputs: Some(outputs.collect()),
            attrs: Some(case.attributes.clone()),
        });
    }
    let block = Block {
        ops: Some(ops),
        vars: Some(vars),
        ..Block::default()
    };
    let program = serialised(Program {
        blocks: Some(vec![block]),
    });
    let weights = serialised(ParamList {
        params: Some(weights),
    });
    let header = format!("\x01\0{converter:\0<16}");
    let length = (program.len() as u64).to_le_bytes();
    let bytes = [header.as_bytes(), &length, &program, &weights].concat();
    Loader::new().load_bytes(bytes).unwrap()
}
