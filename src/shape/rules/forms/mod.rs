//! Checks the constraints that an operator puts on its inputs, where no result depends on them.
//!
//! The rules are in the text files of this folder. A section starts with the operators that it is
//! for, and an operator may have several. Each indented line is one of these:
//!
//! | Line | Says |
//! |---|---|
//! | `W is [filters, _, 2 * half]` | The input's shape, if it is given. A new name takes the size that it meets |
//! | `a, b are [] \| [1]` | Each has one of these shapes |
//! | `X is [batch?, ..rest]` | `batch` or 1; then any further axes, the same wherever `rest` occurs |
//! | `let head = hidden / num_heads` | A name for a size |
//! | `hidden % num_heads == 0` | A condition. `-- text` after it words the message |
//! | `if has(past): ...` | The rest of the line, or the lines below it, hold only then |
//! | `cpu ...` | It is a limit of onnxruntime's CPU kernel, and the node may be valid elsewhere |
//!
//! An expression has numbers, `"words"`, `opset`, attributes, names of sizes, `X[-1]` for an
//! input's size or a list's item, `+ - * / %`, comparisons, `in {1, 2}`, `and`, `or`, `not`, and
//! the other names in `syntax`. What is not known breaks no rule.
//!
//! `scripts/check_forms.py` tries the rules on onnxruntime.

mod check;
mod evaluate;
mod parse;
mod syntax;
mod wording;

use std::sync::{LazyLock, OnceLock};

use hashbrown::HashMap;

pub use self::check::check;
pub use self::syntax::Constraints;
use crate::ops::{MICROSOFT, ML, STANDARD};

const TABLES: [(&str, &str); 4] = [
    (STANDARD, include_str!("standard.txt")),
    (ML, include_str!("ml.txt")),
    (MICROSOFT, include_str!("attention.txt")),
    (MICROSOFT, include_str!("microsoft.txt")),
];

/// An operator's lines. They are parsed when a model first has it.
#[derive(Default)]
struct Entry {
    lines: Vec<&'static str>,
    form: OnceLock<Option<Constraints>>,
}

/// The operators' lines, by domain and then by name.
static ENTRIES: LazyLock<HashMap<&str, HashMap<&str, Entry>>> = LazyLock::new(|| {
    let mut domains = HashMap::<_, HashMap<_, Entry>>::new();
    for (domain, table) in TABLES {
        let entries = domains.entry(domain).or_default();
        let mut operators = "";
        for line in table.lines() {
            if line.trim().is_empty() || line.trim().starts_with('#') {
                continue;
            }
            if !line.starts_with(' ') {
                operators = line;
                continue;
            }
            for name in operators.split(' ') {
                entries.entry(name).or_default().lines.push(line);
            }
        }
    }
    domains
});

pub fn find(domain: &str, op_type: &str) -> Option<&'static Constraints> {
    let entry = ENTRIES.get(domain)?.get(op_type)?;
    let parse = || parse::form(domain, op_type, &entry.lines).ok();
    entry.form.get_or_init(parse).as_ref()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{ENTRIES, MICROSOFT, parse};
    use crate::ops::{kernels, signature};

    const NEED_NO_RULE: [(&str, &str); 2] = [
        (
            "QLinearWhere",
            "its shape rule checks the tensors, and its kernel takes scales of any shape",
        ),
        (
            "Gelu MurmurHash3 QuickGelu SampleOp",
            "it takes one input of any shape, and any value of its attributes",
        ),
    ];

    #[test]
    fn every_line_parses_and_names_what_its_operator_has() {
        for (domain, entries) in ENTRIES.iter() {
            for (name, entry) in entries {
                assert!(signature::find(domain, name, None).is_some(), "{name}");
                if let Err(cause) = parse::form(domain, name, &entry.lines) {
                    panic!("{name}: {cause}");
                }
            }
        }
    }

    #[test]
    fn every_microsoft_operator_with_a_cpu_kernel_has_rules_or_a_reason_for_none() {
        let without_rules: BTreeSet<_> = signature::operators()
            .filter(|&(domain, name)| domain == MICROSOFT && !kernels::of(domain, name).is_empty())
            .filter(|(_, name)| !ENTRIES[MICROSOFT].contains_key(name))
            .map(|(_, name)| name)
            .collect();
        let excused = NEED_NO_RULE.iter().flat_map(|(names, _)| names.split(' '));
        assert_eq!(without_rules, excused.collect());
    }
}
