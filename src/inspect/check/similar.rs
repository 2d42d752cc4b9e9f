//! Gathers the problems that say the same of different nodes or values.

use hashbrown::HashMap;

use crate::ir::{Model, Problem};

/// Positions in a list of problems; never empty.
pub struct SimilarProblems(pub Vec<usize>);

/// The message without the names and the sizes that differ from place to place.
fn message_template(model: &Model, problem: &Problem) -> String {
    let node = problem.node().map(|node| model.node(node));
    let of_value = problem.value.map(|value| model.value(value).name());
    let name = of_value.or(node.map(|node| node.label()));
    let message = problem.message().replacen(name.unwrap_or_default(), "", 1);
    match (message.split_once('('), message.split_once(')')) {
        (Some((before, _)), Some((_, after))) if problem.value.is_some() => {
            [before, after].concat()
        }
        _ => message,
    }
}

/// The groups are in the order in which each group's first problem comes.
pub fn group_similar(model: &Model, problems: &[Problem]) -> Vec<SimilarProblems> {
    let mut groups: Vec<SimilarProblems> = Vec::new();
    let mut positions = HashMap::new();
    for (index, problem) in problems.iter().enumerate() {
        let key = (
            problem.code,
            problem.severity.name(),
            message_template(model, problem),
        );
        let position = *positions.entry(key).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.0.push(index),
            None => groups.push(SimilarProblems(vec![index])),
        }
    }
    groups
}
