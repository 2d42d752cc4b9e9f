//! Streams rows through a job on all cores, in bounded memory, and writes the results in the order
//! of the rows.

use std::collections::VecDeque;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError, mpsc};

use anyhow::{Context, Result, bail};

use super::args::RowsArgs;
use super::output;
use super::progress::Meter;
use crate::app::model_file::{is_stdin, source_name};
use crate::app::rows::{self, Mapping, Record, Rows};
use crate::base::text::clip;
use crate::kernels::Cell;
use crate::trees::predict::Predictor;

const MAX_BATCH_BYTES: usize = 1 << 20;
const MAX_BATCHES_AHEAD: usize = 16;
const MAX_THREADS: usize = 256;

/// Some consecutive rows.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub cells: &'a [Cell],
    pub lines: &'a [u64],
    pub names: &'a [String],
    pub is_first: bool,
}

pub struct Job<'a> {
    pub predictor: &'a Predictor,
    pub batch_rows: usize,
    pub work: &'a (dyn Fn(Batch<'_>, &mut Vec<u8>) -> Result<()> + Sync),
}

/// Some records, and the error that ended them.
struct Taken {
    records: Vec<Record>,
    outcome: Result<()>,
}

/// A batch of rows as cells.
struct Parsed {
    cells: Vec<Cell>,
    lines: Vec<u64>,
    outcome: Result<()>,
}

enum Next {
    Taken(Taken),
    Parsed(Parsed),
}

/// The rows that no worker has taken yet. One worker reads them at a time.
struct Supply<'r> {
    ahead: VecDeque<Parsed>,
    rows: Rows<'r>,
    is_first: bool,
}

/// What a batch wrote, up to the row that failed.
type Done = (Vec<u8>, Result<()>);

pub fn predictor(args: &RowsArgs) -> Result<Predictor> {
    let model = args.model.load()?;
    let predictor =
        Predictor::new(model).with_context(|| args.model.path().display().to_string())?;
    for quirk in predictor.quirks() {
        output::say(output::problem_line(model, quirk));
    }
    Ok(predictor)
}

