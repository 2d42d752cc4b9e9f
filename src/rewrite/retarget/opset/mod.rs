//! Another opset. The nodes are converted by the [`table`], and their [`types`] are then mended.

mod attention;
mod expansions;
mod forms;
mod normalisation;
mod quantisers;
mod resize;
mod table;
mod types;

use std::ops::RangeInclusive;

use hashbrown::{HashMap, HashSet};

use super::conversion::{Converted, Obstacle, nodes, refusal};
use super::{inline::inline, ir_version};
use crate::base::error::{Error, Result};
use crate::base::text::join;
use crate::ir::{AttributeValue, Attributes, Graph, Model, Node, NodeId, domain_text};
use crate::loader::LoadedModel;
use crate::ops::signature::{self, SchemaStatus};
use crate::ops::versions::{NEWEST_OPSET, OLDEST_WRITTEN_OPSET, newest};
use crate::ops::{Property, Release, STANDARD, Signature};
use crate::rewrite::builder::{Attempt, Builder, Known, Site};
use crate::rewrite::plan::Wire;
use table::Change;

pub const WRITTEN: RangeInclusive<i64> = OLDEST_WRITTEN_OPSET..=NEWEST_OPSET;

/// The nodes in the way, each with why.
type Faults = Vec<(NodeId, String)>;

pub fn convert(model: &LoadedModel, opset: i64) -> Result<Converted> {
    if !WRITTEN.contains(&opset) {
        return Err(Error::input(format!(
            "opset {opset} cannot be written; {} to {} can",
            WRITTEN.start(),
            WRITTEN.end()
        )));
    }
    let goal = format!("convert the model to opset {opset}");
    let mut converted =
        attempt(model, opset, None)?.map_err(|obstacles| refusal(&goal, obstacles))?;
    // A runtime that needs the older opset refuses the newer IR version too.
    if Some(opset) < model.standard_opset() {
        let version = ir_version::of_opset(opset).max(ir_version::needed(&converted.model));
        if Some(version) < converted.model.ir_version() {
            ir_version::set(&mut converted, version)?;
        }
    }
    converted.notes.push(summary(model, &converted.model));
    Ok(converted)
}

/// The versions that have changed, in one line.
pub(super) fn summary(before: &Model, after: &Model) -> String {
    let mut changes = Vec::new();
    let imports: HashMap<_, _> = after.opsets().collect();
    for (domain, old) in before.opsets() {
        if let Some(new) = imports.get(domain).filter(|&&new| new != old) {
            let name = if domain == STANDARD { "opset" } else { domain };
            changes.push(format!("{name} {old} to {new}"));
        }
    }
    if let Some((old, new)) = before
        .ir_version()
        .zip(after.ir_version())
        .filter(|(old, new)| old != new)
    {
        changes.push(format!("IR version {old} to {new}"));
    }
    if changes.is_empty() {
        return "the model has the right versions already".into();
    }
    format!("converted {}", join(changes, ", and "))
}

/// With a release, the other domains are lowered to what it takes, and every node needs a kernel there.
pub(super) fn attempt(
    model: &LoadedModel,
    opset: i64,
    release: Option<Release>,
) -> Result<Result<Converted, Vec<Obstacle>>> {
    for (domain, version) in model.opsets() {
        if let Some(known) = newest(domain).filter(|known| version > known.in_tables) {
            return Err(Error::unsupported(format!(
                "the model imports {} {version}, which is known only up to {}",
                domain_text(domain),
                known.in_tables
            )));
        }
    }
    let mut start = Converted::start(model)?;
    loop {
        let faults = match both_passes(&start, opset, release)? {
            Ok(mut converted) => {
                converted.drop_orphans(model)?;
                return Ok(Ok(converted));
            }
            Err(faults) => faults,
        };
        // A body may need another form for each call.
        let holders = faults
            .iter()
            .filter_map(|&(node, _)| start.model.node(node).graph().function());
        let holders: HashSet<_> = holders.map(|function| function.id()).collect();
        if holders.is_empty() {
            let obstacle = |(node, cause)| Obstacle::at(start.model.node(node), cause);
            return Ok(Err(faults.into_iter().map(obstacle).collect()));
        }
        inline(&mut start, |function| holders.contains(&function.id()))?;
    }
}

