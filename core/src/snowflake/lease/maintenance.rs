//! An operator's operations on a namespace's workers.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::LeaseManager;
use super::claim::TermPlanner;
use super::records::{Entry, LeaseRecord};
use super::renewal::Renewer;
use super::selection::select_worker;
use crate::error::{Result, error};
use crate::layout::Layout;
use crate::snowflake::config::RESERVATION_MS;
use crate::snowflake::context::Context;
use crate::store::Store;
use crate::time::{Tick, UnixMs, from_millis};

/// The ceiling of a reserved worker: the end of the calendar. Every release treats that as held.
const RESERVED_CEILING: UnixMs = UnixMs(253_402_128_000_000);
/// How many records one request to the store writes.
const MAX_SWAP_COUNT: usize = 256;

/// A worker that has a record.
#[derive(Clone, Debug)]
pub struct WorkerInfo {
    /// The worker's ID.
    pub worker: u64,
    /// `leased`, `free`, `reserved` or `damaged`.
    pub state: &'static str,
    /// The host and process that last wrote the record.
    pub who: String,
    /// All of the worker's IDs are from before this time, in Unix milliseconds.
    pub ceiling_ms: i64,
    /// Whether this host holds it.
    pub this_host: bool,
}

pub(crate) fn list_workers(manager: &LeaseManager) -> Result<Vec<WorkerInfo>> {
    let records = manager.records.clone();
    let (entries, store_now) = manager
        .client
        .execute_with_timeout(move |store| Ok((records.read(store, 0..=u64::MAX)?, store.now_ms()?)))?;
    let (now, local_holders) =
        (manager.context.runtime.read_wall().min(UnixMs(store_now)), list_holders(manager)?);
    let describe = |(worker, entry): (u64, Entry)| match entry.lease {
        Ok(LeaseRecord { ceiling, holder, writer, unreserved_ceiling, .. }) => {
            let is_leased = holder.is_some() && ceiling > now;
            let state = if unreserved_ceiling.is_some() {
                "reserved"
            } else if is_leased {
                "leased"
            } else {
                "free"
            };
            let this_host = holder.is_some_and(|holder| local_holders.contains(&holder));
            WorkerInfo { worker, state, who: writer, ceiling_ms: ceiling.0, this_host }
        }
        Err(_) => {
            WorkerInfo { worker, state: "damaged", who: String::new(), ceiling_ms: 0, this_host: false }
        }
    };
    Ok(entries.into_iter().map(describe).collect())
}

/// Restarts a static worker from the clock, if its IDs are too far in the future or its record is damaged.
pub(crate) fn reset_worker(manager: &Arc<LeaseManager>) -> Result<()> {
    let Context { config, guard, runtime, .. } = &*manager.context;
    if config.is_leased() {
        return Err(error!(
            InvalidOption,
            "only a static worker can be reset: for a leased one, run `rimeid workers release`, and for a \
             damaged layout record see StoreUnsafe in the manual"
        ));
    }
    let shared = Arc::clone(manager);
    let is_rewritten = manager.client.execute_with_timeout(move |store| reset_records(&shared, store))?;
    if let Some(state) = manager.open_file()?
        && guard
            .check_rollback(
                || runtime.read_wall(),
                state.get_latest_clock(),
                state.get_requested_ceiling() - 1,
            )
            .is_err()
    {
        state.lower_requested_ceiling(Tick(0));
        state.invalidate();
    }
    if is_rewritten {
        // After this, IDs carry the true time.
        runtime.sleep(from_millis(RESERVATION_MS));
    }
    Ok(())
}

fn reset_records(manager: &LeaseManager, store: &mut dyn Store) -> Result<bool> {
    let (Context { config, guard, runtime, .. }, records) = (&*manager.context, &manager.records);
    let (layout, now) = (&config.layout, runtime.read_wall());
    records.repair_layout_pin(store, layout)?;
    let mut entries = records.read(store, config.workers.clone())?;
    let is_usable = |lease: &LeaseRecord| {
        guard
            .check_rollback(
                || now,
                lease.latest_clock,
                layout.tick_at(lease.get_bound(layout, manager.files.boot_hash(), runtime.read_monotonic()))
                    - 1,
            )
            .is_ok()
    };
    entries.retain(|_, entry| !entry.lease.as_ref().is_ok_and(is_usable));
    // A live process may still hold a reservation that a damaged record no longer shows.
    let lease = LeaseRecord {
        ceiling: now + RESERVATION_MS,
        latest_clock: now,
        writer: "reset".into(),
        ..LeaseRecord::default()
    };
    if records.swap(store, entries.keys().copied(), &entries, &lease)? {
        Ok(!entries.is_empty())
    } else {
        Err(records.contention_error(*config.workers.start()))
    }
}

/// The namespace's layout, if it has been used. Fails if that is not the configured one.
pub(crate) fn verify_layout(manager: &LeaseManager) -> Result<Option<Layout>> {
    let (records, layout) = (manager.records.clone(), manager.context.config.layout);
    let pinned = manager.client.execute_with_timeout(move |store| records.read_layout(store))?;
    manager.records.check_layout(pinned.as_deref(), &layout).map(|()| pinned.map(|_| layout))
}

