//! Finds the tensor of a checkpoint that a name stands for, although a wrapper has changed its start.

use hashbrown::HashMap;

/// The parts of a name that are looked at.
const MAX_PARTS: usize = 32;

pub struct Names<'m> {
    /// By each tail of a name, the names that have it.
    tails: HashMap<&'m str, Vec<Holder>>,
}

#[derive(Clone, Copy)]
struct Holder {
    index: usize,
    is_whole: bool,
}

#[derive(Clone, Copy)]
pub struct NameMatch {
    pub index: usize,
    /// One name is the end of the other.
    pub is_sure: bool,
    /// The bytes that they share.
    pub shared: usize,
}

/// The name, and what is left as its first parts go. A number tells layers apart, and so stays.
fn tails(name: &str) -> impl Iterator<Item = &str> {
    let shorter = |name: &&str| {
        name.find('.')
            .filter(|&dot| !name[..dot].contains(|c: char| c.is_ascii_digit()) || dot > 4)
    };
    std::iter::successors(Some(name), move |name| Some(&name[shorter(name)? + 1..])).take(MAX_PARTS)
}

impl<'m> Names<'m> {
    pub fn new(names: impl Iterator<Item = &'m str>) -> Self {
        let mut all = HashMap::<_, Vec<_>>::new();
        for (index, name) in names.enumerate() {
            for tail in tails(name) {
                all.entry(tail).or_default().push(Holder {
                    index,
                    is_whole: tail == name,
                });
            }
        }
        Self { tails: all }
    }

    pub fn find(&self, name: &str) -> Option<NameMatch> {
        let (tail, holders) = tails(name).find_map(|tail| Some((tail, self.tails.get(tail)?)))?;
        let holder = match holders[..] {
            [only] => only,
            _ => *holders.iter().find(|holder| holder.is_whole)?,
        };
        let is_sure = holder.is_whole || tail == name;
        (is_sure || tail.contains('.')).then_some(NameMatch {
            index: holder.index,
            is_sure,
            shared: tail.len(),
        })
    }
}
