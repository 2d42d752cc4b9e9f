//! The fields for the inputs of a run.

use hashbrown::HashMap;
use ratatui::Frame;
use ratatui::text::Span;

use crate::app::tui::component::Context;
use crate::app::tui::session::{Change, Session};
use crate::app::tui::widgets::cells::{name_cell, widest};
use crate::app::tui::widgets::cursor::{Cursor, Motion};
use crate::app::tui::widgets::field::{Field, FieldRow};
use crate::app::tui::widgets::panel::{Labels, Panel};
use crate::app::tui::widgets::theme::{DIM, PLAIN};
use crate::base::text::clip;
use crate::ir::{Model, ValueId};
use crate::run::inputs::Inputs;

enum Purpose {
    Input(ValueId),
    /// A file or a folder with several inputs.
    Bundle,
    Seed,
}

struct InputRow {
    purpose: Purpose,
    field: Field,
}

pub struct InputsPane {
    rows: Vec<InputRow>,
    cursor: Cursor,
}

impl InputRow {
    fn label<'m>(&self, model: &'m Model) -> &'m str {
        match self.purpose {
            Purpose::Input(input) => model.value(input).name(),
            Purpose::Bundle => "(several)",
            Purpose::Seed => "(seed)",
        }
    }
}

impl InputsPane {
    pub fn new(model: &Model, request: &Inputs) -> Self {
        let row = |purpose, text: &str| InputRow {
            purpose,
            field: Field::new(text),
        };
        let assignments = request.assignments.iter();
        let given: HashMap<_, _> = assignments.map(|(name, text)| (&**name, &**text)).collect();
        let mut rows = Vec::new();
        for input in model.main_graph().inputs() {
            let text = given.get(input.name()).unwrap_or(&"");
            rows.push(row(Purpose::Input(input.id()), text));
        }
        for path in &request.bundles {
            rows.push(row(Purpose::Bundle, &path.to_string_lossy()));
        }
        if request.bundles.is_empty() {
            rows.push(row(Purpose::Bundle, ""));
        }
        rows.push(row(Purpose::Seed, &request.seed.to_string()));
        Self {
            rows,
            cursor: Cursor::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn go(&mut self, motion: Motion, height: usize) {
        self.rows[self.cursor.index].field.editing = false;
        self.cursor.go(motion, self.rows.len(), height);
    }

    /// Changes the field that the cursor is in, and tells the session.
    pub fn edit(&mut self, change: impl FnOnce(&mut Field), cx: &mut Context<'_>) {
        change(&mut self.rows[self.cursor.index].field);
        let mut request = Inputs::default();
        for InputRow { purpose, field } in &mut self.rows {
            field.error = None;
            let Some(path) = field.path() else { continue };
            match (purpose, field.text().trim().parse()) {
                (Purpose::Input(input), _) => {
                    let name = cx.model().value(*input).name();
                    request
                        .assignments
                        .push((name.into(), path.to_string_lossy().into()));
                }
                (Purpose::Bundle, _) => request.bundles.push(path),
                (Purpose::Seed, Ok(seed)) => request.seed = seed,
                (Purpose::Seed, Err(_)) => field.error = Some("expected a whole number".into()),
            }
        }
        cx.change(Change::SetInputs(request));
    }

    pub fn draw(&self, frame: &mut Frame<'_>, panel: Panel, session: &Session) {
        let model = session.model();
        let note = match &self.rows[self.cursor.index].field.error {
            Some(error) => error.clone(),
            None => self.cursor.position(self.rows.len(), panel.height()),
        };
        let room = panel.frame(frame, Labels::new("Inputs", &note));
        let window = self.cursor.window(self.rows.len(), panel.height());
        let rows = &self.rows[window.clone()];
        let fed = |row: &InputRow| {
            let all = &session.runs().last.as_ref()?.fed;
            all.iter().find(|fed| {
                matches!(row.purpose, Purpose::Input(_)) && fed.name == row.label(model)
            })
        };
        let type_of = |row: &InputRow| match (fed(row), &row.purpose) {
            (Some(fed), _) => fed.known.to_string(),
            (None, &Purpose::Input(input)) => session
                .captions(session.opened().by_scope())
                .type_text(model.value(input)),
            _ => String::new(),
        };
        let label_width = widest(rows.iter().map(|row| row.label(model))).min(panel.width() / 3);
        let type_width = widest(rows.iter().map(type_of)).min(panel.width() / 4);
        for (line, row) in rows.iter().enumerate() {
            let placeholder = match (&row.purpose, fed(row)) {
                (Purpose::Input(_), Some(fed)) => fed.source.to_string(),
                (Purpose::Input(_), None) => "a .npy file or a literal; else made up".into(),
                (Purpose::Bundle, _) => "a .npz file, or a folder with input_0.pb".into(),
                (Purpose::Seed, _) => "0".into(),
            };
            let is_input = matches!(row.purpose, Purpose::Input(_));
            let style = if is_input { PLAIN } else { DIM };
            let shown = FieldRow {
                label: name_cell(row.label(model), label_width, style, None),
                field: &row.field,
                placeholder: &placeholder,
                columns: panel.width().saturating_sub(label_width + type_width),
                is_active: panel.focused && window.start + line == self.cursor.index,
                remark: Span::styled(clip(&type_of(row), type_width), DIM),
            };
            shown.draw(frame, room, line);
        }
    }
}