/// How many of the configured workers are free or this host's, and how many there are. Fails as a new term would.
pub(crate) fn count_free_workers(manager: &LeaseManager) -> Result<(u64, u64)> {
    let Context { config, runtime, .. } = &*manager.context;
    let (records, workers, holders) =
        (manager.records.clone(), config.workers.clone(), list_holders(manager)?);
    let mut entries =
        manager.client.execute_with_timeout(move |store| records.read(store, workers.clone()))?;
    let (now, total_count) = (runtime.read_wall(), config.workers.end() - config.workers.start() + 1);
    if config.is_leased() {
        entries.retain(|_, entry| {
            !entry.lease.as_ref().is_ok_and(|lease| {
                lease.ceiling <= now || lease.holder.is_some_and(|holder| holders.contains(&holder))
            })
        });
        select_worker(config, &entries, &[], (now, now), 0)?;
    } else {
        // A static worker takes over any record that is not damaged.
        std::mem::take(&mut entries).into_values().try_for_each(|entry| entry.lease.map(drop))?;
    }
    Ok((total_count - entries.len() as u64, total_count))
}

fn list_holders(manager: &LeaseManager) -> Result<Vec<u64>> {
    Ok(manager.files.list_user_files()?.iter().map(|file| file.header.holder).collect())
}

/// Releases each of this host's terms that the namespace's records name, whatever options created it. With the
/// `worker` option, only a term that has that worker. Returns the first worker of each.
pub(crate) fn release_host(manager: &Arc<LeaseManager>) -> Result<Vec<u64>> {
    let (config, records) = (&manager.context.config, manager.records.clone());
    let mut workers = Vec::from_iter(manager.release()?);
    let mut files = manager.files.list_user_files()?;
    files.retain(|file| {
        file.name != manager.files.file_name()
            && config.fixed_worker.is_none_or(|worker| file.header.workers().contains(&worker))
    });
    if files.is_empty() {
        return Ok(workers);
    }
    let (layout, entries) = manager.client.execute_with_timeout(move |store| {
        Ok((records.read_layout(store)?, records.read(store, 0..=u64::MAX)?))
    })?;
    let Some(layout) = layout.and_then(|layout| Layout::parse(&layout).ok()) else { return Ok(workers) };
    for file in files {
        let recorded_holder =
            entries.get(&file.header.worker).and_then(|entry| entry.lease.as_ref().ok()?.holder);
        let Some(state) =
            manager.files.open(&file.name)?.filter(|state| Some(state.header().holder) == recorded_holder)
        else {
            continue;
        };
        let mut config = config.clone();
        (config.layout, config.width) = (layout, state.header().width);
        let (context, shared) =
            (Context::new(config, Arc::clone(&manager.context.runtime)), Arc::clone(manager));
        state.fence();
        workers.push(state.header().worker);
        manager.client.execute_with_timeout(move |store| {
            Renewer(TermPlanner { context: &context, ..shared.planner() }).release_records(store, &state)
        })?;
    }
    Ok(workers)
}

/// Keeps every host from leasing `workers`. Returns those that were leased: each holder moves to another worker at
/// its next renewal, and until then may issue IDs up to the ceiling shown.
pub(crate) fn reserve_workers(
    manager: &Arc<LeaseManager>,
    workers: RangeInclusive<u64>,
) -> Result<Vec<WorkerInfo>> {
    let mut leased = list_workers(manager)?;
    leased.retain(|info| info.state == "leased" && workers.contains(&info.worker));
    let writer = format!("a reservation by {}", manager.files.describe_process());
    rewrite_ceilings(manager, workers, writer, |old, _| {
        let is_reserved = old.is_some_and(|old| old.unreserved_ceiling.is_some());
        (!is_reserved).then_some((RESERVED_CEILING, Some(old.map_or(UnixMs(0), |old| old.ceiling))))
    })?;
    Ok(leased)
}

/// Lets hosts lease `workers` again, from the present time.
pub(crate) fn unreserve_workers(manager: &Arc<LeaseManager>, workers: RangeInclusive<u64>) -> Result<()> {
    rewrite_ceilings(manager, workers, manager.files.describe_process(), |old, now| {
        Some((old?.unreserved_ceiling?.max(now), None))
    })
}

/// A record's ceiling and unreserved ceiling.
type Ceilings = (UnixMs, Option<UnixMs>);

fn rewrite_ceilings(
    manager: &Arc<LeaseManager>,
    workers: RangeInclusive<u64>,
    writer: String,
    get_ceilings: fn(Option<&LeaseRecord>, UnixMs) -> Option<Ceilings>,
) -> Result<()> {
    if !manager.context.config.is_leased() {
        return Err(error!(
            InvalidOption,
            "coordinator is not set: reservations are stored with the coordinator (RIMEID_COORDINATOR)"
        ));
    }
    for first in workers.clone().step_by(MAX_SWAP_COUNT) {
        let chunk = first..=(first + MAX_SWAP_COUNT as u64 - 1).min(*workers.end());
        let (records, writer, runtime) =
            (manager.records.clone(), writer.clone(), Arc::clone(&manager.context.runtime));
        manager.client.execute_with_timeout(move |store| {
            let (entries, now) = (records.read(store, chunk.clone())?, runtime.read_wall());
            let mut workers_by_ceilings: BTreeMap<Ceilings, Vec<u64>> = BTreeMap::new();
            for worker in chunk.clone() {
                let old = entries.get(&worker).map(|entry| entry.lease.clone()).transpose()?;
                if let Some(ceilings) = get_ceilings(old.as_ref(), now) {
                    workers_by_ceilings.entry(ceilings).or_default().push(worker);
                }
            }
            for ((ceiling, unreserved_ceiling), workers) in workers_by_ceilings {
                let lease = LeaseRecord {
                    ceiling,
                    unreserved_ceiling,
                    writer: writer.clone(),
                    ..LeaseRecord::default()
                };
                if !records.swap(store, workers.into_iter(), &entries, &lease)? {
                    return Err(records.contention_error(first));
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}
