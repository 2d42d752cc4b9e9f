//! Draws the tree pane.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::GraphTab;
use super::tree::Tree;
use crate::app::tui::keys::{self, Walk};
use crate::app::tui::panes::marks::{shape_mark, type_style};
use crate::app::tui::session::Session;
use crate::app::tui::widgets::area::{cut_left, cut_right};
use crate::app::tui::widgets::cells::{cell, name_cell, type_cell};
use crate::app::tui::widgets::panel::{Labels, Panel, lines, select};
use crate::app::tui::widgets::theme::{self, DIM, ERROR, PLAIN, STRONG};
use crate::app::tui::widgets::tree_window::{self, Fold, TreeRow};
use crate::base::problem::Code;
use crate::base::text::{clip, clip_start, grouped, join, magnitude, width};
use crate::inspect::outline::{Grouping, Item, Place, Section};
use crate::inspect::search::Query;
use crate::inspect::summary::metadata_text;
use crate::ir::{Model, Node};

const GUTTER_WIDTH: u16 = 2;
const COST_WIDTH: u16 = 12;
const TAG_WIDTH: usize = 9;
const MIN_NAMES_WIDTH: usize = 24;
/// A narrower tree saves room on indentation, and on operators that the names repeat.
const ROOMY: u16 = 64;

pub fn draw(frame: &mut Frame<'_>, panel: Panel, tab: &GraphTab, session: &Session) {
    let tree = &tab.tree;
    let cost_width = if tab.shows_cost { COST_WIDTH } else { 0 };
    let title_width = panel
        .width()
        .saturating_sub(usize::from(cost_width) + 2 + usize::from(tab.shows_cost));
    let title = clip_start(&breadcrumb(tree, session.model()), title_width);
    let room = panel.frame(
        frame,
        Labels {
            title: &title,
            note: &note(tree, session, panel.height()),
        },
    );
    let (gutter, rest) = cut_left(room, GUTTER_WIDTH);
    let (area, costs) = cut_right(rest, cost_width);
    if area.is_empty() {
        return;
    }

    let window = tree.cursor().window(tree.rows().len(), panel.height());
    let shown: Vec<_> = tree.rows()[window.clone()]
        .iter()
        .map(|&item| item as usize)
        .collect();
    let painter = Painter::new(tab, session, area.width, &shown);
    let above = tree.outline().ancestry(shown[0]).skip(1);
    let mut items: Vec<_> = above
        .take_while(|&item| painter.item(item).depth >= painter.base_depth)
        .collect();
    let ancestors = items.len() as u16;
    items.reverse();
    items.extend(&shown);
    tree_window::draw(
        frame,
        area,
        items.into_iter().map(|item| painter.row(item)).collect(),
        ancestors,
    );

    lines(
        frame,
        gutter,
        shown.iter().map(|&item| painter.gutter(item)),
    );
    lines(frame, costs, shown.iter().map(|&item| painter.cost(item)));
    let in_border = Rect {
        y: panel.area.y,
        height: 1,
        ..costs
    };
    lines(frame, in_border, [Line::styled("params  MACs", DIM)]);
    select(frame, rest, tree.cursor().index - window.start);
}

fn breadcrumb(tree: &Tree, model: &Model) -> String {
    let places = tree
        .ancestry()
        .skip(1)
        .filter(|place| !matches!(place, Place::Section(Section::Nodes, _)));
    let mut names: Vec<_> = places.map(|place| place.short_name(model)).collect();
    if tree.function().is_none() {
        names.push("main");
    }
    join(names.iter().rev(), " › ")
}

fn note(tree: &Tree, session: &Session, height: usize) -> String {
    let mut notes = Vec::new();
    if let Some((calls, showing)) = tree
        .function()
        .map(|function| session.shapes().calls_of(function))
    {
        notes.push(calls.get(showing).map_or("never called".into(), |call| {
            let caller = clip_start(session.model().node(call.node()).label(), 20);
            format!(
                "call {} of {} ({}: next) by {caller}",
                showing + 1,
                calls.len(),
                keys::name(Walk::NextCall)
            )
        }));
    }
    if tree.outline().grouping == Grouping::FileOrder {
        notes.push("file order".into());
    }
    if tree.hides_plumbing() {
        notes.push("constants hidden".into());
    }
    notes.push(tree.cursor().position(tree.rows().len(), height));
    join(notes.iter().filter(|note| !note.is_empty()), " · ")
}

