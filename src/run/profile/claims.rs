//! Gives each node of the tagged copy to the kernel of the optimised graph that does its work.

use hashbrown::HashSet;

use super::tagged::{Step, Tagged, step_giving, step_in};
use crate::ir::{Attributes, Graph, Model, Node, NodeId};
use crate::ops::fused::{self, Work};
use crate::ops::{Binary, Property};

/// A product is parted from its kernel's result by a bias, a normalisation and an activation at most.
const MAX_WALK: usize = 8;

pub struct Claims<'t, 'm> {
    steps: &'t [Step<'m>],
    optimised: &'t Model,
    /// By step.
    kernel_of: Vec<Option<NodeId>>,
    /// By kernel.
    pub steps_of: Vec<Vec<usize>>,
}

fn work(node: Node<'_>) -> Work {
    Work::of(node.op_type())
}

impl<'t, 'm> Claims<'t, 'm> {
    pub fn new(tagged: &'t Tagged<'m>, optimised: &'t Model) -> Self {
        let mut claims = Self {
            steps: &tagged.steps,
            optimised,
            kernel_of: vec![None; tagged.steps.len()],
            steps_of: vec![Vec::new(); optimised.node_id_count()],
        };
        let kernels: Vec<_> = optimised.graphs().flat_map(Graph::nodes).collect();
        // Those that are named after their own node go first, so that no walk takes a twin's.
        let (plain, renamed): (Vec<_>, Vec<_>) = kernels.iter().partition(|kernel| {
            claims
                .named_by(**kernel)
                .is_some_and(|step| work(claims.steps[step].node) == work(**kernel))
        });
        plain
            .iter()
            .chain(&renamed)
            .for_each(|&kernel| claims.by_name(kernel));
        kernels
            .iter()
            .for_each(|&kernel| claims.by_attributes(kernel));
        kernels.iter().for_each(|&kernel| claims.by_outputs(kernel));
        kernels
            .iter()
            .rev()
            .for_each(|&kernel| claims.by_readers(kernel));
        claims.join_the_rest(&kernels);
        kernels
            .iter()
            .rev()
            .chain(&kernels)
            .for_each(|&kernel| claims.share_a_neighbour(kernel));
        claims
    }

    fn named_by(&self, kernel: Node<'_>) -> Option<usize> {
        step_in(kernel.name()).filter(|&step| step < self.steps.len())
    }

    fn is_free(&self, step: usize) -> bool {
        self.kernel_of.get(step).is_some_and(Option::is_none)
    }

    fn is_product(&self, step: usize) -> bool {
        work(self.steps[step].node) == Work::Product
    }

    fn own(&self, kernel: Node<'_>) -> &[usize] {
        &self.steps_of[kernel.id().index()]
    }

    /// A kernel takes no second product, unless it is an attention.
    fn claim(&mut self, kernel: Node<'_>, step: usize) {
        let has_room = || {
            work(kernel) == Work::Product
                && (fused::is_attention(kernel.op_type())
                    || !self.own(kernel).iter().any(|&it| self.is_product(it)))
        };
        if self.is_free(step) && (!self.is_product(step) || has_room()) {
            self.kernel_of[step] = Some(kernel.id());
            self.steps_of[kernel.id().index()].push(step);
        }
    }

    fn by_name(&mut self, kernel: Node<'_>) {
        let Some(step) = self.named_by(kernel) else {
            return;
        };
        if work(kernel).is_glue() && kernel.op_type() != self.steps[step].node.op_type() {
            return;
        }
        self.claim(kernel, step);
        self.walk_up(kernel, step);
    }

    /// From a step behind a kernel's product, up to that product.
    fn walk_up(&mut self, kernel: Node<'_>, step: usize) {
        // The blocked layout runs a BatchNormalization or a Mul as a Conv.
        let is_scaling = ["_bn_nchwc", "_mul_nchwc"]
            .iter()
            .any(|end| kernel.name().contains(end));
        let has_product = self.own(kernel).iter().any(|&it| self.is_product(it));
        if work(kernel) != Work::Product || is_scaling || has_product {
            return;
        }
        let mut paths = std::collections::VecDeque::from([vec![step]]);
        while let Some(path) = paths.pop_front() {
            let last = path[path.len() - 1];
            if self.is_product(last) {
                return path.into_iter().for_each(|step| self.claim(kernel, step));
            }
            let producers = self.steps[last].producers.iter();
            let next = producers.filter(|&&it| self.is_free(it) && !self.steps[it].is_constant);
            if path.len() < MAX_WALK && paths.len() < MAX_WALK * MAX_WALK {
                paths.extend(next.map(|&it| [&path[..], &[it]].concat()));
            }
        }
    }

