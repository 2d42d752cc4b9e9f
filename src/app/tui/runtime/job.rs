//! Work that may take longer than a frame, or that reads a file.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::marker::PhantomData;
use std::time::{Duration, Instant};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(80);

/// Each type of job has a thread, on which the newest job wins.
pub trait Job: Send + 'static {
    /// The type is the result's address: whoever can name it can take it.
    type Output: Send + 'static;

    /// Whether the output holds no ids, and so stays valid once the model has been replaced.
    const OUTLIVES_MODEL: bool = false;

    /// Whether the first screen is complete without it, so that it gives way to other work.
    const CAN_WAIT: bool = false;

    /// `None` if there is nothing to say, as when the job was superseded.
    fn perform(self, worker: &Worker<'_, Self::Output>) -> Option<Self::Output>;

    /// Jobs of one type cancel each other only if they have the same queue.
    fn queue_id(&self) -> usize {
        0
    }
}

/// Lets a running job report progress, and learn that it is cancelled.
pub struct Worker<'w, N> {
    is_superseded: &'w dyn Fn() -> bool,
    send: &'w dyn Fn(Payload),
    reported: Cell<Instant>,
    output: PhantomData<N>,
}

impl<N: Send + 'static> Worker<'_, N> {
    pub fn is_superseded(&self) -> bool {
        (self.is_superseded)()
    }

    /// Sends `progress` unless some was sent just now, and returns whether the job is still wanted.
    pub fn report(&self, progress: N) -> bool {
        if self.reported.get().elapsed() > PROGRESS_INTERVAL {
            self.reported.set(Instant::now());
            (self.send)(Box::new(progress));
        }
        !self.is_superseded()
    }
}

type Payload = Box<dyn Any + Send>;
type Work = Box<dyn FnOnce(&dyn Fn() -> bool, &dyn Fn(Payload)) + Send>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct QueueId(TypeId, usize);

/// A job of any type.
pub struct Task {
    queue_id: QueueId,
    outlives_model: bool,
    pub(super) can_wait: bool,
    epoch: u64,
    work: Work,
}

impl Task {
    pub fn new<J: Job>(job: J) -> Self {
        let queue_id = QueueId(TypeId::of::<J>(), job.queue_id());
        let work: Work = Box::new(|is_superseded, send| {
            let worker = Worker {
                is_superseded,
                send,
                reported: Instant::now().into(),
                output: PhantomData,
            };
            if let Some(result) = job.perform(&worker) {
                send(Box::new(result));
            }
        });
        Self {
            queue_id,
            outlives_model: J::OUTLIVES_MODEL,
            can_wait: J::CAN_WAIT,
            epoch: 0,
            work,
        }
    }

    /// Supersedes the job of this type, and does nothing else.
    pub fn cancelling<J: Job>() -> Self {
        Self {
            queue_id: QueueId(TypeId::of::<J>(), 0),
            outlives_model: false,
            can_wait: J::CAN_WAIT,
            epoch: 0,
            work: Box::new(|_, _| {}),
        }
    }

    /// Says which version of the model the job is about.
    pub fn in_epoch(self, epoch: u64) -> Self {
        Self { epoch, ..self }
    }

    pub fn queue_id(&self) -> QueueId {
        self.queue_id
    }

    #[cfg(test)]
    pub fn is<J: Job>(&self) -> bool {
        self.queue_id.0 == TypeId::of::<J>()
    }

    pub fn perform(self, is_superseded: &dyn Fn() -> bool, send: &dyn Fn(JobResult)) {
        let epoch = (!self.outlives_model).then_some(self.epoch);
        (self.work)(is_superseded, &|payload| {
            send(JobResult {
                epoch,
                payload: Some(payload),
            })
        });
    }
}

/// A job's output or progress.
pub struct JobResult {
    /// `None` if the result is valid in every epoch.
    epoch: Option<u64>,
    payload: Option<Payload>,
}

impl JobResult {
    #[cfg(test)]
    pub fn new(payload: impl Any + Send) -> Self {
        Self {
            epoch: None,
            payload: Some(Box::new(payload)),
        }
    }

    pub fn is_valid_in(&self, epoch: u64) -> bool {
        self.epoch.is_none_or(|own| own == epoch)
    }

    /// The payload, if it is of this type and has not been taken.
    pub fn take<N: 'static>(&mut self) -> Option<N> {
        self.take_if(|_| true)
    }

    /// Like `take`, for a type of payload that several components ask for.
    pub fn take_if<N: 'static>(&mut self, is_own: impl Fn(&N) -> bool) -> Option<N> {
        let payload = self
            .payload
            .take_if(|payload| (**payload).downcast_ref().is_some_and(is_own))?;
        payload.downcast().ok().map(|result| *result)
    }
}
