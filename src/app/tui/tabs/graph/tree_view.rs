//! Draws the outline: by scope with a gutter of edges, or in file order as a plain tree.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::costs::CostColumns;
use super::marks::first_mark;
use super::{GraphTab, border};
use crate::app::tui::panes::marks::type_style;
use crate::app::tui::session::Session;
use crate::app::tui::widgets::area::{cut_left, cut_right};
use crate::app::tui::widgets::cells::{name_cell, type_cell, widest};
use crate::app::tui::widgets::fold_list::{self, FoldList};
use crate::app::tui::widgets::panel::{Panel, lines, select};
use crate::app::tui::widgets::theme::{self, DIM, ERROR, PLAIN};
use crate::base::problem::Code;
use crate::base::text::{clip, width};
use crate::inspect::caption::{Captions, Columns, OutlineRow, Phrase};
use crate::inspect::outline::{Grouping, Gutters, Place};
use crate::inspect::parameters;
use crate::inspect::search::Query;

const MARKS_WIDTH: u16 = 2;
const PARAMETERS_WIDTH: usize = 7;
const MAX_MACS_WIDTH: usize = 14;

pub fn draw(frame: &mut Frame<'_>, panel: Panel, tab: &GraphTab, session: &Session) {
    let tree = &tab.tree;
    let captions = session.captions(tree.outline());
    let window = tree.cursor().window(tree.rows().len(), panel.height());
    let items = Vec::from_iter(window.clone().map(|row| tree.rows()[row] as usize));
    let (heading, costs) = cost_columns(tab, captions, &items);

    let readings = reading_column(tab, session, &items);
    let readings_width = readings.iter().map(Line::width).max().unwrap_or(0);
    let position = tree.cursor().position(tree.rows().len(), panel.height());
    let reserved = width(&heading) + readings_width;
    let room = border::draw(frame, panel, tab, session, reserved, position);
    let (marks, rest) = cut_left(room, MARKS_WIDTH);
    let (area, cost_area) = cut_right(rest, width(&heading) as u16);
    let (area, readings_area) = cut_right(area, readings_width as u16);
    if area.is_empty() {
        return;
    }
    // A column's heading stands in the border.
    let from_border = |area: Rect| Rect::new(area.x, panel.area.y, area.width, area.height + 1);
    lines(frame, from_border(readings_area), readings);

    draw_rows(frame, area, tab, session, &items);
    let marks_of = |&item: &usize| {
        let marks = tab.marks_of(item, session);
        marks.problem + first_mark(marks.shape, marks.difference)
    };
    lines(frame, marks, items.iter().map(marks_of));
    let costs = std::iter::once(heading).chain(costs);
    let costs = costs.map(|text| Line::styled(text, DIM));
    lines(frame, from_border(cost_area), costs);
    select(frame, rest, tree.cursor().index - window.start);
}

fn draw_rows(
    frame: &mut Frame<'_>,
    area: Rect,
    tab: &GraphTab,
    session: &Session,
    items: &[usize],
) {
    let outline = tab.tree.outline();
    let rows = rows(tab, session.captions(outline), items, area);
    let columns = Columns::fitting(&rows, area.width.into());
    let query = session.matches().query();
    let text = |(row, &item): (&OutlineRow, &usize)| {
        let query = outline.place(item).subject().and(query.as_ref());
        let phrases = row.middle(columns).into_iter();
        let text: Line<'_> = phrases.flat_map(|phrase| marked(phrase, query)).collect();
        let room = columns.end - columns.result;
        text + type_cell(&row.result, room, result_style(tab, session, item))
    };
    let mut texts = rows.iter().zip(items).map(text);
    if outline.grouping == Grouping::FileOrder {
        let text = |_| texts.next().unwrap_or_default();
        return fold_list::render(frame, Panel::focused(area), &tab.tree, text);
    }
    let with_gutter = |(row, mut text): (&OutlineRow, Line<'static>)| {
        text.spans.insert(0, Span::styled(row.margin.clone(), DIM));
        text
    };
    lines(frame, area, rows.iter().zip(texts).map(with_gutter));
}

