//! The rules of docs/architecture.md that can be read off the source.

use std::collections::HashSet;

use crate::support::source::{SourceFile, source_files};

/// The children of one module, lowest first. Those on one line are apart by spaces, and may not
/// import each other.
struct Layers {
    parent: &'static [&'static str],
    lines: &'static [&'static str],
}

const LAYERS: &[Layers] = &[
    Layers {
        parent: &[],
        lines: &[
            "base",
            "ops",
            "ir",
            "weights",
            "formats kernels",
            "shape",
            "loader",
            "trees rewrite",
            "inspect",
            "run",
            "engine",
            "api",
            "app",
        ],
    },
    Layers {
        parent: &["trees"],
        lines: &["ensemble", "pipeline", "predict"],
    },
    Layers {
        parent: &["rewrite"],
        lines: &[
            "plan",
            "extract prune rewiring",
            "builder write",
            "retarget simplify",
            "edit precision",
        ],
    },
    Layers {
        parent: &["inspect"],
        lines: &[
            "Progress",
            "parameters dequantise structure",
            "statistics",
            "summary overview",
            "outline search check checkpoint cost",
            "caption diff",
            "drawing",
        ],
    },
    Layers {
        parent: &["app"],
        lines: &[
            "folder keeping shell_words signals",
            "model_file",
            "rows",
            "tui",
            "cli",
            "fuzzing",
        ],
    },
    Layers {
        parent: &["app", "tui"],
        lines: &[
            "options runtime widgets",
            "keys",
            "session",
            "component",
            "panes",
            "tabs overlays",
            "shell",
        ],
    },
    // No tab sees another, and no overlay.
    Layers {
        parent: &["app", "tui", "tabs"],
        lines: &[],
    },
    Layers {
        parent: &["app", "tui", "overlays"],
        lines: &[],
    },
];

impl Layers {
    fn height(&self, child: &str) -> Option<usize> {
        self.lines
            .iter()
            .position(|line| line.split(' ').any(|name| name == child))
    }

    fn child_of<'p>(&self, path: &'p [String]) -> Option<&'p str> {
        let (start, rest) = path.split_at_checked(self.parent.len())?;
        (start == self.parent).then_some(rest.first()?)
    }

    fn allow(&self, from: &[String], to: &[String]) -> bool {
        let Some((from, to)) = self.child_of(from).zip(self.child_of(to)) else {
            return true;
        };
        // A name that is in no layer is one of the parent's own items or re-exports, which lie
        // above all its children.
        from == to
            || self
                .height(from)
                .zip(self.height(to))
                .is_some_and(|(from, to)| from > to)
    }
}

fn upward_imports(file: &SourceFile) -> impl Iterator<Item = String> {
    let is_upward = |to: &Vec<String>| LAYERS.iter().any(|layers| !layers.allow(&file.module, to));
    let imports = file.crate_paths().into_iter().filter(is_upward);
    imports.map(|to| format!("{} uses {}", file.path.display(), to.join("::")))
}

#[test]
fn imports_point_down() {
    let upward: Vec<_> = source_files().iter().flat_map(upward_imports).collect();
    assert!(upward.is_empty(), "{upward:#?}");
}

/// The tables that say what an operator is, or which rule it gets.
const NAMING_OPERATORS: &[&str] = &[
    // Some of Paddle's ports have such names, Shape for one.
    "src/shape/rules/paddle/ports.rs",
    "src/ops/table.rs",
    "src/ops/fused.rs",
    "src/ops/idiom.rs",
    "src/ops/kernels.rs",
    "src/ops/limits/microsoft.rs",
    "src/ops/limits/standard.rs",
    "src/ops/successors.rs",
    "src/shape/rules/mod.rs",
    "src/shape/rules/forms/microsoft.txt",
    "src/shape/rules/runtime/table.rs",
    "src/shape/rules/runtime/variants.rs",
    "src/inspect/cost/macs/mod.rs",
    "src/inspect/cost/macs/runtime.rs",
    "src/kernels/mod.rs",
    "src/rewrite/retarget/batch/table.rs",
    "src/rewrite/retarget/opset/table.rs",
    "src/trees/pipeline/operators.rs",
];

#[test]
fn only_the_tables_name_operators() {
    let table = std::fs::read_to_string("assets/operators.tsv").unwrap();
    let operators: HashSet<_> = table
        .lines()
        .filter_map(|line| line.split('\t').nth(1))
        .collect();
    let mut found = Vec::new();
    for file in source_files() {
        if !NAMING_OPERATORS
            .iter()
            .any(|path| file.path.ends_with(path))
        {
            let names = file
                .strings()
                .into_iter()
                .filter(|text| operators.contains(text.as_str()));
            found.extend(names.map(|name| format!("{} names {name}", file.path.display())));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn the_files_that_the_page_names_exist() {
    let page = std::fs::read_to_string("docs/architecture.md").unwrap();
    let files = source_files();
    let named = page
        .split('`')
        .filter(|text| text.ends_with(".rs") && !text.contains([' ', 'N']));
    for name in named {
        assert!(files.iter().any(|file| file.path.ends_with(name)), "{name}");
    }
}
