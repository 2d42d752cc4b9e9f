//! Says in a line what kind of network a model is, how deep, and how wide.

mod survey;

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::structure::{Group, ScopeId, Scopes, Structure};
use crate::base::text::{counted, grouped, join};
use crate::ir::{Model, NodeId, Type, ValueId};
use crate::shape::Shapes;
use survey::Survey;

/// More stacks of layers than this are added up.
const MAX_STACKS: usize = 4;
/// A decoder's layer attends twice. A scope that does so more often is one layer that is used again
/// and again, as in ALBERT.
const MAX_ATTENTIONS_IN_LAYER: usize = 2;
/// With fewer convolutions than one for so many products, they only embed the input.
const PRODUCTS_PER_CONVOLUTION: usize = 4;

/// The facts, most telling first: `Transformer`, `6 layers`, `width 384`, `12 heads`. A model with
/// no learned layer has none.
pub fn describe(model: &Model, structure: &Structure, shapes: &Shapes) -> Vec<String> {
    let survey = Survey::of(model, structure, shapes);
    let widths = |sizes: &[u64]| range(sizes).map(|range| format!("width {range}"));
    let facts = match survey.trees[..] {
        [trees] => vec![Some("Tree ensemble".into()), Some(counted(trees, "tree"))],
        [_, ..] => vec![
            Some(counted(survey.trees.len(), "tree ensemble")),
            Some(format!(
                "{} in all",
                counted(survey.trees.iter().sum(), "tree")
            )),
        ],
        [] if !survey.attention.is_empty() && survey.products >= survey.convolutions => {
            transformer(model, structure, &survey)
        }
        [] if survey.convolutions > survey.recurrences => convolutional(&survey),
        [] if survey.recurrences > 0 => {
            vec![
                Some("Recurrent".into()),
                Some(counted(survey.recurrences, "layer")),
                widths(&survey.state_widths),
            ]
        }
        [] if survey.depth > 0 => {
            vec![
                Some("Feed-forward".into()),
                Some(counted(survey.depth, "layer")),
                widths(&survey.product_widths),
            ]
        }
        [] => Vec::new(),
    };
    let mut facts: Vec<_> = facts.into_iter().flatten().collect();
    // What decides where a model can run comes before its sizes, which a narrow screen drops.
    let recurs = survey.recurrences > 0
        && facts
            .first()
            .is_some_and(|kind| !kind.to_lowercase().contains("recurren"));
    let features = [(recurs, "recurrence"), (survey.suppresses, "NMS")];
    let features = features
        .into_iter()
        .filter_map(|(has, name)| has.then_some(name));
    if !facts.is_empty() {
        facts.splice(
            1..1,
            survey
                .precisions
                .iter()
                .copied()
                .chain(features)
                .map(String::from),
        );
    }
    facts
}

fn convolutional(survey: &Survey) -> Vec<Option<String>> {
    let with = match (survey.attention.is_empty(), survey.recurrences) {
        (false, _) => " with attention",
        (true, 1..) => " with recurrence",
        (true, 0) => "",
    };
    vec![
        Some(format!("Convolutional{with}")),
        Some(format!("{} deep", counted(survey.depth, "layer"))),
        (survey.residual_sums > 0).then(|| counted(survey.residual_sums, "residual sum")),
        (survey.skips > 0).then(|| counted(survey.skips, "skip connection")),
        range(&survey.channels).map(|range| format!("{range} channels")),
    ]
}

fn transformer(model: &Model, structure: &Structure, survey: &Survey) -> Vec<Option<String>> {
    let is_state = |&id: &ValueId| {
        model
            .value(id)
            .declared_type()
            .and_then(Type::shape)
            .is_some_and(|shape| shape.len() > 3)
    };
    let has_states = structure
        .input_groups
        .iter()
        .any(|Group { members, .. }| members.iter().all(is_state));
    let has_cache = has_states && !structure.output_groups.is_empty();
    let is_hybrid = survey.convolutions * PRODUCTS_PER_CONVOLUTION > survey.products;
    let with = match (has_cache, is_hybrid) {
        (true, _) => " with cache",
        (false, true) => " with convolutions",
        (false, false) => "",
    };
    let depth = match stacks(&structure.scopes, survey) {
        Some(stacks) if (2..=MAX_STACKS).contains(&stacks.len()) => {
            format!("{} layers", join(stacks, " + "))
        }
        Some(stacks) => counted(stacks.iter().sum(), "layer"),
        None => counted(survey.attention.len(), "attention layer"),
    };
    let knows_all_heads = survey.heads.len() == survey.attention.len();
    let heads = if knows_all_heads {
        range(&survey.heads)
    } else {
        None
    };
    vec![
        Some(format!("Transformer{with}")),
        Some(depth),
        majority(&survey.product_widths)
            .or_else(|| majority(&survey.attended_widths))
            .map(grouped)
            .or_else(|| range(&survey.product_widths))
            .map(|width| format!("width {width}")),
        heads.as_deref().map(|heads| counted_heads(heads, "head")),
        range(&survey.key_heads)
            .filter(|key_heads| Some(key_heads) != heads.as_ref())
            .map(|key_heads| counted_heads(&key_heads, "key-value head")),
    ]
}

fn counted_heads(count: &str, noun: &str) -> String {
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// The number of layers in each stack. A layer is the smallest numbered scope that holds both
/// attention and an activation function.
fn stacks(scopes: &Scopes, survey: &Survey) -> Option<Vec<usize>> {
    let around = |&node: &NodeId| scopes.ancestry(scopes.home(node));
    let activated: HashSet<_> = survey.activations.iter().flat_map(around).collect();
    let is_layer = |scope: &ScopeId| {
        let name = &scopes[*scope].name;
        // An inferred stage is numbered too, and may hold any number of layers.
        let may_be_layer = !scopes.are_inferred() || name.starts_with("layer");
        activated.contains(scope) && may_be_layer && name.ends_with(|c: char| c.is_ascii_digit())
    };
    let mut attentions = HashMap::<_, usize>::new();
    for node in &survey.attention {
        *attentions.entry(around(node).find(is_layer)?).or_default() += 1;
    }
    let mut stacks = BTreeMap::<_, usize>::new();
    for (layer, count) in attentions {
        if count > MAX_ATTENTIONS_IN_LAYER {
            return None;
        }
        // Inferred stacks have no scopes of their own, but a decoder's layers attend more often.
        let stack = (scopes[layer].parent, scopes.are_inferred().then_some(count));
        *stacks.entry(stack).or_default() += 1;
    }
    Some(stacks.into_values().collect())
}

/// `64 to 512`.
fn range(sizes: &[u64]) -> Option<String> {
    let low = sizes.iter().min()?;
    let high = sizes.iter().max()?;
    Some(if low == high {
        grouped(low)
    } else {
        format!("{} to {}", grouped(low), grouped(high))
    })
}

/// The size that more than half are, if there is one.
fn majority(sizes: &[u64]) -> Option<u64> {
    let mut sorted = sizes.to_vec();
    sorted.sort_unstable();
    let median = *sorted.get(sorted.len() / 2)?;
    (2 * sizes.iter().filter(|&&size| size == median).count() > sizes.len()).then_some(median)
}
