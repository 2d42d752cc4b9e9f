//! The table of edits as options of `onnxtui save`, from which its help and the manual follow.

use super::{Edit, Kind, ModelEdit, NodeEdit, PortEdit, ValueEdit, literal};
use crate::base::error::{Error, Result};
use crate::ir::{DType, GraphId, NodeId};
use crate::shape::Overrides;
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub struct EditOption {
    pub name: &'static str,
    pub values: &'static [&'static str],
    pub help: &'static str,
    #[cfg_attr(not(test), allow(dead_code, reason = "only the manual has it"))]
    manual: &'static str,
    pub parse: Parse,
}

/// What the option's first value names. A node's and a value's edit get the other values too.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub enum Parse {
    Node(fn(NodeId, &[String]) -> Edit),
    Value(fn(GraphId, &str, &[String]) -> Edit),
    Port(fn(&str) -> Result<Edit>),
    Model(fn(&Overrides, &[String]) -> Result<Edit>),
}
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub const OPTIONS: &[EditOption] = &[
    EditOption {
        name: "set-op",
        values: &["NODE", "OP"],
        help: "Make a node another operator, such as Gelu or com.microsoft.Gelu",
        manual: "`Tanh` or `com.microsoft.Gelu`. It must exist in the model's opset. A new domain is imported, \
                 and attributes that the operator lacks are removed, with a note",
        parse: Parse::Node(|node, given| Edit::op_type(node, &given[0])),
    },
    EditOption {
        name: "set-input",
        values: &["NODE", "PORT", "VALUE"],
        help: "Make a node read VALUE at PORT, a position or a name; \"\" skips it",
        manual: "PORT is a position from 0, or a name such as `shape`. `\"\"` skips the input. A cycle is \
                 refused, and the nodes are sorted if need be",
        parse: Parse::Node(|node, given| Edit::input(node, &given[0], &given[1])),
    },
    EditOption {
        name: "rename",
        values: &["VALUE", "NAME"],
        help: "Rename a value everywhere",
        manual: "A node's output, an input or a weight, wherever it is read, declared or named, as in a sharding \
                 specification",
        parse: Parse::Value(|graph, name, given| Edit::rename(graph, name, &given[0])),
    },
    EditOption {
        name: "set-attr",
        values: &["NODE", "NAME", "TEXT"],
        help: "Set or add an attribute, as in 1, 0.5, linear or [0,2,1]",
        manual: "`1`, `0.5`, `linear`, `[0,2,1]`, or `float16` or `FLOAT16` for an element type. The operator \
                 decides the kind",
        parse: Parse::Node(|node, given| Edit::attribute(node, &given[0], &given[1])),
    },
    EditOption {
        name: "remove-attr",
        values: &["NODE", "NAME"],
        help: "Remove an attribute",
        manual: "The operator then takes its default",
        parse: Parse::Node(|node, given| Edit::remove_attribute(node, &given[0])),
    },
    EditOption {
        name: "set-const",
        values: &["VALUE", "TEXT"],
        help: "Replace the elements of an initializer or a Constant, as in [0,0,12,32]",
        manual: "An initializer or a Constant, for all its readers. The element type stays. A flat list that \
                 fills the old shape keeps it, and any other list brings its own",
        parse: Parse::Value(|graph, name, given| Edit::constant(graph, name, &given[0])),
    },
    EditOption {
        name: "remove",
        values: &["NODE"],
        help: "Remove a node; its readers read its first input instead",
        manual: "Its readers read its first input instead. An output keeps its name. A node whose second result \
                 is read cannot be removed",
        parse: Parse::Node(|node, _| Edit::remove(node)),
    },
    EditOption {
        name: "add-output",
        values: &["VALUE"],
        help: "Return this value too",
        manual: "A value of the main graph becomes the last output, with its inferred type",
        parse: Parse::Port(|name| Ok(Edit::add_output(name))),
    },
    EditOption {
        name: "remove-output",
        values: &["NAME"],
        help: "Stop returning an output",
        manual: "The nodes behind it stay until `--prune`",
        parse: Parse::Port(|name| Ok(Edit::remove_output(name))),
    },
    EditOption {
        name: "input-type",
        values: &["NAME=TYPE"],
        help: "Take an input in another element type, as in input_ids=int32",
        manual: "The port keeps its name and place, and one Cast keeps the old type inside",
        parse: Parse::Port(|text| typed(text).map(|(name, to)| Edit::input_type(name, to))),
    },
    EditOption {
        name: "output-type",
        values: &["NAME=TYPE"],
        help: "Return an output in another element type",
        manual: "As `--input-type`",
        parse: Parse::Port(|text| typed(text).map(|(name, to)| Edit::output_type(name, to))),
    },
    EditOption {
        name: "bind",
        values: &["INPUT=LITERAL"],
        help: "Turn an input into a constant, as in use_cache=true or scale=[0.5,2]",
        manual: "The input becomes a constant, such as `true` or `[1,2]`, which must fit its shape",
        parse: Parse::Port(binding),
    },
    EditOption {
        name: "prune",
        values: &[],
        help: "Drop the nodes and weights that no output needs",
        manual: "Drops the nodes, weights and functions that no output needs. Inputs stay",
        parse: Parse::Model(|_, _| Ok(Edit::prune())),
    },
    EditOption {
        name: "simplify",
        values: &[],
        help: "Do what the command simplify does",
        manual: "[Simplifies](simplify.md) the model as it is by then",
        parse: Parse::Model(|overrides, _| Ok(Edit::simplify(overrides.clone()))),
    },
    EditOption {
        name: "opset",
        values: &["N"],
        help: "Convert the model to another opset, from 11 on",
        manual: "[Converts](retargeting.md) every node. Going down also lowers the IR version",
        parse: Parse::Model(|_, given| version(&given[0]).map(Edit::opset)),
    },
    EditOption {
        name: "ir-version",
        values: &["N"],
        help: "Give the file another IR version, from 4 on",
        manual: "Inlines the functions that the version lacks, and refuses its missing types",
        parse: Parse::Model(|_, given| version(&given[0]).map(Edit::ir_version)),
    },
    EditOption {
        name: "for",
        values: &["TARGET"],
        help: "Convert the model to what a release loads, as in onnxruntime-cpu@1.17",
        manual: "Picks the opset and the IR version, and changes no more than it must",
        parse: Parse::Model(|_, given| given[0].parse().map(Edit::for_target)),
    },
    EditOption {
        name: "free-batch",
        values: &["NAME"],
        help: "Make a model that was exported for one batch take any, under this name",
        manual: "Follows the batch through the graph, and rewrites what pins it",
        parse: Parse::Model(|overrides, given| Ok(Edit::free_batch(given[0].trim(), overrides))),
    },
];

