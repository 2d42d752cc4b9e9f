//! Writes ONNX messages field by field, so that tests can also write what no exporter would.

use onnxtui::{LoadedModel, Loader};

#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    pub fn int(self, field: u64, value: i64) -> Self {
        self.varint(field << 3).varint(value as u64)
    }

    pub fn float(self, field: u64, value: f32) -> Self {
        let mut message = self.varint(field << 3 | 5);
        message.0.extend(value.to_le_bytes());
        message
    }

    pub fn ints(self, field: u64, values: &[i64]) -> Self {
        values
            .iter()
            .fold(self, |message, &value| message.int(field, value))
    }

    pub fn bytes(self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        let mut message = self
            .varint(field << 3 | 2)
            .varint(bytes.as_ref().len() as u64);
        message.0.extend(bytes.as_ref());
        message
    }

    pub fn each(self, field: u64, items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        items
            .into_iter()
            .fold(self, |message, item| message.bytes(field, item))
    }

    /// On a node.
    pub fn named(self, name: impl AsRef<[u8]>) -> Self {
        self.bytes(3, name)
    }

    /// On a node: an attribute, whose value is in `value`.
    pub fn with(self, name: &str, value: Self) -> Self {
        self.bytes(5, value.bytes(1, name))
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub fn new() -> Message {
    Message::default()
}

pub fn int(value: i64) -> Message {
    new().int(3, value).int(20, 2)
}

pub fn ints(values: &[i64]) -> Message {
    new().ints(8, values).int(20, 7)
}

pub fn floats(values: &[f32]) -> Message {
    new()
        .bytes(
            7,
            values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect::<Vec<_>>(),
        )
        .int(20, 6)
}

pub fn subgraph(graph: Message) -> Message {
    new().bytes(6, graph).int(20, 5)
}

/// `"Add a b > c"`, where `_` is a skipped slot and the operator may be `domain:Op`.
pub fn node(text: &str) -> Message {
    let (left, outputs) = text.split_once(" > ").unwrap();
    let names = |list: &str| {
        list.split_whitespace()
            .map(|name| {
                if name == "_" {
                    String::new()
                } else {
                    name.to_owned()
                }
            })
            .collect::<Vec<_>>()
    };
    let (op, inputs) = left.split_once(' ').unwrap_or((left, ""));
    let (domain, op) = op.split_once(':').unwrap_or(("", op));
    new()
        .each(1, names(inputs))
        .each(2, names(outputs))
        .bytes(4, op)
        .bytes(7, domain)
}

/// `"x=batch,3"` is a float tensor, and `"x"` has no type.
pub fn value(text: &str) -> Message {
    let Some((name, dims)) = text.split_once('=') else {
        return new().bytes(1, text);
    };
    let axis = |dim: &str| {
        dim.parse()
            .map_or_else(|_| new().bytes(2, dim), |size| new().int(1, size))
    };
    let shape = new().each(1, dims.split_terminator(',').map(axis));
    new()
        .bytes(1, name)
        .bytes(2, new().bytes(1, new().int(1, 1).bytes(2, shape)))
}

pub fn tensor(name: &str, data_type: i64, dims: &[i64]) -> Message {
    new().ints(1, dims).int(2, data_type).bytes(8, name)
}

pub fn vector(name: &str, values: &[i64]) -> Message {
    tensor(name, 7, &[values.len() as i64]).ints(7, values)
}

pub fn external(tensor: Message, location: &str) -> Message {
    tensor
        .bytes(13, new().bytes(1, "location").bytes(2, location))
        .int(14, 1)
}

pub fn graph(
    inputs: &[&str],
    nodes: impl IntoIterator<Item = Message>,
    outputs: &[&str],
) -> Message {
    new()
        .each(1, nodes)
        .each(11, inputs.iter().map(|text| value(text)))
        .each(12, outputs.iter().map(|text| value(text)))
}

pub fn model(graph: Message) -> Message {
    new()
        .int(1, 10)
        .bytes(7, graph)
        .bytes(8, new().int(2, 18))
        .bytes(8, new().bytes(1, "ai.onnx.ml").int(2, 3))
}

pub fn load(graph: Message) -> LoadedModel {
    Loader::new().load_bytes(model(graph).0).unwrap()
}

pub fn find<'m>(model: &'m LoadedModel, name: &str) -> onnxtui::Value<'m> {
    model.values().find(|value| value.name() == name).unwrap()
}
