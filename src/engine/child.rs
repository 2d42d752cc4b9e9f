//! The process that loads onnxruntime and does one job.

use std::io::{self, Read};
use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;

use super::onnxruntime::OnnxRuntime;
use super::wire::{self, ModelHeader, Reply, Request};
use crate::base::error::Result;
use crate::base::external::ExternalData;
use crate::base::source::{Source, changed};
use crate::loader::{LoadedModel, Loader};
use crate::run::{self, Feeds, Mode, report::Report};

/// `None` unless this process was started as the child.
pub fn serve_if_asked() -> Option<ExitCode> {
    wire::IS_SERVED.store(true, Relaxed);
    std::env::args_os()
        .nth(1)
        .filter(|argument| argument == wire::ARGUMENT)?;
    let reply = match serve() {
        Ok(report) => Reply::Done(report.into()),
        Err(error) => Reply::Refused(error.to_string()),
    };
    Some(match wire::send(&mut io::stdout(), &reply) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::from(2),
    })
}

fn serve() -> Result<Report> {
    let request: Request = wire::receive(&mut io::stdin())?;
    let models = request
        .models
        .iter()
        .map(load)
        .collect::<Result<Vec<_>>>()?;
    let (sender, samples) = std::sync::mpsc::channel::<Feeds>();
    let mode = request.request.mode.clone();
    // The pipe closes when the parent ends.
    std::thread::spawn(move || {
        while wire::receive(&mut io::stdin()).is_ok_and(|feeds| sender.send(feeds).is_ok()) {}
        if let Mode::Profile { folder, .. } = mode {
            let _ = std::fs::remove_dir_all(folder);
        }
        std::process::exit(2);
    });
    let feeder = |sample| {
        wire::send(&mut io::stdout(), &Reply::Wants(sample)).ok()?;
        samples.recv().ok()
    };
    // Dropping its sessions would only take time.
    let engine = Box::leak(OnnxRuntime::find(&request.request)?.into());
    let watch = |position| wire::send(&mut io::stdout(), &Reply::Reached(position)).is_ok();
    Ok(run::perform(
        &Vec::from_iter(&models),
        &request.request,
        engine as &OnnxRuntime,
        &watch,
        &feeder,
    ))
}

fn load(header: &ModelHeader) -> Result<LoadedModel> {
    let path = header.path();
    let source = match header.sent_bytes {
        Some(length) => {
            let mut bytes = Vec::new();
            io::stdin().take(length).read_to_end(&mut bytes)?;
            Source::Bytes(bytes)
        }
        None => Source::open(&path.clone().unwrap_or_default())?,
    };
    let policy = if header.reads_external_data {
        ExternalData::Allow
    } else {
        ExternalData::Refuse
    };
    let model = Loader::new()
        .external_data(policy)
        .load(source, path.as_deref(), &|_| {})?;
    if [model.node_id_count(), model.value_id_count()] != header.id_counts {
        return Err(changed());
    }
    Ok(model)
}
