//! The free axes of a model's inputs.

use aho_corasick::AhoCorasick;
use hashbrown::{HashMap, HashSet};

use crate::ir::{Model, Size, Type, ValueId};
use crate::shape::dim::Dims;

/// A size that the model's inputs leave free.
///
/// An axis that the file does not name is called after its place, as in `image_dim2`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    name: String,
    uses: Vec<(ValueId, usize)>,
    derived: bool,
    unnamed: bool,
}

impl Axis {
    /// The name by which it is set.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The inputs that have it, each with the axis's position.
    pub fn uses(&self) -> &[(ValueId, usize)] {
        &self.uses
    }

    /// Whether its name is an expression of other axes, which it follows unless it is set itself.
    pub fn is_derived(&self) -> bool {
        self.derived
    }

    /// Whether its name is made up from its place.
    pub(crate) fn is_unnamed(&self) -> bool {
        self.unnamed
    }
}

#[derive(Default)]
pub struct Axes {
    pub list: Vec<Axis>,
    by_name: HashMap<String, usize>,
    by_place: HashMap<(ValueId, usize), usize>,
}

fn sizes(declared: Option<&Type>) -> &[Size] {
    match declared {
        Some(Type::Sequence(inner) | Type::Optional(inner)) => sizes(Some(inner)),
        other => other.and_then(Type::shape).unwrap_or_default(),
    }
}

impl Axes {
    pub fn of(model: &Model) -> Self {
        let inputs = || {
            model
                .main_graph()
                .inputs()
                .map(|input| (input, sizes(input.declared_type())))
        };
        let given: HashSet<_> = inputs().flat_map(|(_, sizes)| sizes).collect();
        let mut axes = Self::default();
        for (input, sizes) in inputs() {
            // The items of a sequence may differ along an axis that has no name.
            let is_tensor = matches!(input.declared_type(), Some(Type::Tensor(_)));
            for (position, size) in sizes.iter().enumerate() {
                let name = match size {
                    Size::Symbol(name) => name.clone(),
                    Size::Unknown if is_tensor => {
                        let mut name = format!("{}_dim{position}", input.name());
                        while given.contains(&Size::Symbol(name.clone())) {
                            name.push('_');
                        }
                        name
                    }
                    _ => continue,
                };
                let index = *axes.by_name.entry(name.clone()).or_insert(axes.list.len());
                if index == axes.list.len() {
                    axes.list.push(Axis {
                        name,
                        uses: Vec::new(),
                        derived: false,
                        unnamed: *size == Size::Unknown,
                    });
                }
                axes.list[index].uses.push((input.id(), position));
                axes.by_place.insert((input.id(), position), index);
            }
        }
        for index in 0..axes.list.len() {
            axes.list[index].derived = axes
                .operands(&axes.list[index].name)
                .is_some_and(|operands| !operands.contains(&index));
        }
        axes
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn at(&self, input: ValueId, position: usize) -> Option<usize> {
        self.by_place.get(&(input, position)).copied()
    }

    /// The axes in `text`, if it is an expression of some axes and nothing else.
    pub fn operands(&self, text: &str) -> Option<Vec<usize>> {
        let dims = Dims::default();
        let mut operands = Vec::new();
        let mut resolve_name = |name: &str| {
            operands.push(self.find(name));
            dims.symbol(name)
        };
        dims.parse(text, &mut resolve_name).ok()?;
        operands
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .filter(|operands| !operands.is_empty())
    }
}

/// Finds axis names in a size's text, in time that does not grow with the number of axes.
pub struct AxisNames(Option<AhoCorasick>);

impl AxisNames {
    pub fn of<'a>(axes: impl IntoIterator<Item = &'a Axis>) -> Self {
        Self(AhoCorasick::new(axes.into_iter().map(Axis::name)).ok())
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.is_match(text))
    }
}