pub fn version(text: &str) -> Result<i64> {
    let number = text.trim().parse();
    number.map_err(|_| Error::input(format!("expected a version such as 13, not \"{text}\"")))
}

fn typed(text: &str) -> Result<(&str, DType)> {
    let parts = text.rsplit_once('=');
    let (name, dtype) =
        parts.ok_or_else(|| Error::input("expected a name, then = and an element type"))?;
    Ok((name, literal::dtype(dtype).map_err(|error| error.at(name))?))
}
fn binding(text: &str) -> Result<Edit> {
    let parts = text.split_once('=');
    let (name, text) =
        parts.ok_or_else(|| Error::input("expected an input, then = and a literal"))?;
    Ok(Edit::bind(name, text))
}

impl Edit {
    /// The option that makes it, with its values. `subject` names its node, value or port.
    pub(super) fn words(&self, subject: &str) -> Vec<String> {
        let words = |all: &[&str]| all.iter().map(|&word| word.into()).collect();
        let assigned = |option, value: &str| words(&[option, &format!("{subject}={value}")]);
        match &self.0 {
            Kind::Node(_, edit) => match edit {
                NodeEdit::OpType(op_type) => words(&["--set-op", subject, op_type]),
                NodeEdit::Input { port, value } => words(&["--set-input", subject, port, value]),
                NodeEdit::Attribute { name, text } => words(&["--set-attr", subject, name, text]),
                NodeEdit::RemoveAttribute(name) => words(&["--remove-attr", subject, name]),
                NodeEdit::Remove => words(&["--remove", subject]),
            },
            Kind::Value(_, _, ValueEdit::Rename(new)) => words(&["--rename", subject, new]),
            Kind::Value(_, _, ValueEdit::Constant(text)) => words(&["--set-const", subject, text]),
            Kind::Port(_, edit) => match edit {
                PortEdit::AddOutput => words(&["--add-output", subject]),
                PortEdit::RemoveOutput => words(&["--remove-output", subject]),
                PortEdit::InputType(dtype) => assigned("--input-type", dtype.name()),
                PortEdit::OutputType(dtype) => assigned("--output-type", dtype.name()),
                PortEdit::Bind(text) => assigned("--bind", text),
            },
            Kind::Model(ModelEdit::Prune) => words(&["--prune"]),
            Kind::Model(ModelEdit::Opset(version)) => words(&["--opset", &version.to_string()]),
            Kind::Model(ModelEdit::IrVersion(version)) => {
                words(&["--ir-version", &version.to_string()])
            }
            Kind::Model(ModelEdit::Target(target)) => words(&["--for", target.name()]),
            Kind::Model(ModelEdit::FreeBatch(name, _)) => words(&["--free-batch", name]),
            Kind::Model(ModelEdit::Simplify(overrides)) => {
                [overrides.words(), words(&["--simplify"])].concat()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_option_is_spelled_as_it_is_parsed_and_is_in_the_manual() {
        let rows = OPTIONS.iter().map(|option| {
            let given = option.values.iter().map(|&value| match value {
                "N" => "13".into(),
                "TARGET" => "onnxruntime-cpu@1.17".into(),
                _ => value.replace("TYPE", "int8"),
            });
            let given: Vec<_> = given.collect();
            let edit = match option.parse {
                Parse::Node(parse) => parse(NodeId(0), &given[1..]),
                Parse::Value(parse) => parse(GraphId(0), &given[0], &given[1..]),
                Parse::Port(parse) => parse(&given[0]).unwrap(),
                Parse::Model(parse) => parse(&Overrides::new(), &given).unwrap(),
            };
            let name = format!("--{}", option.name);
            let words = edit.words(
                given
                    .first()
                    .map_or("", |first| first.split('=').next().unwrap()),
            );
            assert_eq!(words.split_first(), Some((&name, &given[..])));
            let usage = [&[&*name], option.values].concat().join(" ");
            [format!("`{usage}`"), option.manual.into()]
        });
        crate::tests::manual::assert_table("docs/writing.md", ["Edit", "Notes"], rows);
    }
}
