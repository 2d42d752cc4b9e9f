//! Times a default session, and puts the time on the file's own nodes.

use std::io::{self, Write};

use hashbrown::HashMap;
use serde::Serialize;
use serde_json::json;

use super::runtime::{FedInput, Outcome, Runtime, write_prose};
use super::text::table;
use crate::base::error::{Error, Result};
use crate::base::text::{counted, magnitude, rounded};
use crate::ir::Node;
use crate::loader::LoadedModel;
use crate::run::Mode;
use crate::run::inputs::Inputs;
use crate::run::profile::report::Kernel;
use crate::run::profile::totals::{Total, Totals};
use crate::run::profile::wording::{self, duration};
use crate::run::wording::{Gate, share};

const MAX_ROWS: usize = 10;
const MAX_RUNS: usize = 1_000_000;
/// A trace ends with this, which tells it from other files.
pub(crate) const TRACE_END: &str = r#""otherData":{"producer":"onnxtui"}}"#;

/// What [`Runtime::profile`] found.
pub struct ProfileReport<'m> {
    outcome: Outcome<'m>,
    totals: Vec<Totals<'m>>,
}

/// Where one model's time goes. All times are in milliseconds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ModelProfile<'r> {
    /// The model's file.
    pub path: Option<String>,
    /// Of whole runs, without the profiler.
    pub latency_ms: Latency,
    /// The time to make the session.
    pub load_ms: f64,
    /// What the process has grown by, once the session has loaded and run.
    pub memory_bytes: Option<u64>,
    /// In the order in which they run.
    pub kernels: Vec<KernelTime<'r>>,
    /// The nodes that were folded or dropped.
    pub removed: Vec<RemovedNode<'r>>,
    /// Each scope's time, with all that is inside it.
    pub scopes: Vec<ScopeTime<'r>>,
    /// The time of the kernels of each operator, the slowest first.
    pub operators: Vec<OperatorTime<'r>>,
}

/// The times of whole runs.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Latency {
    /// The least.
    pub min: f64,
    /// The median.
    pub median: f64,
    /// The 90th percentile.
    pub p90: f64,
}

/// One kernel of the optimised session.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct KernelTime<'r> {
    /// Its operator.
    pub op: &'r str,
    /// The execution provider that runs it.
    pub provider: &'r str,
    /// The path of its first node's graph.
    pub graph: String,
    /// The labels of the nodes that it stands for. There are none if onnxruntime added it.
    pub nodes: Vec<String>,
    /// The shapes of its outputs in its first call.
    pub shapes: &'r [Vec<i64>],
    /// Its own time in one run, without that of its subgraphs.
    pub ms: f64,
    /// Its calls in one run.
    pub calls: u64,
    /// Its multiply-accumulates in one run, as far as they are known.
    pub macs: u64,
}

/// A node that no kernel stands for.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RemovedNode<'r> {
    /// Its label.
    pub label: &'r str,
    /// The path of its graph.
    pub graph: String,
}

/// The time of one scope.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ScopeTime<'r> {
    /// The names from the outermost scope to this one.
    pub path: Vec<&'r str>,
    /// The path of its graph.
    pub graph: String,
    /// The time of its kernels.
    pub ms: f64,
}

/// The time of one operator.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OperatorTime<'r> {
    /// The kernels' operator.
    pub name: &'r str,
    /// Their time.
    pub ms: f64,
}

impl Runtime<'_> {
    /// Times the default session of a model, or of two in turn. Without `runs`, each runs for about
    /// a second. It fails if a model does not run.
    ///
    /// ```no_run
    /// use onnxtui::{Inputs, Loader, Runtime};
    ///
    /// let model = Loader::new().load_path("assets/encoder.onnx")?;
    /// let report = Runtime::in_process().profile(&model, None, &Inputs::new(), None)?;
    /// println!("{} ms", report.models()[0].latency_ms.median);
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn profile<'m>(
        &self,
        model: &'m LoadedModel,
        other: Option<&'m LoadedModel>,
        inputs: &Inputs,
        runs: Option<usize>,
    ) -> Result<ProfileReport<'m>> {
        if runs.is_some_and(|runs| !(1..=MAX_RUNS).contains(&runs)) {
            return Err(Error::input("the runs must be from 1 to 1,000,000"));
        }
        let (mode, _folder) = Mode::profile(runs)?;
        let models = [model].into_iter().chain(other).collect();
        let mut outcome = self.attempt(models, inputs, mode, Gate::default())?;
        outcome.ensure_complete().map_err(|error| {
            let failed = outcome
                .failure()
                .map(|failure| outcome.models[failure.model]);
            match failed.and_then(|model| model.external.model_path.as_ref()) {
                Some(path) => error.at(path.display()),
                None => error,
            }
        })?;
        let profiles = std::mem::take(&mut outcome.report.profiles)
            .into_iter()
            .zip(&outcome.models);
        let totals = profiles
            .map(|(profile, model)| Totals::new(model, &outcome.fed, profile))
            .collect();
        Ok(ProfileReport { outcome, totals })
    }
}

