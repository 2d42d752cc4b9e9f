//! Draws the state. Nothing here changes it.

mod axes;
mod inputs;
mod lists;
mod neighbours;
mod overlays;
mod problems;
mod results;
mod tree;
mod trees;
mod weights;
mod what_if;
mod widgets;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::keys;
use super::layout::{self, Pane, Tab};
use super::side::wrapped;
use super::state::{Explorer, State};
use super::theme::{ACCENT, DIM, PLAIN, SELECTED, STRONG, WARNING};
use crate::text::{byte_size, clip, counted, magnitude, width};
use widgets::{Panel, bar, lines};

pub fn draw(frame: &mut Frame<'_>, state: &State) {
    let [top, body, bottom] = layout::bands(frame.area());
    let title = Span::styled(format!(" {}  ", clip(&state.options.title, usize::from(top.width / 3).max(8))), STRONG);
    let Some(explorer) = &state.explorer else {
        lines(frame, top, [title.into()]);
        lines(
            frame,
            body,
            [
                Line::default(),
                Line::from(format!("  loading {} {:.0}%", bar(state.progress, 30), state.progress * 100.0)),
            ],
        );
        return lines(frame, bottom, [Line::from(vec![Span::styled(" q", ACCENT), Span::styled(" quit", DIM)])]);
    };
    header(frame, top, explorer, title);
    footer(frame, bottom, explorer);
    if let Some(cursor) = explorer.help {
        return overlays::help(frame, body, cursor);
    }
    if explorer.finder.is_open {
        return overlays::finder(frame, body, explorer);
    }
    if explorer.tab == Tab::Predict && explorer.predicting().is_none() {
        let room = Panel { area: body, focused: true }.frame(frame, "Predict", "");
        let reason = explorer
            .prediction
            .as_ref()
            .and_then(|failed| failed.as_ref().err())
            .map_or("reading the trees…".into(), ToString::to_string);
        return lines(frame, room, wrapped(&reason, 1, room.width.into(), PLAIN));
    }
    for (pane, area) in explorer.panes() {
        let panel = Panel { area, focused: pane == explorer.focus };
        match (pane, explorer.predicting()) {
            (Pane::Tree, _) => tree::draw(frame, panel, explorer),
            (Pane::Ports, _) => lists::ports(frame, panel, explorer),
            (Pane::Attributes, _) => lists::attributes(frame, panel, explorer),
            (Pane::Values, _) => lists::values(frame, panel, explorer),
            (Pane::Neighbours, _) => neighbours::draw(frame, panel, explorer),
            (Pane::Weights, _) => weights::list(frame, panel, explorer),
            (Pane::Statistics, _) => weights::statistics(frame, panel, explorer),
            (Pane::Grid, _) => weights::grid(frame, panel, explorer),
            (Pane::Problems, _) => problems::draw(frame, panel, explorer),
            (Pane::Axes, _) => axes::draw(frame, panel, explorer),
            (Pane::Inputs, Some(prediction)) => inputs::draw(frame, panel, prediction),
            (Pane::Result, Some(prediction)) => results::outputs(frame, panel, prediction),
            (Pane::Contributions, Some(prediction)) => results::contributions(frame, panel, prediction),
            (Pane::WhatIf, Some(prediction)) => what_if::draw(frame, panel, prediction),
            (Pane::Trees, Some(prediction)) => trees::draw(frame, panel, prediction),
            (_, None) => {}
        }
    }
    if let Some(prompt) =
        explorer.predicting().and_then(|prediction| prediction.prompt.as_ref()).filter(|_| explorer.tab == Tab::Predict)
    {
        overlays::prompt(frame, body, prompt);
    }
}

fn header(frame: &mut Frame<'_>, area: Rect, explorer: &Explorer, title: Span<'static>) {
    let totals = &explorer.opened.totals;
    let opset =
        explorer.model().opsets().find(|(domain, _)| domain.is_empty()).map(|(_, version)| format!("opset {version}"));
    let weights = [format!("{} params", magnitude(totals.parameters)), byte_size(totals.bytes)]
        .map(|text| Some(text).filter(|_| totals.parameters > 0));
    let mut room =
        layout::tabs(area).next().map_or(0, |(_, first)| usize::from(first.x - area.x)).saturating_sub(title.width());
    let facts = [Some(counted(totals.nodes, "node"))]
        .into_iter()
        .chain(weights)
        .chain([opset])
        .flatten()
        .map(|fact| fact + "  ");
    let fitting = facts.take_while(|fact| room.checked_sub(fact.len()).map(|left| room = left).is_some());
    lines(frame, area, [std::iter::once(title).chain(fitting.map(|fact| Span::styled(fact, DIM))).collect()]);
    for (tab, area) in layout::tabs(area) {
        lines(frame, area, [Line::styled(tab.title(), if tab == explorer.tab { SELECTED } else { PLAIN })]);
    }
}

fn footer(frame: &mut Frame<'_>, area: Rect, explorer: &Explorer) {
    if let Some(notice) = &explorer.notice {
        return lines(
            frame,
            area,
            [Line::styled(format!(" {}", clip(notice, area.width.saturating_sub(1).into())), WARNING)],
        );
    }
    let mut hints: Vec<_> = keys::in_force(explorer.contexts())
        .filter(|binding| !binding.hint.is_empty())
        .map(|binding| (binding.key_names(), binding.hint))
        .collect();
    if !hints.iter().any(|&(_, hint)| hint == "help") {
        hints.push(("F1".into(), "help"));
    }
    // Help and quit go last, and are the last to be dropped.
    hints.sort_by_key(|&(_, hint)| matches!(hint, "help" | "quit"));
    while hints.len() > 2
        && hints.iter().map(|(keys, hint)| width(keys) + hint.len() + 3).sum::<usize>() > area.width.into()
    {
        let droppable = hints.iter().rposition(|&(_, hint)| !matches!(hint, "help" | "quit"));
        hints.remove(droppable.unwrap_or(0));
    }
    lines(
        frame,
        area,
        [hints
            .into_iter()
            .flat_map(|(keys, hint)| [Span::styled(format!(" {keys}"), ACCENT), Span::styled(format!(" {hint} "), DIM)])
            .collect()],
    );
}
