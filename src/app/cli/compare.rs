//! `diff`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::args::DiffArgs;
use super::progress::Meter;
use crate::app::report;
use crate::inspect::diff::Diff;

pub fn run(out: &mut dyn Write, args: &DiffArgs) -> Result<ExitCode> {
    let models = args.model.request().load_pair(&args.other, &|_| {})?;
    std::thread::scope(|scope| {
        scope.spawn(|| models[1].shapes());
        models[0].shapes();
    });
    let meter = Meter::of_shares();
    let diff = Diff::new(
        models.each_ref(),
        models.each_ref().map(|model| model.shapes()),
        &|share| meter.reach(share),
    );
    drop(meter);
    let diff = diff.context("cancelled")?;
    super::unless_closed(if args.model.json {
        report::diff::json(out, &diff)
    } else {
        report::diff::text(out, &diff, args.all)
    })?;
    Ok(ExitCode::from(u8::from(!diff.entries.is_empty())))
}
