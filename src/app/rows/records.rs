//! Splits text into records.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use csv::{ByteRecord, ReaderBuilder, Terminator};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::dialect::Dialect;
use crate::base::error::{Error, Result};
use crate::trees::predict::Column;

const MAX_RECORD_BYTES: usize = 16 << 20;
/// The CSV reader keeps eight bytes for each cell.
const MAX_RECORD_DELIMITERS: usize = 2 << 20;
/// The start of the file that decides the delimiter and the decimal mark: this many lines, or about
/// this many bytes.
pub(super) const SAMPLE_LINES: usize = 200;
const SAMPLE_BYTES: usize = 4 << 20;

/// A line added after the last, of a byte that no UTF-8 holds. If it turns up inside a cell, a
/// quote was left open.
const END: u8 = 0xff;

pub struct Record {
    pub line: u64,
    /// Blank lines were skipped just before it.
    pub(super) follows_blank: bool,
    /// A line without quotes, which is split only if it turns out to hold more than plain numbers.
    unsplit: Option<Unsplit>,
    fields: OnceCell<ByteRecord>,
}

pub(super) struct Unsplit {
    pub text: Vec<u8>,
    pub delimiter: u8,
}

impl Record {
    fn new(line: u64, fields: ByteRecord) -> Self {
        Self {
            line,
            follows_blank: false,
            unsplit: None,
            fields: fields.into(),
        }
    }

    pub(super) fn unsplit(&self) -> Option<&Unsplit> {
        self.unsplit.as_ref()
    }

    fn fields(&self) -> &ByteRecord {
        self.fields.get_or_init(|| {
            let lines = self.unsplit.iter();
            lines
                .flat_map(|it| it.text.split(|&byte| byte == it.delimiter))
                .collect()
        })
    }

    pub(super) fn blank(line: u64, cells: usize) -> Self {
        Self::new(line, std::iter::repeat_n("", cells).collect())
    }

    /// A comment may have another delimiter than the rows.
    fn of_comment(line: u64, text: &[u8], columns: usize) -> Self {
        let dialect = Dialect::likeliest(text, b'\n', columns);
        let mut records = reader(text, dialect.delimiter, b'\n').into_byte_records();
        let fields = records.next().and_then(Result::ok).unwrap_or_default();
        Self::new(line, fields).in_dialect(dialect)
    }

    fn in_dialect(mut self, dialect: Dialect) -> Self {
        if dialect.is_aligned {
            let cells = self
                .fields()
                .iter()
                .filter(|cell| !cell.trim_ascii().is_empty());
            self.fields = ByteRecord::from_iter(cells).into();
        }
        self
    }

    pub(super) fn prepend_empty_cell(&mut self) {
        self.fields = ByteRecord::from_iter([&b""[..]].into_iter().chain(self.fields())).into();
    }

    pub fn len(&self) -> usize {
        self.fields().len()
    }

    pub fn byte_count(&self) -> usize {
        match &self.unsplit {
            Some(unsplit) => unsplit.text.len(),
            None => self.fields().as_slice().len() + self.len(),
        }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.unsplit.is_none() && self.fields().as_slice().trim_ascii().is_empty()
    }

    /// The number of cells up to the last that is not empty.
    pub(super) fn filled_len(&self) -> usize {
        (0..self.len())
            .rfind(|&at| !self.fields()[at].trim_ascii().is_empty())
            .map_or(0, |last| last + 1)
    }

    #[inline]
    pub(super) fn bytes(&self, at: usize) -> &[u8] {
        let bytes = self.fields().get(at).unwrap_or_default();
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

/// Ends early once too much has been read for one record. It hands out a line at a time, so that
/// between two records the CSV reader holds nothing back.
pub(super) struct Stream<'r> {
    input: BufReader<Box<dyn Read + Send + 'r>>,
    delimiter: u8,
    bytes: usize,
    delimiters: usize,
}

impl<'r> Stream<'r> {
    pub(super) fn new(input: impl Read + Send + 'r, delimiter: u8) -> Self {
        Self {
            input: BufReader::with_capacity(1 << 16, Box::new(input)),
            delimiter,
            bytes: 0,
            delimiters: 0,
        }
    }

