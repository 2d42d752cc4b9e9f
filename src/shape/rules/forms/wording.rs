//! Words a broken rule from its own text and the values in it.

use super::evaluate::{Binding, Scope, Value};
use super::syntax::{Expression, ExpressionKind, Operator, Pattern, Query, Rest, Size};
use crate::base::text::{alternatives, clip, join};
use crate::shape::dim::Dim;

pub fn of_shape(
    scope: &Scope<'_, '_>,
    name: &str,
    shape: &[Dim],
    choices: &'static [Pattern],
    text: &str,
) -> String {
    let list = |sizes: &[Dim]| join(sizes.iter().map(|&size| scope.c.d.text(size)), ", ");
    let mut facts = Vec::new();
    for pattern in choices.iter().filter(|choice| choice.takes(shape.len())) {
        for size in pattern.before.iter().chain(&pattern.after) {
            if let Size::Exactly(size) | Size::OrOne(size) = size {
                collect_values(scope, size, &mut facts);
            }
        }
        if let Some(Rest::Named(name, index)) = pattern.rest
            && let Binding::Axes(sizes) = scope.bindings[index]
        {
            facts.push(format!("{name} is [{}]", list(sizes)));
        }
    }
    let wanted = alternatives(text.split(" | ")).replace('?', " or 1");
    let message = format!("{name} must be {wanted}, but is [{}]", list(shape));
    if facts.is_empty() {
        return message;
    }
    format!("{message}, where {}", listed(&facts))
}

pub fn of_condition(
    scope: &Scope<'_, '_>,
    condition: &'static Expression,
    message: Option<&str>,
) -> String {
    if let Some(message) = message {
        return message.into();
    }
    let mut facts = Vec::new();
    collect_values(scope, condition, &mut facts);
    if facts.is_empty() {
        return requirement(condition);
    }
    format!("{}, but {}", requirement(condition), listed(&facts))
}

fn listed(facts: &[String]) -> String {
    match facts {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", join(first, ", ")),
        _ => facts.concat(),
    }
}

pub fn of_guard(guard: &Expression) -> String {
    match presence(guard) {
        Some((name, true)) => format!("with {name}"),
        Some((name, false)) => format!("without {name}"),
        None => format!("if {}", guard.text),
    }
}

/// The name in `has(name)` or `not has(name)`, and which of the two it is.
fn presence(expression: &Expression) -> Option<(&'static str, bool)> {
    match &expression.kind {
        ExpressionKind::Ask(Query::Has, _) => {
            Some((expression.text.split(['(', ')']).nth(1)?, true))
        }
        ExpressionKind::Not(inner) => presence(inner).map(|(name, is_given)| (name, !is_given)),
        _ => None,
    }
}

fn requirement(condition: &Expression) -> String {
    match presence(condition) {
        Some((name, true)) => return format!("it needs {name}"),
        Some((name, false)) => return format!("it cannot take {name}"),
        None => {}
    }
    if let ExpressionKind::Among(given, choices) = &condition.kind {
        let choices = choices.iter().map(|choice| choice.text);
        return format!("{} must be {}", given.text, alternatives(choices));
    }
    let ExpressionKind::Binary(operator, operands) = &condition.kind else {
        return format!("it needs {}", condition.text);
    };
    let [left, right] = &**operands;
    if let (Some((left, true)), Some((right, true))) = (presence(left), presence(right))
        && *operator == Operator::Equal
    {
        return format!("it needs both {left} and {right}, or neither");
    }
    let relation = match (operator, &left.kind) {
        (Operator::Equal, ExpressionKind::Binary(Operator::Remainder, parts))
            if right.text == "0" =>
        {
            return format!("{} must be a multiple of {}", parts[0].text, parts[1].text);
        }
        (Operator::Equal, _) => "be",
        (Operator::Unequal, _) => "not be",
        (Operator::Less, _) => "be below",
        (Operator::AtMost, _) => "be at most",
        (Operator::Greater, _) => "be above",
        (Operator::AtLeast, _) => "be at least",
        _ => return format!("it needs {}", condition.text),
    };
    format!("{} must {relation} {}", left.text, right.text)
}

/// Adds `name is value` for each known name in the expression.
fn collect_values(scope: &Scope<'_, '_>, expression: &'static Expression, facts: &mut Vec<String>) {
    match &expression.kind {
        ExpressionKind::Number(_)
        | ExpressionKind::Word(_)
        | ExpressionKind::Ask(Query::Has | Query::Stored | Query::Declared, _) => {}
        ExpressionKind::Not(inner) | ExpressionKind::Among(inner, _) => {
            collect_values(scope, inner, facts)
        }
        ExpressionKind::Binary(_, operands) => {
            for operand in operands.iter() {
                collect_values(scope, operand, facts);
            }
        }
        _ => {
            let value = match scope.value(expression) {
                Value::Size(size) if size.is_known() => scope.c.d.text(size),
                Value::Word(word) => format!("\"{}\"", clip(word, 60)),
                _ => return,
            };
            let fact = format!("{} is {value}", expression.text);
            if !facts.contains(&fact) {
                facts.push(fact);
            }
        }
    }
}
