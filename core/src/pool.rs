//! Pools: a block of IDs for each thread, so that a call is an increment and two comparisons.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use crate::counter::Sequence;
use crate::id_source::Block;
use crate::id_source::IdSource;
use crate::id_source::Wait;
use crate::id_source::{conversions, debug_as_stats, id_methods};
use crate::options::Scope;
use crate::options::values::Values;
use crate::runtime::Runtime;
use crate::snowflake::Snowflake;
use crate::sys::fork::{self, ForkWord, PerProcess};
use crate::time::{MonotonicNs, from_millis, to_millis};
use crate::{Builder, Options, Result, Stats, sync};

const MAX_BLOCK_SIZE: u64 = 65_536;
/// A block grows only for a thread that takes an ID at least this often. A slower one gains nothing from
/// it, and long runs of adjacent IDs would undo the random start of each tick.
const MAX_CALL_INTERVAL_NS: i64 = 50_000;
/// Each live pool has one of these slots to itself. Past that many they share, with blocks of one ID.
const SLOT_COUNT: usize = 16;

/// How many live pools have each slot.
static POOL_COUNT_BY_SLOT: [AtomicUsize; SLOT_COUNT] = [const { AtomicUsize::new(0) }; SLOT_COUNT];

/// The rest of a block, kept by one thread.
///
/// A host language that hands out IDs on its own side keeps one of these: while `next != end` and
/// `generation` equals [`PoolCursors::generation`], it gives `next` and adds `step`; otherwise it calls [`PoolCursors::refill`].
/// It is six 8-byte words, and all zero is empty.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Cursor {
    /// The next ID.
    pub next: i64,
    /// What `next` is, with wrapping, when the block is used up.
    pub end: i64,
    /// The distance between IDs.
    pub step: i64,
    /// The pool's generation when the block was taken.
    pub generation: u64,
    size: u64,
    refilled_at: MonotonicNs,
}

const EMPTY: Cursor =
    Cursor { next: 0, end: 0, step: 0, generation: 0, size: 0, refilled_at: MonotonicNs(0) };

/// A thread's cursor for one pool. `next` is apart, since it is all that the fast path writes.
#[repr(align(64))]
struct Slot {
    next: Cell<i64>,
    cursor: Cell<Cursor>,
}

impl Slot {
    #[inline(always)]
    fn take(&self, generation: u64) -> Option<i64> {
        let (id, cursor) = (self.next.get(), self.cursor.get());
        if cursor.generation != generation || id == cursor.end {
            return None;
        }
        self.next.set(id.wrapping_add(cursor.step));
        Some(id)
    }
}

thread_local! {
    // With nothing to drop, a thread costs nothing once it has ended.
    static BLOCKS: [Slot; SLOT_COUNT] = const { [const { Slot { next: Cell::new(0), cursor: Cell::new(EMPTY) } }; SLOT_COUNT] };
}

/// The lowest slot that has the fewest pools.
fn acquire_slot() -> usize {
    loop {
        let pools = POOL_COUNT_BY_SLOT.iter().map(|pools| pools.load(Relaxed));
        let (min_count, slot) = pools.zip(0..).min().expect("there are slots");
        if POOL_COUNT_BY_SLOT[slot].compare_exchange(min_count, min_count + 1, Relaxed, Relaxed).is_ok() {
            return slot;
        }
    }
}

/// Hands each thread a block of IDs from a [`Snowflake`] or a [`Sequence`].
///
/// IDs increase within a thread only. Of a Snowflake, a pool spends the unused ticks of the recent past
/// first, so a burst need not wait; an ID's time is never ahead of the clock, nor older than `max_age`.
///
/// ```
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/doctest.rs"));
/// let pool = rimeid::Pool::builder(rimeid::Snowflake::builder().worker(7).build()?).max_age("1s").build()?;
/// assert!(pool.next()? < pool.next()?);
/// # Ok::<(), rimeid::Error>(())
/// ```
#[derive(Clone)]
pub struct Pool {
    /// Unique among all pools, so it identifies both a block's pool and its age. Zero expires every block.
    generation: &'static AtomicU64,
    state: Arc<PoolState>,
}