fn model_profile<'r>(totals: &'r Totals<'_>) -> ModelProfile<'r> {
    let Totals {
        model,
        profile,
        structure,
        ..
    } = totals;
    let kernel = |(kernel, total): (&'r Kernel, &Total)| {
        let nodes = || kernel.nodes.iter().map(|&node| model.node(node));
        let graph = nodes().next().map_or(model.main_graph(), Node::graph);
        let label = |node: Node<'_>| {
            if node.graph() == graph {
                node.label().into()
            } else {
                node.graph().qualify(node.label())
            }
        };
        KernelTime {
            op: &kernel.op,
            provider: &kernel.provider,
            graph: graph.path(),
            nodes: nodes().map(label).collect(),
            shapes: &kernel.shapes,
            ms: kernel.ms,
            calls: kernel.calls,
            macs: total.macs as u64,
        }
    };
    let removed = profile.removed.iter().map(|&node| model.node(node));
    let scopes = totals
        .scopes_in_order()
        .into_iter()
        .map(|(scope, total)| ScopeTime {
            path: structure.scopes.path(scope),
            graph: model.graph(structure.scopes[scope].graph).path(),
            ms: total.ms,
        });
    let operators = totals.operators.iter();
    let [min, median, p90] = [0, 50, 90].map(|percent| profile.timing.percentile(percent));
    ModelProfile {
        path: model
            .external
            .model_path
            .as_ref()
            .map(|path| path.display().to_string()),
        latency_ms: Latency { min, median, p90 },
        load_ms: profile.timing.load_ms,
        memory_bytes: profile.timing.memory_bytes,
        kernels: profile
            .kernels
            .iter()
            .zip(&totals.kernels)
            .map(kernel)
            .collect(),
        removed: removed
            .map(|it| RemovedNode {
                label: it.label(),
                graph: it.graph().path(),
            })
            .collect(),
        scopes: scopes.collect(),
        operators: operators
            .map(|(name, total)| OperatorTime { name, ms: total.ms })
            .collect(),
    }
}

impl ProfileReport<'_> {
    /// The first model's, and then the other's.
    pub fn models(&self) -> Vec<ModelProfile<'_>> {
        self.totals.iter().map(model_profile).collect()
    }

    /// The other model's median latency over the first's.
    pub fn ratio(&self) -> Option<f64> {
        let median = |side: usize| Some(self.totals.get(side)?.profile.timing.median());
        Some(median(1)? / median(0)?)
    }

    /// What each input was given.
    pub fn inputs(&self) -> Vec<FedInput<'_>> {
        self.outcome.inputs()
    }

    /// Writes one run of each model as a Chrome trace, which Perfetto opens.
    pub fn write_trace(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut events = Vec::new();
        for (process, totals) in (1..).zip(&self.totals) {
            let path = totals.model.external.model_path.as_deref();
            let name = path.map_or("model".into(), |path| path.to_string_lossy());
            events.push(
                json!({"ph": "M", "name": "process_name", "pid": process, "args": {"name": name}}),
            );
            let calls = &totals.profile.calls;
            for call in calls {
                let kernel = &totals.profile.kernels[call.kernel];
                events.push(json!({
                    "ph": "X", "name": totals.nodes_in_brief(kernel), "cat": kernel.op, "pid": process, "tid": 1,
                    "ts": call.start_us - calls[0].start_us, "dur": call.duration_us,
                    "args": {"provider": kernel.provider, "shapes": kernel.shapes},
                }));
            }
        }
        write!(
            out,
            r#"{{"traceEvents":{},{TRACE_END}"#,
            serde_json::Value::from(events)
        )
    }

    /// Writes what `onnxtui profile` prints.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        if let [first, other] = &self.totals[..] {
            write_prose(out, &wording::contrast([first, other]).join(" "))?;
            writeln!(out)?;
        }
        for (totals, which) in self
            .totals
            .iter()
            .zip(["The first model. ", "The other model. "])
        {
            let which = if self.totals.len() > 1 { which } else { "" };
            write_prose(
                out,
                &format!("{which}{}", wording::latency(&totals.profile.timing)),
            )?;
            for sentence in wording::explanation(totals, &self.outcome.session) {
                write_prose(out, &sentence)?;
            }
            writeln!(out)?;
        }
        match &self.totals[..] {
            [first, other] => write_side_by_side(out, [first, other])?,
            all => write_tables(out, &all[0])?,
        }
        self.outcome.write_inputs(out)
    }
}

