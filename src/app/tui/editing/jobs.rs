//! Making edits and writing files, on workers.

use std::path::PathBuf;
use std::sync::Arc;

use super::form::Form;
use crate::app::tui::jobs::Opened;
use crate::base::error::{Error, Result};
use crate::ir::{GraphId, NodeId, ValueId};
use crate::rewrite::edit::{Edit, Editor};
use crate::rewrite::{Cut, Draft, SaveOptions, Saved};
use crate::shape::Overrides;

pub enum Step {
    /// Each edit with the row of the form that it comes from.
    Apply(Vec<(usize, Edit)>),
    Undo,
    Redo(Edit),
}

pub struct EditRequest {
    pub base: Arc<Opened>,
    pub editor: Option<Editor>,
    pub step: Step,
}

pub struct Edited {
    pub step: Step,
    pub editor: Editor,
    pub opened: Opened,
    pub notes: Vec<String>,
}

pub enum Done {
    Form(Result<Form>),
    Edited(Box<Edited>),
    /// With the row that is at fault.
    Refused(Option<usize>, Error),
    Writing(f64),
    Written(Result<Saved>),
}

impl EditRequest {
    pub fn perform(self) -> Done {
        let mut row = None;
        let attempt = || {
            let mut editor = self.editor.map_or_else(|| self.base.model.edit(), Ok)?;
            let mut notes = Vec::new();
            match &self.step {
                Step::Apply(edits) => {
                    for (index, edit) in edits {
                        row = Some(*index);
                        notes.extend(editor.apply(edit.clone())?);
                    }
                }
                Step::Undo => drop(editor.undo()),
                Step::Redo(edit) => drop(editor.apply(edit.clone())?),
            }
            Ok(Edited {
                step: self.step,
                opened: Opened::new(editor.model()?),
                editor,
                notes,
            })
        };
        match attempt() {
            Ok(edited) => Done::Edited(edited.into()),
            Err(error) => Done::Refused(row, error),
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Part {
    Whole,
    Nodes(GraphId, Vec<NodeId>),
    Graph(GraphId),
    UpTo(ValueId),
}

pub struct WriteRequest {
    pub opened: Arc<Opened>,
    pub overrides: Overrides,
    pub part: Part,
    pub path: PathBuf,
    pub options: SaveOptions,
}

impl WriteRequest {
    pub fn perform(self, progress: &dyn Fn(f64)) -> Result<Saved> {
        let model = &self.opened.model;
        let cut = match &self.part {
            Part::Whole => None,
            Part::Nodes(graph, nodes) => Some(Cut::of_nodes(model.graph(*graph), nodes)?),
            Part::Graph(graph) => Some(Cut::of_graph(model.graph(*graph))?),
            Part::UpTo(value) => Some(Cut::between(model, &[], &[*value])?),
        };
        let draft = Draft::new(model, &self.overrides, cut.as_ref(), &self.options)?;
        draft.save(&self.path, &self.options, progress)
    }
}
