//! The top line and the bottom line.

use std::path::Path;

use hashbrown::HashSet;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::app::model_file::file_name;
use crate::app::tui::keys::{Binding, Hint};
use crate::app::tui::session::Session;
use crate::app::tui::widgets::area::{cut_bottom, cut_top};
use crate::app::tui::widgets::panel::lines;
use crate::app::tui::widgets::theme::{ACCENT, DIM, STRONG, WARNING};
use crate::base::text::{byte_size, clip, counted, magnitude};

/// The screen from top to bottom.
#[derive(Clone, Copy)]
pub struct ScreenAreas {
    pub header: Rect,
    /// Says that the file no longer holds the model that is showing.
    pub banner: Rect,
    pub body: Rect,
    pub footer: Rect,
}

impl ScreenAreas {
    pub fn of(screen: Rect) -> Self {
        Self::with_banner(screen, 0)
    }

    pub fn with_banner(screen: Rect, banner_height: u16) -> Self {
        let (header, rest) = cut_top(screen, 1);
        let (rest, footer) = cut_bottom(rest, 1);
        let (banner, body) = cut_top(rest, banner_height);
        Self {
            header,
            banner,
            body,
            footer,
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
    let conversion = session
        .converting()
        .unsaved()
        .map(|it| format!("{}, unsaved", it.scheme));
    match conversion.or(session.editing().status()) {
        Some(status) if status.len() < room(&line) => {
            line.push_span(Span::styled(status + "  ", WARNING))
        }
        // Where there is no room to say so, a mark beside the name does.
        _ if session.has_unsaved() => {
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
    if totals.parameters > 0 && !totals.has_trees {
        facts.push(format!("{} params", magnitude(totals.parameters)));
        facts.push(byte_size(totals.bytes));
    }
    let mut opsets = session.model().opsets();
    if let Some((_, version)) = opsets.find(|(domain, _)| domain.is_empty()) {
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
    let (mut optional, mut essential) = (Vec::new(), Vec::new());
    let (mut taken_keys, mut taken_words) = (HashSet::new(), HashSet::new());
    for binding in bindings {
        let is_shadowed = !taken_keys.insert(binding.key_names());
        let (hints, word) = match binding.hint {
            Some(Hint::Optional(word)) => (&mut optional, word),
            Some(Hint::Essential(word)) => (&mut essential, word),
            None => continue,
        };
        if !is_shadowed && taken_words.insert(word) {
            let keys = Span::styled(format!(" {}", binding.key_names()), ACCENT);
            hints.push([keys, Span::styled(format!(" {word} "), DIM)]);
        }
    }
    loop {
        let line = Line::from_iter(optional.iter().chain(&essential).flatten().cloned());
        if optional.len() + essential.len() <= 2 || line.width() <= area.width.into() {
            return lines(frame, area, [line]);
        }
        if optional.pop().is_none() {
            essential.remove(0);
        }
    }
}
