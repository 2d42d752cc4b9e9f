//! Which releases of onnxruntime have a kernel for a node's types.

use smallvec::SmallVec;

use super::ValueForm;
use crate::ir::{Attributes, Node};
use crate::ops::kernels::{self, Kernel, Part};
use crate::ops::{Releases, Signature, TypeSet};

/// The first port that has a type parameter, which is the one that onnxruntime looks at.
pub struct Argument<'s> {
    parameter: &'static str,
    pub port: &'s str,
    pub form: ValueForm,
    pub allowed: TypeSet,
}

pub type Arguments<'s> = SmallVec<[Argument<'s>; 4]>;

impl Argument<'_> {
    pub fn taken_by(&self, kernel: &Kernel) -> Option<TypeSet> {
        let mut limits = kernel.types.iter();
        let (_, types) = limits.find(|(parameter, _)| *parameter == self.parameter)?;
        Some(*types)
    }

    pub fn fits(&self, kernel: &Kernel) -> bool {
        self.taken_by(kernel)
            .is_none_or(|types| self.form.is_in(types))
    }
}

/// `inputs` and `outputs` have each slot's form, where that is known.
pub fn arguments(
    signature: &Signature,
    inputs: impl Iterator<Item = Option<ValueForm>>,
    outputs: impl Iterator<Item = Option<ValueForm>>,
) -> Arguments<'_> {
    let inputs = inputs.enumerate().map(|slot| (&signature.inputs, slot));
    let outputs = outputs.enumerate().map(|slot| (&signature.outputs, slot));
    let mut arguments = Arguments::new();
    for (ports, (slot, form)) in inputs.chain(outputs) {
        if let Some((rule, form)) = ports.rule(slot).zip(form)
            && arguments.iter().all(|old| old.parameter != rule.parameter)
        {
            arguments.push(Argument {
                parameter: rule.parameter,
                port: ports.name(slot).unwrap_or_default(),
                form,
                allowed: rule.types,
            });
        }
    }
    arguments
}

pub fn releases_with_kernel(
    kernels: &[Kernel],
    opset: i64,
    arguments: &[Argument<'_>],
) -> Releases {
    let fitting = kernels.iter().filter(|kernel| {
        kernel.opsets.contains(&opset) && arguments.iter().all(|argument| argument.fits(kernel))
    });
    fitting.fold(Releases::default(), |all, kernel| all | kernel.releases)
}

/// What the node uses that its operator gained without a new version, with the releases that have it.
pub fn additions<'m>(
    node: Node<'m>,
    attributes: &impl Attributes<'m>,
) -> impl Iterator<Item = (Part, Releases)> {
    let all = kernels::additions(node.domain(), node.op_type());
    all.filter(move |(part, _)| match *part {
        Part::Input(slot) => slot < node.input_ids().len(),
        Part::Output(slot) => slot < node.output_ids().len(),
        Part::Attribute(name) => attributes.attribute_value(name).is_some(),
        Part::Setting(name, value) => attributes.int(name) == Some(value),
    })
}
