//! The versions that a release of onnxruntime loads.

use super::conversion::{Converted, nodes, refusal};
use super::{ir_version, opset};
use crate::base::error::Result;
use crate::loader::LoadedModel;
use crate::ops::versions::OLDEST_WRITTEN_OPSET;
use crate::ops::{STANDARD, Target, kernels};

/// Changes no more than the release needs.
pub fn convert(model: &LoadedModel, target: Target) -> Result<Converted> {
    let release = target.release;
    let newest = release
        .newest_opset(STANDARD)
        .unwrap_or(OLDEST_WRITTEN_OPSET);
    let first = model.standard_opset().map_or(newest, |own| own.min(newest));
    let mut converted = match opset::attempt(model, first, Some(release))? {
        Ok(converted) => converted,
        Err(obstacles) => other_opset(model, target, first, newest)?
            .ok_or_else(|| refusal(&format!("convert the model for {target}"), obstacles))?,
    };
    if converted.model.ir_version() > Some(release.ir_version()) {
        ir_version::set(&mut converted, release.ir_version())?;
    }
    converted
        .notes
        .push(opset::summary(model, &converted.model));
    Ok(converted)
}

/// Support does not only grow, so an operator may have its kernel at an opset on either side.
fn other_opset(
    model: &LoadedModel,
    target: Target,
    tried: i64,
    newest: i64,
) -> Result<Option<Converted>> {
    let mut seen = hashbrown::HashSet::new();
    let operators =
        nodes(model).filter(|node| node.domain() == STANDARD && seen.insert(node.op_type()));
    let kernels: Vec<_> = operators
        .map(|node| kernels::of(STANDARD, node.op_type()))
        .collect();
    let all = || {
        kernels
            .iter()
            .copied()
            .flatten()
            .filter(|kernel| kernel.releases.contains(target.release))
    };
    // Within one kernel's opsets, the nearest is as good as any.
    let is_nearest = |&opset: &i64| {
        all().any(|kernel| opset == tried.clamp(*kernel.opsets.start(), *kernel.opsets.end()))
    };
    let others = (OLDEST_WRITTEN_OPSET..tried)
        .rev()
        .chain(OLDEST_WRITTEN_OPSET.max(tried + 1)..=newest);
    for opset in others.filter(is_nearest) {
        if let Ok(converted) = opset::attempt(model, opset, Some(target.release))? {
            return Ok(Some(converted));
        }
    }
    Ok(None)
}