    /// The next line, if it starts like a number and has no quote.
    fn plain_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let ready = self.input.fill_buf()?;
        let end = memchr::memchr2(b'\n', b'"', ready).filter(|&end| ready[end] == b'\n');
        let (Some(end), Some(b'0'..=b'9' | b'-' | b'n')) = (end, ready.first()) else {
            return Ok(None);
        };
        let line = ready[..end].to_vec();
        self.input.consume(end + 1);
        Ok(Some(line))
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
            let ready = self.input.fill_buf()?;
            let line = memchr::memchr(b'\n', ready).map_or(ready.len(), |end| end + 1);
            let count = line.min(buffer.len());
            self.input.read(&mut buffer[..count])?
        };
        self.bytes += count;
        self.delimiters += memchr::memchr_iter(self.delimiter, &buffer[..count]).count();
        Ok(count)
    }
}

pub struct Records<'r> {
    reader: csv::Reader<Stream<'r>>,
    scratch: ByteRecord,

    pub(super) dialect: Dialect,
    /// The lines at the top that start with `# `, as numpy writes its header. The reader never sees
    /// them.
    pub(super) comments: Vec<Record>,
    /// The comments and the plain lines so far, which the reader has not counted.
    uncounted_lines: u64,
    /// The second line starts with a quote.
    pub(super) quotes_first_cell: bool,
    /// Records that were read to find the mapping, and are still to be handed out.
    pub(super) ahead: VecDeque<Record>,
}

pub(super) fn reader<R: Read>(input: R, delimiter: u8, terminator: u8) -> csv::Reader<R> {
    // With one terminator byte, the reader's line count is exact.
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .delimiter(delimiter)
        .terminator(Terminator::Any(terminator))
        .from_reader(input)
}

impl<'r> Records<'r> {
    pub(super) fn new(input: impl Read + Send + 'r, columns: &[Column]) -> Result<Self> {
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
        let mut comments = Vec::new();
        let mut comment_bytes = 0;
        for (text, line) in sample.split_inclusive(|&byte| byte == terminator).zip(1..) {
            // A text may start in this way too.
            match text.strip_prefix(b"#") {
                Some(rest)
                    if !columns[0].is_text()
                        && rest.first().is_none_or(u8::is_ascii_whitespace)
                        && !rest.starts_with(b"\t") =>
                {
                    comments.push(Record::of_comment(line, rest.trim_ascii(), columns.len()));
                    comment_bytes += text.len();
                }
                _ => break,
            }
        }
        sample.drain(..comment_bytes);
        let second_line = sample.split(|&byte| byte == terminator).nth(1);
        let quotes_first_cell = second_line.is_some_and(|line| line.starts_with(b"\""));
        let dialect = Dialect::likeliest(&sample, terminator, columns.len());
        let delimiter = dialect.delimiter;
        let input = LineEnds(io::Cursor::new(sample).chain(text), terminator)
            .chain(&[b'\n', END, b'\n'][..]);
        let reader = reader(Stream::new(input, delimiter), delimiter, b'\n');
        let mut records = Self {
            reader,
            scratch: ByteRecord::new(),
            dialect,
            uncounted_lines: comments.len() as u64,
            comments,
            quotes_first_cell,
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
        if let Some(record) = self.ahead.pop_front() {
            return Ok(Some(record));
        }
        let (line, delimiter) = (self.line(), self.dialect.delimiter);
        if !self.dialect.is_aligned
            && let Some(text) = self.reader.get_mut().plain_line()?
        {
            self.uncounted_lines += 1;
            return Ok(Some(Record {
                line,
                follows_blank: false,
                unsplit: Some(Unsplit { text, delimiter }),
                fields: OnceCell::new(),
            }));
        }
        self.read()
    }

    fn line(&self) -> u64 {
        self.reader.position().line() + self.uncounted_lines
    }

    fn read(&mut self) -> Result<Option<Record>> {
        let next_line = self.line();
        loop {
            let start = self.line();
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
            let line = self.line().saturating_sub(inner_lines + 1).max(start);
            if bytes.ends_with(&[b'\n', END, b'\n']) {
                return Err(Error::input(format!(
                    "line {}: a quote is never closed",
                    self.line() - inner_lines
                )));
            }
            // A line of spaces is blank, but `""` is how pandas writes a missing value that stands
            // alone.
            let taken = self.reader.position().byte()
                - self.scratch.position().map_or(0, csv::Position::byte);
            let quoted = taken >= bytes.len() as u64 + 2 + (self.line() - start);
            if self.scratch.len() > 1 || !bytes.trim_ascii().is_empty() || quoted {
                let next = ByteRecord::with_capacity(
                    bytes.len() + bytes.len() / 4,
                    self.scratch.len() + 1,
                );
                let record = Record {
                    follows_blank: line > next_line,
                    ..Record::new(line, std::mem::replace(&mut self.scratch, next))
                };
                return Ok(Some(record.in_dialect(self.dialect)));
            }
        }
    }
}
