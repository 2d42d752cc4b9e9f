//! All of a model's names, in one buffer.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

/// A piece of text in [`Names`]. Interned names are equal exactly when their bytes in the file are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name(u32);

impl Name {
    pub const EMPTY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A prefix of a stored name, which shares that name's text.
#[derive(Clone, Copy, Default)]
pub struct NamePrefix {
    of: Name,
    dropped: u8,
}

pub struct Names {
    text: String,
    bounds: Vec<usize>,
    /// The bytes of the names that are not UTF-8.
    invalid: HashMap<Name, Vec<u8>>,
}

impl Default for Names {
    fn default() -> Self {
        Self {
            text: String::new(),
            bounds: vec![0, 0],
            invalid: HashMap::new(),
        }
    }
}

impl Names {
    #[inline]
    fn range(&self, name: Name) -> std::ops::Range<usize> {
        self.bounds[name.index()]..self.bounds[name.index() + 1]
    }

    #[inline]
    pub fn get(&self, name: Name) -> &str {
        &self.text[self.range(name)]
    }

    #[inline]
    pub fn stem(&self, stem: NamePrefix) -> &str {
        let range = self.range(stem.of);
        &self.text[range.start..range.end - usize::from(stem.dropped)]
    }

    /// Stores `bytes`, unless `longer` starts with them.
    pub fn push_stem(&mut self, bytes: &[u8], longer: Name) -> NamePrefix {
        let text = self.get(longer);
        let rest = text
            .split_at_checked(bytes.len())
            .filter(|(start, _)| start.as_bytes() == bytes);
        match rest.and_then(|(_, rest)| u8::try_from(rest.len()).ok()) {
            Some(dropped) => NamePrefix {
                of: longer,
                dropped,
            },
            None => NamePrefix {
                of: self.push(&crate::base::text::decode(bytes)),
                dropped: 0,
            },
        }
    }

    #[inline]
    pub fn bytes(&self, name: Name) -> &[u8] {
        let valid = || &self.text.as_bytes()[self.range(name)];
        self.invalid.get(&name).map_or_else(valid, Vec::as_slice)
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn push(&mut self, text: &str) -> Name {
        if text.is_empty() {
            return Name::EMPTY;
        }
        self.text.push_str(text);
        self.bounds.push(self.text.len());
        Name(self.len() as u32 - 1)
    }
}

/// Finds names that were seen before. It is needed only while loading.
#[derive(Default)]
pub struct Interner {
    /// The hash is kept so that growing the table does not read every name again.
    valid: HashTable<(u32, Name)>,
    /// Kept apart, since their escaped text could equal a valid name.
    invalid: HashMap<Vec<u8>, Name>,
    hasher: DefaultHashBuilder,
}

impl Interner {
    pub fn intern(&mut self, names: &mut Names, bytes: &[u8]) -> Name {
        if bytes.is_empty() {
            return Name::EMPTY;
        }
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = self.hasher.hash_one(bytes) as u32;
        let same = |&(other, name): &(u32, Name)| {
            other == hash && names.text.as_bytes()[names.range(name)] == *bytes
        };
        let vacancy = match self
            .valid
            .entry(widen(hash), same, |&(hash, _)| widen(hash))
        {
            Entry::Occupied(found) => return found.get().1,
            Entry::Vacant(vacancy) => vacancy,
        };
        match crate::base::text::decode(bytes) {
            Cow::Borrowed(text) => vacancy.insert((hash, names.push(text))).get().1,
            Cow::Owned(escaped) => *self.invalid.entry(bytes.to_vec()).or_insert_with(|| {
                let name = names.push(&escaped);
                names.invalid.insert(name, bytes.to_vec());
                name
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_reads_as_its_own_bytes_whatever_the_longer_name() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut names = Names::default();
        let mut interner = Interner::default();
        let pieces: [&[u8]; 6] = [b"a", b"\\xc3", b"\xc3", "é".as_bytes(), b"", &[b'b'; 254]];
        for _ in 0..5000 {
            let longer: Vec<u8> = (0..4)
                .flat_map(|_| pieces[random.usize(..pieces.len())])
                .copied()
                .collect();
            let mut bytes = longer[..random.usize(..=longer.len().min(8))].to_vec();
            if random.bool() {
                bytes.extend(random.choice([b'a', 0xa9]));
            }
            let longer = interner.intern(&mut names, &longer);
            let stem = names.push_stem(&bytes, longer);
            assert_eq!(names.stem(stem), crate::base::text::decode(&bytes));
        }
    }
}
