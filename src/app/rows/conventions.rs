//! Brings the headers that numpy and R write into the usual form.

use hashbrown::HashSet;

use super::header::{looks_like_header, named_cells};
use super::records::{Record, Records};
use crate::trees::predict::Column;
use crate::trees::predict::number::{self, Decimal};

fn is_number(text: &str) -> bool {
    number::parse(text, Decimal::Point).is_ok()
}

/// Makes one of the comments the header, unless the file has one of its own.
pub fn adopt_comment(records: &mut Records<'_>, columns: &[Column]) {
    let names_inputs = |record: &Record| {
        named_cells(record, columns).is_ok_and(|cells| cells.iter().any(Option::is_some))
    };
    let first = records.ahead.front();
    if records.comments.is_empty()
        || first.is_some_and(|first| names_inputs(first) || looks_like_header(first, columns))
    {
        return;
    }
    let fits = |comment: &Record| first.is_none_or(|first| first.len() == comment.len());
    let comments = &records.comments;
    let named = comments
        .iter()
        .rposition(|comment| fits(comment) && names_inputs(comment));
    let header_like = || {
        comments
            .iter()
            .rposition(|comment| fits(comment) && looks_like_header(comment, columns))
    };
    if let Some(at) = named.or_else(header_like) {
        let header = records.comments.remove(at);
        records.ahead.push_front(header);
    }
}

pub fn note_comments(records: &Records<'_>, notes: &mut Vec<String>) {
    let is_like_row = |comment: &&Record| !comment.is_blank() && is_number(&comment.label(0));
    if let Some(comment) = records.comments.iter().find(is_like_row) {
        notes.push(format!(
            "line {}: a line that starts with # is skipped",
            comment.line
        ));
    }
}

/// R starts each row with its name, and gives that column no header.
pub fn allow_for_row_names(records: &mut Records<'_>, notes: &mut Vec<String>) {
    let [header, rows @ ..] = records.ahead.make_contiguous() else {
        return;
    };
    let width = header.len() + 1;
    let is_shifted = !(0..header.len()).any(|at| is_number(&header.label(at)))
        && rows.iter().all(|row| row.len() == width)
        && rows.iter().any(|row| row.filled_len() == width);
    if !is_shifted {
        return;
    }
    let names: Vec<_> = rows.iter().map(|row| row.label(0)).collect();
    let counts_up = names.len() > 1
        && names
            .iter()
            .zip(1..)
            .all(|(name, place): (_, usize)| *name == place.to_string());
    let are_names =
        records.quotes_first_cell || counts_up || !names.iter().any(|name| is_number(name));
    if are_names && names.iter().collect::<HashSet<_>>().len() == names.len() {
        header.prepend_empty_cell();
        notes.push(format!(
            "line {}: the header is one cell short, so each row's first cell is taken for its name",
            header.line
        ));
    }
}
