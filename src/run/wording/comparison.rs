//! The verdict on a comparison, and its causes.

use super::{Concern, Finding, Places, decibels, share};
use crate::base::error::{Error, Result};
use crate::base::text::{counted, grouped, rounded, some_of};
use crate::ir::Model;
use crate::ops::{Family, Property};
use crate::run::GOOD_DECIBELS;
use crate::run::SessionOptions;
use crate::run::advice::{Conversion, has_half};
use crate::run::figures::{Lost, Remains};
use crate::run::inputs::Samples;
use crate::run::outputs::is_cache;
use crate::run::report::{
    CLEAR_LEAD_DECIBELS, Cause, Comparison, NoSession, OutputFigures, Report, Side, Suspect,
};
use crate::weights::Mismatch;

/// The error is then a third, a tenth and a hundredth of the signal.
const BROKEN_DECIBELS: f64 = 10.0;
pub const POOR_DECIBELS: f64 = 20.0;
pub const FAIR_DECIBELS: f64 = 40.0;
const POOR_AGREEMENT: f64 = 0.8;
const FAIR_AGREEMENT: f64 = 0.99;
/// A value whose largest magnitude is this many times its median has outliers.
const OUTLIER_RATIO: f64 = 30.0;

/// What the outputs must reach.
#[derive(Clone, Copy, Default)]
pub struct Gate {
    pub min_sqnr: Option<f64>,
    pub min_agreement: Option<f64>,
}

impl Gate {
    pub fn is_set(self) -> bool {
        self.min_sqnr.is_some() || self.min_agreement.is_some()
    }

    /// Fails if it asks for something that these outputs do not show.
    pub fn require_measurable(self, outputs: &[OutputFigures]) -> Result<()> {
        if self.is_set() && outputs.iter().all(|output| output.worse().is_none()) {
            return Err(Error::input("the two have no output of the same shape"));
        }
        if self.min_agreement.is_some() && outputs.iter().all(|output| output.agreement().is_none())
        {
            return Err(Error::input(
                "no output holds classes, so no answers can agree; use --min-sqnr",
            ));
        }
        Ok(())
    }

    /// How the output misses it, in words.
    pub fn miss(self, output: &OutputFigures) -> Option<String> {
        match (self.min_sqnr, self.min_agreement) {
            (Some(least), _) if output.decibels() < least => {
                Some(format!("{} is required", decibels(least)))
            }
            (Some(_), _) if output.lost().is_some() => Some("a signal is lost".into()),
            (_, Some(least)) if output.agreement().is_some_and(|share| share < least) => {
                Some(format!("{} of the answers must agree", share(least)))
            }
            _ => None,
        }
    }
}

/// What a report's sentences need beside the report.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub models: &'a [&'a Model],
    pub samples: &'a Samples,
    pub session: &'a SessionOptions,
    pub gate: Gate,
}

