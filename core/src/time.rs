//! The three kinds of time, as distinct types so that none is compared with another.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use jiff::Timestamp;

/// Defines an instant. Its differences and offsets are plain integers in its own unit.
macro_rules! instant {
    ($(#[$doc:meta] $name:ident;)+) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        #[repr(transparent)]
        pub(crate) struct $name(pub(crate) i64);

        impl Add<i64> for $name {
            type Output = Self;
            #[inline(always)]
            fn add(self, offset: i64) -> Self {
                Self(self.0.saturating_add(offset))
            }
        }

        impl Sub<i64> for $name {
            type Output = Self;
            #[inline(always)]
            fn sub(self, offset: i64) -> Self {
                Self(self.0.saturating_sub(offset))
            }
        }

        impl Sub for $name {
            type Output = i64;
            #[inline(always)]
            fn sub(self, earlier: Self) -> i64 {
                self.0.saturating_sub(earlier.0)
            }
        }
    )+};
}

instant! {
    /// A value of an ID's time field.
    Tick;
    /// A time on a wall clock, in Unix milliseconds.
    UnixMs;
    /// Nanoseconds since boot. This clock is never stepped, and is the same in all of a host's processes.
    MonotonicNs;
}

/// The smallest forward change of the wall clock against the monotonic clock that counts as a step.
pub(crate) const MIN_STEP_MS: i64 = 1000;
pub(crate) const NS_PER_MS: i64 = 1_000_000;

impl UnixMs {
    /// Saturates at the ends of the calendar.
    pub(crate) fn to_timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(if self.0 < 0 {
            Timestamp::MIN
        } else {
            Timestamp::MAX
        })
    }
}

impl fmt::Display for UnixMs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_timestamp().fmt(f)
    }
}

impl MonotonicNs {
    /// What the wall clock shows now, if it showed `boot_time` at boot and has not been stepped.
    pub(crate) fn to_wall(self, boot_time: UnixMs) -> UnixMs {
        boot_time + self.0 / NS_PER_MS
    }

    /// The time of boot according to a wall clock that shows `now`. Only a step of that clock changes it.
    pub(crate) fn get_boot_time(self, now: UnixMs) -> UnixMs {
        now - self.0 / NS_PER_MS
    }
}

pub(crate) fn to_nanos(duration: Duration) -> i64 {
    duration.as_nanos() as i64
}

pub(crate) fn to_millis(duration: Duration) -> i64 {
    duration.as_millis() as i64
}

/// Zero if `ns` is negative.
pub(crate) fn from_nanos(ns: i64) -> Duration {
    Duration::from_nanos(ns.max(0) as u64)
}

/// Zero if `ms` is negative.
pub(crate) fn from_millis(ms: i64) -> Duration {
    Duration::from_millis(ms.max(0) as u64)
}
