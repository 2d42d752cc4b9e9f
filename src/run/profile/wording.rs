//! Why a model takes its time, in a few sentences.

use hashbrown::HashMap;

use super::report::{Kernel, Timing};
use super::totals::Totals;
use crate::base::text::{byte_size, counted, join, rounded};
use crate::ops::fused::{self, Work};
use crate::run::SessionOptions;
use crate::run::wording::share;

/// A smaller share of the time is not worth a sentence.
const NOTABLE_SHARE: f64 = 0.03;
const MAX_NAMED: usize = 3;
/// The 90th percentile of a quiet machine stays within this factor of the least time.
const NOISY_RATIO: f64 = 1.5;
/// Beyond this factor from the latency, the kernels' sum means something else.
const FAR_RATIO: f64 = 1.5;

pub fn duration(ms: f64) -> String {
    match ms {
        ..0.1 => format!("{} µs", rounded(1000.0 * ms, 2)),
        ..1000.0 => format!("{} ms", rounded(ms, 3)),
        _ => format!("{} s", rounded(ms / 1000.0, 3)),
    }
}

pub fn latency(timing: &Timing) -> String {
    let memory = timing
        .memory_bytes
        .map(|bytes| format!(", and takes {}", byte_size(bytes)));
    let mut text = format!(
        "A run takes {} (the median of {}; least {}, 90th percentile {}). It loads in {}{}.",
        duration(timing.median()),
        timing.runs_ms.len(),
        duration(timing.percentile(0)),
        duration(timing.percentile(90)),
        duration(timing.load_ms),
        memory.unwrap_or_default()
    );
    if timing.percentile(90) > NOISY_RATIO * timing.percentile(0) {
        text += " The machine is noisy, so small differences mean nothing.";
    }
    text
}

