//! Randomized backoff for records that many clients update.
//!
//! With retries alone, every attempt competes with all clients, and some call exceeds its timeout.
//! So a process that has met conflicts also pauses between its updates, for longer than they delayed it.
//! Few clients then compete at a time, and they are served roughly in turn.

use std::time::{Duration, Instant};

use super::audit::ProcessCache;
use super::key::Key;
use crate::sys::random;

/// The state of each key that has had a conflict in this process.
static KEYS: ProcessCache<Pacing> = ProcessCache::new();

#[derive(Clone, Copy)]
struct Pacing {
    /// The longest pause between two updates.
    interval: Duration,
    next_update_at: Instant,
}

/// Returns the longest pause that leaves a call most of its `timeout`.
pub(super) fn get_max_pause(timeout: Duration) -> Duration {
    (timeout / 5 * 2).min(Duration::from_secs(2))
}

/// The backoff of one update.
pub(super) struct Backoff {
    key: String,
    max_pause: Duration,
    pacing: Option<Pacing>,
    first_conflict_at: Option<Instant>,
}

impl Backoff {
    /// A `max_pause` of zero disables the backoff.
    pub fn new(key: &Key, max_pause: Duration) -> Self {
        let key = key.to_string();
        let pacing = if max_pause.is_zero() { None } else { KEYS.get(&key) };
        Self { key, max_pause, pacing, first_conflict_at: None }
    }

    pub fn has_conflicted(&self) -> bool {
        self.pacing.is_some()
    }

    pub fn sleep_before_attempt(&self) {
        if let Some(Pacing { next_update_at, .. }) = self.pacing {
            std::thread::sleep(next_update_at.saturating_duration_since(Instant::now()).min(self.max_pause));
        }
    }

    /// An attempt takes longer the more clients compete, so its duration scales the pause before the retry.
    pub fn record_conflict(&mut self, attempt_started_at: Instant) {
        self.first_conflict_at.get_or_insert(attempt_started_at);
        let pause = (attempt_started_at.elapsed() * 4).min(self.max_pause / 8).mul_f64(choose_fraction());
        self.schedule(self.get_interval(), pause);
    }

    pub fn record_success(&mut self) {
        if self.has_conflicted() {
            let delay = self.first_conflict_at.map_or(Duration::ZERO, |instant| instant.elapsed());
            let interval = (self.get_interval() * 2 / 3 + delay * 2).min(self.max_pause);
            self.schedule(interval, interval.mul_f64(0.5 + choose_fraction() / 2.0));
        }
    }

    fn get_interval(&self) -> Duration {
        self.pacing.map_or(Duration::ZERO, |pacing| pacing.interval)
    }

    fn schedule(&mut self, interval: Duration, pause: Duration) {
        if !self.max_pause.is_zero() {
            let pacing = Pacing { interval, next_update_at: Instant::now() + pause };
            self.pacing = Some(pacing);
            KEYS.insert(self.key.clone(), pacing);
        }
    }
}

/// Returns a uniform number from 0 to 1.
fn choose_fraction() -> f64 {
    random::next_u64() as f64 / u64::MAX as f64
}
