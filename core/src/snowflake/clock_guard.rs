//! The limits on the clock. Every check here is free of side effects.

use std::sync::Arc;

use super::config::{Config, RESERVATION_MS, STANDBY_MS};
use crate::error::{Error, Result, error};
use crate::layout::Layout;
use crate::runtime::Runtime;
use crate::time::{NS_PER_MS, Tick, UnixMs};

/// A lead that exceeds the limit only by rounding to ticks is waited out.
const SLACK_TICKS: i64 = 3;

pub(crate) struct ClockGuard {
    layout: Layout,
    end_tick: Tick,
    max_rollback_ms: i64,
    is_leased: bool,
    runtime: Arc<dyn Runtime>,
}

impl ClockGuard {
    pub(crate) fn new(config: &Config, runtime: Arc<dyn Runtime>) -> Self {
        let Config { layout, max_rollback_ms, .. } = *config;
        Self { layout, end_tick: layout.end_tick(), max_rollback_ms, is_leased: config.is_leased(), runtime }
    }

    /// The first tick that the layout does not have.
    #[inline(always)]
    pub(crate) fn end_tick(&self) -> Tick {
        self.end_tick
    }

    /// How far ahead of the clock an ID's time may be. Just after a boot, a static worker starts above the standby
    /// reservation of the last one. That allowance shrinks at half speed, so that IDs keep flowing at its limit.
    #[cold]
    pub(crate) fn get_max_lead_ms(&self) -> i64 {
        let allowance_ms =
            if self.is_leased { 0 } else { STANDBY_MS - self.runtime.read_monotonic().0 / NS_PER_MS / 2 };
        self.max_rollback_ms + allowance_ms.max(RESERVATION_MS)
    }

    /// Fails if the clock is too far behind `latest_clock` or `last_tick`, or past the layout's end.
    #[cold]
    pub(crate) fn check_rollback(
        &self,
        read_clock: impl FnOnce() -> UnixMs,
        latest_clock: UnixMs,
        last_tick: Tick,
    ) -> Result<()> {
        let Self { layout, max_rollback_ms, .. } = self;
        // The maximum lead shrinks with time, so a pause must not make it more recent than `now`.
        let (max_lead_ms, now) = (self.get_max_lead_ms(), read_clock());
        if layout.tick_at(now) >= self.end_tick {
            return Err(self.exhausted_error());
        }
        let resume_time =
            (latest_clock - *max_rollback_ms).max(layout.start_of(last_tick - SLACK_TICKS) - max_lead_ms);
        if now >= resume_time {
            return Ok(());
        }
        let remedy = match self.is_leased {
            true => "this host moves to a free worker by itself once the coordinator's clock agrees",
            false => "use another worker or run `rimeid workers reset`",
        };
        Err(error!(
            ClockMovedBack,
            "the clock is {} ms behind this worker's IDs, more than max_rollback ({max_rollback_ms} ms); IDs resume \
             automatically at {resume_time}. If the clock is now correct, {remedy}",
            latest_clock.max(layout.start_of(last_tick)) - now,
        ))
    }

    /// Fails if `now` is outside the layout's time range.
    pub(crate) fn check_layout_range(&self, now: UnixMs) -> Result<()> {
        let (layout, epoch) = (&self.layout, self.layout.start_of(Tick(0)));
        if now < epoch {
            return Err(error!(
                InvalidOption,
                "layout={layout} is not valid: its epoch, {epoch}, is in the future; it is now {now}"
            ));
        }
        if layout.tick_at(now) >= self.end_tick { Err(self.exhausted_error()) } else { Ok(()) }
    }

    pub(crate) fn exhausted_error(&self) -> Error {
        let (layout, end) = (&self.layout, self.layout.start_of(self.end_tick));
        error!(Exhausted, "the layout {layout} ends at {end}: check the clock, or move to a longer layout")
    }
}
