//! The top line and the bottom line.

use std::path::Path;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::widgets::lines;
use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{ACCENT, DIM, PLAIN, SELECTED, STRONG, WARNING};
use crate::app::tui::{file_name, keys};
use crate::base::text::{byte_size, clip, counted, magnitude, width};

pub fn title(path: &Path, area: Rect) -> Span<'static> {
    Span::styled(
        format!(
            " {}  ",
            clip(&file_name(path), usize::from(area.width).saturating_sub(4))
        ),
        STRONG,
    )
}

pub fn header(frame: &mut Frame<'_>, area: Rect, explorer: &Explorer) {
    let totals = &explorer.opened.totals;
    let tabs = explorer.tab_titles();
    let left = Rect {
        width: tabs.first().map_or(0, |(_, _, first)| first.x - area.x),
        ..area
    };
    let mut spans = vec![title(&explorer.files.request.path, left)];
    let mut room = usize::from(left.width).saturating_sub(spans[0].width());
    // Where there is no room to say so, a mark beside the name does.
    if let Some(status) = explorer
        .editing
        .status()
        .filter(|status| status.len() < room)
    {
        room = room.saturating_sub(status.len() + 2);
        spans.push(Span::styled(status + "  ", WARNING));
    } else if explorer.editing.has_unsaved() {
        spans[0].content = format!("{}* ", spans[0].content.trim_end()).into();
    }
    let opset = explorer
        .model()
        .opsets()
        .find(|(domain, _)| domain.is_empty())
        .map(|(_, version)| format!("opset {version}"));
    let weights = [
        format!("{} params", magnitude(totals.parameters)),
        byte_size(totals.bytes),
    ];
    let weights = weights.into_iter().filter(|_| totals.parameters > 0);
    let facts = [counted(totals.nodes, "node")]
        .into_iter()
        .chain(weights)
        .chain(opset)
        .map(|fact| fact + "  ");
    let fitting = facts.take_while(|fact| {
        room.checked_sub(fact.len())
            .map(|left| room = left)
            .is_some()
    });
    spans.extend(fitting.map(|fact| Span::styled(fact, DIM)));
    lines(frame, left, [spans.into()]);
    for (tab, title, area) in tabs {
        lines(
            frame,
            area,
            [Line::styled(
                title,
                if tab == explorer.tab { SELECTED } else { PLAIN },
            )],
        );
    }
}

pub fn notice(frame: &mut Frame<'_>, area: Rect, text: &str) {
    lines(
        frame,
        area,
        [Line::styled(
            format!(" {}", clip(text, area.width.saturating_sub(1).into())),
            WARNING,
        )],
    );
}

/// Help and quit go last, and are the last to be dropped.
pub fn hints(frame: &mut Frame<'_>, area: Rect, mut hints: Vec<(String, &'static str)>) {
    let stays = |&(_, hint): &(String, &str)| matches!(hint, "help" | "quit");
    hints.sort_by_key(stays);
    while hints.len() > 2
        && hints
            .iter()
            .map(|(keys, hint)| width(keys) + hint.len() + 3)
            .sum::<usize>()
            > area.width.into()
    {
        hints.remove(hints.iter().rposition(|hint| !stays(hint)).unwrap_or(0));
    }
    let spans = |(keys, hint)| {
        [
            Span::styled(format!(" {keys}"), ACCENT),
            Span::styled(format!(" {hint} "), DIM),
        ]
    };
    lines(frame, area, [hints.into_iter().flat_map(spans).collect()]);
}

pub fn footer(frame: &mut Frame<'_>, area: Rect, explorer: &Explorer) {
    if let Some(text) = &explorer.notice {
        return notice(frame, area, text);
    }
    if explorer.help.is_some() {
        return hints(
            frame,
            area,
            vec![("j k".into(), "scroll"), ("Esc".into(), "close")],
        );
    }
    let hinted = keys::in_force(explorer.contexts())
        .filter(|binding| !binding.hint.is_empty() && explorer.can_use(binding.keys[0].1));
    let mut listed: Vec<_> = hinted
        .map(|binding| (binding.key_names(), binding.hint))
        .collect();
    if !listed.iter().any(|&(_, hint)| hint == "help") {
        listed.push(("F1".into(), "help"));
    }
    hints(frame, area, listed);
}