/// What a pool reserves its blocks from.
#[allow(missing_docs, reason = "each variant is named for its type")]
pub enum PoolSource {
    Snowflake(Snowflake),
    Sequence(Sequence),
}

conversions!(PoolSource: Snowflake, Sequence);

struct PoolState {
    /// Without one, every block is one ID.
    generation_owner: Option<ForkWord>,
    slot: usize,
    source: PoolSource,
    max_age_ms: i64,
    options: Options,
    runtime: Arc<dyn Runtime>,
    is_timer_set: PerProcess<sync::AtomicBool>,
}

id_methods!(Pool);
debug_as_stats!(Pool);
impl crate::options::groups::ForPool for Pool {}

impl Pool {
    /// Starts collecting options.
    pub fn builder(source: impl Into<PoolSource>) -> Builder<Self> {
        let source = source.into();
        Builder::new(|options| Self::new(source, options))
    }

    /// Makes a pool of a Snowflake or a Sequence.
    ///
    /// # Errors
    /// `InvalidOption`.
    pub fn new(source: impl Into<PoolSource>, options: &Options) -> Result<Self> {
        let source = source.into();
        let (runtime, tick_ms) = match &source {
            PoolSource::Snowflake(snowflake) => {
                (&snowflake.engine().context().runtime, snowflake.layout().tick_ms())
            }
            PoolSource::Sequence(sequence) => (sequence.runtime(), 1),
        };
        let ages = from_millis((2 * tick_ms).max(10))..=Duration::from_secs(3600);
        let max_age_ms = to_millis(Values::new(options, Scope::Pool)?.duration("max_age", ages)?);
        let (runtime, options, generation_owner) =
            (Arc::clone(runtime), options.clone(), ForkWord::allocate());
        let (slot, is_timer_set, generation) =
            (acquire_slot(), PerProcess::new(), ForkWord::get_or_zero(generation_owner.as_ref()));
        let state = PoolState { generation_owner, slot, source, max_age_ms, options, runtime, is_timer_set };
        Ok(Self { generation, state: Arc::new(state) })
    }

    #[cold]
    #[inline]
    fn next_of_own_slot(&self, generation: u64) -> Option<i64> {
        BLOCKS.with(|slots| slots[self.state.slot % SLOT_COUNT].take(generation))
    }

    /// The generator that the blocks come from.
    pub(crate) fn source(&self) -> &PoolSource {
        &self.state.source
    }

    /// The options that were given.
    pub fn options(&self) -> &Options {
        &self.state.options
    }

    /// No ID of the source is above this.
    pub fn max_id(&self) -> i64 {
        match self.source() {
            PoolSource::Snowflake(snowflake) => snowflake.max_id(),
            PoolSource::Sequence(sequence) => sequence.max_id(),
        }
    }

    /// The source's state, and `max_age_ms`.
    pub fn stats(&self) -> Stats {
        let stats = match self.source() {
            PoolSource::Snowflake(snowflake) => snowflake.stats(),
            PoolSource::Sequence(sequence) => sequence.stats(),
        };
        stats.with("max_age_ms", self.state.max_age_ms)
    }
}

impl IdSource for Pool {
    #[inline(always)]
    fn next_fast(&self) -> Option<i64> {
        let generation = self.generation.load(Relaxed);
        // Most programs have one pool. Its slot is the first, at a fixed address, and the generation tells whose it is.
        BLOCKS.with(|slots| slots[0].take(generation)).or_else(|| self.next_of_own_slot(generation))
    }

    fn next_slow(&self, wait: Wait) -> Result<Option<i64>> {
        let mut cursor = BLOCKS.with(|slots| slots[self.state.slot].cursor.get());
        let id = self.refill(&mut cursor, wait)?;
        if id.is_some() {
            BLOCKS.with(|slots| {
                slots[self.state.slot].next.set(cursor.next);
                slots[self.state.slot].cursor.set(cursor);
            });
        }
        Ok(id)
    }

