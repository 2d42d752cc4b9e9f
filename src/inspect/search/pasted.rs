//! Picks names out of a runtime's error message.

const MAX_CANDIDATES: usize = 24;

/// What comes before a name in the messages of onnxruntime and onnx, and what ends the name.
const MARKERS: [(&str, &str); 14] = [
    ("Name:'", "' "),
    ("Name:'", "'"),
    ("Node (", ") "),
    ("node (", ")"),
    ("with name '", "'"),
    ("In Node, (\"", "\""),
    ("node name: ", ")"),
    ("Name: ", " OpType"),
    ("name: ", " OpType"),
    ("Node:", " "),
    ("node '", "'"),
    ("node ", " "),
    ("input: ", " "),
    ("output ", " "),
];

/// The names that `text` may be about, likeliest first, each with whether the runtime may have
/// appended to it.
pub fn named_in(text: &str) -> Vec<(&str, bool)> {
    if text.split_whitespace().nth(3).is_none() && !text.contains("Name:'") {
        return Vec::new();
    }
    // An error inside a subgraph names the outer node first.
    let marked = MARKERS.iter().flat_map(|&(before, after)| {
        let name = move |(at, _): (usize, _)| text[at + before.len()..].split(after).next();
        text.rmatch_indices(before)
            .filter_map(name)
            .map(move |name| (name, after != " " || name.contains('/')))
    });
    let quoted = ['\'', '"']
        .into_iter()
        .flat_map(|quote| text.split(quote).skip(1).step_by(2));
    let paths = text
        .split(|c: char| c.is_whitespace() || "'\"(),".contains(c))
        .filter(|word| word.starts_with('/'));
    let is_message = text.contains([':', '(', '[']) && !text.contains("op:");
    let loose = quoted
        .chain(paths)
        .map(|name| (name, name.contains('/')))
        .filter(|_| is_message);
    marked
        .chain(loose)
        .filter(|(name, _)| !name.is_empty())
        .take(MAX_CANDIDATES)
        .collect()
}
