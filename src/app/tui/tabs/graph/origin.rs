//! Where a node or a scope came from: its module, its line of source, and what it repeats.

use crate::base::text::{counted, grouped, join};
use crate::inspect::caption::{Captions, Phrase, Tone};
use crate::inspect::outline::Place;
use crate::inspect::structure::source_line;
use crate::ir::Node;

/// One phrase for each line.
pub fn of(item: usize, captions: Captions<'_>) -> Vec<Phrase> {
    match captions.outline.place(item) {
        Place::Node(id) => of_node(captions.model.node(id), captions),
        place if place.is_block() => of_scope(item, captions),
        _ => Vec::new(),
    }
}

fn of_node(node: Node<'_>, captions: Captions<'_>) -> Vec<Phrase> {
    let structure = &captions.outline.structure;
    let scopes = &structure.scopes;
    let home = scopes.home(node.id());
    let mut lines = Vec::new();
    // A name such as `/encoder/Add` has said where it is.
    let path = Some(join(scopes.path(home), "/"))
        .filter(|path| !path.is_empty() && structure.own_name(node) == node.label());
    let module = [scopes[home].class.as_deref(), path.as_deref()];
    if module.iter().any(Option::is_some) {
        let module = join(module.into_iter().flatten(), " ");
        lines.push(Phrase::new(format!("in {module}"), Tone::Plain));
    }
    if let Some(source) = source_line(node) {
        let text = format!("{}  {}", source.place(), source.code);
        lines.push(Phrase::new(text, Tone::Accent));
    }
    if structure.plumbing.hides(node.id()) {
        lines.push(Phrase::faint("plumbing: it reads no data"));
    }
    lines
}

fn of_scope(item: usize, captions: Captions<'_>) -> Vec<Phrase> {
    let outline = captions.outline;
    let scopes = &outline.structure.scopes;
    let entry = &outline.items[item];
    let mut facts = Vec::from_iter(captions.class(item).map(String::from));
    facts.push(counted(entry.shown_nodes as usize, "node"));
    let innermost = outline.innermost_scope(item).into_iter();
    let own = innermost.flat_map(|scope| scopes.ancestry(scope));
    let around = outline.parent(item).map_or(0, |at| outline.scope_depth(at));
    let outermost = own.take_while(|&scope| scopes[scope].depth > around).last();
    let same_as = outermost.and_then(|scope| scopes[scope].same_as);
    if outermost.is_some_and(|scope| scopes[scope].basis.is_inferred()) {
        facts.push("inferred from the graph".into());
    }
    match (entry.place, same_as) {
        (Place::Repeats(repeats), _) => {
            facts.push(format!("{} of the same structure", grouped(repeats.count)))
        }
        (_, Some(first)) => facts.push(format!("the same structure as {}", scopes[first].name)),
        _ if entry.differs => facts.push("unlike its numbered siblings".into()),
        _ => {}
    }
    vec![Phrase::new(join(facts, ", "), Tone::Plain)]
}
