//! UUIDs of versions 4 and 7, as in RFC 9562.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use uuid::{Builder, Uuid};

use crate::runtime::cached_clock::{Deadline, Reading};
use crate::sys::random;

/// A random UUID.
///
/// ```
/// assert_eq!(rimeid::uuid4().get_version_num(), 4);
/// ```
#[inline(always)]
pub fn uuid4() -> Uuid {
    static DEADLINE: Deadline = Deadline::expired();
    #[cold]
    fn redraw() -> [u64; 2] {
        let reading = Reading::now();
        random::expire_generators(reading.wall());
        DEADLINE.set(reading.get_expiry(reading.wall() + 1));
        random::draw()
    }
    let [high, low] = DEADLINE.across(random::draw).unwrap_or_else(redraw);
    Builder::from_random_bytes((u128::from(high) << 64 | u128::from(low)).to_ne_bytes()).into_uuid()
}

/// The width of the counter that follows the time: the RFC's "fixed bit-length dedicated counter".
const COUNTER_BITS: u32 = 20;

/// A UUID that starts with the time. They are strictly increasing in a process, also when the clock stands
/// still or goes back, and 54 random bits keep processes apart.
///
/// ```
/// assert!(rimeid::uuid7() < rimeid::uuid7());
/// ```
#[inline(always)]
pub fn uuid7() -> Uuid {
    /// The last UUID's milliseconds and counter. A full counter carries into the time.
    static LAST: AtomicU64 = AtomicU64::new(0);
    static DEADLINE: Deadline = Deadline::expired();
    #[cold]
    fn read_clock() {
        let reading = Reading::now();
        random::expire_generators(reading.wall());
        if reading.wall().0 as u64 > LAST.load(Relaxed) >> COUNTER_BITS {
            // The counter starts in its lower half, so that there is room to count.
            let start = random::draw::<1>()[0] >> (64 - COUNTER_BITS + 1);
            LAST.fetch_max((reading.wall().0 as u64) << COUNTER_BITS | start, Relaxed);
        }
        DEADLINE.set(reading.get_expiry(reading.wall() + 1));
    }

    let advance = || (random::draw(), LAST.fetch_add(1, Relaxed) + 1);
    let ([random], word) = DEADLINE.across(advance).unwrap_or_else(|| {
        read_clock();
        advance()
    });
    compose_v7(word >> COUNTER_BITS, word & ((1 << COUNTER_BITS) - 1), random)
}

/// Puts the counter's high 12 bits after the version, and its low 8 after the variant.
#[inline]
fn compose_v7(unix_ms: u64, counter: u64, random: u64) -> Uuid {
    let (high, low) = (unix_ms << 16 | counter >> 8, (counter & 0xff) << 54 | random >> 10);
    // The bits are set here because `Builder` is not inlined, and then works a byte index a time.
    let (version, variant) = (0x7 << 12, 0b10 << 62);
    Uuid::from_bytes((u128::from(high | version) << 64 | u128::from(low | variant)).to_be_bytes())
}

/// A UUID's usual text, in lower case with hyphens, without an allocation.
#[inline(always)]
pub fn uuid_text(uuid: &Uuid) -> [u8; 36] {
    const HYPHEN: u64 = b'-' as u64;
    let digits = crate::sys::hex::digits(*uuid.as_bytes());
    let [a, b, c, d] = std::array::from_fn(|index| u64::from_le_bytes(digits.as_chunks().0[index]));
    // Whole words, because a read that spans several smaller writes has to wait until they reach the cache.
    let words = [
        a,
        HYPHEN | (b & 0xffff_ffff) << 8 | HYPHEN << 40 | b >> 32 << 48,
        b >> 48 | HYPHEN << 16 | (c & 0xffff_ffff) << 24 | HYPHEN << 56,
        c >> 32 | d << 32,
        d >> 32,
    ];
    let mut text = [0; 36];
    text.copy_from_slice(&words.map(u64::to_le_bytes).as_flattened()[..36]);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_7_matches_the_example_in_rfc_9562() {
        let rand_b: u64 = 0x18C4_DC0C_0C07_398F;
        let uuid = compose_v7(0x017F_22E2_79B0, 0xCC3 << 8 | rand_b >> 54, rand_b << 10);
        assert_eq!(&uuid_text(&uuid), b"017f22e2-79b0-7cc3-98c4-dc0c0c07398f");
    }

    #[test]
    fn version_4_matches_the_example_in_rfc_9562() {
        let uuid = Builder::from_random_bytes(0x9191_08F7_52D1_3320_5BAC_F847_DB41_48A8_u128.to_be_bytes());
        assert_eq!(&uuid_text(uuid.as_uuid()), b"919108f7-52d1-4320-9bac-f847db4148a8");
    }

    #[test]
    fn text_is_what_the_uuid_crate_prints() {
        for uuid in (0..1000).map(|_| uuid4()).chain([Uuid::nil(), Uuid::max()]) {
            assert_eq!(uuid_text(&uuid), uuid.to_string().as_bytes());
        }
    }
}
