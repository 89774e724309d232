//! Positions: IDs as they would be if the generator's first worker were worker 0.
//!
//! A tick has one slot for each sequence number of each worker in the width. Slots are in the order of
//! their IDs, and only they are ever reached, so a full tick cannot spill into another worker's bits.

use crate::Layout;
use crate::time::Tick;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PositionLayout {
    /// A *run* is positions that are `step` apart. The bits of `run_mask` rise along it to `run_end`.
    /// It is a whole tick, unless several workers are the lowest field.
    pub(crate) run_mask: u64,
    pub(crate) run_end: u64,
    pub(crate) step: u64,
    /// The slots in a tick.
    pub(crate) capacity: u64,
    time_shift: u32,
    sequence_shift: u32,
    width: u64,
}

impl PositionLayout {
    pub(crate) fn new(layout: &Layout, width: u64) -> Self {
        let (time_shift, sequence_shift) = (layout.time_shift(), layout.sequence_shift());
        let capacity = width << layout.sequence_bits();
        let (run_mask, run_end, step) = if sequence_shift > 0 && width > 1 {
            (layout.max_worker(), width - 1, 1)
        } else {
            ((1 << time_shift) - 1, (capacity - 1) << sequence_shift, 1 << sequence_shift)
        };
        Self { run_mask, run_end, step, capacity, time_shift, sequence_shift, width }
    }

    #[inline]
    pub(crate) fn get_tick(&self, position: u64) -> Tick {
        Tick((position >> self.time_shift) as i64)
    }

    #[inline]
    pub(crate) fn get_position(&self, tick: Tick, slot: u64) -> u64 {
        let low = match self.sequence_shift {
            0 => slot,
            shift => ((slot / self.width) << shift) | (slot % self.width),
        };
        (tick.0 as u64) << self.time_shift | low
    }

    #[inline]
    pub(crate) fn get_last(&self, tick: Tick) -> u64 {
        self.get_position(tick, self.capacity - 1)
    }

    /// The next position in the same tick, unless the tick is full.
    #[inline]
    pub(crate) fn get_next(&self, position: u64) -> Option<u64> {
        if position & self.run_mask < self.run_end {
            return Some(position + self.step);
        }
        (position < self.get_last(self.get_tick(position))).then(|| (position | self.run_mask) + 1)
    }

    /// How many positions its run has from this one on.
    #[inline]
    pub(crate) fn get_run_length(&self, position: u64) -> u64 {
        ((self.run_end - (position & self.run_mask)) >> self.step.trailing_zeros()) + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tick_has_exactly_the_ids_of_its_workers_in_order() {
        for description in
            ["time=41,worker=3,sequence=2", "time=41,sequence=2,worker=3", "time=41,sequence=2"]
        {
            let layout: Layout = description.parse().unwrap();
            for width in 1..=layout.max_worker() + 1 {
                let positions = PositionLayout::new(&layout, width);
                let walked: Vec<u64> =
                    std::iter::successors(Some(positions.get_position(Tick(9), 0)), |position| {
                        positions.get_next(*position)
                    })
                    .collect();
                let compose =
                    |slot| layout.compose(layout.start_of(Tick(9)).0, slot / 4, slot % 4).unwrap() as u64;
                let mut expected: Vec<u64> = (0..width * 4).map(compose).collect();
                expected.sort_unstable();
                assert_eq!(walked, expected, "{description}, width {width}");
                for (slot, position) in walked.iter().enumerate() {
                    assert_eq!(positions.get_position(Tick(9), slot as u64), *position);
                    let run = positions.get_run_length(*position) as usize;
                    assert_eq!(walked[slot + run - 1], position + (run as u64 - 1) * positions.step);
                }
            }
        }
    }
}
