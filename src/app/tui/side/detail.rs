//! The selected problem or difference in full.

use ratatui::text::Line;

use super::wrapped;
use crate::app::tui::layout::Tab;
use crate::app::tui::state::Explorer;
use crate::app::tui::theme::PLAIN;
use crate::base::text::join;
use crate::ir::Problem;

const CHECKED: &str = "The wiring of each graph, the shapes for the axes as they are set, and every weight's data. \
    Press a to try the sizes that you will feed.";

const GROUPS_IN_SHORT: usize = 20;

pub struct Detail {
    pub title: String,
    pub has_place: bool,
    pub rows: Vec<Line<'static>>,
}

impl Explorer {
    pub fn place_of(&self, problem: &Problem) -> &str {
        let model = self.model();
        let of_node = problem.node().map(|node| model.node(node).label());
        of_node
            .or(problem.value.map(|value| model.value(value).name()))
            .unwrap_or_default()
    }

    /// What the pane is about; it scrolls back to the top when that changes.
    pub fn detailed_row(&self) -> (Tab, usize) {
        (
            self.tab,
            if self.tab == Tab::Diff {
                self.comparing.cursor.index
            } else {
                self.findings.cursor.index
            },
        )
    }

    pub fn detail(&self, width: usize) -> Detail {
        let detail = |title: &str, has_place, text: &str| Detail {
            title: title.into(),
            has_place,
            rows: wrapped(text, 1, width, PLAIN).collect(),
        };
        match (
            self.tab,
            self.comparing.selected(),
            self.findings.all.get(self.findings.cursor.index),
        ) {
            (Tab::Diff, Some(entry), _) => detail(
                &entry.place(),
                entry.node.is_some() || entry.value.is_some(),
                &entry.details().join("\n"),
            ),
            (Tab::Diff, None, _) => {
                let groups = self
                    .comparing
                    .answer
                    .iter()
                    .flat_map(|answer| &answer.groups)
                    .take(GROUPS_IN_SHORT);
                detail(
                    "In short",
                    false,
                    &join(groups.map(|group| &group.title), "; "),
                )
            }
            (.., Some(problem)) => {
                let place = self.place_of(problem);
                detail(place, !place.is_empty(), problem.message())
            }
            (.., None) => detail("What is checked", false, CHECKED),
        }
    }
}
