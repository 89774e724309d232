//! Numbers that a store has given to this process, and their hand-over to callers.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicU64};

use crate::error::error;
use crate::id_source::{Block, Wait};
use crate::options::values::Values;
use crate::runtime::Deadline;
use crate::store::client::retry::{self, RetryLoop, StoreTask, TaskWaiter};
use crate::store::client::{Priority, Services, StoreClient};
use crate::store::{Store, StoreUrl};
use crate::sync::{Mutex, MutexGuard};
use crate::sys::fork::PerProcess;
use crate::time::{MIN_STEP_MS, UnixMs};
use crate::{Error, MAX_BATCH, Result, Stats};

/// Which numbers of a range are issued: those equal to `offset` modulo `stride`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Stride {
    pub(crate) step: i64,
    offset: i64,
}

impl Stride {
    pub(crate) fn read(values: &Values) -> Result<Self> {
        let stride = values.number("stride", 1..=1_000_000)?;
        Ok(Self { step: stride, offset: values.number("offset", 0..=stride - 1)? })
    }

    pub(crate) fn select(self, numbers: Range<i64>) -> Block {
        let first =
            numbers.start.saturating_add((self.offset - numbers.start % self.step).rem_euclid(self.step));
        let count = (numbers.end.saturating_sub(first).max(0) as u64).div_ceil(self.step as u64);
        Block { first, step: self.step, count: count as usize }
    }
}

/// Numbers, and for order numbers the period that they belong to.
#[derive(Clone, Copy)]
pub(crate) struct BufferedSegment {
    pub(crate) block: Block,
    pub(crate) period: i64,
}

pub(crate) struct Demand {
    /// The fetch takes at least this many numbers if it can.
    pub(super) requested_count: i64,
    pub(super) buffered_count: i64,
    /// The number of earlier fetches by this process.
    pub(super) fetch_count: u64,
}

static DISCARD_COUNT: AtomicU64 = AtomicU64::new(0);

/// Empties every buffer of the process, at its next use.
pub(crate) fn discard_segments() {
    DISCARD_COUNT.fetch_add(1, Relaxed);
}

/// Where segments come from.
pub(crate) trait SegmentSource: Send + Sync + 'static {
    fn fetch(&self, store: &mut dyn Store, demand: Demand) -> Result<Vec<BufferedSegment>>;
    /// After a fetch of `count` numbers, the next starts when fewer than this many are buffered.
    fn get_low_water(&self, count: usize) -> usize;
    /// How many numbers the last fetch would have taken with nobody waiting.
    fn step(&self) -> i64;
}

pub(crate) struct SegmentBuffer<S> {
    pub(crate) source: S,
    pub(crate) client: StoreClient,
    pub(crate) name: String,
    process: PerProcess<ProcessState>,
}

#[derive(Default)]
struct ProcessState {
    state: Mutex<BufferState>,
    retry_loop: RetryLoop,
    /// While this holds, the clock has not stepped since `checked_ms`.
    deadline: Deadline,
    checked_ms: AtomicI64,
}

#[derive(Default)]
struct BufferState {
    /// None is empty.
    segments: VecDeque<BufferedSegment>,
    buffered: usize,
    /// The next fetch starts when fewer than this are buffered; 0 once it has.
    low_water: usize,
    /// What the retry loop should fetch beyond the waiters' needs.
    requested: usize,
    /// Served first and in order, so that a busy thread cannot starve them.
    waiters: Vec<Waiter>,
    waits: u64,
    fetches: u64,
    boot_time: UnixMs,
    discard_count: u64,
}

struct Waiter {
    ticket: u64,
    max_count: usize,
    granted: Option<BufferedSegment>,
}

impl BufferState {
    #[inline]
    fn take(&mut self, max_count: usize) -> Option<BufferedSegment> {
        let front = self.segments.front_mut()?;
        let segment = BufferedSegment { block: front.block.split(max_count), period: front.period };
        if front.block.count == 0 {
            self.segments.pop_front();
        }
        self.buffered -= segment.block.count;
        Some(segment)
    }

    #[inline]
    fn apply_discards(&mut self) {
        if self.discard_count != DISCARD_COUNT.load(Relaxed) {
            self.discard_count = DISCARD_COUNT.load(Relaxed);
            self.discard_before(i64::MAX);
        }
    }

    fn discard_before(&mut self, period: i64) {
        while self.segments.front().is_some_and(|segment| segment.period < period) {
            self.take(usize::MAX);
        }
    }

    fn deposit(&mut self, segments: Vec<BufferedSegment>, get_low_water: impl FnOnce(usize) -> usize) {
        let count: usize = segments.iter().map(|segment| segment.block.count).sum();
        self.segments.extend(segments.into_iter().filter(|segment| segment.block.count > 0));
        self.buffered += count;
        self.low_water = get_low_water(count);
        self.requested = 0;
        self.fetches += 1;
        let mut waiters = std::mem::take(&mut self.waiters);
        for waiter in waiters.iter_mut().filter(|waiter| waiter.granted.is_none()) {
            waiter.granted = self.take(waiter.max_count);
        }
        self.waiters = waiters;
    }

    /// Takes a waiter out of the queue if it has been served, or if it is leaving anyway.
    fn collect(&mut self, ticket: u64, is_leaving: bool) -> Option<BufferedSegment> {
        let index = self.waiters.iter().position(|waiter| waiter.ticket == ticket)?;
        (is_leaving || self.waiters[index].granted.is_some()).then(|| self.waiters.remove(index).granted)?
    }

