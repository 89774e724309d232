//! The process's one timer thread. It lives only while something is scheduled.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crate::sync::Mutex;
use crate::sys::clock::read_monotonic;
use crate::sys::fork::PerProcess;
use crate::sys::futex::Signal;
use crate::time::{MonotonicNs, from_nanos, to_nanos};

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Timer {
    queue: Mutex<Queue>,
    changed: Signal,
}

#[derive(Default)]
struct Queue {
    /// By time due, then by order of arrival.
    jobs: BTreeMap<(MonotonicNs, u64), Job>,
    job_count: u64,
    is_running: bool,
}

static TIMER: PerProcess<Timer> = PerProcess::new();

pub(crate) fn schedule(delay: Duration, job: Job) -> std::io::Result<()> {
    let timer = TIMER.get();
    let mut queue = timer.queue.lock();
    if !queue.is_running {
        crate::sys::thread::spawn(|| run(timer))?;
        queue.is_running = true;
    }
    queue.job_count += 1;
    let key = (read_monotonic() + to_nanos(delay), queue.job_count);
    queue.jobs.insert(key, job);
    let earliest = queue.jobs.keys().next() == Some(&key);
    drop(queue);
    if earliest {
        timer.changed.notify();
    }
    Ok(())
}

fn run(timer: &Timer) {
    loop {
        let seen_count = timer.changed.count();
        let mut queue = timer.queue.lock();
        let Some(earliest) = queue.jobs.first_entry() else {
            queue.is_running = false;
            return;
        };
        let remaining_ns = earliest.key().0 - read_monotonic();
        let due = (remaining_ns <= 0).then(|| earliest.remove());
        drop(queue);
        match due {
            // One job's panic must not stop every lease and pool in the process.
            Some(job) => _ = catch_unwind(AssertUnwindSafe(job)),
            None => timer.changed.wait(seen_count, from_nanos(remaining_ns)),
        }
    }
}
