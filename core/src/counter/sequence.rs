//! Sequences: dense numbers, taken from a store in segments as Meituan Leaf takes them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use super::registry::{COUNTERS, CounterId, CounterRegistry, Position, Watermarks};
use super::segment_buffer::{BufferedSegment, Demand, SegmentBuffer, SegmentSource, Stride, create_client};
use crate::error::{error, quoted};
use crate::id_source::Block;
use crate::id_source::IdSource;
use crate::id_source::Wait;
use crate::id_source::{debug_as_stats, id_methods};
use crate::options::Scope;
use crate::options::groups;
use crate::options::values::{Values, parse_counter_name};
use crate::runtime::Runtime;
use crate::store::client::{Services, StoreClient};
use crate::store::{Counter, Store};
use crate::sync::Mutex;
use crate::sys::fork::PerProcess;
use crate::{Builder, Error, Options, Result, Stats, logging};

/// Beyond this many tags, a `Sequences` forgets them and opens each again.
const MAX_TAG_COUNT: usize = 65_536;
const DEFAULT_STEP: i64 = 1000;
/// Leaf's `step` column is a 32-bit integer.
const MAX_STEP: i64 = i32::MAX as i64;
/// The step doubles while a segment lasts less than this, and halves when one lasts twice as long.
const SEGMENT_NS: i64 = 15 * 60 * 1_000_000_000;

/// A sequence's options, checked.
#[derive(Clone)]
pub(crate) struct SequenceConfig {
    pub(crate) client: StoreClient,
    pub(crate) start: Option<i64>,
    step: Option<i64>,
    max_step: i64,
    max: i64,
    stride: Stride,
    options: Options,
}

impl SequenceConfig {
    pub(crate) fn read(options: &Options, services: Services) -> Result<Self> {
        let values = Values::new(options, Scope::Sequence)?;
        let max = values.number("max", 0..=i64::MAX)?;
        let step = values.optional("step", |name| values.number(name, 1..=MAX_STEP))?;
        let min_max_step = step.filter(|_| values.is_given("max_step")).unwrap_or(1);
        Ok(Self {
            start: values.optional("start", |name| values.number(name, 0..=max))?,
            max_step: values.number("max_step", min_max_step..=MAX_STEP)?.max(step.unwrap_or(1)),
            stride: Stride::read(&values)?,
            client: create_client(&values, services)?,
            options: values.into_options(),
            step,
            max,
        })
    }

    /// Whether sequences of one name and store that have these options can share a buffer.
    fn is_equivalent(&self, other: &Self) -> bool {
        let get_key = |config: &Self| {
            (config.client.timeout, config.start, config.step, config.max_step, config.max, config.stride)
        };
        get_key(self) == get_key(other)
    }

    /// The most numbers that the buffer spans, and so the largest gap that an exit leaves. It has room to
    /// prefetch a segment of the `step` option.
    fn get_capacity(&self) -> i64 {
        self.max_step.max(2 * self.step.unwrap_or(0))
    }

    /// The step to store with a new counter.
    pub(crate) fn first_step(&self) -> i64 {
        self.step.unwrap_or(DEFAULT_STEP)
    }
}

pub(crate) fn unknown_sequence_error(name: &str) -> Error {
    error!(
        UnknownSequence,
        "there is no sequence {}: check the name, or create it with start or `rimeid sequence create`. If it was \
         deleted, start above every number that it gave",
        quoted(name)
    )
}

struct SequenceSource {
    name: String,
    config: SequenceConfig,
    /// The smallest step; none where only what callers wait for is fetched.
    min_step: Option<i64>,
    step: AtomicI64,
    fetched_ns: AtomicI64,
    watermarks: Arc<Watermarks>,
    /// The store has one counter, which can be read without moving it.
    has_single_counter: bool,
}

impl SequenceSource {
    fn next_step(&self, fetches: u64, now_ns: i64) -> i64 {
        let Some(min_step) = self.min_step else { return 1 };
        let step = self.step.load(Relaxed);
        match now_ns - self.fetched_ns.load(Relaxed) {
            // The second fetch comes after a tenth of a segment, and says nothing about the rate.
            _ if fetches < 2 => min_step,
            ..SEGMENT_NS => (step * 2).min(self.config.max_step),
            lasted_ns if lasted_ns >= 2 * SEGMENT_NS => (step / 2).max(min_step),
            _ => step,
        }
    }

    fn check_increasing(&self, next: i64, reached: i64) -> Result<()> {
        self.watermarks.went_back.store(next < reached, Relaxed);
        if next >= reached {
            return Ok(());
        }
        Err(error!(
            StoreWentBack,
            "the sequence {} is at {next} but had reached {reached}, so the store lost data: find the highest number \
             in use and move past it with `rimeid sequence raise`",
            quoted(&self.name)
        ))
    }
}

