//! Brings the types that a file declares into line with the inferred ones.

use hashbrown::{HashMap, HashSet};

use crate::base::error::Result;
use crate::base::source::Rope;
use crate::base::wire::{Field, Patches, delimited, encoded};
use crate::formats::onnx::numbers::{graph, value_info};
use crate::formats::onnx::proto;
use crate::formats::onnx::types::{self, can_declare};
use crate::ir::{Graph, Model, Size, TensorType, Type, Value, ValueId};
use crate::loader::LoadedModel;
use crate::ops::Property;
use crate::rewrite::plan::listing::Listing;
use crate::rewrite::plan::set_type;
use crate::shape::{Axis, AxisNames, Shapes};

/// One entry of a graph's `value_info`.
pub fn value_info_entry(value: Value<'_>, known: &Type) -> Rope {
    let info = proto::ValueInfo {
        name: Some(value.name_bytes().into()),
        r#type: Some(types::encode(known)),
        ..Default::default()
    };
    delimited(graph::VALUE_INFO, encoded(&info))
}

#[derive(Clone, Copy)]
struct DeclarationMode {
    /// An override or an edit lies upstream, so what is declared counts for nothing.
    stale: bool,
    /// What the file leaves unsaid is filled in.
    fills: bool,
    /// The checker wants a rank on the model's own inputs and outputs.
    needs_rank: bool,
}

struct Declarer<'m> {
    /// The shapes for the model's inputs and outputs. `inner` has those for all else.
    outer: &'m Shapes,
    inner: &'m Shapes,
    all: bool,
    /// Values whose shapes would show a runtime that some branch cannot work, although it may never
    /// be taken.
    withheld: HashSet<ValueId>,
    /// What each of the file's own names for a size has turned out to be.
    meanings: HashMap<String, Size>,
    axes: AxisNames,
    unnamed_axes: HashSet<&'m str>,
}

/// Corrects the stale declarations and, with `all`, adds the missing ones.
pub fn patch(
    patches: &mut Patches<'_>,
    model: &LoadedModel,
    [outer, shapes]: [&Shapes; 2],
    all: bool,
) -> Result<()> {
    let mut stale_in_calls = HashSet::new();
    for call in shapes.calls() {
        let values = model.function(call.function()).values();
        let stale = values.filter(|&value| shapes.view(Some(call.id)).is_stale(value));
        stale_in_calls.extend(stale.map(Value::id));
    }
    let unnamed_axes = model.axes().iter().filter(|axis| axis.is_unnamed());
    let mut declarer = Declarer {
        axes: AxisNames::of(model.axes()),
        unnamed_axes: unnamed_axes.map(Axis::name).collect(),
        outer,
        inner: shapes,
        all,
        withheld: upstream_of_failed_branches(model, shapes),
        meanings: HashMap::new(),
    };
    for graph in model.graphs() {
        let is_stale = |value: Value<'_>| {
            shapes.view(None).is_stale(value) || stale_in_calls.contains(&value.id())
        };
        if all || graph.defined().chain(graph.captures()).any(is_stale) {
            declarer.graph(patches, graph, &stale_in_calls)?;
        }
    }
    Ok(())
}

fn upstream_of_failed_branches(model: &Model, shapes: &Shapes) -> HashSet<ValueId> {
    let mut pending: Vec<_> = failed_branch_results(model, shapes).collect();
    let mut found = HashSet::new();
    while let Some(value) = pending.pop() {
        if let Some((node, _)) = value.producer()
            && value.tensor().is_none()
            && found.insert(value.id())
        {
            pending.extend(node.reads());
            pending.extend(node.subgraphs().flat_map(Graph::outputs));
        }
    }
    found
}

pub fn is_branch(graph: Graph<'_>) -> bool {
    graph
        .owner()
        .is_some_and(|node| node.is(Property::Branches))
}

pub fn failed_branch_results<'m>(
    model: &'m Model,
    shapes: &Shapes,
) -> impl Iterator<Item = Value<'m>> {
    let branches = model.graphs().filter(|&graph| is_branch(graph));
    let results = branches.flat_map(Graph::outputs);
    results.filter(|&output| shapes.view(None).fact(output).provenance.failed)
}

impl<'m> Declarer<'m> {
    fn inner_type(&self, value: Value<'_>) -> Type {
        match self.inner.view(None).static_type_of(value) {
            Type::Tensor(tensor) if self.withheld.contains(&value.id()) => {
                Type::Tensor(TensorType {
                    shape: None,
                    ..tensor
                })
            }
            found => found,
        }
    }

    fn graph(
        &mut self,
        patches: &mut Patches<'_>,
        of: Graph<'m>,
        stale_in_calls: &HashSet<ValueId>,
    ) -> Result<()> {
        let listing = Listing::of(patches, of)?;
        let mut entries = Vec::new();
        if !of.is_function_body() {
            let inputs = listing.inputs.iter().zip(of.formal_inputs());
            let ports = inputs.chain(listing.outputs.iter().zip(of.outputs()));
            entries.extend(ports.map(|(&field, value)| (field, value, true)));
        }
        let seen = of.captures().chain(of.defined());
        let named: HashMap<_, _> = seen.map(|value| (value.name_bytes(), value)).collect();
        for &field in &listing.value_infos {
            let name = patches.string_in(field, value_info::NAME)?;
            if let Some(&value) = named.get(name.as_slice()) {
                entries.push((field, value, false));
            }
        }
        for &(field, value, is_port) in &entries {
            if of.function().is_none() {
                self.correct(patches, field, value, is_port && of.is_main())?;
            } else if stale_in_calls.contains(&value.id()) {
                // One declaration cannot hold for every call.
                if is_port {
                    patches.set(&[field.payload], &[value_info::TYPE], Rope::default())?
                } else {
                    patches.remove(field)
                }
            }
        }
        if let Some(&message) = of.origin().last()
            && self.all
            && of.function().is_none()
        {
            let names = entries.iter().map(|(_, value, _)| value.name_id());
            let mut declared: HashSet<_> = names.collect();
            let results = of.nodes().flat_map(|node| node.writes());
            for value in results.filter(|value| declared.insert(value.name_id())) {
                let found = self.inner_type(value);
                if can_declare(&found) {
                    patches.append(message, value_info_entry(value, &found));
                }
            }
        }
        Ok(())
    }

