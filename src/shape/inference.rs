//! The entry to inference, with what it keeps between passes: rules, axes and small constants.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use hashbrown::HashSet;

use super::assumptions::Assumptions;
use super::axes::{Axes, Axis};
use super::dim::Dims;
use super::fact::{Content, Fact, MAX_FOLDED, foldable};
use super::open_sizes::{Numbering, OpenSize};
use super::overrides::{Overrides, Resolved};
use super::rules::{self, Rule};
use super::scalar::Scalar;
use super::shapes::Shapes;
use crate::base::error::Result;
use crate::ir::{Model, Node, TensorId};

/// The elements of all folded tensors together. Lists as short as a shape are free, so they are
/// folded in any model.
pub(super) const FOLDING_BUDGET: usize = 1 << 22;
pub(super) const FREE_ELEMENTS: usize = 16;

/// What does not change with the overrides, so that an edit does no look-up by name and no I/O.
pub struct Inference {
    pub(super) axes: Axes,
    pub(super) rules: Vec<Option<Rule>>,
    constants: Vec<OnceLock<Option<Arc<[Scalar]>>>>,
    /// The total elements of the cached constants that are longer than `FREE_ELEMENTS`. A sparse or
    /// external constant takes more memory here than in the file.
    kept_elements: AtomicUsize,
    /// The numbers that the pass with no overrides gave to the sizes that depend on data.
    pub(super) numbering: OnceLock<Numbering>,
}

/// A constant that inference needs is in a file that cannot be read.
pub struct Unreadable;

impl Inference {
    pub fn new(model: &Model) -> Self {
        let rules = model
            .operators
            .iter()
            .map(|operator| rules::find(model.rule_domain(operator), model.text(operator.op_type)));
        Self {
            axes: Axes::of(model),
            rules: rules.collect(),
            constants: vec![OnceLock::new(); model.tensor_id_count()],
            kept_elements: 0.into(),
            numbering: OnceLock::new(),
        }
    }

    pub fn has_rule(&self, node: Node<'_>) -> bool {
        self.rules[node.operator_index()].is_some()
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes.list
    }

    /// Checks the overrides. It infers only if they set a size such as `?3`.
    pub fn validate(&self, model: &Model, overrides: &Overrides) -> Result<()> {
        let resolved = Resolved::new(model, &self.axes, overrides, &Dims::default())?;
        if resolved.open.is_empty() {
            return Ok(());
        }
        let usual = self
            .numbering(model)
            .map_or(&[][..], |numbering| &numbering.sizes);
        let missing_from = |sizes: &[OpenSize]| {
            let numbers: HashSet<_> = usual.iter().chain(sizes).map(|size| size.number).collect();
            resolved
                .open
                .keys()
                .copied()
                .find(|number| !numbers.contains(number))
        };
        // A size may show only once other axes are set.
        match missing_from(&[]).and_then(|_| missing_from(self.run(model, overrides).open_sizes()))
        {
            Some(number) => Err(super::overrides::no_open_size(number, usual)),
            None => Ok(()),
        }
    }

    pub(super) fn numbering(&self, model: &Model) -> Option<&Numbering> {
        if self.numbering.get().is_none() {
            self.run(model, &Overrides::new());
        }
        self.numbering.get()
    }

    /// Overrides that do not [validate](Self::validate) are ignored.
    pub fn run(&self, model: &Model, overrides: &Overrides) -> Shapes {
        self.run_with(model, overrides, &Assumptions::default())
    }

    /// Reads a small tensor, so that it can be shown without touching the file.
    pub fn keep(&self, model: &Model, tensor: TensorId) {
        let stored = Fact {
            content: Content::Stored(tensor),
            ..Fact::default()
        };
        let _ = self.elements(model, &stored);
    }

    pub(super) fn elements_in_memory(&self, fact: &Fact) -> Option<Arc<[Scalar]>> {
        match &fact.content {
            Content::Elements(elements) => Some(elements.clone()),
            Content::Stored(id) => self.constants[id.index()].get()?.clone(),
            _ => None,
        }
    }

    /// The first element of a small tensor; unknown if it cannot be read.
    pub(super) fn first_element(&self, model: &Model, fact: &Fact) -> Scalar {
        let elements = self.elements(model, fact).ok().flatten();
        elements
            .and_then(|elements| elements.first().copied())
            .unwrap_or(Scalar::UNKNOWN)
    }

    /// All the elements of a small tensor, if something is known about them.
    pub(super) fn elements(
        &self,
        model: &Model,
        fact: &Fact,
    ) -> Result<Option<Arc<[Scalar]>>, Unreadable> {
        Ok(match &fact.content {
            Content::Elements(elements) => Some(elements.clone()),
            Content::Filled(value) => fact
                .shape
                .as_deref()
                .and_then(foldable)
                .map(|shape| vec![**value; crate::base::index::count(&shape)].into()),
            &Content::Stored(id)
                if let Some(count) = model
                    .tensor(id)
                    .element_count()
                    .filter(|&count| count <= MAX_FOLDED as u64) =>
            {
                let count = count as usize;

                let is_new_and_long =
                    count > FREE_ELEMENTS && self.constants[id.index()].get().is_none();
                if is_new_and_long
                    && self.kept_elements.fetch_add(count, Ordering::Relaxed) > FOLDING_BUDGET
                {
                    return Ok(None);
                }
                let read = || {
                    let elements = model.tensor(id).elements(0..u64::MAX).ok()?;
                    Some(elements.iter().map(Scalar::of).collect())
                };
                let cached = self.constants[id.index()].get_or_init(read);
                Some(cached.clone().ok_or(Unreadable)?)
            }
            _ => None,
        })
    }
}
