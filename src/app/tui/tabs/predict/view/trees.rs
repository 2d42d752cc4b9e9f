//! Each tree's decision path, and one whole tree.

use hashbrown::HashSet;
use ratatui::Frame;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::app::tui::keys::{self, Action};
use crate::app::tui::tabs::predict::prediction::Prediction;
use crate::app::tui::tabs::predict::trees::{Branch, BranchRow, Evaluation, PathRow, WholeTree};
use crate::app::tui::widgets::area::cut_left;
use crate::app::tui::widgets::fold_list::{self, Fold, FoldList};
use crate::app::tui::widgets::panel::{Labels, Panel, lines};
use crate::app::tui::widgets::theme::{ACCENT, DIM, PLAIN, STRONG};
use crate::base::text::clip;
use crate::trees::ensemble::Link;
use crate::trees::predict::Conditions;

pub fn draw(frame: &mut Frame<'_>, panel: Panel, prediction: &Prediction, names: &[String]) {
    let ensemble = prediction.score().ensemble;
    let mut title = prediction.summaries[ensemble].to_string();
    if let count @ 2.. = prediction.summaries.len() {
        title = format!("Ensemble {} of {count}: {title}", ensemble + 1);
    }
    let Some(evaluation) = prediction.evaluation() else {
        panel.frame(frame, &title);
        return;
    };
    let painter = Painter {
        prediction,
        names,
        ensemble,
        evaluation,
    };
    let paths = &prediction.trees.paths;
    match &prediction.trees.whole {
        Some(whole) => painter.whole(frame, panel, whole),
        None => panel.fold_list(frame, &title, paths, |row, columns| {
            painter.path_line(paths[row], columns)
        }),
    }
}

/// `text` gets the columns that `lead` leaves, so that a number which is cut shows it.
fn line(lead: Vec<Span<'static>>, text: &str, style: Style, columns: usize) -> Line<'static> {
    let lead = Line::from(lead);
    let text = clip(text, columns.saturating_sub(lead.width()));
    lead + Span::styled(text, style)
}

struct Painter<'p> {
    prediction: &'p Prediction,
    names: &'p [String],
    ensemble: usize,
    evaluation: Evaluation<'p>,
}

impl Painter<'_> {
    fn votes(&self, leaf: u32) -> String {
        let id = self.evaluation.forest.leaves[leaf as usize].id;
        let predictor = &self.prediction.predictor;
        format!("leaf {id:<4} {}", predictor.votes_text(self.ensemble, leaf))
    }

    fn conditions(&self) -> Conditions<'_> {
        Conditions {
            predictor: &self.prediction.predictor,
            ensemble: self.ensemble,
            names: self.names,
            row: self.evaluation.row,
            features: self.evaluation.features,
        }
    }

    fn path_line(&self, PathRow { tree, split }: PathRow, columns: usize) -> Line<'static> {
        let Some(split) = split else {
            let id = self.evaluation.forest.trees[tree].id;
            let head = Span::styled(format!("tree {id:<4} "), STRONG);
            return line(
                vec![head],
                &self.votes(self.evaluation.leaf(tree)),
                PLAIN,
                columns,
            );
        };
        let split = &self.evaluation.forest.splits[split as usize];
        line(
            Vec::new(),
            &self.conditions().statement(split),
            PLAIN,
            columns,
        )
    }

    fn whole(&self, frame: &mut Frame<'_>, panel: Panel, whole: &WholeTree) {
        let tree = &self.evaluation.forest.trees[whole.tree];
        let back = keys::name(Action::Back);
        let title = format!(
            "Tree {}, depth {}; ● marks the path, {back} goes back",
            tree.id, tree.depth
        );
        let path = self.evaluation.path(whole.tree);
        let path: HashSet<_> = path.filter_map(Link::split).collect();
        let list = &whole.list;
        let is_taken = |row: usize| {
            list[row].from.is_none_or(|Branch { split, answer }| {
                path.contains(&split) && self.evaluation.holds(split) == answer
            })
        };
        let note = &list.cursor.position(list.row_count(), panel.height());
        let (marks, area) = cut_left(panel.frame(frame, Labels::new(&title, note)), 2);
        let mark = |row| Line::styled(if is_taken(row) { "●" } else { "" }, ACCENT);
        let window = list.cursor.window(list.row_count(), panel.height());
        lines(frame, marks, window.map(mark));
        fold_list::render(frame, Panel { area, ..panel }, list, |visible| {
            let row = visible.row;
            let columns = usize::from(area.width).saturating_sub(visible.margin());
            self.branch_line(list[row], list.fold(row), is_taken(row), columns)
        });
    }

    fn branch_line(
        &self,
        row: BranchRow,
        fold: Fold,
        is_taken: bool,
        columns: usize,
    ) -> Line<'static> {
        let text = match row.link {
            Link::Leaf(leaf) => self.votes(leaf),
            Link::Split(split) if fold == Fold::Leaf => {
                let id = self.evaluation.forest.splits[split as usize].id;
                format!("as node {id} above")
            }
            Link::Split(split) => {
                let split = &self.evaluation.forest.splits[split as usize];
                match self.conditions().question(split) {
                    (question, Some(value)) if is_taken => format!("{question}?  It is {value}"),
                    (question, _) => format!("{question}?"),
                }
            }
        };
        let answer = row
            .from
            .map_or("", |from| if from.answer { "yes " } else { "no  " });
        let answer = Span::styled(answer, if is_taken { ACCENT } else { DIM });
        let style = if is_taken { STRONG } else { PLAIN };
        line(vec![answer], &text, style, columns)
    }
}
