//! Predictions and their explanations, for a model with tree ensembles.

mod column;
mod condition;
mod cut;
mod explain;
mod inputs;
pub(crate) mod number;
mod outputs;
#[cfg(feature = "cli")]
mod what_if;

use std::sync::{Arc, OnceLock};

use hashbrown::HashSet;

pub use column::Column;
pub(crate) use condition::Conditions;
pub use explain::Background;
pub use outputs::Output;
pub(crate) use outputs::Outputs;
#[cfg(feature = "cli")]
pub(crate) use what_if::WhatIf;

use crate::base::error::{Error, Result};
use crate::ir::{Model, Node, NodeId, Problem};
use crate::kernels::Cell;
use crate::loader::LoadedModel;
use crate::trees::ensemble::{Ensemble, Ensembles};
use crate::trees::pipeline::{Origin, Program, Run, Values};
use inputs::Inputs;

/// Runs a model's tree ensembles with the operators around them, and gives onnxruntime's answers.
///
/// ```
/// use onnxtui::{Element, Loader, Predictor};
///
/// let model = Loader::new().load_path("assets/iris.onnx")?;
/// let predictor = Predictor::new(&model)?;
/// assert_eq!(predictor.columns()[0].name(), "sepal_length");
///
/// let outputs = predictor.predict(&["5.1", "3.5", "1.4", "0.2"])?;
/// assert_eq!(outputs[0].elements(), [Element::Text("setosa".into())]);
/// assert_eq!(outputs[1].keys().unwrap(), ["setosa", "versicolor", "virginica"]);
/// # Ok::<(), onnxtui::Error>(())
/// ```
pub struct Predictor {
    model: Arc<Model>,
    program: Program,
    inputs: Inputs,
    columns: Vec<Column>,
    /// For each ensemble, where each of its features comes from.
    origins: Vec<Vec<Origin>>,
    /// They are found with the first row that is explained.
    codes: OnceLock<condition::Codes>,
    quirks: Vec<Problem>,
    /// For each output, the axis that runs over the rows.
    batch_axes: Vec<Option<usize>>,
    /// The most elements that a step writes for one row.
    widest_row: usize,
    leaf_id_ensembles: HashSet<NodeId>,
}

/// A row with a step wider than this runs alone, and on one thread.
const HEAVY_ELEMENTS: usize = 1 << 20;

impl Predictor {
    /// Fails if the model has no ensemble, a malformed one, or an operator that cannot be run.
    pub fn new(model: &LoadedModel) -> Result<Self> {
        Self::sharing(model, &Ensembles::default())
    }

    pub(crate) fn sharing(model: &LoadedModel, ensembles: &Ensembles) -> Result<Self> {
        let program = Program::new(model, ensembles)?;
        let inputs = Inputs::of(model, &program)?;
        let batch = inputs.fixed_rows.unwrap_or(1);
        let traced = program.origins(model, &inputs.feeds(batch), batch);
        let mut quirks = Vec::new();
        for (id, ensemble) in &program.ensembles {
            let node = model.node(*id);
            let input = node
                .inputs()
                .next()
                .and_then(|port| model.shapes().type_of(port.value()).dtype());
            quirks.extend(ensemble.quirks(node, input));
        }
        let columns = inputs.columns(model, traced.categories);
        let mut predictor = Self {
            model: model.shared_model(),
            leaf_id_ensembles: program.leaf_id_ensembles(model),
            widest_row: 0,
            program,
            inputs,
            columns,
            origins: traced.features,
            codes: OnceLock::new(),
            quirks,
            batch_axes: Vec::new(),
        };
        predictor.plan_batches();
        Ok(predictor)
    }

    fn plan_batches(&mut self) {
        let rows = self.inputs.fixed_rows.unwrap_or(1);
        let first = self.trial_run(rows);
        self.widest_row = first.as_ref().map_or(0, |run| run.widest / rows);
        self.inputs.fit_batch_to(self.widest_row);
        let runs_alone = self.is_heavy() || self.program.reads_words();
        let found = if self.inputs.fixed_rows.is_none() && !runs_alone {
            let sizes = [2, 3];
            let [small, large] = sizes.map(|size| self.trial_run(size));
            small
                .zip(large)
                .and_then(|(small, large)| self.find_batch_axes([&small, &large], sizes))
        } else {
            first.and_then(|run| self.find_batch_axes([&run; 2], [rows; 2]))
        };
        let outputs = self.model.main_graph().outputs().len();
        self.batch_axes = found.unwrap_or_else(|| vec![Some(0); outputs]);
        // An output with no batch axis may sum over the rows.
        if runs_alone || self.batch_axes.contains(&None) {
            self.inputs.batch_rows = 1;
        }
    }

