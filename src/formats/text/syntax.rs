//! Models, graphs, functions, nodes and attributes in ONNX's text syntax.

use prost::Message;

use super::scanner::Scanner;
use super::values::{self, is_type_name};
use crate::base::error::Result;
use crate::base::wire::Fields;
use crate::formats::MAX_SUBGRAPH_DEPTH;
use crate::formats::onnx::numbers::{attribute, function, graph, model, node, value_info};
use crate::formats::onnx::proto;

/// The keys of a header, each with the number of its field.
type Header = [(&'static str, u32)];

const MODEL_HEADER: &Header = &[
    ("ir_version", 1),
    ("producer_name", 2),
    ("producer_version", 3),
    ("domain", 4),
    ("model_version", 5),
    ("doc_string", 6),
    ("opset_import", model::OPSET),
    ("metadata_props", 14),
];
const FUNCTION_HEADER: &Header = &[
    ("doc_string", 8),
    ("opset_import", function::OPSET),
    ("domain", 10),
    ("overload", 13),
];

/// In the order of `attribute::OF_KIND`.
const KINDS: [&str; 14] = [
    "float",
    "int",
    "string",
    "tensor",
    "graph",
    "floats",
    "ints",
    "strings",
    "tensors",
    "graphs",
    "sparse_tensor",
    "sparse_tensors",
    "type_proto",
    "type_protos",
];

pub fn model(text: &[u8]) -> Result<Vec<u8>> {
    let s = &mut Scanner::new(text);
    let mut fields = header(s, MODEL_HEADER)?;
    fields.put(model::GRAPH, graph(s, 0)?);
    while s.peek().is_some() {
        fields.put(model::FUNCTION, function(s)?);
    }
    Ok(fields.into_bytes())
}

fn header(s: &mut Scanner<'_>, keys: &Header) -> Result<Fields> {
    let mut fields = Fields::default();
    optional_list(s, |s| {
        let start = *s;
        let word = s.word();
        let known = keys.iter().find(|&&(key, _)| Some(key) == word);
        let &(key, number) = known.ok_or_else(|| start.expected("a key such as opset_import"))?;
        s.expect(":")?;
        match key {
            "opset_import" => opsets(s, number, &mut fields)?,
            "metadata_props" => values::entries(s, number, &mut fields)?,
            "ir_version" | "model_version" => fields.int(number, s.number()?),
            _ => fields.put(number, s.string()?),
        }
        Ok(())
    })?;
    Ok(fields)
}

/// A list in angle brackets.
fn optional_list<'t>(
    s: &mut Scanner<'t>,
    item: impl FnMut(&mut Scanner<'t>) -> Result<()>,
) -> Result<()> {
    if s.eat("<") {
        s.list(">", item)
    } else {
        Ok(())
    }
}

fn parameters<'t>(
    s: &mut Scanner<'t>,
    item: impl FnMut(&mut Scanner<'t>) -> Result<()>,
) -> Result<()> {
    s.expect("(")?;
    s.list(")", item)
}

fn opsets(s: &mut Scanner<'_>, number: u32, into: &mut Fields) -> Result<()> {
    s.expect("[")?;
    s.list("]", |s| {
        let domain = Some(s.string()?);
        s.expect(":")?;
        let version = Some(s.number()?);
        into.put(number, proto::Opset { domain, version }.encode_to_vec());
        Ok(())
    })
}

/// A name, which may have a type before it and elements after it.
struct Declaration {
    name: Vec<u8>,
    declared: Option<proto::Type>,
    tensor: Option<Fields>,
}

impl Declaration {
    fn read(s: &mut Scanner<'_>) -> Result<Self> {
        let mut ahead = *s;
        let has_type = ahead.word().is_some_and(is_type_name)
            && !matches!(ahead.peek(), Some(b',' | b')' | b'>'));
        let declared = has_type.then(|| values::r#type(s)).transpose()?;
        let name = s.name()?;
        let tensor = match &declared {
            Some(declared) if s.eat("=") => Some(values::tensor(s, declared, &name)?),
            _ => None,
        };
        Ok(Self {
            name,
            declared,
            tensor,
        })
    }

    fn info(&self) -> Fields {
        let mut fields = Fields::of(value_info::NAME, &self.name);
        if let Some(declared) = &self.declared {
            fields.put(value_info::TYPE, declared.encode_to_vec());
        }
        fields
    }
}

/// Reads one declaration into the list `number`. A weight is listed only if it is an input.
fn declare(s: &mut Scanner<'_>, number: u32, into: &mut Fields) -> Result<()> {
    let declaration = Declaration::read(s)?;
    if declaration.tensor.is_none() || number == graph::INPUT {
        into.put(number, declaration.info());
    }
    if let Some(tensor) = declaration.tensor {
        into.put(graph::INITIALIZER, tensor);
    }
    Ok(())
}

fn graph(s: &mut Scanner<'_>, depth: usize) -> Result<Fields> {
    if depth > MAX_SUBGRAPH_DEPTH {
        return Err(s.too_deep(MAX_SUBGRAPH_DEPTH));
    }
    let mut fields = Fields::of(graph::NAME, s.name()?);
    parameters(s, |s| declare(s, graph::INPUT, &mut fields))?;
    optional_list(s, |s| declare(s, graph::VALUE_INFO, &mut fields))?;
    s.expect("=>")?;
    parameters(s, |s| declare(s, graph::OUTPUT, &mut fields))?;
    optional_list(s, |s| declare(s, graph::VALUE_INFO, &mut fields))?;
    body(s, graph::NODE, depth, &mut fields)?;
    Ok(fields)
}

fn function(s: &mut Scanner<'_>) -> Result<Fields> {
    let mut fields = header(s, FUNCTION_HEADER)?;
    fields.put(function::NAME, s.name()?);
    optional_list(s, |s| {
        let mut ahead = *s;
        ahead.name()?;
        match ahead.peek() {
            Some(b':' | b'=') => fields.put(function::DEFAULT, attribute(s, 0)?),
            _ => fields.put(function::PARAMETER, s.name()?),
        }
        Ok(())
    })?;
    let mut port = |s: &mut Scanner<'_>, number| {
        let declaration = Declaration::read(s)?;
        fields.put(number, &declaration.name);
        if declaration.declared.is_some() {
            fields.put(function::VALUE_INFO, declaration.info());
        }
        Ok(())
    };
    parameters(s, |s| port(s, function::INPUT))?;
    s.expect("=>")?;
    parameters(s, |s| port(s, function::OUTPUT))?;
    optional_list(s, |s| {
        Declaration::read(s).map(|declaration| fields.put(function::VALUE_INFO, declaration.info()))
    })?;
    body(s, function::NODE, 0, &mut fields)?;
    Ok(fields)
}

fn body(s: &mut Scanner<'_>, number: u32, depth: usize, into: &mut Fields) -> Result<()> {
    s.expect("{")?;
    while !s.eat("}") {
        into.put(number, node(s, depth)?);
    }
    Ok(())
}

/// The parts of the domain and then the operator, each bare or quoted, between dots.
fn operator(s: &mut Scanner<'_>) -> Result<Vec<Vec<u8>>> {
    let mut parts = Vec::new();
    loop {
        if s.peek() == Some(b'"') {
            parts.push(s.string()?);
        } else {
            let start = *s;
            let word = s.word().ok_or_else(|| start.expected("an operator"))?;
            parts.extend(word.split_terminator('.').map(Vec::from));
            if word.ends_with('.') {
                continue;
            }
        }
        if !s.eat(".") {
            return Ok(parts);
        }
    }
}

/// `[name] y, z = domain.Op:overload <attributes> (a, b)`. The attributes may also come last.
fn node(s: &mut Scanner<'_>, depth: usize) -> Result<Fields> {
    let mut fields = Fields::default();
    if s.eat("[") {
        fields.put(node::NAME, s.name()?);
        s.expect("]")?;
    }
    s.list("=", |s| s.name().map(|name| fields.put(node::OUTPUT, name)))?;
    let mut parts = operator(s)?;
    fields.put(node::OP_TYPE, parts.pop().unwrap_or_default());
    fields.put(node::DOMAIN, parts.join(&b'.'));
    if s.eat(":") {
        fields.put(node::OVERLOAD, s.name()?);
    }
    optional_list(s, |s| {
        attribute(s, depth).map(|read| fields.put(node::ATTRIBUTE, read))
    })?;
    parameters(s, |s| s.name().map(|name| fields.put(node::INPUT, name)))?;
    optional_list(s, |s| {
        attribute(s, depth).map(|read| fields.put(node::ATTRIBUTE, read))
    })?;
    Ok(fields)
}

/// The kind of the value that comes next, for an attribute that does not state it.
fn apparent_kind(mut s: Scanner<'_>) -> String {
    let plural = if s.eat("[") { "s" } else { "" };
    let kind = match s.word() {
        None => "string",
        Some(word) if word.parse::<i64>().is_ok() => "int",
        Some(word) if word.parse::<f32>().is_ok() => "float",
        Some(word) if is_type_name(word) => "tensor",
        Some(_) => "graph",
    };
    format!("{kind}{plural}")
}

/// `name: kind = value`.
fn attribute(s: &mut Scanner<'_>, depth: usize) -> Result<Fields> {
    let mut fields = Fields::of(attribute::NAME, s.name()?);
    let start = *s;
    let stated = s.eat(":").then(|| s.word()).flatten();
    s.expect("=")?;
    let is_reference = s.eat("@");
    if is_reference {
        fields.put(attribute::REFERENCE, s.name()?);
        if stated.is_none() {
            return Ok(fields);
        }
    }
    let kind = stated.map_or_else(|| apparent_kind(*s), str::to_owned);
    let index = KINDS
        .iter()
        .position(|&known| known == kind)
        .ok_or_else(|| start.expected("a kind of attribute"))?;
    fields.int(attribute::KIND, index as i64 + 1);

    let number = attribute::OF_KIND[index];
    // The printer writes nothing for a sparse tensor.
    if is_reference || matches!(s.peek(), Some(b',' | b'>')) {
        return Ok(fields);
    }
    if s.eat("[") {
        s.list("]", |s| item(s, number, depth, &mut fields))?;
    } else {
        item(s, number, depth, &mut fields)?;
    }
    Ok(fields)
}

fn item(s: &mut Scanner<'_>, number: u32, depth: usize, into: &mut Fields) -> Result<()> {
    match number {
        attribute::FLOAT | attribute::FLOATS => into.float(number, s.number()?),
        attribute::INT | attribute::INTS => into.int(number, s.number()?),
        attribute::STRING | attribute::STRINGS => into.put(number, s.string()?),
        attribute::GRAPH | attribute::GRAPHS => into.put(number, graph(s, depth + 1)?),
        attribute::TYPE | attribute::TYPES => into.put(number, values::r#type(s)?.encode_to_vec()),
        attribute::TENSOR | attribute::TENSORS => {
            let declared = values::r#type(s)?;
            let name = if s.peek() == Some(b'.') {
                Vec::new()
            } else {
                s.name()?
            };
            s.eat("=");
            into.put(number, values::tensor(s, &declared, &name)?);
        }
        _ => return Err(s.expected("no value, since the syntax has none for a sparse tensor")),
    }
    Ok(())
}
