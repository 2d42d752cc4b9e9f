//! Words a node with its constant arguments: `Conv 3×3 /2`, `Reshape [b, s, 12, 32]`.

use super::{Captions, Phrase, Tone};
use crate::base::text::{join, rounded};
use crate::inspect::structure::{AuxiliaryNodes, Basis, Scope, weight_behind};
use crate::ir::{Attributes, DType, Node, Value};
use crate::loader::LoadedModel;
use crate::ops::{Binary, Family, Property};

/// A longer list is shown by its shape.
const MAX_ELEMENTS: usize = 8;
/// Of a node's constant arguments, no more than these are shown.
const MAX_ARGUMENTS: usize = 4;
/// Each scalar takes a read of the file.
const MAX_SCALARS: usize = 20_000;

impl Captions<'_> {
    pub fn operation(self, node: Node<'_>) -> Vec<Phrase> {
        let mut phrases = vec![Phrase::new(
            node.op_type(),
            Tone::Operator(node.op().family),
        )];
        let detail = self.window(node).or_else(|| self.supplied(node));
        phrases.extend(detail.map(|detail| Phrase::new(format!(" {detail}"), Tone::Plain)));
        phrases
    }

    /// `Conv 3×3 /2 + BN + SiLU`, `Linear 384×1536 + GELU` or `Attention`.
    pub fn idiom(self, scope: &Scope) -> Vec<Phrase> {
        let mut terms = scope.idiom().unwrap_or_default().split('+');
        let first = terms.next().unwrap_or_default();
        let mut phrases = match scope.basis {
            Basis::Layer(head) => self.operation(self.model.node(head)),
            Basis::Idiom(idiom) => vec![Phrase::new(first, Tone::Operator(idiom.family()))],
            Basis::Names | Basis::Wiring => return Vec::new(),
        };
        phrases[0] = Phrase::new(first, phrases[0].tone);
        phrases.extend(terms.map(|term| Phrase::new(format!(" + {term}"), Tone::Plain)));
        phrases
    }

    /// The kernel of a convolution or a pooling, with its stride and its groups.
    fn window(self, node: Node<'_>) -> Option<String> {
        let of_weight = || {
            if !node.is(Property::Convolves) {
                return None;
            }
            node.inputs().find_map(|port| {
                let dims = weight_behind(port.value())?.tensor()?.dims();
                (dims.len() > 2).then(|| &dims[2..])
            })
        };
        let kernel = node.ints("kernel_shape").or_else(of_weight)?;
        let mut text = match kernel {
            [length] => format!("k{length}"),
            _ => join(kernel.iter().take(MAX_ELEMENTS), "×"),
        };
        for (sign, name) in [(" /", "strides"), (" d", "dilations")] {
            match node.ints(name).unwrap_or_default() {
                steps if steps.iter().all(|&step| step == 1) => {}
                steps if steps.iter().all(|&step| step == steps[0]) => {
                    text += &format!("{sign}{}", steps[0])
                }
                steps => text += &format!("{sign}{}", join(steps.iter().take(MAX_ELEMENTS), "×")),
            }
        }
        text.extend(
            node.int("group")
                .filter(|&groups| groups > 1)
                .map(|groups| format!(" g{groups}")),
        );
        Some(text)
    }

    /// The node's main weight, or else its small constants.
    fn supplied(self, node: Node<'_>) -> Option<String> {
        if let Some(order) = node.ints("perm") {
            return Some(join(order.iter().take(MAX_ELEMENTS), " "));
        }
        if let (Some(rows), Some(columns), Some(bits)) =
            (node.int("K"), node.int("N"), node.int("bits"))
        {
            return Some(format!("{bits}-bit {rows}×{columns}"));
        }
        if node.is(Property::Constant) {
            return self.elements(node.writes().next()?);
        }
        let plumbing = &self.outline.structure.plumbing;
        let is_plumbing = plumbing.hides(node.id());
        if is_plumbing
            || node.subgraphs().next().is_some()
            || node.op().family == Family::Reduction && node.inputs().len() > 2
        {
            return None;
        }
        let arguments = node
            .inputs()
            .map(|port| port.value())
            .take(4 * MAX_ARGUMENTS);
        let mut arguments: Vec<_> = arguments.filter(|value| !value.is_skipped()).collect();
        if let Some(weight) = arguments.iter().find_map(|&value| self.weight(value)) {
            return Some(weight);
        }
        // `Sub 1` takes 1 from the data, so the reverse must show where the data stands.
        let is_data = |value: &Value<'_>| plumbing.is_data(*value);
        let commutes = node.op().binary().is_some_and(Binary::commutes);
        if commutes
            || arguments
                .iter()
                .skip_while(|value| is_data(value))
                .all(|value| !is_data(value))
        {
            arguments.retain(|value| !is_data(value));
        }
        let text = |value: &Value<'_>| {
            if is_data(value) {
                Some("x".into())
            } else {
                self.elements(*value)
                    .or_else(|| self.shape_text(*value).filter(|shape| shape.contains('×')))
            }
        };
        let shown = arguments
            .iter()
            .take(MAX_ARGUMENTS)
            .map(text)
            .collect::<Option<Vec<_>>>()?;
        Some(join(shown, " ")).filter(|text| !text.is_empty())
    }

    /// A weight's shape as the node gets it, with its stored type if that is a narrow one.
    fn weight(self, value: Value<'_>) -> Option<String> {
        let tensor = weight_behind(value)?.tensor()?;
        if tensor.element_count()? <= MAX_ELEMENTS as u64 {
            return None;
        }
        let shape = match tensor.dims() {
            // In brackets it would read as a list of one number.
            [length] => format!("vector of {length}"),
            dims => self.shape_text(value).unwrap_or_else(|| join(dims, "×")),
        };
        Some(match tensor.dtype().filter(|dtype| dtype.bits() <= 8) {
            Some(dtype) => format!("{} {shape}", dtype.short_name()),
            None => shape,
        })
    }

    fn elements(self, value: Value<'_>) -> Option<String> {
        let shapes = self.typing.around(value)?;
        let mut elements = shapes
            .known_elements(self.model.inference(), value)
            .filter(|elements| elements.len() <= MAX_ELEMENTS)?;
        let found = shapes.type_of(value);
        let is_integer = matches!(found.dtype(), Some(DType::Int64 | DType::Int32));
        for element in &mut elements {
            *element = match element.parse::<f64>() {
                // Exporters write "to the end" as the largest integer.
                Ok(number) if is_integer && number.abs() >= f64::from(i32::MAX) => {
                    if number < 0.0 { "-end" } else { "end" }.into()
                }
                Ok(number) if !is_integer => rounded(number, 4),
                _ => self.aliases.size(element),
            };
        }
        match (found.shape(), &elements[..]) {
            (Some([]), [only]) => Some(only.clone()),
            _ => Some(format!("[{}]", join(elements, ", "))),
        }
    }
}

/// Reads the scalars that captions show and that inference had no need of. Captions read no file.
pub fn read_scalars(model: &LoadedModel, plumbing: &AuxiliaryNodes) {
    let is_wanted = |value: &Value<'_>| {
        let is_scalar = value
            .tensor()
            .is_some_and(|tensor| tensor.element_count() == Some(1));
        is_scalar
            && value
                .consumers()
                .any(|(reader, _)| !plumbing.hides(reader.id()))
    };
    for tensor in model
        .values()
        .filter(is_wanted)
        .filter_map(Value::tensor)
        .take(MAX_SCALARS)
    {
        model.inference().keep(model, tensor.id());
    }
}
