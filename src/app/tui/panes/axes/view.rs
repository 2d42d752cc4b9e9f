//! Draws the axes pane.

use ratatui::Frame;
use ratatui::text::Line;

use super::{AxesPane, Entry, KEYS, Setting, list_height};
use crate::app::tui::component::View;
use crate::app::tui::keys::Navigate;
use crate::app::tui::session::Session;
use crate::app::tui::widgets::area::cut_top;
use crate::app::tui::widgets::cells::{name_cell, type_cell, widest};
use crate::app::tui::widgets::field::FieldRow;
use crate::app::tui::widgets::panel::{Labels, Panel, lines, wrapped};
use crate::app::tui::widgets::theme::{self, ACCENT, DIM, ERROR, PLAIN, STRONG};
use crate::base::problem::Severity;
use crate::base::text::{as_many_as_fit, clip, clip_start, counted};
use crate::ir::{Model, Problem, shape_text};
use crate::shape::Origin;

/// The names that decide the width of their column.
const MEASURED_NAMES: usize = 1000;

impl AxesPane {
    pub fn draw(&self, frame: &mut Frame<'_>, panel: Panel, view: View<'_>) {
        let height = list_height(View {
            area: panel.area,
            ..view
        });
        let problem = view.session.shapes().problems().first();
        let note = match problem {
            Some(_) => format!("press {} to go there", KEYS.name(Navigate::FirstProblem)),
            None => self.cursor.position(self.entries.len(), height),
        };
        let room = panel.frame(
            frame,
            Labels {
                title: KEYS.title,
                note: &note,
            },
        );
        let (list, footer) = cut_top(room, height as u16);
        if self.entries.is_empty() {
            lines(frame, list, [Line::styled("the model has no inputs", DIM)]);
        }

        let names = self
            .entries
            .iter()
            .take(MEASURED_NAMES)
            .map(|entry| entry.setting.name(view.model()));
        let name_width = widest(names).min(panel.width() / 2);
        for (line, index) in self.cursor.window(self.entries.len(), height).enumerate() {
            let is_active = panel.focused && index == self.cursor.index;
            row(
                &self.entries[index],
                is_active,
                name_width,
                panel,
                view.session,
            )
            .draw(frame, list, line);
        }

        let selected = self.selected().filter(|_| panel.focused);
        let mut rest =
            Vec::from_iter(selected.map(|entry| help_text(entry, view.session, panel.width())));
        rest.extend(
            problem
                .into_iter()
                .flat_map(|problem| problem_lines(problem, view.model(), panel.width())),
        );
        lines(frame, footer, rest);
    }
}

fn row<'e>(
    entry: &'e Entry,
    is_active: bool,
    name_width: usize,
    panel: Panel,
    session: &Session,
) -> FieldRow<'e> {
    let style = match entry.setting {
        _ if is_active => STRONG,
        Setting::Axis(_) | Setting::Open(_) => ACCENT,
        Setting::Shape(_) => PLAIN,
    };
    let room = panel.width() - name_width;
    // A long entry takes the remark's room.
    let columns = (entry.field.text().len() + 4)
        .max(panel.width() / 4)
        .max(8)
        .min(room);
    FieldRow {
        label: name_cell(
            &entry.setting.name(session.model()),
            name_width,
            style,
            None,
        ),
        field: &entry.field,
        placeholder: "·",
        columns,
        is_active,
        remark: type_cell(
            &remark(entry.setting, session, room - columns),
            room - columns,
            DIM,
        ),
    }
}

fn remark(setting: Setting, session: &Session, room: usize) -> String {
    let index = match setting {
        Setting::Axis(index) => index,
        Setting::Open(size) => {
            let maker = size
                .origin
                .node(session.model())
                .map_or("an input", |node| node.op_type());
            return format!("from {maker}");
        }
        Setting::Shape(input) => {
            let found = session.shapes().type_of(session.model().value(input));
            return session.opened().aliases().within(
                found.shape().map_or("unknown rank".into(), shape_text),
                room,
            );
        }
    };
    let axis = &session.model().axes()[index];
    let aliases = session.opened().aliases();
    if let Some(shapes) = session.shapes().inferred().filter(|_| axis.is_derived()) {
        return aliases.within(format!("= {}", shapes.axis_text(index)), room);
    }
    let (_, position) = axis.uses()[0];
    let mut facts = Vec::from_iter(
        aliases
            .of_name(axis.name())
            .map(|alias| format!("as {alias}")),
    );
    match axis.uses().iter().all(|&(_, at)| at == position) {
        true => facts.extend([
            counted(axis.uses().len(), "input"),
            format!("axis {position}"),
        ]),
        false => facts.push(counted(axis.uses().len(), "use")),
    }
    as_many_as_fit(&facts, room)
}

fn help_text(entry: &Entry, session: &Session, columns: usize) -> Line<'static> {
    let (text, style) = match (
        &entry.field.error,
        session.shapes().followers(),
        entry.setting,
    ) {
        (Some(error), ..) => (format!("! {error}"), ERROR),
        (_, Some(followers), _) => {
            let count = followers.iter().filter(|&&follows| follows).count();
            (
                format!("~ this axis affects {}", counted(count, "value")),
                DIM,
            )
        }
        (.., Setting::Shape(_)) => ("the whole shape: 2x7x384 or 2,n,384".into(), DIM),
        (.., Setting::Open(size)) => (origin_text(size.origin, session.model(), columns), DIM),
        (.., Setting::Axis(_)) => (String::new(), DIM),
    };
    Line::styled(clip(&text, columns), style)
}

fn origin_text(origin: Origin, model: &Model, columns: usize) -> String {
    let (lead, name) = match origin {
        Origin::Axis { value, position } => {
            (format!("axis {position} of "), model.value(value).name())
        }
        Origin::Iterations(node) => ("iterations of ".into(), model.node(node).label()),
    };
    format!(
        "{lead}{}",
        clip_start(name, columns.saturating_sub(lead.len()))
    )
}

fn problem_lines(problem: &Problem, model: &Model, columns: usize) -> Vec<Line<'static>> {
    let verb = if problem.severity() == Severity::Error {
        "! fails at "
    } else {
        "! see "
    };
    let label = problem.node().map_or("", |node| model.node(node).label());
    let label = clip_start(label, columns.saturating_sub(verb.len()));
    let mut lines = vec![Line::styled(
        format!("{verb}{label}"),
        theme::severity(problem.severity()),
    )];

    let first_sentence = problem.message().split(". ").next().unwrap_or_default();
    let gist = first_sentence
        .split_once(": ")
        .map_or(problem.message(), |(_, gist)| gist);
    lines.extend(wrapped(gist, 2, columns, PLAIN));
    lines
}
