//! The atomics and locks that the protocol is built on, named in one place so that tests can replace them:
//! the simulator with ones that let another thread run first, and `loom` with its own.

cfg_select! {
    test => {
        pub(crate) use crate::sim::primitives::{AtomicBool, AtomicI64, AtomicU64, Lock, MutexGuard};
    }
    _ => {
        pub(crate) use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
        pub(crate) use std::sync::{Mutex as Lock, MutexGuard};
    }
}

/// A mutex that a panic does not poison: no critical section here leaves its data half changed.
#[derive(Default)]
pub(crate) struct Mutex<T>(Lock<T>);

impl<T> Mutex<T> {
    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
