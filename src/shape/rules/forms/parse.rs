//! Reads an operator's lines, and looks their names up in its signature.

use super::syntax::{
    AttributeDefault, Constraints, Expression, ExpressionKind, Line, Operator, Pattern, Query,
    QueryTarget, Rest, Size, Statement,
};
use crate::ops::{Signature, signature};

type Parsed<T> = Result<T, String>;

/// From the loosest binding to the tightest. A sign comes before those that it starts with.
const LEVELS: [&[(&str, Operator)]; 5] = [
    &[("or", Operator::Or)],
    &[("and", Operator::And)],
    &[
        ("==", Operator::Equal),
        ("!=", Operator::Unequal),
        ("<=", Operator::AtMost),
        (">=", Operator::AtLeast),
        ("<", Operator::Less),
        (">", Operator::Greater),
    ],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[
        ("*", Operator::Multiply),
        ("/^", Operator::DivideUp),
        ("/", Operator::Divide),
        ("%", Operator::Remainder),
    ],
];
const COMPARISONS: usize = 2;

const FUNCTIONS: [(&str, Query); 10] = [
    ("has", Query::Has),
    ("rank", Query::Rank),
    ("count", Query::Count),
    ("value", Query::Value),
    ("least", Query::Least),
    ("most", Query::Most),
    ("sum", Query::Sum),
    ("type", Query::Type),
    ("stored", Query::Stored),
    ("declared", Query::Declared),
];