impl SegmentSource for SequenceSource {
    fn fetch(&self, store: &mut dyn Store, demand: Demand) -> Result<Vec<BufferedSegment>> {
        let SequenceConfig { max, stride, client, .. } = &self.config;
        let reached_by_server = self.watermarks.get_positions().map(|position| position.next);
        if self.has_single_counter && self.watermarks.went_back.load(Relaxed) {
            // Taking more would move the counter past the watermark, and hide the loss from this process alone.
            let counter = store.counter(&self.name)?.ok_or_else(|| unknown_sequence_error(&self.name))?;
            self.check_increasing(counter.next, reached_by_server[0])?;
        }
        let reached = reached_by_server.into_iter().fold(0, i64::max);
        if reached > *max {
            return Err(error!(
                Exhausted,
                "the sequence {} has passed max={max}: raise max, or use another",
                quoted(&self.name)
            ));
        }
        let now_ns = client.runtime().read_monotonic().0;
        let step = self.next_step(demand.fetch_count, now_ns);
        let count = step.min(self.config.get_capacity() - demand.buffered_count.saturating_mul(stride.step));
        let count = count
            .max(demand.requested_count.saturating_mul(stride.step))
            .min((max - reached).saturating_add(1));

        let mut segments = Vec::new();
        for segment in store.take(&self.name, count)?.ok_or_else(|| unknown_sequence_error(&self.name))? {
            let numbers = segment.numbers;
            self.check_increasing(numbers.start, reached_by_server[segment.server_index])?;
            self.watermarks.raise(segment.server_index, Position { period: 0, next: numbers.end });
            segments.push(BufferedSegment {
                block: stride.select(numbers.start..numbers.end.min(max.saturating_add(1))),
                period: 0,
            });
        }
        self.step.store(step, Relaxed);
        self.fetched_ns.store(now_ns, Relaxed);
        Ok(segments)
    }

    fn get_low_water(&self, count: usize) -> usize {
        let stride = self.config.stride.step;
        let (count, capacity) =
            (count.max((self.step() / stride) as usize), (self.config.get_capacity() / stride) as usize);
        self.min_step.map_or(0, |_| (count - count / 10).min(capacity / 2 + 1))
    }

    fn step(&self) -> i64 {
        self.step.load(Relaxed)
    }
}

/// Small, dense numbers from a counter in a store. Equal sequences in a process share one buffer, and its
/// numbers increase unless they come from several ticket servers. Numbers that a process had buffered when it ended are skipped.
///
/// ```
/// # let dir = tempfile::tempdir().unwrap();
/// # let url = format!("file://{}", dir.path().display());
/// let orders = rimeid::Sequence::builder("orders").store(&url).start(1000).build()?;
/// assert_eq!(orders.next_many(3)?, [1000, 1001, 1002]);
/// # Ok::<(), rimeid::Error>(())
/// ```
#[derive(Clone)]
pub struct Sequence(Arc<SegmentBuffer<SequenceSource>>);

id_methods!(Sequence);
debug_as_stats!(Sequence);
impl groups::ForSequence for Sequence {}
impl groups::ForCounter for Sequence {}
impl groups::ForStore for Sequence {}
impl groups::ForSequence for Sequences {}
impl groups::ForCounter for Sequences {}
impl groups::ForStore for Sequences {}

impl Sequence {
    /// Starts collecting options.
    pub fn builder(name: impl Into<String>) -> Builder<Self> {
        let name = name.into();
        Builder::new(move |options| Self::new(&name, options))
    }

    /// Finds the sequence in its store, or creates it there if `start` is given.
    ///
    /// # Errors
    /// `InvalidOption`, `UnknownSequence`, `StoreUnavailable` or `StoreUnsafe`.
    pub fn new(name: &str, options: &Options) -> Result<Self> {
        Self::open(name, SequenceConfig::read(options, Services::from_os())?, true, &COUNTERS)
    }

