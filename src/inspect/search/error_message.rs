//! Picks out of a runtime's error message what it says about the node at fault.

const MAX_CANDIDATES: usize = 24;

/// What comes before a name, and what ends it.
#[rustfmt::skip]
const NAMES: &[(&str, &str)] = &[
    // onnxruntime
    ("Name:'", "' "), ("Name:'", "'"), ("Node (", ") "), ("node (", ")"), ("with name '", "'"),
    ("In Node, (\"", "\""), ("same node name (", ")"),
    // onnx
    ("node name: ", ")"), ("Name: ", " OpType"), ("name: ", " OpType"),
    // TensorRT
    ("ForeignNode[", "..."), ("ForeignNode[", "]"), ("Invalid Node - ", " "), (" -> \"", "\""),
    ("implementation for node ", " "), ("In node with name: ", " "), ("with name: ", " "),
    // OpenCV
    ("onnx_node!", ")"), ("onnx_node!", " "), ("]:(", ")"),
    ("node '", "'"), ("Node:", " "), ("node ", " "),
];

/// The markers around names of values, which count for less than an operator that is named too.
const VALUES: &[(&str, &str)] = &[
    ("input parameter (", ")"),
    ("output arg (", ")"),
    ("input: ", " "),
    ("output ", " "),
];

/// The markers around operators.
#[rustfmt::skip]
const OPERATORS: &[(&str, &str)] = &[
    ("while running ", " node"), (" Op (", ")"), ("of operator (", ")"), ("Optype (", ")"),
    ("implementation for ", "("), ("Fatal error: ", "("), ("In Node, (\"\", ", ","),
    ("(op_type:", ")"), ("(op_type:", ","), ("OpType: ", " "), ("No Op registered for ", " "),
    ("importer registered for op: ", " "), ("outputs: [", "]"), ("Unimplemented(", ")"),
];

/// TensorRT counts the nodes of the main graph from 0.
const POSITIONS: &[(&str, &str)] = &[("parsing node number ", " "), ("In node ", " ")];

pub struct Name<'t> {
    pub text: &'t str,
    /// The runtime may have appended to it.
    pub may_be_longer: bool,
}

/// What a message says about the node at fault. Each list has the likeliest first.
#[derive(Default)]
pub struct Mentions<'t> {
    pub nodes: Vec<Name<'t>>,
    pub positions: Vec<usize>,
    pub operators: Vec<&'t str>,
    pub values: Vec<Name<'t>>,
}

/// Undoes the escapes that a message gets on its way through a panic or a log.
pub fn unescaped(text: &str) -> String {
    let plain = text
        .replace("\\\\", "\\")
        .replace("\\\"", "\"")
        .replace("\\'", "'");
    plain.replace("\\n", " ").replace(['\n', '\r'], " ")
}

fn marked<'t>(text: &'t str, before: &'static str, after: &'static str) -> Vec<&'t str> {
    let inner = |(at, _): (usize, _)| text[at + before.len()..].split(after).next();
    let found = text
        .match_indices(before)
        .take(MAX_CANDIDATES)
        .filter_map(inner);
    found.filter(|inner| !inner.is_empty()).collect()
}

fn names<'t>(text: &'t str, markers: &'static [(&str, &str)]) -> impl Iterator<Item = Name<'t>> {
    markers.iter().flat_map(move |&(before, after)| {
        let mut found = marked(text, before, after);
        // An error inside a subgraph names the outer node first, but onnx lists the cause first.
        if before != "node name: " {
            found.reverse();
        }
        let is_clear = after != " " || before.len() > "output ".len();
        found.into_iter().flat_map(move |name| {
            let bare = name.strip_prefix("fused ");
            [Some(name), bare]
                .into_iter()
                .flatten()
                .map(move |text| Name {
                    text,
                    may_be_longer: is_clear || text.contains('/'),
                })
        })
    })
}

/// Names in quotes and paths, which no marker announces.
fn loose_names(text: &str) -> impl Iterator<Item = Name<'_>> {
    let quoted = ['\'', '"']
        .into_iter()
        .flat_map(|quote| text.split(quote).skip(1).step_by(2));
    let paths = text
        .split(|c: char| c.is_whitespace() || "'\"(),[]{}".contains(c))
        .filter(|word| word.starts_with('/'));
    let named = quoted.chain(paths).filter(|name| !name.is_empty());
    named.map(|text| Name {
        text,
        may_be_longer: text.contains(['/', '.']),
    })
}

/// tract writes `#9 "name" Op`, with numbers of its own.
fn numbered_names(text: &str) -> impl Iterator<Item = Name<'_>> {
    text.rsplit('#').filter_map(|rest| {
        let quoted = rest
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .trim_start_matches([' ', '\\']);
        let text = quoted.strip_prefix('"')?.split(['"', '\\']).next()?;
        Some(Name {
            text,
            may_be_longer: true,
        })
    })
}

pub fn mentions(text: &str) -> Mentions<'_> {
    let is_long = text.split_whitespace().nth(3).is_some();
    if !is_long
        && !["Name:'", "ForeignNode[", "onnx_node!"]
            .iter()
            .any(|mark| text.contains(mark))
    {
        return Mentions::default();
    }
    let each = |markers: &'static [(&str, &str)]| {
        markers
            .iter()
            .flat_map(|&(before, after)| marked(text, before, after))
    };
    let has_filter = text
        .split_whitespace()
        .any(|word| word.starts_with("op:") && word.len() > 3);
    let is_message = text.contains([':', '(', '[']) && !has_filter;
    let loose = is_message.then(|| loose_names(text)).into_iter().flatten();
    Mentions {
        nodes: numbered_names(text)
            .chain(names(text, NAMES))
            .take(MAX_CANDIDATES)
            .collect(),
        positions: each(POSITIONS)
            .filter_map(|digits| digits.parse().ok())
            .collect(),
        operators: each(OPERATORS)
            .filter_map(|operator| operator.rsplit([':', '.']).next())
            .collect(),
        values: names(text, VALUES)
            .chain(loose)
            .take(MAX_CANDIDATES)
            .collect(),
    }
}
