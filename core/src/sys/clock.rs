//! The operating system's clocks and the CPU's cycle counter.

use crate::time::MonotonicNs;

/// The wall clock in Unix nanoseconds, read through libc so that `faketime` can stand in.
#[cfg(unix)]
#[inline(always)]
pub(crate) fn wall_ns() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes one `timespec`, and this clock always exists.
    unsafe { libc::clock_gettime(libc::CLOCK_REALTIME, &mut time) };
    time.tv_sec.max(0).saturating_mul(1_000_000_000).saturating_add(time.tv_nsec)
}

/// The wall clock in Unix nanoseconds.
#[cfg(windows)]
pub(crate) fn wall_ns() -> i64 {
    let since = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    i64::try_from(since.as_nanos()).unwrap_or(i64::MAX)
}

/// Bypasses libc, so a frozen `faketime`
/// cannot stop a timeout.
#[cfg(unix)]
pub(crate) fn read_monotonic() -> MonotonicNs {
    use rustix::time::{ClockId, clock_gettime};
    // Linux's monotonic clock stops while the machine sleeps; macOS's does not.
    #[cfg(target_os = "linux")]
    let time = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let time = clock_gettime(ClockId::Monotonic);
    MonotonicNs(time.tv_sec * 1_000_000_000 + time.tv_nsec)
}

#[cfg(windows)]
pub(crate) fn read_monotonic() -> MonotonicNs {
    use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
    let (mut count, mut per_second) = (0, 1);
    // SAFETY: each call writes one integer.
    unsafe { (QueryPerformanceCounter(&mut count), QueryPerformanceFrequency(&mut per_second)) };
    MonotonicNs((i128::from(count) * 1_000_000_000 / i128::from(per_second)) as i64)
}

/// A counter that is cheaper to read than the wall clock. Only x86-64 has one that we trust.
#[inline(always)]
pub(crate) fn cycles() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    return wall_ns() as u64;
}
