//! The content of a host file: the state that the processes which share a worker have in common.
//!
//! One file is one lease term. Its header never changes, its ceiling only rises, and its fence is permanent.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use super::config::RESERVATION_MS;
use super::position::PositionLayout;
use crate::sync::{AtomicI64, AtomicU64};
use crate::sys::mmap::Plain;
use crate::time::{MonotonicNs, Tick, UnixMs};

/// Set in `last_position` when the term has ended.
pub(crate) const FENCE: u64 = 1 << 63;

/// Names the file's format. An incompatible format must use other file names.
const MAGIC: u64 = u64::from_le_bytes(*b"rimeid\0\x01");

/// More than the writes that a host has in flight at once.
const WRITE_ID_COUNT: u64 = if cfg!(rimeid_loom) { 8 } else { 256 };
/// A lock key holds the first worker modulo this.
const WORKER_MODULUS: u64 = 4096;
/// The longest lease and the largest rollback.
const MAX_LIFETIME_MS: i64 = 8 * 86_400_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct LeaseHeader {
    /// A random ID that the store's records refer to.
    pub(crate) holder: u64,
    pub(crate) worker: u64,
    pub(crate) width: u64,
    /// The first tick that the term may use.
    pub(crate) start_tick: Tick,
    /// 1 if the worker is leased from a coordinator, 0 if it is static.
    pub(crate) leased: u64,
}

impl LeaseHeader {
    pub(crate) fn workers(&self) -> Range<u64> {
        self.worker..self.worker + self.width
    }

    fn compute_checksum(&self) -> u64 {
        let words = [self.holder, self.worker, self.width, self.start_tick.0 as u64, self.leased];
        crc32fast::hash(words.map(u64::to_le_bytes).as_flattened()).into()
    }
}

#[repr(C)]
pub(crate) struct SharedState {
    /// The last position allocated, and [`FENCE`].
    last_position: AtomicU64,
    /// The first tick that the store has not confirmed.
    ceiling_tick: AtomicI64,
    /// The latest wall clock at which an ID was allocated. A rollback is measured from it.
    latest_clock_ms: AtomicI64,
    /// The first tick that the term has not requested. The machine's other terms stay above it.
    requested_ceiling_tick: AtomicI64,
    /// When `last_position` last entered a tick that was ahead of the clock.
    last_lead_ns: AtomicI64,
    /// Until when one process renews in the background, so that the others need not. Only a hint.
    renewal_turn_end_ns: AtomicI64,
    /// The boot time according to the wall clock, at the last renewal.
    boot_time_ms: AtomicI64,
    /// 1 if a successor must rely on the store's record alone.
    invalidated: AtomicU64,
    magic: u64,
    header: LeaseHeader,
    checksum: u64,
    // Release 0.1.0 shares the fields above. In a file that it created, those below start as zero.
    /// The ID of the file that the term was created in.
    file_id: AtomicU64,
    /// The highest ceiling that the store has confirmed in the term's records.
    recorded_ceiling_ms: AtomicI64,
    predecessors: Predecessors,
    /// 1 if a later term may continue this term's lineage.
    has_successor: AtomicU64,
    write_count: AtomicU64,
    /// The IDs of the latest writes to the store, each at the index that its low bits give.
    write_ids: [AtomicU64; WRITE_ID_COUNT as usize],
}

/// What the term's start tick is already above.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Predecessors {
    /// The holder of the first term in the unbroken line of files that this one continues; 0 if it is the first.
    /// The terms of a line have one lock key, so an idle process's lock on an earlier one shows no orphan.
    pub(crate) lineage: u64,
    /// The lock key of an ended term whose file was removed, and that this line replaced.
    pub(crate) removed_lock_key: u64,
    /// The write ID of a revoked standby reservation.
    pub(crate) revocation_id: u64,
}

// SAFETY: it is `repr(C)` and holds only 8-byte integers, and those that change are atomic.
unsafe impl Plain for SharedState {}

