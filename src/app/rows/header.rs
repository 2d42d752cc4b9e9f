//! Tells a title and a header from the rows, and finds the inputs in a header.

use hashbrown::{HashMap, HashSet};

use super::records::Record;
use crate::base::error::{Error, Result};
use crate::base::text::{join, some_of};
use crate::trees::predict::Column;
use crate::trees::predict::number::{self, Decimal};

fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// Ever looser ways to compare names. Converters write `_` for whatever cannot be in an identifier,
/// and people add units or run words together.
const SPELLINGS: [fn(&str) -> String; 3] = [
    str::to_owned,
    |name| join(words(name), "_"),
    |name| words(name.split_once('(').map_or(name, |(name, _unit)| name)).collect(),
];

/// For each column, the cell of `record` that names it.
pub fn named_cells(record: &Record, columns: &[Column]) -> Result<Vec<Option<usize>>> {
    let mut named = vec![None; columns.len()];
    let mut taken = vec![false; record.len()];
    for (looseness, spell) in SPELLINGS.into_iter().enumerate() {
        let mut cells = HashMap::<_, Vec<_>>::new();
        for at in (0..record.len()).filter(|&at| !taken[at]) {
            cells.entry(spell(&record.label(at))).or_default().push(at);
        }
        cells.remove("");
        // `X[1]` is a position, and a header's `x1` may well count from one.
        let is_position = |column: &Column| looseness == 2 && column.name().ends_with(']');
        let open = columns
            .iter()
            .zip(&mut named)
            .filter(|(column, cell)| cell.is_none() && !is_position(column));
        for (column, cell) in open {
            match cells.remove(&spell(column.name())).as_deref() {
                Some(&[at]) => {
                    *cell = Some(at);
                    taken[at] = true;
                }
                Some(&[first, second, ..]) => {
                    return Err(Error::input(format!(
                        "line {}: columns {} and {} both name the input {}",
                        record.line,
                        first + 1,
                        second + 1,
                        column.name()
                    )));
                }
                _ => {}
            }
        }
    }
    Ok(named)
}

/// The number of leading cells that are pandas' unnamed index.
pub fn index_cells(header: &Record) -> usize {
    (0..header.filled_len())
        .take_while(|&at| header.label(at).is_empty() || header.label(at).starts_with("Unnamed: "))
        .count()
}

/// A header that names only some inputs is fine by position, unless it names one in another's
/// place.
pub fn check_positions(header: &Record, columns: &[Column], skipped: usize) -> Result<()> {
    let named = named_cells(header, columns)?;
    let misplaced = named
        .iter()
        .enumerate()
        .any(|(column, cell)| cell.is_some_and(|cell| cell != column + skipped));
    if misplaced
        || named.iter().any(Option::is_some) && header.filled_len() != columns.len() + skipped
    {
        let missing = columns
            .iter()
            .zip(&named)
            .filter(|(_, cell)| cell.is_none())
            .map(|(column, _)| column.name());
        return Err(Error::input(format!(
            "line {}: the header has no column for {}",
            header.line,
            some_of(missing)
        )));
    }
    Ok(())
}

/// Whether a cell is a word, which a spreadsheet's errors, such as `#DIV/0!`, are not.
fn is_word(text: &str) -> bool {
    let is_error = text.starts_with('#') && text.ends_with(['!', '?']) || text.starts_with("Err:");
    !is_error
        && text.contains(char::is_alphabetic)
        && number::parse(text, Decimal::Point).is_err()
        && !text
            .trim_start_matches(['-', '+', '.', '$', '€'])
            .starts_with(|c: char| c.is_ascii_digit())
}

/// Whether the record has words where the model takes numbers, and nothing that only a row would
/// have.
pub fn looks_like_header(record: &Record, columns: &[Column]) -> bool {
    let skipped = index_cells(record);
    let cells = || {
        columns
            .iter()
            .enumerate()
            .map(|(at, column)| (column, record.label(at + skipped)))
    };
    let is_value = |(column, text): (&Column, String)| {
        if column.is_text() {
            column.knows(&text)
        } else {
            !text.is_empty()
                && number::parse(&text, Decimal::Point).is_ok_and(|value| !value.is_nan())
        }
    };
    !cells().any(is_value) && cells().any(|(column, text)| !column.is_text() && is_word(&text))
}

