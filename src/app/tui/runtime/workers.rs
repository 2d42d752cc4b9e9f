//! One thread for each queue of jobs. A job that is still waiting when a newer one comes is
//! dropped.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};

use super::job::QueueId;
use super::{Event, Task, Watch};
use crate::base::threads::STACK_BYTES;

pub fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(work)
        .map(drop)
}

/// Lowers this thread's priority. Outside Linux, that call would lower the whole process's.
fn give_way() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

struct Queued {
    generation: u64,
    task: Task,
}

struct Queue {
    tasks: mpsc::Sender<Queued>,
    newest: Arc<AtomicU64>,
}

impl Queue {
    fn start(events: mpsc::Sender<Event>, first: &Task) -> io::Result<Self> {
        let (tasks, waiting) = mpsc::channel();
        let queue = Self {
            tasks,
            newest: Arc::default(),
        };
        let newest = queue.newest.clone();
        let can_wait = first.can_wait;
        spawn(move || {
            if can_wait {
                give_way();
            }
            for Queued { generation, task } in waiting {
                let is_superseded = || newest.load(Ordering::Relaxed) != generation;
                if !is_superseded() {
                    task.perform(&is_superseded, &|result| {
                        drop(events.send(Event::JobResult(result)))
                    });
                }
            }
        })?;
        Ok(queue)
    }

    fn push(&self, task: Task) {
        let generation = self.newest.fetch_add(1, Ordering::Relaxed) + 1;
        let _ = self.tasks.send(Queued { generation, task });
    }
}

pub struct Workers {
    events: mpsc::Sender<Event>,
    queues: HashMap<QueueId, Queue>,
}

impl Workers {
    pub fn new(events: mpsc::Sender<Event>) -> Self {
        Self {
            events,
            queues: HashMap::new(),
        }
    }

    pub fn run(&mut self, task: Task) -> io::Result<()> {
        let queue = match self.queues.entry(task.queue_id()) {
            Entry::Occupied(queue) => queue.into_mut(),
            Entry::Vacant(vacancy) => vacancy.insert(Queue::start(self.events.clone(), &task)?),
        };
        queue.push(task);
        Ok(())
    }

    pub fn watch(&self, watch: Watch) -> io::Result<()> {
        let events = self.events.clone();
        spawn(move || watch.run(|path| events.send(Event::FileChanged(path.into())).is_ok()))
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Job, Worker};
    use super::*;

    /// A job with a gate says that it has started, and waits to be released.
    struct Numbered {
        number: u8,
        queue_id: usize,
        gate: Option<(mpsc::Sender<()>, mpsc::Receiver<()>)>,
    }

    impl Job for Numbered {
        /// The number, and whether the job was told to stop.
        type Output = (u8, bool);

        fn perform(self, worker: &Worker<'_, Self::Output>) -> Option<Self::Output> {
            if let Some((started, released)) = self.gate {
                started.send(()).unwrap();
                released.recv().unwrap();
            }
            Some((self.number, worker.is_superseded()))
        }

        fn queue_id(&self) -> usize {
            self.queue_id
        }
    }

    #[test]
    fn a_newer_job_cancels_the_running_one_and_those_that_wait() {
        let (events, received) = mpsc::channel();
        let mut workers = Workers::new(events);
        let mut run = |number, queue_id, gate| {
            workers
                .run(Task::new(Numbered {
                    number,
                    queue_id,
                    gate,
                }))
                .unwrap()
        };
        let (started, has_started) = mpsc::channel();
        let (release, released) = mpsc::channel();
        run(1, 0, Some((started, released)));
        has_started.recv().unwrap();
        run(2, 0, None);
        run(3, 0, None);
        run(4, 1, None);
        release.send(()).unwrap();
        drop(workers);

        let result = |event| match event {
            Event::JobResult(mut result) => result.take::<(u8, bool)>(),
            _ => None,
        };
        let mut run: Vec<_> = received.iter().filter_map(result).collect();
        run.sort_unstable();
        assert_eq!(run, [(1, true), (3, false), (4, false)]);
    }
}
