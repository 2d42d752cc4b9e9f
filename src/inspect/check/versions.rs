//! The versions of the format and of the domains.

use hashbrown::HashSet;

use super::Requirements;
use crate::base::problem::Code;
use crate::base::problem::Severity::{Error, Warning};
use crate::ir::{Fix, Format, Model, Node, Problem, domain_text};
use crate::ops::Releases;
use crate::ops::versions::{NEWEST_IR_VERSION, newest};

pub fn check(model: &Model, requirements: &Requirements, found: &mut Vec<Problem>) {
    missing_imports(model, found);
    if model.format() != Format::Onnx {
        return;
    }
    let target = requirements.target;
    let mut too_new = |what: String, version: i64, known: i64| {
        if version <= known {
            return;
        }
        let (severity, consequence) = match target {
            Some(target) => (Error, format!("{target} loads it up to {known}")),
            None => (
                Warning,
                format!("it is known, and checked, only up to {known}"),
            ),
        };
        let fix = if is_in_tables(model) {
            target.map(Fix::Target)
        } else {
            None
        };
        let advice = match &fix {
            Some(fix) => format!("Convert it with save {}.", fix.options().join(" ")),
            None => "Export it for an older version.".into(),
        };
        let message = format!("The model {what} {version}, but {consequence}. {advice}");
        found.push(Problem::of_model(Code::NewerVersion, severity, message).with_fix(fix));
    };
    too_new(
        "has IR version".into(),
        model.ir_version().unwrap_or(0),
        target.map_or(NEWEST_IR_VERSION, |target| target.release.ir_version()),
    );
    for (domain, version) in model.opsets() {
        let known = match target {
            Some(target) => target.release.newest_opset(domain),
            None => newest(domain).map(|newest| newest.in_tables),
        };
        if let Some(known) = known {
            too_new(format!("imports {}", domain_text(domain)), version, known);
        }
    }
    if model.ir_version().is_none() {
        let message = "The model does not say its IR version. Set ir_version.".into();
        found.push(Problem::of_model(Code::MissingIrVersion, Error, message));
    }
}

/// Whether the tables know every opset that the model imports, so that it can be converted.
pub fn is_in_tables(model: &Model) -> bool {
    let mut imports = model.opsets();
    imports.all(|(domain, version)| newest(domain).is_none_or(|newest| version <= newest.in_tables))
}

/// The releases that take the model's IR version and its imports.
pub fn releases(model: &Model) -> Releases {
    Releases::matching(|release| {
        let mut imports = model.opsets();
        model.ir_version() <= Some(release.ir_version())
            && imports.all(|(domain, version)| {
                release
                    .newest_opset(domain)
                    .is_none_or(|newest| version <= newest)
            })
    })
}

/// The version by which a node is judged.
pub fn opset_of(node: Node<'_>) -> Option<i64> {
    if node.opset().is_some() || node.model.opsets().next().is_none() {
        return node.opset();
    }
    newest(node.domain()).map(|newest| newest.in_runtime)
}

fn missing_imports(model: &Model, found: &mut Vec<Problem>) {
    let is_missing = |operator: &crate::ir::Operator| {
        (operator.opset.is_none() || operator.borrows_opset) && operator.dialect.is_none()
    };
    if model.format() == Format::Onnx
        && model.opsets().next().is_none()
        && model.operators.is_empty()
    {
        let message = "The model imports no opset. Add one to opset_import.";
        found.push(Problem::of_model(Code::MissingOpset, Error, message.into()));
    }
    if !model.operators.iter().any(is_missing) {
        return;
    }
    for root in model.roots() {
        let mut reported = HashSet::new();
        let nodes = root.walk().nodes();
        for node in
            nodes.filter(|node| is_missing(node.operator()) && reported.insert(node.domain()))
        {
            let domain = domain_text(node.domain());
            let (severity, message) = match (root.function(), opset_of(node)) {
                (Some(function), _) => {
                    let name = function.label();
                    let message = format!("The function {name} imports no version of {domain}.");
                    (Error, message)
                }
                (None, Some(supplied)) => (
                    Warning,
                    format!(
                        "The model imports no version of {domain}. onnxruntime supplies \
                         {supplied}, but other tools refuse it."
                    ),
                ),
                (None, None) => (Error, format!("The model imports no version of {domain}.")),
            };
            let message = format!("{message} Add it to opset_import.");
            let problem = Problem::at_node(Code::MissingOpset, severity, node.id(), message);
            found.push(problem);
        }
    }
}