pub fn findings(setting: Setting<'_>, report: &Report, found: &Comparison) -> Vec<Finding> {
    let model = setting.models[0];
    let places = Places::of(model);
    let mut findings = Vec::new();
    match &found.no_session {
        Some(failed @ NoSession::Failed(failure)) => {
            let which = match (setting.models.len(), failure.side) {
                (1, _) => "the model",
                (_, Side::First) => "the first model",
                (_, Side::Other) => "the other model",
            };
            let cause = failed.clone().into_failure().cause;
            let text = format!("Broken: {which} runs node by node, but {cause}");
            findings.push(Finding::new(Concern::Bad, None, text));
        }
        Some(NoSession::Skipped(reason)) => {
            let text = format!("No default session is judged: {reason}.");
            findings.push(Finding::new(Concern::Warning, None, text));
        }
        _ => {}
    }
    let missing = found
        .outputs
        .iter()
        .find(|output| setting.gate.miss(output).is_some());
    // A cache matters only by way of the outputs of later calls.
    let rank =
        |output: &OutputFigures| (is_cache(model.value(output.value)), output.lost().is_none());
    let worst = found.outputs.iter().min_by(|a, b| {
        rank(a)
            .cmp(&rank(b))
            .then(a.decibels().total_cmp(&b.decibels()))
    });
    let mut concern = Concern::Good;
    if let Some(output) = missing.or(worst) {
        findings.push(verdict(setting, found, output));
        concern = findings[findings.len() - 1].concern;
        if let Some(name) = setting.samples.name(report.sample)
            && setting.samples.count() > 1
            && output.decibels() < GOOD_DECIBELS
        {
            let figures = found.outputs.iter().flat_map(OutputFigures::both);
            let figures = figures.filter_map(|figures| Some(figures.worst_sample?.1));
            let least = decibels(figures.fold(f64::INFINITY, f64::min));
            let text = format!("The worst sample is {name}, at {least}.");
            findings.push(Finding::new(Concern::Good, None, text));
        }
        findings.extend(gap(setting, found, output));
    }
    for output in &found.outputs {
        let text = output
            .lost()
            .map(|lost| loss(model.value(output.value).name(), lost));
        findings.extend(text.map(|text| Finding::new(Concern::Bad, Some(output.value), text)));
    }
    for output in found
        .outputs
        .iter()
        .filter(|output| output.lost().is_none())
    {
        if let Some((slices, figure)) = output.worse().and_then(|worse| worse.small_part)
            && figure < FAIR_DECIBELS.min(output.decibels() - 2.0 * CLEAR_LEAD_DECIBELS)
        {
            let text = format!(
                "A part of {} with far smaller numbers, as scores are beside boxes, is at {} by itself: {} along axis {}, from {} on.",
                model.value(output.value).name(),
                decibels(figure),
                counted(slices.count, "slice"),
                slices.axis,
                slices.first
            );
            findings.push(Finding::new(Concern::Warning, Some(output.value), text));
        }
    }
    for (rank, position) in found.named_suspects().into_iter().enumerate() {
        let suspect = &found.suspects[position];
        let matters = suspect.is_gross() || suspect.matters_at(found.output_decibels());
        let lead = match rank {
            0 if !matters => "No node stands out: small errors add up. The worst that was tried is",
            0 if concern != Concern::Good && (suspect.is_gross() || found.has_clear_culprit()) => {
                "The culprit is"
            }
            0 => "The most error comes from",
            _ => "Next is",
        };
        let text = format!("{lead} {}", charge(&places, suspect));
        let concern = match concern {
            Concern::Bad if matters => Concern::Bad,
            _ => Concern::Warning,
        };
        findings.push(Finding::new(concern, Some(suspect.value), text));
    }
    if !found.needless_casts.is_empty() {
        let text = format!(
            "It overflows in the Cast behind it, whose result another Cast only widens again. \
             Take {} out of the other model, with save --remove.",
            some_of(&found.needless_casts)
        );
        findings.push(Finding::new(Concern::Bad, found.culprit(), text));
    }
    for output in &found.unpaired_outputs {
        let name = model.value(output.value).name();
        let text = format!("The output {name} is not compared: {}.", output.reason);
        findings.push(Finding::new(Concern::Warning, Some(output.value), text));
    }
    findings
}

