//! Allocation off the fast path: reading the clock and entering a new tick. It never waits or uses a store.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use super::config::Config;
use super::context::Context;
use super::shared_state::{FENCE, SharedState};
use super::term::LeaseTerm;
use crate::error::{Error, ErrorKind, Result, error};
use crate::id_source::Block;
use crate::runtime::cached_clock::Reading;
use crate::sync::Mutex;
use crate::sys::fork::PerProcess;
use crate::time::{MIN_STEP_MS, MonotonicNs, NS_PER_MS, Tick, UnixMs, from_nanos};

#[derive(Clone, Copy)]
pub(crate) struct Request {
    /// At least 1.
    pub(crate) max_count: usize,
    /// How far in the past the time of the IDs may be.
    pub(crate) max_age_ms: i64,
}

pub(crate) enum Outcome<T> {
    /// The result, and the wall clock at which it was obtained, unless that was after an idle period.
    Ready(T, Option<UnixMs>),
    /// The clock is too far behind a lease, which may be able to move to another worker.
    ClockBehind(Error),
    Sleep(Duration),
    /// The process has no term, or a fenced one.
    NeedsTerm,
    NeedsRenewal,
}

/// A term's state and the clock, read in that order and checked against each other.
struct Snapshot {
    last_position: u64,
    latest_clock: UnixMs,
    reading: Reading,
    now_tick: Tick,
    /// The oldest tick that the request may use.
    min_tick: Tick,
}

/// A full tick that callers are waiting to leave.
#[derive(Default)]
struct Stall {
    tick: Tick,
    since: MonotonicNs,
}

pub(crate) struct IdAllocator {
    context: Arc<Context>,
    is_rolled_back: AtomicBool,
    stall: PerProcess<Mutex<Stall>>,
}