    fn trial_run(&self, rows: usize) -> Option<Run> {
        let sample = |column: &Column| column.categories().first().map_or(Cell::Int(0), Cell::of);
        let row: Vec<_> = self.columns.iter().map(sample).collect();
        self.program
            .run(&self.model, self.inputs.arrays(&row, rows))
            .ok()
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn reads_words_of(&self, column: usize) -> bool {
        self.columns[column].is_text() && self.program.reads_words()
    }

    pub(crate) fn numeric_cell(&self, column: usize, value: f64) -> Cell {
        if self.columns[column].dtype().is_float() {
            Cell::Float(value)
        } else {
            Cell::Int(value as i64)
        }
    }

    pub(crate) fn is_heavy(&self) -> bool {
        self.widest_row > HEAVY_ELEMENTS
    }

    /// Declared shapes are often wrong, so this looks at which axis follows the sizes of two runs.
    fn find_batch_axes(&self, runs: [&Run; 2], sizes: [usize; 2]) -> Option<Vec<Option<usize>>> {
        let axis = |output: crate::ir::Value<'_>| {
            let [small, large] = runs.map(|run| self.program.value(&run.values, output.id()));
            let mut axes = small?.shape.iter().zip(&large?.shape);
            Some(axes.position(|(&small, &large)| [small, large] == sizes))
        };
        self.model.main_graph().outputs().map(axis).collect()
    }

    /// What a row consists of: each input's columns, one input after another.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Where onnxruntime, and so this predictor, contradicts the specification for this model.
    pub fn quirks(&self) -> &[Problem] {
        &self.quirks
    }

    /// The model's outputs for one row, given as one text for each column. An empty text is a
    /// missing number.
    pub fn predict(&self, row: &[impl AsRef<str>]) -> Result<Vec<Output>> {
        Ok(self.run(&self.parse(row)?)?.row(0))
    }

    pub(crate) fn parse(&self, row: &[impl AsRef<str>]) -> Result<Vec<Cell>> {
        if row.len() != self.columns.len() {
            return Err(Error::input(format!(
                "the row has {} values, but the model takes {}",
                row.len(),
                self.columns.len()
            )));
        }
        let cell = |(column, text): (&Column, &_)| {
            column
                .parse(AsRef::as_ref(text), number::Decimal::Unknown)
                .map_err(|error| error.at(column.name()))
        };
        self.columns.iter().zip(row).map(cell).collect()
    }

    /// The input's width is not declared, so a row may go on past the last column that the trees
    /// read.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn takes_wider_rows(&self) -> bool {
        self.inputs.open_width
    }

    /// How many rows to run at once.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) fn batch_rows(&self) -> usize {
        self.inputs.batch_rows
    }

    pub(crate) fn ensembles(&self) -> impl ExactSizeIterator<Item = (Node<'_>, &Ensemble)> {
        self.program
            .ensembles
            .iter()
            .map(|(id, ensemble)| (self.model.node(*id), &**ensemble))
    }

    pub(crate) fn ensemble(&self, index: usize) -> &Ensemble {
        &self.program.ensembles[index].1
    }

    /// Runs whole rows in as few batches as the graph allows. `visit` gets each batch's values, its
    /// size, and how many of its rows are real.
    fn in_batches(
        &self,
        cells: &[Cell],
        mut visit: impl FnMut(&Values, usize, usize) -> Result<()>,
    ) -> Result<()> {
        let width = self.columns.len();
        let batch = self.inputs.fixed_rows.unwrap_or(self.inputs.batch_rows);
        for rows in cells.chunks(batch * width) {
            let real = rows.len() / width;
            let size = self.inputs.fixed_rows.unwrap_or(real);
            let inputs = self.inputs.arrays(rows, size);
            visit(&self.program.run(&self.model, inputs)?.values, size, real)?;
        }
        Ok(())
    }

    /// `cells` holds one or more whole rows.
    pub(crate) fn run(&self, cells: &[Cell]) -> Result<Outputs> {
        let mut outputs = Outputs::default();
        self.in_batches(cells, |values, size, real| {
            self.add_outputs(&mut outputs, values, size, real)
        })?;
        Ok(outputs)
    }

    fn add_outputs(
        &self,
        outputs: &mut Outputs,
        values: &Values,
        size: usize,
        real: usize,
    ) -> Result<()> {
        let mut arrays = Vec::new();
        for output in self.model.main_graph().outputs() {
            let name = output.name();
            let missing = || Error::malformed(format!("nothing computes the output {name}"));
            let array = self.program.value(values, output.id());
            arrays.push((name, array.ok_or_else(missing)?));
        }
        outputs.append(&arrays, &self.batch_axes, size, real)
    }
}

impl std::fmt::Debug for Predictor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Predictor")
            .field("columns", &self.columns.len())
            .finish_non_exhaustive()
    }
}
