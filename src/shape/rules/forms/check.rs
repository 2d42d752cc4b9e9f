//! Goes through an operator's lines, and reports the first that a node breaks.

use smallvec::{SmallVec, smallvec};

use super::evaluate::{Binding, Scope};
use super::syntax::{
    Constraints, Expression, ExpressionKind, Line, Pattern, Rest, Size, Statement,
};
use super::wording;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;

struct Violation {
    message: String,
    operands: Vec<Operand>,
}

/// The axis that does not fit, after the one that it was held to. Empty if the rank is at fault.
type Mismatch = SmallVec<[Operand; 2]>;

pub fn check(c: &Call<'_>, form: &'static Constraints) {
    // Kernels skip many of their checks when there is nothing to compute.
    if c.shape(0).is_some_and(|shape| shape.contains(&Dim::ZERO)) {
        return;
    }
    let mut scope = Scope {
        c,
        bindings: smallvec![Binding::Free; form.variables],
    };
    let mut around = SmallVec::<[&Line; 4]>::new();
    let mut skipped_past = usize::MAX;
    for line in &form.lines {
        if line.indent > skipped_past {
            continue;
        }
        if (line.guard.as_ref()).is_some_and(|guard| scope.truth(guard) != Some(true)) {
            skipped_past = line.indent;
            continue;
        }
        skipped_past = usize::MAX;
        around.retain(|outer| outer.indent < line.indent);
        around.push(line);
        let Some(statement) = &line.statement else {
            continue;
        };
        let Err(violation) = scope.execute(statement) else {
            continue;
        };
        let guard = around.iter().rev().find_map(|line| line.guard.as_ref());
        let is_worded = matches!(statement, Statement::Holds { message, .. } if message.is_some());
        let message = match guard {
            Some(guard) if !is_worded => {
                format!("{}, {}", wording::of_guard(guard), violation.message)
            }
            _ => violation.message,
        };
        if around.iter().any(|line| line.is_cpu_limit) {
            c.note_kernel_limit(message, &violation.operands);
            continue;
        }
        c.fail::<()>(message, &violation.operands);
        return;
    }
}

impl<'a> Scope<'_, 'a> {
    fn execute(&mut self, statement: &'static Statement) -> Result<(), Violation> {
        match statement {
            Statement::Let(index, value) => {
                self.bindings[*index] = Binding::Computed(self.size(value));
                Ok(())
            }
            Statement::Holds { condition, message } if self.truth(condition) == Some(false) => {
                Err(Violation {
                    message: wording::of_condition(self, condition, *message),
                    operands: Vec::new(),
                })
            }
            Statement::Holds { .. } => Ok(()),
            Statement::HasShape {
                inputs,
                choices,
                text,
            } => inputs.iter().try_for_each(|&(name, slot)| {
                let Some(shape) = self.c.shape(slot) else {
                    return Ok(());
                };
                self.fit_any(choices, slot, shape)
                    .map_err(|mismatch| Violation {
                        message: wording::of_shape(self, name, shape, choices, text),
                        operands: mismatch.into_vec(),
                    })
            }),
        }
    }

    /// Names are bound only if no other choice may fit.
    fn fit_any(
        &mut self,
        choices: &'static [Pattern],
        slot: usize,
        shape: &'a [Dim],
    ) -> Result<(), Mismatch> {
        let mut mismatch = Mismatch::new();
        let mut fitting = None;
        for pattern in choices.iter().filter(|choice| choice.takes(shape.len())) {
            let mut trial = self.clone();
            match trial.fit(pattern, slot, shape) {
                Ok(()) if fitting.is_some() => return Ok(()),
                Ok(()) => fitting = Some(trial),
                Err(found) => mismatch = found,
            }
        }
        *self = fitting.ok_or(mismatch)?;
        Ok(())
    }

    fn fit(
        &mut self,
        pattern: &'static Pattern,
        slot: usize,
        shape: &'a [Dim],
    ) -> Result<(), Mismatch> {
        let rest = pattern.before.len()..shape.len() - pattern.after.len();
        let before = pattern.before.iter().zip(0..);
        for (size, axis) in before.chain(pattern.after.iter().zip(rest.end..)) {
            let given = Operand::axis(slot, axis, shape[axis]);
            match size {
                Size::Any => {}
                Size::OrOne(_) if !self.differ(given.size, Dim::ONE) => {}
                Size::OrOne(wanted) => self.compare(wanted, given)?,
                Size::Exactly(wanted) => {
                    self.compare(wanted, given)?;
                    self.bind(wanted, given);
                }
            }
        }
        let Some(Rest::Named(_, index)) = pattern.rest else {
            return Ok(());
        };
        let given = &shape[rest];
        let Binding::Axes(wanted) = self.bindings[index] else {
            self.bindings[index] = Binding::Axes(given);
            return Ok(());
        };
        let mut pairs = wanted.iter().zip(given);
        if wanted.len() != given.len() || pairs.any(|(&a, &b)| self.differ(a, b)) {
            return Err(Mismatch::new());
        }
        Ok(())
    }

    fn differ(&self, left: Dim, right: Dim) -> bool {
        self.gap(left, right).is_some_and(|gap| gap != 0)
    }

    fn compare(&self, wanted: &'static Expression, given: Operand) -> Result<(), Mismatch> {
        if !self.differ(self.size(wanted), given.size) {
            return Ok(());
        }
        if let ExpressionKind::Variable(index) = wanted.kind
            && let Binding::Axis(first) = self.bindings[index]
        {
            return Err(smallvec![first, given]);
        }
        Err(smallvec![given])
    }

    /// A number tells more than the symbol that must equal it.
    fn bind(&mut self, name: &'static Expression, given: Operand) {
        let ExpressionKind::Variable(index) = name.kind else {
            return;
        };
        let old = self.size(name);
        if !old.is_known() || old.is_symbolic() && given.size.constant().is_some() {
            self.bindings[index] = Binding::Axis(given);
        }
    }
}
