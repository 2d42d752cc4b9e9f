//! The values that attributes may have. The schemas say this only in prose, so the rules are
//! written here, and `scripts/check_validity.py` and `check_forms.py` try them on onnxruntime.

mod microsoft;
mod standard;

use std::ops::RangeInclusive;

use super::MICROSOFT;

/// For a list, a limit on values holds for each item.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// One of these words, which are separated by spaces.
    Words(&'static str),
    WordsInAnyCase(&'static str),
    /// The words of those items that the directions of a recurrent operator use.
    WordsPerDirection(&'static str),
    Numbers(&'static [i64]),
    AtLeast(i64),
    AtMost(i64),
    Odd,
    /// A power of two, or 0.
    PowerOfTwo,
    /// Anything but 0.
    NonZero,
    Positive,
    Negative,
    NotNegative,
    ElementType,
    Length(usize),
    /// This many items for each spatial axis.
    PerAxis(usize),
    /// This many items for each direction of a recurrent operator.
    PerDirection(usize),
    /// As many items as the first of these attributes that is given.
    AsLongAs(&'static str),
    Distinct,
    /// The node has at least one of these attributes.
    AnyOf(&'static str),
    /// The node has at most one of these attributes, empty lists aside.
    Exclusive(&'static str),
    /// As many items as this attribute says.
    CountedBy(&'static str),
    AtLeastCountedBy(&'static str),
    /// One item for each result that a scan stacks.
    PerStackedResult,
    NotBelow(&'static str),
    /// A flag that is set exactly if the node has more than one output.
    AddsOutputs,
    /// Below the stride or the dilation of its axis.
    WithinStride,
    /// Different from the attribute `other`, given the defaults of both.
    DifferentFrom {
        other: &'static str,
        default: i64,
        other_default: i64,
    },
    /// Required, although the schema calls it optional.
    Given,
    /// An Einsum equation that fits the inputs.
    Equation,
    /// Each pad is smaller than the window.
    WithinWindow,
    /// Given only if `auto_pad` leaves the padding to it.
    WithoutAutoPad,
    /// Equal to the number of outputs, and not given together with this input.
    CountsOutputs(usize),
    /// Required if this input is absent.
    RequiredWithoutInput(usize),
    /// A tensor of one element.
    Single,
}

/// What breaking a rule leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Enforcement {
    /// The specification forbids it, and onnxruntime refuses it.
    Refused,
    /// The specification forbids it, but onnxruntime runs it.
    Tolerated,
    /// The specification allows it, but onnxruntime refuses it.
    Unsupported,
}

/// The nodes for which a rule holds. Types and words are separated by spaces.
#[derive(Clone, Copy, Debug)]
pub enum Condition {
    Always,
    /// The first input has one of these types.
    On(&'static str),
    /// The first result has a type whose name does not start so.
    ResultIsNot(&'static str),
    /// This attribute is absent, or none of these words.
    Unless(&'static str, &'static str),
    /// The node has this output, or a later one.
    WithResult(usize),
    /// The first input's size along the attribute `axis` is a number.
    AlongFixedAxis,
}

pub struct Rule {
    /// Separated by spaces. If it is empty, every operator that has the attribute.
    operators: &'static str,
    opsets: RangeInclusive<i64>,
    pub attribute: &'static str,
    pub limit: Limit,
    pub enforcement: Enforcement,
    pub condition: Condition,
}

const fn refused(operators: &'static str, attribute: &'static str, limit: Limit) -> Rule {
    Rule {
        operators,
        opsets: 0..=i64::MAX,
        attribute,
        limit,
        enforcement: Enforcement::Refused,
        condition: Condition::Always,
    }
}

const fn tolerated(operators: &'static str, attribute: &'static str, limit: Limit) -> Rule {
    Rule {
        enforcement: Enforcement::Tolerated,
        ..refused(operators, attribute, limit)
    }
}

const fn unsupported(operators: &'static str, attribute: &'static str, limit: Limit) -> Rule {
    Rule {
        enforcement: Enforcement::Unsupported,
        ..refused(operators, attribute, limit)
    }
}

impl Rule {
    const fn only(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    const fn since(self, first: i64) -> Self {
        Self {
            opsets: first..=*self.opsets.end(),
            ..self
        }
    }

    const fn until(self, last: i64) -> Self {
        Self {
            opsets: *self.opsets.start()..=last,
            ..self
        }
    }
}

const ANY: &str = "";
const FLAG: Limit = Limit::Numbers(&[0, 1]);
const ACTIVATIONS: &str = "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh \
                           HardSigmoid Elu Softsign Softplus";

/// The rules for an operator that has these attributes. Of the rules that one attribute breaks,
/// only the first is reported.
pub fn of(
    domain: &str,
    op_type: &str,
    opset: i64,
    has: impl Fn(&str) -> bool,
) -> Vec<&'static Rule> {
    let applies = |rule: &&Rule| {
        (rule.operators == ANY || rule.operators.split(' ').any(|name| name == op_type))
            && rule.opsets.contains(&opset)
            && has(rule.attribute)
    };
    let own = if domain == MICROSOFT {
        microsoft::RULES
    } else {
        &[]
    };
    own.iter().chain(standard::RULES).filter(applies).collect()
}

#[cfg(test)]
mod tests {
    use crate::ops::signature;

    #[test]
    fn each_rule_names_an_attribute_that_its_operators_have() {
        for rule in super::standard::RULES.iter().chain(super::microsoft::RULES) {
            for name in rule.operators.split_whitespace() {
                let has_it = signature::operators()
                    .filter(|operator| operator.1 == name)
                    .any(|(domain, _)| {
                        signature::history(domain, name)
                            .any(|version| version.kind_of(rule.attribute).is_some())
                    });
                assert!(has_it, "{name} has no {}", rule.attribute);
            }
        }
    }
}