impl Job<'_> {
    pub fn run(&self, out: &mut dyn Write, args: &RowsArgs) -> Result<()> {
        if !args.row.is_empty() {
            let decimal = args.csv.hints().decimal;
            let parse = |row: &String| rows::parse_row(row, self.predictor, decimal);
            let rows: Result<Vec<_>, _> = args.row.iter().map(parse).collect();
            let rows = rows.context("--row")?;
            let lines: Vec<_> = (1..=rows.len() as u64).collect();
            let mut cells = Vec::new();
            for (row, text) in rows.into_iter().zip(&args.row) {
                for note in row.notes {
                    output::say(format_args!("--row {}: {note}", clip(text, 40)));
                }
                cells.extend(row.cells);
            }
            let (bytes, outcome) = self.attempt(Batch {
                cells: &cells,
                lines: &lines,
                names: &self.predictor.column_names(),
                is_first: true,
            });
            out.write_all(&bytes)?;
            return outcome.context("--row");
        }
        let path = args.rows.as_deref().unwrap_or(Path::new("-"));
        if is_stdin(path) && is_stdin(args.model.path()) {
            bail!(
                "standard input holds the model, so give the rows as a CSV file, or one row with \
                 --row"
            );
        }
        if args.rows.is_none() && std::io::stdin().is_terminal() {
            bail!("give the rows as a CSV file, or one row with --row");
        }
        // A bare error of the system's comes from writing, and is not the fault of the rows.
        self.stream(out, path, args).map_err(|error| {
            if error.is::<std::io::Error>() {
                error
            } else {
                error.context(source_name(path))
            }
        })
    }

    /// If the batch fails, its rows are tried one by one, so that the error can name a line.
    fn attempt(&self, batch: Batch<'_>) -> Done {
        let mut bytes = Vec::new();
        if batch.lines.is_empty() || (self.work)(batch, &mut bytes).is_ok() {
            return (bytes, Ok(()));
        }
        bytes.clear();
        let width = self.predictor.columns().len();
        let rows = batch.cells.chunks(width).zip(batch.lines.chunks(1));
        let mut row = batch;
        for (cells, lines) in rows {
            (row.cells, row.lines) = (cells, lines);
            if let Err(error) = (self.work)(row, &mut bytes) {
                return (bytes, Err(error.context(format!("line {}", lines[0]))));
            }
            row.is_first = false;
        }
        (bytes, Ok(()))
    }

    fn parse(&self, mapping: &Mapping, taken: Taken) -> Parsed {
        let mut cells = Vec::with_capacity(taken.records.len() * self.predictor.columns().len());
        let mut lines = Vec::new();
        let parsed = taken.records.iter().try_for_each(|record| {
            mapping
                .parse(self.predictor, record, &mut cells)
                .map(|()| lines.push(record.line))
        });
        Parsed {
            cells,
            lines,
            outcome: parsed.map_err(Into::into).and(taken.outcome),
        }
    }

    /// Parses the first rows while another thread lays the trees out.
    fn parse_ahead(&self, rows: &mut Rows<'_>) -> VecDeque<Parsed> {
        std::thread::scope(|scope| {
            let layout = scope.spawn(|| {
                self.predictor
                    .ensembles()
                    .for_each(|(_, ensemble)| ensemble.lay_out())
            });
            let mut ahead = VecDeque::new();
            while !layout.is_finished() && ahead.len() < MAX_BATCHES_AHEAD {
                let Some(taken) = self.take(rows) else { break };
                let parsed = self.parse(&rows.mapping, taken);
                let has_failed = parsed.outcome.is_err();
                ahead.push_back(parsed);
                if has_failed {
                    break;
                }
            }
            ahead
        })
    }

    /// `None` at the end of the rows.
    fn take(&self, rows: &mut Rows<'_>) -> Option<Taken> {
        let mut records = Vec::new();
        let mut bytes = 0;
        while records.len() < self.batch_rows && bytes < MAX_BATCH_BYTES {
            match rows.next_record() {
                Ok(Some(record)) => {
                    bytes += record.byte_count();
                    records.push(record);
                }
                Ok(None) => break,
                Err(error) => {
                    let outcome = Err(error.into());
                    return Some(Taken { records, outcome });
                }
            }
        }
        (!records.is_empty()).then_some(Taken {
            records,
            outcome: Ok(()),
        })
    }

    fn stream(&self, out: &mut dyn Write, path: &Path, args: &RowsArgs) -> Result<()> {
        let file = path.metadata().ok().filter(|metadata| metadata.is_file());
        let size = file.map(|metadata| metadata.len());
        let meter = Meter::new(size);
        let input = meter.0.wrap_read(rows::open(path)?);
        let mut rows = Rows::new(input, self.predictor, args.csv.hints())?;
        let mapping = rows.mapping.clone();
        let names = mapping.names.clone();
        let names = names.unwrap_or_else(|| self.predictor.column_names());
        let wanted = args.threads.or(std::thread::available_parallelism().ok());
        let threads = match wanted {
            Some(count) if !self.predictor.is_heavy() => count.get().min(MAX_THREADS),
            _ => 1,
        };

        let is_long = size.is_some_and(|size| size > MAX_BATCH_BYTES as u64);
        let ahead = if is_long && threads > 1 {
            self.parse_ahead(&mut rows)
        } else {
            VecDeque::new()
        };

        // A worker queues a slot for its result while it holds the reader, so slots are in the
        // order of the rows.
        let (slots, queued) = mpsc::sync_channel::<mpsc::Receiver<Done>>(2 * threads);
        let reader = Mutex::new(Supply {
            ahead,
            rows,
            is_first: true,
        });
        let outcome = std::thread::scope(|scope| {
            for slots in vec![slots; threads] {
                let reader = &reader;
                let mapping = &mapping;
                let names = &names;
                scope.spawn(move || {
                    loop {
                        let mut held = reader.lock().unwrap_or_else(PoisonError::into_inner);
                        let ahead = held.ahead.pop_front().map(Next::Parsed);
                        let Some(next) =
                            ahead.or_else(|| self.take(&mut held.rows).map(Next::Taken))
                        else {
                            return;
                        };
                        let (result, slot) = mpsc::channel();
                        if slots.send(slot).is_err() {
                            return;
                        }
                        let is_first = std::mem::take(&mut held.is_first);
                        drop(held);
                        let parsed = match next {
                            Next::Taken(taken) => self.parse(mapping, taken),
                            Next::Parsed(parsed) => parsed,
                        };
                        let (bytes, outcome) = self.attempt(Batch {
                            cells: &parsed.cells,
                            lines: &parsed.lines,
                            names,
                            is_first,
                        });
                        let _ = result.send((bytes, outcome.and(parsed.outcome)));
                    }
                });
            }
            queued.into_iter().try_for_each(|slot| {
                let (bytes, outcome) = slot.recv()?;
                meter.show_if_slow();
                let mut write = || out.write_all(&bytes).and_then(|()| out.flush());
                if std::io::stdout().is_terminal() {
                    meter.0.suspend(write)
                } else {
                    write()
                }?;
                outcome
            })
        });
        drop(meter);
        let Supply { rows, .. } = reader.into_inner().unwrap_or_else(PoisonError::into_inner);
        for note in rows.notes() {
            output::say(format_args!("{}: {note}", source_name(path)));
        }
        outcome
    }
}