/// Says which of the lines above the rows could have been a row. The last is the header, if
/// `has_header`.
pub fn note_ambiguous_lines(
    above: &[Record],
    has_header: bool,
    columns: &[Column],
    notes: &mut Vec<String>,
) {
    let (titles, header) = above.split_at(above.len() - usize::from(has_header));
    let is_wide = |title: &&Record| {
        title.len() >= columns.len() && !title.is_blank() && !title.label(0).starts_with("sep=")
    };
    if let Some(title) = titles.iter().find(is_wide) {
        notes.push(format!(
            "line {}: this is taken for a title, and skipped",
            title.line
        ));
    }
    if let [header] = header {
        let names = (index_cells(header)..header.len()).map(|at| header.label(at));
        let distinct: HashSet<_> = names
            .filter(|name| is_word(name) || name.parse::<u32>().is_ok())
            .collect();
        if distinct.len() < columns.len().max(2) {
            notes.push(format!(
                "line {}: this is taken for a header; see --no-header",
                header.line
            ));
        }
    }
}

/// pandas names the columns of a plain array 0, 1, 2.
fn counts_up(record: &Record, columns: usize) -> bool {
    let skipped = index_cells(record);
    record.filled_len() == skipped + columns
        && (0..columns).all(|at| record.label(skipped + at) == at.to_string())
}

/// The number of leading records that are no rows, and whether the last of them is a header. No
/// header names the inputs.
pub fn preamble(
    records: &[Record],
    columns: &[Column],
    hint: Option<bool>,
    notes: &mut Vec<String>,
) -> Result<(usize, bool)> {
    let is_title = |record: &Record| {
        let short = record.filled_len() < columns.len()
            && record.filled_len() <= 2
            && is_word(&record.label(0))
            && !columns[0].knows(&record.label(0));
        record.is_blank() && (columns.len() > 1 || record.len() > 1)
            || record.label(0).starts_with("sep=")
            || short && (record.len() < columns.len() || !columns[0].is_text())
    };
    let titles = records.iter().take_while(|record| is_title(record)).count();
    let header_like = records
        .iter()
        .take_while(|record| is_title(record) || looks_like_header(record, columns))
        .count();
    // Whatever follows a header of full width is a row, however odd. A lone column's title looks
    // just like its header.
    let full = records[..header_like].iter().position(|record| {
        !is_title(record) && record.filled_len() >= columns.len() && columns.len() > 1
    });
    let header = full.or_else(|| {
        records[..header_like.min(titles + 2)]
            .iter()
            .rposition(|record| !is_title(record))
    });
    if titles == records.len() {
        return Ok((0, false));
    }
    if hint == Some(false) {
        return Ok((titles, false));
    }
    let first = &records[titles];
    let ambiguous = |why: &str| {
        Err(Error::input(format!(
            "line {}: this may be a header or a row, since {why}; say which with --header or \
             --no-header",
            first.line
        )))
    };
    match header {
        Some(header) => Ok((header + 1, true)),
        None if hint == Some(true) || counts_up(first, columns.len()) && index_cells(first) > 0 => {
            Ok((titles + 1, true))
        }
        None if counts_up(first, columns.len()) && records.len() > titles + 1 => {
            let has_fraction =
                |record: &Record| (0..record.len()).any(|at| record.label(at).contains(['.', ',']));
            if records[titles + 1..].iter().all(has_fraction) {
                notes.push(format!(
                    "line {}: the column numbers are read as a header; see --no-header",
                    first.line
                ));
                return Ok((titles + 1, true));
            }
            if columns.len() > 2 {
                ambiguous("it counts 0, 1, 2")
            } else {
                Ok((titles, false))
            }
        }
        None if columns
            .iter()
            .enumerate()
            .all(|(at, column)| column.is_text() && !column.knows(&first.label(at))) =>
        {
            ambiguous("it holds neither the inputs' names nor a known category")
        }
        // With nothing above them, empty cells are a row like any other.
        None => Ok((
            if records[..titles].iter().all(Record::is_blank) {
                0
            } else {
                titles
            },
            false,
        )),
    }
}
