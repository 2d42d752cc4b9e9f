//! Finds small patterns of nodes, which are written as expressions.
//!
//! `op(Mul, &[X, op(Sigmoid, &[X])]).find(node)` gives `([mul, sigmoid], [x])` for a SiLU.

use super::{Node, Value};
use crate::ops::{Binary, Family, Standard};

#[derive(Clone, Copy)]
pub enum Pattern<'p> {
    /// Any value, and the same one wherever this number stands.
    Variable(u8),
    /// The first result of this operator, whose first inputs are these.
    Op(Standard, &'p [Self], Readers),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    Any,
    /// Just the node above it in the pattern, in the same graph, so that a rewrite frees it.
    One,
}

pub const X: Pattern<'_> = Pattern::Variable(0);
pub const Y: Pattern<'_> = Pattern::Variable(1);
pub const Z: Pattern<'_> = Pattern::Variable(2);

/// The two inputs of a commutative operator match in either order.
pub const fn op<'p>(operator: Standard, inputs: &'p [Pattern<'p>]) -> Pattern<'p> {
    Pattern::Op(operator, inputs, Readers::Any)
}

/// As [`op`], for a node whose result nothing else reads.
pub const fn unshared<'p>(operator: Standard, inputs: &'p [Pattern<'p>]) -> Pattern<'p> {
    Pattern::Op(operator, inputs, Readers::One)
}

/// The nodes and the variables of a pattern, each in the order in which it is first written.
pub type Match<'m, const NODES: usize, const VALUES: usize> =
    ([Node<'m>; NODES], [Value<'m>; VALUES]);

#[derive(Clone, Default)]
struct Bindings<'m> {
    nodes: Vec<Node<'m>>,
    variables: Vec<(u8, Value<'m>)>,
}

impl Pattern<'_> {
    /// The first match whose root is `node`.
    pub fn find<'m, const N: usize, const V: usize>(
        self,
        node: Node<'m>,
    ) -> Option<Match<'m, N, V>> {
        self.matches(node).next()
    }

    /// All of them, for a caller with conditions of its own. Operands as they stand come first.
    pub fn matches<'m, const N: usize, const V: usize>(
        self,
        node: Node<'m>,
    ) -> impl Iterator<Item = Match<'m, N, V>> + use<'m, N, V> {
        let all = self.bind_node(node, Bindings::default());
        all.into_iter().map(|found| {
            debug_assert_eq!((found.nodes.len(), found.variables.len()), (N, V));
            (
                std::array::from_fn(|at| found.nodes[at]),
                std::array::from_fn(|at| found.variables[at].1),
            )
        })
    }

    fn bind_node<'m>(self, node: Node<'m>, mut so_far: Bindings<'m>) -> Vec<Bindings<'m>> {
        let inputs = match self {
            Self::Op(operator, inputs, _) if node.standard() == Some(operator) => inputs,
            _ => return Vec::new(),
        };
        so_far.nodes.push(node);
        let mut all = Vec::new();
        for swap in 0..=usize::from(inputs.len() == 2 && commutes(node)) {
            let mut partial = vec![so_far.clone()];
            for (slot, input) in inputs.iter().enumerate() {
                let Some(value) = node.input_at(slot ^ swap) else {
                    return Vec::new();
                };
                let bind = |so_far| input.bind_value(value, node, so_far);
                partial = partial.into_iter().flat_map(bind).collect();
            }
            all.extend(partial);
        }
        all
    }

    fn bind_value<'m>(
        self,
        value: Value<'m>,
        reader: Node<'m>,
        mut so_far: Bindings<'m>,
    ) -> Vec<Bindings<'m>> {
        match (self, value.producer()) {
            (Self::Variable(number), _) => {
                match so_far.variables.iter().find(|bound| bound.0 == number) {
                    Some(bound) if bound.1 != value => return Vec::new(),
                    Some(_) => {}
                    None => so_far.variables.push((number, value)),
                }
                vec![so_far]
            }
            (Self::Op(_, _, readers), Some((producer, 0)))
                if readers == Readers::Any
                    || value.is_read_once() && value.graph() == reader.graph() =>
            {
                self.bind_node(producer, so_far)
            }
            _ => Vec::new(),
        }
    }
}

/// Before opset 7, `broadcast` applied to the second operand alone.
fn commutes(node: Node<'_>) -> bool {
    node.op().binary().is_some_and(Binary::commutes)
        && node.op().family != Family::Reduction
        && node.inputs().len() == 2
        && !node.has_attribute("broadcast")
}

impl Value<'_> {
    /// Whether just one input of one node takes it.
    pub(crate) fn is_read_once(self) -> bool {
        !self.is_output() && self.consumers().len() == 1
    }
}

#[cfg(test)]
mod tests {
    use super::{X, op, unshared};
    use crate::Loader;
    use crate::ops::Standard::{Div, Mul, Neg};

    #[test]
    fn operands_commute_variables_repeat_and_sharing_counts() {
        for (body, matches) in [
            ("n = Neg(x)  y = Mul(x, n)", [true, true]),
            ("n = Neg(x)  y = Mul(n, x)", [true, true]),
            ("n = Neg(z)  y = Mul(x, n)", [false, false]),
            ("n = Neg(x)  m = Abs(n)  y = Mul(x, n)", [true, false]),
            ("n = Neg(x)  y = Div(n, x)", [false, false]),
        ] {
            let text = format!(
                r#"<ir_version: 10, opset_import: ["": 17]> g (float x, float z) => (float y) {{ {body} }}"#
            );
            let model = Loader::new().load_bytes(text.into_bytes()).unwrap();
            let last = model.main_graph().nodes().last().unwrap();
            let found = [op(Neg, &[X]), unshared(Neg, &[X])].map(|inner| {
                let found = [Mul, Div].map(|outer| op(outer, &[X, inner]).find(last));
                found
                    .iter()
                    .flatten()
                    .any(|([_, neg], [x])| (neg.op_type(), x.name()) == ("Neg", "x"))
            });
            assert_eq!(found, matches, "{body}");
        }
    }
}
