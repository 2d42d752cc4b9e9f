//! Each tree's decision path, and one whole tree.

use ratatui::Frame;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::widgets::{Panel, cell};
use crate::app::tui::prediction::Prediction;
use crate::app::tui::prediction::trees::WholeTree;
use crate::app::tui::theme::{ACCENT, DIM, LOWERS, PLAIN, RAISES, STRONG};
use crate::base::text::clip;
use crate::trees::ensemble::{Forest, Link};
use crate::trees::predict::Predictor;

/// Indentation stops growing here; a lopsided tree can be thousands deep.
const MAX_INDENT: usize = 24;

struct Painter<'p> {
    prediction: &'p Prediction,
    ensemble: usize,
    forest: &'p Forest,
    features: &'p [f64],
    width: usize,
}

impl Painter<'_> {
    /// `text` gets the room that `lead` leaves, so that a number which is cut shows it.
    fn row(&self, lead: Vec<Span<'static>>, text: &str, style: Style) -> Line<'static> {
        let mut line = Line::from(lead);
        line.push_span(Span::styled(
            clip(text, self.width.saturating_sub(line.width())),
            style,
        ));
        line
    }

    fn votes(&self, leaf: u32) -> String {
        format!(
            "leaf {:<4} {}",
            self.forest.leaves[leaf as usize].id,
            self.prediction.predictor.votes_text(self.ensemble, leaf)
        )
    }

    /// The feature's name, its value, and the test.
    fn split(&self, split: u32) -> (String, String, String) {
        let split = &self.forest.splits[split as usize];
        let value = self.features[split.feature as usize];
        let name = self.prediction.predictor.feature_name(
            self.ensemble,
            split.feature as usize,
            &self.prediction.names,
        );
        (
            name,
            if value.is_nan() {
                "missing".into()
            } else {
                Predictor::shortest(value).to_string()
            },
            Predictor::test_text(split),
        )
    }

    fn paths(&self, frame: &mut Frame<'_>, panel: Panel, title: &str) {
        let trees = &self.prediction.trees;
        let name_width = self.width / 3;
        let rows = trees.path_rows(self.forest, self.features);
        panel.list(frame, title, trees.cursor, rows.len(), |row| {
            let index = rows[row].tree;
            let tree = &self.forest.trees[rows[row].tree];
            let Some(split) = rows[row].split else {
                let head = format!(
                    "{} tree {:<4} ",
                    if trees.unfolded.contains(&index) {
                        "▾"
                    } else {
                        "▸"
                    },
                    tree.id
                );
                let votes = self.votes(self.forest.leaf(tree.root, self.features));
                return self.row(vec![Span::styled(head, STRONG)], &votes, PLAIN);
            };
            let (name, value, test) = self.split(split);
            let holds = self.forest.splits[split as usize].holds(self.features);
            let answer = if holds {
                Span::styled("    yes ", RAISES)
            } else {
                Span::styled("    no  ", LOWERS)
            };
            self.row(
                vec![
                    answer,
                    cell(&name, name_width, PLAIN),
                    Span::raw(format!(" {value:>12} ")),
                ],
                &test,
                PLAIN,
            )
        });
    }

    fn whole(&self, frame: &mut Frame<'_>, panel: Panel, whole: &WholeTree) {
        let tree = &self.forest.trees[whole.tree];
        let path: hashbrown::HashSet<_> = self.forest.path(tree.root, self.features).collect();
        let title = format!(
            "Tree {}, depth {}; ● marks the path, Esc goes back",
            tree.id, tree.depth
        );
        panel.list(frame, &title, whole.cursor, whole.rows.len(), |row| {
            let row = whole.rows[row];
            let taken = row.from.is_none_or(|(parent, answer)| {
                path.contains(&Link::Split(parent))
                    && self.forest.splits[parent as usize].holds(self.features) == answer
            });
            let text = match row.link {
                Link::Leaf(leaf) => format!("  {}", self.votes(leaf)),
                Link::Split(split) if row.is_repeat => {
                    format!("  as node {} above", self.forest.splits[split as usize].id)
                }
                Link::Split(split) => {
                    let (name, value, test) = self.split(split);
                    format!(
                        "{} {name} {test}{}",
                        if whole.folded.contains(&split) {
                            "▸"
                        } else {
                            "▾"
                        },
                        if taken {
                            format!("   is {value}")
                        } else {
                            String::new()
                        }
                    )
                }
            };
            let lead = vec![
                Span::styled(if taken { "● " } else { "  " }, ACCENT),
                Span::styled(
                    "│ ".repeat(row.depth.saturating_sub(1).min(MAX_INDENT)),
                    DIM,
                ),
                Span::styled(
                    row.from
                        .map_or("", |(_, answer)| if answer { "yes " } else { "no  " }),
                    if taken { ACCENT } else { DIM },
                ),
            ];
            self.row(lead, &text, if taken { STRONG } else { PLAIN })
        });
    }
}

pub fn draw(frame: &mut Frame<'_>, panel: Panel, prediction: &Prediction) {
    let ensemble = prediction.score().0;
    let count = prediction.summaries.len();
    let which = if count > 1 {
        format!("Ensemble {} of {count}: ", ensemble + 1)
    } else {
        String::new()
    };
    let title = format!("{which}{}", prediction.summaries[ensemble]);
    let Some((forest, features)) = prediction.forest() else {
        panel.frame(frame, &title, "");
        return;
    };
    let painter = Painter {
        prediction,
        ensemble,
        forest,
        features,
        width: panel.width(),
    };
    match &prediction.trees.whole {
        Some(whole) => painter.whole(frame, panel, whole),
        None => painter.paths(frame, panel, &title),
    }
}