impl IdAllocator {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self { context, is_rolled_back: AtomicBool::new(false), stall: PerProcess::new() }
    }

    /// Whether the store has confirmed the current tick. It allocates nothing.
    pub(crate) fn check_ready(&self, term: &LeaseTerm) -> Result<Outcome<()>> {
        Ok(match self.take_snapshot(term, 0)? {
            Err(outcome) => outcome,
            Ok(snapshot) if term.state().is_confirmed() && snapshot.now_tick < term.state().get_ceiling() => {
                Outcome::Ready((), self.get_active_time(snapshot.reading, snapshot.latest_clock))
            }
            Ok(_) => Outcome::NeedsRenewal,
        })
    }

    #[inline(always)]
    pub(crate) fn try_allocate(&self, term: &LeaseTerm, request: Request) -> Result<Outcome<Block>> {
        let Context { positions, guard, config, runtime, .. } = &*self.context;
        let state = term.state();
        loop {
            let Snapshot { last_position, latest_clock, reading, now_tick, min_tick } =
                match self.take_snapshot(term, request.max_age_ms)? {
                    Ok(snapshot) => snapshot,
                    Err(outcome) => return Ok(outcome),
                };
            let last_tick = positions.get_tick(last_position);
            let in_same_tick = positions.get_next(last_position).filter(|_| last_tick >= min_tick);
            let tick = if in_same_tick.is_some() { last_tick } else { min_tick.max(last_tick + 1) };
            if tick >= guard.end_tick() {
                return Err(guard.exhausted_error());
            }
            if tick >= state.get_ceiling() {
                return Ok(Outcome::NeedsRenewal);
            }
            if tick > now_tick
                && let Some(delay) = self.get_lead_delay(state, tick, in_same_tick.is_none(), reading)?
            {
                return Ok(Outcome::Sleep(delay));
            }
            let first = in_same_tick.unwrap_or_else(|| {
                let follows_full_tick =
                    last_position == positions.get_last(tick - 1) && tick > state.header().start_tick;
                positions.get_position(tick, pick_first_slot(positions.capacity, follows_full_tick, reading))
            });
            let Some(block) = term.stable().allocate(last_position, first, request.max_count) else {
                continue;
            };

            if reading.wall() > latest_clock {
                state.raise_latest_clock(reading.wall());
            }
            if tick >= now_tick {
                term.stable()
                    .set_deadline(runtime.get_expiry_direct(reading, config.layout.start_of(now_tick + 1)));
            }
            return Ok(Outcome::Ready(block, self.get_active_time(reading, latest_clock)));
        }
    }

    /// The inner error is what the caller must wait for instead.
    #[inline(always)]
    fn take_snapshot<T>(&self, term: &LeaseTerm, max_age_ms: i64) -> Result<Result<Snapshot, Outcome<T>>> {
        let Context { positions, guard, config, runtime, .. } = &*self.context;
        let (state, layout) = (term.state(), &config.layout);
        // The clock is read last, or another process's progress could look like a rollback.
        let (last_position, latest_clock) = (state.last_position().load(Acquire), state.get_latest_clock());
        if last_position & FENCE != 0 {
            return Ok(Err(Outcome::NeedsTerm));
        }
        let reading = runtime.read_clock_direct();
        let (now, last_tick) = (reading.wall(), positions.get_tick(last_position));
        let now_tick = layout.tick_at(now);
        let is_suspect = now < latest_clock || last_tick > now_tick || now_tick >= guard.end_tick();
        let verdict = if is_suspect {
            guard.check_rollback(|| now, latest_clock, last_tick).or_else(|_| {
                guard.check_rollback(|| self.context.runtime.read_wall(), latest_clock, last_tick)
            })
        } else {
            Ok(())
        };
        if verdict.is_err() && !state.is_intact() {
            // The file is wrong, not the clock, and no time would ever be late enough.
            state.invalidate();
            return Ok(Err(Outcome::NeedsTerm));
        }
        if (now < latest_clock) != self.is_rolled_back.load(Relaxed) {
            self.record_rollback(latest_clock - now);
        }
        match verdict {
            Err(error) if config.is_leased() && error.kind() == ErrorKind::ClockMovedBack => {
                return Ok(Err(Outcome::ClockBehind(error)));
            }
            verdict => verdict?,
        }
        // A step shows as a gap since the last ID, so other calls need not read a second clock.
        if now - latest_clock > MIN_STEP_MS && self.needs_verification(state, now) {
            return Ok(Err(Outcome::NeedsRenewal));
        }

        let mut min_tick = layout.tick_from(now - max_age_ms).min(now_tick);
        if let Some(above) = config.above.filter(|above| term.stable().to_id(last_position) < *above) {
            min_tick = min_tick.max(positions.get_tick(above as u64) + 1);
            if min_tick > now_tick {
                return Ok(Err(Outcome::Sleep(self.get_above_delay(above, reading)?)));
            }
        }
        Ok(Ok(Snapshot { last_position, latest_clock, reading, now_tick, min_tick }))
    }

    #[inline(always)]
    fn get_active_time(&self, reading: Reading, latest_clock: UnixMs) -> Option<UnixMs> {
        Some(reading.wall()).filter(|now| !self.context.config.is_idle(*now, latest_clock))
    }

    /// Logs a forward step of the clock, and returns whether the coordinator must verify it first.
    #[cold]
    fn needs_verification(&self, state: &SharedState, now: UnixMs) -> bool {
        let Context { config, runtime, .. } = &*self.context;
        if runtime.read_monotonic().get_boot_time(now) - state.get_boot_time() <= MIN_STEP_MS {
            return false;
        }
        let clock = runtime.read_boot_time();
        self.context.log_forward_step(state, clock);
        if !config.is_leased() {
            state.set_boot_time(clock.latest);
        }
        config.is_leased()
    }

    /// Counts a rollback once, however many calls see it.
    #[cold]
    fn record_rollback(&self, behind_ms: i64) {
        let is_behind = behind_ms > 0;
        if self.is_rolled_back.swap(is_behind, Relaxed) != is_behind && is_behind {
            let message = || format!("the clock went back by {behind_ms} ms; check this host's time service");
            self.context.metrics.rollbacks.increment_and_warn(message);
        }
    }

    /// How long to wait before using a `tick` that the clock has not reached, if at all.
    #[cold]
    fn get_lead_delay(
        &self,
        state: &SharedState,
        tick: Tick,
        is_new_tick: bool,
        reading: Reading,
    ) -> Result<Option<Duration>> {
        let Context { guard, config: Config { layout, .. }, runtime, .. } = &*self.context;
        let (now_tick, max_lead_ms) = (layout.tick_at(reading.wall()), guard.get_max_lead_ms());
        let exceeds_max_lead = layout.start_of(tick) - reading.wall() > max_lead_ms;
        if exceeds_max_lead || (is_new_tick && tick == now_tick + 1) {
            if !self.is_stalled(now_tick) {
                return Ok(Some(reading.get_duration_until(layout.start_of(now_tick + 1))));
            }
            if exceeds_max_lead {
                return Err(error!(
                    ClockMovedBack,
                    "the clock stands still at {}, and IDs have reached the maximum lead of {max_lead_ms} ms; \
                     check this host's time service",
                    reading.wall()
                ));
            }
        }
        // Ahead of the clock, ticks are used no faster than time passes, so the lead never grows.
        let throttle = || state.throttle_lead(runtime.read_monotonic(), layout.tick_ms() * NS_PER_MS);
        Ok(is_new_tick.then(throttle).flatten().map(from_nanos))
    }

    /// Whether the clock has stayed in `now_tick` for much longer than a tick. No call waits for a frozen clock.
    fn is_stalled(&self, now_tick: Tick) -> bool {
        let (layout, runtime) = (&self.context.config.layout, &self.context.runtime);
        let now = runtime.read_monotonic();
        let mut stall = self.stall.get().lock();
        if stall.tick != now_tick {
            *stall = Stall { tick: now_tick, since: now };
        }
        let is_overdue = now - stall.since > (2 * layout.tick_ms() + 10) * NS_PER_MS;
        drop(stall);
        is_overdue && layout.tick_at(runtime.read_wall()) == now_tick
    }

    /// The rest of the tick of `above` if the clock is in it. Fails if that tick is in the future.
    #[cold]
    fn get_above_delay(&self, above: i64, reading: Reading) -> Result<Duration> {
        let (layout, above_tick) =
            (&self.context.config.layout, self.context.positions.get_tick(above as u64));
        let end = layout.start_of(above_tick + 1);
        if above_tick == layout.tick_at(reading.wall()) && !self.is_stalled(above_tick) {
            return Ok(reading.get_duration_until(end));
        }
        Err(self.context.config.above_error(above, above_tick))
    }
}

/// A random first slot keeps `id % n` uniform at low call rates. After a full tick the slots are needed, so
/// only enough are skipped to decorrelate calls that come in pairs.
#[inline(always)]
fn pick_first_slot(capacity: u64, follows_full_tick: bool, reading: Reading) -> u64 {
    reading.noise_below(if follows_full_tick {
        (capacity / 256).clamp(2, 16).min(capacity / 4)
    } else {
        capacity / 4
    })
}