/// What goes around a row's name.
struct Dressing<'s> {
    /// The operator or the role in front of it.
    tag: Option<(&'s str, Style)>,
    style: Style,
    /// How much the row holds.
    count: String,
}

struct Painter<'s> {
    tab: &'s GraphTab,
    session: &'s Session,
    query: Option<Query>,
    width: usize,
    type_width: usize,
    /// Rows shallower than this are drawn without indentation, so that deep nesting stays readable.
    base_depth: u16,
}

impl<'s> Painter<'s> {
    fn new(tab: &'s GraphTab, session: &'s Session, columns: u16, shown: &[usize]) -> Self {
        let depth = |item: usize| tab.tree.outline().items[item].depth;
        let mut base_depth = depth(tab.tree.selected()).saturating_sub(columns / 10);
        if columns < ROOMY {
            base_depth = base_depth.max(shown.iter().copied().map(depth).min().unwrap_or(0));
        }
        let query = session.matches().query();
        let mut painter = Self {
            tab,
            session,
            query,
            width: columns.into(),
            type_width: 0,
            base_depth,
        };
        painter.type_width = painter.fitted_type_width(shown);
        painter
    }

    fn model(&self) -> &'s Model {
        self.session.model()
    }

    fn item(&self, item: usize) -> &'s Item {
        &self.tab.tree.outline().items[item]
    }

    fn name(&self, item: usize) -> &'s str {
        self.item(item).place.short_name(self.model())
    }

    fn depth(&self, item: usize) -> u16 {
        self.item(item).depth.saturating_sub(self.base_depth)
    }

    fn indent(&self, item: usize) -> usize {
        2 * usize::from(self.depth(item)) + 2
    }

    /// Parameters, then MACs. An expression would not fit, and is in the ports pane.
    fn cost(&self, item: usize) -> Line<'static> {
        let counted = self.tab.costs.of(self.tab.tree.outline());
        let Some(figures) = counted.and_then(|counted| counted.items[item]) else {
            return Line::default();
        };
        let short = |count: u64| {
            if count == 0 {
                String::new()
            } else {
                magnitude(count)
            }
        };
        let macs = figures
            .macs
            .constant()
            .map_or("f(…)".into(), |macs| short(macs.unsigned_abs()));
        Line::styled(format!("{:>6}{macs:>6}", short(figures.parameters)), DIM)
    }

    fn gutter(&self, item: usize) -> Line<'static> {
        let within = item..self.item(item).end as usize;
        let problem = match self.tab.problem_marks.worst_within(within.clone()) {
            Some(severity) => Span::styled("!", theme::severity(severity)),
            None => Span::raw(" "),
        };
        // A folded row speaks for all that it holds.
        let covered = if self.tab.tree.is_open(item) {
            item..item + 1
        } else {
            within
        };
        let values = || {
            covered
                .clone()
                .flat_map(|item| self.item(item).place.values(self.model()))
        };
        Line::from(vec![problem, shape_mark(self.session.shapes(), values)])
    }

    /// What stands in the column of types.
    fn result(&self, item: usize) -> Span<'static> {
        let place = self.item(item).place;
        let has_conflict = || {
            self.tab
                .problem_marks
                .at(item)
                .any(|problem| problem.code == Code::ShapeConflict)
        };
        let mut values = place.values(self.model());
        match (place, values.next()) {
            (Place::Node { .. }, _) if has_conflict() => Span::styled("conflict", ERROR),
            (Place::Scope { .. }, _) if self.tab.tree.is_open(item) => Span::default(),
            (Place::Metadata(index), _) => {
                Span::raw(clip(&metadata_text(self.model(), index), self.width))
            }
            (_, Some(first)) => {
                let mut text = self.session.shapes().type_text(first);
                if let more @ 1.. = values.count() {
                    text += &format!(" +{more}");
                }
                Span::styled(text, type_style(self.session.shapes(), first))
            }
            (_, None) => Span::default(),
        }
    }

    fn dressing(&self, item: usize) -> Dressing<'s> {
        let model = self.model();
        let bare = |style| Dressing {
            tag: None,
            style,
            count: String::new(),
        };
        let tagged = |tag, style| Dressing {
            tag: Some((tag, style)),
            ..bare(PLAIN)
        };
        let holding = |count: usize| Dressing {
            count: format!(" ({})", grouped(count)),
            ..bare(STRONG)
        };
        let is_in_section = self.item(item).depth == 1;
        match self.item(item).place {
            Place::Section(_, count) | Place::Scope { nodes: count, .. } => holding(count as usize),
            Place::Graph(id) => holding(model.graph(id).nodes().len()),
            Place::Function(id) => holding(model.function(id).body().nodes().len()),
            Place::Node { id, .. } => {
                let node = model.node(id);
                let style = theme::family(node.op().family);
                if self.is_named_after_operator(node, item) {
                    bare(style)
                } else {
                    tagged(node.op_type(), style)
                }
            }
            Place::Input(_) if !is_in_section => tagged("input", DIM),
            Place::Output(_) if !is_in_section => tagged("output", DIM),
            _ => bare(PLAIN),
        }
    }

    fn is_named_after_operator(&self, node: Node<'_>, item: usize) -> bool {
        let suffix = self
            .name(item)
            .trim_start_matches('/')
            .strip_prefix(node.op_type());
        let is_counter = |suffix: &str| suffix.is_empty() || suffix.starts_with('_');
        node.name().is_empty() || self.width < ROOMY.into() && suffix.is_some_and(is_counter)
    }

    /// The types get what they need, as long as the names keep what they need or half the pane.
    fn fitted_type_width(&self, items: &[usize]) -> usize {
        let name_end = |&item: &usize| {
            let Dressing { tag, count, .. } = self.dressing(item);
            let tag_width = tag.map_or(0, |(tag, _)| width(tag).max(TAG_WIDTH) + 1);
            self.indent(item)
                + tag_width
                + width(&clip(self.name(item), self.width))
                + count.len()
                + 2
        };
        let most_for_names = (self.width * 11 / 20).max(MIN_NAMES_WIDTH.min(self.width * 3 / 4));
        let names = items
            .iter()
            .map(name_end)
            .max()
            .unwrap_or(0)
            .min(most_for_names);
        let types = items
            .iter()
            .map(|&item| width(&self.result(item).content))
            .max()
            .unwrap_or(0);
        types.max(self.width / 4).min(self.width - names)
    }

    fn row(&self, item: usize) -> TreeRow {
        let tree = &self.tab.tree;
        let fold = match (tree.outline().has_children(item), tree.is_open(item)) {
            (false, _) => Fold::Leaf,
            (true, false) => Fold::Closed,
            (true, true) => Fold::Open,
        };
        TreeRow {
            depth: self.depth(item),
            fold,
            line: self.line(item),
        }
    }

    fn line(&self, item: usize) -> Line<'static> {
        let Dressing { tag, style, count } = self.dressing(item);
        let mut room = self
            .width
            .saturating_sub(self.indent(item) + self.type_width + 1);
        let mut spans = Vec::new();
        if let Some((tag, style)) = tag {
            let columns = width(tag).max(TAG_WIDTH).min(room * 2 / 3);
            spans.extend([cell(tag, columns, style), Span::raw(" ")]);
            room = room.saturating_sub(columns + 1);
        }
        let name = self.name(item);
        let name_width = width(&clip_start(name, room.saturating_sub(count.len())));
        let query = self
            .query
            .as_ref()
            .filter(|_| self.item(item).place.subject().is_some());
        spans.extend(name_cell(name, name_width, style, query));
        spans.push(cell(&count, room.saturating_sub(name_width) + 1, DIM));
        let result = self.result(item);
        spans.push(type_cell(&result.content, self.type_width, result.style));
        spans.into()
    }
}
