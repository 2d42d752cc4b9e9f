//! Each tree's decision path, and one whole tree.

use hashbrown::HashSet;
use ratatui::Frame;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::app::tui::keys::{self, Action};
use crate::app::tui::tabs::predict::prediction::Prediction;
use crate::app::tui::tabs::predict::trees::{BranchRow, PathRow, Turn, Visit, WholeTree};
use crate::app::tui::widgets::cells::cell;
use crate::app::tui::widgets::panel::Panel;
use crate::app::tui::widgets::theme::{ACCENT, DIM, LOWERS, PLAIN, RAISES, STRONG};
use crate::base::text::clip;
use crate::trees::ensemble::Link;
use crate::trees::predict::Predictor;

/// Indentation stops growing here; a lopsided tree can be thousands deep.
const MAX_INDENT: usize = 24;

pub fn draw(frame: &mut Frame<'_>, panel: Panel, prediction: &Prediction, names: &[String]) {
    let ensemble = prediction.score().ensemble;
    let mut title = prediction.summaries[ensemble].to_string();
    if let count @ 2.. = prediction.summaries.len() {
        title = format!("Ensemble {} of {count}: {title}", ensemble + 1);
    }
    let Some(visit) = prediction.visit() else {
        panel.frame(frame, &title);
        return;
    };
    let painter = Painter {
        prediction,
        names,
        ensemble,
        visit,
        width: panel.width(),
    };
    if let Some(whole) = prediction.trees.whole() {
        return painter.whole(frame, panel, whole);
    }
    let rows = prediction.trees.path_rows(visit);
    panel.list(
        frame,
        &title,
        prediction.trees.cursor(),
        rows.len(),
        |row| painter.path_line(rows[row]),
    );
}

fn fold_mark(is_open: bool) -> &'static str {
    if is_open { "▾" } else { "▸" }
}

/// A split in words.
struct Question {
    feature: String,
    value: String,
    test: String,
}

struct Painter<'p> {
    prediction: &'p Prediction,
    names: &'p [String],
    ensemble: usize,
    visit: Visit<'p>,
    width: usize,
}

impl Painter<'_> {
    /// `text` gets the room that `lead` leaves, so that a number which is cut shows it.
    fn line(&self, lead: Vec<Span<'static>>, text: &str, style: Style) -> Line<'static> {
        let mut line = Line::from(lead);
        line.push_span(Span::styled(
            clip(text, self.width.saturating_sub(line.width())),
            style,
        ));
        line
    }

    fn votes(&self, leaf: u32) -> String {
        let id = self.visit.forest.leaves[leaf as usize].id;
        format!(
            "leaf {id:<4} {}",
            self.prediction.predictor.votes_text(self.ensemble, leaf)
        )
    }

    fn question(&self, split: u32) -> Question {
        let split = &self.visit.forest.splits[split as usize];
        let value = self.visit.features[split.feature as usize];
        Question {
            feature: self.prediction.predictor.feature_name(
                self.ensemble,
                split.feature as usize,
                self.names,
            ),
            value: if value.is_nan() {
                "missing".into()
            } else {
                Predictor::shortest(value).to_string()
            },
            test: Predictor::test_text(split),
        }
    }

    fn path_line(&self, PathRow { tree, split }: PathRow) -> Line<'static> {
        let Some(split) = split else {
            let mark = fold_mark(self.prediction.trees.is_unfolded(tree));
            let head = Span::styled(
                format!("{mark} tree {:<4} ", self.visit.forest.trees[tree].id),
                STRONG,
            );
            return self.line(vec![head], &self.votes(self.visit.leaf(tree)), PLAIN);
        };
        let Question {
            feature,
            value,
            test,
        } = self.question(split);
        let answer = if self.visit.holds(split) {
            Span::styled("    yes ", RAISES)
        } else {
            Span::styled("    no  ", LOWERS)
        };
        let lead = vec![
            answer,
            cell(&feature, self.width / 3, PLAIN),
            Span::raw(format!(" {value:>12} ")),
        ];
        self.line(lead, &test, PLAIN)
    }

    fn whole(&self, frame: &mut Frame<'_>, panel: Panel, whole: &WholeTree) {
        let tree = &self.visit.forest.trees[whole.tree];
        let back = keys::name(Action::Back);
        let title = format!(
            "Tree {}, depth {}; ● marks the path, {back} goes back",
            tree.id, tree.depth
        );
        let path: HashSet<_> = self
            .visit
            .path(whole.tree)
            .filter_map(Link::split)
            .collect();
        let is_taken =
            |turn: Turn| path.contains(&turn.split) && self.visit.holds(turn.split) == turn.answer;
        panel.list(frame, &title, whole.cursor, whole.rows.len(), |row| {
            let row = whole.rows[row];
            self.branch_line(row, row.from.is_none_or(is_taken), whole)
        });
    }

    fn branch_line(&self, row: BranchRow, is_taken: bool, whole: &WholeTree) -> Line<'static> {
        let text = match row.link {
            Link::Leaf(leaf) => format!("  {}", self.votes(leaf)),
            Link::Split(split) if row.is_repeat => format!(
                "  as node {} above",
                self.visit.forest.splits[split as usize].id
            ),
            Link::Split(split) => {
                let Question {
                    feature,
                    value,
                    test,
                } = self.question(split);
                let mark = fold_mark(!whole.folded.contains(&split));
                let found = if is_taken {
                    format!("   is {value}")
                } else {
                    String::new()
                };
                format!("{mark} {feature} {test}{found}")
            }
        };
        let answer = row
            .from
            .map_or("", |turn| if turn.answer { "yes " } else { "no  " });
        let lead = vec![
            Span::styled(if is_taken { "● " } else { "  " }, ACCENT),
            Span::styled(
                "│ ".repeat(row.depth.saturating_sub(1).min(MAX_INDENT)),
                DIM,
            ),
            Span::styled(answer, if is_taken { ACCENT } else { DIM }),
        ];
        self.line(lead, &text, if is_taken { STRONG } else { PLAIN })
    }
}
