//! The form for edits.

mod fields;

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::text::Span;

use crate::app::tui::component::{Component, Context, Handled, Overlay, Request, View};
use crate::app::tui::keys::common::{DOWN_UP, ENTER, ESCAPE};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::runtime::JobResult;
use crate::app::tui::session::{Change, PreviousModel, RequestError};
use crate::app::tui::widgets::cells::{cell, widest};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::field::{Field, FieldRow};
use crate::app::tui::widgets::panel::{Labels, draw_dialog};
use crate::app::tui::widgets::theme::{ACCENT, CHANGED, STRONG};
use crate::base::error::Result;
use crate::base::text::clip_start;
use crate::inspect::outline::Subject;
use fields::{Fields, ListFields};

pub const KEYS: Keys = Keys {
    title: "The form for edits: typing replaces a field, and Left or Right edits it",
    bindings: &[
        bind(
            DOWN_UP,
            "Choose a field. An empty one skips an input or removes an attribute",
        )
        .hint("field"),
        bind(ENTER, "Apply all that was changed").hint("apply"),
        bind(ESCAPE, "Change nothing").hint("cancel"),
    ],
};

pub struct Form {
    state: State,
    fields: Fields,
    cursor: Cursor,
}

enum State {
    New(Option<Subject>),
    /// The fields hold small constants, which a worker reads.
    Reading,
    Ready,
}

impl Form {
    /// Without a subject, it converts the whole model.
    pub fn new(subject: Option<Subject>) -> Self {
        Self {
            state: State::New(subject),
            fields: Fields::default(),
            cursor: Cursor::default(),
        }
    }

    /// The form takes at most half the screen, so that the node stays in sight.
    fn height(&self, view: View<'_>) -> usize {
        let most = usize::from(view.area.height / 2).max(1);
        self.fields.rows.len().min(most)
    }

    fn go(&mut self, motion: Motion, view: View<'_>) {
        self.cursor
            .go(motion, self.fields.rows.len(), self.height(view));
        for row in &mut self.fields.rows {
            row.field.editing = false;
        }
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(&mut self.fields.rows.get_mut(self.cursor.index)?.field)
    }
}

impl Component for Form {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Of(&KEYS)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        match command.get() {
            Some(Action::Move(motion)) => self.go(motion, cx.view()),
            Some(Action::NextPane(by)) => self.go(Motion::By(by), cx.view()),
            Some(Action::Back) => cx.request(Request::Close),
            Some(Action::Accept) => match self.fields.edits() {
                Ok(edits) if edits.is_empty() => cx.request(Request::Close),
                Ok(edits) => cx.change(Change::Edit(edits)),
                Err(failure) => _ = self.request_failed(&failure),
            },
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn type_key(&mut self, key: KeyEvent, _: &mut Context<'_>) {
        if let Some(field) = self.field() {
            field.key(key);
        }
    }

    fn paste(&mut self, text: &str, _: &mut Context<'_>) -> Handled {
        if let Some(field) = self.field() {
            field.paste(text);
        }
        Handled::Yes
    }

    fn receive(&mut self, result: &mut JobResult, cx: &mut Context<'_>) {
        match result.take::<Result<Fields>>() {
            Some(Ok(fields)) => {
                self.fields = fields;
                self.state = State::Ready;
            }
            Some(Err(error)) => {
                cx.notify(error.to_string());
                cx.request(Request::Close);
            }
            None => {}
        }
    }

    fn refresh(&mut self, cx: &mut Context<'_>) {
        if let State::New(subject) = self.state {
            self.state = State::Reading;
            let opened = cx.session().opened().clone();
            let overrides = cx.session().shapes().overrides().clone();
            cx.run(ListFields {
                opened,
                subject,
                overrides,
            });
        }
    }

    fn model_replaced(&mut self, _: &PreviousModel, cx: &mut Context<'_>) {
        cx.request(Request::Close);
    }

    fn is_waiting(&self) -> bool {
        !matches!(self.state, State::Ready)
    }
}

impl Overlay for Form {
    fn draw(&self, frame: &mut Frame<'_>, view: View<'_>) {
        if self.is_waiting() {
            return;
        }
        let Fields { title, rows } = &self.fields;
        let height = self.height(view);
        let title_width = usize::from(view.area.width).saturating_sub(10);
        let title = format!("Edit {}", clip_start(title, title_width));
        let note = self.cursor.position(rows.len(), height);
        let labels = Labels::new(&title, &note);
        let errors = rows
            .iter()
            .flat_map(|row| row.field.error_lines(view.area.width));
        let room = draw_dialog(frame, view.area, labels, height, errors.collect());

        let label_width =
            (widest(rows.iter().map(|row| &row.label)) + 1).min(usize::from(room.width) / 3);
        let window = self.cursor.window(rows.len(), room.height.into());
        for (line, index) in window.enumerate() {
            let row = &rows[index];
            let is_active = index == self.cursor.index;
            let mark = Span::styled(if row.is_changed() { "*" } else { " " }, CHANGED);
            let style = if is_active { STRONG } else { ACCENT };
            let shown = FieldRow {
                label: vec![mark, cell(&row.label, label_width, style)],
                field: &row.field,
                placeholder: &row.placeholder,
                columns: usize::from(room.width).saturating_sub(label_width + 1),
                is_active,
                remark: Span::default(),
            };
            shown.draw(frame, room, line);
        }
    }

    fn request_failed(&mut self, failure: &RequestError) -> Handled {
        self.cursor.index = failure.row.unwrap_or(self.cursor.index);
        for (index, row) in self.fields.rows.iter_mut().enumerate() {
            row.field.error = (index == self.cursor.index).then(|| failure.error.cause().into());
        }
        Handled::Yes
    }
}
