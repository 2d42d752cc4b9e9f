//! The scopes in a node's label: `/encoder/layer.0/Add` lies in `encoder`, and there in `layer.0`.

/// One level of a label.
#[derive(Clone, Copy)]
pub struct Scope<'m> {
    pub name: &'m str,
    /// The label up to the end of the name.
    pub path: &'m str,
    /// Only slashes follow, as in the names that onnxruntime gives to fused nodes.
    pub is_bare: bool,
}

impl Scope<'_> {
    /// Where the rest of the label begins.
    pub fn end(self) -> usize {
        self.path.len() + 1
    }
}

/// tf2onnx joins the names of the nodes that were merged into one by `;`.
pub fn first_name(label: &str) -> &str {
    label.split_once(';').map_or(label, |(first, _)| first)
}

/// The scopes from byte `from` on, outermost first. The last part of a label is the node's own
/// name, and no scope.
pub fn scopes(label: &str, from: usize) -> impl Iterator<Item = Scope<'_>> {
    let label = first_name(label);
    let next = move |from: usize| {
        let (name, after) = label[from..].trim_start_matches('/').split_once('/')?;
        let path = &label[..label.len() - after.len() - 1];
        let is_bare = after.chars().all(|c| c == '/');
        Some(Scope {
            name,
            path,
            is_bare,
        })
    };
    let mut from = from;
    std::iter::from_fn(move || next(from).inspect(|scope| from = scope.end()))
}
