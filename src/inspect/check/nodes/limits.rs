//! Holds attributes to the rules of `ops::limits`.

use std::fmt;

use hashbrown::HashSet;

use super::site::NodeContext;
use crate::base::index::wrapped;
use crate::base::problem::{Code, Severity};
use crate::base::text::{alternatives, clip, counted, decode, nearest};
use crate::ir::{AttributeValue, Attributes, DType, Fix, Problem};
use crate::ops::Refusal;
use crate::ops::limits::{Condition, Enforcement, Limit, Rule};
use crate::ops::versions::RUNTIME;
use crate::shape::Equation;

struct Fault {
    /// What follows the attribute's name in a sentence.
    text: String,
    fix: Option<Fix>,
}

impl From<String> for Fault {
    fn from(text: String) -> Self {
        Self { text, fix: None }
    }
}

pub fn check(site: &NodeContext<'_>, found: &mut Vec<Problem>) {
    let is_unbound = |attribute: crate::ir::Attribute<'_>| {
        matches!(attribute.value(), AttributeValue::Reference(_))
    };
    if site.bindings.is_none() && site.node.attributes().any(is_unbound) {
        return;
    }
    let mut blamed = Vec::new();
    for &rule in &site.operator.limits {
        let counts = rule.enforcement != Enforcement::Unsupported
            || site.requirements.refuse(Refusal::KernelLimits);
        if counts
            && !blamed.contains(&rule.attribute)
            && let Some(fault) = fault(site, rule)
            && let Some(circumstance) = circumstance(site, rule.condition)
        {
            blamed.push(rule.attribute);
            let (code, severity, remark) = match rule.enforcement {
                Enforcement::Refused => (Code::BadAttribute, Severity::Error, String::new()),
                Enforcement::Tolerated => (
                    Code::BadAttribute,
                    Severity::Warning,
                    " onnxruntime runs it all the same.".into(),
                ),
                Enforcement::Unsupported => (
                    Code::NoKernel,
                    Severity::Error,
                    format!(" That is a limit of {RUNTIME}, not of ONNX."),
                ),
            };
            let message = format!(
                "{circumstance}{}'s attribute {} {}.{remark}",
                site.node.op_type(),
                rule.attribute,
                fault.text
            );
            found.push(site.finding(code, severity, message).with_fix(fault.fix));
        }
    }
}

/// How the message starts, or `None` if the rule does not hold for the node.
fn circumstance(site: &NodeContext<'_>, condition: Condition) -> Option<String> {
    let is_among = |words: &str, given: &str| words.split(' ').any(|word| word == given);
    match condition {
        Condition::Always => Some(String::new()),
        Condition::On(types) => {
            let dtype = site.form(site.node.input_at(0)?)?.dtype?;
            is_among(types, dtype.name()).then(|| format!("On {dtype}, "))
        }
        Condition::ResultIsNot(start) => {
            let dtype = site.result_form(site.node.writes().next()?)?.dtype?;
            (!dtype.name().starts_with(start)).then(|| format!("For a result of {dtype}, "))
        }
        Condition::WithResult(first) => {
            let mut later = site.node.outputs().skip(first);
            let port = later.find(|port| !port.value().is_skipped())?;
            let name = port.name().unwrap_or_default();
            Some(format!("With the result {name}, "))
        }
        Condition::AlongFixedAxis => {
            let shape = site.shape(0)?;
            shape[wrapped(site.int_or("axis", 0), shape.len())?].constant()?;
            Some(String::new())
        }
        Condition::Unless(name, words) => {
            let is_exempt = site.text(name).is_some_and(|given| is_among(words, given));
            (!is_exempt).then(|| format!("Unless {name} is {}, ", alternatives(words.split(' '))))
        }
    }
}

