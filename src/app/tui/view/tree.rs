//! The tree pane. The widget is handed only the rows that show, with their ancestors.

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::StatefulWidget;
use tui_tree_widget::{Tree, TreeItem, TreeState};

use super::widgets::{Panel, cell, lines, name_cell, position, select, type_cell};
use crate::ir::{Node, Value};

use crate::app::tui::layout::cut_left;
use crate::app::tui::state::Explorer;
use crate::app::tui::theme::{self, ACCENT, CHANGED, DIM, ERROR, PLAIN, STRONG};
use crate::base::text::{clip, clip_start, grouped, join, magnitude, width};
use crate::inspect::outline::{Grouping, Kind, Section};
use crate::inspect::search::Query;

const GUTTER: u16 = 2;
const COST_WIDTH: u16 = 12;
const TAG_WIDTH: usize = 9;
const MIN_NAMES_WIDTH: usize = 24;
/// A narrower tree saves room on indentation, and on operators that the names repeat.
const ROOMY: u16 = 64;

struct Painter<'e> {
    explorer: &'e Explorer,
    query: Option<Query>,
    width: usize,
    type_width: usize,
    /// Rows shallower than this are drawn without indentation, so that deep nesting stays readable.
    base_depth: u16,
}

/// The mark for a value whose shape changed with the last edit, or follows the selected axis.
pub fn shape_mark<'m, I: Iterator<Item = Value<'m>>>(
    explorer: &Explorer,
    values: impl Fn() -> I,
) -> Span<'static> {
    let any = |marks: &[bool]| !marks.is_empty() && values().any(|value| marks[value.id().index()]);
    if explorer
        .inferred
        .as_ref()
        .is_some_and(|inferred| any(&inferred.changed))
    {
        Span::styled("*", CHANGED)
    } else {
        Span::styled(
            if explorer.dependents().is_some_and(any) {
                "~"
            } else {
                " "
            },
            ACCENT,
        )
    }
}

pub fn type_style(explorer: &Explorer, value: Value<'_>) -> Style {
    match explorer.shapes_for(value).map(|shapes| shapes.fact(value)) {
        Some(fact) if fact.lineage.failed || fact.declared => DIM,
        _ if explorer
            .inferred
            .as_ref()
            .is_some_and(|inferred| inferred.changed.get(value.id().index()) == Some(&true)) =>
        {
            CHANGED
        }
        _ => PLAIN,
    }
}

impl<'e> Painter<'e> {
    fn values(&self, kind: Kind) -> impl Iterator<Item = Value<'e>> + use<'e> {
        let model = self.explorer.model();
        let (node, value) = match kind {
            Kind::Node { id, .. } | Kind::Scope { last: id, .. } => (Some(model.node(id)), None),
            Kind::Input(id) | Kind::Output(id) | Kind::Initializer(id) => {
                (None, Some(model.value(id)))
            }
            _ => (None, None),
        };
        node.into_iter().flat_map(|node| node.writes()).chain(value)
    }

    /// Parameters, then MACs. An expression would not fit, and is in the ports pane.
    fn cost_cell(&self, item: usize) -> Line<'static> {
        let Some((_, figures)) = self.explorer.cost_of(item) else {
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
        let tree = &self.explorer.tree;
        let inside = item..tree.outline.items[item].end as usize;
        let problem = self
            .explorer
            .findings
            .worst_within(inside.clone())
            .map_or(Span::raw(" "), |severity| {
                Span::styled("!", theme::severity(severity))
            });
        // A folded row speaks for all that it holds.
        let covered = &tree.outline.items[if tree.is_open(item) {
            item..item + 1
        } else {
            inside
        }];
        Line::from(vec![
            problem,
            shape_mark(self.explorer, || {
                covered.iter().flat_map(|item| self.values(item.kind))
            }),
        ])
    }

    fn found(&self, item: usize) -> (String, Style) {
        let explorer = self.explorer;
        let kind = self.explorer.tree.outline.items[item].kind;
        match (kind, self.values(kind).next()) {
            (Kind::Node { .. }, _)
                if explorer
                    .findings
                    .at(item)
                    .any(|problem| problem.code() == "shape-conflict") =>
            {
                ("conflict".into(), ERROR)
            }
            (Kind::Scope { .. }, _) if explorer.tree.is_open(item) => (String::new(), PLAIN),
            (_, Some(value)) => {
                let more = self.values(kind).count() - 1;
                (
                    explorer.type_text(value)
                        + &if more > 0 {
                            format!(" +{more}")
                        } else {
                            String::new()
                        },
                    type_style(explorer, value),
                )
            }
            (Kind::Metadata(index), _) => (clip(&explorer.metadata_text(index), self.width), PLAIN),
            _ => (String::new(), PLAIN),
        }
    }

