//! Runs a call: asks the allocator, and waits for the clock or the lease manager when it says to.

use std::sync::Arc;

use super::allocator::{IdAllocator, Outcome, Request};
use super::config::Config;
use super::context::Context;
use super::fallback::generate_fallback_id;
use super::host_directory::HostDirectory;
use super::lease::LeaseManager;
use super::scheduler::RenewalScheduler;
use super::term::LeaseTerm;
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::id_source::{Block, Wait};
use crate::logging;
use crate::stats::{Stat, Stats};
use crate::store::client::Services;
use crate::store::client::retry::{self, StoreTask, TaskWaiter};

/// What a process's generators with equal options share.
pub(crate) struct Engine {
    context: Arc<Context>,
    allocator: IdAllocator,
    scheduler: Arc<RenewalScheduler>,
    lease: Arc<LeaseManager>,
}

impl Engine {
    pub(crate) fn new(config: Config, services: Services, directory: Box<dyn HostDirectory>) -> Result<Self> {
        let context = Arc::new(Context::new(config, Arc::clone(&services.runtime)));
        let lease = Arc::new(LeaseManager::new(Arc::clone(&context), services, directory)?);
        let scheduler = Arc::new(RenewalScheduler::new(Arc::clone(&context), Arc::clone(&lease)));
        Ok(Self { allocator: IdAllocator::new(Arc::clone(&context)), context, scheduler, lease })
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub(crate) fn lease(&self) -> &Arc<LeaseManager> {
        &self.lease
    }

    pub(crate) fn scheduler(&self) -> &RenewalScheduler {
        &self.scheduler
    }

    /// Waits until a call would succeed. A rollback is no error here, because it ends by itself.
    pub(crate) fn connect(&self) -> Result<()> {
        match self.wait_for(Wait::Yes, |term| self.allocator.check_ready(term)) {
            Err(error) if error.kind() == ErrorKind::ClockMovedBack => Ok(()),
            Err(error) => {
                generate_fallback_id(&self.context, &error, self.lease.get_skewed_store_clock()).map(drop)
            }
            Ok(_) => Ok(()),
        }
    }

    /// The first ID of a tick, unless the call has to wait, fail or warn.
    #[cold]
    #[inline(never)]
    pub(crate) fn open_tick(&self) -> Option<i64> {
        // Opening the tick would put the caller back on the fast path, which drains no warning.
        if logging::is_pending() {
            return None;
        }
        match catch_panic(|| self.try_allocate(Request { max_count: 1, max_age_ms: 0 })) {
            Ok(Outcome::Ready(block, _)) if !logging::is_pending() => Some(block.first),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn reserve(&self, request: Request, wait: Wait) -> Result<Option<Block>> {
        match self.try_allocate(request) {
            Ok(Outcome::Ready(block, _)) => Ok(Some(block)),
            _ => self.reserve_waiting(request, wait),
        }
    }

    fn try_allocate(&self, request: Request) -> Result<Outcome<Block>> {
        self.try_once(|term| self.allocator.try_allocate(term, request))
    }

    #[cold]
    fn reserve_waiting(&self, request: Request, wait: Wait) -> Result<Option<Block>> {
        self.wait_for(wait, |term| self.allocator.try_allocate(term, request)).or_else(|error| {
            let id = generate_fallback_id(&self.context, &error, self.lease.get_skewed_store_clock())?;
            self.context
                .metrics
                .fallbacks
                .increment_and_warn(|| format!("issuing random fallback IDs, because {error}"));
            Ok(Some(Block::single(id)))
        })
    }

    #[inline(always)]
    fn try_once<T>(&self, attempt: impl FnOnce(&LeaseTerm) -> Result<Outcome<T>>) -> Result<Outcome<T>> {
        let Some(term) = self.context.term.get() else { return Ok(Outcome::NeedsTerm) };
        self.scheduler.ensure_active(term.state());
        let outcome = attempt(&term)?;
        if let Outcome::Ready(_, Some(now)) = outcome {
            self.scheduler.keep_renewed(term.state(), now);
        }
        Ok(outcome)
    }

    /// Repeats `attempt` until it is ready; with `Wait::No`, until it would have to wait.
    fn wait_for<T>(
        &self,
        wait: Wait,
        attempt: impl Fn(&LeaseTerm) -> Result<Outcome<T>>,
    ) -> Result<Option<T>> {
        let mut waiter = TaskWaiter::new(wait);
        loop {
            let seen_count = self.lease.retry_loop().get_change_count();
            match self.try_once(&attempt)? {
                Outcome::Ready(output, _) => return Ok(Some(output)),
                Outcome::Sleep(delay) if wait == Wait::Yes => self.context.runtime.sleep(delay),
                Outcome::Sleep(_) => {}
                Outcome::NeedsTerm if self.lease.join() => continue,
                Outcome::NeedsRenewal if self.lease.try_extend() => continue,
                Outcome::ClockBehind(error) if !self.lease.is_rollback_check_due() => return Err(error),
                Outcome::ClockBehind(error) => waiter.wait_for(&self.lease, seen_count).map_err(|_| error)?,
                Outcome::NeedsTerm | Outcome::NeedsRenewal => {
                    self.lease.request_lease();
                    waiter.wait_for(&self.lease, seen_count)?;
                }
            }
            if wait == Wait::No {
                return Ok(None);
            }
        }
    }

    pub(crate) fn get_stats(&self) -> Stats {
        let Context { config, positions, runtime, metrics, term, .. } = &*self.context;
        // Only the default generator can be asked before it has connected.
        let is_unconnected = term.get().is_none() && !self.lease.join();
        if is_unconnected {
            self.lease.request_lease();
        }
        let (layout, term) = (&config.layout, term.get_live());
        let state = term.as_ref().map(LeaseTerm::state);
        state.inspect(|state| self.scheduler.ensure_active(state));
        let clock_error =
            state.and_then(|state| self.context.check_rollback(state, || runtime.read_wall()).err());
        let now = runtime.read_wall();
        let get_lead_ms = |tick| (layout.start_of(tick) - now).max(0);
        let remaining_ms = state.map_or(0, |state| get_lead_ms(state.get_ceiling()));
        let confirmed = state.filter(|state| state.is_confirmed());
        let is_covered = confirmed.is_some_and(|state| {
            (remaining_ms > 0 || !config.is_leased() && state.get_recorded_ceiling() > now)
                && !self.context.has_unverified_step(state)
        });
        let store_error = retry::get_last_error(&self.lease, !is_covered);
        // A released worker, or an idle static one, is expected to be had again on demand.
        let is_dormant = !is_unconnected && (state.is_none() || !config.is_leased() && confirmed.is_some());
        Stats::default()
            .with("healthy", clock_error.is_none() && (is_covered || is_dormant && store_error.is_none()))
            .with("worker", confirmed.map(|state| state.header().worker).or(config.fixed_worker))
            .with("width", config.width)
            .with("namespace", config.namespace.clone())
            .with("layout", layout.to_string())
            .with("coordinator", config.get_coordinator().map(ToString::to_string))
            .with("lease_remaining_ms", remaining_ms)
            .with("clock_lead_ms", state.map_or(0, |state| get_lead_ms(state.get_unused_tick(positions) - 1)))
            .with("rollbacks", metrics.rollbacks.get_count())
            .with("fallbacks", metrics.fallbacks.get_count())
            .with("renewals", metrics.renewals.get_count())
            .with("leases_lost", metrics.leases_lost.get_count())
            .with("last_error", clock_error.or(store_error))
    }
}

/// The stats of a Snowflake that could not be created.
pub(crate) fn get_failed_stats(error: Error) -> Stats {
    let unknown = ["worker", "width", "namespace", "layout", "coordinator"].map(|name| (name, Stat::None));
    let zero = ["lease_remaining_ms", "clock_lead_ms", "rollbacks", "fallbacks", "renewals", "leases_lost"]
        .map(|name| (name, Stat::Int(0)));
    let stats = unknown
        .into_iter()
        .chain(zero)
        .fold(Stats::default().with("healthy", false), |stats, (name, value)| stats.with(name, value));
    stats.with("last_error", error)
}
