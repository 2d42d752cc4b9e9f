//! The notation of the table: an input's axes, with spaces between them.
//!
//! | Written | Stands for |
//! |---|---|
//! | `_`, `4` | Any size; that size |
//! | `batch`, `batch?` | The same size wherever the name occurs; that or 1 |
//! | `4*hidden` | A multiple of a named size |
//! | `..` | Any further axes |
//! | `..image`, `~image` | The same further axes wherever the name occurs; as many, of any sizes |
//! | `_ \| _ _` | Either, by the number of axes |

#[derive(Clone, Copy)]
pub enum Term {
    Any,
    Fixed(i64),
    Named(&'static str),
    NamedOrOne(&'static str),
    Multiple(i64, &'static str),
}

#[derive(Clone, Copy)]
pub struct Rest {
    pub name: Option<&'static str>,
    pub shares_sizes: bool,
}

pub struct Axes {
    pub leading: Vec<Term>,
    pub rest: Option<Rest>,
}

pub struct Pattern {
    pub choices: Vec<Axes>,
}

impl Term {
    fn parse(word: &'static str) -> Self {
        let multiple = word
            .split_once('*')
            .and_then(|(factor, name)| Some(Self::Multiple(factor.parse().ok()?, name)));
        (word == "_")
            .then_some(Self::Any)
            .or(word.parse().ok().map(Self::Fixed))
            .or(word.strip_suffix('?').map(Self::NamedOrOne))
            .or(multiple)
            .unwrap_or(Self::Named(word))
    }
}

impl Rest {
    fn parse(word: &'static str) -> Option<Self> {
        let same_sizes = word.strip_prefix("..");
        let name = same_sizes.or(word.strip_prefix('~'))?;
        Some(Self {
            name: Some(name).filter(|name| !name.is_empty()),
            shares_sizes: same_sizes.is_some(),
        })
    }
}

impl Axes {
    fn parse(text: &'static str) -> Self {
        let words = || text.split_whitespace();
        let leading = words().take_while(|word| Rest::parse(word).is_none());
        Self {
            leading: leading.map(Term::parse).collect(),
            rest: words().find_map(Rest::parse),
        }
    }

    pub fn takes(&self, rank: usize) -> bool {
        rank == self.leading.len() || rank > self.leading.len() && self.rest.is_some()
    }
}

impl Pattern {
    pub fn parse(text: &'static str) -> Self {
        Self {
            choices: text.split('|').map(Axes::parse).collect(),
        }
    }
}
