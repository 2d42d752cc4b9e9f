//! The commands that only read the graph: `info`, `nodes`, `values` and `find`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::args::{FindArgs, ModelArgs, NodesArgs, ValuesArgs};
use crate::app::report;
use crate::inspect::search::{Index, Target};
use crate::ir::WalkEvent;
use crate::loader::LoadedModel;

pub fn say_shape_problems(model: &LoadedModel) {
    for problem in model.shapes().problems() {
        super::say(report::problem_line(model, problem));
    }
}

pub fn info(out: &mut dyn Write, args: &ModelArgs) -> Result<ExitCode> {
    let model = args.load()?;
    if args.json {
        report::info::json(out, model)
    } else {
        report::info::text(out, model)
    }?;
    if !model.overrides().is_empty() {
        out.flush()?;
        say_shape_problems(model);
    }
    Ok(ExitCode::SUCCESS)
}

pub fn nodes(out: &mut dyn Write, args: &NodesArgs) -> Result<ExitCode> {
    let model = args.model.load()?;
    let roots = model
        .roots()
        .filter(|root| args.functions || root.is_main());
    let walks = roots.map(|root| root.walk().enter_if(|_| !args.top_level));
    let events = walks.flat_map(|walk| if args.reverse { walk.reversed() } else { walk });
    if args.model.json {
        report::nodes::json(
            out,
            events.filter_map(|event| {
                if let WalkEvent::Node(node) = event {
                    Some(node)
                } else {
                    None
                }
            }),
        )?;
    } else {
        report::nodes::walk_text(out, events)?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn values(out: &mut dyn Write, args: &ValuesArgs) -> Result<ExitCode> {
    let model = args.model.load()?;
    if args.model.json {
        report::values::json(out, model, args.functions)
    } else {
        report::values::text(out, model, args.functions)
    }?;
    out.flush()?;
    say_shape_problems(model);
    Ok(ExitCode::SUCCESS)
}

/// An input or an initializer has no node of its own, so its readers stand for it.
pub fn find(out: &mut dyn Write, args: &FindArgs) -> Result<ExitCode> {
    let model = args.model.load()?;
    let mut nodes = Vec::new();
    for hit in Index::new(model).search(model, &args.query) {
        match hit.target {
            Target::Node(node) => nodes.push(model.node(node)),
            Target::Value(value) => {
                nodes.extend(model.value(value).consumers().map(|(node, _)| node));
            }
        }
    }
    let mut listed = hashbrown::HashSet::new();
    nodes.retain(|node| listed.insert(node.id()));
    if args.model.json {
        report::nodes::json(out, nodes.iter().copied())
    } else {
        report::nodes::list_text(out, &nodes)
    }?;
    Ok(ExitCode::from(u8::from(nodes.is_empty())))
}
