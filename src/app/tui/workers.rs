//! One thread for each kind of job. A job that is still waiting when a newer one comes is dropped.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::mem::Discriminant;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};

use super::Options;
use super::event::Event;
use super::jobs::{Job, Opened};
use super::watch::Watch;

/// As much as the main thread has, for the deepest nesting that the limits allow.
const STACK_BYTES: usize = 8 << 20;

struct Lane {
    /// Each with its number in the lane, and its epoch.
    jobs: mpsc::Sender<(u64, u64, Job)>,
    newest: Arc<AtomicU64>,
}

pub struct Workers {
    events: mpsc::Sender<Event>,
    lanes: HashMap<Discriminant<Job>, Lane>,
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(work)
        .map(drop)
}

impl Workers {
    pub fn new(events: mpsc::Sender<Event>) -> Self {
        Self {
            events,
            lanes: HashMap::new(),
        }
    }

    /// The thread that loads the models goes on to watch their files.
    pub fn load(&self, options: &Options) -> io::Result<()> {
        let events = self.events.clone();
        let request = options.request.clone();
        let other = options.other.clone();
        spawn(move || {
            let watch = Watch::new([request.path.clone()].into_iter().chain(other.clone()));
            let opened = Opened::load(&request, other.as_deref(), &|share| {
                drop(events.send(Event::Progress(share)));
            });
            let is_open = opened.is_ok();
            if events.send(Event::Opened(opened)).is_ok() && is_open {
                watch.run(|path| events.send(Event::FileChanged(path.into())).is_ok());
            }
        })
    }

    pub fn run(&mut self, job: Job, epoch: u64) -> io::Result<()> {
        let lane = match self.lanes.entry(std::mem::discriminant(&job)) {
            Entry::Occupied(lane) => lane.into_mut(),
            Entry::Vacant(vacancy) => {
                let (jobs, queue) = mpsc::channel::<(u64, u64, Job)>();
                let newest = Arc::new(AtomicU64::new(0));
                let events = self.events.clone();
                let latest = newest.clone();
                spawn(move || {
                    for (generation, epoch, job) in queue {
                        let superseded = || latest.load(Ordering::Relaxed) != generation;
                        let report = |done| drop(events.send(Event::Done(epoch, done)));
                        if !superseded() {
                            job.perform(&superseded, &report)
                                .into_iter()
                                .for_each(report);
                        }
                    }
                })?;
                vacancy.insert(Lane { jobs, newest })
            }
        };
        let _ = lane
            .jobs
            .send((lane.newest.fetch_add(1, Ordering::Relaxed) + 1, epoch, job));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::jobs::Done;
    use super::*;

    #[test]
    fn a_newer_job_cancels_the_running_one_and_those_that_wait() {
        let (events, received) = mpsc::channel();
        let mut workers = Workers::new(events);
        let (started, has_started) = mpsc::channel();
        let (release, released) = mpsc::channel();
        workers
            .run(Job::Gated(1, Some((started, released))), 0)
            .unwrap();
        has_started.recv().unwrap();
        workers.run(Job::Gated(2, None), 0).unwrap();
        workers.run(Job::Gated(3, None), 0).unwrap();
        release.send(()).unwrap();
        drop(workers);
        let ran: Vec<_> = received
            .iter()
            .map(|event| match event {
                Event::Done(_, Done::Gated(number, superseded)) => (number, superseded),
                _ => panic!("another event"),
            })
            .collect();
        assert_eq!(ran, [(1, true), (3, false)]);
    }
}
