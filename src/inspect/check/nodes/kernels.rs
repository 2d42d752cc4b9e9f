//! Whether the target has a kernel for a node's types.

use smallvec::SmallVec;

use super::form::ValueForm;
use super::operator::version_text;
use super::site::NodeContext;
use crate::base::problem::Code;
use crate::base::text::join;
use crate::ir::Problem;
use crate::ops::kernels::{self, Kernel};
use crate::ops::{Signature, Target, TypeSet};

/// The first port that has a type parameter, which is the one that onnxruntime looks at.
struct Argument<'a> {
    parameter: &'static str,
    port: &'a str,
    form: ValueForm,
    allowed: TypeSet,
}

impl Argument<'_> {
    fn taken_by(&self, kernel: &Kernel) -> Option<TypeSet> {
        let mut limits = kernel.types.iter();
        let (_, types) = limits.find(|(parameter, _)| *parameter == self.parameter)?;
        Some(*types)
    }

    fn fits(&self, kernel: &Kernel) -> bool {
        self.taken_by(kernel)
            .is_none_or(|types| self.form.is_in(types))
    }
}

fn arguments<'a>(site: &NodeContext<'a>, signature: &Signature) -> SmallVec<[Argument<'a>; 4]> {
    let inputs = site.node.inputs().enumerate();
    let inputs =
        inputs.map(|(slot, port)| (port, signature.inputs.rule(slot), site.form(port.value())));
    let outputs = site.node.outputs().enumerate().map(|(slot, port)| {
        let form = site.result_form(port.value());
        (port, signature.outputs.rule(slot), form)
    });
    let mut arguments = SmallVec::<[Argument<'_>; 4]>::new();
    for (port, rule, form) in inputs.chain(outputs) {
        if let Some((rule, form)) = rule.zip(form)
            && arguments.iter().all(|old| old.parameter != rule.parameter)
        {
            arguments.push(Argument {
                parameter: rule.parameter,
                port: port.name().unwrap_or_default(),
                form,
                allowed: rule.types,
            });
        }
    }
    arguments
}

pub fn has_one(site: &NodeContext<'_>, signature: &Signature) -> bool {
    let arguments = arguments(site, signature);
    let mut all = kernels::of(site.node.domain(), site.node.op_type()).iter();
    all.any(|kernel| {
        kernel.opsets.contains(&site.operator.opset)
            && arguments.iter().all(|argument| argument.fits(kernel))
    })
}

pub fn check(
    site: &NodeContext<'_>,
    target: &Target,
    signature: &Signature,
    found: &mut Vec<Problem>,
) {
    let node = site.node;
    let opset = site.operator.opset;
    // The import is at fault then.
    let newest = target.newest_opset(node.domain());
    if newest.is_some_and(|newest| opset > newest) {
        return;
    }
    let arguments = arguments(site, signature);
    let fits = |kernel: &&Kernel| arguments.iter().all(|argument| argument.fits(kernel));
    let look_up = || (target.kernels)(node.domain(), node.op_type());
    let all = site.operator.kernels.get_or_init(look_up);
    let current = || all.iter().filter(|kernel| kernel.opsets.contains(&opset));
    if current().any(|kernel| fits(&kernel)) {
        return;
    }
    let versions = all
        .iter()
        .filter(fits)
        .map(|kernel| opset.clamp(*kernel.opsets.start(), *kernel.opsets.end()));
    let other_opset = versions.min_by_key(|version| version.abs_diff(opset));
    let mut remedies = Vec::from_iter(
        other_opset.map(|version| format!("export for {}", version_text(node, version))),
    );
    // The fewest changes are those towards the kernels that fit the most arguments.
    let misfits = |kernel: &Kernel| arguments.iter().filter(|one| !one.fits(kernel)).count();
    let nearest = current().min_by_key(|kernel| misfits(kernel));
    let wrong: Vec<_> = arguments
        .iter()
        .filter(|argument| nearest.is_some_and(|kernel| !argument.fits(kernel)))
        .collect();
    let changes = wrong.iter().map(|argument| {
        let is_as_near = |kernel: &&Kernel| {
            arguments.iter().all(|other| {
                nearest.is_some_and(|nearest| other.fits(nearest) == other.fits(kernel))
            })
        };
        let most = if wrong.len() == 1 { usize::MAX } else { 1 };
        let alternatives = current().filter(is_as_near).take(most);
        let taken = alternatives
            .filter_map(|kernel| argument.taken_by(kernel))
            .fold(TypeSet::default(), TypeSet::union);
        let choices = argument.form.choices(taken.intersection(argument.allowed));
        format!("{} {choices}", argument.port)
    });
    if !wrong.is_empty() {
        remedies.insert(0, format!("make {}", join(changes, " and ")));
    }
    let forms = wrong.iter().map(|argument| argument.form);
    let lack = match wrong.as_slice() {
        [] => format!("at {}", version_text(node, opset)),
        _ => format!("on {}", join(forms, " and ")),
    };
    let advice = if remedies.is_empty() {
        "use another provider, or other operators".into()
    } else {
        join(remedies, ", or ")
    };
    let (runtime, operator) = (target.release, node.op_type());
    let message = format!("{runtime} has no CPU kernel for {operator} {lack}; {advice}.");
    found.push(site.error(Code::NoKernel, message));
}
