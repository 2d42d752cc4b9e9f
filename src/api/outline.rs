//! A model's outline: its scopes, its repeats and the edges between them.

use std::io::{self, Write};

use crate::base::text::{pad, width};
use crate::inspect::caption::{
    Aliases, Calls, Captions, Columns, OutlineRow, Phrase, Typing, read_scalars,
};
use crate::inspect::outline::{Depth, Folds, Grouping, Gutters, Outline, Place, Section};
use crate::inspect::structure::Structure;
use crate::inspect::{overview, parameters};
use crate::loader::LoadedModel;

/// Without a depth, as much is opened as fits in this many lines.
const LINES: usize = 48;
const MAX_COLUMNS: usize = 140;
/// The columns are fitted to this many rows at a time, so that no more need be held.
const PAGE: usize = 5000;

/// How much of the outline to open. By default it is what fits on a page.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OutlineOptions {
    /// How many levels of scopes to list.
    pub depth: Option<usize>,
    /// Also lists constants, shape arithmetic and every repeat.
    pub all: bool,
}

impl LoadedModel {
    /// Writes the outline that `onnxtui tree` prints.
    ///
    /// ```
    /// let model = onnxtui::Loader::new().load_path("assets/encoder.onnx")?;
    /// let mut text = Vec::new();
    /// model.write_outline(&mut text, &onnxtui::OutlineOptions::default())?;
    /// assert!(String::from_utf8_lossy(&text).contains("Transformer, 4 layers"));
    /// # Ok::<(), onnxtui::Error>(())
    /// ```
    pub fn write_outline(&self, out: &mut dyn Write, options: &OutlineOptions) -> io::Result<()> {
        let outlined = Outlined::new(self);
        write_rows(out, &outlined, &options.folds(&outlined.outline))
    }
}

impl OutlineOptions {
    fn folds(&self, outline: &Outline) -> Folds {
        let mut folds = Folds::first_view(outline, LINES);
        for section in [Section::Inputs, Section::Outputs]
            .into_iter()
            .filter_map(|section| outline.section(section))
        {
            folds.open(section);
        }
        if self.depth.is_some() || self.all {
            let depth = Depth {
                levels: self.depth.unwrap_or(usize::MAX),
                repeats: self.all,
                ..Depth::ALL
            };
            for root in [Section::Nodes, Section::Functions]
                .into_iter()
                .filter_map(|section| outline.section(section))
            {
                folds.open_to_depth(outline, root, depth);
            }
        }
        folds.show_plumbing(self.all);
        folds
    }
}

fn write_rows(out: &mut dyn Write, outlined: &Outlined<'_>, folds: &Folds) -> io::Result<()> {
    let captions = outlined.captions();
    let Captions { model, outline, .. } = captions;

    let headline = overview::describe(model, &outline.structure, model.shapes());
    let is_listed =
        |&item: &usize| !matches!(outline.place(item), Place::Section(Section::Metadata, _));
    let items: Vec<_> = folds.rows(outline).filter(is_listed).collect();
    for page in items.chunks(PAGE) {
        let mut gutters = Gutters::new(outline, model);
        let mut rows: Vec<_> = page
            .iter()
            .map(|&item| OutlineRow::of(item, captions, folds, &mut gutters, 0))
            .collect();
        if let Ok(main) = page.binary_search(&outline.main()) {
            rows[main].announce(&headline, MAX_COLUMNS);
        }
        let columns = Columns::fitting(&rows, MAX_COLUMNS);
        let results = rows
            .iter()
            .map(|row| width(&row.result))
            .max()
            .unwrap_or(0)
            .min(MAX_COLUMNS / 2);
        for (row, &item) in rows.iter().zip(page) {
            let mut line = format!(
                "{}{}{}",
                row.margin,
                Phrase::text_of(&row.middle(columns)),
                row.result
            );

            if let Some(parameters) =
                parameters::brief(outline.weights_within(item, model).parameters)
            {
                line = format!("{}{:>7}", pad(&line, columns.result + results), parameters);
            }
            writeln!(out, "{}", line.trim_end())?;
        }
    }
    for line in outlined.legend(MAX_COLUMNS) {
        writeln!(out, "{line}")?;
    }
    if outline.structure.scopes.are_inferred() {
        writeln!(
            out,
            "\nThe file names no modules, so the scopes are inferred from the graph."
        )?;
    }
    Ok(())
}

/// An outline, with all that its captions need.
pub(super) struct Outlined<'m> {
    model: &'m LoadedModel,
    outline: Outline,
    aliases: Aliases,
    calls: Calls,
}

impl<'m> Outlined<'m> {
    pub fn new(model: &'m LoadedModel) -> Self {
        let structure = Structure::of(model);
        read_scalars(model, &structure.plumbing);
        structure.idioms(model);
        let mut calls = Calls::default();
        calls.complete(model.shapes());
        Self {
            model,
            outline: Outline::new(model, structure.into(), Grouping::ByScope),
            aliases: Aliases::of(model.axes()),
            calls,
        }
    }

    pub fn captions(&self) -> Captions<'_> {
        Captions {
            model: self.model,
            outline: &self.outline,
            aliases: &self.aliases,
            typing: Typing {
                substitution: None,
                found: None,
                shapes: Some(self.model.shapes()),
                calls: &self.calls,
            },
        }
    }

    /// Lines that explain the aliases of the axes that are still free.
    pub fn legend(&self, columns: usize) -> Vec<String> {
        match self
            .aliases
            .legend(|name| !self.model.overrides().axes.contains_key(name))
            .as_str()
        {
            "" => Vec::new(),
            legend => crate::base::text::wrap(&format!("\n{legend}"), columns),
        }
    }
}
