//! Snowflake IDs: time, worker and sequence in 63 bits.
//!
//! `term` is the fast path and `allocator` the rest of a call. `lease` keeps the invariant: an ID is issued only
//! from a time range that the store has recorded as this host's.

mod allocator;
pub(crate) mod clock_guard;
pub(crate) mod config;
pub(crate) mod context;
pub(crate) mod engine;
mod fallback;
pub(crate) mod host_directory;
pub(crate) mod lease;
mod metrics;
pub(crate) mod position;
pub(crate) mod registry;
mod scheduler;
pub(crate) mod shared_state;
pub(crate) mod term;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use allocator::Request;
use config::Config;
use context::Context;
use engine::Engine;

use crate::id_source::{Block, IdSource, Wait, debug_as_stats, id_methods};
use crate::options::values::Values;
use crate::options::{Builder, Options, Scope, groups};
use crate::{Layout, Result, Stats};

/// Makes time-ordered IDs. They are strictly increasing across all of a host's threads and processes.
///
/// Dropping it releases nothing: a lease is the host's, and expires by itself.
///
/// ```
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/doctest.rs"));
/// let ids = rimeid::Snowflake::builder().worker(7).build()?;
/// let (first, second) = (ids.next()?, ids.next()?);
/// assert!(first < second);
/// assert_eq!(ids.layout().decode(first as u64)?.worker, 7);
/// # Ok::<(), rimeid::Error>(())
/// ```
#[derive(Clone)]
pub struct Snowflake {
    context: Arc<Context>,
    engine: Arc<Engine>,
    user: Arc<LeaseUser>,
}

/// Keeps the host's lease renewed until it is dropped or retired.
struct LeaseUser {
    engine: Arc<Engine>,
    options: Options,
    is_retired: AtomicBool,
}

impl LeaseUser {
    fn retire(&self) {
        if !self.is_retired.swap(true, Relaxed) {
            self.engine.scheduler().remove_user();
        }
    }
}

impl Drop for LeaseUser {
    fn drop(&mut self) {
        self.retire();
    }
}

id_methods!(Snowflake);
debug_as_stats!(Snowflake);
impl groups::ForSnowflake for Snowflake {}
impl groups::ForStore for Snowflake {}

/// Equal generators share their state, so they are interchangeable.
impl PartialEq for Snowflake {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.engine, &other.engine)
    }
}

impl Snowflake {
    /// Starts collecting options. Those not given come from the environment.
    pub fn builder() -> Builder<Self> {
        Builder::new(Self::new)
    }

    /// Makes a generator and acquires its worker, which may take up to `timeout`.
    ///
    /// # Errors
    /// `InvalidOption`, `WorkerRequired`, or what [`next`](Self::next) would fail with, except
    /// `ClockMovedBack`, which is temporary.
    pub fn new(options: &Options) -> Result<Self> {
        Self::unconnected(options)?.connected()
    }

    /// A generator that reaches its store at the first call.
    pub(crate) fn unconnected(options: &Options) -> Result<Self> {
        let values = Values::new(options, Scope::Snowflake)?;
        let config = Config::read(&values)?;
        config.require_worker()?;
        let engine = registry::get_engine(config)?;
        engine.context().guard.check_layout_range(engine.context().runtime.read_wall())?;
        Ok(Self::with_engine(engine, values.into_options()))
    }

    pub(crate) fn with_engine(engine: Arc<Engine>, options: Options) -> Self {
        engine.scheduler().add_user();
        let user = Arc::new(LeaseUser { engine: Arc::clone(&engine), options, is_retired: false.into() });
        Self { context: Arc::clone(engine.context()), engine, user }
    }

    pub(crate) fn connected(self) -> Result<Self> {
        self.engine.connect().map(|()| self)
    }

    pub(crate) fn term(&self) -> &term::CurrentTerm {
        &self.context.term
    }

    pub(crate) fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    /// A generator on the same engine that counts as another user of the lease.
    pub(crate) fn create_sibling(&self) -> Self {
        Self::with_engine(Arc::clone(&self.engine), self.user.options.clone())
    }

    /// Stops counting as a user of the lease, for a generator that cannot be dropped.
    pub(crate) fn retire(&self) {
        self.user.retire();
    }

    /// As `reserve`, from the oldest unused tick of the last `max_age_ms`.
    #[inline]
    pub(crate) fn reserve_past(
        &self,
        max_count: usize,
        max_age_ms: i64,
        wait: Wait,
    ) -> Result<Option<Block>> {
        self.engine.reserve(Request { max_count: max_count.max(1), max_age_ms }, wait)
    }

    /// Releases the host's worker, for all of its processes. The next call on this host takes one again.
    ///
    /// # Errors
    /// `StoreUnavailable`; the lease then expires by itself.
    pub fn release(&self) -> Result<()> {
        self.engine.lease().release().map(drop)
    }

    /// The layout of the IDs.
    pub fn layout(&self) -> Layout {
        self.context.config.layout
    }

    /// The layout's largest ID.
    pub fn max_id(&self) -> i64 {
        self.layout().max_id()
    }

    /// The options that were given, and those that the environment added.
    pub fn options(&self) -> &Options {
        &self.user.options
    }

    /// The generator's state. `healthy` is false while a call would fail or fall back.
    pub fn stats(&self) -> Stats {
        self.engine.get_stats()
    }
}

impl IdSource for Snowflake {
    #[inline(always)]
    fn next_fast(&self) -> Option<i64> {
        self.context.term.next()
    }

    #[inline(always)]
    fn next_ready(&self) -> Option<i64> {
        self.next_fast().or_else(|| self.engine.open_tick())
    }

    #[inline]
    fn next_slow(&self, wait: Wait) -> Result<Option<i64>> {
        Ok(self.reserve_past(1, 0, wait)?.map(|block| block.first))
    }

    #[inline]
    fn reserve(&self, max_count: usize, wait: Wait) -> Result<Option<Block>> {
        match self.context.term.next_block(max_count.max(1)) {
            Some(block) => Ok(Some(block)),
            None => self.reserve_past(max_count, 0, wait),
        }
    }
}

/// For a static worker, text that is equal only where its options may be used: for this user, in this
/// machine or container.
pub fn get_host_identity(snowflake: &Snowflake) -> Option<String> {
    (!snowflake.context.config.is_leased()).then(|| snowflake.engine.lease().files().get_host_identity())
}
