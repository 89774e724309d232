//! The cached clock: instead of reading the time, a fast path asks whether its last reading still holds.
//!
//! A reading holds until a value of the CPU's cycle counter. Every estimate errs towards expiring
//! early, which costs only another reading.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::sys::clock;
use crate::time::{MonotonicNs, NS_PER_MS, UnixMs, from_nanos};

/// No reading holds longer than this, so a step of the clock is soon seen.
const MAX_VALIDITY_NS: i64 = 1_000_000;
/// A deadline further away than this means that the counter went back.
const MAX_VALIDITY_CYCLES: u64 = 1 << 22;

/// The wall clock, and the cycle counter just before.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub(crate) cycles: u64,
    pub(crate) wall_ns: i64,
}

impl Reading {
    #[inline(always)]
    pub(crate) fn now() -> Self {
        Self { cycles: clock::cycles(), wall_ns: clock::wall_ns() }
    }

    #[inline(always)]
    pub(crate) fn wall(self) -> UnixMs {
        UnixMs(self.wall_ns / NS_PER_MS)
    }

    pub(crate) fn get_duration_until(self, time: UnixMs) -> std::time::Duration {
        from_nanos(time.0.saturating_mul(NS_PER_MS) - self.wall_ns)
    }

    /// A number below `bound` (or 0) that is as good as random for spreading shards, and needs no state.
    #[inline(always)]
    pub(crate) fn noise_below(self, bound: u64) -> u64 {
        let fold = |product: u128| (product >> 64) as u64 ^ product as u64;
        let noise =
            fold(u128::from(self.cycles.rotate_left(32) ^ self.wall_ns as u64) * 0x9e37_79b9_7f4a_7c15);
        ((u128::from(noise.wrapping_mul(0xbf58_476d_1ce4_e5b9)) * u128::from(bound)) >> 64) as u64
    }

    /// The counter's value shortly before the clock reaches `until`.
    #[inline(always)]
    pub(crate) fn get_expiry(self, until: UnixMs) -> u64 {
        let remaining_ns =
            until.0.saturating_mul(NS_PER_MS).saturating_sub(self.wall_ns).clamp(0, MAX_VALIDITY_NS);
        let remaining = (remaining_ns as u64 * rate(self.cycles)) >> RATE_SHIFT;
        self.cycles.wrapping_add(remaining.min(MAX_VALIDITY_CYCLES))
    }
}

#[derive(Default)]
pub(crate) struct Deadline(AtomicU64);

impl Deadline {
    pub(crate) const fn expired() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline(always)]
    pub(crate) fn holds(&self) -> bool {
        self.across(|| ()).is_some()
    }

    /// Does `work`, and returns its result if a reading from before it still holds. Reading the counter
    /// after an atomic operation overlaps the two.
    #[inline(always)]
    pub(crate) fn across<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        // Acquire, so that what was stored before `set` is seen.
        let (until, result) = (self.0.load(std::sync::atomic::Ordering::Acquire), work());
        (until.wrapping_sub(clock::cycles()) < MAX_VALIDITY_CYCLES).then_some(result)
    }

    #[inline(always)]
    pub(crate) fn set(&self, cycles: u64) {
        self.0.store(cycles, std::sync::atomic::Ordering::Release);
    }
}

const RATE_SHIFT: u32 = 16;
static RATE: AtomicU64 = AtomicU64::new(0);
static MEASURED_AT: AtomicU64 = AtomicU64::new(0);
static INTERVAL: AtomicU64 = AtomicU64::new(0);

/// A little under the cycles in a nanosecond, in fixed point; 0 until it is known.
#[inline(always)]
fn rate(cycles: u64) -> u64 {
    if cfg!(not(target_arch = "x86_64")) {
        return 1 << RATE_SHIFT;
    }
    if cycles.wrapping_sub(MEASURED_AT.load(Relaxed)) > INTERVAL.load(Relaxed) {
        measure();
    }
    RATE.load(Relaxed)
}

/// Measures the rate between this call and the last, so that nobody pauses to calibrate.
#[cold]
fn measure() {
    struct Anchor {
        before_ns: MonotonicNs,
        cycles: u64,
        rate: Option<u64>,
    }
    static ANCHOR: Mutex<Option<Anchor>> = Mutex::new(None);
    let Ok(mut anchor) = ANCHOR.try_lock() else { return };

    let (before_ns, cycles, after_ns) = (clock::read_monotonic(), clock::cycles(), clock::read_monotonic());
    let rate = anchor.as_ref().map(|last| {
        let span_ns = (after_ns - last.before_ns).max(1) as u128;
        let rate = (u128::from(cycles.wrapping_sub(last.cycles)) << RATE_SHIFT) / span_ns;
        // Over 10 GHz, the counter jumped.
        let rate = if rate > 10 << RATE_SHIFT { 0 } else { rate as u64 };
        // The lower of two measurements, in case it jumped by less.
        RATE.store(rate.min(last.rate.unwrap_or(rate)) * 255 / 256, Relaxed);
        rate
    });
    *anchor = Some(Anchor { before_ns, cycles, rate });
    MEASURED_AT.store(cycles, Relaxed);
    INTERVAL.store((INTERVAL.load(Relaxed) * 4).clamp(1 << 17, 1 << 27), Relaxed);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_never_holds_past_its_millisecond() {
        let (deadline, mut held) = (Deadline::expired(), 0);
        for _ in 0..100 {
            let reading = Reading::now();
            deadline.set(reading.get_expiry(reading.wall() + 1));
            loop {
                let now = Reading::now().wall();
                if !deadline.holds() {
                    break;
                }
                assert_eq!(now, reading.wall());
                held += 1;
            }
            std::thread::sleep(std::time::Duration::from_micros(300));
        }
        assert!(held > 0, "no reading was ever cached");
    }
}
