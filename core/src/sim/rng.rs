//! The schedule's one source of randomness: SplitMix64, so that a seed means the same in every build.

use std::cell::Cell;

thread_local! {
    static STATE: Cell<u64> = const { Cell::new(0) };
}

pub(super) fn seed(seed: u64) {
    STATE.set(seed);
    STATE.set(next_u64());
}

pub(super) fn next_u64() -> u64 {
    STATE.set(STATE.get().wrapping_add(0x9e37_79b9_7f4a_7c15));
    let mix = |bits: u64, shift: u32, odd: u64| (bits ^ bits >> shift).wrapping_mul(odd);
    mix(mix(mix(STATE.get(), 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb), 31, 1)
}

pub(super) fn below(bound: usize) -> usize {
    ((u128::from(next_u64()) * bound as u128) >> 64) as usize
}

pub(super) fn between(low: i64, high: i64) -> i64 {
    low + below((high - low + 1) as usize) as i64
}

pub(super) fn one_in(denominator: usize) -> bool {
    below(denominator) == 0
}

pub(super) fn pick<T: Copy>(choices: &[T]) -> T {
    choices[below(choices.len())]
}

/// From 1 to `max`, with small sizes as likely as large ones.
pub(super) fn size(max: i64) -> i64 {
    between(1, (max >> below(max.ilog2().min(12) as usize + 1)).max(1))
}
