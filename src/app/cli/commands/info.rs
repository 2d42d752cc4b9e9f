//! `onnxtui info`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use hashbrown::HashMap;
use serde::Serialize;

use super::Run;
use crate::app::cli::args::ModelArgs;
use crate::app::cli::output;
use crate::app::cli::output::json::{self, Object, Port};
use crate::app::cli::output::table;
use crate::base::text::{byte_size, clip, grouped, join};
use crate::inspect::overview;
use crate::inspect::structure::{Group, Structure};
use crate::inspect::summary::{Totals, opsets_text};
use crate::ir::{Size, Type, Value};
use crate::loader::LoadedModel;

/// Inference on a larger model would keep the summary waiting.
const MAX_INFERRED_NODES: usize = 20_000;

/// Summarise a model, without reading its weights
#[derive(Args)]
pub struct Info {
    #[command(flatten)]
    pub(super) model: ModelArgs,
}

impl Run for Info {
    fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let model = self.model.load()?;
        if self.model.json {
            json(out, model)
        } else {
            text(out, model)
        }?;
        if !model.overrides().is_empty() {
            out.flush()?;
            output::say_shape_problems(model);
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Serialize)]
struct InfoJson<'m> {
    format: &'static str,
    total_nodes: usize,
    parameters: u64,
    bytes: u64,
    functions: usize,
    axes: Vec<&'m str>,
    inputs: Vec<Port<'m>>,
    outputs: Vec<Port<'m>>,
    operators: Object<String, usize>,
    opsets: Object<&'m str, i64>,
    metadata: Object<&'m str, &'m str>,
    /// The metadata of subgraphs and functions, by their paths.
    #[serde(skip_serializing_if = "Option::is_none")]
    graph_metadata: Option<Object<String, json::Metadata<'m>>>,
}

/// Inference runs only if an override has made the declared types stale.
fn type_of(model: &LoadedModel, value: Value<'_>) -> Type {
    if !model.overrides().is_empty() {
        return model.shapes().type_of(value);
    }
    value
        .declared_type()
        .cloned()
        .or_else(|| Some(Type::Tensor(value.tensor()?.tensor_type())))
        .unwrap_or_default()
}

pub fn json<'m>(out: &mut dyn Write, model: &'m LoadedModel) -> io::Result<()> {
    let Totals {
        nodes,
        parameters,
        bytes,
        operators,
        ..
    } = Totals::of(model);
    let graph = model.main_graph();
    let port = |value: Value<'m>| Port::new(value, type_of(model, value));
    let noted = model
        .graphs()
        .filter(|graph| !graph.is_main() && !graph.notes().is_empty());
    let of_graphs: Vec<_> = noted
        .map(|graph| (graph.path(), json::metadata(graph.notes())))
        .collect();
    let info = InfoJson {
        graph_metadata: (!of_graphs.is_empty()).then_some(Object(of_graphs)),
        format: model.format().name(),
        total_nodes: nodes,
        parameters,
        bytes,
        functions: model.functions().len(),
        axes: model.axes().iter().map(|axis| axis.name()).collect(),
        inputs: graph.inputs().map(port).collect(),
        outputs: graph.outputs().map(port).collect(),
        operators: Object(operators),
        opsets: Object(model.opsets().collect()),
        metadata: Object(model.metadata().collect()),
    };
    json::line(out, &info)
}

/// What inference finds for an output, if that fills in what the file leaves open.
fn inferred_text(model: &LoadedModel, output: Value<'_>) -> Option<String> {
    let open_sizes = |found: &Type| match found {
        Type::Tensor(_) | Type::Unknown => found.shape().map_or(usize::MAX, |shape| {
            shape.iter().filter(|&size| *size == Size::Unknown).count()
        }),
        _ => 0,
    };
    let declared = Some(open_sizes(&type_of(model, output))).filter(|&open| open > 0)?;
    let found = model.shapes().view(None).static_type_of(output);
    (open_sizes(&found) < declared).then(|| format!("{found}  (inferred)"))
}

/// Those of one type whose names differ only by numbers share a row, as a decoder's caches do.
fn write_ports<'m>(
    out: &mut dyn Write,
    values: impl Iterator<Item = Value<'m>>,
    row: impl Fn(Value<'m>) -> [String; 2],
) -> io::Result<()> {
    let values: Vec<_> = values.collect();
    let mut rows: HashMap<_, _> = values
        .iter()
        .map(|&value| (value.id(), row(value)))
        .collect();
    for Group { pattern, members } in Group::among(values.iter().copied()) {
        let [_, first] = rows[&members[0]].clone();
        if members.iter().all(|member| rows[member][1] == first) {
            members.iter().for_each(|member| _ = rows.remove(member));
            rows.insert(
                members[0],
                [format!("{pattern} ({})", grouped(members.len())), first],
            );
        }
    }
    table(out, "  ", || {
        values
            .iter()
            .filter_map(|value| rows.get(&value.id()).cloned())
    })
}

pub fn text<'m>(out: &mut dyn Write, model: &'m LoadedModel) -> io::Result<()> {
    let totals = Totals::of(model);
    let graph = model.main_graph();
    let is_small = totals.nodes <= MAX_INFERRED_NODES;
    let headline =
        is_small.then(|| overview::describe(model, &Structure::of(model), model.shapes()));
    let mut facts = vec![
        ["model".to_owned(), join(headline.unwrap_or_default(), ", ")],
        ["format".to_owned(), model.format().name().to_owned()],
        ["opsets".into(), opsets_text(model)],
        ["nodes".into(), grouped(totals.nodes)],
        [
            "functions".into(),
            Some(model.functions().len())
                .filter(|&count| count > 0)
                .map(grouped)
                .unwrap_or_default(),
        ],
        [
            "parameters".into(),
            format!(
                "{} ({})",
                grouped(totals.parameters),
                byte_size(totals.bytes)
            ),
        ],
        [
            "axes".into(),
            join(model.axes().iter().map(|axis| axis.name()), ", "),
        ],
    ];
    facts.retain(|[_, value]| !value.is_empty());
    facts.extend(
        model
            .metadata()
            .map(|(key, value)| [clip(key, 24), clip(value, 200)]),
    );
    table(out, "", || facts.iter().cloned())?;
    let row = |value: Value<'m>| [value.name().to_owned(), type_of(model, value).to_string()];
    writeln!(out, "\ninputs")?;
    write_ports(out, graph.inputs(), row)?;
    writeln!(out, "\noutputs")?;
    let may_infer = is_small && model.overrides().is_empty();
    let completed = |value| {
        let [name, declared] = row(value);
        [
            name,
            may_infer
                .then(|| inferred_text(model, value))
                .flatten()
                .unwrap_or(declared),
        ]
    };
    write_ports(out, graph.outputs(), completed)?;
    writeln!(out, "\noperators")?;
    let digits = totals
        .operators
        .first()
        .map_or(0, |(_, count)| grouped(count).len());
    table(out, "  ", || {
        totals
            .operators
            .iter()
            .map(|(name, count)| [format!("{:>digits$}", grouped(count)), name.clone()])
    })
}