    /// Requests the next fetch if it is due, and returns whether it did.
    fn request_prefetch(&mut self) -> bool {
        let due = self.buffered < self.low_water;
        if due {
            (self.low_water, self.requested) = (0, self.requested.max(1));
        }
        due
    }
}

impl<S: SegmentSource> SegmentBuffer<S> {
    pub(crate) fn new(source: S, client: StoreClient, name: String) -> Arc<Self> {
        Arc::new(Self { source, client, name, process: PerProcess::new() })
    }

    /// A buffered number, unless taking it should start a fetch.
    #[inline]
    pub(crate) fn take_fast(&self) -> Option<i64> {
        let mut state = self.lock_checked(self.process.get());
        (state.buffered > state.low_water).then(|| state.take(1))?.map(|segment| segment.block.first)
    }

    pub(crate) fn discard(&self) {
        self.process.get().state.lock().discard_before(i64::MAX);
    }

    /// Locks the buffer, having dropped any numbers that a clone of this process could also hold.
    #[inline(always)]
    fn lock_checked<'a>(&self, process: &'a ProcessState) -> MutexGuard<'a, BufferState> {
        if !process.deadline.holds() {
            self.discard_after_clock_step(process);
        }
        let mut state = process.state.lock();
        state.apply_discards();
        state
    }

    /// A forward step of the wall clock is the only sign of a restored memory snapshot.
    #[cold]
    fn discard_after_clock_step(&self, process: &ProcessState) {
        let runtime = self.client.runtime();
        let reading = runtime.read_clock_direct();
        if (reading.wall() - UnixMs(process.checked_ms.load(Acquire))).abs() > MIN_STEP_MS {
            let boot_time = runtime.read_boot_time();
            let mut state = process.state.lock();
            if boot_time.get_forward_step_ms(state.boot_time).is_some() {
                state.discard_before(i64::MAX);
            }
            state.boot_time = boot_time.latest;
            process.checked_ms.store(boot_time.now.0, Release);
        }
        process.deadline.set(runtime.get_expiry_direct(reading, reading.wall() + 1));
    }

    /// From one to `max_count` numbers. Buffered ones from before `period` are dropped.
    pub(crate) fn take(
        self: &Arc<Self>,
        max_count: usize,
        period: i64,
        wait: Wait,
    ) -> Result<Option<BufferedSegment>> {
        let (process, max_count) = (self.process.get(), max_count.clamp(1, MAX_BATCH));
        let (mut seen_count, mut waiter) = (process.retry_loop.get_change_count(), TaskWaiter::new(wait));
        let mut state = self.lock_checked(process);
        state.discard_before(period);
        let mut segment = state.take(max_count);
        if segment.is_none() && wait == Wait::No {
            state.requested = state.requested.max(max_count);
            drop(state);
            return waiter.wait_for(self, seen_count).map(|()| None);
        }
        if segment.is_none() {
            state.waits += 1;
            let ticket = state.waits;
            state.waiters.push(Waiter { ticket, max_count, granted: None });
            while segment.is_none() {
                drop(state);
                let waited = waiter.wait_for(self, seen_count);
                seen_count = process.retry_loop.get_change_count();
                state = process.state.lock();
                segment = state.collect(ticket, waited.is_err());
                if let (None, Err(error)) = (segment, waited) {
                    // The retry loop goes on trying, so that the outage's end is noticed.
                    state.requested = state.requested.max(1);
                    return Err(error);
                }
            }
        }
        let fetch = state.request_prefetch();
        drop(state);
        if fetch {
            // If no thread can be started, a caller that has to wait reports it.
            _ = retry::start(self);
        }
        Ok(segment)
    }

    /// `warning` is reported as `last_error` if the store has none.
    pub(crate) fn stats(self: &Arc<Self>, warning: Option<Error>) -> Stats {
        let is_empty = self.lock_checked(self.process.get()).buffered == 0;
        let error = retry::get_last_error(self, is_empty);
        let state = self.process.get().state.lock();
        Stats::default()
            .with("healthy", error.is_none() || state.buffered > 0)
            .with("name", self.name.clone())
            .with("store", self.client.url.to_string())
            .with("buffered", state.buffered as u64)
            .with("step", self.source.step())
            .with("fetches", state.fetches)
            .with("waits", state.waits)
            .with("last_error", error.or(warning))
    }
}

impl<S: SegmentSource> StoreTask for SegmentBuffer<S> {
    fn client(&self) -> &StoreClient {
        &self.client
    }

    fn retry_loop(&self) -> &RetryLoop {
        &self.process.get().retry_loop
    }

    fn attempt(&self) -> Result<()> {
        let state = &self.process.get().state;
        let demand = {
            let state = state.lock();
            let waiting = state.waiters.iter().filter(|waiter| waiter.granted.is_none());
            let requested_count =
                waiting.map(|waiter| waiter.max_count).sum::<usize>().max(state.requested) as i64;
            Demand { requested_count, buffered_count: state.buffered as i64, fetch_count: state.fetches }
        };
        if demand.requested_count > 0 {
            let segments = self.client.execute(|store| self.source.fetch(store, demand))?;
            state.lock().deposit(segments, |count| self.source.get_low_water(count));
        }
        Ok(())
    }
}

/// The client of the `store` option.
pub(crate) fn create_client(values: &Values, services: Services) -> Result<StoreClient> {
    let url = values.optional("store", |name| values.parse(name, StoreUrl::parse))?.ok_or_else(|| {
        error!(
            InvalidOption,
            "store is not set: give it, or RIMEID_STORE, a URL such as file:///var/lib/myapp/ids"
        )
    })?;
    Ok(StoreClient::new(services, url, values.timeout()?, Priority::Prefetch))
}