/// A grade, the figure that it rests on, and the share of answers that agree.
fn verdict(setting: Setting<'_>, found: &Comparison, output: &OutputFigures) -> Finding {
    let name = setting.models[0].value(output.value).name();
    let figure = output.decibels();
    let agreement = output.agreement().unwrap_or(1.0);
    let is_incomplete = found.unpaired_outputs.iter().any(|output| output.is_fault);
    let (concern, grade) = match setting.gate.miss(output) {
        Some(miss) => (Concern::Bad, format!("Fails, since {miss}")),
        None if is_incomplete => (Concern::Bad, "The outputs do not match up".into()),
        None if matches!(found.no_session, Some(NoSession::Failed(_))) => {
            (Concern::Warning, "Node by node".into())
        }
        None if setting.gate.is_set() => (Concern::Good, "Passes".into()),
        None if figure < BROKEN_DECIBELS || output.lost().is_some() => {
            (Concern::Bad, "Broken".into())
        }
        None if figure < POOR_DECIBELS || agreement < POOR_AGREEMENT => {
            (Concern::Bad, "Poor".into())
        }
        None if figure < FAIR_DECIBELS || agreement < FAIR_AGREEMENT => {
            (Concern::Warning, "Fair".into())
        }
        None if figure < GOOD_DECIBELS => (Concern::Good, "Good".into()),
        None if setting.models.len() == 1 => (Concern::Good, "The session agrees".into()),
        None => (Concern::Good, "The models agree".into()),
    };
    let against = match (setting.models.len(), &setting.session.provider) {
        (1, Some(provider)) => {
            format!(" in a default session on {provider}, against the plain run")
        }
        (1, None) => " in a default session, against the plain run".into(),
        _ => String::new(),
    };
    let state = match output.worse().and_then(|worse| worse.distance.mismatch) {
        Some(Mismatch::NotFinite) => format!("has a NaN or infinity on one side only{against}"),
        Some(Mismatch::Text) => format!("has other text{against}"),
        Some(Mismatch::Sizes) => format!("has another shape{against}"),
        None if figure == f64::INFINITY => format!("is exact{against}"),
        None if figure >= GOOD_DECIBELS => format!(
            "is at {}{against}, which is only rounding",
            decibels(figure)
        ),
        None if figure <= 0.0 => format!(
            "is at {}{against}, so all its signal is lost",
            decibels(figure)
        ),
        None => format!(
            "is at {}{against}, an error of {}% of its signal",
            decibels(figure),
            rounded(100.0 * 10_f64.powf(-figure / 20.0), 2)
        ),
    };
    let answers = match output.both().next().map(|it| (it.agreeing_rows, it.rows)) {
        _ if figure == f64::NEG_INFINITY => String::new(),
        None | Some((_, 0)) => String::new(),
        Some((1, 1)) => " The top class is the same.".into(),
        Some((0, 1)) => " The top class is another one.".into(),
        Some((agreeing, rows)) => format!(
            " The top class agrees in {} of {} ({}).",
            grouped(agreeing),
            counted(rows as usize, "answer"),
            share(agreement)
        ),
    };
    Finding::new(
        concern,
        None,
        format!("{grade}: the output {name} {state}.{answers}"),
    )
}

fn loss(name: &str, lost: Lost) -> String {
    let state = match lost.remains {
        Remains::Constant => "constant",
        Remains::TwoNumbers => "rounded to just two numbers",
        Remains::Unrelated => "unrelated to the original",
    };
    match lost.slices {
        None => format!("The output {name} has lost its signal: it is {state}."),
        Some(slices) => format!(
            "A part of the output {name} has lost its signal: {} along axis {}, from {} on, whose \
             numbers are far smaller than the rest, as scores are beside boxes. It is {state}, \
             which decibels do not show.",
            counted(slices.count, "slice"),
            slices.axis,
            slices.first
        ),
    }
}

/// Why default sessions and stepping give different figures, if they do.
fn gap(setting: Setting<'_>, found: &Comparison, output: &OutputFigures) -> Option<Finding> {
    let session = output.session.as_ref()?.distance.decibels();
    let stepped = output.stepped.as_ref().map(|it| it.distance.decibels());
    let both = stepped.map_or(String::new(), |stepped| {
        format!(
            "In default sessions: {}. Node by node: {}. ",
            decibels(session),
            decibels(stepped)
        )
    });
    let last = *setting.models.last()?;
    let is_on_cpu = setting.session.is_on_cpu();
    let is_better = stepped.is_some_and(|stepped| stepped < session - CLEAR_LEAD_DECIBELS);
    if output.decibels() >= GOOD_DECIBELS || !is_better && !output.is_worse_in_session() {
        return None;
    }
    let cause = match Conversion::of(last) {
        _ if has_half(last) && is_on_cpu && (is_better || stepped.is_none()) => {
            "A CPU session computes in float32 between nodes, and hides the rounding and the overflows \
             that float16 hardware has."
        }
        _ if !is_on_cpu => "That provider's kernels compute otherwise than the CPU's.",
        Some(Conversion::Quantised) if !is_better && int8_saturates() => {
            "This processor has no VNNI, so onnxruntime's int8 kernels saturate on it. Quantise with \
             reduce_range=True, or with unsigned weights."
        }
        Some(Conversion::Quantised) => {
            "The fused integer kernels round otherwise, and each later rounding magnifies that."
        }
        _ => "The optimiser's fused kernels compute otherwise.",
    };
    let mut text = format!("{both}{cause}");
    let mut value = None;
    if let Some(divergence) = found.divergence {
        let model = setting.models[divergence.side as usize];
        let mut result = model.value(divergence.value);
        for rounding in [Property::Dequantises, Property::Quantises] {
            let producer = result.producer().filter(|(node, _)| node.is(rounding));
            result = producer
                .and_then(|(node, _)| node.input_at(0))
                .unwrap_or(result);
        }
        let place = Places::of(model).place(result);
        text += &format!(
            " The session strays at {place}, to {}.",
            decibels(divergence.decibels)
        );
        value = (divergence.side == Side::First).then_some(divergence.value);
    }
    Some(Finding::new(Concern::Warning, value, text))
}

