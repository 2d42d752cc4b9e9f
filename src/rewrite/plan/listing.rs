//! The fields of a graph's message, in the order in which the model lists the same things.

use crate::base::error::Result;
use crate::base::wire::{Field, Patches};
use crate::formats::onnx::numbers::{self, annotation, function, graph};
use crate::ir::{Graph, Model, NodeId};
use hashbrown::HashSet;

#[derive(Default)]
pub struct Listing<'m> {
    ids: &'m [NodeId],
    pub nodes: Vec<Field>,
    pub initializers: Vec<Field>,
    /// In a function these are bare names, and elsewhere names with types.
    pub inputs: Vec<Field>,
    pub outputs: Vec<Field>,
    pub value_infos: Vec<Field>,
    pub annotations: Vec<Field>,
    pub others: Vec<Field>,
}

impl<'m> Listing<'m> {
    pub fn of(patches: &mut Patches<'_>, of: Graph<'m>) -> Result<Self> {
        let mut listing = Self {
            ids: &of.data().nodes,
            ..Self::default()
        };
        let is_function = of.is_function_body();
        for field in patches.fields(of.origin())? {
            let list = match (is_function, field.number) {
                (false, graph::NODE) | (true, function::NODE) => &mut listing.nodes,
                (false, graph::INITIALIZER | graph::SPARSE_INITIALIZER) => {
                    &mut listing.initializers
                }
                (false, graph::INPUT) | (true, function::INPUT) => &mut listing.inputs,
                (false, graph::OUTPUT) | (true, function::OUTPUT) => &mut listing.outputs,
                (false, graph::VALUE_INFO) | (true, function::VALUE_INFO) => {
                    &mut listing.value_infos
                }
                (false, graph::ANNOTATION) => &mut listing.annotations,
                _ => &mut listing.others,
            };
            list.push(field);
        }
        // The file may have been rewritten within the resolution of its time stamp.
        if listing.nodes.len() != of.nodes().len()
            || listing.initializers.len() != of.initializers().len()
            || listing.inputs.len() != of.formal_inputs().len()
            || listing.outputs.len() != of.outputs().len()
        {
            return Err(crate::base::source::changed());
        }
        Ok(listing)
    }

    /// The field of one of the graph's own nodes.
    pub fn node(&self, id: NodeId) -> Field {
        self.nodes[self.ids.partition_point(|&other| other < id)]
    }
}

/// The places in an annotation that name a value: each a message, and the number of the string in
/// it.
pub fn annotation_names(patches: &mut Patches<'_>, field: Field) -> Result<Vec<(Field, u32)>> {
    let parameters = patches.fields_numbered(&[field.delimited()?], &[annotation::PARAMETER])?;
    let weights = parameters.iter().map(|&field| (field, annotation::WEIGHT));
    Ok(weights.chain([(field, annotation::VALUE)]).collect())
}

/// The names that quantisation annotations mention.
pub fn annotated_names(model: &Model) -> Result<HashSet<Vec<u8>>> {
    let mut patches = Patches::new(&model.source);
    let mut names = HashSet::new();
    for graph in model.graphs() {
        for field in Listing::of(&mut patches, graph)?.annotations {
            for (holder, number) in annotation_names(&mut patches, field)? {
                names.insert(patches.string_in(holder, number)?);
            }
        }
    }
    Ok(names)
}

/// The bytes that the declared types of inner values take.
pub fn declaration_bytes(model: &Model) -> Result<u64> {
    let mut patches = Patches::new(&model.source);
    let mut bytes = 0;
    for graph in model.graphs() {
        let fields = Listing::of(&mut patches, graph)?.value_infos;
        bytes += fields.iter().map(|field| field.payload.len()).sum::<u64>();
    }
    Ok(bytes)
}

pub fn is_for_training(model: &Model) -> Result<bool> {
    let mut patches = Patches::new(&model.source);
    let recipes = patches.fields_numbered(&[patches.whole()], &[numbers::model::TRAINING])?;
    Ok(!recipes.is_empty())
}
