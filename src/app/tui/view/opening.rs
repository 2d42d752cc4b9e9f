//! The screens before a model is open: the choice among a folder's models, and the progress of loading.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use super::bars::{hints, notice, title};
use super::widgets::{Panel, bar, lines, name_cell};
use crate::app::tui::layout;
use crate::app::tui::state::State;
use crate::app::tui::theme::{DIM, PLAIN};
use crate::base::text::{byte_size, counted};

pub fn draw(frame: &mut Frame<'_>, state: &State) {
    const SIZE_WIDTH: usize = 10;
    let [top, body, bottom] = layout::bands(frame.area());
    let Some(picker) = state.picker.as_ref().filter(|picker| !picker.has_chosen) else {
        lines(frame, top, [title(&state.options.request.path, top).into()]);
        let loading = format!(
            "  loading {} {:.0}%",
            bar(state.progress, 30),
            state.progress * 100.0
        );
        lines(frame, body, [Line::default(), loading.into()]);
        return hints(frame, bottom, vec![("q".into(), "quit")]);
    };
    lines(frame, top, [title(&picker.folder, top).into()]);
    let panel = Panel {
        area: body,
        focused: true,
    };
    panel.list(
        frame,
        &counted(picker.models.len(), "model"),
        picker.cursor,
        picker.models.len(),
        |row| {
            let (path, bytes) = &picker.models[row];
            let name = path
                .strip_prefix(&picker.folder)
                .unwrap_or(path)
                .to_string_lossy();
            let mut spans = vec![Span::raw(" ")];
            spans.extend(name_cell(
                &name,
                panel.width().saturating_sub(SIZE_WIDTH + 2),
                PLAIN,
                None,
            ));
            spans.push(Span::styled(
                format!("{:>SIZE_WIDTH$}", byte_size(*bytes)),
                DIM,
            ));
            spans.into()
        },
    );
    match &picker.failure {
        Some(failure) => notice(frame, bottom, failure),
        None => hints(
            frame,
            bottom,
            vec![
                ("j k".into(), "move"),
                ("Enter".into(), "open"),
                ("q".into(), "quit"),
            ],
        ),
    }
}
