//! Matrix products with a batch.

use super::layout::{Layout, Operand, Step};
use super::rules::align;
use crate::ir::Attributes;
use crate::ops::Standard::*;
use crate::rewrite::builder::Attempt;

/// `second` is the slot of the right operand.
pub fn mat_mul(step: &mut Step<'_, '_>, second: usize) -> Attempt<Vec<Layout>> {
    let (a, b) = (step.take(0)?, step.take(second)?);
    let result = step.site.result_shape()?;
    let ranks = (a.shape.len(), b.shape.len());
    // Rows, or columns, are independent of each other.
    if b.layout == Layout::Shared && ranks.1 <= 2 {
        if a.layout.axis().is_some_and(|axis| axis + 1 == ranks.0) {
            step.put(&a, Layout::Stacked)?;
            return Ok(vec![Layout::Stacked]);
        }
        return Ok(vec![a.layout]);
    }
    if a.layout == Layout::Shared && ranks == (2, 2) && b.layout.axis() == Some(1) {
        return Ok(vec![b.layout]);
    }
    if ranks.0 < 2 || ranks.1 < 2 {
        return Err("it multiplies by a vector of each sample".into());
    }
    Ok(vec![align(step, vec![a, b], &result, 2)?])
}

pub fn gemm(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let node = step.node;
    let (a, b) = (step.take(0)?, step.take(1)?);
    let c = step.site.optional(2).map(|_| step.take(2)).transpose()?;
    if (a.shape.len(), b.shape.len()) != (2, 2) {
        return Err("its inputs are no matrices".into());
    }
    let rows = usize::from(node.flag("transA"));
    let has_rows = |c: &Operand| c.shape.len() == 2 && c.shape[0] == a.shape[rows];
    if b.layout == Layout::Shared
        && c.as_ref()
            .is_none_or(|c| c.layout == Layout::Shared || has_rows(c))
    {
        let layout = if a.layout.axis() == Some(rows) {
            a.layout
        } else {
            step.leading_in(&a.shape, rows)?
        };
        step.put(&a, layout)?;
        if let Some(c) =
            c.filter(|c| has_rows(c) && (c.layout != Layout::Shared || c.shape[0] != 1))
        {
            step.put(&c, layout.moved(|_| 0))?;
        }
        return Ok(vec![layout.moved(|_| 0)]);
    }
    for operand in [Some(a), Some(b), c].into_iter().flatten() {
        let operand = step.padded(operand, 2);
        step.put(&operand, Layout::Stacked)?;
    }
    let (site, dtype) = (&step.site, step.site.dtype(0)?);
    let factor = |slot, name| {
        let x = site.input(slot)?;
        Attempt::Ok(if node.flag(name) {
            site.transpose(x, &[0, 2, 1])
        } else {
            x
        })
    };
    let scaled = |x, name| match node.float(name) {
        None | Some(1.0) => x,
        Some(by) => site.op(Mul, &[x, site.number(dtype, by)]),
    };
    let product = scaled(
        site.op(MatMul, &[factor(0, "transA")?, factor(1, "transB")?]),
        "alpha",
    );
    let result = site
        .optional(2)
        .map_or(product, |c| site.op(Add, &[product, scaled(c, "beta")]));
    step.site.replace(&[result])?;
    Ok(vec![Layout::Stacked])
}

pub fn einsum(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let equation = step
        .node
        .text("equation")
        .unwrap_or_default()
        .replace(' ', "");
    let (terms, result) = equation
        .split_once("->")
        .ok_or("its equation does not spell out the result")?;
    let mut terms: Vec<String> = terms.split(',').map(String::from).collect();
    let operands = (0..terms.len())
        .map(|slot| step.take(slot))
        .collect::<Attempt<Vec<_>>>()?;
    if let Some(layout) = by_own_letter(&operands, &terms, result) {
        return Ok(vec![layout]);
    }
    let mut letters = ('a'..='z').chain('A'..='Z');
    let letter = letters
        .find(|&letter| !equation.contains(letter))
        .ok_or("its equation has no letter left")?;
    for operand in operands
        .iter()
        .filter(|operand| operand.layout != Layout::Shared)
    {
        step.put(operand, Layout::Stacked)?;
        terms[operand.slot].insert(0, letter);
    }
    step.site.set_text(
        "equation",
        &format!("{}->{letter}{result}", terms.join(",")),
    );
    Ok(vec![Layout::Stacked])
}

/// The result's layout, if one of its letters stands for the batch wherever it is written.
fn by_own_letter(operands: &[Operand], terms: &[String], result: &str) -> Option<Layout> {
    let first = operands
        .iter()
        .find(|operand| operand.layout != Layout::Shared)?;
    let letter = terms[first.slot].chars().nth(first.layout.axis()?)?;
    let is_right = |operand: &Operand| {
        let term = &terms[operand.slot];
        let wanted = term
            .find(letter)
            .map_or(Layout::Shared, |axis| first.layout.moved(|_| axis));
        operand.layout == wanted && !term.contains('.') && term.matches(letter).count() < 2
    };
    let axis = result.find(letter)?;
    operands
        .iter()
        .all(is_right)
        .then(|| first.layout.moved(|_| axis))
}