impl SharedState {
    /// An unconfirmed term: the tick before `start_tick` is full, and the ceiling is `start_tick`.
    pub(crate) fn new(
        header: LeaseHeader,
        positions: &PositionLayout,
        clock: UnixMs,
        boot_time: UnixMs,
        predecessors: Predecessors,
    ) -> Self {
        Self {
            last_position: AtomicU64::new(positions.get_last(header.start_tick - 1)),
            ceiling_tick: AtomicI64::new(header.start_tick.0),
            latest_clock_ms: AtomicI64::new(clock.0),
            requested_ceiling_tick: AtomicI64::new(header.start_tick.0),
            last_lead_ns: AtomicI64::new(0),
            renewal_turn_end_ns: AtomicI64::new(0),
            boot_time_ms: AtomicI64::new(boot_time.0),
            invalidated: AtomicU64::new(0),
            magic: MAGIC,
            header,
            checksum: header.compute_checksum(),
            file_id: AtomicU64::new(0),
            recorded_ceiling_ms: AtomicI64::new(0),
            predecessors,
            has_successor: AtomicU64::new(0),
            write_count: AtomicU64::new(0),
            write_ids: std::array::from_fn(|_| AtomicU64::new(0)),
        }
    }

    #[inline(always)]
    pub(crate) fn header(&self) -> &LeaseHeader {
        &self.header
    }

    /// For the allocator's compare-and-swap.
    #[inline(always)]
    pub(crate) fn last_position(&self) -> &AtomicU64 {
        &self.last_position
    }

    /// Whether the header is as it was written. A damaged file counts as lost.
    pub(crate) fn is_intact(&self) -> bool {
        self.magic == MAGIC && self.checksum == self.header.compute_checksum()
    }

    /// Whether `last_position` lies between the start tick and the ceiling.
    pub(crate) fn is_consistent(&self, positions: &PositionLayout) -> bool {
        let unused_tick = self.get_unused_tick(positions);
        self.header.start_tick <= unused_tick && unused_tick <= self.get_ceiling()
    }

    pub(crate) fn is_fenced(&self) -> bool {
        self.last_position.load(SeqCst) & FENCE != 0
    }

    /// Ends the term. Returns `false` if it had already ended.
    pub(crate) fn fence(&self) -> bool {
        self.last_position.fetch_or(FENCE, SeqCst) & FENCE == 0
    }

    /// Ends a term whose state cannot be trusted. Returns `false` if it had already ended.
    pub(crate) fn invalidate(&self) -> bool {
        self.invalidated.store(1, SeqCst);
        self.fence()
    }

    pub(crate) fn is_invalidated(&self) -> bool {
        self.invalidated.load(SeqCst) != 0
    }

    /// The tick after that of the last ID. It is final once the term is fenced.
    #[inline]
    pub(crate) fn get_unused_tick(&self, positions: &PositionLayout) -> Tick {
        positions.get_tick(self.last_position.load(SeqCst) & !FENCE) + 1
    }

    #[inline(always)]
    pub(crate) fn get_ceiling(&self) -> Tick {
        Tick(self.ceiling_tick.load(SeqCst))
    }

    /// Returns the previous ceiling.
    pub(crate) fn raise_ceiling(&self, tick: Tick) -> Tick {
        Tick(self.ceiling_tick.fetch_max(tick.0, SeqCst))
    }

    pub(crate) fn get_recorded_ceiling(&self) -> UnixMs {
        UnixMs(self.recorded_ceiling_ms.load(SeqCst))
    }

    pub(crate) fn raise_recorded_ceiling(&self, ceiling: UnixMs) {
        self.recorded_ceiling_ms.fetch_max(ceiling.0, SeqCst);
    }

    /// When the file stops holding anything that its records do not.
    pub(crate) fn get_expiry(&self) -> UnixMs {
        match self.get_recorded_ceiling() {
            UnixMs(0) => self.get_latest_clock() + MAX_LIFETIME_MS,
            ceiling => ceiling.max(self.get_latest_clock() + RESERVATION_MS),
        }
    }

    /// Marks every position up to `position` as allocated, unless the term is fenced.
    pub(crate) fn skip_to(&self, position: u64) {
        self.last_position.fetch_max(position, SeqCst);
    }

    pub(crate) fn predecessors(&self) -> &Predecessors {
        &self.predecessors
    }

    pub(crate) fn get_lineage(&self) -> u64 {
        if self.predecessors.lineage == 0 { self.header.holder } else { self.predecessors.lineage }
    }

    /// The `Predecessors` of a term that replaces this term's file.
    pub(crate) fn continue_lineage(&self) -> Predecessors {
        self.has_successor.store(1, SeqCst);
        Predecessors { lineage: self.get_lineage(), ..self.predecessors }
    }

    /// Whether no later term can have this term's lock key. It is final once the file is unlinked.
    pub(crate) fn is_last_in_lineage(&self) -> bool {
        self.has_successor.load(SeqCst) == 0
    }

