//! Shortens a list of units to what a screen holds: by its repeats, its stages, and at last by
//! where it is narrowest.

use hashbrown::HashMap;

use super::flow::{Flow, Slot};
use super::parts::{Kind, PartId, Parts};
use super::runs;
use crate::ops::Property;

/// A network with no more rows is taken in at a glance, and gets no stages.
const MAX_ROWS_WITHOUT_STAGES: usize = 10;
/// What a terminal of 24 lines has room for, beside the inputs and the outputs.
const MAX_TOP_ROWS: usize = 14;
/// A DenseNet has 24 layers in a stage, no two alike.
const MAX_INNER_ROWS: usize = 26;
/// Fewer nodes without weights are not worth a row of their own.
const MIN_JOINED: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Top,
    Inner,
}

/// One part, or all those of a run, which the outline folds.
#[derive(Clone)]
struct Row {
    parts: Vec<PartId>,
    layers: usize,
    /// It changes the resolution.
    resamples: bool,
    /// It pools all positions into one.
    pools: bool,
    /// No weights lie above it.
    is_unlearned: bool,
    /// The number of values that the rows after it read from it or from earlier ones.
    crossing: usize,
}

impl Row {
    /// One row for `rows`, which has `parts`.
    fn of(rows: &[Self], parts: Vec<PartId>) -> Self {
        Self {
            parts,
            layers: rows.iter().map(|row| row.layers).sum(),
            resamples: rows.iter().any(|row| row.resamples),
            pools: rows.first().is_some_and(|row| row.pools),
            is_unlearned: rows.iter().all(|row| row.is_unlearned),
            crossing: rows.last().map_or(0, |row| row.crossing),
        }
    }

    /// A group of `rows`, unless there is only one.
    fn group(rows: &[Self], stem: &'static str, parts: &mut Parts<'_>) -> Self {
        if let [only] = rows {
            return only.clone();
        }
        Self::of(rows, vec![parts.group(Kind::Group(stem), flat(rows))])
    }
}

fn flat(rows: &[Row]) -> Vec<PartId> {
    rows.iter()
        .flat_map(|row| row.parts.iter().copied())
        .collect()
}

/// The parts of the units in `slots`, which are in reading order, gathered into groups.
pub fn arrange(flow: &mut Flow<'_, '_>, slots: &[Slot], level: Level) -> Vec<PartId> {
    let rows = rows(flow, slots);
    let parts = &mut flow.parts;
    // Without layers there is no architecture to find.
    if rows.iter().map(|row| row.layers).sum::<usize>() < 2 {
        return flat(&rows);
    }
    let mut rows = with_runs(rows, parts);
    if level == Level::Inner {
        return flat(&shortened(rows, MAX_INNER_ROWS, parts));
    }
    if rows.len() > MAX_ROWS_WITHOUT_STAGES {
        // Only the first rows are unlearned, and they are no part of the first stage.
        let learned = rows.split_off(rows.partition_point(|row| row.is_unlearned));
        rows = with_ops_joined(&rows, parts);
        rows.extend(in_stages(learned, parts));
    }
    flat(&shortened(rows, MAX_TOP_ROWS, parts))
}

fn rows(flow: &Flow<'_, '_>, slots: &[Slot]) -> Vec<Row> {
    let mut last_reads = HashMap::new();
    for (at, &slot) in slots.iter().enumerate() {
        last_reads.extend(flow.sources(slot).iter().map(|&source| (source, at)));
    }
    let mut ending = vec![0; slots.len()];
    let mut crossing = 0;
    let row = |(at, &slot): (usize, &Slot)| {
        crossing -= ending[at];
        if let Some(&last) = last_reads.get(&slot) {
            crossing += 1;
            ending[last] += 1;
        }
        let part = &flow[slot];
        Row {
            parts: vec![flow.part(slot)],
            layers: part.layers,
            resamples: part.downsamples || part.upsamples,
            pools: part.is(Property::Averages) && flow.only_reader(slot).is_some() && crossing == 1,
            is_unlearned: flow.depth(slot) == 0,
            crossing,
        }
    };
    slots.iter().enumerate().map(row).collect()
}

/// Each of `rows` has one part.
fn with_runs(rows: Vec<Row>, parts: &mut Parts<'_>) -> Vec<Row> {
    let runs = runs::find(&Vec::from_iter(rows.iter().map(|row| &parts[row.parts[0]])));
    let mut folded = Vec::new();
    let mut done = 0;
    for run in runs {
        let within = &rows[run.parts()];
        let mut repeats = Vec::new();
        for repeat in within.chunks(run.period()) {
            let repeat = with_runs(repeat.to_vec(), parts);
            repeats.push(Row::group(&repeat, "layer", parts));
        }
        folded.extend_from_slice(&rows[done..run.parts().start]);
        folded.push(Row::of(within, flat(&repeats)));
        done = run.parts().end;
    }
    folded.extend_from_slice(&rows[done..]);
    folded
}

/// A stage begins where the resolution changes.
fn in_stages(rows: Vec<Row>, parts: &mut Parts<'_>) -> Vec<Row> {
    let mut stages: Vec<Vec<Row>> = Vec::new();
    let mut has_layers = false;
    for row in rows.iter().cloned() {
        let begins_stage = has_layers && (row.resamples || row.pools);
        has_layers = has_layers && !begins_stage || row.layers > 0;
        match stages.last_mut() {
            Some(stage) if !begins_stage => stage.push(row),
            _ => stages.push(vec![row]),
        }
    }
    if !rows.iter().any(|row| row.resamples) || stages.len() < 2 {
        return rows;
    }
    let last = stages.len() - 1;
    let grouped = |(at, stage): (usize, Vec<Row>)| {
        let stem = match &stage[..] {
            [first, ..] if at == last && first.pools => "head",
            all if all.iter().all(|row| row.layers == 0) => "postprocess",
            _ => "stage",
        };
        Row::group(&shortened(stage, MAX_INNER_ROWS, parts), stem, parts)
    };
    stages.into_iter().enumerate().map(grouped).collect()
}

/// Joins each stretch of rows without weights.
fn with_ops_joined(rows: &[Row], parts: &mut Parts<'_>) -> Vec<Row> {
    let mut joined = Vec::new();
    for stretch in rows.chunk_by(|a, b| a.layers + b.layers == 0) {
        if stretch.len() < MIN_JOINED {
            joined.extend_from_slice(stretch);
        } else if stretch.iter().all(|row| row.is_unlearned) {
            joined.push(Row::group(stretch, "preprocess", parts));
        } else {
            joined.push(Row::group(stretch, "ops", parts));
        }
    }
    joined
}

fn shortened(mut rows: Vec<Row>, limit: usize, parts: &mut Parts<'_>) -> Vec<Row> {
    if rows.len() > MAX_TOP_ROWS {
        rows = with_ops_joined(&rows, parts);
    }
    while rows.len() > limit {
        rows = cut(&rows, parts);
    }
    rows
}

/// Groups of about equal length, each of which ends where few values cross.
fn cut(mut rows: &[Row], parts: &mut Parts<'_>) -> Vec<Row> {
    let wanted = rows.len().isqrt().min(MAX_ROWS_WITHOUT_STAGES);
    let mut groups = Vec::new();
    while !rows.is_empty() {
        let lengths = (wanted / 2).max(2)..=(2 * wanted).min(rows.len());
        let length =
            lengths.min_by_key(|&length| (rows[length - 1].crossing, length.abs_diff(wanted)));
        let (own, rest) = rows.split_at(length.unwrap_or(rows.len()));
        groups.push(Row::group(own, "part", parts));
        rows = rest;
    }
    groups
}
