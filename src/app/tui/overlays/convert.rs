//! Offers the schemes of lower precision, and shows the progress of one.

use ratatui::Frame;
use ratatui::text::{Line, Span};

use crate::app::tui::component::{Component, Context, Handled, Overlay, Request, View};
use crate::app::tui::keys::common::{DOWN_UP, ENTER, ESCAPE, J_K};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::session::{Change, RequestError, Session};
use crate::app::tui::widgets::cells::{cell, progress, widest};
use crate::app::tui::widgets::cursor::Cursor;
use crate::app::tui::widgets::panel::{draw_dialog, lines, select, wrapped};
use crate::app::tui::widgets::theme::{ACCENT, DIM, ERROR, PLAIN};
use crate::rewrite::precision::Scheme;
use crate::run::inputs::Inputs;

pub const KEYS: Keys = Keys {
    title: "Converting to lower precision",
    bindings: &[
        bind(DOWN_UP, "Choose a scheme").hint("scheme"),
        bind(J_K, "The same"),
        bind(ENTER, "Convert, with the Run tab's inputs as samples").hint("convert"),
        bind(ESCAPE, "Cancel").hint("cancel"),
    ],
};

pub struct ConvertPrompt {
    cursor: Cursor,
    error: Option<String>,
    is_converting: bool,
}

impl ConvertPrompt {
    pub fn new(session: &Session) -> Self {
        let last = session
            .converting()
            .result
            .as_ref()
            .map(|result| result.scheme);
        let mut cursor = Cursor::default();
        cursor.index = Scheme::ALL
            .iter()
            .position(|&scheme| Some(scheme) == last)
            .unwrap_or(0);
        Self {
            cursor,
            error: None,
            is_converting: false,
        }
    }
}

impl Component for ConvertPrompt {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Of(&KEYS)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        match command.get() {
            Some(Action::Back) => {
                cx.change(Change::CancelConversion);
                cx.request(Request::Close);
            }
            Some(Action::Move(_) | Action::Accept) if self.is_converting => {}
            Some(Action::Move(motion)) => {
                self.cursor.go(motion, Scheme::ALL.len(), Scheme::ALL.len())
            }
            Some(Action::Accept) => {
                (self.is_converting, self.error) = (true, None);
                cx.change(Change::Convert(Scheme::ALL[self.cursor.index]));
            }
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn paste(&mut self, _: &str, _: &mut Context<'_>) -> Handled {
        Handled::Yes
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        if self.is_converting && cx.session().converting().progress.is_none() {
            cx.request(Request::Close);
        }
    }
}

impl Overlay for ConvertPrompt {
    fn draw(&self, frame: &mut Frame<'_>, view: View<'_>) {
        let width = usize::from(view.area.width).saturating_sub(2);
        let (status, style) = match (&self.error, &view.session.converting().progress) {
            (Some(error), _) => (error.clone(), ERROR),
            (None, Some((stage, share))) => (format!("{} {stage}", progress(*share, 20)), PLAIN),
            _ if view.session.runs().request == Inputs::default() => {
                ("Samples make the result more exact. Give them in the Run tab, or start with --inputs.".into(), DIM)
            }
            _ => ("The Run tab's inputs calibrate and check the result.".into(), DIM),
        };
        let footer = wrapped(&status, 1, width, style).collect();
        let room = draw_dialog(frame, view.area, "Convert to", Scheme::ALL.len(), footer);
        let name_width = widest(Scheme::ALL.iter().map(|scheme| scheme.name())) + 2;
        let row = |scheme: &Scheme| {
            Line::from(vec![
                " ".into(),
                cell(scheme.name(), name_width, ACCENT),
                Span::raw(scheme.purpose()),
            ])
        };
        lines(frame, room, Scheme::ALL.iter().map(row));
        select(frame, room, self.cursor.index);
    }

    fn request_failed(&mut self, failure: &RequestError) -> Handled {
        (self.is_converting, self.error) = (false, Some(failure.error.to_string()));
        Handled::Yes
    }
}
