//! What a process remembers of its counters: their buffers, and the highest numbers that it has seen.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use crate::store::{MAX_TICKET_SERVERS, StoreUrl};
use crate::sync::Mutex;
use crate::sys::fork::PerProcess;

/// How many buffers outlive their last generator, so that a generator for each request wastes no numbers.
const MAX_CACHED_BUFFER_COUNT: usize = 16_384;
/// Beyond this many counters, the watermarks of those that have no buffer are forgotten.
const MAX_COUNTER_COUNT: usize = 65_536;

/// A place in a counter's order. A sequence has only period 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) period: i64,
    pub(super) next: i64,
}

/// The position that each of a counter's servers is known to have reached. A forked child inherits it.
#[derive(Default)]
pub(super) struct Watermarks {
    lock: PerProcess<Mutex<()>>,
    period: AtomicI64,
    next_by_server: [AtomicI64; MAX_TICKET_SERVERS],
    /// The store was last found below its watermark.
    pub(super) went_back: AtomicBool,
}

impl Watermarks {
    /// Read this before a request: a concurrent one may return a later position first.
    pub(super) fn get_positions(&self) -> [Position; MAX_TICKET_SERVERS] {
        let _guard = self.lock.get().lock();
        self.next_by_server
            .each_ref()
            .map(|next| Position { period: self.period.load(SeqCst), next: next.load(SeqCst) })
    }

    pub(super) fn raise(&self, server_index: usize, position: Position) {
        let (_guard, next) = (self.lock.get().lock(), &self.next_by_server[server_index]);
        if position.period > self.period.load(SeqCst) {
            // In this order, a fork between two stores leaves the child a watermark that is not too high.
            next.store(0, SeqCst);
            self.period.store(position.period, SeqCst);
        }
        if position.period == self.period.load(SeqCst) {
            next.fetch_max(position.next, SeqCst);
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CounterId {
    pub(super) store: Arc<StoreUrl>,
    pub(super) is_sequence: bool,
    pub(super) name: String,
}

type AnyBuffer = dyn Any + Send + Sync;

#[derive(Default)]
struct Entry {
    watermarks: Arc<Watermarks>,
    buffers: Vec<Weak<AnyBuffer>>,
}

#[derive(Default)]
struct State {
    entries: HashMap<CounterId, Entry>,
    cached_buffers: VecDeque<Arc<AnyBuffer>>,
    live_count_at_last_prune: usize,
}

#[derive(Default)]
pub(crate) struct CounterRegistry(PerProcess<Mutex<State>>);

pub(crate) static COUNTERS: CounterRegistry = CounterRegistry(PerProcess::new());

impl CounterRegistry {
    pub(super) fn get_watermarks(&self, id: &CounterId) -> Arc<Watermarks> {
        let mut state = self.0.get().lock();
        if state.entries.len() >= MAX_COUNTER_COUNT + state.live_count_at_last_prune {
            state.entries.retain(|_, entry| Arc::strong_count(&entry.watermarks) > 1);
            state.live_count_at_last_prune = state.entries.len();
        }
        Arc::clone(&state.entries.entry(id.clone()).or_default().watermarks)
    }

    /// The process's buffer that `is_equal` to `created`, or else `created`, which is then registered.
    pub(super) fn share_buffer<B: Any + Send + Sync>(
        &self,
        id: CounterId,
        created: Arc<B>,
        is_equal: impl Fn(&B, &B) -> bool,
    ) -> Arc<B> {
        let mut state = self.0.get().lock();
        let buffers = &mut state.entries.entry(id).or_default().buffers;
        buffers.retain(|buffer| buffer.strong_count() > 0);
        let mut live = buffers.iter().filter_map(|buffer| buffer.upgrade()?.downcast::<B>().ok());
        if let Some(shared) = live.find(|buffer| is_equal(buffer, &created)) {
            return shared;
        }
        buffers.push(Arc::downgrade(&created) as _);
        if state.cached_buffers.len() == MAX_CACHED_BUFFER_COUNT {
            state.cached_buffers.pop_front();
        }
        state.cached_buffers.push_back(Arc::clone(&created) as _);
        created
    }
}
