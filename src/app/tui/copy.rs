//! What the keys for copying put on the clipboard.

use super::event::Effect;
use super::layout::Tab;
use super::prediction::Prediction;
use super::state::Explorer;
use crate::base::external::ExternalData;
use crate::base::text::{join, printable};
use crate::inspect::outline::{Kind, Subject};

impl Explorer {
    fn copy(&mut self, text: Option<String>, lacking: &str) {
        // A line break in a name would run as a command when it is pasted into a shell.
        let text = text.map(|text| printable(&text).into_owned());
        self.notice = Some(
            text.as_ref()
                .map_or(lacking.into(), |text| format!("copied {text}")),
        );
        self.effects.extend(text.map(Effect::Copy));
    }

    pub fn copy_selection(&mut self) {
        let text = match self.tab {
            Tab::Graph
                if self.focus == super::layout::Pane::Ports
                    && let Some(text) = self.selected_port_text() =>
            {
                Some(text)
            }
            Tab::Graph => Some(self.full_name(self.tree.kind())),
            Tab::Values => self.listed_value().map(|value| value.name().to_owned()),
            Tab::Weights => self
                .selected_weight()
                .map(|(value, _)| value.name().to_owned()),
            Tab::Problems => self
                .findings
                .all
                .get(self.findings.cursor.index)
                .map(|problem| problem.message().to_owned()),
            Tab::Predict => self.predicting().and_then(Prediction::result_text),
            Tab::Diff => self
                .comparing
                .selected()
                .map(crate::inspect::diff::Entry::place),
        };
        self.copy(text, "nothing to copy");
    }

    fn selected_port_text(&self) -> Option<String> {
        self.port_rows(self.room(super::layout::Pane::Ports).width.into())
            .into_iter()
            .nth(self.ports.index)?
            .copied
    }

    pub fn copy_shape(&mut self) {
        let model = self.model();
        let value = match (self.subject(), self.tree.kind()) {
            (Some(Subject::Value(value)), _) => Some(model.value(value)),
            (Some(Subject::Node(node)), _) => model.node(node).writes().next(),
            (None, Kind::Scope { last, .. }) if self.tab == Tab::Graph => {
                model.node(last).writes().next()
            }
            (None, _) => None,
        };
        self.copy(
            value.and_then(|value| self.shape_literal(value)),
            "the selection has no known shape",
        );
    }

    /// As `--shape` and Python take it.
    pub fn shape_literal(&self, value: crate::ir::Value<'_>) -> Option<String> {
        self.type_of(value)
            .shape()
            .map(|shape| format!("[{}]", join(shape, ", ")))
    }

    pub fn copy_command(&mut self) {
        let request = &self.files.request;
        let overrides = &self.axes.overrides;
        let paths = [&request.path]
            .into_iter()
            .chain(self.files.other.as_ref().map(|(path, _)| path));
        let undashed = |path: String| {
            if path.len() > 1 && path.starts_with('-') {
                format!("./{path}")
            } else {
                path
            }
        };
        let mut words: Vec<_> = paths
            .map(|path| undashed(path.to_string_lossy().into()))
            .collect();
        let axes = overrides
            .axes
            .iter()
            .map(|(name, size)| ("--axis", format!("{name}={size}")));
        let shapes = overrides
            .shapes
            .iter()
            .map(|(name, sizes)| ("--shape", format!("{name}=[{}]", join(sizes, ","))));
        for (option, value) in axes.chain(shapes) {
            words.extend(if value.starts_with('-') {
                vec![format!("{option}={value}")]
            } else {
                vec![option.into(), value]
            });
        }
        words.extend(
            matches!(request.external_data, ExternalData::Refuse)
                .then(|| "--no-external-data".into()),
        );
        let quoted = words
            .iter()
            .map(|word| Some(shlex::try_quote(&printable(word)).ok()?.into_owned()));
        let command = quoted
            .collect::<Option<Vec<_>>>()
            .map(|words| format!("onnxtui {}", words.join(" ")));
        self.copy(command, "a name cannot be quoted");
    }
}
