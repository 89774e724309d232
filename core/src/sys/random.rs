//! Random numbers that differ between a process and its forks and memory snapshots.

use std::cell::RefCell;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::fork;
use crate::time::UnixMs;

/// Comes straight from the kernel, so no copy of this process's memory predicts it.
pub(crate) fn next_u64() -> u64 {
    getrandom::u64().expect("the system gives random bytes")
}

/// The wall clock's second, as last given to [`expire_generators`].
static CURRENT_SECOND: AtomicI64 = AtomicI64::new(0);

struct Seeded {
    epoch: u64,
    second: i64,
    generator: StdRng,
}

thread_local! {
    static GENERATOR: RefCell<Option<Seeded>> = const { RefCell::new(None) };
}

/// Makes every thread reseed if the wall clock has entered another second, as it has when a snapshot is restored.
pub(crate) fn expire_generators(now: UnixMs) {
    if CURRENT_SECOND.load(Relaxed) != now.0 / 1000 {
        CURRENT_SECOND.store(now.0 / 1000, Relaxed);
    }
}

/// Draws from this thread's cryptographic generator. The caller must have passed a current reading of the clock
/// to [`expire_generators`].
#[inline(always)]
pub(crate) fn draw<const N: usize>() -> [u64; N] {
    GENERATOR.with_borrow_mut(|slot| {
        let generator = match slot {
            Some(Seeded { epoch, second, generator })
                if *epoch == fork::get_epoch() && *second == CURRENT_SECOND.load(Relaxed) =>
            {
                generator
            }
            _ => reseed(slot),
        };
        std::array::from_fn(|_| generator.next_u64())
    })
}

#[cold]
fn reseed(slot: &mut Option<Seeded>) -> &mut StdRng {
    let (epoch, second, mut seed) = (fork::init_epoch(), CURRENT_SECOND.load(Relaxed), [0; 32]);
    getrandom::fill(&mut seed).expect("the system gives random bytes");
    &mut slot.insert(Seeded { epoch, second, generator: StdRng::from_seed(seed) }).generator
}
