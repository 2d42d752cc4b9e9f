//! Holds each converted node to its new types and kernels, and computes it in a wider type if that
//! gives the same result.

use std::collections::BTreeSet;

use super::Faults;
use crate::base::text::some_of;
use crate::ir::{DType, Node, Value};
use crate::loader::LoadedModel;
use crate::ops::signature::SchemaStatus;
use crate::ops::{
    Binary, Family, Ports, Property, Release, STANDARD, Signature, Standard, kernels,
};
use crate::rewrite::builder::{Attempt, Builder, Known, Site};
use crate::rewrite::plan::Plan;
use crate::rewrite::retarget::conversion::nodes;
use crate::shape::{ValueForm, loading};

pub struct Mended {
    pub plan: Plan,
    /// At the nodes of the model before its conversion.
    pub faults: Faults,
    pub notes: Vec<String>,
}

/// The form of each input and output of a node, where that is known.
#[derive(Clone)]
struct Forms {
    inputs: Vec<Option<ValueForm>>,
    outputs: Vec<Option<ValueForm>>,
}

/// `origin` gives the node that one was converted from, and `before` knows that model.
pub fn mend<'o>(
    model: &LoadedModel,
    opset: i64,
    release: Option<Release>,
    before: &Known<'o>,
    origin: &dyn Fn(Node<'_>) -> Option<Node<'o>>,
) -> Mended {
    let builder = Builder::new(Known::of(model), opset);
    let mut faults = Faults::new();
    let mut without_kernel = BTreeSet::new();
    for node in nodes(model).filter(|node| node.function().is_none()) {
        let Some(source) = origin(node) else { continue };
        let version = |node: Node<'_>| Some(node.operator().signature.as_ref()?.since_version);
        // A kernel may end before its operator's version does.
        let all = kernels::of(node.domain(), node.op_type());
        let has_kernel = |opset| {
            all.iter()
                .any(|kernel| node.domain() == STANDARD && kernel.opsets.contains(&opset))
        };
        if release.is_none()
            && has_kernel(opset) == source.opset().is_some_and(has_kernel)
            && (source.op_type(), version(source)) == (node.op_type(), version(node))
        {
            continue;
        }
        let site = builder.site(node);
        let outcome = match release {
            Some(_) => fit(site, release),
            // Without a release, only what onnxruntime ran before should go on running.
            None => match fit(site, ran_before(before, source, opset)) {
                Ok(()) => Ok(()),
                Err(_) => fit(builder.site(node), None)
                    .inspect(|()| _ = without_kernel.insert(node.op_type())),
            },
        };
        faults.extend(outcome.err().map(|cause| (source.id(), cause)));
    }
    let mut notes = Vec::new();
    if !without_kernel.is_empty() {
        notes.push(format!(
            "onnxruntime {} has no CPU kernel for {} at opset {opset}",
            Release::NEWEST,
            some_of(without_kernel)
        ));
    }
    Mended {
        plan: builder.finish().0,
        faults,
        notes,
    }
}

fn ran_before(before: &Known<'_>, source: Node<'_>, opset: i64) -> Option<Release> {
    let release = Release::NEWEST;
    let signature = source.operator().signature.as_ref()?;
    let has_kernel = Forms::of(before, source)
        .kernel_fault(source, signature, release)
        .is_none();
    (has_kernel && Some(opset) <= release.newest_opset(STANDARD)).then_some(release)
}

fn fit(mut site: Site<'_, '_>, release: Option<Release>) -> Attempt {
    let (node, known) = (site.node, &site.builder.known);
    let signature = node.operator().signature.as_ref();
    let Some(signature) = signature.filter(|it| it.status != SchemaStatus::Deprecated) else {
        // A custom operator brings its own kernel.
        return match release {
            Some(release) if matches!(node.domain(), STANDARD | crate::ops::ML) => {
                Err(format!("onnxruntime {release} has no {}", node.op_type()))
            }
            _ => Ok(()),
        };
    };
    if node
        .reads()
        .chain(node.writes())
        .any(|value| known.has_several_forms(value))
    {
        return Err("its calls give it different types".into());
    }
    let fault_in = |forms: &Forms| {
        let of_kernel = || forms.kernel_fault(node, signature, release?);
        forms.type_fault(node, signature).or_else(of_kernel)
    };
    let forms = Forms::of(known, node);
    let Some(cause) = fault_in(&forms) else {
        return Ok(());
    };
    let dtypes = node.reads().filter_map(|value| known.dtype(value));
    let choices = dtypes.flat_map(|narrow| {
        wider_types(node, narrow)
            .into_iter()
            .map(move |wide| (narrow, wide))
    });
    let mut widened =
        choices.map(|(narrow, wide)| (narrow, wide, forms.widened(signature, narrow, wide)));
    let Some((narrow, wide, new)) = widened.find(|(.., new)| fault_in(new).is_none()) else {
        return Err(cause);
    };
    drop(widened);
    for slot in (0..forms.inputs.len()).filter(|&slot| forms.inputs[slot] != new.inputs[slot]) {
        site.map_input(slot, |site, x| site.cast(x, wide))?;
    }
    for slot in (0..forms.outputs.len()).filter(|&slot| forms.outputs[slot] != new.outputs[slot]) {
        site.map_result(slot, |site, y| Ok(site.cast(y, narrow)))?;
    }
    site.finish()
}

