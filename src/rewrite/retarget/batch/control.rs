//! Branches and loops that all samples take together.

use super::layout::{Layout, Step};
use crate::ir::{Graph, Value};
use crate::rewrite::builder::Attempt;

/// Fails without a cause behind an obstacle, which has been named.
fn results_of(step: &Step<'_, '_>, graph: Graph<'_>) -> Attempt<Vec<Layout>> {
    graph
        .outputs()
        .map(|output| step.walk.layout(output).ok_or_else(String::new))
        .collect()
}

pub fn branch(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    if step.layout(0) != Layout::Shared {
        return Err("its condition differs between samples".into());
    }
    step.node
        .subgraphs()
        .for_each(|branch| step.walk.graph(branch));
    let results = step.node.subgraphs().map(|branch| results_of(step, branch));
    match &*results.collect::<Attempt<Vec<_>>>()? {
        [first, second] if first == second => Ok(first.clone()),
        _ => Err("its branches hold the batch in different places; simplify may remove one".into()),
    }
}

pub fn repeat(step: &mut Step<'_, '_>) -> Attempt<Vec<Layout>> {
    let walk = step.walk;
    let body = step.node.subgraphs().next().ok_or("it has no body")?;
    let states: Vec<Value<'_>> = body.formal_inputs().skip(2).collect();
    let mut layouts = Vec::new();
    for (&state, slot) in states.iter().zip(2..) {
        let assumed = walk.states.borrow().get(&state.id()).copied();
        let layout = assumed.unwrap_or(step.allow(slot));
        if assumed.is_some() {
            let start = step.take(slot)?;
            step.put(&start, layout)?;
        }
        walk.set_layout(state, Some(layout));
        layouts.push(layout);
    }
    walk.graph(body);
    let results = results_of(step, body)?;
    let Some((Layout::Shared, results)) = results.split_first() else {
        return Err("the samples would need different numbers of passes".into());
    };
    let mut is_settled = true;
    for ((state, &start), &end) in states.iter().zip(&layouts).zip(results) {
        is_settled &= start == end;
        if start != end && end != Layout::Shared {
            walk.states.borrow_mut().entry(state.id()).or_insert(end);
        }
    }
    if !is_settled {
        return Err("its state holds the batch in another place after each pass".into());
    }
    for (slot, &layout) in results.iter().enumerate().skip(states.len()) {
        if layout == Layout::Stacked {
            let item = body
                .outputs()
                .nth(slot + 1)
                .and_then(|item| walk.builder.known.shape(item));
            let rank = item.ok_or("the rank of its result is not known")?.len() + 2;
            step.site
                .map_result(slot, |site, all| Ok(site.move_axis(all, rank, 1, 0)))?;
        }
        layouts.push(layout.moved(|axis| axis + 1));
    }
    Ok(layouts)
}
