//! Warnings, sent to Rust's `log` or queued for a host language's logger.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

pub(crate) use log::Level;

use crate::sync::Mutex;
use crate::sys::clock::read_monotonic;
use crate::sys::fork::PerProcess;

const MAX_QUEUE_LENGTH: usize = 64;
const MIN_INTERVAL_NS: i64 = 10_000_000_000;

static IS_QUEUE_ENABLED: AtomicBool = AtomicBool::new(false);
static IS_PENDING: AtomicBool = AtomicBool::new(false);
static QUEUE: PerProcess<Mutex<Vec<(Level, String)>>> = PerProcess::new();

/// Queues warnings for [`drain`] from now on, instead of logging them.
pub fn enable_queue() {
    IS_QUEUE_ENABLED.store(true, Relaxed);
}

/// Whether the queue may hold a warning.
#[inline]
pub fn is_pending() -> bool {
    IS_PENDING.load(Relaxed)
}

/// Passes each queued warning to `deliver`, oldest first.
#[inline]
pub fn drain(mut deliver: impl FnMut(Level, &str)) {
    if is_pending() {
        for (level, message) in take_queue() {
            deliver(level, &message);
        }
    }
}

#[cold]
fn take_queue() -> Vec<(Level, String)> {
    let mut queue = QUEUE.get().lock();
    IS_PENDING.store(false, Relaxed);
    std::mem::take(&mut queue)
}

/// Logs at most one message in `MIN_INTERVAL_NS`.
#[derive(Default)]
pub(crate) struct RateLimitedLogger {
    next_allowed_ns: AtomicI64,
}

impl RateLimitedLogger {
    pub(crate) const fn new() -> Self {
        Self { next_allowed_ns: AtomicI64::new(0) }
    }

    #[cold]
    pub(crate) fn warn(&self, message: impl FnOnce() -> String) {
        let now_ns = read_monotonic().0;
        let advance = |next_allowed_ns| (now_ns >= next_allowed_ns).then_some(now_ns + MIN_INTERVAL_NS);
        if self.next_allowed_ns.try_update(Relaxed, Relaxed, advance).is_ok() {
            emit(Level::Warn, message());
        }
    }
}

pub(crate) fn emit(level: Level, message: String) {
    if !IS_QUEUE_ENABLED.load(Relaxed) {
        return log::log!(target: "rimeid", level, "{message}");
    }
    let mut queue = QUEUE.get().lock();
    if queue.len() < MAX_QUEUE_LENGTH {
        queue.push((level, message));
    }
    IS_PENDING.store(true, Relaxed);
}
