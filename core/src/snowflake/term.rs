//! The fast path.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};

use super::position::PositionLayout;
use super::shared_state::{FENCE, SharedState};
use crate::id_source::Block;
use crate::runtime::Deadline;
use crate::sys::mmap::Mapped;
use crate::sys::slot_cell::{Pinned, SlotCell, SlotPool};

/// What the fast path reads of a term, without a pin.
///
/// A paused thread may find its slot reused for another term. That term has the same position layout, so the
/// thread at worst allocates a valid position there, and then discards the ID.
pub(crate) struct FastPath {
    /// While this holds, the tick of `last_position` is not behind the clock.
    deadline: Deadline,
    state: AtomicPtr<SharedState>,
    /// What turns a position into an ID.
    worker_offset: AtomicU64,
    /// The run mask and the fence, so that one comparison tests both.
    mask: u64,
    positions: PositionLayout,
}

impl FastPath {
    #[inline(always)]
    fn last_position(&self) -> &crate::sync::AtomicU64 {
        // SAFETY: it is set before the slot is first published, and `Mapped::succeed` keeps the address readable.
        unsafe { &*self.state.load(Acquire) }.last_position()
    }

    /// The next ID of the current tick, if the clock is still in it and it has one left. Whoever entered the
    /// tick checked the ceiling, so only the fence is checked here.
    #[inline(always)]
    fn next(&self) -> Option<i64> {
        if !self.deadline.holds() {
            return None;
        }
        let last_position = self.last_position();
        let mut last = last_position.load(Relaxed);
        while last & self.mask < self.positions.run_end {
            let next = last + self.positions.step;
            match last_position.compare_exchange_weak(last, next, Relaxed, Relaxed) {
                Ok(_) => return Some(self.to_id(next)),
                Err(current) => last = current,
            }
        }
        None
    }

    #[inline]
    fn next_block(&self, max_count: usize) -> Option<Block> {
        let last = self.deadline.holds().then(|| self.last_position().load(Relaxed))?;
        (last & self.mask < self.positions.run_end)
            .then(|| self.allocate(last, last + self.positions.step, max_count))?
    }

    /// Allocates up to `max_count` positions from `first`, if `last_position` still equals `last`.
    #[inline(always)]
    pub(crate) fn allocate(&self, last: u64, first: u64, max_count: usize) -> Option<Block> {
        let (count, step) = (self.positions.get_run_length(first).min(max_count as u64), self.positions.step);
        // Whoever sees a position in a new tick must also see the ceiling that allowed it.
        self.last_position().compare_exchange(last, first + (count - 1) * step, Release, Relaxed).ok()?;
        Some(Block { first: self.to_id(first), step: step as i64, count: count as usize })
    }

    #[inline(always)]
    pub(crate) fn to_id(&self, position: u64) -> i64 {
        position.wrapping_add(self.worker_offset.load(Relaxed)) as i64
    }

    #[inline(always)]
    pub(crate) fn set_deadline(&self, cycles: u64) {
        self.deadline.set(cycles);
    }
}

pub(crate) type TermPool = SlotPool<FastPath, Mapped<SharedState>>;

/// A process's mapping of one host file. It stays valid in a forked child.
pub(crate) type LeaseTerm = Pinned<FastPath, Mapped<SharedState>>;

impl LeaseTerm {
    pub(crate) fn create(
        pool: &'static TermPool,
        state: Mapped<SharedState>,
        positions: PositionLayout,
        worker_shift: u32,
    ) -> Self {
        let create = || FastPath {
            deadline: Deadline::expired(),
            state: AtomicPtr::default(),
            worker_offset: AtomicU64::new(0),
            mask: positions.run_mask | FENCE,
            positions,
        };
        pool.acquire(
            |slot| slot.positions == positions,
            create,
            |slot, previous| {
                slot.deadline.set(0);
                slot.worker_offset.store(state.header().worker << worker_shift, Relaxed);
                let state = state.succeed(previous);
                slot.state.store(ptr::from_ref(&*state).cast_mut(), Release);
                state
            },
        )
    }

    #[inline(always)]
    pub(crate) fn state(&self) -> &SharedState {
        self.value()
    }
}

/// The process's latest term.
pub(crate) struct CurrentTerm(SlotCell<FastPath, Mapped<SharedState>>);

impl CurrentTerm {
    pub(crate) const fn new() -> Self {
        Self(SlotCell::new())
    }

    #[inline(always)]
    pub(crate) fn next(&self) -> Option<i64> {
        self.0.read_optimistic(FastPath::next)
    }

    /// As `next`, for up to `max_count` IDs.
    #[inline]
    pub(crate) fn next_block(&self, max_count: usize) -> Option<Block> {
        self.0.read_optimistic(|term| term.next_block(max_count))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<LeaseTerm> {
        self.0.pin()
    }

    /// The term, unless it is fenced.
    pub(crate) fn get_live(&self) -> Option<LeaseTerm> {
        self.get().filter(|term| !term.state().is_fenced())
    }

    /// Makes `term` the current one unless that is live, and returns whether it did.
    pub(crate) fn adopt(&self, term: &LeaseTerm) -> bool {
        let current = self.get();
        current.as_ref().is_none_or(|current| current.state().is_fenced())
            && self.0.replace(current.as_ref(), Some(term.clone()))
    }

    /// Takes the term of `source`, if it has another.
    #[inline]
    pub(crate) fn follow(&self, source: &Self) {
        if !self.0.has_same_slot(&source.0) {
            self.0.replace(self.get().as_ref(), source.get());
        }
    }

    pub(crate) fn clear(&self) {
        self.0.clear();
    }
}
