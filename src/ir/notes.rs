//! Documentation and key-value pairs, on whichever part of a model has them.

use hashbrown::HashMap;

use super::{Graph, GraphId, Name, Node, NodeId, TensorId, Value};

pub type Note = (String, String);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Graph(GraphId),
    Node(NodeId),
    /// Values have no ids yet while a file is read.
    Value(GraphId, Name),
    Tensor(TensorId),
}

#[derive(Default)]
pub struct Notes(HashMap<Owner, Vec<Note>>);

impl Notes {
    pub fn add(&mut self, owner: Owner, notes: impl IntoIterator<Item = Note>) {
        let mut notes = notes.into_iter().peekable();
        if notes.peek().is_some() {
            self.0.entry(owner).or_default().extend(notes);
        }
    }

    pub fn of(&self, owner: Owner) -> &[Note] {
        self.0.get(&owner).map_or(&[], Vec::as_slice)
    }
}

impl<'m> Graph<'m> {
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn notes(self) -> &'m [Note] {
        self.model.notes.of(Owner::Graph(self.id()))
    }
}

impl<'m> Node<'m> {
    pub(crate) fn notes(self) -> &'m [Note] {
        self.model.notes.of(Owner::Node(self.id()))
    }
}

impl<'m> Value<'m> {
    /// The notes of the value, of its tensor and of its quantisation annotation. A value may be
    /// declared more than once, so only the first note with each key counts.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn notes(self) -> Vec<&'m Note> {
        let notes = &self.model.notes;
        if notes.0.is_empty() || self.is_skipped() {
            return Vec::new();
        }
        let own = notes.of(Owner::Value(self.graph().id(), self.name_id()));
        let stored = self
            .tensor()
            .map(|tensor| notes.of(Owner::Tensor(tensor.id())));
        let mut keys = hashbrown::HashSet::new();
        let all = own.iter().chain(stored.unwrap_or_default());
        all.filter(|(key, _)| keys.insert(key)).collect()
    }
}