    /// Without `buffer`, it takes only the numbers that callers wait for.
    pub(crate) fn open(
        name: &str,
        config: SequenceConfig,
        buffer: bool,
        registry: &CounterRegistry,
    ) -> Result<Self> {
        let name = parse_counter_name(name)?;
        let id = CounterId { store: Arc::clone(&config.client.url), is_sequence: true, name: name.clone() };
        let watermarks = registry.get_watermarks(&id);
        let reached = watermarks.get_positions()[0].next;
        let (tag, start, first_step) = (name.clone(), config.start, config.first_step());
        let Counter { next, step } = config.client.execute_with_timeout(move |store| {
            let mut counter = store.counter(&tag)?;
            if let (None, Some(start)) = (counter, start) {
                store.create_counter(&tag, start, first_step)?;
                counter = store.counter(&tag)?;
            }
            if counter.is_some_and(|counter| counter.step.is_some() && counter.next < reached) {
                // The read may have been stale. One that follows a write is not.
                store.raise_counter(&tag, 0)?;
                counter = store.counter(&tag)?;
            }
            counter.ok_or_else(|| unknown_sequence_error(&tag))
        })?;
        let has_single_counter = step.is_some();
        if !has_single_counter && config.stride.step > 1 {
            return Err(error!(
                InvalidOption,
                "stride is not valid with ticket tables: set each server's increment instead"
            ));
        }
        let min_step = step.filter(|_| buffer).map(|stored| {
            config.step.unwrap_or(if stored > 0 { stored } else { DEFAULT_STEP }).min(config.max_step)
        });
        let client = config.client.clone();
        let segments = SequenceSource {
            name: name.clone(),
            step: min_step.unwrap_or(1).into(),
            fetched_ns: 0.into(),
            watermarks: Arc::clone(&watermarks),
            config,
            min_step,
            has_single_counter,
        };
        let buffer =
            registry.share_buffer(id, SegmentBuffer::new(segments, client, name), |shared, created| {
                let (shared, created) = (&shared.source, &created.source);
                shared.config.is_equivalent(&created.config) && shared.min_step == created.min_step
            });
        if has_single_counter && next < reached {
            // The store will give the buffered numbers to other processes again.
            watermarks.went_back.store(true, Relaxed);
            buffer.discard();
        } else if has_single_counter {
            watermarks.raise(0, Position { period: 0, next });
        }
        Ok(Self(buffer))
    }

    pub(crate) fn runtime(&self) -> &Arc<dyn Runtime> {
        self.0.client.runtime()
    }

    /// The sequence's name, which is Leaf's tag.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The options that were given, and those that the environment added.
    pub fn options(&self) -> &Options {
        &self.0.source.config.options
    }

    /// The `max` option.
    pub fn max_id(&self) -> i64 {
        self.0.source.config.max
    }

    /// The sequence's state. `healthy` is false while calls are known to fail.
    pub fn stats(&self) -> Stats {
        self.0.stats(None)
    }
}

impl IdSource for Sequence {
    #[inline]
    fn next_fast(&self) -> Option<i64> {
        // A segment can last for hours, and a binding drains warnings only off the fast path.
        if logging::is_pending() { None } else { self.0.take_fast() }
    }

    fn reserve(&self, max_count: usize, wait: Wait) -> Result<Option<Block>> {
        Ok(self.0.take(max_count, 0, wait)?.map(|segment| segment.block))
    }
}

/// The sequences of one store, looked up by tag and kept.
///
/// ```
/// # let dir = tempfile::tempdir().unwrap();
/// # let url = format!("file://{}", dir.path().display());
/// let sequences = rimeid::Sequences::builder().store(&url).start(1).build()?;
/// assert_eq!((sequences.next("orders")?, sequences.next("users")?, sequences.next("orders")?), (1, 1, 2));
/// # Ok::<(), rimeid::Error>(())
/// ```
#[derive(Clone)]
pub struct Sequences(Arc<SequenceCache>);

struct SequenceCache {
    config: SequenceConfig,
    by_tag: PerProcess<Mutex<HashMap<String, Sequence>>>,
}

impl Sequences {
    /// Starts collecting the options that every sequence will have.
    pub fn builder() -> Builder<Self> {
        Builder::new(Self::new)
    }

    /// Checks the options. The store is first reached by [`get`](Self::get).
    ///
    /// # Errors
    /// `InvalidOption`.
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self(Arc::new(SequenceCache {
            config: SequenceConfig::read(options, Services::from_os())?,
            by_tag: PerProcess::new(),
        })))
    }

    /// The sequence with this tag.
    ///
    /// # Errors
    /// As [`Sequence::new`].
    pub fn get(&self, tag: &str) -> Result<Sequence> {
        if let Some(sequence) = self.get_cached(tag) {
            return Ok(sequence);
        }
        let sequence = Sequence::open(tag, self.0.config.clone(), true, &COUNTERS)?;
        let mut by_tag = self.0.by_tag.get().lock();
        if by_tag.len() >= MAX_TAG_COUNT {
            by_tag.clear();
        }
        Ok(by_tag.entry(sequence.name().to_owned()).or_insert(sequence).clone())
    }

    /// The next number of the sequence with this tag.
    ///
    /// # Errors
    /// As [`Sequence::new`] and [`Sequence::next`].
    pub fn next(&self, tag: &str) -> Result<i64> {
        self.get(tag)?.next()
    }

    /// The options that were given, and those that the environment added.
    pub fn options(&self) -> &Options {
        &self.0.config.options
    }
}

/// The part of `Sequences::get` that never waits.
pub trait CachedSequences {
    /// The sequence with this tag, if this process has opened it.
    fn get_cached(&self, tag: &str) -> Option<Sequence>;
}

impl CachedSequences for Sequences {
    fn get_cached(&self, tag: &str) -> Option<Sequence> {
        self.0.by_tag.get().lock().get(tag.trim()).cloned()
    }
}
