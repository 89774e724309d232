//! How time, worker and sequence share an ID's bits.
//!
//! ```text
//! | 0 | time: 41 bits of ms since the epoch | worker: 10 bits | sequence: 12 bits |     (the default)
//! ```

mod parse;

use jiff::Timestamp;

use crate::Result;
use crate::error::error;
use crate::time::{Tick, UnixMs};

/// A division of an ID into time, worker and sequence. Parse one from a preset's name or a description.
///
/// ```
/// let discord: rimeid::Layout = "discord".parse()?;
/// let parts = discord.decode(175928847299117063)?;
/// assert_eq!(parts.time().to_string(), "2016-04-30T11:18:25.796Z");
/// assert_eq!(discord.compose(parts.unix_ms, parts.worker, parts.sequence)?, 175928847299117063);
/// # Ok::<(), rimeid::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    epoch_ms: i64,
    tick_ms: u32,
    time_bits: u8,
    worker_bits: u8,
    sequence_bits: u8,
    /// The worker is the lowest field, as in Sonyflake.
    worker_last: bool,
}

/// What an ID says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parts {
    /// The start of the ID's tick, in Unix milliseconds.
    pub unix_ms: i64,
    /// The worker.
    pub worker: u64,
    /// The ID's number within its tick and worker.
    pub sequence: u64,
}

impl Parts {
    /// The start of the ID's tick.
    pub fn time(&self) -> Timestamp {
        UnixMs(self.unix_ms).to_timestamp()
    }
}

/// The last time that every language can represent, late in the year 9999.
const LAST_MS: i64 = 253_402_128_000_000;

impl Layout {
    /// The time that tick 0 starts at, in Unix milliseconds.
    pub fn epoch_ms(&self) -> i64 {
        self.epoch_ms
    }

    /// The length of a tick.
    #[inline]
    pub fn tick_ms(&self) -> i64 {
        self.tick_ms.into()
    }

    /// The width of the time field.
    pub fn time_bits(&self) -> u32 {
        self.time_bits.into()
    }

    /// The width of the worker field.
    #[inline]
    pub fn worker_bits(&self) -> u32 {
        self.worker_bits.into()
    }

    /// The width of the sequence field.
    #[inline]
    pub fn sequence_bits(&self) -> u32 {
        self.sequence_bits.into()
    }

    /// The first time, in Unix milliseconds, that has no positive ID.
    pub fn ends_at_ms(&self) -> i64 {
        self.start_of(self.end_tick()).0
    }

    /// The largest ID that can be generated.
    pub fn max_id(&self) -> i64 {
        (((self.end_tick().0 as u64) << self.time_shift()) - 1) as i64
    }

    /// Splits an ID into its parts.
    ///
    /// # Errors
    /// `InvalidId` if it has more bits than the layout.
    #[inline]
    pub fn decode(&self, id: u64) -> Result<Parts> {
        let tick = id >> self.time_shift();
        let unix_ms = self.start_of(Tick(tick as i64)).0;
        if tick >> self.time_bits != 0 || unix_ms > LAST_MS {
            return Err(error!(InvalidId, "{id} is too large for the layout {self}: check the layout"));
        }
        let worker = id >> self.worker_shift() & self.max_worker();
        Ok(Parts { unix_ms, worker, sequence: id >> self.sequence_shift() & self.max_sequence() })
    }

    /// The ID with these parts, for backfills and fixtures. Nothing reserves it.
    ///
    /// # Errors
    /// `InvalidOption` if a part does not fit.
    pub fn compose(&self, unix_ms: i64, worker: u64, sequence: u64) -> Result<i64> {
        if !(self.epoch_ms..self.ends_at_ms()).contains(&unix_ms) {
            let (time, from, to) = (UnixMs(unix_ms), UnixMs(self.epoch_ms), UnixMs(self.ends_at_ms()));
            return Err(error!(
                InvalidOption,
                "time={time} is not valid: the layout {self} covers {from} to {to}"
            ));
        }
        for (name, value, max) in
            [("worker", worker, self.max_worker()), ("sequence", sequence, self.max_sequence())]
        {
            if value > max {
                return Err(error!(
                    InvalidOption,
                    "{name}={value} is not valid: expected 0 to {max} in the layout {self}"
                ));
            }
        }
        let low = worker << self.worker_shift() | sequence << self.sequence_shift();
        Ok(self.tick_at(UnixMs(unix_ms)).0 << self.time_shift() | low as i64)
    }

    /// `(low, high)` such that `low <= id < high` for the IDs whose time is in `start_ms..end_ms`.
    /// Times outside the layout's are moved to its nearest end.
    ///
    /// # Errors
    /// `InvalidOption` if `end_ms` is before `start_ms`.
    pub fn bounds(&self, start_ms: i64, end_ms: i64) -> Result<(i64, i64)> {
        if end_ms < start_ms {
            let (start, end) = (UnixMs(start_ms), UnixMs(end_ms));
            return Err(error!(InvalidOption, "the end, {end}, is before the start, {start}: swap them"));
        }
        let first_id = |unix_ms: i64| {
            let tick = self.tick_from(UnixMs(unix_ms.clamp(self.epoch_ms, self.ends_at_ms()))).0;
            i64::try_from((tick as u64) << self.time_shift()).unwrap_or(i64::MAX)
        };
        Ok((first_id(start_ms), first_id(end_ms)))
    }

    /// The first tick that has no positive ID or no date.
    pub(crate) fn end_tick(&self) -> Tick {
        Tick(1 << self.time_bits().min(63 - self.time_shift())).min(self.tick_at(UnixMs(LAST_MS)))
    }

    /// The tick that contains `time`; negative before the epoch.
    #[inline(always)]
    pub(crate) fn tick_at(&self, time: UnixMs) -> Tick {
        let elapsed_ms = time - UnixMs(self.epoch_ms);
        Tick(if self.tick_ms == 1 { elapsed_ms } else { elapsed_ms.div_euclid(self.tick_ms()) })
    }

    /// The first tick that starts at or after `time`.
    #[inline]
    pub(crate) fn tick_from(&self, time: UnixMs) -> Tick {
        self.tick_at(time + (self.tick_ms() - 1))
    }

    #[inline]
    pub(crate) fn start_of(&self, tick: Tick) -> UnixMs {
        UnixMs(self.epoch_ms) + tick.0.saturating_mul(self.tick_ms())
    }

    #[inline]
    pub(crate) fn max_worker(&self) -> u64 {
        (1 << self.worker_bits) - 1
    }

    #[inline]
    pub(crate) fn max_sequence(&self) -> u64 {
        (1 << self.sequence_bits) - 1
    }

    #[inline]
    pub(crate) fn time_shift(&self) -> u32 {
        self.worker_bits() + self.sequence_bits()
    }

    #[inline]
    pub(crate) fn worker_shift(&self) -> u32 {
        if self.worker_last { 0 } else { self.sequence_bits() }
    }

    #[inline]
    pub(crate) fn sequence_shift(&self) -> u32 {
        if self.worker_last { self.worker_bits() } else { 0 }
    }
}
