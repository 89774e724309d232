//! Bounds the threads, and so the connections, that a process uses for each store.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crate::error::{Result, catch_panic};
use crate::logging::RateLimitedLogger;
use crate::runtime::{Job, Runtime};
use crate::sync::Mutex;
use crate::sys::fork::PerProcess;

const MAX_THREAD_COUNT: usize = 4;
/// One thread is left for leases, so that slow counters cannot starve a renewal.
const MAX_COUNTER_THREAD_COUNT: usize = MAX_THREAD_COUNT - 1;
/// Beyond this many stores, the idle ones are forgotten.
const MAX_STORE_COUNT: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Priority {
    Lease,
    /// A counter's task that a caller is waiting for.
    Blocking,
    Prefetch,
}

struct QueuedJob {
    task_id: usize,
    job: Job,
}

/// `P` is the task that shows the store to be in an outage.
pub(super) struct StoreState<P> {
    thread_count: usize,
    counter_thread_count: usize,
    /// Indexed by priority.
    queues: [VecDeque<QueuedJob>; 3],
    pub(super) outage_probe: Option<P>,
    pub(super) logger: Arc<RateLimitedLogger>,
}

impl<P> StoreState<P> {
    fn acquire_thread(&mut self, priority: Priority) -> bool {
        let is_counter = priority != Priority::Lease;
        let is_free = self.thread_count < MAX_THREAD_COUNT
            && !(is_counter && self.counter_thread_count == MAX_COUNTER_THREAD_COUNT);
        if is_free {
            self.thread_count += 1;
            self.counter_thread_count += usize::from(is_counter);
        }
        is_free
    }

    /// Releases the thread of a finished job, and acquires it again for the next job that may run.
    fn take_next(&mut self, finished: Priority) -> Option<(Priority, Job)> {
        self.thread_count -= 1;
        self.counter_thread_count -= usize::from(finished != Priority::Lease);
        let priorities = [Priority::Lease, Priority::Blocking, Priority::Prefetch];
        let priority = priorities
            .into_iter()
            .find(|priority| !self.queues[*priority as usize].is_empty() && self.acquire_thread(*priority))?;
        Some((priority, self.queues[priority as usize].pop_front()?.job))
    }
}

pub(super) struct Executor<P> {
    stores: PerProcess<Mutex<HashMap<Arc<str>, StoreState<P>>>>,
}

impl<P: Send + 'static> Executor<P> {
    pub(super) fn new() -> Self {
        Self { stores: PerProcess::new() }
    }

    pub(super) fn with_store<T>(&self, store: &Arc<str>, access: impl FnOnce(&mut StoreState<P>) -> T) -> T {
        let mut stores = self.stores.get().lock();
        if stores.len() > MAX_STORE_COUNT {
            stores.retain(|_, state| state.thread_count > 0 || state.outage_probe.is_some());
        }
        access(stores.entry(Arc::clone(store)).or_insert_with(|| StoreState {
            thread_count: 0,
            counter_thread_count: 0,
            queues: Default::default(),
            outage_probe: None,
            logger: Arc::default(),
        }))
    }

    /// Runs `job` on a new thread, or queues it if the store has all of its threads. Threads end with the queue.
    pub(super) fn submit(
        self: &Arc<Self>,
        runtime: &dyn Runtime,
        store: &Arc<str>,
        (task_id, priority): (usize, Priority),
        job: Job,
    ) -> Result<()> {
        let start_or_queue = |state: &mut StoreState<P>| {
            if state.acquire_thread(priority) {
                return Some(job);
            }
            state.queues[priority as usize].push_back(QueuedJob { task_id, job });
            None
        };
        let Some(job) = self.with_store(store, start_or_queue) else { return Ok(()) };
        let (executor, owned_store) = (Arc::clone(self), Arc::clone(store));
        runtime.spawn(Box::new(move || executor.run_jobs(&owned_store, Some((priority, job))))).inspect_err(
            |_| {
                // Jobs that were queued behind the thread that could not start have no other way to run.
                let next = self.with_store(store, |state| state.take_next(priority));
                self.run_jobs(store, next);
            },
        )
    }

    /// Moves a queued prefetch ahead of those that no caller waits for. Returns whether it was queued.
    pub(super) fn promote(&self, store: &Arc<str>, task_id: usize) -> bool {
        self.with_store(store, |state| {
            let [_, blocking, prefetches] = &mut state.queues;
            let index = prefetches.iter().position(|queued| queued.task_id == task_id);
            index.map(|index| blocking.extend(prefetches.remove(index))).is_some()
        })
    }

    fn run_jobs(&self, store: &Arc<str>, mut next: Option<(Priority, Job)>) {
        while let Some((priority, job)) = next {
            let _: Result<()> = catch_panic(|| {
                job();
                Ok(())
            });
            next = self.with_store(store, |state| state.take_next(priority));
        }
    }
}
