//! A generator's counters in this process.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::logging::RateLimitedLogger;

#[derive(Default)]
pub(crate) struct Metrics {
    pub(crate) rollbacks: EventCounter,
    pub(crate) fallbacks: EventCounter,
    pub(crate) leases_lost: EventCounter,
    pub(crate) forward_steps: EventCounter,
    pub(crate) renewals: EventCounter,
}

#[derive(Default)]
pub(crate) struct EventCounter {
    count: AtomicU64,
    logger: RateLimitedLogger,
}

impl EventCounter {
    pub(crate) fn increment(&self) {
        self.count.fetch_add(1, Relaxed);
    }

    pub(crate) fn increment_and_warn(&self, message: impl FnOnce() -> String) {
        self.increment();
        self.logger.warn(message);
    }

    pub(crate) fn get_count(&self) -> u64 {
        self.count.load(Relaxed)
    }
}
