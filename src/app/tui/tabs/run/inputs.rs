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
use crate::run::inputs::{Inputs, takes_picture, takes_text};

const NORMALIZE_KINDS: &str = "unit, imagenet, signed, none or M,M,M/S,S,S";

enum Purpose {
    Text,
    Input(ValueId),
    Normalize,
    Labels,
    /// A file with several inputs, or many samples.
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
            Purpose::Text => "(text)",
            Purpose::Normalize => "(normalize)",
            Purpose::Labels => "(labels)",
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
        if takes_text(model) || request.text.is_some() {
            rows.push(row(
                Purpose::Text,
                request.text.as_deref().unwrap_or_default(),
            ));
        }
        for input in model.main_graph().inputs() {
            let text = given.get(input.name()).unwrap_or(&"");
            rows.push(row(Purpose::Input(input.id()), text));
        }
        let normalize = request.preprocessing.normalize;
        if model.main_graph().inputs().any(takes_picture) {
            rows.push(row(
                Purpose::Normalize,
                &normalize.map(|it| it.to_string()).unwrap_or_default(),
            ));
        }
        for path in &request.bundles {
            rows.push(row(Purpose::Bundle, &path.to_string_lossy()));
        }
        if request.bundles.is_empty() {
            rows.push(row(Purpose::Bundle, ""));
        }
        let labels = request.labels.clone().unwrap_or_default();
        rows.push(row(Purpose::Labels, &labels.to_string_lossy()));
        rows.push(row(Purpose::Seed, &request.seed.to_string()));
        Self {
            rows,
            cursor: Cursor::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn error(&self) -> Option<&str> {
        self.rows.iter().find_map(|row| row.field.error.as_deref())
    }

    pub fn go(&mut self, motion: Motion, height: usize) {
        self.rows[self.cursor.index].field.editing = false;
        self.cursor.go(motion, self.rows.len(), height);
    }

    /// Changes the field that the cursor is in, and tells the session.
    pub fn edit(&mut self, change: impl FnOnce(&mut Field), cx: &mut Context<'_>) {
        change(&mut self.rows[self.cursor.index].field);
        let given = &cx.session().runs().request;
        let mut request = Inputs {
            tokenizer: given.tokenizer.clone(),
            ..Inputs::default()
        };
        request.preprocessing.order = given.preprocessing.order;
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
                (Purpose::Text, _) => request.text = Some(field.text().into()),
                (Purpose::Normalize, _) => match field.text().parse() {
                    Ok(normalize) => request.preprocessing.normalize = Some(normalize),
                    Err(_) => field.error = Some(format!("expected {NORMALIZE_KINDS}")),
                },
                (Purpose::Labels, _) => request.labels = Some(path),
                (Purpose::Bundle, _) => request.bundles.push(path),
                (Purpose::Seed, Ok(seed)) => request.seed = seed,
                (Purpose::Seed, Err(_)) => field.error = Some("expected a whole number".into()),
            }
        }
        cx.change(Change::SetInputs(request.into()));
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
                (&Purpose::Input(input), None) if takes_picture(model.value(input)) => {
                    "a picture or a .npy file; else made up".into()
                }
                (Purpose::Input(_), None) => "a .npy file or a literal; else made up".into(),
                (Purpose::Text, _) => "a sentence".into(),
                (Purpose::Normalize, _) => NORMALIZE_KINDS.into(),
                (Purpose::Labels, _) => "a file with the classes' names".into(),
                (Purpose::Bundle, _) => "a .npz file, or a folder or .txt file of samples".into(),
                (Purpose::Seed, _) => "0".into(),
            };
            let is_input = matches!(row.purpose, Purpose::Input(_) | Purpose::Text);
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
