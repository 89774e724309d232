//! MongoDB's ObjectId: 4 bytes of seconds, 5 that are random, and a 3-byte counter.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicU64};

use crate::Error;
use crate::error::{error, quoted};
use crate::runtime::cached_clock::{Deadline, Reading};
use crate::sys::fork::PerProcess;
use crate::sys::random;
use crate::time::UnixMs;

/// A BSON ObjectId. It prints and parses as 24 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId([u8; 12]);

const COUNTER: u64 = 0xff_ffff;
/// The random value is replaced this often, so that clones of a memory snapshot diverge.
const MAX_SEED_AGE_MS: i64 = 1000;

#[derive(Default)]
struct Process {
    /// The random value, and in the low 24 bits where the counter starts.
    seed: AtomicU64,
    seeded_ms: AtomicI64,
    seconds: AtomicU64,
    count: AtomicU64,
    deadline: Deadline,
}

impl Process {
    #[cold]
    fn read_clock(&self) {
        let reading = Reading::now();
        let now = reading.wall();
        let (seeded_ms, old_seed) = (self.seeded_ms.load(Acquire), self.seed.load(Relaxed));
        if old_seed == 0 || (now - UnixMs(seeded_ms)).abs() >= MAX_SEED_AGE_MS {
            let kept_bits = if old_seed == 0 { 0 } else { COUNTER };
            _ = self.seed.compare_exchange(
                old_seed,
                random::next_u64() & !kept_bits | old_seed & kept_bits,
                Relaxed,
                Relaxed,
            );
            self.seeded_ms.store(now.0, Release);
        }
        self.seconds.store(now.0 as u64 / 1000, Relaxed);
        self.deadline.set(reading.get_expiry(now + 1));
    }
}

/// A new ObjectId.
///
/// ```
/// let id = rimeid::object_id();
/// assert_eq!(id.to_string().parse::<rimeid::ObjectId>()?, id);
/// # Ok::<(), rimeid::Error>(())
/// ```
#[inline(always)]
pub fn object_id() -> ObjectId {
    static PROCESS: PerProcess<Process> = PerProcess::new();
    let process = PROCESS.get();
    let count = process.count.fetch_add(1, Relaxed);
    if !process.deadline.holds() {
        process.read_clock();
    }
    compose(process.seconds.load(Relaxed) as u32, process.seed.load(Relaxed), count)
}

/// The counter can wrap within a second, so the random value steps once for each full round.
#[inline]
fn compose(seconds: u32, seed: u64, count: u64) -> ObjectId {
    let rest = (seed & !COUNTER).wrapping_add(count & !COUNTER) | seed.wrapping_add(count) & COUNTER;
    let mut bytes = [0; 12];
    bytes[..4].copy_from_slice(&seconds.to_be_bytes());
    bytes[4..].copy_from_slice(&rest.to_be_bytes());
    ObjectId(bytes)
}

impl ObjectId {
    /// The twelve bytes.
    #[inline]
    pub fn bytes(&self) -> [u8; 12] {
        self.0
    }

    /// The 24 hex digits, without an allocation.
    #[inline]
    pub fn text(&self) -> [u8; 24] {
        let (mut bytes, mut text) = ([0; 16], [0; 24]);
        bytes[..12].copy_from_slice(&self.0);
        text.copy_from_slice(&crate::sys::hex::digits(bytes)[..24]);
        text
    }

    /// When it was made.
    pub fn unix_seconds(&self) -> u32 {
        u32::from_be_bytes([self.0[0], self.0[1], self.0[2], self.0[3]])
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.text()))
    }
}

impl FromStr for ObjectId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let digits = text.len() == 24 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let Some(number) = u128::from_str_radix(text, 16).ok().filter(|_| digits) else {
            return Err(error!(InvalidId, "{} is not an ObjectId: expected 24 hex digits", quoted(text)));
        };
        Ok(Self(std::array::from_fn(|index| number.to_be_bytes()[4 + index])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_counter_wraps_and_a_full_round_does_not_repeat() {
        let seed = 0x0102_0304_05ff_fffe;
        let text = |count| compose(0xffff_ffff, seed, count).to_string();
        assert_eq!(text(1), "ffffffff0102030405ffffff");
        assert_eq!(text(2), "ffffffff0102030405000000");
        assert_eq!(text((1 << 24) + 2), "ffffffff0102030406000000");
    }
}
