//! Lets a thread sleep until something changes.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// A count of changes. Read it, check the condition, then wait for the count to move.
#[derive(Default)]
pub(crate) struct Signal {
    count: AtomicU32,
    #[cfg(not(target_os = "linux"))]
    mutex: std::sync::Mutex<()>,
    #[cfg(not(target_os = "linux"))]
    condvar: std::sync::Condvar,
}

impl Signal {
    pub(crate) fn count(&self) -> u32 {
        self.count.load(Ordering::SeqCst)
    }

    pub(crate) fn notify(&self) {
        self.count.fetch_add(1, Ordering::SeqCst);
        self.wake();
    }
}

/// The futex has a relative timeout. `Condvar` works out a deadline from libc's clock, which `faketime` moves.
#[cfg(target_os = "linux")]
impl Signal {
    fn wake(&self) {
        use rustix::thread::futex::{Flags, wake};
        _ = wake(&self.count, Flags::PRIVATE, i32::MAX as u32);
    }

    /// Returns once the count is not `seen_count`, or after `timeout`, or early for no reason.
    pub(crate) fn wait(&self, seen_count: u32, timeout: Duration) {
        use rustix::thread::futex::{Flags, Timespec, wait};
        let timeout = Timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos().into() };
        _ = wait(&self.count, Flags::PRIVATE, seen_count, Some(&timeout));
    }
}

#[cfg(not(target_os = "linux"))]
impl Signal {
    fn wake(&self) {
        let _guard = self.mutex.lock();
        self.condvar.notify_all();
    }

    /// Returns once the count is not `seen_count`, or after `timeout`.
    pub(crate) fn wait(&self, seen_count: u32, timeout: Duration) {
        if let Ok(guard) = self.mutex.lock() {
            drop(self.condvar.wait_timeout_while(guard, timeout, |()| self.count() == seen_count));
        }
    }
}
