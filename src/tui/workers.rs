//! One thread for each kind of job. A job that is still waiting when a newer one comes is dropped.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::mem::Discriminant;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};

use super::event::Event;
use super::jobs::{Job, Opened};
use crate::loader::LoadedModel;

/// As much as the main thread has, for the deepest nesting that the limits allow.
const STACK_BYTES: usize = 8 << 20;

struct Lane {
    jobs: mpsc::Sender<(u64, Job)>,
    newest: Arc<AtomicU64>,
}

pub struct Workers {
    events: mpsc::Sender<Event>,
    lanes: HashMap<Discriminant<Job>, Lane>,
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).map(drop)
}

impl Workers {
    pub fn new(events: mpsc::Sender<Event>) -> Self {
        Self { events, lanes: HashMap::new() }
    }

    pub fn load(
        &self,
        load: impl FnOnce(&dyn Fn(f64)) -> crate::Result<LoadedModel> + Send + 'static,
    ) -> io::Result<()> {
        let events = self.events.clone();
        spawn(move || {
            let model = load(&|share| drop(events.send(Event::Progress(share))));
            let _ = events.send(Event::Opened(model.map(|model| Opened::new(model).into())));
        })
    }

    pub fn run(&mut self, job: Job) -> io::Result<()> {
        let lane = match self.lanes.entry(std::mem::discriminant(&job)) {
            Entry::Occupied(lane) => lane.into_mut(),
            Entry::Vacant(vacancy) => {
                let ((jobs, queue), newest) = (mpsc::channel::<(u64, Job)>(), Arc::new(AtomicU64::new(0)));
                let (events, latest) = (self.events.clone(), newest.clone());
                spawn(move || {
                    for (generation, job) in queue {
                        let superseded = || latest.load(Ordering::Relaxed) != generation;
                        let report = |done| drop(events.send(Event::Done(done)));
                        if !superseded() {
                            job.perform(&superseded, &report).into_iter().for_each(report);
                        }
                    }
                })?;
                vacancy.insert(Lane { jobs, newest })
            }
        };
        let _ = lane.jobs.send((lane.newest.fetch_add(1, Ordering::Relaxed) + 1, job));
        Ok(())
    }
}