fn fault(site: &NodeContext<'_>, rule: &Rule) -> Option<Fault> {
    let name = rule.attribute;
    let value = site.attribute_value(name);
    let is_absent = |name| site.attribute_value(name).is_none();
    let text = match rule.limit {
        Limit::Words(words) => return wrong_word(name, value?, words, |a, b| a == b),
        Limit::WordsInAnyCase(words) => {
            return wrong_word(name, value?, words, str::eq_ignore_ascii_case);
        }
        Limit::WordsPerDirection(words) => {
            let mut used = value?.strings()?.iter().take(directions(site)).map(decode);
            let wrong = used.find(|given| !words.split(' ').any(|word| word == given))?;
            let mut known = words.split(' ');
            let meant = known.find(|word| word.eq_ignore_ascii_case(&wrong))?;
            format!("must be spelt {meant}, not {wrong}")
        }
        Limit::AddsOutputs => {
            let outputs = site.node.output_ids().len();
            let wanted = if site.flag(name) { 3 } else { 1 };
            if outputs == wanted {
                return None;
            }
            let asked = counted(wanted, "output");
            format!("asks for {asked}, but the node has {outputs}")
        }
        Limit::Given => is_absent(name).then(|| "must be given".into())?,
        Limit::AnyOf(names) => names
            .split(' ')
            .all(is_absent)
            .then(|| format!("is missing. Give {}", alternatives(names.split(' '))))?,
        Limit::Exclusive(names) => {
            let is_given = |name: &&str| {
                site.attribute_value(name)
                    .is_some_and(|value| !is_empty_list(value))
            };
            let given: Vec<_> = names.split(' ').filter(is_given).collect();
            (given.len() > 1)
                .then(|| format!("comes in several forms. Keep only {}", alternatives(given)))?
        }
        Limit::DifferentFrom {
            other,
            default,
            other_default,
        } => (site.int_or(name, default) == site.int_or(other, other_default))
            .then(|| format!("must differ from {other}"))?,
        Limit::Equation => equation_fault(site, value?.text()?)?,
        Limit::WithoutAutoPad => {
            let mode = value
                .and(site.text("auto_pad"))
                .filter(|mode| mode.starts_with("SAME_") || *mode == "VALID")?;
            let text = format!("cannot be given with auto_pad {mode}. Remove it");
            return Some(Fault {
                text,
                fix: Some(Fix::RemoveAttribute(name.into())),
            });
        }
        Limit::CountsOutputs(slot) => {
            let count = site.int(name)?;
            if site.node.input_at(slot).is_none() {
                return (count != site.node.output_ids().len() as i64)
                    .then(|| miscount(site, name));
            }
            "cannot be given together with the sizes of the parts".into()
        }
        Limit::RequiredWithoutInput(slot) => {
            let has_neither = value.is_none() && site.node.input_at(slot).is_none();
            return has_neither.then(|| miscount(site, name));
        }
        Limit::Single => {
            let tensor = site.model.tensor(value?.tensor()?);
            (tensor.dims() != [1])
                .then(|| format!("must have the shape [1], not {:?}", tensor.dims()))?
        }
        _ => wrong_length(site, rule).or_else(|| wrong_number(site, rule))?,
    };
    Some(text.into())
}

/// What is wrong with the length of a list, if the rule limits that.
fn wrong_length(site: &NodeContext<'_>, rule: &Rule) -> Option<String> {
    let name = rule.attribute;
    let value = site.attribute_value(name);
    let length = |wanted: usize, reason: String| {
        let given = site.list_len(name) as usize;
        let fault = || {
            format!(
                "has {}, and must have {wanted}{reason}",
                counted(given, "item")
            )
        };
        (value.is_some() && given != wanted).then(fault)
    };
    match rule.limit {
        Limit::Length(wanted) => length(wanted, String::new()),
        Limit::PerAxis(each) => {
            let axes = value.and_then(|_| spatial_axes(site))?;
            let reason = format!(": {each} for each of the {axes} spatial axes");
            length(each * axes, reason)
        }
        Limit::PerDirection(each) => {
            // An RNN's default lists two, whatever its direction.
            let is_as_by_default =
                site.list_len(name) == 0 || each == 1 && site.list_len(name) == 2;
            if is_as_by_default {
                return None;
            }
            let reason = format!(": {each} for each direction");
            length(each * directions(site), reason)
        }
        Limit::AsLongAs(others) => {
            let other = others
                .split(' ')
                .find(|other| site.attribute_value(other).is_some())?;
            length(site.list_len(other) as usize, format!(", as {other} has"))
        }
        Limit::CountedBy(other) => length(
            site.int(other)?.try_into().ok()?,
            format!(", as {other} says"),
        ),
        Limit::AtLeastCountedBy(other) => {
            let least = site
                .int(other)
                .filter(|&least| site.list_len(name) < least)?;
            Some(format!("must have at least {least} items, as {other} says"))
        }
        Limit::PerStackedResult => {
            let scanned = usize::try_from(site.int("num_scan_inputs")?).ok()?;
            let carried = site.node.input_ids().len().checked_sub(scanned)?;
            let stacked = site.node.output_ids().len().checked_sub(carried)?;
            length(stacked, ": one for each stacked result".into())
        }
        _ => None,
    }
}

