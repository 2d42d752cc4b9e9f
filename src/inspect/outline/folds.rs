//! Which items of an outline are open, and which plumbing shows.

use hashbrown::HashSet;

use super::{Outline, Place, Section};

/// How far to open.
#[derive(Clone, Copy)]
pub struct Depth {
    /// The scopes this many levels down stay closed. A run of repeats is no level.
    pub levels: usize,
    /// The depth of the scope that they are counted from.
    pub from: usize,
    /// Whether to open all repeats, and not only the first of a run.
    pub repeats: bool,
    pub subgraphs: bool,
}

impl Depth {
    pub const ALL: Self = Self {
        levels: usize::MAX,
        from: 0,
        repeats: true,
        subgraphs: true,
    };
}

#[derive(Clone)]
pub struct Folds {
    /// By item.
    open: Vec<bool>,
    shows_plumbing: bool,
    /// Plumbing that shows all the same, since a search or a problem has led to it.
    revealed: HashSet<usize>,
}

impl Folds {
    pub fn closed(outline: &Outline) -> Self {
        Self {
            open: vec![false; outline.items.len()],
            shows_plumbing: false,
            revealed: HashSet::new(),
        }
    }

    /// Opens `root`, and within it all that lies above the depth.
    pub fn open_to_depth(&mut self, outline: &Outline, root: usize, depth: Depth) {
        let mut pending = vec![(root, outline.scope_depth(root).saturating_sub(depth.from))];
        while let Some((item, level)) = pending.pop() {
            let may_open = match outline.place(item) {
                Place::Node(_) => depth.subgraphs,
                Place::Repeats(_) if !depth.repeats => {
                    !outline.is_rest(item) && level + 1 < depth.levels
                }
                Place::Section(section, _) => section != Section::Initializers,
                _ => true,
            };
            self.open[item] = may_open && level < depth.levels;
            for child in outline
                .children(item)
                .filter(|&child| self.open[item] && outline.has_children(child))
            {
                let levels = match outline.place(child) {
                    Place::Scope { .. } => outline
                        .scope_depth(child)
                        .saturating_sub(outline.scope_depth(item)),
                    Place::Node(_) | Place::Function(_) => 1,
                    _ => 0,
                };
                pending.push((child, level + levels));
            }
        }
    }

    /// Opens the item, and on down as long as there is just one thing to open.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn open_through(&mut self, outline: &Outline, item: usize) {
        let only_child = |&item: &usize| {
            let mut children = outline.shown_children(item);
            let (Some(only), None) = (children.next(), children.next()) else {
                return None;
            };
            let is_group = matches!(outline.place(only), Place::Group(..));
            (outline.has_children(only) && !is_group).then_some(only)
        };
        std::iter::successors(Some(item), only_child).for_each(|item| self.open(item));
    }

    pub fn is_open(&self, item: usize) -> bool {
        self.open[item]
    }

    pub fn open(&mut self, item: usize) {
        self.open[item] = true;
    }

    pub fn close(&mut self, item: usize) {
        self.open[item] = false;
    }

    pub fn set_open(&mut self, item: usize, open: bool) {
        self.open[item] = open;
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn shows_plumbing(&self) -> bool {
        self.shows_plumbing
    }

    pub fn show_plumbing(&mut self, shows: bool) {
        self.shows_plumbing = shows;
        self.revealed.clear();
    }

    /// Whether the item would have a row if all its ancestors were open.
    pub fn shows(&self, outline: &Outline, item: usize) -> bool {
        self.shows_plumbing || !outline.items[item].plumbing || self.revealed.contains(&item)
    }

    /// Gives the item a row.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn reveal(&mut self, outline: &Outline, item: usize) {
        for at in outline.ancestry(item) {
            if !self.shows(outline, at) {
                self.revealed.insert(at);
            }
            self.open[at] |= at != item;
        }
    }

    /// The items that have a row, in order.
    pub fn rows(&self, outline: &Outline) -> impl Iterator<Item = usize> {
        let mut next = 0;
        std::iter::from_fn(move || {
            while next < outline.items.len() {
                let item = next;
                let shows = self.shows(outline, item);
                next = if shows && self.open[item] {
                    item + 1
                } else {
                    outline.extent(item).end
                };
                if shows {
                    return Some(item);
                }
            }
            None
        })
    }
}