    fn reserve(&self, max_count: usize, wait: Wait) -> Result<Option<Block>> {
        // The thread's block goes first, or its later IDs would be lower than these.
        let own = BLOCKS.with(|slots| {
            let (slot, generation) = (&slots[self.state.slot], self.generation.load(Relaxed));
            let (first, cursor) = (slot.next.get(), slot.cursor.get());
            (cursor.generation == generation && first != cursor.end).then(|| {
                let count = (cursor.end.wrapping_sub(first) / cursor.step) as usize;
                let mut rest = Block { first, step: cursor.step, count };
                let block = rest.split(max_count.max(1));
                slot.next.set(rest.first);
                block
            })
        });
        own.map_or_else(|| self.state.reserve(max_count, wait), |block| Ok(Some(block)))
    }
}

/// What a host language needs to issue a pool's IDs from a [`Cursor`] on its own side.
pub trait PoolCursors {
    /// The value that a [`Cursor`] must match. A timer changes it to expire every block. Its address is stable.
    fn generation(&self) -> &AtomicU64;

    /// Reserves a new block, returns its first ID and leaves the rest in `cursor`. Blocks start at one ID and
    /// grow with demand, so a thread never wastes more than it has used. After an error or `None`, `cursor`
    /// is unchanged.
    fn refill(&self, cursor: &mut Cursor, wait: Wait) -> Result<Option<i64>>;
}

impl PoolCursors for Pool {
    fn generation(&self) -> &AtomicU64 {
        self.generation
    }

    fn refill(&self, cursor: &mut Cursor, wait: Wait) -> Result<Option<i64>> {
        let state = &self.state;
        // Read before the block is taken, so that a pause in between ends the block and does not age it.
        let generation = state.generation_owner.as_ref().map_or(0, |_| fork::get_or_assign(self.generation));
        let now = state.runtime.read_monotonic();
        let last = if cursor.generation == generation { cursor.size.min(MAX_BLOCK_SIZE) } else { 0 };
        let is_high_rate = now - cursor.refilled_at < last as i64 * MAX_CALL_INTERVAL_NS;
        let mut size = if is_high_rate { last * 2 } else { last / 2 }.clamp(1, MAX_BLOCK_SIZE);
        if size > 1 && (generation == 0 || !state.set_timer()) {
            size = 1;
        }
        let Some(mut rest) = state.reserve(size as usize, wait)? else { return Ok(None) };
        let id = rest.split(1).first;
        *cursor =
            Cursor { next: rest.first, end: rest.end(), step: rest.step, generation, size, refilled_at: now };
        Ok(Some(id))
    }
}

impl Drop for PoolState {
    fn drop(&mut self) {
        POOL_COUNT_BY_SLOT[self.slot].fetch_sub(1, Relaxed);
    }
}

impl PoolState {
    fn reserve(&self, max_count: usize, wait: Wait) -> Result<Option<Block>> {
        match &self.source {
            PoolSource::Snowflake(snowflake) => snowflake.reserve_past(max_count, self.max_age_ms / 2, wait),
            PoolSource::Sequence(sequence) => sequence.reserve(max_count, wait),
        }
    }

    /// Ensures that blocks taken from now on will expire in time, and returns whether they will. A block is
    /// up to half of `max_age` old when taken; most of the other half is left for a late timer.
    fn set_timer(self: &Arc<Self>) -> bool {
        // A sequence's numbers have no age.
        if !matches!(self.source, PoolSource::Snowflake(_)) || self.is_timer_set.get().load(SeqCst) {
            return true;
        }
        if self.is_timer_set.get().swap(true, SeqCst) {
            return true;
        }
        let pool = Arc::downgrade(self);
        let set = self.runtime.schedule(
            from_millis(self.max_age_ms / 8),
            Box::new(move || pool.upgrade().map_or((), |pool| pool.expire_blocks())),
        );
        set.inspect_err(|_| self.expire_blocks()).is_ok()
    }

    fn expire_blocks(&self) {
        // In this order, whoever reads the new generation finds that the timer needs setting.
        self.is_timer_set.get().store(false, SeqCst);
        ForkWord::get_or_zero(self.generation_owner.as_ref()).store(0, SeqCst);
    }
}
