//! The search box and its matches.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use crate::app::tui::component::{Component, Context, Handled, Overlay, Request, View};
use crate::app::tui::keys::common::{DOWN_UP, ENTER, ESCAPE};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::session::{Change, MatchFilter, Session};
use crate::app::tui::widgets::area::{below, inside, line_at};
use crate::app::tui::widgets::cells::{cell, name_cell, type_cell};
use crate::app::tui::widgets::cursor::Motion;
use crate::app::tui::widgets::field::Field;
use crate::app::tui::widgets::panel::{Labels, Panel, lines, select};
use crate::app::tui::widgets::theme::{self, DIM, PLAIN};
use crate::base::text::{clip_start, grouped, join};
use crate::inspect::search::{Hit, Query, Target};
use crate::inspect::structure::source_line;
use crate::ir::Node;

const TAG_WIDTH: usize = 16;

pub const KEYS: Keys = Keys {
    title: "Search: fuzzy words, 'exact, op:Conv, or a pasted error",
    bindings: &[
        bind(DOWN_UP, "Choose a match").hint("choose"),
        bind(ENTER, "Reveal it").hint("reveal"),
        bind(ESCAPE, "Close the search").hint("cancel"),
    ],
};

/// The matches that show at once. The first line is the field's.
pub fn list_height(area: Rect) -> usize {
    below(inside(area), 1).height.into()
}

pub struct Search {
    field: Field,
    match_filter: MatchFilter,
    /// Enter came before the answer.
    accepts_next: bool,
}

impl Search {
    /// Starts with the last query, which typing replaces.
    pub fn new(session: &Session, match_filter: MatchFilter) -> Self {
        Self {
            field: Field::new(session.matches().asked()),
            match_filter,
            accepts_next: false,
        }
    }

    fn search(&self, cx: &mut Context<'_>) {
        cx.change(Change::Search(self.field.text().into(), self.match_filter));
    }

    fn go(&self, motion: Motion, cx: &mut Context<'_>) {
        let matches = cx.session().matches();
        let mut cursor = matches.cursor();
        cursor.go(motion, matches.hits().len(), list_height(cx.view().area));
        cx.change(Change::ChooseMatch(cursor));
    }

    fn accept(&mut self, cx: &mut Context<'_>) {
        self.accepts_next = cx.session().matches().answered() != self.field.text();
        if !self.accepts_next {
            cx.request(Request::Close);
            cx.request(Request::ShowMatch);
        }
    }
}

impl Component for Search {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Of(&KEYS)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        match command.get() {
            Some(Action::Move(motion)) => self.go(motion, cx),
            Some(Action::Accept) => self.accept(cx),
            Some(Action::Back) => cx.request(Request::Close),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn type_key(&mut self, key: KeyEvent, cx: &mut Context<'_>) {
        if self.field.key(key) {
            self.search(cx);
        }
    }

    fn paste(&mut self, text: &str, cx: &mut Context<'_>) -> Handled {
        self.field.paste(text);
        self.search(cx);
        Handled::Yes
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        if self.accepts_next {
            self.accept(cx);
        }
    }

    fn is_waiting(&self) -> bool {
        self.accepts_next
    }
}

impl Overlay for Search {
    fn draw(&self, frame: &mut Frame<'_>, view: View<'_>) {
        let matches = view.session.matches();
        let cursor = matches.cursor();
        let note = match matches.hits().len() {
            0 if matches.answered().trim().is_empty() => String::new(),
            0 => "no match".into(),
            count => format!("{}/{}", grouped(cursor.index + 1), grouped(count)),
        };
        let panel = Panel::focused(view.area);
        let room = panel.frame(frame, Labels::new("Find", &note));
        let placeholder = "words, 'exact, op:Conv, or an onnxruntime error";
        self.field.draw_alone(frame, room, placeholder);

        let list = below(room, 1);
        let query = Query::parse(matches.answered());
        let window = cursor.window(matches.hits().len(), list.height.into());
        let hits = &matches.hits()[window.clone()];
        let line = |&hit| line(hit, &query, view.session, panel.width());
        lines(frame, list, hits.iter().map(line));
        if window.contains(&cursor.index) {
            select(frame, list, cursor.index - window.start);
        }
    }

    fn fills_screen(&self) -> bool {
        true
    }

    fn click(&mut self, at: Position, cx: &mut Context<'_>) {
        if let Some(row) = line_at(cx.view().area, at).and_then(|line| line.checked_sub(1)) {
            self.go(Motion::Click(row), cx);
            self.accept(cx);
        }
    }
}

fn line(hit: Hit, query: &Query, session: &Session, columns: usize) -> Line<'static> {
    let model = session.model();
    let rest = columns.saturating_sub(TAG_WIDTH + 3);
    let name_width = rest * 13 / 20;
    let remark_width = rest - name_width;
    let (tag, graph, origin) = match hit.target {
        Target::Value(id) => {
            let value = model.value(id);
            let tag = cell(value.kind().name(), TAG_WIDTH, DIM);
            (tag, value.graph(), None)
        }
        Target::Node(id) => {
            let node = model.node(id);
            let tag = cell(node.op_type(), TAG_WIDTH, theme::family(node.op().family));
            (tag, node.graph(), origin(node, session))
        }
    };
    let remark = if !graph.is_main() {
        let path = clip_start(&graph.path(), remark_width.saturating_sub(3));
        format!("in {path}")
    } else if let Some(value) = hit.value(model) {
        let text = session.shapes().type_text(value);
        session.opened().aliases().within(text, remark_width)
    } else {
        String::new()
    };
    let mut spans = vec![Span::raw(" "), tag, Span::raw(" ")];
    let name = origin.map_or(hit.text(model).into(), |origin| {
        format!("{origin}  {}", hit.text(model))
    });
    spans.extend(name_cell(&name, name_width, PLAIN, Some(query)));
    spans.extend([Span::raw(" "), type_cell(&remark, remark_width, DIM)]);
    spans.into()
}

/// The scope of a node whose name does not tell it, with its class and its line of source.
fn origin(node: Node<'_>, session: &Session) -> Option<String> {
    let scopes = &session.opened().structure().scopes;
    let home = scopes.home(node.id());
    let mut parts = vec![join(scopes.path(home), "/")];
    parts.extend(scopes[home].class.as_deref().map(String::from));
    parts.extend(source_line(node).map(|source| source.place()));
    parts.retain(|part| !part.is_empty());
    (!parts.is_empty() && session.opened().structure().own_name(node) == node.label())
        .then(|| join(parts, " "))
}