    /// The first worker, the width, 19 bits of the lineage, and whether the worker is leased.
    pub(crate) fn get_lock_key(&self) -> u64 {
        let LeaseHeader { worker, width, leased, .. } = self.header;
        (worker % WORKER_MODULUS) << 31
            | (width.wrapping_sub(1) % 1024) << 21
            | (self.get_lineage() & 0x7_ffff) << 2
            | (leased & 1) << 1
    }

    /// Records the ID of the state's file, unless one is recorded.
    pub(crate) fn bind_to_file(&self, file_id: u64) {
        _ = self.file_id.compare_exchange(0, file_id, SeqCst, SeqCst);
    }

    pub(crate) fn is_copy(&self, file_id: u64) -> bool {
        ![0, file_id].contains(&self.file_id.load(SeqCst))
    }

    /// Makes a write ID from `random`, and remembers it. `current` is that of the record that the write replaces.
    pub(crate) fn register_write(&self, random: u64, current: Option<u64>) -> u64 {
        loop {
            let index = self.write_count.fetch_add(1, SeqCst) % WRITE_ID_COUNT;
            if current.is_none_or(|current| current % WRITE_ID_COUNT != index) {
                let write_id = random - random % WRITE_ID_COUNT + index;
                self.write_ids[index as usize].store(write_id, SeqCst);
                return write_id;
            }
        }
    }

    pub(crate) fn has_registered(&self, write_id: u64) -> bool {
        self.write_ids[(write_id % WRITE_ID_COUNT) as usize].load(SeqCst) == write_id
    }

    /// Whether the store has ever confirmed the term.
    pub(crate) fn is_confirmed(&self) -> bool {
        self.get_ceiling() > self.header.start_tick
    }

    pub(crate) fn get_requested_ceiling(&self) -> Tick {
        Tick(self.requested_ceiling_tick.load(SeqCst))
    }

    pub(crate) fn raise_requested_ceiling(&self, tick: Tick) {
        self.requested_ceiling_tick.fetch_max(tick.0, SeqCst);
    }

    pub(crate) fn lower_requested_ceiling(&self, tick: Tick) {
        self.requested_ceiling_tick.fetch_min(tick.0, SeqCst);
    }

    #[inline(always)]
    pub(crate) fn get_latest_clock(&self) -> UnixMs {
        UnixMs(self.latest_clock_ms.load(Acquire))
    }

    #[inline(always)]
    pub(crate) fn raise_latest_clock(&self, now: UnixMs) {
        self.latest_clock_ms.fetch_max(now.0, SeqCst);
    }

    pub(crate) fn get_boot_time(&self) -> UnixMs {
        UnixMs(self.boot_time_ms.load(SeqCst))
    }

    pub(crate) fn set_boot_time(&self, boot_time: UnixMs) {
        self.boot_time_ms.store(boot_time.0, SeqCst);
    }

    /// Allows one tick ahead of the clock in each `tick_ns`. Returns the nanoseconds to wait, if any.
    pub(crate) fn throttle_lead(&self, now: MonotonicNs, tick_ns: i64) -> Option<i64> {
        let remaining_ns = MonotonicNs(self.last_lead_ns.load(Relaxed)) + tick_ns - now;
        if (1..=tick_ns).contains(&remaining_ns) {
            return Some(remaining_ns);
        }
        self.last_lead_ns.store(now.0, Relaxed);
        None
    }

    /// Returns `false` if another process started a renewal in the last `turn_ns`.
    pub(crate) fn acquire_renewal_turn(&self, now: MonotonicNs, turn_ns: i64) -> bool {
        let acquire =
            |end_ns| (!(1..=turn_ns).contains(&(MonotonicNs(end_ns) - now))).then_some(now.0 + turn_ns);
        self.renewal_turn_end_ns.try_update(Relaxed, Relaxed, acquire).is_ok()
    }
}

/// Whether `key` is that of a static term with any of `workers`.
pub(crate) fn lock_key_overlaps(key: u64, workers: &Range<u64>) -> bool {
    let (first, width) = (key >> 31, (key >> 21) % 1024 + 1);
    key & 2 == 0
        && (workers.start.wrapping_sub(first) % WORKER_MODULUS < width
            || first.wrapping_sub(workers.start) % WORKER_MODULUS < workers.end - workers.start)
}
