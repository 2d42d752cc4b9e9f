//! The axes pane.

use ratatui::Frame;
use ratatui::text::Line;

use super::widgets::{Panel, field, lines, name_cell, place_caret, position, type_cell};
use crate::app::tui::axes::Setting;
use crate::app::tui::layout::cut_top;
use crate::app::tui::side::wrapped;
use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{self, ACCENT, DIM, ERROR, PLAIN, STRONG};
use crate::base::problem::Severity;
use crate::base::text::{clip, clip_start, counted, width};
use crate::ir::shape_text;

fn remark(explorer: &Explorer, setting: Setting) -> String {
    match setting {
        Setting::Shape(input) => explorer
            .type_of(explorer.model().value(input))
            .shape()
            .map_or("unknown rank".into(), shape_text),
        Setting::Axis(index) => match (&explorer.model().axes()[index], &explorer.inferred) {
            (axis, Some(inferred)) if axis.is_derived() => {
                format!("= {}", inferred.shapes.axis_text(index))
            }
            (axis, _) if axis.uses().iter().all(|&(_, at)| at == axis.uses()[0].1) => {
                format!(
                    "{}, axis {}",
                    counted(axis.uses().len(), "input"),
                    axis.uses()[0].1
                )
            }
            (axis, _) => counted(axis.uses().len(), "use"),
        },
    }
}

fn footer(explorer: &Explorer, panel: Panel) -> Vec<Line<'static>> {
    let axes = &explorer.axes;
    let mut lines = Vec::new();
    if let Some((setting, field)) = axes.fields.get(axes.cursor.index).filter(|_| panel.focused) {
        let (text, style) = match (&field.error, explorer.dependents(), setting) {
            (Some(error), ..) => (format!("! {error}"), ERROR),
            (_, Some(marks), _) => (
                format!(
                    "~ this axis affects {}",
                    counted(marks.iter().filter(|&&marked| marked).count(), "value")
                ),
                DIM,
            ),
            (.., Setting::Shape(_)) => ("the whole shape: 2x7x384 or 2,n,384".into(), DIM),
            _ => (String::new(), DIM),
        };
        lines.push(Line::styled(clip(&text, panel.width()), style));
    }
    if let Some(problem) = explorer.problems().first() {
        let verb = if problem.severity() == Severity::Error {
            "! fails at "
        } else {
            "! see "
        };
        let node = problem
            .node()
            .map_or("", |node| explorer.model().node(node).label());
        lines.push(Line::styled(
            format!(
                "{verb}{}",
                clip_start(node, panel.width().saturating_sub(verb.len()))
            ),
            theme::severity(problem.severity()),
        ));
        let gist = problem
            .message()
            .split(". ")
            .next()
            .and_then(|sentence| sentence.split_once(": "))
            .map_or(problem.message(), |(_, gist)| gist);
        lines.extend(wrapped(gist, 2, panel.width(), PLAIN));
    }
    lines
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    let axes = &explorer.axes;
    let height = explorer.axes_height();
    let note = if explorer.problems().is_empty() {
        position(axes.cursor, axes.fields.len(), height)
    } else {
        "press ! to go there".into()
    };
    let (list, rest) = cut_top(
        panel.frame(frame, "Axes and overrides", &note),
        height as u16,
    );
    if axes.fields.is_empty() {
        lines(frame, list, [Line::styled("the model has no inputs", DIM)]);
    }
    let window = axes.cursor.window(axes.fields.len(), height);
    let name_width = axes
        .fields
        .iter()
        .take(1000)
        .map(|&(setting, _)| width(setting.name(explorer.model())))
        .max()
        .unwrap_or(0)
        .min(panel.width() / 2);
    let field_width = (panel.width() / 4).max(8).min(panel.width() - name_width);
    for (row, index) in window.enumerate() {
        let (setting, content) = &axes.fields[index];
        let active = panel.focused && index == axes.cursor.index;
        // A long entry takes the remark's room.
        let field_width = (content.text().len() + 4).clamp(field_width, panel.width() - name_width);
        let style = match setting {
            _ if active => STRONG,
            Setting::Axis(_) => ACCENT,
            Setting::Shape(_) => PLAIN,
        };
        let mut spans = name_cell(setting.name(explorer.model()), name_width, style, None);
        let (box_spans, caret) = field(content, "·", field_width, active);
        spans.extend(box_spans);
        let remark = remark(explorer, *setting);
        let room = panel.width() - name_width - field_width;
        // Half of "3 inputs, axis 0" says more than its first letters.
        let brief = remark
            .split_once(", axis")
            .filter(|_| width(&remark) > room)
            .map_or(remark.as_str(), |(uses, _)| uses);
        spans.push(type_cell(brief, room, DIM));
        lines(frame, cut_top(list, row as u16).1, [spans.into()]);
        if active {
            place_caret(frame, list, name_width + usize::from(caret), row);
        }
    }
    lines(frame, rest, footer(explorer, panel));
}