    /// The sum, the activation and the rounding that a kernel says it does.
    fn by_attributes(&mut self, kernel: Node<'_>) {
        if fused::takes_summand(kernel.op_type()) && kernel.input_at(3).is_some() {
            self.walk_down(kernel, &|node| node.is(Property::Combines(Binary::Add)));
        }
        if let Some(activation) = kernel.text("activation") {
            self.walk_down(kernel, &|node| node.op_type() == activation);
        }
        if fused::gives_integers(kernel.op_type()) {
            self.walk_down(kernel, &|node| node.is(Property::Clamps));
            self.walk_down(kernel, &|node| node.is(Property::Quantises));
        }
    }

    fn walk_down(&mut self, kernel: Node<'_>, is_wanted: &dyn Fn(Node<'_>) -> bool) {
        let mut last = self.own(kernel).iter().copied().max();
        while let Some(step) = last
            && let [reader] = *self.steps[step].readers
            && self.is_free(reader)
        {
            let node = self.steps[reader].node;
            if is_wanted(node) {
                return self.claim(kernel, reader);
            }
            last = (node.is(Property::Forwards) && !node.is(Property::Converts)).then_some(reader);
        }
    }

    fn by_outputs(&mut self, kernel: Node<'_>) {
        for step in kernel
            .writes()
            .filter_map(|value| step_giving(value.name()))
        {
            if !self.is_free(step) {
                continue;
            }
            // MatMul and Add become Reshape, Gemm and Reshape.
            let is_added = matches!(work(kernel), Work::Layout | Work::Copy)
                && self.own(kernel).is_empty()
                && kernel.op_type() != self.steps[step].node.op_type();
            let before = kernel
                .input_at(0)
                .and_then(|input| Some(input.producer()?.0));
            let doer = if is_added {
                before.unwrap_or(kernel)
            } else {
                kernel
            };
            self.claim(doer, step);
            self.walk_up(doer, step);
        }
    }

    /// A kernel that has no name of ours ends where its reader begins.
    fn by_readers(&mut self, kernel: Node<'_>) {
        if !self.own(kernel).is_empty() || work(kernel).is_glue() {
            return;
        }
        let mut readers: Vec<_> = kernel.successors().collect();
        for _ in 0..MAX_WALK {
            let steps = readers.iter().flat_map(|&reader| self.own(reader));
            let mut before = steps.flat_map(|&step| &self.steps[step].producers).copied();
            if let Some(step) = before.find(|&it| self.is_free(it) && !self.steps[it].is_constant) {
                self.claim(kernel, step);
                return self.walk_up(kernel, step);
            }
            readers.retain(|&reader| self.own(reader).is_empty());
            readers = readers
                .iter()
                .flat_map(|reader| reader.successors())
                .take(MAX_WALK)
                .collect();
        }
    }

    /// The kernel of a step, if that does more than one node's work.
    fn fused_kernel_of(&self, step: usize) -> Option<Node<'t>> {
        let kernel = self.optimised.node(self.kernel_of[step]?);
        let is_fused =
            self.own(kernel).len() > 1 || kernel.op_type() != self.steps[step].node.op_type();
        (is_fused && work(kernel) != Work::Layout).then_some(kernel)
    }

    /// What is left joins the fused kernel that reads it, or else the one that made its input.
    fn join_the_rest(&mut self, kernels: &[Node<'_>]) {
        let steps = self.steps;
        let can_join = |step: &Step<'_>| {
            (!step.is_constant || step.node.is(Property::Dequantises))
                && !step.node.is(Property::ReadsOnlyShape)
        };
        for (index, step) in steps
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, it)| can_join(it))
        {
            for &reader in &step.readers {
                if let Some(kernel) = self.fused_kernel_of(reader) {
                    self.claim(kernel, index);
                }
            }
        }
        let results = kernels.iter().flat_map(|kernel| kernel.writes());
        let surviving: HashSet<_> = results
            .filter_map(|value| step_giving(value.name()))
            .collect();
        for (index, step) in steps.iter().enumerate().filter(|(_, it)| can_join(it)) {
            for &producer in step.producers.iter().filter(|it| !surviving.contains(*it)) {
                if let Some(kernel) = self.fused_kernel_of(producer)
                    && !steps[producer].is_constant
                {
                    self.claim(kernel, index);
                }
            }
        }
    }

    /// A kernel that still has no node is a part of an operator that onnxruntime has expanded.
    fn share_a_neighbour(&mut self, kernel: Node<'_>) {
        if !self.own(kernel).is_empty()
            || work(kernel).is_glue() && !kernel.op_type().starts_with("Dynamic")
        {
            return;
        }
        let producers = kernel.reads().filter_map(|value| Some(value.producer()?.0));
        let neighbours = kernel.successors().chain(producers);
        let steps = self
            .named_by(kernel)
            .into_iter()
            .chain(neighbours.flat_map(|it| self.own(it).iter().copied()));
        let step = steps.into_iter().find(|&step| !self.is_product(step));
        self.steps_of[kernel.id().index()].extend(step);
    }
}
