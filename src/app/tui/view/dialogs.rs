//! The boxes at the foot of the screen that ask for something.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Clear;

use super::widgets::{Panel, bar, cell, entry, field, lines, place_caret, position};
use crate::app::tui::editing::Dialog;
use crate::app::tui::editing::form::Form;
use crate::app::tui::field::Field;
use crate::app::tui::layout::cut_top;
use crate::app::tui::side::wrapped;
use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{ACCENT, CHANGED, DIM, ERROR, PLAIN, STRONG};
use crate::base::text::{clip_start, width};

/// Draws a box with room for `height` lines and then `below`, and returns the room.
fn docked(
    frame: &mut Frame<'_>,
    body: Rect,
    [title, note]: [&str; 2],
    height: usize,
    below: Vec<Line<'static>>,
) -> Rect {
    let area = cut_top(
        body,
        body.height
            .saturating_sub((height + below.len() + 2) as u16),
    )
    .1;
    frame.render_widget(Clear, area);
    let (room, rest) = cut_top(
        Panel {
            area,
            focused: true,
        }
        .frame(frame, title, note),
        height as u16,
    );
    lines(frame, rest, below);
    room
}

fn error_lines(field: &Field, body: Rect) -> Vec<Line<'static>> {
    field
        .error
        .iter()
        .flat_map(|error| wrapped(error, 1, body.width.saturating_sub(2).into(), ERROR))
        .take(6)
        .collect()
}

pub fn rows_prompt(frame: &mut Frame<'_>, body: Rect, prompt: &Field) {
    let room = docked(
        frame,
        body,
        ["Open a CSV file of rows", "Enter opens, Esc cancels"],
        1,
        error_lines(prompt, body),
    );
    entry(frame, room, prompt, "path");
}

fn form(frame: &mut Frame<'_>, body: Rect, form: &Form, height: usize) {
    let title = format!(
        "Edit {}",
        clip_start(&form.title, usize::from(body.width).saturating_sub(10))
    );
    let errors = form
        .rows
        .iter()
        .flat_map(|row| error_lines(&row.field, body))
        .collect();
    let room = docked(
        frame,
        body,
        [&title, &position(form.cursor, form.rows.len(), height)],
        height,
        errors,
    );
    let label_width = form
        .rows
        .iter()
        .map(|row| width(&row.label) + 1)
        .max()
        .unwrap_or(0)
        .min(usize::from(room.width) / 3);
    for (line, index) in form
        .cursor
        .window(form.rows.len(), room.height.into())
        .enumerate()
    {
        let row = &form.rows[index];
        let active = index == form.cursor.index;
        let (spans, caret) = field(
            &row.field,
            &row.placeholder,
            usize::from(room.width).saturating_sub(label_width + 1),
            active,
        );
        let lead = [
            Span::styled(if row.is_changed() { "*" } else { " " }, CHANGED),
            cell(
                &row.label,
                label_width,
                if active { STRONG } else { ACCENT },
            ),
        ];
        lines(
            frame,
            cut_top(room, line as u16).1,
            [lead.into_iter().chain(spans).collect()],
        );
        if active {
            place_caret(frame, room, 1 + label_width + usize::from(caret), line);
        }
    }
}

pub fn draw(frame: &mut Frame<'_>, body: Rect, explorer: &Explorer) {
    match &explorer.dialog {
        None => {}
        Some(Dialog::Form(shown)) => form(frame, body, shown, explorer.form_height()),
        Some(Dialog::Write(prompt)) => {
            let status = match prompt.progress {
                Some(share) => {
                    Line::from(format!(" writing {} {:.0}%", bar(share, 20), share * 100.0))
                }
                None => Line::styled(
                    format!(
                        " [{}] declare all inferred shapes",
                        if prompt.all_shapes { "x" } else { " " }
                    ),
                    DIM,
                ),
            };
            let below = [status]
                .into_iter()
                .chain(error_lines(&prompt.field, body))
                .collect();
            let room = docked(frame, body, [&prompt.title, ""], 1, below);
            entry(frame, room, &prompt.field, "path");
        }
        Some(Dialog::Quit) => {
            let loss = if explorer.editing.has_unsaved() {
                "The edits are not saved."
            } else {
                "A file is being written."
            };
            docked(
                frame,
                body,
                ["Quit?", ""],
                0,
                vec![Line::styled(format!(" {loss} Quit anyway?"), PLAIN)],
            );
        }
    }
}