    /// The operator or role in front of a row's name, the name's style, and the count after it.
    fn dressing(&self, item: usize) -> (Option<(&'e str, Style)>, Style, String) {
        let model = self.explorer.model();
        let entry = &self.explorer.tree.outline.items[item];
        let in_section = entry.depth == 1;
        let count = |count: usize| format!(" ({})", grouped(count));
        match entry.kind {
            Kind::Section(_, len) => (None, STRONG, count(len as usize)),
            Kind::Scope { nodes, .. } => (None, STRONG, count(nodes as usize)),
            Kind::Graph(id) => (None, STRONG, count(model.graph(id).nodes().len())),
            Kind::Function(id) => (None, STRONG, count(model.function(id).body().nodes().len())),
            Kind::Node { id, .. } if self.is_named_after_op(model.node(id), entry.kind) => (
                None,
                theme::operator(model.node(id).op_type()),
                String::new(),
            ),
            Kind::Node { id, .. } => (
                Some((
                    model.node(id).op_type(),
                    theme::operator(model.node(id).op_type()),
                )),
                PLAIN,
                String::new(),
            ),
            Kind::Input(_) if !in_section => (Some(("input", DIM)), PLAIN, String::new()),
            Kind::Output(_) if !in_section => (Some(("output", DIM)), PLAIN, String::new()),
            _ => (None, PLAIN, String::new()),
        }
    }

    fn is_named_after_op(&self, node: Node<'_>, kind: Kind) -> bool {
        let suffix = self
            .explorer
            .short_name(kind)
            .trim_start_matches('/')
            .strip_prefix(node.op_type());
        let is_counter = |suffix: &str| suffix.is_empty() || suffix.starts_with('_');
        node.name().is_empty() || self.width < ROOMY.into() && suffix.is_some_and(is_counter)
    }

    fn indent(&self, item: usize) -> usize {
        2 * usize::from(
            self.explorer.tree.outline.items[item]
                .depth
                .saturating_sub(self.base_depth),
        ) + 2
    }

    /// The types get what they need, as long as the names keep what they need or half the pane.
    fn fitted_type_width(&self, items: &[usize]) -> usize {
        let name_end = |&item: &usize| {
            let (tag, _, suffix) = self.dressing(item);
            let name = self
                .explorer
                .short_name(self.explorer.tree.outline.items[item].kind);
            self.indent(item)
                + tag.map_or(0, |(tag, _)| width(tag).max(TAG_WIDTH) + 1)
                + width(&clip(name, self.width))
                + suffix.len()
                + 2
        };
        let names = items
            .iter()
            .map(name_end)
            .max()
            .unwrap_or(0)
            .min((self.width * 11 / 20).max(MIN_NAMES_WIDTH.min(self.width * 3 / 4)));
        let types = items
            .iter()
            .map(|&item| width(&self.found(item).0))
            .max()
            .unwrap_or(0);
        types.max(self.width / 4).min(self.width - names)
    }

    fn line(&self, item: usize) -> Line<'static> {
        let entry = &self.explorer.tree.outline.items[item];
        let (tag, style, suffix) = self.dressing(item);
        let name = self.explorer.short_name(entry.kind);
        let mut room = self
            .width
            .saturating_sub(self.indent(item) + self.type_width + 1);
        let mut spans = Vec::new();
        if let Some((tag, style)) = tag {
            let columns = width(tag).max(TAG_WIDTH).min(room * 2 / 3);
            spans.extend([cell(tag, columns, style), Span::raw(" ")]);
            room = room.saturating_sub(columns + 1);
        }
        let name_width = width(&clip_start(name, room.saturating_sub(suffix.len())));
        spans.extend(name_cell(
            name,
            name_width,
            style,
            self.query
                .as_ref()
                .filter(|_| entry.kind.subject().is_some()),
        ));
        let (found, found_style) = self.found(item);
        spans.extend([
            cell(&suffix, room.saturating_sub(name_width) + 1, DIM),
            type_cell(&found, self.type_width, found_style),
        ]);
        spans.into()
    }

    /// Nests the rows at `depth` or deeper from the front of `rows`, and opens in `state` those that are unfolded.
    fn nest(
        &self,
        rows: &mut &[usize],
        depth: u16,
        path: &mut Vec<usize>,
        state: &mut TreeState<usize>,
    ) -> Vec<TreeItem<'static, usize>> {
        let tree = &self.explorer.tree;
        let mut siblings = Vec::new();
        while let Some((&item, rest)) = rows
            .split_first()
            .filter(|(item, _)| tree.outline.items[**item].depth.max(self.base_depth) >= depth)
        {
            *rows = rest;
            path.push(item);
            let mut children = self.nest(rows, depth + 1, path, state);
            if tree.is_open(item) {
                state.open(path.clone());
            }
            if children.is_empty() && tree.outline.has_children(item) {
                // The widget draws a fold mark only for an item with a child.
                children.push(TreeItem::new_leaf(
                    usize::MAX,
                    ratatui::text::Text::default(),
                ));
            }
            path.pop();
            siblings.extend(TreeItem::new(item, self.line(item), children));
        }
        siblings
    }
}

