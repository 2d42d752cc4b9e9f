//! What the last run found, in sentences, or why there is none.

use ratatui::Frame;
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use super::keys::{KEYS, RunAction};
use crate::app::tui::keys::{self, Action};
use crate::app::tui::session::{FinishedRun, RunState, Session, ShownAnswer};
use crate::app::tui::widgets::cells::widest;
use crate::app::tui::widgets::cursor::Cursor;
use crate::app::tui::widgets::panel::{Labels, Panel, lines, wrapped};
use crate::app::tui::widgets::theme::{self, ACCENT, DIM, ERROR, PLAIN, STRONG, WARNING};
use crate::base::text::{clip, counted, pad, printable, some_of};
use crate::run::inputs::Source;
use crate::run::wording::{self, Concern, Finding};

pub fn draw(frame: &mut Frame<'_>, panel: Panel, cursor: Cursor, session: &Session) {
    let rows = rows(session, panel.width());
    let last = session.runs().last.as_deref();
    let title = last.map_or("Run".into(), |run| format!("Run by {}", run.engine));
    let note = last.map(made_up).unwrap_or_default();
    if rows.len() <= panel.height() || !panel.focused {
        let room = panel.frame(frame, Labels::new(&title, &note));
        return lines(frame, room, rows);
    }
    panel.text(frame, &title, cursor, &rows);
}

pub fn text_to_copy(session: &Session) -> Option<String> {
    let run = session.runs().last.as_ref()?;
    run.exclusion
        .clone()
        .or_else(|| Some(run.digest.findings.first()?.text.clone()))
}

fn made_up(run: &FinishedRun) -> String {
    let all = run.fed.iter();
    let made_up = all.filter(|fed| matches!(fed.source, Source::MadeUp(_)));
    let edit = KEYS.name(RunAction::EditInputs);
    match made_up.clone().count() {
        0 => String::new(),
        1..=3 => format!(
            "made up: {}; {edit} gives real ones",
            some_of(made_up.map(|fed| &fed.name))
        ),
        count => format!(
            "{} made up; {edit} gives real ones",
            counted(count, "input")
        ),
    }
}

pub fn rows(session: &Session, columns: usize) -> Vec<Line<'static>> {
    let runs = session.runs();
    let run_key = keys::name(Action::Run);
    let mut all = Vec::new();
    let mut say = |text: String, style| all.extend(wrapped(&text, 1, columns, style));
    if let RunState::Failed(cause) = &runs.state {
        let style = ERROR.remove_modifier(Modifier::BOLD);
        say(format!("It cannot run: {cause}"), style);
    }
    if let Some(converted) = &session.converting().result {
        say(
            format!(
                "Converted: {}. {}",
                converted.headline,
                converted.summary.join(" ")
            ),
            PLAIN,
        );
    }
    let Some(run) = &runs.last else {
        let job = match session.files().other {
            Some(_) => "run both models in your onnxruntime, and find where they start to differ",
            None => "run the model in your onnxruntime, and see its answer and each value's range",
        };
        say(format!("Press {run_key} to {job}."), PLAIN);
        let [inputs, axes] = [
            KEYS.name(RunAction::EditInputs),
            keys::name(Action::SetAxes),
        ];
        say(
            format!(
                "Press {inputs} to give a picture, a text or arrays, or {axes} to set their sizes. The rest is made up."
            ),
            DIM,
        );
        return all;
    };
    if session.current_run().is_none() {
        say(
            format!("The axes or the inputs have changed since this run; {run_key} runs again."),
            WARNING,
        );
    }
    if run.digest.sample_count > 1 && !run.digest.is_comparison {
        say(
            format!(
                "This is the first of {}.",
                counted(run.digest.sample_count, "sample")
            ),
            DIM,
        );
    }
    // An answer is not to be trusted after a bad finding, so that comes first.
    let findings = &run.digest.findings;
    let bad = findings
        .iter()
        .take_while(|it| it.concern == Concern::Bad)
        .count();
    let row = |it: &Finding| wrapped(&it.text, 1, columns, theme::concern(it.concern));
    all.extend(findings[..bad].iter().flat_map(row));
    all.extend(
        run.digest
            .answers
            .iter()
            .flat_map(|answer| answer_rows(answer, columns)),
    );
    all.extend(findings[bad..].iter().flat_map(row));
    if let Some(exclusion) = &run.exclusion
        && session.converting().result.is_none()
    {
        all.extend(wrapped(exclusion, 1, columns, ACCENT));
    }
    all
}

/// The best class in bold, and each with a bar for its probability.
fn answer_rows(answer: &ShownAnswer, columns: usize) -> Vec<Line<'static>> {
    let labels = answer.guesses.iter().map(|(label, _)| printable(label));
    let label_width = widest(labels).min(columns / 2);
    let bar_width = columns.saturating_sub(label_width + 12).min(30);
    let mut rows = vec![Line::styled(
        format!(" {}", printable(&answer.heading)),
        DIM,
    )];
    for (rank, (label, probability)) in answer.guesses.iter().enumerate() {
        let label = pad(&clip(&printable(label), label_width), label_width);
        let text = format!("  {label} {:>6} ", wording::share(*probability));
        let bar = "█".repeat(
            (probability * bar_width as f64)
                .round()
                .min(bar_width as f64) as usize,
        );
        let style = if rank == 0 { STRONG } else { PLAIN };
        rows.push(Line::from(vec![
            Span::styled(text, style),
            Span::styled(bar, ACCENT),
        ]));
    }
    rows
}
