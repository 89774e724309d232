//! Random IDs for users who prefer the risk of a duplicate to a failed call.

use super::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::time::{Tick, UnixMs};

/// With fewer IDs than this to choose from, as in a layout's first weeks, duplicates would be likely.
const MIN_CANDIDATE_COUNT: u64 = 1 << 44;

/// An ID to return instead of `error`, if the options allow it: the highest worker, at a random past time.
/// `store_clock` is the coordinator's clock, if the host's was found to be far ahead of it.
#[cold]
pub(crate) fn generate_fallback_id(
    context: &Context,
    error: &Error,
    store_clock: Option<UnixMs>,
) -> Result<i64> {
    use ErrorKind::{ClockMovedBack, ClockSkew, NoFreeWorker, StoreUnavailable};
    let Context { config, runtime, .. } = context;
    let layout = &config.layout;
    // The host's clock may be wrong, so the past ends at the earliest time that any source reports.
    let latest_clock = context.term.get().map(|term| term.state().get_latest_clock());
    let end = latest_clock.into_iter().chain(store_clock).fold(runtime.read_wall(), UnixMs::min);
    let candidate_count =
        (layout.tick_at(end).clamp(Tick(0), layout.end_tick()).0 as u64) << layout.sequence_bits();
    let is_eligible = matches!(error.kind(), ClockMovedBack | ClockSkew | NoFreeWorker | StoreUnavailable);
    if !config.fallback || !is_eligible || candidate_count < MIN_CANDIDATE_COUNT {
        return Err(error.clone());
    }
    let candidate = runtime.random_below(candidate_count);
    let time = layout.start_of(Tick((candidate >> layout.sequence_bits()) as i64));
    layout.compose(time.0, layout.max_worker(), candidate & layout.max_sequence())
}