pub fn form(domain: &str, op_type: &str, lines: &[&'static str]) -> Parsed<Constraints> {
    let mut parser = Parser {
        versions: signature::history(domain, op_type).collect(),
        variables: Vec::new(),
        rest: "",
    };
    let line = |&text| {
        parser
            .line(text)
            .map_err(|cause| format!("{cause} in: {text}"))
    };
    Ok(Constraints {
        lines: lines.iter().map(line).collect::<Parsed<_>>()?,
        variables: parser.variables.len(),
    })
}

struct Parser {
    /// Oldest first.
    versions: Vec<Signature>,
    variables: Vec<&'static str>,
    /// What is left of the line, with no space in front.
    rest: &'static str,
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl Parser {
    fn take(&mut self, length: usize) -> &'static str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn next_name(&self) -> &'static str {
        self.rest.split(|c| !is_in_name(c)).next().unwrap_or("")
    }

    fn name(&mut self) -> &'static str {
        self.take(self.next_name().len())
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = if token.starts_with(is_in_name) {
            self.next_name() == token
        } else {
            self.rest.starts_with(token)
        };
        if is_next {
            self.take(token.len());
        }
        is_next
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            return Ok(());
        }
        Err(format!("expected {token} at \"{}\"", self.rest))
    }

    fn since(&self, start: &'static str) -> &'static str {
        start[..start.len() - self.rest.len()].trim_end()
    }

    fn list<T>(&mut self, between: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(between) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The newest version's names go first.
    fn subject(&self, name: &'static str) -> Option<QueryTarget> {
        let versions = || self.versions.iter().rev();
        let place = |names: &[String]| names.iter().position(|port| port == name);
        if let Some(slot) = versions().find_map(|version| place(&version.inputs.names)) {
            return Some(QueryTarget::Input(slot));
        }
        if let Some(version) = versions().find(|version| version.kind_of(name).is_some()) {
            let default = match version.defaults.iter().find(|(known, _)| known == name) {
                Some((_, text)) => text.parse().map_or_else(
                    |_| AttributeDefault::Word(text.trim_matches('"').into()),
                    AttributeDefault::Number,
                ),
                None => AttributeDefault::None,
            };
            return Some(QueryTarget::Attribute { name, default });
        }
        let slot = versions().find_map(|version| place(&version.outputs.names))?;
        Some(QueryTarget::Output(slot))
    }

    fn known_subject(&self, name: &'static str) -> Parsed<QueryTarget> {
        self.subject(name)
            .ok_or_else(|| format!("no port or attribute is called {name}"))
    }

    fn variable(&mut self, name: &'static str) -> usize {
        if let Some(index) = self.variables.iter().position(|known| *known == name) {
            return index;
        }
        self.variables.push(name);
        self.variables.len() - 1
    }

    fn line(&mut self, text: &'static str) -> Parsed<Line> {
        let (code, message) = match text.split_once(" -- ") {
            Some((code, message)) => (code, Some(message)),
            None => (text, None),
        };
        self.rest = code.trim();
        let is_cpu_limit = self.eat("cpu");
        let mut guard = None;
        if self.eat("if") {
            guard = Some(self.expression()?);
            self.expect(":")?;
        }
        let mut statement = None;
        if !self.rest.is_empty() {
            statement = Some(self.statement(message)?);
        }
        if !self.rest.is_empty() {
            return Err(format!("\"{}\" is left over", self.rest));
        }
        Ok(Line {
            indent: text.len() - text.trim_start().len(),
            is_cpu_limit,
            guard,
            statement,
        })
    }

    fn statement(&mut self, message: Option<&'static str>) -> Parsed<Statement> {
        if self.eat("let") {
            let name = self.name();
            if self.subject(name).is_some() {
                return Err(format!("{name} is taken"));
            }
            self.expect("=")?;
            let value = self.expression()?;
            return Ok(Statement::Let(self.variable(name), value));
        }
        if !self.rest.contains(" is [") && !self.rest.contains(" are [") {
            let condition = self.expression()?;
            return Ok(Statement::Holds { condition, message });
        }
        let inputs = self.list(",", Self::input)?;
        self.expect(if inputs.len() == 1 { "is" } else { "are" })?;
        let text = self.rest;
        Ok(Statement::HasShape {
            inputs,
            choices: self.list("|", Self::pattern)?,
            text,
        })
    }

    fn input(&mut self) -> Parsed<(&'static str, usize)> {
        let name = self.name();
        match self.subject(name) {
            Some(QueryTarget::Input(slot)) => Ok((name, slot)),
            _ => Err(format!("no input is called {name}")),
        }
    }

    fn pattern(&mut self) -> Parsed<Pattern> {
        let mut pattern = Pattern {
            before: Vec::new(),
            rest: None,
            after: Vec::new(),
        };
        self.expect("[")?;
        while !self.eat("]") {
            if self.eat("..") {
                pattern.rest = Some(match self.name() {
                    "" => Rest::Any,
                    name => Rest::Named(name, self.variable(name)),
                });
            } else if pattern.rest.is_some() {
                pattern.after.push(self.size()?);
            } else {
                pattern.before.push(self.size()?);
            }
            self.eat(",");
        }
        Ok(pattern)
    }

    fn size(&mut self) -> Parsed<Size> {
        if self.eat("_") {
            return Ok(Size::Any);
        }
        // Only a name that stands alone can be new.
        let name = self.next_name();
        let stands_alone = self.rest[name.len()..].starts_with([',', ']']);
        if stands_alone && name.starts_with(char::is_alphabetic) && self.subject(name).is_none() {
            self.variable(name);
        }
        let size = self.expression()?;
        if self.eat("?") {
            return Ok(Size::OrOne(size));
        }
        Ok(Size::Exactly(size))
    }

    fn expression(&mut self) -> Parsed<Expression> {
        self.level(0)
    }

    fn level(&mut self, level: usize) -> Parsed<Expression> {
        let start = self.rest;
        let spelt = |parser: &Self, kind| Expression {
            text: parser.since(start),
            kind,
        };
        let Some(operators) = LEVELS.get(level) else {
            let kind = self.atom()?;
            return Ok(spelt(self, kind));
        };
        if level == COMPARISONS && self.eat("not") {
            let kind = ExpressionKind::Not(self.level(level)?.into());
            return Ok(spelt(self, kind));
        }
        let mut left = self.level(level + 1)?;
        if level == COMPARISONS && self.eat("in") {
            self.expect("{")?;
            let choices = self.list(",", Self::expression)?;
            self.expect("}")?;
            return Ok(spelt(self, ExpressionKind::Among(left.into(), choices)));
        }
        while let Some(&(_, operator)) = operators.iter().find(|(sign, _)| self.eat(sign)) {
            let operands = [left, self.level(level + 1)?];
            left = spelt(self, ExpressionKind::Binary(operator, operands.into()));
        }
        Ok(left)
    }

    fn number(&mut self) -> Parsed<i64> {
        let sign = if self.eat("-") { -1 } else { 1 };
        let digits = self.name().parse::<i64>();
        digits
            .map(|number| sign * number)
            .map_err(|_| format!("expected a number before \"{}\"", self.rest))
    }

    fn atom(&mut self) -> Parsed<ExpressionKind> {
        if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            return Ok(inner.kind);
        }
        if self.eat("\"") {
            let word = self.name();
            self.expect("\"")?;
            return Ok(ExpressionKind::Word(word));
        }
        if !self.rest.starts_with(char::is_alphabetic) {
            return self.number().map(ExpressionKind::Number);
        }
        let name = self.name();
        if let Some(&(_, query)) = FUNCTIONS.iter().find(|(known, _)| *known == name)
            && self.eat("(")
        {
            let argument = self.name();
            self.expect(")")?;
            return Ok(ExpressionKind::Ask(query, self.known_subject(argument)?));
        }
        if name == "item" && self.eat("(") {
            let (_, slot) = self.input()?;
            self.expect(",")?;
            let index = self.expression()?.into();
            self.expect(")")?;
            return Ok(ExpressionKind::Item(QueryTarget::Input(slot), index));
        }
        if self.eat("[") {
            let index = self.expression()?.into();
            self.expect("]")?;
            return Ok(match self.known_subject(name)? {
                QueryTarget::Input(slot) => ExpressionKind::Size(slot, index),
                attribute => ExpressionKind::Item(attribute, index),
            });
        }
        match self.subject(name) {
            Some(attribute @ QueryTarget::Attribute { .. }) => {
                Ok(ExpressionKind::Ask(Query::Value, attribute))
            }
            Some(_) => Err(format!("{name} is a port, not a number")),
            None if name == "opset" => Ok(ExpressionKind::Opset),
            None if name == "listed_inputs" => Ok(ExpressionKind::ListedInputs),
            None if name == "skipped_inputs" => Ok(ExpressionKind::SkippedInputs),
            None if self.variables.contains(&name) => {
                Ok(ExpressionKind::Variable(self.variable(name)))
            }
            None => Err(format!("nothing is called {name}")),
        }
    }
}
