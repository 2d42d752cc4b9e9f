//! Splits text into records, and finds the delimiter.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use csv::{ByteRecord, ReaderBuilder, Terminator};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::base::error::{Error, Result};

const MAX_RECORD_BYTES: usize = 16 << 20;
/// The CSV reader keeps eight bytes for each.
const MAX_RECORD_DELIMITERS: usize = 2 << 20;
/// The start of the file that decides the delimiter and the decimal mark: this many lines, or about
/// this many bytes.
const SAMPLE_LINES: usize = 200;
const SAMPLE_BYTES: usize = 4 << 20;
/// From the least likely to occur inside a value to the most.
const DELIMITERS: [u8; 5] = [b'\t', b';', b'|', b',', b' '];

/// A line added after the last, of a byte that no UTF-8 holds. If it turns up inside a cell, a
/// quote was left open.
const END: u8 = 0xff;

pub struct Record {
    pub line: u64,
    fields: ByteRecord,
}

impl Record {
    pub(super) fn blank(line: u64, cells: usize) -> Self {
        Self {
            line,
            fields: std::iter::repeat_n("", cells).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.fields.len()
    }

    pub fn byte_count(&self) -> usize {
        self.fields.as_slice().len() + self.len()
    }

    pub(super) fn is_blank(&self) -> bool {
        self.fields.as_slice().trim_ascii().is_empty()
    }

    /// The number of cells up to the last that is not empty.
    pub(super) fn filled_len(&self) -> usize {
        (0..self.len())
            .rfind(|&at| !self.fields[at].trim_ascii().is_empty())
            .map_or(0, |last| last + 1)
    }

    #[inline]
    pub(super) fn bytes(&self, at: usize) -> &[u8] {
        let bytes = self.fields.get(at).unwrap_or_default();
        bytes.strip_suffix(b"\r").unwrap_or(bytes)
    }

    pub(super) fn cell(&self, at: usize) -> &str {
        // The input has been decoded, so this holds.
        let text = std::str::from_utf8(self.bytes(at)).unwrap_or_default();
        // A quote after a space is no CSV quote, but is meant as one.
        let quoted = text
            .starts_with(' ')
            .then(|| text.trim().strip_prefix('"')?.strip_suffix('"'))
            .flatten();
        quoted.unwrap_or(text)
    }

    pub(super) fn label(&self, at: usize) -> String {
        self.cell(at).trim().to_owned()
    }
}

/// Turns the file's line end into the one that the CSV reader counts lines by.
struct LineEnds<R>(R, u8);

impl<R: Read> Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        for byte in &mut buffer[..count] {
            *byte = if *byte == self.1 { b'\n' } else { *byte }
        }
        Ok(count)
    }
}

/// Ends early once too much has been read for one record.
struct Stream<'r> {
    input: Box<dyn Read + Send + 'r>,
    delimiter: u8,
    bytes: usize,
    delimiters: usize,
}

impl<'r> Stream<'r> {
    fn new(input: impl Read + Send + 'r, delimiter: u8) -> Self {
        Self {
            input: Box::new(input),
            delimiter,
            bytes: 0,
            delimiters: 0,
        }
    }

    fn excess(&self) -> Option<String> {
        if self.bytes > MAX_RECORD_BYTES {
            return Some(format!(
                "a row is longer than {} MiB; is a quote left open?",
                MAX_RECORD_BYTES >> 20
            ));
        }
        (self.delimiters > MAX_RECORD_DELIMITERS).then(|| {
            format!(
                "a row has more than {} cells",
                crate::base::text::grouped(MAX_RECORD_DELIMITERS)
            )
        })
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = if self.excess().is_some() {
            0
        } else {
            self.input.read(buffer)?
        };
        self.bytes += count;
        self.delimiters += memchr::memchr_iter(self.delimiter, &buffer[..count]).count();
        Ok(count)
    }
}

pub struct Records<'r> {
    reader: csv::Reader<Stream<'r>>,
    scratch: ByteRecord,

    pub(super) delimiter: u8,
    /// Records that were read to find the mapping, and are still to be handed out.
    pub(super) ahead: VecDeque<Record>,
}

fn reader<R: Read>(input: R, delimiter: u8, terminator: u8) -> csv::Reader<R> {
    // With one terminator byte, the reader's line count is exact.
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .delimiter(delimiter)
        .terminator(Terminator::Any(terminator))
        .from_reader(input)
}