fn both_passes(
    start: &Converted,
    opset: i64,
    release: Option<Release>,
) -> Result<Result<Converted, Faults>> {
    let model = &start.model;
    let version_for = |domain: &str, own: i64| match release.and_then(|it| it.newest_opset(domain))
    {
        _ if domain == STANDARD => opset,
        newest => own.min(newest.unwrap_or(own)),
    };
    let builder = Builder::new(Known::of(model), opset);
    let mut routes = HashMap::new();
    let mut faults = Faults::new();
    for node in nodes(model).filter(|node| node.function().is_none()) {
        let route = routes.entry(node.operator_index()).or_insert_with(|| {
            let from = node.opset()?;
            Route::of(node, from, version_for(node.domain(), from))
        });
        if let Some(Err(cause)) = route.as_ref().map(|route| route.follow(builder.site(node))) {
            faults.push((node.id(), cause));
        }
    }
    let (mut plan, origins) = builder.finish();
    // onnxruntime needs the ranks that a Scan's body returns, and infers fewer at an older opset.
    for scan in nodes(model).filter(|node| node.is(Property::Scans) && Some(opset) < node.opset()) {
        let results = scan.subgraphs().flat_map(Graph::outputs);
        results.for_each(|result| plan.mark_stale(result.id()));
    }
    let in_functions = model
        .operators
        .iter()
        .filter_map(|operator| Some((model.text(operator.domain), operator.opset?)));
    for (domain, own) in model.opsets().chain(in_functions) {
        if version_for(domain, own) != own {
            plan.set_import(domain, version_for(domain, own));
        }
    }
    let rewritten = plan.apply(model)?;
    let back = rewritten.ids.reversed();
    let mut converted = start.then(rewritten);
    let origin = |node: Node<'_>| {
        let id = back
            .node(node.id())
            .or_else(|| origins.get(node.name()).copied());
        id.map(|id| model.node(id))
    };
    let mended = types::mend(&converted.model, opset, release, &Known::of(model), &origin);
    faults.extend(mended.faults);
    if !faults.is_empty() {
        // The first cause at a node explains those that follow from it.
        faults.sort_by_key(|&(node, _)| node);
        faults.dedup_by_key(|&mut (node, _)| node);
        return Ok(Err(faults));
    }
    converted.advance(&mended.plan)?;
    converted.notes.extend(mended.notes);
    Ok(Ok(converted))
}

/// The versions of one operator that lie between two opsets.
struct Route {
    is_down: bool,
    to: i64,
    /// In the order in which they are passed. Only the standard domain has changes.
    steps: Vec<(i64, Option<Change>)>,
    signature: Signature,
}

impl Route {
    /// `None` if the operator is the same at both.
    fn of(node: Node<'_>, from: i64, to: i64) -> Option<Self> {
        let (domain, name) = (node.domain(), node.op_type());
        let between = from.min(to) + 1..=from.max(to);
        let versions = signature::history(domain, name).map(|version| version.since_version);
        let versions = versions.filter(|version| between.contains(version));
        let mut steps: Vec<_> = versions
            .map(|version| (version, table::find(domain, name, version)))
            .collect();
        if to < from {
            steps.reverse();
        }
        if steps.is_empty() {
            return None;
        }
        let signature = signature::find(domain, name, Some(to))?;
        Some(Self {
            is_down: to < from,
            to,
            steps,
            signature,
        })
    }

