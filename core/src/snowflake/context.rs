//! The collaborators that a generator's parts share, and the questions about the clock that they all ask.

use std::sync::Arc;

use super::clock_guard::ClockGuard;
use super::config::{Config, STANDBY_MS};
use super::metrics::Metrics;
use super::position::PositionLayout;
use super::shared_state::SharedState;
use super::term::CurrentTerm;
use crate::Result;
use crate::runtime::{BootTime, Runtime};
use crate::time::UnixMs;

/// In the order in which a call reads them, since the first call of a tick often has cold caches.
#[repr(C)]
pub(crate) struct Context {
    pub(crate) term: CurrentTerm,
    pub(crate) positions: PositionLayout,
    pub(crate) guard: ClockGuard,
    pub(crate) config: Config,
    pub(crate) runtime: Arc<dyn Runtime>,
    pub(crate) metrics: Metrics,
}

impl Context {
    pub(crate) fn new(config: Config, runtime: Arc<dyn Runtime>) -> Self {
        let (positions, guard) = (
            PositionLayout::new(&config.layout, config.width),
            ClockGuard::new(&config, Arc::clone(&runtime)),
        );
        Self { term: CurrentTerm::new(), positions, guard, config, runtime, metrics: Metrics::default() }
    }

    /// Whether a lease must be renewed before it issues another ID, because this host may be a restored snapshot.
    pub(crate) fn has_unverified_step(&self, state: &SharedState) -> bool {
        self.config.is_leased()
            && self.runtime.read_boot_time().get_forward_step_ms(state.get_boot_time()).is_some()
    }

    /// Logs a forward step of the clock since the last renewal, and returns whether there was one.
    pub(crate) fn log_forward_step(&self, state: &SharedState, clock: BootTime) -> bool {
        let recorded = state.get_boot_time();
        let Some(step_ms) = clock.get_forward_step_ms(recorded) else { return false };
        // Release 0.1.0 records no boot time for a static worker.
        if recorded != UnixMs(0) {
            let message = || {
                format!(
                    "the clock stepped forward by {step_ms} ms, to {}; check this host's time service",
                    clock.now
                )
            };
            self.metrics.forward_steps.increment_and_warn(message);
        }
        true
    }

    pub(crate) fn is_standby_due(&self, state: &SharedState, now: UnixMs) -> bool {
        !self.config.is_leased()
            && state.is_confirmed()
            && state.get_recorded_ceiling() - now <= STANDBY_MS / 2
    }

    /// Fails if the clock that `read_clock` returns is too far behind the term's IDs.
    pub(crate) fn check_rollback(
        &self,
        state: &SharedState,
        read_clock: impl FnOnce() -> UnixMs,
    ) -> Result<()> {
        // The clock is read last, or another process's progress could look like a rollback.
        let (last_tick, latest_clock) =
            (state.get_unused_tick(&self.positions) - 1, state.get_latest_clock());
        self.guard.check_rollback(read_clock, latest_clock, last_tick)
    }
}
