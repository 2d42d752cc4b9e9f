//! The graph's outputs, row by row.

use std::sync::Arc;

use crate::base::error::{Error, Result};
use crate::ir::DType;
use crate::kernels::{Cell, Grouping, WideArray};
use crate::weights::Element;

/// One of the model's outputs for one row, without the batch axis.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    form: Arc<Form>,
    elements: Vec<Element>,
}

impl Output {
    /// The graph output's name.
    pub fn name(&self) -> &str {
        &self.form.name
    }

    /// The shape; empty for a single value such as a label.
    pub fn shape(&self) -> &[usize] {
        &self.form.shape
    }

    /// For a map, the key of each element.
    pub fn keys(&self) -> Option<&[String]> {
        match &self.form.grouping {
            Grouping::Keys(keys) => Some(keys),
            _ => None,
        }
    }

    /// For a sequence whose items differ in shape, the shape of each. The elements are then those
    /// of one item after another.
    pub fn item_shapes(&self) -> Option<&[Vec<usize>]> {
        match &self.form.grouping {
            Grouping::Items(shapes) => Some(shapes),
            _ => None,
        }
    }

    /// What to call the element at this position.
    pub(crate) fn heading(&self, mut at: usize) -> String {
        let name = self.name();
        match &self.form.grouping {
            Grouping::Keys(keys) => format!("{name}[{}]", keys[at]),
            Grouping::Items(shapes) => {
                let mut item = 0;
                while let Some(later) = at.checked_sub(crate::base::index::count(&shapes[item])) {
                    at = later;
                    item += 1;
                }
                format!("{name}[{item}][{at}]")
            }
            Grouping::Plain if self.elements.len() == 1 => name.into(),
            Grouping::Plain => format!("{name}[{at}]"),
        }
    }

    /// The elements, in row-major order.
    pub fn elements(&self) -> &[Element] {
        &self.elements
    }

    /// A heading for each element of each output.
    pub(crate) fn headings(outputs: &[Self]) -> impl Iterator<Item = String> {
        outputs
            .iter()
            .flat_map(|output| (0..output.elements.len()).map(|at| output.heading(at)))
    }

    /// All elements of all outputs on one line.
    pub(crate) fn summary(outputs: &[Self]) -> String {
        let pairs = Self::headings(outputs).zip(outputs.iter().flat_map(Self::elements));
        crate::base::text::join(pairs.map(|(name, value)| format!("{name} = {value}")), ", ")
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn is_float(&self) -> bool {
        self.form.dtype.is_float()
    }
}

#[derive(Debug, PartialEq)]
struct Form {
    name: String,
    dtype: DType,
    shape: Vec<usize>,
    grouping: Grouping,
}

/// The outputs for many rows.
#[derive(Default)]
pub struct Outputs {
    list: Vec<(Arc<Form>, Vec<Cell>)>,
    rows: usize,
}

impl Outputs {
    /// Adds the first `real` rows of a batch of `size`. An output with no batch axis is the same
    /// for each of them.
    pub(super) fn append(
        &mut self,
        arrays: &[(&str, &WideArray)],
        batch_axes: &[Option<usize>],
        size: usize,
        real: usize,
    ) -> Result<()> {
        for (index, (&(name, array), &axis)) in arrays.iter().zip(batch_axes).enumerate() {
            let mut shape = array.shape.clone();
            let (outer, inner) = match axis {
                Some(axis) if shape.get(axis) == Some(&size) => {
                    let (outer, _, inner) = crate::base::index::lanes(&shape, axis);
                    shape.remove(axis);
                    (outer, inner)
                }
                Some(_) => {
                    return Err(Error::unsupported(format!(
                        "the output {name} does not have one entry for each row"
                    )));
                }
                None => (array.len(), 1),
            };
            let form = Form {
                name: name.into(),
                dtype: array.dtype,
                shape,
                grouping: array.grouping.clone(),
            };
            match self.list.get(index) {
                None => self.list.push((form.into(), Vec::new())),
                Some((first, _)) if **first == form => {}
                Some(_) => {
                    return Err(Error::unsupported(format!(
                        "the shape of the output {name} changes from row to row"
                    )));
                }
            }
            let row = |row: usize| {
                (0..outer * inner).map(move |at| {
                    if axis.is_some() {
                        (at / inner * size + row) * inner + at % inner
                    } else {
                        at
                    }
                })
            };
            self.list[index]
                .1
                .extend((0..real).flat_map(row).map(|at| array.cell(at)));
        }
        self.rows += real;
        Ok(())
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The elements of all outputs for one row.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn elements(&self, row: usize) -> impl Iterator<Item = Element> {
        self.list
            .iter()
            .flat_map(move |output| self.part(output, row))
    }

    fn part(
        &self,
        (form, cells): &(Arc<Form>, Vec<Cell>),
        row: usize,
    ) -> impl Iterator<Item = Element> {
        let len = cells.len() / self.rows;
        cells[row * len..][..len]
            .iter()
            .map(|cell| cell.element(form.dtype))
    }

    pub fn row(&self, row: usize) -> Vec<Output> {
        let output = |output: &(Arc<Form>, _)| Output {
            form: output.0.clone(),
            elements: self.part(output, row).collect(),
        };
        self.list.iter().map(output).collect()
    }
}