    fn follow(&self, mut site: Site<'_, '_>) -> Attempt {
        let node = site.node;
        // An operator that the target lacks is expanded from the form that it has.
        let first = self
            .steps
            .iter()
            .find(|(_, change)| matches!(change, Some(Change::New(_))));
        if let Some(&(version, Some(Change::New(expansion)))) = first
            && self.is_down
        {
            let lack = || {
                format!(
                    "{} came with opset {version}, and nothing older stands for it",
                    node.op_type()
                )
            };
            require_own_attributes(node)?;
            let results = expansion.ok_or_else(lack)?(&site)?;
            return site.replace(&results).and_then(|()| site.finish());
        }
        for &(version, change) in &self.steps {
            match change {
                _ if site.is_replaced() || site.operator.is_some() => return site.finish(),
                Some(Change::Same | Change::New(_)) => {}
                Some(Change::Form { down, up }) => {
                    require_own_attributes(node)?;
                    (if self.is_down { down } else { up })(&mut site)?;
                }
                None if version > table::OLDEST_SOURCE || node.domain() != STANDARD => {}
                None => {
                    return Err(format!(
                        "this form of {} is older than opset {}",
                        node.op_type(),
                        table::OLDEST_SOURCE
                    ));
                }
            }
        }
        if site.is_replaced() || site.operator.is_some() {
            return site.finish();
        }
        if let Err(cause) = self.fit(&mut site) {
            require_own_attributes(node)?;
            let results = table::expansion(node.domain(), node.op_type()).ok_or(cause)?(&site)?;
            site.replace(&results)?;
        }
        site.finish()
    }

    /// Drops the defaults that the target's signature lacks, and fails on all else that it lacks.
    fn fit(&self, site: &mut Site<'_, '_>) -> Attempt {
        let (node, signature) = (site.node, &self.signature);
        let version = match node.domain() {
            STANDARD => format!("opset {}", self.to),
            domain => format!("{domain} {}", self.to),
        };
        let name = node.op_type();
        if signature.since_version > self.to || signature.status == SchemaStatus::Deprecated {
            return Err(format!("{version} has no {name}"));
        }
        for attribute in node.attributes().map(|attribute| attribute.name()) {
            if site.keeps(attribute) && signature.kind_of(attribute).is_none() {
                if !has_default(node, attribute) {
                    return Err(format!("at {version}, {name} has no attribute {attribute}"));
                }
                site.remove(attribute);
            }
        }
        let inputs = &signature.inputs;
        if !inputs.variadic {
            for slot in (0..site.inputs.len().max(inputs.names.len())).rev() {
                match (inputs.rule(slot), site.optional(slot)) {
                    (None, Some(_)) => {
                        return Err(format!(
                            "at {version}, {name} does not take {}",
                            site.port(slot)
                        ));
                    }
                    (None, None) => site.set_input(slot, Wire::SKIPPED),
                    (Some(rule), None) if !rule.is_optional => {
                        return Err(format!(
                            "at {version}, {name} needs its input {}",
                            inputs.names[slot]
                        ));
                    }
                    _ => {}
                }
            }
        }
        if !signature.outputs.variadic {
            let count = signature.outputs.names.len();
            if (count..node.output_ids().len()).any(|slot| site.is_read(slot)) {
                return Err(format!("at {version}, {name} has fewer outputs"));
            }
            site.truncate_outputs(count);
        }
        Ok(())
    }
}

fn require_own_attributes(node: Node<'_>) -> Attempt {
    match node
        .attributes()
        .find(|it| matches!(it.value(), AttributeValue::Reference(_)))
    {
        Some(attribute) => Err(format!(
            "each call gives its attribute {}",
            attribute.name()
        )),
        None => Ok(()),
    }
}

/// Whether the attribute says what the node would mean without it.
fn has_default(node: Node<'_>, name: &str) -> bool {
    let defaults = node
        .operator()
        .signature
        .iter()
        .flat_map(|signature| &signature.defaults);
    let default = defaults
        .filter(|(own, _)| own == name)
        .map(|(_, text)| text)
        .next();
    match (node.attribute_value(name), default) {
        (Some(AttributeValue::Int(value)), Some(text)) => text.parse() == Ok(value),
        (Some(AttributeValue::Float(value)), Some(text)) => text.parse() == Ok(value),
        (Some(AttributeValue::String(value)), Some(text)) => {
            text.trim_matches('"').as_bytes() == value
        }
        (Some(AttributeValue::Ints(items)), None) => {
            name == "dilations" && items.iter().all(|&it| it == 1)
        }
        _ => false,
    }
}