/// The rows that are past the limit take one row together.
fn write_totals(
    out: &mut dyn Write,
    totals: &Totals<'_>,
    title: &str,
    rows: &[(String, Total)],
) -> io::Result<()> {
    let row = |name: String, total: Total| {
        let ms = totals.scaled_ms(total.ms);
        let [macs, rate] = if total.macs > 0.0 && ms > 0.0 {
            [
                magnitude(total.macs as u64),
                rounded(total.macs / ms / 1e6, 3),
            ]
        } else {
            Default::default()
        };
        [
            format!("{:>6}", share(totals.share(total.ms))),
            duration(ms),
            macs,
            rate,
            name,
        ]
    };
    let mut lines = vec![[" share", "time", "MACs", "GMAC/s", title].map(String::from)];
    lines.extend(
        rows.iter()
            .take(MAX_ROWS)
            .map(|(name, total)| row(name.clone(), *total)),
    );
    if let Some(rest @ [_, ..]) = rows.get(MAX_ROWS..) {
        let ms = rest.iter().map(|(_, total)| total.ms).sum();
        lines.push(row(
            counted(rest.len(), "other"),
            Total {
                ms,
                ..Total::default()
            },
        ));
    }
    table(out, "", || lines.iter().cloned())?;
    writeln!(out)
}

fn write_tables(out: &mut dyn Write, totals: &Totals<'_>) -> io::Result<()> {
    let with_counts = |rows: &[(String, Total)]| {
        let named = rows
            .iter()
            .map(|(name, it)| (format!("{name} ({})", counted(it.kernels, "kernel")), *it));
        Vec::from_iter(named)
    };
    if !totals.structure.scopes.is_flat() {
        write_totals(
            out,
            totals,
            "scope, with its repeats",
            &with_counts(&totals.by_repeat()),
        )?;
    }
    write_totals(out, totals, "operator", &with_counts(&totals.operators))?;
    let kernels = totals.profile.kernels.iter().zip(&totals.kernels);
    let mut kernels: Vec<_> = kernels
        .map(|(it, total)| (format!("{} {}", it.op, totals.nodes_in_brief(it)), *total))
        .collect();
    kernels.sort_by(|a, b| b.1.ms.total_cmp(&a.1.ms));
    write_totals(out, totals, "kernel", &kernels)
}

/// By scope if both have scopes, and else by operator. The largest changes come first.
fn write_side_by_side(out: &mut dyn Write, both: [&Totals<'_>; 2]) -> io::Result<()> {
    let has_scopes = both.iter().all(|totals| !totals.structure.scopes.is_flat());
    let mut times = HashMap::<String, [f64; 2]>::new();
    for (side, totals) in both.into_iter().enumerate() {
        for (name, total) in if has_scopes {
            totals.by_repeat()
        } else {
            totals.operators.clone()
        } {
            times.entry(name).or_default()[side] = totals.scaled_ms(total.ms);
        }
    }
    let mut times: Vec<_> = times.into_iter().collect();
    let change = |[first, other]: [f64; 2]| (other - first).abs();
    times.sort_by(|a, b| change(b.1).total_cmp(&change(a.1)).then(a.0.cmp(&b.0)));
    let title = if has_scopes {
        "scope, with its repeats"
    } else {
        "operator"
    };
    let row = |(name, [first, other]): &(String, [f64; 2])| {
        let ratio = if first * other > 0.0 {
            rounded(other / first, 2)
        } else {
            "-".into()
        };
        let [first, other] =
            [*first, *other].map(|ms| if ms > 0.0 { duration(ms) } else { "-".into() });
        [first, other, ratio, name.clone()]
    };
    let header = ["first", "other", "ratio", title].map(String::from);
    table(out, "", || {
        std::iter::once(header.clone()).chain(times.iter().take(MAX_ROWS).map(row))
    })?;
    writeln!(out)
}

impl Serialize for ProfileReport<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let session = &self.outcome.session;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("engine", &self.outcome.report.engine)?;
        map.serialize_entry("provider", session.provider.as_deref().unwrap_or("cpu"))?;
        map.serialize_entry("threads", &session.threads)?;
        map.serialize_entry("inputs", &self.inputs())?;
        map.serialize_entry("models", &self.models())?;
        map.serialize_entry("ratio", &self.ratio())?;
        map.end()
    }
}
