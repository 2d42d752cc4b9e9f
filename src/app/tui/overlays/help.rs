//! The help screen.

use ratatui::Frame;
use ratatui::layout::Position;
use ratatui::text::{Line, Span};

use crate::app::tui::component::{Component, Context, Handled, Overlay, Request, View};
use crate::app::tui::keys::common::{ESCAPE, J_K};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::widgets::cells::cell;
use crate::app::tui::widgets::cursor::Cursor;
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::{ACCENT, STRONG};
use crate::base::text::wrap;

const MARKS: [(&str, &str); 8] = [
    ("▸ ▾", "A closed row, an open one"),
    ("●", "The row reads from the lines that meet it"),
    (
        "○",
        "No line leads to the row: it reads inputs, or weights alone",
    ),
    ("‹ name", "A source that no line leads from"),
    ("!", "A problem"),
    ("*", "The shape has changed"),
    ("~", "The shape follows the selected axis"),
    (
        "± - +",
        "The node differs from the other model's, or only this side has it",
    ),
];

const KEYS: Keys = Keys {
    title: "Help",
    bindings: &[
        bind(J_K, "Scroll").hint("scroll"),
        bind(ESCAPE, "Close the help").hint("close"),
    ],
};

pub struct Help {
    tables: Vec<&'static Keys>,
    cursor: Cursor,
}

impl Help {
    pub fn new(tables: Vec<&'static Keys>) -> Self {
        Self {
            tables,
            cursor: Cursor::default(),
        }
    }

    fn lines(&self, panel: Panel) -> Vec<Line<'static>> {
        let key_width = usize::from(panel.area.width / 2).min(26);
        let mut lines = Vec::new();
        let mut section = |title: &str, rows: Vec<(String, &str)>| {
            lines.push(Line::styled(format!(" {title}"), STRONG));
            for (names, help) in rows {
                let mut names = format!("   {names}");
                for text in wrap(help, panel.width().saturating_sub(key_width)) {
                    let keys = cell(&std::mem::take(&mut names), key_width, ACCENT);
                    lines.push(Line::from(vec![keys, Span::raw(text)]));
                }
            }
        };
        for (at, table) in self.tables.iter().enumerate() {
            let rows = table.bindings.iter().map(|it| (it.key_names(), it.help));
            section(table.title, rows.collect());
            if at == 0 {
                section(
                    "Marks",
                    MARKS.map(|(mark, help)| (mark.into(), help)).into(),
                );
            }
        }
        lines
    }
}

impl Component for Help {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Of(&KEYS), Layer::Lists]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        let panel = Panel::focused(cx.view().area);
        match command.get() {
            Some(Action::Move(motion)) => {
                self.cursor
                    .go(motion, self.lines(panel).len(), panel.height())
            }
            _ => cx.request(Request::Close),
        }
        Handled::Yes
    }

    /// The text is for whatever lies under the help.
    fn paste(&mut self, _: &str, cx: &mut Context<'_>) -> Handled {
        cx.request(Request::Close);
        Handled::No
    }
}

impl Overlay for Help {
    fn draw(&self, frame: &mut Frame<'_>, view: View<'_>) {
        let panel = Panel::focused(view.area);
        panel.text(frame, "Help", self.cursor, &self.lines(panel));
    }

    fn fills_screen(&self) -> bool {
        true
    }

    fn hinted(&self) -> Option<&'static Keys> {
        Some(&KEYS)
    }

    fn click(&mut self, _: Position, cx: &mut Context<'_>) {
        cx.request(Request::Close);
    }
}
