//! The options of `save` that are edits. They are made in the order in which they are given.

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::lookup;
use crate::ir::Model;
use crate::rewrite::edit::{Edit, Editor};

const OPTIONS: [(&str, &[&str], &str); 6] = [
    (
        "set-op",
        &["NODE", "OP"],
        "Make a node another operator, such as Gelu or com.microsoft.Gelu",
    ),
    (
        "set-input",
        &["NODE", "PORT", "VALUE"],
        "Make a node read VALUE at PORT, a position or a name; \"\" skips it",
    ),
    ("rename", &["VALUE", "NAME"], "Rename a value everywhere"),
    (
        "set-attr",
        &["NODE", "NAME", "TEXT"],
        "Set or add an attribute, as in 1, 0.5, linear or [0,2,1]",
    ),
    ("remove-attr", &["NODE", "NAME"], "Remove an attribute"),
    (
        "set-const",
        &["VALUE", "TEXT"],
        "Replace the elements of an initializer or a Constant, as in [0,0,12,32]",
    ),
];

pub struct EditArgs(pub Vec<(&'static str, Vec<String>)>);

impl Args for EditArgs {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.map(|(name, values, help)| {
            let option = Arg::new(name)
                .long(name)
                .value_names(values)
                .help(help)
                .help_heading("Edits, made in order");
            option.action(ArgAction::Append).allow_hyphen_values(true)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for EditArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut edits = Vec::new();
        for (name, values, _) in OPTIONS {
            let positions = matches
                .indices_of(name)
                .into_iter()
                .flatten()
                .step_by(values.len());
            let given = matches
                .get_occurrences::<String>(name)
                .into_iter()
                .flatten();
            edits.extend(positions.zip(given.map(|values| (name, values.cloned().collect()))));
        }
        edits.sort_by_key(|&(position, _)| position);
        Ok(Self(edits.into_iter().map(|(_, edit)| edit).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|edits| *self = edits)
    }
}

/// Nodes go by their labels in the file, and values by their names after the edits so far.
pub fn resolve(model: &Model, editor: &Editor, option: &str, values: &[String]) -> Result<Edit> {
    let node = || lookup::node(model, &values[0]).map(|node| node.id());
    let value = || {
        lookup::value(model.main_graph(), &values[0], |value| {
            editor.name_of(value)
        })
    };
    let named = || value().map(|value| (value.graph().id(), editor.name_of(value)));
    Ok(match option {
        "set-op" => Edit::op_type(node()?, &values[1]),
        "set-input" => Edit::input(node()?, &values[1], &values[2]),
        "set-attr" => Edit::attribute(node()?, &values[1], &values[2]),
        "remove-attr" => Edit::remove_attribute(node()?, &values[1]),
        "rename" => named().map(|(graph, name)| Edit::rename(graph, name, &values[1]))?,
        _ => named().map(|(graph, name)| Edit::constant(graph, name, &values[1]))?,
    })
}
