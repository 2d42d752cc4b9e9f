//! Going along an edge, from wherever a node or a value is selected.

use crate::app::tui::component::Context;
use crate::app::tui::keys::{self, Action, Navigate};
use crate::inspect::outline::{Grouping, Place};
use crate::ir::Value;

/// The nodes that read the values, and then the outputs that return them.
pub fn readers<'m>(values: impl IntoIterator<Item = Value<'m>>) -> Vec<Place> {
    let values: Vec<_> = values.into_iter().collect();
    let nodes = values.iter().flat_map(|value| value.consumers());
    let mut places: Vec<_> = nodes.map(|(node, _)| Place::Node(node.id())).collect();
    places.dedup();
    let outputs = values.iter().filter(|value| value.is_output());
    places.extend(outputs.map(|value| Place::Output(value.id())));
    places
}

pub fn go_to_producer(places: impl IntoIterator<Item = Place>, cx: &mut Context<'_>) {
    go_to_likeliest(places.into_iter().collect(), "producer", cx);
}

pub fn go_to_consumer(places: impl IntoIterator<Item = Place>, cx: &mut Context<'_>) {
    go_to_likeliest(places.into_iter().collect(), "consumer", cx);
}

fn go_to_likeliest(places: Vec<Place>, noun: &str, cx: &mut Context<'_>) {
    let outline = cx.session().opened().outline(Grouping::ByScope);
    // The data matters more than the weights and the shape arithmetic, and any node more than an
    // output.
    let rank = |&&at: &&Place| (matches!(at, Place::Output(_)), outline.is_plumbing(at));
    let Some(&likeliest) = places.iter().min_by_key(rank) else {
        return cx.notify(format!("no {noun}"));
    };
    if places.len() > 1 {
        let back = keys::name(Navigate::Back);
        let next_pane = keys::name(Action::NextPane(1));
        cx.notify(format!(
            "first of {} {noun}s; {back} goes back, where {next_pane} lists them",
            places.len()
        ));
    }
    cx.reveal(likeliest);
}
