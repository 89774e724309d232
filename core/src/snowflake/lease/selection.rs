//! The choice of workers for a lease: a pure function of the records and the clocks.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::host_files::ConflictingLease;
use super::records::{Entries, LeaseRecord};
use crate::error::{Error, Result, error, quoted};
use crate::snowflake::config::Config;
use crate::time::UnixMs;

/// The first of `width` adjacent free workers, searching from the block with index `start_index`.
pub(super) fn select_worker(
    config: &Config,
    entries: &Entries,
    conflicts: &[ConflictingLease],
    (now, store_now): (UnixMs, UnixMs),
    start_index: u64,
) -> Result<u64> {
    let layout = &config.layout;
    let mut held: BTreeMap<u64, (UnixMs, String)> = BTreeMap::new();
    for (worker, entry) in entries {
        match &entry.lease {
            Ok(LeaseRecord { holder: None, ceiling, .. }) if *ceiling <= now + config.get_handover_ms() => {}
            Ok(lease) if lease.ceiling <= now.min(store_now) => {}
            Ok(lease) => _ = held.insert(*worker, (lease.ceiling, lease.writer.clone())),
            Err(damaged) if config.fixed_worker.is_some() => return Err(damaged.clone()),
            Err(_) => _ = held.insert(*worker, (UnixMs(i64::MAX), String::new())),
        }
    }
    for conflict in conflicts.iter().filter(|conflict| conflict.requested_ceiling > layout.tick_at(now) + 1) {
        let workers = conflict.workers.clone().take(1024).filter(|worker| config.workers.contains(worker));
        let until = layout.start_of(conflict.requested_ceiling);
        held.extend(workers.map(|worker| (worker, (until, describe_conflict(config, conflict)))));
    }

    let ((low, high), width) = (config.workers.clone().into_inner(), config.width);
    if let Some(first) = find_gap(&held, low..=high, width, low + start_index * width) {
        return Ok(first);
    }
    let (until, holder) = held.into_values().min().expect("only a held worker can block a lease");
    if config.fixed_worker.is_some() {
        return Err(worker_in_use_error(config, &holder, until));
    }
    Err(error!(
        NoFreeWorker,
        "the namespace {} has no room for width={width} in workers {low}-{high}; the first lease frees at {until} \
         unless it is renewed. Widen worker_range, shorten lease, or call release() at shutdown",
        quoted(&config.namespace)
    ))
}

pub(super) fn describe_conflict(config: &Config, conflict: &ConflictingLease) -> String {
    let path = config.get_runtime_directory().join(conflict.file_name.as_deref().unwrap_or_default());
    format!("another user, width or coordinator setting on this machine ({})", path.display())
}

pub(super) fn worker_in_use_error(config: &Config, holder: &str, until: UnixMs) -> Error {
    let workers = match config.workers.clone().into_inner() {
        (low, high) if low == high => format!("worker {low}"),
        (low, high) => format!("a worker of {low}-{high}"),
    };
    error!(WorkerInUse, "{workers} is held by {holder} until {until} at least: use another worker")
}

/// The first of `width` adjacent workers that are not `held`. It is a whole number of widths from `start`
/// if it can be, so that hosts of one width leave no gap that is too small for another.
fn find_gap<T>(held: &BTreeMap<u64, T>, workers: RangeInclusive<u64>, width: u64, start: u64) -> Option<u64> {
    let (low, high) = workers.into_inner();
    for (mut first, stride) in [(start, width), (low, width), (low, 1)] {
        while first + width - 1 <= high {
            match held.range(first..first + width).next_back() {
                Some((blocking, _)) => first += (blocking + 1 - first).next_multiple_of(stride),
                None => return Some(first),
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_lease_is_aligned_unless_only_an_unaligned_one_fits() {
        let gap = |held: &[u64], start| {
            find_gap(&held.iter().map(|worker| (*worker, ())).collect(), 10..=15, 2, start)
        };
        assert_eq!(gap(&[10], 10), Some(12));
        assert_eq!(gap(&[12, 15], 12), Some(10));
        assert_eq!(gap(&[10, 13, 14], 14), Some(11));
        assert_eq!(gap(&[10, 12, 14], 10), None);
    }
}