/// Without VNNI, x86 adds two products of uint8 and int8 in 16 bits.
fn int8_saturates() -> bool {
    #[cfg(target_arch = "x86_64")]
    return !is_x86_feature_detected!("avxvnni") && !is_x86_feature_detected!("avx512vnni");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// The step, its cause, its own error and its harm.
fn charge(places: &Places<'_>, suspect: &Suspect) -> String {
    let model = places.model;
    let value = model.value(suspect.value);
    // A Relu that has gone into its layer's rounding is not what went wrong.
    let mut nodes = suspect.nodes.iter().map(|node| model.node(*node));
    let layer = value
        .producer()
        .and(nodes.find(|node| node.op().family == Family::Layer));
    let mut text = match layer.and_then(|layer| layer.writes().next()) {
        Some(result) if result != value => {
            format!("{}, up to {}", places.place(result), places.place(value))
        }
        _ => places.place(value),
    };
    if !suspect.repeats.is_empty() {
        text += &format!(
            ", and {} like it",
            counted(suspect.repeats.len(), "more node")
        );
    }
    if let Some(cause) = suspect.cause {
        text += &format!(": {}", explain(suspect, cause));
    }
    let own = match suspect.local_decibels {
        f64::NEG_INFINITY => "Its own result is not finite".into(),
        figure => format!("Its own SQNR is {}", decibels(figure)),
    };
    let harm = match suspect.harm_decibels {
        f64::INFINITY => "changes no output".into(),
        ..=0.0 => "ruins the outputs".into(),
        figure => format!("brings the outputs down to {}", decibels(figure)),
    };
    format!("{text}. {own}. That alone {harm}.")
}

fn explain(suspect: &Suspect, cause: Cause) -> String {
    let number = |number| rounded(number, 2);
    match cause {
        Cause::Overflow { reach } => {
            format!(
                "an overflow, since it reaches {} and float16 ends at 65,504",
                number(reach)
            )
        }
        Cause::Mask { fill, scale } => format!(
            "the mask's {} makes the scale {}, so the scores are rounded away",
            number(fill),
            number(scale)
        ),
        Cause::Clipped {
            range: [least, most],
            reach,
        } => format!(
            "its activations reach {}, and are clipped to the calibrated range of {} to {}; \
             calibrate on inputs like these",
            number(reach),
            number(least),
            number(most)
        ),
        Cause::Weights { decibels: figure } => format!(
            "its weights hurt, which alone give {}; a scale for each channel or a smaller block may help",
            decibels(figure)
        ),
        Cause::Activations { weights, spread } => {
            let mut text = String::from("its activations hurt");
            if let Some(weights) = weights {
                text += &format!(", and not its weights ({})", decibels(weights));
            }
            if spread.reach > OUTLIER_RATIO * spread.median {
                let whose = if spread.value == suspect.value {
                    "result"
                } else {
                    "input"
                };
                text += &format!(
                    "; outliers of {} set the scale of its {whose}, whose median is {}",
                    number(spread.reach),
                    number(spread.median)
                );
            }
            text
        }
    }
}
