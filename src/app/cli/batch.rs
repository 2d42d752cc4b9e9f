//! Streams rows through a job on all cores, in bounded memory, and writes the results in the order
//! of the rows.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError, mpsc};

use anyhow::{Context, Result, bail};

use super::args::RowsArgs;
use super::output;
use super::progress::Meter;
use crate::app::model_file::{is_stdin, source_name};
use crate::app::rows::{self, Mapping, Record, Rows};
use crate::trees::pipeline::Cell;
use crate::trees::predict::Predictor;

const MAX_BATCH_BYTES: usize = 1 << 20;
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
            let rows: Vec<_> = args
                .row
                .iter()
                .map(|row| rows::parse_row(row, self.predictor, args.csv.hints().decimal))
                .collect::<Result<_, _>>()
                .context("--row")?;
            let lines: Vec<_> = (1..=rows.len() as u64).collect();
            let (bytes, outcome) = self.attempt(Batch {
                cells: &rows.concat(),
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
        self.stream(out, path, args)
            .map_err(|error| match error.is::<std::io::Error>() {
                true => error,
                false => error.context(source_name(path)),
            })
    }

    /// If the batch fails, its rows are tried one by one, so that the error can name a line.
    fn attempt(&self, batch: Batch<'_>) -> Done {
        let mut bytes = Vec::new();
        if batch.lines.is_empty() || (self.work)(batch, &mut bytes).is_ok() {
            return (bytes, Ok(()));
        }
        bytes.clear();
        let mut rows = batch
            .cells
            .chunks(self.predictor.columns().len())
            .zip(batch.lines.chunks(1))
            .enumerate();
        let outcome = rows.try_for_each(|(index, (cells, lines))| {
            (self.work)(
                Batch {
                    cells,
                    lines,
                    is_first: batch.is_first && index == 0,
                    ..batch
                },
                &mut bytes,
            )
            .with_context(|| format!("line {}", lines[0]))
        });
        (bytes, outcome)
    }

    fn process(
        &self,
        mapping: &Mapping,
        names: &[String],
        records: &[Record],
        is_first: bool,
    ) -> Done {
        let mut cells = Vec::with_capacity(records.len() * names.len());
        let mut lines = Vec::new();
        let parsed = records.iter().try_for_each(|record| {
            mapping
                .parse(self.predictor, record, &mut cells)
                .map(|()| lines.push(record.line))
        });
        let (bytes, outcome) = self.attempt(Batch {
            cells: &cells,
            lines: &lines,
            names,
            is_first,
        });
        (bytes, outcome.and(parsed.map_err(Into::into)))
    }

    /// The next records, and the error that ended them.
    fn take(&self, rows: &mut Rows<'_>) -> (Vec<Record>, Result<()>) {
        let mut records = Vec::new();
        let mut bytes = 0;
        while records.len() < self.batch_rows && bytes < MAX_BATCH_BYTES {
            match rows.next_record() {
                Ok(Some(record)) => {
                    bytes += record.byte_count();
                    records.push(record);
                }
                Ok(None) => break,
                Err(error) => return (records, Err(error.into())),
            }
        }
        (records, Ok(()))
    }

    fn stream(&self, out: &mut dyn Write, path: &Path, args: &RowsArgs) -> Result<()> {
        let size = path
            .metadata()
            .ok()
            .filter(|metadata| metadata.is_file())
            .map(|metadata| metadata.len());
        let meter = Meter::new(size);
        let rows = Rows::new(
            meter.0.wrap_read(rows::open(path)?),
            self.predictor,
            args.csv.hints(),
        )?;
        let mapping = rows.mapping.clone();
        let names = mapping
            .names
            .clone()
            .unwrap_or_else(|| self.predictor.column_names());
        let threads = args
            .threads
            .or(std::thread::available_parallelism().ok())
            .map_or(1, usize::from)
            .min(if self.predictor.is_heavy() {
                1
            } else {
                MAX_THREADS
            });

        // A worker queues a slot for its result while it holds the reader, so slots are in the
        // order of the rows.
        let (slots, queued) = mpsc::sync_channel::<mpsc::Receiver<Done>>(2 * threads);
        let reader = Mutex::new((rows, true));
        let outcome = std::thread::scope(|scope| {
            for slots in vec![slots; threads] {
                let reader = &reader;
                let mapping = &mapping;
                let names = &names;
                scope.spawn(move || {
                    loop {
                        let mut held = reader.lock().unwrap_or_else(PoisonError::into_inner);
                        let (records, read) = self.take(&mut held.0);
                        let (result, slot) = mpsc::channel();
                        if records.is_empty() && read.is_ok() || slots.send(slot).is_err() {
                            return;
                        }
                        let is_first = std::mem::take(&mut held.1);
                        drop(held);
                        let (bytes, outcome) = self.process(mapping, names, &records, is_first);
                        let _ = result.send((bytes, outcome.and(read)));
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
        let (rows, _) = reader.into_inner().unwrap_or_else(PoisonError::into_inner);
        for note in rows.notes() {
            output::say(format_args!("{}: {note}", source_name(path)));
        }
        outcome
    }
}
