//! Atomics and locks that may yield to another simulated thread before each operation. Outside a
//! schedule they are the ordinary ones.

pub(crate) use std::sync::MutexGuard;
use std::sync::atomic::{self, Ordering};
use std::sync::{LockResult, Mutex};

use super::scheduler::{self, step};
use crate::runtime::cached_clock as deadline;

macro_rules! atomic {
    ($name:ident($value:ty): $($change:ident),*) => {
        #[derive(Default)]
        #[repr(transparent)]
        pub(crate) struct $name(atomic::$name);

        #[allow(dead_code, reason = "the types have the same methods, whichever the protocol uses")]
        impl $name {
            pub(crate) const fn new(value: $value) -> Self {
                Self(atomic::$name::new(value))
            }

            fn stepped(&self) -> &atomic::$name {
                step();
                &self.0
            }

            pub(crate) fn load(&self, order: Ordering) -> $value {
                self.stepped().load(order)
            }

            pub(crate) fn store(&self, value: $value, order: Ordering) {
                self.stepped().store(value, order);
            }

            pub(crate) fn compare_exchange(
                &self, old: $value, new: $value, won: Ordering, lost: Ordering,
            ) -> Result<$value, $value> {
                self.stepped().compare_exchange(old, new, won, lost)
            }

            pub(crate) fn compare_exchange_weak(
                &self, old: $value, new: $value, won: Ordering, lost: Ordering,
            ) -> Result<$value, $value> {
                self.compare_exchange(old, new, won, lost)
            }

            pub(crate) fn try_update(
                &self, won: Ordering, lost: Ordering, change: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                self.stepped().try_update(won, lost, change)
            }

            $(pub(crate) fn $change(&self, value: $value, order: Ordering) -> $value {
                self.stepped().$change(value, order)
            })*
        }
    };
}

atomic!(AtomicBool(bool): swap);
atomic!(AtomicI64(i64): swap, fetch_max, fetch_min);
atomic!(AtomicU64(u64): swap, fetch_add, fetch_max, fetch_or);

/// No critical section has a step in it, so a simulated thread never finds this locked.
#[derive(Default)]
pub(crate) struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub(crate) fn lock(&self) -> LockResult<MutexGuard<'_, T>> {
        step();
        self.0.lock()
    }
}

/// In a schedule, the cycle counter is the simulated time.
#[derive(Default)]
pub(crate) struct Deadline {
    real: deadline::Deadline,
    simulated: AtomicU64,
}

impl Deadline {
    pub(crate) const fn expired() -> Self {
        Self { real: deadline::Deadline::expired(), simulated: AtomicU64::new(0) }
    }

    pub(crate) fn holds(&self) -> bool {
        if scheduler::in_thread() {
            self.simulated.load(Ordering::Acquire) > scheduler::now_ns() as u64
        } else {
            self.real.holds()
        }
    }

    pub(crate) fn set(&self, cycles: u64) {
        self.real.set(cycles);
        self.simulated.store(cycles, Ordering::Release);
    }
}
