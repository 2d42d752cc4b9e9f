//! The summary, and what differs outside the graphs.

use std::collections::BTreeMap;

use super::{Aspect, Change, ChangeKind, Diff, Entry, Figure};
use crate::base::text::{byte_size, clip, grouped};
use crate::inspect::summary::{Totals, opsets_text};
use crate::ir::Value;
use crate::loader::LoadedModel;

fn by_key<T>(sides: [impl Iterator<Item = (String, T)>; 2]) -> BTreeMap<String, [Option<T>; 2]> {
    let mut merged = BTreeMap::<_, [Option<T>; 2]>::new();
    for (side, pairs) in sides.into_iter().enumerate() {
        for (key, value) in pairs {
            merged.entry(key).or_default()[side] = Some(value);
        }
    }
    merged
}

fn entries(
    kind: &'static str,
    pairs: BTreeMap<String, [Option<String>; 2]>,
) -> impl Iterator<Item = Entry> {
    pairs
        .into_iter()
        .filter(|(_, [a, b])| a != b)
        .map(move |(key, texts)| {
            let [before, after] = texts.map(|text| text.map(|text| clip(&text, 200)));
            let change_kind = [(ChangeKind::Added, &before), (ChangeKind::Removed, &after)]
                .into_iter()
                .find(|(_, text)| text.is_none());
            let entry = Entry::new(
                change_kind.map_or(ChangeKind::Changed, |(change_kind, _)| change_kind),
                kind,
                &key,
            );
            Entry {
                changes: vec![Change {
                    aspect: Aspect::Values,
                    at: None,
                    before,
                    after,
                }],
                ..entry
            }
        })
}

fn ports<'m>(values: impl Iterator<Item = Value<'m>>) -> impl Iterator<Item = (String, String)> {
    values.map(|value| {
        (
            value.name().to_owned(),
            value
                .declared_type()
                .cloned()
                .unwrap_or_default()
                .to_string(),
        )
    })
}

pub fn summarise(models: [&LoadedModel; 2], diff: &mut Diff) {
    let totals = models.map(|model| Totals::of(model));
    let graphs = models.map(|model| model.main_graph());
    let mut add = |name: String, values| diff.figures.push(Figure { name, values });
    for (kind, pairs) in [
        ("input", by_key(graphs.map(|graph| ports(graph.inputs())))),
        ("output", by_key(graphs.map(|graph| ports(graph.outputs())))),
    ] {
        for (name, types) in pairs {
            add(
                format!("{kind} {name}"),
                types.map(|text| text.unwrap_or("none".into())),
            );
        }
    }
    add("opsets".into(), models.map(|model| opsets_text(model)));
    add(
        "nodes".into(),
        totals.each_ref().map(|totals| grouped(totals.nodes)),
    );
    add(
        "parameters".into(),
        totals.each_ref().map(|totals| grouped(totals.parameters)),
    );
    add(
        "bytes".into(),
        totals.each_ref().map(|totals| byte_size(totals.bytes)),
    );
    let counts = by_key(totals.map(|totals| totals.operators.into_iter()))
        .into_iter()
        .filter(|(_, [a, b])| a != b);
    diff.operators = counts
        .map(|(op, counts)| (op, counts.map(Option::unwrap_or_default)))
        .collect();

    let opset = |(domain, version): (&str, i64)| {
        (
            crate::ir::domain_text(domain).to_owned(),
            version.to_string(),
        )
    };
    diff.entries.extend(entries(
        "opset",
        by_key(models.map(|model| model.opsets().map(opset))),
    ));
    let metadata = models.map(|model| {
        model
            .metadata()
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
    });
    diff.entries.extend(entries("metadata", by_key(metadata)));
}
