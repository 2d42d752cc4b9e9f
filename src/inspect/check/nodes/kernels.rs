//! Whether the target has a kernel for a node's types.

use super::operator::version_text;
use super::site::NodeContext;
use crate::base::problem::Code;
use crate::base::text::join;
use crate::ir::{Fix, Problem};
use crate::ops::kernels::Kernel;
use crate::ops::versions::OLDEST_WRITTEN_OPSET;
use crate::ops::{Release, Releases, STANDARD, Signature, Target, TypeSet};
use crate::shape::loading::{self, Argument, Arguments};

fn arguments<'s>(site: &NodeContext<'_>, signature: &'s Signature) -> Arguments<'s> {
    let inputs = site.node.inputs().map(|port| site.form(port.value()));
    let outputs = site
        .node
        .outputs()
        .map(|port| site.result_form(port.value()));
    loading::arguments(signature, inputs, outputs)
}

fn releases_with_kernel(site: &NodeContext<'_>, arguments: &[Argument<'_>]) -> Releases {
    loading::releases_with_kernel(site.operator.kernels, site.operator.opset, arguments)
}

pub fn has_one(site: &NodeContext<'_>, signature: &Signature) -> bool {
    releases_with_kernel(site, &arguments(site, signature)).contains(Release::NEWEST)
}

pub fn check(
    site: &NodeContext<'_>,
    target: Target,
    signature: &Signature,
    found: &mut Vec<Problem>,
) {
    let node = site.node;
    let arguments = arguments(site, signature);
    let with_kernel = releases_with_kernel(site, &arguments);
    let additions = || loading::additions(node, site);
    let releases = additions().fold(with_kernel, |all, (_, having)| all & having);
    site.releases.set(site.releases.get() & releases);
    // The import is at fault then.
    let newest = target.release.newest_opset(node.domain());
    if releases.contains(target.release)
        || newest.is_some_and(|newest| site.operator.opset > newest)
    {
        return;
    }
    let mut problem = match additions().find(|(_, having)| !having.contains(target.release)) {
        Some((part, _)) if with_kernel.contains(target.release) => {
            let message = format!("{target} does not take {} with {part}.", node.op_type());
            site.error(Code::NoKernel, message)
        }
        _ => missing_kernel(site, target, &arguments),
    };
    let releases = releases
        & Releases::matching(|release| {
            release
                .newest_opset(node.domain())
                .is_none_or(|newest| site.operator.opset <= newest)
        });
    if releases != Releases::default() {
        problem.message += &format!(" It loads in {releases}.");
    }
    found.push(problem);
}

fn missing_kernel(site: &NodeContext<'_>, target: Target, arguments: &[Argument<'_>]) -> Problem {
    let node = site.node;
    let opset = site.operator.opset;
    let fits = |kernel: &&Kernel| arguments.iter().all(|argument| argument.fits(kernel));
    let all = || {
        let all = site.operator.kernels.iter();
        all.filter(|kernel| kernel.releases.contains(target.release))
    };
    let current = || all().filter(|kernel| kernel.opsets.contains(&opset));
    let newest = target
        .release
        .newest_opset(node.domain())
        .unwrap_or(i64::MAX);
    let versions = all()
        .filter(fits)
        .map(|kernel| opset.clamp(*kernel.opsets.start(), *kernel.opsets.end()));
    let other_opset = versions
        .filter(|&version| version <= newest)
        .min_by_key(|version| version.abs_diff(opset));
    let is_written = other_opset >= Some(OLDEST_WRITTEN_OPSET) && node.domain() == STANDARD;
    let mut remedies = Vec::from_iter(other_opset.map(|version| {
        let verb = if is_written {
            "convert the model to"
        } else {
            "export for"
        };
        format!("{verb} {}", version_text(node, version))
    }));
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
    let message = format!(
        "{target} has no CPU kernel for {} {lack}; {advice}.",
        node.op_type()
    );
    let fix = is_written.then_some(Fix::Target(target));
    site.error(Code::NoKernel, message).with_fix(fix)
}