/// The delimiter that splits the most lines into the same number of cells, and into enough of them.
fn likeliest_delimiter(sample: &[u8], terminator: u8, columns: usize) -> u8 {
    let first_line = sample
        .split(|&byte| byte == terminator)
        .next()
        .unwrap_or_default();
    if let Some(&[delimiter]) = first_line
        .strip_suffix(b"\r")
        .unwrap_or(first_line)
        .strip_prefix(b"sep=")
    {
        return delimiter;
    }
    let merit = |&delimiter: &u8| {
        let mut lines = std::collections::BTreeMap::new();
        for record in reader(Stream::new(sample, delimiter), delimiter, terminator)
            .byte_records()
            .take(SAMPLE_LINES)
            .flatten()
            .filter(|record| !record.as_slice().trim_ascii().is_empty())
        {
            *lines.entry(record.len()).or_insert(0) += 1;
        }
        let (cells, lines) = lines
            .into_iter()
            .max_by_key(|&(cells, lines)| (lines, cells))
            .unwrap_or_default();
        // One column under a header without a comma may hold decimal commas.
        let lone_column = delimiter == b';'
            && columns == 1
            && first_line.first().is_some_and(u8::is_ascii_alphabetic)
            && !first_line.contains(&b',');
        let splits = if delimiter == b' ' {
            cells == columns && cells > 1 && !sample.contains(&b',')
        } else {
            cells > 1 || lone_column
        };
        splits.then_some((
            cells >= columns,
            lines,
            if cells < columns { cells } else { 0 },
        ))
    };
    DELIMITERS
        .iter()
        .rev()
        .filter(|delimiter| merit(delimiter).is_some())
        .max_by_key(|delimiter| merit(delimiter))
        .copied()
        .unwrap_or(b',')
}

impl<'r> Records<'r> {
    pub(super) fn new(input: impl Read + Send + 'r, columns: usize) -> Result<Self> {
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(input);
        let mut text = BufReader::with_capacity(1 << 16, decoded);
        let mut sample = Vec::new();
        for _ in 0..SAMPLE_LINES {
            if sample.len() > SAMPLE_BYTES
                || text
                    .by_ref()
                    .take(SAMPLE_BYTES as u64)
                    .read_until(b'\n', &mut sample)?
                    == 0
            {
                break;
            }
        }

        let terminator = if sample.contains(&b'\r') && !sample.trim_ascii_end().contains(&b'\n') {
            b'\r'
        } else {
            b'\n'
        };
        let delimiter = likeliest_delimiter(&sample, terminator, columns);
        let input = LineEnds(io::Cursor::new(sample).chain(text), terminator)
            .chain(&[b'\n', END, b'\n'][..]);
        let reader = reader(Stream::new(input, delimiter), delimiter, b'\n');
        let mut records = Self {
            reader,
            scratch: ByteRecord::new(),
            delimiter,
            ahead: VecDeque::new(),
        };
        while records.ahead.len() < SAMPLE_LINES
            && records.reader.position().byte() < SAMPLE_BYTES as u64
        {
            let Some(record) = records.read()? else { break };
            records.ahead.push_back(record);
        }
        Ok(records)
    }

    pub(super) fn next(&mut self) -> Result<Option<Record>> {
        self.ahead
            .pop_front()
            .map_or_else(|| self.read(), |record| Ok(Some(record)))
    }

    fn read(&mut self) -> Result<Option<Record>> {
        loop {
            let start = self.reader.position().line();
            let stream = self.reader.get_mut();
            stream.bytes = 0;
            stream.delimiters = 0;
            if !self
                .reader
                .read_byte_record(&mut self.scratch)
                .map_err(|error| Error::io(error.to_string()))?
            {
                return Ok(None);
            }
            if let Some(excess) = self.reader.get_ref().excess() {
                return Err(Error::limit(format!("line {start}: {excess}")));
            }

            let bytes = self.scratch.as_slice();
            let inner_lines = memchr::memchr_iter(b'\n', bytes).count() as u64;
            if *bytes == [END] {
                return Ok(None);
            }
            let line = self
                .reader
                .position()
                .line()
                .saturating_sub(inner_lines + 1)
                .max(start);
            if bytes.ends_with(&[b'\n', END, b'\n']) {
                return Err(Error::input(format!(
                    "line {}: a quote is never closed",
                    self.reader.position().line() - inner_lines
                )));
            }
            // A line of spaces is blank, but `""` is how pandas writes a missing value that stands
            // alone.
            let taken = self.reader.position().byte()
                - self.scratch.position().map_or(0, csv::Position::byte);
            let quoted = taken >= bytes.len() as u64 + 2 + (self.reader.position().line() - start);
            if self.scratch.len() > 1 || !bytes.trim_ascii().is_empty() || quoted {
                let next = ByteRecord::with_capacity(
                    bytes.len() + bytes.len() / 4,
                    self.scratch.len() + 1,
                );
                return Ok(Some(Record {
                    line,
                    fields: std::mem::replace(&mut self.scratch, next),
                }));
            }
        }
    }
}
