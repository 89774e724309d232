//! Clocks, randomness and threads, behind one trait so that the simulator can supply its own. No fast path
//! calls it.

pub(crate) mod cached_clock;
mod timer;

use std::time::Duration;

use cached_clock::Reading;

use crate::error::{Result, error};
use crate::sys::futex::Signal;
use crate::sys::{self, clock, random};
use crate::time::{MIN_STEP_MS, MonotonicNs, UnixMs};

cfg_select! {
    test => { pub(crate) use crate::sim::primitives::Deadline; }
    _ => { pub(crate) use cached_clock::Deadline; }
}

pub(crate) type Job = Box<dyn FnOnce() + Send>;

/// When the machine booted, according to a wall clock that shows `now`.
#[derive(Clone, Copy)]
pub(crate) struct BootTime {
    pub(crate) now: UnixMs,
    earliest: UnixMs,
    /// The value to record for `get_forward_step_ms`.
    pub(crate) latest: UnixMs,
}

impl BootTime {
    /// How far the wall clock has stepped forward since `recorded` was read. A restored snapshot looks the same.
    pub(crate) fn get_forward_step_ms(&self, recorded: UnixMs) -> Option<i64> {
        Some(self.earliest - recorded).filter(|step_ms| *step_ms > MIN_STEP_MS)
    }
}

pub(crate) trait Runtime: Send + Sync {
    fn read_clock(&self) -> Reading;
    /// The cycle count at which `reading` expires, which is before the wall clock reaches `until`.
    fn get_expiry(&self, reading: Reading, until: UnixMs) -> u64;
    fn read_monotonic(&self) -> MonotonicNs;
    fn random(&self) -> u64;
    fn sleep(&self, duration: Duration);
    /// Sleeps until the signal's count differs from `seen_count`, for at most `timeout`.
    fn wait(&self, signal: &Signal, seen_count: u32, timeout: Duration);
    /// Runs `job` on a new thread.
    fn spawn(&self, job: Job) -> Result<()>;
    /// Runs `job`, which must not block, after `delay`.
    fn schedule(&self, delay: Duration, job: Job) -> Result<()>;
}

impl dyn Runtime {
    /// `read_clock` without dynamic dispatch outside tests. The first call of a tick often follows a pause,
    /// when every page of code and data that it touches is a cache miss.
    #[inline(always)]
    pub(crate) fn read_clock_direct(&self) -> Reading {
        if cfg!(test) { self.read_clock() } else { Reading::now() }
    }

    /// `get_expiry`, likewise.
    #[inline(always)]
    pub(crate) fn get_expiry_direct(&self, reading: Reading, until: UnixMs) -> u64 {
        if cfg!(test) { self.get_expiry(reading, until) } else { reading.get_expiry(until) }
    }

    pub(crate) fn read_wall(&self) -> UnixMs {
        self.read_clock().wall()
    }

    /// Reads the wall clock between two readings of the monotonic one, so that a pause widens the result and does
    /// not look like a step.
    pub(crate) fn read_boot_time(&self) -> BootTime {
        let (before, now, after) = (self.read_monotonic(), self.read_wall(), self.read_monotonic());
        BootTime { now, earliest: after.get_boot_time(now), latest: before.get_boot_time(now) }
    }

    /// A random number below `bound`, or 0 if `bound` is 0.
    pub(crate) fn random_below(&self, bound: u64) -> u64 {
        ((u128::from(self.random()) * u128::from(bound)) >> 64) as u64
    }
}

pub(crate) struct OsRuntime;

impl Runtime for OsRuntime {
    fn read_clock(&self) -> Reading {
        Reading::now()
    }

    fn get_expiry(&self, reading: Reading, until: UnixMs) -> u64 {
        reading.get_expiry(until)
    }

    fn read_monotonic(&self) -> MonotonicNs {
        clock::read_monotonic()
    }

    fn random(&self) -> u64 {
        random::next_u64()
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }

    fn wait(&self, signal: &Signal, seen_count: u32, timeout: Duration) {
        signal.wait(seen_count, timeout);
    }

    fn spawn(&self, job: Job) -> Result<()> {
        sys::thread::spawn(job).map_err(convert_spawn_error)
    }

    fn schedule(&self, delay: Duration, job: Job) -> Result<()> {
        timer::schedule(delay, job).map_err(convert_spawn_error)
    }
}

fn convert_spawn_error(cause: std::io::Error) -> crate::Error {
    error!(Internal, "cannot start a thread: {cause}; raise the process's limits").with_source(cause)
}
