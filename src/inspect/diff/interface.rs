//! The summary, and what differs outside the graphs.

use std::collections::BTreeMap;

use super::{Aspect, Change, ChangeKind, Diff, Entry, Figure};
use crate::base::text::{byte_size, clip, grouped};
use crate::inspect::summary::{Totals, declared_text, opsets_text};
use crate::ir::{Value, domain_text};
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
    let differing = pairs.into_iter().filter(|(_, [a, b])| a != b);
    differing.map(move |(key, texts)| {
        let change_kind = match texts {
            [None, _] => ChangeKind::Added,
            [_, None] => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        };
        let texts = texts.map(|text| text.map(|text| clip(&text, 200)));
        Entry {
            changes: vec![Change::between(Aspect::Values, texts)],
            ..Entry::new(change_kind, kind, &key)
        }
    })
}

fn ports<'m>(values: impl Iterator<Item = Value<'m>>) -> impl Iterator<Item = (String, String)> {
    values.map(|value| (value.name().to_owned(), declared_text(value)))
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
            let types = types.map(|text| text.unwrap_or("none".into()));
            add(format!("{kind} {name}"), types);
        }
    }
    add("opsets".into(), models.map(|model| opsets_text(model)));
    let both = totals.each_ref();
    add("nodes".into(), both.map(|of| grouped(of.nodes)));
    add("parameters".into(), both.map(|of| grouped(of.parameters)));
    add("bytes".into(), both.map(|of| byte_size(of.bytes)));
    let counts = by_key(totals.map(|totals| totals.operators.into_iter()))
        .into_iter()
        .filter(|(_, [a, b])| a != b);
    diff.operators = counts
        .map(|(op, counts)| (op, counts.map(Option::unwrap_or_default)))
        .collect();

    let opset = |(domain, version): (&str, i64)| (domain_text(domain).into(), version.to_string());
    let opsets = models.map(|model| model.opsets().map(opset));
    diff.entries.extend(entries("opset", by_key(opsets)));
    let owned = |(key, value): (&str, &str)| (key.to_owned(), value.to_owned());
    let metadata = models.map(|model| model.metadata().map(owned));
    diff.entries.extend(entries("metadata", by_key(metadata)));
}