fn rows(tab: &GraphTab, captions: Captions<'_>, items: &[usize], area: Rect) -> Vec<OutlineRow> {
    let columns = usize::from(area.width);
    let outline = captions.outline;
    let mut gutters = Gutters::new(outline, captions.model);
    // Deep in the tree, the outer gutters give way, so that the names keep their room.
    let around_selection = gutters.before(tab.tree.selected());
    let mut skipped = 0;
    while width(&around_selection[skipped..].concat()) > columns / 3 {
        skipped += 1;
    }
    let row = |(&item, visible): (&usize, fold_list::VisibleRow)| {
        let mut row = OutlineRow::of(item, captions, tab.tree.folds(), &mut gutters, skipped);
        if outline.grouping == Grouping::FileOrder {
            // The widget draws the margin, but the columns depend on its width.
            row.margin = " ".repeat(visible.margin());
        }
        if item == outline.main() {
            row.announce(tab.headline.facts(), columns);
        }
        if has_conflict(tab, item) {
            row.result = "conflict".into();
        }
        row
    };
    let visible = fold_list::visible_rows(&tab.tree, area);
    items.iter().zip(visible).map(row).collect()
}

fn has_conflict(tab: &GraphTab, item: usize) -> bool {
    let is_node = matches!(tab.tree.outline().place(item), Place::Node(_));
    let mut problems = tab.problem_marks.at(item);
    is_node && problems.any(|problem| problem.code == Code::ShapeConflict)
}

fn marked(phrase: Phrase, query: Option<&Query>) -> Vec<Span<'static>> {
    let style = theme::tone(phrase.tone);
    name_cell(&phrase.text, width(&phrase.text), style, query)
}

fn result_style(tab: &GraphTab, session: &Session, item: usize) -> Style {
    let place = tab.tree.outline().place(item);
    match place.values(session.model()).next() {
        _ if has_conflict(tab, item) => ERROR,
        Some(first) => type_style(session.shapes(), first),
        None => PLAIN,
    }
}

/// The heading, and then a line for each item. There is none before a run.
fn reading_column(tab: &GraphTab, session: &Session, items: &[usize]) -> Vec<Line<'static>> {
    let Some(readings) = &tab.readings else {
        return Vec::new();
    };
    let line =
        |text: &str, style| Line::from(Span::styled(format!(" {text}"), style)).right_aligned();
    let of_item = |&item: &usize| {
        let phrase = readings.phrase(item, tab.tree.is_open(item), session.model());
        phrase.map_or(Line::default(), |phrase| {
            line(&phrase.text, theme::tone(phrase.tone))
        })
    };
    std::iter::once(line(readings.heading(), DIM))
        .chain(items.iter().map(of_item))
        .collect()
}

/// The heading, and a line for each item. Of an expression, only the largest term fits.
fn cost_columns(tab: &GraphTab, captions: Captions<'_>, items: &[usize]) -> (String, Vec<String>) {
    let counted = tab.costs.of(tab.tree.outline());
    let parameters = |item: usize| parameters::brief(counted?.items[item]?.parameters);
    let macs = |item: usize| {
        let (table, macs) = (&counted?.table, counted?.items[item]?.macs);
        if macs.is_nothing() {
            return None;
        }
        let text = macs.brief(|size| captions.aliases.brief(table, size));
        Some(clip(&text, MAX_MACS_WIDTH))
    };
    let macs = Vec::from_iter(items.iter().map(|&item| macs(item).unwrap_or_default()));
    let macs_width = widest(&macs).max(5) + 1;
    let total = counted.and_then(|counted| counted.items[captions.outline.main()]);
    let are_numbers = total.is_some_and(|total| total.macs.counted.constant().is_some());
    let line = |parameters: &str, macs: &str| match tab.cost_columns {
        CostColumns::None => String::new(),
        CostColumns::Narrow if !are_numbers => format!("{parameters:>PARAMETERS_WIDTH$}"),
        CostColumns::Narrow | CostColumns::Both => {
            format!("{parameters:>PARAMETERS_WIDTH$}{macs:>macs_width$}")
        }
    };
    let rows = items.iter().zip(&macs);
    let rows = rows.map(|(&item, macs)| line(&parameters(item).unwrap_or_default(), macs));
    (line("params", "MACs"), rows.collect())
}
