//! The Values tab: every value with its kind and type.

use ratatui::Frame;
use ratatui::text::Span;

use crate::app::tui::component::{
    Component, Context, Handled, Layout, Pane, Tab, TabKind, View, compact_layout,
};
use crate::app::tui::keys::common::{EDITING, GRAPH};
use crate::app::tui::keys::{Action, Command, Layer, Navigate};
use crate::app::tui::panes::marks::{shape_mark, type_style};
use crate::app::tui::panes::{axes, edges};
use crate::app::tui::session::{PreviousModel, Session};
use crate::app::tui::widgets::area::{cut_bottom, share};
use crate::app::tui::widgets::cells::{cell, name_cell, type_cell};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::{DIM, PLAIN};
use crate::base::text::{clip_start, grouped};
use crate::inspect::outline::{Place, Subject};
use crate::inspect::search::Hit;
use crate::ir::{Model, Value, ValueId};

pub const TAB: TabKind = TabKind::new("Values", |_, _| Box::new(Values::default()));

const LIST: Pane = Pane::Own(0);

#[derive(Default)]
struct Values {
    cursor: Cursor,
}

// The list has every value but the first, which stands for skipped slots.
fn row_count(model: &Model) -> usize {
    model.value_id_count() - 1
}

fn row_of(value: ValueId) -> usize {
    value.index() - 1
}

fn value_at(row: usize, model: &Model) -> Value<'_> {
    model.value(ValueId(row as u32 + 1))
}

impl Values {
    fn selected<'m>(&self, model: &'m Model) -> Option<Value<'m>> {
        (self.cursor.index < row_count(model)).then(|| value_at(self.cursor.index, model))
    }
}

impl Component for Values {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Lists, Layer::Of(&GRAPH), Layer::Of(&EDITING)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        let value = self.selected(cx.model());
        match (command.get(), command.get(), value) {
            (Some(Action::Accept), _, Some(value)) => cx.reveal(Place::of_value(value)),
            (_, Some(Navigate::Producer), _) => {
                edges::go_to_producer(value.and_then(Place::definition), cx)
            }
            (_, Some(Navigate::Consumer), _) => edges::go_to_consumer(edges::readers(value), cx),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn model_replaced(&mut self, previous: &PreviousModel, cx: &mut Context<'_>) {
        let selected = self.selected(previous.model());
        let selected = selected.and_then(|value| previous.value(value.id(), cx.model()));
        let row = selected.map_or(self.cursor.index, row_of);
        self.move_in(LIST, Motion::To(row), cx);
    }
}

impl Tab for Values {
    fn panes(&self) -> &'static [Pane] {
        &[LIST, Pane::Axes]
    }

    fn arrange(&self, view: View<'_>) -> Layout {
        compact_layout(view, LIST, None).unwrap_or_else(|| {
            let (list, axes) =
                cut_bottom(view.area, axes::height(view, share(view.area.height, 34)));
            vec![(LIST, list), (Pane::Axes, axes)]
        })
    }

    fn draw(&self, frame: &mut Frame<'_>, _: Pane, panel: Panel, view: View<'_>) {
        let model = view.model();
        let shapes = view.session.shapes();
        let query = view.session.matches().query();

        let aliases = view.session.opened().aliases();
        let is_wide = panel.width() >= 56;
        let kind_width = if is_wide { 12 } else { 0 };
        let graph_width = if is_wide && model.graphs().len() > 1 {
            panel.width() / 6
        } else {
            0
        };
        let rest = panel.width().saturating_sub(kind_width + graph_width + 4);
        let name_width = rest * 9 / 20;

        let title = format!("Values ({})", grouped(row_count(model)));
        panel.list(frame, &title, self.cursor, row_count(model), |row| {
            let value = value_at(row, model);
            let mut line = shape_mark(shapes, || std::iter::once(value)) + Span::raw(" ");
            line.extend(name_cell(value.name(), name_width, PLAIN, query.as_ref()));
            let type_text = aliases.within(shapes.type_text(value), rest - name_width);
            let graph = clip_start(&value.graph().path(), graph_width);
            line + Span::raw(" ")
                + cell(&value.kind().name().replace('_', " "), kind_width, DIM)
                + type_cell(&type_text, rest - name_width, type_style(shapes, value))
                + Span::styled(format!(" {graph}"), DIM)
        });
    }

    fn move_in(&mut self, _: Pane, motion: Motion, cx: &mut Context<'_>) {
        self.cursor
            .go(motion, row_count(cx.model()), self.height(LIST, cx.view()));
    }

    fn subject(&self, session: &Session) -> Option<Subject> {
        Some(Subject::Value(self.selected(session.model())?.id()))
    }

    fn text_to_copy(&self, view: View<'_>) -> Option<String> {
        Some(self.selected(view.model())?.name().into())
    }

    fn show_match(&mut self, hit: Hit, cx: &mut Context<'_>) -> Handled {
        if let Some(value) = hit.value(cx.model()) {
            let (count, height) = (row_count(cx.model()), self.height(LIST, cx.view()));
            self.cursor.jump(row_of(value.id()), count, height);
            cx.take_focus(LIST);
        }
        Handled::Yes
    }
}
