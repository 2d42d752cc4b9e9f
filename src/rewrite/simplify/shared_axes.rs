//! Gives sizes names of their own where one name would stand for sizes that may differ.
//!
//! onnxruntime lets values share a buffer if their shapes have the same names. It follows the names
//! further in a simplified model, and would fail there on inputs that the original takes.

use hashbrown::{HashMap, HashSet};

use super::facts::Facts;
use crate::ir::{Size, Type, Value, ValueId};
use crate::shape::dim::Dim;

/// For each value that must be declared, the name of each axis that needs one.
pub type Names = HashMap<ValueId, Vec<Option<String>>>;

pub fn names(facts: &Facts<'_>) -> Names {
    let model = facts.model;
    let shared = || model.axes().iter().filter(|axis| axis.uses().len() > 1);
    // A declared rank may show a runtime that a branch which is never taken cannot work.
    if shared().next().is_none() || facts.has_failed_node() {
        return Names::new();
    }
    let plain: HashSet<_> = shared().map(|axis| axis.name()).collect();
    // What a runtime may come to call each size. It knew the file's own names before, and fuses by them.
    let usual_names = |value: Value<'_>| -> Option<Vec<Option<String>>> {
        let inferred = model.free_shapes().type_of(value);
        let declared = value.declared_type().and_then(Type::shape);
        let name = |axis: usize| match [declared, inferred.shape()].map(|sizes| sizes?.get(axis)) {
            [Some(Size::Symbol(_)), _] => None,
            [_, Some(Size::Symbol(name))] => plain.contains(&**name).then(|| name.clone()),
            _ => None,
        };
        Some((0..facts.shape(value)?.len()).map(name).collect())
    };
    let inner = facts.nodes().flat_map(|node| node.writes());
    let inner = inner.filter(|value| !value.is_output());
    let named: Vec<_> = inner
        .filter_map(|value| Some((value, facts.shape(value)?, usual_names(value)?)))
        .collect();

    // The size that most values have keeps the name, so that a runtime fuses as much as before.
    let mut counts = HashMap::<(&str, Dim), usize>::new();
    for (_, sizes, names) in &named {
        for (name, &size) in names.iter().zip(*sizes) {
            if let Some(name) = name {
                *counts.entry((name, size)).or_default() += 1;
            }
        }
    }
    let mut ranked = Vec::from_iter(counts);
    ranked.sort_unstable_by_key(|&(key, count)| (std::cmp::Reverse(count), key));
    let declared = model
        .values()
        .filter_map(|value| value.declared_type()?.shape());
    let taken: HashSet<_> = declared.flatten().collect();
    let numbered = (0..).map(|number| format!("unk__{number}"));
    let mut free = numbered.filter(|name| !taken.contains(&Size::Symbol(name.clone())));
    let mut kept = HashSet::new();
    let mut own = HashMap::new();
    for ((name, size), _) in ranked {
        if !kept.insert(name) {
            own.entry((name, size)).or_insert_with(|| free.next());
        }
    }
    if own.is_empty() {
        return Names::new();
    }

    let mut names = Names::new();
    for (value, sizes, usual) in &named {
        let own_name = |axis: usize| own.get(&(usual[axis].as_deref()?, sizes[axis]))?.as_ref();
        // A size that starts here, as that of a broadcast does, has no name to inherit.
        let starts_here = |axis: usize| {
            let producer = value.producer().into_iter();
            let mut inputs = producer.flat_map(|(node, _)| node.reads());
            let has_it = |input| facts.shape(input).unwrap_or(&[]).contains(&sizes[axis]);
            usual[axis].is_some() && !inputs.any(has_it)
        };
        if (0..sizes.len()).any(|axis| own_name(axis).is_some() || starts_here(axis)) {
            let name = |axis| own_name(axis).or(usual[axis].as_ref()).cloned();
            names.insert(value.id(), (0..sizes.len()).map(name).collect());
        }
    }
    names
}
