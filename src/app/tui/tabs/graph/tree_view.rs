//! Draws the outline: by scope with a gutter of edges, or in file order as a plain tree.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::costs::CostColumns;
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
use crate::inspect::caption::{Captions, Columns, Phrase, Row};
use crate::inspect::cost::Macs;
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
    let items: Vec<_> = tree.rows()[window.clone()]
        .iter()
        .map(|&item| item as usize)
        .collect();
    let (heading, costs) = cost_columns(tab, captions, &items);

    let readings = reading_column(tab, session, &items);
    let readings_width = readings.iter().map(Line::width).max().unwrap_or(0);
    let position = tree.cursor().position(tree.rows().len(), panel.height());
    let room = border::draw(
        frame,
        panel,
        tab,
        session,
        width(&heading) + readings_width,
        position,
    );
    let (marks, rest) = cut_left(room, MARKS_WIDTH);
    let (area, cost_area) = cut_right(rest, width(&heading) as u16);
    let (area, readings_area) = cut_right(area, readings_width as u16);
    if area.is_empty() {
        return;
    }
    let from_border = Rect {
        y: panel.area.y,
        height: readings_area.height + 1,
        ..readings_area
    };
    lines(frame, from_border, readings);

    draw_rows(frame, area, tab, session, &items);
    let marks_of = |&item: &usize| {
        let marks = tab.marks_of(item, session);
        Line::from(vec![
            marks.problem,
            if marks.shape.content == " " {
                marks.difference
            } else {
                marks.shape
            },
        ])
    };
    lines(frame, marks, items.iter().map(marks_of));
    lines(
        frame,
        cost_area,
        costs.into_iter().map(|text| Line::styled(text, DIM)),
    );
    let in_border = Rect {
        y: panel.area.y,
        height: 1,
        ..cost_area
    };
    lines(frame, in_border, [Line::styled(heading, DIM)]);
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
    let text = |(row, &item): (&Row, &usize)| {
        let query = outline.place(item).subject().and(query.as_ref());
        let phrases = row.middle(columns).into_iter();
        let text: Line<'_> = phrases.flat_map(|phrase| marked(phrase, query)).collect();
        let room = columns.end - columns.result;
        text + result(tab, session, item, &row.result, room)
    };
    let mut texts = rows.iter().zip(items).map(text);
    if outline.grouping == Grouping::FileOrder {
        let text = |_| texts.next().unwrap_or_default();
        return fold_list::render(frame, Panel::focused(area), &tab.tree, text);
    }
    let with_gutter = |(row, mut text): (&Row, Line<'static>)| {
        text.spans.insert(0, Span::styled(row.margin.clone(), DIM));
        text
    };
    lines(frame, area, rows.iter().zip(texts).map(with_gutter));
}

fn rows(tab: &GraphTab, captions: Captions<'_>, items: &[usize], area: Rect) -> Vec<Row> {
    let columns = usize::from(area.width);
    let outline = captions.outline;
    let mut gutters = Gutters::new(outline, captions.model);
    // Deep in the tree, the outer gutters give way, so that the names keep their room.
    let around_selection = gutters.before(tab.tree.selected());
    let is_narrow_without = |&skipped: &usize| {
        around_selection[skipped..]
            .iter()
            .map(|piece| width(piece))
            .sum::<usize>()
            <= columns / 3
    };
    let skipped = (0..around_selection.len())
        .find(is_narrow_without)
        .unwrap_or(around_selection.len());
    let row = |(&item, visible): (&usize, fold_list::VisibleRow)| {
        let mut row = Row::of(item, captions, tab.tree.folds(), &mut gutters, skipped);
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
    is_node
        && tab
            .problem_marks
            .at(item)
            .any(|problem| problem.code == Code::ShapeConflict)
}

fn marked(phrase: Phrase, query: Option<&Query>) -> Vec<Span<'static>> {
    name_cell(
        &phrase.text,
        width(&phrase.text),
        theme::tone(phrase.tone),
        query,
    )
}

fn result(
    tab: &GraphTab,
    session: &Session,
    item: usize,
    text: &str,
    columns: usize,
) -> Span<'static> {
    let style = match tab
        .tree
        .outline()
        .place(item)
        .values(session.model())
        .next()
    {
        _ if has_conflict(tab, item) => ERROR,
        Some(first) => type_style(session.shapes(), first),
        None => PLAIN,
    };
    type_cell(text, columns, style)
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
    let figures = || items.iter().map(|&item| counted?.items[item]);
    let parameters = figures().map(|figures| {
        figures
            .and_then(|figures| parameters::brief(figures.parameters))
            .unwrap_or_default()
    });
    let macs_text = |macs: Macs| {
        let table = &counted?.table;
        Some(clip(
            &macs.brief(|size| captions.aliases.brief(table, size)),
            MAX_MACS_WIDTH,
        ))
    };
    let macs = figures().map(|figures| {
        figures
            .filter(|figures| !figures.macs.is_nothing())
            .and_then(|figures| macs_text(figures.macs))
            .unwrap_or_default()
    });
    let macs: Vec<_> = macs.collect();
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
    (
        line("params", "MACs"),
        parameters
            .zip(&macs)
            .map(|(parameters, macs)| line(&parameters, macs))
            .collect(),
    )
}
