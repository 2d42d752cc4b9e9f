//! Asks where to save the model, or to extract a part of it.

use crossterm::event::KeyEvent;
use ratatui::Frame;
use ratatui::text::Line;

use crate::app::model_file::proposed_path;
use crate::app::tui::component::{Component, Context, Handled, Overlay, Request, View};
use crate::app::tui::keys::common::{ENTER, ESCAPE};
use crate::app::tui::keys::{Action, Command, Keys, Layer, bind};
use crate::app::tui::session::{Change, Part, PreviousModel, RequestError, Session, WriteRequest};
use crate::app::tui::widgets::cells::progress;
use crate::app::tui::widgets::field::Field;
use crate::app::tui::widgets::panel::draw_dialog;
use crate::app::tui::widgets::theme::DIM;
use crate::base::error::ErrorKind;
use crate::rewrite::SaveOptions;

#[derive(Clone, Copy, PartialEq)]
struct AllShapes;

pub const KEYS: Keys = Keys {
    title: "Saving and extracting",
    bindings: &[
        bind(ENTER, "Write the file; again, to overwrite one").hint("write"),
        bind(
            &[("Tab", &AllShapes)],
            "Declare all inferred shapes, or not",
        )
        .hint("all shapes"),
        bind(ESCAPE, "Write nothing").hint("cancel"),
    ],
};

pub struct WritePrompt {
    title: String,
    field: Field,
    /// `None` once the model has been replaced, which makes the part's ids invalid.
    part: Option<Part>,
    all_shapes: bool,
    /// The file exists, and the user has been told.
    overwrites: bool,
    is_writing: bool,
    then_quits: bool,
}

impl WritePrompt {
    /// A conversion that is not saved comes first.
    pub fn save(session: &Session) -> Self {
        if let Some(converted) = session.converting().unsaved() {
            let scheme = converted.scheme;
            return Self::new(
                format!("Save the model in {scheme} as"),
                Part::Conversion,
                &format!("{scheme}.onnx"),
                session,
            );
        }
        let title = if session.shapes().overrides().is_empty() {
            "Save as"
        } else {
            "Save with the axes as they are set, as"
        };
        Self::new(title.into(), Part::Whole, "edited.onnx", session)
    }

    pub fn save_and_quit(session: &Session) -> Self {
        Self {
            // The edits are still to be saved after a conversion.
            then_quits: session.converting().unsaved().is_none()
                || !session.editing().has_unsaved(),
            ..Self::save(session)
        }
    }

    pub fn extract(part: Part, name: &str, session: &Session) -> Self {
        Self::new(format!("Extract {name} to"), part, "part.onnx", session)
    }

    fn new(title: String, part: Part, suffix: &str, session: &Session) -> Self {
        let proposal = proposed_path(&session.files().model.path, suffix);
        Self {
            title,
            field: Field::new(proposal.to_string_lossy()),
            part: Some(part),
            all_shapes: false,
            overwrites: false,
            is_writing: false,
            then_quits: false,
        }
    }

    fn write(&mut self, cx: &mut Context<'_>) {
        let Some(path) = self.field.path() else {
            return;
        };
        let Some(part) = self.part.clone() else {
            return cx.request(Request::Close);
        };
        self.is_writing = true;
        self.field.error = None;
        cx.change(Change::Write(WriteRequest {
            part,
            path,
            typed: self.field.text().trim().into(),
            options: SaveOptions::new()
                .overwrite(self.overwrites)
                .all_shapes(self.all_shapes),
            then_quits: self.then_quits,
        }));
    }

    /// Permission to overwrite holds only for the name that it was given for.
    fn edit_name(&mut self, edit: impl FnOnce(&mut Field)) {
        if !self.is_writing {
            self.overwrites = false;
            self.field.error = None;
            edit(&mut self.field);
        }
    }
}

impl Component for WritePrompt {
    fn keys(&self, _: View<'_>) -> &'static [Layer] {
        &[Layer::Of(&KEYS)]
    }

    fn act(&mut self, command: Command, cx: &mut Context<'_>) -> Handled {
        match command.get() {
            _ if self.is_writing => return Handled::No,
            _ if command.is(AllShapes) => self.all_shapes = !self.all_shapes,
            Some(Action::Accept) => self.write(cx),
            Some(Action::Back) => cx.request(Request::Close),
            _ => return Handled::No,
        }
        Handled::Yes
    }

    fn type_key(&mut self, key: KeyEvent, _: &mut Context<'_>) {
        self.edit_name(|field| _ = field.key(key));
    }

    fn paste(&mut self, text: &str, _: &mut Context<'_>) -> Handled {
        self.edit_name(|field| field.paste(text));
        Handled::Yes
    }

    fn model_replaced(&mut self, _: &PreviousModel, cx: &mut Context<'_>) {
        self.part.take_if(|part| *part != Part::Whole);
        if self.part.is_none() && !self.is_writing {
            cx.request(Request::Close);
        }
    }
}

impl Overlay for WritePrompt {
    fn draw(&self, frame: &mut Frame<'_>, view: View<'_>) {
        let tick = if self.all_shapes { 'x' } else { ' ' };
        let mut footer = vec![match view.session.writing() {
            Some(share) if self.is_writing => {
                Line::from(format!(" writing {}", progress(share, 20)))
            }
            _ => Line::styled(format!(" [{tick}] declare all inferred shapes"), DIM),
        }];
        footer.extend(self.field.error_lines(view.area.width));
        let room = draw_dialog(frame, view.area, &self.title, 1, footer);
        self.field.draw_alone(frame, room, "path");
    }

    fn request_failed(&mut self, RequestError { error, .. }: &RequestError) -> Handled {
        self.is_writing = false;
        self.overwrites = error.kind() == ErrorKind::Exists;
        let mut message = error.to_string();
        if self.overwrites {
            message += &format!("; {} again overwrites it", KEYS.name(Action::Accept));
        }
        self.field.error = Some(message);
        Handled::Yes
    }

    fn written(&mut self, cx: &mut Context<'_>) {
        if self.is_writing {
            cx.request(Request::Close);
        }
    }
}
