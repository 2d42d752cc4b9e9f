//! Inputs or outputs whose names differ only by a number, such as a decoder's cache.

use hashbrown::{HashMap, HashSet};

use crate::ir::{Type, Value, ValueId};

const MIN_MEMBERS: usize = 3;

pub struct Group {
    /// The members' name, with `*` for each number.
    pub pattern: String,
    /// In file order.
    pub members: Vec<ValueId>,
}

fn pattern(name: &str) -> String {
    let mut pattern = String::new();
    let mut in_number = false;
    for c in name.chars() {
        match (c.is_ascii_digit(), in_number) {
            (true, true) => {}
            (true, false) => pattern.push('*'),
            (false, _) => pattern.push(c),
        }
        in_number = c.is_ascii_digit();
    }
    pattern
}

impl Group {
    pub fn among<'m>(values: impl Iterator<Item = Value<'m>>) -> Vec<Self> {
        let mut groups = Vec::new();
        let mut positions = HashMap::new();
        let mut seen = HashSet::new();
        for value in values.filter(|value| seen.insert(value.id())) {
            let pattern = pattern(value.name());
            let dtype = value.declared_type().and_then(Type::dtype);
            let position = *positions
                .entry((pattern.clone(), dtype))
                .or_insert(groups.len());
            if position == groups.len() {
                groups.push(Self {
                    pattern,
                    members: Vec::new(),
                });
            }
            groups[position].members.push(value.id());
        }
        groups.retain(|group| group.members.len() >= MIN_MEMBERS);
        groups
    }
}
