//! Hands a job to a child process, so that a crash or a cancellation costs only the run.

use std::io::{BufReader, BufWriter, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::Watch;
use super::wire::{self, ModelHeader, Reply, Request};
use crate::base::error::{Error, Result};
use crate::base::external::ExternalData;
use crate::base::source::{Source, Span, copy};
use crate::loader::LoadedModel;
use crate::run::report::{Failure, Report};
use crate::run::{Feeder, Position, RunRequest};

/// How soon a cancellation is noticed while one node takes long.
const PATIENCE: Duration = Duration::from_millis(40);

pub fn perform(
    models: &[&LoadedModel],
    request: RunRequest,
    watch: Watch<'_>,
    feeder: Feeder<'_>,
) -> Result<Report> {
    if !wire::IS_SERVED.load(std::sync::atomic::Ordering::Relaxed) {
        return Err(Error::unsupported(
            "an isolated runtime needs `main` to start with Runtime::serve",
        ));
    }
    let mut command = Command::new(std::env::current_exe()?);
    // Ctrl-c is to end only the parent, so that the child can still remove its files.
    #[cfg(unix)]
    if matches!(request.mode, crate::run::Mode::Profile { .. }) {
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
    }
    let mut child = command
        .arg(wire::ARGUMENT)
        .env(super::library::NO_TELEMETRY, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| Error::from(error).at("cannot start the process for the run"))?;
    let outcome = converse(&mut child, models, request, watch, feeder);
    let _ = child.kill();
    let _ = child.wait();
    outcome
}

fn converse(
    child: &mut Child,
    models: &[&LoadedModel],
    request: RunRequest,
    watch: Watch<'_>,
    feeder: Feeder<'_>,
) -> Result<Report> {
    let (Some(requests), Some(replies)) = (child.stdin.take(), child.stdout.take()) else {
        return Err(Error::io("the process for the run has no pipes"));
    };
    // The child ends when this closes, so it cannot outlive us.
    let mut requests = BufWriter::new(requests);
    send_request(&mut requests, models, request)?;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut replies = BufReader::new(replies);
        while wire::receive::<Reply>(&mut replies).is_ok_and(|reply| sender.send(reply).is_ok()) {}
    });
    let mut position = None;
    while watch(position) {
        match receiver.recv_timeout(PATIENCE) {
            Ok(Reply::Reached(next)) => position = Some(next),
            Ok(Reply::Wants(sample)) => match feeder(sample) {
                Some(feeds) => wire::send(&mut requests, &feeds)?,
                None => break,
            },
            Ok(Reply::Done(report)) => return Ok(*report),
            Ok(Reply::Refused(cause)) => return Err(Error::unsupported(cause)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                let _ = child.kill();
                return crash(position, child.wait()?);
            }
        }
    }
    Err(Error::input("the run was cancelled"))
}

fn send_request(to: &mut impl Write, models: &[&LoadedModel], request: RunRequest) -> Result<()> {
    let is_sent = |model: &LoadedModel| !matches!(*model.source, Source::File { .. });
    let header = |model: &&LoadedModel| ModelHeader {
        path: model.external.model_path.clone().map(Into::into),
        sent_bytes: is_sent(model).then(|| model.source.len()),
        reads_external_data: matches!(model.external.policy, ExternalData::Allow),
        id_counts: [model.node_id_count(), model.value_id_count()],
    };
    models
        .iter()
        .try_for_each(|model| model.source.check_unchanged())?;
    let request = Request {
        models: models.iter().map(header).collect(),
        request,
    };
    wire::send(to, &request)?;
    for model in models.iter().filter(|model| is_sent(model)) {
        let whole = Span {
            start: 0,
            end: model.source.len(),
        };
        copy(whole, |at, buffer| model.source.read_at(at, buffer), to)?;
    }
    Ok(to.flush()?)
}

fn crash(position: Option<Position>, status: ExitStatus) -> Result<Report> {
    let cause = format!("onnxruntime crashed or ran out of memory ({status})");
    let position = position.ok_or_else(|| Error::io(&*cause))?;
    Ok(Report {
        engine: "onnxruntime".into(),
        failure: Some(Failure::new(position.side, position.node, cause)),
        ..Report::default()
    })
}
