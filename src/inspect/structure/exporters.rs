//! What exporters say about where a node came from.

use super::scopes::{ScopeId, Scopes};
use crate::ir::{self, Node};

const SCOPES_KEY: &str = "pkg.torch.onnx.name_scopes";
const CLASSES_KEY: &str = "pkg.torch.onnx.class_hierarchy";
const TRACE_KEY: &str = "pkg.torch.onnx.stack_trace";
/// What a model's code may call in the package `torch`, besides its private parts.
const TORCH_PARTS: [&str; 10] = [
    "nn",
    "ao",
    "fx",
    "export",
    "onnx",
    "autograd",
    "amp",
    "distributions",
    "functional.py",
    "overrides.py",
];

fn note<'m>(node: Node<'m>, key: &str) -> Option<&'m str> {
    let (_, value) = node.notes().iter().find(|(name, _)| name == key)?;
    Some(value)
}

/// The strings of a Python list such as `['', 'encoder', "it's"]`.
fn python_list(mut text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    while let Some(start) = text.find(['\'', '"'])
        && let Some((item, rest)) = text[start + 1..].split_once(&text[start..=start])
    {
        items.push(item);
        text = rest;
    }
    items
}

/// PyTorch calls the first block of `layer1` by the whole name `layer1.0`.
fn within<'m>(outer: &str, name: &'m str) -> &'m str {
    let rest = name
        .strip_prefix(outer)
        .and_then(|rest| rest.strip_prefix('.'));
    rest.filter(|rest| !rest.is_empty()).unwrap_or(name)
}

fn scopes_in_name(node: Node<'_>) -> impl Iterator<Item = ir::Scope<'_>> {
    ir::scopes(node.name(), 0).filter(|scope| !scope.is_bare)
}

/// `backbone.blocks.0` and `Conv_2`. In `p2o.Conv.27`, the dots only set off a number.
pub fn split_at_dot(name: &str) -> Option<(&str, &str)> {
    let (module, own) = ir::first_name(name).rsplit_once('.')?;
    own.starts_with(char::is_alphabetic)
        .then_some((module, own))
}

/// The node's label without the scopes in it.
pub fn own_name<'m>(node: Node<'m>, scopes: &Scopes) -> &'m str {
    let label = ir::first_name(node.label());
    let home = &scopes[scopes.home(node.id())];
    let rest = match (scopes_in_name(node).last(), split_at_dot(label)) {
        (Some(scope), _) => label.get(scope.end()..).unwrap_or_default(),
        (None, Some((module, own))) if home.depth > 0 && module.ends_with(&*home.name) => own,
        _ => node.label(),
    };
    let rest = rest.trim_start_matches('/');
    if rest.is_empty() { node.label() } else { rest }
}

/// The scope that the node's metadata or name gives it, if either does.
pub fn stated_scope(node: Node<'_>, scopes: &mut Scopes) -> Option<ScopeId> {
    from_metadata(node, scopes).or_else(|| from_name(node, scopes))
}

fn from_metadata(node: Node<'_>, scopes: &mut Scopes) -> Option<ScopeId> {
    let names = python_list(note(node, SCOPES_KEY)?);
    // The first item is the model, and the last the operator.
    let ["", .., _] = names[..] else { return None };
    let classes = python_list(note(node, CLASSES_KEY).unwrap_or_default());
    let mut scope = ScopeId::root(node.graph().id());
    for level in 0..names.len() - 1 {
        if level > 0 {
            scope = scopes.enter(scope, within(names[level - 1], names[level]));
        }
        if classes.len() == names.len() && scopes[scope].class.is_none() {
            scopes[scope].class = classes[level].rsplit('.').next().map(Into::into);
        }
    }
    Some(scope)
}

fn from_name(node: Node<'_>, scopes: &mut Scopes) -> Option<ScopeId> {
    let root = ScopeId::root(node.graph().id());
    let mut scope = root;
    let mut outer = "";
    for ir::Scope { name, .. } in scopes_in_name(node) {
        scope = scopes.enter(scope, within(outer, name));
        outer = name;
    }
    if scope != root
        && let Some(function) = node.function()
    {
        scopes[scope]
            .class
            .get_or_insert_with(|| function.name().into());
    }
    (scope != root || node.name().starts_with('/')).then_some(scope)
}

/// The line of the user's program that made a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine<'m> {
    pub file: &'m str,
    pub number: &'m str,
    pub code: &'m str,
}

impl SourceLine<'_> {
    /// `model.py:12`.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn place(&self) -> String {
        let file_name = self.file.rsplit(['/', '\\']).next().unwrap_or(self.file);
        format!("{file_name}:{}", self.number)
    }
}

/// A project or an environment may be called `torch` too.
fn is_of_torch(file: &str) -> bool {
    let parts: Vec<_> = file.split(['/', '\\']).collect();
    let is_library = |part: &&str| ["site-packages", "dist-packages"].contains(part);
    if let Some(library) = parts.iter().rposition(is_library) {
        return parts.get(library + 1) == Some(&"torch");
    }
    // It runs from its sources, which are known by what is in them.
    (0..parts.len()).any(|at| match parts[at..] {
        ["torch", "utils", inner, ..] => inner.starts_with('_') || inner == "checkpoint.py",
        ["torch", inner, ..] => inner.starts_with('_') || TORCH_PARTS.contains(&inner),
        _ => false,
    })
}

/// Whether the node's own module is one that holds no others, such as an activation or a norm.
pub fn is_in_leaf_module(node: Node<'_>) -> bool {
    let classes = python_list(note(node, CLASSES_KEY).unwrap_or_default());
    let [.., class, _] = classes[..] else {
        return false;
    };
    let is_basic = class.starts_with("torch.nn.modules.")
        && !["container", "transformer", "Multihead"]
            .iter()
            .any(|word| class.contains(word));
    is_basic || class.ends_with("Norm") || class.ends_with("Activation")
}

/// The innermost frame of the node's traceback that is not PyTorch's own.
pub fn source_line(node: Node<'_>) -> Option<SourceLine<'_>> {
    let frames = note(node, TRACE_KEY)?
        .rsplit("File \"")
        .filter_map(|frame| {
            let (file, rest) = frame.split_once("\", line ")?;
            Some(SourceLine {
                file,
                number: rest.split([',', '\n']).next()?,
                code: rest.lines().nth(1).unwrap_or_default().trim(),
            })
        });
    let mut frames = frames.peekable();
    let innermost = frames.peek().copied();
    frames.find(|line| !is_of_torch(line.file)).or(innermost)
}