/// What is wrong with an attribute's numbers, if the rule limits those.
fn wrong_number(site: &NodeContext<'_>, rule: &Rule) -> Option<String> {
    let value = site.attribute_value(rule.attribute)?;
    let numbers = match &value {
        AttributeValue::Int(number) => std::slice::from_ref(number),
        list => list.ints().unwrap_or_default(),
    };
    let must_be = |wanted: fmt::Arguments<'_>, is_right: &dyn Fn(i64) -> bool| {
        let wrong = numbers.iter().find(|&&number| !is_right(number))?;
        Some(format!("must be {wanted}, not {wrong}"))
    };
    let float_must_be = |wanted: &str, is_wrong: fn(&f32) -> bool| {
        let wrong = value.float().filter(is_wrong)?;
        Some(format!("must be {wanted}, not {wrong}"))
    };
    Some(match rule.limit {
        Limit::Numbers(allowed) => {
            let wrong = numbers.iter().find(|number| !allowed.contains(number))?;
            format!("must be {}, not {wrong}", alternatives(allowed))
        }
        Limit::AtLeast(least) => must_be(format_args!("at least {least}"), &|n| n >= least)?,
        Limit::AtMost(most) => must_be(format_args!("at most {most}"), &|n| n <= most)?,
        Limit::ElementType => must_be(
            format_args!("the number of an element type, such as 1 for float32"),
            &|code| DType::from_onnx(code).is_some(),
        )?,
        Limit::NonZero if numbers.contains(&0) => "cannot be 0".into(),
        Limit::NotBelow(other) => {
            let least = site.int(other)?;
            must_be(format_args!("at least {other}, {least}"), &|n| n >= least)?
        }
        Limit::Odd => must_be(format_args!("odd"), &|n| n % 2 != 0)?,
        Limit::PowerOfTwo => must_be(format_args!("a power of two"), &|n| n.count_ones() <= 1)?,
        Limit::Positive => float_must_be("above 0", |&number| number <= 0.0)?,
        Limit::Negative => float_must_be("below 0", |&number| number >= 0.0)?,
        Limit::NotNegative => float_must_be("at least 0", |&number| number < 0.0)?,
        Limit::WithinStride => {
            let along = |name, axis: usize| *site.ints(name).unwrap_or(&[]).get(axis).unwrap_or(&1);
            let is_beyond = |&(axis, &size): &(usize, &i64)| {
                size >= along("strides", axis).max(along("dilations", axis)).max(1)
            };
            let (_, size) = value.ints()?.iter().enumerate().find(is_beyond)?;
            format!("must be below the stride or the dilation, but is {size}")
        }

        Limit::Distinct => {
            let mut seen = HashSet::new();
            let repeat = value.ints()?.iter().find(|&number| !seen.insert(number))?;
            format!("lists {repeat} twice")
        }
        Limit::WithinWindow => {
            let window = site.ints("kernel_shape")?.iter().cycle();
            let mut pairs = value.ints()?.iter().zip(window);
            let (pad, size) = pairs.find(|(pad, size)| pad >= size && **size > 0)?;
            format!("must be smaller than the window, but is {pad} against {size}")
        }
        _ => return None,
    })
}

fn miscount(site: &NodeContext<'_>, name: &str) -> Fault {
    let outputs = site.node.output_ids().len();
    Fault {
        text: format!("must be {outputs}, the number of its outputs"),
        fix: Some(Fix::SetAttribute {
            name: name.into(),
            text: outputs.to_string(),
        }),
    }
}

fn directions(site: &NodeContext<'_>) -> usize {
    1 + usize::from(site.text("direction") == Some("bidirectional"))
}

fn is_empty_list(value: AttributeValue<'_>) -> bool {
    matches!(value, AttributeValue::Ints([]) | AttributeValue::Floats([]))
        || value.strings().is_some_and(|texts| texts.iter().len() == 0)
}

fn wrong_word(
    name: &str,
    value: AttributeValue<'_>,
    words: &str,
    same: fn(&str, &str) -> bool,
) -> Option<Fault> {
    let is_wrong =
        |given: &std::borrow::Cow<'_, str>| !words.split(' ').any(|word| same(word, given));
    let wrong = match value {
        AttributeValue::String(given) => Some(decode(given)).filter(is_wrong),
        list => list.strings()?.iter().map(decode).find(is_wrong),
    }?;
    // Of two words that hold it, such as SAME_UPPER and SAME_LOWER, only the user can choose.
    let holders = words
        .split(' ')
        .filter(|word| word.to_lowercase().contains(&wrong.to_lowercase()));
    let meant = if holders.count() < 2 && value.text().is_some() {
        nearest(&wrong, words.split_whitespace())
    } else {
        None
    };
    let choices = alternatives(words.split_whitespace());
    Some(Fault {
        text: format!("must be {choices}, not \"{}\"", clip(&wrong, 60)),
        fix: meant.map(|word| Fix::SetAttribute {
            name: name.into(),
            text: word.into(),
        }),
    })
}

fn spatial_axes(site: &NodeContext<'_>) -> Option<usize> {
    let signature = site.signature()?;
    if signature.kind_of("kernel_shape").is_none() {
        // Col2Im, whose second input lists the image's sizes.
        return usize::try_from(site.shape(1)?.first()?.constant()?).ok();
    }
    let of_input = || site.shape(0)?.len().checked_sub(2);
    site.ints("kernel_shape")
        .map(<[i64]>::len)
        .or_else(of_input)
}

fn equation_fault(site: &NodeContext<'_>, text: &str) -> Option<String> {
    let Equation { operands, result } = Equation::parse(text);
    let inputs = site.node.input_ids().len();
    let letters = || operands.iter().flat_map(|term| term.letters());
    let mut all = letters().chain(result.letters());
    if let Some(stray) = all.find(|letter| !letter.is_ascii_alphabetic()) {
        let stray = stray.escape_ascii();
        return Some(format!(
            "may have only letters in its terms, not \"{stray}\""
        ));
    }
    if operands.len() != inputs {
        let terms = counted(operands.len(), "term");
        return Some(format!("has {terms} for {}", counted(inputs, "input")));
    }
    let mut unused: HashSet<_> = letters().collect();
    let stray = result.letters().find(|letter| !unused.remove(letter))?;
    Some(format!(
        "has {} in its result, where each letter must come once, from an input",
        char::from(stray)
    ))
}