/// How many kernels there are of each operator, the most frequent first.
fn tally<'k>(kernels: impl Iterator<Item = &'k Kernel>) -> String {
    let mut counts = HashMap::<&str, usize>::new();
    kernels.for_each(|kernel| *counts.entry(&kernel.op).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
    let more = if counts.len() > 2 * MAX_NAMED {
        " and others"
    } else {
        ""
    };
    join(
        counts
            .iter()
            .take(2 * MAX_NAMED)
            .map(|(op, count)| format!("{count} {op}")),
        ", ",
    ) + more
}

pub fn explanation(totals: &Totals<'_>, session: &SessionOptions) -> Vec<String> {
    let profile = &totals.profile;
    let those =
        |is_meant: fn(&Kernel) -> bool| profile.kernels.iter().filter(move |it| is_meant(it));
    let share_of = |is_meant| totals.share(those(is_meant).map(|kernel| kernel.ms).sum());
    let mut sentences = Vec::new();
    let ratio = totals.whole.ms / profile.timing.median();
    let is_queued = !session.is_on_cpu() && ratio < 1.0 / FAR_RATIO;
    let leading = totals.operators.iter().take(MAX_NAMED);
    let leading = join(
        leading.map(|(op, it)| format!("{} to {op}", share(totals.share(it.ms)))),
        ", ",
    );
    if is_queued {
        sentences.push(format!(
            "The kernels sum to only {}, since this provider records the time of queueing each. Trust \
             the total and the placement; where the time goes is unknown.",
            duration(totals.whole.ms)
        ));
    } else if totals.whole.ms > 0.0 {
        sentences.push(format!(
            "Of the time, {}.",
            leading.replacen(" to ", " goes to ", 1)
        ));
    }
    if ratio > FAR_RATIO {
        sentences.push(format!(
            "Under the profiler the kernels sum to {}, since it adds to each. Small ones look slower than they are.",
            duration(totals.whole.ms)
        ));
    }
    let is_fused = |kernel: &Kernel| kernel.nodes.len() > 1;
    let fusions = match those(is_fused).map(|kernel| kernel.nodes.len()).sum() {
        0 => "Nothing is fused".into(),
        count => format!(
            "{} are fused into {}",
            counted(count, "node"),
            tally(those(is_fused))
        ),
    };
    let removals = match profile.removed.len() {
        0 => String::new(),
        count => format!(" The optimiser folds or drops {}.", counted(count, "node")),
    };
    let kernels = counted(profile.kernels.len(), "kernel");
    sentences.push(format!("The session runs {kernels}. {fusions}.{removals}"));
    for (op, total) in &totals.operators {
        if let Some(warning) = fused::warning(op)
            && totals.share(total.ms) >= NOTABLE_SHARE
        {
            sentences.push(format!(
                "{op} takes {}. {warning}",
                share(totals.share(total.ms))
            ));
        }
    }
    type Overhead = (fn(&Kernel) -> bool, &'static str);
    let overheads: [Overhead; 3] = [
        (
            |it| it.is_unfused_qdq,
            "products that run in float behind a DequantizeLinear, and so pay for both",
        ),
        (
            |it| Work::of(&it.op) == Work::Conversion,
            "quantising and casting",
        ),
        (
            |it| Work::of(&it.op) == Work::Layout,
            "reordering and reshaping",
        ),
    ];
    for (is_meant, words) in overheads {
        if share_of(is_meant) >= NOTABLE_SHARE && !is_queued {
            sentences.push(format!(
                "{} goes into {words}: {}.",
                share(share_of(is_meant)),
                tally(those(is_meant))
            ));
        }
    }
    let is_left = |kernel: &Kernel| SessionOptions::short_name(&kernel.provider) == "cpu";
    if !session.is_on_cpu() && those(is_left).next().is_some() {
        let is_copy = |kernel: &Kernel| Work::of(&kernel.op) == Work::Copy;
        let ms: f64 = those(is_left)
            .chain(those(is_copy))
            .map(|kernel| kernel.ms)
            .sum();
        sentences.push(format!(
            "The provider leaves {} to the CPU: {}. With the copies between them ({}), they take {}.",
            counted(those(is_left).count(), "kernel"),
            tally(those(is_left)),
            those(is_copy).count(),
            duration(ms)
        ));
    }
    sentences
}

/// The ratio of two models, and the main reasons for it.
pub fn contrast([first, other]: [&Totals<'_>; 2]) -> Vec<String> {
    let [ours, theirs] = [first, other].map(|totals| &totals.profile.timing);
    let ratio = theirs.median() / ours.median();
    let medians = format!(
        "{} against {}",
        duration(theirs.median()),
        duration(ours.median())
    );
    if ours.percentile(10) <= theirs.percentile(75) && theirs.percentile(10) <= ours.percentile(75)
    {
        return vec![format!(
            "Neither is faster: the other model takes {medians}, and their times overlap."
        )];
    }
    let (factor, word) = if ratio > 1.0 {
        (ratio, "slower")
    } else {
        (1.0 / ratio, "faster")
    };
    let mut sentences = vec![format!(
        "The other model is {} times {word}: {medians}.",
        rounded(factor, 3)
    )];
    let ms_in = |totals: &Totals<'_>, op: &str| {
        let found = totals.operators.iter().find(|(its, _)| its == op);
        found.map_or(0.0, |(_, total)| totals.scaled_ms(total.ms))
    };
    let ops = || {
        first
            .operators
            .iter()
            .chain(&other.operators)
            .map(|(op, _)| op)
    };
    let change = |op: &str| ms_in(other, op) - ms_in(first, op);
    let by_change = |a: &&String, b: &&String| change(a).total_cmp(&change(b));
    let mut ends = [ops().min_by(by_change), ops().max_by(by_change)];
    if ratio > 1.0 {
        ends.reverse();
    }
    let notable = ends
        .into_iter()
        .flatten()
        .filter(|op| change(op).abs() > NOTABLE_SHARE * ours.median());
    let changes = notable.map(|op| {
        let direction = if change(op) > 0.0 { "more" } else { "less" };
        format!("{} {direction} in {op}", duration(change(op).abs()))
    });
    let changes = join(changes, ", and ");
    if !changes.is_empty() {
        sentences.push(format!("It spends {changes}."));
    }
    // A product has a kernel of another name once it is quantised, which is no loss.
    let is_lost = |kernel: &&Kernel| {
        kernel.nodes.len() > 1
            && (Work::of(&kernel.op) == Work::Other || fused::is_attention(&kernel.op))
            && !other
                .operators
                .iter()
                .any(|(op, _)| op.contains(&kernel.op))
    };
    let lost = || first.profile.kernels.iter().filter(is_lost);
    if let Some(example) = lost().next() {
        let node = first.model.node(example.nodes[0]).label();
        sentences.push(format!(
            "It lacks these fusions of the first: {}, as at {node}.",
            tally(lost())
        ));
    }
    sentences
}
