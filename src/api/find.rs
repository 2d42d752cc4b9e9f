//! Fuzzy search.

use crate::inspect::search::{Index, Target};
use crate::inspect::structure::Structure;
use crate::ir::Node;
use crate::loader::LoadedModel;

impl LoadedModel {
    /// The nodes whose name, operator or values match `query`, best first. A query has fuzzy words,
    /// `'exact` words and `op:Type` filters, or is an error message of onnxruntime. An input or an
    /// initializer has no node of its own, so its readers stand for it.
    ///
    /// ```
    /// let model = onnxtui::Loader::new().load_path("assets/tagger.onnx")?;
    /// assert_eq!(model.find("op:Relu")[0].op_type(), "Relu");
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn find(&self, query: &str) -> Vec<Node<'_>> {
        let mut nodes = Vec::new();
        for hit in Index::new(self, &Structure::of(self)).search(self, query) {
            match hit.target {
                Target::Node(node) => nodes.push(self.node(node)),
                Target::Value(value) => {
                    nodes.extend(self.value(value).consumers().map(|(node, _)| node));
                }
            }
        }
        let mut listed = hashbrown::HashSet::new();
        nodes.retain(|node| listed.insert(node.id()));
        nodes
    }
}
