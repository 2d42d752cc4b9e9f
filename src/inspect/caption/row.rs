//! Sets the rows of the outline in columns: the name, what it is, and its type.

use super::{Captions, Phrase, Tone};
use crate::base::text::{as_many_as_fit, clip_start, join, printable, width};
use crate::inspect::outline::{Folds, Gutters};

const GAP: usize = 2;

pub struct OutlineRow {
    /// The gutters, and the fold mark.
    pub margin: String,
    pub lead: Vec<Phrase>,
    pub kind: Vec<Phrase>,
    /// The sources of the item that no lane of the gutter shows.
    pub sources: String,
    pub result: String,
}

impl OutlineRow {
    /// The gutters of the outermost `skipped` ancestors are left out.
    pub fn of(
        item: usize,
        captions: Captions<'_>,
        folds: &Folds,
        gutters: &mut Gutters<'_>,
        skipped: usize,
    ) -> Self {
        let outline = captions.outline;
        let is_open = folds.is_open(item);
        let mut margin: String = gutters.before(item).into_iter().skip(skipped).collect();
        margin += match (outline.has_children(item), is_open) {
            (false, _) => "  ",
            (true, false) => "▸ ",
            (true, true) => "▾ ",
        };
        let mut caption = captions.of(item);
        if is_open {
            caption.kind.retain(|phrase| phrase.tone != Tone::Summary);
        } else {
            caption.kind.extend(captions.members(item));
        }
        // The children of an open scope name the model's inputs themselves.
        let is_left_to_children = |&source: &usize| {
            is_open && outline.place(item).is_block() && outline.place(source).last_node().is_none()
        };
        let sources = gutters
            .named_sources(item)
            .into_iter()
            .filter(|source| !is_left_to_children(source));
        Self {
            margin,
            lead: caption.lead,
            kind: caption.kind,
            sources: join(
                sources.map(|source| outline.mention(source, captions.model)),
                ", ",
            ),
            result: printable(&captions.result(item, is_open)).into(),
        }
    }

    /// Adds as many whole facts as fit in `columns`.
    pub fn announce(&mut self, facts: &[String], columns: usize) {
        let room = columns.saturating_sub(self.lead_end() + GAP);
        self.kind.extend(
            (!facts.is_empty()).then(|| Phrase::new(as_many_as_fit(facts, room), Tone::Accent)),
        );
    }

    fn lead_end(&self) -> usize {
        width(&self.margin) + Phrase::width_of(&self.lead)
    }

    /// The sources matter more than a node's own name, where only one fits in `columns`.
    fn remarks(&self, columns: usize) -> Vec<Phrase> {
        let mut remarks = self.kind.clone();
        if self.sources.is_empty() {
            return remarks;
        }
        let sources = Phrase::faint(format!("‹ {}", self.sources));
        if Phrase::width_of(&remarks) + GAP + width(&sources.text) > columns {
            remarks.retain(|phrase| phrase.tone != Tone::Faint);
        }
        remarks.extend((!remarks.is_empty()).then(|| Phrase::blank(GAP)));
        remarks.push(sources);
        remarks
    }

    /// All but the margin and the result, filled up to the column of the results.
    pub fn middle(&self, columns: Columns) -> Vec<Phrase> {
        let start = width(&self.margin);
        let end = if self.result.is_empty() {
            columns.end
        } else {
            columns.result.saturating_sub(1)
        };
        let room = end.saturating_sub(start);
        let mut phrases = self.lead.clone();
        // The end of a path says more than its start.
        if let [name]
        | [
            name,
            Phrase {
                tone: Tone::Faint | Tone::Accent,
                ..
            },
        ] = &mut phrases[..]
        {
            let others = Phrase::width_of(&self.lead[1..]);
            name.text = clip_start(&name.text, room.saturating_sub(others).max(room / 2));
        }
        phrases = Phrase::fitted(&phrases, room);

        let earliest = start + Phrase::width_of(&phrases) + GAP;
        let remarks = self.remarks(end.saturating_sub(earliest));
        // A remark that would be cut moves left instead.
        let at = columns
            .kind
            .min(end.saturating_sub(Phrase::width_of(&remarks)))
            .max(earliest);
        if !remarks.is_empty() && at + 2 * GAP < end {
            phrases.push(Phrase::blank(at + GAP - earliest));
            phrases.extend(Phrase::fitted(&remarks, end - at));
        }
        if !self.result.is_empty() {
            phrases.push(Phrase::blank(
                columns
                    .result
                    .saturating_sub(start + Phrase::width_of(&phrases)),
            ));
        }
        phrases
    }
}

/// Where the parts of the rows start.
#[derive(Clone, Copy)]
pub struct Columns {
    kind: usize,
    pub result: usize,
    pub end: usize,
}

impl Columns {
    /// The results get what they need, as long as the names keep what they need or over half the room.
    pub fn fitting(rows: &[OutlineRow], room: usize) -> Self {
        let typed = || rows.iter().filter(|row| !row.result.is_empty());
        let leads = typed().map(OutlineRow::lead_end).max().unwrap_or(0) + 1;
        // A type that is short of room loses the blanks in its shape.
        let tight = |result: &str| {
            width(result)
                - result
                    .split_once('[')
                    .map_or(0, |(_, shape)| shape.matches(' ').count())
        };
        let results = typed().map(|row| tight(&row.result)).max().unwrap_or(0);
        let latest = room
            .saturating_sub(results)
            .max(leads.max(room / 2).min(room * 3 / 5));

        let remarked = rows
            .iter()
            .filter(|row| !row.kind.is_empty() || !row.sources.is_empty());
        let kind = remarked
            .map(OutlineRow::lead_end)
            .max()
            .map_or(0, |end| end + GAP)
            .min(latest * 2 / 3);
        let needed = |row: &OutlineRow| match Phrase::width_of(&row.remarks(usize::MAX)) {
            0 => row.lead_end(),
            remarks => kind.max(row.lead_end() + GAP) + remarks,
        };
        let result = typed()
            .map(needed)
            .max()
            .map_or(0, |end| end + GAP)
            .min(latest);
        Self {
            kind,
            result,
            end: room,
        }
    }
}