/// The types in which the node gives what it gives in `narrow`, once the result is cast back.
fn wider_types(node: Node<'_>, narrow: DType) -> Vec<DType> {
    use DType::*;
    use Standard::{ArgMax, ArgMin, GatherND, MaxPool, ScatterND, TopK, Trilu, Where};
    let op = node.op();
    if op.has(Property::Converts) || op.family == Family::Control {
        return Vec::new();
    }
    if matches!(narrow, Float16 | BFloat16) {
        return vec![Float32];
    }
    let has_scales = [
        Property::Quantises,
        Property::Dequantises,
        Property::ComputesOnIntegers,
    ];
    let moves = op.family == Family::Movement && !has_scales.into_iter().any(|it| op.has(it))
        || matches!(node.standard(), Some(Trilu | Where));
    let compares = |binary: Binary| {
        binary.orderings().is_some() || matches!(binary, Binary::Min | Binary::Max)
    };
    let selects = moves
        || op.has(Property::Clamps)
        || op.binary().is_some_and(compares)
        || matches!(
            node.standard(),
            Some(ArgMax | ArgMin | MaxPool | TopK | GatherND | ScatterND)
        );
    // Integers wrap alike whether they are cut short after each step or at the end.
    let wraps = op.unary().is_some() || op.binary().is_some_and(|binary| binary != Binary::Pow);
    let ignores_sign = moves
        || matches!(
            op.binary(),
            Some(Binary::Add | Binary::Sub | Binary::Mul | Binary::Equal)
        );
    match narrow {
        Bool | Int8 | UInt8 | Int16 | UInt16 if selects => vec![Int32, Int64, Float32],
        Int8 | UInt8 | Int16 | UInt16 if wraps => vec![Int32, Int64],
        Int32 | UInt32 if selects => vec![Int64, Float64],
        Int32 | UInt32 if wraps => vec![Int64],
        UInt64 if ignores_sign => vec![Int64],
        _ => Vec::new(),
    }
}

impl Forms {
    fn of(known: &Known<'_>, node: Node<'_>) -> Self {
        let form = |value: Value<'_>| {
            if value.is_skipped() {
                None
            } else {
                known.form(value)
            }
        };
        Self {
            inputs: node.inputs().map(|port| form(port.value())).collect(),
            outputs: node.outputs().map(|port| form(port.value())).collect(),
        }
    }

    fn widened(&self, signature: &Signature, narrow: DType, wide: DType) -> Self {
        let [narrow, wide] = [narrow, wide].map(|dtype| ValueForm::tensor(Some(dtype)));
        let widen = |ports: &Ports, forms: &[Option<ValueForm>]| {
            let takes = |slot| {
                ports
                    .rule(slot)
                    .zip(wide)
                    .is_some_and(|(rule, wide)| wide.is_in(rule.types))
            };
            let slots = forms.iter().enumerate();
            slots
                .map(|(slot, &form)| {
                    if form == narrow && takes(slot) {
                        wide
                    } else {
                        form
                    }
                })
                .collect()
        };
        Self {
            inputs: widen(&signature.inputs, &self.inputs),
            outputs: widen(&signature.outputs, &self.outputs),
        }
    }

    fn type_fault(&self, node: Node<'_>, signature: &Signature) -> Option<String> {
        let at = format!("at opset {}, {}", node.opset()?, node.op_type());
        let mut bound = Vec::new();
        for (ports, forms) in [
            (&signature.inputs, &self.inputs),
            (&signature.outputs, &self.outputs),
        ] {
            for (slot, &form) in forms.iter().enumerate() {
                let Some((rule, form)) = ports.rule(slot).zip(form) else {
                    continue;
                };
                if !form.is_in(rule.types) {
                    return Some(format!("{at} does not take {form}"));
                }
                match bound
                    .iter()
                    .find(|&&(parameter, _)| parameter == rule.parameter)
                {
                    Some(&(_, first)) if first != form => {
                        return Some(format!("{at} does not take both {first} and {form}"));
                    }
                    None if !rule.is_mixed && !rule.parameter.is_empty() => {
                        bound.push((rule.parameter, form))
                    }
                    _ => {}
                }
            }
        }
        None
    }

    fn kernel_fault(
        &self,
        node: Node<'_>,
        signature: &Signature,
        release: Release,
    ) -> Option<String> {
        let name = node.op_type();
        let arguments = loading::arguments(
            signature,
            self.inputs.iter().copied(),
            self.outputs.iter().copied(),
        );
        let kernels = kernels::of(node.domain(), name);
        if !loading::releases_with_kernel(kernels, node.opset()?, &arguments).contains(release) {
            let forms = some_of(arguments.iter().map(|argument| argument.form));
            return Some(format!(
                "onnxruntime {release} has no CPU kernel for {name} on {forms}"
            ));
        }
        let (part, _) =
            loading::additions(node, &node).find(|(_, having)| !having.contains(release))?;
        Some(format!(
            "onnxruntime {release} does not take {name} with {part}"
        ))
    }
}
