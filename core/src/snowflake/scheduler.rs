//! Starts renewals in the background before callers need them.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, SeqCst};

use super::config::STANDBY_MS;
use super::context::Context;
use super::lease::{LeaseManager, get_renewal_target};
use super::shared_state::SharedState;
use crate::store::client::retry::{self, StoreTask};
use crate::sync::AtomicBool;
use crate::sys::fork::PerProcess;
use crate::time::{NS_PER_MS, UnixMs, from_millis};

/// A static worker's timer stops when the host has issued no ID for this long.
const MAX_IDLE_MS: i64 = 10 * 60_000;

pub(crate) struct RenewalScheduler {
    context: Arc<Context>,
    /// The timer is set, and the process holds its term's lock.
    is_active: PerProcess<AtomicBool>,
    lease: Arc<LeaseManager>,
    /// The number of live generators. With none, a lease is left to expire.
    user_count: AtomicUsize,
}

impl RenewalScheduler {
    pub(crate) fn new(context: Arc<Context>, lease: Arc<LeaseManager>) -> Self {
        Self { context, is_active: PerProcess::new(), lease, user_count: AtomicUsize::new(0) }
    }

    pub(crate) fn add_user(&self) {
        self.user_count.fetch_add(1, SeqCst);
    }

    pub(crate) fn remove_user(&self) {
        self.user_count.fetch_sub(1, SeqCst);
    }

    pub(crate) fn has_users(&self) -> bool {
        self.user_count.load(SeqCst) > 0
    }

    /// Must precede an allocation from `state`.
    #[inline(always)]
    pub(crate) fn ensure_active(self: &Arc<Self>, state: &SharedState) {
        if !self.is_active.get().load(Acquire) {
            self.activate(state);
        }
    }

    #[cold]
    fn activate(self: &Arc<Self>, state: &SharedState) {
        // Counted first, so that a successor of `state` is locked when it is adopted.
        self.lease.adjust_timer_count(1);
        if !state.is_fenced() {
            self.lease.lock_term(state);
            if !self.is_active.get().swap(true, SeqCst) {
                return self.set_timer(self.get_turn_ms());
            }
        }
        self.lease.adjust_timer_count(-1);
    }

    fn deactivate(&self) {
        self.is_active.get().store(false, SeqCst);
        self.lease.adjust_timer_count(-1);
    }

    /// Starts a renewal if one is due.
    #[inline(always)]
    pub(crate) fn keep_renewed(&self, state: &SharedState, now: UnixMs) {
        if get_renewal_target(&self.context, state, now).is_some() {
            self.start_renewal(state);
        }
    }

    #[cold]
    fn start_renewal(&self, state: &SharedState) {
        if state.acquire_renewal_turn(self.context.runtime.read_monotonic(), self.get_turn_ms() * NS_PER_MS) {
            // If no thread can be started, the stats and a caller that reaches the ceiling report it.
            _ = retry::start(&self.lease);
        }
    }

    /// How long one process gets to renew before another tries.
    fn get_turn_ms(&self) -> i64 {
        (self.context.config.renewal_interval_ms() / 4).min(1000)
    }

    fn set_timer(self: &Arc<Self>, min_delay_ms: i64) {
        let Context { config, runtime, term, .. } = &*self.context;
        let (layout, term) = (&config.layout, term.get_live());
        let (ceiling, duration_ms, interval_ms) = if config.is_leased() {
            (
                term.map(|term| layout.start_of(term.state().get_ceiling() + 1)),
                config.reservation_ms(),
                config.renewal_interval_ms(),
            )
        } else {
            (term.map(|term| term.state().get_recorded_ceiling() + 1), STANDBY_MS, STANDBY_MS / 2)
        };
        let delay_ms = ceiling.unwrap_or_default() - duration_ms + interval_ms - runtime.read_wall();
        let scheduler = Arc::downgrade(self);
        let job = Box::new(move || scheduler.upgrade().map_or((), |scheduler| scheduler.handle_timer()));
        if runtime.schedule(from_millis(delay_ms.clamp(min_delay_ms, interval_ms + 1)), job).is_err() {
            self.deactivate();
        }
    }

    fn handle_timer(self: &Arc<Self>) {
        let Context { config, runtime, term, .. } = &*self.context;
        let (Some(term), now) = (term.get(), runtime.read_wall()) else { return };
        let (state, is_live) = (term.state(), !term.state().is_fenced());
        let is_needed =
            if config.is_leased() { self.has_users() } else { now - state.get_latest_clock() < MAX_IDLE_MS };
        if !is_live || !is_needed {
            self.lease.files().unlock(state.header());
        }
        // With no term the timer stops, unless the retry loop is replacing one that was lost.
        if !is_needed
            || !(is_live || self.lease.retry_loop().is_running() || self.context.term.get_live().is_some())
        {
            return self.deactivate();
        }
        self.set_timer(if config.is_leased() { self.get_turn_ms() } else { STANDBY_MS / 10 });
        if is_live && self.lease.is_work_due(state, config.is_leased()) {
            self.start_renewal(state);
        }
    }
}
