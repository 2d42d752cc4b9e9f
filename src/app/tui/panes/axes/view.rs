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
use crate::shape::OpenSizeOrigin;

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
        let room = panel.frame(frame, Labels::new(KEYS.title, &note));
        let (list, footer) = cut_top(room, height as u16);
        if self.entries.is_empty() {
            lines(frame, list, [Line::styled("the model has no inputs", DIM)]);
        }

        let measured = self.entries.iter().take(MEASURED_NAMES);
        let names = measured.map(|entry| entry.setting.name(view.model()));
        let name_width = widest(names).min(panel.width() / 2);
        for (line, index) in self.cursor.window(self.entries.len(), height).enumerate() {
            let is_active = panel.focused && index == self.cursor.index;
            let entry = &self.entries[index];
            row(entry, is_active, name_width, panel, view.session).draw(frame, list, line);
        }
        let mut rest = Vec::new();
        if panel.focused
            && let Some(entry) = self.selected()
        {
            rest.push(help_text(entry, view.session, panel.width()));
        }
        if let Some(problem) = problem {
            rest.extend(problem_lines(problem, view.model(), panel.width()));
        }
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
    let needed = (entry.field.text().len() + 4).max(8);
    let columns = needed.max(panel.width() / 4).min(room);
    let name = entry.setting.name(session.model());
    let remark = remark(entry.setting, session, room - columns);
    FieldRow {
        label: name_cell(&name, name_width, style, None),
        field: &entry.field,
        placeholder: "·",
        columns,
        is_active,
        remark: type_cell(&remark, room - columns, DIM),
    }
}

fn remark(setting: Setting, session: &Session, room: usize) -> String {
    let aliases = session.opened().aliases();
    let index = match setting {
        Setting::Axis(index) => index,
        Setting::Open(size) => {
            let maker = size.origin.node(session.model());
            return format!("from {}", maker.map_or("an input", |node| node.op_type()));
        }
        Setting::Shape(input) => {
            let found = session.shapes().type_of(session.model().value(input));
            let text = found.shape().map_or("unknown rank".into(), shape_text);
            return aliases.within(text, room);
        }
    };
    let axis = &session.model().axes()[index];
    if axis.is_derived()
        && let Some(shapes) = session.shapes().inferred()
    {
        return aliases.within(format!("= {}", shapes.axis_text(index)), room);
    }
    let (_, position) = axis.uses()[0];
    let alias = aliases.of_name(axis.name());
    let mut facts = Vec::from_iter(alias.map(|alias| format!("as {alias}")));
    if axis.uses().iter().all(|&(_, at)| at == position) {
        facts.push(counted(axis.uses().len(), "input"));
        facts.push(format!("axis {position}"));
    } else {
        facts.push(counted(axis.uses().len(), "use"));
    }
    as_many_as_fit(&facts, room)
}

fn help_text(entry: &Entry, session: &Session, columns: usize) -> Line<'static> {
    if let Some(error) = &entry.field.error {
        return Line::styled(clip(&format!("! {error}"), columns), ERROR);
    }
    let text = match (session.shapes().followers(), entry.setting) {
        (Some(followers), _) => {
            let count = followers.iter().filter(|&&follows| follows).count();
            format!("~ this axis affects {}", counted(count, "value"))
        }
        (_, Setting::Shape(_)) => "the whole shape: 2x7x384 or 2,n,384".into(),
        (_, Setting::Open(size)) => origin_text(size.origin, session.model(), columns),
        (_, Setting::Axis(_)) => String::new(),
    };
    Line::styled(clip(&text, columns), DIM)
}

fn origin_text(origin: OpenSizeOrigin, model: &Model, columns: usize) -> String {
    let (lead, name) = match origin {
        OpenSizeOrigin::Axis { value, position } => {
            (format!("axis {position} of "), model.value(value).name())
        }
        OpenSizeOrigin::Iterations(node) => ("iterations of ".into(), model.node(node).label()),
    };
    let name = clip_start(name, columns.saturating_sub(lead.len()));
    format!("{lead}{name}")
}

fn problem_lines(problem: &Problem, model: &Model, columns: usize) -> Vec<Line<'static>> {
    let is_error = problem.severity() == Severity::Error;
    let verb = if is_error { "! fails at " } else { "! see " };
    let label = problem.node().map_or("", |node| model.node(node).label());
    let label = clip_start(label, columns.saturating_sub(verb.len()));
    let style = theme::severity(problem.severity());
    let mut lines = vec![Line::styled(format!("{verb}{label}"), style)];

    let first_sentence = problem.message().split(". ").next().unwrap_or_default();
    let gist = first_sentence
        .split_once(": ")
        .map_or(problem.message(), |(_, gist)| gist);
    lines.extend(wrapped(gist, 2, columns, PLAIN));
    lines
}
