//! Draws the state. Nothing here changes it.

mod axes;
mod bars;
mod dialogs;
mod diff;
mod inputs;
mod lists;
mod neighbours;
mod opening;
mod overlays;
mod plain;
mod problems;
mod results;
mod shorten;
mod tree;
mod trees;
mod weights;
mod what_if;
mod widgets;

use ratatui::Frame;

use super::layout::{self, Pane, Tab};
use super::side::wrapped;
use super::state::{Explorer, State};
use super::theme::PLAIN;
use widgets::{Panel, lines};

pub fn draw(frame: &mut Frame<'_>, state: &State) {
    match &state.explorer {
        Some(explorer) => explore(frame, explorer),
        None => opening::draw(frame, state),
    }
    if state.options.no_colour {
        plain::without_colour(frame.buffer_mut());
    }
    if state.options.ascii {
        plain::in_ascii(frame.buffer_mut());
    }
}

fn explore(frame: &mut Frame<'_>, explorer: &Explorer) {
    // The terminal may have been resized since the last event, and the panes are laid out for the size in that event.
    if frame.area().union(explorer.screen) != frame.area() {
        return;
    }
    let [top, _, bottom] = layout::bands(explorer.screen);
    let (banner, body) = explorer.banner_and_body();
    bars::header(frame, top, explorer);
    bars::footer(frame, bottom, explorer);
    if let Some(text) = &explorer.files.outdated {
        bars::notice(frame, banner, text);
    }
    if let Some(cursor) = explorer.help {
        return overlays::help(frame, body, cursor);
    }
    if explorer.finder.is_open {
        return overlays::finder(frame, body, explorer);
    }
    if explorer.tab == Tab::Predict && explorer.predicting().is_none() {
        let room = Panel {
            area: body,
            focused: true,
        }
        .frame(frame, "Predict", "");
        let reason = explorer
            .prediction
            .as_ref()
            .and_then(|failed| failed.as_ref().err())
            .map_or("reading the trees…".into(), ToString::to_string);
        lines(frame, room, wrapped(&reason, 1, room.width.into(), PLAIN));
        return dialogs::draw(frame, body, explorer);
    }
    for (pane, area) in explorer.panes() {
        let panel = Panel {
            area,
            focused: pane == explorer.focus && explorer.dialog.is_none(),
        };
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
            (Pane::Diff, _) => diff::draw(frame, panel, explorer),
            (Pane::Detail, _) => lists::detail(frame, panel, explorer),
            (Pane::Axes, _) => axes::draw(frame, panel, explorer),
            (Pane::Inputs, Some(prediction)) => inputs::draw(frame, panel, prediction),
            (Pane::Result, Some(prediction)) => results::outputs(frame, panel, prediction),
            (Pane::Contributions, Some(prediction)) => {
                results::contributions(frame, panel, prediction);
            }
            (Pane::WhatIf, Some(prediction)) => what_if::draw(frame, panel, prediction),
            (Pane::Trees, Some(prediction)) => trees::draw(frame, panel, prediction),
            (_, None) => {}
        }
    }
    if let Some(prompt) = explorer
        .predicting()
        .and_then(|prediction| prediction.prompt.as_ref())
        .filter(|_| explorer.tab == Tab::Predict)
    {
        dialogs::rows_prompt(frame, body, prompt);
    }
    dialogs::draw(frame, body, explorer);
}