fn breadcrumb(explorer: &Explorer) -> String {
    let outline = &explorer.tree.outline;
    let kinds = outline
        .ancestry(explorer.tree.selected())
        .skip(1)
        .map(|item| outline.items[item].kind);
    let mut names: Vec<_> = kinds
        .filter(|kind| !matches!(kind, Kind::Section(Section::Nodes, _)))
        .map(|kind| explorer.short_name(kind))
        .collect();
    names.extend(explorer.selected_function().is_none().then_some("main"));
    join(names.iter().rev(), " › ")
}

fn note(explorer: &Explorer, height: usize) -> String {
    let tree = &explorer.tree;
    let call = explorer
        .selected_function()
        .map(|function| match explorer.calls_of(function) {
            (calls, _) if calls.is_empty() => "never called".to_owned(),
            (calls, showing) => format!(
                "call {} of {} (c: next) by {}",
                showing + 1,
                calls.len(),
                clip_start(explorer.model().node(calls[showing].node()).label(), 20)
            ),
        });
    let modes = [
        (tree.outline.grouping == Grouping::FileOrder, "file order"),
        (tree.hides_plumbing, "constants hidden"),
    ];
    let notes = call.into_iter().chain(
        modes
            .into_iter()
            .filter(|mode| mode.0)
            .map(|mode| mode.1.to_owned()),
    );
    join(
        notes
            .chain([position(tree.cursor, tree.rows.len(), height)])
            .filter(|note| !note.is_empty()),
        " · ",
    )
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, explorer: &Explorer) {
    let tree = &explorer.tree;
    let room = panel.frame(
        frame,
        &clip_start(
            &breadcrumb(explorer),
            panel.width().saturating_sub(if explorer.shows_cost {
                usize::from(COST_WIDTH) + 3
            } else {
                2
            }),
        ),
        &note(explorer, panel.height()),
    );
    let (gutter, rest) = cut_left(room, GUTTER);
    let (area, costs) = cut_left(
        rest,
        rest.width
            .saturating_sub(if explorer.shows_cost { COST_WIDTH } else { 0 }),
    );
    let window = tree.cursor.window(tree.rows.len(), panel.height());
    let shown: Vec<_> = tree.rows[window.clone()]
        .iter()
        .map(|&item| item as usize)
        .collect();
    let Some(&first) = shown.first().filter(|_| !area.is_empty()) else {
        return;
    };

    let query = explorer.finder.query();
    let base_depth = tree.outline.items[tree.selected()]
        .depth
        .saturating_sub(area.width / 10);
    let shallowest = shown
        .iter()
        .map(|&item| tree.outline.items[item].depth)
        .min()
        .filter(|_| area.width < ROOMY);
    let base_depth = base_depth.max(shallowest.unwrap_or(0));
    let mut painter = Painter {
        explorer,
        query,
        width: area.width.into(),
        type_width: 0,
        base_depth,
    };
    painter.type_width = painter.fitted_type_width(&shown);

    let mut rows: Vec<_> = tree
        .outline
        .ancestry(first)
        .skip(1)
        .take_while(|&item| tree.outline.items[item].depth >= base_depth)
        .collect();
    rows.reverse();
    let hidden = rows.len() as u16;
    rows.extend(&shown);
    let mut state = TreeState::default();
    let items = painter.nest(
        &mut rows.as_slice(),
        base_depth,
        &mut Vec::new(),
        &mut state,
    );
    // The spare row is for the empty child of an open last row.
    let mut canvas = Buffer::empty(Rect::new(
        0,
        0,
        area.width,
        area.height.saturating_add(hidden + 1),
    ));
    if let Ok(widget) = Tree::new(&items) {
        widget
            .node_closed_symbol("▸ ")
            .node_open_symbol("▾ ")
            .render(canvas.area, &mut canvas, &mut state);
    }
    for at in area.positions() {
        frame.buffer_mut()[at] = canvas
            .cell((at.x - area.x, (at.y - area.y).saturating_add(hidden)))
            .cloned()
            .unwrap_or_default();
    }
    lines(
        frame,
        gutter,
        shown.iter().map(|&item| painter.gutter(item)),
    );
    lines(
        frame,
        costs,
        shown.iter().map(|&item| painter.cost_cell(item)),
    );
    lines(
        frame,
        Rect {
            y: panel.area.y,
            height: 1,
            ..costs
        },
        [Line::styled("params  MACs", DIM)],
    );
    select(frame, rest, tree.cursor.index - window.start);
}