    fn correct(
        &mut self,
        patches: &mut Patches<'_>,
        field: Field,
        value: Value<'m>,
        needs_rank: bool,
    ) -> Result<()> {
        let stale = self.inner.view(None).is_stale(value);
        if !stale && !self.all {
            return Ok(());
        }
        let old = patches.decode::<proto::ValueInfo>(field)?.r#type;
        let declared = types::convert(old.as_ref());
        let found = if needs_rank {
            self.outer.view(None).static_type_of(value)
        } else {
            self.inner_type(value)
        };
        let owner = value.graph().owner();
        let is_scanned = value.is_output() && owner.is_some_and(|node| node.is(Property::Scans));
        let mode = DeclarationMode {
            stale: stale || self.contradicts(&declared, &found),
            fills: self.all || needs_rank || is_scanned,
            needs_rank,
        };
        let new = self.merged(&declared, &found, mode);
        if new != declared && can_declare(&new) {
            let new = types::encode_like(&new, old.unwrap_or_default());
            set_type(patches, field, &new)?;
        }
        Ok(())
    }

    fn contradicts(&self, declared: &Type, found: &Type) -> bool {
        let differs = |(declared, found): (&Size, &Size)| match (declared, found) {
            (Size::Unknown, _) | (_, Size::Unknown) => false,
            // A name of the exporter's own may stand for anything.
            (Size::Symbol(name), _) => declared != found && self.axes.are_in(name),
            _ => declared != found,
        };
        match (declared, found) {
            (Type::Tensor(declared), Type::Tensor(found)) => {
                let types = declared.dtype.zip(found.dtype);
                let shapes = declared.shape().zip(found.shape());
                types.is_some_and(|(old, new)| old != new)
                    || shapes.is_some_and(|(old, new)| {
                        old.len() != new.len() || old.iter().zip(new).any(differs)
                    })
            }
            (Type::Sequence(declared), Type::Sequence(found))
            | (Type::Optional(declared), Type::Optional(found)) => {
                self.contradicts(declared, found)
            }
            (Type::Unknown | Type::SparseTensor(_), _) | (_, Type::Unknown) => false,
            _ => std::mem::discriminant(declared) != std::mem::discriminant(found),
        }
    }

    fn merged(&mut self, declared: &Type, found: &Type, mode: DeclarationMode) -> Type {
        let inner = DeclarationMode {
            needs_rank: false,
            ..mode
        };
        match (declared, found) {
            (Type::Tensor(declared), Type::Tensor(found)) => {
                Type::Tensor(self.tensor(declared, found, mode))
            }
            (Type::Tensor(declared), Type::Unknown) => {
                Type::Tensor(self.tensor(declared, &TensorType::default(), mode))
            }
            (Type::Sequence(declared), Type::Sequence(found)) => {
                Type::Sequence(self.merged(declared, found, inner).into())
            }
            (Type::Optional(declared), Type::Optional(found)) => {
                Type::Optional(self.merged(declared, found, inner).into())
            }
            (Type::Sequence(declared), Type::Unknown) => {
                Type::Sequence(self.merged(declared, found, inner).into())
            }
            (Type::Optional(declared), Type::Unknown) => {
                Type::Optional(self.merged(declared, found, inner).into())
            }
            (Type::Unknown, _) if mode.fills => found.clone(),
            (Type::Unknown | Type::Map(..) | Type::SparseTensor(_), _) | (_, Type::Unknown) => {
                declared.clone()
            }
            _ => if mode.stale { found } else { declared }.clone(),
        }
    }

    fn tensor(
        &mut self,
        declared: &TensorType,
        found: &TensorType,
        mode: DeclarationMode,
    ) -> TensorType {
        let shape = match (declared.shape(), found.shape()) {
            (Some(old), Some(new)) if old.len() == new.len() => Some(
                old.iter()
                    .zip(new)
                    .map(|(old, new)| self.size(old, new, mode))
                    .collect(),
            ),
            (Some(old), _) if !mode.stale => Some(old.to_vec()),
            (Some(old), None) => mode.needs_rank.then(|| vec![Size::Unknown; old.len()]),
            (None, _) if !mode.fills => None,
            (_, new) => new.map(<[Size]>::to_vec),
        };
        TensorType {
            dtype: if mode.stale {
                found.dtype.or(declared.dtype)
            } else {
                declared.dtype.or(found.dtype)
            },
            shape,
        }
    }

    fn size(&mut self, declared: &Size, found: &Size, mode: DeclarationMode) -> Size {
        let keeps = match (declared, found) {
            // An axis that the file does not name stays that way.
            (Size::Unknown, Size::Symbol(name)) if self.unnamed_axes.contains(name.as_str()) => {
                true
            }
            (Size::Unknown, _) => !mode.fills,
            _ if !mode.stale => true,
            // A name of the exporter's own still holds, as long as it stands for one size and
            // mentions no axis.
            (Size::Symbol(name), Size::Symbol(_) | Size::Unknown) => {
                !self.axes.are_in(name)
                    && self
                        .meanings
                        .entry_ref(name)
                        .or_insert_with(|| found.clone())
                        == found
            }
            _ => false,
        };
        if keeps { declared } else { found }.clone()
    }
}
