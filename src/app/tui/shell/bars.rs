//! The top line and the bottom line.

use std::path::Path;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::app::model_file::file_name;
use crate::app::tui::keys::{Binding, Hint};
use crate::app::tui::session::Session;
use crate::app::tui::widgets::area::{cut_bottom, cut_top};
use crate::app::tui::widgets::panel::lines;
use crate::app::tui::widgets::theme::{ACCENT, DIM, STRONG, WARNING};
use crate::base::text::{byte_size, clip, counted, magnitude, width};

/// The screen from top to bottom.
#[derive(Clone, Copy)]
pub struct ScreenAreas {
    pub header: Rect,
    /// Says that the file has moved on.
    pub banner: Rect,
    pub body: Rect,
    pub footer: Rect,
}

impl ScreenAreas {
    pub fn of(screen: Rect) -> Self {
        let (header, rest) = cut_top(screen, 1);
        let (body, footer) = cut_bottom(rest, 1);
        Self {
            header,
            banner: Rect::default(),
            body,
            footer,
        }
    }

    pub fn with_banner(self, shows: bool) -> Self {
        let (banner, body) = cut_top(self.body, shows.into());
        Self {
            banner,
            body,
            ..self
        }
    }
}

pub fn title(path: &Path, area: Rect) -> Span<'static> {
    let name = clip(&file_name(path), usize::from(area.width).saturating_sub(4));
    Span::styled(format!(" {name}  "), STRONG)
}

/// The file's name, the state of the edits, and as many facts as fit.
pub fn draw_summary(frame: &mut Frame<'_>, area: Rect, session: &Session) {
    let mut line = Line::from(title(&session.files().model.path, area));
    let room = |line: &Line<'_>| usize::from(area.width).saturating_sub(line.width());
    match session.editing().status() {
        Some(status) if status.len() < room(&line) => {
            line.push_span(Span::styled(status + "  ", WARNING))
        }
        // Where there is no room to say so, a mark beside the name does.
        _ if session.editing().has_unsaved() => {
            line.spans[0].content = format!("{}* ", line.spans[0].content.trim_end()).into();
        }
        _ => {}
    }
    for fact in facts(session) {
        if fact.len() + 2 > room(&line) {
            break;
        }
        line.push_span(Span::styled(fact + "  ", DIM));
    }
    lines(frame, area, [line]);
}

fn facts(session: &Session) -> Vec<String> {
    let totals = session.opened().totals();
    let mut facts = vec![counted(totals.nodes, "node")];
    if totals.parameters > 0 {
        facts.push(format!("{} params", magnitude(totals.parameters)));
        facts.push(byte_size(totals.bytes));
    }
    if let Some((_, version)) = session
        .model()
        .opsets()
        .find(|(domain, _)| domain.is_empty())
    {
        facts.push(format!("opset {version}"));
    }
    facts
}

pub fn draw_notice(frame: &mut Frame<'_>, area: Rect, text: &str) {
    let text = clip(text, area.width.saturating_sub(1).into());
    lines(frame, area, [Line::styled(format!(" {text}"), WARNING)]);
}

/// Of two bindings with the same hint or the same keys, the first shows.
pub fn draw_hints<'b>(
    frame: &mut Frame<'_>,
    area: Rect,
    bindings: impl IntoIterator<Item = &'b Binding>,
) {
    let mut hints: Vec<(String, Hint)> = Vec::new();
    let mut taken = Vec::new();
    for binding in bindings {
        let is_shadowed = taken.contains(&binding.key_names());
        taken.push(binding.key_names());
        let is_new = |hint: &Hint| hints.iter().all(|(_, other)| other.word != hint.word);
        if let Some(hint) = binding.hint.filter(|hint| !is_shadowed && is_new(hint)) {
            hints.push((binding.key_names(), hint));
        }
    }
    hints.sort_by_key(|(_, hint)| hint.is_essential);
    let columns = |(keys, hint): &(String, Hint)| width(keys) + hint.word.len() + 3;
    while hints.len() > 2 && hints.iter().map(columns).sum::<usize>() > area.width.into() {
        hints.remove(
            hints
                .iter()
                .rposition(|(_, hint)| !hint.is_essential)
                .unwrap_or(0),
        );
    }
    let spans = |(keys, hint): (String, Hint)| {
        [
            Span::styled(format!(" {keys}"), ACCENT),
            Span::styled(format!(" {} ", hint.word), DIM),
        ]
    };
    lines(frame, area, [hints.into_iter().flat_map(spans).collect()]);
}
