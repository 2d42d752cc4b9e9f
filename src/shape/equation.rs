//! The parts of an Einsum equation.

/// The letters of one operand or of the result, around the ellipsis if there is one.
pub struct Term {
    pub before: Vec<u8>,
    pub ellipsis: bool,
    pub after: Vec<u8>,
}

impl Term {
    fn parse(text: &str) -> Self {
        let (before, after) = text.split_once("...").unwrap_or((text, ""));
        Self {
            before: before.into(),
            ellipsis: text.contains("..."),
            after: after.into(),
        }
    }

    pub fn letters(&self) -> impl Iterator<Item = u8> {
        self.before.iter().chain(&self.after).copied()
    }
}

pub struct Equation {
    pub operands: Vec<Term>,
    pub result: Term,
}

impl Equation {
    pub fn parse(text: &str) -> Self {
        let text: String = text.split_whitespace().collect();
        let (operands, result) = text
            .split_once("->")
            .map_or((text.as_str(), None), |(left, right)| (left, Some(right)));
        let operands: Vec<_> = operands.split(',').map(Term::parse).collect();
        let result = result.map_or_else(|| implicit_result(&operands), Term::parse);
        Self { operands, result }
    }
}

/// The ellipsis, then the letters that occur once, in alphabetical order.
fn implicit_result(operands: &[Term]) -> Term {
    let mut uses = [0usize; 256];
    for letter in operands.iter().flat_map(Term::letters) {
        uses[usize::from(letter)] += 1;
    }
    let after = (0..=u8::MAX)
        .filter(|&letter| uses[usize::from(letter)] == 1)
        .collect();
    Term {
        before: Vec::new(),
        ellipsis: true,
        after,
    }
}
